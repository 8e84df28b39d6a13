"""The slips that people make, as single edits of a syntax tree."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, get_args

from derivations.reading.latex.syntax import Name, Node, added, product
from derivations.reading.latex.usage import factors as factors_of

Kind = Literal["sign", "transpose", "factor", "scale", "order", "power", "term"]
_ORDER = get_args(Kind)  # the likeliest first
_OFTEN_SQUARED = "sigma", "D", "d"


@dataclass(frozen=True)
class Edit:
    kind: Kind
    words: str  # such as 'with "-" here'
    at: int
    root: Node
    old: Node
    new: Node

    def tree(self) -> Node:
        return self.root.exchanged(self.old, self.new)


Change = tuple[Kind, str, int, Node, Node]  # an Edit without its root


def _number(value: int) -> Node:
    return Node("number", text=str(value))


def _negated(node: Node) -> Node:
    return Node("add", (Node("term", (node,), "-"),))


def _scalings(node: Node, counts: Iterable[Name]) -> Iterator[Change]:
    for shown, scale in (("2", _number(2)), *((str(name), Node("name", name=name)) for name in counts)):
        yield "scale", f"with a factor {shown} here", node.at, node, product(scale, node)
        yield "scale", f"with a factor 1/{shown} here", node.at, node, Node("fraction", (node, scale))


def _sign_changes(node: Node, parent: Node | None, counts: list[Name]) -> Iterator[Change]:
    if node.kind == "term":
        sign = "+" if node.text == "-" else "-"
        yield "sign", f'with "{sign}" here', node.at, node, replace(node, text=sign)
        yield from _scalings(node.children[0], counts)
    elif node.kind != "add" and _is_whole_operand(node, parent):
        yield "sign", 'with a "-" here', node.at, node, _negated(node)
    if (parent is None or parent.kind in ("function", "law")) and node.kind != "brackets":
        yield from _scalings(node, counts)


def _is_whole_operand(node: Node, parent: Node | None) -> bool:
    """Whether a minus could be written before it with no further brackets."""
    if parent is None or parent.kind == "law":
        return True
    return (
        parent.kind in ("brackets", "function", "optimum", "derivative", "sum") and node is parent.children[0]
    )


def _number_changes(node: Node, counts: list[Name]) -> Iterator[Change]:
    if node.kind == "number" and node.text.isdecimal() and not node.is_zero:
        value = int(node.text)
        for other in dict.fromkeys((1, 2, value - 1, value + 1, value * 2, value // 2)):
            if other not in (0, value):
                yield "factor", f"with {other} in place of this {value}", node.at, node, _number(other)
    if node.kind == "name" and node.name.letter in "nmN" and node.name == Name(node.name.letter):
        for count in counts:
            words = f"with {count} in place of this {node.name}"
            yield "factor", words, node.at, node, replace(node, name=count)


def _transpose_changes(node: Node, parent: Node | None) -> Iterator[Change]:
    above = parent.kind if parent else None
    is_variable = parent and above in ("derivative", "optimum") and node is not parent.children[0]
    if node.kind == "transpose":
        yield "transpose", "without this transpose", node.at, node, node.children[0]
    elif node.kind in ("name", "brackets") and above not in ("transpose", "call") and not is_variable:
        yield "transpose", "with this transposed", node.at, node, Node("transpose", (node,))


def _power_changes(node: Node, parent: Node | None) -> Iterator[Change]:
    if node.kind == "prod":
        yield "power", "with a sum in place of this product", node.at, node, replace(node, kind="sum")
    elif node.kind == "power":
        exponent = node.children[1]
        yield "power", "without this power", exponent.at, node, node.children[0]
        if exponent.kind == "number":
            yield "sign", 'with a "-" here', exponent.at, exponent, _negated(exponent)
    elif node.kind == "fraction" and all(part.names for part in node.children):
        yield "power", "with this fraction the other way up", node.at, node, node.over(*node.children[::-1])
    elif node.kind in ("name", "brackets") and not (parent and parent.kind == "power"):
        if node.kind == "name" and (node.name.letter in _OFTEN_SQUARED or node.name.accent == "bar"):
            yield "power", "with this squared", node.at, node, Node("power", (node, _number(2)))
        if any(name.is_capital for name in node.names):
            yield "power", "with this inverted", node.at, node, Node("power", (node, _negated(_number(1))))


def _changes(
    node: Node, parent: Node | None, counts: list[Name], matrices: Sequence[Name]
) -> Iterator[Change]:
    yield from _sign_changes(node, parent, counts)
    yield from _number_changes(node, counts)
    yield from _transpose_changes(node, parent)
    yield from _power_changes(node, parent)
    if node.kind == "product":
        yield from _rearrangements(node)
        yield from _insertions(node, matrices)
    elif node.kind == "apply" and not (parent and parent.kind == "product"):
        yield from _rearrangements(node)
    elif node.kind == "add" and len(node.children) > 1:
        for term in node.children:
            rest = added(*(other for other in node.children if other is not term))
            yield "term", "without this term", term.at, node, rest


def _rearrangements(node: Node) -> Iterator[Change]:
    factors = list(factors_of(node))
    whole = Node("product", at=node.at)
    for k, (first, second) in enumerate(pairwise(factors)):
        if first.names and second.names:
            swapped = whole.over(*factors[:k], second, first, *factors[k + 2 :])
            yield "order", "with this factor and the next exchanged", _start(first), node, swapped
    if len(factors) > 2 and all(factor.kind != "dot" for factor in factors):
        first, *middle, last = factors
        yield "order", "with this factor first", _start(last), node, whole.over(last, first, *middle)
        yield "order", "with this factor last", _start(first), node, whole.over(*middle, last, first)


def _start(node: Node) -> int:
    return _start(node.children[0]) if node.kind == "transpose" else node.at


def _insertions(node: Node, matrices: Iterable[Name]) -> Iterator[Change]:
    factors = list(factors_of(node))
    for name in matrices:
        for k in range(1, len(factors)):
            longer = product(*factors[:k], Node("name", name=name), *factors[k:])
            yield "power", f"with a factor {name} here", _start(factors[k]), node, longer


def edits(root: Node, counts: list[Name], matrices: Sequence[Name]) -> list[Edit]:
    """Every single edit, the likeliest kinds first. The `counts` and `matrices` may have been left out."""
    found: list[Edit] = []
    seen: set[int] = set()
    pending: list[tuple[Node, Node | None]] = [(root, None)]
    while pending:
        node, parent = pending.pop()
        if id(node) not in seen:
            seen.add(id(node))
            changes = _changes(node, parent, counts, matrices)
            found += [Edit(kind, words, at, root, old, new) for kind, words, at, old, new in changes]
            children = node.children[:1] if node.kind == "either" else node.children
            pending += [(child, node) for child in reversed(children)]
    return sorted(found, key=lambda edit: _ORDER.index(edit.kind))
