"""The breakpoints of the lasso path, between which it is linear.

At each knot the active-set method is run at a slightly smaller alpha, which settles any tie, and the support
that it finds is followed in closed form until a coefficient reaches zero or a correlation its penalty.
"""

from __future__ import annotations

import numpy as np

from regress.linalg.summary import EPS
from regress.rows import Array
from regress.solvers.lasso.certify import Mask
from regress.solvers.lasso.walk import Points, Walk

_CLOSEST = 2.0**-40  # knots that are relatively closer than this are one


def knots(walk: Walk) -> tuple[Points, Mask]:
    """The solution at every knot from w = 0 down to alpha = 0, and the columns active on either side."""
    state, A = walk.state, walk.problem.columns
    alpha = walk.top
    rows = [
        (alpha, np.zeros(len(A)), state.correlation.copy(), float(walk.problem.target @ walk.problem.target))
    ]
    traces, sides, before = [], [], state.sign.copy()
    while alpha > 0:
        probe = _step_past(walk, alpha, before)
        traces.append(state.trace[0])
        sides.append((before != 0) | (state.sign != 0))
        if not np.array_equal(before, state.sign) or not len(rows) > 1:
            before = state.sign.copy()
        else:  # Only rounding made that a knot.
            del rows[-1], traces[-1], sides[-1]
        rows.append(_end_of_segment(walk, probe))
        alpha = rows[-1][0]
    alphas, W, correlations, squares = (np.array(part) for part in zip(*rows, strict=True))
    return Points(alphas, W, correlations, squares, np.array([*traces, state.trace[0]])), np.array(
        [*sides, before != 0]
    )


def _step_past(walk: Walk, knot: float, before: Array) -> float:
    """Moves below the knot, just far enough for the change of support to show above rounding."""
    gap = _CLOSEST
    while True:
        walk.to(knot * (1 - gap))
        if gap > 0.1 or not np.array_equal(before, walk.state.sign):
            return walk.alpha
        gap *= 16


def _end_of_segment(walk: Walk, alpha: float) -> tuple[float, Array, Array, float]:
    state, A, support = walk.state, walk.problem.columns, walk.support
    w, penalty = state.w.copy(), walk.penalties(alpha)
    # At the fraction f of alpha, w has grown by (1 − f)·slope, and the correlation is rest + f·turn.
    slope = np.zeros(len(w))
    slope[support] = walk.slope()
    turn = A @ (slope[support] @ A[support])
    rest, last = state.correlation - turn, w + slope
    noise = 16 * EPS * (1 + np.abs(w).sum() + np.abs(slope).sum())
    with np.errstate(divide="ignore", invalid="ignore"):
        room = np.maximum(penalty - np.sign(rest) * turn, np.abs(rest))
        entering = np.where((state.sign == 0) & (np.abs(rest) > noise), np.abs(rest) / room, 0.0)
        leaving = np.where(last * state.sign < -noise, last / slope, 0.0)
    fraction = min(float(max(entering.max(), leaving.max())), 1.0)
    w = last - fraction * slope
    w[(w * state.sign <= 0) | (leaving > fraction * (1 - _CLOSEST))] = 0.0
    residual = walk.problem.target - w[support] @ A[support]
    return alpha * fraction, w, rest + fraction * turn, float(residual @ residual)
