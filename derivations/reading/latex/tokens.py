"""LaTeX source to tokens that remember their place, with the author's macros expanded."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import Literal, NamedTuple, cast

MACRO_TOKENS = 2000
NESTING = 40

Kind = Literal["letter", "number", "word", "sign", "group", "text", "error"]


class Token(NamedTuple):
    kind: Kind
    text: str
    at: int
    end: int
    arguments: tuple[tuple["Token", ...], ...] = ()
    bold: bool = False
    accent: str = ""


def flattened(tokens: Iterable[Token]) -> Iterator[Token]:
    """Each token, and after it those of its arguments."""
    for token in tokens:
        yield token
        for argument in token.arguments:
            yield from flattened(argument)


@dataclass(frozen=True)
class Macro:
    body: str
    count: int = 0
    default: str | None = None
    is_primitive: bool = False  # \let gave it a meaning of TeX's own, which later definitions leave alone


GREEK = frozenset(
    [
        "alpha",
        "beta",
        "gamma",
        "delta",
        "epsilon",
        "zeta",
        "eta",
        "theta",
        "iota",
        "kappa",
        "lambda",
        "mu",
        "nu",
        "xi",
        "pi",
        "rho",
        "sigma",
        "tau",
        "upsilon",
        "phi",
        "chi",
        "psi",
        "omega",
        "Gamma",
        "Delta",
        "Theta",
        "Lambda",
        "Xi",
        "Pi",
        "Sigma",
        "Upsilon",
        "Phi",
        "Psi",
        "Omega",
        "ell",
    ]
)
_UNICODE = {
    **dict.fromkeys("−–—", "-"),
    **dict.fromkeys("·⋅∙", r"\cdot"),
    **dict.fromkeys("‖∥", r"\|"),
    **dict.fromkeys("…⋯", r"\dots"),
    **dict.fromkeys("’′", "'"),
    **dict.fromkeys("。、", ","),
    "∗": "*",
    "∣": "|",
    "≔": ":=",
    "×": r"\times",
    "∑": r"\sum",
    "∏": r"\prod",
    "∂": r"\partial",
    "∇": r"\nabla",
    "∈": r"\in",
    "≤": r"\le",
    "≥": r"\ge",
    "≠": r"\ne",
    "≈": r"\approx",
    "∼": r"\sim",
    "∝": r"\propto",
    "→": r"\to",
    "←": r"\leftarrow",
    "⇒": r"\Rightarrow",
    "⇔": r"\iff",
    "⊙": r"\odot",
    "⊤": r"\top",
    "ℓ": r"\ell",
    "⟨": r"\langle",
    "⟩": r"\rangle",
    "∴": r"\therefore",
}
_BOXES = (r"\mbox", r"\hbox", r"\text")
_BOLD_BOXES = ([r"\boldmath", "$", "$"], ["$", r"\boldmath", "$"])
_RAISED = {"²": "2", "³": "3", "ᵀ": "T", "⁻¹": "-1"}
_TOKEN = re.compile(
    r"(?P<skip>[\s\u200b]+|%[^\n]*)|(?P<number>[0-9]+(?:\.[0-9]+)?)|(?P<letter>[A-Za-z])"
    r"|(?P<text>[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\u0400-\u04ff]+)"
    r"|(?P<sign>\\(?:begin|end)\s*\{[A-Za-z*]+\}|\\\\\*?(?:\[\s*-?[\d.]+\s*[a-z]{2}\s*\])?|\\[A-Za-z]+|\\.|#\d|⁻¹|.)",
    re.DOTALL,
)
# These only lay out rows, so their rows are the formula's own.
ROW_ENVIRONMENTS = frozenset(
    [
        "equation",
        "align",
        "aligned",
        "alignat",
        "alignedat",
        "flalign",
        "gather",
        "gathered",
        "split",
        "multline",
        "multlined",
        "eqnarray",
        "displaymath",
        "math",
        "dmath",
        "IEEEeqnarray",
        "subequations",
    ]
)


@lru_cache(4096)
def _spelt(lexeme: str) -> tuple[tuple[Kind, str], ...]:
    """The kind and text of each token that a piece of source stands for: none for a space, four for ²."""
    match = _TOKEN.match(lexeme)
    assert match
    if match.lastgroup != "sign":
        return () if match.lastgroup == "skip" else ((cast(Kind, match.lastgroup), lexeme),)
    if lexeme in _RAISED:
        return tuple(each for character in f"^{{{_RAISED[lexeme]}}}" for each in _spelt(character))
    if lexeme.startswith("\\\\"):
        return (("sign", "\\\\"),)
    if lexeme.isascii():
        return (("sign", re.sub(r"[\s*]", "", lexeme) if lexeme[-1] == "}" else lexeme),)
    plain = _plain(lexeme)
    return (("letter" if plain.isascii() and plain.isalpha() else "sign", plain),)


def _flat(source: str, start: int) -> list[Token]:
    new = tuple.__new__  # a third of the time of Token(…), and a book has a million tokens
    return [
        new(Token, (kind, text, start + match.start(), start + match.end(), (), False, ""))
        for match in _TOKEN.finditer(source)
        for kind, text in _spelt(match[0])
    ]


def _plain(character: str) -> str:
    if character in _UNICODE or len(character) > 1:
        return _UNICODE.get(character, character)
    character = unicodedata.normalize("NFKC", character)
    greek = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(character[0], ""))
    if not greek:
        return character
    name = greek[2].lower().replace("lamda", "lambda")
    return "\\" + (name if greek[1] == "SMALL" else name.capitalize())


def lex(source: str, start: int = 0) -> tuple[Token, ...]:
    """Tokens, with braces as nested groups. A brace left open ends with its row, and spoils only that."""
    levels: list[list[Token]] = [[]]
    inner: list[int] = []  # the brace depth at which each open matrix began

    def abandon() -> None:
        for level in levels[1:]:
            levels[0] += [level[0]._replace(kind="error", text="a { is never closed"), *level[1:]]
        del levels[1:]

    tokens = _flat(source, start)
    texts = [token.text for token in tokens]
    if "{" not in texts and "}" not in texts:
        return tuple(tokens)
    # Where braces balance, a row may end inside them, as in a macro's argument.
    is_balanced = texts.count("{") == texts.count("}")
    for token in tokens:
        if token.text[0] not in "{}\\":
            levels[-1].append(token)
        elif token.text == "{":
            levels.append([token])
        elif token.text == "}" and len(levels) > 1:
            opening, *items = levels.pop()
            group = Token("group", "{", opening.at, token.end, (tuple(items),))
            if len(levels) > NESTING:
                group = Token("error", f"braces nest more than {NESTING} deep", opening.at, token.end)
            levels[-1].append(group)
        elif token.text == "}":
            levels[0].append(token._replace(kind="error", text="a } closes nothing"))
        else:
            if token.text.startswith("\\begin{") and len(levels) > 1:
                inner.append(len(levels))
            elif token.text.startswith("\\end{") and inner:
                inner.pop()
            elif token.text == "\\\\" and len(levels) > 1 and not (inner or is_balanced):
                is_in_substack = levels[-2] and levels[-2][-1].text == r"\substack"
                if not is_in_substack:
                    abandon()
            levels[-1].append(token)
    abandon()
    return tuple(levels[0])


def pop_argument(pending: list[Token]) -> tuple[Token, ...]:
    """The next argument from a reversed list of tokens: a group's contents, or one character."""
    if not pending:
        return ()
    token = pending.pop()
    if token.kind == "number" and len(token.text) > 1:
        pending.append(token._replace(text=token.text[1:], at=token.at + 1))
        return (token._replace(text=token.text[0]),)
    return token.arguments[0] if token.kind == "group" else (token,)


def pop_option(pending: list[Token]) -> tuple[Token, ...] | None:
    """The next [optional argument] from a reversed list of tokens."""
    if not pending or pending[-1].text != "[":
        return None
    pending.pop()
    option = []
    while pending and (token := pending.pop()).text != "]":
        option.append(token)
    return tuple(option)


def _in_mathematics(tokens: Sequence[Token]) -> tuple[Token, ...]:
    """What a macro's tests for mode and style come to in a formula. \\mbox{\\boldmath$x$} is a bold x."""
    done: list[Token] = []
    pending = list(reversed(tokens))
    while pending:
        token = pending.pop()
        rest = [each.text for each in reversed(pending)] if token.text == r"\ifmmode" else []
        boxed = pending[-1].arguments[0] if token.text in _BOXES and pending and pending[-1].arguments else ()
        if token.text == r"\mathchoice":
            displayed, *_ = (pop_argument(pending) for _ in range(4))
            pending += reversed(displayed)
        elif r"\fi" in rest:
            branches = [pending.pop() for _ in range(rest.index(r"\fi") + 1)]
            pending += reversed(list(takewhile(lambda each: each.text not in (r"\else", r"\fi"), branches)))
        elif [each.text for each in (*boxed[:2], *boxed[-1:])] in _BOLD_BOXES:
            pending[-1] = pending[-1]._replace(arguments=(boxed[2:-1],))
            done.append(token._replace(text=r"\boldsymbol"))
        elif token.kind == "group":
            done.append(token._replace(arguments=(_in_mathematics(token.arguments[0]),)))
        elif token.text not in (r"\relax", r"\protect", r"\xspace"):
            done.append(token)
    return tuple(done)


@lru_cache(1024)
def _body(source: str) -> tuple[Token, ...]:
    return _in_mathematics(lex(source))


class _Endless(Exception):
    pass


def expand(tokens: Sequence[Token], macros: Mapping[str, Macro]) -> tuple[Token, ...]:
    """Each macro replaced by its body, placed where it was used. One that never ends becomes an error."""
    return _Expansion(macros).run(tokens, 0) if macros else tuple(tokens)


class _Expansion:
    """A class, since closures that call each other would wait for the garbage collector."""

    def __init__(self, macros: Mapping[str, Macro]) -> None:
        self.macros, self.budget = macros, 0

    def filled(self, body: Sequence[Token], use: Token, given: list[tuple[Token, ...]]) -> Iterator[Token]:
        for token in body:
            self.budget -= 1
            if token.text[0] == "#" and token.text[1:].isdigit() and 0 < int(token.text[1:]) <= len(given):
                argument = given[int(token.text[1:]) - 1]
                self.budget -= len(argument)
                yield Token("group", "macro", use.at, use.end, (argument,))
            else:
                inside = tuple(tuple(self.filled(part, use, given)) for part in token.arguments)
                yield token._replace(at=use.at, end=use.end, arguments=inside)

    def replaced(self, use: Token, pending: list[Token], depth: int) -> tuple[Token, ...]:
        macro = self.macros[use.text]
        if macro.is_primitive:
            return tuple(self.filled(_body(macro.body), use, []))
        if pending and pending[-1].text == "*" and macro.count:
            pending.pop()
        given = [] if macro.default is None else [pop_option(pending) or lex(macro.default)]
        given += [pop_argument(pending) for _ in range(macro.count - len(given))]
        body = list(self.filled(_body(macro.body), use, given))
        if body and body[-1].text in self.macros and self.macros[body[-1].text].count:
            # It ends in a macro whose arguments follow the use.
            body += [Token("group", "{", use.at, use.end, (pop_argument(pending),))]
        items = self.run(body, depth + 1)
        is_open = len(items) < 2 or (items[-1].text[0] == "\\" and items[-1].text[1:] not in GREEK)
        return items if is_open else (Token("group", "macro", use.at, use.end, (items,)),)

    def run(self, items: Sequence[Token], depth: int) -> tuple[Token, ...]:
        """`depth` is 0 outside all macros, where each use gets a budget of its own."""
        if depth:
            self.budget -= len(items)
            if depth > NESTING or self.budget < 0:
                raise _Endless
        done: list[Token] = []
        pending = list(reversed(items))
        while pending:
            token = pending.pop()
            if token.kind == "group":
                done.append(
                    token._replace(arguments=(self.run(token.arguments[0], depth + 1 if depth else 0),))
                )
            elif token.text not in self.macros:
                done.append(token)
            elif depth:
                done += self.replaced(token, pending, depth)
            else:
                self.budget = MACRO_TOKENS
                try:
                    done += self.replaced(token, pending, depth)
                except (_Endless, RecursionError):
                    why = f"{token.text} is recursive, or expands to more than {MACRO_TOKENS} tokens"
                    done.append(token._replace(kind="error", text=why))
        return tuple(done)
