"""Moves the active-set method from one penalty to the next, in working precision."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from regress.errors import InputError
from regress.linalg.factor import invert_triangle
from regress.rows import Array
from regress.solvers.lasso import active_set
from regress.solvers.lasso.active_set import Indices
from regress.solvers.reduced import Reduced

_WORK = 2**28  # operations in one call of the kernel, between two looks at Ctrl-C
_LARGE = 200_000  # entries of A from which small strides pay, because they keep the candidates few
_STRIDE = 0.8
_NEARLY_RIDGE = 1e-3  # the l1_ratio whose path stands in for that of 0, which never reaches w = 0


class Points(NamedTuple):
    """Solutions of the reduced problem, one for each alpha."""

    alphas: Array
    W: Array
    correlations: Array
    squares: Array  # ‖Aw − target‖²
    traces: Array  # see `State.trace`


class Penalised(ABC):
    """A reduced problem with the penalty alpha·l1_ratio·Σ prices·|w|, and a method that solves it."""

    def __init__(self, problem: Reduced, correlation: Array, l1_ratio: float = 1.0) -> None:
        self.problem, self.l1_ratio = problem, l1_ratio
        with np.errstate(over="ignore"):
            prices = problem.weight / problem.y_norm * (problem.deviation / problem.norms)
        self.prices = np.where(problem.live, prices, prices[problem.live.argmax()])
        if not 1e-307 < self.prices.min() <= self.prices.max() < math.inf:
            raise InputError("the products of X and y are beyond the range of float64: rescale them")
        pull, share = np.abs(correlation), l1_ratio or _NEARLY_RIDGE
        self.top = float((pull / self.prices).max()) / share  # the least alpha at which w = 0
        # A little higher, so that w = 0 there whatever the rounding.
        self.ceiling = float(((pull + 4 * problem.rounding) / self.prices)[pull > 0].max(initial=0.0)) / share
        self.alpha = self.top

    def penalties(self, alphas: Array | float, columns: Indices | slice = slice(None)) -> Array:
        """No correlation exceeds 1 at a solution, so a larger penalty changes nothing."""
        with np.errstate(over="ignore"):
            return np.minimum(np.multiply.outer(alphas, self.prices[columns]), 4.0)

    def default_alphas(self, count: int = 100, decades: float = 3) -> Array:
        """Penalties that fall evenly in the logarithm from where w = 0."""
        return np.asarray((self.ceiling or 1.0) * 10.0 ** (np.arange(count) / (-max(count - 1, 1) / decades)))

    @abstractmethod
    def models(self, alphas: Array) -> tuple[Indices, Array, float]:
        """The columns that any solution uses, a row of w for each alpha, and the last ‖Aw − target‖²."""


class Walk(Penalised):
    """The lasso ½‖Aw − target‖² + alpha·Σ prices·|w|, and its latest solution."""

    lost = 0.0  # what rounding took from alpha

    def __init__(self, problem: Reduced, w: Array | None = None) -> None:
        A = problem.columns
        self.state = active_set.start(A, problem.target)
        super().__init__(problem, self.state.correlation)
        if w is not None:
            self.state = state = active_set.resume(A, w, A @ (problem.target - w @ A))
            size = state.size[0]
            state.trace[0] = np.square(invert_triangle(state.R[:size, :size])).sum()

    @property
    def support(self) -> Indices:
        return self.state.active[: self.state.size[0]].copy()

    @property
    def most_steps(self) -> int:
        return active_set.most_steps(self.state)

    def models(self, alphas: Array) -> tuple[Indices, Array, float]:
        points = self.through(alphas)
        used = np.flatnonzero(points.W.any(axis=0))
        return used, points.W[:, used], float(points.squares[-1])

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
        steps = max(_WORK // (A.shape[1] * len(self.state.active)), 16)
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
            if (
                abs(goal - alpha) <= 1e-13 * alpha
                or abs(over) <= 1e-14 * budget
                or high - low <= 1e-13 * high
            ):
                break
            if low == 0:
                alpha = max(goal, alpha / 16)
            else:
                alpha = goal if low < goal < high else math.sqrt(low) * np.sqrt(high)
        return float(alpha)

    def slope(self) -> Array:
        """What the active coefficients would gain if alpha fell to zero and the support stayed."""
        return active_set.solve_active(self.state.R, self._pull())

    def fit_change(self, pull: Array | None = None) -> Array:
        """A·(AᵀA)⁻¹·pull over the support, which it overwrites; by default A times the slope."""
        pull = self._pull() if pull is None else pull
        active_set.forward_substitute(self.state.R, len(pull), pull)
        return pull @ self.state.Q[: len(pull)]

    def _pull(self) -> Array:
        support = self.support
        return self.alpha * self.prices[support] * self.state.sign[support]

    def drop(self, column: int) -> None:
        state, size = self.state, int(self.state.size[0])
        place = int(np.flatnonzero(self.support == column)[0])
        active_set.remove(place, state.Q, state.R, state.active, size, np.zeros(size))
        state.size[0] -= 1
        state.w[column] = state.sign[column] = 0.0
