"""Deals rows out to the folds of cross-validation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regress.arithmetic.loops import Indices
from regress.errors import InputError
from regress.inputs import Data, whole_number
from regress.rows import Arrays, Block, Piece
from regress.solvers.reduced import Reduced, from_rows

_MOST_FOLDS = 10_000


@dataclass(frozen=True)
class Split:
    """Which fold each row is in. For streams that follows from its position, so nothing is stored."""

    count: int
    seed: int
    labels: Indices | None = None

    def at(self, positions: Indices) -> Indices:
        if self.labels is not None:
            return self.labels[positions]
        # Each run of `count` rows goes to the folds in turn, starting from a Fibonacci hash of its number.
        mixed = (positions // self.count).astype(np.uint64) + np.uint64(hash((self.seed, 1)) % 2**64)
        for _ in range(2):
            mixed *= np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(32)
        return (positions + (mixed % np.uint64(self.count)).astype(np.intp)) % self.count

    def of(self, block: Block) -> Indices:
        return self.at(block.position + np.arange(len(block.y)))

    def parts(self, piece: Piece) -> Iterator[tuple[int, Piece]]:
        block = piece.block
        labels = self.of(block) if block.weights is None else self.of(block)[block.weights > 0]
        for fold in np.flatnonzero(np.bincount(labels)).tolist():
            yield fold, piece.take(np.flatnonzero(labels == fold))

    def without(self, fold: int, block: Block) -> Block:
        kept = self.of(block) != fold
        return Block(block.X[kept], block.y[kept], None if block.weights is None else block.weights[kept])


def split_rows(data: Data, folds: Any, seed: int) -> Split:
    block = data.rows.block if isinstance(data.rows, Arrays) else None
    if np.ndim(folds) == 0:
        split = Split(whole_number(folds, "folds", 2, _MOST_FOLDS), seed)
        if block is None:
            return split
        split = replace(split, count=min(split.count, max(len(block.y), 2)))
        if block.weights is None:
            return split
        # Rows of weight zero must not change the others' folds.
        return replace(split, labels=split.at(np.maximum(np.cumsum(block.weights > 0) - 1, 0)))
    if block is None or np.shape(folds) != (len(block.y),):
        raise InputError("folds must be a number or, for data in memory, one label for each row")
    names, labels = np.unique(np.asarray(folds), return_inverse=True)
    return Split(len(names), seed, labels)


def training_sets(data: Data, split: Split, target: int = 0) -> Iterator[tuple[int, Reduced]]:
    """Each fold of data in memory, and the problem on a copy of the other rows."""
    assert isinstance(data.rows, Arrays)
    rows, weights = data.rows, data.rows.block.weights
    labels = split.of(rows.block) if weights is None else split.of(rows.block)[weights > 0]
    require_two(len(np.unique(labels)), len(labels))
    for fold in np.unique(labels).tolist():
        others = replace(rows, block=split.without(fold, rows.block))
        yield fold, from_rows(replace(data, rows=others), target)


def require_two(count: int, rows: int) -> None:
    if count < 2:
        there = "there is 1 sample" if rows == 1 else "all the rows are in one"
        raise InputError(f"cross-validation needs rows in at least 2 folds, and {there}")
