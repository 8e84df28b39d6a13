"""Gradient descent: batch, mini-batch and stochastic."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from regress import _generated
from regress.errors import InputError
from regress.inputs import non_negative, prepare, whole_number
from regress.results import Fit
from regress.rows import Array, Arrays, on_own_threads
from regress.solvers.iterative.coordinates import Problem
from regress.solvers.iterative.run import run, run_conditioned
from regress.solvers.squares import Squares

MOST_EPOCHS, MOST_STOCHASTIC_EPOCHS = 100_000, 1_000
_SPREAD = 4.0  # Each step at the best rate then leaves at most 3/5 of the error,
_STEPS = 72  # and after this many only rounding is left.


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
    columns are conditioned first and sampled gradients are variance-reduced, so raw data converges. It stops
    at convergence or after `epochs` passes: by default 100,000 for batch descent, and otherwise 1,000.
    """
    batch_size = None if batch_size is None else whole_number(batch_size, "batch_size", 1)
    rate = None if learning_rate is None else non_negative(learning_rate, "learning_rate", zero=False)
    epochs, seed = None if epochs is None else whole_number(epochs, "epochs", 1), whole_number(seed, "seed")
    data = prepare(X, y, weights=weights, intercept=intercept, degree=degree, standardize=standardize)
    if standardize and rate is not None:
        raise InputError("a learning_rate is in your own units: leave it out, or standardise X yourself")
    if batch_size is not None and not isinstance(data.rows, Arrays):
        raise InputError("mini-batches need arrays, in memory or memory-mapped: leave out batch_size")
    problem = Problem.of(Squares(data))
    solver, zero = "gradient_descent", np.zeros(1 + data.design.size)

    if batch_size is None or batch_size >= problem.reduced.rows:
        most, name = epochs or MOST_EPOCHS, "batch descent"
        if rate is None:
            return run_conditioned(problem, _at_best_rate, _SPREAD, most, solver, name, _STEPS // 4)
        A, b = problem.textbook()
        limit = _rate_limit(A)
        if rate >= limit:
            raise InputError(_diverges(rate, limit))
        remedy = f"allow more epochs, raise learning_rate (it must stay below {limit:.6g}), or leave it out"
        return run(problem, _descend(A, b, rate), zero, most, solver, name, remedy, 64, rate)

    from regress.solvers.iterative.stochastic import Sampler

    sampler, most = Sampler(problem, batch_size, seed), epochs or MOST_STOCHASTIC_EPOCHS
    name = "stochastic descent" if batch_size == 1 else "mini-batch descent"
    if rate is None:
        return run_conditioned(
            problem, sampler.variance_reduced, 1.0, most, solver, f"{name}, variance-reduced"
        )
    limit = _rate_limit(problem.textbook()[0])
    iterates = sampler.textbook(rate, limit, partial(_diverges, rate), until_stalled=epochs is None)
    remedy = "at a constant learning_rate the sampling noise never dies away, so lower it or leave it out"
    return run(problem, iterates, zero, most, solver, name, remedy, learning_rate=rate)


def _descend(A: Array, b: Array, rate: float) -> Iterator[Array]:
    theta = np.zeros(A.shape[1])
    while True:
        theta = theta - rate * _generated.gradient(theta, A, b)
        yield theta


def _at_best_rate(A: Array, b: Array) -> Iterator[Array]:
    """The best rate is 2 over the sum of the extreme curvatures; here the Hessian is diagonal."""
    curvatures = np.vecdot(A.T, A.T) / len(A)
    return islice(_descend(A, b, 2 / (curvatures.min() + curvatures.max())), _STEPS)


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
