"""Opening CSV, TSV and whitespace-separated text: its encoding, separator and layout."""

import codecs
import gzip
import re
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import polars as pl

from derivations import decoding
from regress.errors import InputError
from regress.tables.layout import Layout, find_layout, passed_over
from regress.tables.numbers import MISSING, Evidence, Notation, is_number
from regress.tables.rows import SAMPLE_ROWS, Row, by_column, is_remark, typical_rows
from regress.tables.table import Columns, Reading, Table, require_narrow
from regress.tables.text import LONGEST_LINE, TextPiece, cut, require_short, split_rows

SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "whitespace"}
_SAMPLE_SIZE = 1 << 21  # characters, once there are a few rows
_FOOT_BYTES = 1 << 16
_WHOLE, _FLOAT = (
    re.compile(r"-?[0-9]{1,18}"),
    re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"),
)


def open_delimited(path: Path, source: Path, reading: Reading, scratch: Callable[[], Path]) -> Table:
    """Open the text in `source`, which the user knows as `path`."""
    source, encoding = _as_utf8(path, source, reading.encoding, scratch)
    lines, more = _first_lines(path, source, reading.skip)
    first = reading.skip + 1
    if hint := re.fullmatch(r'"?sep=(.)"?\s*', lines[0]) if lines else None:  # Excel's own convention
        reading, lines, first = replace(reading, separator=reading.separator or hint[1]), lines[1:], first + 1
    for mark in reading.separator or "\t;|,":
        require_narrow(path, max((line.count(mark) for line in lines), default=0) + 1)
    separator = reading.separator or _find_separator(lines)
    rows = list(split_rows(lines, separator, first, path, strict=False))
    if separator == " ":
        width = Counter(len(row.cells) for row in typical_rows(rows)).most_common(1)[0][0] if rows else 0
        rows = [_spaced_names(row, lines[row.line - first], width) for row in rows]
    layout = find_layout(rows[:-1] if more else rows, path, "line", reading)
    sample = layout.sample()
    likely = reading.likely_decimal or ("," if separator == ";" else ".")
    is_open = separator in "\t|" and not reading.likely_decimal
    evidence = Evidence(sample, reading.decimal, likely, missing=reading.missing, is_open=is_open)
    notations = evidence.notations()

    first_line = layout.body[0].line
    with source.open("rb") as binary:
        start = sum(map(len, islice(binary, first_line - 1)))
        start = start or 3 * (binary.read(3) == codecs.BOM_UTF8)
    stop, notes = _footnotes(source, start, separator, layout)
    kinds = {
        j: kind
        for j, cells in enumerate(sample)
        if (kind := _kind(cells, notations[j], separator)) is not None
    }
    gaps = {cell for j in kinds for cell in sample[j] if cell and cell.lower() in MISSING}
    named = max((j + 1 for j in range(len(sample)) if j not in layout.unnamed or any(sample[j])), default=0)
    whole = TextPiece(
        path,
        source,
        start,
        stop,
        first_line,
        separator,
        len(sample),
        named,
        kinds,
        (*gaps, *reading.missing),
        layout.shape.numeric,
        layout.comments,
    )
    streamed = reading.streams(source.stat().st_size)
    return Table(
        Columns(path, layout.names, notations),
        evidence,
        tuple(cut(whole)) if streamed else (whole,),
        streamed,
        named,
        layout.has_header,
        layout.unnamed,
        layout.row_labels,
        {"format": "text", "separator": SEPARATORS.get(separator, separator), "encoding": encoding},
        layout.skipped + passed_over(notes, "line", "below"),
        quoted=_quoted_codes(lines[first_line - first :], separator, layout),
    )


def _first_lines(path: Path, source: Path, skip: int) -> tuple[list[str], bool]:
    """Enough lines to hold a sample of the rows, and whether more follow."""
    lines, size, rows = [], 0, 0
    with source.open(encoding="utf-8-sig", errors="replace", newline="\n") as file:
        for i, line in enumerate(iter(partial(file.readline, LONGEST_LINE), "")):
            if "\0" in line:
                raise InputError(
                    f"{path} holds NUL bytes: it is not a text table, or its --encoding is another"
                )
            require_short(path, i + 1, line)
            if i >= skip:
                lines.append(line)
                size, rows = size + len(line), rows + (not is_remark(line) and not line.isspace())
            if rows == SAMPLE_ROWS or (size > _SAMPLE_SIZE and len(lines) > 10):
                break
        return lines, bool(file.read(1))


def _footnotes(source: Path, start: int, separator: str, layout: Layout) -> tuple[int | None, list[Row]]:
    """Where the notes below the data start, if there are any, and those notes."""
    end = source.stat().st_size
    with source.open("rb") as file:
        file.seek(max(start, end - _FOOT_BYTES))
        lines = file.readlines()[1:]
    stop, notes = None, list[Row]()
    for line in reversed(lines):
        end -= len(line)
        row = next(split_rows([line.decode(errors="replace")], separator, 0, source, strict=False), None)
        if row and row.filled:
            if line.count(b'"') % 2 or not layout.is_footnote(row):  # odd: the end of a cell of several lines
                break
            stop, notes = end, [row, *notes]
    return stop, notes


def _quoted_codes(lines: Sequence[str], separator: str, layout: Layout) -> frozenset[int]:
    """Columns of whole numbers in quotes, beside numbers without: R writes a factor so."""
    unquoted = (re.sub(r'"[^"]*"', "", line) for line in lines)
    if not any('"' in line for line in lines) or not any(re.search(r"\d", line) for line in unquoted):
        return frozenset()
    marked = (re.sub(r'"(-?[\d.]+)"', r'"=\1"', line) for line in lines)
    columns = by_column(list(split_rows(marked, separator, 1, Path(), strict=False)), len(layout.names))
    return frozenset(j for j in layout.shape.numeric if not any(map(is_number, columns[j])))


def _as_utf8(path: Path, source: Path, encoding: str | None, scratch: Callable[[], Path]) -> tuple[Path, str]:
    """The file itself if polars can read it; otherwise a copy in UTF-8 with plain line ends."""
    packed = path.suffix.lower() == ".gz"
    opener = gzip.open if packed else open
    try:
        with opener(source, "rb") as binary:
            head = binary.read(decoding.SAMPLE_BYTES + 1)
        encoding = codecs.lookup(encoding).name if encoding else decoding.encoding_of(head)
        if encoding.startswith("utf-8") and not packed and not re.search(rb"\r[^\n]", head):
            return source, encoding
        copy = scratch()
        with (
            opener(source, "rt", encoding=encoding) as text,
            copy.open("w", encoding="utf-8", newline="") as out,
        ):
            shutil.copyfileobj(text, out)
    except LookupError:
        raise InputError(f"{encoding!r} is not a known text encoding") from None
    except UnicodeError:
        raise InputError(f"{path} is not {encoding} text; name its encoding with --encoding") from None
    except (EOFError, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is a damaged gzip file: {error}") from None
    return copy, encoding


def _spaced_names(row: Row, line: str, width: int) -> Row:
    """Over aligned columns, a name may hold single spaces."""
    names = re.split(r"\s{2,}|\t", line.strip())
    fits = len(row.cells) > len(names) == width and not any(map(is_number, names))
    return Row(row.line, names) if fits else row


def _find_separator(lines: Sequence[str]) -> str:
    """The separator that cuts the last lines of the sample into regular rows of numbers."""
    lines = [line for line in lines if line.strip()]
    if (
        lines
        and re.fullmatch(r"[^,;\s]+\s*", lines[0])
        and all(re.fullmatch(r"-?\d+(,\d+)?\s*", line) for line in lines[1:])
    ):
        return ";"  # one name over one column, whose commas are decimal marks
    with_digits = [line for line in lines if re.search(r"\d", line) and not is_remark(line)]
    lines = with_digits if len(with_digits) > 2 else lines
    scores = {}
    for separator in SEPARATORS:
        rows = [row for row in split_rows(lines, separator, 1, Path(), strict=False) if row.filled]
        rows = [row for row in rows if not row.is_remark] or rows
        rows = rows[len(rows) // 2 :][-20:]
        width, count = Counter(len(row.cells) for row in rows).most_common(1)[0] if rows else (1, 0)
        if width == 1:
            continue
        cells = [cell for row in rows for cell in row.cells[:50] if cell.strip()]
        regular, numbers = count / len(rows), sum(map(is_number, cells)) / len(cells or [""])
        if separator in "\t;|" and regular > 0.8 and numbers:
            return separator  # unlike commas and spaces, these are never part of a number
        if numbers or separator != " ":
            scores[separator] = regular * (numbers + 0.01)
    return max(scores, key=scores.__getitem__, default=",")


def _kind(cells: Sequence[str], notation: Notation, separator: str) -> pl.DataType | None:
    """The type in which polars can be left to read the column."""
    numbers = [cell for cell in cells if cell.lower() not in MISSING]
    # Whoever sets off thousands by points has decimal commas, and so another separator.
    is_sure = notation.proven or (separator == "," and not notation.doubt and "." in "".join(numbers))
    if is_sure and notation.decimal == ".":
        return pl.Float64() if numbers and all(map(_FLOAT.fullmatch, numbers)) else None
    # A later 1.000 must not pass for a float.
    return pl.Int64() if numbers and all(map(_WHOLE.fullmatch, numbers)) else None
