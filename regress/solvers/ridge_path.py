"""Ridge regression over a range of penalties."""

from typing import Any

import numpy as np

from regress.inputs import penalties
from regress.results import Path
from regress.rows import on_own_threads
from regress.solvers.squares import Squares


@on_own_threads
def ridge_path(
    X: Any,
    y: Any = None,
    alphas: Any = None,
    *,
    intercept: bool = True,
    weights: Any = None,
    degree: int = 1,
    standardize: bool = False,
) -> Path:
    """The exact `ridge` fit for each of `alphas`, in the order given.

    By default there are 100, falling from one that leaves almost nothing to one that hardly shrinks.
    """
    problem = Squares.of(X, y, weights, intercept, degree, standardize)
    alphas = problem.default_alphas() if alphas is None else penalties(alphas)
    rows, lows, certificates, warned, cancels = [], [], [], False, False
    for alpha, solution in zip(alphas, problem.solutions(alphas.tolist()), strict=True):
        rows.append(solution.parameters[0] if problem.data.rows.targets is None else solution.parameters)
        lows.append(solution.low)
        certificates.append(solution.certificate)
        cancels |= solution.cancels
        if len(solution.collinear) and not warned:
            problem.warn_if_collinear(solution, alpha)
            warned = True
    problem.warn_if_stalled(min(certificates, key=lambda certificate: certificate.converged))
    parameters = np.array(rows)
    coefs, intercepts = parameters[..., 1:].copy(), parameters[..., 0].copy()
    return Path(
        coefs,
        intercepts,
        problem.data.design,
        "ridge",
        problem.rows,
        alphas,
        tuple(certificates),
        remainders=np.array(lows) if cancels else None,
    )
