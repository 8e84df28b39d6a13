"""The terms of a model, and new rows matched to them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regress.arithmetic.kernels import powers
from regress.convert import (
    Names,
    as_array,
    as_frame,
    as_sparse,
    is_sparse,
    require_finite,
)
from regress.errors import InputError, listed
from regress.rows import Array, Block, Piece


@dataclass(frozen=True)
class Design:
    """How the user's columns become the model's terms: x₀, x₀², …, x₁, x₁², …"""

    columns: int
    names: Names = None  # None unless the data came with names
    degree: int = 1
    intercept: bool = True
    degrees: tuple[int, ...] | None = None  # one for each column, where they differ; `degree` is the largest

    @property
    def size(self) -> int:
        """The number of coefficients, the intercept aside."""
        return self.columns * self.degree if self.degrees is None else sum(self.degrees)

    @property
    def terms(self) -> tuple[str, ...]:
        """A name for each coefficient."""
        names = self.names or [f"x{j}" for j in range(self.columns)]
        columns, exponents = (values.tolist() for values in self.monomials())
        return tuple(
            names[j] if k == 1 else f"{names[j]}^{k}" for j, k in zip(columns, exponents, strict=True)
        )

    def monomials(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Each term's column, and its exponent."""
        columns = np.repeat(np.arange(self.columns), self.degrees or self.degree)
        return columns, np.arange(len(columns)) - np.searchsorted(columns, columns) + 1

    def match(self, X: Any, argument: str = "X") -> Array:
        """New rows as a finite float64 matrix in the fit's column order. Frames are matched by name."""
        matched = np.asarray(self._select(X, argument), np.float64)
        require_finite(matched, argument, self.names)
        return matched

    def blocks(self, X: Any, narrow: bool = True) -> Iterator[tuple[Array, Array | None]]:
        """`expand(match(X))`, a few rows at a time. There is always at least one block.

        A sparse X comes whole, if what is made of each row is `narrow` beside the number of terms.
        """
        if is_sparse(X):
            X = as_sparse(X.reshape(1, -1) if X.ndim == 1 and self.columns > 1 else X)
            self._require_width(X, "X")
            require_finite(X, "X", self.names)
            piece = Piece(*self.expand(X), np.empty((X.shape[0], 0)), None, Block(X, np.empty(0)))
            yield from (part[:2] for part in ([piece] if narrow or not X.shape[0] else piece.parts()))
            return
        X, step = self._select(X, "X"), max(64, 2**17 // self.size)
        for start in range(0, max(len(X), 1), step):
            block = np.asarray(X[start : start + step], np.float64)
            require_finite(block, "X", self.names, start)
            yield self.expand(block)

    def _select(self, X: Any, argument: str) -> NDArray[Any]:
        X = as_frame(X)
        if self.columns > 1 and hasattr(type(X), "to_frame") and hasattr(type(X), "index"):
            X = X.to_frame().T  # one row of a pandas frame
        if hasattr(type(X), "columns"):
            X = self._by_name(X, argument)
        array = as_array(X, argument)
        if array.ndim < 2:
            array = array.reshape(-1, 1) if self.columns == 1 else array.reshape(1, -1)
        self._require_width(array, argument)
        return array

    def _require_width(self, array: Any, argument: str) -> None:
        if array.ndim != 2 or array.shape[1] != self.columns:
            raise InputError(f"{argument} has shape {array.shape}, but the fit has {self.columns} columns")

    def _by_name(self, frame: Any, argument: str) -> Any:
        names, numbered = tuple(map(str, frame.columns)), tuple(map(str, range(self.columns)))
        wanted = self.names or numbered
        # Where either side has only the numbers that pandas gives to unnamed columns, order is all there is.
        if names == wanted or (numbered in (names, wanted) and set(names) != set(wanted)):
            return frame
        labels = dict(zip(names, frame.columns, strict=True))
        if missing := [name for name in wanted if name not in labels]:
            raise InputError(f"{argument} lacks the fitted columns {listed(missing)}")
        return frame[[labels[name] for name in wanted]]

    def expand(self, X: Any, weights: Array | None = None) -> tuple[Array, Array | None]:
        """The terms rounded to float64, and what the rounding lost (None at degree 1)."""
        if is_sparse(X):
            return self._expand_sparse(X, weights), None
        X = np.asarray(X, np.float64)
        if self.degree == 1:
            return X, None
        high, low = powers(X, self.degree)
        if self.degrees is not None:
            columns, exponents = self.monomials()
            high, low = (part[:, columns * self.degree + exponents - 1] for part in (high, low))
        if not np.isfinite(high).all():
            self._overflow(np.argwhere(~np.isfinite(high))[0, 1])
        return high, low

    def _expand_sparse(self, X: Any, weights: Array | None) -> Any:
        from regress.sparse.matrix import Sparse

        if self.degree == 1:
            return Sparse(X, None, weights)
        terms = Sparse.of_powers(X, np.bincount(self.monomials()[0]), weights)
        if not (finite := np.isfinite(terms.matrix.data)).all():
            self._overflow(terms.matrix.indices[finite.argmin()])
        return terms

    def _overflow(self, term: int) -> None:
        raise InputError(f"{self.terms[term]} overflows float64: rescale that column or lower the degree")
