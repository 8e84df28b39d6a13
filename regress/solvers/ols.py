"""Ordinary and weighted least squares."""

from __future__ import annotations

import math
import operator
from functools import partial
from typing import Any, Literal

import numpy as np

from regress.arithmetic.compensated import View
from regress.errors import InputError, SingularError
from regress.inference import Inference
from regress.linalg import Solution, Summary
from regress.linalg.factor import System, inverse_cholesky
from regress.results import Fit
from regress.rows import Array, Piece, on_own_threads
from regress.solvers.squares import Squares

METHODS = ("auto", "normal", "qr", "svd")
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
) -> Fit:
    """Minimises Σ weights·(y − Xw − b)², to the last digits of the exact solution.

    `y` may have a column for each of several targets, and `degree` fits the powers 1..degree of each column.
    Collinear columns give the minimum-norm solution and a CollinearityWarning; `standardize` measures that
    norm in standard deviations, and changes nothing else.

    `method` only picks the factorisation that is refined. "auto" takes Cholesky where that is safe, and QR
    elsewhere. "normal" insists on Cholesky, and raises SingularError where it cannot give the answer.
    """
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    problem = Squares.of(X, y, weights, intercept, degree, standardize)
    solution = problem.solution(0.0, method)
    if method == "normal" and len(solution.collinear):
        raise SingularError(
            f"{problem.collinearity(solution)}, so the normal equations are singular: "
            "drop a column, or use method='auto' for the minimum-norm solution"
        )
    problem.warn_if_collinear(solution)
    return problem.fit(solution, "ols", inference=_inference(problem, solution))


def _inference(problem: Squares, solution: Solution) -> Inference:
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
        F, shift[1:], scale, solution.residual_norm, correlation, n, freedom, log_weights, undetermined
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
    rest = inverse_cholesky(problem.data.reduce(partial(_whitened_gram, system.view, theta), operator.add))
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
