"""The plain syntax of an objective, with MATLAB's precedence. Nothing here is executed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import lark

from derivations.errors import DerivationError, TooLarge
from derivations.notation import checked_name

LONGEST_OBJECTIVE = 2000
DEEPEST_NESTING = 40

_GRAMMAR = r"""
?sum: product | product (SIGN product)+
?product: signed | signed (TIMES signed)+
?signed: marked | SIGN signed -> sign
?marked: atom | marked TRANSPOSE -> transpose | marked POWER exponent -> power
?exponent: atom | SIGN exponent -> sign
?atom: NUMBER -> number | NAME -> name | NAME "(" sum ("," sum)* ")" -> call | "(" sum ")" -> group
SIGN: "+" | "-" | "−"
TIMES: "*" | "/" | ".*" | "./"
POWER: "^" | ".^"
TRANSPOSE: "'" | ".'" | "’" | "′" | "ᵀ"
NUMBER: /([0-9]+(\.(?![*\/^'])[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?/
NAME: /[^\W\d_ᵀ][^\Wᵀ²³]*/
%ignore /\s+/
"""
_REMEDIES = {
    "**": "write a power with ^",
    "@": "write a matrix product with *",
    ".T": "write a transpose with '",
    "|": "write a norm as norm2(...), norm1(...) or normF(...)",
    "‖": "write a norm as norm2(...), norm1(...) or normF(...)",
    "²": "write a power with ^",
    "\\": "put LaTeX between $ signs",
    "=": "give the objective alone, without its name",
}


@dataclass(frozen=True, eq=False)
class Syntax:
    """`kind` is number, name, call, sum, product, sign, transpose or power; `marks` are its own tokens."""

    kind: str
    marks: tuple[str, ...]
    operands: tuple[Syntax, ...]
    start: int
    end: int

    def walk(self) -> Iterator[Syntax]:
        yield self
        for operand in self.operands:
            yield from operand.walk()


def pointing(text: str, start: int, end: int, message: str) -> str:
    """The message, over the line of the objective with carets under the spot."""
    first, last = max(0, start - 60), min(len(text), start + 60)
    line = "".join(c if c.isprintable() else " " for c in text[first:last])
    carets = " " * (start - first) + "^" * max(1, min(end, last) - start)
    return f"{message} (column {start + 1})\n    {line}\n    {carets}"


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, start="sum", parser="lalr", propagate_positions=True)


def parse(text: str) -> Syntax:
    if len(text) > LONGEST_OBJECTIVE:
        raise TooLarge(f"the objective has {len(text)} characters; the limit is {LONGEST_OBJECTIVE}")
    try:
        return _syntax(_parser().parse(text), text, 0)
    except lark.UnexpectedInput as error:
        raise DerivationError(_explain(text, error)) from None


def _explain(text: str, error: lark.UnexpectedInput) -> str:
    token = getattr(error, "token", None)
    if token is not None and token.type == "$END":
        unclosed = text.count("(") > text.count(")") and "RPAR" in getattr(error, "expected", ())
        return pointing(
            text,
            len(text),
            len(text),
            'syntax error: a ")" is missing' if unclosed else "syntax error: the objective ends too soon",
        )
    at = error.pos_in_stream or 0
    found = str(token) if token is not None else text[at]
    remedy = next(
        (r for sign, r in _REMEDIES.items() if sign in (text[at : at + len(sign)], text[at - 1 : at + 1])), ""
    )
    if not remedy and token is not None and token.type in ("NAME", "NUMBER", "LPAR"):
        remedy = "a product needs a *"
    return pointing(
        text, at, at + len(found), f"syntax error: unexpected {found!r}" + (f"; {remedy}" if remedy else "")
    )


def _syntax(tree: lark.Tree[lark.Token], text: str, depth: int) -> Syntax:
    start, end = tree.meta.start_pos, tree.meta.end_pos
    if depth > DEEPEST_NESTING:
        raise TooLarge(
            pointing(text, start, end, f"the objective is nested more than {DEEPEST_NESTING} deep")
        )
    operands = tuple(_syntax(c, text, depth + 1) for c in tree.children if isinstance(c, lark.Tree))
    marks = tuple(str(c).replace("−", "-") for c in tree.children if isinstance(c, lark.Token))
    if tree.data == "group":
        return Syntax(operands[0].kind, operands[0].marks, operands[0].operands, start, end)
    if tree.data in ("name", "call"):
        try:
            marks = (checked_name(marks[0]),)
        except DerivationError as error:
            raise DerivationError(pointing(text, start, end, str(error))) from None
    return Syntax(str(tree.data), marks, operands, start, end)
