"""A least-squares problem with the intercept, the weights and the units taken out, and few rows left."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regress.inputs import Data
from regress.linalg import Summary
from regress.linalg.factor import triangle
from regress.linalg.summary import EPS
from regress.rows import Array
from regress.solvers.squares import Squares

_LEAST_PIVOT = 1e-3  # below this, Cholesky loses too much of a column to tell it from the others


@dataclass(frozen=True, eq=False)
class Reduced:
    """At the best intercept, RSS = y_norm²·(‖Aw − target‖² + rest), where coef = w·units.

    A is a triangular factor of tall data, and the centred data itself when that is wide.
    """

    data: Data
    summary: Summary | None  # None for wide data
    columns: Array  # Aᵀ; each row has length 1, or is zero
    target: Array
    rest: float
    norms: Array  # of the centred, weighted columns; 1 where that is zero
    y_norm: float  # likewise
    live: Array  # 1 for a column that is not zero
    x_mean: Array  # zeros without an intercept
    y_mean: float
    deviation: Array  # what `standardize` divides by; ones without it
    rows: int
    weight: float
    weighted: bool
    rounding: float  # bounds the error of an entry of AᵀA
    ridge: float = 0.0  # see `with_ridge`
    damping: Array | float = 0.0  # the share of each column's squared length that lies in the ridge's rows
    reach: Array | float = 1.0  # the length of the rest of it

    @cached_property
    def units(self) -> Array:
        return self.y_norm / self.norms

    def with_ridge(self, ridge: float) -> Reduced:
        """With more rows, which add ridge·‖deviation·coef‖² to the RSS."""
        if not ridge:
            return self
        roots = math.sqrt(ridge) * self.deviation * self.live
        norms = np.hypot(self.norms, roots)
        roots, reach = roots / norms, self.norms / norms
        columns = np.hstack([self.columns * reach[:, None], np.diag(roots)])
        target = np.concatenate([self.target, np.zeros(len(roots))])
        return replace(
            self, columns=columns, target=target, norms=norms, ridge=ridge, damping=roots**2, reach=reach
        )

    def r_squared(self, rss: float) -> float:
        """From the RSS over y_norm²."""
        return 1 - rss if self.rest > 0 or self.target.any() else math.nan

    def intercepts(self, coefs: Array) -> Array:
        return self.y_mean - coefs @ self.x_mean


def reduce(problem: Squares) -> Reduced:
    return from_rows(problem.data) if problem.prefers_dual else from_summary(problem.data, problem.summary)


def from_summary(data: Data, summary: Summary) -> Reduced:
    intercept, d = data.design.intercept, summary.terms
    G, norms, (y_norm,) = summary.moments(intercept)
    live = (norms > 0).astype(np.float64)
    # The additions keep zero columns and a perfect fit from stopping it, and change nothing that is used.
    factor = steady_cholesky(G + np.diag(np.append(1 - live, 1.0)))
    if factor is None:
        model = summary.for_model(intercept)
        lengths = np.sqrt(model.squares(intercept)[1:, None])
        factor = triangle(data, model)[int(intercept) :, 1:].T / np.where(lengths > 0, lengths, np.inf)
        columns, target, rest = factor[:d], factor[d], 0.0
    else:
        columns, target = factor[:d, :d] * live[:, None], factor[d, :d]
        rest = max(float(G[d, d] - target @ target), 0.0)
    return Reduced(
        data,
        summary,
        np.ascontiguousarray(columns),
        target.copy(),
        rest,
        np.where(norms > 0, norms, 1.0),
        float(y_norm) or 1.0,
        live,
        summary.x_mean * intercept,
        float(summary.y_mean[0]) * intercept,
        summary.x_deviation if data.standardize else np.ones(d),
        summary.rows,
        summary.weight,
        summary.weight != summary.rows or summary.log_weights != 0,
        summary.rounding,
    )


def steady_cholesky(G: Array) -> Array | None:
    """The lower factor of a matrix of cosines, or None if its columns are nearly dependent."""
    try:
        factor = np.asarray(np.linalg.cholesky(G), np.float64)
    except np.linalg.LinAlgError:
        return None
    return factor if factor.diagonal().min() > _LEAST_PIVOT else None


def from_rows(data: Data) -> Reduced:
    X, low, Y, weights, _ = data.whole()
    n, d = X.shape
    largest = 1.0 if weights is None else float(weights.max())
    shares = np.ones(n) if weights is None else weights / largest
    Z = np.empty((d + 1, n))
    for start in range(0, d, 64):  # Transposing in strips stays in the cache.
        Z[:d][start : start + 64] = X[:, start : start + 64].T
    Z[d] = Y[:, 0]

    means, deviation = np.zeros(d + 1), np.ones(d)
    if data.standardize or data.design.intercept:
        centred = Z if data.design.intercept else Z.copy()
        # Subtracting a row first is exact where there is an offset, and leaves a constant column at zero.
        origin = centred[:, shares.argmax()].copy()
        centred -= origin[:, None]
        if low is not None:
            centred[:d] += (low - low[shares.argmax()]).T
        shift = centred @ (shares / shares.sum())
        centred -= shift[:, None]
        means = (origin + shift) * data.design.intercept
        if data.standardize:
            deviation = _lengths(centred[:d] * np.sqrt(shares / shares.sum()))
            deviation[deviation == 0] = 1.0
    if weights is not None:
        Z *= np.sqrt(shares)
    lengths = _lengths(Z)
    live = lengths > 0
    Z /= np.where(live, lengths, 1.0)[:, None]
    norms = np.where(live, lengths * math.sqrt(largest), 1.0)
    return Reduced(
        data,
        None,
        Z[:d],
        Z[d],
        0.0,
        norms[:d],
        float(norms[d]),
        live[:d].astype(np.float64),
        means[:d],
        float(means[d]),
        deviation,
        n,
        largest * math.fsum(shares),
        weights is not None,
        EPS * (8 + math.sqrt(n)),
    )


def _lengths(Z: Array) -> Array:
    with np.errstate(over="ignore"):
        lengths: Array = np.sqrt(np.einsum("ij,ij->i", Z, Z))
    extreme = ~((lengths > 1e-140) & (lengths < 1e140))
    lengths[extreme] = np.hypot.reduce(Z[extreme], axis=1, initial=0.0)
    return lengths
