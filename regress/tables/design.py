"""The features that a table's columns became, and the matrix that they make of its rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from regress.rows import Array
from regress.tables.survey import Parsed

Load = Callable[[], Parsed]


@dataclass(frozen=True)
class Feature:
    column: int
    name: str
    levels: tuple[str, ...] | None = None  # None for a column of numbers
    has_baseline: bool = True  # the first level then has no indicator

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

    @property
    def used(self) -> list[Feature]:
        return [*self.features, self.target, *([self.weights] if self.weights else [])]


@dataclass(frozen=True)
class Dataset:
    """A table that is ready to fit, and an account of all that was done to it."""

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


def matrix(features: Sequence[Feature], parsed: Parsed) -> pl.DataFrame:
    """The features of a piece's rows, with null where a value is missing."""
    parts = []
    for feature in features:
        values = feature.values(parsed)
        if feature.levels is None:
            parts.append(values.alias(feature.name))
        else:
            codes = values.cast(pl.Enum(feature.levels), strict=False)
            for level, name in zip(feature.indicated, feature.names, strict=True):
                parts.append((codes == level).cast(pl.Float64).alias(name))
    return pl.DataFrame(parts)


def complete_rows(features: Sequence[Feature], parsed: Parsed) -> pl.Series:
    complete = pl.repeat(True, len(parsed.lines), eager=True)
    for feature in features:
        if (values := feature.values(parsed)).has_nulls():
            complete &= values.is_not_null()
    return complete


def encode(design: Design, load: Load) -> tuple[pl.DataFrame, Array, Array | None]:
    """X, y and the weights of a piece's complete rows."""
    parsed = load()
    complete = complete_rows(design.used, parsed)
    X, y = matrix(design.features, parsed), design.target.values(parsed)
    weights = design.weights.values(parsed).filter(complete).to_numpy() if design.weights else None
    if not complete.all():
        X, y = X.filter(complete), y.filter(complete)
    return X, y.to_numpy(), weights
