"""Verdicts. A proof by normal form counts only when exact evaluation agrees with it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice

from flint import arb, arb_mat, ctx, fmpq_mat

from derivations.effort import at_most
from derivations.errors import TooLarge
from derivations.kernel.evaluation.evaluate import PRECISION, Point, Undefined, evaluate
from derivations.kernel.evaluation.points import LARGEST_DEGREE, degree, sample_points, small_points
from derivations.kernel.evaluation.values import Numbers
from derivations.kernel.normal_form.forms import are_equal
from derivations.kernel.normal_form.polynomials import Unsupported
from derivations.kernel.signs import NOT_NEGATIVE, POSITIVE, entry_signs
from derivations.terms.nodes import Expr, Mul, Zero, describe

MOST_PROOF_OPERATIONS = 150_000
_EQUALITY_POINTS = 7
_SIGN_POINTS = 40  # an inequality can fail on a small part of its domain, unlike an identity
_ATTEMPTS = 150

Equation = tuple[Expr, Expr]
# Whether two values are in the claimed relation; None when the balls are too wide to tell.
Relation = Callable[[Numbers, Numbers], bool | None]


class Verdict(StrEnum):
    PROVED = "proved"
    TESTED = "tested"
    WRONG = "wrong"
    ASSUMED = "assumed"
    UNREAD = "unread"


class KernelFault(AssertionError):
    """The proof and the evaluation disagree, so one of them has a bug."""


@dataclass(frozen=True)
class Counterexample:
    point: Point
    left: Numbers
    right: Numbers


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    detail: str = ""
    counterexample: Counterexample | None = None
    too_large: bool = False  # the proof or the evaluation was given up for its size

    @property
    def holds(self) -> bool:
        return self.verdict in (Verdict.PROVED, Verdict.TESTED)


def judge(left: Expr, right: Expr) -> Judgement:
    """Whether left = right for all sizes, values and free indices at which both are defined."""
    if left.shape != right.shape:
        return Judgement(
            Verdict.WRONG, f"one side is {describe(left.shape)} and the other {describe(right.shape)}"
        )

    def prove() -> bool:
        with at_most(MOST_PROOF_OPERATIONS):
            return are_equal(left, right)

    return _decide(left, right, _equal, prove, _EQUALITY_POINTS)


def judge_sign(expr: Expr, strict: bool) -> Judgement:
    """Whether every entry is positive (`strict`), or is not negative."""

    def above(value: Numbers, _: Numbers) -> bool | None:
        entries = value.entries()
        if any(entry <= 0 if strict else entry < 0 for entry in entries):
            return False
        return all(entry > 0 if strict else entry >= 0 for entry in entries) or None

    allowed = POSITIVE if strict else NOT_NEGATIVE
    return _decide(expr, Zero(expr.shape), above, lambda: entry_signs(expr) <= allowed, _SIGN_POINTS)


def follows(
    premise: Equation, conclusion: Equation, before: Expr | None = None, after: Expr | None = None
) -> Judgement:
    """Whether the conclusion is the premise, multiplied by `before` and `after`, with terms moved across."""
    factors = tuple(factor for factor in (before, premise[0] - premise[1], after) if factor is not None)
    return judge(Mul(factors), conclusion[0] - conclusion[1])


def refute(left: Expr, right: Expr) -> bool:
    """One evaluation: True if the two surely differ."""
    if left.shape != right.shape:
        return True
    try:
        first = next(_outcomes(left, right, _equal, islice(sample_points(left, right), 12)), None)
    except TooLarge:
        return False
    return first is not None and not first[0]


def _decide(left: Expr, right: Expr, relation: Relation, prove: Callable[[], bool], points: int) -> Judgement:
    try:
        outcomes = _outcomes(left, right, relation, islice(sample_points(left, right), _ATTEMPTS))
        seen = list(islice(outcomes, 1))
        if not seen:
            return Judgement(Verdict.UNREAD, "no point was found at which both sides are defined")
        too_large = False
        try:
            if prove():
                if not seen[0][0]:
                    raise KernelFault(
                        f"a proved relation fails at {seen[0][1].point}: {left} against {right}"
                    )
                return Judgement(Verdict.PROVED)
        except Unsupported:
            pass
        except TooLarge:
            too_large = True
        while seen[-1][0] and len(seen) < points and (outcome := next(outcomes, None)):
            seen.append(outcome)
        if not seen[-1][0]:
            small = (
                case
                for holds, case in _outcomes(left, right, relation, small_points(left, right))
                if not holds
            )
            return Judgement(Verdict.WRONG, "the two sides differ", next(small, seen[-1][1]))
        if max(degree(left), degree(right)) > LARGEST_DEGREE:
            raise TooLarge(f"more than {LARGEST_DEGREE} matrices are multiplied together")
    except TooLarge as error:
        return Judgement(Verdict.UNREAD, str(error), too_large=True)
    except RecursionError:
        return Judgement(Verdict.UNREAD, "the expression is nested too deeply", too_large=True)
    if len(seen) < _EQUALITY_POINTS // 2:
        return Judgement(Verdict.UNREAD, "too few points were found at which both sides are defined")
    return Judgement(Verdict.TESTED, too_large=too_large)


def _outcomes(
    left: Expr, right: Expr, relation: Relation, points: Iterable[Point]
) -> Iterator[tuple[bool, Counterexample]]:
    for point in points:
        try:
            case = Counterexample(point, evaluate(left, point), evaluate(right, point))
        except Undefined:
            continue
        holds = relation(case.left, case.right)
        if holds is not None:
            yield holds, case


def _equal(left: Numbers, right: Numbers) -> bool | None:
    if isinstance(left, fmpq_mat) and isinstance(right, fmpq_mat):
        return bool(left == right)
    with ctx.workprec(PRECISION):
        gaps = (arb_mat(left) - arb_mat(right)).entries()
        if any(gap > 0 or gap < 0 for gap in gaps):
            return False
        scale = 1 + sum(abs(entry).lower() for entry in arb_mat(left).entries())
        return all(gap.rad() < scale * arb(2) ** -100 for gap in gaps) or None
