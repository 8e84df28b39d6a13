"""Lists, arrays and frames as arrays of numbers, with errors that say where a bad value is."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regress.errors import InputError
from regress.rows import Block, Columns

Names = tuple[str, ...] | None

_LARGE_FRAME = 2**21  # numbers


def is_dask(value: Any) -> bool:
    return hasattr(type(value), "__dask_graph__") and type(value).__module__.startswith("dask")


def column_names(X: Any) -> Names:
    """A frame's column names. The 0, 1, 2… that pandas gives to unnamed columns are not names."""
    if not hasattr(type(X), "columns"):
        return (X.name,) if hasattr(type(X), "to_frame") and isinstance(X.name, str) and X.name else None
    labels = list(X.columns)
    return None if labels == list(range(len(labels))) else tuple(map(str, labels))


def as_array(value: Any, argument: str) -> NDArray[Any]:
    """Real numbers, without a copy where they already are an array. Missing values become NaN."""
    if type(value) is np.ndarray and value.dtype.kind in "fiub":
        return value
    if hasattr(type(value), "toarray"):
        raise InputError(f"{argument} is a sparse matrix: pass {argument}.toarray()")
    names = None
    if hasattr(type(value), "to_numpy") and hasattr(value, "shape"):
        names = column_names(value)
        value = _frame_values(value, argument)
    elif isinstance(value, np.ma.MaskedArray) and value.dtype.kind in "fiub":
        value = np.ma.filled(value.astype(np.float64), np.nan)
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(f"the rows of {argument} differ in length") from None
    if array.dtype.kind in "fiub":
        return array
    if array.dtype.kind not in "OUS":
        raise InputError(f"{argument} must hold real numbers, not {array.dtype}")
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        for index, cell in np.ndenumerate(array.astype(object)):
            try:
                float(cell)
            except (TypeError, ValueError, OverflowError):
                raise InputError(
                    f"{argument} holds {cell!r:.60}{place(index, names)}, not a real number"
                ) from None
        raise


def as_matrix(X: Any) -> Any:
    """`as_array`, except that a large, tall frame whose columns lie apart in memory is left there."""
    frame = hasattr(type(X), "columns") and hasattr(type(X), "to_numpy")
    if frame and X.shape[0] * X.shape[1] >= _LARGE_FRAME and X.shape[0] > 64 * X.shape[1]:
        require_numeric(X, "X")
        series = X.get_columns() if hasattr(type(X), "get_columns") else [column for _, column in X.items()]
        vectors = [column.to_numpy() for column in series]
        together = vectors[0].base is not None and all(v.base is vectors[0].base for v in vectors)
        if not together and all(v.dtype.kind in "fiub" for v in vectors):
            return Columns(vectors, range(len(X)))
    return as_array(X, "X")


def require_numeric(frame: Any, argument: str) -> list[Any]:
    """The column types of a frame or series, whose own conversion would pass dates off as numbers."""
    table = hasattr(type(frame), "columns")
    kinds = list(frame.dtypes) if table else [frame.dtype]
    polars = type(frame).__module__.startswith("polars")
    for j, kind in enumerate(kinds):
        if polars:
            usable = kind.is_numeric() or str(kind) in ("Boolean", "Null")
        else:
            usable = kind.kind in "fiub" or kind == np.dtype(object)
        if not usable:
            where = f"column {frame.columns[j]!r} of {argument}" if table else argument
            raise InputError(
                f"{where} holds {kind}, not numbers: convert it, or make indicator columns of it"
            )
    return kinds


def _frame_values(frame: Any, argument: str) -> Any:
    kinds = require_numeric(frame, argument)
    polars = type(frame).__module__.startswith("polars")
    if polars or all(isinstance(kind, np.dtype) for kind in kinds):
        mixed = not polars and len(set(kinds)) > 1 and np.dtype(object) not in kinds
        return frame.to_numpy(dtype=np.float64) if mixed else frame.to_numpy()
    return frame.to_numpy(dtype=object if np.dtype(object) in kinds else np.float64, na_value=np.nan)


def aligned(X: Any, y: Any, weights: Any) -> Block:
    """NumPy or Dask arrays whose shapes agree, with X as a matrix."""
    if X.ndim == 1:
        X = X[:, None]
    if X.ndim != 2:
        raise InputError(f"X must have one or two dimensions, not shape {X.shape}")
    if y.ndim not in (1, 2) or 0 in y.shape[1:]:
        raise InputError(f"y must be a vector, or have a column for each target, not shape {y.shape}")
    n, d = X.shape
    if len(y) != n:
        raise InputError(f"X has {n} rows, but y has {len(y)}")
    if n == 0 or d == 0:
        raise InputError(f"X has no {'columns' if n else 'rows'}")
    if weights is not None:
        if weights.shape == (n, 1):
            weights = weights[:, 0]
        elif weights.ndim == 0:
            weights = np.broadcast_to(weights, n)
        if weights.shape != (n,):
            raise InputError(f"X has {n} rows, but weights has shape {weights.shape}")
    return Block(X, y, weights)


def require_same_order(**arguments: Any) -> None:
    """Rows pair by position, so the same pandas labels in another order are probably a slip."""
    indexed = [(name, value.index) for name, value in arguments.items() if hasattr(type(value), "iloc")]
    for (first, a), (second, b) in pairwise(indexed):
        if len(a) == len(b) and not a.equals(b) and a.isin(b).all() and b.isin(a).all():
            raise InputError(
                f"{first} and {second} have the same index labels in different orders: pass"
                f" {second}.loc[{first}.index] to pair rows by label,"
                f" or {second}.to_numpy() to pair them by position"
            )


def place(index: Sequence[int], names: Names = None, start: int = 0, source: str = "") -> str:
    if not len(index):
        return ""
    column = "" if len(index) < 2 else f", column {names[index[1]]!r}" if names else f", column {index[1]}"
    return f" at row {start + index[0]}{column}" + (f" of {source}" if source else "")


def require_finite(
    array: NDArray[Any], argument: str, names: Names = None, start: int = 0, source: str = ""
) -> None:
    if array.dtype.kind != "f":
        return
    step = max(1, 2**18 * len(array) // max(array.size, 1))
    for i in range(0, len(array), step):
        finite = np.isfinite(array[i : i + step])
        if not finite.all():
            index = tuple(np.argwhere(~finite)[0])
            what = "NaN (a missing value)" if np.isnan(array[i:][index]) else "infinity"
            raise InputError(f"{argument} holds {what}{place(index, names, start + i, source)}")
