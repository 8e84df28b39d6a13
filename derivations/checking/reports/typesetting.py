"""An author's LaTeX as MathML."""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from math_core import LatexToMathML

# Commands of common packages that the converter lacks.
_SPELLINGS = {
    "bm": r"\boldsymbol{#1}",
    "pmb": r"\boldsymbol{#1}",
    "mbox": r"\text{#1}",
    "hbox": r"\text{#1}",
    "mathds": r"\mathbb{#1}",
    "mathbbm": r"\mathbb{#1}",
    "ensuremath": "{#1}",
    "boxed": "{#1}",
    "textcolor": "{#2}",  # a colour may be the document's own
    "nicefrac": "#1/#2",
    "norm": r"\left\|#1\right\|",
    "abs": r"\left|#1\right|",
}


@cache
def _converter(is_lenient: bool) -> "LatexToMathML":
    from math_core import LatexToMathML

    return LatexToMathML(
        macros=_SPELLINGS,
        ignore_unknown_commands=is_lenient,
        allow_unreliable_rendering=True,
        fancy_error=False,
    )


def _within_text(text: re.Match[str]) -> str:
    """The converter takes only words inside \\text, so the text is closed round any mathematics."""
    parts = text[1].split("$")
    parts[::2] = [r"\text{" + re.sub(r"\\?_", r"\\_", words) + "}" for words in parts[::2]]
    return f"{{{''.join(parts)}}}"


def mathml_of(formula: str) -> str | None:
    """A command that is not known is shown by its name. None where the formula is no valid LaTeX."""
    from math_core import LatexError

    plain = re.sub(r"\\(?:eq|c|C)?ref\{[^{}]*\}", "(…)", formula)
    plain = re.sub(r"\\(?:text|mbox)\s*\{((?:[^{}$]|\$[^$]*\$)*+)\}", _within_text, plain)
    plain = re.sub(r"\\operatorname(?=\{\\(?:math|bold|text))", "", plain)
    plain = re.sub(r"\\big[lr]?(?![A-Za-z])", "", plain)  # browsers set wide gaps round these
    plain = plain.replace(r"\left<", r"\left\langle ").replace(r"\right>", r"\right\rangle ")
    try:
        return _converter(is_lenient=True).convert_with_local_state(plain, displaystyle=True)
    except LatexError:
        return None


@cache
def is_standard(command: str) -> bool:
    """Whether LaTeX or its usual packages define it."""
    from math_core import LatexError

    try:
        _converter(is_lenient=False).convert_with_local_state(command, displaystyle=True)
    except LatexError as error:
        return "Unknown command" not in str(error)
    return True
