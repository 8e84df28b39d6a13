"""Finding the mathematics in LaTeX, Markdown, plain text and notebooks."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

from derivations.reading.documents.macros import Braces, Definition, Scopes
from derivations.reading.documents.sources import Piece, Place, Skipped, sources_of
from derivations.reading.latex.spelling import normalise
from derivations.reading.latex.tokens import ROW_ENVIRONMENTS, Token, expand, lex

__all__ = ["DELIBERATE", "Document", "Formula", "Place"]

FORMULA_CHARACTERS = 30_000
DELIBERATE = "wrong on purpose"

_ENVIRONMENT = rf"\{{(?:{'|'.join(sorted(ROW_ENVIRONMENTS - {'subequations'}))})\*?\}}"
_OPENING = rf"\\\\[\[(](?![\d.\s-]+[a-z]{{2}}\])|\\[\\$]|\$\$|\$`?|\\[\[(]|\\begin\s*{_ENVIRONMENT}"
_CLOSING = {"$$": "$$", "$`": "`$", r"\[": r"\]", r"\(": r"\)", r"\\[": r"\\]", r"\\(": r"\\)"}
_INLINE = re.compile(r"(?:\\(?:text|mbox)\{[^{}]*\}|\\.|[^$\\\n]|\n(?![ \t]*\n)){1,2000}+\$", re.DOTALL)
_MATHEMATICS = re.compile(r"&=|\\(?:frac|sum|partial|nabla)(?![A-Za-z])|\^(?:\{-1\}|\{?\\top)")
_HEADING = re.compile(r"\n[ \t]*\n(?:#+ |\\(?:sub)*section)")
# The bodies of macros that stand for delimiters: \be for \begin{equation}, \ee for its end, \eq{…} for both.
_BEGINS, _ENDS = (
    rf"(?:\s*(?:\\begin{_ENVIRONMENT}|\\\[|\$\$))+\s*",
    rf"(?:\s*(?:\\end{_ENVIRONMENT}|\\\]|\$\$))+\s*",
)
_WRAPS = rf"{_BEGINS}#1\s*{_ENDS}"


@dataclass(frozen=True)
class Formula:
    tokens: list[Token]
    start: int
    end: int
    display: bool
    written: tuple[Token, ...] = ()  # with macros expanded, but spelt as the author spells them


class _Span(NamedTuple):
    start: int
    end: int
    outer_start: int  # with the delimiters
    outer_end: int
    display: bool


def _patterns(commands: Iterable[str]) -> list[str]:
    """Each matches its command, and not the start of a longer one."""
    return [re.escape(name) + ("(?![A-Za-z])" if name[-1].isalpha() else "") for name in commands]


def _are_prices(text: str, start: int, end: int) -> bool:
    """Whether the signs just before `start` and `end` are those of "$5 or $6"."""
    return text[start].isdigit() and bool(re.match(r"\s\$[\d\\]", text[end - 2 : end + 1]))


class Document:
    """A text, a notebook's cells or a project's files, joined in reading order, with its formulas.

    Offsets count in `text` and in `visible`, the same text with comments, code and definitions blanked out.
    """

    def __init__(self, text: str | Sequence[Piece], name: str = "") -> None:
        pieces = [Piece(s, 0, len(s.text)) for s in sources_of(text, name)] if isinstance(text, str) else text
        self.name = name
        self.directives: list[str] = []
        self.deliberate: list[int] = []  # where a comment marks a mistake as meant
        self.skipped: list[Skipped] = []
        self._definitions: list[Definition] = []
        self._pieces: list[Piece] = []
        self._starts = [0]
        for piece in pieces:
            self._add(piece)
        self.text = "".join(source.text[start:end] for source, start, end, _ in self._pieces)
        self.visible = "".join(source.visible[start:end] for source, start, end, _ in self._pieces)
        self.is_tex = self._pieces[0].source.is_tex
        self.is_notebook = self._pieces[0].source.cell is not None
        self.formulas = list(self._formulas())
        self._name_loose_mathematics()

    def _add(self, piece: Piece) -> None:
        source, start, end, only_macros = piece
        here = self._starts[-1]
        first, last = (bisect_left(source.definitions, edge, key=itemgetter(0)) for edge in (start, end))
        for definition in source.definitions[first:last]:
            at = here if only_macros else here + definition.start - start
            self._definitions.append(definition._replace(start=at))
        for offset, directive in source.scan.directives:
            if not start <= offset < end:
                continue
            if not directive.strip().lower().startswith(DELIBERATE):
                self.directives.append(directive)
            elif not only_macros:
                self.deliberate.append(here + offset - start)
        if not only_macros:
            reason = "this is indented as code, so its mathematics was not read"
            self.skipped += [
                Skipped(source.place(at), reason) for at in source.scan.indented if start <= at < end
            ]
            self._pieces.append(piece)
            self._starts.append(here + end - start)

    def _shorthands(self, body: str) -> dict[str, str]:
        pattern = re.compile(body)
        return {
            name: macro.body
            for _, _, _, name, macro, _ in self._definitions
            if macro and len(macro.body) < 200 and pattern.fullmatch(macro.body)
        }

    def _spans(self) -> Iterator[_Span]:
        text, position = self.visible, 0
        begins, ends, wraps = map(self._shorthands, (_BEGINS, _ENDS, _WRAPS))
        openings = re.compile("|".join([_OPENING, *_patterns(begins | wraps)]))
        braces = Braces(text if wraps else "")
        while match := openings.search(text, position):
            opening, start = re.sub(r"\s", "", match[0]), match.end()
            position = start
            if opening in ("\\\\", r"\$") or (self.is_tex and opening.startswith("\\\\")):
                continue
            if opening == "$":
                inline = _INLINE.match(text, start)
                if inline and not _are_prices(text, start, inline.end()):
                    position = inline.end()
                    yield _Span(start, position - 1, match.start(), position, False)
                continue
            if opening in wraps:
                argument, position = braces.argument(start)
                yield _Span(
                    max(position - 1 - len(argument), start), position - 1, match.start(), position, True
                )
                continue
            is_shorthand = opening in begins
            closing = _CLOSING.get(opening, opening.replace("\\begin", "\\end"))
            closings = [
                re.escape(closing),
                *_patterns(name for name, body in ends.items() if closing in body),
            ]
            if is_shorthand:
                closings = [*_patterns(ends), rf"\\end{_ENVIRONMENT}"]
            piece = bisect_right(self._starts, start)
            limit = self._starts[piece] if self.is_notebook else len(text)
            end = re.compile("|".join(closings)).search(text, start, min(start + FORMULA_CHARACTERS, limit))
            is_display = opening not in ("$`", r"\(", r"\\(")
            if end and not _HEADING.search(text, start, end.start()):
                start = match.start() if opening.startswith("\\begin") and not is_shorthand else start
                position = end.end()
                yield _Span(start, end.start(), match.start(), position, is_display)
            elif is_display and (self.is_tex or opening[-1] != "["):  # in Markdown, \[ may be a bracket
                self.skipped.append(Skipped(self.place(match.start()), f"this {opening} is never closed"))

    def _formulas(self) -> Iterator[Formula]:
        scopes = Scopes(self.visible, self._definitions, self.is_tex)
        for start, end, outer_start, outer_end, display in self._spans():
            macros = scopes.within(outer_start, outer_end - 1)
            try:
                written = expand(lex(self.visible[start:end], start), macros)
                tokens = normalise(written)
            except RecursionError:
                written, tokens = (), [Token("error", "the formula is nested too deeply", start, end)]
            yield Formula(tokens, outer_start, outer_end, display, written)

    def _name_loose_mathematics(self) -> None:
        """Once for each stretch between formulas, unless a delimiter there was already named as unclosed."""
        edges = [0, *(edge for each in self.formulas for edge in (each.start, each.end)), len(self.visible)]
        named = {bisect_right(edges, self.offset(each.place)) for each in self.skipped}
        for at in range(1, len(edges), 2):
            if at not in named and (match := _MATHEMATICS.search(self.visible, edges[at - 1], edges[at])):
                reason = "this mathematics stands outside any delimiter or environment that is known"
                self.skipped.append(Skipped(self.place(match.start()), reason))

    def place(self, offset: int) -> Place:
        at = min(bisect_right(self._starts, offset), len(self._pieces)) - 1
        return self._pieces[at].source.place(self._pieces[at].start + offset - self._starts[at])

    @cached_property
    def _pieces_by_source(self) -> dict[tuple[str, int | None], list[int]]:
        found: dict[tuple[str, int | None], list[int]] = {}
        for at, piece in enumerate(self._pieces):
            found.setdefault((piece.source.file, piece.source.cell), []).append(at)
        return found

    def offset(self, place: Place) -> int:
        """The inverse of `place`; for a file that is read twice, in its first reading."""
        for at in self._pieces_by_source[place.file, place.cell]:
            source, start, end, _ = self._pieces[at]
            if start <= (offset := source.line_starts[place.line - 1] + place.column - 1) <= end:
                break
        return self._starts[at] + offset - start
