"""Arranging a section as paragraphs and as blocks of aligned rows, for any format."""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

from derivations.algebra.deciding import Verdict
from derivations.language import translate
from derivations.steps import Prose, Section, Step
from derivations.writing.text import boxes
from derivations.writing.text.boxes import Box
from derivations.writing.text.formulas import Typesetter

INDENT = boxes.word(r"\qquad ", "    ", 2.3)


class Row(NamedTuple):
    left: Box
    right: Box  # starts with the relation, or with an indent where a long line goes on
    step: Step | None  # on the last row of each step


class Paragraph(NamedTuple):
    prose: Prose
    step: Step | None


def verdict_word(step: Step, typesetter: Typesetter) -> str:
    return translate(step.verdict.value, typesetter.notation.language)


def remark(step: Step, typesetter: Typesetter) -> str:
    """What stands beside a step. Only one that was not proved shows its verdict."""
    mark = "" if step.verdict == Verdict.PROVED else f"[{verdict_word(step, typesetter)}]"
    return mark if isinstance(step.claim, Prose) else f"{step.reason} {mark}".rstrip()


def arrange(
    section: Section, typesetter: Typesetter, room: float, measure: Callable[[Box], float] = boxes.width
) -> Iterator[Paragraph | list[Row]]:
    def kind(item: Prose | Step) -> type:
        return str if isinstance(item, Prose) else Prose if isinstance(item.claim, Prose) else Row

    space = translate(" ", typesetter.notation.language)
    for claims, group in groupby(section.items, kind):
        items = list(group)
        steps = [item for item in items if isinstance(item, Step)]
        if claims is Row:
            yield _rows(steps, typesetter, room, measure)
        elif steps:
            yield from (Paragraph(step.claim, step) for step in steps if isinstance(step.claim, Prose))
        else:
            parts = [part for item in items if isinstance(item, Prose) for part in (space, *item.parts)]
            yield Paragraph(Prose(tuple(parts[1:])), None)


def _rows(
    steps: list[Step], typesetter: Typesetter, room: float, measure: Callable[[Box], float]
) -> list[Row]:
    sides = []
    for step in steps:
        assert not isinstance(step.claim, Prose)
        left, right = typesetter.sides(step.claim)
        sides.append((() if step.continues else left, right))
    margin = max(measure(left) for left, _ in sides)
    fits = margin + max(measure(right) for _, right in sides) <= room
    if not fits and margin > room / 3:  # too wide to align on the relation: all rows start at the left
        margin, sides = 0, [((), (left or INDENT) + right) for left, right in sides]
    rows = []
    for step, (left, right) in zip(steps, sides, strict=True):
        lines = (
            [right]
            if margin + measure(right) <= room
            else boxes.broken(right, room - margin - measure((*INDENT, boxes.DOT)), measure)
        )
        for at, line in enumerate(lines):
            rows.append(
                Row(() if at else left, INDENT + line if at else line, step if at == len(lines) - 1 else None)
            )
    return rows


def aligned(rows: list[Row], ending: Callable[[Step], str]) -> str:
    """The body of a LaTeX alignment, with one step on each line of the source."""
    source = ""
    for left, right, step in rows:
        source += f"{boxes.latex(left)} &{boxes.latex(right)}".lstrip()
        source += f" {ending(step)} \\\\\n" if step else " \\\\ "
    return source.removesuffix(" \\\\\n")


def inline(
    prose: Prose, typesetter: Typesetter, words: Callable[[str], str], formula: Callable[[Box], str]
) -> str:
    return "".join(
        words(part) if isinstance(part, str) else formula(typesetter.box(part)) for part in prose.parts
    )
