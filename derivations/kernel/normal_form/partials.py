"""Derivatives in index notation, which need no rule of matrix calculus: only ∂x[i]/∂x[j] = δ[i,j]."""

from fractions import Fraction

from derivations.kernel.normal_form.functions import power
from derivations.kernel.normal_form.monomials import DELTA, Factor, Label, Monomial, Polynomial, fresh, opened
from derivations.kernel.normal_form.polynomials import add, instance, multiply, product, rename, scale, tidy
from derivations.kernel.normal_form.summation import inverse, summed


def differentiate(polynomial: Polynomial, symbol: str, at: tuple[Label, ...]) -> Polynomial:
    """The partial derivative by the entry of `symbol` with the indices `at`."""
    parts = []
    for monomial, coefficient in polynomial.items():
        apart = tuple(each for each in monomial.sums if not any(symbol in f.atom.symbols for f in each))
        factors, over = opened(each for each in monomial.sums if each not in apart)
        factors += monomial.plain
        for factor in factors:
            if symbol in factor.atom.symbols:
                others = tidy(Monomial((*factors, factor._replace(exponent=-1)), apart))
                changed = summed(multiply(others, _differentiate_atom(factor, symbol, at)), over)
                parts.append(scale(changed, coefficient * factor.exponent))
    return add(*parts)


def _differentiate_atom(factor: Factor, symbol: str, at: tuple[Label, ...]) -> Polynomial:
    function, labels = factor.atom, factor.labels
    itself = product(Factor(function, labels))
    if function.kind == "symbol":
        orders = [at, at[::-1]] if function.symmetric else [at]
        hits = [
            product(*(Factor(DELTA, pair) for pair in zip(labels, order, strict=True))) for order in orders
        ]
        return scale(add(*hits), Fraction(1, len(orders)))
    if function.kind in ("inverse", "det"):
        u, v = (fresh(slot.dim) for slot in function.slots)
        change = differentiate(instance(function, (u, v)), symbol, at)
        if function.kind == "det":
            around = multiply(itself, rename(inverse(instance(function, (u, v)), u, v), {u: v, v: u}))
        else:
            around = scale(product(Factor(function, (labels[0], u)), Factor(function, (v, labels[1]))), -1)
        return summed(multiply(around, change), (u, v))
    inner = instance(function, labels)
    change = differentiate(inner, symbol, at)
    match function.kind:
        case "exp":
            return multiply(itself, change)
        case "log":
            return multiply(power(inner, -1), change)
        case "tanh":
            return add(change, scale(multiply(itself, itself, change), -1))
        case "sign":
            return {}
    return change
