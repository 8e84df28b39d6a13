"""Putting one reading of a claim to the kernel: an identity, an implication, or two equivalent objectives.

Searching here is free to guess. Whatever it finds goes to the kernel, which alone gives the verdict.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice, product
from math import isclose, log, prod

from derivations.algebra import expressions as e
from derivations.algebra.traversal import contains, free_indices, substitute, symbols, walk
from derivations.proof.evaluate import Point, Undefined, evaluate
from derivations.proof.kernel import Equation, Judgement, Verdict, follows, judge, refute
from derivations.proof.points import sample_points
from derivations.reading.context import PARAMETERS
from derivations.reading.syntax import Unreadable

_POWERS = sorted(range(-4, 5), key=abs)
_MOST_SCALES = 3


@dataclass(frozen=True)
class Trial:
    """The outcome of one cheap evaluation, and how to get the kernel's full verdict."""

    fails: bool
    judgement: Callable[[], Judgement]


Test = Callable[[Sequence[e.Expr]], Trial]


def _equality(left: e.Expr, right: e.Expr) -> Trial:
    return Trial(refute(left, right), lambda: judge(left, right))


def identity(sides: Sequence[e.Expr]) -> Trial:
    return _equality(*sides)


def well_formed(_: Sequence[e.Expr]) -> Trial:
    return Trial(False, lambda: Judgement(Verdict.ASSUMED))


def _numbers(expr: e.Expr, point: Point) -> list[float]:
    return [float(entry) for entry in evaluate(expr, point).entries()]


def _ratios(given: e.Expr, wanted: e.Expr) -> Iterator[tuple[float, Point]]:
    """wanted/given at one point after another, for as long as the two are parallel."""
    for point in islice(sample_points(given, wanted), 12):
        try:
            pairs = list(zip(_numbers(given, point), _numbers(wanted, point), strict=True))
        except (Undefined, OverflowError):
            continue
        below, above = max(pairs, key=lambda pair: abs(pair[0]))
        if not (1e-40 < abs(below) < 1e200 and 1e-40 < abs(above) < 1e200):
            return
        if any(abs(a * above / below - b) > 1e-9 * abs(above) for a, b in pairs):
            return
        yield above / below, point


def multiplier(given: e.Expr, wanted: e.Expr, without: Sequence[e.Expr] = ()) -> tuple[e.Expr, float] | None:
    """A guess at c, a number times powers of sizes and scalars, with wanted = c·given; and its number."""
    if given.shape != wanted.shape:
        return None
    seen = list(islice(_ratios(given, wanted), 3))
    if len(seen) < 3:
        return None
    parts = [part for part in walk(given, wanted) if part.is_scalar and part not in without]
    scales: list[e.Expr] = [part for part in parts if isinstance(part, e.Size)]
    scales += sorted((p for p in parts if isinstance(p, e.Symbol)), key=lambda symbol: (not symbol.is_positive, symbol.name.startswith(PARAMETERS[:3])))
    scales = scales[:_MOST_SCALES]
    values = [[_numbers(scale, point)[0] for scale in scales] for _, point in seen]
    gaps = [log(abs(ratio / seen[0][0])) for ratio, _ in seen[1:]]
    slopes = [[log(abs(a / b)) for a, b in zip(row, values[0], strict=True)] for row in values[1:]]
    for powers in product(_POWERS, repeat=len(scales)):
        if all(abs(sum(map(float.__mul__, row, map(float, powers))) - gap) < 1e-8 for row, gap in zip(slopes, gaps, strict=True)):
            size = seen[0][0] / prod(map(pow, values[0], powers))
            number = Fraction(size).limit_denominator(1000)
            if isclose(number, size):
                factors = (scale**power for scale, power in zip(scales, powers, strict=True) if power)
                return e.Mul((e.number(number), *factors)), size
    return None


def _solved(equation: Equation) -> dict[e.Expr, e.Expr] | None:
    """θ = S, S = θ and σ² = S as substitutions."""
    for left, right in (equation, equation[::-1]):
        if isinstance(left, e.Transpose):
            left, right = left.arg, right.T
        if isinstance(left, e.Pow) and left.is_scalar and e.constant(left.exponent) == 2:
            left, right = left.base, e.Apply("sqrt", right)
        if isinstance(left, e.Symbol) and not contains(right, left) and not free_indices(right):
            return {left: right}
    return None


def _under(equation: Equation, solution: dict[e.Expr, e.Expr]) -> Trial:
    return _equality(substitute(equation[0], solution), substitute(equation[1], solution))


def _root(residual: e.Expr, unknown: e.Symbol) -> e.Expr | None:
    """Where the residual vanishes, if it is linear in the unknown."""
    indices = list(free_indices(residual))
    if residual.is_scalar and len(indices) == 1:
        residual = e.Stack(indices[0], residual)
    elif indices:
        return None
    residual = residual if residual.shape[1] == 1 else residual.T
    if residual.shape != unknown.shape or unknown.shape[1] != 1:
        return None
    return e.At(-(e.Inverse(e.Derivative(residual, unknown)) * residual), unknown, e.Zero(unknown.shape))


def _ways(premise: Equation, conclusion: Equation) -> Iterator[Trial]:
    given, wanted = premise[0] - premise[1], conclusion[0] - conclusion[1]
    shared = [symbol for symbol in symbols(given) if contains(wanted, symbol)]
    solution = _solved(conclusion)
    if solution and next(iter(solution)) in shared:
        yield _under(premise, solution)
    for form in (premise, (premise[0].T, premise[1].T)):
        if found := multiplier(form[0] - form[1], wanted):
            yield Trial(False, lambda form=form, scale=found[0]: follows(form, conclusion, scale))  # type: ignore[misc]
    if (known := _solved(premise)) and next(iter(known)) in shared:
        yield _under(conclusion, known)
    if solution or known:
        return
    for part in walk(wanted):
        if isinstance(part, e.Inverse) and not contains(given, part) and part.shape[1] == given.shape[0]:
            if found := multiplier(part * given, wanted):
                yield Trial(False, lambda before=found[0] * part: follows(premise, conclusion, before))  # type: ignore[misc]
    by = [part.symbol for part in walk(given) if isinstance(part, e.Derivative)]
    for unknown in (by or [s for s in shared if s.name.split("_")[0] in PARAMETERS[:8]])[:2]:
        if unknown in shared and (root := _root(given, unknown)):
            yield _under(conclusion, {unknown: root})


def implication(sides: Sequence[e.Expr]) -> Trial:
    """The second equation follows from the first, or states its solution."""
    failed = Trial(True, lambda: Judgement(Verdict.UNREAD, "it is no multiple of the equation before"))
    for position, trial in enumerate(_ways((sides[0], sides[1]), (sides[2], sides[3]))):
        if not trial.fails:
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


def same_optimum(opposite: bool) -> Test:
    """Two objectives, then each variable twice. They may differ by a constant, a factor and a logarithm."""

    def test(parts: Sequence[e.Expr]) -> Trial:
        first, second = parts[:2]
        named = [symbol for variable in parts[2::2] for symbol in symbols(variable)]
        moving = [s for s in symbols(first, second) if s in named or "(" in s.name]  # an unknown function may move too
        if not moving or not first.is_scalar:
            raise Unreadable("it is not clear what the optimum is taken over")
        failed = _equality(e.Derivative(-first if opposite else first, moving[0]), e.Derivative(second, moving[0]))
        for old, new in _rescalings(first, second):
            found = multiplier(e.Derivative(old, moving[0]), e.Derivative(new, moving[0]), without=moving)
            if found and (found[1] < 0) == opposite:
                trials = [_equality(found[0] * e.Derivative(old, v), e.Derivative(new, v)) for v in moving]
                if not any(trial.fails for trial in trials):
                    return Trial(False, lambda: max((t.judgement() for t in trials), key=lambda j: j.verdict))  # noqa: B023
        return failed

    return test


def _rescalings(first: e.Expr, second: e.Expr) -> Iterator[tuple[e.Expr, e.Expr]]:
    yield first, second
    yield e.Apply("log", first), second
    yield first, e.Apply("log", second)
    if isinstance(first, e.Norm):
        yield first**2, second
    if isinstance(second, e.Norm):
        yield first, second**2
