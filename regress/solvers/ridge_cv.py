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
from regress.linalg.stiff import require_rank
from regress.linalg.summary import scaled_columns, scaled_rows
from regress.results import CrossValidation, Fit
from regress.rows import Array, Block, Edited, Piece, on_own_threads
from regress.solvers.ridge_folds import FOLDS, fold_errors
from regress.solvers.search import LEAST_PENALTY, deciding, deciding_by_folds, further, still_falling
from regress.solvers.squares import Squares

_CACHED = 2**15  # left-out residuals at a time
_FAR = 0.1  # A row is far from the others if its 1 − leverage is below this share of the usual one.
_SPAN = 1e12  # of the penalties that share one decomposition
# 1 − leverage below which the shortcut has lost its digits, and the row is really left out
_LEAST_SLACK = 1e-7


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
    targets. The default penalties are those of `ridge_path`, and go on down while a smaller one could do
    better. `standardize` uses the deviations of all rows.
    """
    problem = Squares.of(X, y, weights, intercept, degree, standardize)
    given = None if alphas is None else penalties(alphas)
    if problem.rows < 2:
        raise InputError("leaving one row out needs at least 2 rows, and there is only 1 sample")
    if not problem.factorable:
        return _by_folds(problem, given)
    alphas = _default_alphas(problem) if given is None else given
    while True:
        errors, near, power = _errors(problem, alphas)
        decisive = errors if given is not None or near is errors else deciding(errors, near)
        if given is not None or alphas[-1] <= LEAST_PENALTY:
            break
        # Errors that are all rounding fall no further.
        if not still_falling(alphas, decisive + 1e-32 * decisive[0]):
            break
        alphas = further(alphas, alphas[-1] * 1e-10)
    with np.errstate(over="ignore"):
        curve = CrossValidation(alphas, np.ldexp(errors, 2 * power))
    return problem.ridge(float(alphas[np.argmin(decisive)]), "ridge_cv", cv=curve)


def _by_folds(problem: Squares, given: Array | None) -> Fit:
    """k-fold cross-validation, for sparse data too large to factor, whose leverages are out of reach."""
    alphas = problem.default_alphas(25) if given is None else given
    unit = max(part.y_norm for part in problem.unfactored)
    by_fold: Any = 0.0
    for target, part in enumerate(problem.unfactored):
        errors, shares = fold_errors(part, alphas, target)
        by_fold = by_fold + errors * (part.y_norm / unit) ** 2 / len(problem.unfactored)
    decisive = shares @ by_fold if given is not None else deciding_by_folds(by_fold, shares)
    curve = CrossValidation(alphas, shares @ by_fold * unit * unit, folds=FOLDS)
    return problem.ridge(float(alphas[np.argmin(decisive)]), "ridge_cv", cv=curve)


def _default_alphas(problem: Squares) -> Array:
    """Down to a penalty that hardly shrinks even the weakest direction of correlated columns."""
    alphas = problem.default_alphas()
    if problem.spare_rows <= problem.data.design.intercept:
        return alphas
    data, summary = problem.groups[0]
    require_rank(data, summary)
    system = factor(data, summary, live_columns(data, summary), 0.0)
    view, p = system.view, len(system.T)
    deviation = np.append(0.0, summary.x_deviation if data.standardize else np.ones(summary.terms))
    roots = np.ldexp(math.sqrt(alphas[-1]) * deviation[view.columns[:p]], view.power[:p] + view.weight_power)
    shrinkage = math.hypot(*(roots * system.sizes[3]))  # its square is the trace of alpha·(XᵀX)⁻¹
    return alphas if shrinkage < 0.1 else further(alphas, alphas[-1] / shrinkage / shrinkage * 1e-4)


def _errors(problem: Squares, alphas: Array) -> tuple[Array, Array, int]:
    """The mean squared errors, those without the far rows, and their unit: 4^power keeps them in range."""
    if problem.spare_rows <= problem.data.design.intercept:
        parts = [_wide_errors(problem.dual, alphas)]
    else:
        parts = [_tall_errors(data, summary, alphas) for data, summary in problem.groups]
    sums, power = np.concatenate([part.sums for part in parts], axis=2), np.hstack([p.power for p in parts])
    near, far = np.ldexp(sums, 2 * (power - power.max())).mean(axis=2)
    errors = near + far
    return errors, near if 0 < parts[0].far_rows <= 2 + problem.rows / 20 else errors, power.max()


class _Errors(NamedTuple):
    sums: Array  # (2, penalties, targets): what the near rows add to the mean, and what the far ones do
    far_rows: int
    power: Array  # for each target


def _wide_errors(dual: Dual, alphas: Array) -> _Errors:
    """With G = (ZZᵀ + alpha)⁻¹ the left-out residual is (Gy)ᵢ/Gᵢᵢ, in which nothing cancels."""
    U, singular, _ = dual.spectrum
    floor = 1e-100 * singular.max() or 1.0
    damped = np.maximum(singular, floor)[:, None] ** 2 + [dual.penalty(alpha)[0] for alpha in alphas]
    inverse = damped.min(axis=0) / damped
    diagonal = U**2 @ inverse
    slack = diagonal[:, alphas.argmin()]
    far = slack < _FAR * np.median(slack)
    squares = ((U @ (inverse * c[:, None]) / diagonal) ** 2 for c in dual.centred_targets @ U)
    sums = np.stack([[part[~far].sum(axis=0), part[far].sum(axis=0)] for part in squares], axis=2)
    return _Errors(sums / dual.weights.sum(), int(far.sum()), dual.y_power)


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


def _tall_errors(data: Data, summary: Summary, alphas: Array) -> _Errors:
    model = summary.for_model(data.design.intercept)
    work = partial(_leave_out, model, _bases(data, summary, alphas), len(alphas))
    sums, far_rows, outliers = data.reduce(work, _merge)
    exponent = model.exponent[1 + model.terms :]
    for block, members in outliers:
        rest = replace(data, rows=Edited(data.rows, partial(_without, block)))
        rest_summary = summarise(rest)
        rest_summary.x_deviation = summary.x_deviation
        terms, low = data.design.expand(block.X)
        root = 1.0 if block.weights is None else math.sqrt(block.weights[0])
        for i, solution in zip(
            members, solve_each(rest, rest_summary, alphas[members].tolist()), strict=True
        ):
            residual = block.y.reshape(-1) - product(terms, low, solution.parameters, solution.low)[0]
            sums[1, i] += np.ldexp(root * residual, -exponent) ** 2
    return _Errors(sums / model.gram[0, 0], far_rows, exponent - model.exponent[0])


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


_Part = tuple[Array, int, list[_Outlier]]


def _leave_out(model: Summary, bases: list[_Basis], count: int, piece: Piece) -> _Part:
    """Σ (residual/(1 − leverage))² as in `_Errors.sums`, the number of far rows, and the rows to refit."""
    n, targets = piece.Y.shape
    if piece.sparse is None:
        Z = scaled_rows(model, piece)
        Y, step = Z[1 + model.terms :], max(256, _CACHED // count)
    else:
        columns = scaled_columns(model, piece)
        Y, step = np.eye(targets, len(columns), 1 + model.terms) @ columns, 2048
    sums, far = np.zeros((2, count, targets)), np.zeros(n, bool)
    usual = max(1 - len(bases[0].B) / model.rows, 0.0)
    doubtful: dict[int, list[int]] = {}
    for (members, B, inverse, solutions), first in itertools.product(bases, range(0, n, step)):
        rows = slice(first, first + step)
        U = B @ (Z[:, rows] if piece.sparse is None else columns.of_rows(rows))
        slack = inverse @ np.square(U)
        np.subtract(1.0, slack, out=slack)
        least = slack[0].min()  # the least penalty has the largest leverage
        distant = far[rows]
        if B is bases[0].B and least < _FAR * usual:
            distant[:] = slack[0] < _FAR * usual
        if least < _LEAST_SLACK:
            lost = slack < _LEAST_SLACK
            slack[lost] = math.inf
            for row in np.flatnonzero(lost.any(axis=0)).tolist():
                doubtful.setdefault(first + row, []).extend(members[lost[:, row]])
        for t, y in enumerate(Y[:, rows]):
            residual = solutions[t] @ U
            residual -= y
            residual /= slack
            if distant.any():
                sums[1, members, t] += np.square(residual[:, distant]).sum(axis=1)
                residual[:, distant] = 0.0
            sums[0, members, t] += np.vecdot(residual, residual)
    return sums, int(far.sum()), _outliers(piece, doubtful)


def _outliers(piece: Piece, doubtful: dict[int, list[int]]) -> list[_Outlier]:
    """`doubtful` gives the penalties for each row, counting only the rows that have weight."""
    X, y, weights = piece.block[:3]
    outliers = []
    for row, affected in doubtful.items():
        i = row if weights is None else int(np.flatnonzero(weights)[row])
        block = Block(X[[i]], y[[i]], None if weights is None else weights[[i]])
        outliers.append(_Outlier(block, np.array(affected)))
    return outliers


def _merge(a: _Part, b: _Part) -> _Part:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


def _without(row: Block, block: Block) -> Block:
    """Gives a weight of zero to a row of leverage near 1. It has no twin, so its values identify it."""
    weights = np.ones(len(block.y)) if block.weights is None else block.weights.astype(np.float64)
    alike = (block.y == row.y).reshape(len(weights), -1).all(axis=1)
    for i in np.flatnonzero(alike & (weights == (1 if row.weights is None else row.weights[0]))):
        if not (block.X[[i]] != row.X).sum():
            weights[i] = 0
            return block._replace(weights=weights)
    return block
