"""From a solution in working precision to the exact one: a direct solve over the support, then a check."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from regress.arithmetic.compensated import two_product, two_sum
from regress.arithmetic.jit import njit
from regress.arithmetic.kernels import NO_VECTOR
from regress.arithmetic.loops import Indices
from regress.errors import ConvergenceWarning, warn
from regress.inputs import Data
from regress.linalg import Gradient, Summary, gradient, solve, summarise
from regress.linalg.summary import EPS
from regress.results import Certificate
from regress.rows import Array
from regress.solvers.lasso import active_set, updates
from regress.solvers.lasso.certify import Distance, distances, relative, scaled_gaps
from regress.solvers.lasso.walk import Walk, linear_term
from regress.solvers.reduced import Reduced

_ROUNDS = 30
_MOST_TRACE = 1e5  # see `State.trace`
GAP = 1e-10  # a fit has converged when its relative duality gap is below this


class Polished(NamedTuple):
    coef: Array
    intercept: float
    alpha: float
    r_squared: float
    certificate: Certificate
    doubt: Array  # bounds the error of the correlations that a thorough polish leaves in the walk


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
    r_squared: float = math.nan


class _Check(NamedTuple):
    """The optimality conditions at an `_Exact`."""

    correlation: Array
    doubt: Array  # bounds its error
    gradient: Gradient


def polish(walk: Walk, alpha: float, budget: float | None = None, thorough: bool = False) -> Polished:
    """Finishes the solution at which `walk` stands. With a budget, alpha moves so as to spend it exactly.

    With `thorough`, the walk is left with exact correlations even where rough ones settle the matter.
    """
    problem, state = walk.problem, walk.state
    window, first_size = None, state.size.item()
    seen: list[bytes] = []
    while True:
        window = _window(walk, alpha, window)
        exact = _solve(walk, window, alpha, budget)
        alpha = walk.alpha = exact.alpha
        is_as_walked = not seen and state.size.item() == first_size and budget is None
        if is_as_walked and not thorough and (result := _if_plainly_optimal(walk, exact)):
            return result
        check, penalty = _check(walk, window, exact), walk.penalties(alpha)
        state.correlation[:] = np.where(state.sign == 0, check.correlation, penalty * state.sign)
        violated = np.abs(state.correlation) - penalty > check.doubt
        signs = state.sign.tobytes()
        if not violated.any() or signs in seen or len(seen) == _ROUNDS:
            return _finish(walk, exact, check, budget is not None, len(seen) + 1)
        seen.append(signs)
        candidates = np.flatnonzero(violated | (state.sign != 0))
        active_set.descend(problem.columns, candidates, penalty, check.doubt.min(), state, walk.most_steps)
        active_set.refresh(problem.columns, problem.target, state)


def _if_plainly_optimal(walk: Walk, exact: _Exact) -> Polished | None:
    """The usual case: every other column is so far short of its penalty that no pass need confirm it."""
    problem, state, trace = walk.problem, walk.state, walk.state.trace.item()
    if exact.intercept is None or not exact.alpha or not trace < _MOST_TRACE:
        return None
    clearance, size, pull, reach = _margins(
        state.w,
        state.correlation,
        state.sign,
        exact.coef,
        problem.units,
        walk.prices * problem.live,
        exact.alpha,
    )
    # The sum of the weights and the deviations are rounded, which is a change in the penalty.
    missed = problem.rounding * (problem.weighted + problem.data.standardize) * pull
    if problem.ridge:
        ridge_pull = problem.damping * exact.coef / problem.units
        missed += _ridge_rounding(problem) * math.hypot(*ridge_pull.tolist())
    bound = exact.error_bound + 4 * trace * missed * reach
    if not (clearance > 1e3 * problem.rounding * size and bound < 1e-11):
        return None
    gap = (EPS * size + math.sqrt(trace) * missed) ** 2
    certificate = Certificate(bound, "active set, refined", True, 1, duality_gap=gap)
    return Polished(exact.coef, exact.intercept, exact.alpha, exact.r_squared, certificate, NO_VECTOR)


def _ridge_rounding(problem: Reduced) -> float:
    """The relative error of the ridge's penalty, a product of alpha, the weights' sum and a variance."""
    return 2 * EPS + problem.rounding * (problem.weighted or problem.data.standardize)


@njit("vector, vector, vector, vector, vector, vector, float", error_model="numpy")
def _margins(
    w: Array, correlation: Array, sign: Array, coef: Array, units: Array, prices: Array, alpha: float
) -> tuple[float, float, float, float]:
    """What `_if_plainly_optimal` needs to know of `coef`, given the correlations at the nearby w.

    clearance: the least by which an inactive column's correlation stays below its penalty at `coef`
    size: 1 + ‖w‖₁
    pull: the norm of the active columns' penalties
    reach: turns an error in w into a relative error of `coef`
    """
    clearance, size, moved, pull, unit, largest = np.inf, 1.0, 0.0, 0.0, 0.0, 0.0
    for j in range(len(w)):
        if sign[j] != 0:
            size, moved = size + abs(w[j]), moved + abs(coef[j] / units[j] - w[j])
            pull = np.hypot(pull, alpha * prices[j])
            unit, largest = max(unit, units[j]), max(largest, abs(coef[j]))
        elif prices[j] > 0:
            clearance = min(clearance, alpha * prices[j] - abs(correlation[j]))
    return clearance - moved, size, pull, unit / largest


def _check(walk: Walk, window: _Window, exact: _Exact) -> _Check:
    """Moves the walk's w to `exact`, and finds the correlations there by a compensated pass over the rows."""
    problem, state, support, terms = walk.problem, walk.state, walk.support, window.terms
    state.w[:] = exact.coef / problem.units
    penalty, size = walk.penalties(exact.alpha), 1 + float(np.abs(state.w).sum())
    if len(terms) < len(state.w):
        active_set.refresh(problem.columns, problem.target, state)
    correlation, doubt = state.correlation.copy(), np.full(len(state.w), problem.rounding * size)
    found = gradient(window.data, window.summary, exact.coef[terms], exact.low[terms])
    correlation[terms] = found.values / problem.norms[terms] / problem.y_norm
    doubt[terms] = 8 * EPS * np.minimum(penalty[terms], 1.0) + 64 * EPS * EPS * size * problem.reach
    if problem.ridge:  # The window is then all the terms.
        correlation -= problem.damping * state.w
        penalty_size = penalty + problem.damping * np.abs(state.w)
    else:
        penalty_size = penalty
    # The support's own conditions hold exactly at its minimiser, so what they miss by measures the rest.
    missed = (correlation - penalty * state.sign)[support]
    missed[np.abs(missed) <= 8 * EPS * penalty_size[support]] = 0.0
    if missed.any():
        moved = walk.fit_change(missed)
        correlation -= problem.columns @ moved
        size = math.sqrt(state.trace[0]) * float(np.linalg.norm(moved) + np.linalg.norm(missed))
        doubt += problem.rounding * size * problem.reach
    return _Check(correlation, doubt, found)


def _duality_gap(
    walk: Walk, exact: _Exact, check: _Check, rss: float, excess: Array, distance: Distance, budgeted: bool
) -> float:
    """The smaller of the relative gaps at two dual points. `excess` is as for `distances`."""
    problem, support, w, penalty = walk.problem, walk.support, walk.state.w, walk.penalties(exact.alpha)
    rss, blur = rss + float(problem.damping * w @ w), EPS * float(np.abs(w).sum())
    lost = (exact.low / problem.units)[support] @ problem.columns[support]
    rounded = check.correlation + problem.columns @ lost
    gap = float(scaled_gaps(w[None], rounded[None], penalty[None], np.array([rss + blur**2]), 0.0)[0])
    if not exact.error_bound < 1e-12:
        return gap
    # The exact residual over the support is a better dual point.
    better, is_dependent = (blur + float(distance.fit[0])) ** 2, not np.isfinite(distance.coef[0])
    if is_dependent and exact.alpha:  # Among dependent columns the gain is linear.
        with np.errstate(all="ignore"):
            better += 2 * float(max(np.nanmax(excess / penalty), 0.0) * (rss + 2 * penalty @ np.abs(w)))
    elif is_dependent and not budgeted and (np.abs(check.correlation) > check.doubt).any():
        better += rss  # With no penalty, a column that is dependent only to rounding could explain it all.
    return min(gap, float(better))


def _finish(walk: Walk, exact: _Exact, check: _Check, budgeted: bool, rounds: int) -> Polished:
    """Gives the solution its certificate: the error bound, the duality gap, and whether it is unique."""
    problem, support, w = walk.problem, walk.support, walk.state.w
    penalty, design = walk.penalties(exact.alpha), problem.data.design
    excess = np.abs(check.correlation) - penalty + check.doubt
    error = exact.error_bound * (1 + exact.error_bound) * math.hypot(*exact.coef[support])
    if problem.weighted and not budgeted:  # The sum of the weights is rounded, which is a change in alpha.
        excess += problem.rounding * (penalty + np.linalg.norm(walk.fit_change()))
        error += problem.rounding * math.hypot(*(walk.slope() * problem.units[support]))
    if problem.ridge:
        pull = _ridge_rounding(problem) * (problem.damping * w)[support]
        excess += problem.reach * np.linalg.norm(walk.fit_change(pull.copy()))
        error += math.hypot(*(updates.solve_normal(walk.state.R, pull) * problem.units[support]))
    excess[support] = 0.0
    excess += problem.rounding * problem.data.standardize * penalty  # The deviations are rounded too.
    covered = walk.state.sign != 0
    reach = 1 + walk.prices / walk.prices[support].max() if budgeted and len(support) else 1.0
    points = w[None], excess[None], walk.state.trace, covered[None]
    distance = distances(problem, np.arange(len(w)), *points, 2 * len(problem.target) + 64, reach)
    bound = (
        float(relative(error + distance.coef, exact.coef[None])[0]) if exact.error_bound < 0.5 else math.inf
    )

    rss = check.gradient.rss / problem.y_norm / problem.y_norm
    gap, r_squared = _duality_gap(walk, exact, check, rss, excess, distance, budgeted), problem.r_squared(rss)

    unique = bool(distance.unique[0])
    if exact.alpha == 0 and not problem.ridge:
        unique = unique and bool(problem.live.all()) and len(w) + design.intercept <= problem.rows
    converged, bound = gap < GAP or bound < 1e-13, bound if unique else math.inf
    certificate = Certificate(bound, "active set, refined", converged, rounds, unique=unique, duality_gap=gap)
    intercept = check.gradient.intercept if exact.intercept is None else exact.intercept
    return Polished(exact.coef, intercept, exact.alpha, r_squared, certificate, check.doubt)


def warn_unless_converged(certificate: Certificate, alpha: float) -> None:
    if not certificate.converged:
        warn(
            f"the fit at alpha = {alpha:g} stopped at a duality gap of {certificate.duality_gap:.1e}: "
            "the columns are too nearly collinear for so small a penalty",
            ConvergenceWarning,
        )


def _window(walk: Walk, alpha: float, last: _Window | None) -> _Window:
    """The support and the columns nearest to entering. `last` is kept if it holds them all."""
    problem, state = walk.problem, walk.state
    data = problem.data
    if problem.summary is not None:
        return _Window(data, problem.summary, np.arange(len(state.w)))
    margin = 1e3 * problem.rounding * (1 + np.abs(state.w).sum())
    excess = np.where(problem.live, np.abs(state.correlation) - walk.penalties(alpha), -np.inf)
    excess[walk.support] = np.inf
    count = min(max(int(np.count_nonzero(excess > -margin)), 1), 2 * problem.rows + 64, len(excess))
    nearest = np.argpartition(-excess, count - 1)[:count]
    if last is not None and np.isin(nearest, last.terms).all():
        return last
    data, terms = data.of_terms(nearest)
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
    problem, support = walk.problem, walk.state.sign.nonzero()[0]
    coef, low = np.zeros((2, len(problem.columns)))
    if not len(support):
        return _Exact(coef, low, alpha, 0.0, None)
    linear = linear_term(alpha, walk.lost, problem.weight, (walk.state.sign * problem.deviation)[support])
    solution = solve(window.data, window.summary, problem.ridge, window.terms.searchsorted(support), linear)
    if len(solution.collinear):
        return _Exact(walk.state.w * problem.units, low, alpha, math.inf, None)
    coef[support], low[support] = solution.coef[0], solution.low[0, 1:]
    bound, intercept = solution.certificate.error_bound, solution.parameters.item(0)
    return _Exact(coef, low, alpha, bound, intercept, solution.r_squared.item(0))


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
