"""A function is one entry in the table and one meaning in the evaluator."""

import numpy as np
import sympy

from derivations import Verdict, derive, prove
from derivations.kernel.evaluation import values
from derivations.terms import nodes as e
from derivations.terms.functions import FUNCTIONS, Function, over, raised
from tests.test_derivations.test_code.running import check, loaded


def test_a_new_function_is_read_derived_proved_printed_and_run(monkeypatch):
    def rate(x):
        return over(e.Ones(x.shape), e.Ones(x.shape) + raised(x, e.number(2)))

    def meant_rate(a, _):
        return values.reciprocal(values.add(values._ones(a), values.hadamard(a, a)))

    entry = Function(
        "arctan", rate, "np.arctan({0})", lambda sympy, x: sympy.atan(x), at_zero=0, parity="odd"
    )
    monkeypatch.setitem(FUNCTIONS, "arctan", entry)
    monkeypatch.setitem(values.MEANINGS, "arctan", values._smooth("atan", meant_rate))

    derivation = derive("y'*arctan(X*theta)")
    assert {step.verdict for step in derivation.steps} == {Verdict.PROVED, Verdict.ASSUMED}
    assert "arctan(Xθ)" in derivation.to_text() and "arctan" in derivation.to_html()
    assert r"\operatorname{arctan}(X \theta)" in derivation.to_latex()
    assert derivation.objective.has(sympy.atan)
    point = {"X": np.array([[1.0, 2], [3, 4], [0, 1]]), "y": np.arange(3.0), "theta": np.array([0.3, -0.2])}
    check(
        loaded(derivation.to_python()), lambda at: at["y"] @ np.arctan(at["X"] @ at["theta"]), point, "theta"
    )

    assert prove(r"$\operatorname{arctan}(-x) = -\operatorname{arctan}(x)$").verdict == Verdict.PROVED
    assert prove("arctan(2*x) = 2*arctan(x)").verdict == Verdict.WRONG
    t = sympy.Symbol("t", real=True)
    assert derive(sympy.atan(t), t).gradient == 1 / (1 + t**2)
