"""Reading the rows of delimited text, once its layout is known."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from regress.errors import InputError
from regress.tables import table
from regress.tables.false_rows import refuse_swallowed_rows, without_remarks
from regress.tables.rows import Row
from regress.tables.table import Cells
from regress.threads import results_in_order

LONGEST_LINE = 1 << 23
_BLOCKS_IN_A_PIECE = 3
_MOST_QUOTED_LINES = 1000  # a quote that stays open for longer is a stray one, as in 5" nails
csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))


def require_short(path: Path, number: int, line: str) -> str:
    if len(line) >= LONGEST_LINE:
        raise InputError(f"{path}, line {number} is over {LONGEST_LINE >> 20} MB long: is it a table?")
    return line


@dataclass(frozen=True)
class TextPiece:
    path: Path
    source: Path
    start: int
    stop: int | None  # None: the rest of the file
    first_line: int
    separator: str
    width: int
    least_width: int  # a row may leave out empty, unnamed columns at its end
    kinds: Mapping[int, pl.DataType]  # of columns that held only plain numbers in the sample
    gaps: tuple[str, ...]  # how those columns spelled a missing value
    numeric: Sequence[int]  # the columns that held mostly numbers there
    comments: bool | None  # see Layout

    def read(self, columns: Sequence[int], as_text: Collection[int]) -> Cells:
        floats = self.kinds.keys() - as_text
        frame = self._parse(floats)
        if frame is None and floats:
            frame = self._parse(frozenset())
        remarks: list[int] = []
        if frame is None:
            frame = self._parse_row_by_row(remarks)
        refuse_swallowed_rows(frame, self.numeric, self.separator, self.path)
        frame, wide_remarks = without_remarks(frame, self.numeric, self.comments, self.path)
        cells = {j: frame[str(j)] for j in columns}
        cells |= {j: column.cast(pl.Float64) for j, column in cells.items() if column.dtype == pl.Int64}
        return Cells(cells, frame["line"], sorted(remarks + wide_remarks))

    def blocks(self, size: int) -> Iterator[bytes]:
        """The text, in runs of rows of about so many bytes."""
        start = self.start
        with self.source.open("rb") as file:
            stop = file.seek(0, io.SEEK_END) if self.stop is None else self.stop
            while start < stop:
                file.seek(min(start + size, stop))
                end = file.tell() + len(_rest_of_row(file, is_quoted=False))
                file.seek(start)  # one read of a known length, as joining two would copy the block
                block = file.read(end - start)
                if b'"' in block and block.count(b'"') % 2:
                    block += _rest_of_row(file, is_quoted=True)
                if not block:
                    raise InputError(f"{self.path} changed while it was being read")
                yield block[: stop - start]
                start += len(block)

    def _blocks_to_parse(self) -> Iterator[bytes]:
        """Given the whole file, polars would hold most of its text beside the numbers."""
        blocks = self.blocks(table.PIECE_BYTES // _BLOCKS_IN_A_PIECE)
        return map(_single_spaced, blocks) if self.separator == " " else blocks

    def _bytes(self) -> bytes:
        with self.source.open("rb") as file:
            file.seek(self.start)
            return file.read(-1 if self.stop is None else self.stop - self.start)

    def _parse(self, floats: Collection[int]) -> pl.DataFrame | None:
        """One pass of polars, or None if the text is not regular enough to trust that."""
        schema = {str(j): self.kinds[j] if j in floats else pl.String() for j in range(self.width)}
        scan = partial(
            pl.scan_csv,
            has_header=False,
            separator=self.separator,
            schema=schema,
            null_values=list(self.gaps) if floats and self.gaps else None,
            truncate_ragged_lines=False,
        )
        jobs = (scan(block).collect for block in self._blocks_to_parse())
        try:
            with ThreadPoolExecutor(1) as pool:  # the next block is read meanwhile
                frame = pl.concat(results_in_order(pool, jobs, ahead=1))
        except pl.exceptions.PolarsError:
            return None
        texts = [frame[str(j)] for j in range(self.width) if j not in floats]
        marks = frame.select(pl.col(pl.String).str.contains('["\r\n]').any())
        unusual = [frame[found.name] for found in marks if found.item()]
        if any(text.str.contains(r'^\s+"|\r[^\n]').any() for text in unusual):
            return None  # polars sees neither quotes after a space nor a lone carriage return
        lines = pl.int_range(self.first_line, self.first_line + frame.height, eager=True)
        for text in unusual:
            breaks = text.str.count_matches("\n", literal=True).fill_null(0)
            lines += breaks.cum_sum() - breaks
        gaps = [column.null_count() for column in frame]
        if self.separator == " " and len(set(gaps)) > 1:
            return None  # a run of spaces was taken for empty cells
        frame = frame.with_columns(line=lines)
        if all(gaps) and self.gaps and floats:
            empty = frame.select(pl.all_horizontal(pl.exclude("line").is_null()).any()).item()
            if empty:
                return None  # a row of NA, which must be counted, now looks like a blank row
        frame = without_blank_rows(frame) if all(gaps) else frame
        if frame[str(self.width - 1)].has_nulls():
            # polars pads a short row with nulls, though its cells may have slid to the left.
            quoted = sum(int(text.str.count_matches(self.separator, literal=True).sum()) for text in texts)
            separators = sum(block.count(self.separator.encode()) for block in self._blocks_to_parse())
            if separators - quoted != (self.width - 1) * frame.height:
                return None
        return frame

    def _parse_row_by_row(self, remarks: list[int]) -> pl.DataFrame:
        """The lines of remarks are added to the list."""
        data = self._bytes()
        try:
            data.decode()
        except UnicodeDecodeError as error:
            line = self.first_line + data.count(b"\n", 0, error.start)
            raise InputError(
                f"{self.path}, line {line}: not UTF-8 like the start of the file; name the encoding with"
                " --encoding, such as --encoding cp1252"
            ) from None
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
        lines = enumerate(iter(partial(text.readline, LONGEST_LINE), ""), self.first_line)
        short = (require_short(self.path, number, line) for number, line in lines)
        rows = self._regular(
            split_rows(short, self.separator, self.first_line, self.path, strict=True), remarks
        )
        schema = dict.fromkeys(map(str, range(self.width)), pl.String()) | {"line": pl.Int64()}
        frames = [pl.DataFrame(schema=schema)]
        while batch := list(islice(rows, 20_000)):
            frames.append(pl.DataFrame(batch, schema=schema, orient="row"))
        return pl.concat(frames)

    def _regular(self, rows: Iterable[Row], remarks: list[int]) -> Iterator[list[str | int]]:
        for row in rows:
            cells, count = row.cells, len(row.cells)
            if not any(map(str.strip, cells)):
                continue
            if count != self.width and row.is_remark and self.comments is not False:
                remarks.append(row.line)
                continue
            if count < self.least_width or any(map(str.strip, cells[self.width :])):
                raise InputError(
                    f"{self.path}, line {row.line}: {count} field{'s' * (count != 1)} where the table has"
                    f" {self.least_width}: {self.separator.join(cells)[:80]!r}. Look for a missing or"
                    " an extra separator, or delete the line if it is not data"
                )
            yield [*cells[: self.width], *[""] * (self.width - count), row.line]


def _rest_of_row(file: io.BufferedReader, is_quoted: bool) -> bytes:
    """To the end of the line, or of that which closes the quote, with the blank lines after it.

    polars refuses a text that starts with a blank line.
    """
    lines = [file.readline()]
    while is_quoted and lines[-1].count(b'"') % 2 == 0 and len(lines) < _MOST_QUOTED_LINES:
        lines.append(file.readline())
    while file.peek(1).startswith((b"\n", b"\r")):
        lines.append(file.readline())
    return b"".join(lines)


def _single_spaced(block: bytes) -> bytes:
    """Aligned columns with one space between their cells, as polars needs them. Quoted text must stay."""
    if b'"' in block:
        return block
    text = np.frombuffer(block.replace(b"\t", b" "), np.uint8)
    is_space = text == ord(" ")
    follows_gap = np.concatenate([[True], (is_space | (text == ord("\n")))[:-1]])
    squeezed: bytes = text[~(is_space & follows_gap)].tobytes()
    return squeezed.replace(b" \n", b"\n").replace(b" \r", b"\r").removesuffix(b" ")


def without_blank_rows(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.filter(pl.any_horizontal(pl.exclude("line").is_not_null()))


def split_rows(
    lines: Iterable[str], separator: str, first_line: int, path: Path, strict: bool
) -> Iterator[Row]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = first_line
    try:
        for cells in reader:
            if cells:
                yield Row(line, cells)
            line = first_line + reader.line_num
    except csv.Error as error:
        if strict:
            raise InputError(
                f"{path}, line {line}: a quote is not closed where its cell ends ({error})"
            ) from None


def cut(whole: TextPiece) -> Iterator[TextPiece]:
    start, line = whole.start, whole.first_line
    for block in whole.blocks(table.PIECE_BYTES):
        yield replace(whole, start=start, stop=start + len(block), first_line=line)
        start, line = start + len(block), line + block.count(b"\n")
