"""Where rows come from: anything that can be read again, block by block."""

from __future__ import annotations

import os
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
T = TypeVar("T")

_SMALLEST_BLOCK = 2**16  # numbers; below this, Python's overhead shows
_LARGEST_BLOCK = 2**18  # numbers; above this, a block leaves the cache


class Block(NamedTuple):
    """Consecutive rows, of any real dtype and layout. `start` and `source` place them in error messages."""

    X: NDArray[Any]  # (rows, columns)
    y: NDArray[Any]  # (rows,) or (rows, targets)
    weights: NDArray[Any] | None = None
    start: int = 0
    source: str = ""

    def split(self) -> list[Block]:
        """Views of a size that suits the cache. It depends on the shape alone, so results repeat."""
        n, d = self.X.shape
        numbers = min(max(n * d // 64, _SMALLEST_BLOCK), _LARGEST_BLOCK)
        size = max(numbers // (d + 2), min(4 * d, 2048), 64) // 64 * 64
        if n <= size:
            return [self] if n else []
        X, y, weights, start, source = self
        parts = (slice(i, i + size) for i in range(0, n, size))
        return [
            Block(X[p], y[p], None if weights is None else weights[p], start + p.start, source) for p in parts
        ]


class Rows(ABC):
    """A table that solvers pass over several times. Give one to a solver as X, and leave out y."""

    columns: int
    names: tuple[str, ...] | None = None
    targets: int | None = None  # None when y is a vector

    @abstractmethod
    def reduce(self, work: Callable[[Block], T], merge: Callable[[T, T], T]) -> T | None:
        """Merges `work` of every block, in order; None if there are no rows. Both functions must pickle."""


@dataclass
class Arrays(Rows):
    """Arrays in memory or mapped from a file."""

    block: Block
    columns: int
    names: tuple[str, ...] | None = None
    targets: int | None = None

    def reduce(self, work: Callable[[Block], T], merge: Callable[[T, T], T]) -> T | None:
        return reduce_block(self.block, work, merge)


@dataclass
class Stream(Rows):
    """Blocks of any size from `read()`, which must give the same rows each time that it is called."""

    read: Callable[[], Iterable[Block]]
    columns: int
    names: tuple[str, ...] | None = None
    targets: int | None = None

    def reduce(self, work: Callable[[Block], T], merge: Callable[[T, T], T]) -> T | None:
        total = None
        for block in self.read():
            total = merge_present(merge, total, reduce_block(block, work, merge))
        return total


@dataclass
class Edited(Rows):
    """Another source's rows, with each block passed through `edit`, which must pickle."""

    source: Rows
    edit: Callable[[Block], Block]

    def reduce(self, work: Callable[[Block], T], merge: Callable[[T, T], T]) -> T | None:
        return self.source.reduce(partial(_after, self.edit, work), merge)


def _after(edit: Callable[[Block], Block], work: Callable[[Block], T], block: Block) -> T:
    return work(edit(block))


def merge_present(merge: Callable[[T, T], T], left: T | None, right: T | None) -> T | None:
    """`merge`, where None stands for no rows."""
    if left is None or right is None:
        return right if left is None else left
    return merge(left, right)


def reduce_block(
    block: Block, work: Callable[[Block], T], merge: Callable[[T, T], T], threads: bool = True
) -> T | None:
    """Splits one large block, and merges the work on its parts in order, whatever the number of threads."""
    parts = block.split()
    if len(parts) < 2:
        return work(parts[0]) if parts else None
    # Each thread holds a copy of its part, so few parts get few threads.
    workers = min(_cores(), max(2, len(parts) // 16)) if threads and len(parts) >= 8 else 1
    if workers == 1:
        return reduce(merge, map(work, parts))
    from concurrent.futures import Future, ThreadPoolExecutor

    # A pool for each pass leaves no thread behind for a fork to lose, and a short queue lets Ctrl-C through.
    with one_blas_thread(), ThreadPoolExecutor(workers) as pool:

        def results() -> Iterator[T]:
            queue: deque[Future[T]] = deque()
            for part in parts:
                queue.append(pool.submit(work, part))
                if len(queue) > 2 * workers:
                    yield queue.popleft().result()
            while queue:
                yield queue.popleft().result()

        return reduce(merge, results())


def _cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")  # joblib and Dask set it in their workers
    return max(1, min(cores, int(limit))) if limit.isdecimal() else cores


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


_lock = threading.Lock()
_limits: list[Any] = []  # one for each running pass; the first remembers the user's setting


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keeps BLAS from starting threads under ours. The setting is global: the last to leave restores it."""
    with _lock:
        _limits.append(None if _limits else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            if limit := _limits.pop():
                limit.restore_original_limits()


def _forget_other_threads() -> None:
    global _lock
    _lock = threading.Lock()
    if _limits:
        _limits[0].restore_original_limits()
        _limits.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
