"""Judges an answer to a least-squares problem by its backward error, computed exactly."""

import math
from functools import cached_property

import numpy as np

from regress.verify.claims import Claims
from regress.verify.problems import oracle
from regress.verify.problems.measures import (
    Judge,
    condition_number,
    design_condition,
    hopeless,
    multiple,
    norm,
    ratio,
    spectrum,
)
from regress.verify.problems.problem import Array, Problem


class LeastSquares(Judge):
    """Judges min ‖b − Aw‖. Weights scale the rows, an intercept is a last column, ridge adds rows √α·I."""

    def __init__(self, problem: Problem, claims: Claims, ridge: float | oracle.Rational = 0.0) -> None:
        self.problem, self.claims, self.ridge = problem, claims, ridge
        A, b = oracle.with_ones(problem.X, claims.intercept), np.asarray(problem.y, np.float64)
        if problem.weights is not None:
            roots = np.sqrt(problem.weights, dtype=np.float64)
            A, b = A * roots[:, None], b * roots
        if ridge:
            d = problem.X.shape[1]
            A = np.vstack([A, math.sqrt(float(ridge)) * np.eye(d, A.shape[1])])
            b = np.concatenate([b, np.zeros(d)])
        self.A, self.b = A, b
        self.shape = (A.shape[1],)
        self.units = np.linalg.norm(A, axis=0)
        self.scaled = A / np.where(self.units > 0, self.units, 1.0)
        self.spectrum, self.scaled_spectrum = spectrum(A), spectrum(self.scaled)
        self.condition = ratio(1.0, float(self.spectrum[-1]))
        self.scaled_condition = ratio(1.0, float(self.scaled_spectrum[-1]))
        self.rounding, self.allowance = claims.rounding(*A.shape), claims.allowance(*A.shape)
        self.cutoff = 2 * claims.cutoff(*A.shape)  # doubled, so that a solver may cut at the stated level
        self.singular = self.condition * self.cutoff >= 1
        self.dependent = self.scaled_condition * self.cutoff >= 1  # singular in any units

    @cached_property
    def objective(self) -> oracle.Quadratic:
        weights = None if self.problem.weights is None else oracle.matrix(self.problem.weights).entries()
        squares = oracle.squares(self.problem.X, self.problem.y, weights, self.claims.intercept)
        return squares.with_ridge(self.ridge) if self.ridge else squares

    @cached_property
    def expected(self) -> Array:
        return oracle.floats(oracle.minimiser(self.objective))

    @cached_property
    def rank(self) -> int:
        return int(self.objective.G.rank()) if self.dependent else self.shape[0]

    @property
    def fair(self) -> bool:
        return self._within_claims() and (not self.dependent or self._rank_is_plain())

    def _within_claims(self) -> bool:
        limit = self.claims.condition_limit * (1 + 1e-9)
        if limit == math.inf:
            return True
        wide = self.claims.min_norm and len(self.A) < self.shape[0]
        own = condition_number(self.A.T) if wide else self.condition
        return max(own, design_condition(self.problem.X)) <= limit

    def _rank_is_plain(self) -> bool:
        """The dependence is exact, and every other singular value is well clear of any cutoff."""
        views = [(self.spectrum, self.rank), (self.scaled_spectrum, self.rank)]
        if self.claims.intercept:
            X, weights = self.problem.X, self.problem.weights
            centred = X - np.average(X, axis=0, weights=weights)
            if weights is not None:
                centred = centred * np.sqrt(weights)[:, None]
            views.append((values := spectrum(centred.astype(np.float64)), self.rank - 1))
            # Centring rounds, and can leave a matrix of full rank: then there are two right answers.
            if (values[self.rank - 1 :] > 0.4 * max(X.shape) * self.claims.eps).any():
                return False
        signal = max(10 * self.cutoff, math.sqrt(self.claims.eps))
        return all((values[:rank] >= signal).all() for values, rank in views)

    @property
    def _squared_rounding(self) -> float:
        """The relative error of a method that squares the condition number."""
        return ratio(self.rounding / 4, float(self.spectrum[max(self.rank - 1, 0)]) ** 2)

    def excuses(self, grade: str) -> bool:
        condition = self.scaled_condition if grade in ("exact", "scale-safe") else self.condition
        if grade == "normal-equations":
            condition *= condition  # that of XᵀX
        return self.dependent or hopeless(condition, self.claims, *self.A.shape)

    def measure(self, grade: str, answer: Array) -> tuple[str, float]:
        if grade == "normal-equations":
            return self._as_normal_equations(answer)
        if self.dependent:
            unit = self.allowance if grade == "stable" else self.rounding
            return "excess of the objective", self._excess(answer, unit)
        if grade == "exact" and self.scaled_condition <= self.claims.eps**-0.64:  # 1e10 in float64
            return self._forward_error(answer)
        if grade != "stable":
            return "backward error in scaled columns", self.backward_error(answer, self.units) / self.rounding
        error = self.backward_error(answer, np.ones(self.shape))
        if self.singular:  # by its units, or barely: solving it in full and truncating it are both right
            solved = error / (self.allowance + self.cutoff)
            return "excess of the objective", min(solved, self._excess(answer, self.allowance))
        return "backward error", error / self.allowance

    def _as_normal_equations(self, answer: Array) -> tuple[str, float]:
        """`measure` for a method whose error may grow as κ²."""
        # Such a method owes no digit once κ² eats them all. Of singular problems it must still manage
        # two dependent columns; with more, a pivot of rounding noise now and then ruins any of them.
        if (self.rank and self._squared_rounding >= 0.5) or (self.dependent and self.shape[0] > 2):
            return "forward error", 0.0
        if self.dependent:
            return "excess of the objective", self._excess(answer, math.sqrt(self.allowance) * 10)
        error = ratio(norm(answer - self.expected), self._squared_rounding * self._size)
        if not self.claims.tolerance:
            return "forward error", error
        # An iteration owes a small residual of the normal equations. Its tolerance does not grow with κ.
        residual = norm(oracle.floats(self.objective.descent(oracle.matrix(answer))))
        allowed = self.allowance * norm(self.units) ** 2 * self._size
        return "residual of the normal equations", min(error, ratio(residual, allowed))

    @property
    def _size(self) -> float:
        return norm(self.expected) + ratio(norm(self.b), norm(self.units) or math.inf)

    def slack(self) -> float:
        kept = float(self.spectrum[max(self.rank - 1, 0)]) or 1.0
        return 4 * self.shape[0] * self.allowance / kept**2 * self._size

    def _forward_error(self, answer: Array) -> tuple[str, float]:
        size = norm(self.units * self.expected) + norm(self.b)
        return "forward error", ratio(
            norm(self.units * (answer - self.expected)), 50 * self.claims.eps * size
        )

    def backward_error(self, answer: Array, units: Array) -> float:
        """The relative change to A/units and b that makes `answer` exact, to within a factor √2.

        Karlson and Waldén's estimate: ‖(‖w‖²AᵀA + ‖r‖²I)^(−1/2) Aᵀr‖/‖A‖, with ‖w‖² raised by ‖b‖²/‖A‖².
        """
        w = oracle.matrix(answer)
        descent, residual = self.objective.descent(w), oracle.nearest(self.objective.value(w))
        size = norm(self.units / units)
        length = math.hypot(norm(answer * units), norm(self.b) / size)
        if residual == 0 or length == 0:
            return 0.0
        damping = residual / length / length * units**2
        if not np.isfinite(damping).all():
            return math.inf
        damped = oracle.plus_diagonal(self.objective.G, oracle.matrix(damping).entries())
        return math.sqrt(oracle.nearest(oracle.dot(descent, damped.solve(descent)))) / length / size

    def _excess(self, answer: Array, unit: float) -> float:
        """How much the residual exceeds that of the truncated SVD, over rounding at that reference's size."""
        reference = np.linalg.lstsq(self.A, self.b, rcond=self.cutoff)[0]
        got, best = (
            math.sqrt(oracle.nearest(self.objective.value(oracle.matrix(w)))) for w in (answer, reference)
        )
        kept = min(self.spectrum[self.spectrum > self.cutoff], default=1.0)
        tilt = math.hypot(best, self.allowance / kept * best) - best  # rounding turns the range of A
        return ratio(got - best, unit * (norm(self.units) * norm(reference) + norm(self.b)) + tilt)

    def excess_penalty(self, answer: Array) -> float | None:
        pull = oracle.floats(self.objective.descent(oracle.matrix(answer)))
        return multiple(pull, answer * self.objective.penalised)
