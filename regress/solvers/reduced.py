"""A least-squares problem with the intercept, the weights and the units taken out, and few rows left."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from regress.arithmetic.compensated import two_sum
from regress.arithmetic.loops import Indices
from regress.inputs import Data
from regress.linalg import Summary
from regress.linalg.factor import triangle
from regress.linalg.summary import EPS, rounding_of
from regress.rows import Array

_LEAST_PIVOT = 1e-3  # below this, Cholesky loses too much of a column to tell it from the others


@dataclass(frozen=True, eq=False)
class Reduced:
    """At the best intercept, RSS = y_norm²·(‖Aw − target‖² + rest), where coef = w·units.

    A is a triangular factor of tall data, and the centred data itself when that is wide or sparse.
    """

    data: Data
    summary: Summary | None  # None unless A is a triangular factor
    columns: Any  # Aᵀ, as an array or as `SparseColumns`; each row has length 1, or is zero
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
    x_low: Array | float = 0.0  # what rounding took from x_mean, where there is no summary
    places: Indices | None = None  # of the columns among the terms of `data`, if they are not all of those
    ridge: float = 0.0  # see `with_ridge`
    damping: Array | float = 0.0  # the share of each column's squared length that lies in the ridge's rows
    reach: Array | float = 1.0  # the length of the rest of it

    @cached_property
    def units(self) -> Array:
        return self.y_norm / self.norms

    @cached_property
    def correlation(self) -> Array:
        return np.asarray(self.columns @ self.target)

    @property
    def sparse(self) -> bool:
        return not isinstance(self.columns, np.ndarray)

    def normal(self, w: Array) -> Array:
        """AᵀAw."""
        return np.asarray(self.columns.normal(w) if self.sparse else self.columns @ (w @ self.columns))

    def of_terms(self, terms: Indices) -> Reduced:
        """The problem on some of its columns, in rising order. It must have no summary."""
        data, all_terms = self.data.of_terms(terms)
        names = ("columns", "norms", "live", "x_mean", "x_low", "deviation")
        parts: dict[str, Any] = {name: getattr(self, name)[terms] for name in names}
        return replace(self, data=data, places=np.searchsorted(all_terms, terms), **parts)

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


def from_rows(data: Data, target: int = 0) -> Reduced:
    piece = data.whole()
    if piece.sparse is None:
        return _from_dense(data, piece.X, piece.low, piece.Y[:, target], piece.weights)
    from regress.sparse.columns import SparseColumns

    (n, d), terms, intercept = piece.X.shape, piece.sparse, data.design.intercept
    centred = terms.centred
    alone = _from_dense(data, np.empty((n, 0)), None, piece.Y[:, target], piece.weights)
    offset = centred.mean if intercept else -np.ldexp(centred.centre, -centred.exponent)
    lengths = np.sqrt(centred.variance + (centred.mean - offset) ** 2)
    live, roots = lengths > 0, None if piece.weights is None else np.sqrt(terms.shares)
    scale = live / np.where(live, lengths, 1.0) / math.sqrt(n if roots is None else terms.shares.sum())
    x_mean, x_low = two_sum(centred.centre * intercept, np.ldexp(centred.mean, centred.exponent) * intercept)
    return replace(
        alone,
        columns=SparseColumns(centred.shifted, offset, scale, roots),
        norms=np.where(live, np.ldexp(lengths * math.sqrt(alone.weight), centred.exponent), 1.0),
        live=live.astype(np.float64),
        x_mean=x_mean,
        x_low=x_low,
        deviation=terms.deviation if data.standardize else np.ones(d),
        rounding=alone.rounding if n <= d else rounding_of(n, d + 2),
    )


def _from_dense(data: Data, X: Array, low: Array | None, y: Array, weights: Array | None) -> Reduced:
    n, d = X.shape
    largest = 1.0 if weights is None else float(weights.max())
    shares = np.ones(n) if weights is None else weights / largest
    Z = np.empty((d + 1, n))
    for start in range(0, d, 64):  # Transposing in strips stays in the cache.
        Z[:d][start : start + 64] = X[:, start : start + 64].T
    Z[d] = y

    (means, lost), deviation = np.zeros((2, d + 1)), np.ones(d)
    if data.standardize or data.design.intercept:
        centred = Z if data.design.intercept else Z.copy()
        # Subtracting a row first is exact where there is an offset, and leaves a constant column at zero.
        origin = centred[:, shares.argmax()].copy()
        centred -= origin[:, None]
        if low is not None:
            centred[:d] += (low - low[shares.argmax()]).T
        shift = centred @ (shares / shares.sum())
        centred -= shift[:, None]
        means, lost = two_sum(origin * data.design.intercept, shift * data.design.intercept)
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
        float(n) if weights is None else largest * math.fsum(shares),
        weights is not None,
        EPS * (8 + math.sqrt(n)),
        lost[:d],
    )


def _lengths(Z: Array) -> Array:
    with np.errstate(over="ignore"):
        lengths: Array = np.sqrt(np.einsum("ij,ij->i", Z, Z))
    extreme = ~((lengths > 1e-140) & (lengths < 1e140))
    lengths[extreme] = np.hypot.reduce(Z[extreme], axis=1, initial=0.0)
    return lengths
