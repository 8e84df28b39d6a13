"""Rows held by Dask. Each pass is one graph, so the scheduler redoes whatever a lost worker held."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from importlib import import_module
from typing import Any, TypeVar

import numpy as np

from regress.convert import aligned, as_array, column_names, is_dask, require_numeric
from regress.errors import InputError, missing_extra
from regress.rows import Block, Rows, merge_present, one_blas_thread, reduce_block

T = TypeVar("T")

_FAN_IN = 8


def _need(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(missing_extra("fitting with Dask", "dask")) from None


@contextmanager
def connect(address: str, timeout: float = 10) -> Iterator[Any]:
    """Runs the fits inside the block on the cluster whose scheduler is at `address`."""
    distributed = _need("distributed")
    try:
        client = distributed.Client(address, timeout=timeout)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield client


@dataclass
class Partitions(Rows):
    """Blocks that load where they are used, on the current Dask client or scheduler.

    Each loader is a function that pickles and returns a Block, or a Block in `dask.delayed`.
    """

    loaders: Sequence[Any]
    columns: int
    names: tuple[str, ...] | None = None
    targets: int | None = None

    def reduce(self, work: Callable[[Block], T], merge: Callable[[T, T], T]) -> T | None:
        delayed = _need("dask").delayed
        # Wrapped once, so that the arrays inside travel to each worker once.
        job = delayed(_Job(work, merge, threads=len(self.loaders) == 1), traverse=False)
        level = [delayed(_Job.on_partition)(job, loader) for loader in self.loaders]
        while len(level) > 1:
            groups = (level[i : i + _FAN_IN] for i in range(0, len(level), _FAN_IN))
            level = [delayed(_merge_all)(merge, *group) for group in groups]
        with one_blas_thread():
            total: T | None = level[0].compute() if level else None
        return total


class _Job:
    """Opaque to Dask, which would search a tuple or a dataclass for tasks."""

    def __init__(self, work: Callable[[Block], Any], merge: Callable[[Any, Any], Any], threads: bool) -> None:
        self.run = partial(reduce_block, work=work, merge=merge, threads=threads)

    def on_partition(self, loader: Any) -> Any:
        return self.run(loader if isinstance(loader, Block) else loader())


def _merge_all(merge: Callable[[T, T], T], *parts: T | None) -> T | None:
    return reduce(partial(merge_present, merge), parts)


def from_collections(X: Any, y: Any, weights: Any) -> Partitions:
    """Dask collections in any chunking, alone or beside arrays in memory. Rows pair by position."""
    dask, da = _need("dask"), _need("dask.array")
    names = column_names(X._meta if hasattr(type(X), "to_dask_array") else X)
    block = aligned(
        _as_array(X, "X"), _as_array(y, "y"), None if weights is None else _as_array(weights, "weights")
    )
    arrays: list[Any] = [array for array in block[:3] if array is not None]
    sizes = next(array.chunks[0] for array in arrays if is_dask(array))
    parts = []
    for array in arrays:
        chunks = (sizes, *array.shape[1:])
        array = array.rechunk(chunks) if is_dask(array) else da.from_array(array, chunks, name=False)
        parts.append(array.to_delayed().ravel())
    starts = np.cumsum([0, *sizes[:-1]]).tolist()
    loaders = [dask.delayed(_block)(*chunk) for chunk in zip(starts, *parts, strict=True)]
    return Partitions(loaders, block.X.shape[1], names, block.y.shape[1] if block.y.ndim == 2 else None)


def _as_array(value: Any, argument: str) -> Any:
    """A NumPy array, or a Dask array whose chunks have known sizes."""
    if not is_dask(value):
        return as_array(value, argument)
    if hasattr(type(value), "to_dask_array"):
        require_numeric(value._meta, argument)
        return value.astype(np.float64).to_dask_array(lengths=True)
    if not hasattr(type(value), "chunks") or value.dtype.kind not in "fiub":
        raise InputError(f"{argument} must be a Dask array, frame or series of real numbers")
    return value.copy().compute_chunk_sizes() if np.isnan(value.size) else value


def _block(start: int, X: Any, y: Any, weights: Any = None) -> Block:
    return Block(
        as_array(X, "X"), as_array(y, "y"), None if weights is None else as_array(weights, "weights"), start
    )


def map_rows(function: Callable[[Any], Any], X: Any, shape: tuple[int, ...]) -> Any:
    """A lazy Dask array of `function` of each partition's rows; `shape` is that of one row's result."""
    dask, da = _need("dask"), _need("dask.array")
    if hasattr(type(X), "to_dask_array"):
        function(X._meta)  # a missing column shows now, not on computing
        parts, sizes = X.to_delayed(), [np.nan] * X.npartitions
    else:
        X = _as_array(X[:, None] if X.ndim == 1 else X, "X").rechunk({1: -1})
        function(np.empty((0, *X.shape[1:])))
        parts, sizes = X.to_delayed().ravel(), X.chunks[0]
    results = (dask.delayed(function)(part) for part in parts)
    return da.concatenate(
        [
            da.from_delayed(result, (size, *shape), np.float64)
            for result, size in zip(results, sizes, strict=True)
        ]
    )
