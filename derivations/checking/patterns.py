"""What the form of an equation says that it is for: a definition, an update, or a claim."""

import re

from derivations.errors import DerivationError
from derivations.reading.latex import usage as u
from derivations.reading.latex.definitions import Context, Definition, stem
from derivations.reading.latex.readings import read
from derivations.reading.latex.scopes import Depth
from derivations.reading.latex.statements import Side
from derivations.reading.latex.syntax import Name, Node, product

_STEP_SIZES = "alpha", "eta", "gamma", "epsilon", "mu", "rho", "lambda"
_DEFINED_BY_SQUARE = "sigma", "s", "R", "r", "tau", "S"
_BUILT_IN = "const", "vec", "rank", "factorial", "binom", "max", "min"
_ITERATE = re.compile(r"[tkni](?:[-+]1)?|new|old|next")


def subject_of(tree: Node | None) -> Node | None:
    """The name that this side could define: J(θ), θ̂, the σ of σ², or the L(θ) of log L(θ)."""
    if tree is None:
        return None
    node = tree.core
    if node.kind == "function" and node.text == "log" and not node.name.marks:
        inside = node.children[0].core
        is_function = inside.kind == "call" or inside.name.is_capital or u.is_function_name(inside.name)
        return subject_of(inside) if is_function else None
    if node.kind == "power" and node.children[1].text == "2":
        base = node.children[0].core
        return base if base.kind == "name" and base.name.letter in _DEFINED_BY_SQUARE else None
    if node.kind not in ("name", "call"):
        return None
    name = node.name
    is_identity_matrix = name.letter == "I" and len(node.children) < 2  # I(x; y) is not
    if is_identity_matrix or name.letter in _BUILT_IN or name.accent == "wide bar":
        return None
    is_product = tree.kind == "apply" and name.letter in ("X", "A") and not name.marks  # X(θ)
    return node if node.kind == "name" or (_is_definable(node) and not is_product) else None


def _is_definable(call: Node) -> bool:
    """Whether it can head a definition, as J(θ, σ²) can, and f(x + 1), f(0) and E(y) cannot."""
    letter, arguments = call.name.letter, call.children
    if not all(x.kind in ("name", "number") or (x.kind == "power" and len(x.names) == 1) for x in arguments):
        return False
    if letter in ("N", "script N") and len(arguments) == 3:  # a Gaussian's density
        return False
    if letter in u.MOMENTS:
        return letter == "E" and all(x.name.letter in ("w", "theta", "W") for x in arguments)  # an error E(w)
    return letter in u.PROBABILITIES or all(x.names for x in arguments)


def body_for(head: Node, tree: Node) -> Node:
    """The subject's own value: √tree where the head is σ², and exp(tree) where it is log L."""
    if head.core.kind == "function":
        return Node("function", (tree,), "exp", at=tree.at)
    if head.core.kind == "power":
        return Node("function", (tree,), "sqrt", at=tree.at)
    return tree


def definition(context: Context, subject: Node, forms: tuple[Node, ...], at: int, until: int) -> Definition:
    is_name, old = subject.kind == "name", context.meaning_of(subject)
    if old and old.at == at and old.forms[:1] == forms[:1]:  # a later row of the same chain
        kind = old.kind
    else:
        kind = kind_of(forms[0], context) if forms and is_name else None
    return Definition(subject, forms, at, is_name and _is_value(subject.name, forms, context), until, kind)


def _is_value(name: Name, forms: tuple[Node, ...], context: Context) -> bool:
    """Whether it says where a symbol stands, as y = Xβ + ε and λ = 0 do, and is no abbreviation."""
    if name.letter in u.DATA and not name.accent:
        return True
    is_variable = name.letter in context.whole.variables and u.is_undecorated(name)
    if name.letter in u.PARAMETERS and (is_variable or not forms):
        return True
    return any(not form.names or form.core.kind in ("matrix", "stack") for form in forms)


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
    """Whether a mark such as t, k+1 or "new" counts the steps of an iteration."""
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
    is_function = subject.kind == "call" or u.is_function_name(subject.name)
    return is_function and letter not in ("h", "phi", "sigma")
