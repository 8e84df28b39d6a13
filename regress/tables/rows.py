"""The first rows of a file as text, before it is known which of them are data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from regress.tables.numbers import is_number, is_word

SAMPLE_ROWS = 200
SPACED_REMARK = r"^#(?: |$)"  # with no space, a row as wide as the table is data, such as #1 Elm Street
_REMARK = re.compile(r"\s*(?:#(?!N/A|[A-Z/0]+[!?])|```)")  # but not a spreadsheet's #N/A or #DIV/0!


@dataclass(frozen=True)
class Row:
    line: int
    cells: Sequence[str]

    @cached_property
    def filled(self) -> int:
        return len(self.cells) - list(map(str.strip, self.cells)).count("")

    @property
    def is_remark(self) -> bool:
        return is_remark(self.cells[0])

    def at(self, columns: Sequence[int]) -> list[str]:
        return [self.cells[j] for j in columns if j < len(self.cells)]

    def __str__(self) -> str:
        text = " | ".join(cell.strip() for cell in self.cells if cell.strip())
        return repr(text if len(text) <= 60 else text[:57] + "...")


@dataclass(frozen=True)
class Shape:
    """What a row of data looks like."""

    width: int
    filled: int
    numeric: list[int]  # the columns that have numbers, and no more words than numbers

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Shape":
        typical = typical_rows(rows)
        width = Counter(len(row.cells) for row in typical).most_common(1)[0][0]
        filled = Counter(row.filled for row in typical).most_common(1)[0][0]
        numeric = []
        for j, cells in enumerate(by_column(typical[-20:], width)):
            others = [cell for cell in cells if not is_number(cell)]
            if 0 < len(cells) - len(others) >= sum(map(is_word, others)):
                numeric.append(j)
        return cls(width, filled, numeric)

    def has_number(self, row: Row) -> bool:
        return any(map(is_number, row.at(self.numeric)))


def typical_rows(rows: Sequence[Row]) -> Sequence[Row]:
    """The later half of the rows that hold numbers, which leaves out titles, remarks and footnotes."""
    plain = [row for row in rows if not row.is_remark]
    numbered = [row for row in plain if any(map(is_number, row.cells))]
    chosen = numbered if len(numbered) > 1 else plain if len(plain) > 1 else rows
    return chosen[len(chosen) // 2 :]


def by_column(rows: Sequence[Row], width: int) -> list[list[str]]:
    return [[row.cells[j] for row in rows if j < len(row.cells)] for j in range(width)]


def is_remark(text: str) -> bool:
    return _REMARK.match(text) is not None


def is_label(cell: str) -> bool:
    """A word that is no mistyped number."""
    return is_word(cell) and not re.match(r"\W*\d", cell)
