"""Where rows come from: anything that can be read again, block by block."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial, reduce, wraps
from typing import TYPE_CHECKING, Any, NamedTuple, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from derivations.blas import one_blas_thread
from derivations.processes import available_cores
from regress.convert import Columns, aligned, as_array, is_sparse
from regress.errors import InputError
from regress.threads import results_in_order

if TYPE_CHECKING:
    from concurrent.futures import Executor

Array = NDArray[np.float64]
T = TypeVar("T")
P = ParamSpec("P")

_SMALLEST_BLOCK = 2**16  # numbers; below this, Python's overhead shows
_LARGEST_BLOCK = 2**18  # numbers; above this, a block leaves the cache
_LEAST_PARTS = 6  # that repay starting threads
_WIDEST_ON_ONE_THREAD = 1024  # columns; a larger factorisation gains more from threads than the passes lose


class Block(NamedTuple):
    """Consecutive rows, of any real dtype and layout. `start` and `source` place them in error messages."""

    X: NDArray[Any]  # (rows, columns)
    y: NDArray[Any]  # (rows,) or (rows, targets)
    weights: NDArray[Any] | None = None
    start: int = 0
    source: str = ""
    position: int = 0  # among all the rows; the source fills it in

    def split(self) -> list[Block]:
        """Views of a size that suits the cache. It depends on the shape alone, so results repeat."""
        n, d = self.X.shape
        if n * (d + 2) <= _SMALLEST_BLOCK // 2 or is_sparse(self.X):  # A sparse X has loops of its own.
            return [self] if n else []
        size = _rows_in_a_part(n, d)
        if n <= size:
            return [self] if n else []
        return [self.part(slice(i, i + size)) for i in range(0, n, size)]

    def part(self, rows: slice) -> Block:
        X, y, weights, start, source, position = self
        weights = None if weights is None else weights[rows]
        return Block(X[rows], y[rows], weights, start + rows.start, source, position + rows.start)

    def checked(self, columns: int, targets: int | None, position: int) -> Block:
        """A source's block, converted as data in memory is, and held against the shape that was declared."""
        X, y, weights, start, source, _ = self
        X, y = as_array(X, "X"), as_array(y, "y")
        if X.size or y.size:
            X, y, weights = aligned(X, y, None if weights is None else as_array(weights, "weights"))
            if (shape := (X.shape[1], y.size // len(y))) != (columns, targets or 1):
                raise InputError(
                    f"a block has {shape[0]} columns and {shape[1]} targets, "
                    f"but its source declares columns={columns} and targets={targets}"
                )
        else:
            X = np.empty((0, columns))
        return Block(X, y, weights, start if start or source else position, source, position)


def _rows_in_a_part(n: int, d: int) -> int:
    numbers = min(max(n * d // 64, _SMALLEST_BLOCK), _LARGEST_BLOCK)
    worth_a_gram = min(4 * d, 2048, n // 64 if n >= 64 * d else n)  # rows that repay merging d² numbers
    size = max(numbers // (d + 2), worth_a_gram, 64) // 64 * 64
    return size | 64  # a large power of two as a stride would crowd a few lines of the cache


class Piece(NamedTuple):
    """A block as the arithmetic wants it: float64, with its powers, and without rows of weight zero."""

    X: Array  # (rows, terms)
    low: Array | None  # the terms are exactly X + low
    Y: Array  # (rows, targets)
    weights: Array | None
    block: Block  # as it was read

    @property
    def sparse(self) -> Any:
        """X if it is a `sparse.matrix.Sparse`, which holds its own `low`, and otherwise None."""
        return None if isinstance(self.X, np.ndarray) else self.X

    def take(self, rows: Any) -> Piece:
        X, low, Y, weights, block = self
        return Piece(
            X[rows],
            None if low is None else low[rows],
            Y[rows],
            None if weights is None else weights[rows],
            block,
        )

    def parts(self) -> Iterator[Piece]:
        """Runs of rows few enough for a dense result with an entry for each row and term."""
        if self.sparse is None:
            yield self
        else:
            step = max(64, 8 * _LARGEST_BLOCK // self.X.shape[1])
            yield from (self.take(slice(i, i + step)) for i in range(0, len(self.Y), step))


def by_parts(work: Callable[[Piece], T], merge: Callable[[T, T], T], piece: Piece) -> T:
    return reduce(merge, map(work, piece.parts()))


class Rows(ABC):
    """A table that solvers pass over several times. Give one to a solver as X, and leave out y."""

    columns: int
    names: tuple[str, ...] | None = None
    targets: int | None = None  # None when y is a vector
    stored = False  # The rows cannot change unnoticed between passes, as when they lie in memory.

    @abstractmethod
    def reduce(self, work: Callable[[Block], T], merge: Callable[[T, T], T]) -> T | None:
        """Merges `work` of every block, in order; None if there are no rows. Both functions must pickle."""

    def numbered(self) -> Rows:
        """The same rows, in blocks that know their `position`."""
        return self


@dataclass
class Arrays(Rows):
    """Arrays in memory or mapped from a file. The block's X may be `Columns`, until `dense` is applied."""

    block: Block
    columns: int
    names: tuple[str, ...] | None = None
    targets: int | None = None
    stored = True

    def reduce(self, work: Callable[[Block], T], merge: Callable[[T, T], T]) -> T | None:
        lazy = isinstance(self.block.X, Columns)
        return reduce_block(self.block, partial(_after, dense, work) if lazy else work, merge)


def dense(block: Block) -> Block:
    return block if is_sparse(block.X) else block._replace(X=np.asarray(block.X))


@dataclass
class Stream(Rows):
    """Blocks of any size from `read()`, which must give the same rows each time that it is called."""

    read: Callable[[], Iterable[Block]]
    columns: int
    names: tuple[str, ...] | None = None
    targets: int | None = None

    def reduce(self, work: Callable[[Block], T], merge: Callable[[T, T], T]) -> T | None:
        total, position = None, 0
        for block in self.read():
            block = block.checked(self.columns, self.targets, position)
            total = merge_present(merge, total, reduce_block(block, work, merge))
            position += len(block.y)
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
    _keep_freed_blocks()
    # Runs of parts keep the main thread asleep. They are short, so that Ctrl-C gets through.
    length = min(max(len(parts) // 16, 1), 8) if block.X.shape[1] <= 256 else 1
    runs = [parts[i : i + length] for i in range(0, len(parts), length)]

    def on_run(run: list[Block]) -> T:
        return reduce(merge, map(work, run))

    # Each thread holds a copy of its part, so few parts get few threads.
    workers = max(2, len(parts) // 16) if threads and len(parts) >= _LEAST_PARTS else 1
    return in_order([partial(on_run, run) for run in runs], merge, workers)


@cache
def _keep_freed_blocks() -> None:
    """glibc keeps freed memory up to twice the largest array yet freed, and returns the rest to the system.

    A pass that frees two copies of each block would spend most of its time on faulting them in again.
    """
    np.empty(8 * _LARGEST_BLOCK)


def in_order(jobs: Sequence[Callable[[], T]], merge: Callable[[T, T], T], workers: int) -> T:
    """Merges the jobs' results in order, running them on up to so many threads."""
    if workers == 1 or (workers := min(_cores(), workers)) == 1:
        return reduce(merge, (job() for job in jobs))
    with (
        one_blas_thread(),
        _threads(workers) as pool,
        closing(results_in_order(pool, jobs, workers + 1)) as results,
    ):
        return reduce(merge, results)


_pool: ContextVar[tuple[Executor, int] | None] = ContextVar("pool", default=None)


@contextmanager
def _threads(count: int) -> Iterator[Executor]:
    """The passes of one fit share their threads, and none is left behind for a fork to lose."""
    from concurrent.futures import ThreadPoolExecutor

    if (shared := _pool.get()) and shared[1] == count:
        yield shared[0]
        return
    with ThreadPoolExecutor(count) as pool:
        token = _pool.set((pool, count))
        try:
            yield pool
        finally:
            _pool.reset(token)


def _cores() -> int:
    cores = available_cores()
    limit = os.environ.get("OMP_NUM_THREADS", "")  # joblib and Dask set it in their workers
    return max(1, min(cores, int(limit))) if limit.isdecimal() else cores


@contextmanager
def own_threads(blas_asleep: bool = True) -> Iterator[None]:
    """The passes inside share one set of threads."""
    _keep_freed_blocks()
    with _threads(_cores()), one_blas_thread() if blas_asleep else nullcontext():
        yield


def on_own_threads(solver: Callable[P, T]) -> Callable[P, T]:
    """For a solver whose passes over large, tall X run on our threads: keeps BLAS's asleep in between.

    After even a small factorisation they spin for a tenth of a second, and take the cores from the next pass.
    """

    @wraps(solver)
    def wrapped(*arguments: P.args, **keywords: P.kwargs) -> T:
        shape: Any = getattr(arguments[0] if arguments else keywords.get("X"), "shape", ())
        n, d = shape if len(shape) == 2 and isinstance(shape[0], int) else (0, 0)
        if n * d < _LEAST_PARTS * _SMALLEST_BLOCK:
            return solver(*arguments, **keywords)
        is_tall = d <= _WIDEST_ON_ONE_THREAD and n > (_LEAST_PARTS - 1) * _rows_in_a_part(n, d)
        with own_threads(blas_asleep=is_tall):
            return solver(*arguments, **keywords)

    return wrapped


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _pool.set(None))
