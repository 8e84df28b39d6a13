"""A derivation as text for a terminal."""

import textwrap

from derivations.steps import Document
from derivations.writing.text import boxes
from derivations.writing.text.boxes import columns
from derivations.writing.text.formulas import Typesetter
from derivations.writing.text.layout import Paragraph, Row, arrange, inline, remark

_GLUE = "\u00a0"  # keeps a short formula on one line of a paragraph
_LONGEST_GLUED = 30
_GAP = 3  # the least space between a formula and its reason


def _glued(box: boxes.Box) -> str:
    return boxes.text(box).replace(" ", _GLUE if columns(box) < _LONGEST_GLUED else " ")


def _block(rows: list[Row], document: Document, width: int) -> list[str]:
    margin = max(columns(row.left) for row in rows)
    formulas = [
        " " * (2 + margin - columns(row.left)) + "".join(piece.text for piece in row.left + row.right)
        for row in rows
    ]
    remarks = [
        remark(step, document) + (f"  ({step.number})" if step and step.number else "") for *_, step in rows
    ]
    fitting = [
        columns(f) + _GAP
        for f, r in zip(formulas, remarks, strict=True)
        if columns(f) + _GAP + columns(r) <= width
    ]
    lines = []
    for formula, reason in zip(formulas, remarks, strict=True):
        start = min(max(fitting, default=width), width - columns(reason))
        if not reason:
            lines.append(formula)
        elif columns(formula) + _GAP <= start:
            lines.append(formula + " " * (start - columns(formula)) + reason)
        else:
            lines += [formula, " " * (width - columns(reason)) + reason]
    return lines


def write(document: Document, width: int, rule: str = "=") -> str:
    typesetter = Typesetter(document.notation)
    lines = [document.title, rule * columns(document.title)]
    lines += ["\n" + write(part, width, "-").rstrip() for part in document.parts]
    for section in document.printed:
        lines += ["", section.heading] if section.heading else [""]
        for block in arrange(section, document, typesetter, width - 2, columns):
            if isinstance(block, Paragraph):
                words = inline(block.prose, typesetter, str, _glued)
                if block.step:
                    words += f" {remark(block.step, document)}"
                # textwrap counts characters, and a Chinese one takes two columns.
                room = width * len(words) // max(len(words), columns(words))
                wrapped = textwrap.wrap(words, room, initial_indent="  ", subsequent_indent="  ")
                lines += [line.replace(_GLUE, " ") for line in wrapped]
            else:
                lines += _block(block, document, width)
    return "\n".join(lines) + "\n"
