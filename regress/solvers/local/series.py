"""Local fits in one dimension, in time that is linear in the number of points.

With u and v the distances of a point and a query from a centre, in bandwidths, the weight is
exp(−u²/2)·exp(uv)·exp(−v²/2). The series of exp(uv) separates the two, so one set of power sums
serves every query near that centre. This is the idea of Greengard and Strain's fast Gauss transform.
A query with few others near it, or for which those sums cancel, gets sums of its own.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from regress.arithmetic.jit import dot, each, exp, njit
from regress.arithmetic.loops import Indices
from regress.rows import Array, in_order
from regress.solvers.local.cells import Sources, sources
from regress.solvers.local.moments import AMPLIFICATION

# For |v| ≤ ½ and |u| ≤ _REACH the terms that are dropped are below _DROPPED of a point's full weight.
_TERMS, _REACH, _DROPPED = 32, 12.0, 1e-24
_FACTORIALS = np.array([float(math.factorial(k)) for k in range(_TERMS)])
_FEWEST = 6  # queries that repay a series
_JOB = 2**16  # queries for one thread, between two looks at Ctrl-C
_BLOCK = 256  # Summing in blocks keeps rounding from growing with n.
_CANCELLATION = 8  # the most by which a sum may be smaller than its terms

_kernel = njit(nogil=True, error_model="numpy")


class _Problem(NamedTuple):
    y: Array
    weights: Array
    bandwidth: float
    typical: float  # the deviation of y
    least: float  # a moment beside which the dropped terms are below rounding


def predict(
    x: Array, y: Array, weights: Array, queries: Array, bandwidth: float, held_out: Indices | None
) -> Array:
    """Predictions of a local line through sorted `x`, with NaN where the moments lose too many digits."""
    order = slice(None) if (queries[1:] >= queries[:-1]).all() else np.argsort(queries)
    own = np.full(len(queries), -1) if held_out is None else held_out[order]
    problem = _Problem(y, weights, float(bandwidth), float(y.std()), len(x) * _DROPPED * 2.0**52)
    found, predictions = np.full(len(queries), np.nan), np.empty(len(queries))
    near, queries = sources(x, y, weights, bandwidth), np.ascontiguousarray(queries[order])
    parts = [slice(start, start + _JOB) for start in range(0, len(queries), _JOB)]
    if jobs := [partial(_predict, problem, near, queries[part], own[part], found[part]) for part in parts]:
        in_order(jobs, lambda done, also_done: None, len(jobs))
    predictions[order] = found
    return predictions


@_kernel
def _predict(problem: _Problem, near: Sources, queries: Array, own: Indices, predictions: Array) -> None:
    x, bandwidth, scratch = near.x, problem.bandwidth, np.empty((12, _BLOCK))
    first, low = 0, np.searchsorted(x, queries[0] - (_REACH + 1) * bandwidth)
    high = middle = min(low, len(x) - 1)
    while first < len(queries):
        last = first + 1
        while last < len(queries) and queries[last] - queries[first] <= bandwidth:
            last += 1
        # As near to the median as the ends allow: the sums cancel least about the bulk of the rows.
        centre = max(queries[(first + last) // 2], queries[last - 1] - bandwidth / 2)
        centre = min(centre, queries[first] + bandwidth / 2)
        while low < len(x) and centre - x[low] > _REACH * bandwidth:
            low += 1
        while high < len(x) and x[high] - centre <= _REACH * bandwidth:
            high += 1
        while middle < len(x) - 1 and x[middle] < centre:
            middle += 1
        level = near.level[middle]

        if last - first >= _FEWEST:
            series = _series(near, low, high, centre, bandwidth, level, scratch)
            for start in range(first, last, _BLOCK):
                part = slice(start, min(start + _BLOCK, last))
                _from_series(
                    problem, series, centre, level, queries[part], own[part], predictions[part], scratch
                )
        for q in range(first, last):
            if np.isnan(predictions[q]):
                predictions[q] = _alone(problem, near, low, high, queries[q], own[q], level)
        first = last


@_kernel
def _series(
    near: Sources, low: int, high: int, centre: float, bandwidth: float, level: float, scratch: Array
) -> Array:
    """The coefficients of vᵏ in Σw, Σwu, Σwu², Σwy, Σwuy and Σwy², and last the sizes of those in Σwu²."""
    sums = np.zeros((3, _TERMS + 2))
    u, power, heights, squares = scratch[0], scratch[1], scratch[2], scratch[3]
    for start in range(low, high, _BLOCK):
        part = slice(start, min(start + _BLOCK, high))
        x, offset, weight = near.x[part], near.offset[part], near.weight[part]
        levels, height, square, n = near.level[part], near.height[part], near.square[part], len(x)
        for i in each(n):
            u[i], rise = ((x[i] - centre) + offset[i]) / bandwidth, levels[i] - level
            power[i] = exp(-u[i] * u[i] / 2)
            heights[i] = height[i] + weight[i] * rise
            squares[i] = square[i] + (height[i] + heights[i]) * rise
        powers = power[:n]
        for k in range(_TERMS + 2):
            sums[0, k] += dot(powers, weight)
            sums[1, k] += dot(powers, heights)
            sums[2, k] += dot(powers, squares)
            for i in each(n):
                powers[i] *= u[i]
    series = np.empty((7, _TERMS))
    for k in each(_TERMS):
        factor = 1 / _FACTORIALS[k]
        series[0, k], series[1, k] = sums[0, k] * factor, sums[0, k + 1] * factor
        series[2, k], series[6, k] = sums[0, k + 2] * factor, np.abs(sums[0, k + 2]) * factor
        series[3, k], series[4, k] = sums[1, k] * factor, sums[1, k + 1] * factor
        series[5, k] = sums[2, k] * factor
    return series


@_kernel
def _from_series(
    problem: _Problem,
    series: Array,
    centre: float,
    level: float,
    queries: Array,
    own: Indices,
    predictions: Array,
    values: Array,
) -> None:
    """Predicts from the series. Rows 0 to 6 of the scratch `values` take its sums, and row 7 takes v."""
    n = len(queries)
    for q in each(n):
        values[7, q] = (queries[q] - centre) / problem.bandwidth
        values[8, q] = np.abs(values[7, q])
    for row in range(7):  # Horner's rule, four steps at a time
        total, at = values[row], values[8 if row == 6 else 7]
        total[:n] = 0.0
        for k in range(_TERMS - 4, -1, -4):
            a, b, c, d = series[row, k], series[row, k + 1], series[row, k + 2], series[row, k + 3]
            for q in each(n):
                total[q] = (((total[q] * at[q] + d) * at[q] + c) * at[q] + b) * at[q] + a
    mine, heights = values[8], values[9]  # a held-out row's share, to be subtracted
    for q in range(n):
        v = values[7, q]
        mine[q] = problem.weights[own[q]] * exp(v * v / 2) if own[q] >= 0 else 0.0
        heights[q] = problem.y[own[q]] - level if own[q] >= 0 else 0.0
    typical, least, found, safe = problem.typical, problem.least, values[10], values[11]
    for q in each(n):
        v, w, height = values[7, q], mine[q], heights[q]
        s, su, suu = values[0, q] - w, values[1, q] - w * v, values[2, q] - w * v * v
        sy, suy = values[3, q] - w * height, values[4, q] - w * v * height
        syy = values[5, q] - w * height * height
        found[q], is_safe = _line((s, su, suu, sy, suy, syy), v, level, suu / s, typical, least)
        safe[q] = is_safe & (values[0, q] <= _CANCELLATION * s) & (values[6, q] <= _CANCELLATION * suu)
    for q in range(n):
        predictions[q] = found[q] if safe[q] else np.nan


@_kernel
def _alone(
    problem: _Problem, near: Sources, low: int, high: int, query: float, own: int, level: float
) -> float:
    """One prediction, from moments about the weighted mean of the rows."""
    n, bandwidth, part = high - low, problem.bandwidth, slice(low, high)
    x, offset, weight = near.x[part], near.offset[part], near.weight[part]
    levels, height, square = near.level[part], near.height[part], near.square[part]
    work = np.empty((5, n))
    u, kernel, pull, heights, squares = work[0], work[1], work[2], work[3], work[4]
    for i in each(n):
        u[i] = ((x[i] - query) + offset[i]) / bandwidth
        kernel[i] = exp(-u[i] * u[i] / 2)
    mine = my_height = 0.0
    if own >= 0 and near.place[own] >= 0:
        kernel[near.place[own] - low] = 0.0
    elif own >= 0:  # It is among the nodes, and has to be subtracted.
        mine, my_height = problem.weights[own], problem.y[own] - level
    for i in each(n):
        pull[i] = kernel[i] * weight[i]
    s = dot(kernel, weight) - mine
    centre = query + dot(pull, u) / s * bandwidth
    for i in each(n):
        u[i], rise = ((x[i] - centre) + offset[i]) / bandwidth, levels[i] - level
        pull[i] = kernel[i] * u[i]
        heights[i] = height[i] + weight[i] * rise
        squares[i] = square[i] + (height[i] + heights[i]) * rise
        u[i] *= weight[i]
    v = (query - centre) / bandwidth
    su, suu = dot(pull, weight) - mine * v, dot(pull, u) - mine * v * v
    sy, suy = dot(kernel, heights) - mine * my_height, dot(pull, heights) - mine * my_height * v
    syy = dot(kernel, squares) - mine * my_height * my_height
    if not (mine <= _CANCELLATION * s and mine * v * v <= _CANCELLATION * suu):
        return np.nan
    moments, blur = (s, su, suu, sy, suy, syy), v * v + suu / s
    prediction, is_safe = _line(moments, v, level, blur, problem.typical, problem.least)
    return float(prediction) if is_safe else np.nan


@njit(inline="always")
def _line(
    moments: tuple[Any, ...], v: Any, level: float, blur: Any, typical: float, least: float
) -> tuple[Any, Any]:
    """A prediction, and whether it is safe: `moments.solve` in closed form, for the two columns 1 and u.

    It has no branch, so that a loop over queries vectorises.
    """
    s, su, suu, sy, suy, syy = moments
    suu = suu + ((suu == 0) & (v == 0))  # Where all rows are tied with the query, any slope will do.
    first, second, spread = 1 / np.sqrt(s), 1 / np.sqrt(suu), np.sqrt(np.abs(syy))
    r = su * first * second
    pivot = 1 / (1 - r * r)
    p, q, f, g = first, v * second, sy * first, suy * second
    a, b = (f - r * g) * pivot, (g - r * f) * pivot
    i, j = (p - r * q) * pivot, (q - r * p) * pivot
    change = (a * p + b * q) + (i * (f - a - r * b) + j * (g - b - r * a))  # refined once
    error = np.sqrt(i * i + j * j) * (np.sqrt(a * a + b * b) + spread)
    error += blur * np.sqrt(abs(i * p + j * q)) * spread
    magnitude = abs(level) + abs(change) + np.minimum(spread * np.sqrt(p * p + q * q), typical)
    # A dropped term counts by its influence on the prediction, and by how far the line would miss its row.
    dropped = least * (abs(i) * first + abs(j) * second) * (typical + abs(b) * second)
    is_safe = (error <= AMPLIFICATION * magnitude) & (dropped <= typical) & (pivot > 0) & (pivot < 1e9)
    return level + change, is_safe
