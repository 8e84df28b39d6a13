"""What one relation between two sides says, as statements for the kernel."""

from collections.abc import Callable, Iterator, Sequence
from typing import cast

from derivations.checking.points import look, multiplier
from derivations.reading.latex.syntax import Unreadable
from derivations.terms import nodes as e
from derivations.terms.propositions import Gaussian, Proposition, Relation, Statement, against_zero
from derivations.terms.traversal import contains, free_indices, random_symbols, symbols

RELATIONS = {"<": "<", ">": ">", r"\le": "≤", r"\ge": "≥", r"\succ": "≻", r"\succeq": "⪰", r"\ne": "≠"}

# From the two sides, and the variables, to all that must hold.
Meaning = Callable[[e.Expr, e.Expr, Sequence[e.Expr]], list[Statement]]


def related(relation: str) -> Meaning:
    return lambda left, right, _: [Statement(left, cast(Relation, relation), right)]


equal = related("=")


def _moving(left: e.Expr, right: e.Expr, variables: Sequence[e.Expr]) -> list[e.Symbol]:
    """A function that is not defined may move with the variables, unless its name lists its arguments."""
    named = symbols(*variables)
    letters = {symbol.name.partition("_")[0] for symbol in named}

    def moves(symbol: e.Symbol) -> bool:
        events = {event.partition("_")[0] for event in symbol.name.partition(" of ")[2].split()}
        return symbol in named or (
            "(" in symbol.name and not (events and letters and letters.isdisjoint(events))
        )

    moving = list(filter(moves, symbols(left, right)))
    if not moving or not left.is_scalar:
        raise Unreadable("it is not clear what the variable is")
    return moving


def equal_but_for_a_constant(left: e.Expr, right: e.Expr, variables: Sequence[e.Expr]) -> list[Statement]:
    return [
        Statement(e.Derivative(left, x), "=", e.Derivative(right, x)) for x in _moving(left, right, variables)
    ]


def proportional(left: e.Expr, right: e.Expr, variables: Sequence[e.Expr]) -> list[Statement]:
    if found := multiplier(left, right, symbols(*variables)):
        return [Statement(found[0] * left, "=", right)]
    return equal_but_for_a_constant(e.Apply("log", left), e.Apply("log", right), variables)


def multiple(left: e.Expr, right: e.Expr, _: Sequence[e.Expr]) -> list[Statement]:
    """The right side is the left times a constant."""
    found = multiplier(left, right)
    return [Statement(found[0] * left if found else left, "=", right)]


def positive_multiple(left: e.Expr, right: e.Expr, _: Sequence[e.Expr]) -> list[Statement]:
    found = multiplier(left, right)
    return [Statement(found[0] * left if found and found[1] > 0 else left, "=", right)]


def _rescalings(first: e.Expr, second: e.Expr) -> Iterator[tuple[e.Expr, e.Expr]]:
    yield first, second
    yield e.Apply("log", first), second
    yield first, e.Apply("log", second)
    if isinstance(first, e.Norm):
        yield first**2, second
    if isinstance(second, e.Norm):
        yield first, second**2


def same_optimiser(is_opposite: bool) -> Meaning:
    """Objectives may differ by a constant, a positive factor and a logarithm. `is_opposite`: min and max."""

    def meaning(left: e.Expr, right: e.Expr, variables: Sequence[e.Expr]) -> list[Statement]:
        moving = _moving(left, right, variables)
        for old, new in _rescalings(left, right):
            found = multiplier(e.Derivative(old, moving[0]), e.Derivative(new, moving[0]), without=moving)
            if found and (found[1] < 0) == is_opposite:
                slopes = equal_but_for_a_constant(found[0] * old, new, moving)
                if all((case := look(slope, ())) and case.holds for slope in slopes):
                    return slopes
        return equal_but_for_a_constant(-left if is_opposite else left, right, moving)

    return meaning


def curved(is_convex: bool) -> Meaning:
    """The left side is the gradient of a function that is convex, or concave, in the variable."""

    def meaning(left: e.Expr, right: e.Expr, variables: Sequence[e.Expr]) -> list[Statement]:
        hessian = e.Derivative(left if is_convex else -left, variables[0])
        return [against_zero(hessian, "≥" if hessian.is_scalar else "⪰")]

    return meaning


def same_moments(left: e.Expr, right: e.Expr, _: Sequence[e.Expr]) -> list[Statement]:
    """Each side holds a mean, and one covariance or two."""
    if type(left) is not type(right) or not isinstance(left, e.Block | e.Named):
        raise Unreadable("these are no distributions of one kind")
    return [Statement(a, "=", b) for a, b in zip(left.children, right.children, strict=True)]


def _affine(value: e.Expr, source: e.Expr) -> tuple[e.Expr, e.Expr, e.Expr]:
    """The C, A and B of value = C + A·source·B."""
    holders = [at for at, part in enumerate(value.children) if contains(part, source)]
    if value == source:
        return e.Zero(value.shape), e.Identity(value.shape[0]), e.Identity(value.shape[1])
    if len(holders) != 1 or not isinstance(value, e.Add | e.Neg | e.Mul):
        raise Unreadable("it is not a linear transformation of one matrix normal")
    before, (holder, *after) = value.children[: holders[0]], value.children[holders[0] :]
    constant, left, right = _affine(holder, source)
    if isinstance(value, e.Add):
        return e.Add((*before, constant, *after)), left, right
    if isinstance(value, e.Neg):
        return -constant, -left, right
    return e.Mul((*before, constant, *after)), e.Mul((*before, left)), e.Mul((right, *after))


def transformed(value: e.Expr, law: e.Expr, sources: Sequence[e.Expr]) -> list[Statement]:
    """If E ~ MN(M, U, V), then C + AEB ~ MN(C + AMB, AUAᵀ, BᵀVB)."""
    (source,) = sources
    if not (isinstance(law, e.Named) and isinstance(source, e.Named) and isinstance(source.body, e.Symbol)):
        raise Unreadable("this is no distribution")
    (constant, a, b), (mean, rows, columns) = _affine(value, source.body), source.arguments
    found = constant + e.Mul((a, mean, b)), e.Mul((a, rows, a.T)), e.Mul((b.T, columns, b))
    return [Statement(x, "=", claimed) for x, claimed in zip(found, (law.body, *law.arguments), strict=True)]


def as_given(parts: Sequence[e.Expr], relation: str) -> Proposition:
    if relation != "~":
        return Statement(parts[0], cast(Relation, relation), parts[1])
    value, mean, variance = parts
    if isinstance(value, e.Entry) and isinstance(value.row, e.Index) and value.arg.shape[1] == 1:
        index = value.row  # each εᵢ is Gaussian, and they are independent
        if free_indices(value) == {index}:
            spread = (
                e.Diag(e.Stack(index, variance))
                if free_indices(variance)
                else variance * e.Identity(index.dim)
            )
            value, mean, variance = value.arg, e.Stack(index, mean), spread
    if not isinstance(value, e.Symbol) or free_indices(mean) or free_indices(variance):
        raise Unreadable("the distribution of something that has a definition is not used")
    if random_symbols(mean) or random_symbols(variance):
        raise Unreadable("a distribution with random parameters is not used")
    return Gaussian(value, mean, variance)


def of_property(symbol: e.Expr, word: str) -> Statement:
    """The hypothesis that a word such as "idempotent" stands for."""
    if word == "skew":
        return Statement(symbol.T, "=", -symbol)
    if word == "idempotent":
        return Statement(symbol * symbol, "=", symbol)
    if word == "binary":
        return Statement(e.Hadamard((symbol, symbol)), "=", symbol)
    if word == "signs":
        return Statement(e.Hadamard((symbol, symbol)), "=", e.Ones(symbol.shape))
    if word == "psd":
        return against_zero(symbol, "⪰")
    return against_zero(symbol.T * e.Ones((symbol.shape[0], 1)), "=")
