"""Functions: the built-in ones, those that a document defines, and those given by cases."""

from derivations.errors import ShapeError
from derivations.reading.latex import calculus
from derivations.reading.latex import usage as u
from derivations.reading.latex.drafts import ONE, Axis, Draft
from derivations.reading.latex.meaning.moments import moment
from derivations.reading.latex.meaning.reader import Reader
from derivations.reading.latex.scopes import Scope
from derivations.reading.latex.syntax import Node, Unreadable
from derivations.terms import functions
from derivations.terms import nodes as e


def built_in(reader: Reader, node: Node, scope: Scope) -> Draft:
    """A function that the parser knows by name, such as tr, det or log."""
    drafting, argument = reader.drafting, node.children[0]
    loose = reader.unbound_indices(argument, scope)
    if node.text == "diag" and len(loose) == 1:  # diag(wᵢ)
        slot, inner = scope.binding(min(loose), Axis(wide=True))
        return drafting.diagonal(
            drafting.stack(slot, drafting.scalar(reader.read(argument, inner), "an entry"))
        )
    value = reader.factor(argument, scope)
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
    return _entry_by_entry(reader, node, value)


def _entry_by_entry(reader: Reader, node: Node, value: Draft) -> Draft:
    drafting, notes, context = reader.drafting, reader.notes, reader.context
    if not (value.is_scalar or value.is_vector):
        notes.doubts.append(f"{node.text} of a matrix is taken entry by entry")
        if not reader.choose(("entry by entry", node.text), [False, True]):
            raise ShapeError(f"{node.text} needs a scalar or a vector, not {drafting.describe(value)}")
    applied = drafting.make(e.Apply, node.text, value, like=value)
    if node.text == "log" and context.prose.mentions(r"\bbase[- ](?:2|two|10)\b", context.at):
        notes.doubts.append("the logarithm is taken as the natural one")
        notes.conventions.append("log is the natural logarithm")
    if node.name.marks:  # log₂
        base = drafting.number(int(node.name.marks[0]))
        return drafting.divide(applied, drafting.make(e.Apply, "log", base))
    return applied


def call(reader: Reader, node: Node, scope: Scope) -> Draft:
    """A name with arguments. The document's own definition goes before any standard meaning."""
    letter, drafting = node.name.letter, reader.drafting
    if reader.context.lookup(reader.context.key(node)):
        return _own_function(reader, node, scope)
    if letter in ("N", "script N") and len(node.children) == 3:
        return calculus.normal_density(drafting, *reader.parts(node, scope))
    if letter == "script MN" and len(node.children) == 4:
        return calculus.matrix_normal_density(drafting, *reader.parts(node, scope))
    laws = [child.children for child in node.children if u.is_gaussian(child)]
    if letter == "KL" and node.text == r"\|" and len(laws) == 2:
        return calculus.divergence(drafting, *(reader.read(part, scope) for law in laws for part in law))
    if letter in u.MOMENTS:
        return moment(reader, node, scope)
    if letter == "vec" and len(node.children) == 1:
        (value,) = reader.parts(node, scope)
        return Draft(e.Vec, (value,), drafting.joined("*", [value.columns, value.rows]))
    if letter in ("max", "min", "huber") and len(node.children) == 2:
        return two_argument(reader, letter, *(reader.factor(child, scope) for child in node.children))
    return _own_function(reader, node, scope)


def _own_function(reader: Reader, node: Node, scope: Scope) -> Draft:
    """Its definition if that is put in, or else a symbol for its value."""
    names, definition = reader.names, reader.context.meaning_of(node)
    if definition and names.is_open(definition, scope):
        return names.expanded(definition, names.bind(definition, node, scope))
    return reader.unknowns.call(node, scope, is_defined=bool(definition))


def two_argument(reader: Reader, name: str, first: Draft, second: Draft) -> Draft:
    """max, min or huber, entry by entry."""
    if not (first.is_scalar or second.is_scalar):
        reader.drafting.alike(first, second, "cannot compare {} and {}")
    like = second if first.is_scalar else first
    return reader.drafting.make(functions.DEFINED[name][1], first, second, like=like)


def cases(reader: Reader, node: Node, scope: Scope) -> Draft:
    """With s the sign of the gap, (s² + s)/2 is 1 where the gap is positive and 0 elsewhere."""
    drafting, (first, relation, other) = reader.drafting, node.children
    if any(part.kind == "function" and part.text in ("log", "sqrt") for part in node.nodes):
        raise Unreadable("cases that are not defined everywhere are not read", node.at)
    reader.notes.doubts.append("the last case is taken wherever no other is")
    left, right = (drafting.scalar(reader.factor(side, scope), "a condition") for side in relation.children)
    left, right = (left, right) if relation.text in (">", r"\le") else (right, left)
    sign = drafting.make(e.Apply, "sign", drafting.add([left, drafting.make(e.Neg, right)]))
    weight = drafting.divide(drafting.add([drafting.times(sign, sign), sign]), drafting.number(2))
    rest = drafting.add([drafting.number(1), drafting.make(e.Neg, weight)])
    weights = (weight, rest) if relation.text in "<>" else (rest, weight)
    values = (reader.read(first, scope), reader.read(other, scope))
    return drafting.add(list(map(drafting.times, weights, values)))


def evaluated_at(reader: Reader, node: Node, scope: Scope) -> Draft:
    body, symbol, value = reader.parts(node, scope)
    if symbol.kind is not e.Symbol or symbol not in body.symbols:
        raise Unreadable("it is not clear what takes this value", node.at)
    reader.drafting.alike(symbol, value, "{} cannot take a value that is {}")
    return reader.drafting.make(e.At, body, symbol, value, like=body)
