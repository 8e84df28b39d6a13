"""Affine, convex and concave, by the rules of composition. These need no derivative, so they pass kinks."""

from collections.abc import Mapping, Sequence

from derivations.algebra.logistic import log_of_two_exponentials, log_sum_exp
from derivations.kernel.signs import NOT_NEGATIVE, POSITIVE, entry_signs, form_signs
from derivations.terms import nodes as e
from derivations.terms.functions import FUNCTIONS
from derivations.terms.traversal import children, contains, rebuild


def varies(expr: e.Expr, variables: Sequence[e.Symbol]) -> bool:
    return any(contains(expr, variable) for variable in variables)


def is_affine(expr: e.Expr, *variables: e.Symbol) -> bool:
    """In all the variables together."""
    varying = [child for child in children(expr) if varies(child, variables)]
    match expr:
        case e.Mul() | e.Hadamard() | e.Kron():
            linear = len(varying) <= 1
        case e.Div(_, below) | e.ElementDiv(_, below):
            linear = not varies(below, variables)
        case e.Vec() | e.Block():
            linear = True
        case _:
            linear = isinstance(
                expr, e.Add | e.Neg | e.Transpose | e.Total | e.Trace | e.Diag | e.Entry | e.Sum
            )
    return not varying or (linear and all(is_affine(child, *variables) for child in varying))


def linear_part(affine: e.Expr, steps: Mapping[e.Symbol, e.Expr]) -> e.Expr:
    """How much it changes when each variable takes its step."""
    variables = list(steps)
    if isinstance(affine, e.Symbol) and affine in steps:
        return steps[affine]
    if not varies(affine, variables):
        return e.Zero(affine.shape)
    if isinstance(affine, e.Block):
        return rebuild(affine, lambda block: linear_part(block, steps))
    if isinstance(affine, e.Add):
        return e.Add(tuple(linear_part(term, steps) for term in affine.terms if varies(term, variables)))
    return rebuild(affine, lambda x: linear_part(x, steps) if varies(x, variables) else x)


def _is_never_negative(expr: e.Expr) -> bool:
    if isinstance(expr, e.Named) and expr.name == "max":
        return any(map(_is_never_negative, expr.arguments))
    return entry_signs(expr) <= NOT_NEGATIVE


def bends(expr: e.Expr, variables: Sequence[e.Symbol], sense: int) -> bool:
    """Whether every entry is convex (for sense 1) or concave (for −1). Its domain is then convex too."""

    def each(*parts: e.Expr, way: int = sense) -> bool:
        return all(bends(part, variables, way) for part in parts)

    def affine(part: e.Expr) -> bool:
        return is_affine(part, *variables)

    def grows(part: e.Expr) -> bool:
        return _is_never_negative(part) and each(part)

    if affine(expr):
        return True
    if exponents := log_of_two_exponentials(expr) or [x for x in [log_sum_exp(expr)] if x]:
        return sense > 0 and each(*exponents)
    match expr:
        case e.Add() | e.Transpose() | e.Total() | e.Trace() | e.Entry() | e.Sum() | e.Vec():
            return each(*children(expr))
        case e.Neg(arg):
            return each(arg, way=-sense)
        case e.Div(above, below) | e.ElementDiv(above, below) if not varies(below, variables):
            return _scaled([below], above, variables, sense)
        case e.Mul(factors) | e.Hadamard(factors):
            first, *others = sorted(factors, key=lambda factor: not varies(factor, variables))
            return not any(varies(x, variables) for x in others) and _scaled(others, first, variables, sense)
        case e.Named("max" | "min" as name, _, (a, b)):
            return (name == "max") == (sense > 0) and each(a, b)
        case e.Named("huber", _, (r, c)):
            return sense > 0 and affine(r) and not varies(c, variables) and _is_never_negative(c)
        case e.Named("logsumexp", _, (arg,)):
            return sense > 0 and each(arg)
        case e.Norm(_, arg) | e.Apply("abs", arg):
            return sense > 0 and (affine(arg) or grows(arg))
        case e.Pow(base, exponent) | e.ElementPow(base, exponent) if base.is_scalar or isinstance(
            expr, e.ElementPow
        ):
            power = e.constant(exponent) or 0
            return sense > 0 and power >= 1 and ((power % 2 == 0 and affine(base)) or grows(base))
        case e.Apply("log", e.Det(arg)):
            return sense < 0 and affine(arg) and form_signs(arg) == POSITIVE
        case e.Apply("log", e.Apply("sigmoid", arg)):
            return sense < 0 and each(arg)
        case e.Apply(name, arg) if FUNCTIONS[name].is_increasing:
            return FUNCTIONS[name].curvature == ("convex" if sense > 0 else "concave") and each(arg)
    return False


def _scaled(weights: Sequence[e.Expr], part: e.Expr, variables: Sequence[e.Symbol], sense: int) -> bool:
    for signs in map(entry_signs, weights):
        if signs >= {-1, 1}:
            return False
        sense *= -1 if -1 in signs else 1
    return bends(part, variables, sense)
