"""Spreadsheets: xlsx, and the other formats that fastexcel reads."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import fastexcel
import polars as pl

from regress.errors import InputError
from regress.inputs import listed
from regress.tables.delimited import decimal_fact, without_blank_rows
from regress.tables.layout import SAMPLE_ROWS, Row, find_layout, numeric_columns
from regress.tables.numbers import infer_notations
from regress.tables.table import Cells, Columns, Reading, Table


@dataclass(frozen=True)
class Sheet:
    frame: pl.DataFrame

    def read(self, columns: Sequence[int], as_text: Collection[int]) -> Cells:
        return Cells({j: self.frame.to_series(j) for j in columns}, self.frame["line"])


def open_workbook(path: Path, source: Path, reading: Reading) -> Table:
    try:
        book = fastexcel.read_excel(source.read_bytes())
        name = _choose_sheet(book, path, reading.sheet)
        frame = _load(book, name)
    except fastexcel.FastExcelError as error:
        raise InputError(f"{path} cannot be read as a workbook: {str(error).splitlines()[0]}") from None
    layout = find_layout(_rows(frame, reading.skip + SAMPLE_ROWS), path, "row", reading)
    sample = layout.sample()
    notations = infer_notations(sample, [f"{path}, column {n!r}" for n in layout.names], reading.decimal, ".")
    others = [other for other in book.sheet_names if other != name]
    return Table(
        Columns(path, layout.names, notations, "row"),
        (Sheet(frame.filter(pl.col("line") >= layout.body[0].line)),),
        bool(reading.stream),
        len(layout.names),
        layout.has_header,
        layout.unnamed,
        layout.row_labels,
        {"format": "workbook", "sheet": name} | decimal_fact(notations, sample),
        layout.skipped + ((f"other sheets: {listed(others)} (--sheet chooses)",) if others else ()),
    )


def _choose_sheet(book: fastexcel.ExcelReader, path: Path, wanted: str | None) -> str:
    """The sheet asked for, or else the first visible one that holds a table of numbers."""
    names = book.sheet_names
    if wanted is not None:
        for name in names:
            if name.casefold() == wanted.casefold():
                return name
        raise InputError(f"{path} has no sheet {wanted!r}; its sheets are {listed(names)}")
    for name in names if len(names) > 1 else ():
        sheet = book.load_sheet(name, header_row=None, n_rows=SAMPLE_ROWS, dtypes="string")
        if sheet.visible == "visible" and sheet.width > 1:
            rows = _rows(pl.DataFrame(sheet).with_row_index("line"), SAMPLE_ROWS)
            if len(rows) > 2 and numeric_columns(rows, sheet.width):
                return name
    return names[0]


def _load(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    """Every cell as text that keeps all the digits of a number, and the rows' numbers."""

    def load(kind: Literal["string", "float", "boolean"]) -> pl.DataFrame:
        return pl.DataFrame(book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind))

    texts = load("string")
    if texts.is_empty():
        return pl.DataFrame(schema={"line": pl.Int64})
    # Beside text such as 1,5 a true number 1.234 must not pass for 1234. Only true numbers read as booleans.
    commas = any(text.str.contains(r"^[-+]?[\d. ]*\d,\d+$").any() for text in texts)
    natives = load("boolean") if commas else None
    columns = []
    for text, numbers in zip(texts, load("float"), strict=True):
        rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)  # to 9 decimals
        exact = numbers.cast(pl.String).zip_with(rounded, text)
        if natives is not None:
            padded = exact.str.replace(r"^(-?\d+\.\d{3})$", "${1}0")
            exact = padded.zip_with(natives[text.name].is_not_null(), exact)
        if exact.count():
            columns.append(exact.alias(text.name))
    lines = pl.int_range(1, texts.height + 1, eager=True).alias("line")
    return without_blank_rows(pl.DataFrame([*columns, lines])) if columns else lines.clear().to_frame()


def _rows(frame: pl.DataFrame, count: int) -> list[Row]:
    head = frame.head(count)
    cells = head.drop("line").fill_null("").rows()
    return [row for row in map(Row, head["line"], cells) if row.filled]
