"""Wins back the digits that working precision loses along a path, by one Newton step over each support.

They are lost where columns are correlated, and just below the first knot, where a coefficient is the small
difference of a correlation and its penalty. One pass over the rows gives the gradients of all such points.
"""

from __future__ import annotations

import math
from functools import partial

import numpy as np
from numpy.typing import NDArray

from regress.arithmetic.compensated import add_sums, unit_view
from regress.arithmetic.jit import dot, each, njit, two_product
from regress.arithmetic.loops import Indices
from regress.linalg.precise import PreciseGram
from regress.rows import Array
from regress.solvers.lasso import sweeps
from regress.solvers.lasso.updates import forward_substitute, remove, solve_normal
from regress.solvers.lasso.walk import Penalised, linear_term

_AMPLIFIED = 8  # rounding errors, in a point that is refined if that is cheap
_CORRELATED = 20  # the mean VIF of a support that is refined at any cost
_CHEAP = 3e7  # products, which take a few milliseconds
_ROW_COST = 400  # products that take as long as reading a few entries of a long row
_LEAST_PIVOT = 1e-8  # of the Cholesky factor, squared; below it QR takes over


def refine(method: Penalised, alphas: Array, W: Array, traces: Array, coefs: Array) -> Indices:
    """Improves rows of `coefs`, which are W in the user's units, and returns which.

    `traces` bound the trace of the inverse Hessian over each support. A point with a trace of 0 is left.
    """
    problem = method.problem
    chosen, used = _worth_refining(method, W, traces)
    if not len(chosen):
        return chosen
    cells = chosen[:, None], used
    W = W[cells]
    damping = method.roots_at(alphas[chosen], used) ** 2 if method.l1_ratio < 1 else np.zeros(W.shape)
    steps = _slopes(method, alphas[chosen], coefs[cells], used) - damping * W
    A, solved = problem.columns[used], np.zeros(len(W), bool)
    if not problem.sparse:
        _solve_by_cholesky(A @ A.T, W, damping, steps, solved)
    for k in (~solved).nonzero()[0]:
        support = W[k] != 0
        solve = _by_iteration if problem.sparse else _by_qr
        steps[k, support] = solve(A[support], steps[k, support], damping[k, support])
    # A sign can turn within rounding of a knot, and the step is then for the wrong support.
    steps[W == 0] = 0.0
    steps[(np.sign(W + steps) != np.sign(W)).any(axis=1)] = 0.0
    coefs[cells] += steps * problem.units[used]
    return chosen


def _worth_refining(method: Penalised, W: Array, traces: Array) -> tuple[Indices, Indices]:
    """The points to refine, and the columns that they use."""
    problem = method.problem
    losses, inflations, widths = _losses(W, traces, problem.units)
    if problem.sparse:  # Iteration stops at a small gradient, which is not yet a small error.
        chosen = losses > 0
    elif problem.summary is None:  # QR of the rows themselves loses half as many digits to correlation.
        chosen = losses > _AMPLIFIED * np.sqrt(inflations)
        if method.l1_ratio < 1:  # Each point then needs a factor of its own.
            chosen &= (chosen * widths**3).cumsum() < 50 * _CHEAP
    else:
        chosen = losses > _AMPLIFIED
        # For each row and column: two products for each point so far, or else half a row of `PreciseGram`.
        products = np.minimum(2 * chosen.cumsum(), widths / 2)
        affordable = problem.rows * (_ROW_COST + widths * products) <= max(_CHEAP, len(problem.norms) ** 3)
        chosen = (chosen & affordable) | (inflations > _CORRELATED)
    points = chosen.nonzero()[0]
    return points, np.nonzero(W[points].any(axis=0))[0]


@njit("matrix, vector, vector", error_model="numpy")
def _losses(W: Array, traces: Array, units: Array) -> tuple[Array, Array, Array]:
    """For each point: about how many roundings its coefficients are off by, and its mean VIF and size."""
    losses, inflations, widths = np.zeros(len(W)), np.zeros(len(W)), np.zeros(len(W))
    for k in range(len(W)):
        largest = squares = user_squares = 0.0
        for j in range(len(units)):
            if W[k, j] != 0:
                largest, widths[k] = max(largest, units[j]), widths[k] + 1
        for j in range(len(units)):
            if W[k, j] != 0:
                coef = W[k, j] * (units[j] / largest)
                squares, user_squares = squares + W[k, j] * W[k, j], user_squares + coef * coef
        if widths[k] and traces[k]:
            inflations[k] = traces[k] / widths[k]
            losses[k] = inflations[k] * (1 + np.sqrt(squares)) / np.sqrt(user_squares)
    return losses, inflations, widths


def _slopes(method: Penalised, alphas: Array, coefs: Array, used: Indices) -> Array:
    """Each correlation less its signed penalty, with nothing rounded before the subtraction."""
    problem, data, places = method.problem, method.problem.data, used
    if data.sparse is not None:
        data, terms = data.of_terms(used)
        places = np.searchsorted(terms, used)
    columns = np.concatenate([[0], 1 + places, [1 + data.design.size]])
    view, lengths = unit_view(
        columns, problem.x_mean[used], problem.y_mean, problem.norms[used], problem.y_norm, problem.weight
    )
    power = view.power
    theta, targets = np.zeros((len(coefs), 2, 1 + len(used))), np.full(len(coefs), 1 + len(used))
    theta[:, 0, 1:] = np.ldexp(coefs, power[-1] - power[1:-1])
    if PreciseGram.pays(data, view, len(theta)):
        sums = PreciseGram(data, view).sums(theta, targets)
    else:
        sums = data.reduce(partial(view.sums, theta, targets, 2), add_sums)
    slopes = _less_penalties(
        sums,
        coefs,
        np.ldexp(alphas, power[-1]),
        method.l1_ratio,
        math.ldexp(problem.weight, 2 * view.weight_power),
        np.ldexp(problem.deviation[used], power[1:-1]),
        np.ldexp(problem.x_low[used], power[1:-1]),
    )
    return np.asarray(slopes / (lengths[:-1] * lengths[-1]))


@njit(error_model="numpy")
def _less_penalties(
    sums: Array, coefs: Array, alphas: Array, l1_ratio: float, weight: float, deviation: Array, means: Array
) -> Array:
    """`_slopes` in the view's units. The intercept takes up the `means` of the view's columns."""
    slopes = np.empty(coefs.shape)
    for k in range(len(coefs)):
        share, share_lost = two_product(alphas[k], l1_ratio)
        penalty = linear_term(share, share_lost, weight, np.sign(coefs[k]) * deviation)
        for j in each(len(deviation)):
            lost = penalty[1, j] + means[j] * (sums[k, 0, 0] + sums[k, 1, 0])
            slopes[k, j] = (sums[k, 0, 1 + j] - penalty[0, j]) + (
                sums[k, 1, 1 + j] + sums[k, 2, 1 + j] - lost
            )
    return slopes


@njit(nogil=True, error_model="numpy")
def _solve_by_cholesky(
    gram: Array, W: Array, damping: Array, steps: Array, solved: NDArray[np.bool_]
) -> None:
    """Turns slopes into Newton's steps. Without damping, one factor is updated from support to support."""
    d, size = len(gram), 0
    R, active, is_factored = np.zeros((d, d)), np.zeros(d, np.intp), np.zeros(d, np.bool_)
    no_basis, unused = np.zeros((d, 0)), np.zeros(d)
    for k in range(len(W)):
        if damping[k].any() or (k and damping[k - 1].any()):
            size, is_factored[:] = 0, False
        for place in range(size - 1, -1, -1):
            if W[k, active[place]] == 0:
                is_factored[active[place]] = False
                remove(place, no_basis, R, active, size, unused)
                size -= 1
        solved[k] = True
        for j in range(d):
            if W[k, j] != 0 and not is_factored[j]:
                column = gram[j][active[:size]]
                forward_substitute(R, size, column)
                pivot = gram[j, j] + damping[k, j] - dot(column, column)
                if not pivot > _LEAST_PIVOT:
                    solved[k] = False
                    break
                for i in each(size):
                    R[i, size] = column[i]
                R[size, size], active[size], is_factored[j] = np.sqrt(pivot), j, True
                size += 1
        if solved[k]:
            step = solve_normal(R, steps[k][active[:size]])
            for i in each(size):
                steps[k, active[i]] = step[i]


def _by_qr(A: Array, slope: Array, damping: Array) -> Array:
    """(AAᵀ + diag(damping))⁻¹·slope, without forming AAᵀ."""
    T = np.linalg.inv(np.linalg.qr(np.vstack([np.diag(np.sqrt(damping)), A.T]), mode="r"))
    return np.asarray(T @ (slope @ T))


def _by_iteration(A: Array, slope: Array, damping: Array) -> Array:
    run = sweeps.newton_run(A, slope, damping, 1e-4, 5000)
    return run.x if run.flat is None else np.zeros_like(run.x)  # no step along a singular support
