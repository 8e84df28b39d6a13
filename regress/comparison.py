"""Chooses among methods by how well each predicts rows that it did not see."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from regress.errors import CollinearityWarning, InputError, listed
from regress.inputs import prepare, whole_number
from regress.results import Path
from regress.results.report import columns_aligned
from regress.rows import Array, Arrays, Block
from regress.solvers.folds import require_two, split_rows
from regress.solvers.lasso import elastic_net_cv, lasso_cv
from regress.solvers.local import local_fit
from regress.solvers.ols import ols
from regress.solvers.ridge_cv import ridge_cv

Method = Callable[..., Any]

_NAMED: dict[str, Method] = {
    "ols": ols,
    "ridge": ridge_cv,
    "lasso": lasso_cv,
    "elastic-net": elastic_net_cv,
    "lwlr": local_fit,
}
_TIE = 1e-7  # relative; solvers of one problem differ by less


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Prints as a table."""

    errors: dict[str, float]  # each method's weighted mean squared error on held-out rows
    spread: dict[str, float]  # the standard error, over folds, of its difference from the best
    best: str  # among equals, the first
    folds: int
    rows: int

    def __repr__(self) -> str:
        least = self.errors[self.best]
        table = [["", "mean squared error", "above the best", "its std. error"]]
        for name, error in self.errors.items():
            behind = "0" if error <= least * (1 + _TIE) else f"{error - least:.3g}"
            rest = ["best", "-"] if name == self.best else [behind, f"{self.spread[name]:.3g}"]
            table.append([name, f"{error:.6g}", *rest])
        heading = f"{self.folds}-fold cross-validation on {self.rows:,} rows"
        return "\n".join([heading, "", *columns_aligned(list(zip(*table, strict=True)))])


def compare(
    X: Any,
    y: Any = None,
    methods: Iterable[str] | Mapping[str, Method] = ("ols", "ridge", "lasso"),
    *,
    folds: Any = 5,
    seed: int = 0,
    weights: Any = None,
    **keywords: Any,
) -> Comparison:
    """Fits every method without each fold in turn, and measures its error on that fold.

    A method is "ols", "ridge", "lasso", "elastic-net" or "lwlr", which choose their penalty or bandwidth from
    the training rows alone. Or it is a name mapped to a function of arrays (X, y) whose result has `predict`;
    of a path, the last row counts. `weights` and other keywords, such as `intercept`, go to every method.
    """
    solvers = _solvers(methods)
    data = prepare(X, y, weights=weights)
    X, y, weights = data.arrays()
    assert isinstance(data.rows, Arrays)
    block = data.rows.block
    labels = split_rows(data, folds, whole_number(seed, "seed")).of(block)
    labels = labels if block.weights is None else labels[block.weights > 0]
    present = np.unique(labels)
    require_two(len(present), len(y))

    unit = float(np.abs(y - y[0]).max()) or 1.0  # keeps the squares in range
    mass = np.ones(len(y)) if weights is None else weights / weights.max()
    by_fold, shares = np.empty((len(solvers), len(present))), np.empty(len(present))
    for k, fold in enumerate(present):
        held = labels == fold
        training = Block(X[~held], y[~held], None if weights is None else weights[~held])
        shares[k] = mass[held].sum() / mass.sum()
        for i, solver in enumerate(solvers.values()):
            miss = (_predictions(solver, training, X[held], keywords) - y[held]) / unit
            by_fold[i, k] = np.average(miss * miss, weights=mass[held])

    errors = np.nan_to_num(by_fold @ shares, nan=math.inf, posinf=math.inf)
    best = int(np.argmax(errors <= errors.min() * (1 + _TIE) + 1e-28))
    behind = by_fold - by_fold[best]
    spread = np.sqrt((behind - (behind @ shares)[:, None]) ** 2 @ shares / (len(present) - 1))
    named = [
        {name: value * unit * unit for name, value in zip(solvers, values.tolist(), strict=True)}
        for values in (errors, spread)
    ]
    return Comparison(named[0], named[1], list(solvers)[best], len(present), len(y))


def _solvers(methods: Iterable[str] | Mapping[str, Method]) -> Mapping[str, Method]:
    if not isinstance(methods, Mapping):
        names = [methods] if isinstance(methods, str) else list(methods)
        if unknown := [name for name in names if name not in _NAMED]:
            raise InputError(
                f"methods holds {listed(unknown)}, but the named methods are {listed(list(_NAMED))}:"
                " give others as a dict from names to functions of (X, y)"
            )
        methods = {name: _NAMED[name] for name in names}
    if not methods or not all(map(callable, methods.values())):
        raise InputError("methods must be a list of names, or a dict from names to functions of (X, y)")
    return methods


def _predictions(solver: Method, training: Block, queries: Array, keywords: dict[str, Any]) -> Array:
    weighted = {} if training.weights is None else {"weights": training.weights}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CollinearityWarning)  # a rare category is absent from some folds
        model = solver(training.X, training.y, **weighted, **keywords)
    return np.reshape((model[-1] if isinstance(model, Path) else model).predict(queries), len(queries))
