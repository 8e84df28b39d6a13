"""What generalised linear models with a ridge penalty have in common."""

import math
from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from regress.verify.claims import Claims
from regress.verify.problems import oracle
from regress.verify.problems.measures import Judge, design_condition, multiple, norm, ratio, spectrum
from regress.verify.problems.model import Model
from regress.verify.problems.problem import Array, Problem
from regress.verify.problems.recipe import Recipe
from regress.verify.problems.regression import LONG, Regression
from regress.verify.problems.sources import Source, generator, one_in, pick

NEWTON_STEPS = 60


class Glm(Regression):
    """The loss of a row is b(z) − yz at z = xᵀw. `model` defines it; floats only find where to look."""

    model: Model
    examples = 400
    worst_condition = 1e3
    widest_scale = 3
    y_has_units = False
    large_shapes = (*LONG[:4], (70, 17), LONG[6])
    strengths: tuple[float, ...]  # of the signal: the spread of z, the plainest first

    @abstractmethod
    def cumulants(self, z: Array) -> tuple[Array, Array, Array]:
        """b(z), the mean b′(z) and the variance b″(z)."""

    @abstractmethod
    def sample(self, numbers: np.random.Generator, z: Array) -> Array: ...

    def judge(self, problem: Problem, claims: Claims) -> Judge:
        return _Judge(self, problem, claims)

    def target(self, source: Source, X: Array, ties: bool, recipe: Recipe) -> Array:
        numbers = generator(source)
        z = X / np.where(X.any(axis=0), abs(X).max(axis=0), 1) @ numbers.standard_normal(X.shape[1])
        strength = 1.0 if recipe.moderate or recipe.classroom else pick(source, self.strengths)
        z = z * strength / (np.sqrt(np.mean(z**2)) or 1.0)
        return self.sample(numbers, z + recipe.intercept * numbers.uniform(-0.5, 1)).astype(np.float64)

    def settings(self, source: Source, X: Array, y: Array, weights: Array, recipe: Recipe) -> dict[str, Any]:
        natural = float(weights @ (X**2).mean(axis=1)) / (1.0 if self.summed else weights.sum()) or 1.0
        if recipe.alpha is not None:
            return {"alpha": recipe.alpha}
        if recipe.moderate:
            return {"alpha": natural / 10}
        if not (recipe.classroom or recipe.penalised) and one_in(source, 10):
            return {"alpha": 0.0}
        powers = (-4, -3, -2, -5) if recipe.classroom else (-4, -3, -2, -1, 0, -6, -8, -10, -13, 4)
        return {"alpha": 2.0 ** (math.frexp(natural)[1] + pick(source, powers)) * pick(source, (1.0, 1.3))}


class _Judge(Judge):
    """An answer passes when its gradient is no further from zero than rounding the inputs could move it."""

    def __init__(self, kind: Glm, problem: Problem, claims: Claims) -> None:
        self.kind, self.problem, self.claims = kind, problem, claims
        self.A, self.y = oracle.with_ones(problem.X, claims.intercept), problem.y.astype(np.float64)
        self.shape = (self.A.shape[1],)
        self.penalised = np.arange(self.shape[0]) < problem.X.shape[1]
        weights = np.ones(len(self.y)) if problem.weights is None else problem.weights.astype(np.float64)
        self.weights = weights if kind.summed else weights / weights.sum()
        with np.errstate(all="ignore"):
            self.w, self.H, found = self._newton()
        self.condition = math.sqrt(ratio(1.0, float(spectrum(self.H)[-1]))) if found else math.inf

    def _newton(self) -> tuple[Array, Array, bool]:
        """A minimiser, the Hessian there, and whether it is one: without a penalty there may be none."""
        A, y, s, ridge = self.A, self.y, self.weights, self.problem.alpha * self.penalised

        def value(w: Array) -> float:
            return float(s @ (self.kind.cumulants(A @ w)[0] - y * (A @ w)) + ridge @ w**2 / 2)

        w, H = np.zeros(self.shape), np.eye(A.shape[1])
        for _ in range(NEWTON_STEPS):
            _, mean, variance = self.kind.cumulants(A @ w)
            H = A.T @ (A * (s * variance)[:, None]) + np.diag(ridge)
            try:
                step = np.linalg.solve(H, A.T @ (s * (y - mean)) - ridge * w)
            except np.linalg.LinAlgError:
                break
            if (move := abs(A @ step).max()) < 1e-7:  # far out, the mean rounds to y, and any w looks optimal
                return w + step, H, bool(self.problem.alpha > 0 or abs(A @ w).max() < 20)
            length, start = 1.0, value(w)
            while length * move > 0.1 and length > 1e-30 and not value(w + length * step) < start:
                length /= 2
            if not np.isfinite(w := w + length * step).all():
                break
        return w, H, False

    @property
    def fair(self) -> bool:
        limit = min(self.claims.condition_limit, self.claims.eps**-0.3) * (1 + 1e-9)
        if self.claims.condition_limit < math.inf and design_condition(self.problem.X) > limit:
            return False
        return self.condition <= limit

    def _gradient(self, w: Array) -> Array:
        return oracle.floats(self.kind.model.gradient(self.problem, w))

    @cached_property
    def expected(self) -> Array | None:
        if self.condition == math.inf:
            return None
        w = self.w
        for _ in range(2):  # with exact gradients, the last digits come right
            w = w - np.linalg.solve(self.H, self._gradient(w))
        return w

    @cached_property
    def _sizes(self) -> Array:
        """The size of the terms in each entry of the gradient, at the minimiser."""
        mean = self.kind.cumulants(self.A @ self.w)[1]
        rows = math.sqrt(self.weights @ (mean + self.y) ** 2)
        return np.asarray(np.sqrt(self.weights @ self.A**2) * rows + abs(self.H) @ abs(self.w))

    def measure(self, grade: str, answer: Array) -> tuple[str, float]:
        if grade == "exact":
            units, exact = np.sqrt(np.diag(self.H)), np.asarray(self.expected)
            size = norm(units * exact) + norm(self._sizes / units)
            return "forward error", ratio(norm(units * (answer - exact)), 50 * self.claims.eps * size)
        try:
            gradient = self._gradient(answer)
        except ArithmeticError:
            return "gradient", math.inf
        if grade == "scale-safe":
            return "gradient", max(
                map(ratio, abs(gradient), self.claims.rounding(*self.A.shape) * self._sizes)
            )
        return "gradient", ratio(norm(gradient), self.claims.allowance(*self.A.shape) * norm(self._sizes))

    def slack(self) -> float:
        least = float(np.linalg.eigvalsh(self.H)[0])
        return 4 * self.claims.allowance(*self.A.shape) * norm(self._sizes) / least

    def excess_penalty(self, answer: Array) -> float | None:
        try:
            return multiple(-self._gradient(answer), answer * self.penalised)
        except ArithmeticError:
            return None
