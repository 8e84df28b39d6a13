"""An active-set method for the lasso, on an updated QR factorisation.

Columns enter one at a time, the worst violator first, and every step lowers the objective, as in Lawson
and Hanson's non-negative least squares. So ties need no special case. A column that lies in the span of
the active ones replaces one of them, so the active columns are always independent.

`columns` holds one column of the design A in each row, of length 1 or zero.
"""

from typing import NamedTuple

import numpy as np

from regress.arithmetic.jit import dot, each, njit
from regress.arithmetic.loops import Indices
from regress.linalg.summary import EPS
from regress.rows import Array
from regress.solvers.lasso.updates import (
    add_multiple,
    back_substitute,
    forward_substitute,
    orthogonalise,
    remove,
)

# A column that is nearer than this to the span of others lies in it.
DEPENDENT = 2.0**-43
# No correlation exceeds 1 at a solution, so penalties can be capped here, which keeps them finite.
LARGEST_PENALTY = 4.0
WORK_PER_CALL = 2**28  # operations in one call of a kernel, between two looks at Ctrl-C
_NEARLY = 0.98  # of its penalty, a correlation that makes a column a candidate

_kernel = njit(nogil=True, error_model="numpy")


class State(NamedTuple):
    """Where the method stands. With k = size[0], A[:, active[:k]] = Q[:k].T @ R[:k, :k]."""

    w: Array
    correlation: Array  # Aᵀ(b − Aw)
    sign: Array  # ±1 for an active column, else 0
    Q: Array
    R: Array
    active: Indices
    size: Indices
    trace: Array  # an upper bound on the trace of (RᵀR)⁻¹, now and at every earlier step


def start(columns: Array, correlation: Array) -> State:
    """The state at w = 0, given the correlation there."""
    d, m = columns.shape
    room = min(d, m) + 1
    return State(
        np.zeros(d),
        correlation.copy(),
        np.zeros(d),
        np.empty((room, m)),
        np.zeros((room, room)),
        np.zeros(room, np.intp),
        np.zeros(1, np.intp),
        np.zeros(1),
    )


def resume(columns: Array, w: Array, correlation: Array, triangular: bool = False) -> State:
    """The state at w, or at zero if the columns of its support are dependent.

    `triangular` promises that `columns` is a Cholesky factor, whose first rows are the support.
    """
    state, support = start(columns, correlation), np.flatnonzero(w)
    size = len(support)
    if triangular:
        Q, R = np.eye(size, len(columns)), columns[:size, :size].T
    else:
        Q, R = np.linalg.qr(columns[support].T)
        Q = Q.T
    if len(R) < size or (np.abs(R.diagonal()) <= DEPENDENT).any():
        state.correlation[:] = correlation + columns @ (w @ columns)
        return state
    state.w[:], state.correlation[:], state.sign[:] = w, correlation, np.sign(w)
    state.Q[:size], state.R[:size, :size], state.active[:size], state.size[0] = Q, R, support, size
    return state


def most_steps(state: State) -> int:
    """Far more than a solve needs: it ends a cycle that rounding might cause."""
    return 1000 + 50 * len(state.active)


@_kernel
def descend(
    columns: Array, candidates: Indices, penalty: Array, slack: float, state: State, steps: int
) -> int:
    """Minimises ½‖Aw − b‖² + Σ penalty·|w| over the candidates, and leaves the correlation stale.

    It works on the change in w, and b enters only through the correlation. So a second call, with an accurate
    correlation, is a step of iterative refinement. A column enters only when its correlation exceeds its
    penalty by `slack` and by the rounding of this call. Returns the steps left: 0 if they ran out.
    """
    w, correlation, sign, Q, R, active, sizes, trace = state
    size = sizes[0]
    change, refused = np.zeros(len(w)), np.zeros(len(w))
    moved = np.zeros(Q.shape[1])  # A·change
    direction = np.zeros(len(active))  # to the minimum over the active columns
    z = np.zeros(len(active))  # R·direction
    for i in range(size):
        z[i] = correlation[active[i]] - penalty[active[i]] * sign[active[i]]
    forward_substitute(R, size, z)

    shortlist, violators = np.empty(len(candidates), np.intp), 0
    # fresh: the last active column has just entered, and the others are at their minimum.
    # swapping: it lies in their span, so weight moves onto it until one of them reaches zero.
    fresh = swapping = False
    while steps > 0 or fresh or swapping:
        steps = max(steps - 1, 0)
        # 1. The direction. `_worth_swapping` has already written that of a swap.
        if fresh:
            j = active[size - 1]
            pull = (correlation[j] - dot(columns[j], moved) - penalty[j] * sign[j]) / R[size - 1, size - 1]
            z[size - 1] = 1.0
            back_substitute(R, size, z, direction)
            trace[0] += dot(direction[:size], direction[:size])
            z[size - 1] = pull
            for i in range(size):
                direction[i] *= pull
        elif not swapping:
            back_substitute(R, size, z, direction)

        # 2. The ratio test: move until a coefficient reaches zero, and drop its column.
        length, leaving = np.inf if swapping else 1.0, -1
        for i in range(size):
            j = active[i]
            if direction[i] * sign[j] < 0.0:
                reach = max(-(w[j] + change[j]) / direction[i], 0.0)
                if reach <= length:
                    length, leaving = reach, i
        travelled = 0.0
        for i in range(size):
            change[active[i]] += length * direction[i]
            travelled += abs(change[active[i]])
            if z[i] != 0.0:
                add_multiple(moved, length * z[i], Q[i])
                z[i] *= 1.0 - length
        if leaving >= 0:
            j = active[leaving]
            change[j], sign[j] = -w[j], 0.0
            if fresh and leaving == size - 1:
                refused[j] = 1.0
            remove(leaving, Q, R, active, size, z)
            size -= 1
            fresh, swapping = swapping, False
            continue

        # 3. At the minimum over the active columns: let in the worst violator.
        fresh = False
        while steps > 0 and not (fresh or swapping):
            least = worst = slack + 8 * EPS * travelled
            entering, side, listed, is_whole = -1, 0.0, violators, violators == 0
            violators = 0
            # Those that violated at the last look are tried first, and all only when none of them does.
            for i in range(len(candidates) if is_whole else listed):
                j = candidates[i] if is_whole else shortlist[i]
                if sign[j] == 0.0 and refused[j] == 0.0:
                    pull = correlation[j] - dot(columns[j], moved)
                    excess = abs(pull) - penalty[j] * (1.0 + 4 * EPS)
                    if excess > least:
                        shortlist[violators], violators = j, violators + 1
                    if excess > worst:
                        worst, entering, side = excess, j, 1.0 if pull > 0.0 else -1.0
            if entering < 0:
                if is_whole:
                    break
                continue
            active[size], z[size], direction[size] = entering, 0.0, side
            if orthogonalise(columns[entering], Q, R, size) > DEPENDENT and size < Q.shape[1]:
                fresh = True
            elif _worth_swapping(R, size, active, sign, penalty, direction):
                swapping, R[size, size] = True, 0.0
            else:
                refused[entering] = 1.0
                continue
            sign[entering] = side
            size += 1
        if not (fresh or swapping):
            break

    for j in range(len(w)):
        w[j] = sign[j] * max(sign[j] * (w[j] + change[j]), 0.0) + 0.0  # adding zero turns −0.0 into 0.0
    sizes[0] = size
    return steps


@_kernel
def _worth_swapping(
    R: Array, size: int, active: Indices, sign: Array, penalty: Array, direction: Array
) -> bool:
    """Writes the direction that moves weight onto a dependent column and keeps the fit: is it any cheaper?"""
    for i in range(size):
        direction[i] = -direction[size] * R[i, size]
    back_substitute(R, size, direction, direction)
    saving, total = -penalty[active[size]], penalty[active[size]]
    for i in range(size):
        if abs(direction[i]) <= DEPENDENT:
            direction[i] = 0.0
        saving -= penalty[active[i]] * sign[active[i]] * direction[i]
        total += penalty[active[i]] * abs(direction[i])
    return bool(saving > 8 * EPS * total)


@_kernel
def _residual(columns: Array, target: Array, state: State) -> Array:
    residual = target.copy()
    for j in state.active[: state.size[0]]:
        add_multiple(residual, -state.w[j], columns[j])
    return residual


@_kernel
def refresh(columns: Array, target: Array, state: State) -> None:
    """Computes the correlation anew."""
    residual = _residual(columns, target, state)
    for j in range(len(columns)):
        state.correlation[j] = dot(columns[j], residual)


@_kernel
def _screen(
    columns: Array, residual: Array, limit: Array, basis: Array, known: Array, correlation: Array
) -> None:
    """Writes each correlation that can reach its limit, and an upper bound on the size of the others.

    The rows of `basis` are orthonormal or zero, and `known` holds their correlations. They span the last two
    residuals for which all columns were read, and along a path the next few lie near that plane.
    """
    first, second = dot(basis[0], residual), dot(basis[1], residual)
    outside = residual - first * basis[0] - second * basis[1]
    length = np.sqrt(dot(residual, residual))
    doubt = np.sqrt(dot(outside, outside)) + 1e-8 * length
    for j in each(len(columns)):
        correlation[j] = np.abs(first * known[0, j] + second * known[1, j]) + doubt
    wanted = np.nonzero(correlation >= limit)[0]
    if 3 * len(wanted) < len(columns):
        for j in wanted:
            correlation[j] = dot(columns[j], residual)
        return
    for j in range(len(columns)):
        correlation[j] = dot(columns[j], residual)
    if length > 0:
        other = basis[0] - first / length / length * residual
        apart = np.sqrt(dot(other, other))
        scale = 1 / apart if apart > 1e-5 else 0.0
        basis[1], known[1] = scale * other, scale * (known[0] - first / length / length * correlation)
        basis[0], known[0] = residual / length, correlation / length


@_kernel
def follow(
    columns: Array,
    target: Array,
    prices: Array,
    state: State,
    steps: int,
    alphas: Array,
    W: Array,
    correlations: Array,
    squares: Array,
    traces: Array,
) -> int:
    """Solves at the penalties alpha·prices in turn, and returns how many it finished within `steps` steps.

    Each solve looks only at columns that are nearly in (the strong rule of Tibshirani et al., 2012), and is
    repeated if a look at all columns finds another. Except at the last penalty, the correlation of a column
    that is far from entering may be only an upper bound.
    """
    d = len(prices)
    penalty, limit, chosen, candidates = np.zeros(d), np.zeros(d), np.zeros(d), np.zeros(d, np.intp)
    basis, known = np.zeros((2, len(target))), np.zeros((2, d))
    w, correlation, sign = state.w, state.correlation, state.sign
    for k in range(len(alphas)):
        lowest = min(alphas[k], alphas[k + 1]) if k + 1 < len(alphas) else 0.0
        for j in each(d):
            penalty[j], chosen[j] = np.minimum(alphas[k] * prices[j], LARGEST_PENALTY), 0.0
            limit[j] = _NEARLY * np.minimum(lowest * prices[j], LARGEST_PENALTY)
        count, missed = 0, True
        while missed and steps > 0:
            slack = 4 * EPS
            for j in state.active[: state.size[0]]:
                slack += 4 * EPS * abs(w[j])
            for j in range(d):
                if (abs(correlation[j]) >= _NEARLY * penalty[j] or sign[j] != 0.0) and chosen[j] == 0.0:
                    chosen[j], limit[j], candidates[count] = 1.0, 0.0, j
                    count += 1
            steps = descend(columns, candidates[:count], penalty, slack, state, steps)
            residual = _residual(columns, target, state)
            _screen(columns, residual, limit, basis, known, correlation)
            squares[k] = dot(residual, residual)
            missed = ((np.abs(correlation) > penalty + slack) & (chosen == 0.0)).any()
        for j in each(d):
            W[k, j], correlations[k, j] = w[j], correlation[j]
        traces[k] = state.trace[0]
        if steps == 0:
            return k
    return len(alphas)
