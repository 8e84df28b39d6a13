"""The lasso with its penalty chosen by k-fold cross-validation."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np

from regress.convert import Names
from regress.inputs import Data, penalties, prepare, whole_number
from regress.linalg import Summary, merge
from regress.linalg.summary import summarise_piece
from regress.results import CrossValidation, Fit
from regress.rows import Array, Arrays, Block, Piece, Rows, merge_present, on_own_threads
from regress.solvers.folds import Split, require_two, split_rows
from regress.solvers.lasso.active_set import Indices
from regress.solvers.lasso.fit import fit_at
from regress.solvers.lasso.walk import Walk
from regress.solvers.reduced import Reduced, from_rows, from_summary
from regress.solvers.squares import Squares

T = TypeVar("T")


@on_own_threads
def lasso_cv(
    X: Any,
    y: Any = None,
    alphas: Any = None,
    *,
    folds: Any = 5,
    seed: int = 0,
    intercept: bool = True,
    weights: Any = None,
    degree: int = 1,
    standardize: bool = False,
) -> Fit:
    """The `lasso` fit whose penalty best predicts each fold from the others.

    `folds` is their number, or a label for each row. A number deals each run of that many rows out to the
    folds at random, so sorted data does no harm. `fit.alpha` is the choice and `fit.cv` the curve: the
    weighted mean squared error. The default penalties are those of `lasso_path`, and reach further down
    if the columns' scales differ more than tenfold.
    """
    alphas = None if alphas is None else penalties(alphas)
    data = prepare(X, y, weights=weights, intercept=intercept, degree=degree, standardize=standardize)
    split = split_rows(data, folds, whole_number(seed, "seed"))
    whole, training = (_wide if Squares(data).prefers_dual else _tall)(data, split)
    walk = Walk(whole)
    if alphas is None:
        # A column in small units enters only at a penalty that is smaller by as much.
        units = np.ptp(np.log10(walk.prices))
        alphas = walk.default_alphas(3 + (float(units) if units > 1 else 0))
    order = np.argsort(-alphas, kind="stable")

    models = {}
    for fold, problem in training:
        W = Walk(problem).through(alphas[order]).W
        used = np.flatnonzero(W.any(axis=0))
        coefs = W[:, used] * (problem.units[used] / whole.y_norm)
        models[fold] = (used, problem.x_mean[used], problem.y_mean, coefs)
    totals = data.reduce(partial(_held_out, split, models, whole.y_norm, len(alphas)), operator.add)
    shares, sums = totals[list(models), -1:], totals[list(models), :-1]
    errors, spread = np.empty((2, len(alphas)))
    errors[order] = mean = sums.sum(axis=0) / shares.sum()
    spread[order] = np.sqrt(
        (shares * (sums / shares - mean) ** 2).sum(axis=0) / shares.sum() / (len(models) - 1)
    )
    with np.errstate(over="ignore"):
        curve = CrossValidation(
            alphas, errors * whole.y_norm * whole.y_norm, spread * whole.y_norm * whole.y_norm, len(models)
        )
    return fit_at(walk, float(alphas[order][mean.argmin()]), "lasso_cv", cv=curve)


def _wide(data: Data, split: Split) -> tuple[Reduced, Iterator[tuple[int, Reduced]]]:
    assert isinstance(data.rows, Arrays)
    rows, whole = data.rows, from_rows(data)
    labels, weights = split.of(rows.block), rows.block.weights
    present = np.unique(labels if weights is None else labels[weights > 0]).tolist()
    require_two(len(present), whole.rows)
    return whole, (
        (fold, from_rows(replace(data, rows=replace(rows, block=_without(split, fold, rows.block)))))
        for fold in present
    )


def _tall(data: Data, split: Split) -> tuple[Reduced, Iterator[tuple[int, Reduced]]]:
    """One pass summarises every fold, and each training set is a merge of the others."""
    summaries = data.reduce(partial(_summarise, split, data.design.names), _merge_folds)
    before = [None, *accumulate(summaries.values(), merge)]
    after = [None, *accumulate(reversed(summaries.values()), merge)][::-1]

    def reduced(rows: Rows, i: int, j: int) -> Reduced:
        summary = merge_present(merge, before[i], after[j])
        assert summary is not None
        return from_summary(replace(data, rows=rows), summary)

    whole = reduced(data.rows, 0, 0)
    require_two(len(summaries), whole.rows)
    return whole, (
        (fold, reduced(_Training(data.rows, split, fold), i, i + 1)) for i, fold in enumerate(summaries)
    )


def _summarise(split: Split, names: Names, piece: Piece) -> dict[int, Summary]:
    return {fold: summarise_piece(names, part) for fold, part in split.parts(piece)}


def _merge_folds(a: dict[int, Summary], b: dict[int, Summary]) -> dict[int, Summary]:
    return a | b | {fold: merge(a[fold], b[fold]) for fold in a.keys() & b.keys()}


@dataclass
class _Training(Rows):
    """The rows outside one fold."""

    source: Rows
    split: Split
    fold: int

    def reduce(self, work: Callable[[Block], T], merge: Callable[[T, T], T]) -> T | None:
        return self.source.reduce(
            partial(_outside, self.split, self.fold, work), partial(merge_present, merge)
        )


def _outside(split: Split, fold: int, work: Callable[[Block], T], block: Block) -> T | None:
    block = _without(split, fold, block)
    return work(block) if len(block.X) else None


def _without(split: Split, fold: int, block: Block) -> Block:
    kept = split.of(block) != fold
    return Block(block.X[kept], block.y[kept], None if block.weights is None else block.weights[kept])


def _held_out(
    split: Split,
    models: dict[int, tuple[Indices, Array, float, Array]],
    unit: float,
    count: int,
    piece: Piece,
) -> Array:
    """For each fold, the weighted sums of (error/unit)² under its models, and then its total weight."""
    totals = np.zeros((split.count, count + 1))
    for fold, (X, _, Y, weights, _) in split.parts(piece):
        used, x_mean, y_mean, coefs = models[fold]
        errors = coefs @ (X[:, used] - x_mean).T
        errors -= (Y[:, 0] - y_mean) / unit
        totals[fold, :-1] = np.vecdot(errors, errors if weights is None else errors * weights)
        totals[fold, -1] = len(X) if weights is None else weights.sum()
    return totals
