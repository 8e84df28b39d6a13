"""Spreadsheets: xlsx, and the other formats that fastexcel reads."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Literal

import fastexcel
import polars as pl

from regress.errors import InputError, listed
from regress.tables.layout import find_layout, passed_over
from regress.tables.numbers import Evidence
from regress.tables.rows import SAMPLE_ROWS, Row, Shape
from regress.tables.table import Cells, Columns, Reading, Table
from regress.tables.text import without_blank_rows


@dataclass(frozen=True)
class Sheet:
    frame: pl.DataFrame

    def read(self, columns: Sequence[int], as_text: Collection[int]) -> Cells:
        return Cells({j: self.frame.to_series(j) for j in columns}, self.frame["line"])


def open_workbook(path: Path, source: Path, reading: Reading) -> Table:
    try:
        book = fastexcel.read_excel(_without_unknown_values(source.read_bytes()))
        name = _choose_sheet(book, path, reading.sheet)
        frame, commas = _load(book, name)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} cannot be read as a workbook: {str(error).splitlines()[0]}") from None
    layout = find_layout(_rows(frame.head(reading.skip + SAMPLE_ROWS)), path, "row", reading)
    evidence = Evidence(layout.sample(), reading.decimal, is_sure=not commas, missing=reading.missing)
    body = frame.filter(pl.col("line") >= layout.body[0].line)
    notes = list(takewhile(layout.is_footnote, reversed(_rows(body[1:].tail(SAMPLE_ROWS)))))[::-1]
    skipped = layout.skipped + passed_over(notes, "row", "below")
    others = [other for other in book.sheet_names if other != name]
    return Table(
        Columns(path, layout.names, evidence.notations(), "row"),
        evidence,
        (Sheet(body.filter(pl.col("line") < notes[0].line) if notes else body),),
        bool(reading.stream),
        len(layout.names),
        layout.has_header,
        layout.unnamed,
        layout.row_labels,
        {"format": "workbook", "sheet": name},
        skipped + ((f"other sheets: {listed(others)} (--sheet chooses)",) if others else ()),
    )


def _without_unknown_values(content: bytes) -> bytes:
    """An xlsx file without its error values, some of which fastexcel refuses, and without the zeros that
    stand in for the results of formulas until a spreadsheet program has worked them out.
    """
    if not content.startswith(b"PK"):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    unknown = [rb' t="e"((?:(?!</c>|<v>).)*)<v>#[^<]*</v>']
    if b'fullCalcOnLoad="1"' in parts.get("xl/workbook.xml", b""):
        unknown.append(rb"(</f>)<v>0</v>")
    changes = 0
    for name in parts:
        for pattern in unknown if name.startswith("xl/worksheets/") else ():
            parts[name], count = re.subn(pattern, rb"\1", parts[name])
            changes += count
    if not changes:
        return content
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return copy.getvalue()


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
            rows = _rows(pl.DataFrame(sheet).with_row_index("line"))
            if len(rows) > 2 and Shape.of(rows).numeric:
                return name
    return names[0]


def _load(book: fastexcel.ExcelReader, name: str) -> tuple[pl.DataFrame, bool]:
    """Every cell as text that keeps all the digits of a number, and the rows' numbers; and whether any
    text is a number with a comma.
    """

    def load(kind: Literal["string", "float", "boolean"]) -> pl.DataFrame:
        return pl.DataFrame(book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind))

    texts = load("string")
    if texts.is_empty():
        return pl.DataFrame(schema={"line": pl.Int64}), False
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
    frame = without_blank_rows(pl.DataFrame([*columns, lines])) if columns else lines.clear().to_frame()
    return frame, commas


def _rows(frame: pl.DataFrame) -> list[Row]:
    cells = frame.drop("line").fill_null("").rows()
    return [row for row in map(Row, frame["line"], cells) if row.filled]
