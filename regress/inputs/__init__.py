"""What users pass, checked and put in one form for every solver."""

from __future__ import annotations

import math
import numbers
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from regress.arithmetic.kernels import powers
from regress.convert import (
    Names,
    aligned,
    as_array,
    as_frame,
    as_matrix,
    as_sparse,
    column_names,
    is_dask,
    is_sparse,
    place,
    require_finite,
    require_same_order,
)
from regress.errors import InputError
from regress.inputs.passes import Watched
from regress.rows import Array, Arrays, Block, Piece, Rows, dense, merge_present

T = TypeVar("T")

MAX_DEGREE = 100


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


@dataclass(frozen=True)
class Data:
    """A regression problem. Values are checked for NaN when first read, by `arrays` or `summarise`."""

    rows: Rows
    design: Design
    standardize: bool = False

    @property
    def in_memory(self) -> bool:
        """Whether rows can be indexed: true of memory-mapped arrays, false of streams and Dask."""
        return isinstance(self.rows, Arrays)

    @property
    def sparse(self) -> Any:
        """X if it is a sparse matrix, and otherwise None."""
        return self.rows.block.X if isinstance(self.rows, Arrays) and is_sparse(self.rows.block.X) else None

    def reduce(self, work: Callable[[Piece], T], merge: Callable[[T, T], T]) -> T:
        """One pass over the rows, on threads or on a cluster. Both functions must pickle."""
        if self.sparse is not None:
            return work(self.whole())
        total: T | None = self.rows.reduce(
            partial(_work_on_piece, work, self.design), partial(merge_present, merge)
        )
        if total is None:
            raise InputError("there are no rows with a weight above zero")
        return total

    def whole(self) -> Piece:
        """All rows at once, checked. Float64 input is not copied."""
        return self._whole() if self.sparse is None else self._kept

    @cached_property
    def _kept(self) -> Piece:
        """A sparse piece remembers its columns' means, which every pass needs."""
        return self._whole()

    def _whole(self) -> Piece:
        if not isinstance(self.rows, Arrays):
            raise InputError("this solver needs arrays, in memory or memory-mapped, not a stream or Dask")
        block = dense(self.rows.block)
        check_block(block, self.design.names)
        piece = _piece(block, self.design)
        if piece is None:
            raise InputError("there are no rows with a weight above zero")
        return piece

    def stored_as(self, layout: Literal["csr", "csc"]) -> Data:
        """The same problem, with a sparse X stored by rows or by columns."""
        if self.sparse is None or self.sparse.format == layout:
            return self
        assert isinstance(self.rows, Arrays)
        return replace(
            self, rows=replace(self.rows, block=self.rows.block._replace(X=self.sparse.asformat(layout)))
        )

    def of_terms(self, terms: NDArray[np.intp]) -> tuple[Data, NDArray[np.intp]]:
        """The problem on the columns that these terms come from, and all the terms of those columns."""
        assert isinstance(self.rows, Arrays)
        owners, degrees, block = self.design.monomials()[0], self.design.degrees, self.rows.block
        columns = np.unique(owners[terms])
        degrees = degrees and tuple(degrees[j] for j in columns)
        design = replace(self.design, columns=len(columns), names=None, degrees=degrees)
        rows = Arrays(block._replace(X=block.X[:, columns]), len(columns))
        return Data(rows, design, self.standardize), np.flatnonzero(np.isin(owners, columns))

    def arrays(self) -> tuple[Array, Array, Array | None]:
        """The terms, y and the weights of `whole`. They may be the user's own arrays: never write to them."""
        X, _, Y, weights, _ = self.whole()
        return X, Y[:, 0] if self.rows.targets is None else Y, weights


def prepare(
    X: Any,
    y: Any,
    *,
    weights: Any = None,
    intercept: bool = True,
    degree: Any = 1,
    standardize: bool = False,
    several_targets: bool = False,
    by_blocks: bool = False,
    sparse: bool = False,
) -> Data:
    """Checks a solver's common arguments. X is array-like, a frame, a Dask collection, or `Rows`.

    A solver that reads X only through `Data` can say `by_blocks`, and large frames are then not copied.
    One that says `sparse` may get a sparse matrix.
    """
    each = isinstance(degree, list | tuple)
    degrees = tuple(whole_number(k, "degree", 1, MAX_DEGREE) for k in (degree if each else [degree]))
    for flag, value in (("intercept", intercept), ("standardize", standardize)):
        if value is not True and value is not False and value not in (0, 1):
            raise InputError(f"{flag} must be True or False, not {value!r}")
    if isinstance(X, Rows):
        if y is not None or weights is not None:
            raise InputError("these rows carry their own y and weights: leave both out")
        rows = X
    elif y is None:
        raise InputError("y is missing")
    elif (is_dask(X) or is_dask(y) or is_dask(weights)) and not is_sparse(X):
        from regress.distributed import from_collections

        rows = from_collections(X, y, weights)
    else:
        if hasattr(type(y), "iloc") or weights is not None:
            require_same_order(X=X, y=y, weights=weights)
        X = as_frame(X)
        names = column_names(X)
        matrix = as_sparse(X) if sparse and is_sparse(X) else as_matrix(X) if by_blocks else as_array(X, "X")
        block = Block(
            *aligned(matrix, as_array(y, "y"), None if weights is None else as_array(weights, "weights"))
        )
        rows = Arrays(block, block.X.shape[1], names, block.y.shape[1] if block.y.ndim == 2 else None)
    if not rows.stored:
        rows = Watched(rows, rows.columns, rows.names, rows.targets)
    if rows.names:
        _refuse_repeats(rows.names, "X")
    if rows.targets is not None and not several_targets:
        if rows.targets > 1:
            raise InputError(f"y has {rows.targets} columns, but this solver fits one target at a time")
        rows = replace(rows, targets=None)  # type: ignore[type-var]
    if each and len(degrees) != rows.columns:
        raise InputError(f"degree has {len(degrees)} entries, but X has {rows.columns} columns")
    differ = min(degrees) < max(degrees)
    design = Design(rows.columns, rows.names, max(degrees), bool(intercept), degrees if differ else None)
    if design.degree > 1 and isinstance(rows, Arrays):
        _refuse_underflow(design, rows.block)
    return Data(rows, design, bool(standardize))


def _refuse_underflow(design: Design, block: Block) -> None:
    """Powers of a whole column must not sink to where float64 has lost their digits."""
    X: Any = block.X
    for j, column in enumerate(abs(X).max(axis=0).toarray().reshape(-1, 1) if is_sparse(X) else X.T):
        degree = design.degrees[j] if design.degrees else design.degree
        least = 1e-280 ** (1 / degree)
        if abs(float(column[0])) < least and 0 < max(float(column.max()), -float(column.min())) < least:
            term = design.terms[np.flatnonzero(design.monomials()[0] == j)[-1]]
            raise InputError(f"{term} underflows float64: rescale that column or lower the degree")


def check_block(block: Block, names: Names) -> None:
    """Raises for the first value that is not finite, or the first negative weight."""
    X, y, weights, start, source, _ = block
    require_finite(X, "X", names, start, source)
    require_finite(y, "y", None, start, source)
    if weights is not None:
        require_finite(weights, "weights", None, start, source)
        if weights.min() < 0:
            i = int(np.argmax(weights < 0))
            raise InputError(
                f"weights holds the negative value {weights[i]}{place((i,), None, start, source)}"
            )


def _piece(block: Block, design: Design) -> Piece | None:
    X, y, weights = block.X, block.y, block.weights
    if weights is not None:
        weights = np.asarray(weights, np.float64)
        if not (weights.min() > 0 and weights.max() < math.inf):
            check_block(block, design.names)
            kept = weights > 0
            if not kept.any():
                return None
            X, y, weights = X[kept], y[kept], weights[kept]
    if design.degree > 1:
        check_block(block, design.names)
    high, low = design.expand(X, weights)
    return Piece(high, low, np.asarray(y, np.float64).reshape(len(y), -1), weights, block)


def _work_on_piece(work: Callable[[Piece], T], design: Design, block: Block) -> T | None:
    piece = _piece(block, design)
    return None if piece is None else work(piece)


def _refuse_repeats(names: Sequence[str], argument: str) -> None:
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"{argument} has several columns named {listed(repeated)}: rename them")


def listed(names: Sequence[str], most: int = 12) -> str:
    """Names for a message."""
    shown = ", ".join(map(repr, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def non_negative(value: Any, argument: str, *, zero: bool = True) -> float:
    """A finite number that is at least zero, or above it if `zero` is false."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < math.inf or (value == 0 and not zero):
        least = "of zero or more" if zero else "above zero"
        raise InputError(f"{argument} must be a finite number {least}, not {value!r}")
    return float(value)


def whole_number(value: Any, argument: str, least: int = 0, most: float = math.inf) -> int:
    if not isinstance(value, int | np.integer) or isinstance(value, bool) or not least <= value <= most:
        span = f"of {least} or more" if most == math.inf else f"from {least} to {most}"
        raise InputError(f"{argument} must be a whole number {span}, not {value!r}")
    return int(value)


def penalties_or_count(values: Any) -> Array | int:
    """As for scikit-learn's lasso, a whole number says how many penalties to take. None stands for 100."""
    if values is None or isinstance(values, int | np.integer):
        return 100 if values is None else whole_number(values, "alphas, as a count of penalties,", 1, 10**5)
    return penalties(values)


def share(value: Any, argument: str) -> float:
    if not isinstance(value, numbers.Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{argument} must be a number from 0 to 1, not {value!r}")
    return float(value)


def shares(values: Any, argument: str) -> list[float]:
    """One share, or a list of them."""
    return [share(value, argument) for value in np.ravel(values).tolist() or [values]]


def penalties(values: Any, argument: str = "alphas") -> Array:
    """A new vector of penalties, in the order given."""
    alphas = np.array(as_array(values, argument), np.float64, ndmin=1)
    if alphas.ndim != 1 or not alphas.size:
        raise InputError(f"{argument} must be a list of one or more penalties, not shape {alphas.shape}")
    for i, alpha in enumerate(alphas.tolist()):
        non_negative(alpha, f"{argument}[{i}]")
    return alphas
