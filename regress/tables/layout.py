"""Finding the table among the first rows of a file: its names, where its data starts, and what is no data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from regress.errors import InputError
from regress.tables.header import find_header, is_units, without_remark_sign
from regress.tables.numbers import is_number, is_word
from regress.tables.rows import SPACED_REMARK, Row, Shape, by_column, is_label
from regress.tables.table import Reading, require_narrow

INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?|\.\.\.1|__index_level_\d+__")


@dataclass(frozen=True)
class Layout:
    names: tuple[str, ...]
    shape: Shape
    has_header: bool
    unnamed: frozenset[int]
    row_labels: frozenset[int]
    body: Sequence[Row]  # the data rows of the sample
    skipped: tuple[str, ...]
    comments: bool | None  # whether a line of the body that starts with # is a remark; None: if it looks so

    def sample(self) -> list[list[str]]:
        """The cells of the body, by column."""
        rows = [row for row in self.body if not self.is_footnote(row)]
        return by_column([row for row in rows if not self._is_remark(row)], len(self.names))

    def _is_remark(self, row: Row) -> bool:
        if self.comments is None:
            return bool(re.match(SPACED_REMARK, row.cells[0]))
        return self.comments and row.is_remark

    def is_footnote(self, row: Row) -> bool:
        """Whether a row would be no data if it came last: words, with no number where the table has them."""
        shape = self.shape
        if shape.width == 1 or not shape.numeric or shape.has_number(row):
            return False
        if len(row.cells) != shape.width:
            return any(is_word(cell) and re.search(r"[^\W\d]{2}", cell) for cell in row.cells)
        return row.filled == 1 and any(map(is_label, row.at(shape.numeric)))


def find_layout(rows: Sequence[Row], path: Path, row_word: str, reading: Reading) -> Layout:
    """Tell the header from titles above it and data below it, or say why that cannot be done."""
    rows = [row for row in rows if row.filled and row.line > reading.skip]
    if not rows:
        raise InputError(f"{path} is empty" + (f" after {row_word} {reading.skip}" if reading.skip else ""))
    require_narrow(path, len(rows[-1].cells))
    if gaps := set(filter(is_word, reading.missing)):
        rows = [Row(row.line, ["NA" if cell.strip() in gaps else cell for cell in row.cells]) for row in rows]
    shape, at = Shape.of(rows), f"{path}, {row_word}"

    if reading.header is False:
        header, start = None, 0
    elif reading.header or not shape.numeric:
        # With no numbers to go by, the first row that is no mere title holds the names.
        header = next((row for row in rows if reading.header or row.filled >= min(2, shape.width)), rows[0])
        start = rows.index(header) + 1
        if shape.numeric and start < len(rows) and is_units(rows[start], shape):
            start += 1
    else:
        header, start = find_header(rows, shape, at)
    body = rows[start:]
    if not body:
        raise InputError(f"{path} has a header but no rows of data")

    labels = _labels(header, body, shape.width, at) if header else [""] * shape.width
    names = tuple(label or f"column{j + 1}" for j, label in enumerate(labels))
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"{path} has more than one column named {repeated[0]!r}; rename one")
    unnamed = frozenset(j for j, label in enumerate(labels) if not label)
    row_labels = {j for j, label in enumerate(labels) if INDEX_NAME.fullmatch(label)}
    if header and not labels[0]:
        row_labels.add(0)
    above = [row for row in rows[:start] if row is not header]
    skipped = passed_over(above, row_word, f"{row_word} {above[0].line}, above" if above else "")
    comments = False if reading.comments is None and _has_keys_with_hash(body, shape) else reading.comments
    return Layout(names, shape, header is not None, unnamed, frozenset(row_labels), body, skipped, comments)


def _has_keys_with_hash(body: Sequence[Row], shape: Shape) -> bool:
    """Whether most rows of data start with #, as order numbers and colours do."""
    marked = [row.is_remark for row in body if len(row.cells) == shape.width and shape.has_number(row)]
    return 0 not in shape.numeric and 2 * sum(marked) > len(marked)


def passed_over(rows: Sequence[Row], row_word: str, where: str) -> tuple[str, ...]:
    """One note for all the rows on one side of the data."""
    if not rows:
        return ()
    more = f" and {len(rows) - 1:,} more {row_word}{'s' * (len(rows) > 2)}" if len(rows) > 1 else ""
    return (f"{where} the data: {rows[0]}{more}",)


def _labels(header: Row, body: Sequence[Row], width: int, at: str) -> list[str]:
    cells = list(header.cells)
    if len(cells) > width or cells[0].strip() != "#":
        cells = without_remark_sign(header)
    labels = [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in cells]
    while len(labels) > width and not labels[-1]:
        labels.pop()
    if len(labels) < width and not any("".join(row.cells[len(labels) :]).strip() for row in body):
        return labels + [""] * (width - len(labels))  # only the data ends in a separator
    if len(labels) == width - 1 and _are_row_names([row.cells[0] for row in body]):
        return ["", *labels]  # R's write.table gives the row names no header cell
    if len(labels) != width:
        raise InputError(
            f"{at} {header.line}: {header} has {len(labels)} names, but the rows have {width} fields."
            " A name or number that holds the separator needs quotes; --separator sets the separator;"
            f" --skip {header.line} passes over a title"
        )
    return labels


def _are_row_names(cells: list[str]) -> bool:
    counted = cells == [str(i + 1) for i in range(len(cells))]
    return counted or (len(set(cells)) == len(cells) and not any(map(is_number, cells)))
