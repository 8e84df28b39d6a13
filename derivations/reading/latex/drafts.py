"""Expressions whose sizes are still being worked out.

Each size is an axis. Using two shapes together merges their axes, so what is left at the end is the
most general set of sizes for which the formula makes sense.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import count
from typing import Any, NamedTuple

from derivations.effort import spend
from derivations.errors import ShapeError, TooLarge
from derivations.terms import nodes as e
from derivations.terms import sizes

MOST_NODES = 4000
LARGEST_LITERAL = 12
_WORK_OF_A_NODE = 10  # operations


class Axis:
    def __init__(self, label: str = "", length: int | None = None, wide: bool = False) -> None:
        self.label, self.length = label, length
        self.wide = wide  # its length is not 1
        self.usual = ""  # its name by convention
        self.merged: Axis | None = None
        self.sign, self.parts = "", list[Axis]()  # of blocks side by side, or of a Kronecker product

    @property
    def root(self) -> Axis:
        axis = self
        while axis.merged:
            axis = axis.merged
        return axis

    @property
    def is_unknown(self) -> bool:
        """Of a root: it has no name, no length and no parts."""
        return not (self.label or self.length or self.parts)

    @property
    def is_one(self) -> bool:
        return self is ONE or (self.merged is not None and self.root is ONE)


ONE = Axis(length=1)


class Slot(NamedTuple):
    """An index over an axis. `letter` is how it was written."""

    name: str
    letter: str
    axis: Axis
    is_free: bool = False


@dataclass(eq=False)
class Draft:
    """The expression `kind(*parts)`, to be built once its axes have their sizes."""

    kind: Callable[..., e.Expr]
    parts: tuple[Any, ...]
    rows: Axis = ONE
    columns: Axis = ONE

    @property
    def is_scalar(self) -> bool:
        return self.rows.is_one and self.columns.is_one

    @property
    def is_vector(self) -> bool:
        return self.rows.is_one != self.columns.is_one

    @cached_property
    def symbols(self) -> frozenset[Draft]:
        items = (item for part in self.parts for item in (part if isinstance(part, tuple) else (part,)))
        inner = (item.symbols for item in items if isinstance(item, Draft))
        return frozenset([self] if self.kind is e.Symbol else []).union(*inner)


class Misfit(ShapeError):
    """Parts whose shapes do not go together."""

    def __init__(self, message: str, parts: Sequence[Draft], is_sum: bool) -> None:
        super().__init__(message)
        self.has_column = any(part.columns.is_one for part in parts)  # or a scalar
        self.adds_a_scalar = is_sum and any(part.is_scalar for part in parts)


class Drafting:
    """The axes of one step, and the operations that merge them."""

    def __init__(self) -> None:
        self.labelled: dict[str, Axis] = {"1": ONE}
        self.apart: list[tuple[Axis, Axis]] = []
        self.names: dict[Axis, e.Dim] = {ONE: 1}
        self.settled: set[Axis] = set()  # those of a finished expression
        self.built: dict[Draft, e.Expr] = {}
        self.nodes = 0

    def axis(self, label: str = "") -> Axis:
        if label not in self.labelled or not label:
            is_small = label.isdecimal() and len(label) < 3 and 0 < int(label) <= LARGEST_LITERAL
            parts = label.split("+")
            if len(parts) > 1 and all(part.isalnum() for part in parts):
                self.labelled[label] = self.joined("+", [self.axis(part) for part in sorted(parts)])
            else:
                self.labelled[label] = Axis(label, int(label) if is_small else None, wide=True)
        return self.labelled[label]

    def joined(self, sign: str, parts: Sequence[Axis]) -> Axis:
        parts = [part for part in parts if sign == "+" or not part.is_one] or [ONE]
        if len(parts) == 1:
            return parts[0]
        if sign == "+" and all(part.root.length for part in parts):
            return self.axis(str(sum(part.root.length or 0 for part in parts)))
        axis = Axis(wide=True)
        axis.sign, axis.parts = sign, parts
        return axis

    def includes(self, axis: Axis, part: Axis) -> bool:
        return axis.root is part or any(self.includes(inner, part) for inner in axis.root.parts)

    def merge(self, first: Axis, second: Axis) -> bool:
        """Make the two one size, if they can be. The one of which more is known becomes the root."""
        a, b = first.root, second.root
        if a is b:
            return True
        if a in self.settled and b in self.settled:
            return False
        if a.parts and b.parts:
            is_alike = (a.sign, len(a.parts)) == (b.sign, len(b.parts))
            if not (is_alike and all(map(self.merge, a.parts, b.parts))):
                return False
        elif b in self.settled or b.length or b.parts or (b.label and a.is_unknown):
            a, b = b, a
        # Two sizes with names of their own stay two, and a named size is parted only into unnamed blocks.
        if (b.label and not a.parts) or self.includes(a, b) or (b.parts and not a.parts):
            return False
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
        if root.parts:
            dims = map(self.dim, root.parts)
            return sizes.plus(*dims) if root.sign == "+" else reduce(sizes.times, dims)
        if root not in self.names:
            taken = {*self.names.values(), *self.labelled}
            spare = (name for name in (root.usual, *"dkmqrs") if name and name not in taken)
            numbered = (f"k{number}" for number in count(1) if f"k{number}" not in taken)
            self.names[root] = root.length or root.label or next(spare, "") or next(numbered)
        return self.names[root]

    def describe(self, draft: Draft) -> str:
        return e.describe((self.dim(draft.rows), self.dim(draft.columns)))

    def count(self, nodes: int = 1) -> None:
        self.nodes += nodes
        spend(_WORK_OF_A_NODE if nodes else 0)
        if self.nodes > MOST_NODES:
            raise TooLarge(f"with its definitions put in, this step has more than {MOST_NODES} parts")

    def make(self, kind: Callable[..., e.Expr], *parts: Any, like: Draft | None = None) -> Draft:
        return Draft(kind, parts, like.rows, like.columns) if like else Draft(kind, parts)

    def number(self, value: int) -> Draft:
        return Draft(e.number, (value,))

    def filled(self, kind: type[e.Ones | e.Zero], rows: Axis, columns: Axis) -> Draft:
        return Draft(kind, ((rows, columns),), rows, columns)

    def identity(self, axis: Axis) -> Draft:
        return Draft(e.Identity, (axis,), axis, axis)

    def misfit(self, complaint: str, *parts: Draft, is_sum: bool = False) -> Misfit:
        return Misfit(complaint.format(*map(self.describe, parts)), parts, is_sum)

    def alike(self, first: Draft, second: Draft, complaint: str, is_sum: bool = False) -> None:
        if not (self.merge(first.rows, second.rows) and self.merge(first.columns, second.columns)):
            raise self.misfit(complaint, first, second, is_sum=is_sum)

    def scalar(self, draft: Draft, what: str) -> Draft:
        self.alike(draft, Draft(e.Pi, ()), what + " must be a scalar, not {}")
        return draft

    def square(self, draft: Draft, what: str) -> Draft:
        if not self.merge(draft.rows, draft.columns):
            raise self.misfit(what + " needs a square matrix, not {}", draft)
        return draft

    def add(self, terms: Sequence[Draft]) -> Draft:
        for term in terms[1:]:
            self.alike(terms[0], term, "cannot add {} and {}", is_sum=True)
        return self.make(e.Add, tuple(terms), like=terms[0]) if len(terms) > 1 else terms[0]

    def times(self, *factors: Draft) -> Draft:
        shape = Draft(e.Mul, (factors,))
        for factor in factors:
            if shape.is_scalar:
                shape.rows, shape.columns = factor.rows, factor.columns
            elif not factor.is_scalar:
                if not self.merge(shape.columns, factor.rows):
                    raise self.misfit("cannot multiply {} by {}", shape, factor)
                shape.columns = factor.columns
        return shape if len(factors) > 1 else factors[0]

    def transpose(self, draft: Draft) -> Draft:
        return Draft(e.Transpose, (draft,), draft.columns, draft.rows)

    def inverse(self, draft: Draft) -> Draft:
        return self.make(e.Inverse, self.square(draft, "an inverse"), like=draft)

    def divide(self, above: Draft, below: Draft) -> Draft:
        return self.make(e.Div, above, self.scalar(below, "a divisor"), like=above)

    def mean(self, slot: Slot, body: Draft) -> Draft:
        return self.divide(self.make(e.Sum, slot, body, like=body), Draft(e.Size, (slot.axis,)))

    def entry(self, draft: Draft, row: Slot | None, column: Slot | None = None) -> Draft:
        for slot, axis in ((row, draft.rows), (column, draft.columns)):
            if slot and (axis.is_one or not self.merge(slot.axis, axis)):
                raise self.misfit(slot.letter + " cannot be a position in {}", draft)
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
                raise self.misfit("a row cannot be {}", row)
        return Draft(e.Stack, (slot, row), slot.axis, row.columns)

    def blocks(self, columns: int, entries: Sequence[Draft]) -> Draft:
        for at, entry in enumerate(entries):
            beside, above = entries[at - at % columns], entries[at % columns]
            if not (self.merge(entry.rows, beside.rows) and self.merge(entry.columns, above.columns)):
                raise self.misfit("a block of {} does not fit its neighbours", entry)
        rows = self.joined("+", [entry.rows for entry in entries[::columns]])
        kind = e.Matrix if all(entry.is_scalar for entry in entries) else e.Block
        return Draft(
            kind, (columns, tuple(entries)), rows, self.joined("+", [x.columns for x in entries[:columns]])
        )

    def build(self, part: Any) -> Any:
        """The finished expression. Call it once every axis has been merged."""
        sort = type(part)
        if sort is Draft:
            if (found := self.built.get(part)) is None:
                found = self.built[part] = part.kind(*map(self.build, part.parts))
            return found
        if sort is tuple:
            return tuple(map(self.build, part))
        if sort is Slot:
            return e.Index(part.name, self.dim(part.axis))
        return self.dim(part) if sort is Axis else part
