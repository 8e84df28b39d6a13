"""A centred, weighted and scaled sparse matrix, known by its products."""

from __future__ import annotations

import operator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from regress.arithmetic.kernels import NO_VECTOR
from regress.rows import Array
from regress.sparse import loops
from regress.sparse.matrix import over_parts

_MANY = 100_000  # stored entries


@dataclass(frozen=True, eq=False)
class SparseColumns:
    """Stands for the array whose row j is roots·(matrix[:, j] − offset[j])·scale[j]."""

    matrix: Any  # CSR, or CSC if columns are to be picked
    offset: Array
    scale: Array
    roots: Array | None = None  # None for ones

    __array_ufunc__ = None  # so that NumPy leaves w @ columns to us

    def __len__(self) -> int:
        return len(self.scale)

    def __getitem__(self, columns: Any) -> SparseColumns:
        return replace(
            self, matrix=self.matrix[:, columns], offset=self.offset[columns], scale=self.scale[columns]
        )

    def of_rows(self, rows: slice) -> SparseColumns:
        return replace(self, matrix=self.matrix[rows], roots=None if self.roots is None else self.roots[rows])

    def __matmul__(self, r: Array) -> Array:
        u = r if self.roots is None else (r.T * self.roots).T
        return np.asarray(
            (((self._transposed @ u).T - np.multiply.outer(u.sum(axis=0), self.offset)) * self.scale).T
        )

    def __rmatmul__(self, w: Array) -> Array:
        v = (w * self.scale).T
        fitted = (self.matrix @ v - self.offset @ v).T
        return np.asarray(fitted if self.roots is None else fitted * self.roots)

    @cached_property
    def _transposed(self) -> Any:
        return self.matrix.T

    @cached_property
    def _grouped(self) -> tuple[loops.Compressed, Array]:
        """The rows and their shares, in whatever order is quickest for a sum over them."""
        rows, (n, d) = loops.compressed(self.matrix), self.matrix.shape
        shares = NO_VECTOR if self.roots is None else self.roots**2
        if not _MANY < self.matrix.nnz < 32 * n:  # Only short rows gain.
            return rows, shares
        grouped = (
            rows[0].copy(),
            np.empty(len(rows[1]), np.uint16 if d <= 2**16 else rows[1].dtype),
            np.empty(len(rows[2])),
        )
        order = np.empty(n, np.intp)
        over_parts(self.matrix, partial(loops.group_by_length, rows, grouped, order), lambda *_: None, 0)
        return grouped, shares[order] if len(shares) else shares

    def normal(self, w: Array) -> Array:
        """self @ (w @ self), in one pass where the rows allow it."""
        if self.matrix.format != "csr":
            return self @ (w @ self)
        v = w * self.scale
        work = partial(loops.normal_product, *self._grouped, v, float(self.offset @ v))
        sums = over_parts(self.matrix, work, operator.add, len(v))
        return np.asarray((sums[:-1] - sums[-1] * self.offset) * self.scale)
