"""A degree for each column."""

from functools import partial

import numpy as np
import pytest

import regress


@pytest.mark.parametrize("shape", [(40, 3), (12, 90)])
@pytest.mark.parametrize("solver", [partial(regress.ridge, alpha=0.5), partial(regress.lasso, alpha=0.05)])
def test_each_column_gets_its_own_powers(solver, shape):
    random = np.random.default_rng(0)
    X, y = random.integers(-8, 9, shape) / 4, random.normal(size=shape[0])
    degrees = [2, 1, 3] * (shape[1] // 3)
    terms = np.column_stack([x**k for x, most in zip(X.T, degrees, strict=True) for k in range(1, most + 1)])
    fit, expected = solver(X, y, degree=degrees), solver(terms, y)
    assert fit.names[:6] == ("x0", "x0^2", "x1", "x2", "x2^2", "x2^3")
    assert fit.coef == pytest.approx(expected.coef, rel=1e-12)
    assert fit.predict(X) == pytest.approx(expected.predict(terms), rel=1e-12)


def test_a_list_of_the_wrong_length_is_refused():
    with pytest.raises(regress.InputError, match="degree has 2 entries, but X has 1"):
        regress.ols([1, 2, 3], [1, 2, 4], degree=[1, 2])
