"""Leverage, Cook's distance and HC3 standard errors, fit included, against statsmodels."""

import numpy as np
import statsmodels.api as sm

import regress
from tests.benchmarks.harness import Race, relative_error


def ours(X, y):
    fit = regress.ols(X, y, covariance="HC3")
    table = regress.diagnostics(fit, X, y)
    return table.leverage, table.cooks_distance, fit.standard_errors


def theirs(A, y):
    fit = sm.OLS(y, A).fit()
    influence = fit.get_influence()
    cooks = influence.resid_studentized_internal**2 / A.shape[1]  # `cooks_distance` would add p-values
    h = influence.hat_matrix_diag
    return h, cooks * h / (1 - h), fit.HC3_se[1:]


def by_qr(A, y):
    Q, R = np.linalg.qr(A)
    h, r = (Q * Q).sum(axis=1), y - Q @ (y @ Q)
    cooks = r**2 * h / (1 - h) ** 2 / (r @ r / (len(y) - len(R)) * len(R))
    return h, cooks, np.linalg.norm(np.linalg.inv(R) @ (Q.T * (r / (1 - h))), axis=1)[1:]


def cases(smoke):
    n, d = (1000, 5) if smoke else (200_000, 50)
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d))
    y = X @ rng.standard_normal(d) + X[:, 0] * rng.standard_normal(n)
    A = sm.add_constant(X)
    exact = by_qr(A, y)
    yield Race(
        f"leverage, Cook's distance and HC3, {n:,}×{d}",
        lambda: ours(X, y),
        {"statsmodels": lambda: theirs(A, y)},
        5,
        lambda result: max(map(relative_error, result, exact)),
        1e-13,
    )
