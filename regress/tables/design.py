"""The features that a table's columns became, and the matrix that they make of its rows."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl

from regress.convert import Columns
from regress.rows import Array, Block
from regress.tables import table
from regress.tables.survey import Load, Parsed


@dataclass(frozen=True)
class Feature:
    column: int
    name: str
    levels: tuple[str, ...] | None = None  # None for a column of numbers
    has_baseline: bool = True  # the first level then has no indicator
    has_powers: bool = False  # those of an indicator would be the indicator again

    @property
    def indicated(self) -> tuple[str, ...]:
        levels = self.levels or ()
        return levels[1:] if self.has_baseline else levels

    @property
    def names(self) -> list[str]:
        return [self.name] if self.levels is None else [f"{self.name}={level}" for level in self.indicated]

    def values(self, parsed: Parsed) -> pl.Series:
        column = parsed.columns[self.column]
        return column.numbers if self.levels is None else column.levels


@dataclass(frozen=True)
class Design:
    features: tuple[Feature, ...]
    target: Feature
    weights: Feature | None

    @property
    def names(self) -> list[str]:
        return [name for feature in self.features for name in feature.names]

    def degrees(self, degree: int) -> list[int]:
        """For each column of the matrix."""
        return [degree if feature.has_powers else 1 for feature in self.features for _ in feature.names]

    @property
    def used(self) -> list[Feature]:
        return [*self.features, self.target, *([self.weights] if self.weights else [])]


@dataclass(frozen=True)
class Dataset:
    """A table that is ready to fit, and an account of all that was done to it."""

    table: table.Table
    design: Design
    loads: tuple[Load, ...]
    piece_rows: tuple[int, ...]  # rows used, piece by piece
    rows_read: int
    missing: dict[str, int]  # empty cells by column
    dropped_lines: tuple[int, ...]  # the first few
    left_out: dict[str, str]  # column, and the reason
    intercept_column: str | None

    @property
    def rows(self) -> int:
        return sum(self.piece_rows)

    @property
    def size(self) -> int:
        """Of the matrix of features, in bytes."""
        return 8 * self.rows * len(self.design.names)


def complete_rows(features: Sequence[Feature], parsed: Parsed) -> pl.Series:
    complete = pl.repeat(True, len(parsed.lines), eager=True)
    for feature in features:
        if (values := feature.values(parsed)).has_nulls():
            complete &= values.is_not_null()
    return complete


class _Chunks:
    """A series as the arrays that polars parsed it into. They are far quicker to slice than it is."""

    def __init__(self, series: pl.Series) -> None:
        self.arrays = [chunk.to_numpy() for chunk in series.get_chunks()]
        self.starts = [0, *accumulate(map(len, self.arrays))]

    def __getitem__(self, rows: slice) -> Array:
        first, last = bisect_right(self.starts, rows.start) - 1, bisect_left(self.starts, rows.stop)
        parts = [
            self.arrays[k][max(rows.start - self.starts[k], 0) : rows.stop - self.starts[k]]
            for k in range(first, last)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


def matrices(
    features: Sequence[Feature], parsed: Parsed, kept: pl.Series, step: int, in_place: bool = False
) -> Iterator[Any]:
    """The features of the kept rows, `step` rows at a time, since indicators can dwarf the file.

    With `in_place`, they come as `Columns` and are not copied.
    """
    columns = [_kept(feature.values(parsed), kept) for feature in features]
    for start in range(0, len(columns[0]), step):
        parts = []
        for feature, column in zip(features, columns, strict=True):
            values = column.slice(start, step)
            if feature.levels is None:
                parts.append(values)
            else:
                codes = values.cast(pl.Enum(feature.levels)).rechunk()
                parts += [codes == level for level in feature.indicated]
        matrix = Columns([_Chunks(part) for part in parts], range(len(parts[0])))
        yield matrix if in_place else np.asarray(matrix)


def rows_at_a_time(features: Sequence[Feature]) -> int:
    return max(1, table.PIECE_BYTES // (8 * sum(len(feature.names) for feature in features)))


def encode(design: Design, parsed: Parsed, start: int, step: int, in_place: bool = False) -> Iterator[Block]:
    """A piece's complete rows. `start` counts those of earlier pieces: a row's place decides its fold."""
    complete = complete_rows(design.used, parsed)
    y = _kept(design.target.values(parsed), complete).to_numpy()
    weights = _kept(design.weights.values(parsed), complete).to_numpy() if design.weights else None
    for i, X in enumerate(matrices(design.features, parsed, complete, step, in_place)):
        rows = slice(i * step, (i + 1) * step)
        yield Block(X, y[rows], None if weights is None else weights[rows], start + rows.start)


def _kept(values: pl.Series, kept: pl.Series) -> pl.Series:
    return values if kept.all() else values.filter(kept)
