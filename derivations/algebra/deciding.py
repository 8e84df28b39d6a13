"""The verdict on a claim: a theorem, a counterexample, or the evidence of many points.

A theorem counts only if the claim also holds at a point that satisfies the givens.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from derivations.algebra.proving.facts import Contradiction, Line, NotFound
from derivations.algebra.proving.generalising import General, comparison_in
from derivations.algebra.proving.knowledge import Knowledge
from derivations.algebra.proving.parts import by_parts
from derivations.algebra.proving.prover import NO_PROOF, QUICK_PROOF, Prover, found_proof
from derivations.algebra.sampling.trial import Trial
from derivations.effort import at_most
from derivations.errors import DerivationError, TooLarge
from derivations.kernel import rules
from derivations.kernel.refutation import Case
from derivations.kernel.theorem import Rejected, Theorem
from derivations.terms import nodes as e
from derivations.terms.propositions import Proposition, Statement

# In operations, each a few microseconds.
_IDENTITY, _PROOF, _SIMPLIFYING = 150_000, 200_000, 400_000
_BRIEF_IDENTITY = 30_000
_TRIVIAL = Statement(e.number(0), "=", e.number(0))


class Verdict(StrEnum):
    PROVED = "proved"
    TESTED = "tested"
    WRONG = "wrong"
    ASSUMED = "assumed"
    UNREAD = "unread"


class KernelFault(AssertionError):
    """The proof and the evaluation disagree, so one of them has a bug."""


class Unsatisfiable(DerivationError):
    """The givens contradict each other."""


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    detail: str = ""
    counterexample: Case | None = None
    too_large: bool = False  # the proof or the evaluation was given up for its size
    theorem: Theorem | None = None
    lines: Sequence[Line] = ()

    def __post_init__(self) -> None:
        assert (self.verdict == Verdict.PROVED) == isinstance(self.theorem, Theorem)

    @property
    def holds(self) -> bool:
        return self.verdict in (Verdict.PROVED, Verdict.TESTED)


def judge(left: e.Expr, right: e.Expr) -> Judgement:
    """Whether left = right for all sizes, values and free indices at which both are defined."""
    return decide(Statement(left, "=", right))


def decide(claim: Proposition, givens: Sequence[Proposition] = (), explain: bool = False) -> Judgement:
    """With `explain`, a proof comes with its lines. Raises `Unsatisfiable` if no values meet the givens."""
    return decide_trial(Trial(claim, givens), explain)


def decide_trial(trial: Trial, explain: bool = False) -> Judgement:
    """As `decide`, for a trial that may have looked at its first point already."""
    claim = trial.claim
    if isinstance(claim, Statement) and claim.left.shape != claim.right.shape:
        shapes = [e.describe(side.shape) for side in claim.expressions]
        return Judgement(Verdict.WRONG, f"one side is {shapes[0]} and the other {shapes[1]}")
    try:
        return _decide(trial, explain)
    except RecursionError:
        return Judgement(Verdict.UNREAD, "the expression is nested too deeply", too_large=True)


def search(
    claim: Proposition, givens: Sequence[Proposition], operations: int = QUICK_PROOF
) -> Judgement | None:
    """A proof, with no evaluation beside it."""
    found = found_proof(claim, givens, operations)
    return Judgement(Verdict.PROVED, theorem=found.theorem, lines=found.lines) if found else None


def simplest(expr: e.Expr, givens: Sequence[Proposition]) -> Judgement:
    """Simplify under the givens, and prove that the result equals the expression."""
    try:
        with at_most(_SIMPLIFYING):
            theorem, lines = Prover(givens, [expr], keeps_names=False).simplify(expr)
    except (NotFound, Rejected):
        theorem, lines = rules.combine(Statement(expr, "=", expr), cancel=False), []
    except Contradiction:
        raise DerivationError("the expression is nowhere defined, given the givens") from None
    trial = Trial(theorem.conclusion, givens)
    if (case := trial.first) is None and trial.is_thorough:
        raise DerivationError("no point was found at which the expression is defined")
    if case and case.holds is False and not trial.has_stand_ins:
        raise KernelFault(f"a proved claim fails: {case}")
    return Judgement(Verdict.PROVED, theorem=theorem, lines=lines)


def require_satisfiable(givens: Sequence[Proposition]) -> None:
    trial = Trial(_TRIVIAL, givens)
    if not givens or trial.first:
        return
    try:
        with at_most(QUICK_PROOF):
            Knowledge(givens, []).saturate()
    except Contradiction:
        raise Unsatisfiable("the givens contradict each other") from None
    except NO_PROOF:
        pass
    if trial.is_thorough:
        raise Unsatisfiable(
            "the givens seem to contradict each other: no sizes and values were found that satisfy them all"
        )


def _decide(trial: Trial, explain: bool) -> Judgement:
    first = trial.first
    if first is None and trial.is_brief:  # no proof would count, and a step does not wait to learn why
        where = "the hypotheses hold" if trial.model.constraints else "both sides are defined"
        why = f"no point was found at which {where}" if trial.is_thorough else trial.obstacle
        return Judgement(Verdict.UNREAD, why, too_large=trial.too_large and not trial.is_thorough)
    if first is None:
        require_satisfiable(trial.givens)
    if first is None and trial.is_thorough:
        return Judgement(Verdict.UNREAD, "no point was found at which both sides are defined")
    is_refuted = first is not None and first.holds is False and not trial.has_stand_ins
    proof, too_large = None, False
    # A false claim has no proof, so only the normal form, which is quick, is held against the evaluation.
    if explain and not is_refuted:
        proof = search(trial.claim, trial.givens, _PROOF)
    if not proof and not (is_refuted and (explain or trial.givens)):
        try:
            proof = _unexplained_proof(trial, may_search=not (explain or is_refuted))
        except TooLarge:
            too_large = True
    if proof and is_refuted:
        raise KernelFault(f"a proved claim fails: {first}")
    if proof and (first or (explain and _are_met(trial))):
        return proof
    if first is None:
        return Judgement(Verdict.UNREAD, trial.obstacle, too_large=trial.too_large)
    failure = trial.smallest(first) if is_refuted else trial.failure()
    if failure:
        return Judgement(Verdict.WRONG, "the two sides differ", failure)
    if doubt := trial.doubt():
        return Judgement(Verdict.UNREAD, doubt, too_large=too_large or trial.too_large)
    return Judgement(Verdict.TESTED, too_large=too_large)


def _are_met(trial: Trial) -> bool:
    """Whether some point meets the givens, where the claim itself could not be evaluated."""
    return not trial.model.constraints or bool(Trial(_TRIVIAL, trial.givens, brief=True).first)


def _unexplained_proof(trial: Trial, may_search: bool) -> Judgement | None:
    general = General(trial.claim, trial.givens)
    claim, givens = general.claim, general.givens
    proof = _by_form(claim, givens, _BRIEF_IDENTITY if trial.is_brief else _IDENTITY)
    if may_search and not proof and isinstance(claim, Statement) and (comparison := comparison_in(claim)):
        from derivations.algebra.proving.optima import by_tangent  # it loads SymPy

        theorem = by_tangent(claim, comparison, givens)
        proof = Judgement(Verdict.PROVED, theorem=theorem) if theorem else None
    if may_search and not proof:
        proof = search(claim, givens, _PROOF // trial.share if givens else QUICK_PROOF)
    if not (proof and proof.theorem and general.sums):
        return proof
    theorem = general.applied(proof.theorem)
    return (
        Judgement(Verdict.PROVED, theorem=theorem) if theorem.establishes(trial.claim, trial.givens) else None
    )


def _by_form(claim: Proposition, givens: Sequence[Proposition], operations: int) -> Judgement | None:
    """An identity by the normal form, or an inequality by the signs of its parts."""
    if not isinstance(claim, Statement):
        return None
    try:
        with at_most(operations):
            theorem = by_parts(claim, givens)
    except Rejected:
        return None
    return Judgement(Verdict.PROVED, theorem=theorem)
