"""Chooses a bandwidth by leave-one-out."""

import math

import numpy as np
from numpy.typing import NDArray

from regress.arithmetic.loops import Indices
from regress.errors import InputError
from regress.rows import Array
from regress.solvers.local.neighbours import neighbours
from regress.solvers.local.sample import Sample
from regress.solvers.search import deciding, still_falling

_MOST_HELD_OUT = 4000  # rows, in several dimensions, where each costs a pass over all the others
_MOST_HALVINGS = 24
_FINEST = 1.1  # the ratio between neighbouring bandwidths at which the search ends


class _Curve:
    """For each bandwidth tried, the mean squared error of all rows, and of those that are not far."""

    def __init__(self, sample: Sample, rows: Indices, far: NDArray[np.bool_]) -> None:
        self.sample, self.rows, self.near = sample, rows, ~far
        self.errors: dict[float, Array] = {}

    def add(self, *bandwidths: float) -> None:
        weights, near = self.sample.weights[self.rows], self.near
        for bandwidth in bandwidths:
            with np.errstate(all="ignore"):
                squares = weights * self.sample.held_out_errors(self.rows, bandwidth) ** 2
                means = np.array([squares.sum() / weights.sum(), squares[near].sum() / weights[near].sum()])
            self.errors[bandwidth] = np.where(np.isnan(means), math.inf, means)

    def falling(self) -> tuple[Array, Array]:
        """The bandwidths from the widest, and the errors that decide among them."""
        tried = sorted(self.errors, reverse=True)
        plain, near = np.array([self.errors[bandwidth] for bandwidth in tried]).T
        return np.array(tried), deciding(plain, near)

    @property
    def best(self) -> float:
        """Among errors that differ only by rounding, the smoothest fit wins."""
        tried, errors = self.falling()
        return float(tried[np.argmax(errors <= errors.min() * (1 + 1e-9) + 1e-28)])


def leave_one_out(sample: Sample, bandwidths: Array | None) -> tuple[float, Array, Array, Array | None]:
    """The best bandwidth; those tried, rising; their errors; and those without far rows, if these decided."""
    n = len(sample.X)
    if n < 2:
        raise InputError("choosing a bandwidth needs at least 2 rows, and there is 1 sample")
    rows = np.arange(n)
    if n > _MOST_HELD_OUT and not (sample.intercept and len(sample.kept) == 1):
        rows = np.sort(np.random.default_rng(0).choice(n, _MOST_HELD_OUT, replace=False))
    if bandwidths is None:
        curve = _search(sample, rows)
    else:
        curve = _Curve(sample, rows, np.zeros(len(rows), bool))
        curve.add(*np.ldexp(bandwidths, -sample.x_power).tolist())
    tried = sorted(curve.errors)
    with np.errstate(over="ignore"):
        errors, near = np.ldexp([curve.errors[bandwidth] for bandwidth in tried], 2 * sample.y_power).T
    is_misled = errors[tried.index(curve.best)] > errors.min() * (1 + 1e-6) and (errors != near).any()
    best = math.ldexp(curve.best, sample.x_power)
    return best, np.ldexp(tried, sample.x_power), errors, near if is_misled else None


def _search(sample: Sample, rows: Indices) -> _Curve:
    """From where the fit is one straight line, down past the usual distance between neighbours."""
    spacing = _usual_spacing(sample)
    far = _far(sample, rows, spacing)
    low, high = spacing / 2, 4 * max(math.hypot(*np.ptp(sample.X[rows[~far]], axis=0)), spacing)
    grid = np.geomspace(high, low, min(math.ceil(math.log2(high / low)), _MOST_HALVINGS) + 1).tolist()
    curve, ratio, poor = _Curve(sample, rows, far), grid[0] / grid[1], 0
    is_long_line = len(sample.kept) == 1 and len(rows) > _MOST_HELD_OUT
    noise = _noise(sample, ~far) if is_long_line else 0.0
    for bandwidth in grid:
        curve.add(bandwidth)
        # Narrower kernels cost the most. They overfit more, and can win back only what is not noise.
        error, best = curve.errors[bandwidth][1], curve.errors[curve.best][1]
        poor = poor + 1 if error - best > abs(best - noise) else 0
        if (is_long_line and poor) or (len(sample.kept) > 1 and poor == 2):
            break
    while curve.best == min(curve.errors) > 1e-140 and still_falling(*curve.falling()):
        curve.add(curve.best / ratio)
    while ratio > _FINEST:
        best, ratio = curve.best, math.sqrt(ratio)
        curve.add(*(h for h in (best / ratio, best * ratio) if min(curve.errors) < h < high))
    return curve


def _noise(sample: Sample, near: NDArray[np.bool_]) -> float:
    """A low estimate of the error that no bandwidth removes, from rows that are sorted along a line.

    A row's differences from its two neighbours share only its own noise, so their product has that variance
    as its mean. A slope makes the product smaller.
    """
    y, weights = sample.y[near], sample.weights[near][1:-1]
    products = weights / weights.mean() * (y[1:-1] - y[:-2]) * (y[1:-1] - y[2:])
    return max(float(products.mean() - 2 * products.std() / math.sqrt(len(products))), 0.0)


def _usual_spacing(sample: Sample) -> float:
    """The median distance to the nearest other location, over some of the rows."""
    X = sample.X
    diameter, spacings = math.hypot(*np.ptp(X, axis=0)) or 1.0, []
    for point in X[:: -(-len(X) // 64)]:
        others = X
        if len(sample.kept) == 1:  # The rows are sorted along their line.
            line, at = X[:, sample.kept[0]], point[sample.kept[0]]
            others = X[[max(line.searchsorted(at) - 1, 0), min(line.searchsorted(at, "right"), len(X) - 1)]]
        offsets = others - point
        squares = np.einsum("ij,ij->i", offsets, offsets)
        spacings.append(math.sqrt(squares.min(where=squares > 0, initial=diameter**2)))
    return float(np.median(spacings))


def _far(sample: Sample, rows: Indices, spacing: float) -> NDArray[np.bool_]:
    """Which of `rows` are three times as far from their nearest neighbour as nine in ten are."""
    if len(sample.kept) == 1:  # The rows are sorted along their line.
        steps = np.linalg.norm(np.diff(sample.X, axis=0), axis=1)
        gaps = np.minimum(np.append(steps, math.inf), np.append(math.inf, steps))[rows]
    else:
        pairs = sample.X[neighbours(sample.X)(sample.X[rows], 2)]  # each row, and the one nearest to it
        gaps = np.linalg.norm(pairs - sample.X[rows, None], axis=2).max(axis=1)
    usual = np.sort(gaps)[-1 - max(len(gaps) // 10, 1)]
    return np.asarray(gaps > 3 * max(usual, spacing))
