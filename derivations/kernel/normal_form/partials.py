"""Derivatives in index notation, which need no rule of matrix calculus: only ∂x[i]/∂x[j] = δ[i,j]."""

from collections.abc import Callable
from fractions import Fraction

from derivations.kernel.normal_form.moments import expectation
from derivations.kernel.normal_form.monomials import DELTA, Factor, Label, Monomial, Polynomial, fresh, opened
from derivations.kernel.normal_form.polynomials import (
    Unsupported,
    add,
    instance,
    multiply,
    product,
    rename,
    scale,
    tidy,
)
from derivations.kernel.normal_form.summation import inverse, summed
from derivations.terms.functions import FUNCTIONS

Rate = Callable[[str, Polynomial], Polynomial]  # the derivative of a function of the table, at an argument


def differentiate(polynomial: Polynomial, symbol: str, at: tuple[Label, ...], rate: Rate) -> Polynomial:
    """The partial derivative by the entry of `symbol` with the indices `at`."""
    parts = []
    for monomial, coefficient in polynomial.items():
        apart = tuple(each for each in monomial.sums if not any(symbol in f.atom.symbols for f in each))
        factors, over = opened(each for each in monomial.sums if each not in apart)
        factors += monomial.plain
        for factor in factors:
            if symbol in factor.atom.symbols:
                others = tidy(Monomial((*factors, factor._replace(exponent=-1)), apart))
                changed = summed(multiply(others, _differentiate_atom(factor, symbol, at, rate)), over)
                parts.append(scale(changed, coefficient * factor.exponent))
    return add(*parts)


def _differentiate_atom(factor: Factor, symbol: str, at: tuple[Label, ...], rate: Rate) -> Polynomial:
    function, labels = factor.atom, factor.labels
    if function.kind == "symbol" and len(labels) == len(at):
        orders = [at, at[::-1]] if function.symmetric else [at]
        hits = [
            product(*(Factor(DELTA, pair) for pair in zip(labels, order, strict=True))) for order in orders
        ]
        return scale(add(*hits), Fraction(1, len(orders)))
    if function.kind in ("inverse", "det"):
        u, v = (fresh(slot.dim) for slot in function.slots)
        change = differentiate(instance(function, (u, v)), symbol, at, rate)
        if function.kind == "det":
            transposed_inverse = rename(inverse(instance(function, (u, v)), u, v), {u: v, v: u})
            around = multiply(product(Factor(function, labels)), transposed_inverse)
        else:
            around = scale(product(Factor(function, (labels[0], u)), Factor(function, (v, labels[1]))), -1)
        return summed(multiply(around, change), (u, v))
    if function.kind not in ("bracket", "mean", *FUNCTIONS):
        raise Unsupported(f"the derivative of {function.kind}")
    inner = instance(function, labels)
    change = differentiate(inner, symbol, at, rate)
    if function.kind != "mean":
        return change if function.kind == "bracket" else multiply(rate(function.kind, inner), change)
    if any(symbol in factor.atom.randoms for monomial in inner for factor in monomial.factors):
        raise Unsupported("the derivative of a mean by a random symbol")
    return expectation(change, {})
