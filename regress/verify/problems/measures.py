"""Judges an answer to a least-squares, ridge or lasso problem.

Every measure is an error divided by what rounding explains, so an answer passes at 1 or less.
"""

import math
from functools import cached_property
from typing import Protocol

import numpy as np

from regress.verify.claims import Claims
from regress.verify.problems import oracle
from regress.verify.problems.problem import Array, Problem


class Judge(Protocol):
    """Knows the truth about one problem."""

    @property
    def fair(self) -> bool:
        """The problem is within the claims, and sound solvers cannot disagree about it."""

    @property
    def condition(self) -> float: ...

    @property
    def singular(self) -> bool: ...

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of an answer."""

    @property
    def expected(self) -> Array | None: ...

    def excuses(self, grade: str) -> bool:
        """At this grade the problem is so hard that a warning or a refusal passes."""

    def measure(self, grade: str, answer: Array) -> tuple[str, float]:
        """What is measured at this grade, and its ratio to what is allowed."""

    def slack(self) -> float:
        """How far from `expected` a passing answer can lie."""


def norm(values: Array) -> float:
    return math.hypot(*np.ravel(values))


def ratio(error: float, allowed: float) -> float:
    if math.isnan(error):
        return math.inf
    return 0.0 if error <= 0 else error / allowed if allowed > 0 else math.inf


def spectrum(A: Array) -> Array:
    """Singular values over the largest, with a zero for each column beyond the rows."""
    values = np.linalg.svd(A, compute_uv=False)
    return np.concatenate([values / (values[0] or 1.0), np.zeros(A.shape[1] - len(values))])


def condition_number(A: Array) -> float:
    return ratio(1.0, float(spectrum(A)[-1]))


def hopeless(condition: float, claims: Claims, n: int, d: int) -> bool:
    """Whether giving up is reasonable: solvers draw that line anywhere from 1e12 on."""
    return bool(condition >= min(0.5 / claims.cutoff(n, d), claims.eps**-0.75))


class LeastSquares:
    """Judges min ‖b − Aw‖. Weights scale the rows, an intercept is a last column, ridge adds rows √α·I."""

    def __init__(self, problem: Problem, claims: Claims, ridge: float = 0.0) -> None:
        self.problem, self.claims, self.ridge = problem, claims, ridge
        A, b = oracle.with_ones(problem.X, claims.intercept), np.asarray(problem.y, np.float64)
        if problem.weights is not None:
            roots = np.sqrt(problem.weights, dtype=np.float64)
            A, b = A * roots[:, None], b * roots
        if ridge:
            d = problem.X.shape[1]
            A, b = np.vstack([A, math.sqrt(ridge) * np.eye(d, A.shape[1])]), np.concatenate([b, np.zeros(d)])
        self.A, self.b = A, b
        self.shape: tuple[int, ...] = (A.shape[1],)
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
        if self.problem.weights is not None and not self.problem.weights.any():
            return False
        if limit == math.inf:
            return True
        X = np.asarray(self.problem.X, np.float64)
        wide = self.claims.min_norm and len(self.A) < self.shape[0]
        own = condition_number(self.A.T) if wide else self.condition
        return max(own, condition_number(X.T if len(X) < X.shape[1] else X)) <= limit

    def _rank_is_plain(self) -> bool:
        """The dependence is exact, and clear of rounding whether a solver scales, centres or neither."""
        from scipy.linalg import lstsq  # late, as a solver's own process never needs it

        views = [(self.spectrum, self.rank), (self.scaled_spectrum, self.rank)]
        if self.claims.intercept:
            X, weights = self.problem.X, self.problem.weights
            centred = X - np.average(X, axis=0, weights=weights)
            if weights is not None:
                centred = centred * np.sqrt(weights)[:, None]
            views.append((spectrum(centred.astype(np.float64)), self.rank - 1))
        # Where LAPACK's SVD, at its default cutoff of eps, takes the noise for rank, good solvers differ.
        A, b = self.A.astype(self.claims.dtype), self.b.astype(self.claims.dtype)
        if lstsq(A, b, cond=0.9 * self.claims.eps, check_finite=False)[2] > self.rank:
            return False
        signal = max(10 * self.cutoff, math.sqrt(self.claims.eps))
        noise = 0.4 * max(self.problem.X.shape) * self.claims.eps
        return all((s[:rank] >= signal).all() and (s[rank:] <= noise).all() for s, rank in views)

    @property
    def _squared_rounding(self) -> float:
        """The relative error of a method that squares the condition number."""
        kept = float(self.spectrum[max(self.rank - 1, 0)])
        return ratio(self.rounding / 4 + 4 * (self.claims.tolerance or 0.0), kept**2)

    def excuses(self, grade: str) -> bool:
        condition = self.scaled_condition if grade in ("exact", "scale-safe") else self.condition
        if grade == "normal-equations":
            condition *= condition  # that of XᵀX
        return self.dependent or hopeless(condition, self.claims, *self.A.shape)

    def measure(self, grade: str, answer: Array) -> tuple[str, float]:
        if grade == "normal-equations":
            # Such a method owes no digit once κ² eats them all. Of singular problems it must still manage
            # two dependent columns; with more, a pivot of rounding noise now and then ruins any of them.
            if (self.rank and self._squared_rounding >= 0.5) or (self.dependent and self.shape[0] > 2):
                return "forward error", 0.0
            if self.dependent:
                return "excess of the objective", self._excess(answer, math.sqrt(self.allowance) * 10)
            return "forward error", ratio(norm(answer - self.expected), self._squared_rounding * self._size)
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


class Lasso(LeastSquares):
    """Judges min ‖b − Aw‖²/2 + penalty·‖w‖₁ by its optimality conditions, evaluated exactly."""

    _start: Array | None = None

    @cached_property
    def penalty(self) -> oracle.Rational:
        weights = self.problem.weights
        total = len(self.b) if weights is None else sum(oracle.matrix(weights).entries())
        return oracle.rational(self.problem.alpha) * total

    @cached_property
    def expected(self) -> Array:
        return oracle.floats(oracle.lasso_minimiser(self.objective, self.penalty, self._start))

    @property
    def fair(self) -> bool:
        if self.singular and (self.problem.alpha == 0 or self.claims.condition_limit < math.inf):
            return False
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
        pulls = self.objective.descent(oracle.matrix(answer)).entries()
        violations = []
        for w, pull, penalised, unit in zip(answer, pulls, self.objective.penalised, units, strict=True):
            penalty = self.penalty * penalised
            as_zero = max(oracle.nearest(abs(pull) - penalty), 0.0)
            as_is = abs(oracle.nearest(pull - penalty * int(np.sign(w)))) if w else as_zero
            # A coefficient at the level of rounding may stand for zero.
            violations.append(min(as_is, as_zero + float(unit**2 * abs(w))) if unit else as_is)
        return violations
