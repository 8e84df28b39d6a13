"""Follows a solver's iterates: records the loss, decides when to stop, and certifies the last one."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from regress.errors import CollinearityWarning, ConvergenceWarning, warn
from regress.linalg import Solution
from regress.results import Fit
from regress.rows import Array
from regress.solvers.iterative.coordinates import Method, Problem

TOLERANCE = 1e-8  # the relative error that counts as convergence
_AIM = 1e-10  # where iteration stops, so that eight printed digits are right
_LONGEST_TRAJECTORY = 2**22  # numbers


class Progress(NamedTuple):
    """For each of some iterates."""

    loss: Array
    fit_error: Array  # relative: the worse of the scaled coefficients' and the mean prediction's
    coef_error: Array


def measure(problem: Problem, parameters: Array) -> Progress:
    reduced, exact = problem.reduced, problem.exact
    best, root = exact.parameters[0], math.sqrt(reduced.weight)
    miss = parameters - best
    scaled, level = miss[:, 1:] / reduced.units, miss[:, 0] + miss[:, 1:] @ reduced.x_mean
    if not exact.certificate.unique:  # Any solution will do.
        V = problem.spectrum[1]
        scaled = scaled @ V @ V.T
    fit = scaled @ reduced.columns * (reduced.y_norm / root)
    loss = (np.vecdot(fit, fit) + level**2 + (exact.residual_norm[0] / root) ** 2) / 2
    # An intercept cannot be held more finely than the terms that cancel in it.
    size = abs(reduced.y_mean) + reduced.y_norm / root + 1e-4 * np.abs(reduced.x_mean) @ np.abs(best[1:])
    fit_error = np.maximum(_relative(scaled, best[1:] / reduced.units), np.abs(level) / size)
    return Progress(loss, fit_error, _relative(scaled * reduced.units, best[1:]))


def _relative(differences: Array, reference: Array) -> Array:
    return np.asarray(np.linalg.norm(differences / (math.hypot(*reference) or 1.0), axis=1))


def _error_bound(exact: Solution, coef: Array) -> float:
    own, length = exact.certificate.error_bound, math.hypot(*exact.coef[0])
    if not own < 1:
        return math.inf
    return (math.hypot(*(coef - exact.coef[0])) / (length or 1.0) * (1 + own) + own) * (1 + 1e-9)


def run(
    problem: Problem,
    iterates: Iterator[Array],
    start: Array,
    most: int,
    solver: str,
    method: str,
    remedy: str,
    stride: int = 1,
    learning_rate: float | None = None,
) -> Fit:
    """Takes at most `most` iterates, `stride` at a time. `remedy` is what to do if they do not converge."""
    last, steps = start[None], -1
    losses, trajectory = [], []
    with np.errstate(over="ignore", invalid="ignore"):
        while len(last):
            loss, fit_error, coef_error = measure(problem, last)
            arrived = np.flatnonzero(np.maximum(fit_error, coef_error) <= _AIM)
            count = int(arrived[0]) + 1 if len(arrived) else len(last)
            parameters, reached, steps = last[count - 1], fit_error[count - 1], steps + count
            losses.append(loss[:count])
            if (steps + 1) * len(start) <= _LONGEST_TRAJECTORY:
                trajectory.append(last[:count])
            if len(arrived):
                break
            last = np.array(list(islice(iterates, min(stride, most - steps))))
    history = np.concatenate(losses)

    exact, reduced = problem.exact, problem.reduced
    bound = _error_bound(exact, parameters[1:])
    if exact.certificate.unique:
        # A solution that is zero to within rounding has no relative error that could be bounded.
        reached = max(reached, bound if exact.certificate.error_bound < 1 else coef_error[count - 1])
    converged = bool(reached <= TOLERANCE)
    if len(exact.collinear):
        warn(f"{problem.squares.collinearity(exact)}: this is one of many solutions", CollinearityWarning)
    if not converged:
        unit = "epochs" if solver == "gradient_descent" else "steps"
        message = f"{solver} did not converge in {steps:,} {unit} (relative error {reached:.1e}): {remedy}"
        warn(message, ConvergenceWarning)
    certificate = replace(
        exact.certificate, error_bound=bound, method=method, converged=converged, iterations=steps
    )
    deviation = reduced.y_norm / math.sqrt(reduced.weight)
    return Fit(
        parameters[1:].copy(),
        float(parameters[0]),
        certificate,
        reduced.data.design,
        solver,
        reduced.rows,
        r_squared=reduced.r_squared(2 * float(history[-1]) / deviation / deviation),
        loss_history=history,
        trajectory=np.concatenate(trajectory) if len(trajectory) == len(losses) else None,
        learning_rate=learning_rate,
    )


def run_conditioned(
    problem: Problem, method: Method, spread: float, most: int, solver: str, name: str, stride: int = 1
) -> Fit:
    start = np.append(problem.reduced.y_mean, np.zeros(len(problem.reduced.norms)))
    remedy = "allow more epochs, or use ols" if solver == "gradient_descent" else "use ols"
    return run(problem, problem.conditioned(method, spread), start, most, solver, name, remedy, stride)
