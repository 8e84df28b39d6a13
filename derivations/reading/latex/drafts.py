"""Expressions whose sizes are still being worked out.

Each size is an axis. Using two shapes together merges their axes, so what is left at the end is the
most general set of sizes for which the formula makes sense.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import count
from typing import Any

from derivations.errors import ShapeError, TooLarge
from derivations.terms import nodes as e

MOST_NODES = 4000
LARGEST_LITERAL = 12


class Axis:
    def __init__(self, label: str = "", length: int | None = None, wide: bool = False) -> None:
        self.label, self.length = label, length
        self.wide = wide  # its length is not 1
        self.usual = ""  # its name by convention
        self.merged: Axis | None = None

    @property
    def root(self) -> Axis:
        axis = self
        while axis.merged:
            axis = axis.merged
        return axis

    @property
    def is_one(self) -> bool:
        return self.root is ONE


ONE = Axis(length=1)


@dataclass(frozen=True)
class Slot:
    """An index over an axis. `letter` is how it was written."""

    name: str
    letter: str
    axis: Axis
    is_free: bool = False


@dataclass(eq=False)
class Draft:
    kind: type[e.Expr]
    parts: tuple[Any, ...]
    rows: Axis = ONE
    columns: Axis = ONE

    @property
    def is_scalar(self) -> bool:
        return self.rows.is_one and self.columns.is_one

    @property
    def is_vector(self) -> bool:
        return self.rows.is_one != self.columns.is_one

    def symbols(self) -> Iterator[Draft]:
        if self.kind is e.Symbol:
            yield self
        for part in self.parts:
            for item in part if isinstance(part, tuple) else (part,):
                if isinstance(item, Draft):
                    yield from item.symbols()


@lru_cache(maxsize=2**15)
def _shared(node: tuple[Any, Any]) -> Any:
    """Equal expressions are one object, so that a search compares them at a glance."""
    kind, parts = node
    return kind(*parts)


class Drafting:
    """The axes of one step, and the operations that merge them."""

    def __init__(self) -> None:
        self.labelled: dict[str, Axis] = {"1": ONE}
        self.apart: list[tuple[Axis, Axis]] = []
        self.names: dict[Axis, e.Dim] = {ONE: 1}
        self.built: dict[Draft, e.Expr] = {}
        self.nodes = 0

    def axis(self, label: str = "") -> Axis:
        if label not in self.labelled or not label:
            is_small = label.isdecimal() and len(label) < 3 and 0 < int(label) <= LARGEST_LITERAL
            self.labelled[label] = Axis(label, int(label) if is_small else None, wide=True)
        return self.labelled[label]

    def merge(self, first: Axis, second: Axis) -> bool:
        a, b = first.root, second.root
        if a is b:
            return True
        if b.length or (b.label and not a.label and not a.length):
            a, b = b, a
        if b.length or (a is ONE and b.wide) or any({x.root, y.root} == {a, b} for x, y in self.apart):
            return False
        if a is ONE and any({x.root, y.root} == {ONE, b} for x, y in self.apart):
            return False
        b.merged = a
        if a is not ONE:
            a.wide, a.usual = a.wide or b.wide, a.usual or b.usual
        return True

    def dim(self, axis: Axis) -> e.Dim:
        root = axis.root
        if root not in self.names:
            taken = {*self.names.values(), *self.labelled}
            spare = (name for name in (root.usual, *"dkmqrs") if name and name not in taken)
            numbered = (f"k{number}" for number in count(1) if f"k{number}" not in taken)
            self.names[root] = root.length or root.label or next(spare, "") or next(numbered)
        return self.names[root]

    def describe(self, draft: Draft) -> str:
        return e.describe((self.dim(draft.rows), self.dim(draft.columns)))

    def count(self) -> None:
        self.nodes += 1
        if self.nodes > MOST_NODES:
            raise TooLarge(f"with its definitions put in, this step has more than {MOST_NODES} parts")

    def make(self, kind: type[e.Expr], *parts: Any, like: Draft | None = None) -> Draft:
        return Draft(kind, parts, like.rows, like.columns) if like else Draft(kind, parts)

    def number(self, value: int) -> Draft:
        return self.make(e.Number, Fraction(value))

    def filled(self, kind: type[e.Ones | e.Zero], rows: Axis, columns: Axis) -> Draft:
        return Draft(kind, ((rows, columns),), rows, columns)

    def identity(self, axis: Axis) -> Draft:
        return Draft(e.Identity, (axis,), axis, axis)

    def alike(self, first: Draft, second: Draft, complaint: str) -> None:
        if not (self.merge(first.rows, second.rows) and self.merge(first.columns, second.columns)):
            raise ShapeError(complaint.format(self.describe(first), self.describe(second)))

    def scalar(self, draft: Draft, what: str) -> Draft:
        self.alike(draft, Draft(e.Pi, ()), what + " must be a scalar, not {}")
        return draft

    def square(self, draft: Draft, what: str) -> Draft:
        if not self.merge(draft.rows, draft.columns):
            raise ShapeError(f"{what} needs a square matrix, not {self.describe(draft)}")
        return draft

    def add(self, terms: Sequence[Draft]) -> Draft:
        for term in terms[1:]:
            self.alike(terms[0], term, "cannot add {} and {}")
        return self.make(e.Add, tuple(terms), like=terms[0]) if len(terms) > 1 else terms[0]

    def times(self, *factors: Draft) -> Draft:
        shape = Draft(e.Mul, (factors,))
        for factor in factors:
            if shape.is_scalar:
                shape.rows, shape.columns = factor.rows, factor.columns
            elif not factor.is_scalar:
                if not self.merge(shape.columns, factor.rows):
                    raise ShapeError(f"cannot multiply {self.describe(shape)} by {self.describe(factor)}")
                shape.columns = factor.columns
        return shape if len(factors) > 1 else factors[0]

    def transpose(self, draft: Draft) -> Draft:
        return Draft(e.Transpose, (draft,), draft.columns, draft.rows)

    def inverse(self, draft: Draft) -> Draft:
        return self.make(e.Inverse, self.square(draft, "an inverse"), like=draft)

    def divide(self, above: Draft, below: Draft) -> Draft:
        return self.make(e.Div, above, self.scalar(below, "a divisor"), like=above)

    def entry(self, draft: Draft, row: Slot | None, column: Slot | None = None) -> Draft:
        for slot, axis in ((row, draft.rows), (column, draft.columns)):
            if slot and (axis.is_one or not self.merge(slot.axis, axis)):
                raise ShapeError(f"{slot.letter} cannot be a position in {self.describe(draft)}")
        return Draft(
            e.Entry, (draft, row, column), ONE if row else draft.rows, ONE if column else draft.columns
        )

    def diagonal(self, draft: Draft) -> Draft:
        if draft.is_vector:
            axis = draft.rows if draft.columns.is_one else draft.columns
            return Draft(e.Diag, (draft,), axis, axis)
        return Draft(e.Diag, (self.square(draft, "a diagonal"),), draft.rows)

    def stack(self, slot: Slot, row: Draft) -> Draft:
        if not self.merge(row.rows, ONE):
            row = self.transpose(row)
            if not self.merge(row.rows, ONE):
                raise ShapeError(f"a row cannot be {self.describe(row)}")
        return Draft(e.Stack, (slot, row), slot.axis, row.columns)

    def build(self, part: Any) -> Any:
        """The finished expression. Call it once every axis has been merged."""
        if isinstance(part, Draft):
            if part not in self.built:
                kind: Any = part.kind
                self.built[part] = _shared((kind, self.build(part.parts)))
            return self.built[part]
        if isinstance(part, Axis):
            return self.dim(part)
        if isinstance(part, Slot):
            return e.Index(part.name, self.dim(part.axis))
        return tuple(map(self.build, part)) if isinstance(part, tuple) else part
