"""From a solution in working precision to the exact one: a direct solve over the support, then a check."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from regress.errors import ConvergenceWarning, warn
from regress.inputs import Data, Design
from regress.linalg import Summary, gradient, solve, summarise
from regress.linalg.compensated import two_product, two_sum
from regress.linalg.summary import EPS
from regress.results import Certificate
from regress.rows import Array, Arrays
from regress.solvers.lasso import active_set
from regress.solvers.lasso.active_set import Indices
from regress.solvers.lasso.certify import distances, relative, scaled_gaps
from regress.solvers.lasso.walk import Walk

_ROUNDS = 12
GAP = 1e-10  # a fit has converged when its relative duality gap is below this


class Polished(NamedTuple):
    coef: Array
    intercept: float
    alpha: float
    r_squared: float
    certificate: Certificate


class _Window(NamedTuple):
    """The data for some of the terms: all of them, unless it is wide."""

    data: Data
    summary: Summary
    terms: Indices


class _Exact(NamedTuple):
    """The minimiser over a support with given signs."""

    coef: Array
    low: Array
    alpha: float
    error_bound: float
    intercept: float | None


def polish(walk: Walk, alpha: float, budget: float | None = None) -> Polished:
    """Finishes the solution at which `walk` stands. With a budget, alpha moves so as to spend it exactly."""
    problem, state = walk.problem, walk.state
    window = None
    for rounds in range(1, _ROUNDS + 1):
        window = _window(walk, alpha, window)
        exact = _solve(walk, window, alpha, budget)
        alpha, w = exact.alpha, exact.coef / problem.units
        penalty, size = walk.penalties(alpha), 1 + float(np.abs(w).sum())
        state.w[:] = w
        active_set.refresh(problem.columns, problem.target, state)
        doubt = np.full(len(w), problem.rounding * size)
        found = gradient(window.data, window.summary, exact.coef[window.terms], exact.low[window.terms])
        state.correlation[window.terms] = found.values / problem.norms[window.terms] / problem.y_norm
        # The support's own conditions hold exactly at its minimiser, so what they miss by measures the rest.
        correlation, support, trace = state.correlation.copy(), walk.support, state.trace.copy()
        missed = np.abs(correlation - penalty * state.sign)[support]
        unsettled = np.maximum(missed - 8 * EPS * penalty[support], 0.0)
        slack = 64 * EPS * EPS * size
        doubt[window.terms] = 8 * EPS * np.minimum(penalty, 1.0)[window.terms] + slack
        doubt += math.sqrt(trace[0]) * np.linalg.norm(unsettled)
        excess = np.abs(correlation) - penalty
        excess[support] = -np.inf
        if rounds == _ROUNDS or not (excess > doubt).any():
            break
        state.correlation[support] = (penalty * state.sign)[support]
        candidates = np.flatnonzero((excess > doubt) | (state.sign != 0))
        active_set.descend(problem.columns, candidates, penalty, slack, state, walk.most_steps)
        if np.array_equal(walk.support, support):
            break

    excess += doubt
    # A sum of weights and a standard deviation are rounded, and so is the penalty that they multiply.
    blur = problem.rounding * ((problem.weighted and budget is None) + problem.data.standardize)
    excess[support] = 0.0
    excess += blur * penalty
    covered = np.zeros((1, len(w)), bool)
    covered[0, support] = True
    reach = 1.0 if budget is None or not len(support) else 1 + walk.prices / walk.prices[support].max()
    most = 2 * problem.columns.shape[1] + 64
    distance = distances(problem, np.arange(len(w)), w[None], excess[None], trace, covered, most, reach)
    error = exact.error_bound * math.hypot(*exact.coef[support]) * (1 + exact.error_bound) + distance.coef
    bound = float(relative(error, exact.coef[None])[0]) if exact.error_bound < 0.5 else math.inf

    rss = found.rss / problem.y_norm / problem.y_norm
    rounded = correlation + problem.columns @ (
        (exact.low / problem.units)[support] @ problem.columns[support]
    )
    gap = float(scaled_gaps(w[None], rounded[None], penalty[None], np.array([rss]), 0.0)[0])
    if exact.error_bound < 1e-12:  # The exact residual over the support is a better dual point.
        gap = min(gap, (EPS * (size - 1) + float(distance.fit[0])) ** 2)
    converged = gap < GAP or bound < 1e-13
    if not converged:
        warn(
            f"the lasso at alpha = {alpha:g} stopped at a relative duality gap of {gap:.1e}: "
            "the columns are too nearly collinear for so small a penalty",
            ConvergenceWarning,
        )
    unique = bool(distance.unique[0]) and (alpha > 0 or problem.live.all())
    if alpha == 0 and len(support) >= problem.rows - problem.data.design.intercept:
        unique = unique and len(support) == len(w)
    certificate = Certificate(
        bound if unique else math.inf,
        "active set, refined",
        converged,
        rounds,
        unique=bool(unique),
        duality_gap=gap,
    )
    varies = problem.rest > 0 or problem.target.any()
    intercept = found.intercept if exact.intercept is None else exact.intercept
    return Polished(exact.coef, intercept, alpha, 1 - rss if varies else math.nan, certificate)


def _window(walk: Walk, alpha: float, last: _Window | None) -> _Window:
    problem, state = walk.problem, walk.state
    data = problem.data
    if problem.summary is not None:
        return _Window(data, problem.summary, np.arange(len(state.w)))
    margin = 1e3 * problem.rounding * (1 + np.abs(state.w).sum())
    excess = np.where(problem.live, np.abs(state.correlation) - walk.penalties(alpha), -np.inf)
    excess[walk.support] = np.inf
    count = min(max(np.count_nonzero(excess > -margin), 1), 2 * problem.rows + 64, len(excess))
    degree = data.design.degree
    columns = np.unique(np.argpartition(-excess, count - 1)[:count] // degree)
    terms = (degree * columns[:, None] + np.arange(degree)).ravel()
    if last is not None and np.isin(terms, last.terms).all():
        return last
    assert isinstance(data.rows, Arrays)
    block = data.rows.block._replace(X=data.rows.block.X[:, columns])
    design = Design(len(columns), None, degree, data.design.intercept)
    data = replace(data, rows=Arrays(block, len(columns)), design=design)
    return _Window(data, summarise(data), terms)


def _solve(walk: Walk, window: _Window, alpha: float, budget: float | None) -> _Exact:
    """Drops coefficients whose sign turns out wrong, which happens within rounding of a knot."""
    state = walk.state
    while True:
        exact = _solve_support(walk, window, alpha)
        if budget is not None and state.size[0]:
            exact = _spend(walk, window, exact, budget)
        if exact.alpha == 0:
            state.sign[walk.support] = np.where(exact.coef[walk.support] < 0, -1.0, 1.0)
        agreement = exact.coef / walk.problem.units * state.sign
        if agreement.min() >= 0:
            return exact
        walk.drop(int(agreement.argmin()))


def _solve_support(walk: Walk, window: _Window, alpha: float) -> _Exact:
    problem, support = walk.problem, np.sort(walk.support)
    coef, low = np.zeros((2, len(problem.columns)))
    if not len(support):
        return _Exact(coef, low, alpha, 0.0, None)
    total, lost = two_product(np.float64(alpha), np.float64(problem.weight))
    signed = (walk.state.sign * problem.deviation)[support]
    high, rest = two_product(total, signed)
    places = np.searchsorted(window.terms, support)
    solution = solve(window.data, window.summary, columns=places, linear=(high, rest + lost * signed))
    if len(solution.collinear):
        return _Exact(walk.state.w * problem.units, low, alpha, math.inf, None)
    coef[support], low[support] = solution.coef[0], solution.low[0, 1:]
    return _Exact(coef, low, alpha, solution.certificate.error_bound, float(solution.intercept[0]))


def _spend(walk: Walk, window: _Window, exact: _Exact, budget: float) -> _Exact:
    """Over one support the solution is linear in alpha: slides along that line until ‖w‖₁ is the budget."""
    problem, support = walk.problem, walk.support
    signed = (walk.state.sign * problem.deviation)[support]
    walk.alpha = exact.alpha or walk.top
    slope = walk.slope() * problem.units[support]
    for attempt in range(4):
        spent = [*two_product(signed, exact.coef[support]), signed * exact.low[support]]
        move = math.fsum([*np.concatenate(spent), -budget]) / float(signed @ slope)
        alpha = max(exact.alpha + move * walk.alpha, 0.0)
        if alpha == exact.alpha == 0:
            return exact
        if attempt == 3 or abs(alpha - exact.alpha) <= 4 * EPS * alpha:
            break
        exact = _solve_support(walk, window, alpha)
    # What is left is finer than the spacing of floats near alpha.
    coef, low = exact.coef.copy(), exact.low.copy()
    coef[support], low[support] = two_sum(coef[support], low[support] - move * slope)
    error = abs(move) * math.hypot(*slope) * min(len(support) * problem.rounding * walk.state.trace[0], 1e3)
    if problem.data.standardize:
        error += problem.rounding * budget * math.hypot(*slope) / float(signed @ slope)
    length = math.hypot(*coef)
    error += exact.error_bound * EPS * math.hypot(*exact.coef)
    return _Exact(coef, low, alpha, exact.error_bound + error / length if length else math.inf, None)
