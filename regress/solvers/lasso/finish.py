"""The certificate of the point where a working set stands, and the way from there to the exact solution."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from regress.arithmetic.compensated import two_product
from regress.arithmetic.loops import Indices
from regress.errors import InputError
from regress.linalg import summarise
from regress.linalg.conjugate import least_eigenvalue
from regress.linalg.summary import EPS
from regress.results import Certificate
from regress.rows import Array
from regress.solvers.large import MOST_STEPS, Large
from regress.solvers.lasso.certify import inverse_curvature, relative, scaled_gaps
from regress.solvers.lasso.gram_path import LOOSE
from regress.solvers.lasso.polish import GAP, Polished, polish
from regress.solvers.lasso.walk import HEAVIEST, Walk, linear_term
from regress.solvers.lasso.working_set import MOST_FACTORED, MOST_RESCUED, WorkingSet
from regress.solvers.reduced import from_summary


def certify(method: WorkingSet) -> Certificate | None:
    """From the optimality conditions in working precision; None where that is too coarse.

    If they miss by h, and the Hessian over the columns that can be in is at least a diagonal D, then
    ‖h/√D‖ bounds the error in the Hessian's norm. The module `certify` says which columns can be in.
    """
    problem, size = method.problem, method.size
    name = "coordinate descent" if problem.sparse else "active set"
    margin = 1e4 * problem.rounding * size
    for _ in range(2):
        fit, bound, unique = _distance(method, margin)
        if not math.isfinite(fit) or fit + 3 * problem.rounding * size < margin:
            break
        margin = 4 * fit
    else:
        return None
    if fit**2 < GAP / 8 and bound <= 1:
        return Certificate(bound, name, duality_gap=fit**2)
    if not unique and (gap := _gap(method)) < GAP / 8:
        return Certificate(math.inf, name, unique=False, duality_gap=gap)
    return None


def _gap(method: WorkingSet) -> float:
    """Of the lasso with the ridge's rows, from the residual as it is."""
    pull, noise = method.correlation - method.roots**2 * method.w, 4 * EPS * method.size
    rss = method.residual @ method.residual + np.square(method.roots * method.w).sum() + method.problem.rest
    return float(scaled_gaps(method.w[None], pull[None], method.penalty[None], np.array([rss]), noise)[0])


def _distance(method: WorkingSet, margin: float) -> tuple[float, float, bool]:
    """Bounds the error in the fit and in w, if columns stay out that are `margin` short of their penalty.

    The last value is false if the others are dependent.
    """
    problem, excess = method.problem, np.abs(method.correlation) - method.penalty
    columns = np.flatnonzero(((excess > -margin) | (method.w != 0)) & (problem.live > 0))
    w, roots, penalty = method.w[columns], method.roots[columns], method.penalty[columns]
    pull = method.correlation[columns] - roots**2 * w
    excess = np.where(w != 0, np.abs(pull - penalty * np.sign(w)), excess[columns])
    missed = np.maximum(excess + problem.rounding * (method.size + 2 * penalty), 0.0)
    if not missed.any():
        return 0.0, 0.0, True
    if roots.max() == HEAVIEST:
        return math.inf, math.inf, True
    units = problem.units[columns]
    for least in _curvatures(method, columns):
        with np.errstate(all="ignore"):
            reach = (roots**2 + max(least, 0.0)) ** -0.5
            fit = float(np.linalg.norm(np.where(missed > 0, missed * reach, 0.0)))
            error = np.array([2 * fit * (units * reach).max()])
        bound = float(relative(error, (w * units)[None])[0])
        if bound < LOOSE:
            break
    return fit, bound, least >= 0 or method.ridge > 0


def _curvatures(method: WorkingSet, columns: Indices) -> Iterator[float]:
    """Lower bounds on the eigenvalues of AᵀA over some columns, the cheapest first; −1 if singular."""
    yield 0.0 if method.tall is None else method.tall.least
    if len(columns) > len(method.problem.target):
        yield -1.0
        return
    A = method.problem.columns[columns]
    if method.problem.sparse:
        least, flat = least_eigenvalue(A.normal, len(A), MOST_STEPS)
        yield least if flat is None else -1.0
    else:
        trace, independent = inverse_curvature(A)
        yield 1 / trace if independent else -1.0


def polished(method: WorkingSet, budget: float | None = None) -> Polished:
    """The exact solution: that of the lasso on the columns that are in or nearly so, with more rows."""
    problem = method.problem
    near, terms = _near(method), np.zeros(0, np.intp)
    too_many_to_factor = len(near) > (MOST_FACTORED / 4 if problem.sparse else MOST_FACTORED)
    if problem.summary is None and budget is None and method.w.any() and too_many_to_factor:
        result = _refined(method)
        if result.certificate.converged or len(near) > MOST_RESCUED:
            return result
    while True:
        if problem.summary is None:
            data, terms = problem.data.of_terms(np.union1d(terms, near))
            if budget is not None and len(terms) > MOST_RESCUED:
                raise InputError(f"this budget takes over {MOST_RESCUED:,} terms: give alpha instead")
            part = from_summary(data, summarise(data))
        else:
            part, terms = problem, np.arange(len(method.w))
        walk, share = Walk.with_ridge(part, method.alpha, method.l1_ratio)
        walk.stand_at(method.w[terms] * problem.units[terms] / walk.problem.units, share)
        alpha = walk.alpha if budget is None else walk.penalty_for(budget)
        walk.to(alpha)
        result = polish(walk, alpha, budget)
        if budget is not None:
            method.set_alpha(result.alpha)
        coef = _accept(method, terms, result.coef)
        if np.isin(near := _near(method), terms).all():
            return result._replace(coef=coef, alpha=method.alpha)


def _accept(method: WorkingSet, terms: Indices, values: Array) -> Array:
    coef = np.zeros(len(method.w))
    coef[terms] = values
    method.w = coef / method.problem.units
    method.refresh()
    return coef


def _near(method: WorkingSet) -> Indices:
    """The support, and every column that rounding could put in it. There is at least one."""
    excess = np.where(method.problem.live, np.abs(method.correlation) - method.penalty, -np.inf)
    near = (excess > -1e3 * method.problem.rounding * method.size) & method.problem.target.any()
    near[excess.argmax()] = True
    return np.flatnonzero(near | (method.w != 0))


def _refined(method: WorkingSet) -> Polished:
    """Solves over the support with its signs, by conjugate gradients, and checks the other columns."""
    problem, terms = method.problem, np.flatnonzero(method.w)
    signs, start = np.sign(method.w[terms]), (method.w * problem.units)[terms]
    while True:
        part = problem.of_terms(terms)
        share, lost = map(float, two_product(method.alpha, method.l1_ratio))
        linear = linear_term(share, lost, problem.weight, signs * part.deviation)
        solution = Large(part, method.ridge).solve(start, linear)
        kept = (solution.coef[0] * signs > 0) | (share == 0)  # A sign can turn within rounding of a knot.
        if kept.all() or not kept.any() or not solution.certificate.converged:
            break
        terms, signs, start = terms[kept], signs[kept], solution.coef[0, kept]
    coef, found = _accept(method, terms, solution.coef[0]), solution.certificate
    # The ridge and the weights' sum are rounded, and so move the solution a little.
    exact = not (problem.weighted or problem.data.standardize) and kept.all() and found.error_bound < 1e-13
    if exact and np.isin(_near(method), terms).all():
        bound = found.error_bound + 2 * EPS * (method.ridge > 0)
        certificate = replace(found, error_bound=bound, rank=None, duality_gap=(4 * EPS * method.size) ** 2)
    else:
        gap = _gap(method)
        certificate = certify(method) or Certificate(
            math.inf, converged=gap < GAP, unique=found.unique, duality_gap=gap
        )
    certificate = replace(certificate, method=found.method)
    r_squared = float(solution.r_squared[0])
    return Polished(coef, float(solution.intercept[0]), method.alpha, r_squared, certificate, np.zeros(0))
