"""Quick looks at single points. They may guess and rule out, and never give a verdict."""

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import islice, product
from math import isclose, prod

from derivations.algebra.sampling import draws, sizes
from derivations.algebra.sampling.model import Model
from derivations.algebra.sampling.trial import Trial
from derivations.errors import DerivationError
from derivations.kernel.evaluation.evaluate import Evaluator, Point, evaluate, precisely
from derivations.kernel.evaluation.values import Undefined
from derivations.kernel.refutation import Case, examine
from derivations.terms import nodes as e
from derivations.terms.propositions import Proposition, Statement, is_zero
from derivations.terms.sizes import as_number
from derivations.terms.traversal import dimensions, free_indices, random_symbols, symbols, walk

_LOOK = 60_000  # operations
_POWERS = sorted(range(-4, 5), key=abs)
_MOST_SCALES = 3
_MONOMIAL = e.Symbol | e.Number | e.Size | e.Pi | e.Neg | e.Mul | e.Div | e.Pow | e.Transpose | e.Inverse


@lru_cache(maxsize=256)
def tried(claim: Proposition, givens: tuple[Proposition, ...]) -> Trial:
    return Trial(claim, givens, brief=True)


def look(claim: Proposition, givens: tuple[Proposition, ...]) -> Case | None:
    """The claim at one general point that satisfies the givens."""
    try:
        return tried(claim, givens).first
    except DerivationError:
        return None


def _is_never_zero(expr: e.Expr) -> bool:
    return all(isinstance(part, _MONOMIAL) and not is_zero(part) for part in walk(expr))


def sure_to_matter(expr: e.Expr) -> Iterator[e.Symbol]:
    """Symbols that its value surely moves with: each stands once, where nothing can cancel it."""
    uses = Counter(child for part in walk(expr) for child in part.children)
    pending = [expr]
    while pending:
        part = pending.pop()
        single = [child for child in part.children if uses[child] == 1]
        if isinstance(part, e.Symbol):
            yield part
        elif isinstance(part, e.Add | e.Neg | e.Transpose | e.Inverse):
            pending += single
        elif isinstance(part, e.Mul | e.Div):
            doubtful = [child for child in part.children if not _is_never_zero(child)]
            pending += [child for child in single if doubtful in ([], [child])]


class Probe:
    """A point at which a claim fails. Its edits share most of their parts, which are evaluated once."""

    def __init__(self, point: Point) -> None:
        self.point, self.evaluator = point, Evaluator(point)
        known = {*point.values, *point.definitions, *(x.value for x in point.gaussians)}
        self.known = known.union(*point.outcomes[:1])

    def refutes(self, claim: Statement) -> bool:
        """It fails here, or is undefined. False also where the point has no value for one of its symbols."""
        point, sides = self.point, claim.expressions
        dims = {dim for dim in dimensions(*sides) if not as_number(dim)}
        indices = free_indices(claim.left) | free_indices(claim.right)
        if not (
            self.known.issuperset(symbols(*sides))
            and dims <= point.sizes.keys()
            and indices <= point.positions.keys()
        ):
            return False
        try:
            if claim.relation != "=":
                return examine(claim, (), point).holds is False
            with precisely():
                both, there = e.Add(sides), self.evaluator
                there = there.draws(both)[0][1] if random_symbols(both) else there
                left, right = (there.at(side, point.positions).entries() for side in sides)
                return any(
                    abs(float(a - b)) > 1e-20 * (1 + abs(float(a))) for a, b in zip(left, right, strict=True)
                )
        except (Undefined, DerivationError, OverflowError):
            return True


def _samples(*exprs: e.Expr) -> Iterator[list[list[float]]]:
    total = e.Add(tuple(e.Total(expr) for expr in exprs))
    if random_symbols(total):
        return
    positions = dict.fromkeys(free_indices(total), 1)
    model = Model(Statement(total, "=", total), ())
    for point in islice(draws.general(model, True, sizes.general([total], 2)), 12):
        try:
            there = Point(point.sizes, point.values, positions, point.outcomes)
            yield [[float(x) for x in evaluate(expr, there, _LOOK).entries()] for expr in exprs]
        except (Undefined, OverflowError):
            continue
        except DerivationError:
            return


def _ratio(given: Sequence[float], wanted: Sequence[float]) -> float | None:
    """wanted/given, if the two are parallel."""
    pairs = list(zip(given, wanted, strict=True))
    below, above = max(pairs, key=lambda pair: abs(pair[0]))
    if not 1e-200 < min(abs(below), abs(above)) <= max(abs(below), abs(above)) < 1e200:
        return None
    return None if any(abs(a * above / below - b) > 1e-9 * abs(above) for a, b in pairs) else above / below


def multiplier(given: e.Expr, wanted: e.Expr, without: Sequence[e.Expr] = ()) -> tuple[e.Expr, float] | None:
    """A guess at c with wanted = c·given, and its number. The rest of c is sizes and positive scalars."""
    first = next(_samples(given, wanted), None) if given.shape == wanted.shape else None
    if first is None or _ratio(*first) is None:
        return None
    parts = [part for part in walk(given, wanted) if part.is_scalar and part not in without]
    scalars = [part for part in parts if isinstance(part, e.Symbol) and part.is_positive]
    scales = [*(part for part in parts if isinstance(part, e.Size)), *scalars][:_MOST_SCALES]
    ratios, values = [], []
    for old, new, *rest in islice(_samples(given, wanted, *scales), 3):
        if (ratio := _ratio(old, new)) is None:
            return None
        ratios.append(ratio)
        values.append([value for (value,) in rest])
    if not ratios:
        return None
    for powers in product(_POWERS, repeat=len(scales)):
        numbers = (ratio / prod(map(pow, row, powers)) for ratio, row in zip(ratios, values, strict=True))
        size = next(numbers)
        if all(isclose(size, other) for other in numbers) and isclose(
            number := Fraction(size).limit_denominator(1000), size
        ):
            factors = (scale**power for scale, power in zip(scales, powers, strict=True) if power)
            return e.Mul((e.number(number), *factors)), size
    return None
