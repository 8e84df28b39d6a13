"""Crowded rows along a line, replaced by a few nodes that every Gaussian kernel weighs as it would the rows.

Across half a bandwidth the kernel is a polynomial to working precision. So the rows of such a cell can hand
their weights to the nodes that interpolate it, as in Fong and Darve's black-box multipole method.
"""

from typing import NamedTuple

import numpy as np

from regress.arithmetic.jit import dot, each, njit
from regress.arithmetic.loops import Indices
from regress.rows import Array

_NODES = 18
_MOST_ROWS = 1024  # in a cell, whose work then stays in the cache
_WIDTH = 0.5  # bandwidths

_ANGLES = np.pi * (np.arange(_NODES) + 0.5) / _NODES
_PLACES = np.cos(_ANGLES)  # Chebyshev's nodes
# Row j turns the sums of Chebyshev's polynomials into the sum of node j's Lagrange polynomial.
_LAGRANGE = np.cos(np.outer(_ANGLES, np.arange(_NODES))) * np.where(np.arange(_NODES), 2.0, 1.0) / _NODES


class Sources(NamedTuple):
    """What the kernel sums over, by rising `x`: single rows, and nodes that each stand for part of a cell.

    A single row has its y as its `level`, and zero for `offset`, `height` and `square`.
    """

    x: Array
    offset: Array  # from x, kept apart because the sum would be rounded
    weight: Array
    level: Array
    height: Array  # Σ weight·(y − level)
    square: Array  # Σ weight·(y − level)²
    place: Indices  # of each row among the sources; −1 if nodes stand for it


def sources(x: Array, y: Array, weights: Array, bandwidth: float) -> Sources:
    table, place = np.empty((6, len(x))), np.empty(len(x), np.intp)
    count = _fill(x, y, weights, bandwidth, table, place)
    x, offset, weight, level, height, square = table[:, :count]
    return Sources(x, offset, weight, level, height, square, place)


@njit(nogil=True, error_model="numpy")
def _fill(x: Array, y: Array, weights: Array, bandwidth: float, table: Array, place: Indices) -> int:
    """Writes each source as a column of `table`, and returns their number."""
    scratch = np.empty((6, _MOST_ROWS))
    first = count = 0
    while first < len(x):
        last, stop = first + 1, min(first + _MOST_ROWS, len(x))
        if x[stop - 1] - x[first] <= _WIDTH * bandwidth:
            last = stop
        while last < stop and x[last] - x[first] <= _WIDTH * bandwidth:
            last += 1
        if last - first > 2 * _NODES and _to_nodes(
            x[first:last], y[first:last], weights[first:last], scratch, table, count
        ):
            place[first:last] = -1
            count += _NODES
        else:
            for i in range(first, last):
                table[0, count], table[2, count], table[3, count] = x[i], weights[i], y[i]
                table[1, count] = table[4, count] = table[5, count] = 0.0
                place[i], count = count, count + 1
        first = last
    return count


@njit(error_model="numpy")
def _to_nodes(x: Array, y: Array, weights: Array, scratch: Array, table: Array, at: int) -> bool:
    """Writes a cell's nodes from column `at` on, and says whether they are as accurate as its rows."""
    n = len(x)
    centre, level, radius = x[0] + (x[-1] - x[0]) / 2, y[n // 2], (x[-1] - x[0]) / 2
    t, heights, squares, earlier, later = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    scale = 1 / radius if radius > 0 else 0.0
    for i in each(n):
        t[i] = (x[i] - centre) * scale
        heights[i] = weights[i] * (y[i] - level)
        squares[i] = heights[i] * (y[i] - level)
        earlier[i], later[i] = t[i], 1.0  # T₋₁ and T₀
    sums = np.empty((3, _NODES))
    for k in range(_NODES):
        sums[0, k], sums[1, k], sums[2, k] = (
            dot(weights, later),
            dot(heights[:n], later),
            dot(squares[:n], later),
        )
        for i in each(n):
            earlier[i] = 2 * t[i] * later[i] - earlier[i]
        earlier, later = later, earlier

    # Nodes' weights have either sign. Where the rows crowd in one spot, most of their spread cancels.
    mean, spread = sums[0, 1] / sums[0, 0], 0.0
    for j in range(_NODES):
        table[0, at + j], table[1, at + j], table[3, at + j] = centre, radius * _PLACES[j], level
        table[2, at + j] = dot(_LAGRANGE[j], sums[0])
        table[4, at + j], table[5, at + j] = dot(_LAGRANGE[j], sums[1]), dot(_LAGRANGE[j], sums[2])
        spread += abs(table[2, at + j]) * (_PLACES[j] - mean) * (_PLACES[j] - mean)
    true_spread = (sums[0, 0] + sums[0, 2]) / 2 - mean * sums[0, 1]
    return bool(radius == 0 or (spread < 4 * true_spread and sums[0, 0] < 16 * true_spread))
