"""Moves the active-set method from one penalty to the next, in working precision."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from regress.arithmetic.jit import each, njit, two_product
from regress.arithmetic.loops import Indices
from regress.errors import InputError
from regress.linalg.factor import invert_triangle
from regress.rows import Array
from regress.solvers.lasso import active_set, pivoting, updates
from regress.solvers.reduced import Reduced

_LARGE = 200_000  # entries of A from which small strides pay, because they keep the candidates few
_STRIDE = 0.8  # the ratio of one alpha to the last, in such strides
HEAVIEST = 1e100  # root of a ridge term, whose square is still finite
_MOST_INFLATED = 1e4  # the VIF up to which a path is found from AᵀA
_NEARLY_RIDGE = 1e-3  # the l1_ratio whose path stands in for that of 0, which never reaches w = 0


class Points(NamedTuple):
    """Solutions of the reduced problem, one for each alpha."""

    alphas: Array
    W: Array
    correlations: Array
    squares: Array  # ‖Aw − target‖²
    traces: Array  # see `State.trace`


@njit("float, float, float, vector", error_model="numpy")
def linear_term(alpha: float, alpha_lost: float, weight: float, signed: Array) -> Array:
    """(alpha + alpha_lost)·weight·signed, high and low: the gradient of the 1-norm's term over a support."""
    total, total_lost = two_product(alpha, weight)
    term = np.empty((2, len(signed)))
    for j in each(len(signed)):
        term[0, j], lost = two_product(total, signed[j])
        term[1, j] = lost + (total_lost + alpha_lost * weight) * signed[j]
    return term


@njit("vector, vector, vector, vector, float, float", error_model="numpy")
def _prices(
    correlation: Array, deviation: Array, norms: Array, live: Array, scale: float, rounding: float
) -> tuple[Array, bool, float, float]:
    """Each column's penalty at alpha = 1, whether float64 holds them, and `Penalised.top` and `.ceiling`."""
    prices = scale * (deviation / norms)
    prices = np.where(live > 0, prices, prices[live.argmax()])
    pull = np.abs(correlation)
    top, ceiling = (pull / prices).max(), ((pull + 4 * rounding * (pull > 0)) / prices).max()
    return prices, bool(1e-307 < prices.min() <= prices.max() < np.inf), top, ceiling


class Penalised(ABC):
    """A reduced problem with the penalty alpha·l1_ratio·Σ prices·|w|, and a method that solves it."""

    def __init__(self, problem: Reduced, correlation: Array, l1_ratio: float = 1.0) -> None:
        self.problem, self.l1_ratio = problem, l1_ratio
        self.prices, in_range, top, ceiling = _prices(
            correlation,
            problem.deviation,
            problem.norms,
            problem.live,
            problem.weight / problem.y_norm,
            problem.rounding,
        )
        if not in_range:
            raise InputError("the products of X and y are beyond the range of float64: rescale them")
        share = l1_ratio or _NEARLY_RIDGE
        self.top = top / share  # the least alpha at which w = 0
        self.ceiling = ceiling / share  # a little higher, so that w = 0 there whatever the rounding
        self.alpha = self.top

    def penalties(self, alphas: Array | float, columns: Indices | slice = slice(None)) -> Array:
        """alpha·prices, capped, with a row for each alpha."""
        with np.errstate(over="ignore"):
            penalties = np.multiply.outer(alphas, self.prices[columns])
        return np.minimum(penalties, active_set.LARGEST_PENALTY, out=penalties)

    def roots_at(self, alphas: Array | float, columns: Indices | slice = slice(None)) -> Array:
        """The ridge term is ½‖roots·w‖²."""
        problem = self.problem
        with np.errstate(over="ignore"):
            sizes = np.sqrt(alphas * (1 - self.l1_ratio) * problem.weight)
            roots = np.multiply.outer(sizes, problem.deviation[columns]) / problem.norms[columns]
        return np.asarray(np.minimum(roots, HEAVIEST) * problem.live[columns])

    def default_alphas(self, count: int = 100, decades: float = 3) -> Array:
        """Penalties that fall evenly in the logarithm from where w = 0."""
        return np.asarray((self.ceiling or 1.0) * 10.0 ** (np.arange(count) / (-max(count - 1, 1) / decades)))

    @abstractmethod
    def models(self, alphas: Array) -> tuple[Indices, Array, float]:
        """The columns that any solution uses, a row of w for each alpha, and the last ‖Aw − target‖²."""


class Walk(Penalised):
    """The lasso ½‖Aw − target‖² + alpha·Σ prices·|w|, and its latest solution."""

    lost = 0.0  # what rounding took from alpha

    def __init__(self, problem: Reduced) -> None:
        self.state = active_set.start(problem.columns, problem.correlation)
        super().__init__(problem, self.state.correlation)

    @classmethod
    def with_ridge(cls, problem: Reduced, alpha: float, l1_ratio: float) -> tuple[Walk, float]:
        """The elastic net at one alpha as a lasso with more rows, and that lasso's alpha."""
        walk = cls(problem.with_ridge(alpha * (1 - l1_ratio) * problem.weight))
        share, walk.lost = map(float, two_product(alpha, l1_ratio))
        return walk, share

    def stand_at(self, w: Array, alpha: float) -> None:
        """Goes on from w, which is the solution at alpha or near it."""
        A, support = self.problem.columns, w.nonzero()[0]
        self.state = active_set.resume(A, w, A @ (self.problem.target - w[support] @ A[support]))
        R, size = self.state.R, self.state.size[0]
        self.alpha, self.state.trace[0] = alpha, np.square(invert_triangle(R[:size, :size])).sum()

    @property
    def support(self) -> Indices:
        return self.state.active[: self.state.size[0]].copy()

    @property
    def most_steps(self) -> int:
        return active_set.most_steps(self.state)

    def models(self, alphas: Array) -> tuple[Indices, Array, float]:
        points = self.along(alphas)
        used = np.flatnonzero(points.W.any(axis=0))
        return used, points.W[:, used], float(points.squares[-1])

    def along(self, alphas: Array) -> Points:
        """Solutions for a whole path, by the quickest way. The walk need not have moved."""
        problem = self.problem
        if problem.summary is None or problem.inflation.max() > _MOST_INFLATED:
            return self.through(alphas)
        W = pivoting.follow(problem.gram, problem.correlation, self.prices, np.minimum(alphas, self.ceiling))
        if W is None:
            return self.through(alphas)
        residuals = problem.target - W @ problem.columns
        correlations, traces = residuals @ problem.columns.T, (W != 0) @ problem.inflation
        return Points(alphas, W, correlations, np.vecdot(residuals, residuals), traces)

    def through(self, alphas: Array) -> Points:
        """Solves at each alpha in turn."""
        if self.problem.columns.size < _LARGE:
            return self._follow(alphas)
        stops, wanted, last = [], [], min(self.alpha, self.top)
        for alpha in alphas.tolist():
            while last * _STRIDE > max(alpha, 1e-4 * self.top):
                last *= _STRIDE
                stops.append(last)
            wanted.append(len(stops))
            stops.append(alpha)
            last = min(alpha, self.top)
        points = self._follow(np.array(stops))
        return points if len(stops) == len(alphas) else Points(*(part[wanted] for part in points))

    def to(self, alpha: float) -> Points:
        return self.through(np.array([alpha]))

    def _follow(self, alphas: Array) -> Points:
        A, count = self.problem.columns, len(alphas)
        W, correlations = np.empty((count, len(A))), np.empty((count, len(A)))
        points = Points(alphas, W, correlations, np.empty(count), np.empty(count))
        steps = max(active_set.WORK_PER_CALL // (A.shape[1] * len(self.state.active)), 16)
        steps, done, spent = min(steps, self.most_steps), 0, 0
        while done < count:
            rest = [part[done:] for part in points]
            finished = active_set.follow(A, self.problem.target, self.prices, self.state, steps, *rest)
            done, spent = done + finished, 0 if finished else spent + steps
            if spent >= self.most_steps:  # The certificate of this point will show how far off it is.
                done, spent = done + 1, 0
        self.alpha = float(alphas[-1])
        return points

    def penalty_for(self, budget: float) -> float:
        """Newton's method on ‖w(alpha)‖₁, which is piecewise linear and falling, kept within a bracket."""
        costs = self.problem.units * self.problem.deviation
        low, high, alpha = 0.0, self.top * (1 - 2.0**-40), self.top / 2
        negligible = 1e-20 / self.prices.max()
        for _ in range(400):
            if alpha <= negligible:
                self.to(alpha)
                return 0.0
            self.to(alpha)
            support = self.support
            signed = (costs * self.state.sign)[support]
            over = float(signed @ self.state.w[support]) - budget
            low, high = (alpha, high) if over > 0 else (low, alpha)
            rate = float(signed @ self.slope())
            goal = alpha * (1 + over / rate) if rate > 0 else 0.0
            has_converged = abs(goal - alpha) <= 1e-13 * alpha or abs(over) <= 1e-14 * budget
            if has_converged or high - low <= 1e-13 * high:
                break
            if low == 0:
                alpha = max(goal, alpha / 16)
            else:
                alpha = goal if low < goal < high else math.sqrt(low) * np.sqrt(high)
        return float(alpha)

    def slope(self) -> Array:
        """What the active coefficients would gain if alpha fell to zero and the support stayed."""
        return updates.solve_normal(self.state.R, self._pull())

    def fit_change(self, pull: Array | None = None) -> Array:
        """A·(AᵀA)⁻¹·pull over the support, which it overwrites; by default A times the slope."""
        pull = self._pull() if pull is None else pull
        updates.forward_substitute(self.state.R, len(pull), pull)
        return pull @ self.state.Q[: len(pull)]

    def _pull(self) -> Array:
        """The signed penalties of the active columns."""
        support = self.support
        return self.alpha * self.prices[support] * self.state.sign[support]

    def drop(self, column: int) -> None:
        state, size = self.state, int(self.state.size[0])
        place = int(np.flatnonzero(self.support == column)[0])
        updates.remove(place, state.Q, state.R, state.active, size, np.zeros(size))
        state.size[0] -= 1
        state.w[column] = state.sign[column] = 0.0
