import subprocess
import sys
from itertools import product

import numpy as np
import pytest
from hypothesis import find, given
from hypothesis import strategies as st

from regress.verify import Problem, exact, strategies
from regress.verify.problems import oracle


def problem(**values):
    return Problem({name: np.array(value, float)[()] for name, value in values.items()})


@pytest.mark.parametrize(
    ("kind", "values", "answer"),
    [
        ("ols", {"X": [[1, 0], [0, 1e6]], "y": [1, 0]}, [1, 0]),
        ("ols", {"X": [[0, 0], [1, 1], [3, 3]], "y": [0, 0, 1]}, [0.15, 0.15]),
        ("ols", {"X": [[1], [1]], "y": [0, 4], "weights": [3, 1]}, [1]),
        ("ridge", {"X": [[1], [1]], "y": [1, 2], "alpha": 4}, [0.5]),
        ("lasso", {"X": np.eye(2), "y": [1, 1], "alpha": 1 / 8}, [0.75, 0.75]),
        (
            "lasso",
            {"X": [[0, 0, 1], [0, 1, -2], [1, 0, 0]], "y": [1, -1, 0], "alpha": 1 / 64},
            [0, 0.671875, 0.859375],
        ),
    ],
)
def test_known_answers(kind, values, answer):
    assert exact(problem(**values), kind).tolist() == answer


def test_the_intercept_is_outside_the_norm_and_the_penalty():
    assert exact(problem(X=[[1], [1]], y=[2, 4]), intercept=True).tolist() == [0, 3]
    assert exact(problem(X=[[-1], [1]], y=[2, 4], alpha=2), "ridge", intercept=True).tolist() == [0.5, 3]


def test_local_regression_on_the_books_data(shared):
    data = np.loadtxt(shared / "data/mlia/ex0.txt")
    local = problem(X=data[:, :2], y=data[:, 2], queries=data[:1, :2], bandwidth=1)
    assert exact(local, "lwlr")[0] == pytest.approx(3.12204471, abs=1e-8)


@given(
    strategies.problems("lasso", shape=(3, 4), ties=True),
    st.lists(st.integers(-2, 2), min_size=4, max_size=4),
)
def test_the_lasso_oracle_is_optimal_from_any_start(case, start):
    f, penalty = oracle.squares(case.X, case.y), 3 * oracle.rational(case.alpha)
    w = oracle.lasso_minimiser(f, penalty, np.array(start, float))
    for entry, pull in zip(w.entries(), f.descent(w).entries(), strict=True):
        assert abs(pull) <= penalty if entry == 0 else pull == (penalty if entry > 0 else -penalty)


@given(strategies.designs(shape=(9, 3), condition=1e6))
def test_strategies_set_the_condition_number(X):

    assert np.linalg.cond(X) == pytest.approx(1e6, rel=1e-3)


@given(strategies.problems(shape=(8, 2), condition=3, scale=1, residual=0.25))
def test_strategies_set_the_residual(case):
    fitted = case.X @ exact(case)
    share = np.linalg.norm(case.y - fitted) / (np.linalg.norm(fitted) or 1)
    assert share == pytest.approx(0.25) or share < 1e-12


@pytest.mark.parametrize(
    ("features", "has"),
    [
        ({"shape": "wide"}, lambda p: len(p.X) < p.X.shape[1]),
        ({"shape": "one row"}, lambda p: len(p.X) == 1),
        ({"shape": "long"}, lambda p: len(p.X) >= 15),
        (
            {"shape": "tall", "rank": "deficient"},
            lambda p: np.linalg.matrix_rank(p.X, rtol=1e-10) < p.X.shape[1],
        ),
        ({"zero_columns": True}, lambda p: not p.X.any(axis=0).all()),
        ({"shape": "tall", "repeated_rows": True}, lambda p: len(np.unique(p.X, axis=0)) < len(p.X)),
        ({"max_condition": 10}, lambda p: np.linalg.cond(p.X) < 10.001),
        ({"dtype": "float32", "weights": True}, lambda p: p.X.dtype == p.weights.dtype == np.float32),
        ({"layout": "read-only"}, lambda p: not p.X.flags.writeable),
        (
            {"layout": "strided", "shape": (3, 2)},
            lambda p: not (p.X.flags.c_contiguous or p.X.flags.f_contiguous),
        ),
        ({"kind": "ridge", "alpha": 0.0}, lambda p: p.alpha == 0),
        ({"kind": "lwlr"}, lambda p: p.bandwidth > 0 and p.queries.shape[1] == p.X.shape[1]),
    ],
)
def test_strategies_give_what_is_asked(features, has):
    @given(strategies.problems(**features))
    def check(case):
        assert has(case)

    check()


def test_strategies_shrink_to_small_whole_numbers():
    case = find(strategies.problems(), lambda p: p.X.shape[1] > 1 and p.X.any() and p.y.any())
    assert case.X.size <= 6
    assert all(value in range(-9, 10) for value in [*case.X.ravel(), *case.y])


def test_floats_convert_exactly():
    for mantissa, exponent in product((0.0, -1.0, 0.1), (-1070, 0, 1000)):
        values = np.array([np.ldexp(mantissa, exponent), 3.0])
        assert oracle.matrix(values).entries() == [oracle.rational(value) for value in values]


def test_the_verifier_loads_none_of_our_solvers_and_leaves_no_files(tmp_path):
    script = """
import sys, numpy as np
from regress.verify import verify
from regress.verify.agreement import Method, check_agreement
solve = lambda X, y: np.linalg.lstsq(X, y)[0]
assert verify(solve, examples=20).ok and check_agreement({"lstsq": Method(solve)}, examples=5)[0].ok
assert not [name for name in sys.modules if name.startswith(("regress.solvers", "regress.linalg"))]
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert not list(tmp_path.iterdir())
