"""Other libraries' solvers, with an input on which each is known to have been silently wrong."""

import numpy as np
import scipy.linalg
import statsmodels.api as sm
from sklearn.linear_model import LassoLars, LinearRegression, Ridge


def regularized(X, y, alpha):
    return sm.OLS(y, X).fit_regularized(alpha=alpha, L1_wt=1.0).params


def gelsy(X, y):
    return scipy.linalg.lstsq(X, y, lapack_driver="gelsy")[0]


def twice(column):
    return np.column_stack([column, column])


# name → (solver, problem, the property that the known input breaks, that input)
KNOWN_FAULTS = {
    "LinearRegression": (
        LinearRegression(fit_intercept=False),
        "ols",
        "accuracy",
        {"X": np.diag([1, 1e6]), "y": [1, 0]},
    ),
    "LassoLars": (
        LassoLars(fit_intercept=False),
        "lasso",
        "optimality",
        {"X": np.eye(2), "y": [1, 1], "alpha": 1 / 8},
    ),
    "Ridge": (
        Ridge(fit_intercept=False),
        "ridge",
        "singular input",
        {"X": twice([0, 0, 1, 8]), "y": [1, 0, 0, 0], "alpha": 0},
    ),
    "fit_regularized": (
        regularized,
        "lasso",
        "optimality",
        {"X": [[0, 0, 1], [0, 1, -2], [1, 0, 0]], "y": [1, -1, 0], "alpha": 1 / 64},
    ),
    "gelsy": (gelsy, "ols", "singular input", {"X": twice([0, 1, 3]), "y": [0, 0, 1]}),
}
