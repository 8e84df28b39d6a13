"""The lasso and the elastic net, with the penalty chosen by k-fold cross-validation."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar

import numpy as np

from regress.arithmetic.loops import Indices
from regress.convert import Names
from regress.inputs import Data, penalties_or_count, prepare, shares, whole_number
from regress.linalg import Summary, merge
from regress.linalg.stiff import require_rank
from regress.linalg.summary import summarise_piece
from regress.results import CrossValidation, Fit
from regress.rows import Array, Block, Piece, Rows, merge_present, on_own_threads
from regress.solvers.folds import Split, require_two, split_rows, training_sets
from regress.solvers.lasso.active_set import DEPENDENT
from regress.solvers.lasso.fit import fit_at, method_for
from regress.solvers.lasso.walk import Penalised, Walk
from regress.solvers.lasso.working_set import WorkingSet
from regress.solvers.reduced import Reduced, from_rows, from_summary
from regress.solvers.search import LEAST_PENALTY, deciding_by_folds, further, still_falling
from regress.solvers.squares import Squares

T = TypeVar("T")
Model = tuple[Indices, Array, float, Array]  # the columns used, their means, that of y, and coefficients
Training = Callable[[], Iterator[tuple[int, Reduced]]]  # each fold, and the problem without it

_MOST_KEPT = 2**22  # numbers in the problems of all the folds
_UNEXPLAINED = 0.02  # of the least RSS, what a penalty may add to it and still count as no penalty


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
    weighted mean squared error. The default penalties are those of `lasso_path`, and go on down while a
    smaller one could do better.
    """
    data = prepare(
        X, y, weights=weights, intercept=intercept, degree=degree, standardize=standardize, sparse=True
    )
    best = _search(data, alphas, [1.0], folds, seed)
    return fit_at(best.method, best.alpha, "lasso_cv", cv=best.curve)


@on_own_threads
def elastic_net_cv(
    X: Any,
    y: Any = None,
    alphas: Any = None,
    l1_ratio: Any = 0.5,
    *,
    folds: Any = 5,
    seed: int = 0,
    intercept: bool = True,
    weights: Any = None,
    degree: int = 1,
    standardize: bool = False,
) -> Fit:
    """As `lasso_cv`, for `elastic_net`. Given a list as `l1_ratio`, it also chooses `fit.l1_ratio`."""
    data = prepare(
        X, y, weights=weights, intercept=intercept, degree=degree, standardize=standardize, sparse=True
    )
    best = _search(data, alphas, shares(l1_ratio, "l1_ratio"), folds, seed)
    return fit_at(best.method, best.alpha, "elastic_net_cv", cv=best.curve, l1_ratio=best.method.l1_ratio)


class _Choice(NamedTuple):
    method: Walk | WorkingSet
    alpha: float
    error: float
    curve: CrossValidation


class _Folds:
    """Each fold, and a method on the other rows. Small ones are kept, so that a longer search can go on."""

    def __init__(self, method: Penalised, training: Training, count: int) -> None:
        self.training, self.l1_ratio = training, method.l1_ratio
        columns = method.problem.columns
        numbers = columns.matrix.nnz if method.problem.sparse else columns.size
        self.kept = list(self._made()) if count * numbers <= _MOST_KEPT else None

    def __iter__(self) -> Iterator[tuple[int, Penalised]]:
        return self._made() if self.kept is None else iter(self.kept)

    def _made(self) -> Iterator[tuple[int, Penalised]]:
        return ((fold, method_for(problem, self.l1_ratio)) for fold, problem in self.training())


def _search(data: Data, alphas: Any, ratios: list[float], folds: Any, seed: int) -> _Choice:
    given = None if alphas is None else penalties_or_count(alphas)
    data = replace(data, rows=data.rows.numbered())
    split = split_rows(data, folds, whole_number(seed, "seed"))
    if Squares(data).has_few_terms:
        whole, training = _tall(data, split)
    else:
        data = data.stored_as("csc")
        whole, training = from_rows(data), partial(training_sets, data, split)
    if given is None:
        require_rank(whole.data, whole.summary)
    choices = (_choose(method_for(whole, ratio), training, split, given) for ratio in ratios)
    return min(choices, key=lambda choice: choice.error)


def _choose(
    method: Walk | WorkingSet, training: Training, split: Split, given: Array | int | None
) -> _Choice:
    whole = method.problem
    if given is None:
        # A column in small units enters only at a penalty that is smaller by as much.
        units = float(np.ptp(np.log10(method.prices)))
        alphas = method.default_alphas(decades=3 + (units if units > 1 else 0))
    else:
        alphas = method.default_alphas(given) if isinstance(given, int) else given
    order = np.argsort(-alphas, kind="stable")
    falling = alphas[order]
    folds = _Folds(method, training, split.count)
    by_fold, weights, underfitted = _errors(whole, folds, split, falling)
    while given is None and (more := _further(method, falling, by_fold, weights, underfitted)) is not None:
        errors, _, underfitted = _errors(whole, folds, split, more)
        alphas = falling = np.concatenate([falling, more])
        by_fold, order = np.hstack([by_fold, errors]), np.arange(len(alphas))
    mean = weights @ by_fold
    decisive = deciding_by_folds(by_fold, weights) if given is None else mean
    errors, spread = np.empty((2, len(alphas)))
    errors[order], spread[order] = mean, np.sqrt(weights @ (by_fold - mean) ** 2 / (len(weights) - 1))
    with np.errstate(over="ignore"):
        errors, spread = (values * whole.y_norm * whole.y_norm for values in (errors, spread))
    best = decisive.argmin()
    return _Choice(
        method, float(falling[best]), decisive[best], CrossValidation(alphas, errors, spread, len(weights))
    )


def _further(
    method: Walk | WorkingSet, falling: Array, by_fold: Array, weights: Array, underfitted: bool
) -> Array | None:
    """Smaller penalties, if one of them could do better."""
    if falling[-1] == 0 or not (underfitted or still_falling(falling, deciding_by_folds(by_fold, weights))):
        return None
    if not _negligible(method, falling[-1]):
        return further(falling)[len(falling) :]
    # The columns may be too nearly collinear for the walk to let the last ones in.
    return np.zeros(1) if underfitted else None


def _negligible(method: Walk | WorkingSet, alpha: float) -> bool:
    """Whether a penalty is lost in the rounding of every column."""
    problem = method.problem
    root = math.sqrt(alpha * (1 - method.l1_ratio) * problem.weight)
    damped = root * problem.deviation * problem.live > 1e-15 * problem.norms
    if alpha <= LEAST_PENALTY:
        return True
    return bool(method.penalties(alpha * method.l1_ratio).max() < 1e-20 and not damped.any())


def _errors(whole: Reduced, folds: _Folds, split: Split, alphas: Array) -> tuple[Array, Array, bool]:
    """Each fold's mean squared errors over y_norm², and its share of the weight.

    Also whether the last penalty still fits worse than none. Between the strong and the weak directions of
    correlated columns the errors are flat, so they cannot show that.
    """
    underfitted = False
    models: dict[int, Model] = {}
    for fold, method in folds:
        problem = method.problem
        used, W, squares = method.models(alphas)
        if problem.summary is not None and problem.rows > len(problem.norms) + 1:
            if alphas[-1] == 0 and not problem.rest:
                some, W = W, np.zeros((len(W), len(problem.norms)))
                W[:, used], used = some, np.arange(W.shape[1])
                W[-1] = _least_squares(problem)[0]
            elif not models:
                least = 0.0 if problem.rest else _least_squares(problem)[1]
                underfitted = squares - least > _UNEXPLAINED * (least + problem.rest) + 1e-28
        models[fold] = (used, problem.x_mean[used], problem.y_mean, W * (problem.units[used] / whole.y_norm))
    totals = whole.data.reduce(partial(_held_out, split, models, whole.y_norm, len(alphas)), operator.add)
    weights, sums = totals[list(models), -1], totals[list(models), :-1]
    return sums / weights[:, None], weights / weights.sum(), underfitted


def _least_squares(problem: Reduced) -> tuple[Array, float]:
    """The w of no penalty, and its ‖Aw − target‖²."""
    w = np.asarray(np.linalg.lstsq(problem.columns.T, problem.target, rcond=DEPENDENT)[0], np.float64)
    return w, float(np.square(w @ problem.columns - problem.target).sum())


def _tall(data: Data, split: Split) -> tuple[Reduced, Training]:
    """One pass summarises every fold, and each training set is a merge of the others."""
    summaries = data.reduce(partial(_summarise, split, data.design.names), _merge_folds)
    # before[i] merges the folds before i, and after[i] those from i on.
    before = [None, *accumulate(summaries.values(), merge)]
    after = [None, *accumulate(reversed(summaries.values()), merge)][::-1]

    def reduced(rows: Rows, i: int, j: int) -> Reduced:
        summary = merge_present(merge, before[i], after[j])
        assert summary is not None
        return from_summary(replace(data, rows=rows), summary)

    if data.standardize:
        assert after[0] is not None
        after[0].refine_deviation(data)
    whole = reduced(data.rows, 0, 0)
    require_two(len(summaries), whole.rows)
    return whole, lambda: (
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
    block = split.without(fold, block)
    return work(block) if len(block.y) else None


def _held_out(
    split: Split,
    models: dict[int, Model],
    unit: float,
    count: int,
    piece: Piece,
) -> Array:
    """For each fold, the weighted sums of (error/unit)² under its models, and then its total weight."""
    totals = np.zeros((split.count, count + 1))
    for fold, part in split.parts(piece):
        (X, low, Y, weights, _), (used, x_mean, y_mean, coefs) = part, models[fold]
        if part.sparse is None:
            centred = X[:, used] - x_mean
            errors = coefs @ (centred if low is None else centred + low[:, used]).T
        else:
            errors = part.sparse.of_columns(used).times(x_mean, coefs.T).T
        errors -= (Y[:, 0] - y_mean) / unit
        totals[fold, :-1] = np.vecdot(errors, errors if weights is None else errors * weights)
        totals[fold, -1] = len(X) if weights is None else weights.sum()
    return totals
