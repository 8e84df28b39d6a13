from dataclasses import replace

import numpy as np
import pytest

import regress
from regress.selfcheck import SOLVERS, agreement


@pytest.mark.parametrize("name", SOLVERS)
def test_our_solvers_hold_what_they_claim(name):
    report = SOLVERS[name].verify(examples=SOLVERS[name].examples // 4)
    assert report.ok, report


def test_descent_the_normal_equations_and_ridge_at_zero_agree():
    results = agreement(lambda X, y: np.linalg.lstsq(X, y)[0], examples=30)
    assert [(result.failure, result.examples) for result in results] == [(None, 30)] * 5


@pytest.mark.parametrize(
    ("function", "name", "factor"),
    [
        ("gradient_descent", "gradient descent", 1 + 1e-6),
        ("ols", "normal equations", -1),
        ("ridge", "ridge at zero", 2),
    ],
)
def test_a_planted_sign_or_factor_breaks_the_agreement(monkeypatch, function, name, factor):
    right = getattr(regress, function)

    def wrong(*arguments, **options):
        fit = right(*arguments, **options)
        return replace(fit, coef=factor * fit.coef)

    monkeypatch.setattr(regress, function, wrong)
    failed = [result.name for result in agreement(examples=10) if not result.ok]
    assert failed == [f"{name} = exact answer", "all agree with each other"]
