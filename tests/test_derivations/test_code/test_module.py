"""What a caller of a generated module can rely on."""

import ast
import inspect
import subprocess
import sys

import numpy as np
import pytest

from derivations import DerivationError, derive
from derivations.steps import Formulas
from derivations.terms import nodes as e
from derivations.writing.code import module
from tests.test_derivations.test_code.grammar import SIZES
from tests.test_derivations.test_code.running import assert_close, call, exact, generated, loaded, usual_point

RIDGE = "norm2(X*theta - y)^2 + s*norm2(theta)^2"
NAMES = "objective", "gradient", "hessian", "solve"


def test_integers_lists_and_columns_give_the_same_results_as_float_arrays():
    code, X = generated(RIDGE), np.array([[100, 2], [3, 100], [120, 7]], np.int8)
    given = {"theta": [90, -2], "X": X, "y": np.array([[1], [200], [3]], np.uint8), "s": 2}
    floats = {"theta": np.array([90.0, -2]), "X": X * 1.0, "y": np.array([1.0, 200, 3]), "s": 2.0}
    for name in NAMES:
        assert_close(call(getattr(code, name), given), call(getattr(code, name), floats), 0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": np.ones(1)}, "y must have 7 entries, not 1"),
        ({"y": np.ones((7, 7))}, "y must be a vector"),
        ({"X": np.ones(7)}, "X must be a matrix"),
        ({"s": np.ones(3)}, "s must be a number"),
    ],
)
def test_a_wrong_shape_is_named_and_never_broadcast(change, message):
    for function in generated(RIDGE).gradient, generated(RIDGE).solve:
        with pytest.raises(ValueError, match=message):
            call(function, usual_point(RIDGE) | change)


def test_fixed_sizes_are_checked():
    code = generated("norm2(X*theta - y)^2/n", shapes={"X": ("n", 20), "theta": (20,)})
    assert code.objective(np.ones(20), np.ones((2, 20)), np.zeros(2)) == 400
    with pytest.raises(ValueError, match="X must have 20 columns"):
        code.objective(np.ones(3), np.ones((2, 3)), np.zeros(2))


def test_a_size_that_no_array_gives_is_a_parameter():
    code = generated("norm2(theta)^2/2 - sum(theta)")
    assert list(inspect.signature(code.solve).parameters) == ["d"]
    assert code.solve(d=2).tolist() == [1, 1]
    assert generated("n*log(s) + a/s", "s").objective(s=np.e, a=0, n=5) == 5


@pytest.mark.parametrize(
    "name", ["lambda", "np", "scipy", "len", "range", "Array", "residual", "result", "X_theta", "l", "x" * 40]
)
def test_any_name_may_be_a_symbol(name, tmp_path):
    source = derive(f"norm2(X*theta - {name})^2 + sum(X*theta)", shapes={name: ("n",)}).to_python()
    code, point = loaded(source), {"theta": np.ones(2), "X": np.eye(2), name: np.array([3.0, 1])}
    assert call(code.objective, point) == 6
    assert_close(call(code.solve, point), np.array([2.5, 0.5]))
    (tmp_path / "named.py").write_text(source, encoding="utf-8")
    assert not subprocess.run(
        [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", tmp_path]
    ).returncode


def test_no_text_becomes_code():
    hostile = '"""\nraise SystemExit\r\\N{x}\0\u2028"""\\'
    formulas = derive(RIDGE).formulas
    plain, tree = (ast.parse(module(formulas, text, [text])) for text in ("plain", hostile))
    assert ast.unparse(tree.body[1:]) == ast.unparse(plain.body[1:])
    with pytest.raises(DerivationError, match="not a name"):
        derive(RIDGE, names={"y": "y=print(1)"})
    x = e.Symbol("x=print(1)")
    with pytest.raises(DerivationError, match="not a name"):
        module(Formulas(x, (x,), x, x), "", [])


X, y, theta = e.Symbol("X", ("n", "d")), e.Symbol("y", ("n", 1)), e.Symbol("theta", ("d", 1))
i, j, l = e.Index("i", "n"), e.Index("j", "d"), e.Index("l", "n")
error = e.Entry(X, i) * theta - e.Entry(y, i)


@pytest.mark.parametrize(
    "formula",
    [
        e.Sum(i, e.Apply("tanh", error) * e.Entry(X, i).T * (theta.T * theta)),
        e.Product(i, error + 2) + e.Sum(i, theta.T * theta),
        e.Sum(i, e.Sum(l, e.Entry(X * X.T, i, l) * e.Apply("tanh", e.Entry(y, l) - error))),
        e.Sum(i, error * e.Sum(i, error**2 * e.Sum(j, e.Entry(X, i, j) * e.Entry(theta, j)))),
        e.Apply("log", e.Sum(i, e.Apply("exp", 5000 * error))),
        e.Stack(i, e.Stack(j, e.Entry(X, i, j) * error).T),
        e.Stack(j, e.Entry(e.Identity("d"), j) * X.T * X + e.Entry(e.Diag(theta), j)),
        e.Stack(j, (X * e.Diag(e.Entry(e.Identity("d"), None, j)) * theta).T),
        e.Sum(i, e.Sum(l, e.Entry(e.Identity("n"), i, l) * e.Entry(e.Ones(("n", "n")), i, l) * error)),
        e.Entry(X, 1, 2) * e.Entry(X, None, 0) + e.Entry(y * y.T, 3).T,
        e.Inverse(e.Matrix(2, (e.Size("n"), e.Total(y), e.Entry(theta, 0), y.T * y)))
        * e.Matrix(1, (e.Pi(), e.number(1))),
        e.Inverse(X.T * X + theta * e.Entry(X, 0)).T ** 3 * theta,
        e.Hadamard((e.Identity("d"), X.T * X)) + e.Diag(theta.T) ** -2,
    ],
)
def test_every_kind_of_node_is_written_rightly(formula):
    code = loaded(module(Formulas(theta, (theta, X, y), theta.T * theta, formula), "Nodes", []))
    point = usual_point("X theta y")
    assert_close(call(code.gradient, point), exact(formula, point, SIZES))
