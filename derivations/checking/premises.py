"""The equations that a later one may follow from: stated ones, gradients set to zero, and objectives."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from derivations.reading.latex.calculus import likely_variables
from derivations.reading.latex.context import Knowledge
from derivations.reading.latex.syntax import ZERO, Node

REMEMBERED = 24
TRIED = 5
_SCALES = frozenset({"n", "N", "m", "I", "e", "const", "alpha", "eta", "sigma", "pi", "gamma"})


@dataclass(frozen=True)
class Premise:
    left: Node
    right: Node
    at: int
    is_stated: bool = True  # else it is a gradient or an objective, which the author may go on to set to zero
    is_objective: bool = False


def stationary(objective: Node, variable: Node, at: int) -> Premise:
    return Premise(
        Node("derivative", (objective, variable), at=at), ZERO, at, is_stated=False, is_objective=True
    )


class Premises:
    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        self.recent: deque[Premise] = deque(maxlen=REMEMBERED)

    def add(self, premise: Premise) -> None:
        for old in [old for old in self.recent if (old.left, old.right) == (premise.left, premise.right)]:
            self.recent.remove(old)
        self.recent.appendleft(premise)

    def add_objective(self, objective: Node, variables: Iterable[Node], at: int) -> None:
        usual = likely_variables(self.knowledge.closure([objective]))
        named = [variable for variable in variables if variable.kind in ("name", "power")]
        for variable in (named or usual)[:3]:
            self.add(stationary(objective, variable, at))

    def letters(self, trees: Iterable[Node], values: bool = False) -> set[str]:
        """The letters that are left once definitions are put in, but for those that only scale."""
        knowledge = self.knowledge
        return {
            node.name.letter if node.name.letter in ("W", "B", "Sigma") else node.name.letter.lower()
            for tree in knowledge.closure(trees, values)
            for node in tree.mentions
            if node.kind == "name"
            and node.name.letter not in _SCALES
            and all(old.is_value for old in knowledge.related(node))
        }

    def for_conclusion(self, left: Node, right: Node) -> Iterator[tuple[Premise, bool]]:
        """The latest premises that it could follow from, and whether each is about just the same letters."""
        wanted, count = self.letters([left, right]), 0
        solved = {  # an intercept or a mean that has been solved for may have been put in
            premise.left.name.letter
            for premise in self.recent
            if premise.left.name.letter in ("a", "b", "alpha", "mu") and premise.left.kind == "name"
        }
        for premise in list(self.recent):
            sides = [premise.left, premise.right]
            if count < TRIED and wanted and wanted <= self.letters(sides, values=True):
                count += 1
                yield premise, self.letters(sides) - solved <= self.letters([left, right], values=True)

    def bear_on(self, trees: list[Node], since: int) -> bool:
        """Whether a stated equation ties some of these letters together."""
        letters = self.letters(trees, values=True)
        return any(
            premise.is_stated
            and premise.at > since
            and self.letters([premise.left, premise.right]) <= letters
            for premise in self.recent
        )
