"""Local fits from weighted moments: the fast route, which says where it cannot be trusted."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from regress.arithmetic.loops import Indices
from regress.rows import Array

# Points whose weight is below exp(−_CUTOFF) are left out.
_CUTOFF = 80.0
# A prediction is kept when rounding errors grow by less than this factor on their way into it.
AMPLIFICATION = 1000.0
_QUERIES, _POINTS = 256, 512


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
    """Predictions, with NaN where moments lose too many digits.

    Distances use all columns and the fit uses those in `kept`. Query i ignores the row `held_out[i]`.
    """
    predictions = np.full(len(queries), np.nan)
    typical = float(y.std())

    def from_rows(group: Indices, near: Indices, shared: NDArray[np.bool_]) -> Array:
        asked = queries[group]
        centre = np.where(shared, asked[0], asked.mean(axis=0))
        # A slope that only the hidden rows decide plays no part where the queries agree with the near ones.
        used = np.array([j for j in kept if not (shared[j] and (X[near, j] == centre[j]).all())], np.intp)
        offsets = (X[near] - centre) / bandwidth
        targets = (asked - centre) / bandwidth
        squares = np.einsum("ij,ij->i", offsets, offsets)
        radii = np.einsum("ij,ij->i", targets, targets)
        # One product gives every −‖x − q‖²/2.
        left = np.column_stack([targets, -radii / 2, np.ones(len(group))])
        right = np.vstack([offsets.T, np.ones(len(near)), -squares / 2])
        if intercept:
            level = y[near[squares.argmin()]]
            Z = np.vstack([np.ones(len(near)), offsets.T[used], y[near] - level])
            points = np.vstack([np.ones(len(group)), targets.T[used]])
        else:
            level = 0.0
            Z = np.vstack([X[near].T[used] / bandwidth, y[near]])
            points = asked.T[used] / bandwidth
        own = None if held_out is None else np.searchsorted(near, held_out[group])
        moments = _moments(left, right, Z, weights[near], own)
        reach = 2 * _CUTOFF + 2 * radii.max() + (0 if intercept else centre @ centre / bandwidth**2)
        # With every point present, only the floor under the exponents hides anything.
        hidden = len(X) * reach * np.exp(-_CUTOFF if len(near) < len(X) else -3 * _CUTOFF)
        return solve(moments, points, level, typical, hidden, radii)

    for group, near in _groups(X, queries, bandwidth):
        shared = (queries[group] == queries[group[0]]).all(axis=0) & intercept
        predictions[group] = from_rows(group, near, shared)
        # The slope along an indicator column rests on distant rows, which are still quicker than elimination.
        if shared.any() and len(near) < len(X) and len(unsafe := group[np.isnan(predictions[group])]) > 8:
            predictions[unsafe] = from_rows(unsafe, np.arange(len(X)), shared)
    return predictions


def _groups(X: Array, queries: Array, bandwidth: float) -> Iterator[tuple[Indices, Indices]]:
    """Splits the queries into compact groups, each with the rows that are near enough to matter."""
    pending = [(np.arange(len(queries)), np.arange(len(X)))]
    while pending:
        group, near = pending.pop()
        asked = queries[group]
        low, high = asked.min(axis=0), asked.max(axis=0)
        points = X[near]
        outside = (points - np.clip(points, low, high)) / bandwidth
        near = near[np.einsum("ij,ij->i", outside, outside) <= 2 * _CUTOFF]
        if len(near) == 0:
            continue
        axis = np.argmax(high - low)
        compact = high[axis] - low[axis] <= 16 * bandwidth
        if len(group) <= _QUERIES and (compact or len(group) * len(near) <= 4096 or len(group) == 1):
            yield group, near
        else:
            order = np.argsort(asked[:, axis])
            values = asked[order, axis]
            cuts = np.flatnonzero(np.diff(values)) + 1  # equal values stay together
            middle = cuts[np.abs(cuts - len(group) / 2).argmin()] if len(cuts) else len(group) // 2
            halves = np.split(group[order], [middle])
            pending += [(half, near) for half in halves]


def _moments(left: Array, right: Array, Z: Array, weights: Array, own: Indices | None) -> Array:
    """Z·diag(weights·exp(left[q]·right))·Zᵀ for each query q, along the last axis."""
    size, count = len(Z), len(left)
    moments = np.zeros((size, size, count))
    upper = np.triu_indices(size)
    # Products of pairs of columns pay only when enough queries share them.
    shared = size <= min(2 * count, 64)
    sums = np.zeros((len(upper[0]), count))
    for start in range(0, Z.shape[1], _POINTS):
        block = slice(start, start + _POINTS)
        kernel = left @ right[:, block]
        np.exp(np.clip(kernel, -3 * _CUTOFF, 1.0, out=kernel), out=kernel)
        if own is not None:
            inside = np.flatnonzero((own >= start) & (own < start + _POINTS))
            kernel[inside, own[inside] - start] = 0.0
        part = Z[:, block]
        weighted = part * weights[block]
        if shared:
            sums += (weighted[upper[0]] * part[upper[1]]) @ kernel.T
        else:
            for query in range(count):
                moments[:, :, query] += (weighted * kernel[query]) @ part.T
    if shared:
        moments[upper] = moments[upper[::-1]] = sums
    return moments


def solve(moments: Array, points: Array, level: float, typical: float, hidden: float, blur: Array) -> Array:
    """Solves the normal equations of all queries at once, and predicts at `points`; NaN where that is unsafe.

    The last row and column of the moments belong to y − level, and y varies by about `typical`. `hidden`
    bounds what the rows that were left out could add to a moment, and `blur` is the error of the weights in
    units of rounding.
    """
    size = len(points)
    diagonal = np.einsum("iiq->iq", moments)
    lengths = np.sqrt(diagonal[:size])
    spread = np.sqrt(diagonal[size])
    inverse = _invert(moments[:size, :size] / lengths / lengths[:, None])
    point = points / lengths
    coefficients = np.einsum("ijq,jq->iq", inverse, moments[:size, size] / lengths)
    change = np.einsum("iq,iq->q", coefficients, point)
    # One step of refinement gives an explicit inverse the accuracy of a solve.
    influence = np.einsum("ijq,jq->iq", inverse, point)
    rest = moments[:size, size] - np.einsum("ijq,jq->iq", moments[:size, :size], coefficients / lengths)
    change += np.einsum("iq,iq->q", influence, rest / lengths)

    leverage = np.sqrt(np.abs(np.einsum("iq,iq->q", influence, point)))
    error = np.linalg.norm(influence, axis=0) * (np.linalg.norm(coefficients, axis=0) + spread)
    error += blur * leverage * spread
    magnitude = np.abs(level) + np.abs(change) + np.minimum(spread * np.linalg.norm(point, axis=0), typical)
    pivots = np.einsum("iiq->iq", inverse)
    safe = (error <= AMPLIFICATION * magnitude) & (diagonal[:size] >= hidden * 2.0**52).all(axis=0)
    safe &= ((pivots > 0) & (pivots < 1e9)).all(axis=0)
    return np.where(safe, level + change, np.nan)


def _invert(matrices: Array) -> Array:
    """Gauss–Jordan elimination in place, along the last axis. A singular matrix spoils only itself."""
    for k in range(len(matrices)):
        column = matrices[:, k].copy()
        matrices[:, k] = 0.0
        matrices[k, k] = 1.0
        row = matrices[k] / column[k]
        matrices -= column[:, None] * row
        matrices[k] = row
    return matrices
