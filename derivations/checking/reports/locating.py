"""Steps set against their document: their formulas, the author's marks on them, and what gave no step."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import replace

from derivations.algebra.deciding import Verdict
from derivations.checking.reports.results import Step
from derivations.checking.reports.typesetting import is_standard
from derivations.reading.documents.formulas import Document
from derivations.reading.documents.quoting import has_relation, latex_of, step_at
from derivations.reading.documents.sources import Place

_REACH = 2000  # characters between a mark and its formula
_TEXT = re.compile(r"\S")
_PARAGRAPH_END = re.compile(r"\n[ \t]*\n|\Z")


def _explained(step: Step) -> Step:
    """A command that stopped the reading, and that LaTeX does not know either, is a macro from elsewhere."""
    commands = re.findall(r"\\[A-Za-z]+", step.summary) if step.verdict is Verdict.UNREAD else []
    if all(is_standard(command) or command not in step.formula for command in commands):
        return step
    remedy = "define it, or name the file that does, with `% !TEX root = main.tex` or --macros"
    return replace(step, cause="a macro is not defined", remedy=remedy)


class Located:
    def __init__(self, document: Document, steps: Iterable[Step]) -> None:
        self._document = document
        self._starts = [formula.start for formula in document.formulas]
        pairs = sorted(((document.offset(step.place), step) for step in steps), key=lambda pair: pair[0])
        self._offsets = [offset for offset, _ in pairs]
        self._formulas = [bisect_right(self._starts, offset) - 1 for offset in self._offsets]
        self.steps = [
            _explained(
                replace(step, formula=step.formula or step_at(document.formulas[formula].written, offset))
            )
            for (offset, step), formula in zip(pairs, self._formulas, strict=True)
        ]
        self.unmet: list[Place] = []
        for mark in document.deliberate:
            meant = [
                at for at in self._marked(mark) if self.steps[at].verdict in (Verdict.WRONG, Verdict.UNREAD)
            ]
            for at in meant:
                self.steps[at] = replace(self.steps[at], deliberate=True)
            if not meant:
                self.unmet.append(document.place(mark))

    def _between(self, start: int, end: int) -> range:
        return range(bisect_left(self._offsets, start), bisect_left(self._offsets, end))

    def _marked(self, mark: int) -> Iterable[int]:
        """After other text, a comment marks its own line; alone, the next row or the next formula."""
        visible, formulas = self._document.visible, self._document.formulas
        line = visible.rfind("\n", 0, mark) + 1
        formula = bisect_right(self._starts, mark) - 1
        if visible[line:mark].strip():
            if steps := self._between(line, mark):
                return steps
            if formula >= 0 and formulas[formula].end > line:  # such as the line of a closing $$
                return self._between(formulas[formula].start, formulas[formula].end)
        following = _TEXT.search(visible, mark, mark + _REACH)
        if not following:
            return ()
        start = following.start()
        if formula >= 0 and formulas[formula].end > mark:
            return self._between(start, visible.find("\n", start))
        paragraph = _PARAGRAPH_END.search(self._document.text, start, start + _REACH)
        assert paragraph
        for each in formulas[formula + 1 : bisect_left(self._starts, paragraph.start())]:
            steps = self._between(each.start, each.end)
            if any(self.steps[at].verdict is not Verdict.ASSUMED for at in steps):
                return steps
        return ()

    @property
    def passed_over(self) -> list[tuple[Place, str]]:
        """Displays, and relations in the text, that are neither a step nor a hypothesis that a step uses."""
        document = self._document
        used = {document.offset(place) for step in self.steps for place in step.uses if place.file}
        read = {*self._formulas, *(bisect_right(self._starts, offset) - 1 for offset in used)}
        return [
            (document.place(formula.start), latex_of(formula.written))
            for at, formula in enumerate(document.formulas)
            if at not in read and formula.tokens and (formula.display or has_relation(formula.written))
        ]
