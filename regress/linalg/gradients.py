"""The gradient at given coefficients, for solvers that find them some other way."""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from regress.inputs import Data
from regress.linalg.compensated import View, add_sums
from regress.linalg.loops import two_product
from regress.linalg.summary import Summary
from regress.rows import Array


class Gradient(NamedTuple):
    values: Array  # XᵀW(y − Xw − b)
    intercept: float  # the best b for this w; 0 if the model has none
    rss: float


def gradient(data: Data, summary: Summary, coef: Array, low: Array | None = None) -> Gradient:
    """One compensated pass at the coefficients coef + low, for the first target."""
    model, d = summary.for_model(data.design.intercept), summary.terms
    weight_power = -int(model.exponent[0])
    power = np.clip(-weight_power - model.exponent[: d + 2], -1000, 1000)
    power[model.exponent[: d + 2] < -4000] = 0  # columns of zeros
    view = View(np.arange(d + 2), model.centre[: d + 2], power, weight_power)
    theta = np.zeros((1, 2, d + 1))
    theta[0, :, 1:] = np.ldexp([coef, np.zeros(d) if low is None else low], power[-1] - power[1:-1])
    ones = model.gram[0, : d + 2]
    if data.design.intercept:
        theta[0, 0, 0] = (ones[-1] - ones[:-1] @ theta[0, 0]) / ones[0]
    sums = data.reduce(partial(view.sums, theta, np.array([d + 1]), 2), add_sums)[0]
    sums = (sums[0] + sums[1]) + sums[2]
    intercept = 0.0
    if data.design.intercept:
        mean = sums[0] / ones[0]
        sums -= mean * np.append(ones[:-1], sums[0])
        origin = np.ldexp(theta[0, 0, 0] + mean, -power[-1])
        intercept = _less_products([view.shift[-1], origin], view.shift[1:-1], coef, low)
    with np.errstate(over="ignore"):
        sums = np.ldexp(sums, -power - power[-1] - 2 * weight_power)
    return Gradient(sums[1:-1], intercept, max(float(sums[-1]), 0.0))


def _less_products(terms: list[float], means: Array, coef: Array, low: Array | None) -> float:
    return math.fsum(
        [*terms, *np.concatenate(two_product(-means, coef)), 0.0 if low is None else -means @ low]
    )
