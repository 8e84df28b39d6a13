"""The verdict on a claim: a theorem, a counterexample, or the evidence of many points.

A theorem counts only if the claim also holds at a point that satisfies the givens.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice

from derivations.algebra.proving.facts import Contradiction, Line, NotFound
from derivations.algebra.proving.prover import Prover
from derivations.algebra.sampling import draws, sizes
from derivations.algebra.sampling.model import Model
from derivations.effort import at_most
from derivations.errors import DerivationError, TooLarge
from derivations.kernel import rules
from derivations.kernel.evaluation.evaluate import Point
from derivations.kernel.evaluation.gaussians import NoRule
from derivations.kernel.evaluation.values import Undefined
from derivations.kernel.refutation import Case, examine
from derivations.kernel.theorem import Rejected, Theorem
from derivations.terms import nodes as e
from derivations.terms.propositions import Proposition, Statement

# In operations, each a few microseconds.
_IDENTITY, _PROOF, _WITNESS, _TESTS, _SHRINKING, _REAL_SIZES = (
    150_000,
    200_000,
    150_000,
    200_000,
    40_000,
    250_000,
)
_QUICK_PROOF, _SIMPLIFYING = 20_000, 400_000
_NO_PROOF = NotFound, Rejected, Contradiction, DerivationError
_POINTS, _FEWEST_POINTS, _ATTEMPTS = 8, 3, 150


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
    if isinstance(claim, Statement) and claim.left.shape != claim.right.shape:
        shapes = [e.describe(side.shape) for side in claim.expressions]
        return Judgement(Verdict.WRONG, f"one side is {shapes[0]} and the other {shapes[1]}")
    try:
        return _Trial(claim, givens).judgement(explain)
    except RecursionError:
        return Judgement(Verdict.UNREAD, "the expression is nested too deeply", too_large=True)


def search(
    claim: Proposition, givens: Sequence[Proposition], operations: int = _QUICK_PROOF
) -> Judgement | None:
    """A proof, with no evaluation beside it."""
    try:
        with at_most(operations):
            theorem, lines = Prover(givens, claim.expressions).prove(claim)
    except _NO_PROOF:
        return None
    return Judgement(Verdict.PROVED, theorem=theorem, lines=lines)


def witness(claim: Proposition, givens: Sequence[Proposition]) -> Case | None:
    """The claim at one ordinary point that satisfies the givens."""
    return _Trial(claim, givens).first()


def simplest(expr: e.Expr, givens: Sequence[Proposition]) -> Judgement:
    """That the expression equals its simplest form."""
    try:
        with at_most(_SIMPLIFYING):
            theorem, lines = Prover(givens, [expr], keeps_names=False).simplify(expr)
    except (NotFound, Rejected):
        theorem, lines = rules.combine(Statement(expr, "=", expr), cancel=False), []
    except Contradiction:
        raise DerivationError("the expression is nowhere defined, given the givens") from None
    trial = _Trial(theorem.conclusion, givens)
    if (case := trial.first()) is None and not trial.obstacle:
        raise DerivationError("no point was found at which the expression is defined")
    if case and case.holds is False and not trial.has_stand_ins:
        raise KernelFault(f"a proved claim fails: {case}")
    return Judgement(Verdict.PROVED, theorem=theorem, lines=lines)


def require_satisfiable(givens: Sequence[Proposition]) -> None:
    trivial = Statement(e.number(0), "=", e.number(0))
    trial = _Trial(trivial, givens)
    if not trial.first() and not trial.obstacle:
        raise Unsatisfiable(
            "the givens seem to contradict each other: no sizes and values were found that satisfy them all"
        )


class _Trial:
    def __init__(self, claim: Proposition, givens: Sequence[Proposition]) -> None:
        self.claim, self.givens, self.model = claim, givens, Model(claim, givens)
        self.has_stand_ins = bool(sizes.with_stand_ins({}, self.model.expressions))
        self.obstacle, self.too_large = "", False  # why it could not be evaluated

    def _cases(self, solutions: Iterable[Iterable[Point]], operations: int) -> Iterator[Case]:
        """For each solution, the first of its exact forms that meets the givens and gives an answer."""
        remaining = iter(solutions)
        left = [operations]
        while True:
            try:
                with at_most(left):
                    if (forms := next(remaining, None)) is None:
                        return
                    case = self._examined(forms)
            except (TooLarge, NoRule) as error:
                self.obstacle, self.too_large = str(error), isinstance(error, TooLarge)
                return
            if case:
                yield case

    def _examined(self, forms: Iterable[Point]) -> Case | None:
        cases = []
        for point in forms:
            try:
                cases.append(examine(self.claim, self.givens, point))
            except NoRule:
                raise
            except Undefined:
                continue
            if cases[-1].holds is False or not self.is_hunting:
                break
        return cases[-1] if cases else None

    is_hunting = False

    def _general(self, least: int | None = None, stand_ins: bool = True) -> Iterator[Iterable[Point]]:
        model = self.model
        if not model.constraints:
            yield from ([point] for point in islice(draws.general(model, stand_ins, least), _ATTEMPTS))
            if not self.givens:
                return
        from derivations.algebra.sampling.edges import ordinary  # it loads NumPy

        choices = [
            *islice(sizes.general(model.expressions, least), 12),
            *sizes.small(model.expressions, 3)[:30],
        ]
        yield from ordinary(
            model, (sizes.with_stand_ins(x, model.expressions) if stand_ins else x for x in choices)
        )

    def first(self) -> Case | None:
        cases = self._cases(self._general(2 if self.givens else None), _WITNESS)
        return next((case for case in cases if case.holds is not None or self.givens), None)

    def _proved(self, explain: bool) -> Judgement | None:
        claim = self.claim
        if isinstance(claim, Statement) and not explain:
            try:
                with at_most(_IDENTITY):
                    return Judgement(
                        Verdict.PROVED,
                        theorem=rules.combine(claim) if claim.relation == "=" else rules.by_signs(claim),
                    )
            except Rejected:
                pass
            except TooLarge:
                self.too_large = True
                return None
        found = search(claim, self.givens, _PROOF if explain or self.givens else _QUICK_PROOF)
        return self._proved(False) if explain and not found and not self.givens else found

    def judgement(self, explain: bool) -> Judgement:
        first = self.first()
        if first is None and not self.obstacle:
            if self.givens:
                require_satisfiable(self.givens)
            return Judgement(Verdict.UNREAD, "no point was found at which both sides are defined")
        is_refuted = first is not None and first.holds is False and not self.has_stand_ins
        # A false claim has no proof, so only the normal form, which is quick, is held against the evaluation.
        proof = None if is_refuted and (self.givens or explain) else self._proved(explain)
        if proof and is_refuted:
            raise KernelFault(f"a proved claim fails: {first}")
        if proof and (first or explain):
            return proof
        if first is None:
            return Judgement(Verdict.UNREAD, self.obstacle, too_large=self.too_large)
        return self._wrong(first) if is_refuted else self._tested()

    def _edges(self, simple_only: bool) -> Iterator[Iterable[Point]]:
        model = self.model
        yield from ([point] for point in (() if model.constraints else draws.simple(model)))
        is_identity = isinstance(self.claim, Statement) and self.claim.relation == "="
        if self.givens or not (is_identity or simple_only):
            from derivations.algebra.sampling.edges import suspects

            yield from suspects(model, simple_only)

    def _wrong(self, found: Case) -> Judgement:
        self.is_hunting = True
        failures = (case for case in self._cases(self._edges(True), _SHRINKING) if case.holds is False)
        small = list(islice(failures, 1))
        if small and not small[0].point.is_exact:
            small[:0] = islice((case for case in islice(failures, 8) if case.point.is_exact), 1)
        return Judgement(Verdict.WRONG, "the two sides differ", next(iter(small), found))

    def _tested(self) -> Judgement:
        too_large, passed, in_doubt = self.too_large, 0, False
        general = islice(self._cases(self._general(stand_ins=False), _REAL_SIZES), _POINTS)
        for case in general:
            if case.holds is False:
                return self._wrong(case)
            passed += bool(case.holds)
        self.is_hunting, self.obstacle = True, ""
        for case in self._cases(self._edges(False), _TESTS):
            if case.holds is False:
                return Judgement(Verdict.WRONG, "the two sides differ", case)
            in_doubt |= case.holds is None and not case.point.is_exact and case.statement.is_strict
        self.is_hunting = False
        is_identity = isinstance(self.claim, Statement) and self.claim.relation == "="
        if self.has_stand_ins and passed < _FEWEST_POINTS and is_identity:
            cases = list(islice(self._cases(self._general(), _TESTS), _POINTS))
            passed = len(cases) if all(case.holds for case in cases) else 0
        if max(map(sizes.degree, self.claim.expressions)) > sizes.LARGEST_DEGREE:
            return Judgement(
                Verdict.UNREAD,
                f"more than {sizes.LARGEST_DEGREE} matrices are multiplied together",
                too_large=True,
            )
        if in_doubt:
            return Judgement(Verdict.UNREAD, "the two sides meet, as nearly as can be told")
        if passed < _FEWEST_POINTS:
            return Judgement(
                Verdict.UNREAD,
                "too few points were found at which it could be tested",
                too_large=self.too_large,
            )
        return Judgement(Verdict.TESTED, too_large=too_large)
