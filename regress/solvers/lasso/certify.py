"""Duality gaps and error bounds, from how nearly the optimality conditions hold.

If h is what they miss by, and w and the solution w* both vanish outside the columns E, then the monotonicity
of the subgradient gives ‖A(w − w*)‖² ≤ hᵀ(w − w*). So ‖A(w − w*)‖ ≤ ‖h‖/σ and ‖w − w*‖ ≤ ‖h‖/σ², with σ the
least singular value of those columns. A column can be left out of E when its correlation stays short of its
penalty by ‖A(w − w*)‖.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regress.linalg.factor import inverse_cholesky
from regress.linalg.summary import EPS
from regress.rows import Array
from regress.solvers.lasso.active_set import DEPENDENT
from regress.solvers.reduced import Reduced

Mask = NDArray[np.bool_]


class Distance(NamedTuple):
    """How far each point can be from the solution."""

    coef: Array  # in the user's units
    fit: Array  # ‖A(w − w*)‖; its square bounds the relative duality gap
    unique: Mask


def scaled_gaps(W: Array, correlations: Array, penalties: Array, rss: Array, noise: Array | float) -> Array:
    """Relative duality gaps, at the dual point that is the residual shrunk until it is feasible."""
    pull = np.abs(correlations) + noise
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        shrink = np.fmin.reduce(penalties / pull, axis=1, initial=1.0)
    slack = np.vecdot(penalties, np.abs(W)) - shrink * np.vecdot(correlations, W)
    return np.asarray((1 - shrink) ** 2 * rss + 2 * np.maximum(slack, 0.0))


def distances(
    problem: Reduced,
    columns: NDArray[np.intp],
    W: Array,
    excess: Array,
    traces: Array,
    covered: Mask,
    most: float = math.inf,
    reach: Array | float = 1.0,
) -> Distance:
    """Bounds for points of which only `columns` are given, the others being known to stay out.

    `excess` bounds |correlation| − penalty where w is zero, and |h| elsewhere. `traces` bound 1/σ² for the
    `covered` columns; a larger set is decomposed if it has at most `most` columns, or no more than A has
    rows. A column's excess can move by `reach` times ‖A(w − w*)‖.
    """
    excess = np.where(problem.live[columns] > 0, excess, -np.inf)
    missed = np.maximum(excess, 0.0)
    h, traces = np.sqrt(np.vecdot(missed, missed)), traces.copy()
    # A large trace may be left over from an earlier support.
    stale = (traces > 1e8) & (h > 0) & (covered.sum(axis=1) <= most)
    near = covered | (excess + reach * (np.sqrt(traces) * h * ~stale)[:, None] > 0)
    covered = covered & ~stale[:, None]
    independent = np.ones(len(W), bool)
    known: dict[bytes, tuple[float, bool]] = {}
    for i in np.flatnonzero((near != covered).any(axis=1)):
        settled = covered[i]
        while (near[i] != settled).any():
            settled = near[i].copy()
            if settled.sum() > max(most, len(problem.target)):
                traces[i], independent[i] = math.inf, False
                break
            if (key := settled.tobytes()) not in known:
                known[key] = inverse_curvature(problem.columns[columns[settled]])
            traces[i], independent[i] = known[key]
            near[i] |= excess[i] + reach * math.sqrt(traces[i]) * h[i] > 0
    with np.errstate(invalid="ignore", over="ignore"):
        fit = np.where(h > 0, np.sqrt(traces) * h, 0.0)
        coef = np.where(h > 0, traces * h, 0.0) * (near * problem.units[columns]).max(axis=1, initial=0.0)
    return Distance(np.where(independent, 2 * coef, np.inf), fit, independent | (h > 1e-9))


def inverse_curvature(columns: Array) -> tuple[float, bool]:
    """1/σ² for the least singular value that is not zero, and whether none is."""
    if len(columns) > 128 and (T := inverse_cholesky(columns @ columns.T)) is not None:
        trace = float(np.vdot(T, T))  # an upper bound, for a tenth of the work
        if trace * EPS * columns.size < 0.01:
            return 1.1 * trace, True
    singular = np.linalg.svd(columns, compute_uv=False)
    singular = singular[singular > DEPENDENT]
    return float(singular[-1]) ** -2, len(singular) == len(columns)


def relative(error: Array, coefs: Array) -> Array:
    """From absolute errors to `Certificate.error_bound`."""
    largest = np.abs(coefs).max(axis=1, initial=0.0)
    length = largest * np.linalg.norm(coefs / np.where(largest > 0, largest, 1.0)[:, None], axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        bound = np.where(error < length, error / (length - error) + 2 * EPS, np.inf)
    # Zero is either the solution or wrong by exactly the solution's length.
    return np.where(length > 0, bound, error > 0)
