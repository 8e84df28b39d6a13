"""What each kind of node means, once the open questions of shape have their answers."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache

from derivations.errors import ShapeError
from derivations.reading.latex import calculus, integrals
from derivations.reading.latex import usage as u
from derivations.reading.latex.choices import Choices
from derivations.reading.latex.definitions import Context, Definition
from derivations.reading.latex.drafts import ONE, Axis, Draft, Misfit, Slot
from derivations.reading.latex.names import Names
from derivations.reading.latex.scopes import Depth, Scope
from derivations.reading.latex.symbols import Notes, Symbols
from derivations.reading.latex.syntax import ZERO, Name, Node, Unreadable, product
from derivations.reading.latex.unknowns import Unknowns
from derivations.terms import functions
from derivations.terms import nodes as e

LARGEST_POWER = 64
_SELF_CONTAINED = "integral", "optimum", "sum", "prod"
_OUTERMOST = Scope()
_LAYOUT = "grouping", "a Jacobian is turned"

Answers = Mapping[Hashable, int]
Group = Sequence[Node]  # trees of one shape; three are a Gaussian's value, mean and covariance


@dataclass(frozen=True)
class Reading:
    groups: tuple[tuple[e.Expr, ...], ...]
    answers: Answers
    notes: Notes
    properties: tuple[tuple[e.Expr, str], ...]
    closed: tuple[frozenset[Definition], ...]  # for each tree, the definitions that were left as names
    layouts: Sequence[Answers]  # the answers with one grouping, or one order of indices, changed


class Clash(ShapeError):
    """Shapes that do not fit."""

    def __init__(self, cause: ShapeError, notes: Notes, answers: Answers, progress: int) -> None:
        super().__init__(str(cause))
        self.notes, self.answers, self.progress = notes, answers, progress
        self.has_column = isinstance(cause, Misfit) and cause.has_column
        self.adds_a_scalar = isinstance(cause, Misfit) and cause.adds_a_scalar
        self.further: list[Clash] = []  # the choice that got furthest, if that was another


@lru_cache(maxsize=256)
def _decimal(digits: str) -> e.Expr:
    return e.Number(Fraction(digits))


@lru_cache(maxsize=1024)
def _outside_moments(node: Node) -> frozenset[str]:
    if u.is_moment(node):
        return frozenset()
    inner = node.children[:1] if node.kind == "either" else node.children
    return frozenset([node.name.letter]).union(*map(_outside_moments, inner))


class Meaning:
    def __init__(self, context: Context, step: u.Usage, choices: Choices, depth: Depth) -> None:
        self.context, self.choices, self.choose = context, choices, choices.choose
        # The node is kept so that no other can take its id.
        self.parts_read: dict[tuple[int, Scope], tuple[Node, Draft]] | None = None
        self.symbols = Symbols(context, step, choices)
        self.drafting, self.doubts = self.symbols.drafting, self.symbols.notes.doubts
        self.names = Names(self.symbols, self.of, depth)
        self.unknowns = Unknowns(self.names)

    def reading(self, groups: Sequence[Group]) -> Reading:
        drafting, symbols, names, choices = self.drafting, self.symbols, self.names, self.choices
        if symbols.has_moments:
            symbols.fixed = {name for group in groups for tree in group for name in _outside_moments(tree)}
            symbols.take_laws([group for group in groups if len(group) == 3])
        drafts: list[tuple[Draft, ...]] = []
        closed = []
        try:
            for group in groups:
                parts = []
                for tree in group:
                    parts.append(self.of(tree, _OUTERMOST))
                    closed.append(frozenset(names.closed))
                    names.closed.clear()
                drafts.append(self.fitted(parts))
            symbols.attach_counts()
            built = drafting.build(tuple(drafts))
        except ShapeError as error:
            raise Clash(error, symbols.notes, choices.answers, drafting.nodes) from None
        except RecursionError:
            raise Unreadable("the step is nested too deeply") from None
        properties = tuple((drafting.build(draft), word) for draft, word in symbols.notes.properties)
        layouts = [
            {**choices.answers, question: answer}
            for question, count in choices.asked.items()
            if (question[0] if isinstance(question, tuple) else question) in _LAYOUT
            for answer in range(count)
            if answer != choices.answers.get(question, 0)
        ]
        return Reading(built, choices.answers, symbols.notes, properties, tuple(closed), layouts)

    def fitted(self, parts: list[Draft]) -> tuple[Draft, ...]:
        drafting = self.drafting
        if len(parts) > 1:
            drafting.alike(parts[0], parts[1], "one side is {} and the other {}")
        if len(parts) == 3:
            if parts[2].is_scalar and not parts[0].is_scalar:
                parts[2] = drafting.times(parts[2], drafting.identity(parts[0].rows))
            drafting.alike(drafting.times(parts[0], drafting.transpose(parts[0])), parts[2], "{} is not {}")
        return tuple(parts)

    def of(self, node: Node, scope: Scope) -> Draft:
        self.drafting.count()
        if self.parts_read is None or node is ZERO:  # one node stands for zeros of any shape
            return self.by_kind(node, scope)
        if (key := (id(node), scope)) not in self.parts_read:
            self.parts_read[key] = node, self.by_kind(node, scope)
        return self.parts_read[key][1]

    def by_kind(self, node: Node, scope: Scope) -> Draft:
        rule: Callable[[Node, Scope], Draft] | None = getattr(self, "_" + node.kind, None)
        try:
            if rule is None:
                what = {"dots": "the dots", "optimum": f"{node.text} inside a formula"}.get(
                    node.kind, node.kind
                )
                raise Unreadable(f"cannot read {what}", node.at)
            return rule(node, scope)
        except Unreadable as why:
            if node.kind not in _SELF_CONTAINED:
                raise
            return self.unknowns.opaque(node, scope, why)

    def parts(self, node: Node, scope: Scope) -> list[Draft]:
        return [self.of(child, scope) for child in node.children]

    def _name(self, node: Node, scope: Scope) -> Draft:
        return self.names.name(node, scope)

    def _relation(self, node: Node, scope: Scope) -> Draft:
        """What has a distribution."""
        return self.of(node.children[0], scope)

    def _call(self, node: Node, scope: Scope) -> Draft:
        letter, drafting = node.name.letter, self.drafting
        if self.context.lookup(self.context.key(node)):
            return self.call(node, scope)
        if letter in ("N", "script N") and len(node.children) == 3:
            return calculus.normal_density(drafting, *self.parts(node, scope))
        if letter == "script MN" and len(node.children) == 4:
            return calculus.matrix_normal_density(drafting, *self.parts(node, scope))
        laws = [child.children for child in node.children if u.is_gaussian(child)]
        if letter == "KL" and node.text == r"\|" and len(laws) == 2:
            return calculus.divergence(drafting, *(self.of(part, scope) for law in laws for part in law))
        if letter in u.MOMENTS:
            return self.moment(node, scope)
        if letter == "vec" and len(node.children) == 1:
            (value,) = self.parts(node, scope)
            return Draft(e.Vec, (value,), drafting.joined("*", [value.columns, value.rows]))
        if letter in ("max", "min", "huber") and len(node.children) == 2:
            return self.extreme(letter, *(self.factor(child, scope) for child in node.children))
        return self.call(node, scope)

    def call(self, node: Node, scope: Scope) -> Draft:
        """Of a function that the document may define."""
        names, definition = self.names, self.context.meaning_of(node)
        if definition and names.is_open(definition, scope):
            return names.expanded(definition, names.bind(definition, node, scope))
        return self.unknowns.call(node, scope, is_defined=bool(definition))

    def extreme(self, name: str, first: Draft, second: Draft) -> Draft:
        if not (first.is_scalar or second.is_scalar):
            self.drafting.alike(first, second, "cannot compare {} and {}")
        like = second if first.is_scalar else first
        return self.drafting.make(functions.DEFINED[name][1], first, second, like=like)

    def moment(self, node: Node, scope: Scope) -> Draft:
        drafting = self.drafting
        count = node.text.partition("|")[0].count(",") + 1
        if set(node.text) - set(",|") or count > 1 + (node.name.letter == "cov"):
            raise Unreadable("this kind of moment is not read", node.at)
        if node.name.marks:
            if len(self.symbols.step.averaged) > 1:
                why = Unreadable("moments under different distributions are not read", node.at)
                return self.unknowns.opaque(node, scope, why)
            self.doubts.append("nothing is known of the distribution in the subscript")
        given = [self.of(child, scope) for child in node.children[count:]]
        if any("random" in symbol.parts[2] for one in given for symbol in one.symbols):
            raise Unreadable("a moment that is conditional on something random is not read", node.at)
        loose = node.children[0].free_marks & (self.context.indices - scope.slots.keys())
        if len(loose) == 1 and "derivative" in node.children[0].kinds:
            self.symbols.notes.conventions.append("a sampled gradient's index is drawn uniformly")
            slot, inner = scope.binding(min(loose), Axis(wide=True))
            body = self.of(node.children[0], inner)
            return drafting.divide(drafting.make(e.Sum, slot, body, like=body), Draft(e.Size, (slot.axis,)))
        first, *others = (self.of(child, scope) for child in node.children[:count])
        if scope.in_derivative and {name.letter for name in node.children[0].names} <= self.names.moving:
            raise Unreadable("a moment as a function of its own argument is not read", node.at)
        letters = {name.letter for name in node.children[0].names} - u.SCALARS
        is_fixed = not any("random" in symbol.parts[2] for symbol in first.symbols)
        if is_fixed and first.symbols and letters and not letters & {*u.PARAMETERS}:
            raise Unreadable("it is not clear what is random here", node.at)
        if node.children[0].kind == "name" and is_fixed:
            raise Unreadable(f"{node.children[0].name} has a definition in which nothing is random", node.at)
        if u.MOMENTS[node.name.letter] == "mean":
            return drafting.make(e.Expectation, first, like=first)
        second = others[0] if others else first
        if not (drafting.merge(first.columns, ONE) and drafting.merge(second.columns, ONE)):
            raise ShapeError(f"a covariance is of columns or scalars, not of {drafting.describe(first)}")
        return Draft(e.Covariance, (first, second), first.rows, second.rows)

    def _law(self, node: Node, scope: Scope) -> Draft:
        """The mean beside the covariance. Of a matrix normal, the parameters are a name's arguments."""
        drafting, (mean, *others, variance) = self.drafting, self.parts(node, scope)
        if others:
            *alike, rows = others
            for value in alike:
                drafting.alike(mean, value, "{} cannot have a mean of {}")
            drafting.alike(drafting.identity(mean.rows), rows, "{} is needed where {} stands")
            drafting.alike(drafting.identity(mean.columns), variance, "{} is needed where {} stands")
            return drafting.make(e.Named, "law", mean, (*others, variance), like=mean)
        if variance.is_scalar and mean.is_vector:
            self.doubts.append("a scalar variance is taken for each entry")
            variance = drafting.times(variance, drafting.identity(mean.rows))
        if not (drafting.merge(mean.columns, ONE) and drafting.merge(variance.columns, mean.rows)):
            raise ShapeError(f"a covariance of {drafting.describe(variance)} does not fit its mean")
        return replace(drafting.blocks(2, [mean, variance]), kind=e.Block)

    def _integral(self, node: Node, scope: Scope) -> Draft:
        return integrals.integral(self.names, node, scope)

    def _cases(self, node: Node, scope: Scope) -> Draft:
        """With s the sign of the gap, (s² + s)/2 is 1 where the gap is positive and 0 elsewhere."""
        drafting, (first, relation, other) = self.drafting, node.children
        if any(part.kind == "function" and part.text in ("log", "sqrt") for part in node.nodes):
            raise Unreadable("cases that are not defined everywhere are not read", node.at)
        self.doubts.append("the last case is taken wherever no other is")
        left, right = (drafting.scalar(self.factor(side, scope), "a condition") for side in relation.children)
        left, right = (left, right) if relation.text in (">", r"\le") else (right, left)
        sign = drafting.make(e.Apply, "sign", drafting.add([left, drafting.make(e.Neg, right)]))
        weight = drafting.divide(drafting.add([drafting.times(sign, sign), sign]), drafting.number(2))
        rest = drafting.add([drafting.number(1), drafting.make(e.Neg, weight)])
        weights = (weight, rest) if relation.text in "<>" else (rest, weight)
        values = (self.of(first, scope), self.of(other, scope))
        return drafting.add(list(map(drafting.times, weights, values)))

    def _apply(self, node: Node, scope: Scope) -> Draft:
        return self.of(self.names.call_or_product(node), scope)

    def _either(self, node: Node, scope: Scope) -> Draft:
        return self.of(self.choose(("grouping", len(node.children), node.at), node.children), scope)

    def _brackets(self, node: Node, scope: Scope) -> Draft:
        return self.of(node.children[0], scope)

    def _derivative(self, node: Node, scope: Scope) -> Draft:
        return calculus.derivative(self.names, node, scope)

    def _at(self, node: Node, scope: Scope) -> Draft:
        body, symbol, value = self.parts(node, scope)
        if symbol.kind is not e.Symbol or symbol not in body.symbols:
            raise Unreadable("it is not clear what takes this value", node.at)
        self.drafting.alike(symbol, value, "{} cannot take a value that is {}")
        return self.drafting.make(e.At, body, symbol, value, like=body)

    def _number(self, node: Node, scope: Scope) -> Draft:
        if node.is_zero:
            return self.drafting.filled(e.Zero, Axis(), Axis())
        if "." in node.text.rstrip("0").rstrip(".") and node.text not in ("0.5", ".5", "0.25"):
            self.doubts.append("its decimals may be rounded")
        return Draft(_decimal, (node.text,))

    def _ones(self, node: Node, scope: Scope) -> Draft:
        marks = node.name.marks
        if len(marks) == 1 and len(marks[0]) == 2 and marks[0].isalpha():  # 1ₙₙ
            rows, columns = map(self.drafting.axis, marks[0])
            return self.drafting.filled(e.Ones, rows, columns)
        return self.drafting.filled(e.Ones, self.symbols.sized(marks), ONE)

    def _term(self, node: Node, scope: Scope) -> Draft:
        value = self.of(node.children[0], scope)
        return self.drafting.make(e.Neg, value, like=value) if node.text == "-" else value

    def _add(self, node: Node, scope: Scope) -> Draft:
        drafting, terms = self.drafting, self.parts(node, scope)
        array = next(
            (term for term in terms if term.is_vector or (term.kind is e.Apply and not term.is_scalar)), None
        )
        for position, (term, written) in enumerate(zip(terms, node.children, strict=True)):
            core = written.children[0].core
            is_intercept = core.name.marks == ("0",) or core.name.accent == "bar" or core.kind == "number"
            if (
                array
                and term.is_scalar
                and core.kind in ("name", "number")
                and self.choose(
                    ("a scalar is added to each entry", is_intercept), [is_intercept, not is_intercept]
                )
            ):
                self.doubts += [] if is_intercept else [f"{core.name} is added to each entry of a vector"]
                terms[position] = drafting.times(term, drafting.filled(e.Ones, array.rows, array.columns))
        return drafting.add(terms)

    def factor(self, node: Node, scope: Scope) -> Draft:
        return self.drafting.number(0) if node.is_zero and not node.name.marks else self.of(node, scope)

    def side_by_side(self, node: Node) -> Sequence[Node]:
        """Where a(b) is no call, its factors join those round it: in xᵀa(b), xᵀa comes first."""
        is_product = node.kind == "apply" and self.names.call_or_product(node) is node.children[1]
        return node.children[1].children if is_product else (node,)

    def _product(self, node: Node, scope: Scope) -> Draft:
        """A written dot binds less tightly than standing side by side: y · Xθ is yᵀ(Xθ)."""
        drafting = self.drafting
        runs: list[list[Draft]] = [[]]
        children = [factor for child in node.children for factor in self.side_by_side(child)]
        for position, child in enumerate(children):
            rest = children[position + 1 :]
            if child.kind == "dot":
                runs.append([])
            elif (
                rest
                and rest[0].kind == "brackets"
                and child.kind == "power"
                and u.is_function_name(child.children[0].name)
                and not child.children[0].name.is_capital
            ):
                raise Unreadable("a power or the inverse of a function is not read", child.at)
            elif (
                rest
                and child.name == Name("d")
                and rest[0].kind == "name"
                and not self.symbols.is_count(child.name)
            ):
                raise Unreadable("a differential is not read", child.at)
            elif rest and u.is_mean_of(child, rest[0]):
                runs[-1].append(self.moment(replace(child, kind="call", children=(product(*rest),)), scope))
                break
            else:
                runs[-1].append(self.factor(child, scope))
        left, *others = (drafting.times(*run) for run in runs if run)
        for right in others:
            is_inner = all(part.is_vector and part.columns.is_one for part in (left, right))
            left = drafting.times(drafting.transpose(left) if is_inner else left, right)
        return left

    def _entrywise(self, node: Node, scope: Scope) -> Draft:
        left, right = self.parts(node, scope)
        drafting = self.drafting
        if node.text == "^":
            return drafting.make(e.ElementPow, left, drafting.scalar(right, "an exponent"), like=left)
        if node.text == r"\otimes":
            rows = drafting.joined("*", [left.rows, right.rows])
            return Draft(e.Kron, (left, right), rows, drafting.joined("*", [left.columns, right.columns]))
        if left.is_scalar and not right.is_scalar:
            left = drafting.times(left, drafting.filled(e.Ones, right.rows, right.columns))
        drafting.alike(left, right, "cannot combine {} and {} entry by entry")
        if node.text == r"\odot":
            return drafting.make(e.Hadamard, (left, right), like=left)
        return drafting.make(e.ElementDiv, left, right, like=left)

    def _fraction(self, node: Node, scope: Scope) -> Draft:
        above, below = self.parts(node, scope)
        if (
            below.is_vector
            and node.children[1].kinds & {"function", "power"}
            and "add" in node.children[1].kinds
        ) and (
            "exp" in {part.text for part in node.children[1].nodes}
            or any(n.letter == "e" for n in node.names)
        ):
            return self._entrywise(replace(node, text=r"\oslash"), scope)  # 1/(1 + exp(−Xθ))
        return self.drafting.divide(above, below)

    def _power(self, node: Node, scope: Scope) -> Draft:
        written, raised = node.children
        drafting = self.drafting
        if written.kind == "name" and written.name.spelling == ("e", "", ()) and raised.kind != "number":
            exponent = self.of(raised, scope)
            if not exponent.is_vector:
                drafting.scalar(exponent, "an exponent")
            return drafting.make(e.Apply, "exp", exponent, like=exponent)
        base = self.of(written, scope)
        exponent = drafting.scalar(self.factor(raised, scope), "an exponent")
        if any(part.kind == "number" and float(part.text) > LARGEST_POWER for part in raised.nodes):
            raise Unreadable(f"a power above {LARGEST_POWER} is not read", raised.at)
        if (
            base.kind is e.Apply
            and base.parts[0] == "sqrt"
            and base.is_scalar
            and raised.text in ("2", "4")
            and written.kind == "name"
        ):
            square: Draft = base.parts[1]  # σ², where that is what was defined
            return square if raised.text == "2" else drafting.make(e.Pow, square, drafting.number(2))
        if base.is_scalar:
            return drafting.make(e.Pow, base, exponent)
        amount = None if raised.names else e.constant(drafting.build(exponent))
        if (
            base.is_vector
            and amount == 2
            and written.kind == "brackets"
            and any(n.is_capital for n in written.names)
        ):
            self.doubts.append("it takes the square of a vector")
            return drafting.make(e.Pow, drafting.make(e.Norm, 2, base), exponent)
        drafting.square(base, "a power")
        if amount is None or amount.denominator > 2:
            raise ShapeError("a matrix can only be raised to a whole number or a half")
        if amount.denominator == 2:
            base, amount = drafting.make(e.Sqrtm, base, like=base), amount * 2
        if abs(amount) == 1:
            return base if amount == 1 else drafting.inverse(base)
        return drafting.make(e.Pow, base, drafting.number(int(amount)), like=base)

    def _transpose(self, node: Node, scope: Scope) -> Draft:
        value = self.of(node.children[0], scope)
        if (
            node.text == "layout"
            and value.columns.is_one
            and self.choose("a list is a column", [False, True])
        ):
            return value
        if value.is_scalar and node.text == "prime":
            raise Unreadable("a prime on a scalar is not read", node.at)
        return self.drafting.transpose(value)

    def _pseudoinverse(self, node: Node, scope: Scope) -> Draft:
        value = self.of(node.children[0], scope)
        self.doubts.append("the rank of a matrix with a pseudoinverse is not known")
        return Draft(e.Pinv, (value,), value.columns, value.rows)

    def _function(self, node: Node, scope: Scope) -> Draft:
        drafting, argument = self.drafting, node.children[0]
        loose = argument.free_marks & (self.context.indices - scope.slots.keys())
        if node.text == "diag" and len(loose) == 1:  # diag(wᵢ)
            slot, inner = scope.binding(min(loose), Axis(wide=True))
            return drafting.diagonal(
                drafting.stack(slot, drafting.scalar(self.of(argument, inner), "an entry"))
            )
        value = self.factor(argument, scope)
        if node.text == "tr":
            return drafting.make(e.Trace, drafting.square(value, "a trace"))
        if node.text in ("det", "logdet"):
            determinant = drafting.make(e.Det, drafting.square(value, "a determinant"))
            return determinant if node.text == "det" else drafting.make(e.Apply, "log", determinant)
        if node.text == "sum":
            return drafting.make(e.Total, value)
        if node.text in ("softmax", "logsumexp") and value.is_scalar:
            raise ShapeError(f"{node.text} needs a vector or a matrix, not a scalar")
        if node.text == "softmax":
            return drafting.make(functions.softmax, value, like=value)
        if node.text == "logsumexp":
            return Draft(functions.logsumexp, (value,), ONE if value.is_vector else value.rows)
        if node.text == "diag":
            return drafting.diagonal(value)
        if not (value.is_scalar or value.is_vector):
            self.doubts.append(f"{node.text} of a matrix is taken entry by entry")
            if self.choose(("entry by entry", node.text), [False, True]) is False:
                raise ShapeError(f"{node.text} needs a scalar or a vector, not {drafting.describe(value)}")
        applied = drafting.make(e.Apply, node.text, value, like=value)
        if node.text == "log" and self.context.prose.mentions(r"\bbase[- ](?:2|two|10)\b", self.context.at):
            self.doubts.append("the logarithm is taken as the natural one")
            self.symbols.notes.conventions.append("log is the natural logarithm")
        for base in node.name.marks:
            return drafting.divide(applied, drafting.make(e.Apply, "log", drafting.number(int(base))))
        return applied

    def _norm(self, node: Node, scope: Scope) -> Draft:
        value = self.of(node.children[0], scope)
        if node.text not in ("", "1", "2", "F", "Fro"):
            raise Unreadable(f"the norm with subscript {node.text} is not read", node.at)
        if not node.text.startswith("F") and value.rows.root.wide and value.columns.root.wide:
            if self.context.prose.mentions(r"(?:spectral|operator) norm|谱范数", self.context.at):
                raise Unreadable("the operator norm is not read", node.at)
            self.doubts.append("this norm of a matrix may be an operator norm")
            self.symbols.notes.conventions.append("the norm of a matrix is Frobenius's")
        return self.drafting.make(e.Norm, 1 if node.text == "1" else 2, value)

    def _bars(self, node: Node, scope: Scope) -> Draft:
        drafting, value = self.drafting, self.of(node.children[0], scope)
        if value.is_scalar or (value.is_vector and self.choose("bars round a vector", [False, True])):
            return drafting.make(e.Apply, "abs", value, like=value)
        if value.is_vector:
            return drafting.make(e.Norm, 2, value)
        return drafting.make(e.Det, drafting.square(value, "a determinant"))

    def _inner(self, node: Node, scope: Scope) -> Draft:
        left, right = self.parts(node, scope)
        self.drafting.alike(left, right, "an inner product of {} and {} is not defined")
        return self.drafting.make(e.Trace, self.drafting.times(self.drafting.transpose(left), right))

    def _entry(self, node: Node, scope: Scope) -> Draft:
        reference, value = self.names.reference(node.name, scope), self.of(node.children[0], scope)
        if reference.name.marks == ("+",):
            return self.extreme("max", value, self.drafting.number(0))
        if reference.name.marks:
            raise Unreadable(f"the subscript {reference.name.marks[0]} of a bracket is not read", node.at)
        return self.symbols.part(node.name, value, reference.slots)

    def _matrix(self, node: Node, scope: Scope) -> Draft:
        drafting, columns = self.drafting, int(node.text)
        entries = self.parts(node, scope)
        if all(entry.is_scalar or entry.kind is e.Zero for entry in entries):
            entries = [drafting.scalar(entry, "an entry") for entry in entries]
        if len(entries) > 144:
            raise Unreadable("a matrix of more than 12 rows and columns is not read", node.at)
        if columns == len(entries) and self.choose(("a list is a column", node.at), [False, True]):
            columns = 1
        return drafting.blocks(columns, entries)

    def bound(self, node: Node, scope: Scope) -> tuple[Slot, Draft]:
        lower, _, upper = node.text.partition(":")
        if upper == r"\infty" or set(upper.split("_")[1:]) & scope.slots.keys() or upper in scope.slots:
            raise Unreadable(f"a range up to {upper} is not read", node.at)
        if upper.isdecimal():
            label = str(int(upper) + 1 - int(lower))
        elif lower == "1" or not upper:
            label = upper
        else:
            label = (
                upper[:-2]
                if lower == "0" and upper.endswith("-1")
                else upper + "+1"
                if lower == "0"
                else f"{upper}-{int(lower) - 1}"
            )
        if label.startswith(("-", "0")):
            raise Unreadable(f"the range from {lower} to {upper} is empty", node.at)
        if (
            "-" in label
            or len({n.text.partition(":")[0] for n in self.symbols.step.nodes if n.kind == node.kind}) > 1
        ):
            self.doubts.append(f"a range from {lower} to {upper} may cover only part of an axis")
        axis = self.drafting.axis(label) if label else self.symbols.unlimited(node.name.letter)
        slot, inner = scope.binding(node.name.letter, axis)
        if slot.letter == "i" and not slot.axis.is_one:
            slot.axis.root.usual = "n"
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
