"""What each column holds. A piece gives a tally, and tallies merge, so the file need not fit in memory."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl

from regress.convert import WHOLE
from regress.errors import InputError
from regress.tables import totals
from regress.tables.column import Column
from regress.tables.numbers import (
    is_number,
    telling_cells,
)
from regress.tables.table import Columns, Piece, Table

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
_TOTAL = r"(?i)^(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|average|mean|合计|总计|итого):?$"

Place = tuple[int, str]  # a line, and the cell on it
Runner = Callable[[Sequence[Callable[[], Any]]], Iterable[Any]]  # runs jobs, here or on a cluster, in order


@dataclass(frozen=True)
class Parsed:
    columns: dict[int, Column]
    lines: pl.Series
    remarks: Sequence[int] = ()

    def place(self, column: int, rows: pl.Series) -> Place | None:
        """The first of these rows, for a message."""
        return (self.lines[rows[0]], str(self.columns[column].cells[rows[0]]).strip()) if len(rows) else None


def parse(piece: Piece, columns: Columns, wanted: Sequence[int], as_text: Collection[int]) -> Parsed:
    cells = piece.read(wanted, as_text)
    return Parsed(
        {j: Column(cells.columns[j], columns.notations[j]) for j in wanted}, cells.lines, cells.remarks
    )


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
    is_binary: bool = True  # it has no number but 0 and 1
    telling: tuple[str, ...] = ()  # cells that may change what is known of the notation
    totals: int = 0  # cells labelled as a sum
    first_number: Place | None = None
    first_word: Place | None = None
    first_infinite: Place | None = None
    total: Place | None = None  # the last of those
    span: tuple[float, float] = (-math.inf, math.inf)  # of the numbers, if the first is beyond WHOLE

    @property
    def filled(self) -> int:
        return self.numbers + self.words

    def __add__(self, later: "Tally") -> "Tally":
        ends = [end for part in (self, later) if part.numbers for end in part.span] or self.span
        return Tally(
            self.rows + later.rows,
            self.numbers + later.numbers,
            self.words + later.words,
            self.dates + later.dates,
            self.quantities + later.quantities,
            self.distinct + later.distinct,
            self.levels | later.levels if len(self.levels) <= MOST_LEVELS else self.levels,
            self.all_ones and later.all_ones,
            self.is_binary and later.is_binary,
            (self.telling + later.telling)[-1000:],
            self.totals + later.totals,
            self.first_number or later.first_number,
            self.first_word or later.first_word,
            self.first_infinite or later.first_infinite,
            later.total or self.total,
            (min(ends), max(ends)),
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
        is_binary=numbers[0] in (0, 1, None) and bool(((numbers == 0) | (numbers == 1)).all()),
        first_number=parsed.place(j, first),
        first_infinite=None if column.plainly_finite else parsed.place(j, numbers.is_infinite().arg_true()),
    )
    if len(first) and abs(numbers[first[0]]) >= WHOLE:
        counted = replace(counted, span=(np.nanmin(numbers.to_numpy()), np.nanmax(numbers.to_numpy())))
    if column.cells.dtype == pl.String:
        counted = replace(counted, telling=_telling(column, rows))
    if rows.is_empty():
        return counted
    levels, is_word = column.distinct_words, column.is_word
    sums = (is_word & column.matches(_TOTAL)).arg_true()
    quantities = is_word & column.matches(_QUANTITY)
    if quantities.any():
        quantities &= ~column.matches(_ORDINAL)
    return replace(
        counted,
        words=len(rows),
        dates=int((is_word & column.matches(_DATE)).sum()),
        quantities=int(quantities.sum()),
        distinct=len(levels),
        levels=frozenset(levels.head(MOST_LEVELS + 1)),
        first_word=parsed.place(j, rows),
        totals=len(sums),
        total=parsed.place(j, sums.tail(1)),
    )


def _telling(column: Column, word_rows: pl.Series) -> tuple[str, ...]:
    words = Column(column.cells.gather(word_rows.head(100)), column.notation)
    cells = list(filter(is_number, words.text))
    if column.numbers.count() and (cells or not column.notation.proven):
        cells.append(column.cells[column.numbers.abs().arg_max() or 0])
        cells += [] if column.notation.proven else telling_cells(column.cells)
    return tuple(cells)


Load = Callable[[], Parsed]


@dataclass(frozen=True)
class Survey:
    table: Table  # with the notations that all its cells show
    loads: tuple[Load, ...]
    piece_rows: tuple[int, ...]
    tallies: dict[int, Tally]
    outline: totals.Outline
    remarks: Sequence[int]  # the lines among the data that were passed over


def survey(table: Table, wanted: Sequence[int], as_text: Collection[int], run: Runner) -> Survey:
    """One pass over the cells; or two, if later numbers are written in a way that the first did not show."""
    found = _survey(table, wanted, as_text, run)
    if later := {j: seen.telling for j, seen in found.tallies.items() if seen.telling}:
        evidence, before = table.evidence.plus(later), table.columns.notations
        notations = evidence.notations()
        table = replace(table, evidence=evidence, columns=replace(table.columns, notations=notations))
        is_same = all(notations[j].reads_as(before[j]) for j in wanted)
        found = replace(found, table=table) if is_same else _survey(table, wanted, as_text, run)
    return found


def require_plain_notation(columns: Columns, used: Iterable[int]) -> None:
    for j in used:
        if cell := columns.notations[j].doubt:
            raise InputError(
                f"{columns.path}, column {columns.names[j]!r}: {cell!r} may have a decimal mark or a"
                " thousands mark, and no other number shows which; say which is decimal with --decimal ."
                " or --decimal ,"
            )


def _survey(table: Table, wanted: Sequence[int], as_text: Collection[int], run: Runner) -> Survey:
    loads: list[Load] = [partial(parse, piece, table.columns, wanted, as_text) for piece in table.pieces]
    if not table.streamed:
        loads = [cache(load) for load in loads]
    summed = [j for j in wanted if j not in as_text][-totals.MOST_COLUMNS :]
    parts = iter(run([partial(_survey_piece, load, summed) for load in loads]))
    tallies, outline, remarks = next(parts)
    piece_rows = [tallies[wanted[0]].rows]
    for more, rest, later_remarks in parts:
        tallies, outline = {j: tallies[j] + more[j] for j in wanted}, outline + rest
        piece_rows.append(more[wanted[0]].rows)
        remarks += later_remarks
    return Survey(table, tuple(loads), tuple(piece_rows), tallies, outline, remarks)


def _survey_piece(load: Load, summed: Sequence[int]) -> tuple[dict[int, Tally], totals.Outline, list[int]]:
    parsed = load()
    outline = totals.Outline.of(parsed.lines, [parsed.columns[j].numbers for j in summed])
    return tally(parsed), outline, list(parsed.remarks)
