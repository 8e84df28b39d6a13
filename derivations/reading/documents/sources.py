"""One file, or one cell of a notebook, and places in it."""

import json
import re
from bisect import bisect_right
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from derivations.decoding import encoding_of
from derivations.errors import DerivationError
from derivations.reading.documents.macros import definitions_in
from derivations.reading.documents.markup import blank, scan_markdown, scan_tex

LARGEST_FILE = 100 * 2**20
TEX_SUFFIXES = (".tex", ".ltx", ".rnw")
PACKAGE_SUFFIXES = (".sty", ".cls")
MARKDOWN_SUFFIXES = (".md", ".markdown", ".rmd", ".qmd", ".ipynb")
DOCUMENT_SUFFIXES = TEX_SUFFIXES + MARKDOWN_SUFFIXES

_LOOKS_LIKE_TEX = re.compile(
    r"^[ \t]*(?:\\(?:documentclass|begin\{document\}|(?:sub)*section|chapter)|%)", re.M
)


class Place(NamedTuple):
    """Counted from 1; in a notebook, lines count from the start of their cell."""

    file: str
    line: int
    column: int
    cell: int | None

    def __str__(self) -> str:
        return f"{self.file}:{'' if self.cell is None else f'cell {self.cell}:'}{self.line}"


class Skipped(NamedTuple):
    """Something that was not read, and why."""

    place: Place
    reason: str
    may_hold_steps: bool = True  # false for what a preamble loads


class Source:
    def __init__(self, text: str, file: str, cell: int | None = None, is_tex: bool = False) -> None:
        is_markdown = cell is not None or file.lower().endswith(MARKDOWN_SUFFIXES)
        self.file, self.cell = file, cell
        self.text = re.sub(r"\r\n?", "\n", text).removesuffix("\n") + ("\n" if cell is None else "\n\n")
        self.is_tex = not is_markdown and (
            is_tex
            or file.lower().endswith(TEX_SUFFIXES + PACKAGE_SUFFIXES)
            or bool(_LOOKS_LIKE_TEX.search(self.text))
        )
        self.scan = scan_tex(self.text) if self.is_tex else scan_markdown(self.text, is_markdown)
        self.definitions = list(definitions_in(self.scan.visible))
        parts, position = [], 0
        for start, end, *_ in self.definitions:
            parts += [self.scan.visible[position:start], blank(self.scan.visible[start:end])]
            position = end
        self.visible = "".join(parts) + self.scan.visible[position:]

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def place(self, offset: int) -> Place:
        line = bisect_right(self.line_starts, offset)
        return Place(self.file, line, offset - self.line_starts[line - 1] + 1, self.cell)


class Piece(NamedTuple):
    """A stretch of a source that no other file interrupts."""

    source: Source
    start: int
    end: int
    only_macros: bool = False


def sources_of(text: str, file: str, is_tex: bool = False) -> list[Source]:
    """The text, or a notebook's cells of text. `is_tex` settles the kind where the suffix does not."""
    text = text.removeprefix("\ufeff")
    if not (file.lower().endswith(".ipynb") or re.match(r'\s*\{\s*"(?:cells|metadata|nbformat)"', text)):
        return [Source(text, file, is_tex=is_tex)]
    try:
        cells = [
            (number, "".join(cell["source"]))
            for number, cell in enumerate(json.loads(text)["cells"], 1)
            if cell["cell_type"] != "code"
        ]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise DerivationError(f"{file} is not a Jupyter notebook: {cause}") from None
    return [Source(cell, file, number) for number, cell in cells or [(1, "")]]


def decoded(content: bytes, file: str, encoding: str | None) -> str:
    if len(content) > LARGEST_FILE:
        raise DerivationError(f"{file} is larger than {LARGEST_FILE // 2**20} MB")
    encoding = encoding or encoding_of(content, LARGEST_FILE)
    try:
        text = content.decode(encoding)
    except LookupError:
        raise DerivationError(f"there is no text encoding called {encoding}") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise DerivationError(
            f"{file} is not {encoding} text; if it is text, name its encoding, as in --encoding gbk"
        )
    return text


def text_of(path: Path, encoding: str | None) -> str:
    with path.open("rb") as stream:
        return decoded(stream.read(LARGEST_FILE + 1), str(path), encoding)
