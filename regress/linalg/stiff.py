"""Least squares with weights so far apart that the light rows vanish beside the heavy ones.

Heavy rows then act as constraints, and light rows decide what they leave open. Positive weights do not change
the rank, so it is taken from the unweighted rows. The weighted Gram matrix is summed exactly, and factored in
as many digits as the weights need.
"""

from __future__ import annotations

import decimal
import math
import operator
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np

from regress.arithmetic.primitives import UNIT
from regress.errors import InputError
from regress.inputs import Data
from regress.linalg.factor import System, factor
from regress.linalg.primal import Solution, finish, live_columns, refine_systems
from regress.linalg.rational import exact_products
from regress.linalg.summary import Summary, summarise
from regress.rows import Array, Block, Edited

_STIFF = 1e4  # the mean weight over the least, below which weights cost too few digits to matter
_VANISHING = 1e20  # the total weight over the least, beyond which a light row can be lost in rounding
_MOST_TERMS = 400
LIGHT_ROWS_VANISH = (
    "the weights are so far apart that the light rows vanish beside the heavy ones: "
    "use ols, which solves this exactly"
)
TOO_FAR_APART = (
    f"the weights are too far apart for more than {_MOST_TERMS} terms: "
    "raise the least of them, or set them to zero"
)


def despite_weights(data: Data, summary: Summary, alpha: float, solution: Solution) -> Solution:
    """`solution` if the weights did it no harm, and otherwise the exact one."""
    all_ones = summary.lightest == 1 and not summary.log_weights
    if all_ones or summary.weight / summary.rows < _STIFF * summary.lightest:
        return solution
    sizes = np.ldexp(np.sqrt(summary.squares(False)), summary.exponent)[1 + summary.terms :]
    drowned = (
        summary.weight > _VANISHING * summary.lightest and (solution.residual_norm < 1e-15 * sizes).any()
    )
    if solution.certificate.error_bound < 1e-14 and not drowned:
        return solution

    plain, plain_summary = _without_weights(data)
    plain_summary.x_deviation = summary.x_deviation
    columns = live_columns(plain, plain_summary)
    system = factor(plain, plain_summary, columns, min(alpha / summary.lightest, 1e300))
    p, lost = len(system.T), len(system.T) - data.design.intercept > (solution.certificate.rank or 0)
    collinear_anyway = system.dependent is not None or len(columns) < data.design.intercept + summary.terms
    if collinear_anyway and not (lost or drowned) and solution.certificate.converged:
        return solution
    if p > _MOST_TERMS:
        if lost:
            raise InputError(TOO_FAR_APART)
        return solution
    return _in_many_digits(data, summary, alpha, plain, plain_summary, system)


def _in_many_digits(
    data: Data, summary: Summary, alpha: float, plain: Data, plain_summary: Summary, system: System
) -> Solution:
    """Solves the weighted normal equations in decimals, over the basis that the unweighted `system` chose."""
    p = len(system.T)
    basis, targets = system.view.columns[:p], np.arange(1 + summary.terms, len(summary.gram))
    used = np.concatenate([basis, targets])
    gram = data.reduce(partial(exact_products, data.design, used, used), operator.add)
    spread = math.log10(summary.weight) - math.log10(summary.lightest)
    with decimal.localcontext(decimal.Context(prec=150 + 2 * round(spread))):
        G = np.vectorize(lambda q: Decimal(q.numerator) / q.denominator, [object])(gram)
        deviation = np.append(0.0, summary.x_deviation if data.standardize else np.ones(summary.terms))
        penalty = np.array([Decimal(alpha) * Decimal(unit) ** 2 for unit in deviation[basis].tolist()])
        T = _inverse_factor(G[:p, :p] + np.diag(penalty))
        theta = G[p:, :p] @ T @ T.T
        squares = G.diagonal()[p:]
        rss = squares - (theta * (G[p:, :p] + theta * penalty)).sum(axis=1)
        rss[rss < squares * Decimal(10) ** (-80 - round(spread))] = Decimal(0)
        total = squares - G[0, p:] ** 2 / G[0, 0] if data.design.intercept else squares
        r_squared = [float(1 - r / t) if t > 0 else math.nan for r, t in zip(rss, total, strict=True)]
        residual_norm, high = np.sqrt(rss).astype(np.float64), theta.astype(np.float64)
        low = (theta - np.vectorize(Decimal, [object])(high)).astype(np.float64)
        # As a factor of the covariance, for columns that are scaled but not shifted.
        power = np.frexp(np.abs(T).max(axis=1).astype(np.float64))[1].astype(np.int64)
        F = np.ldexp(T.astype(np.float64), -power[:, None])

    [refined] = refine_systems(plain, plain_summary, [system])
    refined.values[: len(targets), :2] = np.stack([high, low], axis=1)
    refined.values[: len(targets), 2] = 0.0
    refined.bounds[: len(targets)] = [UNIT * (1 + 1e-9)] * len(targets)
    exact = finish(plain, plain_summary, system, refined, alpha)
    view = system.view._replace(shift=np.zeros(p), power=power, weight_power=0)
    return replace(
        exact,
        certificate=replace(exact.certificate, method="Cholesky in many digits", converged=True),
        residual_norm=residual_norm,
        r_squared=np.array(r_squared),
        cancels=True,
        system=replace(system, view=view, T=F, inflation=1.0),
    )


def require_rank(data: Data, summary: Summary | None) -> None:
    """For a method in working precision: refuses weights that hide directions which the rows determine."""
    if summary is None or summary.weight <= _VANISHING * summary.lightest:
        return
    if _rank(data, summary) < _rank(*_without_weights(data)):
        raise InputError(LIGHT_ROWS_VANISH)


def _rank(data: Data, summary: Summary) -> int:
    return len(factor(data, summary, live_columns(data, summary), 0.0).T)


def _without_weights(data: Data) -> tuple[Data, Summary]:
    plain = Data(Edited(data.rows, unweighted), data.design, data.standardize)
    return plain, summarise(plain)


def unweighted(block: Block) -> Block:
    """With a weight of 1 for each row that has any."""
    if block.weights is None:
        return block
    return block._replace(weights=np.sign(block.weights, dtype=np.float64))


def _inverse_factor(H: Any) -> Any:
    """The upper triangular T with TᵀHT = I, by Gram–Schmidt in the inner product H."""
    T: Array = np.full(H.shape, Decimal(0))
    for j in range(len(H)):
        overlaps = H[j, :j] @ T[:j, :j]
        T[:j, j], T[j, j] = -(T[:j, :j] @ overlaps), Decimal(1)
        T[: j + 1, j] /= (H[j, j] - overlaps @ overlaps).sqrt()
    return T
