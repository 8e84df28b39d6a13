"""Judges the predictions of local regression: one weighted least-squares problem for each query."""

import math
from functools import cached_property

import numpy as np

from regress.verify.claims import Claims
from regress.verify.problems import oracle
from regress.verify.problems.measures import condition_number, hopeless, norm, ratio
from regress.verify.problems.problem import Array, Problem

WIDEST_EXPONENT = 600  # kernel weights stay within e⁻⁶⁰⁰ of the largest, so that rationals stay short


class _Query:
    def __init__(self, problem: Problem, claims: Claims, query: Array) -> None:
        self.problem, self.claims, self.query = problem, claims, query
        self.X = oracle.with_ones(problem.X, claims.intercept)
        self.q = oracle.with_ones(query[None], claims.intercept)[0]
        self.y = np.asarray(problem.y, np.float64)
        offsets = problem.X.astype(np.float64) - query
        self.exponents = (offsets**2).sum(axis=1) / (2 * problem.bandwidth**2)
        self.weights = np.exp(self.exponents.min() - self.exponents)
        if problem.weights is not None:
            self.weights = self.weights * problem.weights
        self.roots = np.sqrt(self.weights)
        # With an intercept a solver may as well measure from the query.
        forms = [self.X, oracle.with_ones(offsets, True)] if claims.intercept else [self.X]
        self.condition = max(condition_number(form * self.roots[:, None]) for form in forms)
        self.extent = max(norm(form * self.roots[:, None]) for form in forms)
        self.underflows = self.exponents.min() > -0.4 * math.log(np.finfo(claims.dtype).tiny)
        self.singular = self.condition * 2 * claims.cutoff(*self.X.shape) >= 1

    @cached_property
    def objective(self) -> oracle.Quadratic:
        weights = oracle.kernel_weights(self.problem.X, self.query, self.problem.bandwidth)
        if self.problem.weights is not None:
            weights = [k * oracle.rational(w) for k, w in zip(weights, self.problem.weights, strict=True)]
        return oracle.squares(self.problem.X, self.y, weights, self.claims.intercept)

    @cached_property
    def coef(self) -> oracle.Matrix:
        return oracle.minimiser(self.objective)

    @cached_property
    def expected(self) -> float:
        return oracle.nearest(oracle.dot(oracle.matrix(self.q), self.coef))

    @cached_property
    def _sensitivities(self) -> tuple[float, float, float]:
        """First-order change of the prediction under relative changes: of itself, of rows, of weights."""
        X, coef = oracle.matrix(self.X), abs(oracle.floats(self.coef))
        z = self.objective.G.solve(oracle.matrix(self.q))
        leverages = self.weights * abs(oracle.floats(X * z))
        residuals = abs(oracle.floats(oracle.matrix(self.y) - X * self.coef))
        units = abs(self.X).max(axis=0)
        own = float(np.maximum(units, abs(self.q)) @ coef + abs(self.y).max())
        rows = leverages.sum() * own + (self.weights @ residuals) * (units @ abs(oracle.floats(z)))
        return own, float(rows), float(leverages @ (residuals * (1 + self.exponents)))

    def allowed(self, grade: str) -> float:
        if self.objective.G.rank() < len(self.q):
            return math.inf  # the data do not determine the fit
        own, rows, weights = self._sensitivities
        if grade == "exact":
            return 50 * self.claims.eps * own
        if grade == "scale-safe":
            return self.claims.rounding(*self.X.shape) * (own + rows + weights)
        unit = self.claims.allowance(*self.X.shape)
        if self._hopeless(grade) or (grade == "normal-equations" and self.underflows):
            return math.inf
        size = norm(oracle.floats(self.coef)) + norm(self.roots * self.y) / self.extent
        residual = math.sqrt(oracle.nearest(self.objective.value(self.coef))) / self.extent
        growth = self.condition * (size if grade == "normal-equations" else residual)
        return unit * (len(self.q) * norm(self.q) * self.condition * (size + growth) + weights)

    def excuses(self, grade: str) -> bool:
        if grade in ("exact", "scale-safe"):
            return bool(self.objective.G.rank() < len(self.q))
        return bool(self._hopeless(grade) or self.underflows)

    def _hopeless(self, grade: str) -> bool:
        condition = self.condition * (self.condition if grade == "normal-equations" else 1.0)
        return hopeless(condition, self.claims, *self.X.shape)


class Local:
    """A prediction passes when its error is within the first-order effect of rounding the local problem."""

    def __init__(self, problem: Problem, claims: Claims) -> None:
        self.claims = claims
        self.queries = [_Query(problem, claims, query) for query in problem.queries]
        self.shape: tuple[int, ...] = (len(self.queries),)
        self.condition = max(query.condition for query in self.queries)
        self.singular = any(query.singular for query in self.queries)

    @property
    def fair(self) -> bool:
        return self.condition <= self.claims.condition_limit and all(
            query.weights.any() and np.ptp(query.exponents) <= WIDEST_EXPONENT for query in self.queries
        )

    @cached_property
    def expected(self) -> Array:
        return np.array([query.expected for query in self.queries])

    def excuses(self, grade: str) -> bool:
        return any(query.excuses(grade) for query in self.queries)

    def measure(self, grade: str, answer: Array) -> tuple[str, float]:
        allowed = [query.allowed(grade) for query in self.queries]
        return "error of a prediction", max(map(ratio, abs(answer - self.expected).tolist(), allowed))

    def slack(self) -> float:
        return sum(query.allowed("normal-equations") for query in self.queries)
