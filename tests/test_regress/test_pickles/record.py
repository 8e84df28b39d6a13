"""Pickles a model of every kind, beside all that the manual lets a user see of it.

`released.pickle.gz` was written by this script on release 0.1.0, and must never be written again.
A later release adds a file of its own: `python record.py NAME.pickle.gz`.
"""

import gzip
import pickle
import sys
import warnings

import numpy as np
import pandas as pd

import regress
from regress import estimators

CERTIFICATE = "error_bound method converged iterations condition rank unique duality_gap"
SUMMARY = """names coef standard_errors t p ci_lower ci_upper r_squared adjusted_r_squared correlation
    residual_deviation log_likelihood aic bic"""
ATTRIBUTES = {
    "Certificate": CERTIFICATE,
    "CrossValidation": "alphas errors spread folds",
    "Report": SUMMARY,
    "Fit": """coef intercept names rows solver alpha r_squared converged certificate cv loss_history
        trajectory learning_rate standard_errors intercept_standard_error residual_deviation""",
    "Path": "coefs intercepts names rows solver alphas certificates knots loss_history",
    "LocalFit": "names rows bandwidth bandwidths errors",
}


def models():
    """Each model, with rows to predict for."""
    random = np.random.default_rng(0)
    X, w = random.normal(size=(30, 3)) * [1, 50, 0.1] + [0, 200, 0], random.uniform(0.5, 2, 30)
    y = 1 + X @ [2, 0.03, 0] + random.normal(size=30) / 4
    Y, x, wide = np.column_stack([y, X[:, 0] - y]), X[:, :1], random.normal(size=(6, 70))
    frame, twice = pd.DataFrame(X, columns=["a", "b", "é"]), np.column_stack([X, 2 * X[:, 0]])
    years, alphas, new = 2000 + np.arange(30.0)[:, None], [1, 0.1, 0.01], X[:4] + 0.05
    named = {"é": new[:, 2], "a": new[:, 0], "b": new[:, 1]}
    found = {
        "ols": (regress.ols(X, y), new),
        "ols of a frame, weighted": (regress.ols(frame, y, weights=w), named),
        "ols without intercept": (regress.ols(X, y, intercept=False), new),
        "ols of two targets": (regress.ols(X, Y, method="qr"), new),
        "ols of powers that cancel": (regress.ols(years, y, degree=5), years[:4] + 0.5),
        "ols of collinear columns": (regress.ols(twice, y), twice[:4]),
        "ols of wide data": (regress.ols(wide, y[:6]), wide[:2] + 1),
        "ridge": (regress.ridge(frame, y, 2.0, standardize=True, degree=2), named),
        "ridge_cv": (regress.ridge_cv(X, Y, alphas=alphas), new),
        "ridge_path": (regress.ridge_path(X, y, alphas), new),
        "ridge_path of two targets": (regress.ridge_path(X, Y, alphas), new),
        "ridge_path of powers": (regress.ridge_path(years, y, [1e-9, 0], degree=4), years[:4]),
        "lasso": (regress.lasso(X, y, 0.1, weights=w), new),
        "lasso with a budget": (regress.lasso(frame, y, budget=1), named),
        "lasso_cv": (regress.lasso_cv(X, y, alphas=alphas), new),
        "lasso_path": (regress.lasso_path(X, y, alphas), new),
        "lasso_path by knots": (regress.lasso_path(X, y, knots=True), new),
        "stagewise": (regress.stagewise(X, y, 0.2, 20, standardize=True), new),
        "gradient_descent": (regress.gradient_descent(X, y), new),
        "gradient_descent in batches": (regress.gradient_descent(x, y, 8, 0.1, epochs=3), new[:, :1]),
        "newton": (regress.newton(X, y), new),
        "lbfgs": (regress.lbfgs(frame, y), named),
        "local_fit": (regress.local_fit(x, y), np.linspace(-2, 2, 600)[:, None]),
        "local_fit of a frame": (regress.local_fit(frame, y, 1.5, weights=w, standardize=True), named),
        "local_fit of collinear columns": (regress.local_fit(twice, y, 40, intercept=False), twice[:4]),
    }
    for model in (
        estimators.LinearRegression(degree=2),
        estimators.Ridge(3.0, standardize=True),
        estimators.Lasso(0.1),
        estimators.Lasso(budget=1, fit_intercept=False),
        estimators.RidgeCV(),
        estimators.RidgeCV(alphas, cv=3),
        estimators.LassoCV(),
        estimators.LassoCV(alphas, cv=3),
        estimators.Stagewise(0.2, 20, standardize=True),
        estimators.GradientDescent(batch_size=10),
        estimators.LocallyWeighted(standardize=True),
    ):
        found[repr(model)] = model.fit(X, y, w), new
    found["Ridge of a frame and two targets"] = estimators.Ridge().fit(frame, Y), frame[:4].to_dict("list")
    return found


def seen(value):
    """The value, with the package's own objects as dictionaries of their attributes."""
    if names := ATTRIBUTES.get(type(value).__name__):
        return {name: seen(getattr(value, name)) for name in names.split() if hasattr(value, name)}
    return tuple(map(seen, value)) if isinstance(value, tuple) else value


def observed(model, rows):
    """Attributes, predictions, summaries and intervals, as plain values."""
    X = pd.DataFrame(rows) if isinstance(rows, dict) else rows
    found = {"class": type(model).__name__, "predictions": model.predict(X)}
    if hasattr(model, "get_params"):
        fitted = {name: seen(getattr(model, name)) for name in dir(model) if name[0] != "_" == name[-1]}
        return found | fitted | {"parameters": model.get_params(), "fit_": observed(model.fit_, rows)}
    found |= seen(model)
    if isinstance(model, regress.Path):
        return found | {"length": len(model), "ends": (observed(model[0], rows), observed(model[-1], rows))}
    found |= {"summary": seen(model.summary()), "heading": model.summary().splitlines()[0]}
    if hasattr(model, "standard_errors"):
        found["wider summary"] = seen(model.summary(level=0.99))
        found |= {kind: model.predict(X, interval=kind, level=0.9) for kind in ("confidence", "prediction")}
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    records = {
        name: (pickle.dumps(model), rows, observed(model, rows)) for name, (model, rows) in models().items()
    }
    with open(sys.argv[1], "xb") as file:
        file.write(gzip.compress(pickle.dumps(records), mtime=0))
