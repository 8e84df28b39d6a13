"""Finding the mathematics in LaTeX, Markdown, plain text and notebooks."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from derivations.errors import DerivationError
from derivations.reading.latex.spelling import normalise
from derivations.reading.latex.tokens import ROW_ENVIRONMENTS, Macro, Token, expand, find_macros, lex

FORMULA_CHARACTERS = 30_000

_TEX_SUFFIXES = (".tex", ".ltx", ".sty", ".rnw")
_LOOKS_LIKE_TEX = re.compile(r"^\s*(?:\\(?:documentclass|begin\{document\}|(?:sub)*section|chapter)|%)", re.M)
_NOT_TEX = re.compile(
    r"\\[\\%]|%[^\n]*|\\verb(?P<bar>[^A-Za-z\s])[^\n]*?(?P=bar)"
    r"|\\iffalse\b.*?(?:\\fi\b|\Z)|\\end\{document\}.*"
    r"|\\begin\{(?P<name>verbatim|Verbatim|lstlisting|minted|comment|tikzpicture)\}"
    r".*?(?:\\end\{(?P=name)\}|\Z)",
    re.DOTALL,
)
_NOT_MARKDOWN = re.compile(
    r"^[ \t>]*(?P<fence>`{3,}|~{3,})[ \t]*(?P<language>[^\n`]*)\n(?P<body>.*?)(?:^[ \t>]*(?P=fence)|\Z)"
    r"|(?P<inline>\$`[^`\n]+`\$)"
    r"|<!--.*?(?:-->|\Z)|(?<![$`])`[^`\n$][^`\n]*`(?!\$)|(?<!\{math\})`\$[^`\n]*`"
    r"|^[ \t]*(?:>[ \t]?)+(?![=0])",
    re.DOTALL | re.MULTILINE,
)
_PROSE_FENCE = re.compile(r"\{(?:admonition|note|tip|warning|important|margin|dropdown|prf:|hint|topic)")
_OPENING = (
    r"\\\\[\[(](?![\d.\s-]+[a-z]{2}\])|\\[\\$]|\$\$|\$`?|\\[\[(]"
    rf"|\\begin\{{(?:{'|'.join(sorted(ROW_ENVIRONMENTS - {'subequations'}))})\*?\}}"
)
_CLOSING = {"$$": "$$", "$`": "`$", r"\[": r"\]", r"\(": r"\)", r"\\[": r"\\]", r"\\(": r"\\)"}
_INLINE = re.compile(r"(?:\\(?:text|mbox)\{[^{}]*\}|\\.|[^$\\\n]|\n(?![ \t]*\n)){1,2000}+\$", re.DOTALL)
_DIRECTIVE = re.compile(r"(?:%|<!--)\s*regress(?: check)?\s*:([^\n]*?)(?:-->|$)", re.MULTILINE)


class Place(NamedTuple):
    file: str
    line: int
    column: int
    cell: int | None


@dataclass(frozen=True)
class Formula:
    tokens: list[Token]
    start: int
    end: int
    display: bool


def _blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def _hide_in_markdown(match: re.Match[str]) -> str:
    if not match["fence"]:
        return match["inline"] or _blank(match[0])
    head, body = match[0][: match.start("body") - match.start()], match["body"]
    tail = match[0][len(head) + len(body) :]
    if match["language"].strip() in ("math", "{math}", "katex") and tail:
        body = re.sub(r"(?m)^[ \t]*(?:>|:\w+:.*)", lambda option: _blank(option[0]), body)
        return "$$" + _blank(head[2:]) + body + "$$" + _blank(tail[2:])
    return _blank(head) + (body if _PROSE_FENCE.match(match["language"]) else _blank(body)) + _blank(tail)


def without_comments(text: str, is_tex: bool) -> str:
    """The text with comments and code blanked out, so that every offset stays."""
    if is_tex:
        return _NOT_TEX.sub(lambda match: match[0] if match[0] in ("\\\\", "\\%") else _blank(match[0]), text)
    # Markdown makes authors escape what LaTeX does not.
    return re.sub(r"\\_(?=[{\\]|\w\b)", " _", _NOT_MARKDOWN.sub(_hide_in_markdown, text))


def _cells(text: str, name: str) -> list[str]:
    try:
        cells = json.loads(text)["cells"]
        return ["".join(cell["source"]) if cell["cell_type"] in ("markdown", "raw") else "" for cell in cells]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise DerivationError(f"{name} is not a Jupyter notebook: {error}") from None


class Document:
    """A text, or a notebook's Markdown cells joined, with its formulas."""

    def __init__(self, text: str, name: str = "", macros: Mapping[str, Macro] | None = None) -> None:
        self.name = name
        text = text.removeprefix("\ufeff")
        suffix = "." + name.lower().rpartition(".")[2]
        self.is_notebook = suffix == ".ipynb" or bool(
            re.match(r'\s*\{\s*"(?:cells|metadata|nbformat)"', text)
        )
        parts = [
            re.sub(r"\r\n?", "\n", part) for part in (_cells(text, name) if self.is_notebook else [text])
        ]
        is_markdown = self.is_notebook or suffix in (".md", ".markdown", ".rmd", ".qmd")
        is_tex = suffix in _TEX_SUFFIXES or (not is_markdown and bool(_LOOKS_LIKE_TEX.search(text)))
        self.text = "\n\n".join(parts)
        self.directives = [match[1] for match in _DIRECTIVE.finditer(self.text)]
        self._cell_starts = [0]
        for part in parts:
            self._cell_starts.append(self._cell_starts[-1] + len(part) + 2)

        visible = "\n\n".join(without_comments(part, is_tex) for part in parts)
        self._definitions = list(find_macros(visible))
        pieces, position = [], 0
        for start, end, *_ in self._definitions:
            pieces += [visible[position:start], _blank(visible[start:end])]
            position = end
        self.visible = "".join(pieces) + visible[position:]
        # A macro that is used before its definition, as in a notebook, takes its first meaning.
        self.macros = {**(macros or {}), **{name: macro for *_, name, macro in reversed(self._definitions)}}
        self.formulas = list(self._formulas(is_tex))

    def _spans(self, is_tex: bool) -> Iterator[tuple[int, int, int, int, bool]]:
        """Each formula's start and end, without and with its delimiters, and whether it is displayed."""
        text, position = self.visible, 0
        shorthands = {  # such as \be for \begin{equation}
            side: [
                re.escape(name) + r"\b"
                for name, macro in self.macros.items()
                if re.fullmatch(body, macro.body)
            ]
            for side in ("begin", "end")
            for body in [rf"\s*\\{side}\{{(?:equation|eqnarray|align|gather|displaymath)\*?\}}\s*"]
        }
        openings = re.compile("|".join([_OPENING, *shorthands["begin"]]))
        while match := openings.search(text, position):
            opening, start = match[0], match.end()
            position = start
            if opening in ("\\\\", r"\$") or (is_tex and opening.startswith("\\\\")):
                continue
            if opening == "$":
                inline = _INLINE.match(text, start)
                if inline and not (
                    text[start].isdigit() and re.match(r"\s\$\d", text[inline.end() - 2 :][:3])
                ):
                    position = inline.end()
                    yield start, position - 1, match.start(), position, False
                continue
            closing = _CLOSING.get(opening, opening.replace("\\begin", "\\end"))
            is_shorthand = opening in self.macros
            pattern = (
                "|".join([*shorthands["end"], r"\\end\{eq\w+\*?\}"]) if is_shorthand else re.escape(closing)
            )
            limit = min(start + FORMULA_CHARACTERS, self._cell_starts[bisect_right(self._cell_starts, start)])
            end = re.compile(pattern).search(text, start, limit)
            if end and not re.search(r"\n[ \t]*\n(?:#+ |\\(?:sub)*section)", text[start : end.start()]):
                start = match.start() if opening.startswith("\\begin") else start
                position = end.end()
                yield start, end.start(), match.start(), position, opening not in ("$`", r"\(", r"\\(")

    def _formulas(self, is_tex: bool) -> Iterator[Formula]:
        macros, pending = dict(self.macros), self._definitions[::-1]
        for start, end, outer_start, outer_end, display in self._spans(is_tex):
            while pending and pending[-1][0] < end:
                *_, name, macros[name] = pending.pop()
            try:
                tokens = normalise(expand(lex(self.visible[start:end], start), macros))
            except RecursionError:
                tokens = [Token("error", "the formula is nested too deeply", start, end)]
            yield Formula(tokens, outer_start, outer_end, display)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def place(self, offset: int) -> Place:
        """Counted from 1; in a notebook, lines count from the start of their cell."""
        line = bisect_right(self._line_starts, offset)
        cell = bisect_right(self._cell_starts, offset)
        first = bisect_right(self._line_starts, self._cell_starts[cell - 1])
        column = offset - self._line_starts[line - 1] + 1
        return Place(self.name, line - first + 1, column, cell if self.is_notebook else None)
