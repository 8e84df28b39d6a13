"""A syntax tree's meaning under one reading: names resolved, definitions put in, shapes merged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from derivations.errors import ShapeError
from derivations.reading.latex import calculus
from derivations.reading.latex.choices import Choices
from derivations.reading.latex.context import Context, Definition
from derivations.reading.latex.drafts import ONE, Axis, Draft, Drafting, Slot
from derivations.reading.latex.names import Names, Scope
from derivations.reading.latex.symbols import Symbols
from derivations.reading.latex.syntax import Node, Unreadable
from derivations.terms import nodes as e

LARGEST_POWER = 64
_VECTOR_POWER = "it takes a power of a vector"


@dataclass(frozen=True)
class Reading:
    expressions: tuple[e.Expr, ...]
    choices: Choices
    doubts: tuple[str, ...]  # why a failure under this reading need not be the author's
    definitions: tuple[Definition, ...]
    stale: tuple[str, ...]  # it uses a definition that may no longer be meant
    assumptions: tuple[str, ...]
    conditions: tuple[str, ...]

    @property
    def is_far_fetched(self) -> bool:
        return bool(self.choices.answers) and _VECTOR_POWER in self.doubts


class Clash(ShapeError):
    """Shapes that do not fit, in the tree at `position`, or between two trees where that is None."""

    def __init__(self, message: str, position: int | None, meaning: "Meaning", choices: Choices) -> None:
        super().__init__(message)
        self.position, self.doubts = position, (*meaning.doubts, *meaning.names.stale)
        self.progress, self.answers = meaning.drafting.nodes, choices.answers


def read(trees: Sequence[Node], context: Context, choices: Choices, merge_hats: bool = False) -> Reading:
    """The trees as expressions. The first two have one shape, as have the next two, and so on."""
    meaning = Meaning(context, choices, merge_hats)
    drafting, symbols = meaning.drafting, meaning.symbols
    drafts: list[Draft] = []
    position: int | None = None
    try:
        for number, tree in enumerate(trees):
            position = number
            drafts.append(meaning.of(tree, Scope()))
            if number % 2:
                position = None
                drafting.alike(*drafts[-2:], "one side is {} and the other {}")  # type: ignore[call-arg, arg-type]
        symbols.attach_counts()
        symbols.name_axes()
        built = tuple(map(drafting.build, drafts))
    except ShapeError as error:
        raise Clash(str(error), position, meaning, choices) from None
    except RecursionError:
        raise Unreadable("the step is nested too deeply") from None
    return Reading(
        built,
        choices,
        tuple(meaning.doubts),
        tuple(meaning.names.used),
        tuple(meaning.names.stale),
        tuple(symbols.assumptions),
        tuple(symbols.conditions),
    )


def _is_plain_scalar(node: Node) -> bool:
    return node.core.kind in ("name", "number") and all(map(str.isdecimal, node.core.name.marks))


class Meaning:
    def __init__(self, context: Context, choices: Choices, merge_hats: bool) -> None:
        self.context, self.choose = context, choices.choose
        self.drafting = Drafting()
        self.doubts: list[str] = []
        self.symbols = Symbols(context, choices, self.drafting, merge_hats)
        self.names = Names(self.symbols, self.of, self.doubts)

    def of(self, node: Node, scope: Scope) -> Draft:
        self.drafting.count()
        rule: Callable[[Node, Scope], Draft] | None = getattr(self, "_" + node.kind, None)
        if rule is None:
            what = {"dots": "the dots", "optimum": f"{node.text} inside a formula"}.get(node.kind, node.kind)
            raise Unreadable(f"cannot read {what}", node.at)
        return rule(node, scope)

    def parts(self, node: Node, scope: Scope) -> list[Draft]:
        return [self.of(child, scope) for child in node.children]

    def _name(self, node: Node, scope: Scope) -> Draft:
        return self.names.name(node, scope)

    def _call(self, node: Node, scope: Scope) -> Draft:
        if node.name.letter in ("N", "script N") and len(node.children) == 3:
            return calculus.normal_density(self.drafting, *self.parts(node, scope))
        loose = node.children[0].free_marks & (self.context.declarations.indices - scope.slots.keys())
        if (
            node.name.letter == "blackboard E"
            and len(loose) == len(node.children) == 1
            and self.choose("an expectation is over the index", [False, True])
        ):
            slot, inner = scope.binding(min(loose), Axis(wide=True))
            body = self.of(node.children[0], inner)
            return self.drafting.divide(
                self.drafting.make(e.Sum, slot, body, like=body), Draft(e.Size, (slot.axis,))
            )
        return self.names.call(node, scope)

    def _apply(self, node: Node, scope: Scope) -> Draft:
        options = self.names.call_or_product(node)
        return self.of(self.choose(("call", node.name, len(options)), options), scope)

    def _either(self, node: Node, scope: Scope) -> Draft:
        return self.of(self.choose(("grouping", len(node.children), node.at), node.children), scope)

    def _brackets(self, node: Node, scope: Scope) -> Draft:
        return self.of(node.children[0], scope)

    def _derivative(self, node: Node, scope: Scope) -> Draft:
        return calculus.derivative(self.names, node, scope)

    def _number(self, node: Node, scope: Scope) -> Draft:
        if node.is_zero:
            return self.drafting.filled(e.Zero, Axis(), Axis())
        return self.drafting.make(e.Number, Fraction(node.text))

    def _ones(self, node: Node, scope: Scope) -> Draft:
        return self.drafting.filled(e.Ones, self.symbols.sized(node.name.marks), ONE)

    def _term(self, node: Node, scope: Scope) -> Draft:
        value = self.of(node.children[0], scope)
        return self.drafting.make(e.Neg, value, like=value) if node.text == "-" else value

    def _add(self, node: Node, scope: Scope) -> Draft:
        terms = self.parts(node, scope)
        array = next((term for term in terms if term.rows.root.wide or term.columns.root.wide), None)
        for position, (term, written) in enumerate(zip(terms, node.children, strict=True)):
            if array and term.is_scalar and _is_plain_scalar(written.children[0]):
                is_number = written.children[0].kind == "number"
                if self.choose(("a scalar is added to each entry", is_number), [is_number, not is_number]):
                    terms[position] = self.drafting.times(term, self.spread(array))
        return self.drafting.add(terms)

    def spread(self, array: Draft) -> Draft:
        if array.rows.root is array.columns.root and self.choose("a scalar times I", [True, False]):
            return self.drafting.identity(array.rows)
        return self.drafting.filled(e.Ones, array.rows, array.columns)

    def _product(self, node: Node, scope: Scope) -> Draft:
        """A written dot binds less tightly than standing side by side: y · Xθ is yᵀ(Xθ)."""
        drafting = self.drafting
        runs: list[list[Draft]] = [[]]
        for child in node.children:
            if child.kind == "dot":
                runs.append([])
            else:
                runs[-1].append(
                    drafting.number(0) if child.is_zero and not child.name.marks else self.of(child, scope)
                )
        left, *rest = (drafting.times(*run) for run in runs if run)
        for right in rest:
            if not all(part.is_vector and part.columns.is_one for part in (left, right)):
                left = drafting.times(left, right)
            elif self.choose("a dot between vectors is an inner product", [True, False]):
                left = drafting.times(drafting.transpose(left), right)
            else:
                drafting.alike(left, right, "cannot multiply {} by {}")
                left = drafting.make(e.Hadamard, (left, right), like=left)
        return left

    def _entrywise(self, node: Node, scope: Scope) -> Draft:
        left, right = self.parts(node, scope)
        drafting = self.drafting
        if node.text == "^":
            return drafting.make(e.ElementPow, left, drafting.scalar(right, "an exponent"), like=left)
        if left.is_scalar and not right.is_scalar:
            left = drafting.times(left, drafting.filled(e.Ones, right.rows, right.columns))
        drafting.alike(left, right, "cannot combine {} and {} entry by entry")
        if node.text == r"\odot":
            return drafting.make(e.Hadamard, (left, right), like=left)
        return drafting.make(e.ElementDiv, left, right, like=left)

    def _fraction(self, node: Node, scope: Scope) -> Draft:
        above, below = self.parts(node, scope)
        if below.is_vector and "function" in node.children[1].kinds:  # 1/(1 + exp(−Xθ))
            return self._entrywise(replace(node, text=r"\oslash"), scope)
        if below.rows.root.wide and below.rows.root is below.columns.root:
            self.doubts.append("it divides by a matrix")
            return self.drafting.times(self.drafting.inverse(below), above)
        return self.drafting.divide(above, below)

    def _power(self, node: Node, scope: Scope) -> Draft:
        written, raised = node.children
        drafting = self.drafting
        if written.kind == "name" and written.name[:3] == ("e", "", ()) and raised.kind != "number":
            exponent = self.of(raised, scope)
            return drafting.make(e.Apply, "exp", exponent, like=exponent)
        base = self.of(written, scope)
        exponent = drafting.scalar(self.of(raised, scope), "an exponent")
        if any(part.kind == "number" and float(part.text) > LARGEST_POWER for part in raised.nodes):
            raise Unreadable(f"a power above {LARGEST_POWER} is not read", raised.at)
        if base.is_scalar:
            return drafting.make(e.Pow, base, exponent)
        if base.is_vector and raised.kind == "number":
            self.doubts.append(_VECTOR_POWER)
            if raised.text == "2" and self.choose("a vector squared is a number", [True, False]):
                return drafting.make(e.Pow, drafting.make(e.Norm, 2, base), exponent)
            return drafting.make(e.ElementPow, base, exponent, like=base)
        numbers = [part.text for part in raised.nodes if part.kind == "number"]
        if numbers == ["1"] and raised.kind == "add" and len(raised.children) == 1:
            return drafting.inverse(base)
        drafting.square(base, "a power")
        if len(numbers) != 1 or raised.names or not numbers[0].isdecimal():
            raise Unreadable("only whole powers of a matrix are read", raised.at)
        return drafting.make(e.Pow, base, exponent, like=base)

    def _transpose(self, node: Node, scope: Scope) -> Draft:
        value = self.of(node.children[0], scope)
        if (
            node.text == "layout"
            and value.columns.is_one
            and self.choose("a list is a column", [False, True])
        ):
            return value
        return self.drafting.transpose(value)

    def _pseudoinverse(self, node: Node, scope: Scope) -> Draft:
        drafting, value = self.drafting, self.of(node.children[0], scope)
        self.doubts.append("a pseudoinverse is read for full rank only")
        turned = drafting.transpose(value)
        if self.choose("full column rank", [True, False]):
            return drafting.times(drafting.inverse(drafting.times(turned, value)), turned)
        return drafting.times(turned, drafting.inverse(drafting.times(value, turned)))

    def _function(self, node: Node, scope: Scope) -> Draft:
        drafting, value = self.drafting, self.of(node.children[0], scope)
        if node.text == "tr":
            return drafting.make(e.Trace, drafting.square(value, "a trace"))
        if node.text in ("det", "logdet"):
            determinant = drafting.make(e.Det, drafting.square(value, "a determinant"))
            return determinant if node.text == "det" else drafting.make(e.Apply, "log", determinant)
        if node.text == "sum":
            return drafting.make(e.Total, value)
        if node.text == "softmax":
            powers = drafting.make(e.Apply, "exp", value, like=value)
            return drafting.divide(powers, drafting.make(e.Total, powers))
        if node.text == "diag":
            if value.kind is e.Entry and value.is_scalar:
                raise Unreadable("diag of one entry is not read", node.at)
            return drafting.diagonal(value)
        return drafting.make(e.Apply, node.text, value, like=value)

    def _norm(self, node: Node, scope: Scope) -> Draft:
        value = self.of(node.children[0], scope)
        if node.text not in ("", "1", "2", "F", "Fro"):
            raise Unreadable(f"the norm with subscript {node.text} is not read", node.at)
        if not node.text.startswith("F") and value.rows.root.wide and value.columns.root.wide:
            self.doubts.append("this norm of a matrix may be an operator norm")
        return self.drafting.make(e.Norm, 1 if node.text == "1" else 2, value)

    def _bars(self, node: Node, scope: Scope) -> Draft:
        drafting, value = self.drafting, self.of(node.children[0], scope)
        if value.is_scalar or (value.is_vector and self.choose("bars round a vector", [False, True])):
            return drafting.make(e.Apply, "abs", value, like=value)
        if value.is_vector:
            return drafting.make(e.Norm, 2, value)
        if self.choose("bars round a matrix", [True, False]):
            return drafting.make(e.Det, drafting.square(value, "a determinant"))
        return drafting.make(e.Apply, "abs", value, like=value)

    def _inner(self, node: Node, scope: Scope) -> Draft:
        left, right = self.parts(node, scope)
        self.drafting.alike(left, right, "an inner product of {} and {} is not defined")
        return self.drafting.make(e.Trace, self.drafting.times(self.drafting.transpose(left), right))

    def _entry(self, node: Node, scope: Scope) -> Draft:
        reference = self.names.reference(node.name, scope)
        if reference.name.marks:
            raise Unreadable(f"the subscript {reference.name.marks[0]} of a bracket is not read", node.at)
        return self.names.picked(self.of(node.children[0], scope), reference.slots)

    def _matrix(self, node: Node, scope: Scope) -> Draft:
        drafting = self.drafting
        entries = self.parts(node, scope)
        if any(entry.rows.root.wide or entry.columns.root.wide for entry in entries):
            raise Unreadable("a matrix of blocks is not read", node.at)
        for entry in entries:
            drafting.scalar(entry, "an entry")
        if any(name.is_capital or name.bold for name in node.names):
            self.doubts.append("the entries may be blocks")
        columns = int(node.text)
        if len(entries) // columns > 12 or columns > 12:
            raise Unreadable("a written matrix with more than 12 rows or columns is not read", node.at)
        rows = drafting.axis(str(len(entries) // columns))
        return Draft(e.Matrix, (columns, tuple(entries)), rows, drafting.axis(node.text))

    def bound(self, node: Node, scope: Scope) -> tuple[Slot, Draft]:
        lower, _, upper = node.text.partition(":")
        stem = upper.partition("-")[0].partition("+")[0]
        rivals = {span.partition(":")[2] for span in self.context.ranges}
        if (
            lower not in ("0", "1")
            or any(other != upper and other.startswith((stem + "-", stem + "+")) for other in rivals)
            or (stem != upper and stem in rivals)
            or upper == r"\infty"
        ):
            raise Unreadable(f"a range from {lower} to {upper} covers only part of an axis", node.at)
        if {f"0:{upper}", f"1:{upper}"} <= self.context.ranges:
            self.doubts.append("one sum starts at 0 and another at 1")
        label = (
            upper if lower == "1" or not upper else str(int(upper) + 1) if upper.isdecimal() else upper + "+1"
        )
        axis = self.drafting.axis(label)
        if len(self.context.ranges) > 1 or not label.isalpha() or node.name.letter == "j":
            axis = self.choose(("limits give sizes", node.name.letter == "i"), [axis, Axis(wide=True)])
        slot, inner = scope.binding(node.name.letter, axis)
        return slot, self.of(node.children[0], inner)

    def _sum(self, node: Node, scope: Scope) -> Draft:
        drafting = self.drafting
        slot, body = self.bound(node, scope)
        terms = [drafting.make(e.Sum, slot, body, like=body)]
        for skipped in self.names.reference(node.name, scope).slots:  # Σ over j ≠ k
            assert skipped
            term = self.of(node.children[0], replace(scope, slots={**scope.slots, node.name.letter: skipped}))
            terms.append(drafting.make(e.Neg, term, like=term))
        return drafting.add(terms)

    def _prod(self, node: Node, scope: Scope) -> Draft:
        slot, body = self.bound(node, scope)
        return self.drafting.make(e.Product, slot, self.drafting.scalar(body, "a factor of a product"))

    def _stack(self, node: Node, scope: Scope) -> Draft:
        return self.drafting.stack(*self.bound(node, scope))
