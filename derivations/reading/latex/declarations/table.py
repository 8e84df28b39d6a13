"""The declarations of a document, and which of them hold at a place."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from derivations.errors import DerivationError
from derivations.reading.latex.declarations.properties import PROPERTIES
from derivations.reading.latex.syntax import FOREVER, Name

Sizes = tuple[str, ...]  # () for a scalar, one size for a column; "" has no name, and "=" is as the first
_LOOK_AHEAD = 500  # a shape is often given just after the formula that needs it
_EVERYWHERE = 0, FOREVER


@dataclass(frozen=True)
class Declaration:
    at: int
    reach: tuple[int, int]  # from where to where it holds
    sizes: Sizes | None = None
    properties: frozenset[str] = frozenset()
    is_described: bool = False  # in words that were not understood


def key_of(name: Name, indices: frozenset[str] = frozenset("ijkl")) -> str:
    return str(Name(name.letter, name.accent, tuple("i" if mark in indices else mark for mark in name.marks)))


@dataclass
class Declarations:
    forced: dict[str, Sizes] = field(default_factory=dict)
    by_key: dict[str, list[Declaration]] = field(default_factory=lambda: defaultdict(list))

    @cached_property
    def sizes(self) -> set[str]:
        return {size for every in self.by_key.values() for one in every for size in one.sizes or ()}

    def shape(self, key: str, at: int) -> Declaration | None:
        """The last that gives a shape before `at`, or else one soon after it."""
        if key in self.forced:
            return Declaration(at, _EVERYWHERE, self.forced[key])
        shapes = [one for one in self.by_key.get(key, ()) if one.sizes is not None]
        earlier = [one for one in shapes if one.reach[0] <= at]
        found = earlier[-1:] or [one for one in shapes[:1] if one.at < at + _LOOK_AHEAD]
        for one in found:  # "the matrix A" takes nothing from "A is n×n"
            assert one.sizes is not None
            fuller = [o for o in earlier if o.sizes and all(o.sizes) and len(o.sizes) >= len(one.sizes)]
            return fuller[-1] if fuller and not all(one.sizes) else one
        return None

    def in_force(self, key: str, at: int) -> list[Declaration]:
        """Those that hold at `at`. Other sizes, or "general", start the symbol afresh."""
        found: list[Declaration] = []
        for one in self.by_key.get(key, ()):
            if one.reach[0] <= at < one.reach[1]:
                known = [old.sizes for old in found if old.sizes and all(old.sizes)]
                is_new = bool(known and one.sizes is not None and all(one.sizes) and one.sizes != known[-1])
                found = [one] if is_new or "general" in one.properties else [*found, one]
        return found

    def force(self, shapes: Mapping[str, Sequence[str | int]]) -> None:
        for name, sizes in shapes.items():
            texts = tuple(str(size).strip() for size in sizes)
            if len(texts) > 2 or not all(re.fullmatch(r"(?!0)[\w+-]+", text) for text in texts):
                raise DerivationError(f"the shape of {name} must be at most two sizes, as in {name}=n,d")
            self.forced[name.strip().lstrip("\\")] = texts

    def obey(self, directive: str) -> None:
        """A comment such as `regress: shape X=n,d y=n; symmetric W`."""
        pairs = re.findall(r"\\?(\w+)=((?:[\w+-]+(?:,\s*[\w+-]+(?![\w=]))?)?)", directive)
        self.force({name: [size for size in sizes.split(",") if size] for name, sizes in pairs})
        for word, names in re.findall(rf"\b({'|'.join(PROPERTIES)})\s+([\\\w, ]+)", directive):
            for name in re.findall(r"\w+", names):
                self.by_key[name].append(Declaration(-1, _EVERYWHERE, properties=frozenset([word])))
