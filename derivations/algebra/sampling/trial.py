"""Trying a claim at points: one ordinary point, many, and those at the edges."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain, islice, tee
from typing import TYPE_CHECKING

from derivations.algebra.sampling import draws, sizes
from derivations.algebra.sampling.affine import Equations
from derivations.algebra.sampling.model import Model
from derivations.algebra.sampling.sizes import Sizes
from derivations.effort import at_most
from derivations.errors import TooLarge
from derivations.kernel.evaluation.evaluate import Point
from derivations.kernel.evaluation.gaussians import NoRule
from derivations.kernel.evaluation.values import Undefined
from derivations.kernel.refutation import Case, examine
from derivations.kernel.signs import POSITIVE, entry_signs
from derivations.terms import nodes as e
from derivations.terms.propositions import Proposition, Statement

if TYPE_CHECKING:
    from derivations.algebra.sampling.edges import Edges

Solution = Iterable[Point]  # the exact forms of one point, the simplest first

_FIRST, _GENERAL, _EDGES, _SHRINKING = 150_000, 100_000, 200_000, 40_000  # operations
_REAL = 300_000  # for sizes in digits
_POINTS, _FEWEST_POINTS, _FEWEST_SIZES, _ATTEMPTS = 8, 3, 4, 150
_ORDERS = 4  # the first points, which have the sizes in each kind of order; later ones vary signs and scales
_LEAST_BRIEF_SIZE = 3  # sizes then reach 5, and what holds only up to there is too long for a written step


@lru_cache(maxsize=4096)
def _has_pieces(expr: e.Expr) -> bool:
    """Whether it may follow one formula here and another there, as √(x²) does."""
    match expr:
        case e.Pow(e.Norm(2, arg), exponent) if e.constant(exponent) == 2:
            return _has_pieces(arg)
        case e.Norm() | e.Pinv() | e.Apply("abs" | "sign"):
            return True
        case e.Apply("sqrt", base) if entry_signs(base) != POSITIVE:
            return True
        case e.Pow(base, power) | e.ElementPow(base, power) if not e.is_whole(power):
            if entry_signs(base) != POSITIVE:
                return True
    return any(map(_has_pieces, expr.children))


def _is_borderline(case: Case) -> bool:
    """Whether the sides of a strict inequality all but meet at ordinary values, as at an irrational root."""
    if case.statement.relation not in "<>":
        return case.holds is None and case.statement.is_strict and not case.point.is_exact
    values = [
        abs(float(x))
        for each in (case.point.values, *case.point.outcomes)
        for a in each.values()
        for x in a.entries()
    ]
    gaps = (abs(float(a) - float(b)) for a, b in zip(case.left.entries(), case.right.entries(), strict=True))
    return all(0.01 < value < 10 for value in values if value) and min(gaps) < 1e-13


class Trial:
    """With `brief`, as for one of a document's many steps, each search is shorter."""

    def __init__(self, claim: Proposition, givens: Sequence[Proposition], brief: bool = False) -> None:
        self.claim, self.givens, self.model = claim, givens, Model(claim, givens)
        self.is_brief = brief
        self.share = 8 if brief else 1  # it does one part in so many of the usual search
        self.exprs, self.special = self.model.expressions, self.model.special_case()
        self.has_stand_ins = bool(sizes.with_stand_ins({}, self.exprs))
        self.is_equation = isinstance(claim, Statement) and claim.relation == "="
        self.obstacle, self.too_large = "", False  # why it could not be evaluated
        self._passed, self._is_borderline = 0, False

    @cached_property
    def first(self) -> Case | None:
        """At one ordinary point that meets the givens. Large sizes in digits have stand-ins there."""
        if found := self._special(stand_ins=True):
            return found
        choices = sizes.general(self.exprs, 2 if self.givens or self.is_brief else None)
        cases = self._cases(self._ordinary(choices, stand_ins=True), _FIRST // min(self.share, 3))
        found = next((case for case in cases if case.holds is not None or self.givens), None)
        if found or not self.too_large:
            return found
        if self.is_brief and self.givens and self.edges.searched:
            return None  # where a search has run to its end, size was not the obstacle
        return next(self._cases(self._ordinary(sizes.compact(self.exprs), stand_ins=True), _SHRINKING), None)

    def _special(self, stand_ins: bool) -> Case | None:
        if self.special is None:
            return None
        points = draws.general(self.special, stand_ins, islice(sizes.general(self.exprs, 2), 4))
        found = next(self._cases(([point] for point in points), _GENERAL if stand_ins else _REAL), None)
        self.obstacle, self.too_large = "", False
        return found

    @cached_property
    def edges(self) -> Edges:
        from derivations.algebra.sampling.edges import Edges  # it loads NumPy

        return Edges(self.model)

    @property
    def is_thorough(self) -> bool:
        """After `first` has found nothing: whether it looked long enough to say that there is none."""
        return not self.obstacle or (
            self.too_large and bool(self.givens) and self.edges.searched >= _FEWEST_SIZES
        )

    def failure(self) -> Case | None:
        """A counterexample, if one is found."""
        if self.has_stand_ins and (found := self._special(stand_ins=False)) and found.holds is False:
            return found
        least = _LEAST_BRIEF_SIZE if self.is_brief else None
        count = _ORDERS if self._is_brief_and_smooth else _POINTS
        for choices in sizes.general(self.exprs, least), sizes.compact(self.exprs):
            cases = self._cases(
                self._ordinary(choices, stand_ins=False), _REAL if self.has_stand_ins else _GENERAL
            )
            for case in islice(cases, count if self._passed < _FEWEST_POINTS else 0):
                if case.holds is False:
                    return case if self.has_stand_ins else self.smallest(case)
                self._passed += bool(case.holds)
        for case in self._cases(self._edges(simple_only=False), _EDGES // self.share, to_refute=True):
            if case.holds is False:
                return case
            self._is_borderline |= _is_borderline(case)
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
        if self._passed < _FEWEST_POINTS:
            return "too few points were found at which it could be tested"
        return ""

    def smallest(self, found: Case) -> Case:
        """A counterexample that a reader can check by hand, or else the one that was found."""
        cases = self._cases(self._edges(simple_only=True), _SHRINKING, to_refute=True)
        failures = (case for case in cases if case.holds is False)
        small = next(failures, found)
        if small.point.is_exact:
            return small
        return next((x for x in islice(failures, 8) if x.point.is_exact), small)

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

    @cached_property
    def _is_smooth(self) -> bool:
        """An identity of smooth functions that holds at ordinary points holds at all of them."""
        return self.is_equation and not self.model.constraints and not any(map(_has_pieces, self.exprs))

    @property
    def _is_brief_and_smooth(self) -> bool:
        return self.is_brief and self._is_smooth

    @cached_property
    def _is_constrained(self) -> bool:
        """Whether points must be solved for. What one general point meets, nearly all do."""
        constraints = self.model.constraints
        if not constraints or any(given.relation not in "=≠" for given in constraints):
            return bool(constraints)
        point = next(draws.general(self.model, True, sizes.general(self.exprs, 2)))
        try:
            return not all(examine(given, (), point).holds for given in constraints)
        except Undefined:
            return True

    def _ordinary(self, choices: Iterator[Sizes], stand_ins: bool) -> Iterator[Solution]:
        choices, again = tee(choices)
        if self.is_brief and self._is_constrained and all(x.is_strict for x in self.model.constraints):
            # A strict inequality holds on a whole region, which some of the first draws may be in.
            yield from ([point] for point in draws.general(self.model, stand_ins, islice(choices, _POINTS)))
        elif self._is_constrained and (stand_ins or self.is_brief):
            points = draws.general(self.model, stand_ins, islice(choices, _POINTS + _FEWEST_SIZES))
            solutions = map(Equations(self.model).solved, points)
            if first := next(solutions):
                yield from ([point] for point in chain([first], solutions) if point)
        if not self._is_constrained:
            attempts = islice(choices, _ATTEMPTS // 4 if self.is_brief else _ATTEMPTS)
            yield from ([point] for point in draws.general(self.model, stand_ins, attempts))
        if self.givens:
            general, small = list(islice(again, 12)), sizes.small(self.exprs, 3)[:30]
            large = sizes.large(self.exprs, self.model.numbers)[:4] if self.model.numbers else []
            if not stand_ins:  # small sizes show that the givens can be met, but little of the claim
                small = []
            listed = [general[0], *small[:2], *general[1:4], *small[2:8], *large, *general[4:], *small[8:]]
            yield from self.edges.general(
                sizes.with_stand_ins(x, self.exprs) if stand_ins else x for x in listed
            )

    def _edges(self, simple_only: bool) -> Iterator[Solution]:
        model = self.special if self.model.constraints else self.model
        if self._is_brief_and_smooth and not simple_only:
            return
        if model:
            yield from ([point] for point in draws.simple(model))
        if self.givens or not (simple_only or self._is_smooth):
            yield from self.edges.suspects(simple_only)
        if model and model.gaussians and not (simple_only or self.is_equation):
            yield from (
                [point] for point in draws.general(model, False, sizes.large(self.exprs, model.numbers))
            )
