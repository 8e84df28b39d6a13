"""Findings as steps of a report: their place in the source, and their evidence in words."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from flint import fmpq_mat

from derivations.algebra.deciding import Verdict
from derivations.checking.findings import Finding
from derivations.checking.report import Step
from derivations.kernel.evaluation.values import Numbers
from derivations.kernel.refutation import Case
from derivations.reading.documents.formulas import Document
from derivations.reading.latex.statements import Side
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
    given = [f"{symbol.name} = {_array(value, symbol.shape)}" for symbol, value in point.values.items()]
    shown = {dim for symbol in point.values for dim in symbol.shape}
    given += [f"{dim} = {size}" for dim, size in point.sizes.items() if dim not in shown]
    given += [f"{index.name} = {position + 1}" for index, position in point.positions.items()]
    left, right = _array(case.left), _array(case.right)
    values = (
        f"the side before gives {left}, this one {right}"
        if is_identity
        else f"it would need {left} = {right}"
    )
    return f"{', '.join(given)}: {values}" if given else values


def step_of(document: Document, side: Side, finding: Finding) -> Step:
    assert side.relation
    text = document.visible
    space = _LEADING_SPACE.match(text, side.relation.end)
    start = min(
        space.end() if space else side.relation.end, side.tokens[0].at if side.tokens else side.relation.at
    )
    place = document.place(start)
    if finding.verdict is not Verdict.WRONG:
        return Step(*place, finding.verdict, finding.message)
    spot = finding.edit.at if finding.edit else start
    before = text[max(spot - _MARGIN, 0) : spot].rpartition("\n")[2].lstrip()
    source = before + text[spot : spot + _MARGIN].partition("\n")[0]
    repair = ""
    if finding.edit:
        line = document.place(spot).line
        repair = f"{finding.edit.words}{'' if line == place.line else f', on line {line},'} the step holds"
    case = _counterexample(finding.counterexample, finding.is_identity) if finding.counterexample else ""
    shown = "".join(character if character.isprintable() else " " for character in source)
    return Step(*place, finding.verdict, finding.message, repair, case, (shown, len(before)))


def inferred(findings: Iterable[Finding]) -> list[str]:
    """Each symbol's usual shape and traits, with symbols that are alike listed together."""
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    for finding in findings:
        for symbol in symbols(*finding.reading.expressions) if finding.reading else ():
            if "(" not in symbol.name:
                shape = "scalar" if symbol.is_scalar else e.describe(symbol.shape)
                uses[symbol.name.rstrip("'")][" ".join((shape, *sorted(symbol.traits)))] += 1
    alike: dict[str, list[str]] = defaultdict(list)
    for name, shapes in uses.items():
        alike[shapes.most_common(1)[0][0]].append(name)
    return [f"{', '.join(names)}: {shape}" for shape, names in alike.items()]
