"""Overflow, memory, units and singular systems."""

import tracemalloc

import numpy as np
import pytest

from tests.test_derivations.test_code.grammar import SIZES
from tests.test_derivations.test_code.running import (
    assert_close,
    call,
    exact,
    generated,
    loaded,
    usual,
    usual_point,
)

CENTRE = "(I - ones(n)*ones(n)'/n)"
SIGMOID = "(1./(1 + exp(-X*theta)))"


def derivatives(derivation):
    code, formulas = loaded(derivation.to_python()), derivation.formulas
    return [
        (getattr(code, name), getattr(formulas, name))
        for name in ("objective", "gradient", "hessian")
        if hasattr(code, name)
    ]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("objective", "wrt"),
    [
        ("sum(log(1 + exp(-y.*(X*theta))))", "theta"),
        ("sum(log((exp(X*theta - y) + exp(y - X*theta))/2))", "theta"),
        ("log(sum(exp(X*theta)))", "theta"),
        ("s*log(w'*exp(X*theta/s))", "theta"),
        ("log(1 + sum(exp(X*theta)))", "theta"),
        ("log(exp(u'*theta) + exp(theta'*theta) + 1)", "theta"),
        ("sum(log(w + exp(X*theta)))", "theta"),
        ("sum(log(2 + exp(X*theta) + exp(-X*theta)))", "theta"),
        (f"y'*log({SIGMOID})", "theta"),
        (f"norm2({SIGMOID} - y)^2", "theta"),
        ("y'*log(exp(X*theta)/sum(exp(X*theta)))", "theta"),
        ("y'*exp(X*theta)/sum(exp(X*theta))", "theta"),
        ("sum(log(exp(X*B)*ones(k))) - tr(Y'*X*B)", "B"),
        ("sum(log(ones(k)'*exp(B'*X')))", "B"),
        ("sum(log(1 + exp(X*B)*ones(k)))", "B"),
        ("sum(Y.*log(exp(X*B)./(exp(X*B)*ones(k, k))))", "B"),
        ("sum(log(exp(X*diag(theta)*B)*ones(k)))", "theta"),
        ("sum(log(exp(a*Y)*ones(k)))", "a"),
    ],
)
@pytest.mark.parametrize("scale", [1, 3000, -3000])
def test_exponentials_do_not_overflow(objective, wrt, scale):
    point = usual_point(objective)
    point[wrt] = scale * point[wrt]
    for function, formula in derivatives(usual(objective, wrt)):
        assert_close(call(function, point), exact(formula, point, SIZES), 1e-6)


def test_cross_entropy_written_with_probabilities_stays_finite():
    code = generated(f"-y'*log({SIGMOID}) - (1 - y)'*log(1 - {SIGMOID})")
    assert code.objective([2000.0], [[1.0], [-1.0]], [0.0, 1.0]) == 4000


@pytest.mark.parametrize(
    ("objective", "wrt"),
    [
        ("(y - X*theta)'*diag(w)*(y - X*theta)", "theta"),
        ("(y - X*theta)'*inv(diag(w) + s*I)*(y - X*theta) + logdet(diag(w) + s*I)", "s"),
        ("(y - X*theta)'*inv(s*I)*(y - X*theta) + logdet(s*I)", "s"),
        (f"norm2({CENTRE}*(X*theta - y))^2", "theta"),
        (f"(X*theta - y)'*{CENTRE}*(X*theta - y)", "theta"),
        (f"tr(B'*X'*{CENTRE}*X*B) + normF({CENTRE})^2", "B"),
        ("(X*theta - y)'*(I + s*ones(n, n))*(X*theta - y)", "theta"),
        ("(X*theta - y)'*Z*inv(Z'*Z)*Z'*(X*theta - y)", "theta"),
        ("norm2((I - X*inv(X'*X + s*I)*X')*y)^2/tr(I - X*inv(X'*X + s*I)*X')^2", "s"),
        ("sum(log(1 - diag(X*inv(X'*X + s*I)*X')))", "s"),
        ("normF(X*B*Y')^2 + sum(X*B*Y')", "B"),
        ("log(sum(exp(X*theta)))", "theta"),
        ("log(1 + sum(exp(X*theta)))", "theta"),
        ("y'*exp(X*theta)/sum(exp(X*theta))", "theta"),
        ("log(norm2(X*theta - y)^2) + sum(log(1 + exp(X*theta)))", "theta"),
    ],
)
def test_nothing_is_built_at_n_by_n(objective, wrt):
    code, n = generated(objective, wrt), 3000
    point = usual_point(objective, SIZES | {"n": n})
    for function in (
        getattr(code, name) for name in ("objective", "gradient", "hessian", "solve") if hasattr(code, name)
    ):
        call(function, usual_point(objective))  # SciPy's submodules load on first use
        tracemalloc.start()
        try:
            call(function, point)
            assert tracemalloc.get_traced_memory()[1] < n * n
        finally:
            tracemalloc.stop()


@pytest.mark.parametrize(
    ("objective", "wrt"),
    [
        ("norm2(X*theta - y)^2", "theta"),
        ("theta'*X'*X*theta - 2*y'*X*theta", "theta"),
        ("-n/2*log(s) - norm2(y - X*theta)^2/(2*s)", "theta"),
        ("n/2*log(norm2(y - X*theta)^2)", "theta"),
        ("sum(w.*(X*theta - y).^2)", "theta"),
        ("sum((X*theta - y).^2./w)", "theta"),
        ("norm2(w.*(X*theta - y))^2", "theta"),
        ("(y - X*theta)'*diag(y.^2 + a^2)*(y - X*theta)", "theta"),
        ("(y - X*theta)'*K*(y - X*theta)", "theta"),
        ("(y - X*theta)'*inv(K)*(y - X*theta)", "theta"),
        ("(y - X*theta)'*W*(y - X*theta)", "theta"),
        (f"norm2({CENTRE}*(X*theta - y))^2", "theta"),
        (f"(X*theta - y)'*{CENTRE}*(X*theta - y)", "theta"),
        ("norm2(X*theta - y)^2 + 1e-30*norm2(theta - u)^2", "theta"),
        ("norm2(X*theta - y)^2 + 1e-30*a*norm2(Z*theta)^2", "theta"),
        ("normF(X*B - Y)^2", "B"),
        ("normF(Y' - B'*X')^2", "B"),
        ("normF(X*B*G - Y)^2", "B"),
        ("tr((X*B - Y)*G*(X*B - Y)')", "B"),
    ],
)
def test_a_sum_of_squares_is_solved_without_squaring_the_condition_number(objective, wrt):
    derivation, point = usual(objective, wrt), usual_point(objective)
    X = point["X"]
    X[:, 1] = X[:, 0] + 1e-7 * X[:, 1]
    X *= [1e-6, 1, 1e9]
    point |= {"a": 0.5, "W": np.eye(len(X)) + np.eye(len(X), k=1) / 2}
    expected = exact(derivation.formulas.solution, point, SIZES)
    np.testing.assert_allclose(call(loaded(derivation.to_python()).solve, point), expected, rtol=1e-5)


def test_many_rows_are_solved_in_blocks():
    objective = "sum(w.*(X*theta - y).^2)"
    point = usual_point(objective, {"n": 30_000, "d": 20})
    root = np.sqrt(point["w"])
    expected = np.linalg.lstsq(root[:, None] * point["X"], root * point["y"])[0]
    assert_close(call(generated(objective).solve, point), expected, 1e-13)


@pytest.mark.parametrize(
    "objective",
    [
        "(X*theta - y)'*diag(y)*(X*theta - y)",
        "norm2(X*theta - y)^2 - s*norm2(theta)^2",
        "(theta - u)'*H*(theta - u) + norm2(X*theta)^2 - y'*Z*theta",
    ],
)
def test_weights_of_either_sign_give_the_stationary_point(objective):
    derivation, point = usual(objective), usual_point(objective)
    assert_close(
        call(loaded(derivation.to_python()).solve, point), exact(derivation.formulas.solution, point, SIZES)
    )


@pytest.mark.parametrize(
    ("objective", "wrt"),
    [
        ("norm2(X*theta - y)^2", "theta"),
        ("norm2(X*theta)^2 - u'*theta", "theta"),
        ("(X*theta - y)'*diag(y)*(X*theta - y)", "theta"),
        ("(X*theta - y)'*K*(X*theta - y)", "theta"),
        ("(X*theta - y)'*(I + s*ones(n, n))*(X*theta - y)", "theta"),
        ("normF(X*B - Y)^2 + tr(X*B*G*B'*X')", "B"),
        ("normF(X*B - Y)^2 + normF(diag(w)*X*B*G)^2 + normF(K*X*B*c)^2", "B"),
    ],
)
def test_collinear_columns_are_refused(objective, wrt):
    point = usual_point(objective)
    point["X"][:, 2] = 0.1 * point["X"][:, 0] + 0.7 * point["X"][:, 1]
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        call(generated(objective, wrt).solve, point)


def test_a_column_that_a_projection_removes_is_refused():
    objective = "(X*theta - y)'*(I - w*w'/(w'*w))*(X*theta - y)"
    point = usual_point(objective)
    point["X"][:, 0] = 0.1 * point["w"]
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        call(generated(objective).solve, point)


def test_a_sylvester_equation_survives_badly_matched_units():
    objective = "normF(X*B - Y)^2 + s*tr(B*G*B')"
    point = usual_point(objective)
    X, Y, s, G = point["X"], point["Y"], point["s"], point["G"]
    X *= [1e9, 1, 1e-3]
    B = call(generated(objective, "B").solve, point)
    terms = [X.T @ X @ B, s * B @ G, -X.T @ Y]
    assert np.all(np.abs(sum(terms)) < 1e-12 * sum(map(np.abs, terms)))


def test_a_log_determinant_is_undefined_where_the_determinant_is_negative():
    dense, diagonal = generated("logdet(A)", "A"), generated("logdet(diag(u))", "u")
    assert dense.objective(-1e200 * np.eye(2)) == pytest.approx(400 * np.log(10))
    assert diagonal.objective([-2, -3]) == pytest.approx(np.log(6))
    with np.errstate(invalid="ignore"):
        assert np.isnan(dense.objective([[0, 1], [1, 0]]))
        assert np.isnan(diagonal.objective([-2, 3]))


def test_wide_ridge_needs_no_square_of_the_features():
    rng = np.random.default_rng(0)
    X, y, centre = rng.standard_normal((5, 4000)), rng.standard_normal(5), rng.standard_normal(4000)
    solve = generated("norm2(X*theta - y)^2 + s*norm2(theta - u)^2").solve
    solve(X[:, :9], y, s=0.5, u=centre[:9])
    tracemalloc.start()
    theta = solve(X, y, s=0.5, u=centre)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * X.nbytes
    assert_close(theta, centre + X.T @ np.linalg.solve(X @ X.T + 0.5 * np.eye(5), y - X @ centre))
    with pytest.raises(np.linalg.LinAlgError):
        solve(X, y, s=0.0, u=centre)


def test_wide_ridge_is_accurate_whatever_the_units():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((4, 7)) * 10.0 ** np.array([0, -4, 9, 0, 5, -2, 0]), rng.standard_normal(4)
    derivation = usual("norm2(X*theta - y)^2 + s*norm2(theta)^2", "theta")
    point = {"X": X, "y": y, "s": np.float64(0.5)}
    expected = exact(derivation.formulas.solution, point, {"n": 4, "d": 7})
    assert np.allclose(call(loaded(derivation.to_python()).solve, point), expected, rtol=1e-10, atol=0)
