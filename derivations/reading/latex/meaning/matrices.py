"""Arrays and their parts, transposes, norms and inner products."""

from derivations.reading.latex.drafts import LARGEST_LITERAL, ONE, Draft
from derivations.reading.latex.meaning.functions import two_argument
from derivations.reading.latex.meaning.reader import Reader
from derivations.reading.latex.scopes import Scope
from derivations.reading.latex.syntax import Node, Unreadable
from derivations.terms import nodes as e


def ones(reader: Reader, node: Node, scope: Scope) -> Draft:
    marks = node.name.marks
    if len(marks) == 1 and len(marks[0]) == 2 and marks[0].isalpha():  # 1ₙₙ
        rows, columns = map(reader.drafting.axis, marks[0])
        return reader.drafting.filled(e.Ones, rows, columns)
    return reader.drafting.filled(e.Ones, reader.symbols.sized(marks), ONE)


def matrix(reader: Reader, node: Node, scope: Scope) -> Draft:
    drafting, columns = reader.drafting, int(node.text)
    entries = reader.parts(node, scope)
    if all(entry.is_scalar or entry.kind is e.Zero for entry in entries):
        entries = [drafting.scalar(entry, "an entry") for entry in entries]
    if len(entries) > LARGEST_LITERAL**2:
        raise Unreadable(f"a matrix of more than {LARGEST_LITERAL} rows and columns is not read", node.at)
    if columns == len(entries) and reader.choose(("a list is a column", node.at), [False, True]):
        columns = 1
    return drafting.blocks(columns, entries)


def entry(reader: Reader, node: Node, scope: Scope) -> Draft:
    """A bracket with a subscript: the entry (Xθ)ᵢ, or the positive part (z)₊."""
    reference, value = reader.names.reference(node.name, scope), reader.read(node.children[0], scope)
    if reference.name.marks == ("+",):
        return two_argument(reader, "max", value, reader.drafting.number(0))
    if reference.name.marks:
        raise Unreadable(f"the subscript {reference.name.marks[0]} of a bracket is not read", node.at)
    return reader.symbols.part(node.name, value, reference.slots)


def transpose(reader: Reader, node: Node, scope: Scope) -> Draft:
    value = reader.read(node.children[0], scope)
    is_list = node.text == "layout" and value.columns.is_one  # (x₁, …, xₙ)
    if is_list and reader.choose("a list is a column", [False, True]):
        return value
    if value.is_scalar and node.text == "prime":
        raise Unreadable("a prime on a scalar is not read", node.at)
    return reader.drafting.transpose(value)


def pseudoinverse(reader: Reader, node: Node, scope: Scope) -> Draft:
    value = reader.read(node.children[0], scope)
    reader.notes.doubts.append("the rank of a matrix with a pseudoinverse is not known")
    return Draft(e.Pinv, (value,), value.columns, value.rows)


def norm(reader: Reader, node: Node, scope: Scope) -> Draft:
    value = reader.read(node.children[0], scope)
    if node.text not in ("", "1", "2", "F", "Fro"):
        raise Unreadable(f"the norm with subscript {node.text} is not read", node.at)
    if not node.text.startswith("F") and value.rows.root.wide and value.columns.root.wide:
        if reader.context.prose.mentions(r"(?:spectral|operator) norm|谱范数", reader.context.at):
            raise Unreadable("the operator norm is not read", node.at)
        reader.notes.doubts.append("this norm of a matrix may be an operator norm")
        reader.notes.conventions.append("the norm of a matrix is Frobenius's")
    return reader.drafting.make(e.Norm, 1 if node.text == "1" else 2, value)


def bars(reader: Reader, node: Node, scope: Scope) -> Draft:
    """|·| is an absolute value, a length or a determinant, by the shape of what is inside."""
    drafting, value = reader.drafting, reader.read(node.children[0], scope)
    if value.is_scalar or (value.is_vector and reader.choose("bars round a vector", [False, True])):
        return drafting.make(e.Apply, "abs", value, like=value)
    if value.is_vector:
        return drafting.make(e.Norm, 2, value)
    return drafting.make(e.Det, drafting.square(value, "a determinant"))


def inner_product(reader: Reader, node: Node, scope: Scope) -> Draft:
    left, right = reader.parts(node, scope)
    reader.drafting.alike(left, right, "an inner product of {} and {} is not defined")
    return reader.drafting.make(e.Trace, reader.drafting.times(reader.drafting.transpose(left), right))
