"""Predictions for a second file, whose columns are matched by name."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import IO, Any

import numpy as np
import polars as pl

from regress.errors import InputError, listed
from regress.rows import Array
from regress.tables.column import Column
from regress.tables.design import Dataset, Feature, complete_rows, matrices, rows_at_a_time
from regress.tables.roles import check_cells
from regress.tables.sources import run_here
from regress.tables.survey import Parsed, parse, require_plain_notation, survey, tally
from regress.tables.table import Table


@dataclass(frozen=True)
class Predicted:
    """One piece of the second file. `values` has the prediction and then any ends of its interval, and
    nulls where a feature is missing.
    """

    rows: pl.DataFrame
    values: pl.DataFrame


def match_features(dataset: Dataset, fitted: Table, new: Table) -> tuple[Feature, ...]:
    """The design's features, at their places in the new table."""
    design, columns = dataset.design, new.columns
    if fitted.has_header and not new.has_header:
        raise InputError(f"{columns.path} has no header, so its columns cannot be matched by name; add one")
    if not fitted.has_header and (not new.has_header or columns.match(design.features[0].name) is None):
        return _match_by_position(dataset, fitted, new)
    places = [columns.match(feature.name) for feature in design.features]
    absent = [
        f.name for f, j in zip(design.features, places, strict=True) if j is None or places.count(j) > 1
    ]
    if absent:
        raise InputError(f"{columns.path} lacks {listed(absent)}; {columns.listing}")
    return tuple(replace(f, column=j) for f, j in zip(design.features, places, strict=True) if j is not None)


def _match_by_position(dataset: Dataset, fitted: Table, new: Table) -> tuple[Feature, ...]:
    width, target = fitted.width, dataset.design.target.column
    why = f"{fitted.columns.path} has no header, so columns are matched by position: {new.columns.path} needs"
    if new.width not in (width, width - 1):
        raise InputError(f"{why} its {width} columns, or {width - 1} without the target, but has {new.width}")

    def place(column: int) -> int:
        return column - (new.width < width and column > target)

    if dataset.intercept_column:
        ones = place(fitted.columns.find(dataset.intercept_column))
        if not tally(parse(new.pieces[0], new.columns, [ones], ()))[ones].all_ones:
            raise InputError(f"{why} the column of ones too, as column {ones + 1}")
    return tuple(replace(feature, column=place(feature.column)) for feature in dataset.design.features)


def predict_table(
    table: Table, features: tuple[Feature, ...], predict: Callable[[Array], Any], names: Sequence[str]
) -> Iterator[Predicted]:
    """A prediction for each row, in the file's order, beside the row as it was written."""
    numeric = [feature.column for feature in features if feature.levels is None]
    columns = survey(table, numeric, (), run_here).table.columns if numeric else table.columns
    require_plain_notation(columns, numeric)
    every = range(table.width)
    while set(names) & set(columns.names):
        names = [name + "_" for name in names]
    for piece in table.pieces:
        parsed = parse(piece, columns, every, every)
        _check(parsed, table, features)
        complete = complete_rows(features, parsed)
        values = np.full((len(names), len(complete)), np.nan)
        if complete.any():
            parts = matrices(features, parsed, complete, rows_at_a_time(features))
            values[:, complete.to_numpy()] = np.hstack([np.atleast_2d(predict(X)) for X in parts])
        rows = pl.DataFrame({columns.names[j]: _as_written(parsed.columns[j]) for j in every})
        yield Predicted(rows, pl.DataFrame(dict(zip(names, values, strict=True)), nan_to_null=True))


def _as_written(column: Column) -> pl.Series:
    """The cells, with their numbers in the output's own notation."""
    if column.notation.decimal == "." or column.notation.doubt or len(column.word_rows()):
        return column.cells
    with_mark = column.cells.str.contains("[.,]").fill_null(False)
    return column.numbers.cast(pl.String).zip_with(with_mark, column.cells)


def _check(parsed: Parsed, table: Table, features: Iterable[Feature]) -> None:
    for feature in features:
        j = feature.column
        if feature.levels is None:
            check_cells(table.columns, j, tally(Parsed({j: parsed.columns[j]}, parsed.lines))[j])
        elif unseen := parsed.place(j, (~feature.values(parsed).is_in(feature.levels)).arg_true()):
            raise InputError(
                f"{table.columns.where(unseen[0], j)}: {unseen[1]!r} does not occur in the fitted rows,"
                f" which have {listed(feature.levels)}"
            )


def write_csv(predictions: Iterable[Predicted], file: IO[bytes], separator: str = ",") -> None:
    """Write the rows with their predictions. No cell can act as a formula in a spreadsheet."""
    for i, part in enumerate(predictions):
        frame = pl.DataFrame([*map(_inert, part.rows), *part.values])
        if i == 0:
            header = _inert(pl.Series(frame.columns)).to_frame().transpose()
            header.write_csv(file, separator=separator, include_header=False)
        frame.write_csv(file, separator=separator, include_header=False)


def _inert(cells: pl.Series) -> pl.Series:
    """A leading apostrophe tells a spreadsheet that the cell is text."""
    if cells.cast(pl.Float64, strict=False).null_count() == cells.null_count():
        return cells  # only numbers
    formula = (
        cells.str.contains(r"^\s*[-+=@].|^[\t\r]")
        & cells.str.strip_chars().cast(pl.Float64, strict=False).is_null()
    )
    return ("'" + cells).zip_with(formula.fill_null(False), cells).alias(cells.name)
