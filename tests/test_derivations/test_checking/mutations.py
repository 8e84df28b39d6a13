"""Single slips, planted in the steps of our own derivations. The kernel says which alter the value."""

from dataclasses import replace

from derivations.algebra.deciding import Verdict
from derivations.errors import ShapeError
from derivations.terms import nodes as e
from derivations.terms.propositions import Statement
from derivations.terms.traversal import children, rebuild
from tests.test_derivations.verdicts import refute


def _here(expr):
    match expr:
        case e.Neg(arg):
            yield arg
        case e.Number(value) if value:
            yield e.Number(value + 1)
        case e.Transpose(arg):
            yield arg
        case e.Add(terms):
            for k, term in enumerate(terms):
                if not isinstance(term, e.Neg):
                    yield e.Add((*terms[:k], e.Neg(term), *terms[k + 1 :]))


def variants(expr):
    """The expression with one sign, number or transpose changed, where the shapes still fit."""
    yield from _here(expr)
    if isinstance(expr, e.Named | e.Entry | e.At):  # what is inside these is not printed as it stands
        return
    for position, child in enumerate(children(expr)):
        if position and isinstance(expr, e.Derivative):
            return
        for changed in variants(child):
            places = iter(range(10**6))
            try:
                yield rebuild(expr, lambda part: changed if next(places) == position else part)  # noqa: B023
            except ShapeError:
                continue


def _with(derivation, old, new):
    sections = tuple(
        replace(section, items=tuple(new if item is old else item for item in section.items))
        for section in derivation.document.sections
    )
    return replace(derivation, document=replace(derivation.document, sections=sections))


def slips(derivation):
    """Each checked step with each changed right-hand side, as (step, right)."""
    for step in derivation.steps:
        if (
            isinstance(step.claim, Statement)
            and step.claim.relation == "="
            and step.verdict != Verdict.ASSUMED
        ):
            right = step.claim.right
            for changed in (*variants(right), e.Mul((e.number(2), right))):
                if refute(right, changed):
                    yield step, changed


def planted(derivation, step, right, write):
    """The text with the slip, and the number of the line that holds it."""
    slipped = _with(
        derivation, step, replace(step, claim=replace(step.claim, right=right), verdict=Verdict.TESTED)
    )
    before, after = write(derivation).splitlines(), write(slipped).splitlines()
    line = next((k for k, pair in enumerate(zip(before, after, strict=False), 1) if pair[0] != pair[1]), None)
    return "\n".join(after), line


def catch_rate(check, derivations, write, count, random):
    """The share of `count` slips that get one report, at their line; and those that do not."""
    every = [(derivation, *slip) for derivation in derivations for slip in slips(derivation)]
    missed = []
    chosen = random.sample(every, min(count, len(every)))
    for derivation, step, right in chosen:
        text, line = planted(derivation, step, right, write)
        flagged = [found.line for found in check(text).steps if found.verdict == Verdict.WRONG]
        if flagged != [line]:
            missed.append((text.splitlines()[line - 1], line, flagged))
    return 1 - len(missed) / len(chosen), missed
