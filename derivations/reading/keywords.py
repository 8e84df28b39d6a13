"""The keywords that declare shapes and traits."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

from derivations.errors import DerivationError
from derivations.notation import checked_name
from derivations.terms import sizes
from derivations.terms.nodes import Dim, Shape, Trait

_LONGEST_SIZE = 80


def read_keywords(
    shapes: Mapping[Any, Sequence[Any]] | None = None,
    *,
    positive: Iterable[Any] = (),
    symmetric: Iterable[Any] = (),
    spd: Iterable[Any] = (),
    diagonal: Iterable[Any] = (),
    random: Iterable[Any] = (),
) -> tuple[dict[str, Shape], dict[str, frozenset[Trait]]]:
    """The shapes and the traits, by name. The readers refuse a name that no formula has."""
    if not isinstance(shapes, Mapping | None):
        raise DerivationError(f"shapes must map names to shapes, as in {{'X': ('n', 'd')}}, not {shapes!r}")
    lists: dict[Trait, Iterable[Any]] = {
        "positive": positive,
        "symmetric": symmetric,
        "spd": spd,
        "diagonal": diagonal,
        "random": random,
    }
    traits: dict[str, frozenset[Trait]] = {}
    for trait, listed in lists.items():
        if not isinstance(listed, Iterable):
            raise DerivationError(f"{trait} must be a list of names, not {listed!r}")
        for name in map(checked_name, [listed] if isinstance(listed, str) else listed):
            traits[name] = traits.get(name, frozenset()) | {trait}
    for name, own in traits.items():
        if own >= {"diagonal", "positive"}:  # on its diagonal
            traits[name] = own - {"positive"} | {"spd"}
    return {checked_name(name): _shape(name, shape) for name, shape in (shapes or {}).items()}, traits


def _shape(name: object, shape: Sequence[Any]) -> Shape:
    if not isinstance(shape, tuple | list) or len(shape) > 2:
        raise DerivationError(f"the shape of {name} must be (), (rows,) or (rows, columns), not {shape!r}")
    rows, columns, *_ = *map(_size, shape), 1, 1
    return rows, columns


def _size(size: object) -> Dim:
    """A name, digits, or a sum of products of those."""
    text = str(size)
    if len(text) > _LONGEST_SIZE or not re.fullmatch(r"[^+*]+([+*][^+*]+)*", text):
        return checked_name(text)

    def factor(word: str) -> Dim:
        return sizes.from_number(int(word)) if word.isdecimal() and int(word) else checked_name(word)

    terms = ([factor(word.strip(" ")) for word in term.split("*")] for term in text.split("+"))
    return sizes.plus(*(reduce(sizes.times, factors) for factors in terms))
