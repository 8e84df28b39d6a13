"""The elastic net, and the lasso of sparse data, on the few columns that are in or near the model.

A ridge term is more rows: √ridge·I under X, and zeros under y. They change with alpha, so each penalty gets
a factorisation of its own, of the working set alone. One pass over all columns then finds any that it missed.
A working set that is sparse or too large to factor goes to `sweeps`, and its support to `large`.
"""

from __future__ import annotations

import math

import numpy as np

from regress.arithmetic.loops import Indices
from regress.linalg.summary import EPS
from regress.rows import Array
from regress.solvers.lasso import active_set, sweeps
from regress.solvers.lasso.gram_path import GramPath, count_leading
from regress.solvers.lasso.walk import HEAVIEST, Penalised
from regress.solvers.reduced import Reduced, steady_cholesky

_STRIDE = 0.5
_NEAR = 0.975  # of its penalty, a correlation that brings a column into the working set
_LEAST_GROWTH = 100  # columns
MOST_FACTORED = 1200  # dense columns; a quarter as many sparse ones
MOST_RESCUED = 4000  # columns that are factored when iteration has failed


class WorkingSet(Penalised):
    """½‖Aw − target‖² + Σ penalty·|w| + ½‖roots·w‖², and its latest solution."""

    def __init__(self, problem: Reduced, l1_ratio: float) -> None:
        self.w, self.residual = np.zeros(len(problem.norms)), problem.target
        self.correlation = problem.correlation  # Aᵀ·residual
        super().__init__(problem, self.correlation, l1_ratio)
        self.tall = None if problem.summary is None else GramPath(problem)
        self.set_alpha(self.top)
        self._earlier, self._stalled = (self.top, self.correlation), False

    def set_alpha(self, alpha: float) -> None:
        self.alpha, self.penalty = alpha, self.penalties(alpha * self.l1_ratio)
        self.ridge = alpha * (1 - self.l1_ratio) * self.problem.weight
        self.roots = self.roots_at(alpha)

    def sweep(self, alphas: Array) -> tuple[Array, Array, Array]:
        """w, the penalties and the damping, for as many of the first alphas as `GramPath` solves."""
        if self.tall is None:
            return (np.empty((0, len(self.w))),) * 3
        penalties, damping = self.penalties(alphas * self.l1_ratio), self.roots_at(alphas) ** 2
        in_range = count_leading(damping.max(axis=1) < HEAVIEST)
        W = self.tall.solve(penalties, damping)[:in_range]
        return W, penalties[: len(W)], damping[: len(W)]

    def stand_at(self, w: Array, alpha: float) -> None:
        self.w = w.copy()
        self.set_alpha(alpha)
        self.refresh()

    def to(self, alpha: float, tolerance: float = 0.0) -> None:
        """Solves in working precision, or to a share of the penalty. Strides keep the working sets small."""
        while self.problem.summary is None and self.alpha * _STRIDE > max(alpha, 1e-4 * self.top):
            self._solve(min(self.alpha, self.top) * _STRIDE, 0.1 if self.problem.sparse else 0.0)
        self._solve(alpha, tolerance)

    def penalty_for(self, budget: float) -> float:
        """A penalty a little below the one that spends the budget, or 0 if none does."""
        costs, alpha = self.problem.units * self.problem.deviation, self.top
        while costs @ np.abs(self.w) < budget and alpha:
            alpha = alpha * 0.8 if alpha > 1e-6 * self.top else 0.0
            self.to(alpha, 1e-3)
        return alpha

    def models(self, alphas: Array) -> tuple[Indices, Array, float]:
        swept = self.sweep(alphas)[0]
        if len(swept):
            self.stand_at(swept[-1], float(alphas[len(swept) - 1]))
        supports, values = [np.arange(len(self.w))] * len(swept), list(swept)
        for alpha in alphas[len(swept) :].tolist():
            self.to(alpha, 1e-6 if self.problem.sparse else 0.0)
            supports.append(np.flatnonzero(self.w))
            values.append(self.w[supports[-1]])
        if self.tall is not None and len(swept) == len(alphas):
            return supports[0], swept, float(self.residual @ self.residual)
        used = np.unique(np.concatenate(supports))
        W = np.zeros((len(alphas), len(used)))
        for row, support, w in zip(W, supports, values, strict=True):
            row[np.searchsorted(used, support)] = w
        return used, W, float(self.residual @ self.residual)

    def _solve(self, alpha: float, tolerance: float) -> None:
        expected = self._expected(alpha)
        self.set_alpha(alpha)
        for _ in range(100):
            support, slack = np.flatnonzero(self.w), max(4 * EPS * self.size, tolerance * self.penalty.min())
            chosen = np.concatenate([support, self._nearest(expected, max(len(support), _LEAST_GROWTH))])
            done, iterates = True, self.problem.sparse or len(chosen) > MOST_FACTORED
            if len(chosen) and iterates and not self._stalled:
                done = self._sweep(chosen, tolerance)
            if len(chosen) and (self._stalled or not iterates):
                self._exchange(chosen)
            self.refresh()
            excess = np.abs(self.correlation) - self.penalty
            excess[chosen] = 0.0
            if excess.max() <= slack or not (done or self._stalled):
                break
            expected = self.correlation

    def _sweep(self, chosen: Indices, tolerance: float) -> bool:
        """Solves on `chosen` by iteration, and says whether that converged.

        Iteration crawls once nearly as many columns are in as there are rows. The working set is then about
        square, no larger than its Gram matrix, so a small one is factored from then on. A solution that need
        only be within a `tolerance` is left as it stands, unless factoring costs very little.
        """
        rows = len(self.residual)
        about_square = rows / 2 < len(chosen) < 3 * rows + 2 * _LEAST_GROWTH
        rescued = about_square and rows <= (300 if tolerance else MOST_RESCUED)
        slack = max(EPS * math.sqrt(self.size), tolerance * self.penalty.min())
        arrays = self.w[chosen], self.residual, self.penalty[chosen], self.roots[chosen] ** 2
        rounds = 20 + rows // 25 if rescued else 500
        if tolerance and 2 * len(chosen) > rows:
            rounds = 1 if np.count_nonzero(self.w) > 0.85 * rows and not self.ridge else 6
        self.w[chosen], done = sweeps.minimise(self.problem.columns[chosen], *arrays, slack, rounds)
        if not done and rescued:
            self._stalled = True
            self.refresh()
        return done

    def _expected(self, alpha: float) -> Array:
        """The correlations at alpha, extrapolated from the last two penalties by at most one such step."""
        (before, earlier), now = self._earlier, self.correlation
        self._earlier = self.alpha, now
        if not alpha < self.alpha < before <= self.top:
            return now
        return now + (now - earlier) * min((self.alpha - alpha) / (before - self.alpha), 1.0)

    @property
    def size(self) -> float:
        return 1 + float(np.abs(self.w).sum())

    def _nearest(self, correlation: Array, most: int) -> Indices:
        """Columns outside the support whose correlation is near their penalty, or above it."""
        found = np.flatnonzero(np.abs(correlation) > _NEAR * self.penalty)
        found = found[self.w[found] == 0]
        if len(found) > most:
            excess = np.abs(correlation[found]) - self.penalty[found]
            found = np.sort(found[np.argpartition(-excess, most)[:most]])
        return found

    def refresh(self) -> None:
        A, support = self.problem.columns, np.flatnonzero(self.w)
        self.residual = self.problem.target - self.w[support] @ A[support]
        self.correlation = A @ self.residual

    def _exchange(self, chosen: Indices) -> None:
        """The active-set method on `chosen`, which starts with the support."""
        roots = self.roots[chosen]
        lengths = np.hypot(1.0, roots)
        A = self.problem.columns[chosen]
        A = np.diag(1 / lengths) @ A if self.problem.sparse else np.divide(A, lengths[:, None], out=A)
        gram = A @ A.T
        np.fill_diagonal(gram, 1.0)
        columns = steady_cholesky(gram)
        triangular, w = columns is not None, self.w[chosen]
        if columns is None:
            columns = np.hstack([A, np.diag(roots / lengths)]) if self.ridge else A
        columns = np.ascontiguousarray(columns)
        correlation = (self.correlation[chosen] - roots**2 * w) / lengths
        state = active_set.resume(columns, w * lengths, correlation, triangular)
        penalty, slack = self.penalty[chosen] / lengths, 4 * EPS * self.size
        active_set.descend(columns, np.arange(len(w)), penalty, slack, state, active_set.most_steps(state))
        self.w[chosen] = state.w / lengths
