"""A table, whatever its file format: named columns, in pieces that can be read apart."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn, Protocol

import polars as pl

from regress.errors import InputError, listed
from regress.tables.numbers import Evidence, Notation

# Data above this size is streamed, in pieces of about the second size.
IN_MEMORY_BYTES = 512 << 20
PIECE_BYTES = 32 << 20
MOST_COLUMNS = 2**16


@dataclass(frozen=True)
class Reading:
    """What the user says about a file. Whatever is None is worked out from the file."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    missing: tuple[str, ...] = ()
    skip: int = 0
    comments: bool | None = None
    sheet: str | None = None
    stream: bool | None = None
    likely_decimal: str | None = None  # that of a related file, for where this one gives no sign

    def streams(self, size: int) -> bool:
        return size > IN_MEMORY_BYTES if self.stream is None else self.stream


@dataclass(frozen=True)
class Cells:
    """Rows as they were read: each column is Float64 or String, and `lines` numbers the rows from 1."""

    columns: dict[int, pl.Series]
    lines: pl.Series
    remarks: Sequence[int] = ()  # the lines that were passed over


class Piece(Protocol):
    """A run of rows. It is small when pickled, so that another process can read it."""

    def read(self, columns: Sequence[int], as_text: Collection[int]) -> Cells: ...


@dataclass(frozen=True)
class Columns:
    """All that a reader of one piece must know about the table."""

    path: Path
    names: tuple[str, ...]
    notations: tuple[Notation, ...]
    row_word: str = "line"

    @property
    def listing(self) -> str:
        """The names, for a message about one that is absent."""
        hint = "" if "".join(self.names).isascii() else " (if they look garbled, give --encoding)"
        return f"its columns are {listed(self.names, 40)}{hint}"

    def where(self, line: int, column: int) -> str:
        return f"{self.path}, {self.row_word} {line}, column {self.names[column]!r}"

    def refuse(self, column: int, place: tuple[int, str], problem: str) -> NoReturn:
        raise InputError(f"{self.where(place[0], column)}: {place[1]!r} {problem}")

    def match(self, name: str) -> int | None:
        """The column of that name; failing that, the one that differs only in case and spacing."""
        if name in self.names:
            return self.names.index(name)
        found = [j for j, other in enumerate(self.names) if folded(other) == folded(name)]
        if len(found) > 1:
            choices = " or ".join(repr(self.names[j]) for j in found)
            raise InputError(f"in {self.path}, {name!r} could be {choices}")
        return found[0] if found else None

    def find(self, name: str) -> int:
        """The column with that name or, counting from 1, that position."""
        column = self.match(name)
        if column is not None:
            return column
        if name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        raise InputError(f"{self.path} has no column {name!r}; {self.listing}")


@dataclass(frozen=True)
class Table:
    columns: Columns
    evidence: Evidence
    pieces: tuple[Piece, ...]
    streamed: bool
    width: int  # without the empty columns that trailing separators make
    has_header: bool
    unnamed: frozenset[int]  # columns whose header cell is empty
    row_labels: frozenset[int]  # the index that R or pandas wrote
    facts: dict[str, str]  # format, separator, encoding and the like, to show to the user
    skipped: tuple[str, ...] = ()
    levels: Mapping[int, Sequence[str]] = field(default_factory=dict)  # of columns stored as categories
    index: frozenset[int] = frozenset()  # what pandas stores after its columns, and so never the target
    quoted: frozenset[int] = frozenset()  # codes in quotes, in a file that leaves its numbers bare
    stamp: tuple[int, ...] = ()  # of the file when it was opened; empty for a pipe

    def require_unchanged(self) -> None:
        if self.streamed and self.stamp and stamp_of(self.columns.path) != self.stamp:
            raise InputError(f"{self.columns.path} changed while it was being read")

    @property
    def has_decimal_commas(self) -> bool:
        return self.evidence.has_decimal_commas(self.columns.notations)


def stamp_of(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def require_narrow(path: Path, width: int) -> None:
    if width > MOST_COLUMNS:
        raise InputError(
            f"{path} has {width:,} columns, and a file may have {MOST_COLUMNS:,}; the functions in Python"
            " take more"
        )


def folded(name: str) -> str:
    """Without case, width, spacing and invisible characters."""
    visible = "".join(character for character in name if unicodedata.category(character) != "Cf")
    return "".join(unicodedata.normalize("NFKC", visible).casefold().replace("_", " ").split())
