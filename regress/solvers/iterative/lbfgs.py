"""Limited-memory BFGS."""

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
def lbfgs(
    X: Any,
    y: Any = None,
    *,
    intercept: bool = True,
    weights: Any = None,
    degree: int = 1,
    standardize: bool = False,
) -> Fit:
    """Least squares by SciPy's L-BFGS-B on the generated objective and gradient."""
    data = prepare(X, y, weights=weights, intercept=intercept, degree=degree, standardize=standardize)
    problem = Problem.of(Squares(data))
    return run_conditioned(problem, _minimise, 4.0, 1000, "lbfgs", "L-BFGS")


def _minimise(A: Array, b: Array) -> Iterator[Array]:
    from scipy.optimize import minimize

    iterates: list[Array] = []
    # The least objective is zero here, so the line search keeps its precision all the way down.
    minimize(
        _generated.objective,
        np.zeros(A.shape[1]),
        (A, b),
        "L-BFGS-B",
        _generated.gradient,
        callback=lambda theta: iterates.append(theta.copy()),
        options={"ftol": 0.0, "gtol": 1e-13, "maxiter": 150},
    )
    return iter(iterates)
