"""Symbols for what the page does not spell out: undefined functions, probabilities, and unreadable parts."""

import re
from collections.abc import Sequence
from dataclasses import replace

from derivations.reading.latex import usage as u
from derivations.reading.latex.drafts import ONE, Axis, Draft
from derivations.reading.latex.names import Names
from derivations.reading.latex.scopes import RUNNING, Scope
from derivations.reading.latex.symbols import Reference
from derivations.reading.latex.syntax import Name, Node, Unreadable, product
from derivations.terms import nodes as e


class Unknowns:
    def __init__(self, names: Names) -> None:
        self.names, self.symbols, self.unknown = names, names.symbols, names.unknown
        self.context, self.drafting = names.context, names.drafting
        self.notes, self.step = names.notes, names.step

    def call(self, node: Node, scope: Scope, is_defined: bool) -> Draft:
        """`is_defined`: it has a definition, which is not put in here."""
        if not is_defined and (usual := self.usual_meaning(node)):
            self.notes.doubts.append(f"{node.name} is not defined, and is taken in its usual meaning")
            self.notes.conventions.append(f"{node.name.letter}(…) has its usual meaning")
            return self.names.meaning(usual, scope)
        if (
            node.name.letter in u.PROBABILITIES
            and re.fullmatch(r",*\|?,*", node.text)
            and not node.name.marks
        ):
            return self.probability(node, scope, is_defined)
        return self.arbitrary(node, scope, is_defined)

    def probability(self, call: Node, scope: Scope, is_defined: bool) -> Draft:
        """p(a | b) is p(a, b)/p(b), and the order of a and b is no matter. Bayes' rule follows."""

        def joint(events: Sequence[Node]) -> Draft:
            ordered = sorted(
                events, key=lambda one: [(node.kind, node.text, node.name.spelling) for node in one.nodes]
            )
            return self.arbitrary(replace(call, children=tuple(ordered), text=""), scope, is_defined)

        given = call.children[call.text.index("|") + 1 :] if "|" in call.text else ()
        return self.drafting.divide(joint(call.children), joint(given)) if given else joint(call.children)

    def opaque(self, node: Node, scope: Scope, why: Unreadable) -> Draft:
        """A part that cannot be read equals what is written in the same way, and nothing more is known."""
        if scope.in_derivative or scope.arguments or node.free_marks & {*scope.slots, *self.context.indices}:
            raise why
        self.notes.doubts.insert(0, str(why))
        self.notes.opaque.append(node)
        if node not in self.unknown:
            is_number = node.kind in ("integral", "optimum") and not node.text.startswith("arg")
            shape = (ONE, ONE) if is_number and "transpose" not in node.kinds else (Axis(), Axis())
            traits = self.traits(is_positive=False)
            self.unknown[node] = Draft(e.Symbol, (f"(…){len(self.unknown) or ''}", shape, traits), *shape)
        return self.unknown[node]

    def traits(self, is_positive: bool) -> frozenset[str]:
        """Of a value about which nothing is known. Beside a moment, it may be random."""
        has = {"positive": is_positive, "random": self.symbols.has_moments}
        return frozenset(trait for trait in has if has[trait])

    def usual_meaning(self, call: Node) -> Node | None:
        """σ(z) is the logistic function, and h_θ(x) is θᵀx, until the document says otherwise."""
        name, argument = call.name, call.children[0]
        if name.letter == "sigma" and len(call.children) == 1:
            return Node("function", (argument,), "sigmoid", at=call.at)
        letters = sorted(other.letter for other in self.step.names)
        weights = [mark for mark in (*name.marks, *letters) if mark in u.COEFFICIENTS]
        if name.letter == "h" and weights and argument.name.letter == "x" and len(call.children) == 1:
            linear = product(Node("transpose", (Node("name", name=Name(weights[0])),)), argument)
            is_logistic = self.context.prose.mentions("logistic|sigmoid|逻辑", self.context.at)
            return Node("function", (linear,), "sigmoid") if is_logistic else linear
        return None

    def written(self, node: Node, scope: Scope, indices: list[str]) -> object:
        """What tells one part of an argument from another: not its typeface, nor the letter of an index."""
        marks = tuple(indices.index(mark) if mark in indices else mark for mark in node.name.marks)
        if node.kind != "name":
            return node.kind, node.text, node.name.accented, marks, len(node.children)
        meant = self.names.resolved(node, scope)
        if isinstance(meant, Draft):
            return meant
        return meant.name._replace(bold=False), tuple(mark for mark in marks if isinstance(mark, int))

    def arbitrary(self, node: Node, scope: Scope, is_defined: bool) -> Draft:
        """A function's value, of which nothing is known: one symbol for each different list of arguments."""
        letter = node.name.letter
        if not is_defined:
            self.notes.doubts.append(f"{letter.split(' ')[-1]}(…) is not defined")
        marks = sorted(
            mark for mark in node.free_marks if mark in scope.slots or mark in self.context.indices
        )
        meant = [self.names.resolved(one, scope) for child in node.children for one in child.mentions]
        points = {x.name: x.slots[0] for x in meant if isinstance(x, Reference) and RUNNING in x.name.marks}
        slots = (
            *self.names.reference(Name("", marks=tuple(marks)), scope).slots,
            *map(points.get, sorted(points)),
        )
        if len(slots) > 2:
            raise Unreadable(f"{node.name}(…) has more indices than a matrix", node.at)
        outline = tuple(self.written(one, scope, marks) for one in node.nodes)
        is_vector = (
            node.name.bold
            or letter in self.context.scope.vector_functions
            or (letter == "phi" and self.step.is_matrix_algebra)
        )
        if is_vector and len(slots) == 1 and letter == "phi":
            if not is_defined:
                self.notes.doubts.pop()  # φ(xᵢ) is a row of Φ, which needs no definition
            return self.symbols.part(node.name, self.symbols.symbol(Name("Phi"), "matrix"), slots)
        if outline not in self.unknown:
            axes = [Axis(wide=True) for _ in slots]
            if is_vector:
                axes.append(Axis(wide=True))
            shape = (*axes, ONE, ONE)[:2]
            is_positive = letter in u.PROBABILITIES | u.SPECIAL_FUNCTIONS
            traits = self.traits(is_positive)
            shown = f"{letter.split(' ')[-1]}(…){len(self.unknown) or ''}"
            names = [Node("name", name=one.name) for one in meant if isinstance(one, Reference)]
            if is_positive and len(names) == len(meant):
                inside = {name.letter for tree in self.context.closure(names) for name in tree.names}
                shown += f" of {' '.join(sorted(inside)) or 'numbers'}"
            self.unknown[outline] = Draft(e.Symbol, (shown, shape, traits), *shape)
        if scope.in_derivative and not self.is_constant(node, scope):
            raise Unreadable(f"{node.name}(…) is not defined", node.at)
        return self.symbols.part(node.name, self.unknown[outline], slots)

    def is_constant(self, call: Node, scope: Scope) -> bool:
        """Whether an undefined function surely does not depend on a derivative's variables, as φ(x) or n!."""
        letter = call.name.letter
        letters = {name.letter for name in call.names} | set(call.name.marks)
        moving = {name.rstrip("0123456789") for name in self.names.moving}
        if letters & moving:
            return False
        if letter in ("phi", *u.SPECIAL_FUNCTIONS) and letters - {letter} <= u.DATA | self.context.indices:
            return True
        return bool(moving) and letter in u.PROBABILITIES | u.SPECIAL_FUNCTIONS and not scope.arguments
