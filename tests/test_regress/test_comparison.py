import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import regress

rng = np.random.default_rng(0)
X = rng.uniform(-2, 2, (90, 2))
y = np.sin(2 * X[:, 0]) + X[:, 1] + rng.normal(size=90) / 10


@pytest.mark.parametrize("weights", [None, rng.integers(0, 4, 90)])
def test_errors_are_those_of_held_out_predictions(weights):
    folds = np.arange(90) % 4
    params = {"sample_weight": weights}
    held_out = cross_val_predict(LinearRegression(), X, y, cv=PredefinedSplit(folds), params=params)
    found = regress.compare(X, y, ["ols"], folds=folds, weights=weights)
    assert found.errors["ols"] == pytest.approx(np.average((held_out - y) ** 2, weights=weights), rel=1e-12)


@pytest.mark.parametrize("unit", [1, 1e-170])
def test_the_method_that_suits_the_data_wins(unit):
    assert regress.compare(X, y * unit, ["ols", "ridge", "lasso", "lwlr"]).best == "lwlr"


def test_functions_paths_and_ties():
    methods = {"steps": regress.stagewise, "newton": regress.newton, "ols": regress.ols}
    found = regress.compare(X, 5 * y, methods, intercept=False)
    assert found.best == "newton"
    assert found.errors["steps"] - found.errors["ols"] > found.spread["steps"] > 0
    assert str(found).splitlines()[4].split()[::2] == ["newton", "best"]


@pytest.mark.parametrize("methods", [[], ["forest"], {"a": 1}])
def test_bad_methods(methods):
    with pytest.raises(regress.InputError, match="methods"):
        regress.compare(X, y, methods)
