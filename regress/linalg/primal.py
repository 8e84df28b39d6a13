"""Least squares with an optional ridge penalty and linear term, from the summary to the last digit."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from regress.arithmetic.jit import each, njit
from regress.arithmetic.loops import Indices
from regress.arithmetic.primitives import ldexp, relative_bound
from regress.errors import InputError
from regress.inputs import Data
from regress.linalg.factor import System, factor, factor_each
from regress.linalg.rational import is_orthogonal
from regress.linalg.refine import Refined, refine
from regress.linalg.shortest import shortest
from regress.linalg.summary import Summary
from regress.results import Certificate
from regress.rows import Array

NO_COLUMNS = np.zeros(0, np.int64)
TOO_LARGE = "the coefficients are too large for float64: rescale X or y"
# The terms of a prediction cancel beyond this √VIF, or an intercept of this many standard deviations of y.
_CANCELLING_INFLATION, CANCELLING_INTERCEPT = 30, 1e3
_BATCH = 2**24  # numbers in the factors of the penalties that share their passes


@dataclass(eq=False)
class Solution:
    """Everything has a first axis for the target."""

    parameters: Array  # (intercept, *coef)
    low: Array  # what rounding them lost
    certificate: Certificate
    residual_norm: Array
    r_squared: Array
    collinear: Indices  # terms that could trade weight without changing the fit
    cancels: bool = False  # the terms of a prediction are far larger than their sum
    system: System | None = None
    free_intercept: bool = False  # it takes part in the collinearity

    @property
    def coef(self) -> Array:
        return self.parameters[:, 1:]

    @property
    def intercept(self) -> Array:
        return self.parameters[:, 0]


def solve(
    data: Data,
    summary: Summary,
    alpha: float = 0.0,
    columns: Any = None,
    linear: Any = None,
    method: str = "auto",
) -> Solution:
    """Minimises ½‖y − X[:, columns]·w − b‖² + ½·alpha·‖w‖² + linearᵀw; the shortest w if there are several.

    `linear` is a vector, or a pair (high, low) of them. It applies to the first target.
    """
    chosen = None if columns is None else np.arange(summary.terms)[columns]
    system = factor(data, summary, live_columns(data, summary, chosen), alpha, method)
    if linear is not None:
        spread = np.zeros((2, 1 + summary.terms))
        spread[: np.ndim(linear), slice(1, None) if chosen is None else 1 + chosen] = linear
        linear = _in_view_units(spread, *system.view, len(system.T))
    return finish(data, summary, system, refine_systems(data, summary, [system], linear)[0], alpha, chosen)


@njit("matrix, indices, vector, indices, int, int", error_model="numpy")
def _in_view_units(
    linear: Array, columns: Indices, shift: Array, power: Indices, weight_power: int, p: int
) -> Array:
    """A linear term over [1 | X], for the first p columns of a view that aim at the next."""
    scaled = np.empty((2, p))
    for j in each(p):
        units = power[j] + power[p] + 2 * weight_power
        scaled[0, j], scaled[1, j] = ldexp(linear[0, columns[j]], units), ldexp(linear[1, columns[j]], units)
    return scaled


def solve_each(data: Data, summary: Summary, alphas: Sequence[float]) -> Iterator[Solution]:
    """`solve` for each penalty in turn, with neighbours sharing their passes over the rows."""
    columns = live_columns(data, summary)
    size = max(1, _BATCH // (len(columns) + 1) ** 2)
    for start in range(0, len(alphas), size):
        batch = alphas[start : start + size]
        pairs = zip(batch, factor_each(data, summary, columns, batch), strict=True)
        for _, group in groupby(pairs, lambda pair: _layout(pair[1])):
            penalties, systems = zip(*group, strict=True)
            results = refine_systems(data, summary, systems)
            for alpha, system, refined in zip(penalties, systems, results, strict=True):
                yield finish(data, summary, system, refined, alpha)


def _layout(system: System) -> tuple[bytes, bytes, int]:
    """Systems that agree in this can be refined in the same passes."""
    return system.view.columns.tobytes(), system.view.power.tobytes(), len(system.T)


def live_columns(data: Data, summary: Summary, chosen: Indices | None = None) -> Indices:
    """The model's columns of [1 | X], without those that are null: zero, or constant beside an intercept."""
    live = summary.for_model(data.design.intercept).gram.diagonal()[: 1 + summary.terms] > 0
    if chosen is not None:
        wanted = np.zeros(len(live), bool)
        wanted[1 + chosen] = True
        live &= wanted
    live[0] = data.design.intercept
    return live.nonzero()[0]


def refine_systems(
    data: Data, summary: Summary, systems: Sequence[System], linear: Array | None = None
) -> list[Refined]:
    if systems[0].dependent is None:
        return refine(data, summary.rows, systems, linear)
    return refine(data, summary.rows, systems, linear, tolerance=1e-24)  # the shortest solution cancels more


def finish(
    data: Data,
    summary: Summary,
    system: System,
    refined: Refined,
    alpha: float,
    chosen: Indices | None = None,
) -> Solution:
    """Puts the solution in the user's order of columns, and certifies it."""
    intercept, d, p = data.design.intercept, summary.terms, len(system.T)
    k = len(summary.gram) - 1 - d
    columns, values = system.view.columns[:p], refined.values[:k, :2]
    if not math.isfinite(sum(refined.bounds)) and not np.isfinite(refined.values[:, :2]).all():
        raise InputError(TOO_LARGE)
    collinear, bound = NO_COLUMNS, max(refined.bounds)
    if system.dependent is not None:
        metric = np.concatenate([[0], summary.x_deviation]) if data.standardize else np.ones(1 + d)
        values, involved = shortest(system, refined, intercept, metric)
        columns = np.concatenate([columns, system.dependent])
        collinear = np.sort(columns[involved])
    elif bound >= 1 and not values[:, 0, intercept:].any() and is_orthogonal(data, summary):
        bound = 0.0
    elif data.standardize and alpha:
        bound += _standardising_error(summary, system, values[:, 0], intercept)
    free_intercept = len(collinear) > 0 and collinear[0] == 0
    collinear = collinear[1:] if free_intercept else collinear
    if len(columns) <= d:  # Those that were left out get a coefficient of zero.
        whole = np.zeros((k, 2, 1 + d))
        whole[:, :, columns] = values
        values = whole
        if not alpha and len(columns) - intercept < (d if chosen is None else len(chosen)):
            wanted = 1 + (np.arange(d) if chosen is None else chosen)
            collinear = np.union1d(collinear, np.setdiff1d(wanted, columns))
    elif system.dependent is not None:
        values = values[:, :, np.argsort(columns)]
    if chosen is not None:
        values = values.take(np.concatenate([[0], 1 + chosen]), axis=2)
        collinear = 1 + np.flatnonzero(np.isin(1 + chosen, collinear)) if len(collinear) else collinear

    unique = not len(collinear)
    certificate = Certificate(
        bound if unique else math.inf,
        f"{system.method}, refined",
        converged=refined.converged,
        iterations=refined.passes,
        condition=system.condition if unique else math.inf,
        rank=p - intercept,
        unique=unique,
    )
    residual_norm, r_squared, cancels = _goodness_of_fit(summary, system, refined, values, intercept)
    return Solution(
        values[:, 0],
        values[:, 1],
        certificate,
        residual_norm,
        r_squared,
        collinear - 1 if len(collinear) else collinear,
        cancels,
        system,
        bool(free_intercept),
    )


def _goodness_of_fit(
    summary: Summary, system: System, refined: Refined, values: Array, intercept: bool
) -> tuple[Array, Array, bool]:
    """`Solution.residual_norm`, `.r_squared` and `.cancels`."""
    residual_norm, r_squared, cancels = [], [], system.inflation > _CANCELLING_INFLATION
    weight = summary.for_model(intercept).gram.item(0, 0)
    for t in range(len(values)):
        j, rss = 1 + summary.terms + t, refined.rss[t]
        total = summary.total_squares(j, intercept)
        root = 2.0 ** (summary.exponent.item(j) // 2)  # applied twice, since 2^exponent may overflow
        residual_norm.append(math.sqrt(rss) * root * root)
        r_squared.append(1 - rss / total if total > 0 else math.nan)
        if not cancels:
            offset = abs(values.item(t, 0, 0)) * 2.0 ** system.view.power.item(len(system.T) + t)
            cancels = offset > CANCELLING_INTERCEPT * math.sqrt(max(total, 0) / weight)
    return np.array(residual_norm), np.array(r_squared), cancels


def _standardising_error(summary: Summary, system: System, parameters: Array, intercept: bool) -> float:
    """What the rounding of the standard deviations, and so of the penalty, can add to the relative error."""
    p, power, worst = len(system.T), system.view.power, 0.0
    for t, w in enumerate(parameters):
        units = power[:p] - power[p + t]
        pull = 2 * summary.rounding * np.abs(np.ldexp(w, -units)) * system.sizes[0]
        error = np.ldexp(np.abs(system.T @ system.T.T) @ pull, units)
        worst = max(worst, relative_bound(math.hypot(*error[intercept:]), math.hypot(*w[intercept:])))
    return worst
