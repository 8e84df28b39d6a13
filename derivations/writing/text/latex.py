"""A derivation as LaTeX.

Reasons are tags, which amsmath moves to a line of their own when they do not fit.
"""

import re
import unicodedata
from collections.abc import Iterator

from derivations.names import LETTERS
from derivations.reading.latex.tokens import lex
from derivations.steps import Document, Step
from derivations.writing.text import boxes
from derivations.writing.text.formulas import Typesetter
from derivations.writing.text.layout import Paragraph, Row, aligned, arrange, inline, remark

ROOM = 32  # ems: inside the 34.5 of the standard article class
_OWN_ROOM = 38  # inside the 41 of the preamble below
_NUMBER, _SMALL_LETTER = 2, 0.42  # ems: the width of a step's number, and of a letter of its reason
_SIGNS = {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
_PREAMBLE = r"""\documentclass[11pt,fleqn]{article}
\usepackage[margin=2.5cm]{geometry}
\usepackage{amsmath,amssymb}
\allowdisplaybreaks
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.5em}
\setlength{\mathindent}{1em}
"""
_CHINESE = r"""\usepackage{iftex}
\ifPDFTeX
\usepackage{CJKutf8}
\AtBeginDocument{\begin{CJK}{UTF8}{gbsn}}
\AtEndDocument{\clearpage\end{CJK}}
\else
\usepackage{ctex}
\fi
"""


def _formula(box: boxes.Box) -> str:
    return f"${boxes.latex(box)}$"


def _escaped(words: str) -> str:
    text = re.sub(r"[\\^~<>|#$%&_{}]", lambda sign: _SIGNS.get(sign[0], "\\" + sign[0]), words)
    return "".join(map(_printable, text))


def _printable(character: str) -> str:
    """pdflatex knows λ and ≥ only as commands, and only in a formula."""
    is_sign = not character.isascii() and unicodedata.category(character) == "Sm"
    if is_sign or character in LETTERS.values():
        return rf"\ensuremath{{{lex(character)[0].text}}}"
    return character


def _tagged(rows: list[Row], document: Document) -> str:
    body = aligned(rows, lambda _, step: rf"\tag*{{\footnotesize {remark(step, document)}}}")
    return f"\\begin{{align*}}\n{body}\n\\end{{align*}}"


def _numbered(rows: list[Row], document: Document, room: float) -> str:
    """The numbers take the place of the tags, so the reasons hang to the left of them."""
    margin = max(boxes.width(row.left) for row in rows)

    def ending(row: Row, step: Step) -> str:
        reason = remark(step, document)
        # Without the space, amsmath takes the column for empty and leaves no room for the number.
        beside = rf"&& \text{{\llap{{\footnotesize {reason}}}}}\enspace"
        number = rf"\label{{{step.label}}}" if step.number else r"\notag"
        if margin + boxes.width(row.right) + _SMALL_LETTER * boxes.columns(reason) <= room:
            return f"{beside} {number}"
        return rf"{number} \\* & {beside} \notag"

    quad = boxes.word(r"\quad ", "", 0)
    body = aligned([row._replace(left=quad + row.left) for row in rows], ending, r" \notag")
    return f"\\begin{{flalign}}\n{body}\n\\end{{flalign}}"


def _blocks(document: Document, is_numbered: bool, room: float) -> Iterator[str]:
    typesetter, room = Typesetter(document.notation), room - _NUMBER if is_numbered else room
    for section in document.printed:
        yield f"\n\\subsection*{{{section.heading}}}" if section.heading else ""
        after_words = False
        for block in arrange(section, document, typesetter, room):
            if isinstance(block, Paragraph):
                mark = rf" {{\footnotesize {remark(block.step, document)}}}" if block.step else ""
                paragraph = inline(block.prose, typesetter, str, _formula) + mark
                yield f"\n{paragraph}" if after_words else paragraph
            else:
                yield _numbered(block, document, room) if is_numbered else _tagged(block, document)
            after_words = isinstance(block, Paragraph)


def fragment(document: Document, room: float = ROOM) -> str:
    """The title of a handout with several parts is left to the document that takes it in."""
    is_numbered = any(step.number for step in document.steps)
    star = "" if is_numbered and document.parts else "*"
    blocks = [
        block
        for part in document.parts or [document]
        for block in (rf"\section{star}{{{_escaped(part.title)}}}", *_blocks(part, is_numbered, room))
    ]
    # Formulas in a sentence leave TeX few places to end a line, so the right edge is ragged.
    return "\n".join([r"\begingroup\raggedright", *blocks, r"\par\endgroup", ""])


def standalone(document: Document) -> str:
    body = fragment(document, _OWN_ROOM)
    if document.parts:
        body = f"\\title{{{_escaped(document.title)}}}\\author{{}}\\date{{}}\\maketitle\n{body}"
    chinese = _CHINESE if re.search("[\u4e00-\u9fff]", body) else ""
    return f"{_PREAMBLE}{chinese}\\begin{{document}}\n{body}\\end{{document}}\n"
