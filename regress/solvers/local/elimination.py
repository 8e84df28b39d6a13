"""Local fits by elimination on the rows themselves: the route that holds for weights of any range.

This is Peters and Wilkinson's method. Elimination with complete pivoting on the weighted rows gives
X = LU, where the weighted L is well conditioned, so its normal equations lose nothing. Weights are held as
logarithms and used only in ratios: a point whose weight underflows still decides a slope that the heavier
points leave open. An entry that cancels to rounding is set to zero, or a tied point would decide it instead.
"""

from typing import Any

import numpy as np

from regress.arithmetic.jit import dot, exp, njit
from regress.arithmetic.loops import Indices
from regress.rows import Array
from regress.solvers.local.neighbours import neighbours

_CANCELLED = 2.0**-46  # of the terms that made an entry, below which it is only rounding
_LEAST_MARGIN = 45.0  # log of how far each pivot must outweigh the rows that were left out; e⁻⁴⁵ is 3e-20
_ENTRIES = 2**21  # The work in one call of the kernel, between two looks at Ctrl-C.

_kernel = njit(nogil=True, error_model="numpy")


def predict(
    X: Array,
    y: Array,
    weights: Array,
    queries: Array,
    bandwidth: float,
    intercept: bool,
    kept: Indices,
    held_out: Indices | None,
) -> Array:
    """Predictions from the nearest rows, with more of them until the rest cannot matter."""
    n = len(X)
    own = np.full(len(queries), -1) if held_out is None else held_out
    rate = min(0.5 / bandwidth / bandwidth, 1e300)
    ranges = np.ptp(X, axis=0) if intercept else np.abs(X).max(axis=0)
    logs = np.log(weights)
    predictions = np.full(len(queries), np.nan)
    pending = np.arange(len(queries))
    count, search = 4 * len(kept) + 12, None
    while len(pending):
        everything = 4 * count >= n
        if search is None and not everything:
            search = neighbours(X)
        step = max(1, _ENTRIES // ((n if everything else count) * (len(kept) + 1)))
        for start in range(0, len(pending), step):
            group = pending[start : start + step]
            if search is None or everything:
                rows = np.tile(np.arange(n), (len(group), 1))
            else:
                rows = search(queries[group], count)
            found = np.empty(len(group))
            _predict(X, y, logs, queries[group], rows, own[group], rate, intercept, kept, ranges, found)
            predictions[group] = found
        if everything:
            break
        pending = pending[np.isnan(predictions[pending])]
        count *= 4
    return predictions


@_kernel
def _predict(
    X: Array,
    y: Array,
    logs: Array,
    queries: Array,
    candidates: Indices,
    own: Indices,
    rate: float,
    intercept: bool,
    kept: Indices,
    ranges: Array,
    predictions: Array,
) -> None:
    """Fits each query on its row of `candidates`. Writes NaN where rows outside those could matter.

    Row i has the weight exp(logs[i] − rate·distance²). Query q leaves out the row `own[q]`, unless it is −1.
    """
    most, width = candidates.shape[1], len(kept)
    A, sizes = np.zeros((width, most + 1)), np.zeros((width, most + 1))
    L, WL = np.zeros((width + 1, most + 1)), np.zeros((width + 1, most + 1))
    excess, log, heights = np.zeros(most), np.zeros(most), np.zeros(most)
    rows = candidates[0].copy()
    for q in range(len(queries)):
        count: Any = np.intp(0)  # For a literal 0, Numba would compile each callee a second time.
        for i in candidates[q]:
            if i != own[q]:
                rows[count], log[count] = i, logs[i]
                count += 1
        heaviest = _excess(X, rows[:count], log, queries[q], rate, excess)
        anchor = rows[heaviest]
        level = y[anchor] if intercept else 0.0
        for i in range(count):
            heights[i] = y[rows[i]] - level

        # The query is the last row: it is eliminated like the others, and is never a pivot.
        narrowest = 1.0
        for j in range(width):
            origin = X[anchor, kept[j]] if intercept else 0.0
            scale = 0.0
            for i in range(count):
                A[j, i] = X[rows[i], kept[j]] - origin
                scale = max(scale, abs(A[j, i]))
            A[j, count] = queries[q, kept[j]] - origin
            narrowest = min(narrowest, scale / ranges[kept[j]])
            for i in range(count + 1):
                A[j, i] /= scale if scale > 0.0 else 1.0
                sizes[j, i] = abs(A[j, i])

        # No row that was left out is nearer than this, whatever the rounding of the search.
        beyond = length = 0.0
        for i in range(count):
            beyond = max(beyond, excess[i])
        for j in range(X.shape[1]):
            length += (X[anchor, j] - queries[q, j]) * (X[anchor, j] - queries[q, j])
        beyond -= (beyond + length) * (X.shape[1] + 4) * 2.0**-51

        rank, margin = _eliminate(A, sizes, count, excess, log, rate, heaviest, intercept, beyond, L, WL)
        if most < len(X) and not margin + 2 * np.log(narrowest) >= _LEAST_MARGIN + np.log(float(len(X))):
            predictions[q] = np.nan
        else:
            predictions[q] = level + _fit(L, WL, rank, count, heights)


@_kernel
def _excess(X: Array, rows: Indices, log: Array, query: Array, rate: float, excess: Array) -> int:
    """Writes squared distances less the heaviest row's, factored so that a far query costs no digits."""
    heaviest = 0
    for _ in range(3):
        base = heaviest
        for i in range(len(rows)):
            total = 0.0
            for j in range(len(query)):
                mine, other = X[rows[i], j], X[rows[base], j]
                total += (mine - other) * ((mine - query[j]) + (other - query[j]))
            excess[i] = total
        for i in range(len(rows)):
            if (excess[heaviest] - excess[i]) * rate + (log[i] - log[heaviest]) > 0.0:
                heaviest = i
        if heaviest == base:
            break
    return heaviest


@_kernel
def _eliminate(
    A: Array,
    sizes: Array,
    count: int,
    excess: Array,
    log: Array,
    rate: float,
    base: int,
    intercept: bool,
    beyond: float,
    L: Array,
    WL: Array,
) -> tuple[int, float]:
    """Writes the columns of L, and in WL the same times each row's weight over the pivot row's.

    Returns the rank, and the logarithm of how far the weakest pivot outweighs a row at `beyond`.
    """
    weights, largest = np.zeros(count), np.zeros(count)
    for i in range(count):
        weights[i] = exp((excess[base] - excess[i]) * rate + (log[i] - log[base]))
    rank, margin = 0, (beyond - excess[base]) * rate + log[base]
    if intercept:
        for i in range(count):
            L[0, i], WL[0, i] = 1.0, weights[i]
        L[0, count], rank = 1.0, 1

    for left in range(len(A), 0, -1):  # Columns that are still to be eliminated come first.
        for i in range(count):
            largest[i] = 0.0
        for j in range(left):
            for i in range(count):
                largest[i] = max(largest[i], abs(A[j, i]))
        # The pivot is the largest weighted entry. Weights are first rescaled if those left are tiny.
        heaviest = -1
        for i in range(count):
            if largest[i] > 0.0 and (
                heaviest < 0 or (excess[heaviest] - excess[i]) * rate + (log[i] - log[heaviest]) > 0.0
            ):
                heaviest = i
        if heaviest < 0:
            return rank, -np.inf
        if weights[heaviest] < 1e-8:
            for i in range(count):
                ratio = (excess[heaviest] - excess[i]) * rate + (log[i] - log[heaviest])
                weights[i] = exp(ratio) if largest[i] > 0.0 else 0.0
        row, column = heaviest, 0
        for i in range(count):
            if weights[i] * largest[i] * largest[i] > weights[row] * largest[row] * largest[row]:
                row = i
        for j in range(left):
            if abs(A[j, row]) == largest[row]:
                column = j
        pivot = A[column, row]
        margin = min(margin, (beyond - excess[row]) * rate + log[row] + 2 * np.log(abs(pivot)))

        # Eliminate, and keep in `sizes` the largest term that has gone into each entry.
        multipliers, doubt = L[rank], sizes[column]
        pivot_size = doubt[row]
        for i in range(count + 1):
            multipliers[i] = A[column, i] / pivot
            doubt[i] = max(doubt[i], abs(multipliers[i]) * pivot_size)
        for i in range(count):
            WL[rank, i] = multipliers[i] * weights[i] / weights[row]
        rank += 1
        for j in range(left):
            if j != column:
                entries, bounds = A[j], sizes[j]
                top, top_size, share = entries[row], bounds[row], abs(entries[row] / pivot)
                for i in range(count + 1):
                    entry = entries[i] - multipliers[i] * top
                    bounds[i] = max(bounds[i], max(abs(multipliers[i]) * top_size, doubt[i] * share))
                    entries[i] = entry if abs(entry) > _CANCELLED * bounds[i] else 0.0
        for i in range(count + 1):
            A[column, i], sizes[column, i] = A[left - 1, i], sizes[left - 1, i]
    return rank, margin


@_kernel
def _fit(L: Array, WL: Array, rank: int, count: int, residuals: Array) -> float:
    """Solves WL·Lᵀz = WL·residuals, refines once, and returns the fit at the query's row of L."""
    N, z = np.zeros((rank, rank)), np.zeros(rank)
    for k in range(rank):
        for j in range(rank):
            N[k, j] = dot(WL[k, :count], L[j])
    for k in range(rank):  # A positive definite matrix with scaled rows needs no pivoting.
        for j in range(k + 1, rank):
            N[j, k] /= N[k, k]
            for i in range(k + 1, rank):
                N[j, i] -= N[j, k] * N[k, i]
    prediction = 0.0
    for _ in range(2):
        for k in range(rank):
            total = dot(WL[k, :count], residuals)
            for j in range(k):
                total -= N[k, j] * z[j]
            z[k] = total
        for k in range(rank - 1, -1, -1):
            total = z[k]
            for j in range(k + 1, rank):
                total -= N[k, j] * z[j]
            z[k] = total = total / N[k, k]
            prediction += L[k, count] * total
            for i in range(count):
                residuals[i] -= L[k, i] * total
    return prediction
