"""Least squares as the iterative solvers see it: centred and scaled columns, their curvature, and gradients.

The objective depends on the rows only through XᵀX and Xᵀy. So the generated formulas take the same values on
a square root of the Gram matrix as on the data, and a step costs d² operations, however many rows there are.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from regress import _generated
from regress.errors import InputError
from regress.linalg.factor import COLLINEAR_CONDITION
from regress.linalg.stiff import LIGHT_ROWS_VANISH, unweighted
from regress.linalg.summary import qr_rounding
from regress.rows import Array, Arrays, Edited
from regress.solvers.reduced import from_rows, triangular_root
from regress.solvers.squares import Squares

_LEAST_RESOLVED = 1e-9  # the smallest eigenvalue that is taken from the Gram matrix, and not from the rows


@dataclass(frozen=True, eq=False)
class Quadratic:
    """The generated ‖Aθ − b‖²/(2·len(b)), plus offsetᵀθ."""

    A: Array
    b: Array
    offset: Array

    def value(self, theta: Array) -> float:
        return _generated.objective(theta, self.A, self.b) + float(self.offset.dot(theta))

    def gradient(self, theta: Array) -> Array:
        return _generated.gradient(theta, self.A, self.b) + self.offset

    def hessian(self, theta: Array) -> Array:
        return _generated.hessian(theta, self.A, self.b)


class Spectrum(NamedTuple):
    singular: Array  # the values of the scaled columns that count as not zero, largest first
    V: Array  # their right vectors, as columns
    doubt: float  # bounds ‖I − TᵀHT‖ for T = V/singular and the exact Hessian


class Problem:
    """At the best intercept, RSS = y_norm²·‖w·columns − target‖², where coef = w·y_norm/norms."""

    def __init__(self, squares: Squares) -> None:
        self.squares, self.data = squares, squares.data
        if squares.prefers_dual:
            self._from_rows()
        else:
            self._from_summary()
        self.singular, self.V, self.doubt = self.spectrum
        self.T = self.V / self.singular
        self.reach = np.sqrt(np.vecdot(self.T, self.T))  # how far a decrement of 1 can move each coefficient
        self.unique = len(self.singular) == len(self.norms)
        self.condition = self.singular.item(0) / self.singular.item(-1) if len(self.singular) else 1.0
        if not self.unique and self._rank_without_weights() > len(self.singular):
            raise InputError(LIGHT_ROWS_VANISH)
        self.y_scale = self.y_norm / math.sqrt(self.weight)

    def _from_rows(self) -> None:
        wide = from_rows(self.data)
        self.columns, self.target = wide.columns, wide.target
        self.norms, self.y_norm = wide.norms, wide.y_norm
        self.live, self.x_mean, self.y_mean = wide.live > 0, wide.x_mean, wide.y_mean
        self.deviation, self.rows, self.weight = wide.deviation, wide.rows, wide.weight
        self.spectrum = self._by_svd(wide.rounding)

    def _from_summary(self) -> None:
        data, summary = self.data, self.squares.summary
        intercept, d = data.design.intercept, summary.terms
        G, norms, y_norms = summary.moments(intercept)
        self.live, self.y_norm = norms > 0, y_norms.item() or 1.0
        self.norms, self.rows, self.weight = np.where(self.live, norms, 1.0), summary.rows, summary.weight
        means = summary.means[0] if intercept else np.zeros(d + 2)
        self.x_mean, self.y_mean = means[1:-1], means.item(-1)
        self.deviation = summary.x_deviation if data.standardize else np.ones(d)
        live = self.live.nonzero()[0]
        values, V = np.linalg.eigh(G[:d, :d] if len(live) == d else G[live[:, None], live])
        if len(live) and values[0] > _LEAST_RESOLVED:
            singular, V = np.sqrt(values[::-1]), np.ascontiguousarray(V[:, ::-1])
            if len(live) < d:
                V = np.eye(d)[:, live] @ V
            self.spectrum = Spectrum(singular, V, summary.rounding * len(live) / values.item(0))
            # The last dimension holds the part of the target that no column reaches.
            root = np.zeros((d + 1, len(live) + 1))
            root[:d, :-1], root[d, :-1] = V * singular, G[d, :d].dot(V) / singular
            root[d, -1] = math.sqrt(max(G.item(d, d) - root[d].dot(root[d]), 0.0))
            self.columns, self.target = root[:d], root[d]
        else:
            self.columns, self.target = triangular_root(data, summary)
            self.spectrum = self._by_svd(summary.rounding)

    def _rank_without_weights(self) -> int:
        """Positive weights change the rank only through rounding. 0 if they are all alike."""
        data, rows = self.data, self.data.rows
        if self.squares.prefers_dual:
            weights = data.whole().weights
            if weights is None or (weights == weights[0]).all():
                return 0
            assert isinstance(rows, Arrays)
            rows = replace(rows, block=unweighted(rows.block))
        elif self.weight <= 2 * self.rows * self.squares.summary.lightest:
            return 0
        else:
            rows = Edited(rows, unweighted)
        return len(Problem(Squares(replace(data, rows=rows))).singular)

    def _by_svd(self, rounding: float) -> Spectrum:
        V, singular, _ = np.linalg.svd(self.columns, full_matrices=False)
        rank = min(
            int((singular * COLLINEAR_CONDITION > singular[0]).sum()), self.rows - self.data.design.intercept
        )
        singular = singular[:rank]
        doubt = qr_rounding(len(V)) * float(np.linalg.norm(1 / singular)) + rounding * rank**2
        return Spectrum(singular, V[:, :rank] * self.live[:, None], doubt)

    def parameters(self, w: Array) -> Array:
        """A row (intercept, *coef) for each row of w."""
        coef = w * (self.y_norm / self.norms)
        return np.concatenate([(self.y_mean - coef.dot(self.x_mean))[:, None], coef], axis=1)

    def scaled(self, parameters: Array) -> tuple[Array, Array]:
        """The w of each row (intercept, *coef), and its intercept's distance from the best over `y_scale`."""
        coef = parameters[:, 1:]
        level = parameters[:, 0] + coef @ self.x_mean - self.y_mean
        return coef * (self.norms / self.y_norm) * self.live, level / self.y_scale

    def loss(self, parameters: Array) -> float:
        """J at (intercept, *coef)."""
        (w,), (level,) = self.scaled(parameters[None])
        residual = w @ self.columns - self.target
        return float((residual @ residual + level * level) * self.y_scale * self.y_scale / 2)

    def textbook(self) -> tuple[Array, Array]:
        """A and b with the gradient and Hessian of ‖[1 | X]θ − y‖²/(2n), in the user's units."""
        m = len(self.target)
        A = np.zeros((1 + m, 1 + len(self.norms)))
        A[0, 0], A[0, 1:] = self.data.design.intercept, self.x_mean
        A[1:, 1:] = self.columns.T * (self.norms / math.sqrt(self.weight))
        b = np.append(self.y_mean, self.target * self.y_scale)
        return A * math.sqrt(1 + m), b * math.sqrt(1 + m)
