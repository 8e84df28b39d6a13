"""The features that a table's columns became, and the matrix that they make of its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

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
        return (self.levels or ())[self.has_baseline :]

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


def matrices(features: Sequence[Feature], parsed: Parsed, kept: pl.Series, step: int) -> Iterator[Array]:
    """The features of the kept rows, `step` rows at a time, since indicators can dwarf the file."""
    columns = [_kept(feature.values(parsed), kept) for feature in features]
    for start in range(0, len(columns[0]), step):
        parts = []
        for feature, column in zip(features, columns, strict=True):
            values = column.slice(start, step)
            if feature.levels is None:
                parts.append(values.alias(feature.name))
            else:
                codes = values.cast(pl.Enum(feature.levels))
                for level, name in zip(feature.indicated, feature.names, strict=True):
                    parts.append((codes == level).cast(pl.Float64).alias(name))
        yield pl.DataFrame(parts).to_numpy(order="fortran")


def rows_at_a_time(features: Sequence[Feature]) -> int:
    return max(1, table.PIECE_BYTES // (8 * sum(len(feature.names) for feature in features)))


def encode(design: Design, parsed: Parsed, start: int, step: int) -> Iterator[Block]:
    """A piece's complete rows. `start` counts those of earlier pieces: a row's place decides its fold."""
    complete = complete_rows(design.used, parsed)
    y = _kept(design.target.values(parsed), complete).to_numpy()
    weights = _kept(design.weights.values(parsed), complete).to_numpy() if design.weights else None
    for i, X in enumerate(matrices(design.features, parsed, complete, step)):
        rows = slice(i * step, (i + 1) * step)
        yield Block(X, y[rows], None if weights is None else weights[rows], start + rows.start)


def _kept(values: pl.Series, kept: pl.Series) -> pl.Series:
    return values if kept.all() else values.filter(kept)
