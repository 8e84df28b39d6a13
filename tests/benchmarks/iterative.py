"""Descent, Newton and L-BFGS against scikit-learn, SciPy and NumPy. Every contestant fits an intercept."""

import warnings
from functools import partial

import numpy as np
from scipy.optimize import minimize
from sklearn.linear_model import SGDRegressor

import regress
from tests.benchmarks.harness import Race, relative_error


def problem(n, d, correlation=0.0):
    """Standardised columns, which the peers need."""
    rng = np.random.default_rng(0)
    X = np.sqrt(1 - correlation) * rng.standard_normal((n, d)) + np.sqrt(correlation) * rng.standard_normal(
        (n, 1)
    )
    return X, X @ rng.standard_normal(d) + rng.standard_normal(n) + 3


def stochastic_race(note, X, y, target, weights=None):
    def ours():
        with warnings.catch_warnings(action="ignore", category=regress.ConvergenceWarning):
            return regress.gradient_descent(X, y, batch_size=1, epochs=3, weights=weights)

    def loss(model):
        return np.average((model.predict(X) - y) ** 2, weights=weights)

    least = loss(regress.ols(X, y, weights=weights))
    peer = partial(
        SGDRegressor(penalty=None, max_iter=3, tol=None, random_state=0).fit, X, y, sample_weight=weights
    )
    name = f"stochastic descent {len(X):,}×{X.shape[1]:,}, 3 passes{note}"
    return Race(name, ours, {"SGDRegressor": peer}, target, lambda model: loss(model) / least - 1)


def _objective(A, y, theta):
    residual = A @ theta - y
    return residual @ residual / (2 * len(y)), residual @ A / len(y)


def _with_scipy(method, X, y):
    A = np.column_stack([np.ones(len(X)), X])
    options = {"ftol": 0, "gtol": 1e-9} if method == "L-BFGS-B" else {"gtol": 1e-9}
    hessian = None if method == "L-BFGS-B" else lambda _: A.T @ A / len(y)
    start = np.zeros(A.shape[1])
    return minimize(
        partial(_objective, A, y), start, method=method, jac=True, hess=hessian, options=options
    ).x[1:]


def _numpy_descent(X, y):
    A = np.column_stack([np.ones(len(X)), X])
    curvatures = np.linalg.eigvalsh(A.T @ A / len(y))
    theta = np.zeros(A.shape[1])
    while np.linalg.norm(gradient := _objective(A, y, theta)[1]) > 1e-9:
        theta -= 2 / (curvatures[0] + curvatures[-1]) * gradient
    return theta[1:]


def cases(smoke):
    def sized(n, d, correlation=0.0):
        return problem(max(n // 200, 100), min(d, 10), correlation) if smoke else problem(n, d, correlation)

    X, y = sized(1_000_000, 50)
    yield stochastic_race("", X, y, 3)
    yield stochastic_race(", weights", X, y, 1, 1.0 + np.arange(len(y)) % 3)
    yield stochastic_race(", float32", X.astype(np.float32), y.astype(np.float32), 1)
    yield stochastic_race(", Fortran order", np.asfortranarray(X), y, 1)
    yield stochastic_race(", correlation 0.8", *sized(300_000, 50, 0.8), 1)
    for shape in [(1000, 10), (100_000, 200)]:
        yield stochastic_race("", *sized(*shape), 1)
    for shape in [(200, 5), (100_000, 50)]:
        X, y = sized(*shape, 0.3)
        error = partial(relative_error, exact=regress.ols(X, y).coef)
        for solver, peer, function in [
            (regress.gradient_descent, "NumPy loop", _numpy_descent),
            (regress.newton, "SciPy trust-exact", partial(_with_scipy, "trust-exact")),
            (regress.lbfgs, "SciPy L-BFGS-B", partial(_with_scipy, "L-BFGS-B")),
        ]:
            yield Race(
                f"{solver.__name__} {len(X):,}×{X.shape[1]:,}",
                lambda solver=solver, X=X, y=y: solver(X, y).coef,
                {peer: partial(function, X, y)},
                error=error,
                good_enough=1e-8,
            )
