"""Parquet files."""

import json
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from regress.errors import InputError
from regress.tables import table
from regress.tables.layout import INDEX_NAME
from regress.tables.numbers import Evidence
from regress.tables.table import Cells, Columns, Reading, Table, require_narrow

# Otherwise polars cannot open a file that has a time zone such as +05:30. No time is ever fitted.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")


@dataclass(frozen=True)
class ParquetPiece:
    path: Path
    source: Path
    start: int
    stop: int

    def read(self, columns: Sequence[int], as_text: Collection[int]) -> Cells:
        with _scanning(self.path, self.source) as scan:
            kinds = scan.collect_schema().dtypes()
            cells = [_cells(pl.nth(j), kinds[j], j in as_text).alias(str(j)) for j in columns]
            frame = scan.slice(self.start, self.stop - self.start).select(cells).collect()
        lines = pl.int_range(self.start + 1, self.stop + 1, eager=True)
        return Cells(dict(zip(columns, frame, strict=True)), lines)


def open_parquet(path: Path, source: Path, reading: Reading) -> Table:
    with _scanning(path, source) as scan:
        schema, height = scan.collect_schema(), scan.select(pl.len()).collect().item()
        pandas = json.loads(pl.read_parquet_metadata(source).get("pandas", "{}"))
    names = tuple(schema)
    if not height or not names:
        raise InputError(f"{path} has no rows of data")
    require_narrow(path, len(names))
    evidence = Evidence([()] * len(names), reading.decimal, is_sure=True, missing=reading.missing)
    streamed = reading.streams(8 * height * len(names))
    step = max(1, table.PIECE_BYTES // (8 * len(names))) if streamed else height
    pieces = [
        ParquetPiece(path, source, start, min(start + step, height)) for start in range(0, height, step)
    ]
    return Table(
        Columns(path, names, evidence.notations(), "row"),
        evidence,
        tuple(pieces),
        streamed,
        len(names),
        True,
        frozenset(),
        frozenset(j for j, name in enumerate(names) if not name or INDEX_NAME.fullmatch(name)),
        {"format": "Parquet"},
        levels=_stored_levels(source, schema, pandas.get("columns", ())),
        index=frozenset(j for j, name in enumerate(names) if name in pandas.get("index_columns", ())),
    )


def _stored_levels(source: Path, schema: pl.Schema, described: Sequence[Any]) -> dict[int, Sequence[str]]:
    """The levels of each column of categories, in order. Those of numbers are stored with no order."""
    declared = {
        column.get("field_name") for column in described if column.get("pandas_type") == "categorical"
    }
    levels: dict[int, Sequence[str]] = {}
    for j, (name, kind) in enumerate(schema.items()):
        if isinstance(kind, pl.Enum):
            levels[j] = kind.categories.to_list()
        elif kind == pl.Categorical:
            from pyarrow.parquet import ParquetFile  # polars does not keep the order

            with ParquetFile(source, read_dictionary=[name]) as file:
                levels[j] = next(file.iter_batches(1, columns=[name])).column(0).dictionary.to_pylist()
        elif name in declared:
            levels[j] = ()
    return levels


def _cells(column: pl.Expr, kind: pl.DataType, as_text: bool) -> pl.Expr:
    if kind.is_numeric() and not as_text:
        return column.cast(pl.Float64)
    if kind.is_float():
        return column.cast(pl.Float64).cast(pl.String)  # the digits of float32 would name another number
    if kind == pl.Duration:
        return _cells(column.dt.total_seconds(fractional=True), pl.Float64(), as_text)
    if isinstance(kind, pl.Datetime) and kind.time_zone:
        return column.to_physical().cast(pl.Datetime(kind.time_unit)).cast(pl.String)
    if kind.is_numeric() or kind.is_temporal() or kind in (pl.String, pl.Boolean, pl.Categorical, pl.Enum):
        return column.cast(pl.String)
    return pl.when(column.is_null()).then(pl.lit(""))  # nothing here can be fitted


@contextmanager
def _scanning(path: Path, source: Path) -> Iterator[pl.LazyFrame]:
    try:
        yield pl.scan_parquet(source.resolve(), glob=False, hive_partitioning=False)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path} cannot be read as Parquet: {str(error).splitlines()[0]}") from None
