"""A formula as it was typed, before its names have shapes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from derivations.errors import DerivationError, ShapeError, TooLarge

LONGEST_FORMULA = 2000
DEEPEST_NESTING = 40
CHAINS = "sum", "product", "power"


@dataclass(frozen=True, eq=False)
class Syntax:
    """`kind` is number, name, call, sign, transpose, matrix, relation or one of `CHAINS`.

    `marks` are its own tokens, and a matrix's is its number of columns. Only LaTeX has the kinds ones (with
    its size, if it has one, as I has), over (sum or prod, the index, its size), entry (an index and its size
    for each axis) and derivative (its order).
    """

    kind: str
    marks: tuple[str, ...]
    operands: tuple[Syntax, ...]
    text: str
    start: int
    end: int

    def walk(self) -> Iterator[Syntax]:
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending.extend(reversed(node.operands))

    @property
    def name(self) -> str | None:
        return self.marks[0] if self.kind == "name" else None

    @property
    def function(self) -> str | None:
        return self.marks[0] if self.kind == "call" else None

    @property
    def is_zero(self) -> bool:
        if self.kind in ("sign", "transpose"):
            return self.operands[0].is_zero
        return self.kind == "number" and not self.marks[0].strip("0.")

    @cached_property
    def is_number(self) -> bool:
        return self.kind not in ("name", "ones") and all(operand.is_number for operand in self.operands)

    @property
    def size(self) -> str | None:
        """The size that is written on an I, a 1 or a sum."""
        is_sized = self.kind in ("ones", "over") or (self.name == "I" and len(self.marks) > 1)
        return self.marks[-1] if is_sized and self.marks else None

    def as_matrix(self, rows: Sequence[Sequence[Syntax]]) -> Syntax:
        if len(set(map(len, rows))) != 1:
            raise ShapeError(self.pointing("the rows of a matrix must have the same length"))
        entries = tuple(entry for row in rows for entry in row)
        return replace(self, kind="matrix", marks=(str(len(rows[0])),), operands=entries)

    def link(self, at: int) -> Syntax:
        """The spot of a chain's operand, with the sign before it."""
        start, end = self.operands[at - 1].end, self.operands[at].end
        return replace(self, start=end - len(self.text[start:end].lstrip()), end=end)

    def pointing(self, message: str) -> str:
        return pointing(self.text, self.start, self.end, message)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except DerivationError as error:
            raise type(error)(self.pointing(str(error))) from None


def pointing(text: str, start: int, end: int, message: str) -> str:
    """The message, over the line of the formula with carets under the spot."""
    first, last = max(0, start - 60), min(len(text), start + 60)
    line = "".join(c if c.isprintable() else " " for c in text[first:last])
    carets = " " * (start - first) + "^" * max(1, min(end, last) - start)
    return f"{message} (column {start + 1})\n    {line}\n    {carets}"


def check_length(text: str) -> None:
    if len(text) > LONGEST_FORMULA:
        raise TooLarge(f"a formula has {len(text)} characters; the limit is {LONGEST_FORMULA}")
