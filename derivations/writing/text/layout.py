"""Arranging a section as paragraphs and as blocks of aligned rows, for any format."""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Literal, NamedTuple

from derivations.algebra.deciding import Verdict
from derivations.language import translate
from derivations.steps import Document, Prose, Section, Step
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


def standing(step: Step) -> str:
    """The verdict, or for a step that is assumed, what kind of step it is."""
    return step.role if step.verdict == Verdict.ASSUMED else step.verdict.value


def reason_and_verdict(step: Step, document: Document) -> tuple[str, str]:
    """A step's reason and verdict in the reader's language. Neither repeats the other."""
    verdict = translate(standing(step), document.notation.language) if document.shows_verdicts else ""
    return "" if isinstance(step.claim, Prose) or step.reason == verdict else step.reason, verdict


def remark(step: Step | None, document: Document) -> str:
    """What stands beside a step. A step that is proved has no mark."""
    if step is None:
        return ""
    reason, verdict = reason_and_verdict(step, document)
    return f"{reason} [{verdict}]".lstrip() if verdict and step.verdict != Verdict.PROVED else reason


def arrange(
    section: Section,
    document: Document,
    typesetter: Typesetter,
    room: float,
    measure: Callable[[Box], float] = boxes.width,
) -> Iterator[Paragraph | list[Row]]:
    """Neighbouring formulas are aligned together, and neighbouring sentences make one paragraph."""

    def kind(item: Prose | Step) -> Literal["formula", "judged sentence", "sentence"]:
        if isinstance(item, Step) and not isinstance(item.claim, Prose):
            return "formula"
        return "judged sentence" if isinstance(item, Step) and document.shows_verdicts else "sentence"

    space = translate(" ", typesetter.notation.language)
    for claims, group in groupby(section.items, kind):
        items = list(group)
        steps = [item for item in items if isinstance(item, Step)]
        if claims == "formula":
            yield _rows(steps, typesetter, room, measure)
        elif claims == "judged sentence":
            yield from (Paragraph(step.claim, step) for step in steps if isinstance(step.claim, Prose))
        else:
            said = [item.claim if isinstance(item, Step) else item for item in items]
            parts = [part for item in said if isinstance(item, Prose) for part in (space, *item.parts)]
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
            own = step if at == len(lines) - 1 else None
            rows.append(Row(left, line, own) if at == 0 else Row((), INDENT + line, own))
    return rows


def aligned(rows: list[Row], ending: Callable[[Row, Step], str], goes_on: str = "") -> str:
    """The body of a LaTeX alignment, with one step on each line of the source."""
    source = ""
    for row in rows:
        source += f"{boxes.latex(row.left)} &{boxes.latex(row.right)}".lstrip()
        source += f" {ending(row, row.step)} \\\\\n" if row.step else f"{goes_on} \\\\ "
    return source.removesuffix(" \\\\\n")


def inline(
    prose: Prose, typesetter: Typesetter, words: Callable[[str], str], formula: Callable[[Box], str]
) -> str:
    return "".join(
        words(part) if isinstance(part, str) else formula(typesetter.box(part)) for part in prose.parts
    )
