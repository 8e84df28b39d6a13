"""Nodes whose index runs over a range: Σ, Π, and a column that is written with dots."""

from dataclasses import replace

from derivations.reading.latex.drafts import Draft, Slot
from derivations.reading.latex.meaning.reader import Reader
from derivations.reading.latex.scopes import Scope
from derivations.reading.latex.syntax import Node, Unreadable
from derivations.terms import nodes as e


def _length(lower: str, upper: str) -> str:
    """How many values the index takes, as the label of an axis: "n" from 0 to n − 1. Empty if unknown."""
    if upper.isdecimal():
        return str(int(upper) + 1 - int(lower))
    if lower == "1" or not upper:
        return upper
    if lower == "0":
        return upper.removesuffix("-1") if upper.endswith("-1") else f"{upper}+1"
    return f"{upper}-{int(lower) - 1}"


def _index_and_body(reader: Reader, node: Node, scope: Scope) -> tuple[Slot, Draft]:
    lower, _, upper = node.text.partition(":")
    depends_on_index = upper in scope.slots or set(upper.split("_")[1:]) & scope.slots.keys()  # i, or nᵢ
    if upper == r"\infty" or depends_on_index:
        raise Unreadable(f"a range up to {upper} is not read", node.at)
    length = _length(lower, upper)
    if length.startswith(("-", "0")):
        raise Unreadable(f"the range from {lower} to {upper} is empty", node.at)
    starts = {other.text.partition(":")[0] for other in reader.symbols.step.nodes if other.kind == node.kind}
    if "-" in length or len(starts) > 1:
        reader.notes.doubts.append(f"a range from {lower} to {upper} may cover only part of an axis")
    axis = reader.drafting.axis(length) if length else reader.symbols.unlimited(node.name.letter)
    slot, inner = scope.binding(node.name.letter, axis)
    if slot.letter == "i" and not slot.axis.is_one:
        slot.axis.root.usual = "n"
    return slot, reader.read(node.children[0], inner)


def indexed_sum(reader: Reader, node: Node, scope: Scope) -> Draft:
    drafting = reader.drafting
    slot, body = _index_and_body(reader, node, scope)
    terms = [drafting.make(e.Sum, slot, body, like=body)]
    for skipped in reader.names.reference(node.name, scope).slots:  # Σ over j ≠ k
        assert skipped
        term = reader.read(node.children[0], replace(scope, slots={**scope.slots, node.name.letter: skipped}))
        terms.append(drafting.make(e.Neg, term, like=term))
    return drafting.add(terms)


def indexed_product(reader: Reader, node: Node, scope: Scope) -> Draft:
    slot, body = _index_and_body(reader, node, scope)
    return reader.drafting.make(e.Product, slot, reader.drafting.scalar(body, "a factor of a product"))


def stack(reader: Reader, node: Node, scope: Scope) -> Draft:
    return reader.drafting.stack(*_index_and_body(reader, node, scope))
