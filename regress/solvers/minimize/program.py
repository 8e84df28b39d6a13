"""What `minimize` solves, as numbers alone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from regress.rows import Array
from regress.solvers.iterative.line_search import Smooth
from regress.solvers.minimize.kinks import Kinks


class SumOverRows(Protocol):
    @property
    def count(self) -> int: ...

    def sample(self, count: int) -> Smooth:
        """An estimate of the function from about that many rows."""

    def survey(self, x: Array, other: Array) -> tuple[float, Array, Array]:
        """The value and the gradient at x, and the gradient at `other`, all from one pass."""


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise f(x) + kinks(x), for all the variables in one vector."""

    f: Smooth
    kinks: Kinks
    start: Array  # f is finite there; it need not meet the constraints
    convex: bool = False  # proved to be
    rows: SumOverRows | None = None  # f again, if its rows are so many that passes are dear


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
