"""Blocks, Kronecker products, moments and the named functions, in every printed form and as code."""

import numpy as np
import pytest
import scipy
import sympy

from derivations.algebra.deciding import Verdict
from derivations.algebra.export import to_sympy
from derivations.errors import DerivationError
from derivations.notation import Notation
from derivations.reading.keywords import read_keywords
from derivations.reading.problems import read_problem
from derivations.steps import Document, Section, Step
from derivations.terms.traversal import symbols
from derivations.writing.code import value_module
from derivations.writing.text import boxes, html, terminal
from derivations.writing.text.formulas import Typesetter

SHAPES = {"X": ("n", "p"), "Z": ("n", "q"), "W": ("n", "p+q"), "S": ("p", "p"), "y": ("n",), "b": ("p",)}
SHAPES |= {"u": ("n",), "c": (), "t": ()}
SIZES = {"n": 4, "p": 2, "q": 3, "p+q": 5}


def read(text, is_claim=False):
    keywords = read_keywords(SHAPES, spd=["S"], random=["u", "t"])
    problem = read_problem(text, [], *keywords, is_claim=is_claim)
    return problem.claims[0] if is_claim else problem.expression


@pytest.mark.parametrize(
    ("typed", "text", "latex"),
    [
        ("kron(X'*X, S)*2", "((XᵀX) ⊗ S)·2", r"\bigl((X^{\top} X) \otimes S\bigr) \cdot 2"),
        ("pinv(X')'", "((Xᵀ)⁺)ᵀ", r"\bigl((X^{\top})^{+}\bigr)^{\top}"),
        ("inv(sqrtm(S)) + sqrt(S)", "S^(−1/2) + S°^(1/2)", r"S^{-1/2} + S^{\circ 1/2}"),
        ("X'*E(u)", "Xᵀ E[u]", r"X^{\top} \mathbb{E}[u]"),
        ("Var(u)*Cov(t)", "Cov(u) Var(t)", r"\operatorname{Cov}(u) \operatorname{Var}(t)"),
        ("Cov(u, t)", "Cov(u, t)", r"\operatorname{Cov}(u, t)"),
        ("[X, Z]*ones(p + q)", "[X, Z] 1_(p + q)", r"\begin{bmatrix} X & Z \end{bmatrix} \mathbf{1}_{p + q}"),
        ("min(sin(y), c)", "min(sin(y), c)", r"\min\bigl(\sin(y), c \bigr)"),
        ("huber(vec(X), 1)", "huber(vec(X), 1)", r"\operatorname{huber}\bigl(\operatorname{vec}(X), 1\bigr)"),
    ],
)
def test_printed_forms(typed, text, latex):
    box = Typesetter(Notation()).box(read(typed))
    assert (boxes.text(box), boxes.latex(box)) == (text, latex)


def test_a_step_may_claim_any_proposition():
    wide = " + ".join(["X*inv(X'*X + c*S)*X'"] * 3)
    claims = [read(text, True) for text in ("u ~ N(y, c*I)", f"psd([{wide}, X; X', S])", "det(S) != 0")]
    steps = tuple(Step(claim, "", "given", Verdict.ASSUMED) for claim in claims)
    document = Document("Proof", (Section("Steps", steps),), Notation())
    assert "u ~ N(y, cI)" in terminal.write(document, 200)
    assert html.page(document).count("<mtable") == 2


VALUES = {
    "[X, Z] - W": lambda X, Z, W: np.hstack([X, Z]) - W,
    "inv([X, Z]'*[X, Z] + I)": lambda X, Z: np.linalg.inv(
        np.hstack([X, Z]).T @ np.hstack([X, Z]) + np.eye(5)
    ),
    "W'*W + I": lambda W: W.T @ W + np.eye(5),
    "[S, b; b', c]": lambda S, b, c: np.block([[S, b[:, None]], [b, c]]),
    "[ones(n), X; 0, b']": lambda X, b: np.block([[np.ones((4, 1)), X], [0, b]]),
    "[y; c; b]": lambda y, c, b: np.hstack([y, c, b]),
    "kron(S, X)*vec(S)": lambda S, X: (X @ S @ S).ravel("F"),
    "kron(y, b') + kron(c, X)": lambda y, b, c, X: np.outer(y, b) + c * X,
    "kron(I, b)'*vec(S)": lambda b, S: S @ b,
    "pinv(X*X')*y + pinv(y')*pinv(c)": lambda X, y, c: np.linalg.pinv(X @ X.T, 1e-9) @ y + y / (y @ y) / c,
    "sqrtm(S)*b": lambda S, b: scipy.linalg.sqrtm(S) @ b,
    "max(y, 0) + min(c, cos(y))": lambda y, c: np.maximum(y, 0) + np.minimum(c, np.cos(y)),
    "huber(y, 1/2)": lambda y: scipy.special.huber(0.5, y),
    "softmax(X)": lambda X: scipy.special.softmax(X, axis=1),
    "logsumexp(X)": lambda X: scipy.special.logsumexp(X, axis=1),
}


def drawn(expr):
    generator, values = np.random.default_rng(0), {}
    for symbol in symbols(expr):
        value = generator.normal(size=[SIZES[dim] for dim in symbol.shape if dim != 1])
        values[symbol.name] = value @ value.T + np.eye(2) if symbol.name == "S" else value
    return values


def compiled(expr):
    namespace = {}
    exec(value_module(expr, "Value", []), namespace)
    return namespace["value"]


@pytest.mark.parametrize("text", VALUES)
def test_code_gives_the_value(text):
    values = drawn(expr := read(text))
    np.testing.assert_allclose(compiled(expr)(**values), VALUES[text](**values), atol=1e-9)


@pytest.mark.parametrize("text", ["[S, b; b', c]", "kron(S, X)*vec(S)", "pinv(X)*y"])
def test_sympy_gives_the_value(text):
    values = drawn(expr := read(text))
    exported = to_sympy(expr)
    explicit = {
        x: sympy.ImmutableMatrix(values[x.name]) if x.is_Matrix else sympy.Float(values[x.name])
        for x in exported.free_symbols
        if x.name in values
    }
    found = np.array(sympy.Matrix(exported.xreplace(explicit).subs(SIZES).doit()), float)
    np.testing.assert_allclose(found.squeeze(), compiled(expr)(**values), atol=1e-9)


def test_named_functions_keep_their_digits():
    assert compiled(read("max(c, -1)"))(c=1e-20) == 1e-20
    assert compiled(read("huber(c, 1)"))(c=1e12) == 1e12 - 0.5
    rows = compiled(read("logsumexp(X)"))(X=[[1000, 1000], [-1000, -2000]])
    np.testing.assert_allclose(rows, [1000 + np.log(2), -1000])
    np.testing.assert_allclose(
        compiled(read("softmax(X)"))(X=[[1e3, 1e3], [-1e3, -2e3]]), [[0.5, 0.5], [1, 0]]
    )


def test_a_size_that_no_array_has_is_a_parameter():
    assert compiled(read("c*(n - p)"))(c=2, n=5, p=3) == 4


def test_moments_have_sympy_forms_but_no_code():
    expr = read("X'*Cov(u)*E(u) + X'*Cov(u, t)*Var(t)*E(t)^2")
    exported = to_sympy(expr)
    assert exported.shape == (sympy.Symbol("p", integer=True, positive=True), 1)
    assert "X.T*Cov(u)*E(u)" in str(exported)
    assert r"\operatorname{Cov}\left(u, t\right)" in sympy.latex(exported)
    assert "Cov(u)" in sympy.pretty(exported)
    with pytest.raises(DerivationError, match=r"no code for Cov\(u\)"):
        value_module(expr, "Value", [])
