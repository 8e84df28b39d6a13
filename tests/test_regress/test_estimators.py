import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model
from sklearn.datasets import load_diabetes
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import regress
from regress import estimators

X, y = load_diabetes(return_X_y=True)
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(y))
ALPHAS = [0.001, 0.01, 0.1, 1.0]
TIGHT = {"tol": 1e-13, "max_iter": 100_000}


@pytest.mark.filterwarnings("ignore::regress.CollinearityWarning")
@pytest.mark.parametrize("name", estimators.__all__)
def test_every_check_of_scikit_learn_passes_and_none_is_skipped(name, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # without it, one check skips itself
    results = check_estimator(getattr(estimators, name)(), on_fail=None)
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] != "passed"} == {}


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(
    ("name", "settings", "theirs"),
    [
        ("LinearRegression", {}, {}),
        ("Ridge", {"alpha": 0.3}, {}),
        ("Lasso", {"alpha": 0.3}, TIGHT),
        ("LassoCV", {"alphas": ALPHAS, "cv": KFold(4)}, TIGHT),
        ("LassoCV", {"alphas": 20, "cv": 4}, TIGHT),
        ("ElasticNet", {"alpha": 0.01, "l1_ratio": 0.7}, TIGHT),
        ("ElasticNetCV", {"alphas": 20, "l1_ratio": [0.5, 0.99, 0.1], "cv": 4}, TIGHT),
        ("RidgeCV", {"alphas": 10}, {}),
        ("RidgeCV", {"alphas": ALPHAS}, {}),
        ("RidgeCV", {"alphas": ALPHAS, "cv": 4}, {"scoring": "neg_mean_squared_error"}),
    ],
)
def test_parameters_mean_what_they_mean_in_scikit_learn(name, settings, theirs, fit_intercept):
    ours = getattr(estimators, name)(fit_intercept=fit_intercept, **settings).fit(X, y, WEIGHTS)
    peer = getattr(linear_model, name)(fit_intercept=fit_intercept, **settings, **theirs)
    peer.fit(X, y, sample_weight=WEIGHTS)
    np.testing.assert_allclose(ours.coef_, peer.coef_, rtol=1e-7)
    np.testing.assert_allclose(ours.predict(X), peer.predict(X), atol=1e-6)


@pytest.mark.filterwarnings("ignore::regress.ConvergenceWarning")
def test_estimators_give_their_solvers_answers():
    stagewise = estimators.Stagewise(step=5, iterations=50).fit(X, y)
    np.testing.assert_array_equal(stagewise.coef_, regress.stagewise(X, y, 5, 50).coefs[-1])
    descent = estimators.GradientDescent(batch_size=8, epochs=3, random_state=4).fit(X, y)
    np.testing.assert_array_equal(descent.coef_, regress.gradient_descent(X, y, 8, epochs=3, seed=4).coef)
    local = estimators.LocallyWeighted(0.2).fit(X, y)
    np.testing.assert_array_equal(local.predict(X[:5]), regress.lwlr(X, y, X[:5], 0.2))
    assert np.abs(estimators.Lasso(budget=1000).fit(X, y).coef_).sum() == pytest.approx(1000)


def test_grid_search_over_a_pipeline_of_frames():
    frame = pd.DataFrame(X).add_prefix("c")
    scores = []
    for module in (estimators, linear_model):
        pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), module.Ridge())
        search = GridSearchCV(pipeline, {"ridge__alpha": [0.1, 30, 1000]}, cv=3).fit(frame, y)
        assert list(search.best_estimator_[-1].feature_names_in_) == list(frame.columns)
        scores.append(search.cv_results_["mean_test_score"])
    np.testing.assert_allclose(*scores, rtol=1e-10)


def test_predictions_follow_coefficients_that_were_changed_by_hand():
    model = estimators.LinearRegression().fit(X, y)
    model.coef_, model.intercept_ = np.eye(10)[0], 2.0
    np.testing.assert_allclose(model.predict(X), X[:, 0] + 2)


def test_locally_weighted_takes_weights():
    local = estimators.LocallyWeighted(0.2).fit(X, y, WEIGHTS)
    np.testing.assert_array_equal(local.predict(X[:5]), regress.lwlr(X, y, X[:5], 0.2, weights=WEIGHTS))


@pytest.mark.parametrize("name", ["LassoCV", "ElasticNetCV"])
def test_a_whole_number_of_alphas_is_a_count(name):
    ours, peer = (getattr(module, name)(alphas=30).fit(X, y) for module in (estimators, linear_model))
    np.testing.assert_allclose(ours.alphas_, peer.alphas_, rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "settings"),
    [("Ridge", {"alpha": np.array([0.01, 5])}), ("Ridge", {"alpha": [2]}), ("RidgeCV", {"alphas": ALPHAS})],
)
def test_several_targets(name, settings):
    Y = np.column_stack([y, np.log(y)])
    ours, peer = (
        getattr(module, name)(**settings).fit(X, Y, WEIGHTS) for module in (estimators, linear_model)
    )
    np.testing.assert_allclose(ours.predict(X), peer.predict(X), rtol=1e-10)
