"""Trying a claim at points: one ordinary point, many, and those at the edges."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, tee

from derivations.algebra.sampling import draws, sizes
from derivations.algebra.sampling.model import Model
from derivations.algebra.sampling.sizes import Sizes
from derivations.effort import at_most
from derivations.errors import TooLarge
from derivations.kernel.evaluation.evaluate import Point
from derivations.kernel.evaluation.gaussians import NoRule
from derivations.kernel.evaluation.values import Undefined
from derivations.kernel.refutation import Case, examine
from derivations.terms import nodes as e
from derivations.terms.propositions import Proposition, Statement
from derivations.terms.traversal import walk

Solution = Iterable[Point]  # the exact forms of one point, the simplest first

_FIRST, _GENERAL, _EDGES, _SHRINKING = 150_000, 100_000, 200_000, 40_000  # operations
_POINTS, _FEWEST_POINTS, _ATTEMPTS = 8, 3, 150
_PIECEWISE = ("abs", "sign", "sqrt")


class Trial:
    def __init__(self, claim: Proposition, givens: Sequence[Proposition]) -> None:
        self.claim, self.givens, self.model = claim, givens, Model(claim, givens)
        self.exprs = self.model.expressions
        self.has_stand_ins = bool(sizes.with_stand_ins({}, self.exprs))
        self.is_equation = isinstance(claim, Statement) and claim.relation == "="
        self.obstacle, self.too_large = "", False  # why it could not be evaluated
        self._passed, self._is_borderline = 0, False

    def first(self) -> Case | None:
        """At one ordinary point that meets the givens. Large sizes in digits have stand-ins there."""
        choices = sizes.general(self.exprs, 2 if self.givens else None)
        cases = self._cases(self._ordinary(choices, stand_ins=True), _FIRST)
        found = next((case for case in cases if case.holds is not None or self.givens), None)
        if found or not self.too_large:
            return found
        return next(self._cases(self._ordinary(sizes.compact(self.exprs), stand_ins=True), _SHRINKING), None)

    def failure(self) -> Case | None:
        """A counterexample, if one is found."""
        for choices in sizes.general(self.exprs), sizes.compact(self.exprs):
            cases = self._cases(self._ordinary(choices, stand_ins=False), _GENERAL)
            for case in islice(cases, _POINTS if self._passed < _FEWEST_POINTS else 0):
                if case.holds is False:
                    return self.smallest(case)
                self._passed += bool(case.holds)
        for case in self._cases(self._edges(simple_only=False), _EDGES, to_refute=True):
            if case.holds is False:
                return case
            self._is_borderline |= case.holds is None and not case.point.is_exact and case.statement.is_strict
        if self.has_stand_ins and self.is_equation and self._passed < _FEWEST_POINTS:
            points = self._ordinary(sizes.general(self.exprs), stand_ins=True)
            held = [case.holds for case in islice(self._cases(points, _SHRINKING), _POINTS)]
            self._passed = len(held) if all(held) else 0
        return None

    def doubt(self) -> str:
        """After `failure` has found nothing: why that is not enough to call the claim tested."""
        if max(map(sizes.degree, self.claim.expressions)) > sizes.LARGEST_DEGREE:
            self.too_large = True
            return f"more than {sizes.LARGEST_DEGREE} matrices are multiplied together"
        if self._is_borderline:
            return "the two sides meet, as nearly as can be told"
        return "too few points were found at which it could be tested" * (self._passed < _FEWEST_POINTS)

    def smallest(self, found: Case) -> Case:
        """A counterexample that a reader can check by hand, or else the one that was found."""
        cases = self._cases(self._edges(simple_only=True), _SHRINKING, to_refute=True)
        failures = (case for case in cases if case.holds is False)
        small = next(failures, found)
        return (
            small
            if small.point.is_exact
            else next((x for x in islice(failures, 8) if x.point.is_exact), small)
        )

    def _cases(
        self, solutions: Iterable[Solution], operations: int, to_refute: bool = False
    ) -> Iterator[Case]:
        """One for each solution that meets the givens, until the operations are spent."""
        remaining, left = iter(solutions), [operations]
        while True:
            try:
                with at_most(left):
                    if (solution := next(remaining, None)) is None:
                        return
                    case = self._examined(solution, to_refute)
            except (TooLarge, NoRule) as error:
                self.obstacle, self.too_large = str(error), isinstance(error, TooLarge)
                return
            if case:
                yield case

    def _examined(self, solution: Solution, to_refute: bool) -> Case | None:
        """Rounding may mend a claim, so a search for a failure goes on to the less simple forms."""
        case = None
        for point in solution:
            try:
                case = examine(self.claim, self.givens, point)
            except NoRule:
                raise
            except Undefined:
                continue
            if case.holds is False or not to_refute:
                break
        return case

    def _ordinary(self, choices: Iterator[Sizes], stand_ins: bool) -> Iterator[Solution]:
        choices, again = tee(choices)
        if not self.model.constraints:
            yield from ([point] for point in draws.general(self.model, stand_ins, islice(choices, _ATTEMPTS)))
        if self.givens:
            from derivations.algebra.sampling.edges import ordinary  # it loads NumPy

            listed = [*islice(again, 12), *sizes.small(self.exprs, 3)[:30]]
            yield from ordinary(
                self.model, (sizes.with_stand_ins(x, self.exprs) if stand_ins else x for x in listed)
            )

    def _edges(self, simple_only: bool) -> Iterator[Solution]:
        if not self.model.constraints:
            yield from ([point] for point in draws.simple(self.model))
        # An identity of smooth functions that holds at ordinary points holds at all of them.
        has_pieces = any(
            isinstance(x, e.Norm | e.Pinv) or (isinstance(x, e.Apply) and x.function in _PIECEWISE)
            for x in walk(*self.exprs)
        )
        if self.givens or (not simple_only and (has_pieces or not self.is_equation)):
            from derivations.algebra.sampling.edges import suspects

            yield from suspects(self.model, simple_only)
