"""The names that a document has defined so far, and all that is known where one step stands."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cache, cached_property, wraps
from typing import Any, TypeVar, cast

from derivations.reading.latex.conventions import usual_meanings
from derivations.reading.latex.declarations.table import Declaration, Declarations, key_of
from derivations.reading.latex.prose import Prose
from derivations.reading.latex.syntax import FOREVER, Name, Node
from derivations.reading.latex.usage import PARAMETERS, PROBABILITIES, Kind, Usage, is_function_name, is_word

Key = tuple[str, str, tuple[str, ...]]  # a letter, its accent, and its labels after a "." for each index
_OLD_VERSIONS = 3  # of a name, which hold again when a later definition ends
Method = TypeVar("Method", bound=Callable[..., Any])


@dataclass(frozen=True, eq=False)
class Definition:
    """`head = forms[0] = forms[1] = …`, with no form if none could be read.

    A value, such as y = Xβ + ε or λ = 0, says where a symbol stands. A derivative does not look inside it.
    """

    head: Node
    forms: tuple[Node, ...]
    at: int
    is_value: bool = False
    until: int = FOREVER
    kind: Kind | None = None  # of its first form, which a name keeps where it is not put in
    convention: str = ""  # its formula, if it is the field's and not the document's


def stem(argument: Node) -> str:
    """Its letter and number, without accent, label or power: "beta1" for β̂₁, and "sigma" for σ²."""
    name = (argument.children[0].core if argument.kind == "power" else argument).name
    return name.letter + "".join(filter(str.isdecimal, name.marks)) or argument.text


def _remembered(method: Method) -> Method:
    """A step is read many times over, so answers are kept until the context moves or a name is defined."""

    @wraps(method)
    def remembering(context: "Context", *arguments: Hashable) -> Any:
        try:
            return context.memo[method, arguments]
        except KeyError:
            pass
        answer = context.memo[method, arguments] = method(context, *arguments)
        return answer

    return cast(Method, remembering)


@dataclass
class Context:
    """One for each document. It moves along as the document is read."""

    prose: Prose
    declarations: Declarations
    trees: list[Node]
    heads: set[str]  # the names that stand alone on the left of an `=` somewhere
    at: int = 0
    definitions: dict[Key, list[Definition]] = field(default_factory=dict)
    random: dict[str, int] = field(default_factory=dict)  # the letters that have been given a distribution
    confirmed: dict[Definition, int] = field(default_factory=dict)  # where a step last held by each

    def __post_init__(self) -> None:
        sections: dict[tuple[int, int], list[Node]] = {}
        for tree in self.trees:
            sections.setdefault(self.prose.section(tree.at), []).append(tree)
        self.whole = whole = Usage(self.trees)
        self._usage = cache(lambda section: Usage(sections.get(section, ()), whole.indices))
        self._section = cache(self.prose.section)
        self.usual: dict[Key, Definition] = {}
        self.indices = self.whole.indices
        self.memo: dict[Hashable, Any] = {}
        self.move_to(self.at)

    def move_to(self, at: int) -> None:
        self.at, self.scope = at, self._usage(self._section(at))
        self.memo.clear()

    @_remembered
    def by_convention(self) -> "Context":
        """A copy in which standard names such as RSS have their usual meaning until they are defined."""
        wider = copy(self)
        wider.memo, wider.usual = {}, self._conventions
        return wider

    @cached_property
    def _conventions(self) -> dict[Key, Definition]:
        found: dict[Key, Definition] = {}
        estimates = {self.key_of(name) for name in self.whole.names if name.accent == "hat"}
        for left, right, text in usual_meanings():
            is_squared = left.kind == "power"
            head = left.children[0] if is_squared else left.core
            needed = {self.key_of(x) for x in right.names if x.accent == "hat" and x.letter in PARAMETERS}
            has_design = Name("X") not in right.names or any(x.letter == "X" for x in self.whole.names)
            # A letter that the text describes, as in "H is symmetric", is the document's own.
            is_taken = len(str(head.name)) == 1 and str(head.name) in self.declarations.by_key
            if has_design and needed <= estimates and not is_taken:
                body = Node("function", (right,), "sqrt") if is_squared else right
                found.setdefault(self.key(head), Definition(head, (body,), -1, convention=text))
        return found

    def is_in_scope(self, at: int) -> bool:
        """Whether the place is in the current section, or later."""
        return at >= self._section(self.at)[0]

    def last_meant(self, definition: Definition) -> int:
        """Where the author was last seen to mean it."""
        return self.confirmed.get(definition, definition.at)

    @_remembered
    def shape(self, name: Name) -> Declaration | None:
        """An estimate, or a labelled copy, has the shape of its parameter."""
        plain = Name(name.letter, "", tuple(m for m in name.marks if m.isdecimal() or m in self.indices))
        is_own = plain.marks != name.marks and not name.accent and str(name) in self.heads
        is_copy = (name.letter in PARAMETERS or name.accent == "hat") and not (is_own and name.is_capital)
        names = (name, plain) if is_copy else (name,)
        found = (self.declarations.shape(key_of(one, self.indices), self.at) for one in names)
        return next(filter(None, found), None)

    @_remembered
    def said_of(self, name: Name) -> list[Declaration]:
        return self.declarations.in_force(key_of(name, self.indices), self.at)

    def key(self, node: Node) -> Key:
        """Indices count by number only, and h_θ is h. A probability is known by its arguments."""
        name = node.name
        if node.kind == "call" and (name.letter in PROBABILITIES or "|" in node.text):
            stems = [stem(x).lower() + ("." if self.indices & x.free_marks else "") for x in node.children]
            return "p", node.text.replace(";", ","), (*name.marks, *stems)
        is_function = node.kind == "call" or (is_function_name(name) and not is_word(name))
        marks = [mark for mark in name.marks if not (is_function and mark in PARAMETERS)]
        count = sum(mark in self.indices for mark in marks)
        return name.letter, name.accent, (*"." * count, *(m for m in marks if m not in self.indices))

    @_remembered
    def key_of(self, name: Name) -> Key:
        return self.key(Node("name", name=name))

    @_remembered
    def lookup(self, key: Key, arguments: tuple[Node, ...] = ()) -> Definition | None:
        """The latest definition that still holds. Declaring a symbol anew ends it."""
        for definition in reversed(self.definitions.get(key, ())):
            if self.at < definition.until and self._takes(definition, arguments):
                shape = definition.head.kind == "name" and self.shape(definition.head.name)
                if shape and shape.reach[0] > definition.at and shape.at < self.at:
                    return definition if self._section(shape.at) == self._section(definition.at) else None
                return definition
        return None if key in self.definitions else self.usual.get(key)

    @_remembered
    def has_lapsed(self, name: Name) -> bool:
        """Whether it had a meaning for a while, earlier in this section."""
        latest = self.definitions.get(self.key_of(name), ())[-1:]
        return any(old.until <= self.at and self.is_in_scope(old.at) for old in latest)

    @_remembered
    def used_by(self, tree: Node) -> list[Definition]:
        return list(dict.fromkeys(filter(None, map(self.meaning_of, tree.mentions))))

    @staticmethod
    def _takes(definition: Definition, arguments: Sequence[Node]) -> bool:
        """A parameter that a form does not use is a label: LME(m₁) says nothing of LME(m₀)."""
        if any(x.kind == "relation" or not x.names for x in arguments[len(definition.head.children) :]):
            return False  # nor g(D) of g(D, a = 1)
        used = [{name.letter for name in form.names} for form in definition.forms] or [set()]
        pairs = zip(definition.head.children, arguments, strict=False)
        changed = (p.name.letter for p, a in pairs if p.name.marks and stem(p) != stem(a))
        return set(changed) <= set.intersection(*used)

    def define(self, definition: Definition) -> None:
        versions = self.definitions.setdefault(self.key(definition.head), [])
        versions[:] = [*versions[-_OLD_VERSIONS:], definition]
        self.memo.clear()

    def forget(self, definition: Definition) -> None:
        self.definitions[self.key(definition.head)] = []
        self.memo.clear()

    @_remembered
    def candidate(self, name: Name, count: int) -> tuple[Definition, int] | None:
        """What a name with `count` indices means, and how many indices that definition has."""
        letter, accent, labels = self.key_of(name)
        tries = [(letter, own) for own in dict.fromkeys((count, 0, 1))]
        if count and not name.is_capital and letter != "delta":  # xᵢ and hᵢᵢ are parts of X and H
            tries.append((letter.capitalize(), 0))
        meanings = [(spelt, own, self.lookup((spelt, accent, (*"." * own, *labels)))) for spelt, own in tries]
        for spelt, own, found in sorted(meanings, key=lambda one: bool(one[2] and one[2].convention)):
            if not found:
                continue
            is_call_without_brackets = own == count and (
                name.is_capital or is_function_name(name)
            )  # J for J(θ)
            if (found.head.kind == "name" or is_call_without_brackets) and (
                spelt == letter or self._is_part_of(name, count, found)
            ):
                return found, own
        return None

    def _is_part_of(self, name: Name, count: int, matrix: Definition) -> bool:
        """Whether hᵢⱼ is an entry of H, or xᵢ a row of X, and not what the matrix is defined by."""
        is_row = self.scope.use(name._replace(marks=(*name.marks, "i"))) in self.scope.wide
        if not (count == 2 or name.letter in "xy" or is_row):
            return False
        return not any(other.letter == name.letter for form in matrix.forms for other in form.names)

    @_remembered
    def meaning_of(self, node: Node) -> Definition | None:
        if node.kind == "call":
            return self.lookup(self.key(node), node.children)
        labels = tuple(mark for mark in node.name.marks if mark not in self.indices and mark != ":")
        found = self.candidate(node.name._replace(marks=labels), len(node.name.marks) - len(labels))
        return found[0] if found else None

    @_remembered
    def loose_marks(self, body: Node) -> frozenset[str]:
        """The indices that it takes from the place where it stands."""
        inner = (self.meaning_of(node) for node in body.mentions)
        heads = {one.head: one for one in inner if one}
        return body.free_marks.union(
            *(
                tree.free_marks - head.free_marks
                for head, one in heads.items()
                for tree in self.closure(one.forms, True)
            )
        )

    def closure(self, trees: Iterable[Node], values: bool = False, form: int = 0) -> list[Node]:
        """The trees, and the bodies of the definitions that they use."""
        found, seen = list(trees), set[Definition]()
        for tree in found:
            for definition in self.used_by(tree):
                if definition not in seen and (values or not definition.is_value):
                    seen.add(definition)
                    found += definition.forms[min(form, len(definition.forms) - 1) :][:1]
        return found

    def is_made_of_random(self, value: Node) -> bool:
        """Whether the distributions of other symbols settle its own."""
        names = {name for tree in self.closure([value], values=True) for name in tree.names}
        sources = names - value.names if value.kind == "name" else names
        return any(name.letter + name.accent in self.random for name in sources)

    def letters(self, trees: Iterable[Node]) -> set[str]:
        """The letters that are left once definitions are put in. xᵢ is part of X."""
        mentions = (node for tree in self.closure(trees) for node in tree.mentions if node.kind == "name")
        left = (
            node.name.letter for node in mentions if not (found := self.meaning_of(node)) or found.is_value
        )
        return {letter.lower() if letter in ("X", "Y", "Phi") else letter for letter in left} - {
            "I",
            "e",
            "pi",
        }
