import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal

import regress
from tests.test_regress.rational import hard_problem

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 3)) + np.array([0, 5, -2])
    return X, X @ [1, -2, 0.1] + 3 + rng.normal(size=60), rng.uniform(0.2, 4, 60)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("intercept", [False, True])
def test_summary_and_intervals_agree_with_statsmodels(data, intercept, weighted):
    X, y, weights = data
    weights = weights if weighted else np.ones(60)
    A = sm.add_constant(X) if intercept else X
    theirs = sm.WLS(y, A, weights).fit()
    fit = regress.ols(X, y, intercept=intercept, weights=weights if weighted else None)
    ours = fit.summary(level=0.9)
    covariance = np.cov(theirs.fittedvalues, y, aweights=weights)
    expected = {
        "coef": theirs.params,
        "standard_errors": theirs.bse,
        "t": theirs.tvalues,
        "p": theirs.pvalues,
        "ci_lower": theirs.conf_int(0.1)[:, 0],
        "ci_upper": theirs.conf_int(0.1)[:, 1],
        "r_squared": theirs.rsquared,
        "adjusted_r_squared": theirs.rsquared_adj,
        "correlation": covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1]),
        "residual_deviation": np.sqrt(theirs.scale),
        "log_likelihood": theirs.llf,
        "aic": theirs.aic,
        "bic": theirs.bic,
    }
    for name, value in expected.items():
        assert_allclose(getattr(ours, name), value, rtol=1e-10, err_msg=name)
    assert f"{theirs.aic:.9g}" in ours
    assert_array_equal(fit.standard_errors, ours.standard_errors[-3:])
    prediction = theirs.get_prediction(A[:5], weights=np.ones(5))
    for interval in ("confidence", "prediction"):
        values, *bounds = fit.predict(X[:5], interval, level=0.8)
        assert_allclose(values, prediction.predicted_mean)
        assert_allclose(np.transpose(bounds), prediction.conf_int(interval == "prediction", alpha=0.2))


@pytest.mark.parametrize("count", [1, 3, 300])
@pytest.mark.parametrize("intercept", [False, True])
def test_several_targets_are_separate_fits(data, count, intercept):
    X, y, weights = data
    Y = y[:, None] * np.geomspace(1, 1e120, count) ** np.linspace(-1, 1, count) + np.arange(count)
    Y[:, -1] = np.cos(np.arange(60))
    fit = regress.ols(X, Y, weights=weights, intercept=intercept)
    report = fit.summary()
    assert fit.coef.shape == fit.standard_errors.shape == (count, 3)
    assert fit.predict(X, "prediction")[1].shape == (60, count)
    for t in {0, count // 2, count - 1}:
        alone = regress.ols(X, Y[:, t], weights=weights, intercept=intercept).summary()
        for name in ("coef", "standard_errors", "correlation", "aic"):
            assert_allclose(getattr(report, name)[t], getattr(alone, name), rtol=1e-11)


def test_collinear_columns_are_named(data):
    X, y, _ = data
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(total=lambda f: f.a + f.c)
    with pytest.warns(
        regress.CollinearityWarning, match="columns 'a', 'c', 'total' are collinear:"
    ) as caught:
        fit = regress.ols(frame, y)
    assert caught[0].filename == __file__
    assert_allclose(fit.coef, np.linalg.pinv(frame - frame.mean()) @ y)
    reduced = regress.ols(X, y)
    assert_allclose(fit.standard_errors, [np.nan, reduced.standard_errors[1], np.nan, np.nan])
    assert_allclose(fit.predict(frame, "prediction"), reduced.predict(X, "prediction"))
    with pytest.raises(regress.SingularError, match="'a', 'c', 'total'"):
        regress.ols(frame, y, method="normal")


def test_indicators_for_every_category(data):
    X, y, _ = data
    with pytest.warns(regress.CollinearityWarning, match="'x3', 'x4', 'x5' are collinear with the intercept"):
        fit = regress.ols(np.column_stack([X, np.eye(3)[np.arange(60) % 3]]), y)
    assert abs(fit.coef[3:].sum()) < 1e-15
    assert np.isnan(fit.intercept_standard_error)
    assert fit.certificate.iterations <= 3


def test_collinearity_to_rounding_does_not_disturb_a_column_in_tiny_units(data):
    X, y, _ = data
    X = X * [1, 1e-30, 1]
    with pytest.warns(regress.CollinearityWarning):
        fit = regress.ols(wider := np.column_stack([X, X[:, 0] / 3 + X[:, 2]]), y)
    assert_allclose(fit.predict(wider), regress.ols(X, y).predict(X), atol=1e-12)


def test_many_dependent_columns():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(150, 55)) @ rng.normal(size=(55, 110)), rng.normal(size=150)
    with pytest.warns(regress.CollinearityWarning):
        fit = regress.ols(X, y)
    assert fit.certificate.rank == 55
    assert_allclose(fit.coef, np.linalg.pinv(X - X.mean(axis=0), 1e-10) @ y, atol=1e-14)
    assert fit.intercept == pytest.approx(y.mean() - X.mean(axis=0) @ fit.coef)


def test_a_constant_column_gets_nothing(data):
    X, y, _ = data
    with pytest.warns(regress.CollinearityWarning, match="column 'x0' is constant"):
        fit = regress.ols(np.column_stack([np.full(60, 0.1), X]), y)
    assert_array_equal(fit.coef, [0, *regress.ols(X, y).coef])


def test_the_normal_equations_refuse_what_they_cannot_resolve(data):
    X, y, _ = data
    assert_array_equal(regress.ols(X, y, method="normal").coef, regress.ols(X, y, method="qr").coef)
    with pytest.raises(regress.SingularError, match="too nearly collinear"):
        regress.ols(np.column_stack([X, X[:, 0] + 1e-9 * np.cos(y)]), y, method="normal")


def test_a_fit_is_independent_of_its_data(data):
    X, y, _ = (np.repeat(array, 100, axis=0) for array in data)
    fit = regress.ols(X, y, degree=2)
    expected = regress.ols(X, y, degree=2).summary()
    X[:] = y[:] = 0
    saved = pickle.dumps(fit)
    assert len(saved) < 4000
    assert pickle.loads(saved).summary() == expected
    assert fit.names == ("x0", "x0^2", "x1", "x1^2", "x2", "x2^2")


def test_no_residual_freedom_gives_no_standard_errors():
    fit = regress.ols([1, 2], [3, 5])
    assert (fit.intercept, fit.coef[0]) == (1, 2)
    assert np.isnan(fit.standard_errors).all()
    assert "0 residual degrees" in fit.summary()


def test_statistics_at_extreme_scales(data):
    X, y, weights = data
    plain = regress.ols(X, y, weights=weights).summary()
    for scale in (2.0**500, 2.0**-500):
        scaled = regress.ols(X * scale, y * scale, weights=weights * scale).summary()
        assert_allclose([*scaled.t, scaled.r_squared], [*plain.t, plain.r_squared], rtol=1e-12)


def test_coefficients_beyond_float64_are_refused(data):
    X, y, _ = data
    with pytest.raises(regress.InputError, match="too large"):
        regress.ols(X * 1e-200, y * 1e200)


@pytest.mark.parametrize("condition", [1, 1e3, 1e9])
def test_the_condition_number_is_close(condition):
    p = hard_problem(0, 300, 40, condition, units=20, intercept=False)
    true = np.linalg.cond(p.X / np.linalg.norm(p.X, axis=0))
    assert true / 2 < regress.ols(p.X, p.y, intercept=False).certificate.condition < true * 1.001


def test_the_options_can_be_given_by_position():
    x, y, weights = np.arange(1.0, 7), np.arange(1.0, 7) ** 3, np.arange(2.0, 8)
    by_name = regress.ols(x, y, intercept=False, weights=weights, degree=2, method="qr")
    assert regress.ols(x, y, False, weights, 2, "qr").coef.tolist() == by_name.coef.tolist()


def test_a_notebook_shows_the_summary():
    fit, shown = regress.ols([1, 2, 4], [1, 3, 4]), []
    fit._repr_pretty_(SimpleNamespace(text=shown.append), False)
    assert shown == [fit.summary()]


def test_standard_errors_of_large_and_nearly_collinear_data_keep_their_digits():
    p, copies = hard_problem(0, 60, 20, 1e12), 1000
    small, large = regress.ols(p.X, p.y), regress.ols(np.tile(p.X, (copies, 1)), np.tile(p.y, copies))
    shrinkage = np.sqrt((60 - 21) / (60 * copies - 21))
    assert large.standard_errors == pytest.approx(small.standard_errors * shrinkage, rel=1e-11)
