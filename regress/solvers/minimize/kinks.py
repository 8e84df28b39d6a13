"""Piecewise linear terms. Bounds, linear constraints and 1-norms are all of this one kind."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regress.rows import Array

ZERO, AT_MOST_ZERO, AT_LEAST_ZERO = (-math.inf, math.inf), (0.0, math.inf), (-math.inf, 0.0)


class Rows(NamedTuple):
    """Σ max(left·r, right·r) for r = Ax − b. An infinite slope forbids that side; (−c, c) is c·|r|."""

    A: Any  # dense or sparse
    b: Any
    left: Any
    right: Any


@dataclass(frozen=True, eq=False)
class Kinks:
    """All the `Rows` of a problem. The first ones are each of one coordinate, and the others are `A`."""

    coordinates: NDArray[np.intp]
    A: Array
    b: Array
    left: Array
    right: Array

    @classmethod
    def of(cls, size: int, groups: Sequence[Rows] = ()) -> Kinks:
        if not groups:
            return cls(np.zeros(0, np.intp), np.zeros((0, size)), *np.zeros((3, 0)))
        from scipy import sparse

        matrices = [sparse.csr_array(group.A, dtype=np.float64) for group in groups]
        b, left, right = (
            np.concatenate([np.broadcast_to(g[i], A.shape[0]) for g, A in zip(groups, matrices, strict=True)])
            for i in (1, 2, 3)
        )
        A = sparse.vstack(matrices, format="csr")
        A.eliminate_zeros()
        entries = np.diff(A.indptr)
        single, general = (np.flatnonzero(kept & (left < right)) for kept in (entries == 1, entries != 1))
        a = A[single].data
        slopes = np.sort([left[single] * a, right[single] * a], axis=0)
        return cls(
            A[single].indices.astype(np.intp),
            A[general].toarray(),
            np.concatenate([b[single] / a, b[general]]) + 0.0,
            np.concatenate([slopes[0], left[general]]),
            np.concatenate([slopes[1], right[general]]),
        )

    def __len__(self) -> int:
        return len(self.b)

    def parted(self, values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Those of the single coordinates, and those of `A`."""
        return values[: len(self.coordinates)], values[len(self.coordinates) :]

    def by_coordinate(self, values: NDArray[Any]) -> Array:
        return np.bincount(self.coordinates, values, self.A.shape[1]).astype(np.float64)

    def residuals(self, x: Array) -> Array:
        return np.asarray(np.concatenate([x[self.coordinates], self.A @ x]) - self.b)

    def value(self, x: Array) -> float:
        """Of the terms that are no constraints."""
        r = self.residuals(x)
        slopes = np.where(r > 0, self.right, self.left)
        return float(np.where(np.isfinite(slopes), slopes, 0.0) @ r)

    def gradient(self, slopes: Array) -> Array:
        single, general = self.parted(slopes)
        return np.asarray(self.by_coordinate(single) + general @ self.A)

    def hessian(self, curvatures: Array) -> Array:
        single, general = self.parted(curvatures)
        rows = self.A[general > 0] * np.sqrt(general[general > 0, None])
        return np.asarray(rows.T @ rows + np.diag(self.by_coordinate(single)))

    def lengths(self, scale: Array) -> Array:
        """Of the rows, for the variables x·scale. A row of zeros counts as 1."""
        lengths = np.concatenate([1 / scale[self.coordinates], np.linalg.norm(self.A / scale, axis=1)])
        return np.where(lengths > 0, lengths, 1.0)

    def feasible(self) -> bool:
        from scipy import optimize, sparse

        A = sparse.vstack(
            [sparse.eye_array(self.A.shape[1], format="csr")[self.coordinates], sparse.csr_array(self.A)]
        )
        low, high = (
            np.where(self.left == -math.inf, self.b, -math.inf),
            np.where(self.right == math.inf, self.b, math.inf),
        )
        constraints = optimize.LinearConstraint(A, low, high)
        result = optimize.milp(np.zeros(A.shape[1]), constraints=constraints, bounds=optimize.Bounds())
        return bool(result.status != 2)
