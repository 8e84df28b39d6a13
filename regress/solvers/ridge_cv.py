"""Ridge regression with the penalty chosen by leave-one-out cross-validation."""

from __future__ import annotations

import itertools
import math
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from regress.arithmetic.compensated import product
from regress.arithmetic.loops import Indices
from regress.errors import InputError
from regress.inputs import Data, penalties
from regress.linalg import Summary, solve_each, summarise
from regress.linalg.dual import Dual
from regress.linalg.factor import factor
from regress.linalg.primal import live_columns
from regress.linalg.summary import scaled_rows
from regress.results import CrossValidation, Fit
from regress.rows import Array, Block, Edited, Piece, on_own_threads
from regress.solvers.squares import Squares

_CACHED = 2**15  # left-out residuals at a time
_SPAN = 1e12  # of the penalties that share one decomposition
_LEAST_SLACK = (
    1e-7  # 1 − leverage below which the shortcut has lost its digits, and the row is really left out
)


@on_own_threads
def ridge_cv(
    X: Any,
    y: Any = None,
    alphas: Any = None,
    *,
    intercept: bool = True,
    weights: Any = None,
    degree: int = 1,
    standardize: bool = False,
) -> Fit:
    """The `ridge` fit whose penalty best predicts each row from all the others.

    A row's left-out residual is its residual over 1 − leverage, so all rows and penalties take one pass.
    `fit.alpha` is the choice and `fit.cv` the curve: the weighted mean squared error, averaged over the
    targets. The default penalties are those of `ridge_path`. `standardize` uses the deviations of all rows.
    """
    problem = Squares.of(X, y, weights, intercept, degree, standardize)
    alphas = problem.default_alphas() if alphas is None else penalties(alphas)
    if problem.rows < 2:
        raise InputError("leaving one row out needs at least 2 rows, and there is only 1 sample")
    # In units of 4^power for each target, so that the choice survives errors that overflow or underflow.
    if problem.spare_rows <= intercept:
        errors, power = _wide_errors(problem.dual, alphas)
    else:
        parts = [_tall_errors(data, summary, alphas) for data, summary in problem.groups]
        errors, power = (np.hstack(arrays) for arrays in zip(*parts, strict=True))
    errors = np.ldexp(errors, 2 * (power - power.max())).mean(axis=1)
    alpha = float(alphas[np.argmin(errors)])
    with np.errstate(over="ignore"):
        curve = CrossValidation(alphas, np.ldexp(errors, 2 * power.max()))
    return problem.ridge(alpha, "ridge_cv", cv=curve)


def _wide_errors(dual: Dual, alphas: Array) -> tuple[Array, Array]:
    """With G = (ZZᵀ + alpha)⁻¹ the left-out residual is (Gy)ᵢ/Gᵢᵢ, in which nothing cancels."""
    U, singular, _ = dual.spectrum
    floor = 1e-100 * singular.max() or 1.0
    damped = np.maximum(singular, floor)[:, None] ** 2 + [dual.penalty(alpha)[0] for alpha in alphas]
    inverse = damped.min(axis=0) / damped
    diagonal = U**2 @ inverse
    errors = [((U @ (inverse * c[:, None]) / diagonal) ** 2).sum(axis=0) for c in dual.centred_targets @ U]
    return np.array(errors).T / dual.weights.sum(), dual.y_power


class _Basis(NamedTuple):
    """Coordinates in which the Hessians of several penalties are all diagonal."""

    members: Indices  # which of the penalties
    B: Array  # from a row of the summary's Z to these coordinates
    inverse: Array  # (members, coordinates): the diagonal of each inverse Hessian
    solutions: Array  # (targets, members, coordinates)


class _Outlier(NamedTuple):
    """A row whose leverage is nearly 1 under some of the penalties."""

    block: Block  # that row alone
    members: Indices


def _tall_errors(data: Data, summary: Summary, alphas: Array) -> tuple[Array, Array]:
    model = summary.for_model(data.design.intercept)
    work = partial(_leave_out, model, _bases(data, summary, alphas), len(alphas))
    sums, outliers = data.reduce(work, _merge)
    exponent = model.exponent[1 + model.terms :]
    for block, members in outliers:
        rest = replace(data, rows=Edited(data.rows, partial(_without, block)))
        rest_summary = summarise(rest)
        rest_summary.x_deviation = summary.x_deviation
        terms, low = data.design.expand(np.asarray(block.X, np.float64))
        root = 1.0 if block.weights is None else math.sqrt(block.weights[0])
        for i, solution in zip(
            members, solve_each(rest, rest_summary, alphas[members].tolist()), strict=True
        ):
            residual = block.y.reshape(-1) - product(terms, low, solution.parameters, solution.low)[0]
            sums[i] += np.ldexp(root * residual, -exponent) ** 2
    return sums / model.gram[0, 0], exponent - model.exponent[0]


def _bases(data: Data, summary: Summary, alphas: Array) -> list[_Basis]:
    """Whitens with the least penalty of a group, then diagonalises the penalty: units cost no digits."""
    model, columns = summary.for_model(data.design.intercept), live_columns(data, summary)
    k, bases = len(model.gram) - 1 - model.terms, []
    waiting = np.argsort(alphas)
    while len(waiting):
        least = float(alphas[waiting[0]])
        system = factor(data, summary, columns, least)
        span = _SPAN if system.dependent is None else 1.0
        members, waiting = np.split(waiting, [np.searchsorted(alphas[waiting], least * span, "right")])
        view, p = system.view, len(system.T)
        _, singular, Vt = np.linalg.svd(np.sqrt(system.sizes[0])[:, None] * system.T)
        growth = alphas[members] / least - 1 if least else np.zeros(len(members))
        inverse = 1 / (1 + np.outer(growth, singular**2))
        B = np.zeros((p, len(model.gram)))
        lifted = view.power[:p] + view.weight_power + model.exponent[view.columns[:p]]
        B[:, view.columns[:p]] = np.ldexp(Vt @ system.T.T, lifted)
        projected = system.projected[:k] @ Vt.T
        bases.append(_Basis(members, B, inverse, projected[:, None] * inverse))
    return bases


def _leave_out(model: Summary, bases: list[_Basis], count: int, piece: Piece) -> tuple[Array, list[_Outlier]]:
    Z = scaled_rows(model, piece)
    sums = np.zeros((count, len(Z) - 1 - model.terms))
    doubtful: dict[int, list[int]] = {}
    step = max(256, _CACHED // count)
    for (members, B, inverse, solutions), first in itertools.product(bases, range(0, Z.shape[1], step)):
        U = B @ Z[:, first : first + step]
        slack = inverse @ np.square(U)
        np.subtract(1.0, slack, out=slack)
        if slack[0].min() < _LEAST_SLACK:  # the least penalty has the largest leverage
            lost = slack < _LEAST_SLACK
            slack[lost] = math.inf
            for row in np.flatnonzero(lost.any(axis=0)).tolist():
                doubtful.setdefault(first + row, []).extend(members[lost[:, row]])
        for t, y in enumerate(Z[1 + model.terms :, first : first + step]):
            residual = solutions[t] @ U
            residual -= y
            residual /= slack
            sums[members, t] += np.vecdot(residual, residual)
    X, y, weights, start, source = piece.block
    outliers = []
    for row, affected in doubtful.items():
        i = row if weights is None else int(np.flatnonzero(weights)[row])
        block = Block(X[[i]], y[[i]], None if weights is None else weights[[i]], start + i, source)
        outliers.append(_Outlier(block, np.array(affected)))
    return sums, outliers


def _merge(a: tuple[Array, list[_Outlier]], b: tuple[Array, list[_Outlier]]) -> tuple[Array, list[_Outlier]]:
    return a[0] + b[0], a[1] + b[1]


def _without(row: Block, block: Block) -> Block:
    """Gives one row a weight of zero. Streams need not number their rows, so its values are compared too."""
    i = row.start - block.start
    if block.source == row.source and 0 <= i < len(block.X) and (block.X[i] == row.X[0]).all():
        weights = np.ones(len(block.X)) if block.weights is None else block.weights.astype(np.float64)
        weights[i] = 0
        block = block._replace(weights=weights)
    return block
