"""Gradient descent: batch, mini-batch and stochastic."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from regress import _generated
from regress.errors import InputError
from regress.inputs import non_negative, prepare, whole_number
from regress.results import Fit
from regress.rows import Array, Arrays, on_own_threads
from regress.solvers.iterative import compiled, loops
from regress.solvers.iterative.problem import Problem, Quadratic
from regress.solvers.iterative.run import Method, fit_scaled, fit_textbook
from regress.solvers.iterative.stochastic import Sampler
from regress.solvers.squares import Squares

MOST_EPOCHS, MOST_STOCHASTIC_EPOCHS = 100_000, 1_000
_STEPS_PER_CONDITION = 18  # A step with momentum leaves 1 − 1/condition of the error, and e⁻¹⁸ is 1e-8.
_MOST_COMPILED = 100  # terms, up to which Python would take far longer over a step than the arithmetic
_RESERVE = 24  # preconditioned steps, which suffice at any condition number


@on_own_threads
def gradient_descent(
    X: Any,
    y: Any = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    epochs: int | None = None,
    seed: int = 0,
    *,
    intercept: bool = True,
    weights: Any = None,
    degree: int = 1,
    standardize: bool = False,
) -> Fit:
    """Least squares by θ ← θ − α∇J, for J = ‖Xθ − y‖²/(2n), with the gradient taken over `batch_size` rows.

    With a `learning_rate` this is the textbook iteration from zero, in the user's units. Without one, the
    columns are centred and scaled, batch descent has momentum, and sampled gradients are variance-reduced.
    It stops at convergence or after `epochs` passes: by default 100,000 for batch descent, and otherwise
    1,000. Where those cannot suffice it preconditions, and `certificate.method` says so.
    """
    batch_size = None if batch_size is None else whole_number(batch_size, "batch_size", 1)
    rate = None if learning_rate is None else non_negative(learning_rate, "learning_rate", zero=False)
    epochs, seed = None if epochs is None else whole_number(epochs, "epochs", 1), whole_number(seed, "seed")
    data = prepare(X, y, weights=weights, intercept=intercept, degree=degree, standardize=standardize)
    if standardize and rate is not None:
        raise InputError("a learning_rate is in your own units: leave it out, or standardise X yourself")
    if batch_size is not None and not isinstance(data.rows, Arrays):
        raise InputError("mini-batches need arrays, in memory or memory-mapped: leave out batch_size")
    problem = Problem(Squares(data))
    if batch_size is None or batch_size >= problem.rows:
        return _on_all_rows(problem, rate, epochs)
    return _on_batches(problem, rate, epochs, batch_size, seed)


def _on_all_rows(problem: Problem, rate: float | None, epochs: int | None) -> Fit:
    most = epochs or MOST_EPOCHS
    if rate is None:
        hopeful = _STEPS_PER_CONDITION * problem.condition <= max(most, MOST_EPOCHS)
        name, iterate = "batch descent with momentum", partial(_with_momentum, problem)
        return fit_scaled(problem, Method("gradient_descent", name, iterate, most, hopeful, _RESERVE))
    A, b = problem.textbook()
    limit = _rate_limit(A)
    if rate >= limit:
        raise InputError(_diverges(rate, limit))
    remedy = f"allow more epochs, raise learning_rate (it must stay below {limit:.6g}), or leave it out"
    return fit_textbook(problem, _at_constant_rate(A, b, rate), most, "batch descent", remedy, rate)


def _on_batches(problem: Problem, rate: float | None, epochs: int | None, batch_size: int, seed: int) -> Fit:
    sampler, most = Sampler(problem, batch_size, seed), epochs or MOST_STOCHASTIC_EPOCHS
    name = "stochastic descent" if batch_size == 1 else "mini-batch descent"
    if rate is None:
        hopeful = sampler.least_epochs(False) <= max(most, MOST_STOCHASTIC_EPOCHS)
        name, reserve = f"{name}, variance-reduced", min(3 * int(sampler.least_epochs(True)), 500)
        return fit_scaled(
            problem, Method("gradient_descent", name, sampler.variance_reduced, most, hopeful, reserve)
        )
    limit = _rate_limit(problem.textbook()[0])
    iterates = sampler.textbook(rate, limit, partial(_diverges, rate), until_stalled=epochs is None)
    remedy = "at a constant learning_rate the sampling noise never dies away, so lower it or leave it out"
    return fit_textbook(problem, iterates, most, name, remedy, rate)


def _at_constant_rate(A: Array, b: Array, rate: float) -> Iterator[Array]:
    theta = np.zeros(A.shape[1])
    while True:
        block = np.empty((64, len(theta)))
        for row in block:
            row[:] = theta = theta - rate * _generated.gradient(theta, A, b)
        yield block


def _with_momentum(problem: Problem, f: Quadratic, whitened: bool) -> Iterator[Array]:
    """At the rate and the momentum that Nesterov gives for the extreme curvatures."""
    condition, largest = (1.0, 1.0) if whitened else (problem.condition, float(problem.singular[0]) ** 2)
    state, age = np.zeros((2, len(f.offset))), 0
    steps: Any = partial(loops.momentum_steps, f)
    stride = min(math.ceil(4 * condition - 3), 16)
    if len(f.offset) <= _MOST_COMPILED:
        steps = partial(compiled.momentum_steps, compiled.Affine(f.hessian(state[0]), f.gradient(state[0])))
        stride = min(int(_STEPS_PER_CONDITION * condition), 1024)
    for _ in range(0, 4 * _STEPS_PER_CONDITION * math.ceil(condition), stride):
        block = np.empty((stride, len(f.offset)))
        age = steps(state, age, 1 / largest, (condition - 1) / (condition + 1), block)
        yield block


def _rate_limit(A: Array) -> float:
    """2 over the largest eigenvalue of the Hessian."""
    root = float(np.linalg.norm(A, 2))
    return 2 * len(A) / root / root if root else np.inf


def _diverges(rate: float, limit: float) -> str:
    # Rounded down, so that the figure can be typed in as it stands.
    return (
        f"learning_rate {rate:g} diverges on this data: the largest safe one is {limit * (1 - 1e-5):.6g}. "
        "Leave it out to have one chosen"
    )
