"""What `minimize` solves, as numbers alone."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from regress.rows import Array
from regress.solvers.iterative.line_search import Smooth
from regress.solvers.minimize.kinks import Kinks


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise f(x) + kinks(x), for all the variables in one vector."""

    f: Smooth
    kinks: Kinks
    start: Array  # f is finite there; it need not meet the constraints
    convex: bool = False  # proved to be
    rows: int = 0  # if f is a sum over so many that `sample` is worth having
    sample: Callable[[int], Smooth] | None = None  # an estimate of f from about that many rows


@dataclass(frozen=True, eq=False)
class Restricted:
    """f(x) + tiltᵀx as a function of z, where x is `origin` with basis·z added to its `free` coordinates."""

    f: Smooth
    origin: Array
    free: NDArray[np.intp]
    basis: Array  # a vector stands for its diagonal matrix
    tilt: Array

    @classmethod
    def rescaled(cls, f: Smooth, basis: Array) -> Restricted:
        zeros = np.zeros(len(basis))
        return cls(f, zeros, np.arange(len(basis)), basis, zeros)

    def lift(self, steps: Array) -> Array:
        """The change in the free coordinates for a step in z, or for each column of a matrix of them."""
        return self.basis @ steps if self.basis.ndim == 2 else (self.basis * steps.T).T

    def whole(self, z: Array) -> Array:
        x = self.origin.copy()
        x[self.free] += self.lift(z)
        return x

    def value(self, z: Array) -> float:
        x = self.whole(z)
        return self.f.value(x) + float(self.tilt @ x)

    def gradient(self, z: Array) -> Array:
        return self._lowered((self.f.gradient(self.whole(z)) + self.tilt)[self.free])

    def hessian(self, z: Array) -> Array:
        return self._lowered(self._lowered(self.f.hessian(self.whole(z))[np.ix_(self.free, self.free)]).T)

    def _lowered(self, rows: Array) -> Array:
        return rows @ self.basis if self.basis.ndim == 2 else rows * self.basis
