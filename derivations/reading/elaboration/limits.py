"""Refusing, while it is being built, an expression that nothing could work with."""

from contextlib import suppress
from math import inf, prod
from typing import NamedTuple

from derivations.errors import TooLarge
from derivations.terms import nodes as e
from derivations.terms import sizes
from derivations.terms.traversal import children

LARGEST_EXPONENT = 64
_HIGHEST_DEGREE = LARGEST_EXPONENT**2
_MOST_NODES = 20_000
_MOST_NAMES_IN_A_SIZE = 64


class _Measure(NamedTuple):
    nodes: int  # with every function written out
    degree: float  # the product of the exponents in a tower
    value: float | None  # of a plain number


class Limits:
    def __init__(self) -> None:
        self.measures: dict[e.Expr, _Measure] = {}

    def checked(self, expr: e.Expr) -> e.Expr:
        if any(len(sizes.names_in(dim)) > _MOST_NAMES_IN_A_SIZE for dim in expr.shape):
            raise TooLarge("a size has too many terms: use fewer blocks and Kronecker products")
        measure = self._measure(expr)
        if measure.nodes > _MOST_NODES:
            raise TooLarge("the formula is too large when its functions are written out")
        if measure.degree > _HIGHEST_DEGREE:
            raise TooLarge(f"the exponents of a power of a power may multiply to at most {_HIGHEST_DEGREE}")
        return expr

    def _measure(self, expr: e.Expr) -> _Measure:
        if (known := self.measures.get(expr)) is not None:
            return known
        inner = [self._measure(child) for child in children(expr)]
        degree = max((own.degree for own in inner), default=1.0)
        if isinstance(expr, e.Pow | e.ElementPow):
            exponent = abs(inner[1].value or 0)
            if not exponent <= LARGEST_EXPONENT:
                raise TooLarge(f"an exponent may be at most {LARGEST_EXPONENT}")
            degree = max(degree, inner[0].degree * exponent)
        values = [own.value for own in inner if own.value is not None]
        value = _value(expr, values) if len(values) == len(inner) else None
        self.measures[expr] = measure = _Measure(1 + sum(own.nodes for own in inner), degree, value)
        return measure


def _value(expr: e.Expr, operands: list[float]) -> float | None:
    with suppress(ZeroDivisionError):
        try:
            match expr:
                case e.Number(value):
                    return float(value)
                case e.Neg():
                    return -operands[0]
                case e.Add():
                    return sum(operands)
                case e.Mul():
                    return prod(operands)
                case e.Div():
                    return operands[0] / operands[1]
                case e.Inverse():
                    return 1 / operands[0]
                case e.Pow():
                    return float(abs(operands[0]) ** operands[1])
                case e.Apply() | e.Norm() | e.Total() | e.Trace() | e.Det():
                    return operands[0]  # roughly
        except OverflowError:
            return inf
    return None
