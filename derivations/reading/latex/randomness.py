"""Which symbols of a step with a mean or a variance are random."""

from collections.abc import Sequence
from functools import lru_cache

from derivations.reading.latex import usage as u
from derivations.reading.latex.definitions import Context
from derivations.reading.latex.notes import Notes
from derivations.reading.latex.syntax import Name, Node, Unreadable

_RANDOM_DESIGN = r"(?<!non-)\brandom[- ](?:design|regressor|covariate|predictor)|随机设计"
_DEPENDENT = (
    r"(?:\bnot|n't|\bwithout)\b[^.,;]{0,40}\bindependen|(?<!not )\b(?:auto)?correlated|不[^，。]{0,6}独立"
)
_INDEPENDENT = (
    r"(?<!not )(?<!not be )(?<!necessarily )(?<!linearly )\bindependen(?!t var)"
    r"|\bi\.? ?i\.? ?d\b|(?<![不非])独立"
)


@lru_cache(maxsize=1024)
def _outside_moments(node: Node) -> frozenset[str]:
    if u.is_moment(node):
        return frozenset()
    inner = node.children[:1] if node.kind == "either" else node.children
    return frozenset([node.name.letter]).union(*map(_outside_moments, inner))


class Randomness:
    def __init__(self, context: Context, step: u.Usage, notes: Notes) -> None:
        self.context, self.step, self.notes = context, step, notes
        self.fixed: set[str] = set()  # the letters that stand outside every moment
        self.observed: set[Name] = set()  # the data that a given distribution is conditional on

    def take_step(self, groups: Sequence[Sequence[Node]]) -> None:
        """Call it before any symbol is made. A group of three is a Gaussian's value, mean and covariance."""
        self.fixed = {letter for group in groups for tree in group for letter in _outside_moments(tree)}
        laws = [group for group in groups if len(group) == 3]
        values = {name.plain for law in laws for name in law[0].names}
        parameters = self.context.closure(tree for law in laws for tree in law[1:])
        data = {name.plain for tree in parameters for name in tree.names if name.letter in "yY"}
        alone = {one.children[0].name.plain for one in self.step.nodes if one.kind == "call"}
        self.observed = {name for name in data - values if name not in alone}
        is_denied = any(self.context.prose.says(_DEPENDENT, law[0].at, further=1) for law in laws)
        if is_denied and any(law[0].free_marks & self.context.indices for law in laws):
            raise Unreadable("the joint distribution of entries that are not independent is not given")
        if len(laws) > 1 and not is_denied:
            is_said = self.context.prose.mentions(_INDEPENDENT, self.context.at)
            self.notes.are_independent = is_said or sum(name.letter != "epsilon" for name in values) == 1
            if self.notes.are_independent:
                self.notes.conventions.append("the Gaussians are independent")

    def is_random(self, name: Name, kind: str, said: set[str]) -> bool:
        """By what the text has `said` of it, then by its definition, and last by convention."""
        context, letter = self.context, name.letter + name.accent
        if name in self.observed:
            self.notes.conventions.append(f"moments are conditional on {name}")
            return False
        fixed = [one.at for one in context.said_of(name) if "fixed" in one.properties]
        if fixed and fixed[-1] > context.random.get(letter, fixed[-1]):
            return False  # a prior of an earlier chapter has ended
        if "random" in said or letter in context.random or letter in context.scope.random:
            return True
        if "fixed" in said:
            return False
        if name.letter in u.DESIGNS and context.prose.says(_RANDOM_DESIGN, context.at):
            return True
        if name.letter in u.NOISE or name.accent in ("hat", "tilde"):
            return True
        if any(name.letter in subscript.partition("|")[0] for subscript in self.step.averaged):
            return True
        if definition := context.meaning_of(Node("name", name=name)):
            inside = {
                other.letter for tree in context.closure(definition.forms, True) for other in tree.names
            }
            return bool(inside & (u.NOISE | context.random.keys() | context.scope.random))
        is_regression = any(other.letter in u.COEFFICIENTS for other in context.whole.names)
        is_constant = name.letter in u.PARAMETERS or name.letter in u.SCALARS
        is_regressor = is_regression and (name.letter in (*u.DESIGNS, "x", "d") or kind == "matrix")
        if is_constant or is_regressor or name.letter in self.fixed:
            self.notes.conventions.append(f"{name} is not random")
            return False
        return True
