"""Findings as steps of a report: their place in the source, and their evidence in words."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from flint import fmpq_mat

from derivations.algebra.deciding import Verdict
from derivations.checking.argument import Argument
from derivations.checking.policy import Finding
from derivations.checking.report import Step
from derivations.kernel.evaluation.values import Numbers
from derivations.kernel.refutation import Case
from derivations.reading.documents.formulas import Document
from derivations.reading.latex.declarations import declarations_of
from derivations.reading.latex.definitions import Context
from derivations.reading.latex.prose import Prose
from derivations.reading.latex.statements import Side, chains_of
from derivations.terms import nodes as e
from derivations.terms.traversal import symbols

_MARGIN = 50
_LEADING_SPACE = re.compile(r"(?:[\s&~]|\{\}|\\[,;:! \\]|\\q?quad\b)*")


def _array(value: Numbers, shape: e.Shape | None = None) -> str:
    cells = [
        str(x) if isinstance(value, fmpq_mat) and len(str(x)) < 8 else f"{float(x):.5g}"
        for x in value.entries()
    ]
    if shape == e.SCALAR or (shape is None and len(cells) == 1):
        return cells[0]
    width = value.ncols()
    if shape[1] == 1 if shape else width == 1:
        return f"[{', '.join(cells)}]"
    return "[" + ", ".join(f"[{', '.join(cells[k : k + width])}]" for k in range(0, len(cells), width)) + "]"


def _counterexample(case: Case, is_identity: bool) -> str:
    point = case.point
    values = {**point.values, **case.outcome}
    given = [f"{symbol.name} = {_array(value, symbol.shape)}" for symbol, value in values.items()]
    shown = {dim for symbol in values for dim in symbol.shape}
    given += [f"{dim} = {size}" for dim, size in point.sizes.items() if dim not in shown]
    given += [f"{index.name} = {position + 1}" for index, position in point.positions.items()]
    left, right = _array(case.left), _array(case.right)
    sides = (
        f"the side before gives {left}, this one {right}"
        if is_identity and case.statement.relation == "="
        else f"it would need {left} {case.statement.relation} {right}"
    )
    return f"{', '.join(given)}: {sides}" if given else sides


def _step(document: Document, side: Side, finding: Finding) -> Step:
    assert side.relation
    text, trial = document.visible, finding.trial
    space = _LEADING_SPACE.match(text, side.relation.end)
    start = min(
        space.end() if space else side.relation.end, side.tokens[0].at if side.tokens else side.relation.at
    )
    place = document.place(start)
    uses = tuple(dict.fromkeys(map(document.place, finding.uses)))
    if finding.verdict is not Verdict.WRONG:
        return Step(
            *place, finding.verdict, finding.message, uses=uses, cause=finding.cause, remedy=finding.remedy
        )
    spot = finding.edit.at if finding.edit else finding.spot or start
    before = text[max(spot - _MARGIN, 0) : spot].rpartition("\n")[2].lstrip()
    source = before + text[spot : spot + _MARGIN].partition("\n")[0]
    repair = ""
    if finding.edit:
        line = document.place(spot).line
        repair = f"{finding.edit.words}{'' if line == place.line else f', on line {line},'} the step holds"
    case = trial and (trial.judgement.counterexample or trial.failure)
    example = _counterexample(case, not trial.is_deduction) if trial and case else ""
    shown = "".join(character if character.isprintable() else " " for character in source)
    return Step(*place, finding.verdict, finding.message, repair, example, (shown, len(before)), uses)


def _inferred(findings: Iterable[Finding]) -> list[str]:
    """Each symbol's usual shape and traits, with symbols that are alike listed together; then conventions."""
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    conventions: dict[str, None] = {}
    for trial in filter(None, (finding.trial for finding in findings)):
        conventions |= dict.fromkeys(trial.reading.notes.conventions)
        for symbol in symbols(trial.left, trial.right):
            if "…" not in symbol.name:
                shape = "scalar" if symbol.is_scalar else e.describe(symbol.shape)
                uses[symbol.name.rstrip("'")][" ".join((shape, *sorted(symbol.traits)))] += 1
    alike: dict[str, list[str]] = defaultdict(list)
    for name, shapes in uses.items():
        alike[shapes.most_common(1)[0][0]].append(name)
    return [*(f"{', '.join(names)}: {shape}" for shape, names in alike.items()), *conventions]


def steps_of(document: Document, shapes: Mapping[str, Sequence[str | int]]) -> tuple[list[Step], list[str]]:
    """A document's steps in their order, and what they were read with."""

    def line(offset: int) -> str:
        place = document.place(offset)
        return f"line {place.line}" + ("" if place.cell is None else f" of cell {place.cell}")

    chains, prose = chains_of(document), Prose(document)
    declarations = declarations_of(document, prose, chains)
    declarations.force(shapes)
    trees = [side.tree for chain in chains for side in chain.sides if side.tree]
    lefts = (chain.sides[0].tree for chain in chains if chain.after(0))
    heads = {str(left.name) for left in lefts if left and left.kind == "name"}
    findings = Argument(Context(prose, declarations, trees, heads), chains, line).follow()
    sides = sorted(findings, key=lambda side: side.relation.at if side.relation else 0)
    return [_step(document, side, findings[side]) for side in sides], _inferred(findings.values())
