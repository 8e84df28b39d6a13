"""Finding the table among the first rows of a file: titles, the header, and where the data starts."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from regress.errors import InputError
from regress.tables.numbers import is_number, is_word
from regress.tables.table import Reading

SAMPLE_ROWS = 200
INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?|\.\.\.1|__index_level_\d+__")
_UNIT = re.compile(
    r"[(\[].*[)\]]|[-%°$€£¥]|°?[CFK]|(?:[kcmµn]?[mgsl]|min|h|ft|in|lb|mph|k?[WVAJN]h?|k?Pa|Hz|EUR|USD|units?)"
    r"[²³23]?(?:/\w+)?|"
)


@dataclass(frozen=True)
class Row:
    line: int
    cells: Sequence[str]

    @cached_property
    def filled(self) -> int:
        return len(self.cells) - list(map(str.strip, self.cells)).count("")

    @property
    def is_remark(self) -> bool:
        return self.cells[0].lstrip().startswith(("#", "```"))


@dataclass(frozen=True)
class Layout:
    names: tuple[str, ...]
    has_header: bool
    unnamed: frozenset[int]
    row_labels: frozenset[int]
    body: Sequence[Row]  # the data rows of the sample
    skipped: tuple[str, ...]

    def sample(self) -> list[list[str]]:
        """The cells of the body, by column."""
        return _by_column(self.body, len(self.names))


def find_layout(rows: Sequence[Row], path: Path, row_word: str, reading: Reading) -> Layout:
    """Tell the header from titles above it and data below it, or say why that cannot be done."""
    rows = [row for row in rows if row.filled and row.line > reading.skip]
    if not rows:
        raise InputError(f"{path} is empty" + (f" after {row_word} {reading.skip}" if reading.skip else ""))
    tail = rows[len(rows) // 2 :]
    widths = Counter(len(row.cells) for row in tail if not row.is_remark or len(row.cells) > 1)
    width = widths.most_common(1)[0][0] if widths else 1
    numeric = numeric_columns(tail, width)
    at = f"{path}, {row_word}"

    if reading.header is False:
        header, start = None, 0
    elif reading.header or not numeric:
        # With no numbers to go by, the first row that is no mere title holds the names.
        header = next((row for row in rows if reading.header or row.filled >= min(2, width)), rows[0])
        start = rows.index(header) + 1
        if numeric and start < len(rows) and _is_units(rows[start], numeric):
            start += 1
    else:
        header, start = _find_header(rows, width, numeric, at)
    body = rows[start:]
    if not body:
        raise InputError(f"{path} has a header but no rows of data")

    labels = _labels(header, body, width, at) if header else [""] * width
    names = tuple(label or f"column{j + 1}" for j, label in enumerate(labels))
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"{path} has more than one column named {repeated[0]!r}; rename one")
    unnamed = frozenset(j for j, label in enumerate(labels) if not label)
    row_labels = {j for j, label in enumerate(labels) if INDEX_NAME.fullmatch(label)}
    if header and not labels[0]:
        row_labels.add(0)
    skipped = tuple(
        f"{row_word} {row.line}, above the data: {_quote(row)}" for row in rows[:start] if row is not header
    )
    return Layout(names, header is not None, unnamed, frozenset(row_labels), body, skipped)


def numeric_columns(rows: Sequence[Row], width: int) -> list[int]:
    """The columns that have numbers in the last rows, and no more words than numbers."""
    numeric = []
    for j, cells in enumerate(_by_column(rows[-20:], width)):
        others = [cell for cell in cells if not is_number(cell)]
        if 0 < len(cells) - len(others) >= sum(map(is_word, others)):
            numeric.append(j)
    return numeric


def _by_column(rows: Sequence[Row], width: int) -> list[list[str]]:
    return [[row.cells[j] for row in rows if j < len(row.cells)] for j in range(width)]


def _find_header(rows: Sequence[Row], width: int, numeric: list[int], at: str) -> tuple[Row | None, int]:
    """The header, if there is one, and the position of the first row of data."""
    usual = Counter(row.filled for row in rows[len(rows) // 2 :]).most_common(1)[0][0]
    candidates: list[Row] = []
    start = len(rows)
    for i, row in enumerate(rows):
        cells = [row.cells[j] for j in numeric if j < len(row.cells)]
        has_number = any(map(is_number, cells))
        numbered = has_number and not candidates and _is_numbered_header(row, rows[i + 1 :], numeric, at)
        if numbered or (row.is_remark and len(row.cells) > 1 and not has_number):
            candidates.append(row)
        elif has_number or not any(map(is_word, row.cells)) or _has_a_category(row, rows[i + 1 :], numeric):
            fits = len(row.cells) == width and row.filled >= usual
            # "Exported,2024" is no data if a header is still to come.
            if fits or not any(_is_plain_header(later, usual, numeric) for later in rows[i + 1 : i + 20]):
                start = i
                break
            candidates.clear()
        elif candidates and _is_data_without_numbers(row, candidates[-1], width, numeric):
            start = i
            break
        elif row.filled >= min(2, usual) or (len(row.cells) == width and not row.cells[0].strip()):
            candidates.append(row)
    if not candidates:
        return None, start
    header = _choose_header(candidates, width, numeric, at)
    return header, start if header is None else rows.index(candidates[-1]) + 1


def _has_a_category(row: Row, below: Sequence[Row], numeric: list[int]) -> bool:
    """Whether a word of this row comes again in its column beside numbers, as no column name would."""
    words = [j for j, cell in enumerate(row.cells) if j not in numeric and is_word(cell)]
    return row.filled > 1 and any(
        len(other.cells) == len(row.cells)
        and any(other.cells[j] == row.cells[j] for j in words)
        and any(map(is_number, other.cells))
        for other in below
    )


def _is_plain_header(row: Row, usual: int, numeric: list[int]) -> bool:
    return row.filled >= usual and all(j < len(row.cells) and _is_label(row.cells[j]) for j in numeric)


def _is_label(cell: str) -> bool:
    return is_word(cell) and not re.match(r"\W*\d", cell)


def _is_data_without_numbers(row: Row, above: Row, width: int, numeric: list[int]) -> bool:
    """A row under the header whose numbers are all missing or mistyped."""
    if len(row.cells) != width or len(above.cells) != width or _is_units(row, numeric):
        return False
    return not any(_is_label(row.cells[j]) for j in numeric)


def _is_units(row: Row, numeric: list[int]) -> bool:
    cells = [row.cells[j].strip() for j in numeric if j < len(row.cells)]
    return any(cell.strip("-") for cell in cells) and all(_UNIT.fullmatch(cell) for cell in cells)


def _is_numbered_header(row: Row, below: Sequence[Row], numeric: list[int], at: str) -> bool:
    """Whether a row that holds numbers is a header all the same: years, or pandas' 0, 1, 2."""
    below = [other for other in below if len(other.cells) == len(row.cells)]
    numbered = [j for j in numeric if j < len(row.cells) and is_number(row.cells[j])]
    if not below or not all(row.cells[j].strip().isdecimal() for j in numbered):
        return False
    values = [int(row.cells[j]) for j in numbered]
    columns = [[other.cells[j].strip() for other in below] for j in numbered]
    labelled = any(_is_label(row.cells[j]) for j in numeric) or not row.cells[0].strip()
    if all(1900 <= value <= 2100 for value in values):
        return not any(re.fullmatch(r"(18|19|20)\d\d", cell) for cells in columns for cell in cells) and (
            labelled or (len(values) > 1 and values == list(range(values[0], values[0] + len(values))))
        )
    if values != list(range(len(values))):
        return False
    fractions = [not all(cell.lstrip("-").isdecimal() for cell in cells) for cells in columns]
    if labelled:
        return all(fractions) or len(values) > 1
    if len(values) > 2 and all(fractions):
        return True
    if len(values) > 2 or (len(values) == 2 and all(fractions)):
        raise InputError(
            f"{at} {row.line}: {_quote(row)} may be column names or data;"
            " say which with --header or --no-header"
        )
    return False


def _choose_header(candidates: list[Row], width: int, numeric: list[int], at: str) -> Row | None:
    """The names among several rows of words: titles, group names, names, units."""
    if all(row.is_remark for row in candidates):
        return candidates[-1] if len(_without_remark_sign(candidates[-1])) == width else None
    rows = [row for row in candidates if not row.is_remark]
    if len(rows) > 1 and _is_units(rows[-1], numeric) and len(rows[-2].cells) == width:
        distinct = len(set(rows[-1].cells)) == width and rows[-1].filled == width
        if not distinct or (rows[-2].filled == width and not _is_title(rows[-2], rows[-1])):
            rows.pop()
    if len(rows) > 1 and not _is_title(rows[-2], rows[-1]):
        raise InputError(
            f"{at} {rows[-1].line}: {_quote(rows[-1])} has no numbers, like the row above it. If it holds the"
            f" column names, pass --skip {rows[-1].line - 1}; if units, delete it; if data, correct it"
        )
    return rows[-1]


def _is_title(row: Row, below: Row) -> bool:
    """Whether a row of words is plainly a title, or names groups of the columns below."""
    names = {cell.strip() for cell in row.cells} - {""}
    prose = row.cells[-1].startswith(" ") and not below.cells[-1].startswith(" ")
    return (
        prose or below.line > row.line + 1 or len(row.cells) != len(below.cells) or len(names) < below.filled
    )


def _without_remark_sign(row: Row) -> list[str]:
    """numpy.savetxt writes its header as a remark."""
    first, *rest = row.cells
    if first.strip() == "#":
        return rest
    return [first.removeprefix("# "), *rest]


def _labels(header: Row, body: Sequence[Row], width: int, at: str) -> list[str]:
    cells = list(header.cells)
    if len(cells) > width or cells[0].strip() != "#":
        cells = _without_remark_sign(header)
    labels = [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in cells]
    while len(labels) > width and not labels[-1]:
        labels.pop()
    if len(labels) < width and not any("".join(row.cells[len(labels) :]).strip() for row in body):
        return labels + [""] * (width - len(labels))  # only the data ends in a separator
    if len(labels) == width - 1 and _are_row_names([row.cells[0] for row in body]):
        return ["", *labels]  # R's write.table gives the row names no header cell
    if len(labels) != width:
        raise InputError(
            f"{at} {header.line}: {_quote(header)} has {len(labels)} names, but the rows have {width} fields."
            " A name or number that holds the separator needs quotes; --separator sets the separator;"
            f" --skip {header.line} passes over a title"
        )
    return labels


def _are_row_names(cells: list[str]) -> bool:
    counted = cells == [str(i + 1) for i in range(len(cells))]
    return counted or (len(set(cells)) == len(cells) and not any(map(is_number, cells)))


def _quote(row: Row) -> str:
    text = " | ".join(cell.strip() for cell in row.cells if cell.strip())
    return repr(text if len(text) <= 60 else text[:57] + "...")
