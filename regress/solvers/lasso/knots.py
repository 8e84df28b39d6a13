"""The breakpoints of the lasso path, between which it is linear.

At each knot the active-set method is run at a slightly smaller alpha, which settles any tie, and the support
that it finds is followed in closed form until a coefficient reaches zero or a correlation its penalty.
"""

from __future__ import annotations

import numpy as np

from regress.errors import InputError
from regress.linalg.summary import EPS
from regress.rows import Array
from regress.solvers.lasso.certify import Mask
from regress.solvers.lasso.polish import polish
from regress.solvers.lasso.walk import Points, Walk

_CLOSEST = 2.0**-40  # knots that are relatively closer than this are one
_SUSPECT = 1e9  # `State.trace`, about the square of the scaled condition number
_COARSE = 1e-8  # rounding over the least penalty, beyond which each step is refined against the data


def knots(walk: Walk) -> tuple[Points, Mask]:
    """The solution at every knot from w = 0 down to alpha = 0, and the columns active on either side."""
    state, target, alpha = walk.state, walk.problem.target, walk.top
    rows = [(alpha, state.w.copy(), state.correlation.copy(), float(target @ target))]
    traces, sides, before, distrust = [], [], state.sign.copy(), 1.0
    while alpha > 0:
        noise = _step_past(walk, alpha, before)
        if len(rows) > 1 and np.array_equal(before, state.sign):  # Only rounding made that a knot.
            del rows[-1]
            distrust *= 16
        else:
            traces.append(state.trace[0])
            sides.append((before != 0) | (state.sign != 0))
            before, distrust = state.sign.copy(), 1.0
        row = _end_of_segment(walk, noise, distrust)
        # A distant knot is the difference of large numbers: look again from nearby.
        if 0 < row[0] < alpha / 100:
            noise = _move(walk, 2 * row[0])
            if np.array_equal(before, state.sign):
                row = _end_of_segment(walk, noise, distrust)
        rows.append(row)
        alpha = row[0]
    alphas, W, correlations, squares = (np.array(part) for part in zip(*rows, strict=True))
    points = Points(alphas, W, correlations, squares, np.array([*traces, state.trace[0]]))
    return points, np.array([*sides, before != 0])


def require_linear(walk: Walk, alphas: Array, coefs: Array) -> None:
    """Where correlation could misplace a knot, holds each segment against the fit at its middle."""
    if walk.state.trace[0] < _SUSPECT:
        return
    norms = walk.problem.norms
    for k in reversed(range(1, len(alphas))):
        alpha = float(alphas[k - 1 : k + 1].mean())
        walk.to(alpha)
        middle = polish(walk, alpha)
        miss = np.abs((coefs[k - 1 : k + 1].mean(axis=0) - middle.coef) * norms).max()
        if middle.certificate.unique and miss > 1e-6 * np.abs(middle.coef * norms).max():
            raise InputError(
                f"the columns are too nearly collinear to place the knots near alpha = {alpha:.3g}: "
                "ask for the alphas that you need instead"
            )


def _step_past(walk: Walk, knot: float, before: Array) -> Array | float:
    """Moves below the knot, just far enough for the support to change. Returns what `_move` does."""
    gap = _CLOSEST
    while True:
        noise = _move(walk, knot * (1 - gap))
        if gap > 0.01 or not np.array_equal(before, walk.state.sign):
            return noise
        gap *= 16


def _move(walk: Walk, alpha: float) -> Array | float:
    """Solves at alpha, and returns the noise in the correlations."""
    walk.to(alpha)
    noise = 16 * EPS * (1 + float(np.abs(walk.state.w).sum()))
    if noise > _COARSE * alpha * walk.prices.min():
        return 16 * EPS + polish(walk, alpha, thorough=True).doubt
    return noise


def _end_of_segment(walk: Walk, noise: Array | float, distrust: float) -> tuple[float, Array, Array, float]:
    """alpha, w, the correlations and ‖Aw − target‖² at the next knot. `distrust` multiplies the noise."""
    state, A, support, alpha = walk.state, walk.problem.columns, walk.support, walk.alpha
    # At the fraction f of alpha, w is last − f·slope, and the correlation is rest + f·turn.
    slope = np.zeros(len(A))
    slope[support] = walk.slope()
    turn = A @ walk.fit_change()
    rest, last = state.correlation - turn, state.w + slope
    blur = 16 * EPS * (1 + np.abs(state.w).sum() + np.abs(slope).sum())
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        room = np.maximum(alpha * walk.prices - np.sign(rest) * turn, np.abs(rest))
        entering = np.where((state.sign == 0) & (np.abs(rest) > noise * distrust), np.abs(rest) / room, 0.0)
        leaving = np.where(last * state.sign < -blur * distrust, last / slope, 0.0)
    fraction = min(float(max(entering.max(), leaving.max())), 1.0)
    w = last - fraction * slope
    w[(w * state.sign <= 0) | (leaving > fraction * (1 - _CLOSEST))] = 0.0
    residual = walk.problem.target - w[support] @ A[support]
    return alpha * fraction, w, rest + fraction * turn, float(residual @ residual)
