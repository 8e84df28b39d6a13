import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge, RidgeCV

import regress
from tests.test_regress.rational import exact, hard_problem, worst_error

pytestmark = pytest.mark.filterwarnings("error")
SHAPES = [(40, 4), (9, 8), (8, 20), (10, 80)]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("intercept", [False, True])
def test_alpha_and_weights_mean_what_they_do_in_scikit_learn(shape, intercept):
    p = hard_problem(0, *shape, offset=3, weight_range=1, intercept=intercept)
    Y = np.column_stack([p.y, np.cos(p.y)])
    ours, theirs = (
        regress.ridge(p.X, Y, 0.3, **p.options),
        Ridge(0.3, fit_intercept=intercept).fit(p.X, Y, p.weights),
    )
    assert_allclose(ours.coef, theirs.coef_, atol=1e-11)
    assert_allclose(ours.predict(p.X), theirs.predict(p.X), atol=1e-11)
    if intercept:
        score = theirs.score(p.X, Y, p.weights)
        assert ours.r_squared.mean() == pytest.approx(score)


@pytest.mark.parametrize("shape", SHAPES)
def test_standardize_penalises_in_standard_deviations(shape):
    p = hard_problem(1, *shape, units=30, offset=10, weight_range=1)
    centred = p.X - np.average(p.X, 0, p.weights)
    deviation = np.sqrt(np.average(centred**2, 0, p.weights))
    alpha = p.weights.mean()
    fit = regress.ridge(p.X, p.y, alpha, weights=p.weights, standardize=True)
    by_hand = regress.ridge(p.X / deviation, p.y, alpha, weights=p.weights)
    assert_allclose(fit.coef * deviation, by_hand.coef, rtol=1e-9)
    assert fit.intercept == pytest.approx(by_hand.intercept)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_path_is_its_separate_fits(shape):
    p = hard_problem(2, *shape, condition=1e5, units=2, weight_range=1)
    alphas = [1.0, 1e-9, 1e100, 1e3, 1.0]
    path = regress.ridge_path(p.X, p.y, alphas, **p.options)
    assert path.alphas.tolist() == alphas
    for i, alpha in enumerate(alphas):
        fit = regress.ridge(p.X, p.y, alpha, **p.options)
        assert_allclose([path.intercepts[i], *path.coefs[i]], [fit.intercept, *fit.coef], rtol=1e-15)
        assert_allclose(path.predict(p.X)[:, i], path[i].predict(p.X), atol=1e-9 * np.abs(p.y).max())


def test_the_default_path_runs_from_nothing_to_least_squares():
    p = hard_problem(3, 50, 6, units=4)
    path, best = regress.ridge_path(p.X, p.y), regress.ols(p.X, p.y).coef
    assert path.coefs.shape == (100, 6)
    assert (np.diff(np.linalg.norm(path.coefs, axis=1)) > 0).all()
    assert np.linalg.norm(path.coefs[0]) < 1e-3 * np.linalg.norm(best)
    assert_allclose(path.coefs[-1], best, rtol=1e-4)


def left_out_errors(p, alphas):
    weights = np.ones(len(p.y)) if p.weights is None else p.weights
    squares = []
    for i in range(len(p.y)):
        rest = weights * (np.arange(len(p.y)) != i)
        fits = (regress.ridge(p.X, p.y, alpha, weights=rest, intercept=p.intercept) for alpha in alphas)
        squares.append([(p.y[i] - fit.predict(p.X[[i]])[0]) ** 2 for fit in fits])
    return np.average(squares, 0, weights)


@pytest.mark.parametrize(("shape", "units"), [((25, 4), 12), ((12, 9), 3), *((shape, 2) for shape in SHAPES)])
@pytest.mark.parametrize("intercept", [False, True])
def test_leave_one_out_equals_refitting(shape, units, intercept):
    p = hard_problem(4, *shape, condition=100, units=units, offset=1e6, weight_range=1, intercept=intercept)
    p.weights[2] = 0
    alphas = np.geomspace(1e-22, 1e22, 7) * p.weights.max()
    fit = regress.ridge_cv(p.X, p.y, alphas, **p.options)
    errors = left_out_errors(p, alphas)
    assert_allclose(fit.cv.errors, errors, rtol=1e-6)
    assert errors[alphas == fit.alpha][0] == pytest.approx(errors.min(), rel=1e-6)
    assert_array_equal(fit.coef, regress.ridge(p.X, p.y, fit.alpha, **p.options).coef)


def test_a_row_that_alone_determines_a_coefficient():
    p = hard_problem(5, 20, 3, weight_range=1)
    p.X[:, 1] = 1e7 * (np.arange(20) == 6)
    p.weights[3] = 0
    alphas = [0, 1e-3, 1, 1e12]
    with pytest.warns(regress.CollinearityWarning):
        errors = left_out_errors(p, alphas)
    assert_allclose(regress.ridge_cv(p.X, p.y, alphas, **p.options).cv.errors, errors)


def test_the_choice_agrees_with_scikit_learn():
    rng = np.random.default_rng(6)
    X = rng.normal(size=(20_000, 8))
    Y = X @ rng.normal(size=(8, 2)) * 0.02 + rng.normal(size=(20_000, 2))
    alphas = np.geomspace(1, 1e6, 30)
    ours, theirs = regress.ridge_cv(X, Y, alphas), RidgeCV(alphas).fit(X, Y)
    assert alphas[0] < ours.alpha == theirs.alpha_ < alphas[-1]
    assert ours.cv.errors.min() == pytest.approx(-theirs.best_score_, rel=1e-10)
    assert regress.ridge_cv(X, Y * 1e200, alphas).alpha == ours.alpha


def test_ridge_has_no_standard_errors():
    fit = regress.ridge([1, 2, 3], [1, 2, 4])
    assert "alpha = 1" in fit.summary()
    with pytest.raises(ValueError, match="need an ols fit"):
        fit.predict([1], "confidence")


@pytest.mark.parametrize("size", [1e9, 1e17])
def test_wide_data_with_a_column_of_timestamps(size, monkeypatch):
    monkeypatch.setattr("regress.solvers.squares._QUICK_PRIMAL", 0)
    p = hard_problem(7, 9, 70)
    p.X[:, 5] = (p.X[:, 5] + 3) * size
    alphas = [1e-3, 0.1, 10]
    fit = regress.ridge_cv(p.X, p.y, alphas)
    assert_allclose(fit.cv.errors, left_out_errors(p, alphas), rtol=1e-9)
    assert worst_error(fit, exact(p.X, p.y, fit.alpha)[0], p.X, p.y) < 1e-13


@pytest.mark.parametrize("targets", [(), (2,)])
def test_a_path_predicts_as_exactly_as_a_fit(targets):
    years = np.arange(2000.0, 2030.0)
    y = np.multiply.outer(np.sin(years / 5), np.ones(targets))
    path = regress.ridge_path(years, y, [1e-30, 1], degree=5)
    expected = regress.ridge(years, y, 1e-30, degree=5).predict(years)
    assert_allclose(expected, y, atol=0.02)
    assert_allclose(path.predict(years)[:, 0], expected, atol=1e-12)
    assert_allclose(path[0].predict(years), expected, atol=1e-12)


def test_wide_ridge_that_falls_short_of_the_last_digits_says_so():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8, 2100)) * 1e9
    X[1] = X[0]
    with pytest.warns(regress.ConvergenceWarning, match="stalled"):
        assert not regress.ridge(X, rng.normal(size=8)).converged
