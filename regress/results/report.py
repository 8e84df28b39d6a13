"""A fit's summary: the coefficient table and the statistics under it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from regress.inference import Inference, quantile
from regress.inputs import Design
from regress.rows import Array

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
    "f": "F",
    "f_p": "p of F",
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
    f: Any = None
    f_p: Any = None
    correlation: Any = None
    residual_deviation: Any = None
    log_likelihood: Any = None
    aic: Any = None
    bic: Any = None
    _inference: Inference | None = None

    @cached_property
    def covariance(self) -> Array | None:
        """Of the estimates. It is large for a wide fit, so it is made only when asked for."""
        if self._inference is None:
            return None
        count = len(self.names)
        return self._inference.covariance()[:, -count:, -count:].reshape(*self.coef.shape, count)

    def __repr__(self) -> str:
        return str(self)


def describe(
    heading: str,
    footing: str,
    design: Design,
    parameters: Array,
    r_squared: Any,
    inference: Inference | None,
    level: float,
) -> Report:
    """`parameters` is (intercept, *coef), or has such a row for each of several targets."""
    names, several = ("(intercept)",) * design.intercept + design.terms, parameters.ndim == 2
    numbers = {"coef": np.atleast_2d(parameters)[:, -len(names) :]}
    if r_squared is not None:
        numbers["r_squared"] = np.atleast_1d(r_squared)
    if inference is not None:
        numbers |= _tests(numbers["coef"], inference, level)
        numbers |= _statistics(numbers["r_squared"], inference, design.intercept)
        heading += f", {inference.freedom:,} residual degrees of freedom, {100 * level:g}% intervals"
        heading += "" if inference.kind == "classical" else f", {inference.kind} standard errors"
    lines = [heading]
    for target in range(len(numbers["coef"])):
        lines += ["", f"target {target}"] if several else [""]
        table = [["", *(name if name.isprintable() else repr(name) for name in names)]]
        for key, (title, form) in _COLUMNS.items():
            if key in numbers:
                table.append([title, *(_number(value, form) for value in numbers[key][target])])
        lines += columns_aligned(table)
        if shown := [key for key in STATISTICS if key in numbers]:
            values = [_number(numbers[key][target], ".3g" if key == "f_p" else ".9g") for key in shown]
            lines += ["", *columns_aligned([[STATISTICS[key] for key in shown], values])]
    report = Report("\n".join([*lines, "", footing]))
    report.names, report._inference = names, inference
    vars(report).update({key: value if several else value[0] for key, value in numbers.items()})
    return report


def _tests(coef: Array, inference: Inference, level: float) -> dict[str, Array]:
    from scipy.special import stdtr

    errors = inference.standard_errors()[:, -coef.shape[1] :]
    margin = quantile(level, inference.freedom) * errors
    with np.errstate(divide="ignore", invalid="ignore"):
        t = coef / errors
    p = 2 * stdtr(inference.freedom, -np.abs(t))
    return {"standard_errors": errors, "t": t, "p": p, "ci_lower": coef - margin, "ci_upper": coef + margin}


def _statistics(r_squared: Array, inference: Inference, intercept: bool) -> dict[str, Array]:
    from scipy.special import fdtrc

    n, rank = inference.rows, inference.rows - inference.freedom
    constant = intercept or inference.implicit_intercept
    freedom, tested = (count if count > 0 else math.nan for count in (inference.freedom, rank - constant))
    unexplained = 1 - r_squared if inference.unexplained is None else inference.unexplained
    with np.errstate(divide="ignore"):
        wald = (
            np.maximum(r_squared, 0.0) / unexplained * freedom if inference.wald is None else inference.wald
        )
    return {
        "adjusted_r_squared": 1 - unexplained * (n - constant) / freedom,
        "f": wald / tested,
        "f_p": fdtrc(tested, freedom, wald / tested),
        "correlation": inference.correlation,
        "residual_deviation": inference.deviation,
        "log_likelihood": inference.log_likelihood,
        "aic": 2 * rank - 2 * inference.log_likelihood,
        "bic": math.log(n) * rank - 2 * inference.log_likelihood,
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
