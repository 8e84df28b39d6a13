import re
import tracemalloc
import warnings
from functools import partial

import numpy as np
import pytest
from hypothesis import assume, given
from numpy.testing import assert_allclose, assert_array_equal

import regress
from regress import _generated
from regress.linalg import dual, primal
from regress.selfcheck import agreement
from regress.solvers.squares import Squares
from tests.test_regress.rational import exact, hard_problem, relative_error
from tests.test_regress.test_solvers.awkward import abalone, noisy, problems

SOLVERS = {
    "batch": regress.gradient_descent,
    "stochastic": partial(regress.gradient_descent, batch_size=1),
    "mini-batch": partial(regress.gradient_descent, batch_size=3),
    "newton": regress.newton,
    "lbfgs": regress.lbfgs,
}
each_solver = pytest.mark.parametrize("solver", SOLVERS.values(), ids=SOLVERS)
quietly = pytest.mark.filterwarnings(
    "ignore::regress.ConvergenceWarning", "ignore::regress.CollinearityWarning"
)


def scaled_condition(X, weights, intercept):
    weights = np.ones(len(X)) if weights is None else weights
    if intercept:
        X = X - X[0]
        X = X - np.average(X, 0, weights)
    X = X * np.sqrt(weights)[:, None]
    return np.linalg.cond(X / np.abs(X).max(axis=0))


@quietly
@each_solver
@given(problems(wide=False))
def test_defaults_converge_to_the_exact_answer(solver, problem):
    X, y, options = problem
    fit, (truth, unique) = solver(X, y, **options), exact(X, y, **options)
    assume(not unique or scaled_condition(X, **options) < 1e13)
    assert fit.converged and fit.certificate.unique == unique
    if unique:
        error = relative_error(fit.coef, truth[1:])
        assert error <= fit.certificate.error_bound <= 1e-8
    start, least = fit.loss_history[0], regress.ols(X, y, **options).predict(X) - y
    assert fit.loss_history[-1] == pytest.approx(
        np.average(least**2, weights=options["weights"]) / 2, abs=1e-8 * start
    )


@quietly
@each_solver
def test_published_answers(shared, solver):
    table = np.loadtxt(shared / "data" / "mlia" / "ex0.txt")
    assert_allclose(
        solver(table[:, :2], table[:, 2], intercept=False).coef, [3.00774324, 1.69532264], atol=5e-9, rtol=0
    )
    fit = solver(table[:, :2], table[:, 2])
    assert_allclose([fit.intercept, *fit.coef], [3.00774324, 0, 1.69532264], atol=5e-9, rtol=0)


@each_solver
def test_four_points(solver):
    fit = solver([1, 2, 3, 4], [3.2, 4.7, 7.3, 8.5])
    assert_allclose([*fit.coef, fit.intercept], [1.85, 1.3], rtol=1e-9)


@each_solver
def test_raw_abalone_longley_and_filip(shared, solver):
    def nist(name):
        text = (shared / "data" / "nist" / f"{name}.dat").read_text()
        table = np.loadtxt(text.rsplit("Data:", 1)[1].splitlines()[1:])
        return table[:, 1:], table[:, 0]

    for (X, y), degree in [(abalone(shared), 1), (nist("Longley"), 1), (nist("Filip"), 10)]:
        fit, best = solver(X, y, degree=degree), regress.ols(X, y, degree=degree)
        assert fit.converged and fit.certificate.error_bound < 1e-8
        assert_allclose([fit.intercept, *fit.coef], [best.intercept, *best.coef], rtol=1e-7)


@each_solver
def test_collinear_columns_give_the_shortest_solution_and_a_warning(solver):
    with pytest.warns(regress.CollinearityWarning, match="'x0', 'x1'"):
        fit = solver([[0, 0], [1, 1], [3, 3]], [0, 0, 1], intercept=False)
    assert_allclose(fit.coef, [0.15, 0.15], rtol=1e-8)


@quietly
@each_solver
def test_the_history_holds_the_loss_of_each_iterate(solver):
    X, y = noisy(50, 4)
    fit = solver(X, y)
    residuals = fit.trajectory[:, :1] + fit.trajectory[:, 1:] @ X.T - y
    assert_allclose(fit.loss_history, (residuals**2).mean(axis=1) / 2, rtol=1e-12)
    assert len(fit.loss_history) == fit.certificate.iterations + 1
    assert (np.diff(fit.loss_history) <= 1e-15).all()


@quietly
@pytest.mark.parametrize("intercept", [False, True])
def test_a_given_rate_is_the_textbook_iteration(intercept):
    X, y = noisy(30, 3)
    weights = np.arange(30) % 4
    A, theta = np.column_stack([np.full(30, intercept), X]), np.zeros(4)
    fit = regress.gradient_descent(X, y, learning_rate=0.003, epochs=70, intercept=intercept, weights=weights)
    assert len(fit.trajectory) == 71
    for iterate in fit.trajectory:
        assert_allclose(iterate, theta, atol=1e-13)
        theta = theta - 0.003 * A.T @ (weights * (A @ theta - y)) / weights.sum()


@quietly
@pytest.mark.parametrize("batch_size", [1, 4])
def test_a_given_rate_is_the_textbook_iteration_on_samples_too(batch_size):
    """With equal rows the order cannot matter."""
    fit = regress.gradient_descent([[2.0]] * 8, [3.0] * 8, batch_size, 0.05, 2)
    assert fit.predict([2.0]) == pytest.approx(3 * (1 - (1 - 0.05 * 5) ** (16 // batch_size)), rel=1e-14)


@pytest.fixture
def no_direct_solver(monkeypatch):
    def refuse(*arguments, **options):
        raise AssertionError("a direct solver was called")

    for owner, names in [
        (Squares, ["solution", "solutions"]),
        (primal, ["factor", "refine"]),
        (dual.Dual, ["solve"]),
        (np.linalg, ["solve", "lstsq", "pinv"]),
    ]:
        for name in names:
            monkeypatch.setattr(owner, name, refuse)
    return partial(monkeypatch.setattr, value=refuse)


@quietly
@each_solver
@pytest.mark.parametrize("condition", [3, 1e3, 1e12])
def test_no_direct_solver_is_needed(no_direct_solver, solver, condition):
    p = hard_problem(1, 40, 4, condition, units=10)
    with pytest.raises(AssertionError, match="a direct solver"):
        regress.ols(p.X, p.y)
    fit = solver(p.X, p.y)
    assert relative_error(fit.coef, exact(p.X, p.y)[0][1:]) <= fit.certificate.error_bound <= 1e-8
    assert solver(np.tile(p.X[:3], 20), p.y[:3]).converged


def test_plain_descent_agrees_with_the_exact_answer_without_any_solve(no_direct_solver):
    for name in ("cholesky", "inv"):
        no_direct_solver(np.linalg, name)
    failures = {result.name: result.failure for result in agreement(examples=25)}
    assert failures["gradient descent = exact answer"] is None
    assert "a direct solver" in failures["normal equations = exact answer"]


def test_descent_is_first_order_unless_it_says_so():
    fits = [regress.gradient_descent(p.X, p.y) for p in map(partial(hard_problem, 0, 50, 6), (10, 1e3, 1e6))]
    assert ["preconditioned" in fit.certificate.method for fit in fits] == [False, False, True]
    assert 100 < 30 * fits[0].certificate.iterations < fits[1].certificate.iterations
    X, y = noisy(50, 4)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    first = regress.gradient_descent(X, y).trajectory[1, 1:] * X.std(axis=0)
    assert_allclose(first, y @ Z / np.linalg.norm(Z, 2) ** 2)


def test_descent_preconditions_when_the_epochs_are_about_to_run_out():
    p = hard_problem(0, 50, 6, 100)
    fit = regress.gradient_descent(p.X, p.y, epochs=200)
    assert fit.converged and fit.certificate.method.endswith("preconditioned after 176 steps")


@quietly
@each_solver
@pytest.mark.parametrize("standardize", [False, True])
def test_collinear_columns_in_any_units_give_what_ols_gives(solver, standardize):
    X, y = noisy(30, 3)
    X = np.column_stack([X * [1, 1e-9, 1e6], 1024 * X[:, 0], np.full(30, 7.0), np.eye(2)[np.arange(30) % 2]])
    fit, expected = solver(X, y, standardize=standardize), regress.ols(X, y, standardize=standardize)
    assert_allclose([fit.intercept, *fit.coef], [expected.intercept, *expected.coef], rtol=1e-9)


@each_solver
@pytest.mark.parametrize("d", [3, 70])
def test_weights_that_would_hide_rows_are_refused(solver, d):
    with pytest.raises(regress.InputError, match="so far apart"):
        solver(*noisy(20, d), weights=[1e30] * 2 + [1] * 18)


def test_newton_takes_one_step():
    assert regress.newton(*noisy(50, 5)).certificate.iterations == 1


@quietly
@pytest.mark.parametrize("batch_size", [None, 1, 8])
def test_divergence_names_a_rate_that_is_safe(batch_size):
    X, y = noisy(200, 3)
    with pytest.raises(regress.InputError, match="diverges") as caught:
        regress.gradient_descent(X, y, batch_size, learning_rate=1.0)
    safe = float(re.search(r"safe one is (\S+)\. ", str(caught.value))[1])
    losses = regress.gradient_descent(X, y, batch_size, safe, epochs=50).loss_history
    assert losses[-1] < losses[0]
    with pytest.raises(regress.InputError, match="diverges"):
        regress.gradient_descent(X, y, batch_size, safe * (1.001 if batch_size is None else 4))


@pytest.mark.parametrize(
    "options",
    [
        {"epochs": 2},
        {"epochs": 1, "batch_size": 1},
        {"learning_rate": 1e-12, "epochs": 500},
        {"learning_rate": 1e-3, "batch_size": 2},
    ],
)
def test_stopping_short_is_never_called_convergence(options):
    X, y = noisy(60, 4)
    with pytest.warns(regress.ConvergenceWarning, match="did not converge"):
        fit = regress.gradient_descent(X, y, **options)
    assert not fit.converged and fit.certificate.iterations == options.get(
        "epochs", fit.certificate.iterations
    )
    assert 1e-8 < relative_error(fit.coef, exact(X, y)[0][1:]) <= fit.certificate.error_bound


@pytest.mark.parametrize(
    ("name", "formula", "factor"),
    [
        *((name, "gradient", -1) for name in SOLVERS),
        ("batch", "gradient", 4),
        ("newton", "hessian", 2),
        ("lbfgs", "objective", -1),
    ],
)
def test_a_wrong_generated_formula_shows(monkeypatch, name, formula, factor):
    right = getattr(_generated, formula)
    monkeypatch.setattr(_generated, formula, lambda *arguments: factor * right(*arguments))
    with pytest.warns(regress.ConvergenceWarning):
        assert not SOLVERS[name](*noisy(20, 3)).converged


def test_sampling_depends_on_the_seed_alone():
    X, y = noisy(300, 4)
    X = X.astype(np.float32)
    first = regress.gradient_descent(X.astype(float), y, 1).trajectory
    assert_array_equal(regress.gradient_descent(X.astype(float), y, 1).trajectory, first)
    assert_allclose(regress.gradient_descent(np.asfortranarray(X), y, 1).trajectory[:5], first[:5], rtol=1e-9)
    assert not np.allclose(regress.gradient_descent(X, y, 1, seed=1).trajectory[1], first[1])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_sorted_mapped_file_with_a_rare_column_is_never_copied(tmp_path, dtype):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60_000, 40)).astype(dtype)
    X[:, 0], X[:, 1] = np.sort(X[:, 0]), np.arange(len(X)) == 77
    y = X.sum(axis=1) + rng.normal(size=len(X))
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    regress.gradient_descent(mapped[:5000], y[:5000], 32)  # The first pass in blocks primes the allocator.
    tracemalloc.start()
    with warnings.catch_warnings(action="error"):
        fit = regress.gradient_descent(mapped, y, 32)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.converged and peak < X.size * 8 / 3


@pytest.mark.parametrize("options", [{"batch_size": 0}, {"learning_rate": -1}, {"epochs": 1.5}, {"seed": -1}])
def test_bad_arguments(options):
    with pytest.raises(regress.InputError, match=next(iter(options))):
        regress.gradient_descent(*noisy(5, 3), **options)


@pytest.mark.parametrize("solver", [regress.gradient_descent, regress.newton, regress.lbfgs])
def test_standardize_leaves_a_unique_solution_as_it_is(solver):
    X, y = [[1, 500], [2, 100], [4, 900], [5, 200]], [1, 3, 4, 8]
    assert solver(X, y, standardize=True).coef == pytest.approx(regress.ols(X, y).coef, rel=1e-8)


def test_a_learning_rate_is_never_for_standardised_columns():
    with pytest.raises(regress.InputError, match="your own units"):
        regress.gradient_descent([1, 2, 4], [1, 3, 4], learning_rate=0.1, standardize=True)


def test_lbfgs_needs_about_a_step_for_each_term():
    random = np.random.default_rng(5)
    X = random.standard_normal((500, 12)) @ random.standard_normal((12, 12))
    fit = regress.lbfgs(X, X @ random.standard_normal(12) + random.standard_normal(500))
    assert fit.certificate.method == "L-BFGS"
    assert fit.converged and fit.certificate.iterations <= 15


def test_a_blurred_minimum_norm_solution_is_not_called_exact():
    random = np.random.default_rng(0)
    X, y = random.standard_normal((8, 30)) + 1e10 * np.arange(1, 31), random.standard_normal(8)
    with pytest.warns(regress.CollinearityWarning, match="only to about 1e-04"):
        regress.lbfgs(X, y, intercept=False)
