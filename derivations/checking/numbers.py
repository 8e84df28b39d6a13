"""Claims between plain numbers, which people round, give per cent, and take logarithms of in any base."""

from math import isclose

from derivations.algebra.deciding import Verdict
from derivations.checking.evidence import Evidence
from derivations.checking.policy import CHANGED, Finding, unread

_LOOSE = "the numbers are not exact"


def between_numbers(evidence: Evidence) -> Finding | None:
    """None where the claim has symbols, or is to be judged as any other."""
    trial = evidence.last_failure
    case = trial and trial.failure
    if not trial or not case or case.point.values or case.point.sizes or not trial.left.is_scalar:
        return None
    try:
        left, right = (float(side.entries()[0]) for side in (case.left, case.right))
    except OverflowError:
        return None
    sides = evidence.claim.left, evidence.claim.right
    nodes = [node for tree in sides for node in tree.nodes]
    places = [
        len(node.text.partition(".")[2]) for node in nodes if node.kind == "number" and "." in node.text
    ]
    results = [tree.core.text for tree in sides if tree.core.kind == "number"]
    shown = [len(text.partition(".")[2]) for text in results] or places
    if places and abs(left - right) <= 10.0 ** -max(shown):
        return Finding(Verdict.TESTED, "the two sides are equal to the digits shown")
    if any(node.kind == "function" and node.text == "log" and not node.name.marks for node in nodes):
        return unread("it does not hold for the natural logarithm", _LOOSE, r"give the base, as in \log_2")
    if results and left and any(isclose(right / left, ratio, rel_tol=0.02) for ratio in (100, 0.01)):
        return unread("it holds if one side is per cent", _LOOSE, r"write \% after it")
    if not places:
        is_rounded = isclose(left, right, rel_tol=0.005) and not (left.is_integer() and right.is_integer())
        return unread("the two sides are nearly equal", _LOOSE, r"write \approx") if is_rounded else None
    is_far = not isclose(left, right, rel_tol=0.02 if any("." in text for text in results) else 0.2)
    if is_far and len(places) == 1 and not trial.reading.notes.definitions:
        return Finding(Verdict.WRONG, CHANGED, trial)
    return None
