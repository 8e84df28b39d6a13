"""The rows that are nearest to each query."""

from collections.abc import Callable
from functools import partial

import numpy as np

from regress.arithmetic.loops import Indices
from regress.rows import Array

_FEW = 2048  # numbers in X up to which every distance is measured, which spares importing SciPy


def neighbours(X: Array) -> Callable[[Array, int], Indices]:
    """A function of queries and a count, which gives that many rows for each, in no order."""
    if X.shape[1] == 1 and (X[1:] >= X[:-1]).all():
        return partial(_along_line, X[:, 0])
    if X.size <= _FEW:
        return partial(_among_all, X)
    from scipy.spatial import KDTree

    tree = KDTree(X)
    return lambda queries, count: np.minimum(tree.query(queries, count)[1], len(X) - 1)


def _along_line(x: Array, queries: Array, count: int) -> Indices:
    """Bisects for the first run of rows whose start is no further away than the row after its end."""
    at = queries[:, 0]
    high = np.minimum(np.searchsorted(x, at), len(x) - count)
    low = np.maximum(high - count, 0)
    for _ in range(count.bit_length()):
        middle = (low + high) // 2
        later = (middle < high) & (at - x[middle] > x[np.minimum(middle + count, len(x) - 1)] - at)
        low, high = np.where(later, middle + 1, low), np.where(later, high, middle)
    return np.asarray(low[:, None] + np.arange(count))


def _among_all(X: Array, queries: Array, count: int) -> Indices:
    squares = np.zeros((len(queries), len(X)))
    for column, at in zip(X.T, queries.T, strict=True):
        squares += (column - at[:, None]) ** 2
    return np.ascontiguousarray(squares.argpartition(count - 1, axis=1)[:, :count])
