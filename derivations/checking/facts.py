"""The equations, inequalities and distributions that later steps may rest on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import Literal

from derivations.reading.latex import usage as u
from derivations.reading.latex.definitions import Context, stem
from derivations.reading.latex.scopes import parameter_of
from derivations.reading.latex.syntax import FOREVER, Name, Node

_REMEMBERED, _TRIED, _TOGETHER = 60, 4, 5
_NEAR, _RECENT = 500, 5000  # characters
_SCALES = frozenset({*"nNm", "const", "alpha", "eta", "sigma", "gamma"})

# A gradient or an objective is no hypothesis until an equation sets it to zero, or solves it.
Origin = Literal["supposed", "unread", "deduced", "gradient", "objective"]


@dataclass(frozen=True, eq=False)
class Fact:
    trees: tuple[Node, ...]  # two sides, or a Gaussian's value, mean and covariance
    relation: str
    at: int
    origin: Origin
    unknowns: frozenset[str] = frozenset()  # what it is to be solved for
    until: int = FOREVER
    root: int | None = None  # where the equation that it was deduced from stands
    is_stationarity: bool = False  # it says that a gradient is zero, or follows from that

    @property
    def source(self) -> int:
        return self.at if self.root is None else self.root

    @property
    def is_solved(self) -> bool:
        head = self.trees[0].core
        return stem(head) in self.unknowns and head.kind in ("name", "power") and len(head.names) == 1

    @cached_property
    def value(self) -> Name | None:
        """What has the distribution, without its index."""
        return parameter_of(self.trees[0].children[0].name) if self.relation == "~" else None

    @cached_property
    def is_of_moments(self) -> bool:
        return self.relation == "~" or has_moment(self.trees)


def has_moment(trees: Iterable[Node]) -> bool:
    return any(node.name.letter in u.MOMENTS for tree in trees for node in tree.mentions)


def stems(trees: Iterable[Node]) -> set[str]:
    return {stem(node) for tree in trees for node in tree.mentions if node.kind == "name"}


class Facts:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.all: list[Fact] = []  # the latest first
        self.matrix_normals: list[Fact] = []  # each has one tree: the law of a name, with the name first
        self.cases: list[
            tuple[int, int, frozenset[str]]
        ] = []  # from where to where i ≠ j, or i = j, is meant
        self.orthogonal: list[tuple[int, set[str]]] = []  # the letters of each u ⊥ v
        self.loose_ends: list[tuple[int, set[str]]] = []  # the letters of the steps that were not read

    def add(self, fact: Fact) -> None:
        def is_replaced(old: Fact) -> bool:
            is_alike = old.trees[0] == fact.trees[0] or bool(old.value and old.value == fact.value)
            is_restated = fact.is_of_moments and fact.origin == "supposed" and is_alike
            return is_restated or (old.trees, old.relation) == (fact.trees, fact.relation)

        if any(old.origin == "supposed" and not old.is_stationarity for old in self.all if is_replaced(old)):
            fact = replace(fact, is_stationarity=False)  # a constraint, said again
        self.all = [fact, *(old for old in self.all if not is_replaced(old))][:_REMEMBERED]

    def forget(self, head: Node) -> None:
        """A name has a new meaning, so what was said of the old one ends."""
        self.all = [old for old in self.all if not any(head.name in tree.names for tree in old.trees)]

    def in_force(self) -> list[Fact]:
        return [fact for fact in self.all if self.context.at < fact.until]

    def is_freed(self, node: Node, since: int) -> bool:
        """Whether the text has since said "for any θ"."""
        said = self.context.said_of(node.name)
        return any(
            "any" in x.properties and not x.is_described and since < x.at < self.context.at for x in said
        )

    def binds(self, fact: Fact, trees: Sequence[Node]) -> bool:
        """An equation for θ says nothing of any θ. Nor does a zero gradient, of a θ beside its estimate θ̂."""
        if not fact.unknowns:
            return True
        names = [node for tree in trees for node in tree.mentions if node.kind == "name"]
        plain = [node for node in names if u.undecorated(node.name) == node.name and not node.name.accent]
        free = {stem(node) for node in plain if self.is_freed(node, fact.at)}
        if fact.is_stationarity and trees[0].core not in plain:  # alone on the left, it is being solved for
            estimates = (node for node in names if node.name.is_estimate)
            free |= set(map(stem, plain)) & {x for node in estimates for x in (stem(node), node.name.letter)}
        own = (node for tree in fact.trees for node in tree.mentions if not node.name.accent)
        return (free & fact.unknowns).isdisjoint(map(stem, own))

    def matrix_laws(self) -> dict[str, Node]:
        laws = (fact.trees[0] for fact in self.matrix_normals if self.context.at < fact.until)
        return {str(law.children[0].name): law for law in laws}

    def is_unknown(self, node: Node) -> bool:
        return any(stem(node) in fact.unknowns for fact in self.recent())

    def is_constrained(self, trees: Sequence[Node]) -> bool:
        """Whether the text only supposes things of their unknowns, such as Σwᵢ = 1."""
        facts = [fact for fact in self.recent() if fact.unknowns & stems(trees)]
        return bool(facts) and all(fact.origin == "supposed" and not fact.is_stationarity for fact in facts)

    def recent(self) -> list[Fact]:
        at = self.context.at
        near = (f for f in self.in_force() if at - f.at < _RECENT or self.context.is_in_scope(f.at))
        return [fact for fact in near if fact.relation == "=" and not fact.is_of_moments]

    def letters(self, trees: Iterable[Node]) -> set[str]:
        return self.context.letters(trees) - _SCALES - {"p", "d"}

    def premises(self, trees: Sequence[Node]) -> list[Fact]:
        """The latest equations that have all of the letters of this one."""
        head = trees[0].core
        is_solved_anew = head.kind == "name" and self.is_unknown(head) and self.context.meaning_of(head)
        wanted = self.letters(trees[1:] if is_solved_anew else trees)
        own = stems(self.context.closure(trees))
        found = (fact for fact in self.recent() if not fact.unknowns or fact.unknowns & own)
        found = (fact for fact in found if fact.origin != "unread" or fact.trees != tuple(trees))
        return [fact for fact in found if wanted <= self.letters(fact.trees) and (wanted or fact.unknowns)][
            :_TRIED
        ]

    def system(self, trees: Sequence[Node]) -> list[Fact]:
        """Where there are several unknowns: the latest form of each equation between them."""
        found: dict[int, Fact] = {}
        own = stems(trees)
        for fact in self.recent():
            unknowns = {name for other in (*found.values(), fact) for name in other.unknowns}
            is_linked = fact.unknowns & own.union(*(other.unknowns for other in found.values()))
            if is_linked and len(found) < min(len(unknowns), 3) and fact.source not in found:
                found[fact.source] = fact
        return list(found.values()) if len(found) > 1 else []

    def conditions(self, unknowns: set[str]) -> list[Fact]:
        """The equations that the latest problem puts on these unknowns, each as it was first written."""
        since = takewhile(lambda fact: fact.origin != "objective", self.recent())
        stated = (fact for fact in since if fact.origin in ("supposed", "deduced"))
        first = {fact.source: fact for fact in stated if not fact.unknowns or fact.unknowns & unknowns}
        return list(first.values())[::-1]

    def solved(self, trees: Sequence[Node]) -> list[Fact]:
        """The latest closed form of each unknown, where there are several and the trees have one."""
        near = (
            f for f in self.recent() if self.context.is_in_scope(f.at) or self.context.at - f.at < 3 * _NEAR
        )
        found = {stem(fact.trees[0].core): fact for fact in list(near)[::-1] if fact.is_solved}
        is_relevant = len(found) > 1 and not stems(self.context.closure(trees)).isdisjoint(found)
        return list(found.values())[::-1][:3] if is_relevant else []

    def bearing_on(
        self, trees: Sequence[Node], may_be_at_solution: bool, head: Node | None = None
    ) -> list[Fact]:
        """The hypotheses that restrict the symbols of these trees."""
        closure = self.context.closure(trees, values=True)
        present = {name.letter for tree in closure for name in tree.names}
        present |= {letter.lower() for letter in present & {"X", "Y"}} | {
            x.upper() for x in present & {"x", "y"}
        }
        present |= {"ones" for tree in closure if "ones" in tree.kinds}
        moments = [node for tree in closure for node in tree.mentions if node.name.letter in u.MOMENTS]
        are_known = bool(moments) and not any(node.name.marks for node in moments)
        found: list[Fact] = []
        facts = self.in_force()
        values = {fact.trees[0].core: fact for fact in facts[::-1] if not has_moment(fact.trees[1:])}
        calls = [node for node in moments if node.kind == "call"]
        if calls and all(node in values and node not in (trees[0].core, head) for node in calls):
            # Each moment has a value of its own, so nothing else that is said of moments can matter.
            facts = [
                *dict.fromkeys(map(values.__getitem__, calls)),
                *(x for x in facts if not x.is_of_moments),
            ]
        for fact in sorted(facts, key=lambda fact: not fact.is_of_moments):
            if fact.origin in ("gradient", "objective") or (fact.is_of_moments and not are_known):
                continue
            if (
                fact.value
                and fact.at < self.context.at
                and self.context.is_made_of_random(fact.trees[0].children[0])
            ):
                continue  # its definition says more
            if (
                fact.value
                and fact.value.accent
                and not any(fact.value.accented == x.accented for t in closure for x in t.names)
            ):
                continue
            if fact.origin == "unread" and fact.trees[0] in (trees[0], head):
                continue  # a theorem is no hypothesis of its own proof
            is_far = not self.context.is_in_scope(fact.at) and self.context.at - fact.at > _NEAR
            if (
                is_far
                and not fact.is_of_moments
                and (fact.origin != "supposed" or len(stems(fact.trees)) > 1)
            ):
                continue
            if fact.unknowns and not fact.is_of_moments and fact.relation == "=":
                is_old = not self.context.is_in_scope(fact.at)
                if not may_be_at_solution or is_old or any(other.source == fact.source for other in found):
                    continue
            sides = [
                {n.name.letter for n in tree.mentions if n.kind == "name"} - {"I", *u.MOMENTS}
                or tree.kinds & {"ones"}
                for tree in fact.trees
            ]
            is_present = any(side and side <= present for side in sides[: 1 if fact.is_of_moments else 2])
            if is_present and self.binds(fact, trees):
                found.append(fact)
                present.update(*sides if fact.is_of_moments else ())
        return found[:_TOGETHER]

    def has_loose_end(self, trees: Sequence[Node]) -> bool:
        """Whether a recent relation between some of these letters, or indices, could not be used."""
        indices = frozenset[str]().union(*(tree.free_marks for tree in trees))
        if any(start <= self.context.at < end and pair <= indices for start, end, pair in self.cases):
            return True
        letters = self.letters(trees) | {name.letter for tree in trees for name in tree.names}
        ends = *self.loose_ends[-30:], *self.orthogonal
        recent = (own for at, own in ends if 0 <= self.context.at - at < _RECENT)
        return any(len(own & letters) >= min(2, len(own), len(letters)) > 0 for own in recent)
