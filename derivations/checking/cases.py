"""Equations that fail on purpose: questions, the rows of a system, two roots, the cases w > 0 and w < 0."""

from collections.abc import Sequence
from itertools import product

from derivations.algebra.deciding import Verdict
from derivations.checking.policy import Finding, unread
from derivations.checking.record import Record
from derivations.reading.latex.statements import EQUALS, Chain

_NEAR = 400  # characters
_RECENT = 16  # formulas


def excuse_for(chain: Chain, chains: Sequence[Chain], record: Record) -> Finding | None:
    """An equation that fails is no mistake where the text does not claim that it holds."""
    if record.prose.is_posed(chain.formula):
        return unread("it does not hold in general", "the text poses it, and may not claim it")
    position = chains.index(chain)
    if _is_another_case(chain, chains[max(position - _RECENT, 0) : position], record):
        message = "it differs from the equation before, and may be another case"
        return unread(message, "it may be one of several cases", 'bring it in with "let" or "suppose"')
    return None


def _is_another_case(chain: Chain, earlier: Sequence[Chain], record: Record) -> bool:
    """Whether it is a sibling of an earlier equation, as x = −2 is of x = 2, and is not said to follow."""
    recent = [other for other in earlier if len(other.sides) > 1]
    twins = [at for at, other in enumerate(recent) if _is_twin(chain, other, record)]
    if not twins:
        return False
    before, twin, between = recent[: twins[-1]], recent[twins[-1]], recent[twins[-1] + 1 :]
    if any(_are_two_cases(*pair) for pair in product(before, between)):
        return True
    is_next = chain.formula.start - twin.formula.end < _NEAR and all(map(_is_remark, between))
    if chain.implied or not is_next:
        return False
    since, prose = twin.formula.start, record.prose
    if between or not prose.goes_on(since, chain.formula):
        return True
    is_solving = any(fact.is_stationarity and fact.at >= since for fact in record.facts.recent())
    return prose.is_listed(since, chain.formula) and not is_solving


def _is_remark(chain: Chain) -> bool:
    return chain.aside or not chain.formula.display


def _are_two_cases(first: Chain, second: Chain) -> bool:
    """Whether the two are remarks that put one name on different sides of one bound."""
    (name, one), (same, other) = first.sides[:2], second.sides[:2]
    is_alike = name.tree is not None and name.tree == same.tree and one.tree == other.tree
    return is_alike and one.sign != other.sign and _is_remark(first) and _is_remark(second)


def _is_twin(chain: Chain, other: Chain, record: Record) -> bool:
    """Whether `other` is an equation but no identity, with the same letters in the same places."""
    finding = record.findings.get(other.sides[1])
    if not finding or other.sides[1].sign not in EQUALS or other.formula.display != chain.formula.display:
        return False
    is_deduced = bool(finding.trial and finding.trial.is_deduction)
    if finding.verdict is Verdict.WRONG or (finding.holds and not is_deduced):
        return False
    new, old = ([side.tree for side in one.sides[:2] if side.tree] for one in (chain, other))
    if [tree.mentions for tree in new] != [tree.mentions for tree in old]:
        return False
    # With one unknown, 2x = 4 and then x = 3 is a solution gone wrong.
    return len(record.unknowns(new)) != 1 or [tree.leaves for tree in new] == [tree.leaves for tree in old]
