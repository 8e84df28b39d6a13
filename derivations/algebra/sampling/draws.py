"""Seeded exact points that respect each symbol's traits. They meet other givens only by luck."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from random import Random

from flint import fmpq, fmpq_mat

from derivations.algebra.sampling import sizes
from derivations.algebra.sampling.model import Model
from derivations.algebra.sampling.sizes import Sizes
from derivations.effort import spend
from derivations.kernel.evaluation.evaluate import Point
from derivations.kernel.evaluation.values import Numbers, identity
from derivations.terms import nodes as e

Draw = Callable[[], fmpq]
_EITHER, _MINUS, _PLUS = (-1, 1), (-1,), (1,)
_STYLES = [(_EITHER, 1), (_MINUS, 1), (_EITHER, 1), (_PLUS, 1), (_MINUS, 2**14), (_PLUS, 2**14)]
# The largest size, the numbers, and how many points to try.
_SIMPLE = (
    (1, (1,), 1),
    (1, (1, 2, -1), 5),
    (1, (0, 1, -1), 5),
    (2, (1, 2, -1), 16),
    (2, (0, 0, 1, -1), 16),
    (3, (0, 1, 2, -1), 16),
    (3, (1, 2, 3, -1), 16),
)


def random_value(symbol: e.Symbol, rows: int, columns: int, draw: Draw) -> Numbers:
    def entry() -> fmpq:
        return (
            abs(draw()) or fmpq(1) if symbol.is_positive or {"diagonal", "spd"} <= symbol.traits else draw()
        )

    def matrix(rows: int, columns: int) -> Numbers:
        spend(rows * columns // 2)
        return fmpq_mat(rows, columns, [entry() for _ in range(rows * columns)])

    if "orthonormal" in symbol.traits:
        size = max(rows, columns)
        skew = matrix(size, size)
        skew -= skew.transpose()
        rotation = (identity(size) - skew) * (identity(size) + skew).inv()  # Cayley's transform
        flip = -1 if draw() < 0 else 1
        entries = [rotation[i, j] * (1 if j else flip) for i in range(rows) for j in range(columns)]
        return fmpq_mat(rows, columns, entries)
    value = matrix(rows, columns)
    if "diagonal" in symbol.traits:
        return fmpq_mat(rows, rows, [value[i, j] * (i == j) for i in range(rows) for j in range(rows)])
    if "spd" in symbol.traits and not symbol.is_scalar:
        return value * value.transpose() + identity(rows) * (abs(draw()) or 1)
    if symbol.is_symmetric:
        return fmpq_mat(rows, rows, [value[min(i, j), max(i, j)] for i in range(rows) for j in range(rows)])
    return value


def _point(model: Model, chosen: Sizes, draws: Callable[[], Draw], spare: int) -> Point:
    size = Point(chosen, {}).size

    def values(symbols: Sequence[e.Symbol]) -> dict[e.Symbol, Numbers]:
        return {x: random_value(x, size(x.shape[0]), size(x.shape[1]), draws()) for x in symbols}

    fixed = values([symbol for symbol in model.free if symbol not in model.random])
    return model.point(chosen, fixed, [values(model.random) for _ in range(model.outcomes(chosen, spare))])


def general(model: Model, stand_ins: bool, choices: Iterable[Sizes] | None = None) -> Iterator[Point]:
    """Points at which a false identity is all but sure to fail."""
    random = Random(0)
    for attempt, chosen in enumerate(sizes.general(model.expressions) if choices is None else choices):

        def draws(attempt: int = attempt) -> Draw:
            # Later points vary each symbol's sign and scale, to reach narrow domains and distant kinks.
            style = attempt if attempt < len(_STYLES) else random.choice((0, 1, 3, 3))
            signs, scale = _STYLES[style]
            unit = fmpq(scale, 512) * (1 if attempt < 8 else fmpq(32) ** random.randint(-1, 1))
            return lambda: unit * random.choice(signs) * random.randint(64, 1023)

        yield _point(
            model, sizes.with_stand_ins(chosen, model.expressions) if stand_ins else chosen, draws, 1
        )


def simple(model: Model) -> Iterator[Point]:
    """Points that a reader can check by hand, the simplest first. They have zeros and ties."""
    random = Random(0)
    for largest, numbers, tries in _SIMPLE:
        choices = sizes.small(model.expressions, largest)
        chosen = sorted(random.randrange(len(choices)) for _ in range(tries))

        def draw(numbers: Sequence[int] = numbers) -> fmpq:
            return fmpq(random.choice(numbers))

        yield from (_point(model, choices[at], lambda: draw, at % 2) for at in chosen)
