"""The equations, inequalities and distributions that later steps may rest on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import Literal

from derivations.reading.latex import usage as u
from derivations.reading.latex.definitions import Context, stem
from derivations.reading.latex.scopes import parameter_of
from derivations.reading.latex.syntax import FOREVER, ZERO, Name, Node

_MOST_REMEMBERED = 60  # facts
_MOST_PREMISES = 4  # that an equation is held against, one at a time
_MOST_HYPOTHESES = 5  # that are given to the kernel together
_LARGEST_SYSTEM = 3  # equations
_MOST_LOOSE_ENDS = 30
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
        """What all rearrangements of one equation have in common."""
        return self.at if self.root is None else self.root

    @property
    def is_solved(self) -> bool:
        """Whether an unknown stands alone on its left."""
        head = self.trees[0].core
        return stem(head) in self.unknowns and head.kind in ("name", "power") and len(head.names) == 1

    @cached_property
    def value(self) -> Name | None:
        """What has the distribution, without its index."""
        return parameter_of(self.trees[0].children[0].name) if self.relation == "~" else None

    @cached_property
    def is_of_moments(self) -> bool:
        return self.relation == "~" or has_moment(self.trees)


def stationary(objective: Node, variable: Node, at: int, unknowns: frozenset[str]) -> Fact:
    """That the objective's derivative by the variable is zero."""
    derivative = Node("derivative", (objective, variable), at=at)
    return Fact((derivative, ZERO), "=", at, "objective", unknowns, is_stationarity=True)


def has_moment(trees: Iterable[Node]) -> bool:
    return any(node.name.letter in u.MOMENTS for tree in trees for node in tree.mentions)


def stems(trees: Iterable[Node]) -> set[str]:
    return {stem(node) for tree in trees for node in tree.mentions if node.kind == "name"}


def _letters_present(trees: Sequence[Node]) -> set[str]:
    """With x for X and y for Y, and the other way round. The vector 𝟙 counts as the letter "ones"."""
    letters = {name.letter for tree in trees for name in tree.names}
    letters |= {letter.swapcase() for letter in letters & {"x", "y", "X", "Y"}}
    return letters | {"ones" for tree in trees if "ones" in tree.kinds}


def _letters_of_side(tree: Node) -> set[str]:
    letters = {node.name.letter for node in tree.mentions if node.kind == "name"} - {"I", *u.MOMENTS}
    return letters or ({"ones"} if "ones" in tree.kinds else set())


class Facts:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.all: list[Fact] = []  # the latest first
        self.matrix_normals: list[Fact] = []  # each has one tree: the law of a name, with the name first
        # From where to where a relation between indices, such as i ≠ j, is meant, and those indices.
        self.index_conditions: list[tuple[int, int, frozenset[str]]] = []
        self.orthogonal: list[tuple[int, set[str]]] = []  # the letters of each u ⊥ v
        self.loose_ends: list[tuple[int, set[str]]] = []  # the letters of the steps that were not read

    def add(self, fact: Fact) -> None:
        def is_replaced(old: Fact) -> bool:
            is_alike = old.trees[0] == fact.trees[0] or bool(old.value and old.value == fact.value)
            is_restated = fact.is_of_moments and fact.origin == "supposed" and is_alike
            return is_restated or (old.trees, old.relation) == (fact.trees, fact.relation)

        if any(old.origin == "supposed" and not old.is_stationarity for old in self.all if is_replaced(old)):
            fact = replace(fact, is_stationarity=False)  # a constraint, said again
        self.all = [fact, *(old for old in self.all if not is_replaced(old))][:_MOST_REMEMBERED]

    def forget(self, head: Node) -> None:
        """A name has a new meaning, so what was said of the old one ends."""
        self.all = [old for old in self.all if not any(head.name in tree.names for tree in old.trees)]

    def in_force(self) -> list[Fact]:
        return [fact for fact in self.all if self.context.at < fact.until and not self._is_old_prior(fact)]

    def _is_old_prior(self, fact: Fact) -> bool:
        """Whether it is the distribution of a name that the text has since called fixed."""
        said = self.context.said_of(fact.value) if fact.value else ()
        return any("fixed" in one.properties and one.at > fact.at for one in said)

    def is_quantified(self, node: Node, since: int) -> bool:
        """Whether the text has since said "for any θ"."""
        said = self.context.said_of(node.name)
        return any(
            "any" in x.properties and not x.is_described and since < x.at < self.context.at for x in said
        )

    def is_quantified_here(self, node: Node) -> bool:
        """Whether the current sentence says "for any θ"."""
        return self.is_quantified(node, since=self.context.prose.sentence(self.context.at)[0] - 1)

    def binds(self, fact: Fact, trees: Sequence[Node]) -> bool:
        """Whether an equation that is solved for θ restricts the θ of these trees.

        It does not after "for any θ". Nor does a zero gradient where θ stands beside θ̂, as in J(θ) − J(θ̂).
        """
        if not fact.unknowns:
            return True
        names = [node for tree in trees for node in tree.mentions if node.kind == "name"]
        plain = [node for node in names if u.is_undecorated(node.name)]
        free = {stem(node) for node in plain if self.is_quantified(node, fact.at)}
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
        """The equations of this section or shortly before it, the latest first. None is about moments."""
        at = self.context.at
        near = (f for f in self.in_force() if at - f.at < _RECENT or self.context.is_in_scope(f.at))
        return [fact for fact in near if fact.relation == "=" and not fact.is_of_moments]

    def letters(self, trees: Iterable[Node]) -> set[str]:
        """The letters by which equations are matched: not sizes and scales, which are often cancelled."""
        return self.context.letters(trees) - _SCALES - {"p", "d"}

    def premises(self, trees: Sequence[Node]) -> list[Fact]:
        """The latest equations that have all of the letters of this one."""
        head = trees[0].core
        is_solved_anew = head.kind == "name" and self.is_unknown(head) and self.context.meaning_of(head)
        wanted = self.letters(trees[1:] if is_solved_anew else trees)
        own = stems(self.context.closure(trees))
        found = (fact for fact in self.recent() if not fact.unknowns or fact.unknowns & own)
        found = (fact for fact in found if fact.origin != "unread" or fact.trees != tuple(trees))
        found = (fact for fact in found if wanted <= self.letters(fact.trees) and (wanted or fact.unknowns))
        return list(found)[:_MOST_PREMISES]

    def system(self, trees: Sequence[Node]) -> list[Fact]:
        """Where there are several unknowns: the latest form of each equation between them."""
        found: dict[int, Fact] = {}
        own = stems(trees)
        for fact in self.recent():
            unknowns = {name for other in (*found.values(), fact) for name in other.unknowns}
            is_linked = fact.unknowns & own.union(*(other.unknowns for other in found.values()))
            if is_linked and len(found) < min(len(unknowns), _LARGEST_SYSTEM) and fact.source not in found:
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
        return list(found.values())[::-1][:_LARGEST_SYSTEM] if is_relevant else []

    def bearing_on(
        self, trees: Sequence[Node], at_solution: bool = False, head: Node | None = None
    ) -> list[Fact]:
        """The hypotheses that restrict the symbols of a claim's trees, with `head` the head of its chain.

        `at_solution`: the equations to be solved count too, each in its latest form.
        """
        closure = self.context.closure(trees, values=True)
        present = _letters_present(closure)
        moments = [node for tree in closure for node in tree.mentions if node.name.letter in u.MOMENTS]
        found: list[Fact] = []
        for fact in self._candidates(moments, claimed=(trees[0].core, head)):
            is_the_claim = fact.origin == "unread" and fact.trees[0] in (trees[0], head)
            if is_the_claim or self._is_too_far(fact) or self._is_idle_distribution(fact, closure):
                continue
            if fact.unknowns and not fact.is_of_moments and fact.relation == "=":
                is_current = at_solution and self.context.is_in_scope(fact.at)
                if not is_current or any(other.source == fact.source for other in found):
                    continue
            sides = [_letters_of_side(tree) for tree in fact.trees]
            deciding = sides[:1] if fact.is_of_moments else sides
            if any(side and side <= present for side in deciding) and self.binds(fact, trees):
                found.append(fact)
                if fact.is_of_moments:  # y ~ N(Xβ, σ²I) brings in what is known of X, β and σ
                    present.update(*sides)
        return found[:_MOST_HYPOTHESES]

    def _candidates(self, moments: Sequence[Node], claimed: tuple[Node, Node | None]) -> list[Fact]:
        """The hypotheses in force. Those about moments come first, if the claim has moments that they fit."""
        facts = self.in_force()
        others = [fact for fact in facts if not fact.is_of_moments]
        of_moments = []
        if moments and not any(node.name.marks for node in moments):
            values = {fact.trees[0].core: fact for fact in reversed(facts) if not has_moment(fact.trees[1:])}
            calls = [node for node in moments if node.kind == "call"]
            if calls and all(node in values and node not in claimed for node in calls):
                # Each moment has a value of its own, so nothing else that is said of moments can matter.
                of_moments = list(dict.fromkeys(values[node] for node in calls))
            else:
                of_moments = [fact for fact in facts if fact.is_of_moments]
        return [fact for fact in (*of_moments, *others) if fact.origin not in ("gradient", "objective")]

    def _is_too_far(self, fact: Fact) -> bool:
        """Past the end of its section, only what is said of moments, or supposed of one symbol, holds."""
        if fact.is_of_moments or self.context.is_in_scope(fact.at) or self.context.at - fact.at <= _NEAR:
            return False
        return fact.origin != "supposed" or len(stems(fact.trees)) > 1

    def _is_idle_distribution(self, fact: Fact, trees: Sequence[Node]) -> bool:
        """Whether a definition says more than it does, or it is of β̂ or β_new and the trees have only β."""
        if not fact.value:
            return False
        if fact.at < self.context.at and self.context.is_made_of_random(fact.trees[0].children[0]):
            return True
        names = [name for tree in trees for name in tree.names]
        if fact.value.accent and fact.value.accented not in (name.accented for name in names):
            return True
        labels = {mark for mark in fact.value.marks if len(mark) > 1}
        return bool(labels) and not any(labels <= set(name.marks) for name in names)

    def has_loose_end(self, trees: Sequence[Node]) -> bool:
        """Whether a recent relation between some of these letters, or indices, could not be used."""
        indices = frozenset[str]().union(*(tree.free_marks for tree in trees))
        for start, end, restricted in self.index_conditions:
            if start <= self.context.at < end and restricted <= indices:
                return True
        letters = self.letters(trees) | {name.letter for tree in trees for name in tree.names}
        ends = *self.loose_ends[-_MOST_LOOSE_ENDS:], *self.orthogonal
        recent = (own for at, own in ends if 0 <= self.context.at - at < _RECENT)
        return any(len(own & letters) >= min(2, len(own), len(letters)) > 0 for own in recent)
