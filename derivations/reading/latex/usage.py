"""The symbol table of a scope: what its formulas show of each letter, and the conventions for the rest."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Literal

from derivations.reading.latex.syntax import Name, Node
from derivations.reading.latex.tokens import GREEK

Kind = Literal["scalar", "column", "row", "matrix"]
Use = tuple[str, bool, bool]  # a letter, whether it is numbered as x₁ is, and whether it has an index

# The letters that are usually solved for, the likeliest first.
COEFFICIENTS = "theta", "beta", "w"
WEIGHTS = *COEFFICIENTS, "omega", "Theta"
LINEAR_PARAMETERS = *WEIGHTS, "W", "b", "B"
PARAMETERS = *LINEAR_PARAMETERS, "mu", "sigma", "a", "alpha", "Sigma"
PENALTIES = frozenset({"lambda", "alpha", "tau", "W"})  # or weights: what a special case of a fit leaves out
PROBABILITIES = frozenset({"p", "P", "Pr", "blackboard P"})
SPECIAL_FUNCTIONS = frozenset({"factorial", "binom", "Gamma"})
MOMENTS = {
    "E": "mean",
    "blackboard E": "mean",
    "var": "variance",
    "blackboard V": "variance",
    "cov": "variance",
}
DESIGNS = frozenset({"X", "Phi"})
DATA = DESIGNS | {"x", "y", "Y", "t"}
SAMPLE_COUNTS = frozenset("nNm")
NOISE = frozenset({"epsilon", "y", "Y"})
POSITIVE = frozenset({"sigma", "tau", "lambda", "eta"})
COVARIANCES = frozenset({"Sigma", "Omega", "Lambda"})
SCALARS = POSITIVE | {"alpha", "gamma", "rho", "kappa", "nu", "pi", "const", *"cknmdpstN"}
_DENSITIES = frozenset({"N", "script N", "script MN", "script W", "Gam"})
_LETTERS = GREEK | {"const"}
_SAMPLED = "x", "y", "epsilon"
_FUNCTIONS = frozenset({*"fghlJLFQ", "ell", "phi", "psi", "Gamma", *MOMENTS, *PROBABILITIES})


def whole_use(letter: str, is_numbered: bool = False) -> Use:
    """x, with no index."""
    return letter, is_numbered, False


def indexed_use(letter: str, is_numbered: bool = False) -> Use:
    """xᵢ."""
    return letter, is_numbered, True


def is_word(name: Name) -> bool:
    """Whether it is more than a Latin or Greek letter, as RSS, Cost and ℒ are. These are scalars."""
    return len(name.letter) > 1 and name.letter not in _LETTERS


def is_function_name(name: Name) -> bool:
    return name.letter in _FUNCTIONS or is_word(name)


def undecorated(name: Name) -> Name:
    """θ for θ̂, θ* and θ_ridge; β₁ for β̂₁."""
    marks = tuple(mark for mark in name.marks if mark.isdecimal() or mark in "ijkl")
    return name._replace(accent=re.sub(r"hat|\*", "", name.accent), marks=marks)


def is_undecorated(name: Name) -> bool:
    """θ or β₁, with no accent and no label."""
    return not name.accent and undecorated(name) == name


def kind_of(sizes: Sequence[str]) -> Kind:
    rows, columns = (size != "1" for size in (*sizes, "1", "1")[:2])
    return ("matrix" if columns else "column") if rows else ("row" if columns else "scalar")


def factors(node: Node) -> Iterator[Node]:
    """Those of a product, where a(b) counts as a and (b). Anything else is one factor."""
    children = node.children if node.kind == "product" else (node,)
    for child in children:
        if child.kind == "apply" and not is_function_name(child.name):
            yield from factors(child.children[1])
        else:
            yield child


def is_mean_of(first: Node, second: Node) -> bool:
    """𝔼X or E‖e‖², with no brackets."""
    is_norm = (second.children[0] if second.kind == "power" else second).kind == "norm"
    return first.kind == "name" and (
        first.name.letter == "blackboard E" or (first.name.letter == "E" and is_norm)
    )


def is_moment(node: Node) -> bool:
    if node.kind == "product":
        return any(map(is_mean_of, node.children, node.children[1:]))
    return node.kind in ("call", "apply") and node.name.letter in MOMENTS


def is_gaussian(node: Node) -> bool:
    """Whether it is the distribution N(μ, Σ)."""
    return node.kind == "call" and node.name.letter in ("N", "script N") and node.text == ","


def is_density_of(call: Node, variable: Node) -> bool:
    """As N(x; μ, Σ) and p(x | y) are of x."""
    letter, has_parameters = call.name.letter, call.text[:1] in (";", "|")
    is_density = (letter in _DENSITIES and has_parameters) or (
        letter == "p" and (has_parameters or not call.text)
    )
    others = {name for child in call.children[1:] for name in child.names}
    return call.kind == "call" and is_density and call.children[0] == variable and variable.name not in others


def _summands(node: Node) -> Iterator[Node]:
    """The names that have the shape of the whole."""
    core = node.core
    if core.kind == "name" and node.kind != "apply":
        yield core
    elif core.kind == "add":
        for term in core.children:
            yield from _summands(term.children[0])


class Usage:
    """What some formulas show of their letters, by their form alone."""

    def __init__(self, trees: Iterable[Node], indices: frozenset[str] = frozenset()) -> None:
        self.nodes = [node for tree in trees for node in tree.nodes]
        bound = {node.name.letter for node in self.nodes if node.kind in ("sum", "prod", "stack")}
        self.indices = indices or frozenset("ijkl") | bound
        self.names = {node.name for node in self.nodes if node.kind == "name"}
        self.marks = bound.union(*(node.name.marks for node in self.nodes))
        self.kinds = {node.kind for node in self.nodes}
        self.answers: dict[Hashable, int] = {}  # to the questions of shape, as its formulas were last read

    def use(self, name: Name) -> Use:
        if not name.marks:
            return name.letter, False, False
        return name.letter, any(map(str.isdecimal, name.marks)), not self.indices.isdisjoint(name.marks)

    def is_indexed(self, name: Name) -> bool:
        return not self.indices.isdisjoint(name.marks)

    @cached_property
    def uses(self) -> set[Use]:
        return set(map(self.use, self.names))

    @cached_property
    def transposed(self) -> set[Use]:
        """The letters that are transposed somewhere, and so are no scalars."""
        found = (n.children[0] for n in self.nodes if n.kind == "transpose" and n.text != "layout")
        return {self.use(one.name) for one in found if one.kind == "name"}

    @cached_property
    def wide(self) -> set[Use]:
        """The letters that are probably arrays: bold, transposed, or inside a norm or a trace."""
        found = {name for name in self.names if name.bold}
        for node in self.nodes:
            is_of_matrix = node.kind == "function" and node.text in ("tr", "det", "logdet")
            is_of_array = node.kind == "function" and node.text in ("sum", "softmax", "logsumexp")
            if (
                is_of_array
                or node.kind in ("norm", "inner")
                or (node.kind == "transpose" and node.text != "layout")
            ):
                found |= {one.name for child in node.children for one in _summands(child)}
            if is_of_matrix or (node.kind in ("transpose", "norm") and node.text != "layout"):
                found |= {name for name in node.names if name.is_capital and not self.is_indexed(name)}
            if node.kind == "product":
                for first, second in pairwise(factors(node)):
                    if first.kind == "transpose":
                        found |= {one.name for one in _summands(second)}
        return set(map(self.use, found)) | self.transposed

    @cached_property
    def narrow(self) -> set[Use]:
        """The letters that are probably scalars: those in a divisor or an exponent, or under a power."""
        found: set[Name] = set()
        for node in self.nodes:
            places = node.children[-1:] if node.kind in ("fraction", "power") else ()
            if node.kind == "power" and not any(name.is_capital for name in node.children[0].names):
                places = node.children
            for place in places:
                if not place.kinds & {"transpose", "norm", "inner", "bars", "call", "function", "entry"}:
                    found |= place.names
        # A mean has the shape of one sample, not of all of them.
        return {self.use(x._replace(marks=(*x.marks, "i")) if "bar" in x.accent else x) for x in found}

    @cached_property
    def is_matrix_algebra(self) -> bool:
        return bool(self.wide or self.kinds & {"transpose", "norm", "inner", "stack", "entrywise"})

    @cached_property
    def variables(self) -> set[str]:
        """The letters that something is differentiated by, optimised over, or a cost of."""
        found = set()
        for node in self.nodes:
            if node.kind in ("derivative", "optimum"):
                found |= {name.letter for one in node.variables for name in one.names}
            elif node.kind == "call" and is_function_name(node.name) and node.name.letter not in MOMENTS:
                found |= {one.name.letter for one in node.children if one.name.letter in PARAMETERS}
        return found

    @cached_property
    def has_moments(self) -> bool:
        return any(is_moment(node) or (node.kind == "relation" and not node.text) for node in self.nodes)

    @cached_property
    def distributed(self) -> set[tuple[str, str]]:
        """The letters, with their accents, whose distribution is given."""
        laws = (
            n
            for n in self.nodes
            if (n.kind, n.text) == ("relation", "") or (n.kind, len(n.children)) == ("law", 4)
        )
        return {law.children[0].name.accented for law in laws if law.children}

    @cached_property
    def averaged(self) -> set[str]:
        """What the moments have as subscripts: each says over what, or by which distribution, it is taken."""
        return {",".join(node.name.marks) for node in self.nodes if node.kind == "call" and is_moment(node)}

    @cached_property
    def random(self) -> set[str]:
        """The letters whose mean or variance is taken."""
        moments = (n for n in self.nodes if n.kind == "call" and n.name.letter in MOMENTS)
        alone = (one for n in moments for one in n.before_bar)
        return {one.name.letter + one.name.accent for one in alone if one.kind == "name"}

    @cached_property
    def alone(self) -> set[Name]:
        """The names that somewhere stand with no bracket after them."""
        calls = {node.at for node in self.nodes if node.kind == "apply"}
        return {node.name for node in self.nodes if node.kind == "name" and node.at not in calls}

    @cached_property
    def vector_functions(self) -> set[str]:
        turned = (node.children[0] for node in self.nodes if node.kind == "transpose")
        return {one.name.letter for one in turned if one.kind == "call" and is_function_name(one.name)}

    @cached_property
    def dependent(self) -> set[tuple[Name, Node]]:
        """The y and x of each dy/dx."""
        slopes = (n for n in self.nodes if n.kind == "derivative" and n.children[0].core.kind == "name")
        return {(n.children[0].core.name._replace(bold=False), by) for n in slopes for by in n.variables}

    @cached_property
    def limits(self) -> set[str]:
        return {n.text.partition(":")[2] for n in self.nodes if n.kind in ("sum", "prod", "stack")}


def likely_kinds(name: Name, step: Usage, scope: Usage) -> list[Kind]:
    """What an undeclared name with no index may be. The most general comes first; only shapes rule it out."""
    letter, is_numbered, _ = use = step.use(name)
    is_wide = use in step.wide or (use in scope.wide and use not in step.narrow)
    scalar: list[Kind] = [] if use in step.transposed and letter not in SCALARS else ["scalar"]
    if is_word(name):
        return ["scalar"]
    if letter == "N" and not is_wide:
        return ["scalar", "matrix", "column"]
    if name.is_capital:
        if not is_wide and (use in scope.narrow or step.random or letter in "JL"):
            return ["scalar", "matrix", "column"]
        if letter == "Y":
            is_framed = any(n.text in ("F", "tr") and name in n.names for n in step.nodes)
            return [*(("matrix", "column") if is_framed else ("column", "matrix")), *scalar]
        if letter in step.random and is_wide:
            return ["column", "matrix"]
        if letter in DESIGNS and is_wide:
            return ["matrix"] if (whole_use("y") in scope.uses or not step.random) else ["matrix", "column"]
        return ["matrix", "column"] if use in step.wide else ["matrix", "column", *scalar]
    if is_wide:
        kinds: list[Kind] = ["column", *scalar] if use not in step.wide or letter in SCALARS else ["column"]
        return [*kinds, "matrix"] if letter == "x" else kinds
    has_matrix = any(other.is_capital and step.use(other) in scope.wide for other in step.names)
    is_sampled = any(
        other.letter in _SAMPLED and (step.is_indexed(other) or other.accent == "bar") for other in step.names
    )
    is_whole = indexed_use(letter, is_numbered) in step.uses or (
        is_sampled and letter in _SAMPLED and "bar" not in name.accent
    )
    is_scalar = letter in SCALARS or is_numbered or use in step.narrow
    has_arrays = step.is_matrix_algebra or has_matrix or is_whole
    return ["column", "scalar"] if has_arrays and not is_scalar else ["scalar", "column"]


def likely_roles(name: Name, index: str, is_declared: bool, step: Usage, scope: Usage) -> list[str]:
    """What one index may pick: an entry of a vector, a row or column of a matrix, or a matrix of its own."""
    letter, is_numbered, _ = use = step.use(name._replace(marks=(*name.marks, "i")))
    is_data = letter.lower() in ("x", "phi")
    lines = ["column", "row", "flat row"] if index == "j" and is_data else ["row", "column", "flat row"]
    if name.is_capital and letter != "Y" and index != "j" and use not in step.transposed:
        lines = ["flat row", "row", "column"]
    if letter == "e" and index != "i" and step.is_matrix_algebra:
        return ["unit", "entry"]
    if name.is_capital and not is_data and letter != "Y" and step.is_matrix_algebra and use in step.wide:
        return ["own", *lines]
    if is_declared or use in step.transposed:
        return lines
    if use in step.wide:
        return [*lines, "entry"]
    whole = whole_use(letter, is_numbered)
    is_row = use in scope.wide or (letter == "x" and whole in step.wide)
    if is_data and use not in step.narrow and step.is_matrix_algebra:
        has_partner = any(other.letter in (*DESIGNS, *WEIGHTS) for other in step.names)
        if (is_row and index != "j") or (has_partner and whole not in step.uses):
            return [lines[0], "entry", *lines[1:]]
    return ["entry", *lines] if is_data or name.is_capital or step.is_matrix_algebra else ["entry"]
