import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.model_selection import PredefinedSplit

import regress
from regress.rows import Block, Stream
from tests.test_regress.test_solvers.awkward import noisy, problems
from tests.test_regress.test_solvers.exact_lasso import Exact

FRACTIONS = st.sampled_from([0.5, 0.1, 1e-3, 1e-8, 2.0])
RATIOS = st.sampled_from([0.5, 0.5, 0.1, 0.9, 1 - 1e-9, 1e-6, 0.0, 1.0])
TIGHT = {"tol": 1e-14, "max_iter": 10**6}


@settings(max_examples=120)
@given(problems(), FRACTIONS, RATIOS)
def test_a_fit_is_exact_and_its_certificate_true(problem, fraction, l1_ratio):
    X, y, options = problem
    exact = Exact(X, y, **options, l1_ratio=l1_ratio)
    fit = regress.elastic_net(X, y, (exact.top or 1) * fraction / (l1_ratio or 1), l1_ratio, **options)
    error = exact.check(fit)
    if fit.certificate.unique:
        assert error < 1e-14
        assert fit.certificate.error_bound < 1e-9


@settings(max_examples=40)
@given(problems(), RATIOS)
def test_a_path_is_optimal_at_each_penalty_in_the_order_given(problem, l1_ratio):
    X, y, options = problem
    exact = Exact(X, y, **options, l1_ratio=l1_ratio)
    alphas = (exact.top or 1) / (l1_ratio or 1) * np.array([1e-2, 0.5, 1e-6, 0.5])
    path = regress.elastic_net_path(X, y, alphas, l1_ratio, **options)
    assert_array_equal(path.alphas, alphas)
    for k in range(len(path)):
        exact.check(path[k])


@pytest.mark.parametrize("shape", [(60, 4), (20, 300)])
def test_the_objective_and_the_default_path_are_scikit_learns(shape):
    X, y = noisy(*shape)
    weights = 1 + np.arange(len(y)) % 3
    fit = regress.elastic_net(X, y, 0.2, 0.3, weights=weights)
    peer = linear_model.ElasticNet(0.2, l1_ratio=0.3, **TIGHT).fit(X, y, weights)
    assert_allclose([fit.intercept, *fit.coef], [peer.intercept_, *peer.coef_], atol=1e-9)
    assert fit.r_squared == pytest.approx(peer.score(X, y, weights))
    path = regress.elastic_net_path(X, y, 7, 0.3)
    alphas, coefs, _ = linear_model.enet_path(X - X.mean(0), y - y.mean(), l1_ratio=0.3, alphas=7, **TIGHT)
    assert_allclose(path.alphas, alphas, rtol=1e-12)
    assert_allclose(path.coefs, coefs.T, atol=1e-9)
    assert path[3].l1_ratio == 0.3


def test_the_two_ends_are_the_lasso_and_ridge():
    X, y = noisy(32, 5)
    assert_array_equal(regress.elastic_net(X, y, 0.25, 1).coef, regress.lasso(X, y, 0.25).coef)
    assert_allclose(regress.elastic_net(X, y, 0.25, 0).coef, regress.ridge(X, y, 8).coef, rtol=1e-15)


def test_repeated_columns_share_their_coefficient():
    X, y = noisy(30, 3)
    fit = regress.elastic_net(X[:, [0, 1, 2, 0]], y, 0.01)
    assert fit.certificate.unique and fit.coef[0] == pytest.approx(fit.coef[3], rel=1e-15)


@pytest.mark.parametrize("shape", [(60, 4), (20, 80)])
def test_standardize_degree_and_weights(shape):
    X, y = noisy(*shape)
    counts = np.arange(len(y)) % 3
    options = {"degree": 2, "standardize": True, "weights": counts}
    terms = np.repeat((X[:, :, None] ** [1, 2]).reshape(len(y), -1), counts, axis=0)
    plain = regress.elastic_net(terms / terms.std(axis=0), np.repeat(y, counts), 0.05)
    for fit in (
        regress.elastic_net(X, y, 0.05, **options),
        regress.elastic_net_path(X, y, [0.05], **options)[0],
    ):
        assert_allclose(fit.coef * terms.std(axis=0), plain.coef, atol=1e-11)
        assert fit.intercept == pytest.approx(plain.intercept, rel=1e-11)


def test_a_stream_gives_the_fit_of_arrays():
    X, y = noisy(3000, 6)
    X[:, 5] = X[:, 0] + X[:, 5] / 100
    stream = Stream(lambda: (Block(X[i : i + 701], y[i : i + 701], start=i) for i in range(0, 3000, 701)), 6)
    path = regress.elastic_net_path(stream, alphas=[1e-2, 1e-5])
    for fit in path:
        assert_allclose(fit.coef, regress.elastic_net(X, y, fit.alpha).coef, atol=1e-14)
    assert_allclose(regress.elastic_net_cv(stream).coef, regress.elastic_net_cv(X, y).coef, atol=1e-13)


@pytest.mark.parametrize("shape", [(90, 6), (30, 70)])
def test_cross_validation_agrees_with_scikit_learn(shape):
    X, y = noisy(*shape)
    labels, alphas, ratios = np.arange(len(y)) % 3, [3, 1, 0.2, 0.05], [0.1, 0.9, 0.5]
    fit = regress.elastic_net_cv(X, y, alphas, ratios, folds=labels)
    peer = linear_model.ElasticNetCV(alphas=alphas, l1_ratio=ratios, cv=PredefinedSplit(labels), **TIGHT)
    peer.fit(X, y)
    assert (fit.alpha, fit.l1_ratio) == (peer.alpha_, peer.l1_ratio_)
    assert_allclose(fit.cv.errors, peer.mse_path_[ratios.index(fit.l1_ratio)].mean(axis=1), rtol=1e-7)
    assert_array_equal(fit.coef, regress.elastic_net(X, y, fit.alpha, fit.l1_ratio).coef)


@pytest.mark.parametrize("l1_ratio", [-0.1, 1.5, np.nan, "half", None, []])
@pytest.mark.parametrize("solver", ["elastic_net", "elastic_net_path", "elastic_net_cv"])
def test_a_bad_ratio_is_named(solver, l1_ratio):
    with pytest.raises(regress.InputError, match="l1_ratio must be a number from 0 to 1"):
        getattr(regress, solver)(*noisy(9, 3), l1_ratio=l1_ratio)
