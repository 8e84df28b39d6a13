"""What each column holds. A piece gives a tally, and tallies merge, so the file need not fit in memory."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from regress.tables.numbers import MISSING, NO_NUMBER, Notation, plain_numbers, to_numbers
from regress.tables.table import Columns, Piece

MOST_LEVELS = 1000
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"(?i)^(?:\d{4}[-/.年]\d{1,2}[-/.月]\d{1,2}|\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}"
    r"|\d{4}-(?:0\d|1[0-2])$|\d{1,2}:\d\d"
    rf"|(?:\w{{3}},? )?(?:\d{{1,2}}[-. ]+{_MONTH}|{_MONTH}[-. ]+\d{{1,2}})[-., ]+\d{{2,4}}"
    rf"|{_MONTH}[- ]\d{{4}}$)"
)
# A number dressed up, as in 12 kg, 45%, (300), USD 5 or 1.0D+03. Ordinals are left to be categories.
_QUANTITY = r"^(?:[^\w]{0,3}|[A-Z]{1,3}[ $]|Rs?\.? ?)\d[\d.,'’ ]*(?:[dD][-+]?\d+|\D{0,12}[23]?)$"
_ORDINAL = r"^\d+(?:st|nd|rd|th)\b"
_TOTAL = r"(?i)^(?:(?:grand )?totals?|sum|summe|gesamt|average|mean|合计|总计|итого):?$"

Place = tuple[int, str]  # a line, and the cell on it


@dataclass(frozen=True)
class Column:
    """One column of one piece, both as numbers and as words."""

    cells: pl.Series
    notation: Notation

    @cached_property
    def text(self) -> pl.Series:
        """The cells without surrounding space, and null where a value is missing."""
        text = self.cells.cast(pl.String).str.strip_chars()
        return text.set(text.str.to_lowercase().is_in(MISSING).fill_null(False), None)

    @cached_property
    def numbers(self) -> pl.Series:
        if self.cells.dtype == pl.String:
            numbers = plain_numbers(self.cells, self.notation)
            if numbers.null_count() > self.cells.null_count():
                numbers = to_numbers(self.text, self.notation)
            return numbers.fill_nan(None)
        return self.cells if self.plainly_finite else self.cells.fill_nan(None)

    @cached_property
    def plainly_finite(self) -> bool:
        """One quick pass rules out NaN and infinity in a column that was parsed straight to floats."""
        return self.cells.dtype == pl.Float64 and math.isfinite(self.cells.sum())

    @cached_property
    def levels(self) -> pl.Series:
        return self.text.str.normalize("NFC").str.replace(r"^(-?\d+)\.0+$", "${1}")

    def word_rows(self) -> pl.Series:
        """The rows that hold neither a number nor a sign for a missing one."""
        if self.cells.dtype != pl.String or not self.numbers.has_nulls():
            return pl.Series(dtype=pl.UInt32)
        return (self.numbers.is_null() & ~self.text.str.to_lowercase().is_in(NO_NUMBER)).arg_true()


@dataclass(frozen=True)
class Parsed:
    columns: dict[int, Column]
    lines: pl.Series

    def place(self, column: int, rows: pl.Series) -> Place | None:
        """The first of these rows, for a message."""
        return (self.lines[rows[0]], str(self.columns[column].cells[rows[0]]).strip()) if len(rows) else None


def parse(piece: Piece, columns: Columns, wanted: Sequence[int], as_text: Collection[int]) -> Parsed:
    cells = piece.read(wanted, as_text)
    return Parsed({j: Column(cells.columns[j], columns.notations[j]) for j in wanted}, cells.lines)


@dataclass(frozen=True)
class Tally:
    rows: int = 0
    numbers: int = 0
    words: int = 0
    dates: int = 0
    quantities: int = 0
    distinct: int = 0  # words, counted piece by piece
    levels: frozenset[str] = frozenset()  # a few more than MOST_LEVELS at most
    all_ones: bool = True
    first_number: Place | None = None
    first_word: Place | None = None
    first_infinite: Place | None = None
    total: Place | None = None  # the last row, if it is labelled as a sum

    @property
    def filled(self) -> int:
        return self.numbers + self.words

    def __add__(self, later: "Tally") -> "Tally":
        return Tally(
            self.rows + later.rows,
            self.numbers + later.numbers,
            self.words + later.words,
            self.dates + later.dates,
            self.quantities + later.quantities,
            self.distinct + later.distinct,
            self.levels | later.levels if len(self.levels) <= MOST_LEVELS else self.levels,
            self.all_ones and later.all_ones,
            self.first_number or later.first_number,
            self.first_word or later.first_word,
            self.first_infinite or later.first_infinite,
            later.total if later.rows else self.total,
        )


def tally(parsed: Parsed) -> dict[int, Tally]:
    return {j: _tally(parsed, j) for j in parsed.columns}


def _tally(parsed: Parsed, j: int) -> Tally:
    column = parsed.columns[j]
    numbers, rows = column.numbers, column.word_rows()
    if numbers.is_empty():
        return Tally()
    first = numbers.is_not_null().arg_true() if numbers[0] is None else pl.Series([0])
    counted = Tally(
        rows=len(numbers),
        numbers=numbers.count(),
        all_ones=numbers[0] == 1 and not numbers.has_nulls() and bool((numbers == 1).all()),
        first_number=parsed.place(j, first),
        first_infinite=None if column.plainly_finite else parsed.place(j, numbers.is_infinite().arg_true()),
    )
    if rows.is_empty():
        return counted
    words = column.levels.gather(rows)
    levels, counts = words.alias("word").value_counts()
    is_total = (
        rows[-1] == len(numbers) - 1 and re.match(_TOTAL, words[-1]) and (words == words[-1]).sum() == 1
    )
    return replace(
        counted,
        words=len(words),
        dates=int(counts.filter(levels.str.contains(_DATE)).sum()),
        quantities=int(counts.filter(levels.str.contains(_QUANTITY) & ~levels.str.contains(_ORDINAL)).sum()),
        distinct=len(levels),
        levels=frozenset(levels.head(MOST_LEVELS + 1)),
        first_word=parsed.place(j, rows),
        total=parsed.place(j, rows.tail(1)) if is_total else None,
    )
