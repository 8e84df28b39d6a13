"""The lasso path of tall, well-conditioned data, on a Cholesky factor that follows the support.

Row j of L holds column j of the design in the orthonormal basis of the active ones, so the rows of the active
columns are their Cholesky factor. Two more rows hold the target and the signed prices. Every correlation is
then linear in alpha, and a column enters for the cost of one product with each inactive row.

The kernels of `updates` do not apply: L is lower triangular, its rows stay in the design's order, and each
rotation acts on the inactive rows too.
"""

from typing import NamedTuple

import numpy as np

from regress.arithmetic.jit import dot, each, njit
from regress.arithmetic.loops import Indices
from regress.arithmetic.primitives import DOT_LANES
from regress.linalg.summary import EPS
from regress.rows import Array
from regress.solvers.lasso.active_set import WORK_PER_CALL

_kernel = njit(nogil=True, error_model="numpy")


class _State(NamedTuple):
    L: Array  # zero beyond its first size[0] columns
    rest: Array  # An inactive column's correlation is rest + alpha·turn.
    turn: Array
    sign: Array  # ±1 for an active column, else 0
    active: Indices
    size: Indices


def follow(gram: Array, at_zero: Array, prices: Array, alphas: Array) -> Array | None:
    """A row w for each alpha, given the correlations at w = 0. None if the exchanges go round in a cycle."""
    d = len(gram)
    L, W = np.zeros((d + 2, d + DOT_LANES)), np.zeros((len(alphas), d))
    state = _State(L, at_zero.copy(), np.zeros(d), np.zeros(d), np.zeros(d, np.int64), np.zeros(1, np.int64))
    steps, most_steps = max(4 * WORK_PER_CALL // d**2, 16), 50 + 4 * d
    done = stuck = 0
    while done < len(alphas):
        finished = _follow(gram, prices, state, min(steps, most_steps), alphas[done:], W[done:])
        done, stuck = done + finished, 0 if finished else stuck + steps
        if stuck >= most_steps:
            return None
    return W


@_kernel
def _follow(gram: Array, prices: Array, state: _State, steps: int, alphas: Array, W: Array) -> int:
    """Lets in the worst violator until there is none, then drops the most wrongly signed, and so on.

    Returns how many penalties it finished within `steps` exchanges.
    """
    k = 0
    while k < len(alphas) and steps > 0:
        entering = _worst_violator(state, prices, alphas[k])
        if entering >= 0:
            _enter(gram, prices, state, entering, alphas[k])
            steps -= 1
            continue
        leaving = _solve(state, alphas[k], W[k])
        if leaving >= 0:
            _leave(state, leaving)
            steps -= 1
        else:
            k += 1
    return k


@_kernel
def _worst_violator(state: _State, prices: Array, alpha: float) -> int:
    rest, turn, sign = state.rest, state.turn, state.sign
    excess = np.empty(len(rest))
    for j in each(len(rest)):
        excess[j] = (np.abs(rest[j] + alpha * turn[j]) - alpha * prices[j]) * (sign[j] == 0)
    worst = int(excess.argmax())
    return worst if excess[worst] > 4 * EPS else -1


@_kernel
def _enter(gram: Array, prices: Array, state: _State, j: int, alpha: float) -> None:
    """Makes column j active: one more step of a left-looking Cholesky factorisation, with j as its pivot."""
    L, rest, turn, sign, active, size = state
    d, k = len(gram), size[0]
    own = L[j, : (k + DOT_LANES - 1) // DOT_LANES * DOT_LANES].copy()  # padded, so that no entry is left over
    pivot = np.sqrt(gram[j, j] - dot(own, own))
    sign[j], active[k], size[0] = np.sign(rest[j] + alpha * turn[j]), j, k + 1
    target, price = rest[j] / pivot, (sign[j] * prices[j] - turn[j]) / pivot
    L[j, k], L[d, k], L[d + 1, k] = pivot, target, price
    rest[j], turn[j] = 0.0, sign[j] * prices[j]
    for i in range(d):
        if sign[i] == 0:
            entry = L[i, k] = (gram[j, i] - dot(own, L[i])) / pivot
            rest[i] -= entry * target
            turn[i] += entry * price


@_kernel
def _solve(state: _State, alpha: float, w: Array) -> int:
    """Writes the minimiser over the active columns. Returns the place of the most wrongly signed, or −1."""
    L, _, _, sign, active, size = state
    d, leaving, worst = len(w), -1, 0.0
    z = L[d, : size[0]] - alpha * L[d + 1, : size[0]]
    w[:] = 0.0
    for place in range(size[0] - 1, -1, -1):
        j = active[place]
        row = L[j]
        value = w[j] = z[place] / row[place]
        for i in each(place):
            z[i] -= value * row[i]
        if value * sign[j] < worst:
            leaving, worst = place, value * sign[j]
    return leaving


@_kernel
def _leave(state: _State, place: int) -> None:
    """Givens rotations make the factor triangular again, and leave the surplus in its last column."""
    L, rest, turn, sign, active, size = state
    d, last = len(rest), size[0] - 1
    sign[active[place]] = 0.0
    for k in range(place, last):
        j = active[k] = active[k + 1]
        length = np.hypot(L[j, k], L[j, k + 1])
        cosine, sine = L[j, k] / length, L[j, k + 1] / length
        for i in each(d + 2):
            L[i, k], L[i, k + 1] = (
                cosine * L[i, k] + sine * L[i, k + 1],
                cosine * L[i, k + 1] - sine * L[i, k],
            )
        L[j, k + 1] = 0.0
    for i in each(d):
        rest[i] += L[i, last] * L[d, last]
        turn[i] -= L[i, last] * L[d + 1, last]
    L[:, last], size[0] = 0.0, last
