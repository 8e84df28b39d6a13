"""What the form of an equation says that it is for: a definition, an update, or a claim."""

import re

from derivations.errors import DerivationError
from derivations.reading.latex import usage as u
from derivations.reading.latex.definitions import Context, Definition, stem
from derivations.reading.latex.readings import read
from derivations.reading.latex.scopes import Depth
from derivations.reading.latex.statements import Side
from derivations.reading.latex.syntax import FOREVER, Node, product

_STEP_SIZES = "alpha", "eta", "gamma", "epsilon", "mu", "rho", "lambda"
_ITERATE = re.compile(r"[tkni](?:[-+]1)?|new|old|next")


def subject_of(tree: Node | None) -> Node | None:
    """The name that this side could define: J(θ), θ̂, σ² or log L(θ)."""
    node = tree.core if tree else None
    if node and node.kind == "function" and node.text == "log" and not node.name.marks:
        node = node.children[0].core
        return (
            subject_of(node)
            if node.kind == "call" or node.name.is_capital or u.is_function_name(node.name)
            else None
        )
    if node and node.kind == "power" and node.children[1].text == "2":
        node = node.children[0].core
        is_spread = node.name.letter in ("sigma", "s", "R", "r", "tau", "S") and node.kind == "name"
        return node if is_spread else None
    if (
        not node
        or node.kind not in ("name", "call")
        or node.name.accent == "wide bar"
        or (node.name.letter == "I" and len(node.children) < 2)
        or node.name.letter in ("const", "vec", "rank", "factorial", "binom", "max", "min")
    ):
        return None
    if node.kind == "call":
        is_plain = all(
            one.kind in ("name", "number") or (one.kind == "power" and len(one.names) == 1)
            for one in node.children
        )
        is_plain &= node.name.letter in u.PROBABILITIES or all(one.names for one in node.children)
        is_plain &= not (node.name.letter in ("N", "script N") and len(node.children) == 3)
        is_cost = node.name.letter == "E" and all(
            one.name.letter in ("w", "theta", "W") for one in node.children
        )
        is_product = (
            tree is not None
            and tree.kind == "apply"
            and node.name.letter in ("X", "A")
            and not node.name.marks
        )
        return (
            node if is_plain and (node.name.letter not in u.MOMENTS or is_cost) and not is_product else None
        )
    return node


def body_for(head: Node, tree: Node) -> Node:
    """What the subject is, where σ² or log L stands on the left."""
    kind = head.core.kind
    return (
        Node("function", (tree,), "exp" if kind == "function" else "sqrt", at=tree.at)
        if kind in ("function", "power")
        else tree
    )


def definition(
    context: Context, subject: Node, forms: tuple[Node, ...], at: int, until: int = FOREVER
) -> Definition:
    name = subject.name
    is_value = subject.kind == "name" and (
        (name.letter in u.DATA and not name.accent)
        or (
            name.letter in context.whole.variables
            and u.undecorated(name) == name
            and not name.accent
            and name.letter in u.PARAMETERS
        )
        or (not forms and name.letter in u.PARAMETERS)
        or any(not form.names or form.core.kind in ("matrix", "stack") for form in forms)
    )
    old = context.meaning_of(subject)
    if old and old.at == at and old.forms[:1] == forms[:1]:  # a later row of the same chain
        return Definition(subject, forms, at, is_value, until, old.kind)
    return Definition(
        subject,
        forms,
        at,
        is_value,
        until,
        kind_of(forms[0], context) if forms and subject.kind == "name" else None,
    )


def kind_of(form: Node, context: Context) -> u.Kind | None:
    try:
        shape = read([(form,)], context, Depth(frozenset())).groups[0][0].shape
    except DerivationError:
        return None
    return u.kind_of([str(size) for size in shape]) if form.names else None


def is_listing(side: Side) -> bool:
    """A set, or entries written out: notation that is understood, and gives nothing to put in."""
    texts = [token.text for token in side.tokens]
    has_error = any(token.kind == "error" for token in side.tokens)
    return not has_error and ("matrix" in texts or r"\dots" in texts or texts[0] == r"\{")


def names_own_parts(subject: Node, tree: Node) -> bool:
    """y = (y₁, …, yₙ)ᵀ, which says what yᵢ means already."""
    return (
        "stack" in tree.kinds
        and "function" not in tree.kinds
        and {name.letter.lower() for name in tree.names} == {subject.name.letter.lower()}
    )


def is_iterate(mark: str) -> bool:
    return bool(_ITERATE.fullmatch(mark))


def earlier_value(subject: Node, tree: Node) -> Node | None:
    """The θ that stands first on the right of θ = θ − αg, or of θₖ₊₁ = θₖ − αg."""
    first = next(tree.terms())
    node = first.children[0].core
    if subject.kind != "name" or tree.kind != "add" or first.text == "-" or node.kind != "name":
        return None
    changed = set(node.name.marks) ^ set(subject.name.marks)
    is_same = stem(node) == stem(subject) and node.name.accent == subject.name.accent
    return node if is_same and all(map(is_iterate, changed)) else None


def gradient_step(tree: Node) -> tuple[Node, bool] | None:
    """Of θ − αg: g, and whether it is subtracted."""
    if len(tree.children) != 2:
        return None
    term = tree.children[1]
    parts = [part for part in u.factors(term.children[0]) if part.kind != "dot"]
    for at, part in enumerate(parts[:-1][:2]):  # a number may stand before it
        if {name.letter for name in part.names} & set(_STEP_SIZES):
            return product(*parts[:at], *parts[at + 1 :]), term.text == "-"
    return None


def intercepts(objective: Node) -> list[Node]:
    """The α of yᵢ − α − βxᵢ. It is a term of its own, where a penalty α is a factor."""
    terms = (node.children[0] for node in objective.nodes if node.kind == "term")
    return list(dict.fromkeys(x for x in terms if x.kind == "name" and str(x.name) in ("alpha", "a")))


def may_be_objective(subject: Node, context: Context) -> bool:
    """F and R may also be statistics, so a document that optimises nothing takes them for no objective."""
    letter = subject.name.letter
    if subject.kind == "name" and letter in ("F", "S", "R", "C"):
        return bool(context.whole.kinds & {"derivative", "optimum"})
    return (subject.kind == "call" or u.is_function_name(subject.name)) and letter not in (
        "h",
        "phi",
        "sigma",
    )
