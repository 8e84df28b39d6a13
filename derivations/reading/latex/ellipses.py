"""Sums and matrices that are written with dots, as indexed sums and stacks."""

from collections.abc import Sequence
from dataclasses import replace

from derivations.reading.latex.syntax import Name, Node, Unreadable, added


def _differences(first: Node, last: Node) -> set[tuple[str, str]] | None:
    """The marks in which two trees differ, or None where they differ in anything else."""
    outline = [
        [(node.kind, node.text, node.name.accented, len(node.name.marks)) for node in tree.nodes]
        for tree in (first, last)
    ]
    if outline[0] != outline[1]:
        return None
    return {
        (a, b)
        for one, other in zip(first.nodes, last.nodes, strict=True)
        for a, b in zip(one.name.marks, other.name.marks, strict=True)
        if a != b
    }


def _run(items: Sequence[Node], gap: int, index: str) -> tuple[int, str, Node]:
    """Where the run that ends after the dots starts, its range, and its general member."""
    start, lower, upper = gap, "", ""
    while start and gap + 1 < len(items):
        changed = _differences(items[start - 1], items[gap + 1])
        if not changed or len(changed) > 1:
            break
        ((mark, end),) = changed
        if not mark.isdecimal() or (lower and int(mark) != int(lower) - 1):
            break
        start, lower, upper = start - 1, mark, end
    if not lower:
        raise Unreadable("the pattern that the dots stand for is not clear", items[gap].at)
    general = items[gap + 1]
    for position, early in enumerate(items[start].nodes):
        late = general.nodes[position]
        if early.name.marks != late.name.marks:
            marks = tuple(
                a if a == b else index for a, b in zip(early.name.marks, late.name.marks, strict=True)
            )
            general = general.exchanged(late, replace(late, name=late.name._replace(marks=marks)))
    return start, f"{lower}:{upper}", general


def _is_dots(node: Node) -> bool:
    return (node.children[0] if node.kind == "term" else node).kind == "dots"


def sum_of(terms: list[Node]) -> Node:
    """a₀ + a₁x₁ + … + aₙxₙ as a₀ + Σ aⱼxⱼ."""
    while (
        len(terms) > 1
        and (gap := next((k for k, term in enumerate(terms) if _is_dots(term)), None)) is not None
    ):
        start, limits, general = _run(terms, gap, "#term")
        total = Node("sum", general.children, limits, Name("#term"), terms[start].at)
        terms[start : gap + 2] = [replace(general, children=(total,), at=total.at)]
    return added(*terms)


def _stacked(items: Sequence[Node], index: str) -> Node:
    gap = next(k for k, item in enumerate(items) if _is_dots(item))
    if len({item for item in items if not _is_dots(item)}) == 1 and items[0].kind == "number":
        return Node("stack", (items[0],), "1:", Name(index), items[0].at)
    start, limits, general = _run(items, gap, index)
    if start or gap + 2 != len(items):
        raise Unreadable("not all entries follow the pattern of the dots", items[gap].at)
    return Node("stack", (general,), limits, Name(index), items[0].at)


def _row(cells: Sequence[Node]) -> Node:
    if all(map(_is_dots, cells)) or len(cells) == 1:
        return cells[0]
    if any(map(_is_dots, cells)):
        return Node("transpose", (_stacked(cells, "#column"),), "layout", at=cells[0].at)
    return Node("matrix", tuple(cells), str(len(cells)), at=cells[0].at)


def matrix_of(rows: Sequence[Sequence[Node]], at: int) -> Node:
    if any(all(map(_is_dots, row)) for row in rows):
        return _stacked([_row(row) for row in rows], "#row")
    if len(rows) == 1:
        return _row(rows[0])
    if not rows or len({len(row) for row in rows}) > 1:
        raise Unreadable("the rows of this matrix differ in length", at)
    return Node("matrix", tuple(cell for row in rows for cell in row), str(len(rows[0])), at=at)
