"""Writing one polynomial as a combination of others."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

from derivations.algebra.proving.polynomials import Polynomial
from derivations.algebra.proving.ratios import ZERO, Ratio, variables_of
from derivations.effort import spend

Column = dict[Hashable, Ratio]
_NOISE = 1e-8


def column(polynomial: Polynomial, parameters: Collection[int]) -> Column | None:
    """Its coordinates, which are functions of the parameters. None if another variable divides it."""
    found: Column = {}
    for word, ratio in polynomial.items():
        if any(x not in parameters for factor in ratio.below for x in variables_of(m for m, _ in factor)):
            return None
        spend(len(ratio.above))
        for monomial, number in ratio.above.items():
            row = word, tuple(pair for pair in monomial if pair[0] not in parameters)
            term = Ratio({tuple(pair for pair in monomial if pair[0] in parameters): number}, ratio.below)
            found[row] = found[row] + term if row in found else term
    return found


def solve(columns: Sequence[Mapping[Any, Ratio]], target: Mapping[Any, Ratio]) -> list[Ratio] | None:
    """Exact coefficients, by elimination. Earlier columns are preferred."""
    reduced: list[tuple[Hashable, Column]] = []  # each with a pivot row, and its own make-up under its number

    def eliminated(vector: Column) -> Column:
        for pivot, other in reduced:
            if multiple := vector.get(pivot):
                vector = {
                    row: entry
                    for row in (*vector, *other)
                    if (entry := vector.get(row, ZERO) - multiple * other.get(row, ZERO))
                }
        return vector

    for at, each in enumerate(columns):
        vector = eliminated({**each, at: Ratio.number(1)})
        rows = [row for row in vector if not isinstance(row, int)]
        if rows:
            pivot = min(rows, key=lambda row: len(vector[row].above))
            reduced.append((pivot, {row: entry / vector[pivot] for row, entry in vector.items()}))
    rest = eliminated(dict(target))
    return (
        None
        if any(not isinstance(row, int) for row in rest)
        else [-rest.get(at, ZERO) for at in range(len(columns))]
    )


def at_values(coordinates: Column, values: Mapping[int, float]) -> dict[Hashable, float]:
    spend(2 * len(coordinates))
    return {row: ratio.mapped(values.__getitem__, float) for row, ratio in coordinates.items()}


def nonnegative_support(
    columns: Sequence[Mapping[Hashable, float]], target: Mapping[Hashable, float], costs: Sequence[int]
) -> list[int] | None:
    """The columns of a combination with no negative coefficient, by non-negative least squares."""
    # A row that only columns of one sign can reach, and that the target lacks, rules those columns out.
    live = list(range(len(columns)))
    while True:
        spend(sum(len(columns[at]) for at in live) // 8)
        signs: dict[Hashable, set[bool]] = {}
        for at in live:
            for row, entry in columns[at].items():
                if abs(entry) > _NOISE:
                    signs.setdefault(row, set()).add(entry > 0)
        if any((entry > 0) not in signs.get(row, ()) for row, entry in target.items()):
            return None
        dead = {row for row, seen in signs.items() if len(seen) == 1 and row not in target}
        kept = [
            at for at in live if not any(abs(columns[at][row]) > _NOISE for row in dead & columns[at].keys())
        ]
        if kept == live:
            break
        live = kept
    if len(live) <= len(target):  # few enough for elimination to decide
        return live
    import numpy as np
    from scipy.optimize import nnls

    spend(len(signs) * len(live) // 10)
    matrix = np.array([[columns[at].get(row, 0.0) for at in live] for row in signs])
    # The method takes in the longest column first, so a costly one is made short.
    lengths = (abs(matrix).max(axis=0) + _NOISE) * (1 + np.array(costs)[live]) ** 2
    wanted = np.array([target.get(row, 0.0) for row in signs])
    try:
        weights, miss = nnls(matrix / lengths, wanted / abs(wanted).max())
    except (RuntimeError, ValueError):  # out of iterations, or out of range
        return None
    return (
        [at for at, weight in zip(live, weights, strict=True) if weight > _NOISE] if miss < _NOISE else None
    )
