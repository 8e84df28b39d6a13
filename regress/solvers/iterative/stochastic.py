"""Descent on sampled rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

import numpy as np

from regress.arithmetic.jit import dot, each, njit, prefetch
from regress.arithmetic.kernels import NO_VECTOR
from regress.arithmetic.loops import Indices
from regress.errors import InputError
from regress.rows import Array, Arrays, Piece
from regress.solvers.iterative.problem import Problem, Quadratic

_RUNS = 2**14  # Rows are shuffled in runs of neighbours, so that large data is read almost in order.
_LARGE = 2**27  # numbers from which the textbook iteration shuffles runs too
_GATHERED, _IN_PLACE = 2**16, 2**22  # numbers in one call of the kernel
_PATIENCE = 20  # epochs without a better loss, after which a constant rate has done what it can


class Sampler:
    """Passes over the rows in a seeded random order. X is not copied, so it may be a mapped file."""

    def __init__(self, problem: Problem, batch_size: int, seed: int) -> None:
        rows = problem.data.rows
        assert isinstance(rows, Arrays)
        self.problem, self.batch_size, self.random = problem, batch_size, np.random.default_rng(seed)
        self.X, self.y, weights = rows.block[:3]
        self.n = problem.rows
        self.y = np.array(self.y, np.float64).ravel()
        self.in_place = (
            problem.data.design.degree == 1 and self.X.dtype == np.float64 and self.X.flags.c_contiguous
        )
        self.weights, self.present = NO_VECTOR, None
        if weights is not None:
            self.weights = weights.astype(np.float64) / problem.weight * self.n
            self.present = None if self.n == len(weights) else np.flatnonzero(weights)

    def _rate(self, whitened: bool) -> tuple[float, float]:
        """The rate for each row, and the share of the flattest direction's error that an epoch removes."""
        singular = self.problem.singular
        largest, smallest, trace = 1.0, 1.0, float(len(singular))
        if len(singular) and not whitened:
            largest, smallest = singular.item(0) ** 2, singular.item(-1) ** 2
            trace = float(singular.dot(singular))
        # Five time constants in an epoch: a higher rate adds more noise than it removes error.
        rate = min(5 / (self.n * smallest), 0.5 / (self.batch_size * largest + trace))
        return rate, rate * self.n * smallest

    def least_epochs(self, whitened: bool) -> float:
        """How many it takes to bring the error down to 1e-10, which is e⁻²³."""
        return 23 / self._rate(whitened)[1]

    def variance_reduced(self, f: Quadratic, whitened: bool) -> Iterator[Array]:
        """Johnson and Zhang's SVRG: an epoch corrects its sampled gradients by the full one at its start."""
        problem, (rate, _) = self.problem, self._rate(whitened)
        scale = math.sqrt(problem.weight) / problem.norms * problem.live
        transform = scale[:, None] * problem.T if whitened else scale
        theta = np.zeros(len(f.offset))
        gradient, failures = f.gradient(theta), 0
        while failures < _PATIENCE:
            step = np.zeros(1 + len(theta))
            self._epoch(step, rate, max(1, self.n // _RUNS), gradient, problem.x_mean, transform)
            trial = theta + step[1:]
            new = f.gradient(trial)
            if (gradient + new).dot(step[1:]) < 0:  # twice the change in the loss, free of cancellation
                theta, gradient = trial, new
            else:  # Rows of high leverage need smaller steps.
                rate = max(rate / 2, 0.25 / (self.n * (1 if whitened else len(theta))))
                failures += 1
            yield theta[None]

    def textbook(
        self, rate: float, limit: float, diverges: Callable[[float], str], until_stalled: bool
    ) -> Iterator[Array]:
        """Iterates (intercept, *coef) at a constant rate. Batch descent diverges at the rate `limit`."""
        d = len(self.problem.norms)
        theta, zeros, ones = np.zeros(1 + d), np.zeros(d), np.ones(d)
        run = max(1, self.n // _RUNS) if self.n * d >= _LARGE else 1
        best = first = self.problem.loss(theta)
        waited, safe = 0, None
        while waited < _PATIENCE or not until_stalled:
            self._epoch(theta, rate / self.batch_size, run, None, zeros, ones)
            loss = self.problem.loss(theta)
            if not loss <= first or rate >= limit:
                safe = safe or self._safe_rate(limit)
                if rate >= limit or (rate >= safe and not loss <= 10 * first):
                    raise InputError(diverges(safe))
            best, waited = (loss, 0) if loss < best else (best, waited + 1)
            yield theta[None].copy()

    def _safe_rate(self, limit: float) -> float:
        """2 over a batch's expected smoothness (Gower et al., 2019), which is max ‖xᵢ‖² for single rows."""
        n, size, data = self.n, self.batch_size, self.problem.data

        def largest(piece: Piece) -> float:
            squares = np.einsum("ij,ij->i", piece.X, piece.X) + data.design.intercept
            shares = 1.0 if piece.weights is None else piece.weights / self.problem.weight * n
            return float(np.max(squares * shares))

        return 2 * size * (n - 1) / (n * (size - 1) * 2 / limit + (n - size) * data.reduce(largest, max))

    def _epoch(
        self, theta: Array, rate: float, run: int, drift: Array | None, shift: Array, transform: Array
    ) -> None:
        """One pass over the rows (x − shift)·transform, with `rate` for each row; see `_steps`."""
        design, width = self.problem.data.design, len(theta) - 1
        in_place = self.in_place and transform.ndim == 1
        bias = float(design.intercept and drift is None)
        y, drift = (self.y, np.zeros(width)) if drift is None else (NO_VECTOR, drift)
        pending, count = np.zeros(1 + width), 0
        order = self.random.permutation(math.ceil(self.n / run))
        group = max(1, (_IN_PLACE if in_place else _GATHERED) // (run * design.size))
        for first in range(0, len(order), group):
            rows = order[first : first + group]
            if run > 1:
                rows = (rows[:, None] * run + np.arange(run)).ravel()
                rows = rows[rows < self.n]
            rows = rows if self.present is None else self.present[rows]
            X, places, origin, scale = self.X, rows, shift, transform
            if not in_place:
                X, places, origin, scale = self._gathered(rows, shift, transform)
            settings = bias, drift, rate, self.batch_size
            count = _steps(X, places, origin, scale, rows, y, self.weights, *settings, theta, pending, count)
        if count:
            theta -= rate * pending
            theta[1:] -= rate * count * drift

    def _gathered(self, rows: Indices, shift: Array, transform: Array) -> tuple[Array, Indices, Array, Array]:
        """The first arguments of `_steps`, on a copy of these rows as float64 terms."""
        X = self.problem.data.design.expand(self.X[rows].astype(np.float64, copy=False))[0]
        if transform.ndim == 2:
            X, width = (X - shift) @ transform, transform.shape[1]
            shift, transform = np.zeros(width), np.ones(width)
        return np.ascontiguousarray(X), np.arange(len(rows)), shift, transform


@njit(
    "matrix, indices, vector, vector, indices, vector, vector, float, vector, float, int, "
    "out vector, out vector, int",
    nogil=True,
)
def _steps(
    X: Array,
    places: Indices,
    shift: Array,
    scale: Array,
    rows: Indices,
    y: Array,
    weights: Array,
    bias: float,
    drift: Array,
    rate: float,
    batch_size: int,
    theta: Array,
    pending: Array,
    count: int,
) -> int:
    """Sums z·(zᵀθ − y) + drift over each batch of rows z = (bias, (x − shift)·scale), and steps against it.

    An empty y is zero, and empty weights are 1. `pending` and `count` carry an unfinished batch.
    """
    d = X.shape[1]
    z, coef, total = np.empty(d), theta[1:], pending[1:]
    for k in range(len(places)):
        ahead = places[min(k + 8, len(places) - 1)]
        for column in range(0, min(d + 7, 128), 8):
            prefetch(X, ahead, column)
        i = places[k]
        for j in each(d):
            z[j] = (X[i, j] - shift[j]) * scale[j]
        residual = bias * theta[0] - (y[rows[k]] if len(y) else 0.0) + dot(z, coef)
        if len(weights):
            residual *= weights[rows[k]]
        if batch_size == 1:
            theta[0] -= rate * residual * bias
            for j in each(d):
                coef[j] -= rate * (residual * z[j] + drift[j])
            continue
        pending[0] += residual * bias
        for j in each(d):
            total[j] += residual * z[j]
        count += 1
        if count == batch_size:
            theta[0] -= rate * pending[0]
            for j in each(d):
                coef[j] -= rate * (total[j] + count * drift[j])
                total[j] = 0.0
            pending[0], count = 0.0, 0
    return count
