"""NumPy operations as a graph, in which equal operations are one node.

A scalar is held as a number, and a row or column as a 1-D array. An `Array` may be smaller than the matrix
that it stands for: along an axis of size 1 it repeats, so a matrix of ones is just the number 1.
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from fractions import Fraction
from functools import cached_property
from math import prod
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from derivations.names import python_name
from derivations.terms import sizes
from derivations.terms.nodes import SCALAR, Dim, Index, Position, Shape, Symbol

# Sizes are symbolic, so the order of products follows what their names usually mean.
_USUAL_SIZES = dict.fromkeys("nNm", 10**6) | dict.fromkeys("dDp", 100) | dict.fromkeys("kKrcq", 20)
_OTHER_SIZE = 10**4
_LARGEST_WRITTEN_WHOLE = 10**6
_OF_EACH_ROW = {"sum": 'np.einsum("ij->i", {0})', "max": "_row_peaks({0})"}  # quicker than axis=1


class Binding(IntEnum):
    """Precedence, the loosest first. `@` is below `*` so that a mixture of the two gets brackets."""

    SUM = 0
    MATMUL = 1
    PRODUCT = 2
    SIGN = 3
    POWER = 4
    ATOM = 5


@dataclass(frozen=True, eq=False)
class Value:
    form: str  # such as "{0} + {1}"
    operands: tuple[Value, ...] = ()
    binding: Binding = Binding.ATOM
    needs: tuple[Binding, ...] = ()  # an operand that binds less tightly than this goes in brackets
    cost: int = 0
    hint: str = "term"  # its name, should it need one
    view: bool = False  # it shares memory with its first operand
    source: Symbol | Index | str | None = None  # the parameter, position or size that it reads
    loop: Index | None = None  # then the form is "sum", "product" or "rows", of (count, body)

    @cached_property
    def graph(self) -> frozenset[Value]:
        """All that must be computed before this."""
        return frozenset(self.operands).union(*(operand.graph for operand in self.operands))

    def work(self, done: frozenset[Value] = frozenset()) -> int:
        return sum(value.cost for value in (self.graph | {self}) - done)

    @property
    def is_symmetric(self) -> bool:
        if self.form == "{0} @ {1}":
            left, right = self.operands
            return any(a.form == "{0}.T" and a.operands == (b,) for a, b in ((left, right), (right, left)))
        return isinstance(self.source, Symbol) and self.source.is_symmetric

    @cached_property
    def indices(self) -> frozenset[Index]:
        own = frozenset([self.source] if isinstance(self.source, Index) else [])
        return own.union(*(operand.indices for operand in self.operands)) - {self.loop}


_VALUES: WeakValueDictionary[Any, Value] = WeakValueDictionary()


def value(form: str, *operands: Value, **details: Any) -> Value:
    """The one node for this operation, so that common subexpressions are found by identity."""
    key = form, operands, details.get("source"), details.get("loop")
    return _VALUES.setdefault(key, Value(form, operands, **details))


def slots(count: int, first: int = 0) -> str:
    """The part of a form that lists operands: "{0}, {1}, {2}" for a count of 3."""
    return ", ".join(f"{{{at}}}" for at in range(first, first + count))


class Array(NamedTuple):
    value: Value
    shape: Shape = SCALAR

    @property
    def T(self) -> Array:
        flipped = self.shape[1], self.shape[0]
        if 1 in self.shape or self.value.is_symmetric:
            return Array(self.value, flipped)
        if self.value.form == "{0}.T":
            return Array(self.value.operands[0], flipped)
        return Array(attribute(self.value, ".T", view=True), flipped)


def guess(*dims: Dim) -> int:
    """The likely product of some sizes."""

    def usual(name: str) -> int:
        return int(name) if name.isdecimal() else _USUAL_SIZES.get(name, _OTHER_SIZE)

    return prod(sizes.value_of(dim, usual) for dim in dims)


def unavoidable(result: Value) -> frozenset[Value]:
    """The matrix products that no reordering could save, with their operands.

    Such a product is used twice, or by an operation that is not a further product.
    """
    values = (result, *result.graph)
    uses = Counter(operand for value in values for operand in value.operands)
    needed = {
        x
        for value in values
        if not value.form.startswith(("{0} @", "np.einsum")) and not value.view
        for x in value.operands
    }
    needed |= {value for value in values if uses[value] > 1}
    products = [value for value in needed if value.form == "{0} @ {1}" and value.hint != "inner"]
    return frozenset(products).union(*(value.graph for value in products))


def attribute(owner: Value, form: str, *others: Value, **details: Any) -> Value:
    return value("{0}" + form, owner, *others, needs=(Binding.ATOM,), **details)


def number(amount: Fraction | int) -> Array:
    if amount < 0:
        return negated(number(-amount))
    if amount.denominator == 1 and amount <= _LARGEST_WRITTEN_WHOLE:
        return Array(value(str(amount)))
    return Array(value(repr(float(amount)).replace("e+", "e") if amount < sys.float_info.max else "np.inf"))


ZERO, ONE = number(0), number(1)


def size_name(dim: Dim) -> str:
    if not isinstance(dim, sizes.Compound):
        return python_name(str(dim))
    return "size_" + dim.replace("+", "_plus_").replace("*", "_times_")


def size(dim: Dim) -> Array:
    return Array(value(str(dim)) if str(dim).isdecimal() else value(size_name(dim), source=dim))


def position(at: Index | int) -> Value:
    return value(str(at)) if isinstance(at, int) else value("index", source=at)


def extent(shape: Shape) -> Value:
    """The shape as NumPy takes it: `n` for a vector, and `(n, d)` for a matrix."""
    axes = [size(dim).value for dim in shape if dim != 1]
    return axes[0] if len(axes) == 1 else value("({0}, {1})", *axes, hint="shape")


def joint(shapes: Iterable[Shape]) -> Shape:
    """The shape to which all of them broadcast."""
    rows, columns = (next((dim for dim in axis if dim != 1), 1) for axis in zip(*shapes, strict=True))
    return rows, columns


def entrywise(form: str, *operands: Array, **details: Any) -> Array:
    """An operation that broadcasts."""
    shape = joint(operand.shape for operand in operands)
    aligned = (
        attribute(x.value, "[:, None]", view=True) if 1 not in shape and x.shape == (shape[0], 1) else x.value
        for x in operands
    )
    return Array(value(form, *aligned, cost=guess(*shape), **details), shape)


def _is_negated(a: Array) -> bool:
    return a.value.form.startswith("-")


def _like(model: Value, form: str, operands: tuple[Value, ...]) -> Value:
    return value(form, *operands, binding=model.binding, needs=model.needs, cost=model.cost, hint=model.hint)


def negated(a: Array) -> Array:
    form, operands = a.value.form, a.value.operands
    if form == "-{0}":
        return Array(operands[0], a.shape)
    # The sign goes where it costs no further pass over the array.
    if form in ("{0} * {1}", "-{0} * {1}"):
        return Array(_like(a.value, form[1:] if _is_negated(a) else "-" + form, operands), a.shape)
    if form == "{0} - {1}":
        return Array(_like(a.value, form, operands[::-1]), a.shape)
    return a if a == ZERO else entrywise("-{0}", a, binding=Binding.SIGN, needs=(Binding.POWER,))


def plus(a: Array, b: Array) -> Array:
    if ZERO in (a, b):
        return b if a == ZERO else a
    if _is_negated(b) and a == negated(b):
        return ZERO
    if _is_negated(a) and not _is_negated(b):
        a, b = b, a
    form, b, hint = ("{0} - {1}", negated(b), "residual") if _is_negated(b) else ("{0} + {1}", b, "total")
    hint = "total" if a.shape == b.shape == SCALAR else hint
    return entrywise(form, a, b, binding=Binding.SUM, needs=(Binding.SUM, Binding.MATMUL), hint=hint)


def times(a: Array, b: Array) -> Array:
    if ZERO in (a, b):
        return ZERO
    if ONE in (a, b):
        return b if a == ONE else a
    if _is_negated(a) or _is_negated(b):
        return negated(times(negated(a), b) if _is_negated(a) else times(a, negated(b)))
    needs = Binding.PRODUCT, Binding.SIGN
    return entrywise("{0} * {1}", a, b, binding=Binding.PRODUCT, needs=needs, hint="scaled")


def over(a: Array, b: Array) -> Array:
    needs = Binding.MATMUL, Binding.SIGN
    return a if b == ONE else entrywise("{0} / {1}", a, b, binding=Binding.PRODUCT, needs=needs, hint="ratio")


def power(a: Array, exponent: Array | Fraction) -> Array:
    if a == ONE or exponent == 1:
        return a
    if exponent == Fraction(1, 2):
        return entrywise("np.sqrt({0})", a, hint="root")
    whole = isinstance(exponent, Fraction) and exponent.denominator == 1
    exponent = number(exponent) if isinstance(exponent, Fraction) else exponent
    if a.shape == SCALAR and not whole:  # Python's own power of a negative number is complex
        return entrywise("np.float_power({0}, {1})", a, exponent, hint="power")
    if a.shape == SCALAR and not any(isinstance(part.source, Symbol) for part in (a.value, *a.value.graph)):
        a = entrywise("float({0})", a)  # NumPy refuses very large integers
    needs = Binding.ATOM, Binding.SIGN
    return entrywise("{0} ** {1}", a, exponent, binding=Binding.POWER, needs=needs, hint="power")


def real(a: Array) -> Array:
    """The real part, for the operand of a sign or a maximum under complex-step differentiation."""
    is_literal = not a.value.operands and not a.value.source
    return a if is_literal else a._replace(value=attribute(a.value, ".real", view=True))


def filled(a: Array, shape: Shape) -> Array:
    """Broadcast the array to the whole shape."""
    if a.shape == shape:
        return a
    form = "np.zeros({0})" if a == ZERO else "np.ones({0})"
    blank = Array(value(form, extent(shape), cost=guess(*shape), hint="filled"), shape)
    return blank if a == ZERO else times(a, blank)


def with_both_axes(a: Array) -> Value:
    if (a.shape[0] == 1) == (a.shape[1] == 1):
        return a.value
    return attribute(a.value, "[None, :]" if a.shape[0] == 1 else "[:, None]", view=True)


def from_both_axes(matrix: Value, shape: Shape) -> Array:
    form = "[0, 0]" if shape == SCALAR else ".ravel()"
    return Array(attribute(matrix, form) if 1 in shape else matrix, shape)


def unvec(column: Array, shape: Shape) -> Array:
    return Array(attribute(column.value, '.reshape({1}, order="F")', extent(shape), view=True), shape)


def reduced(a: Array, method: str, shape: Shape, hint: str) -> Array:
    """The sum or maximum along each axis on which `shape` is 1."""
    kept: Shape = (1 if shape[0] == 1 else a.shape[0], 1 if shape[1] == 1 else a.shape[1])
    if kept == a.shape:
        return a
    if a.value.form == "{0}.T":
        return reduced(a.T, method, (shape[1], shape[0]), hint).T
    if kept[1] == 1 != kept[0]:
        return Array(value(_OF_EACH_ROW[method], a.value, cost=guess(*a.shape), hint=hint), kept)
    axis = "" if kept == SCALAR else "axis=0"
    return Array(attribute(a.value, f".{method}({axis})", cost=guess(*a.shape), hint=hint), kept)


def summed(a: Array, whole: Shape, shape: Shape = SCALAR) -> Array:
    """The sum of a matrix of shape `whole`, along each axis on which `shape` is 1."""
    result = reduced(a, "sum", shape, "total")
    for held, dim, kept in zip(a.shape, whole, shape, strict=True):
        result = times(size(dim), result) if held == kept == 1 else result
    return result


def matmul(a: Array, b: Array, inner: Dim) -> Array:
    rows, columns = a.shape[0], b.shape[1]
    if a.shape[1] == 1:
        return times(a, summed(b, (inner, columns), (1, columns)))
    if b.shape[0] == 1:
        return times(summed(a, (rows, inner), (rows, 1)), b)
    # A product and its transpose get one spelling, and so are computed once.
    if (rows == 1 and columns != 1) or a.value.form == b.value.form == "{0}.T":
        return matmul(b.T, a.T, inner).T
    names = [x.form for x in (a.value, b.value) if x.source]
    hint = "_".join(names) if len(names) == 2 and len("".join(names)) < 16 else "product"
    product = value(
        "{0} @ {1}",
        a.value,
        b.value,
        binding=Binding.MATMUL,
        needs=(Binding.POWER, Binding.POWER),
        cost=guess(rows, inner, columns) + guess(rows, columns),
        hint="inner" if rows == columns == 1 else hint,
    )
    return Array(product, (rows, columns))


def paired(a: Array, b: Array, whole: Shape, shape: Shape = SCALAR) -> Array:
    """The sum of a ⊙ b, over everything or along each row, with no array of the products."""
    if not a.shape == b.shape == whole or whole == SCALAR:
        return summed(times(a, b), whole, shape)
    if 1 in whole:
        return matmul(a, b.T, whole[1]) if whole[0] == 1 else matmul(a.T, b, whole[0])
    operands, axes = zip(
        *((x.T.value, "ji") if x.value.form == "{0}.T" else (x.value, "ij") for x in (a, b)), strict=True
    )
    form = f'np.einsum("{",".join(axes)}->{"" if shape == SCALAR else "i"}", {{0}}, {{1}})'
    return Array(value(form, *operands, cost=guess(*whole), hint="total"), shape)


def picked(a: Array, row: Position, column: Position) -> Array:
    """An entry, row or column."""
    axes = [at for at, dim in zip((row, column), a.shape, strict=True) if dim != 1]
    chosen = [position(at) for at in axes if at is not None]
    if not chosen:
        return a
    form = "[:, {1}]" if axes[0] is None else f"[{slots(len(chosen), first=1)}]"
    shape: Shape = (a.shape[0] if row is None else 1, a.shape[1] if column is None else 1)
    return Array(attribute(a.value, form, *chosen, view=True, hint="entry"), shape)
