"""Matrices of exact rationals, of balls, and of dual numbers over either."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any

from flint import arb, arb_mat, fmpq, fmpq_mat

from derivations.effort import spend

Numbers = Any  # fmpq_mat or arb_mat
_MOST_EXACT_BITS = 8000


class Undefined(ArithmeticError):
    """The point is outside the expression's domain, or too near its edge to tell."""


@dataclass(frozen=True)
class Dual:
    """value + ε·slope. Each derivative has an ε of its own, and the highest level is outermost."""

    level: int
    value: Value
    slope: Value


Value = Numbers | Dual


def rational(value: Fraction | int) -> Numbers:
    return fmpq_mat(1, 1, [fmpq(value.numerator, value.denominator)])


@lru_cache(maxsize=256)
def filled(rows: int, columns: int, value: int) -> Numbers:
    return fmpq_mat(rows, columns, [value] * (rows * columns))


@lru_cache(maxsize=1024)
def unit(rows: int, columns: int, row: int, column: int) -> Numbers:
    return fmpq_mat(rows, columns, [int(at == row * columns + column) for at in range(rows * columns)])


@lru_cache(maxsize=64)
def identity(size: int) -> Numbers:
    return fmpq_mat(size, size, [int(at % (size + 1) == 0) for at in range(size * size)])


def size_of(value: Value) -> tuple[int, int]:
    return size_of(value.value) if isinstance(value, Dual) else (value.nrows(), value.ncols())


def _bounded(numbers: Numbers) -> Numbers:
    """Rationals that have grown too long go on as balls."""
    if isinstance(numbers, fmpq_mat):
        entries = numbers.entries()
        spend(1 + len(entries) // 16)
        if max(map(fmpq.height_bits, entries)) > _MOST_EXACT_BITS:
            return arb_mat(numbers)
    return numbers


def _alike(a: Numbers, b: Numbers) -> tuple[Numbers, Numbers]:
    spend(1)
    return (a, b) if type(a) is type(b) else (arb_mat(a), arb_mat(b))


def _level(value: Value) -> int:
    return value.level if isinstance(value, Dual) else 0


def add(a: Value, b: Value) -> Value:
    if _level(a) < _level(b):
        a, b = b, a
    if not isinstance(a, Dual):
        return operator.add(*_alike(a, b))
    if _level(b) < a.level:
        return Dual(a.level, add(a.value, b), a.slope)
    return Dual(a.level, add(a.value, b.value), add(a.slope, b.slope))


def _linear(operation: Callable[[Numbers], Numbers]) -> Callable[[Value], Value]:
    def lifted(a: Value) -> Value:
        return Dual(a.level, lifted(a.value), lifted(a.slope)) if isinstance(a, Dual) else operation(a)

    return lifted


def _bilinear(operation: Callable[[Numbers, Numbers], Numbers]) -> Callable[[Value, Value], Value]:
    def lifted(a: Value, b: Value) -> Value:
        first, second = _level(a), _level(b)
        if not first and not second:
            return _bounded(operation(*_alike(a, b)))
        if first > second:
            return Dual(first, lifted(a.value, b), lifted(a.slope, b))
        if first < second:
            return Dual(second, lifted(a, b.value), lifted(a, b.slope))
        return Dual(first, lifted(a.value, b.value), add(lifted(a.slope, b.value), lifted(a.value, b.slope)))

    return lifted


negate = _linear(operator.neg)
transpose = _linear(lambda a: a.transpose())
total = _linear(lambda a: type(a)(1, 1, [sum(a.entries())]))
matmul = _bilinear(operator.mul)
scale = _bilinear(lambda a, by: a * by[0, 0])
hadamard = _bilinear(
    lambda a, b: type(a)(a.nrows(), a.ncols(), list(map(operator.mul, a.entries(), b.entries())))
)


def trace(a: Value) -> Value:
    return total(hadamard(a, identity(size_of(a)[0])))


def inverse(a: Value) -> Value:
    if isinstance(a, Dual):
        inverted = inverse(a.value)
        return Dual(a.level, inverted, negate(matmul(inverted, matmul(a.slope, inverted))))
    spend(a.nrows() ** 2)
    try:
        return _bounded(a.inv())
    except ZeroDivisionError:
        raise Undefined("a matrix is singular") from None


def determinant(a: Value) -> Value:
    if isinstance(a, Dual):
        value = determinant(a.value)
        return Dual(a.level, value, matmul(value, trace(matmul(inverse(a.value), a.slope))))
    return _bounded(type(a)(1, 1, [a.det()]))


def whole_power(a: Value, times: int, multiply: Callable[[Value, Value], Value], one: Value) -> Value:
    while times:
        if times % 2:
            one = multiply(one, a)
        times //= 2
        a = multiply(a, a) if times else a
    return one


def _each(a: Numbers, operation: Callable[[Any], Any]) -> Numbers:
    spend(1 + a.nrows() * a.ncols() // 4)
    try:
        entries = [operation(entry) for entry in a.entries()]
    except ZeroDivisionError:
        raise Undefined("a divisor is zero") from None
    if all(isinstance(entry, fmpq) for entry in entries):
        return fmpq_mat(a.nrows(), a.ncols(), entries)
    if not all(entry.is_finite() for entry in entries):
        raise Undefined("a function is outside its domain")
    return arb_mat(a.nrows(), a.ncols(), entries)


def reciprocal(a: Value) -> Value:
    if isinstance(a, Dual):
        value = reciprocal(a.value)
        return Dual(a.level, value, negate(hadamard(hadamard(value, value), a.slope)))
    return _each(a, lambda entry: 1 / entry)


def _sign(entry: Any) -> fmpq:
    if not (entry > 0 or entry < 0 or entry == 0):
        raise Undefined("a sign cannot be told")
    return fmpq((entry > 0) - (entry < 0))


def apply(function: str, a: Value) -> Value:
    ones = filled(*size_of(a), 1)
    if function == "abs":
        return hadamard(a, apply("sign", a))
    if function == "sigmoid":
        return reciprocal(add(ones, apply("exp", negate(a))))
    if not isinstance(a, Dual):
        return _each(a, _sign if function == "sign" else lambda entry: getattr(arb(entry), function)())
    value = apply(function, a.value)
    match function:
        case "sign":
            return value
        case "exp":
            rate = value
        case "log":
            rate = reciprocal(a.value)
        case "sqrt":
            rate = reciprocal(add(value, value))
        case "tanh":
            rate = add(ones, negate(hadamard(value, value)))
    return Dual(a.level, value, hadamard(rate, a.slope))
