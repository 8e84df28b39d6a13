"""The number of rows or columns: a name such as n, digits, or a sum of products such as p + q."""

from collections import Counter
from collections.abc import Callable
from math import prod
from typing import Any

Dim = str | int
Shape = tuple[Dim, Dim]
Terms = dict[tuple[str, ...], int]  # a product of names, and how many times it is counted

# A larger number is kept as a string of digits. It is still a fact, but tests may use a smaller stand-in.
LARGEST_SMALL = 12


class Compound(str):
    """A sum of products. It is spelt in one canonical way, so that p + q equals q + p."""

    terms: Terms

    def __reduce__(self) -> tuple[Any, ...]:
        return from_terms, (self.terms,)


def from_number(number: int) -> Dim:
    return number if number <= LARGEST_SMALL else str(number)


def as_number(dim: Dim) -> int | None:
    """The value of a size that was given in digits."""
    return int(dim) if str(dim).isdecimal() else None


def terms_of(dim: Dim) -> Terms:
    if isinstance(dim, Compound):
        return dim.terms
    return {(str(dim),): 1} if as_number(dim) is None else {(): int(dim)}


def from_terms(terms: Terms) -> Dim:
    ordered = sorted(terms.items(), key=lambda term: (-len(term[0]), term[0]))
    match ordered:
        case [((), count)]:
            return from_number(count)
        case [((name,), 1)]:
            return name
    spelt = ("*".join([str(count)] * (count != 1 or not names) + list(names)) for names, count in ordered)
    compound = Compound("+".join(spelt))
    compound.terms = dict(ordered)
    return compound


def plus(*dims: Dim) -> Dim:
    return from_terms(sum((Counter(terms_of(dim)) for dim in dims), Counter()))


def times(first: Dim, second: Dim) -> Dim:
    terms: Counter[tuple[str, ...]] = Counter()
    for names, count in terms_of(first).items():
        for others, other_count in terms_of(second).items():
            terms[tuple(sorted(names + others))] += count * other_count
    return from_terms(terms)


def names_in(dim: Dim) -> list[str]:
    """What a point must give a value to: names, and a large number that stands alone."""
    if isinstance(dim, Compound):
        return [name for names in dim.terms for name in names]
    return [dim] if isinstance(dim, str) else []


def value_of(dim: Dim, value_of_name: Callable[[str], int]) -> int:
    if isinstance(dim, Compound):
        return sum(count * prod(map(value_of_name, names)) for names, count in dim.terms.items())
    return dim if isinstance(dim, int) else value_of_name(dim)


def replaced(dim: Dim, new: Callable[[str], Dim]) -> Dim:
    """The size with another size for each name."""
    if not isinstance(dim, Compound):
        return dim if isinstance(dim, int) else new(dim)
    summands = []
    for names, count in dim.terms.items():
        summand = from_number(count)
        for name in names:
            summand = times(summand, new(name))
        summands.append(summand)
    return plus(*summands)
