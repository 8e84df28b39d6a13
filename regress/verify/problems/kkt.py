"""Judges least squares with an ℓ₁ penalty or a bound by the KKT conditions, evaluated exactly."""

import math
from functools import cached_property

import numpy as np

from regress.verify.claims import Claims
from regress.verify.problems import oracle
from regress.verify.problems.measures import multiple, norm, ratio
from regress.verify.problems.problem import Array, Problem
from regress.verify.problems.squares import LeastSquares


def total_weight(problem: Problem) -> oracle.Rational:
    weights = problem.weights
    return oracle.rational(len(problem.y)) if weights is None else sum(oracle.matrix(weights).entries())


class Kkt(LeastSquares):
    """Judges min ‖b − Aw‖²/2 + penalty·‖w‖₁, with A and b as for least squares."""

    signed = True  # otherwise w ≥ 0
    _start: Array | None = None

    def __init__(
        self, problem: Problem, claims: Claims, penalty: oracle.Rational = 0, ridge: oracle.Rational = 0
    ) -> None:
        super().__init__(problem, claims, ridge)
        self.penalty = oracle.rational(penalty)

    @cached_property
    def expected(self) -> Array:
        start = self._start if self.signed else None
        return oracle.floats(oracle.lasso_minimiser(self.objective, self.penalty, start, self.signed))

    def pulls(self, answer: Array) -> oracle.Matrix:
        """Minus the gradient of the smooth part."""
        return self.objective.descent(oracle.matrix(answer))

    @property
    def fair(self) -> bool:
        if self.singular and self.claims.condition_limit < math.inf:
            return False
        if (
            self.singular and self.penalty == 0
        ):  # a penalty keeps the answer bounded; else the rank must be plain
            return not self.signed and self.dependent and self._rank_is_plain()
        return self._within_claims()

    def excuses(self, grade: str) -> bool:
        return self.problem.alpha == 0 or super().excuses("stable" if grade == "normal-equations" else grade)

    def measure(self, grade: str, answer: Array) -> tuple[str, float]:
        self._start = answer
        if grade == "exact" and self.scaled_condition <= self.claims.eps**-0.64 and not self.dependent:
            return self._forward_error(answer)
        if grade in ("exact", "scale-safe"):
            units, unit = self.units, self.rounding
        else:
            units, unit = np.full(self.shape, norm(self.units)), self.allowance
        size = norm(self.b) + float(units @ abs(self.expected))
        worst = max(map(ratio, self._violations(answer, units), unit * size * units))
        return "violation of the optimality conditions", worst

    def _violations(self, answer: Array, units: Array) -> list[float]:
        violations, pulls = [], self.pulls(answer).entries()
        for w, pull, penalised, unit in zip(answer, pulls, self.objective.penalised, units, strict=True):
            penalty, bounded = self.penalty * penalised, penalised and not self.signed
            as_zero = max(oracle.nearest((pull if bounded else abs(pull)) - penalty), 0.0)
            as_is = abs(oracle.nearest(pull - penalty * int(np.sign(w)))) if w else as_zero
            if bounded and w < 0:
                as_is = math.inf
            # A coefficient at the level of rounding may stand for zero.
            violations.append(min(as_is, as_zero + float(unit**2 * abs(w))) if unit else as_is)
        return violations

    def excess_penalty(self, answer: Array) -> float | None:
        if not self.penalty:
            return None
        pull = oracle.floats(self.pulls(answer) / self.penalty) * (answer != 0)
        share = multiple(pull, np.sign(answer * self.objective.penalised), usual=1.0)
        return None if share is None else float(share * self.problem.alpha)
