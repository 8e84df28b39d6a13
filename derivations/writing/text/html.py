"""Derivations as one HTML page that needs no network and no script: the mathematics is MathML."""

import re
from html import escape
from itertools import accumulate

from math_core import LatexToMathML

from derivations.steps import Document, Step
from derivations.writing.text import boxes
from derivations.writing.text.formulas import Typesetter
from derivations.writing.text.layout import Paragraph, arrange, inline, reason_and_verdict, standing

ROOM = 36
_STYLE = """
:root { color-scheme: light dark; --soft: #5d6570; --proved: #17692f; --tested: #0b5cad; --assumed: #8a5a00; }
@media (prefers-color-scheme: dark) {
  :root { --soft: #a4adb8; --proved: #6fd08c; --tested: #79b8ff; --assumed: #e3b341; }
}
body { font: 17px/1.6 Georgia, "Noto Serif", "Noto Serif CJK SC", serif; max-width: 62em;
  margin: 2em auto; padding: 0 1em; }
h1 { font-size: 1.6em; margin-top: 1.6em; border-bottom: 1px solid var(--soft); }
h2 { font-size: 1.1em; margin: 1.4em 0 .3em; }
nav { columns: 18em; }
nav a { display: block; }
math { font-family: "Latin Modern Math", "STIX Two Math", "Cambria Math", math; font-size: 1.08em; }
.steps { display: grid; grid-template-columns: max-content max-content minmax(12em, 1fr); gap: .55em 0;
  align-items: baseline; overflow: auto hidden; padding: .5em 0 .6em 1em; }
.steps > :nth-child(3n + 1) { text-align: right; }
.steps math { math-style: normal; }
.reason { color: var(--soft); font-size: .85em; padding-left: 2em; text-align: right; }
.verdict { font: 600 .72rem system-ui, sans-serif; display: inline-block; min-width: 5.4em;
  text-align: right; }
.proved { color: var(--proved); } .tested { color: var(--tested); } .unproved { color: var(--assumed); }
.definition, .premise, .update { color: var(--soft); }
header { font-size: 2.2em; text-align: center; margin-bottom: .8em; }
"""


def _stretched(formula: str) -> str:
    """Let brackets stretch, unless a line break parts a pair: browsers draw those of a fixed size badly."""
    formula = re.sub(r"\\big[lr]", "", formula)
    sides = re.findall(r"\\(?:Big|bigg)([lr])", formula)
    depths = [0, *accumulate(1 if side == "l" else -1 for side in sides)]
    if min(depths) < 0 or depths[-1]:
        return formula
    return re.sub(r"\\(?:Big|bigg)([lr])", lambda size: r"\left" if size[1] == "l" else r"\right", formula)


def _article(document: Document, number: int) -> str:
    typesetter, converter = Typesetter(document.notation), LatexToMathML()

    def math(box: boxes.Box, before: str = "") -> str:
        if not box:
            return ""
        return converter.convert_with_local_state(before + _stretched(boxes.latex(box)), displaystyle=False)

    def beside(step: Step | None) -> str:
        if step is None:
            return ""
        reason, verdict = reason_and_verdict(step, document)
        badge = f' <span class="verdict {standing(step)}">{verdict}</span>' if verdict else ""
        label = f' <b id="{step.label}">({step.number})</b>' if step.number else ""
        return escape(reason) + badge + label

    parts = [f'<h1 id="d{number}">{escape(document.title)}</h1>']
    for section in document.printed:
        if section.heading:
            parts.append(f"<h2>{escape(section.heading)}</h2>")
        for block in arrange(section, document, typesetter, ROOM):
            if isinstance(block, Paragraph):
                parts.append(f"<p>{inline(block.prose, typesetter, escape, math)}{beside(block.step)}</p>")
                continue
            parts.append('<div class="steps">')
            for left, right, step in block:
                reason = f'<div class="reason">{beside(step)}</div>'
                parts.append(f"<div>{math(left)}</div><div>{math(right, '{}')}</div>{reason}")
            parts.append("</div>")
    return "\n".join(parts)


def page(whole: Document) -> str:
    documents = whole.parts or [whole]
    links = "".join(f'<a href="#d{at}">{escape(each.title)}</a>' for at, each in enumerate(documents))
    return "\n".join(
        [
            f'<!DOCTYPE html>\n<html lang="{documents[0].notation.language}">',
            '<head>\n<meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{escape(whole.title)}</title>",
            f"<style>{_STYLE}</style>\n</head>\n<body>",
            f"<header>{escape(whole.title)}</header>\n<nav>{links}</nav>" if whole.parts else "",
            *(_article(document, at) for at, document in enumerate(documents)),
            "</body>\n</html>\n",
        ]
    )
