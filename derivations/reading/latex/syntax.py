"""The syntax tree of a formula: what was written, before any shape or meaning is chosen."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from derivations.errors import DerivationError

FOREVER = 2**62  # an offset beyond the end of any document


class Unreadable(DerivationError):
    """Notation that is not understood. `at` is its offset in the source, where that is known."""

    def __init__(self, message: str, at: int | None = None) -> None:
        super().__init__(message)
        self.at = at


class Name(NamedTuple):
    """A letter or word. `marks` are its indices and labels: x_j^{(i)} has ("i", "j")."""

    letter: str
    accent: str = ""
    marks: tuple[str, ...] = ()
    bold: bool = False

    @property
    def is_capital(self) -> bool:
        return self.letter[:1].isupper() and (len(self.letter) == 1 or self.letter[1:].islower())

    @property
    def is_estimate(self) -> bool:
        """θ̂ or θ*."""
        return self.accent in ("hat", "*")

    @property
    def accented(self) -> tuple[str, str]:
        """The letter and its accent, which β̂ and β̂ⱼ share."""
        return self.letter, self.accent

    @property
    def spelling(self) -> tuple[str, str, tuple[str, ...]]:
        """All but the typeface, as a key."""
        return self.letter, self.accent, self.marks

    @property
    def plain(self) -> Name:
        """Without its typeface."""
        return self._replace(bold=False) if self.bold else self

    def __str__(self) -> str:
        return _spelt(self)


@lru_cache(maxsize=1024)
def _spelt(name: Name) -> str:
    parts = (name.letter.split(" ")[-1], name.accent.replace("*", "star"), *name.marks)
    return "_".join(filter(None, parts))


Kind = Literal[
    "name",
    "number",  # text: its digits
    "ones",
    "dots",
    "add",  # children: "term" nodes
    "term",  # text: its sign
    "product",  # children: factors, with "dot" nodes where a sign of multiplication was written
    "dot",
    "entrywise",  # text: \odot, \oslash or ^
    "fraction",
    "power",
    "transpose",
    "pseudoinverse",
    "brackets",
    "function",  # text: exp, log, tr, ...
    "call",  # name; text: the separators of its arguments
    "apply",  # children: the same source as a call and as a product
    "either",  # children: ways to group the same source, the likeliest first
    "norm",  # text: its subscript
    "bars",
    "inner",
    "entry",  # name.marks: the positions
    "sum",  # name: the index; text: "lower:upper"
    "prod",
    "stack",  # a column written with dots; as "sum"
    "matrix",  # text: the number of columns
    "derivative",  # children: the body, then the variables (none after a bare \nabla); text: the order
    "at",  # children: the body, a variable, and the value that it takes there
    "integral",  # children: the body, then the variables; text: "lower:upper"
    "law",  # children: a Gaussian's mean and covariance; a matrix normal has two covariances
    "optimum",  # text: argmin, argmax, min or max; children: the body, the variables, then the constraints
    "cases",  # children: a value, the relation under which it is taken, and the value otherwise
    "relation",  # text: its sign; with no sign, the x of x ~ …; with no children, an unread constraint
]


@dataclass(eq=False)
class Node:
    """Never changed once made. It is not frozen, since that would double the time to make one."""

    kind: Kind
    children: tuple[Node, ...] = ()
    text: str = ""
    name: Name = field(default=Name(""))
    at: int = 0

    @cached_property
    def _outline(self) -> int:
        # Alternatives share their parts, so comparing trees part by part would take exponential time.
        return hash((self.kind, self.text, self.name, *(child._outline for child in self.children)))

    def __hash__(self) -> int:
        return self._outline

    def __eq__(self, other: object) -> bool:
        """Whether the two are written alike, wherever they stand."""
        return isinstance(other, Node) and self._outline == other._outline

    @cached_property
    def height(self) -> int:
        return 1 + max((child.height for child in self.children), default=0)

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """This node and all below it. Alternatives share their parts, which are listed once."""
        seen: dict[int, Node] = {}
        pending = [self]
        while pending:
            node = pending.pop()
            if id(node) not in seen:
                seen[id(node)] = node
                pending += node.children[::-1]
        return tuple(seen.values())

    @property
    def leaves(self) -> tuple[Node, ...]:
        return tuple(node for node in self.nodes if not node.children and node.kind != "dot")

    @cached_property
    def mentions(self) -> tuple[Node, ...]:
        """The nodes in it that are names or calls."""
        return tuple(node for node in self.nodes if node.kind in ("name", "call"))

    @cached_property
    def names(self) -> frozenset[Name]:
        return frozenset(node.name for node in self.mentions)

    @cached_property
    def kinds(self) -> frozenset[Kind]:
        return frozenset(node.kind for node in self.nodes)

    @cached_property
    def free_marks(self) -> frozenset[str]:
        own = () if self.kind == "ones" else self.name.marks  # the k of 1ₖ is a size
        marks = frozenset[str]().union(own, *(child.free_marks for child in self.children))
        return marks - {self.name.letter} if self.kind in ("sum", "prod", "stack") else marks

    @property
    def core(self) -> Node:
        """Without brackets round it, and in its likeliest grouping."""
        return self.children[0].core if self.kind in ("brackets", "either", "apply") else self

    @property
    def variables(self) -> tuple[Node, ...]:
        """Of a derivative or an optimum."""
        return tuple(child for child in self.children[1:] if child.kind != "relation")

    @property
    def before_bar(self) -> tuple[Node, ...]:
        """Of a call: the x and y of cov(x, y | z)."""
        return self.children[: self.text.partition("|")[0].count(",") + 1]

    @property
    def is_zero(self) -> bool:
        return self.core.kind == "number" and not self.core.text.strip("0.")

    @property
    def has_constant(self) -> bool:
        """Whether it has a term "const"."""
        return any(term.children[0].name.letter == "const" for term in self.terms())

    def over(self, *children: Node) -> Node:
        """The same node with other children."""
        return Node(self.kind, children, self.text, self.name, self.at)

    def exchanged(self, old: Node, new: Node) -> Node:
        return self._exchanged(id(old), {id(old): new})

    def with_each(self, name: Name, change: Callable[[Node], Node]) -> Node:
        """With each mention of the name changed."""
        tree = self
        for node in self.mentions:
            if node.name == name:
                tree = tree.exchanged(node, change(node))
        return tree

    def _exchanged(self, old: int, done: dict[int, Node]) -> Node:
        if old not in self._ids:
            return self
        if id(self) not in done:
            done[id(self)] = self.over(*[child._exchanged(old, done) for child in self.children])
        return done[id(self)]

    @cached_property
    def _ids(self) -> frozenset[int]:
        return frozenset([id(self)]).union(*[child._ids for child in self.children])

    def terms(self) -> Iterator[Node]:
        """Its signed terms; anything but a sum is one term."""
        yield from self.children if self.kind == "add" else (Node("term", (self,), "+", at=self.at),)


ZERO = Node("number", text="0")


def product(*factors: Node) -> Node:
    return factors[0] if len(factors) == 1 else Node("product", factors, at=factors[0].at)


def added(*terms: Node) -> Node:
    if len(terms) == 1 and terms[0].text == "+":
        return terms[0].children[0]
    return Node("add", terms, at=terms[0].at)
