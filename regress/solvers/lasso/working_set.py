"""The elastic net, as a lasso on the few columns that are in or near the model.

A ridge term is more rows: √ridge·I under X, and zeros under y. They change with alpha, so each penalty gets
a factorisation of its own, of the working set alone. One pass over all columns then finds any that it missed.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from regress.arithmetic.compensated import two_product
from regress.linalg import summarise
from regress.linalg.factor import inverse_cholesky
from regress.linalg.summary import EPS
from regress.results import Certificate
from regress.rows import Array
from regress.solvers.lasso import active_set
from regress.solvers.lasso.active_set import Indices
from regress.solvers.lasso.certify import inverse_curvature, relative
from regress.solvers.lasso.polish import GAP, Polished, polish
from regress.solvers.lasso.walk import Penalised, Walk
from regress.solvers.reduced import Reduced, from_summary, steady_cholesky

_STRIDE = 0.5
_NEAR = 0.975  # of its penalty, a correlation that brings a column into the working set
_LEAST_GROWTH = 100  # columns
_LOOSE = 1e-8  # an error bound that is worth more work
_HEAVIEST = 1e100


class WorkingSet(Penalised):
    """½‖Aw − target‖² + Σ penalty·|w| + ½‖roots·w‖², and its latest solution."""

    def __init__(self, problem: Reduced, l1_ratio: float) -> None:
        self.w, self.residual = np.zeros(len(problem.norms)), problem.target
        self.correlation = problem.columns @ problem.target  # Aᵀ·residual
        super().__init__(problem, self.correlation, l1_ratio)
        self._set(self.top)
        self._earlier = self.top, self.correlation

    def _set(self, alpha: float) -> None:
        self.alpha, self.penalty = alpha, self.penalties(alpha * self.l1_ratio)
        self.ridge = alpha * (1 - self.l1_ratio) * self.problem.weight
        with np.errstate(over="ignore"):
            roots = math.sqrt(self.ridge) * self.problem.deviation / self.problem.norms
        self.roots = np.minimum(roots, _HEAVIEST) * self.problem.live

    def to(self, alpha: float) -> None:
        """Solves in working precision. Strides keep the working sets of wide data small."""
        while self.problem.summary is None and self.alpha * _STRIDE > max(alpha, 1e-4 * self.top):
            self._solve(min(self.alpha, self.top) * _STRIDE)
        self._solve(alpha)

    def models(self, alphas: Array) -> tuple[Indices, Array, float]:
        supports, values = [], []
        for alpha in alphas.tolist():
            self.to(alpha)
            supports.append(np.flatnonzero(self.w))
            values.append(self.w[supports[-1]])
        used = np.unique(np.concatenate(supports))
        W = np.zeros((len(alphas), len(used)))
        for row, support, w in zip(W, supports, values, strict=True):
            row[np.searchsorted(used, support)] = w
        return used, W, float(self.residual @ self.residual)

    def _solve(self, alpha: float) -> None:
        expected = self._expected(alpha)
        self._set(alpha)
        for _ in range(100):
            support = np.flatnonzero(self.w)
            chosen = np.concatenate([support, self._nearest(expected, max(len(support), _LEAST_GROWTH))])
            self._exchange(chosen)
            self._refresh()
            excess = np.abs(self.correlation) - self.penalty
            excess[chosen] = 0.0
            if excess.max() <= 4 * EPS * self._size:
                break
            expected = self.correlation

    def _expected(self, alpha: float) -> Array:
        """The correlations at alpha, if they go on along their line, for at most as far again."""
        (before, earlier), now = self._earlier, self.correlation
        self._earlier = self.alpha, now
        if not alpha < self.alpha < before <= self.top:
            return now
        return now + (now - earlier) * min((self.alpha - alpha) / (before - self.alpha), 1.0)

    @property
    def _size(self) -> float:
        return 1 + float(np.abs(self.w).sum())

    def _nearest(self, correlation: Array, most: int) -> Indices:
        """Columns outside the support whose correlation is near their penalty, or above it."""
        found = np.flatnonzero(np.abs(correlation) > _NEAR * self.penalty)
        found = found[self.w[found] == 0]
        if len(found) > most:
            excess = np.abs(correlation[found]) - self.penalty[found]
            found = np.sort(found[np.argpartition(-excess, most)[:most]])
        return found

    def _refresh(self) -> None:
        A, support = self.problem.columns, np.flatnonzero(self.w)
        self.residual = self.problem.target - self.w[support] @ A[support]
        self.correlation = A @ self.residual

    def _exchange(self, chosen: Indices) -> None:
        """The active-set method on `chosen`, which starts with the support."""
        if not len(chosen):
            return
        roots = self.roots[chosen]
        lengths = np.hypot(1.0, roots)
        A = self.problem.columns[chosen]
        A /= lengths[:, None]
        gram = A @ A.T
        np.fill_diagonal(gram, 1.0)
        columns = steady_cholesky(gram)
        triangular, w = columns is not None, self.w[chosen]
        if columns is None:
            columns = np.hstack([A, np.diag(roots / lengths)])
        correlation = (self.correlation[chosen] - roots**2 * w) / lengths
        state = active_set.resume(columns, w * lengths, correlation, triangular)
        penalty, slack = self.penalty[chosen] / lengths, 4 * EPS * self._size
        active_set.descend(columns, np.arange(len(w)), penalty, slack, state, active_set.most_steps(state))
        self.w[chosen] = state.w / lengths

    @cached_property
    def _inflation(self) -> tuple[Array, float]:
        """The diagonal of (AᵀA)⁻¹, and a lower bound on the eigenvalues of AᵀA."""
        A, live = self.problem.columns, self.problem.live
        T = None if self.problem.summary is None else inverse_cholesky(A @ A.T + np.diag(1 - live))
        if T is None or (diagonal := np.vecdot(T, T)).sum() * len(A) * self.problem.rounding > 0.1:
            return np.full(len(live), math.inf), 0.0
        return diagonal, 0.5 / float(diagonal.sum())

    @property
    def trace(self) -> float:
        """Bounds the trace of the inverse Hessian over the support."""
        with np.errstate(divide="ignore", over="ignore"):
            return float(np.minimum(self._inflation[0], self.roots**-2.0)[self.w != 0].sum())

    def certificate(self) -> Certificate | None:
        """From the optimality conditions in working precision; None where that is too coarse.

        If they miss by h, and the Hessian over the columns that can be in is at least a diagonal D, then
        ‖h/√D‖ bounds the error in the Hessian's norm. See `certify` for the columns that can be in.
        """
        problem, size = self.problem, self._size
        excess = np.abs(self.correlation) - self.penalty
        columns = np.flatnonzero(((excess > -1e-6 * size) | (self.w != 0)) & (problem.live > 0))
        w, roots, penalty = self.w[columns], self.roots[columns], self.penalty[columns]
        pull = self.correlation[columns] - roots**2 * w
        excess = np.where(w != 0, np.abs(pull - penalty * np.sign(w)), excess[columns])
        missed = np.maximum(excess + problem.rounding * (size + 2 * penalty), 0.0)
        units = problem.units[columns]
        if not missed.any():
            return Certificate(0.0, "active set", duality_gap=0.0)
        if roots.max() == _HEAVIEST:
            return None
        for least in self._curvatures(columns):
            with np.errstate(all="ignore"):
                reach = (roots**2 + least) ** -0.5
                fit = float(np.linalg.norm(missed * reach))
                error = np.array([2 * fit * (units * reach).max()])
            bound = float(relative(error, (w * units)[None])[0])
            if bound < _LOOSE or not w.any():
                break
        if fit + 3 * problem.rounding * size < 1e-6 * size and fit**2 < GAP / 8 and bound <= 1:
            return Certificate(bound, "active set", duality_gap=fit**2)
        return None

    def _curvatures(self, columns: Indices) -> Iterator[float]:
        """Lower bounds on the eigenvalues of AᵀA over some columns, the cheapest first."""
        yield self._inflation[1]
        if len(columns) <= len(self.problem.target):
            trace, independent = inverse_curvature(self.problem.columns[columns])
            yield independent / trace

    def polished(self) -> Polished:
        """The exact solution: that of the lasso on the columns that are in or nearly so, with more rows."""
        problem = self.problem
        near, terms = self._near(), np.zeros(0, np.intp)
        while True:
            if problem.summary is None:
                data, terms = problem.data.of_terms(np.union1d(terms, near))
                part = from_summary(data, summarise(data))
            else:
                part, terms = problem, np.arange(len(self.w))
            part = part.with_ridge(self.ridge)
            walk = Walk(part, self.w[terms] * problem.units[terms] / part.units)
            walk.alpha, walk.lost = map(float, two_product(self.alpha, self.l1_ratio))
            walk.to(walk.alpha)
            result = polish(walk, walk.alpha)
            coef = np.zeros(len(self.w))
            coef[terms] = result.coef
            self.w = coef / problem.units
            self._refresh()
            if np.isin(near := self._near(), terms).all():
                return result._replace(coef=coef, alpha=self.alpha)

    def _near(self) -> Indices:
        """The support, and every column that rounding could put in it. There is at least one."""
        excess = np.where(self.problem.live, np.abs(self.correlation) - self.penalty, -np.inf)
        margin = min(-1e3 * self.problem.rounding * self._size, excess.max())
        return np.flatnonzero((excess >= margin) | (self.w != 0))
