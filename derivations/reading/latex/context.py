"""What is known when a step is read: the definitions so far, and what the step itself shows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from derivations.reading.latex.declarations import Declarations, wide_names
from derivations.reading.latex.syntax import Name, Node

PARAMETERS = ("theta", "beta", "w", "omega", "Theta", "W", "b", "B", "mu", "sigma", "a", "alpha", "Sigma")
PROBABILITIES = frozenset({"p", "P", "Pr", "blackboard P"})
_USUAL_UNKNOWNS = frozenset({"theta", "beta", "w", "Theta", "a", "b", "mu", "sigma"})
_VERSIONS = 4

Key = tuple[str, str, tuple[str, ...]]


@dataclass(frozen=True, eq=False)
class Definition:
    """`head = body`. A value holds at one point only, such as θ = (XᵀX)⁻¹Xᵀy or λ = 0."""

    head: Node
    body: Node | None  # None where it could not be read
    at: int
    is_value: bool = False


@dataclass
class Knowledge:
    declarations: Declarations
    definitions: dict[Key, list[Definition]] = field(default_factory=lambda: defaultdict(list))
    letters: set[str] = field(default_factory=set)  # those of the defined names
    confirmed: dict[Definition, int] = field(default_factory=dict)  # where a step last held with each

    def key(self, node: Node) -> Key:
        """Indices count by number only, and h_θ is h. A probability is known by what it is of."""
        name, indices = node.name, self.declarations.indices
        is_function = node.kind == "call" or name.letter in ("E", "J", "L", "h", "script L")
        marks = tuple(
            "." if mark in indices else mark
            for mark in name.marks
            if not (is_function and mark in PARAMETERS)
        )
        if node.kind == "call" and (
            name.letter in PROBABILITIES or (name.letter == "f" and "|" in node.text)
        ):
            of = node.children[0].core
            outcome = (node.children[1].text,) if node.text.startswith("=") else ()
            return (
                "p",
                "",
                (of.name.letter.lower(), *("." for _ in of.name.marks), "|" * ("|" in node.text), *outcome),
            )
        return name.letter, name.accent, marks

    def is_unknown(self, node: Node) -> bool:
        """Whether an equation with this alone on its left solves for it, and does not name something new."""
        name = node.name
        is_variable = name.letter in self.declarations.variables and (name.letter != "y" or not name.accent)
        is_variable |= name.letter in PARAMETERS and bool(name.accent)
        return node.kind == "name" and (
            name.letter in _USUAL_UNKNOWNS or (is_variable and name.accent in ("", "hat", "*"))
        )

    def lookup(self, key: Key) -> list[Definition]:
        """The latest first."""
        return self.definitions.get(key, [])

    def define(self, definition: Definition, as_fallback: bool = False) -> None:
        """A fallback, such as a row that was found wrong, is tried after the definition in force."""
        self.letters.add(definition.head.name.letter)
        versions = self.definitions[self.key(definition.head)]
        others = [
            old for old in versions if old.body and (old.head, old.body) != (definition.head, definition.body)
        ]
        others.insert(int(as_fallback), definition)
        versions[:] = others[:_VERSIONS]

    def with_only(self, definition: Definition) -> "Knowledge":
        """A copy in which the name has no other meaning."""
        definitions = defaultdict(list, {**self.definitions, self.key(definition.head): [definition]})
        return replace(self, definitions=definitions)

    def related(self, node: Node) -> Iterable[Definition]:
        """The latest definitions of a name, with more indices or fewer."""
        letter, accent, marks = key = self.key(node)
        labels = tuple(mark for mark in marks if mark != ".")
        for other in dict.fromkeys((key, (letter, accent, labels), (letter, accent, (".", *labels)))):
            yield from self.lookup(other)[:1]

    def closure(self, trees: Iterable[Node], values: bool = False) -> list[Node]:
        """The trees, and the bodies of the definitions that they use."""
        found, seen = list(trees), set[Definition]()
        for tree in found:
            for node in tree.mentions:
                for definition in self.related(node):
                    if definition.body and definition not in seen and (values or not definition.is_value):
                        seen.add(definition)
                        found.append(definition.body)
        return found


class Context:
    """One step's trees, in groups that are compared with each other."""

    def __init__(
        self, knowledge: Knowledge, groups: Sequence[Sequence[Node]], at: int, nearby: str = ""
    ) -> None:
        self.knowledge, self.declarations = knowledge, knowledge.declarations
        self.at, self.nearby = at, nearby
        self.written = frozenset[Name]().union(*(tree.names for group in groups for tree in group))
        self.own = {id(tree) for group in groups for tree in group}
        closures = [knowledge.closure(group) for group in groups]
        self.trees = [tree for closure in closures for tree in closure]
        self.sides = [frozenset[Name]().union(*(tree.names for tree in closure)) for closure in closures]
        self.written_sides = [{knowledge.key(n) for tree in group for n in tree.mentions} for group in groups]
        self.names = frozenset[Name]().union(*self.sides)
        self.letters = {name.letter for name in self.names}
        self.bare = {name.letter for name in self.names if not self.declarations.indices & set(name.marks)}
        self.wide = wide_names(self.trees)
        kinds = frozenset[str]().union(*(tree.kinds for tree in self.trees))
        self.has_derivative = "derivative" in kinds
        self.is_matrix_algebra = bool(
            self.wide or kinds & {"transpose", "norm", "inner", "stack", "entrywise"}
        )
        nodes = [node for tree in self.trees for node in tree.nodes]
        self.ranges = {node.text for node in nodes if node.kind in ("sum", "prod", "stack")}
        self.variables = {
            knowledge.key(name)
            for node in nodes
            if node.kind in ("derivative", "optimum")
            for variable in node.children[1:]
            for name in variable.mentions
        }

    def has_both(self, name: Name, plain: Name) -> bool:
        """Whether one side uses both, as θ − θ̂ does. What a derivative is taken by does not count."""
        for tree in self.trees:
            by = {id(v) for node in tree.nodes if node.kind == "derivative" for v in node.children[1:]}
            if {name[:3], plain[:3]} <= {node.name[:3] for node in tree.mentions if id(node) not in by}:
                return True
        return False

    def is_one_sided(self, name: Name) -> bool:
        return sum(any(_is_same(other, name) for other in side) for side in self.sides) < 2


def _is_same(first: Name, second: Name) -> bool:
    """Indices aside, and xᵢ is part of X."""

    def stem(name: Name) -> tuple[str, ...]:
        letter = name.letter.lower() if name.letter in ("X", "Y", "Phi") else name.letter
        return letter, name.accent, *filter(str.isdecimal, name.marks)

    return stem(first) == stem(second)
