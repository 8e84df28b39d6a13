"""Where a line of text is not one row: remarks among the data, and rows lost inside a stray quote."""

import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from regress.errors import InputError
from regress.tables.numbers import is_number, is_word
from regress.tables.rows import SPACED_REMARK, is_remark


def without_remarks(
    frame: pl.DataFrame, numeric: Sequence[int], comments: bool | None, path: Path
) -> tuple[pl.DataFrame, list[int]]:
    """The rows that are data, and the lines of those that are remarks though they have as many fields."""
    if comments is False or frame["0"].dtype != pl.String:
        return frame, []
    marked = frame.filter(pl.col("0").str.starts_with("#"))
    if comments is None:
        marked = marked.filter(pl.col("0").str.contains(SPACED_REMARK))
    lines = []
    for *cells, line in marked.iter_rows():
        may_be_data = 0 not in numeric and any(is_number(str(cells[j])) for j in numeric)
        if may_be_data and comments is None:
            raise InputError(
                f"{path}, line {line} starts with {cells[0]!r}, so it may be commented out or data; say which"
                " with --comments or --no-comments"
            )
        if is_remark(cells[0]):
            lines.append(line)
    return frame.filter(~pl.col("line").is_in(lines)) if lines else frame, lines


def refuse_swallowed_rows(frame: pl.DataFrame, numeric: Sequence[int], separator: str, path: Path) -> None:
    """Two ditto or inch marks make one quoted cell of all that lies between them."""
    width = frame.width - 1
    spanning = frame.filter((pl.col("line").diff(-1) != -1).fill_null(True))
    gap = r"[ \t]+" if separator == " " else re.escape(separator)
    for column in spanning.select(pl.col(pl.String)):
        broken = column.str.contains("\n", literal=True).fill_null(False)
        for cell, line in zip(column.filter(broken), spanning["line"].filter(broken), strict=True):
            breaks, fields = cell.count("\n"), re.split(rf"{gap}|\r?\n", cell)
            numbers = [field for at, field in enumerate(fields, int(column.name)) if at % width in numeric]
            is_regular = len(fields) == breaks * width + 1
            if is_regular and any(map(is_number, numbers)) and not any(map(is_word, numbers)):
                raise InputError(
                    f"{path}, line {line}: a quote opens a cell that runs on to line {line + breaks}, over"
                    " what look like other rows. If it is a ditto or inch mark, remove it"
                )
