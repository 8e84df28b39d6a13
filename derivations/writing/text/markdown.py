"""A derivation as Markdown."""

import re

from derivations.steps import Document, Step
from derivations.writing.text import boxes
from derivations.writing.text.formulas import Typesetter
from derivations.writing.text.layout import Paragraph, Row, aligned, arrange, inline, remark

ROOM = 30  # ems, which leaves room for the reasons in GitHub's column


def _for_github(formula: str) -> str:
    """GitHub refuses \\operatorname, and reads < and > as HTML."""
    return formula.replace(r"\operatorname", r"\mathrm").replace("<", r"\lt").replace(">", r"\gt")


def write(document: Document, fenced: bool = True, level: str = "#") -> str:
    """GitHub's `math` fences and $`…`$ keep Markdown's own escapes out of a formula.

    Jupyter reads only dollars.
    """
    typesetter = Typesetter(document.notation)
    opening, closing, tick = ("```math", "```", "`") if fenced else ("$$", "$$", "")

    def formula(box: boxes.Box) -> str:
        return f"${tick}{_for_github(boxes.latex(box))}{tick}$"

    def ending(_: Row, step: Step) -> str:
        number = rf" && \text{{({step.number})}}" if step.number else ""
        return rf"&& \text{{{remark(step, document)}}}{number}"

    blocks = [f"{level} " + re.sub(r"[][\\`*_<>&$#~]", r"\\\g<0>", document.title)]
    blocks += [write(part, fenced, level + "#").rstrip() for part in document.parts]
    for section in document.printed:
        if section.heading:
            blocks.append(f"{level}# {section.heading}")
        for block in arrange(section, document, typesetter, ROOM):
            if isinstance(block, Paragraph):
                mark = f" *{remark(block.step, document)}*" if block.step else ""
                # GitHub sees a formula only after a space, which Chinese does not put there.
                spaced = (lambda box: f" {formula(box)} ") if document.notation.language == "zh" else formula
                blocks.append(" ".join(inline(block.prose, typesetter, str, spaced).split()) + mark)
            else:
                rows = _for_github(aligned(block, ending))
                blocks.append(f"{opening}\n\\begin{{aligned}}\n{rows}\n\\end{{aligned}}\n{closing}")
    return "\n\n".join(blocks) + "\n"
