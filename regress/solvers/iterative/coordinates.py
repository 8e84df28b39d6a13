"""The coordinates in which the iterative solvers work.

The objective depends on the rows only through XᵀX and Xᵀy. So the generated formulas take the same values on
a triangular factor of the data as on the data, and a step costs d² operations, however many rows there are.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from regress.linalg import Solution, gradient
from regress.rows import Array
from regress.solvers.reduced import Reduced, reduce
from regress.solvers.squares import Squares

_ROUNDS = 6


class Method(Protocol):
    def __call__(self, A: Array, b: Array) -> Iterator[Array]:
        """Yields iterates for ‖Aθ − b‖²/(2·len(b)) from θ = 0, until rounding allows no better one."""


@dataclass(eq=False)
class Problem:
    """The reduced problem, and the exact solution against which iterates are certified."""

    squares: Squares
    reduced: Reduced
    exact: Solution

    @classmethod
    def of(cls, squares: Squares) -> Problem:
        return cls(squares, reduce(squares), squares.solution(0.0))

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """The singular values of the reduced design that are not zero, and their right vectors as columns."""
        columns, certificate = self.reduced.columns, self.exact.certificate
        if certificate.unique and certificate.condition is not None and certificate.condition < 1e5:
            values, V = np.linalg.eigh(columns @ columns.T)
            return np.sqrt(values[::-1]), V[:, ::-1]
        V, singular, _ = np.linalg.svd(columns, full_matrices=False)
        rank = np.count_nonzero(singular) if certificate.rank is None else certificate.rank
        return singular[:rank], V[:, :rank] * self.reduced.live[:, None]

    def conditioned(self, method: Method, spread: float) -> Iterator[Array]:
        """Runs the method where curvatures lie between 1/spread and 1, and yields (intercept, *coef).

        Columns are centred and scaled, and directions that are still flatter than that are stretched. When
        the method can gain no more, it starts again from a gradient in twice the precision.
        """
        reduced, (singular, V) = self.reduced, self.spectrum
        w = np.zeros(len(V))
        if not len(singular):
            yield self._parameters(w)
            return
        if (
            not self.exact.certificate.unique
        ):  # No gradient moves along the null space: start at its shortest.
            w = self.exact.coef[0] / reduced.units
            w -= V @ (w @ V)
        curvature = np.maximum(singular / singular[0], spread**-0.5)
        T = V * (curvature / singular)
        A, root = reduced.columns.T @ T, math.sqrt(len(reduced.target))
        pull = reduced.target @ A
        for _ in range(_ROUNDS):
            b = A @ (pull / curvature**2)
            size, start = math.hypot(*b) or 1.0, w
            for theta in method(root * A, root / size * b):
                w = start + T @ (size * theta)
                yield self._parameters(w)
            pull = self._correlation(w) @ T

    def _parameters(self, w: Array) -> Array:
        parameters = np.empty(1 + len(w))
        parameters[1:] = w * self.reduced.units
        # The best intercept for these coefficients, measured from a point where nothing has cancelled.
        best = self.exact.parameters[0]
        parameters[0] = best[0] + (best[1:] - parameters[1:] + self.exact.low[0, 1:]) @ self.reduced.x_mean
        return parameters

    def _correlation(self, w: Array) -> Array:
        reduced = self.reduced
        if reduced.summary is None:
            return reduced.columns @ (reduced.target - w @ reduced.columns)
        return (
            gradient(reduced.data, reduced.summary, w * reduced.units).values / reduced.norms / reduced.y_norm
        )

    def textbook(self) -> tuple[Array, Array]:
        """A and b with the gradient and Hessian of ‖[1 | X]θ − y‖²/(2n), in the user's units."""
        reduced = self.reduced
        m, root = len(reduced.target), math.sqrt(reduced.weight)
        A = np.zeros((1 + m, 1 + len(reduced.norms)))
        A[0, 0], A[0, 1:] = reduced.data.design.intercept, reduced.x_mean
        A[1:, 1:] = reduced.columns.T * (reduced.norms / root)
        b = np.append(reduced.y_mean, reduced.target * (reduced.y_norm / root))
        return A * math.sqrt(1 + m), b * math.sqrt(1 + m)
