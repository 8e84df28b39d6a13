"""NIST's Statistical Reference Datasets, and the other published answers for least squares."""

import math
import re

import numpy as np
import pytest

import regress

DEGREES = {"Norris": 1, "Pontius": 2, "NoInt1": 1, "NoInt2": 1, "Filip": 10, "Longley": 1}
DEGREES |= {f"Wampler{i}": 5 for i in range(1, 6)}


def digits(value, certified):
    return min(15.0, -math.log10(abs(value - certified) / abs(certified) or 1e-99))


def nist_digits(folder, name, method="auto"):
    """Correct digits in the worst coefficient, the worst standard error, the residual deviation and R²."""
    text = (folder / "data" / "nist" / f"{name}.dat").read_text()
    table = np.array(re.findall(r"^\s*B\d+\s+(\S+)\s+(\S+)\s*$", text, re.M), float)
    deviation = float(re.search(r"Standard Deviation +([-\d.E+]+)", text)[1])
    r_squared = float(re.search(r"R-Squared +(\S+)", text)[1])
    data = np.loadtxt(text.rsplit("Data:", 1)[1].splitlines()[1:])
    intercept = not name.startswith("NoInt")
    report = regress.ols(
        data[:, 1:], data[:, 0], degree=DEGREES[name], intercept=intercept, method=method
    ).summary()
    if deviation == 0:
        assert report.residual_deviation <= 1e-15 * np.abs(data[:, 0]).max()
    return (
        min(digits(*pair) for pair in zip(report.coef, table[:, 0], strict=True)),
        min(map(digits, report.standard_errors, table[:, 1])) if deviation else 15,
        digits(report.residual_deviation, deviation) if deviation else 15,
        digits(report.r_squared, r_squared),
    )


@pytest.mark.parametrize("method", ["auto", "qr", "svd"])
@pytest.mark.parametrize("name", DEGREES)
def test_certified_values(shared, name, method):
    coefficients, errors, deviation, r_squared = nist_digits(shared, name, method)
    assert coefficients >= 13
    assert min(errors, deviation, r_squared) >= 12


def test_ex0(shared):
    data = np.loadtxt(shared / "data" / "mlia" / "ex0.txt")
    through_ones = regress.ols(data[:, :2], data[:, 2], intercept=False).summary()
    for report in (through_ones, regress.ols(data[:, 1], data[:, 2]).summary()):
        assert report.coef == pytest.approx([3.00774324, 1.69532264], abs=5e-9)
        assert report.correlation == pytest.approx(0.98647356, abs=5e-9)


def test_columns_in_different_units():
    assert regress.ols(np.diag([1, 1e6]), [1, 0], intercept=False).coef.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("column", "y", "right"), [([0, 0, 1, 8], [1, 0, 0, 0], [0, 0]), ([0, 1, 3], [0, 0, 1], [0.15, 0.15])]
)
@pytest.mark.parametrize("solver", [regress.ols, lambda *data, **options: regress.ridge(*data, 0, **options)])
def test_repeated_column(solver, column, y, right):
    with pytest.warns(regress.CollinearityWarning):
        assert solver(np.column_stack([column, column]), y, intercept=False).coef.tolist() == right
