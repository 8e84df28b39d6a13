"""Checks of single arguments, such as penalties and counts."""

from __future__ import annotations

import math
import numbers
from typing import Any

import numpy as np

from regress.convert import as_array
from regress.errors import InputError
from regress.rows import Array


def non_negative(value: Any, argument: str, *, zero: bool = True) -> float:
    """A finite number that is at least zero, or above it if `zero` is false."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if (
        not isinstance(value, (float, numbers.Real))
        or not 0 <= float(value) < math.inf
        or (value == 0 and not zero)
    ):
        least = "of zero or more" if zero else "above zero"
        raise InputError(f"{argument} must be a finite number {least}, not {value!r}")
    return float(value)


def whole_number(value: Any, argument: str, least: int = 0, most: float = math.inf) -> int:
    if not isinstance(value, (int, np.integer)) or isinstance(value, bool) or not least <= value <= most:
        span = f"of {least} or more" if most == math.inf else f"from {least} to {most}"
        raise InputError(f"{argument} must be a whole number {span}, not {value!r}")
    return int(value)


def penalties_or_count(values: Any) -> Array | int:
    """As for scikit-learn's lasso, a whole number says how many penalties to take. None stands for 100."""
    if values is None or isinstance(values, int | np.integer):
        return 100 if values is None else whole_number(values, "alphas, as a count of penalties,", 1, 10**5)
    return penalties(values)


def share(value: Any, argument: str) -> float:
    if not isinstance(value, numbers.Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{argument} must be a number from 0 to 1, not {value!r}")
    return float(value)


def shares(values: Any, argument: str) -> list[float]:
    """One share, or a list of them."""
    return [share(value, argument) for value in np.ravel(values).tolist() or [values]]


def penalties(values: Any, argument: str = "alphas") -> Array:
    """A new vector of penalties, in the order given."""
    alphas = np.array(as_array(values, argument), np.float64, ndmin=1)
    if alphas.ndim != 1 or not alphas.size:
        raise InputError(f"{argument} must be a list of one or more penalties, not shape {alphas.shape}")
    for i in np.flatnonzero(~np.isfinite(alphas) | (alphas < 0)):
        non_negative(alphas.item(i), f"{argument}[{i}]")
    return alphas
