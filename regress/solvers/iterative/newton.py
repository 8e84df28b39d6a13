"""Newton's method."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from regress.inputs import prepare
from regress.results import Fit
from regress.rows import Array, on_own_threads
from regress.solvers.iterative.line_search import Point
from regress.solvers.iterative.loops import newton_steps
from regress.solvers.iterative.problem import Problem, Quadratic
from regress.solvers.iterative.run import Method, fit_scaled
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
    problem = Problem(Squares(data))
    # The Hessian squares the condition number, and float64 must still resolve it.
    return fit_scaled(problem, Method("newton", "Newton's method", _step, 100, problem.condition < 1e5, 50))


def _step(f: Quadratic, whitened: bool) -> Iterator[Array]:
    steps = newton_steps(Point(f, np.zeros(len(f.offset))))
    return (point.x[None] for point, _ in islice(steps, 1))
