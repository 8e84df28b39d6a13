"""Expectations. They are linear, so they act on the random factors of each product."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import permutations
from typing import NamedTuple

from derivations.effort import spend
from derivations.kernel.normal_form.monomials import Factor, Label, Monomial, Polynomial, fresh, opened
from derivations.kernel.normal_form.polynomials import (
    ONE,
    add,
    enclose,
    multiply,
    product,
    rename,
    scale,
    tidy,
)
from derivations.kernel.normal_form.summation import summed

_MOST_PERMUTED = 4


class Normal(NamedTuple):
    """The mean at the position `first`, and the covariance of `first` and `second`. A scalar has neither."""

    mean: Polynomial
    covariance: Polynomial
    first: tuple[Label, ...]
    second: tuple[Label, ...]


Gaussians = Mapping[str, Normal]  # mutually independent symbols


def expectation(polynomial: Polynomial, gaussians: Gaussians) -> Polynomial:
    parts = []
    for monomial, coefficient in polynomial.items():
        apart = tuple(each for each in monomial.sums if not any(f.atom.randoms for f in each))
        factors, over = opened(each for each in monomial.sums if each not in apart)
        factors += monomial.plain
        fixed = tidy(Monomial(tuple(f for f in factors if not f.atom.randoms), apart))
        random = [each for factor in factors if factor.atom.randoms for each in _repeated(factor)]
        is_normal = all(f.atom.kind == "symbol" and f.exponent == 1 for f in random) and all(
            f.atom.randoms <= gaussians.keys() for f in random
        )
        mean = _isserlis(random, gaussians) if is_normal else _moment(random)
        parts.append(scale(summed(multiply(fixed, mean), over), coefficient))
    return add(*parts)


def _repeated(factor: Factor) -> list[Factor]:
    if isinstance(factor.exponent, int) and factor.exponent > 0:
        spend(factor.exponent)
        return [factor._replace(exponent=1)] * factor.exponent
    return [factor]


def _isserlis(entries: Sequence[Factor], gaussians: Gaussians) -> Polynomial:
    """E(x·rest) = E(x)E(rest) + Σ Cov(x, z)E(rest without z), for jointly Gaussian entries."""
    if not entries:
        return ONE
    first, *rest = entries
    (symbol,) = first.atom.randoms
    normal = gaussians[symbol]
    here = dict(zip(normal.first, first.labels, strict=True))
    parts = [multiply(rename(normal.mean, here), _isserlis(rest, gaussians))] if normal.mean else []
    for at, other in enumerate(rest):
        if other.atom == first.atom:
            covariance = rename(normal.covariance, here | dict(zip(normal.second, other.labels, strict=True)))
            parts.append(multiply(covariance, _isserlis(rest[:at] + rest[at + 1 :], gaussians)))
    return add(*parts)


def _moment(factors: list[Factor]) -> Polynomial:
    """The mean of a product as one atom, with an index of its own for each place where one stands.

    Like factors may come in any order, so the atom is averaged over their orders.
    """
    factors.sort(key=lambda factor: (factor.atom, factor.exponent))
    general = [f._replace(labels=tuple(fresh(label.dim) for label in f.labels)) for f in factors]
    slots = [label for factor in general for label in factor.labels]
    mean = enclose("mean", product(*general), slots)
    mean.atom.randoms = frozenset()
    orders = [
        order
        for order in (permutations(factors) if len(factors) <= _MOST_PERMUTED else [tuple(factors)])
        if all((a.atom, a.exponent) == (b.atom, b.exponent) for a, b in zip(order, factors, strict=True))
    ]
    instances = []
    for order in orders:
        names = dict(zip(slots, (label for factor in order for label in factor.labels), strict=True))
        instances.append(product(mean._replace(labels=tuple(names[slot] for slot in mean.labels))))
    return scale(add(*instances), Fraction(1, len(orders)))


def is_affine(polynomial: Polynomial, gaussians: Gaussians) -> bool:
    """Whether each product has at most one random factor, an entry of a Gaussian."""
    for monomial in polynomial:
        match [factor for factor in monomial.factors if factor.atom.randoms]:
            case []:
                continue
            case [Factor(only, _, 1)] if only.kind == "symbol" and only.randoms <= gaussians.keys():
                continue
        return False
    return True
