"""Which side of an equality names something, and what the document means by that name from then on."""

from derivations.reading.latex.context import Definition, Knowledge
from derivations.reading.latex.syntax import Node, added

_BUILT_IN = ("blackboard E", "var", "cov", "script N")


def subject_of(tree: Node | None) -> Node | None:
    """The name or call that a side consists of, if it is no more than that."""
    node = tree.core if tree else None
    if node and node.kind == "name" and node.name.letter != "I":
        return node
    return node if node and node.kind == "call" and node.name.letter not in _BUILT_IN else None


def solved_for_call(left: Node, right: Node) -> tuple[Node, Node] | None:
    """`−log L(θ) = body` as L(θ) and its meaning."""
    left = left.core
    if left.kind == "add" and len(left.children) == 1:
        (term,) = left.children
        return solved_for_call(term.children[0], left.over(term.over(right)))
    if left.kind == "function" and left.text == "log":
        return solved_for_call(left.children[0], Node("function", (right,), "exp", at=right.at))
    return (left, right) if left.kind == "call" and subject_of(left) else None


def earlier_value(subject: Node, body: Node) -> Node | None:
    """In an update such as θ⁽ᵗ⁺¹⁾ = θ⁽ᵗ⁾ − α∇J, the θ⁽ᵗ⁾."""
    name = subject.name
    for node in body.mentions:
        is_entry = any(map(str.isdecimal, node.name.marks + name.marks))
        if node.name == name or (node.name[:2] == name[:2] and not is_entry):
            return node
    return None


def _is_circular(subject: Node, body: Node) -> bool:
    """An update, or a vector that is written out in its own entries, defines nothing."""
    name = subject.name
    if subject.kind == "call":
        return subject_of(body) == subject
    is_own = any(
        (other.letter.lower(), other.accent) == (name.letter.lower(), name.accent)
        and other.marks != name.marks
        for other in body.names
    )
    if body.core.kind == "matrix" and any(other[:3] == name[:3] for other in body.names):
        return True  # w = (b, w), with the intercept taken in
    return name in body.names or (is_own and "stack" in body.kinds)


def define(knowledge: Knowledge, subject: Node, body: Node | None, as_fallback: bool = False) -> None:
    """A body of None hides the old meaning behind one that could not be read."""
    if body and (body.core.kind == "optimum" or _is_circular(subject, body)):
        return
    name = subject.name
    is_data = name.letter in tuple("xyXYnNmdp") and not name.accent
    is_value = subject.kind == "name" and (
        knowledge.is_unknown(subject) or is_data or not (body and body.names)
    )
    if body or not is_value:
        knowledge.define(Definition(subject, body, (body or subject).at, is_value), as_fallback)
    if body and name.letter in ("y", "Y") and body.kind == "add" and len(body.children) > 1:
        *fit, noise = body.children  # y = Xθ + ε also says what ε is
        if noise.text == "+" and noise.children[0].name.letter == "epsilon":
            residual = added(*subject.terms(), Node("term", (added(*fit),), "-"))
            knowledge.define(Definition(noise.children[0], residual, body.at, is_value=True))
