"""Rational functions of numbered variables: the scalar coefficients of proof search.

A variable may have a negative power. Any other denominator is kept as a product of irreducible factors.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from math import prod
from typing import Any, TypeVar

from flint import fmpq, fmpq_mpoly_ctx

from derivations.effort import spend

Monomial = tuple[tuple[int, int], ...]  # variables in order, each with its power
Sum = dict[Monomial, Any]  # of fmpq
Like = TypeVar("Like")
Factor = frozenset[tuple[Monomial, Any]]  # a variable, or an irreducible sum
Powers = Mapping[Factor, int]


@lru_cache(maxsize=2**14)
def times(first: Monomial, second: Monomial) -> Monomial:
    powers = dict(first)
    for variable, power in second:
        powers[variable] = powers.get(variable, 0) + power
    return tuple(sorted(pair for pair in powers.items() if pair[1]))


def reciprocal(monomial: Monomial) -> Monomial:
    return tuple((variable, -power) for variable, power in monomial)


def collected(terms: Iterable[tuple[Like, Any]]) -> dict[Like, Any]:
    """The coefficients of like terms added up, without those that cancel."""
    total: dict[Like, Any] = {}
    for term, number in terms:
        total[term] = total[term] + number if term in total else number
    return {term: number for term, number in total.items() if number}


def _multiplied(first: Sum, second: Sum) -> Sum:
    spend(len(first) * len(second) // 2)
    return collected((times(a, b), p * q) for a, p in first.items() for b, q in second.items())


def _expanded(terms: Sum, powers: Iterable[tuple[Factor, int]]) -> Sum:
    for factor, power in powers:
        for _ in range(power):
            terms = _multiplied(terms, dict(factor))
    return terms


@lru_cache(maxsize=4096)
def _factorised(terms: Factor) -> tuple[Any, Monomial, Powers]:
    variables = sorted({variable for monomial, _ in terms for variable, _ in monomial})
    rows = [([dict(monomial).get(x, 0) for x in variables], number) for monomial, number in terms]
    lowest = [min(column) for column in zip(*(row for row, _ in rows), strict=True)]
    common = tuple(pair for pair in zip(variables, lowest, strict=True) if pair[1])
    ring = fmpq_mpoly_ctx.get(("x", len(variables)))
    whole = ring.from_dict({tuple(a - b for a, b in zip(row, lowest, strict=True)): n for row, n in rows})
    number, found = whole.factor()

    def converted(factor: Any) -> Factor:
        return frozenset(
            (tuple((x, int(power)) for x, power in zip(variables, row, strict=True) if power), n)
            for row, n in factor.to_dict().items()
        )

    return number, common, {converted(factor): int(power) for factor, power in found}


def factorised(terms: Sum) -> tuple[Any, Monomial, Powers]:
    """A sum that is not zero, as a number, a monomial and irreducible factors."""
    spend(4 * len(terms))
    if len(terms) == 1:
        ((monomial, number),) = terms.items()
        return number, monomial, {}
    return _factorised(frozenset(terms.items()))


@lru_cache(maxsize=1024)
def factor_of(variable: int) -> Factor:
    return frozenset({(((variable, 1),), fmpq(1))})


def variables_of(monomials: Iterable[Monomial]) -> set[int]:
    return {variable for monomial in monomials for variable, _ in monomial}


class Ratio:
    __slots__ = ("above", "below")

    def __init__(self, above: Sum, below: Powers | None = None) -> None:
        self.above, self.below = above, below if below and above else {}

    @staticmethod
    def number(value: Any) -> Ratio:
        return Ratio({(): fmpq(value.numerator, value.denominator)} if value else {})

    @staticmethod
    def variable(variable: int) -> Ratio:
        return Ratio({((variable, 1),): fmpq(1)})

    @staticmethod
    def _cancelled(above: Sum, below: Powers) -> Ratio:
        if len(above) < 2 or not below:
            return Ratio(above, below)
        number, monomial, powers = factorised(above)
        if not powers.keys() & below.keys():
            return Ratio(above, below)
        kept = ((factor, power - below.get(factor, 0)) for factor, power in powers.items())
        rest = {
            factor: left for factor, power in below.items() if (left := power - powers.get(factor, 0)) > 0
        }
        return Ratio(_expanded({monomial: number}, kept), rest)

    def __bool__(self) -> bool:
        return bool(self.above)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ratio) and self.above == other.above and self.below == other.below

    def __hash__(self) -> int:
        return hash(frozenset(self.above))

    def __neg__(self) -> Ratio:
        return Ratio({monomial: -number for monomial, number in self.above.items()}, self.below)

    def __add__(self, other: Ratio) -> Ratio:
        spend(1 + (len(self.above) + len(other.above)) // 4)
        if not (self.below or other.below):
            return Ratio(collected([*self.above.items(), *other.above.items()]))
        below = {f: max(self.below.get(f, 0), other.below.get(f, 0)) for f in (*self.below, *other.below)}
        first, second = (
            _expanded(part.above, ((f, power - part.below.get(f, 0)) for f, power in below.items()))
            for part in (self, other)
        )
        return Ratio._cancelled(collected([*first.items(), *second.items()]), below)

    def __sub__(self, other: Ratio) -> Ratio:
        return self + -other

    def __mul__(self, other: Ratio) -> Ratio:
        if other is ONE or self is ONE:
            return self if other is ONE else other
        above = _multiplied(self.above, other.above)
        if not (self.below or other.below):
            return Ratio(above)
        below = {f: self.below.get(f, 0) + other.below.get(f, 0) for f in (*self.below, *other.below)}
        return Ratio._cancelled(above, below)

    def inverse(self) -> Ratio:
        number, monomial, powers = factorised(self.above)
        return Ratio(_expanded({reciprocal(monomial): 1 / number}, self.below.items()), powers)

    def __truediv__(self, other: Ratio) -> Ratio:
        return self * other.inverse()

    def __pow__(self, power: int) -> Ratio:
        spend(abs(power))
        return prod([self if power > 0 else self.inverse()] * abs(power), start=ONE) if power else ONE

    @property
    def variables(self) -> set[int]:
        return variables_of([*self.above, *(monomial for factor in self.below for monomial, _ in factor)])

    @property
    def constant(self) -> Any:
        """Its value as an fmpq, or None if it has a variable."""
        return self.above.get((), fmpq(0)) if not self.below and self.above.keys() <= {()} else None

    @property
    def is_negated(self) -> bool:
        """Whether it reads best with a minus sign in front."""
        return all(number < 0 for number in self.above.values())

    def factors(self) -> tuple[Any, dict[Factor, int]]:
        """A number, and the power of each variable and irreducible sum, negative in the denominator."""
        number, monomial, powers = factorised(self.above)
        below = {factor: -power for factor, power in self.below.items()}
        return number, {factor_of(variable): power for variable, power in monomial} | dict(powers) | below

    def mapped(self, value: Callable[[int], Any], number: Callable[[Any], Any]) -> Any:
        """The same function of other values, which may be ratios or floats."""

        def total(terms: Iterable[tuple[Monomial, Any]]) -> Any:
            parts = (
                prod((value(x) ** power for x, power in monomial), start=number(n)) for monomial, n in terms
            )
            return sum(parts, number(fmpq(0)))

        return prod(
            (total(factor) ** -power for factor, power in self.below.items()), start=total(self.above.items())
        )

    def substituted(self, variable: int, value: Ratio) -> Ratio:
        changed: Ratio = self.mapped(lambda x: value if x == variable else Ratio.variable(x), Ratio.number)
        return changed

    def by_powers(self, variable: int) -> dict[int, Ratio]:
        """The coefficient of each power of a variable in the numerator."""
        parts: dict[int, Sum] = {}
        for monomial, number in self.above.items():
            rest = tuple(pair for pair in monomial if pair[0] != variable)
            parts.setdefault(dict(monomial).get(variable, 0), {})[rest] = number
        return {power: Ratio._cancelled(part, self.below) for power, part in parts.items()}


ZERO, ONE = Ratio({}), Ratio({(): fmpq(1)})
HALF = Ratio({(): fmpq(1, 2)})
