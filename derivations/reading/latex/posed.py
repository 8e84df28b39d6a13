r"""What stands round an objective in LaTeX: `J(w) =`, `\min_{w \ge 0}` and `\text{s.t.}`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from derivations.errors import DerivationError
from derivations.names import LETTERS
from derivations.reading.latex.literal import Formula, is_latex

_GAP = r"(?:\s|~|&|\\[,;:! ]|\\q?quad\b|\\\\)*"
_WORD = r"\\(?:operatorname\*?|mathrm|mathop|text|textrm|mbox)"
_SUBJECT_TO = re.compile(rf",?{_GAP}(?:{_WORD}\s*\{{)?\s*(?:s\.\s?t\.|subject to|such that)\s*\}}?{_GAP}")
_SENSE = (
    rf"(?:\\arg{_GAP})?(?:\\(?:arg)?|{_WORD}\{{(?:\\?arg{_GAP})?\\?)(min|max)(?:imi[sz]e)?(?![A-Za-z])\}}?"
)
_BELOW = r"(\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}|\\[A-Za-z]+|[A-Za-z])"
_OPTIMUM = re.compile(
    rf"{_GAP}{_SENSE}(?:\\limits)?(?:\s*_\s*{_BELOW}|(?!\s*(?:\\left|\\big\w*)?(?:\(|\\\{{)))"
)
_UNDERSET = re.compile(rf"\\underset{_BELOW}\{{((?:[^{{}}]|\{{[^{{}}]*\}})*)\}}")
_SPACE = re.compile(r"(.+?)\\in\s*\\mathbb\s*\{?R\}?((?:\s*[_^]\s*(?:\{[^{}]*\}|[\w+]))*)\s*")
_CALLED = re.compile(
    rf"\s*(?:([A-Za-z])|\\({'|'.join(LETTERS)})|(?:{_WORD}|\\mathcal)\s*\{{([A-Za-z]{{1,4}})\}})\s*(?:\(.*\))?\s*"
)
_COMPARISON = re.compile(r"[<>=]|\\(?:[lg]eq?(?:slant)?|succ(?:eq)?|prec(?:eq)?|neq?)(?![A-Za-z])")


class Posed(NamedTuple):
    objective: str
    variables: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    shapes: tuple[tuple[str, tuple[str, ...]], ...] = ()
    sense: str = ""  # min or max, where it was written
    name: str = ""  # of the objective, as in df(λ) =


def posed(text: str) -> Posed:
    if not is_latex(text) or not (found := re.fullmatch(r"\s*(\$\$?)([^$%]+)\1\s*", text)):
        return Posed(text)
    body, *limits = _SUBJECT_TO.split(_UNDERSET.sub(r"\2_\1", found[2]), maxsplit=1)
    *names, body = _split(body, r":?=|\\coloneqq|\\triangleq")
    constraints = [part for limit in limits for part in _split(limit, r",|\\q?quad\b|\\\\")]
    variables: list[str] = []
    shapes = []
    if optimum := _OPTIMUM.match(body):
        body, below = body[optimum.end() :], optimum[2] or ""
        for part in _split(below[1:-1] if below.startswith("{") else below, ",|:"):
            if space := _SPACE.fullmatch(part):
                part = space[1]
                scripts = dict(re.findall(r"([_^])\s*\{?([^{}_^]*)", space[2]))
                sizes = scripts["^"].split(r"\times") if "^" in scripts else []
                shapes.append((_name(part), tuple(size.strip() for size in sizes)))
                if "_" in scripts:
                    constraints.append(part + _bound(scripts["_"]))
            elif comparison := _COMPARISON.search(part):
                constraints.append(part)
                part = part[: comparison.start()]
                if not re.fullmatch(r"\s*(\\\w+\s*\{\\?\w+\}|\\?[A-Za-z]+)(_\w)?\s*", part):
                    continue
            if part.strip():
                variables.append(_name(part))
    stated = tuple(f"${part}$" for part in constraints if not re.fullmatch(_GAP, part))
    objective = f"${body}$" if names or limits or optimum else text
    called = _CALLED.fullmatch(names[0]) if names else None
    name = next(filter(None, called.groups())) if called else ""
    sense = optimum[1] if optimum else ""
    return Posed(objective, tuple(dict.fromkeys(variables)), stated, tuple(shapes), sense, name)


def _bound(mark: str) -> str:
    bounds = {"+": r" \ge 0", r"\ge0": r" \ge 0", r"\geq0": r" \ge 0", "++": " > 0", ">0": " > 0"}
    if (bound := bounds.get(mark.replace(" ", ""))) is None:
        raise DerivationError(f"the set with subscript {mark} is not read: write it as a constraint")
    return bound


def _name(text: str) -> str:
    if square := re.fullmatch(r"(.+?)\^\{?2\}?\s*", text):
        return _name(square[1]) + "^2"
    formula = Formula(f"${text}$")
    if formula.signs or formula.sides[0].kind != "name":
        raise DerivationError(f"{text.strip()} is neither a variable nor an equation or inequality")
    return str(formula.sides[0].name)


def _split(text: str, separator: str) -> Iterator[str]:
    """At each separator that no bracket encloses."""
    depth = start = 0
    for found in re.finditer(rf"({separator})|([({{\[]|\\langle)|([)}}\]]|\\rangle)|\\[,:;]", text):
        is_separator, opens, closes = found.group(1, 2, 3)
        if opens:
            depth += 1
        elif closes:
            depth -= 1
        elif is_separator and not depth:
            yield text[start : found.start()]
            start = found.end()
    yield text[start:]
