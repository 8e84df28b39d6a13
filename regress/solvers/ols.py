"""Ordinary and weighted least squares."""

from __future__ import annotations

import math
import operator
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from regress.arithmetic.compensated import View
from regress.errors import InputError, SingularError
from regress.inference import Inference
from regress.influence.sandwich import LEVERAGE_POWERS, robust
from regress.linalg import Solution, Summary
from regress.linalg.factor import System, factor, inverse_cholesky
from regress.linalg.primal import live_columns
from regress.results import Fit
from regress.rows import Array, Piece, by_parts, on_own_threads
from regress.solvers.large import spans_constant
from regress.solvers.squares import Squares

METHODS = ("auto", "normal", "qr", "svd")
COVARIANCES = ("classical", *LEVERAGE_POWERS)
_MOST_POLISHED = 2e7  # rows·terms² up to which the covariance is refined as well
_ALWAYS_POLISHED = 1e10  # and the loss of accuracy past which it is at any size, to keep six digits


@on_own_threads
def ols(
    X: Any,
    y: Any = None,
    intercept: bool = True,
    weights: Any = None,
    degree: int = 1,
    method: Literal["auto", "normal", "qr", "svd"] = "auto",
    *,
    standardize: bool = False,
    covariance: Literal["classical", "HC0", "HC1", "HC2", "HC3"] = "classical",
) -> Fit:
    """Minimises Σ weights·(y − Xw − b)², to the last digits of the exact solution.

    `y` may have a column for each of several targets, and `degree` fits the powers 1..degree of each column.
    Collinear columns give the minimum-norm solution and a CollinearityWarning; `standardize` measures that
    norm in standard deviations, and changes nothing else.

    `method` only picks the factorisation that is refined. "auto" takes Cholesky where that is safe, and QR
    elsewhere. "normal" insists on Cholesky, and raises SingularError where it cannot give the answer.

    `covariance` picks the standard errors. "HC0" to "HC3" hold also where the noise varies from row to row.
    """
    if covariance not in COVARIANCES:
        raise InputError(f"covariance must be one of {', '.join(COVARIANCES)}, not {covariance!r}")
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    problem = Squares.of(X, y, weights, intercept, degree, standardize)
    if not problem.factorable and covariance != "classical" and method == "auto":
        method = "qr"
    solution = problem.solution(0.0, method)
    if method == "normal" and len(solution.collinear):
        cause = problem.collinearity(solution.collinear, solution.free_intercept)
        raise SingularError(
            f"{cause}, so the normal equations are singular: "
            "drop a column, or use method='auto' for the minimum-norm solution"
        )
    problem.warn_if_collinear(solution)
    if solution.system is None and not problem.factorable and method == "auto":
        return problem.fit(solution if intercept else _about_the_mean(problem, solution), "ols")
    implicit = not intercept and _spans_constant(problem, solution.system)  # an intercept among the columns
    unexplained = _unexplained(problem, solution, intercept or implicit)
    if implicit and unexplained is not None:
        solution = replace(solution, r_squared=1 - unexplained)
    inference = _inference(problem, solution, implicit, unexplained)
    if covariance != "classical":
        y_mean = None
        if solution.system is not None and (intercept or implicit):
            y_mean = np.concatenate([summary.y_mean for _, summary in problem.groups])
        parameters = np.stack([solution.parameters, solution.low], axis=1)
        inference = robust(problem.data, inference, parameters, y_mean, covariance)
    return problem.fit(solution, "ols", inference=inference)


def _about_the_mean(problem: Squares, solution: Solution) -> Solution:
    """For a fit by iteration: R² is about the mean if the columns span the constant."""
    if not spans_constant(problem.unfactored[0]):
        return solution
    _, _, Y, weights, _ = problem.unfactored[0].data.whole()
    variance = np.average((Y - np.average(Y, 0, weights)) ** 2, 0, weights)
    spread = np.sqrt(variance * problem.unfactored[0].weight)
    unexplained = (solution.residual_norm / np.where(spread > 0, spread, math.nan)) ** 2
    return replace(solution, r_squared=1 - unexplained)


def _spans_constant(problem: Squares, system: System | None) -> bool:
    """Whether an intercept would add nothing to the rank, as beside indicators of every category."""
    if system is None or not len(system.T):
        return False
    data, summary = problem.groups[0]
    ones = summary.uncentred.gram[0]
    projected = ones[system.view.columns[: len(system.T)]] @ system.T
    if projected @ projected < 0.99 * ones[0]:
        return False
    data = replace(data, design=replace(data.design, intercept=True))
    return len(factor(data, summary, live_columns(data, summary), 0.0).T) == len(system.T)


def _unexplained(problem: Squares, solution: Solution, centred: bool) -> Array | None:
    """1 − R² to full relative accuracy, which F needs when R² is near 1."""
    if solution.system is None:
        return None
    shares: list[float] = []
    for _, summary in problem.groups:
        for j in range(1 + summary.terms, len(summary.gram)):
            total = summary.total_squares(j, centred)
            residual = math.ldexp(solution.residual_norm.item(len(shares)), -summary.exponent.item(j))
            shares.append(residual * residual / total if total > 0 else math.nan)
    return np.array(shares)


def _inference(problem: Squares, solution: Solution, implicit: bool, unexplained: Array | None) -> Inference:
    design, system, n = problem.data.design, solution.system, problem.rows
    width = 1 + design.size
    undetermined = None
    if len(solution.collinear):
        undetermined = np.concatenate([np.arange(int(solution.free_intercept)), 1 + solution.collinear])
    if system is None:  # the dual form: no coefficient is determined
        F, shift, scale = np.full((width, 1), math.nan), np.zeros(width), np.ones(width)
        dual = problem.dual
        log_weights = float(np.log(dual.weights).sum()) + n * dual.weight_power * math.log(2)
    else:
        view, p, log_weights = system.view, len(system.T), problem.summary.log_weights
        F, shift = _covariance_factor(problem, system), view.shift[:p]
        scale = np.ldexp(2.0**view.weight_power, view.power[:p])
        if p < width:
            padded = np.zeros((width, p + 2))
            padded[view.columns[:p]] = np.column_stack([F, shift, scale])
            F, shift, scale = padded[:, :p], padded[:, p], padded[:, p + 1]
    freedom = n - design.intercept - (solution.certificate.rank or 0)
    correlation = _correlation(problem, solution)
    return Inference(
        F,
        shift[1:],
        scale,
        solution.residual_norm,
        correlation,
        n,
        freedom,
        log_weights,
        undetermined,
        implicit,
        unexplained,
    )


def _covariance_factor(problem: Squares, system: System) -> Array:
    """F with FFᵀ = (AᵀWA)⁻¹. T lacks the digits that conditioning cost, and whitening A·T restores them.

    This is done now, since the rows may have changed or gone by the time that standard errors are read.
    """
    T, p = system.T, len(system.T)
    lost = system.inflation**2 if system.method == "Cholesky" else system.inflation
    if lost < 200 or (problem.rows * p * p > _MOST_POLISHED and lost < _ALWAYS_POLISHED):
        return T
    theta = np.stack([T.T, np.zeros((p, p))], axis=1)
    rest = inverse_cholesky(
        problem.data.reduce(
            partial(by_parts, partial(_whitened_gram, system.view, theta), operator.add), operator.add
        )
    )
    return T if rest is None else T @ rest


def _whitened_gram(view: View, theta: Array, piece: Piece) -> Array:
    Q = view.products(theta, piece)[:, 0]
    if piece.weights is not None:
        Q = Q * np.ldexp(np.sqrt(piece.weights), view.weight_power)
    return np.asarray(Q @ Q.T)


def _correlation(problem: Squares, solution: Solution) -> Array:
    """Pearson's, of the fitted and the observed values; with an intercept it is √R²."""
    if problem.data.design.intercept or solution.system is None:
        return np.sqrt(np.maximum(solution.r_squared, 0.0))
    size = len(problem.summary.y_mean)
    parts = [(summary, slice(i * size, (i + 1) * size)) for i, (_, summary) in enumerate(problem.groups)]
    return np.concatenate([_through_origin(s, solution.coef[t], solution.residual_norm[t]) for s, t in parts])


def _through_origin(summary: Summary, coef: Array, residual_norm: Array) -> Array:
    """With r = y − ŷ orthogonal to ŷ, the centred moments of ŷ follow from those of y and r."""
    targets = slice(1 + summary.terms, None)
    weight, power = summary.gram[0, 0], summary.exponent[0] - summary.exponent[targets]
    y_mean = np.ldexp(summary.y_mean, power)
    r_mean = np.ldexp(summary.y_mean - coef @ summary.x_mean, power)
    total = summary.squares()[targets]
    rss = np.ldexp(residual_norm, -summary.exponent[targets]) ** 2
    shared = rss - weight * y_mean * r_mean
    variance = total - 2 * shared + rss - weight * r_mean**2
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(variance > 0, np.clip((total - shared) / np.sqrt(total * variance), -1, 1), math.nan)
