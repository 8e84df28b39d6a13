"""Smooth functions, points on them, and the search along a line."""

from __future__ import annotations

import math
from typing import Protocol

import numpy as np

from regress.rows import Array

_MOST_TRIALS = 80


class Smooth(Protocol):
    """A function of a vector. Outside its domain the value is NaN or infinite."""

    def value(self, x: Array) -> float: ...

    def gradient(self, x: Array) -> Array: ...

    def hessian(self, x: Array) -> Array: ...


class Point:
    """The value and the gradient are each computed once, and only if they are needed."""

    __slots__ = ("_gradient", "_value", "f", "x")

    def __init__(
        self, f: Smooth, x: Array, value: float | None = None, gradient: Array | None = None
    ) -> None:
        self.f, self.x, self._value, self._gradient = f, x, value, gradient

    @property
    def value(self) -> float:
        if self._value is None:
            self._value = self.f.value(self.x)
        return self._value

    @property
    def gradient(self) -> Array:
        if self._gradient is None:
            self._gradient = self.f.gradient(self.x)
        return self._gradient

    @property
    def defined(self) -> bool:
        return math.isfinite(self.value) and bool(np.isfinite(self.gradient).all())

    def moved(self, step: Array) -> Point:
        return Point(self.f, self.x + step)


def length(vector: Array) -> float:
    return math.sqrt(vector.dot(vector))


def no_higher(trial: Point, start: Point) -> bool:
    """Whether the value has not risen, as far as rounding lets values tell."""
    value, before = trial.value, start.value
    if not math.isfinite(value):
        return False
    return value <= before + 1e-11 * abs(before) or length(trial.x - start.x) <= 1e-7 * length(start.x)


def search(start: Point, direction: Array, slack: float = 0.9) -> Point | None:
    """A lower point where at most `slack` of the slope is left, trying the whole step first.

    These are Hager and Zhang's approximate Wolfe conditions: slopes keep their digits near a minimum, where
    values have lost half of theirs. SciPy's searches go by values, and cannot back out of a NaN.
    """
    first = float(start.gradient.dot(direction))
    if not -math.inf < first < 0:
        return None
    low, low_slope, high, high_slope = 0.0, first, math.inf, math.nan
    best, t = None, 1.0
    for attempt in range(_MOST_TRIALS):
        trial = start.moved(t * direction if attempt else direction)
        if high < math.inf and np.array_equal(trial.x, (best or start).x):
            break
        slope = float(trial.gradient.dot(direction)) if no_higher(trial, best or start) else math.nan
        if abs(slope) <= -slack * first:
            return trial
        if -math.inf < slope < 0:
            low, low_slope, best = t, slope, trial
        else:
            high, high_slope = t, slope
        if high == math.inf:
            t *= 4
        elif high_slope > 0 and attempt % 3 < 2:
            t = low + (high - low) * min(max(low_slope / (low_slope - high_slope), 0.01), 0.99)
        else:
            t = (low + high) / 2 if low else high / (2 + attempt)
        if not low < t < high:
            break
    return best


def exact_search(start: Point, direction: Array) -> Point | None:
    """The lowest point of a quadratic along the line, from two slopes.

    With it L-BFGS takes the steps of conjugate gradients, and so needs about as many as there are unknowns.
    """
    first = float(start.gradient.dot(direction))
    rise = float(start.moved(direction).gradient.dot(direction)) - first
    if not (first < 0 < rise):
        return search(start, direction)  # the slopes are lost in rounding
    lowest = start.moved(-first / rise * direction)
    return lowest if no_higher(lowest, start) else search(start, direction)
