"""A dataset in the form that solvers take: arrays, a stream of blocks, or partitions on a Dask cluster."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import accumulate
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from regress.rows import Arrays, Block, Rows, Stream
from regress.tables.design import Dataset, Design, complete_rows, encode, rows_at_a_time
from regress.tables.survey import Load
from regress.threads import results_in_order

_WIDEST_IN_PLACE = 100  # columns; with more, a part has too few rows to repay slicing each

T = TypeVar("T")
Tick = Callable[[int, int], None]  # pieces done, and pieces in all


def _unwatched(done: int, total: int) -> None:
    pass


def run_here(jobs: Sequence[Callable[[], T]], tick: Tick = _unwatched) -> Iterator[T]:
    """The jobs' results in order. One job runs ahead, so that reading overlaps arithmetic."""
    if len(jobs) == 1:
        yield jobs[0]()
        return
    with ThreadPoolExecutor(1) as pool:
        for done, result in enumerate(results_in_order(pool, jobs, 1), 1):
            tick(done, len(jobs))
            yield result


def run_on_dask(jobs: Sequence[Callable[[], T]]) -> Iterable[T]:
    from dask.base import compute
    from dask.delayed import delayed

    return list(compute(*(delayed(job, pure=False, traverse=False)() for job in jobs)))


def _pieces(dataset: Dataset) -> list[tuple[Load, int, int]]:
    """Each piece that has rows to fit, with the count of such rows before it and in it."""
    pieces = zip(dataset.loads, dataset.piece_rows, accumulate(dataset.piece_rows), strict=True)
    return [(load, end - rows, rows) for load, rows, end in pieces if rows]


def _one_block(design: Design, load: Load, start: int, rows: int) -> Block:
    return next(encode(design, load(), start, rows))


def blocks(dataset: Dataset, tick: Tick = _unwatched) -> Iterator[Block]:
    """One pass over the rows, in blocks of bounded size."""
    pieces, step = _pieces(dataset), rows_at_a_time(dataset.design.features)
    for parsed, (_, start, _) in zip(run_here([load for load, _, _ in pieces], tick), pieces, strict=True):
        yield from encode(dataset.design, parsed, start, step)
    dataset.table.require_unchanged()


def as_stream(dataset: Dataset, tick: Tick) -> Rows:
    names = tuple(dataset.design.names)
    stream = Stream(partial(blocks, dataset, tick), len(names), names)
    stream.stored = True  # `blocks` watches the file, which is cheaper than hashing its rows
    return stream


def as_partitions(dataset: Dataset) -> Rows:
    from regress.distributed import Partitions

    names = tuple(dataset.design.names)
    return Partitions(
        [partial(_one_block, dataset.design, *piece) for piece in _pieces(dataset)], len(names), names
    )


def as_arrays(dataset: Dataset, by_blocks: bool) -> Rows:
    """All rows of a table that is one piece. If the solver reads `by_blocks`, they are not copied."""
    names, [(load, start, rows)] = tuple(dataset.design.names), _pieces(dataset)
    in_place = by_blocks and len(names) <= _WIDEST_IN_PLACE
    return Arrays(next(encode(dataset.design, load(), start, rows, in_place)), len(names), names)


def as_mapped(dataset: Dataset, tick: Tick) -> Rows:
    """All rows in a temporary file that is mapped into memory, for solvers that pick rows at will."""
    names, y = tuple(dataset.design.names), np.empty(dataset.rows)
    weights = np.empty(dataset.rows) if dataset.design.weights else None
    with tempfile.TemporaryFile() as file:
        for block in blocks(dataset, tick):
            file.write(np.ascontiguousarray(block.X).data)
            rows = slice(block.start, block.start + len(block.y))
            y[rows] = block.y
            if weights is not None:
                weights[rows] = block.weights
        file.flush()
        X = np.memmap(file, np.float64, "r", shape=(dataset.rows, len(names)))
    return Arrays(Block(X, y, weights), len(names), names)


def sample(dataset: Dataset, most: int) -> Block:
    """About `most` rows, drawn from the whole file, or all of them if there are no more."""
    random, parts = np.random.default_rng(0), []
    for X, y, weights, *_ in blocks(dataset):
        count = min(len(y), -(-most * len(y) // dataset.rows))
        kept = np.sort(random.choice(len(y), count, replace=False))
        parts.append((X[kept], y[kept], np.ones(count) if weights is None else weights[kept]))
    X, y, weights = map(np.concatenate, zip(*parts, strict=True))
    return Block(X, y, weights if dataset.design.weights else None)


def lines_and_labels(
    dataset: Dataset, positions: Sequence[int]
) -> tuple[NDArray[np.int64], dict[int, str | None]]:
    """The line of every row that is fitted; and for some of them, the name in the first column, if any."""
    lines, labels = [], dict[int, str | None].fromkeys(positions)
    is_free = all(feature.column for feature in dataset.design.used)
    for load, start, rows in _pieces(dataset):
        parsed = load()
        kept = complete_rows(dataset.design.used, parsed).arg_true()
        lines.append(parsed.lines.gather(kept).to_numpy())
        is_named = is_free and (0 in dataset.table.row_labels or not parsed.columns[0].numbers.count())
        for i in labels if is_named else ():
            if start <= i < start + rows:
                labels[i] = parsed.columns[0].levels[kept[i - start]]
    return np.concatenate(lines), labels
