"""A least-squares problem with the intercept, the weights and the units taken out, and few rows left."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from regress.arithmetic import triangles
from regress.arithmetic.jit import dot, each, njit, two_sum
from regress.arithmetic.kernels import NO_MATRIX, NO_VECTOR
from regress.arithmetic.loops import Indices, transpose
from regress.inputs import Data
from regress.linalg import Summary
from regress.linalg.factor import inverse_cholesky, invert_triangle, triangle
from regress.linalg.precise import deviations
from regress.linalg.summary import EPS, rounding_of
from regress.rows import Array, Arrays

_LEAST_PIVOT = 1e-3  # below this, Cholesky loses too much of a column to tell it from the others
_STRIP = 64  # columns that are transposed together, within the cache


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
    x_low: Array  # what rounding took from x_mean
    cosines: Array | None = None  # AᵀA, where A is its Cholesky factor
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

    @cached_property
    def gram(self) -> Array:
        """AᵀA for a triangular A, with 1 on the diagonal also for a column of zeros."""
        if self.cosines is not None:
            return self.cosines
        gram = self.columns @ self.columns.T
        np.fill_diagonal(gram, 1.0)
        return np.asarray(gram)

    @cached_property
    def inflation(self) -> Array:
        """The diagonal of the inverse of `gram`; infinite if rounding leaves it in doubt."""
        if self.cosines is None:
            T = inverse_cholesky(self.gram)
        else:
            T = invert_triangle(
                self.columns.T if self.live.all() else self.columns.T + np.diag(1 - self.live)
            )
        if T is None or (diagonal := np.vecdot(T, T)).sum() * len(T) * self.rounding > 0.1:
            return np.full(len(self.norms), np.inf)
        return np.asarray(diagonal)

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
        d, m = self.columns.shape
        columns, target = np.zeros((d, m + d)), np.zeros(m + d)
        columns[:, :m], target[:m] = self.columns * reach[:, None], self.target
        columns.flat[m :: m + d + 1] = roots
        return replace(
            self,
            columns=columns,
            target=target,
            norms=norms,
            cosines=None,
            ridge=ridge,
            damping=roots**2,
            reach=reach,
        )

    def r_squared(self, rss: float) -> float:
        """From the RSS over y_norm²."""
        return 1 - rss if self.rest > 0 or self.target.any() else math.nan

    def intercepts(self, coefs: Array) -> Array:
        return self.y_mean - coefs @ self.x_mean


def from_summary(data: Data, summary: Summary) -> Reduced:
    """For tall data: A is a triangular factor of the Gram matrix."""
    intercept, d = data.design.intercept, summary.terms
    G, norms, y_norms = summary.moments(intercept)
    live, whole = np.sign(norms), G.item(d, d)
    # This diagonal keeps zero columns and a perfect fit from stopping the factorisation.
    G.flat[:: d + 2], G[d, d] = 1.0, 2.0
    factor, cosines = steady_cholesky(G), None
    if factor is None:
        (columns, target), rest = triangular_root(data, summary), 0.0
    else:
        columns, target = np.multiply(factor[:d, :d], live[:, None], order="C"), factor[d, :d].copy()
        rest, cosines = max(whole - float(target.dot(target)), 0.0), G[:d, :d].copy()
    means = summary.means if intercept else np.zeros((2, d + 2))
    weight = _total_weight(data) or summary.weight
    return Reduced(
        data,
        summary,
        columns,
        target,
        rest,
        norms=norms + (1 - live),
        y_norm=y_norms.item() or 1.0,
        live=live,
        x_mean=means[0, 1:-1],
        y_mean=means.item(0, -1),
        deviation=summary.x_deviation if data.standardize else np.ones(d),
        rows=summary.rows,
        weight=weight,
        weighted=weight != summary.rows or summary.log_weights != 0,
        rounding=summary.rounding,
        x_low=means[1, 1:-1],
        cosines=cosines,
    )


def triangular_root(data: Data, summary: Summary) -> tuple[Array, Array]:
    """`Reduced.columns` and `.target` by QR, for columns that are too nearly dependent for Cholesky."""
    intercept = data.design.intercept
    model = summary.for_model(intercept)
    lengths = np.sqrt(model.squares(intercept)[1:, None])
    root = triangle(data, model)[int(intercept) :, 1:].T / np.where(lengths > 0, lengths, np.inf)
    return np.ascontiguousarray(root[:-1]), root[-1].copy()


def _total_weight(data: Data) -> float | None:
    """Of weights in memory. It multiplies the penalty, so it must round alike however X is stored."""
    weights = data.rows.block.weights if isinstance(data.rows, Arrays) else None
    return None if weights is None else float(np.sum(weights, dtype=np.float64))


def steady_cholesky(G: Array) -> Array | None:
    """The lower factor of a matrix of cosines, or None if its columns are nearly dependent."""
    if len(G) <= triangles.SMALL:
        R = np.empty(G.shape)
        return R.T if triangles.cholesky(G, NO_VECTOR, _LEAST_PIVOT, R) else None
    try:
        factor = np.asarray(np.linalg.cholesky(G), np.float64)
    except np.linalg.LinAlgError:
        return None
    return factor if factor.diagonal().min() > _LEAST_PIVOT else None


def from_rows(data: Data, target: int = 0) -> Reduced:
    """For wide or sparse data: A is the centred and scaled data itself."""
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
    deviation = (
        deviations(data, terms.mean, terms.deviation, alone.weight) if data.standardize else np.ones(d)
    )
    return replace(
        alone,
        columns=SparseColumns(centred.shifted, offset, scale, roots),
        norms=np.where(live, np.ldexp(lengths * math.sqrt(alone.weight), centred.exponent), 1.0),
        live=live.astype(np.float64),
        x_mean=x_mean,
        x_low=x_low,
        deviation=deviation,
        rounding=alone.rounding if n <= d else rounding_of(n, d + 2),
    )


def _from_dense(data: Data, X: Array, low: Array | None, y: Array, weights: Array | None) -> Reduced:
    n, d = X.shape
    largest = 1.0 if weights is None else float(weights.max())
    if weights is None:
        portions, roots = np.full(n, 1 / n), NO_VECTOR
    else:
        shares = np.asarray(weights / largest, np.float64)
        portions, roots = shares / shares.sum(), np.sqrt(shares)
    Z, moments, intercept = np.empty((d + 1, n)), np.empty((d + 1, 4)), data.design.intercept
    low = NO_MATRIX if low is None else low
    _unit_columns(X, low, portions, roots, intercept, data.standardize, Z[:d], moments[:d])
    _unit_columns(y[:, None], NO_MATRIX, portions, roots, intercept, False, Z[d:], moments[d:])
    means, lost, rough, lengths = np.array(moments.T, order="C")
    weight, deviation = _total_weight(data) or float(n), np.ones(d)
    if data.standardize and d:
        deviation = deviations(data, means[:d], rough[:d], weight)
    live = lengths > 0
    norms = np.where(live, lengths * math.sqrt(largest), 1.0)
    return Reduced(
        data,
        summary=None,
        columns=Z[:d],
        target=Z[d],
        rest=0.0,
        norms=norms[:d],
        y_norm=float(norms[d]),
        live=live[:d].astype(np.float64),
        x_mean=means[:d] * intercept,
        y_mean=float(means[d]) * intercept,
        deviation=deviation,
        rows=n,
        weight=weight,
        weighted=weights is not None,
        rounding=EPS * (8 + math.sqrt(n)),
        x_low=lost[:d] * intercept,
    )


@njit("table, table, vector, vector, bool, bool, out matrix, out matrix", nogil=True, error_model="numpy")
def _unit_columns(
    X: Array, low: Array, portions: Array, roots: Array, centre: bool, measure: bool, Z: Array, moments: Array
) -> None:
    """Each row of Z becomes a column of X + low: centred if asked, weighted, and scaled to length 1.

    `portions` are the weights over their sum, and `roots` the roots of the weights over the largest, if any.
    `moments` receives its mean, what that mean's rounding lost, its deviation if asked, and its length.
    """
    (n, d), heaviest = X.shape, roots.argmax() if len(roots) else 0
    spare = np.empty(0 if centre or not d else n)
    for start in range(0, d, _STRIP):
        end = min(start + _STRIP, d)
        transpose(X, 0, n, np.arange(1 + start, 1 + end), Z[start:end])
        for j in range(start, end):
            # Subtracting a row first is exact where there is an offset, and leaves a constant column at zero.
            z = Z[j]
            origin, centred = z[heaviest], z if centre else spare
            for i in each(n):
                centred[i] = z[i] - origin
            for i in each(len(low)):
                centred[i] += low[i, j] - low[heaviest, j]
            shift = dot(portions, centred)
            for i in each(n):
                centred[i] -= shift
            for i in each(len(roots)):
                centred[i] *= roots[i]
            moments[j, 0], lost = two_sum(origin, shift)
            moments[j, 1] = lost + (low[heaviest, j] if len(low) else 0.0)
            moments[j, 2] = _length(centred) * np.sqrt(portions[heaviest]) if measure else 0.0
            for i in each(0 if centre else len(roots)):
                z[i] *= roots[i]
            length = moments[j, 3] = _length(z)
            for i in each(n if length > 0 else 0):
                z[i] /= length


@njit(error_model="numpy")
def _length(z: Array) -> float:
    """‖z‖, also where the squares would overflow or underflow."""
    length = np.sqrt(dot(z, z))
    if 1e-140 < length < 1e140 or not z.any():
        return float(length)
    largest = np.abs(z).max()
    return float(largest * np.sqrt(dot(z / largest, z / largest)))
