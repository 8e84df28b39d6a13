"""Seeded random points that respect what is assumed of each symbol."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import accumulate, count
from random import Random

from flint import fmpq, fmpq_mat

from derivations.kernel.evaluation.evaluate import Point
from derivations.kernel.evaluation.values import Numbers, identity
from derivations.terms import nodes as e
from derivations.terms.traversal import children, dimensions, free_indices, symbols, walk

LARGEST_DEGREE = 24
_EITHER, _MINUS, _PLUS = (-1, 1), (-1,), (1,)
_STYLES = [(_EITHER, 1), (_MINUS, 1), (_EITHER, 1), (_PLUS, 1), (_MINUS, 2**14), (_PLUS, 2**14)]


@lru_cache(maxsize=4096)
def degree(expr: e.Expr) -> int:
    """The most matrices that are multiplied together.

    Identities of that degree can hold at small sizes alone.
    """
    inner = [degree(child) for child in children(expr)]
    match expr:
        case e.Symbol():
            return int(1 not in expr.shape)
        case e.Mul():
            return sum(inner)
        case e.Pow(base, exponent) if not base.is_scalar:
            return inner[0] * abs(int(e.constant(exponent) or 0))
    return max(inner, default=0)


def random_value(symbol: e.Symbol, rows: int, columns: int, draw: Callable[[], fmpq]) -> Numbers:
    def matrix(rows: int, columns: int) -> Numbers:
        return fmpq_mat(
            rows, columns, [abs(draw()) if symbol.is_positive else draw() for _ in range(rows * columns)]
        )

    if "orthonormal" in symbol.traits:
        size = max(rows, columns)
        skew = matrix(size, size)
        skew -= skew.transpose()
        rotation = (identity(size) - skew) * (identity(size) + skew).inv()  # Cayley's transform
        flip = -1 if draw() < 0 else 1
        entries = [rotation[i, j] * (1 if j else flip) for i in range(rows) for j in range(columns)]
        return fmpq_mat(rows, columns, entries)
    value = matrix(rows, columns)
    if "spd" in symbol.traits:
        return value * value.transpose() + identity(rows) * (abs(draw()) or 1)
    if symbol.is_symmetric:
        return fmpq_mat(rows, rows, [value[min(i, j), max(i, j)] for i in range(rows) for j in range(rows)])
    return value


def _point(
    exprs: tuple[e.Expr, ...], sizes: dict[str, int], random: Random, draws: Callable[[], Callable[[], fmpq]]
) -> Point:
    size = Point(sizes, {}).size
    values = {x: random_value(x, size(x.shape[0]), size(x.shape[1]), draws()) for x in symbols(*exprs)}
    indices = sorted(frozenset().union(*map(free_indices, exprs)), key=repr)
    together = random.random() < 0.3  # δ[i,j] shows only where two indices meet
    return Point(
        sizes, values, {index: 0 if together else random.randrange(size(index.dim)) for index in indices}
    )


def _tall_first(exprs: tuple[e.Expr, ...]) -> list[str]:
    """The dimensions, smallest first, such that data matrices have more rows than columns."""
    shapes = [symbol.shape for symbol in symbols(*exprs) if 1 not in symbol.shape]
    return sorted(dimensions(*exprs), key=lambda dim: sum((dim == r) - (dim == c) for r, c in shapes))


def sample_points(*exprs: e.Expr) -> Iterator[Point]:
    """Points without end. Sizes are distinct, vary in order, and exceed half the degree."""
    random = Random(0)
    dims = _tall_first(exprs)
    fixed = [
        p for x in walk(*exprs) if isinstance(x, e.Entry) for p in (x.row, x.column) if isinstance(p, int)
    ]
    least = max(3, min(max(map(degree, exprs)), LARGEST_DEGREE) // 2 + 1, max(fixed, default=0) + 2)
    for attempt in count():
        order = dims if attempt % 2 == 0 else dims[::-1] if attempt == 1 else random.sample(dims, len(dims))
        widest = 3 if len(dims) <= 2 else 1 + (attempt > 0)
        gaps = [least + attempt // 2 % 3] + [random.randint(1, widest) for _ in dims]
        if attempt % 8 == 6 and len(dims) > 1:
            # One size beyond all the others together, for a matrix that is singular until n ≥ d + k.
            gaps[len(dims) - 1] = sum(accumulate(gaps[: len(dims) - 1])) + 1

        def draws(attempt: int = attempt) -> Callable[[], fmpq]:
            # Later points vary each symbol's sign and scale, to reach narrow domains and distant kinks.
            style = attempt if attempt < len(_STYLES) else random.choice((0, 1, 3, 3))
            signs, scale = _STYLES[style]
            unit = fmpq(scale, 512) * (1 if attempt < 8 else fmpq(32) ** random.randint(-1, 1))
            return lambda: unit * random.choice(signs) * random.randint(64, 1023)

        yield _point(exprs, dict(zip(order, accumulate(gaps), strict=False)), random, draws)


def small_points(*exprs: e.Expr) -> Iterator[Point]:
    """Points that a reader can check by hand, the simplest first."""
    random = Random(0)
    dims = dimensions(*exprs)
    for largest, numbers, tries in (
        (1, (1,), 1),
        (1, (1, 2, -1), 5),
        (2, (1, 2, -1), 20),
        (3, (1, 2, 3, -1), 20),
    ):
        for _ in range(tries):
            sizes = {dim: random.randint(1, largest) for dim in dims}
            yield _point(exprs, sizes, random, lambda numbers=numbers: lambda: fmpq(random.choice(numbers)))  # type: ignore[misc]
