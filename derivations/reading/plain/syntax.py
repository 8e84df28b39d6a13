"""The plain syntax, with MATLAB's precedence. Nothing here is executed."""

from dataclasses import replace
from functools import cache

import lark

from derivations.errors import DerivationError, TooLarge
from derivations.notation import checked_name
from derivations.reading.elaboration.tree import DEEPEST_NESTING, Syntax, check_length, pointing

_GRAMMAR = r"""
?relation: sum | sum (RELATION sum)+
?sum: product | product (SIGN product)+
?product: signed | signed (TIMES signed)+
?signed: marked | SIGN signed -> sign
?marked: atom | marked TRANSPOSE -> transpose | marked POWER exponent -> power
?exponent: atom | SIGN exponent -> sign
?atom: NUMBER -> number | NAME -> name | NAME "(" sum ("," sum)* ")" -> call | "(" sum ")" -> group
    | "[" row (";" row)* "]" -> matrix
row: sum ("," sum)*
RELATION: /[<>!=]=|[=<>~≠≥≤≻⪰≺⪯∼]/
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
}
_SPELLINGS = {"−": "-", "==": "=", "!=": "≠", ">=": "≥", "<=": "≤", "∼": "~"}


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, start="relation", parser="lalr", propagate_positions=True)


def parse(text: str) -> Syntax:
    check_length(text)
    try:
        return _syntax(_parser().parse(text), text, 0)
    except lark.UnexpectedInput as error:
        raise DerivationError(_explain(text, error)) from None


def _explain(text: str, error: lark.UnexpectedInput) -> str:
    token = getattr(error, "token", None)
    if token is not None and token.type == "$END":
        expected = getattr(error, "expected", ())
        for opening, closing, name in ("(", ")", "RPAR"), ("[", "]", "RSQB"):
            if text.count(opening) > text.count(closing) and name in expected:
                return pointing(text, len(text), len(text), f'syntax error: a "{closing}" is missing')
        return pointing(text, len(text), len(text), "syntax error: the formula ends too soon")
    at = error.pos_in_stream or 0
    found = str(token) if token is not None else text[at]
    remedy = next(
        (r for sign, r in _REMEDIES.items() if sign in (text[at : at + len(sign)], text[at - 1 : at + 1])), ""
    )
    if not remedy and token is not None and token.type in ("NAME", "NUMBER", "LPAR"):
        in_matrix = text.count("[", 0, at) > text.count("]", 0, at)
        remedy = "a product needs a *" + ", and blocks need a comma between them" * in_matrix
    if found == "[" and token is not None:
        remedy = "write E(...) and other functions with round brackets, and a product with *"
    return pointing(
        text, at, at + len(found), f"syntax error: unexpected {found!r}" + (f"; {remedy}" if remedy else "")
    )


def _syntax(tree: lark.Tree[lark.Token], text: str, depth: int) -> Syntax:
    start, end = tree.meta.start_pos, tree.meta.end_pos
    if depth > DEEPEST_NESTING:
        raise TooLarge(pointing(text, start, end, f"the formula is nested more than {DEEPEST_NESTING} deep"))
    operands = tuple(_syntax(c, text, depth + 1) for c in tree.children if isinstance(c, lark.Tree))
    marks = tuple(_SPELLINGS.get(c, str(c)) for c in tree.children if isinstance(c, lark.Token))
    if tree.data == "group":
        return replace(operands[0], start=start, end=end)
    syntax = Syntax(str(tree.data), marks, operands, text, start, end)
    if tree.data == "matrix":
        return syntax.as_matrix([row.operands for row in operands])
    if tree.data in ("name", "call"):
        with syntax.blamed():
            return replace(syntax, marks=(checked_name(marks[0]),))
    return syntax
