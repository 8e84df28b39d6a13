"""Local regression: one weighted least-squares problem for each query."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from regress.verify.claims import Claims
from regress.verify.problems import oracle
from regress.verify.problems.call import Call
from regress.verify.problems.kind import Cure, Misreading, Twin
from regress.verify.problems.measures import Judge, condition_number, hopeless, norm, ratio
from regress.verify.problems.problem import Array, Problem
from regress.verify.problems.recipe import Recipe
from regress.verify.problems.regression import LONG, Regression
from regress.verify.problems.sources import Source, one_in, pick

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
        reach = len(self.q) * norm(self.q) * self.condition
        # Only rounding is squared by the normal equations; a tolerance is not.
        squared = self.claims.rounding(*self.X.shape) * self.condition * size * (grade == "normal-equations")
        return unit * (reach * (size + self.condition * residual) + weights) + reach * squared

    def excuses(self, grade: str) -> bool:
        if grade in ("exact", "scale-safe"):
            return bool(self.objective.G.rank() < len(self.q))
        return bool(self._hopeless(grade) or self.underflows)

    def _hopeless(self, grade: str) -> bool:
        condition = self.condition * (self.condition if grade == "normal-equations" else 1.0)
        return hopeless(condition, self.claims, *self.X.shape)


class Local(Judge):
    """A prediction passes when its error is within the first-order effect of rounding the local problem."""

    def __init__(self, problem: Problem, claims: Claims) -> None:
        self.claims = claims
        self.queries = [_Query(problem, claims, query) for query in problem.queries]
        self.shape = (len(self.queries),)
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


def _queries(source: Source, X: Array, recipe: Recipe) -> tuple[Array, float]:
    n, d = X.shape
    spreads = np.ptp(X, axis=0)
    spread = float(np.linalg.norm(spreads)) or float(abs(X).max()) or 1.0
    if recipe.far_query:
        return X[:1] + 45 * spread * np.eye(d)[0], spread
    if recipe.moderate:
        near = X[np.arange(recipe.queries) % n]
        return near + spreads * source.real(*near.shape) / 8, spread / 3
    if recipe.classroom:
        return source.real(source.integer(1, 3), d).clip(-2, 2) / 2, pick(source, (1.0, 2.0, 1.5))
    bandwidth = 2.0 ** (math.frexp(spread)[1] + pick(source, (-1, -1, -2, -2, 0, 1, -3, -4, -5, 4, 20)))
    count = source.integer(1, 3)
    queries = X[[source.integer(0, n - 1) for _ in range(count)]]
    reach = pick(source, (0.0, 0.125, 0.125, 0.25, 1.0, 4.0))
    queries = queries + reach * spreads * source.whole(count, d) / 2
    if one_in(source, 10):  # far away, where every weight is tiny
        queries[0, 0] += bandwidth * pick(source, (8, 16, 64))
    return queries, bandwidth * pick(source, (1.0, 0.7))


class Lwlr(Regression):
    name = "lwlr"
    call = Call(("X", "y", "queries", "bandwidth"), answer="predictions")
    main_property = "accuracy"
    examples = 500
    worst_condition = 1e5
    large_shapes = (*LONG[:4], (70, 17), *LONG[5:7])

    def judge(self, problem: Problem, claims: Claims) -> Judge:
        return Local(problem, claims)

    def valid(self, problem: Problem) -> bool:
        return super().valid(problem) and problem.bandwidth > 0

    def recipe(self, claims: Claims, base: Recipe) -> Recipe:
        return replace(super().recipe(claims, base), intercept=False)

    def settings(self, source: Source, X: Array, y: Array, weights: Array, recipe: Recipe) -> dict[str, Any]:
        return dict(zip(("queries", "bandwidth"), _queries(source, X, recipe), strict=True))

    def aimed(self, plain: Recipe, claims: Claims, count: int) -> list[Recipe]:
        far = replace(plain, shape=(5, 1), far_query=True)
        return super().aimed(plain, claims, count) + [far] * (count // 5)

    def large(self, plain: Recipe) -> list[Recipe]:
        many_queries = (replace(plain, shape=(9, 2), ties=False, queries=count) for count in (67, 1025))
        return [*super().large(plain), *many_queries]

    def in_units(self, problem: Problem, x: float, y: float) -> Problem:
        scaled = super().in_units(problem, x, y)
        return scaled.changed(queries=problem.queries / x, bandwidth=problem.bandwidth / x)

    def permuted(self, problem: Problem, claims: Claims) -> Twin:
        return replace(super().permuted(problem, claims), back=np.asarray)

    def scaled(self, problem: Problem, claims: Claims) -> Twin:
        return replace(super().scaled(problem, claims), back=lambda predictions: predictions / 8)

    def shifted(self, problem: Problem, claims: Claims) -> Twin:
        up = float(abs(problem.y).max())
        return Twin(f"with {up:g} added to y", problem.changed(y=problem.y + up), lambda values: values - up)

    def other_intercept(self, problem: Problem, claims: Claims) -> Array:
        return self.exact(problem, replace(claims, intercept=not claims.intercept))

    def misreadings(self) -> dict[str, Misreading]:
        return super().misreadings() | {
            "the kernel's exponent is twice too large: a lost ½, or squared weights": self.misread(
                "bandwidth", lambda p: p.bandwidth / math.sqrt(2)
            ),
            "the kernel's exponent is half what it should be": self.misread(
                "bandwidth", lambda p: p.bandwidth * math.sqrt(2)
            ),
            "the bandwidth is not squared": self.misread("bandwidth", lambda p: math.sqrt(p.bandwidth)),
        }

    def cures(self, problem: Problem, claims: Claims, answer: Array | None) -> Iterator[Cure]:
        if any(query.underflows for query in Local(problem, claims).queries):
            nearest = [abs(problem.X - query).sum(axis=1).argmin() for query in problem.queries]
            cause = "far from the data every weight underflows: subtract the least distance before exp"
            yield cause, [problem.changed(queries=problem.X[nearest])]
        yield from super().cures(problem, claims, answer)


KIND = Lwlr()
