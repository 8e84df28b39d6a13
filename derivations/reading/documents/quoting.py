"""One step of a formula, cut out and written as LaTeX again."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from operator import attrgetter

from derivations.reading.latex.tokens import ROW_ENVIRONMENTS, Token

_RELATION = re.compile(
    r"[=<>]|:=|\\(?:[lg]eq?(?:slant)?|[lg]t|neq?|approx|propto|sim(?:eq)?|equiv|(?:succ|prec)(?:eq)?"
    r"|coloneqq?|eqqcolon|triangleq|doteq|leftarrow|gets)"
)
_STACKED = frozenset({r"\overset", r"\underset", r"\stackrel"})
_SEPARATOR = re.compile(
    r"[,;]|\\(?:q?quad|hspace|(?:Long)?(?:[Rr]ight|Leftright|leftright)arrow|implies|iff|therefore|(?:short)?intertext)"
)
_OPERATOR = re.compile(r"[-+*/]|\\(?:cdot|times|pm)")
_OPENING = re.compile(r"[(\[]|\\(?:\{|left|begin\{.*)")
_CLOSING = re.compile(r"[)\]]|\\(?:\}|right|end\{.*)")
_ENDS_IN_WORD = re.compile(r"\\[A-Za-z]+$")
_TAKES_ARGUMENT = re.compile(r"[_^{]|macro|\\(?!(?:left|right|middle|[bB]igg?[lrm]?)$)[A-Za-z]+")
_LAYOUT = frozenset(
    {"&", "\\\\", r"\quad", r"\qquad", r"\nonumber", r"\notag", r"\qedhere", r"\displaybreak"}
)
_UNPRINTED = frozenset({r"\label", r"\tag"})


def _without_tags(tokens: Sequence[Token]) -> list[Token]:
    r"""Without `\label{…}`, `\tag{…}` and `\tag*{…}`."""
    kept, is_inside = [], False
    for token in tokens:
        if token.text in _UNPRINTED or (is_inside and token.text == "*"):
            is_inside = True
            continue
        if not (is_inside and token.kind == "group"):
            kept.append(token)
        is_inside = False
    return kept


def latex_of(tokens: Sequence[Token]) -> str:
    tokens, parts = _without_tags(tokens), list[str]()
    for at, token in enumerate(tokens):
        before = tokens[at - 1].text if at else ""
        text = "" if token.kind == "error" else token.text
        if token.kind == "group":
            text = latex_of(token.arguments[0])
            # What a macro gave needs braces only where it may be an argument.
            if token.text == "{" or _TAKES_ARGUMENT.fullmatch(before):
                text = f"{{{text}}}"
        runs_on = text[:1].isalpha() and parts and _ENDS_IN_WORD.search(parts[-1][-40:])
        if runs_on or (at and token.at > tokens[at - 1].end):
            parts.append(" ")
        parts.append(text)
    return "".join(parts).strip()


def _is_relation(tokens: Sequence[Token], at: int) -> bool:
    token = tokens[at]
    if token.kind != "group":
        is_bracket = at and tokens[at - 1].text in (r"\left", r"\right")
        return token.kind == "sign" and not is_bracket and bool(_RELATION.fullmatch(token.text))
    inside = token.arguments[0]
    if not 0 < len(inside) <= 4 or (at and tokens[at - 1].text in ("_", "^")):
        return False
    return _is_relation(inside, len(inside) - 1)  # {=}, or a macro for \overset{def}{=}


def _nesting(text: str) -> int:
    """How a token changes the depth of brackets and environments."""
    return bool(_OPENING.fullmatch(text)) - bool(_CLOSING.fullmatch(text))


def _side(tokens: Sequence[Token], positions: Iterable[int], is_forward: bool) -> list[Token]:
    """The tokens from a relation outwards, up to the next relation or the end of the statement."""
    side: list[Token] = []
    brackets = matrices = 0
    for at in positions:
        text, before = tokens[at].text, tokens[at - 1].text if at else ""
        inwards = _nesting(text) if is_forward else -_nesting(text)
        if text.startswith(("\\begin{", "\\end{")):
            if text.partition("{")[2][:-1] in ROW_ENVIRONMENTS:
                continue
            matrices += inwards
        elif not matrices and before not in (r"\left", r"\right"):
            brackets += inwards
        if brackets < 0 or matrices < 0:
            break
        if matrices:
            side.append(tokens[at])
            continue
        if (_is_relation(tokens, at) or text in _STACKED) and (not brackets or before == "&"):
            break
        if side and not brackets and (text in ("&", "\\\\") or _SEPARATOR.fullmatch(text)):
            following = next((each.text for each in tokens[at : at + 8] if each.text not in _LAYOUT), "")
            if text not in _LAYOUT or not _OPERATOR.fullmatch(following):
                break
        if text not in _LAYOUT:
            side.append(tokens[at])
    return side if is_forward else side[::-1]


def step_at(tokens: Sequence[Token], offset: int) -> str:
    """The relation whose right-hand side starts at `offset`, with what stands on each side of it."""
    tokens = _without_tags(tokens)
    after = bisect_left(tokens, offset, key=attrgetter("at"))
    if after and (last := tokens[after - 1]).kind == "group" and last.end > offset:
        return step_at(last.arguments[0], offset)
    at = next((at for at in range(after - 1, -1, -1) if _is_relation(tokens, at)), None)
    if at is None:
        return latex_of(_side(tokens, range(after, len(tokens)), True) or tokens)
    first = at - 2 if at > 1 and tokens[at - 2].text in _STACKED else at
    first -= first > 0 and tokens[first - 1].text == ":"
    left = _side(tokens, range(first - 1, -1, -1), False)
    right = _side(tokens, range(at + 1, len(tokens)), True)
    step = " ".join(latex_of(part) for part in (left, tokens[first : at + 1], right)).strip()
    return step if step.endswith(r"\right.") else step.removesuffix(".").rstrip()


def has_relation(tokens: Sequence[Token]) -> bool:
    return any(_is_relation(tokens, at) for at in range(len(tokens)))
