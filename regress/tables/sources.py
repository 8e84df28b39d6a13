"""A dataset in the form that solvers take: arrays, a stream of blocks, or partitions on a Dask cluster."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np

from regress.rows import Arrays, Block, Rows, Stream
from regress.tables.design import Dataset, Design, Load, encode

T = TypeVar("T")
Tick = Callable[[int, int], None]  # pieces done, and pieces in all


def run_here(jobs: Sequence[Callable[[], T]], tick: Tick = lambda done, total: None) -> Iterator[T]:
    """The jobs' results in order. One job runs ahead, so that reading overlaps arithmetic."""
    if len(jobs) == 1:
        yield jobs[0]()
        return
    with ThreadPoolExecutor(1) as pool:
        ahead = pool.submit(jobs[0])
        for i in range(1, len(jobs) + 1):
            result = ahead.result()
            if i < len(jobs):
                ahead = pool.submit(jobs[i])
            tick(i, len(jobs))
            yield result


def run_on_dask(jobs: Sequence[Callable[[], T]]) -> Iterable[T]:
    from dask.base import compute
    from dask.delayed import delayed

    return list(compute(*(delayed(job, pure=False, traverse=False)() for job in jobs)))


def _block(design: Design, load: Load, start: int) -> Block:
    X, y, weights = encode(design, load)
    return Block(X.to_numpy(order="fortran"), y, weights, start)


def _loaders(dataset: Dataset) -> list[Callable[[], Block]]:
    """A block's start decides its rows' folds, so it counts the rows that are used."""
    pieces = zip(dataset.loads, dataset.piece_rows, accumulate(dataset.piece_rows), strict=True)
    return [partial(_block, dataset.design, load, end - rows) for load, rows, end in pieces if rows]


def as_stream(dataset: Dataset, tick: Tick) -> Rows:
    names = tuple(dataset.design.names)
    return Stream(partial(run_here, _loaders(dataset), tick), len(names), names)


def as_partitions(dataset: Dataset) -> Rows:
    from regress.distributed import Partitions

    names = tuple(dataset.design.names)
    return Partitions(_loaders(dataset), len(names), names)


def as_arrays(dataset: Dataset, tick: Tick) -> Arrays:
    """All rows at once. Those of a streamed file go to a temporary file that is mapped into memory."""
    names, loaders = tuple(dataset.design.names), _loaders(dataset)
    if len(loaders) == 1:
        return Arrays(loaders[0](), len(names), names)
    with tempfile.TemporaryFile() as file:
        vectors: list[Any] = []
        for block in run_here(loaders, tick):
            file.write(np.ascontiguousarray(block.X).data)
            vectors.append((block.y, block.weights))
        file.flush()
        X = np.memmap(file, np.float64, "r", shape=(dataset.rows, len(names)))
    y, weights = zip(*vectors, strict=True)
    whole = Block(X, np.concatenate(y), np.concatenate(weights) if dataset.design.weights else None)
    return Arrays(whole, len(names), names)


def sample(dataset: Dataset, most: int) -> Block:
    """About `most` rows, drawn from the whole file, or all of them if there are no more."""
    random, parts = np.random.default_rng(0), []
    for X, y, weights, *_ in run_here(_loaders(dataset)):
        count = min(len(y), -(-most * len(y) // dataset.rows))
        kept = np.sort(random.choice(len(y), count, replace=False))
        parts.append((X[kept], y[kept], np.ones(count) if weights is None else weights[kept]))
    X, y, weights = map(np.concatenate, zip(*parts, strict=True))
    return Block(X, y, weights if dataset.design.weights else None)
