"""Logarithms and quotients of sums of exponentials, rewritten so that nothing overflows.

Each part is held as mantissa ⊙ exp(shift). Products add shifts, and a sum takes the largest shift of its
terms, so only differences that are at most zero reach exp. Log-sum-exp and softmax are cases of this.
"""

from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from derivations.algebra.words import shape_of, totals
from derivations.terms import nodes as e
from derivations.terms.traversal import rebuild
from derivations.writing.code.nodes import LogAddExp, Peak, Spread
from derivations.writing.code.values import joint

Shift = tuple[tuple[e.Expr, Fraction], ...]  # a sum of multiples; each part repeats to fill the shape
_UNIT = Fraction(1)


class Scaled(NamedTuple):
    mantissa: e.Expr
    shift: Shift = ()


def _merged(parts: Iterable[tuple[e.Expr, Fraction]]) -> Shift:
    return tuple(sorted((item for item in totals(parts).items() if item[1]), key=lambda item: item[1] < 0))


def _written(shift: Shift, shape: e.Shape | None = None) -> e.Expr:
    shape = shape or joint([e.SCALAR, *(part.shape for part, _ in shift)])
    terms = tuple(e.Number(multiple) * Spread(shape, part) for part, multiple in shift)
    return e.Add(terms) if terms else e.Zero(shape)


def _joined(mantissa: e.Expr, shift: Shift) -> e.Expr:
    """mantissa ⊙ exp(shift) as one expression."""
    if not shift:
        return mantissa
    grown = e.Apply("exp", _written(shift))
    if grown.shape != mantissa.shape:  # as a product, so that a structured mantissa is still not built
        if grown.is_scalar:
            return e.Mul((grown, mantissa))
        return e.Mul((e.Diag(grown), mantissa) if grown.shape[1] == 1 else (mantissa, e.Diag(grown)))
    if isinstance(mantissa, e.ElementDiv | e.Div):
        return type(mantissa)(e.Hadamard((mantissa.numerator, grown)), mantissa.denominator)
    return e.Hadamard((mantissa, grown))


def _powers(expr: e.Expr) -> list[tuple[e.Expr, Fraction]]:
    """The factors of any kind of product, each with its exponent."""
    match expr:
        case e.Mul(factors) | e.Hadamard(factors):
            return [(factor, _UNIT) for factor in factors]
        case e.Div(above, below) | e.ElementDiv(above, below):
            return [(above, _UNIT), (below, -_UNIT)]
        case e.Neg(arg):
            return [(arg, _UNIT)]
        case e.Apply("sqrt", arg):
            return [(arg, _UNIT / 2)]
        case e.Pow(base, exponent) | e.ElementPow(base, exponent) if power := e.constant(exponent):
            return [(base, power)] if base.is_scalar or isinstance(expr, e.ElementPow) else []
    return []


@lru_cache(maxsize=4096)
def _degree(expr: e.Expr) -> Fraction:
    """Exponentials multiplied in, less those divided by. At zero they balance, and the value is safe."""
    match expr:
        case e.Apply("exp", _):
            return _UNIT
        case e.Add(terms):
            return max(map(_degree, terms))
        case e.Transpose(arg) | e.Total(arg):
            return _degree(arg)
        case e.Diag(arg) if arg.shape[1] == 1:
            return _degree(arg)
        case e.Sum(_, body) if body.is_scalar:
            return _degree(body)
    return sum((_degree(part) * power for part, power in _powers(expr)), Fraction(0))


def _term(expr: e.Expr) -> Scaled:
    return _scaled(expr) if _degree(expr) else Scaled(stable(expr))


def _levelled(scaled: Scaled, shape: e.Shape) -> Scaled:
    """With a shift that is constant along each axis on which `shape` is 1, so that it can leave a sum."""
    varying = tuple(item for item in scaled.shift if joint([shape, item[0].shape]) != shape)
    if not varying:
        return scaled
    whole = _written(varying)
    peak = Peak((1 if shape[0] == 1 else whole.shape[0], 1 if shape[1] == 1 else whole.shape[1]), (whole,))
    constant = tuple(item for item in scaled.shift if item not in varying)
    return Scaled(_joined(scaled.mantissa, (*varying, (peak, -_UNIT))), _merged([*constant, (peak, _UNIT)]))


def _sum(terms: list[Scaled], shape: e.Shape) -> Scaled:
    shifts = list(dict.fromkeys(term.shift for term in terms))
    if len(shifts) == 1:
        return Scaled(e.Add(tuple(term.mantissa for term in terms)), shifts[0])
    if len(terms) == 2 and all(term.mantissa in (e.Ones(shape), e.number(1)) for term in terms):
        return Scaled(e.Ones(shape), ((LogAddExp(shape, *map(_written, shifts)), _UNIT),))
    exponents = tuple(map(_written, shifts))
    peak = Peak(joint(x.shape for x in exponents), exponents)
    lowered = (_joined(term.mantissa, (*term.shift, (peak, -_UNIT))) for term in terms)
    return Scaled(e.Add(tuple(lowered)), ((peak, _UNIT),))


def _chain(factors: tuple[e.Expr, ...]) -> Scaled:
    """A shift by rows can leave through the first matrix, and one by columns through the last."""
    matrices = [at for at, factor in enumerate(factors) if not factor.is_scalar]
    word = [factors[at] for at in matrices]
    # Two vectors of shifts would meet in a matrix of them, where an outer product need not be built at all.
    wide = word and 1 not in shape_of(tuple(word)) and sum(bool(_degree(letter)) for letter in word) > 1
    parts = []
    for at, factor in enumerate(factors):
        if factor.is_scalar or len(matrices) == 1:
            parts.append(_scaled(factor))
        else:
            rows, columns = factor.shape
            free = rows if at == matrices[0] else 1, columns if at == matrices[-1] else 1
            parts.append(_levelled(_term(factor), e.SCALAR if wide else free))
    mantissa = e.Mul(tuple(part.mantissa for part in parts))
    return Scaled(mantissa, _merged(item for part in parts for item in part.shift))


def _transposed(part: e.Expr) -> e.Expr:
    if part.is_scalar:
        return part
    return part.arg if isinstance(part, e.Transpose) else part.T


def _total(scaled: Scaled) -> Scaled:
    mantissa, shift = _levelled(scaled, e.SCALAR)
    return Scaled(e.Total(mantissa), shift)


@lru_cache(maxsize=4096)
def _scaled(expr: e.Expr) -> Scaled:
    match expr:
        case e.Apply("exp", arg):
            return Scaled(e.Ones(expr.shape), ((stable(arg), _UNIT),))
        case e.Apply("sigmoid", arg):
            softplus = LogAddExp(expr.shape, e.number(0), -stable(arg))
            return Scaled(e.Ones(expr.shape), ((softplus, -_UNIT),))
        case e.Add(terms):
            return _sum([_term(term) for term in terms], expr.shape)
        case e.Mul(factors):
            return _chain(factors)
        case e.Total(arg):
            return _total(_term(arg))
        case e.Sum(index, body) if _degree(expr):
            mantissa, shift = _scaled(body)
            return _total(Scaled(e.Stack(index, mantissa), ((e.Stack(index, _written(shift)), _UNIT),)))
        case e.Transpose(arg):
            mantissa, shift = _scaled(arg)
            return Scaled(mantissa.T, tuple((_transposed(part), multiple) for part, multiple in shift))
        case e.Diag(arg) if _degree(expr):
            return Scaled(e.Diag(_scaled(arg).mantissa), _scaled(arg).shift)
    powers = _powers(expr)
    if not powers:
        return Scaled(stable(expr))
    mantissas = {part: _scaled(part).mantissa for part, _ in powers}
    shifts = ((x, multiple * power) for part, power in powers for x, multiple in _scaled(part).shift)
    if isinstance(expr, e.Pow | e.ElementPow):
        return Scaled(type(expr)(mantissas[expr.base], expr.exponent), _merged(shifts))
    return Scaled(rebuild(expr, mantissas.__getitem__), _merged(shifts))


@lru_cache(maxsize=4096)
def stable(expr: e.Expr) -> e.Expr:
    """Rewrite a simplified expression so that no exponential overflows."""
    if isinstance(expr, e.Apply) and expr.function == "log" and _scaled(expr.arg).shift:
        mantissa, shift = _scaled(expr.arg)
        return _written(shift, expr.shape) + e.Apply("log", mantissa)
    degrees = [(_degree(part), power) for part, power in _powers(expr)]
    divides = any(power < 0 and degree for degree, power in degrees)
    signed = [degree * power for degree, power in degrees]
    if divides or (any(x > 0 for x in signed) and any(x < 0 for x in signed)):  # ∞/∞ or ∞·0 could arise
        return _joined(*_scaled(expr))
    return rebuild(expr, stable)
