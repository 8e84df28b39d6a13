"""Random problems in several variables and under constraints: two kinds of input, SymPy, code and NumPy."""

from random import Random

import numpy as np
import pytest
import scipy
import sympy

from derivations import derive
from derivations.algebra.deciding import judge
from tests.test_derivations.test_optimisation import SIZES, code, drawn, slopes

SHAPES = {"X": "nd", "Z": "np", "y": "n", "w": "d", "u": "p", "b": "", "R": "qd", "r": "q", "S": "dd"}
RESIDUALS = [
    ("y - X*w - Z*u", "y - Xw - Zu", "y - X@w - Z@u", "wu"),
    ("X*w + b - y", r"Xw + b\mathbf{1} - y", "X@w + b - y", "wb"),
    ("y - b - Z*u - X*w", r"y - b\mathbf{1} - Zu - Xw", "y - b - Z@u - X@w", "uwb"),
]
# Each in the plain syntax, LaTeX and NumPy.
LOSSES = [
    ("norm2(#)^2", r"\|#\|^2", "np.sum((#)**2)"),
    ("norm2(#)^2/(2*n)", r"\frac{1}{2n}\|#\|^2", "np.sum((#)**2)/(2*n)"),
    ("(#)'*(#)", r"(#)^\top(#)", "np.sum((#)**2)"),
    ("logsumexp(#)", r"\operatorname{logsumexp}(#)", "np.logaddexp.reduce(#)"),
    ("norm2(max(#, 0))^2", r"\|\max(#, 0)\|^2", "np.sum(np.maximum(#, 0)**2)"),
]
PENALTIES = [
    ("", "", ""),
    (" + 3*norm2(w)^2", r" + 3\|w\|^2", " + 3*w@w"),
    (" + w'*S*w", r" + w^\top S w", " + w@S@w"),
    (" + norm1(w)", r" + \|w\|_1", " + np.abs(w).sum()"),
]
CONSTRAINTS = [
    None,
    ("R*w = r", "Rw = r", "R@w - r"),
    ("ones(d)'*w = 1", r"\mathbf{1}^\top w = 1", "w.sum() - 1"),
]


def at_numbers(expr, values):
    numbers = {sympy.Symbol(name, integer=True, positive=True): sympy.Integer(k) for name, k in SIZES.items()}
    for symbol in expr.free_symbols:
        if (value := values.get(symbol.name)) is not None:
            numbers[symbol] = sympy.ImmutableMatrix(value) if np.ndim(value) else sympy.Float(value)
    worked = expr.xreplace(numbers).doit()
    return np.ravel(np.array(sympy.Matrix(worked) if worked.is_Matrix else worked, dtype=float))


@pytest.mark.parametrize("seed", range(16))
def test_every_form_of_a_problem_agrees(seed):
    random = Random(seed)
    (*residual, wrt), loss = random.choice(RESIDUALS), random.choice(LOSSES[: 3 + 2 * (seed % 2)])
    penalty, constraint = random.choice(PENALTIES), random.choice(CONSTRAINTS)
    plain, latex, formula = (a.replace("#", b) + c for a, b, c in zip(loss, residual, penalty, strict=True))
    names = set(formula + (constraint[0] if constraint else "")) - set("ur") | set(wrt)
    shapes = {x: tuple(shape) for x, shape in SHAPES.items() if x in names or (x == "r" and "R" in names)}
    shapes = {x: shape for x, shape in shapes.items() if x != "b" or x in wrt}
    keywords = {"wrt": list(wrt), "shapes": shapes, "spd": ["S"] * ("S" in shapes)}
    d = derive(plain, subject_to=constraint[:1] if constraint else (), **keywords)
    typeset = derive(f"${latex}" + (rf"\text{{ s.t. }} {constraint[1]}$" if constraint else "$"), **keywords)
    assert judge(d.formulas.objective, typeset.formulas.objective).holds
    assert d.extremum == typeset.extremum == "minimum"
    values, module = drawn(keywords), code(d)
    for name, gradient in zip(wrt, module["gradient"](**values), strict=True):
        assert np.allclose(gradient, slopes(formula, values, name), atol=1e-5)
    is_quadratic = loss in LOSSES[:3] and "norm1" not in plain
    assert (d.solution is not None) == (typeset.solution is not None) == is_quadratic
    if not is_quadratic:
        return
    data = {name: value for name, value in values.items() if name not in wrt}
    best = values | dict(zip(wrt, module["solve"](**data), strict=True))
    gradient = np.hstack([slopes(formula, best, name) for name in wrt])[0]
    if constraint:
        assert np.allclose(eval(constraint[2], {}, best), 0)
        gradient = gradient @ scipy.linalg.null_space(
            np.hstack([slopes(constraint[2], best, x) for x in wrt])
        )
    assert np.allclose(gradient, 0, atol=1e-5)
    if not constraint and len(wrt) == 2:
        assert np.allclose(at_numbers(d.solution[0], data), best[wrt[0]])
