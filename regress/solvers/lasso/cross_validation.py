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
from regress.errors import InputError
from regress.inputs import Data, penalties, prepare, whole_number
from regress.linalg import Summary, merge
from regress.linalg.summary import summarise_piece
from regress.results import CrossValidation, Fit
from regress.rows import Array, Arrays, Block, Piece, Rows, merge_present
from regress.solvers.lasso.active_set import Indices
from regress.solvers.lasso.fit import fit_at
from regress.solvers.lasso.walk import Walk
from regress.solvers.reduced import Reduced, from_rows, from_summary
from regress.solvers.squares import Squares

T = TypeVar("T")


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
    weighted mean squared error. The default penalties are those of `lasso_path`.
    """
    alphas = None if alphas is None else penalties(alphas)
    data = prepare(X, y, weights=weights, intercept=intercept, degree=degree, standardize=standardize)
    split = _split(data, folds, whole_number(seed, "seed"))
    whole, training = (_wide if Squares(data).prefers_dual else _tall)(data, split)
    walk = Walk(whole)
    alphas = walk.default_alphas() if alphas is None else alphas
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


@dataclass(frozen=True)
class _Split:
    """Which fold each row is in. For streams that follows from its position, so nothing is stored."""

    count: int
    seed: int
    labels: Indices | None = None

    def at(self, positions: Indices) -> Indices:
        if self.labels is not None:
            return self.labels[positions]
        mixed = (positions // self.count).astype(np.uint64) + np.uint64(hash((self.seed, 1)) % 2**64)
        for _ in range(2):
            mixed *= np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(32)
        return (positions + (mixed % np.uint64(self.count)).astype(np.intp)) % self.count

    def of(self, block: Block) -> Indices:
        return self.at(block.start + np.arange(len(block.X)))

    def parts(self, piece: Piece) -> Iterator[tuple[int, Piece]]:
        X, low, Y, weights, block = piece
        labels = self.of(block) if block.weights is None else self.of(block)[block.weights > 0]
        for fold in np.flatnonzero(np.bincount(labels)).tolist():
            rows = np.flatnonzero(labels == fold)
            some = [None if part is None else part[rows] for part in (low, weights)]
            yield fold, Piece(X[rows], some[0], Y[rows], some[1], block)


def _split(data: Data, folds: Any, seed: int) -> _Split:
    block = data.rows.block if isinstance(data.rows, Arrays) else None
    if np.ndim(folds) == 0:
        split = _Split(whole_number(folds, "folds", 2), seed)
        if block is None:
            return split
        split = replace(split, count=min(split.count, max(len(block.X), 2)))
        if block.weights is None:
            return split
        # Rows of weight zero must not change the others' folds.
        return replace(split, labels=split.at(np.maximum(np.cumsum(block.weights > 0) - 1, 0)))
    if block is None or np.shape(folds) != (len(block.X),):
        raise InputError("folds must be a number or, for data in memory, one label for each row")
    names, labels = np.unique(np.asarray(folds), return_inverse=True)
    return _Split(len(names), seed, labels)


def _require_two(count: int, rows: int) -> None:
    if count < 2:
        there = "there is 1 sample" if rows == 1 else "all the rows are in one"
        raise InputError(f"cross-validation needs rows in at least 2 folds, and {there}")


def _wide(data: Data, split: _Split) -> tuple[Reduced, Iterator[tuple[int, Reduced]]]:
    assert isinstance(data.rows, Arrays)
    rows, whole = data.rows, from_rows(data)
    labels, weights = split.of(rows.block), rows.block.weights
    present = np.unique(labels if weights is None else labels[weights > 0]).tolist()
    _require_two(len(present), whole.rows)
    return whole, (
        (fold, from_rows(replace(data, rows=replace(rows, block=_without(split, fold, rows.block)))))
        for fold in present
    )


def _tall(data: Data, split: _Split) -> tuple[Reduced, Iterator[tuple[int, Reduced]]]:
    """One pass summarises every fold, and each training set is a merge of the others."""
    summaries = data.reduce(partial(_summarise, split, data.design.names), _merge_folds)
    before = [None, *accumulate(summaries.values(), merge)]
    after = [None, *accumulate(reversed(summaries.values()), merge)][::-1]

    def reduced(rows: Rows, i: int, j: int) -> Reduced:
        summary = merge_present(merge, before[i], after[j])
        assert summary is not None
        return from_summary(replace(data, rows=rows), summary)

    whole = reduced(data.rows, 0, 0)
    _require_two(len(summaries), whole.rows)
    return whole, (
        (fold, reduced(_Training(data.rows, split, fold), i, i + 1)) for i, fold in enumerate(summaries)
    )


def _summarise(split: _Split, names: Names, piece: Piece) -> dict[int, Summary]:
    return {fold: summarise_piece(names, part) for fold, part in split.parts(piece)}


def _merge_folds(a: dict[int, Summary], b: dict[int, Summary]) -> dict[int, Summary]:
    return a | b | {fold: merge(a[fold], b[fold]) for fold in a.keys() & b.keys()}


@dataclass
class _Training(Rows):
    """The rows outside one fold."""

    source: Rows
    split: _Split
    fold: int

    def reduce(self, work: Callable[[Block], T], merge: Callable[[T, T], T]) -> T | None:
        return self.source.reduce(
            partial(_outside, self.split, self.fold, work), partial(merge_present, merge)
        )


def _outside(split: _Split, fold: int, work: Callable[[Block], T], block: Block) -> T | None:
    block = _without(split, fold, block)
    return work(block) if len(block.X) else None


def _without(split: _Split, fold: int, block: Block) -> Block:
    kept = split.of(block) != fold
    return Block(block.X[kept], block.y[kept], None if block.weights is None else block.weights[kept])


def _held_out(
    split: _Split,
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
