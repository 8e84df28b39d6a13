"""Deriving objectives with the named functions, blocks, kron and vec."""

import numpy as np
import pytest
import sympy

from derivations import DerivationError, Verdict, derive
from tests.test_derivations.test_code.running import check, loaded, sample

SHAPES = {"X": ("n", "d"), "Z": ("n", "k"), "Y": ("n", "k"), "y": ("n",), "w": ("d",), "v": ("k",)}
SHAPES |= {"B": ("d", "k"), "A": ("d", "d"), "K": ("k", "k"), "c": (), "t": (), "M": ("n", "d*k")}
SIZES = {"n": 6, "d": 3, "k": 2, "d*k": 6}


def huber(r, c):
    size = r * np.sign(r.real)
    return np.where(size.real <= np.real(c), r**2 / 2, c * size - c**2 / 2)


def softmax(Z):
    return np.exp(Z) / np.exp(Z).sum(axis=1, keepdims=True)


def squares(x):
    return (x**2).sum()


OBJECTIVES = [
    ("sum(sin(X*w).*cos(y + t*X*w))", "w", lambda X, w, y, t: np.sin(X @ w) @ np.cos(y + t * X @ w)),
    ("sum(max(0, 1 - sign(y).*(X*w)))", "w", lambda X, w, y: np.maximum(0, 1 - np.sign(y) * (X @ w)).sum()),
    ("norm2(min(X*w, t))^2", "w", lambda X, w, t: squares(np.minimum(X @ w, t))),
    ("norm2(min(X*w, t))^2", "t", lambda X, w, t: squares(np.minimum(X @ w, t))),
    ("sum(huber(y - X*w, c))", "w", lambda X, w, y, c: huber(y - X @ w, c).sum()),
    ("sum(huber(y - X*w, t^2 - 1))", "w", lambda X, w, y, t: huber(y - X @ w, t**2 - 1).sum()),
    ("sum(huber(y, c)) - c", "c", lambda y, c: huber(y, c).sum() - c),
    ("logsumexp(X*w) - y'*X*w", "w", lambda X, w, y: np.log(np.exp(X @ w).sum()) - y @ X @ w),
    ("y'*softmax(X*w)", "w", lambda X, w, y: y @ np.exp(X @ w) / np.exp(X @ w).sum()),
    ("-sum(Y.*log(softmax(X*B)))", "B", lambda X, B, Y: -(Y * np.log(softmax(X @ B))).sum()),
    ("y'*logsumexp(X*B)", "B", lambda X, B, y: y @ np.log(np.exp(X @ B).sum(axis=1))),
    ("sum(logsumexp(X*w*v'))", "w", lambda X, w, v: np.log(np.exp(np.outer(X @ w, v)).sum(axis=1)).sum()),
    ("log(sum(exp(X*B)))", "B", lambda X, B: np.log(np.exp(X @ B).sum())),
    ("norm2(y - [X, Z]*[w; v])^2", "w", lambda X, Z, y, w, v: squares(y - X @ w - Z @ v)),
    ("norm2([y; 0] - [X; c*I]*w)^2", "w", lambda X, y, w, c: squares(y - X @ w) + c**2 * squares(w)),
    ("norm2(y - [ones(n), X]*[t; w])^2", "t", lambda X, y, w, t: squares(y - t - X @ w)),
    ("tr([A, B; B', K]^2)", "B", lambda A, B, K: np.trace(A @ A) + np.trace(K @ K) + 2 * squares(B)),
    ("norm2(vec(Y) - kron(K, X)*vec(B))^2", "B", lambda X, Y, K, B: squares(Y - X @ B @ K.T)),
    ("norm2(vec(Y) - kron(K, X)*vec(B))^2", "K", lambda X, Y, K, B: squares(Y - X @ B @ K.T)),
    ("norm2(y - M*kron(v, w))^2", "w", lambda M, y, v, w: squares(y - M @ np.kron(v, w))),
    (
        "normF(kron(A, K))^2 + tr(kron(A, K))",
        "A",
        lambda A, K: squares(A) * squares(K) + A.trace() * K.trace(),
    ),
    ("norm2(w - pinv(X)*y)^2", "w", lambda X, y, w: squares(w - np.linalg.pinv(X) @ y)),
]


@pytest.mark.parametrize(("objective", "wrt", "function"), OBJECTIVES)
def test_the_code_has_the_right_derivatives(objective, wrt, function):
    names = function.__code__.co_varnames
    keywords = {"shapes": {name: SHAPES[name] for name in names}, "positive": {"c"} & set(names)}
    derivation = derive(objective, wrt, **keywords)
    assert {step.verdict for step in derivation.steps} <= {Verdict.PROVED, Verdict.TESTED, Verdict.ASSUMED}
    assert derivation.gradient is not None and derivation.to_html()
    point = SIZES | sample(np.random.default_rng(0), SIZES, **keywords)
    check(loaded(derivation.to_python()), lambda at: function(*map(at.get, names)), point, wrt)


@pytest.mark.parametrize(
    ("objective", "wrt", "says"),
    [
        ("w'*w + sum(sign(w))", "w", "jumps"),
        ("sum(pinv(X))", "X", "no rule"),
        ("tr(sqrtm(A*A'))", "A", "no rule"),
        ("sum(exp(kron(A, K)))", "A", "no rule"),
        ("E(w'*w)", "w", "moment"),
    ],
)
def test_what_has_no_rule_is_refused(objective, wrt, says):
    with pytest.raises(DerivationError, match=says):
        derive(objective, wrt)


def test_sympy_may_bring_the_functions():
    t, c = sympy.symbols("t c", real=True)
    assert derive(sympy.sin(t) * sympy.Max(c, 1), "t").gradient == sympy.cos(t) * sympy.Max(c, 1)
