"""The rows of a local regression, and the choice of route for each query."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from regress.arithmetic.loops import Indices
from regress.errors import InputError
from regress.inputs import Data
from regress.linalg import summarise
from regress.linalg.factor import COLLINEAR_CONDITION
from regress.rows import Array
from regress.solvers.local import elimination, moments, series

_FEW = 2**14  # rows·queries·columns up to which elimination alone is as quick as `moments`


@dataclass(frozen=True, eq=False)
class Sample:
    """A copy of the rows, less `origin`, in units of 2^x_power and 2^y_power: squares stay in range."""

    X: Array
    y: Array
    weights: Array  # the largest is 1
    intercept: bool
    origin: Array
    deviation: Array | float  # what the columns were then divided by
    x_power: int
    y_power: int
    kept: Indices  # columns of which the others are combinations
    span: Array | None  # orthonormal directions in which the rows vary; None if that is all of them

    @classmethod
    def of(cls, data: Data) -> Sample:
        X, y, weights = data.arrays()
        intercept = data.design.intercept
        weights = np.ones(len(X)) if weights is None else np.maximum(weights / weights.max(), 5e-324)
        # Only an offset is removed: values within a factor of two subtract exactly.
        origin = np.where(np.ptp(X, axis=0) <= np.abs(X).min(axis=0), X[0], 0.0) * intercept
        deviation = summarise(data).x_deviation if data.standardize else 1.0
        X = (X - origin) / deviation
        varied = X - X[0] if intercept else X
        x_power, y_power = (math.frexp(np.abs(values).max())[1] for values in (varied, y))
        kept, span = _independent(np.ldexp(varied, -x_power))
        order = np.argsort(X[:, kept[0]], kind="stable") if len(kept) == 1 else slice(None)
        X, y = np.ldexp(X[order], -x_power, order="C"), np.ldexp(y[order], -y_power)
        return cls(X, y, weights[order], intercept, origin, deviation, x_power, y_power, kept, span)

    def predict(self, queries: Array, bandwidth: float) -> Array:
        """In the user's units."""
        with np.errstate(all="ignore"):
            queries = np.ldexp((queries - self.origin) / self.deviation, -self.x_power, order="C")
            queries[:, ~self.X.any(axis=0)] = 0.0  # A constant column is equally far from every row.
            if not (np.abs(queries) < 1e140).all():
                raise InputError("a query is more than 1e140 times the range of the data away from it")
            scaled = self._predict(self._projected(queries), float(np.ldexp(bandwidth, -self.x_power)), None)
            return np.ldexp(scaled, self.y_power)

    def held_out_errors(self, rows: Indices, bandwidth: float) -> Array:
        """The error of predicting each of `rows` from all the others, in the sample's units."""
        with np.errstate(all="ignore"):
            return self._predict(self.X[rows], bandwidth, rows) - self.y[rows]

    def _projected(self, queries: Array) -> Array:
        """Projects queries onto the affine subspace that holds the rows.

        That keeps the ratios of the weights, and the prediction of the shortest local coefficients.
        """
        if self.span is None:
            return queries
        offsets = queries - (self.X[0] if self.intercept else 0.0)
        away = offsets - offsets @ self.span @ self.span.T
        return queries - np.where(np.abs(away) > 1e-14 * np.abs(offsets).max(axis=1, keepdims=True), away, 0)

    def _predict(self, queries: Array, bandwidth: float, held_out: Indices | None) -> Array:
        X, y, weights, kept = self.X, self.y, self.weights, self.kept
        bandwidth = min(max(bandwidth, 1e-150), 1e150)
        predictions = np.full(len(queries), np.nan)
        if len(kept) and 1e-100 < bandwidth < 1e100:
            if self.intercept and len(kept) == 1:
                # Along a line, distance is a multiple of any coordinate that varies.
                j = kept[0]
                width = bandwidth * (1.0 if self.span is None else abs(self.span[j, 0]))
                predictions = series.predict(
                    np.ascontiguousarray(X[:, j]), y, weights, queries[:, j], width, held_out
                )
            elif X.size * len(queries) > _FEW:
                predictions = moments.predict(
                    X, y, weights, queries, bandwidth, self.intercept, kept, held_out
                )
        if len(hard := np.flatnonzero(np.isnan(predictions))):
            own = None if held_out is None else held_out[hard]
            predictions[hard] = elimination.predict(
                X, y, weights, queries[hard], bandwidth, self.intercept, kept, own
            )
        return predictions


def _independent(X: Array) -> tuple[Indices, Array | None]:
    """A largest set of independent columns, and an orthonormal basis of the rows' span if that is not all.

    Kernel weights are never zero, so every local problem has the rank of the whole.
    """
    d = X.shape[1]
    sizes = np.abs(X).max(axis=0)
    live = np.flatnonzero(sizes)
    Z = X[:, live] / sizes[live]
    if len(live) < 2 or (len(live) <= len(X) and np.linalg.eigvalsh(Z.T @ Z)[0] > 1e-10 * Z.size):
        return live, None if len(live) == d else np.eye(d)[:, live]
    from scipy.linalg import qr, solve_triangular

    largest = np.abs(Z).max(axis=1, keepdims=True)
    R, order = qr(Z / np.where(largest > 0, largest, 1.0), mode="r", pivoting=True)
    rank = np.count_nonzero(np.abs(R.diagonal()) * COLLINEAR_CONDITION > abs(R[0, 0]))
    if rank == d:
        return live, None
    recipe = solve_triangular(R[:rank, :rank], R[:rank])
    recipe[np.abs(recipe) * COLLINEAR_CONDITION < 1] = 0.0
    directions = np.zeros((d, rank))
    directions[live[order]] = (recipe * sizes[live[order]]).T
    return np.sort(live[order[:rank]]), np.linalg.qr(directions)[0]
