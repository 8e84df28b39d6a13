"""Cheap evaluation at tiny sizes, for searching among readings and edits.

Values are remembered, because a search evaluates the same side again and again. A probe only steers
the search: a step that it does not refute, and every report, goes to the kernel.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from random import Random

from flint import fmpq

from derivations.algebra.sampling.draws import random_value
from derivations.kernel.evaluation.evaluate import Point, Undefined, evaluate
from derivations.kernel.evaluation.values import Numbers
from derivations.terms import nodes as e
from derivations.terms.traversal import children, free_indices

OPERATIONS = 20_000
# The lengths of the axes that count samples and of the others, and the range of the entries, in 64ths.
_POINTS = ((3, 2, -127, 127), (4, 2, 5, 45), (5, 3, 9, 127), (2, 3, -127, 127), (3, 3, 5, 30))

Sizes = tuple[tuple[str, int], ...]


@lru_cache(maxsize=8192)
def leaves(expr: e.Expr) -> frozenset[e.Symbol | str]:
    """Its symbols and symbolic sizes."""
    if isinstance(expr, e.Symbol):
        return frozenset({expr, *(dim for dim in expr.shape if isinstance(dim, str))})
    own = [*expr.shape, *(part.dim for part in (expr, *expr.parts) if isinstance(part, e.Index | e.Size))]
    return frozenset[e.Symbol | str](dim for dim in own if isinstance(dim, str)).union(
        *map(leaves, children(expr))
    )


@lru_cache(maxsize=1024)
def _drawn(symbol: e.Symbol, rows: int, columns: int, point: int) -> Numbers:
    random = Random(f"{symbol.name} {point}")
    low, high = _POINTS[point][2:]
    return random_value(symbol, rows, columns, lambda: fmpq(random.randint(low * 8, high * 8) | 1, 512))


@lru_cache(maxsize=2048)
def _value(expr: e.Expr, sizes: Sizes, point: int) -> list[float] | None:
    size = Point(dict(sizes), {}).size
    values = {
        leaf: _drawn(leaf, size(leaf.shape[0]), size(leaf.shape[1]), point)
        for leaf in leaves(expr)
        if isinstance(leaf, e.Symbol)
    }
    positions = {index: ord(index.name[0]) % min(2, size(index.dim)) for index in free_indices(expr)}
    try:
        entries = evaluate(expr, Point(dict(sizes), values, positions), OPERATIONS).entries()
        numbers = [float(entry) for entry in entries]
    except (Undefined, OverflowError):
        return None
    return numbers if all(abs(number) < 1e200 for number in numbers) else None


def probes(*exprs: e.Expr) -> Iterator[Sequence[list[float]]]:
    """The expressions' entries at each of a few points where all are defined."""
    found = frozenset[e.Symbol | str]().union(*map(leaves, exprs))
    columns = {leaf.shape[1] for leaf in found if isinstance(leaf, e.Symbol)}
    dims = sorted(leaf for leaf in found if isinstance(leaf, str))
    for point, (long, short, *_) in enumerate(_POINTS):
        # Two counts that could be confused differ at the second point.
        sizes = tuple(
            (dim, short if dim in columns else long + k * (point == 1)) for k, dim in enumerate(dims)
        )
        values = []
        for expr in exprs:
            if (value := _value(expr, sizes, point)) is None:
                break
            values.append(value)
        else:
            yield values


def differ(left: e.Expr, right: e.Expr) -> bool | None:
    """None where no point was found at which both are defined."""
    for first, second in probes(left, right):
        scale = max(map(abs, (*first, *second)))
        return left.shape != right.shape or any(
            abs(a - b) > 1e-9 * scale + 1e-50 for a, b in zip(first, second, strict=True)
        )
    return None
