"""A fit's summary: the coefficient table and the statistics under it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from regress.inference import quantile
from regress.rows import Array

if TYPE_CHECKING:
    from regress.results import Fit

_COLUMNS = {
    "coef": ("coefficient", ".9g"),
    "standard_errors": ("std. error", ".5g"),
    "t": ("t", ".4g"),
    "p": ("p", ".3g"),
    "ci_lower": ("lower", ".5g"),
    "ci_upper": ("upper", ".5g"),
}
STATISTICS = {
    "r_squared": "R²",
    "adjusted_r_squared": "adjusted R²",
    "correlation": "correlation of fitted and observed",
    "residual_deviation": "residual deviation σ̂",
    "log_likelihood": "log-likelihood",
    "aic": "AIC",
    "bic": "BIC",
}


class Report(str):
    """Text to print, with its numbers as attributes. Those that the solver does not give are None.

    The arrays line up with `names`, which starts with the intercept if there is one. With several targets,
    everything has a first axis for the target.
    """

    names: tuple[str, ...]
    coef: Array
    standard_errors: Array | None = None
    t: Array | None = None
    p: Array | None = None
    ci_lower: Array | None = None
    ci_upper: Array | None = None
    r_squared: Any = None
    adjusted_r_squared: Any = None
    correlation: Any = None
    residual_deviation: Any = None
    log_likelihood: Any = None
    aic: Any = None
    bic: Any = None

    def __repr__(self) -> str:
        return str(self)


def describe(fit: Fit, level: float) -> Report:
    names = ("(intercept)",) * fit.design.intercept + fit.names
    numbers = _numbers(fit, level)
    heading = f"{fit.solver} on {fit.rows:,} rows" + (
        "" if fit.alpha is None else f", alpha = {fit.alpha:.6g}"
    )
    if fit.inference is not None:
        heading += f", {fit.inference.freedom:,} residual degrees of freedom, {100 * level:g}% intervals"
    lines = [heading]
    for target in range(len(numbers["coef"])):
        lines += ["", f"target {target}"] if fit.coef.ndim == 2 else [""]
        table = [["", *(name if name.isprintable() else repr(name) for name in names)]]
        for key, (title, form) in _COLUMNS.items():
            if key in numbers:
                table.append([title, *(_number(value, form) for value in numbers[key][target])])
        lines += columns_aligned(table)
        if shown := [key for key in STATISTICS if key in numbers]:
            values = [_number(numbers[key][target], ".9g") for key in shown]
            lines += ["", *columns_aligned([[STATISTICS[key] for key in shown], values])]
    report = Report("\n".join([*lines, "", str(fit.certificate)]))
    report.names = names
    vars(report).update({key: value if fit.coef.ndim == 2 else value[0] for key, value in numbers.items()})
    return report


def _numbers(fit: Fit, level: float) -> dict[str, Array]:
    first = 0 if fit.design.intercept else 1
    coef = np.column_stack([np.atleast_1d(fit.intercept), np.atleast_2d(fit.coef)])[:, first:]
    numbers = {"coef": coef}
    if fit.r_squared is not None:
        numbers["r_squared"] = np.atleast_1d(fit.r_squared)
    if (inference := fit.inference) is None:
        return numbers
    from scipy.special import stdtr

    n, freedom = inference.rows, inference.freedom
    errors = inference.standard_errors()[:, first:]
    margin = quantile(level, freedom) * errors
    with np.errstate(divide="ignore", invalid="ignore"):
        t = coef / errors
    inflation = (n - fit.design.intercept) / freedom if freedom > 0 else math.nan
    return numbers | {
        "standard_errors": errors,
        "t": t,
        "p": 2 * stdtr(freedom, -np.abs(t)),
        "ci_lower": coef - margin,
        "ci_upper": coef + margin,
        "adjusted_r_squared": 1 - (1 - numbers["r_squared"]) * inflation,
        "correlation": inference.correlation,
        "residual_deviation": inference.deviation,
        "log_likelihood": inference.log_likelihood,
        "aic": 2 * (n - freedom) - 2 * inference.log_likelihood,
        "bic": math.log(n) * (n - freedom) - 2 * inference.log_likelihood,
    }


def _number(value: float, form: str) -> str:
    return "-" if math.isnan(value) else format(value, form)


def columns_aligned(columns: Sequence[Sequence[str]]) -> list[str]:
    """The lines of a table: its first column to the left, the others to the right."""
    from rich.cells import cell_len

    padded = []
    for j, column in enumerate(columns):
        width = max(map(cell_len, column))
        gaps = [" " * (width - cell_len(cell)) for cell in column]
        padded.append([gap + cell if j else cell + gap for cell, gap in zip(column, gaps, strict=True)])
    return ["  ".join(cells) for cells in zip(*padded, strict=True)]
