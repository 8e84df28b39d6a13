"""A Hessian, factored in units where its diagonal is 1."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from regress.linalg.factor import inverse_cholesky
from regress.rows import Array

_FLAT = 1e-13  # eigenvalues below this share of the largest are rounding


@dataclass(frozen=True, eq=False)
class Curvature:
    """The columns of `T` and of `flat` together are a basis. TᵀHT = I, but for signs in `negative`."""

    scale: Array  # the roots of the diagonal
    T: Array
    flat: Array  # orthonormal once multiplied by `scale`
    negative: Array | None = None  # the direction that curves down most

    @classmethod
    def of(cls, H: Array) -> Curvature | None:
        """None unless H is finite."""
        scale = np.sqrt(np.abs(H.diagonal()))
        scale[scale == 0] = 1.0
        H = H / scale / scale[:, None]
        if not np.isfinite(H).all():
            return None
        T = inverse_cholesky(H) if len(H) else H
        if T is not None and np.vdot(T, T) * len(H) * _FLAT < 1:
            return cls(scale, T / scale[:, None], np.empty((len(H), 0)))
        values, V = np.linalg.eigh(H)
        V = V / scale[:, None]
        curved = np.abs(values) > _FLAT * np.abs(values).max()
        negative = V[:, 0] if curved[0] and values[0] < 0 else None
        return cls(scale, V[:, curved] / np.sqrt(np.abs(values[curved])), V[:, ~curved], negative)

    @property
    def definite(self) -> bool:
        return self.negative is None and not self.flat.size

    def decrement(self, gradient: Array) -> float:
        """√(gᵀH⁻¹g): to first order, the distance from a stationary point in the norm of H."""
        return float(np.linalg.norm(gradient @ self.T))

    def size(self, x: Array) -> float:
        """The length of x, in the units of the decrement."""
        return float(np.linalg.norm(x * self.scale))

    def updated(self, before: Array, after: Array) -> Curvature:
        """By BFGS in product form, from the gradients before and after a `step` that shrank the gradient."""
        s, y = -before @ self.T, (after - before) @ self.T
        return replace(self, T=self.T + np.outer(self.T @ s, math.sqrt(s @ y / (s @ s)) * s - y) / (s @ y))

    def step(self, gradient: Array) -> Array:
        """Newton's, along the directions that curve. It goes downhill also where they curve down."""
        return -(self.T @ (gradient @ self.T))
