import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import regress
from regress.verify.problems import oracle
from tests.test_regress.test_solvers.awkward import abalone, noisy, problems
from tests.test_regress.test_solvers.exact_lasso import Exact


@pytest.mark.parametrize(
    ("step", "iterations", "published"),
    [
        (0.01, 200, [0.05, 0, 0.09, 0.03, 0.31, -0.64, 0, 0.36]),
        (0.001, 5000, [0.043, -0.011, 0.12, 0.022, 2.023, -0.963, -0.105, 0.187]),
    ],
)
def test_abalone(shared, step, iterations, published):
    X, y = abalone(shared)
    path = regress.stagewise((X - X.mean(axis=0)) / X.var(axis=0), y - y.mean(), step, iterations)
    assert path.coefs.shape == (iterations, 8)
    assert_allclose(path.coefs[-1], published, atol=1e-15)


@given(problems(wide=False), st.sampled_from([0.5, 2.0**-6]))
def test_each_step_leaves_the_least_rss_in_exact_arithmetic(problem, step):
    X, y, options = problem
    exact, d = Exact(X, y, **options), X.shape[1]
    path = regress.stagewise(X, y, step, 6, **options)

    def rss(coef):
        return exact.f.value(exact.completed(coef))

    last = np.zeros(d)
    for coef in path.coefs:
        moves = [
            move
            for move in step * np.vstack([np.eye(d), -np.eye(d)])
            if rss(move) + rss(-move) != 2 * rss(0 * move)
        ]
        assert np.abs(coef - last).sum() == (step if moves else 0)
        least = min((rss(last + move) for move in moves), default=rss(last))
        assert oracle.nearest(rss(coef) - least) <= 1e-12 * oracle.nearest(least + rss(0 * last))
        last = coef


def test_ties_go_to_the_first_column():
    X, y = noisy(40, 3)
    path = regress.stagewise(np.hstack([X, X]), y)
    assert_array_equal(path.coefs, np.hstack([regress.stagewise(X, y).coefs, np.zeros((200, 3))]))


@pytest.mark.parametrize("shape", [(50, 4), (12, 90)])
def test_losses_intercepts_and_standardize(shape):
    X, y = noisy(*shape)
    path = regress.stagewise(X, y, 0.05, 40, standardize=True)
    assert_allclose(path.coefs * X.std(axis=0), regress.stagewise(X / X.std(axis=0), y, 0.05, 40).coefs)
    assert_allclose(path.loss_history[1:], ((path.predict(X) - y[:, None]) ** 2).mean(axis=0) / 2)


@pytest.mark.parametrize(
    "options", [{"step": 0}, {"iterations": 0}, {"iterations": 2.5}, {"iterations": 10**12}]
)
def test_bad_arguments(options):
    with pytest.raises(regress.InputError, match=next(iter(options))):
        regress.stagewise(*noisy(5, 3), **options)


def test_a_row_says_how_well_it_fits_and_whether_steps_still_help():
    x = np.arange(10.0)
    path = regress.stagewise(x, 3 + x, step=0.25, iterations=6)
    assert [fit.converged for fit in path] == [False] * 4 + [True] * 2
    assert [path[1].r_squared, path[3].r_squared] == pytest.approx([0.75, 1])
    assert path[-1].certificate.iterations == 6
    assert repr(path) == "<stagewise path on 10 rows: 6 steps; coefs (6, 1)>"
