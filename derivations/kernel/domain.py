"""What must hold for an expression to be defined."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from derivations.kernel.signs import NOT_NEGATIVE, POSITIVE, entry_signs, form_signs
from derivations.terms import nodes as e
from derivations.terms.functions import FUNCTIONS
from derivations.terms.propositions import Relation, Statement, against_zero, invertible
from derivations.terms.traversal import children, contains


class Condition(NamedTuple):
    """`off the kinks` marks the argument of a sign: it is needed only by a derivative that gave that sign."""

    kind: Literal[
        "invertible", "definite", "positive", "not negative", "not zero", "no zero entry", "off the kinks"
    ]
    expr: e.Expr

    @property
    def statement(self) -> Statement:
        if self.kind in ("invertible", "not zero"):
            return invertible(self.expr)
        relations: dict[str, Relation] = {"definite": "≻", "positive": ">", "not negative": "≥"}
        if self.kind in relations:
            return against_zero(self.expr, relations[self.kind])
        return against_zero(e.Apply("abs", self.expr), ">")


def _not_zero(expr: e.Expr) -> Iterator[Condition]:
    if 0 not in entry_signs(expr):
        return
    match expr:
        case e.Mul(factors) if all(factor.is_scalar for factor in factors):
            for factor in factors:
                yield from _not_zero(factor)
        case e.Hadamard(factors):
            for factor in factors:
                yield from _not_zero(factor)
        case e.Pow(arg, power) | e.ElementPow(arg, power) if e.constant(power) and (
            expr.is_scalar or isinstance(expr, e.ElementPow)
        ):
            yield from _not_zero(arg)
        case e.Apply("sqrt", arg) | e.Neg(arg) | e.Named(_, arg):
            yield from _not_zero(arg)
        case e.Div(above, _):
            yield from _not_zero(above)
        case e.Det(arg):
            yield from _own(e.Inverse(arg))
        case _:
            yield Condition("not zero" if expr.is_scalar else "no zero entry", expr)


def _own(expr: e.Expr) -> Iterator[Condition]:
    match expr:
        case e.Inverse(e.Mul((scalar, *rest))) if scalar.is_scalar and not expr.is_scalar:
            yield from _not_zero(scalar)
            yield from _own(e.Inverse(e.Mul(tuple(rest)) if len(rest) > 1 else rest[0]))
        case e.Inverse(e.Kron(left, right)) if left.shape[0] == left.shape[1]:
            yield from _own(e.Inverse(left))
            yield from _own(e.Inverse(right))
        case e.Inverse(arg) if not arg.is_scalar:
            yield from [Condition("invertible", arg)] * (0 in form_signs(arg))
        case e.Inverse(arg) | e.Div(_, arg) | e.ElementDiv(_, arg):
            yield from _not_zero(arg)
        case e.Sqrtm(arg) if form_signs(arg) != POSITIVE:
            yield Condition("positive" if arg.is_scalar else "definite", arg)
        case e.Apply("sign", arg) if 0 in entry_signs(arg):
            yield Condition("off the kinks", arg)
        case e.Apply(name, arg) if FUNCTIONS[name].domain == "positive" and entry_signs(arg) != POSITIVE:
            yield from _not_zero(arg) if entry_signs(arg) <= NOT_NEGATIVE else [Condition("positive", arg)]
        case e.Apply(name, arg) if FUNCTIONS[name].domain and not entry_signs(arg) <= NOT_NEGATIVE:
            yield Condition("not negative", arg)
        case e.Pow(base, exponent) | e.ElementPow(base, exponent):
            power = e.constant(exponent)
            if power is None and e.is_whole(exponent):
                yield from _not_zero(base) if -1 in entry_signs(exponent) else ()
            elif power is None or power.denominator != 1:
                yield from _own(e.Apply("log" if power is None or power < 0 else "sqrt", base))
            elif power < 0:
                yield from _own(e.Inverse(base)) if isinstance(expr, e.Pow) else _not_zero(base)


@lru_cache(maxsize=8192)
def _all(expr: e.Expr) -> tuple[Condition, ...]:
    if isinstance(expr, e.At):  # what the body needs of the symbol, it needs of the value
        inner = [
            need._replace(expr=e.At(need.expr, expr.symbol, expr.value))
            if contains(need.expr, expr.symbol)
            else need
            for need in _all(expr.body)
        ]
        return (*inner, *_all(expr.value))
    return tuple(dict.fromkeys([*_own(expr), *(need for part in children(expr) for need in _all(part))]))


def conditions(*exprs: e.Expr) -> list[Condition]:
    """Those that the symbols' traits do not already guarantee."""
    return list(dict.fromkeys(condition for expr in exprs for condition in _all(expr)))
