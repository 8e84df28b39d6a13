"""What must hold for an expression to be defined."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from derivations.kernel.signs import NOT_NEGATIVE, POSITIVE, entry_signs, form_signs
from derivations.terms import nodes as e
from derivations.terms.traversal import walk


class Condition(NamedTuple):
    kind: Literal["invertible", "positive", "not negative", "not zero", "no zero entry", "off the kinks"]
    expr: e.Expr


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
        case e.Pow(arg, _) | e.ElementPow(arg, _) | e.Apply("sqrt", arg) | e.Neg(arg) | e.Named(_, arg):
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
        case e.Inverse(arg) if not arg.is_scalar:
            yield from [Condition("invertible", arg)] * (0 in form_signs(arg))
        case e.Inverse(arg) | e.Div(_, arg) | e.ElementDiv(_, arg):
            yield from _not_zero(arg)
        case e.Apply("sign", arg) if 0 in entry_signs(arg):
            yield Condition("off the kinks", arg)
        case e.Apply("log", arg) if entry_signs(arg) != POSITIVE:
            yield from _not_zero(arg) if entry_signs(arg) <= NOT_NEGATIVE else [Condition("positive", arg)]
        case e.Apply("sqrt", arg) if not entry_signs(arg) <= NOT_NEGATIVE:
            yield Condition("not negative", arg)
        case e.Pow(base, exponent) | e.ElementPow(base, exponent):
            power = e.constant(exponent)
            if power is None or power.denominator != 1:
                yield from _own(e.Apply("log" if power is None or power < 0 else "sqrt", base))
            elif power < 0:
                yield from _own(e.Inverse(base)) if isinstance(expr, e.Pow) else _not_zero(base)


def conditions(*exprs: e.Expr) -> list[Condition]:
    """Those that the symbols' traits do not already guarantee."""
    return list(dict.fromkeys(condition for expr in walk(*exprs) for condition in _own(expr)))
