"""Ridge regression."""

from typing import Any

from regress.inputs import non_negative
from regress.results import Fit
from regress.rows import on_own_threads
from regress.solvers.squares import Squares


@on_own_threads
def ridge(
    X: Any,
    y: Any = None,
    alpha: float = 1.0,
    *,
    intercept: bool = True,
    weights: Any = None,
    degree: int = 1,
    standardize: bool = False,
) -> Fit:
    """Minimises Σ weights·(y − Xw − b)² + alpha·‖w‖², to the last digits of the exact solution.

    The intercept b is not penalised. With `standardize`, each coefficient is penalised as if its column had
    a standard deviation of 1, and is still returned in the user's units.
    """
    alpha = non_negative(alpha, "alpha")
    problem = Squares.of(X, y, weights, intercept, degree, standardize)
    return problem.ridge(alpha, "ridge")
