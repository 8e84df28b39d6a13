"""The elastic net, and the lasso of sparse data, on the few columns that are in or near the model.

A ridge term is more rows: √ridge·I under X, and zeros under y. They change with alpha, so each penalty gets
a factorisation of its own, of the working set alone. One pass over all columns then finds any that it missed.
A working set that is sparse or too large to factor goes to `sweeps`, and its support to `large`.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from regress.arithmetic.compensated import two_product
from regress.errors import InputError
from regress.linalg import summarise
from regress.linalg.conjugate import least_eigenvalue
from regress.linalg.summary import EPS
from regress.results import Certificate
from regress.rows import Array
from regress.solvers.large import MOST_STEPS, Large
from regress.solvers.lasso import active_set, sweeps
from regress.solvers.lasso.active_set import Indices
from regress.solvers.lasso.certify import inverse_curvature, relative, scaled_gaps
from regress.solvers.lasso.gram_path import LOOSE, GramPath
from regress.solvers.lasso.polish import GAP, Polished, polish
from regress.solvers.lasso.walk import Penalised, Walk
from regress.solvers.reduced import Reduced, from_summary, steady_cholesky

_STRIDE = 0.5
_NEAR = 0.975  # of its penalty, a correlation that brings a column into the working set
_LEAST_GROWTH = 100  # columns
_HEAVIEST = 1e100
_MOST_FACTORED = 1200  # dense columns; a quarter as many sparse ones
_MOST_RESCUED = 4000  # columns that are factored when iteration has failed


class WorkingSet(Penalised):
    """½‖Aw − target‖² + Σ penalty·|w| + ½‖roots·w‖², and its latest solution."""

    def __init__(self, problem: Reduced, l1_ratio: float) -> None:
        self.w, self.residual = np.zeros(len(problem.norms)), problem.target
        self.correlation = problem.correlation  # Aᵀ·residual
        super().__init__(problem, self.correlation, l1_ratio)
        self.tall = None if problem.summary is None else GramPath(problem)
        self._set(self.top)
        self._earlier, self._stalled = (self.top, self.correlation), False

    def _set(self, alpha: float) -> None:
        self.alpha, self.penalty = alpha, self.penalties(alpha * self.l1_ratio)
        self.ridge = alpha * (1 - self.l1_ratio) * self.problem.weight
        self.roots = self.roots_at(alpha)

    def roots_at(self, alphas: Array | float) -> Array:
        problem = self.problem
        with np.errstate(over="ignore"):
            sizes = np.sqrt(alphas * (1 - self.l1_ratio) * problem.weight)
            roots = np.multiply.outer(sizes, problem.deviation) / problem.norms
        return np.asarray(np.minimum(roots, _HEAVIEST) * problem.live)

    def sweep(self, alphas: Array) -> tuple[Array, Array, Array]:
        """w, the penalties and the damping, for as many of the first alphas as `GramPath` solves."""
        if self.tall is None:
            return (np.empty((0, len(self.w))),) * 3
        penalties, damping = self.penalties(alphas * self.l1_ratio), self.roots_at(alphas) ** 2
        W = self.tall.solve(penalties, damping)[: np.append(damping.max(axis=1) < _HEAVIEST, False).argmin()]
        return W, penalties[: len(W)], damping[: len(W)]

    def stand_at(self, W: Array, alphas: Array) -> None:
        """Goes on from the last row of W."""
        if len(W):
            self.w = W[-1].copy()
            self._set(float(alphas[len(W) - 1]))
            self._refresh()

    def to(self, alpha: float, tolerance: float = 0.0) -> None:
        """Solves in working precision, or to a share of the penalty. Strides keep the working sets small."""
        while self.problem.summary is None and self.alpha * _STRIDE > max(alpha, 1e-4 * self.top):
            self._solve(min(self.alpha, self.top) * _STRIDE, 0.1 * self.problem.sparse)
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
        self.stand_at(swept, alphas)
        supports, values = [np.arange(len(self.w))] * len(swept), list(swept)
        for alpha in alphas[len(swept) :].tolist():
            self.to(alpha, 1e-6 * self.problem.sparse)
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
        self._set(alpha)
        for _ in range(100):
            support, slack = np.flatnonzero(self.w), max(4 * EPS * self._size, tolerance * self.penalty.min())
            chosen = np.concatenate([support, self._nearest(expected, max(len(support), _LEAST_GROWTH))])
            done = True
            if len(chosen) > _MOST_FACTORED * (not self.problem.sparse) and not self._stalled:
                done = self._sweep(chosen, tolerance)
            if len(chosen) and (self._stalled or not (self.problem.sparse or len(chosen) > _MOST_FACTORED)):
                self._exchange(chosen)
            self._refresh()
            excess = np.abs(self.correlation) - self.penalty
            excess[chosen] = 0.0
            if excess.max() <= slack or not (done or self._stalled):
                break
            expected = self.correlation

    def _sweep(self, chosen: Indices, tolerance: float) -> bool:
        """Iteration crawls once nearly as many columns are in as there are rows.

        The working set is then about square, no larger than its Gram matrix, and is factored if it is small.
        A rough solution is left as it stands, unless factoring costs very little.
        """
        rows = len(self.residual)
        rescued = rows / 2 < len(chosen) < 3 * rows + 2 * _LEAST_GROWTH and rows <= (
            _MOST_RESCUED if not tolerance else 300
        )
        slack = max(EPS * math.sqrt(self._size), tolerance * self.penalty.min())
        arrays = self.w[chosen], self.residual, self.penalty[chosen], self.roots[chosen] ** 2
        rounds = 20 + rows // 25 if rescued else 500
        if tolerance and 2 * len(chosen) > rows:
            rounds = 1 if np.count_nonzero(self.w) > 0.85 * rows and not self.ridge else 6
        self.w[chosen], done = sweeps.minimise(self.problem.columns[chosen], *arrays, slack, rounds)
        if not done and rescued:
            self._stalled = True
            self._refresh()
        return done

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
        roots = self.roots[chosen]
        lengths = np.hypot(1.0, roots)
        A = self.problem.columns[chosen]
        A = np.diag(1 / lengths) @ A if self.problem.sparse else np.divide(A, lengths[:, None], out=A)
        gram = A @ A.T
        np.fill_diagonal(gram, 1.0)
        columns = steady_cholesky(gram)
        triangular, w = columns is not None, self.w[chosen]
        if columns is None:
            columns = np.hstack([A, np.diag(roots / lengths)]) if self.ridge else np.ascontiguousarray(A)
        correlation = (self.correlation[chosen] - roots**2 * w) / lengths
        state = active_set.resume(columns, w * lengths, correlation, triangular)
        penalty, slack = self.penalty[chosen] / lengths, 4 * EPS * self._size
        active_set.descend(columns, np.arange(len(w)), penalty, slack, state, active_set.most_steps(state))
        self.w[chosen] = state.w / lengths

    def certificate(self) -> Certificate | None:
        """From the optimality conditions in working precision; None where that is too coarse.

        If they miss by h, and the Hessian over the columns that can be in is at least a diagonal D, then
        ‖h/√D‖ bounds the error in the Hessian's norm. See `certify` for the columns that can be in.
        """
        problem, size = self.problem, self._size
        margin = 1e4 * problem.rounding * size
        for _ in range(2):
            fit, bound, unique = self._distance(margin)
            if not math.isfinite(fit) or fit + 3 * problem.rounding * size < margin:
                break
            margin = 4 * fit
        else:
            return None
        if fit**2 < GAP / 8 and bound <= 1:
            return Certificate(bound, self._method, duality_gap=fit**2)
        if not unique and (gap := self._gap()) < GAP / 8:
            return Certificate(math.inf, self._method, unique=False, duality_gap=gap)
        return None

    @property
    def _method(self) -> str:
        return "coordinate descent" if self.problem.sparse else "active set"

    def _gap(self) -> float:
        """Of the lasso with the ridge's rows, from the residual as it is."""
        pull, noise = self.correlation - self.roots**2 * self.w, 4 * EPS * self._size
        rss = self.residual @ self.residual + np.square(self.roots * self.w).sum() + self.problem.rest
        return float(scaled_gaps(self.w[None], pull[None], self.penalty[None], np.array([rss]), noise)[0])

    def _distance(self, margin: float) -> tuple[float, float, bool]:
        """Bounds the error in the fit and in w, if columns stay out that are `margin` short of their penalty.

        The last value is false if the others are dependent.
        """
        problem, excess = self.problem, np.abs(self.correlation) - self.penalty
        columns = np.flatnonzero(((excess > -margin) | (self.w != 0)) & (problem.live > 0))
        w, roots, penalty = self.w[columns], self.roots[columns], self.penalty[columns]
        pull = self.correlation[columns] - roots**2 * w
        excess = np.where(w != 0, np.abs(pull - penalty * np.sign(w)), excess[columns])
        missed = np.maximum(excess + problem.rounding * (self._size + 2 * penalty), 0.0)
        if not missed.any():
            return 0.0, 0.0, True
        if roots.max() == _HEAVIEST:
            return math.inf, math.inf, True
        units = problem.units[columns]
        for least in self._curvatures(columns):
            with np.errstate(all="ignore"):
                reach = (roots**2 + max(least, 0.0)) ** -0.5
                fit = float(np.linalg.norm(np.where(missed > 0, missed * reach, 0.0)))
                error = np.array([2 * fit * (units * reach).max()])
            bound = float(relative(error, (w * units)[None])[0])
            if bound < LOOSE:
                break
        return fit, bound, least >= 0 or self.ridge > 0

    def _curvatures(self, columns: Indices) -> Iterator[float]:
        """Lower bounds on the eigenvalues of AᵀA over some columns, the cheapest first; −1 if singular."""
        yield 0.0 if self.tall is None else self.tall.least
        if len(columns) > len(self.problem.target):
            yield -1.0
            return
        A = self.problem.columns[columns]
        if self.problem.sparse:
            least, flat = least_eigenvalue(A.normal, len(A), MOST_STEPS)
            yield least if flat is None else -1.0
        else:
            trace, independent = inverse_curvature(A)
            yield 1 / trace if independent else -1.0

    def polished(self, budget: float | None = None) -> Polished:
        """The exact solution: that of the lasso on the columns that are in or nearly so, with more rows."""
        problem = self.problem
        near, terms = self._near(), np.zeros(0, np.intp)
        if (
            problem.summary is None
            and budget is None
            and self.w.any()
            and len(near) > _MOST_FACTORED / (4 if problem.sparse else 1)
        ):
            result = self._refined()
            if result.certificate.converged or len(near) > _MOST_RESCUED:
                return result
        while True:
            if problem.summary is None:
                data, terms = problem.data.of_terms(np.union1d(terms, near))
                if budget is not None and len(terms) > _MOST_RESCUED:
                    raise InputError(f"this budget takes over {_MOST_RESCUED:,} terms: give alpha instead")
                part = from_summary(data, summarise(data))
            else:
                part, terms = problem, np.arange(len(self.w))
            part = part.with_ridge(self.ridge)
            walk = Walk(part, self.w[terms] * problem.units[terms] / part.units)
            walk.alpha, walk.lost = map(float, two_product(self.alpha, self.l1_ratio))
            alpha = walk.alpha if budget is None else walk.penalty_for(budget)
            walk.to(alpha)
            result = polish(walk, alpha, budget)
            if budget is not None:
                self._set(result.alpha)
            coef = self._accept(terms, result.coef)
            if np.isin(near := self._near(), terms).all():
                return result._replace(coef=coef, alpha=self.alpha)

    def _accept(self, terms: Indices, values: Array) -> Array:
        coef = np.zeros(len(self.w))
        coef[terms] = values
        self.w = coef / self.problem.units
        self._refresh()
        return coef

    def _near(self) -> Indices:
        """The support, and every column that rounding could put in it. There is at least one."""
        excess = np.where(self.problem.live, np.abs(self.correlation) - self.penalty, -np.inf)
        near = (excess > -1e3 * self.problem.rounding * self._size) & self.problem.target.any()
        near[excess.argmax()] = True
        return np.flatnonzero(near | (self.w != 0))

    def _refined(self) -> Polished:
        """Solves over the support with its signs, by conjugate gradients, and checks the other columns."""
        problem, terms = self.problem, np.flatnonzero(self.w)
        signs, start = np.sign(self.w[terms]), (self.w * problem.units)[terms]
        while True:
            part = problem.of_terms(terms)
            share, lost = two_product(self.alpha, self.l1_ratio)
            total, rest = two_product(share, problem.weight)
            high, low = two_product(total, signs * part.deviation)
            large = Large(part, self.ridge)
            solution = large.solve(
                start, np.array([high, low + (rest + lost * problem.weight) * signs * part.deviation])
            )
            kept = (solution.coef[0] * signs > 0) | (share == 0)  # A sign can turn within rounding of a knot.
            if kept.all() or not kept.any() or not solution.certificate.converged:
                break
            terms, signs, start = terms[kept], signs[kept], solution.coef[0, kept]
        coef, found = self._accept(terms, solution.coef[0]), solution.certificate
        # The ridge and the weights' sum are rounded, and so move the solution a little.
        exact = (
            not (problem.weighted or problem.data.standardize) and kept.all() and found.error_bound < 1e-13
        )
        if exact and np.isin(self._near(), terms).all():
            bound = found.error_bound + 2 * EPS * (self.ridge > 0)
            certificate = replace(
                found, error_bound=bound, rank=None, duality_gap=(4 * EPS * self._size) ** 2
            )
        else:
            gap = self._gap()
            certificate = self.certificate() or Certificate(
                math.inf, converged=gap < GAP, unique=found.unique, duality_gap=gap
            )
        certificate = replace(certificate, method=found.method)
        r_squared = float(solution.r_squared[0])
        return Polished(coef, float(solution.intercept[0]), self.alpha, r_squared, certificate, np.zeros(0))
