"""Names and calls: which definition they mean, and what its parameters and indices are bound to."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from derivations.errors import ShapeError
from derivations.reading.latex.context import PARAMETERS, PROBABILITIES, Definition, Key
from derivations.reading.latex.drafts import Axis, Draft, Slot
from derivations.reading.latex.symbols import Reference, Symbols
from derivations.reading.latex.syntax import Name, Node, Unreadable, product
from derivations.reading.latex.usage import undecorated
from derivations.terms import nodes as e

FUNCTION_LETTERS = frozenset({*"fghlJLEFQ", "ell", "phi", "var", "cov", *PROBABILITIES})
RECENT = 5000  # characters; an older definition may have been replaced in words or in a picture

Parameter = tuple[str, str, tuple[str, ...]]


@dataclass(frozen=True)
class Scope:
    slots: Mapping[str, Slot] = field(default_factory=dict)
    arguments: Mapping[Parameter, Reference | Draft] = field(default_factory=dict)
    expanding: tuple[Definition, ...] = ()
    depth: int = 0
    in_derivative: bool = False

    def binding(self, letter: str, axis: Axis) -> tuple[Slot, Scope]:
        usual = {"#row": "i", "#column": "j", "#term": "i"}.get(letter, letter)
        slot = Slot(f"{usual}{self.depth}", usual, axis)
        return slot, replace(self, slots={**self.slots, letter: slot}, depth=self.depth + 1)


def is_function_name(name: Name) -> bool:
    return (
        name.letter in FUNCTION_LETTERS
        or " " in name.letter
        or (
            len(name.letter) > 1
            and name.letter[0].isupper()
            and name.letter not in ("Sigma", "Phi", "Theta", "Lambda", "Omega")
        )
        or name.letter in ("cost", "loss")
    )


class Names:
    def __init__(self, symbols: Symbols, meaning: Callable[[Node, Scope], Draft], doubts: list[str]) -> None:
        self.symbols, self.meaning, self.doubts = symbols, meaning, doubts
        self.context, self.choose, self.drafting = symbols.context, symbols.choose, symbols.drafting
        self.knowledge = self.context.knowledge
        self.used: list[Definition] = []
        self.stale: list[str] = []
        self.free: dict[str, Slot] = {}
        self.unknown: dict[object, Draft] = {}

    def reference(self, name: Name, scope: Scope) -> Reference:
        if not name.marks:
            return Reference(name)
        slots: list[Slot | None] = []
        labels = []
        for mark in name.marks:
            if mark in scope.slots or mark == ":":
                slots.append(scope.slots.get(mark))
            elif mark in self.context.declarations.indices and name.letter != "I":
                slots.append(
                    self.free.get(mark) or self.free.setdefault(mark, Slot(mark, mark, Axis(wide=True), True))
                )
            else:
                labels.append(mark)
        return Reference(name._replace(marks=tuple(labels)), tuple(slots))

    def picked(self, value: Draft, slots: Sequence[Slot | None]) -> Draft:
        if len(slots) > 2:
            raise Unreadable("there are more indices than a matrix has")
        if len(slots) == 1 and value.rows.is_one:
            return self.drafting.entry(value, None, slots[0])
        picked = self.drafting.entry(value, *slots) if slots else value
        return self.drafting.transpose(picked) if len(slots) == 1 and not picked.is_scalar else picked

    def resolved(self, node: Node, scope: Scope) -> Reference | Draft:
        """A name, with a parameter replaced by its argument."""
        reference = self.reference(node.name, scope)
        if not scope.arguments:
            return reference
        name = reference.name
        for labels in dict.fromkeys((name.marks, ())):
            argument = scope.arguments.get((name.letter, name.accent, labels))
            if isinstance(argument, Reference):
                extra = name.marks[len(labels) :]
                given = argument.name._replace(
                    marks=argument.name.marks + extra,
                    bold=argument.name.bold and not (extra or reference.slots),
                )
                return Reference(given, argument.slots + reference.slots)
            if argument and labels == name.marks:
                return self.picked(argument, reference.slots)
        return reference

    def name(self, node: Node, scope: Scope) -> Draft:
        if node.name.letter in scope.slots and not node.name.marks:
            raise Unreadable(f"the index {node.name.letter} is used as a number", node.at)
        reference = self.resolved(node, scope)
        if isinstance(reference, Draft):
            return reference
        name, slots = reference.name, reference.slots
        if defined := self.defined(reference, scope):
            return defined
        if name.accent == "bar" and self.choose(("a bar is a mean", name.letter), [True, False]):
            return self.symbols.mean(reference, scope.binding("i", Axis(wide=True))[0])
        if name.accent.startswith("wide") or name.letter == "const":
            self.doubts.append(f"{name.letter} is not defined")
        if (
            name.letter in PARAMETERS
            and name.letter != "sigma"
            and any(mark.isdecimal() for mark in name.marks)
            and any(
                other[:2] == name[:2] and not any(map(str.isdecimal, other.marks))
                for other in self.context.names
            )
        ):
            self.doubts.append(f"{name} may be an entry of {name.letter}")
        if not slots and name.letter in ("h", "f") and scope.in_derivative:
            raise Unreadable(f"{name} is not defined", node.at)
        return self.symbols.indexed(reference)

    def version(self, key: Key, versions: Sequence[Definition], name: Name) -> Definition | None:
        """The definition to put in, or None to leave the name as a symbol."""
        context = self.context
        options: list[Definition | None] = [*versions]
        if key in context.variables:
            return None
        if versions[0].is_value:
            is_estimate = undecorated(name) != name and not context.has_derivative
            if not (context.is_one_sided(name) or is_estimate) or (
                context.has_derivative and name.letter in ("y", "Y", "X", "x")
            ):
                return None
            is_put_in = (
                context.is_one_sided(name)
                and not self.symbols.merge_hats
                and bool(versions[0].body and versions[0].body.names)
            )
            options.insert(int(is_put_in), None)
        elif not context.has_derivative:
            options.insert(
                int(not all(key in side for side in context.written_sides) or len(context.written_sides) < 2),
                None,
            )
        else:
            options.append(None)
        return self.choose(("definition", key), options)

    def defined(self, reference: Reference, scope: Scope) -> Draft | None:
        name, slots = reference.name, reference.slots
        if name.letter not in self.knowledge.letters:
            return None
        letter, accent, labels = self.knowledge.key(Node("name", name=name))
        accents = (accent, "hat", "") if self.symbols.merge_hats and letter in PARAMETERS else (accent,)
        for count, accent in ((c, a) for a in accents for c in dict.fromkeys((len(slots), 0, 1))):
            key = letter, accent, (*"." * count, *labels)
            versions = [old for old in self.knowledge.lookup(key) if old not in scope.expanding]
            versions = [old for old in versions if not (old.is_value and id(old.body) in self.context.own)]
            if not versions or (
                versions[0].head.kind == "call" and not is_function_name(name) and name.letter not in "SRC"
            ):
                continue
            if (
                versions[0].is_value
                and scope.expanding
                and scope.expanding[-1].is_value
                and count != len(slots)
            ):
                continue
            definition = self.version(key, versions, name)
            if definition is None:
                is_variable = key in self.context.variables
                if scope.in_derivative and not versions[0].is_value and not is_variable:
                    self.doubts.append(f"{name} is taken for a constant")
                return None
            indices = [
                mark for mark in definition.head.name.marks if mark in self.context.declarations.indices
            ]
            if count > len(slots):  # ŷ, where ŷᵢ was defined
                slot, inner = scope.binding(indices[0], Axis(wide=True))
                return self.drafting.stack(slot, self.expanded(definition, inner))
            bound = {index: slot for index, slot in zip(indices, slots, strict=False) if slot}
            value = self.expanded(definition, replace(scope, slots={**scope.slots, **bound}))
            return value if count else self.picked(value, slots)
        return None

    def expanded(self, definition: Definition, scope: Scope) -> Draft:
        name = definition.head.name
        if definition.body is None:
            raise Unreadable(f"the definition of {name} could not be read")
        self.used.append(definition)
        if self.context.at - self.knowledge.confirmed.get(definition, definition.at) > RECENT:
            self.stale.append(f"it does not hold with the definition of {name} from long before")
        try:
            return self.meaning(definition.body, replace(scope, expanding=(*scope.expanding, definition)))
        except ShapeError:
            self.doubts.append(f"the definition of {name} does not fit here")
            raise

    def versions(self, call: Node, scope: Scope) -> list[Definition]:
        return [old for old in self.knowledge.lookup(self.knowledge.key(call)) if old not in scope.expanding]

    def call_or_product(self, node: Node) -> list[Node]:
        as_call, as_product = node.children
        call = next(part for part in as_call.nodes if part.kind == "call")
        versions = self.versions(call, Scope())
        is_simple = call.children[0].kind == "name"
        if node.name.letter in ("var", "cov", "blackboard E") or (
            node.name[:2] == ("E", "") and ("E", False) not in self.context.declarations.wide
        ):
            return [as_call]
        if node.name.letter == "sigma" and not is_simple and not versions:
            return [as_call, as_product] if "transpose" in call.kinds else [as_product, as_call]
        if any(old.head.kind == "call" for old in versions) or (
            is_function_name(node.name) and not node.name.bold
        ):
            return [as_call] if is_simple else [as_call, as_product]
        return [as_call, as_product] if is_simple else [as_product]

    def bind(self, definition: Definition, call: Node, scope: Scope) -> Scope:
        slots, arguments = dict(scope.slots), dict(scope.arguments)
        parameters, indices = definition.head.children, self.context.declarations.indices
        pairs = list(zip(parameters, call.children, strict=False))
        if len(parameters) != len(call.children) or call.name.letter in PROBABILITIES:
            pairs = [(p, a) for p in parameters for a in call.children if _stem(p) == _stem(a)] or pairs[:1]
        for own, given in zip(definition.head.name.marks, call.name.marks, strict=False):
            if (
                own in indices
                and (found := self.reference(Name("", marks=(given,)), scope).slots)
                and found[0]
            ):
                slots[own] = found[0]
        for parameter, argument in pairs:
            if parameter.kind == argument.kind == "power" and parameter.children[1] == argument.children[1]:
                parameter, argument = parameter.children[0].core, argument.children[0].core
            if parameter.kind != "name":
                if parameter != argument:
                    raise Unreadable(f"the arguments of {call.name} do not match its definition", call.at)
                continue
            value = (
                self.resolved(argument, scope) if argument.kind == "name" else self.meaning(argument, scope)
            )
            own_indices = [mark for mark in parameter.name.marks if mark in indices]
            labels = tuple(mark for mark in parameter.name.marks if mark not in indices)
            if own_indices:
                if not isinstance(value, Reference) or len(value.slots) != len(own_indices):
                    raise Unreadable(f"the arguments of {call.name} do not match its definition", call.at)
                slots.update(
                    (index, slot) for index, slot in zip(own_indices, value.slots, strict=True) if slot
                )
                value = replace(value, slots=())
            arguments[parameter.name.letter, parameter.name.accent, labels] = value
        return replace(scope, slots=slots, arguments=arguments)

    def call(self, node: Node, scope: Scope) -> Draft:
        key, letter = self.knowledge.key(node), node.name.letter
        options: list[Definition | Node | None] = [*self.versions(node, scope)]
        if len(node.children) == 1 and (not options or letter in ("h", "f")):
            options += _usual_meanings(node, self.context.letters)
        is_fixed = letter in ("phi", "factorial") and not any(
            name.letter in PARAMETERS for name in node.names
        )
        if not scope.in_derivative or (is_fixed and "x" not in self.context.declarations.variables):
            is_shared = len(self.context.written_sides) > 1 and all(
                key in side for side in self.context.written_sides
            )
            options.insert(0 if is_shared and not self.context.has_derivative else len(options), None)
        if not options:
            raise Unreadable(f"{node.name} is not defined", node.at)
        chosen = self.choose(("function", key, scope.in_derivative and options[-1] is None), options)
        if isinstance(chosen, Definition):
            return self.expanded(chosen, self.bind(chosen, node, scope))
        if chosen is None:
            return self.opaque(node, scope)
        self.doubts.append(f"{node.name} is taken in its usual meaning")
        return self.meaning(chosen, scope)

    def opaque(self, node: Node, scope: Scope) -> Draft:
        """A call that is left as it stands: one unknown for each different list of arguments."""
        self.doubts.append(
            f"{node.name}(…) is not " + ("put in" if self.versions(node, scope) else "defined")
        )
        marks = tuple(
            sorted(
                mark
                for mark in node.free_marks
                if mark in scope.slots or mark in self.context.declarations.indices
            )
        )
        slots = self.reference(Name("", marks=marks), scope).slots
        outline = (
            self.knowledge.key(node),
            tuple(
                (
                    part.kind,
                    part.text,
                    part.name.letter,
                    part.name.accent,
                    tuple(m for m in part.name.marks if m not in marks),
                )
                for part in node.nodes[1:]
            ),
            len(slots),
            tuple(id(value) for value in scope.arguments.values() if isinstance(value, Draft)),
        )
        is_feature = node.name.letter == "phi" or node.name.bold
        if outline not in self.unknown:
            axes = [Axis(wide=True) for _ in range(len(slots) + is_feature)]
            if len(axes) > 2:
                raise Unreadable(f"{node.name}(…) has more indices than a matrix", node.at)
            if is_feature and slots:
                self.doubts.pop()
                return self.picked(self.symbols.symbol(Name(node.name.letter.capitalize()), "matrix"), slots)
            shape = (*axes, *[self.drafting.axis("1")] * 2)[:2]
            traits = frozenset(
                {"positive"}
                if node.name.letter in (*PROBABILITIES, "factorial", "L", "f", "script L")
                else ()
            )
            self.unknown[outline] = Draft(
                e.Symbol, (f"{node.name}(…){len(self.unknown) or ''}", shape, traits), *shape
            )
        return self.picked(self.unknown[outline], slots)


def _stem(argument: Node) -> tuple[str, ...]:
    name = (argument.children[0].core if argument.kind == "power" else argument).name
    return (argument.kind, argument.text, name.letter, *filter(str.isdecimal, name.marks))


def _usual_meanings(call: Node, letters: set[str]) -> list[Node]:
    """σ(z) is the logistic function, and h_θ(x) is θᵀx, until the document says otherwise."""
    name, argument = call.name, call.children[0]
    if name.letter == "sigma":
        return [Node("function", (argument,), "sigmoid", at=call.at)]
    weights = [mark for mark in (*name.marks, *sorted(letters)) if mark in PARAMETERS[:3]]
    if name.letter in ("h", "f") and weights and argument.name.letter == "x":
        linear = product(Node("transpose", (Node("name", name=Name(weights[0])),)), argument)
        return [linear, Node("function", (linear,), "sigmoid")]
    return []
