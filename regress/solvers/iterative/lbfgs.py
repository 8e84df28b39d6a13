"""Limited-memory BFGS."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from regress.inputs import prepare
from regress.results import Fit
from regress.rows import Array, on_own_threads
from regress.solvers.iterative.line_search import Point, exact_search, length
from regress.solvers.iterative.loops import quasi_newton
from regress.solvers.iterative.problem import Problem, Quadratic
from regress.solvers.iterative.run import Method, fit_scaled
from regress.solvers.squares import Squares

_BLOCK = 16  # steps
_NEAR_THE_END = 1e-9  # of the first gradient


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
    """Least squares by L-BFGS on the generated objective and gradient."""
    data = prepare(X, y, weights=weights, intercept=intercept, degree=degree, standardize=standardize)
    problem = Problem(Squares(data))
    return fit_scaled(problem, Method("lbfgs", "L-BFGS", _steps, 1000, problem.condition < 1e3, 100))


def _steps(f: Quadratic, whitened: bool) -> Iterator[Array]:
    """In blocks, since judging a step costs half as much as taking it. Near the end, each is judged."""
    start = Point(f, np.zeros(len(f.offset)))
    block, near = [], _NEAR_THE_END * length(start.gradient)
    for point in islice(quasi_newton(start, exact_search), 20 if whitened else None):
        block.append(point.x)
        if len(block) == _BLOCK or length(point.gradient) < near:
            yield np.array(block)
            block = []
    if block:
        yield np.array(block)
