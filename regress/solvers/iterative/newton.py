"""Newton's method."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from regress import _generated
from regress.inputs import prepare
from regress.results import Fit
from regress.rows import Array, on_own_threads
from regress.solvers.iterative.coordinates import Problem
from regress.solvers.iterative.run import run_conditioned
from regress.solvers.squares import Squares


@on_own_threads
def newton(
    X: Any,
    y: Any = None,
    *,
    intercept: bool = True,
    weights: Any = None,
    degree: int = 1,
    standardize: bool = False,
) -> Fit:
    """Least squares by θ ← θ − H⁻¹∇J. One step lands on the solution; any more repair its rounding."""
    data = prepare(X, y, weights=weights, intercept=intercept, degree=degree, standardize=standardize)
    problem = Problem.of(Squares(data))
    return run_conditioned(problem, _step, 1e4, 100, "newton", "Newton's method")


def _step(A: Array, b: Array) -> Iterator[Array]:
    theta = np.zeros(A.shape[1])
    yield theta - np.linalg.solve(_generated.hessian(theta, A, b), _generated.gradient(theta, A, b))
