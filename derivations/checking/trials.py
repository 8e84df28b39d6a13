"""Putting one reading of a claim to the kernel: an identity, an implication, or two equivalent objectives.

Searching here is free to guess. Whatever it finds goes to the kernel, which alone gives the verdict.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice, product
from math import isclose, prod

from derivations.algebra.deciding import Judgement, Verdict, judge, search
from derivations.algebra.proving.facts import inside, turned
from derivations.checking.probes import differ, probes
from derivations.kernel import rules
from derivations.reading.latex.context import PARAMETERS
from derivations.reading.latex.syntax import Unreadable
from derivations.terms import nodes as e
from derivations.terms.propositions import Statement
from derivations.terms.traversal import contains, free_indices, substitute, symbols, walk

Equation = tuple[e.Expr, e.Expr]
_POWERS = sorted(range(-4, 5), key=abs)
_MOST_SCALES = 3


@dataclass(frozen=True)
class Trial:
    """The outcome of one cheap evaluation, and how to get the kernel's full verdict."""

    fails: bool | None  # None where the evaluation says nothing
    judgement: Callable[[], Judgement]


Test = Callable[[Sequence[e.Expr]], Trial]


def _equality(left: e.Expr, right: e.Expr) -> Trial:
    return Trial(differ(left, right), lambda: judge(left, right))


def identity(sides: Sequence[e.Expr]) -> Trial:
    return _equality(*sides)


def well_formed(_: Sequence[e.Expr]) -> Trial:
    return Trial(False, lambda: Judgement(Verdict.ASSUMED))


def _ratio(given: Sequence[float], wanted: Sequence[float]) -> float | None:
    """wanted/given, if the two are parallel."""
    pairs = list(zip(given, wanted, strict=True))
    below, above = max(pairs, key=lambda pair: abs(pair[0]))
    if min(abs(below), abs(above)) < 1e-40 or any(
        abs(a * above / below - b) > 1e-9 * abs(above) for a, b in pairs
    ):
        return None
    return above / below


def multiplier(given: e.Expr, wanted: e.Expr, without: Sequence[e.Expr] = ()) -> tuple[e.Expr, float] | None:
    """A guess at c, a number times powers of sizes and scalars, with wanted = c·given; and its number."""
    first = next(probes(given, wanted), None) if given.shape == wanted.shape else None
    if first is None or _ratio(*first) is None:
        return None
    parts = [part for part in walk(given, wanted) if part.is_scalar and part not in without]
    scalars = [part for part in parts if isinstance(part, e.Symbol)]
    scalars.sort(key=lambda symbol: (not symbol.is_positive, symbol.name.startswith(PARAMETERS[:3])))
    scales = [*(part for part in parts if isinstance(part, e.Size)), *scalars][:_MOST_SCALES]
    ratios, values = [], []
    for old, new, *rest in islice(probes(given, wanted, *scales), 3):
        if (ratio := _ratio(old, new)) is None:
            return None
        ratios.append(ratio)
        values.append([value for (value,) in rest])
    for powers in product(_POWERS, repeat=len(scales)):
        sizes = (ratio / prod(map(pow, row, powers)) for ratio, row in zip(ratios, values, strict=True))
        size = next(sizes)
        if all(isclose(size, other) for other in sizes) and isclose(
            number := Fraction(size).limit_denominator(1000), size
        ):
            factors = (scale**power for scale, power in zip(scales, powers, strict=True) if power)
            return e.Mul((e.number(number), *factors)), size
    return None


def _solved(equation: Equation) -> dict[e.Expr, e.Expr] | None:
    """θ = S, S = θ, 1/β = S and σ² = S as substitutions."""
    for left, right in (equation, equation[::-1]):
        if isinstance(left, e.Transpose):
            left, right = left.arg, right.T
        if isinstance(left, e.Div) and e.constant(left.numerator) == 1:
            left, right = left.denominator, e.Div(e.number(1), right)
        if isinstance(left, e.Pow) and left.is_scalar and e.constant(left.exponent) == 2:
            left, right = left.base, e.Apply("sqrt", right)
        if isinstance(left, e.Symbol) and not contains(right, left) and not free_indices(right):
            return {left: right}
    return None


def _under(equation: Equation, solution: dict[e.Expr, e.Expr]) -> Trial:
    return _equality(substitute(equation[0], solution), substitute(equation[1], solution))


def _root(residual: e.Expr, unknown: e.Symbol) -> e.Expr | None:
    """Where the residual vanishes, if it is linear in the unknown."""
    curved = (part for part in walk(residual) if isinstance(part, e.Apply | e.Inverse | e.Det | e.Derivative))
    if (
        residual.shape != unknown.shape
        or unknown.shape[1] != 1
        or any(contains(part, unknown) for part in curved)
    ):
        return None
    return e.At(-(e.Inverse(e.Derivative(residual, unknown)) * residual), unknown, e.Zero(unknown.shape))


def _stacked(equation: Equation) -> Equation:
    """An equation for each j as one between columns."""
    indices = list(free_indices(equation[0]) | free_indices(equation[1]))
    if len(indices) != 1 or not equation[0].is_scalar:
        return equation
    return e.Stack(indices[0], equation[0]), e.Stack(indices[0], equation[1])


def follows(premise: Equation, conclusion: Equation, before: e.Expr) -> Judgement:
    """Whether the conclusion is the premise, multiplied by `before`, with terms moved across."""
    given, wanted = (Statement(left, "=", right) for left, right in (premise, conclusion))
    multiplied = inside(rules.assume(given), lambda hole: e.Mul((before, hole)))
    judgement = judge(multiplied.statement.difference, wanted.difference)
    if not judgement.theorem:
        return judgement
    return Judgement(Verdict.PROVED, theorem=rules.restate(wanted, multiplied, turned(judgement.theorem)))


def _forced(premise: Equation, conclusion: Equation, satisfies: Trial) -> Trial:
    """A value that satisfies the premise need not be the only one, as θ = a is not for θ² = a²."""

    def judgement() -> Judgement:
        if not (checked := satisfies.judgement()).holds:
            return checked
        given, wanted = (Statement(left, "=", right) for left, right in (premise, conclusion))
        return search(wanted, [given], 100_000) or Judgement(Verdict.TESTED)

    return Trial(satisfies.fails, judgement)


def _ways(premise: Equation, conclusion: Equation) -> Iterator[Trial]:
    if premise[0].is_scalar != conclusion[0].is_scalar:
        premise, conclusion = _stacked(premise), _stacked(conclusion)
    given, wanted = premise[0] - premise[1], conclusion[0] - conclusion[1]
    shared = [symbol for symbol in symbols(given) if contains(wanted, symbol)]
    solution = _solved(conclusion)
    if solution and next(iter(solution)) in shared:
        yield _forced(premise, conclusion, _under(premise, solution))
        return
    for form in (premise, (premise[0].T, premise[1].T))[: 2 - given.is_scalar]:
        if found := multiplier(form[0] - form[1], wanted):
            yield Trial(False, lambda form=form, scale=found[0]: follows(form, conclusion, scale))  # type: ignore[misc]
    if (known := _solved(premise)) and next(iter(known)) in shared:
        yield _under(conclusion, known)
        return
    for part in walk(wanted):
        is_factor = isinstance(part, e.Inverse | e.Transpose) and not (
            part.is_scalar or contains(given, part)
        )
        if (
            is_factor
            and part.shape == (wanted.shape[0], given.shape[0])
            and (found := multiplier(part * given, wanted))
        ):
            yield Trial(False, lambda before=found[0] * part: follows(premise, conclusion, before))  # type: ignore[misc]
    for unknown in [symbol for symbol in shared if symbol.name.split("_")[0] in PARAMETERS[:8]][:2]:
        if not free_indices(given) and (root := _root(given, unknown)):
            yield _under(conclusion, {unknown: root})


def implication(sides: Sequence[e.Expr]) -> Trial:
    """The second equation follows from the first, or states its solution."""
    failed = Trial(True, lambda: Judgement(Verdict.UNREAD, "it is no multiple of the equation before"))
    if differ(sides[0], sides[1]) is False:  # under this reading the premise says nothing
        return failed
    for position, trial in enumerate(_ways((sides[0], sides[1]), (sides[2], sides[3]))):
        if trial.fails is False:
            judgement = trial.judgement()
            if judgement.verdict in (Verdict.PROVED, Verdict.TESTED):
                return Trial(False, lambda: judgement)  # noqa: B023
        elif not position:
            failed = trial
    return failed


def proportion(sides: Sequence[e.Expr]) -> Trial:
    """One side is a multiple of the other."""
    found = multiplier(sides[0], sides[1])
    return _equality(found[0] * sides[0] if found else sides[0], sides[1])


def _moving(parts: Sequence[e.Expr]) -> list[e.Symbol]:
    """`parts` are two objectives, then each variable twice. A function that is not defined may move too."""
    named = symbols(*parts[2:])
    moving = [symbol for symbol in symbols(*parts[:2]) if symbol in named or "(" in symbol.name]
    if not moving or not parts[0].is_scalar:
        raise Unreadable("it is not clear what the variable is")
    return moving


def _same_slopes(first: e.Expr, second: e.Expr, moving: Sequence[e.Symbol]) -> Trial:
    trials = [_equality(e.Derivative(first, symbol), e.Derivative(second, symbol)) for symbol in moving]
    weakness = [Verdict.PROVED, Verdict.TESTED, Verdict.UNREAD, Verdict.WRONG]
    return next((trial for trial in trials if trial.fails is not False), None) or Trial(
        False,
        lambda: max((trial.judgement() for trial in trials), key=lambda one: weakness.index(one.verdict)),
    )


def same_but_constant(parts: Sequence[e.Expr]) -> Trial:
    return _same_slopes(parts[0], parts[1], _moving(parts))


def same_optimum(opposite: bool) -> Test:
    """The objectives may differ by a constant, a factor and a logarithm. `opposite`: a min and a max."""

    def test(parts: Sequence[e.Expr]) -> Trial:
        moving = _moving(parts)
        for old, new in _rescalings(parts[0], parts[1]):
            found = multiplier(e.Derivative(old, moving[0]), e.Derivative(new, moving[0]), without=moving)
            if found and (found[1] < 0) == opposite:
                trial = _same_slopes(found[0] * old, new, moving)
                if trial.fails is False:
                    return trial
        return _same_slopes(-parts[0] if opposite else parts[0], parts[1], moving)

    return test


def _rescalings(first: e.Expr, second: e.Expr) -> Iterator[tuple[e.Expr, e.Expr]]:
    yield first, second
    yield e.Apply("log", first), second
    yield first, e.Apply("log", second)
    if isinstance(first, e.Norm):
        yield first**2, second
    if isinstance(second, e.Norm):
        yield first, second**2
