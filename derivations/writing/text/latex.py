"""A derivation as LaTeX.

Reasons are tags, which amsmath moves to a line of their own when they do not fit.
"""

from collections.abc import Sequence

from derivations.steps import Document
from derivations.writing.text import boxes
from derivations.writing.text.formulas import Typesetter
from derivations.writing.text.layout import Paragraph, aligned, arrange, inline, remark

ROOM = 32  # ems: inside the 34.5 of the standard article class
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


def fragment(document: Document) -> str:
    typesetter = Typesetter(document.notation)
    blocks = [rf"\section*{{{document.title}}}"]
    for section in document.sections:
        blocks.append(f"\n\\subsection*{{{section.heading}}}")
        after_words = False
        for block in arrange(section, typesetter, ROOM):
            if isinstance(block, Paragraph):
                mark = rf" {{\footnotesize {remark(block.step, typesetter)}}}" if block.step else ""
                blocks.append("\n" * after_words + inline(block.prose, typesetter, str, _formula) + mark)
            else:
                rows = aligned(block, lambda step: rf"\tag*{{\footnotesize {remark(step, typesetter)}}}")
                blocks.append(f"\\begin{{align*}}\n{rows}\n\\end{{align*}}")
            after_words = isinstance(block, Paragraph)
    # Formulas in a sentence leave TeX few places to end a line, so the right edge is ragged.
    return "\n".join([r"\begingroup\raggedright", *blocks, r"\par\endgroup", ""])


def standalone(documents: Sequence[Document]) -> str:
    chinese = _CHINESE * any(document.notation.language == "zh" for document in documents)
    body = "\n\\clearpage\n".join(map(fragment, documents))
    return f"{_PREAMBLE}{chinese}\\begin{{document}}\n{body}\\end{{document}}\n"
