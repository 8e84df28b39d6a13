"""Names and calls: which definition they mean, and what its parameters and indices are bound to."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any
from weakref import WeakMethod

from derivations.errors import ShapeError
from derivations.reading.latex import usage as u
from derivations.reading.latex.definitions import Definition, stem
from derivations.reading.latex.drafts import Axis, Draft, Slot
from derivations.reading.latex.scopes import RUNNING, Depth, Scope, parameter_of
from derivations.reading.latex.symbols import SIZED_ANEW, Reference, Symbols
from derivations.reading.latex.syntax import Name, Node, Unreadable


def _mismatch(call: Node) -> Unreadable:
    return Unreadable(f"the arguments of {call.name} do not match its definition", call.at)


def _paired(parameters: Sequence[Node], call: Node) -> list[tuple[Node, Node]]:
    """Each parameter with its argument: by position, or by letter where their numbers differ."""
    if len(parameters) == len(call.children):
        return list(zip(parameters, call.children, strict=True))
    named = {stem(argument): argument for argument in call.children if argument.kind == "name"}
    if not named:
        raise _mismatch(call)
    pairs = [(parameter, named[stem(parameter)]) for parameter in parameters if stem(parameter) in named]
    return pairs or [(Node("name", name=u.undecorated(x.name)), x) for x in named.values()]


class Names:
    def __init__(self, symbols: Symbols, meaning: Callable[[Node, Scope], Draft], depth: Depth) -> None:
        self.symbols, self.depth = symbols, depth
        self._meaning = WeakMethod(meaning)  # its owner holds us, and a cycle would wait for the collector
        self.context, self.choose, self.drafting = symbols.context, symbols.choose, symbols.drafting
        self.notes, self.step = symbols.notes, symbols.step
        self.has_derivative = bool(self.step.kinds & {"derivative", "optimum"})
        nodes = self.step.nodes if self.has_derivative else ()
        moved = (one for n in nodes if n.kind in ("derivative", "optimum") for one in n.variables)
        self.moving = {stem(node) for one in moved for node in one.mentions}
        self.closed: list[Definition] = []  # those that were left as names
        self.free: dict[str, Slot] = {}
        self.readings: dict[object, tuple[Draft, list[Definition], int]] = {}
        self.unknown: dict[object, Draft] = {}

    def meaning(self, node: Node, scope: Scope) -> Draft:
        method = self._meaning()
        assert method
        return method(node, scope)

    def reference(self, name: Name, scope: Scope) -> Reference:
        if not name.marks:
            return Reference(name)
        slots: list[Slot | None] = []
        labels = []
        for mark in name.marks:
            if mark in scope.slots or mark == ":":
                slots.append(scope.slots.get(mark))
            elif mark in self.context.indices and name.letter != "I":
                slots.append(self.free.setdefault(mark, Slot(mark, mark, Axis(wide=True), True)))
            else:
                labels.append(mark)
        # With no index beside it, the colon of X_{:,S} is only part of a name.
        return Reference(name._replace(marks=tuple(labels)), tuple(slots) if any(slots) else ())

    def resolved(self, node: Node, scope: Scope) -> Reference | Draft:
        """A name, with a parameter replaced by its argument."""
        reference = self.reference(node.name, scope)
        name = reference.name
        if scope.arguments and (argument := self._argument(reference, scope)):
            return argument
        if self.depth.estimates and parameter_of(name) in self.depth.estimates:
            return reference._replace(name=u.undecorated(name))
        return reference

    def _argument(self, reference: Reference, scope: Scope) -> Reference | Draft | None:
        """What a parameter is bound to. With θ bound to β, θ₁ is β₁."""
        name = reference.name
        for labels in dict.fromkeys((name.marks, ())):
            argument = scope.arguments.get((name.letter, name.accent, labels))
            if isinstance(argument, Reference) and (labels == name.marks or "".join(name.marks).isdecimal()):
                given = argument.name._replace(marks=argument.name.marks + name.marks[len(labels) :])
                return Reference(given, argument.slots + reference.slots)
            if isinstance(argument, Draft) and labels == name.marks:
                return self.symbols.part(name, argument, reference.slots)
        return None

    def name(self, node: Node, scope: Scope) -> Draft:
        if node.name.letter in scope.slots and not node.name.marks:
            raise Unreadable(f"the index {node.name.letter} is used as a number", node.at)
        if node.name.letter in u.MOMENTS and node.name.letter != "E":
            raise Unreadable("it is not clear what this moment is of", node.at)
        if node.name.letter in SIZED_ANEW:
            return self._named(node, scope)
        return self.once((node.name, scope), self._named, node, scope)

    def _named(self, node: Node, scope: Scope) -> Draft:
        reference = self.resolved(node, scope)
        return reference if isinstance(reference, Draft) else self.referred(reference, scope)

    def once(self, key: object, read: Callable[[Any, Scope], Draft], what: object, scope: Scope) -> Draft:
        """A name is read once for each step, however often it stands there."""
        if found := self.readings.get(key):
            value, closed, size = found
            self.closed += closed
            self.drafting.count(size)
            return value
        start, size = len(self.closed), self.drafting.nodes
        value = read(what, scope)
        self.readings[key] = value, self.closed[start:], self.drafting.nodes - size
        return value

    def referred(self, reference: Reference, scope: Scope) -> Draft:
        name, drafting = reference.name, self.drafting
        if RUNNING in name.marks:
            return self.running(reference)
        if defined := self.defined(reference, scope):
            return defined
        is_mean = name.accent.endswith("bar") and " " not in name.accent
        if is_mean and not self.context.lookup(self.context.key_of(name)):
            slot, inner = scope.binding("i", Axis(wide=True))
            body = self.referred(self.symbols.sample_of(reference, slot), inner)
            self.notes.conventions.append("a bar is a mean")
            return drafting.mean(slot, body)
        if self.context.has_lapsed(name):
            self.notes.doubts.append(f"what was supposed of {name} above may still be meant")
        if name.accent.startswith("wide"):
            self.notes.doubts.append(f"{name.letter} is not defined")
        if name.marks and not reference.slots and self._may_be_entry(name):
            self.notes.doubts.append(f"{name} may be an entry of {name.letter}")
        return self.symbols.indexed(reference)

    def _may_be_entry(self, name: Name) -> bool:
        """As x₁ or xₙ may be beside xᵢ, and θ₀ beside θ. It is read as a symbol of its own."""
        letter, step = name.letter, self.step
        if letter in ("I", "sigma"):
            return False
        is_position = any(x.isdecimal() or x in step.limits or "+" in x or "-" in x for x in name.marks)
        return is_position and (
            u.indexed_use(letter) in step.uses
            or (letter in u.COEFFICIENTS and u.whole_use(letter) in step.uses)
        )

    def running(self, reference: Reference) -> Draft:
        """An integral's variable, at one of its points."""
        own = reference.name._replace(marks=reference.name.marks[: reference.name.marks.index(RUNNING)])
        if len(reference.slots) > 1 or not self.symbols.bare(own).is_scalar:
            raise Unreadable("an integral over a vector is not worked out")
        return self.drafting.entry(self.symbols.symbol(reference.name, "column"), reference.slots[0])

    def is_open(self, definition: Definition, scope: Scope) -> bool:
        """Whether the definition is put in here. If not, the notes say why where that is a doubt."""
        if definition in scope.expanding:
            if not definition.is_value:
                self.notes.doubts.append(f"{definition.head.name} is defined in a circle")
            return False
        if definition.head.name.accented in self.step.distributed:
            return False
        if any(definition.head.name == u.undecorated(x) for x in self.depth.estimates):
            return False
        if not definition.forms and (definition.is_value or not self.has_derivative):
            self.notes.doubts.append(f"the definition of {definition.head.name} could not be read")
            return False
        if self.has_derivative and definition.is_value and definition.head.name.letter not in "yY":
            self.notes.doubts.append(f"the value of {definition.head.name} is not put into a derivative")
        if self.depth.is_deduction and definition.is_value and definition.head.name.letter in "yY":
            return False  # the model is of the true parameter, and the equation of its estimate
        if self.has_derivative:
            return not (definition.is_value or stem(definition.head) in self.moving)
        if self.depth.opened is None or definition in self.depth.opened:
            return True
        self.closed.append(definition)
        return False

    def defined(self, reference: Reference, scope: Scope) -> Draft | None:
        name, slots = reference.name, reference.slots
        found = self.context.candidate(name, len(slots))
        if not found or not self.is_open(found[0], scope):
            return None
        definition, count = found
        indices = [mark for mark in definition.head.name.marks if mark in self.context.indices]
        if count > len(slots):  # ŷ, where ŷᵢ was defined
            if u.whole_use(name.letter) not in self.step.wide and not self.step.is_matrix_algebra:
                return None
            slot, inner = scope.binding(indices[0], Axis(wide=True))
            return self.drafting.stack(slot, self.expanded(definition, inner))
        bound = {index: slot for index, slot in zip(indices, slots, strict=False) if slot}
        if len(bound) < count and len(set(slots)) > len(bound):
            return None  # hᵢᵢ says nothing of hᵢⱼ
        value = self.expanded(definition, replace(scope, slots={**scope.slots, **bound}) if bound else scope)
        if value in self.unknown.values() and self.context.shape(name):
            return None  # W = f(X) leaves W the shape that it was declared with
        if slots[count:] and value.is_scalar:
            self.notes.doubts.append(f"the definition of {name} has no index")
            return None
        return self.symbols.part(name, value, slots[count:])

    def expanded(self, definition: Definition, scope: Scope) -> Draft:
        if not definition.forms:
            raise Unreadable(f"the definition of {definition.head.name} could not be read")
        body = definition.forms[min(self.depth.form, len(definition.forms) - 1)]
        marks = self.context.loose_marks(body) if scope.slots else frozenset()
        slots = {mark: slot for mark, slot in scope.slots.items() if mark in marks}
        depth = scope.depth if slots or scope.arguments else 0
        key = definition, depth, scope.in_derivative, *slots.items(), *scope.arguments.items()
        inner = Scope(slots, scope.arguments, (*scope.expanding, definition), depth, scope.in_derivative)
        return self.once(key, self._body, (definition, body), inner)

    def _body(self, form: tuple[Definition, Node], scope: Scope) -> Draft:
        definition, body = form
        name = definition.head.name
        if definition.convention:
            self.notes.doubts.append(f"{name} is not defined, and is taken in its usual meaning")
            self.notes.conventions.append(f"${definition.convention}$")
        self.notes.definitions.append(definition)
        try:
            return self.meaning(body, scope)
        except ShapeError:
            self.notes.doubts.append(f"the definition of {name} does not fit here")
            raise

    def call_or_product(self, node: Node) -> Node:
        """Which reading of an "apply" node is meant: f(a + b) is a call, and λ(a + b) a product."""
        as_call, as_product = node.children
        call = next(part for part in as_call.nodes if part.kind == "call")
        name, argument = node.name, call.children[0]
        definition, use = self.context.lookup(self.context.key(call)), self.step.use(name)
        if definition and definition.head.kind == "call":
            return as_call
        if name.letter in (*u.MOMENTS, "vec", "rank") and not (
            name.letter == "E" and use in self.step.transposed
        ):
            return as_call
        is_simple = argument.kind == "name"
        if definition:
            return as_call if is_simple and u.is_function_name(name) else as_product
        # A letter that also stands with no bracket after it is a factor.
        scope = self.context.scope
        is_called = any(
            other.kind == "call" and other.text and other.name == name for other in self.step.nodes
        )
        if u.is_word(name) or is_called:
            return as_call
        if name.letter == "sigma" and "transpose" in argument.kinds and name not in scope.alone:
            return as_call
        if name in scope.alone or self.context.shape(name):
            may_be_function = (u.is_function_name(name) or not name.is_capital) and use not in scope.wide
            is_variable = is_simple and argument.name.letter not in u.SCALARS - {"t"}
            return as_call if may_be_function and is_variable else as_product
        return as_call if is_simple or u.is_function_name(name) or name.letter == "sigma" else as_product

    def bind(self, definition: Definition, call: Node, scope: Scope) -> Scope:
        """The scope for the definition's body, with its parameters and indices bound to those of the call."""
        slots, arguments = dict(scope.slots), dict(scope.arguments)
        indices, pairs = self.context.indices, _paired(definition.head.children, call)
        for own, given in zip(definition.head.name.marks, call.name.marks, strict=False):
            if (
                own in indices
                and (found := self.reference(Name("", marks=(given,)), scope).slots)
                and found[0]
            ):
                slots[own] = found[0]
        for parameter, argument in pairs:
            if parameter.kind == "power" and parameter.children[1].text == "2":
                is_square = argument.kind == "power" and argument.children[1].text == "2"
                parameter = parameter.children[0].core
                argument = argument.children[0].core if is_square else Node("function", (argument,), "sqrt")
            if parameter.kind != "name":
                if parameter != argument:
                    raise _mismatch(call)
                continue
            value = (
                self.resolved(argument, scope) if argument.kind == "name" else self.meaning(argument, scope)
            )
            own_indices = [mark for mark in parameter.name.marks if mark in indices]
            labels = tuple(mark for mark in parameter.name.marks if mark not in indices)
            if own_indices:
                if not isinstance(value, Reference) or len(value.slots) != len(own_indices):
                    raise _mismatch(call)
                slots.update(
                    (index, slot) for index, slot in zip(own_indices, value.slots, strict=True) if slot
                )
                value = value._replace(slots=())
            key = parameter.name.letter, parameter.name.accent, labels
            arguments[key] = value
            if isinstance(value, Reference) and value.name.spelling == key and not value.slots:
                del arguments[key]  # it stands for itself
        return replace(scope, slots=slots, arguments=arguments)
