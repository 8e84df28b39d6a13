"""Builds regression problems that are hard on purpose.

The choices come from a `Source`: Hypothesis for the public strategies, and a seeded generator for
`verify`, whose runs must not depend on which modules happen to be loaded, as Hypothesis's do.
Everywhere the first option is the plainest, which is where Hypothesis shrinks to.
"""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from regress.verify.problems.problem import Array, Problem

T = TypeVar("T")

SHAPES = ("tall", "square", "wide", "one row", "long", "broad")
BLOCKS = (16, 32, 64, 100, 128, 256, 512, 1024)


class Source(Protocol):
    def integer(self, low: int, high: int) -> int: ...

    def whole(self, *shape: int) -> Array:
        """Small whole numbers."""

    def real(self, *shape: int) -> Array:
        """Numbers of order one that use all their digits."""


class Seeded:
    def __init__(self, *seed: object) -> None:
        self._choices = random.Random(repr(seed))
        self._numbers = np.random.default_rng(self._choices.getrandbits(64))

    def integer(self, low: int, high: int) -> int:
        return self._choices.randint(low, high)

    def whole(self, *shape: int) -> Array:
        top = self._choices.choice((1, 2, 3, 9))
        return self._numbers.integers(-top, top + 1, shape).astype(np.float64)

    def real(self, *shape: int) -> Array:
        return self._numbers.standard_normal(shape)


def pick(source: Source, options: Sequence[T]) -> T:
    return options[source.integer(0, len(options) - 1)]


def one_in(source: Source, times: int) -> bool:
    return source.integer(1, times) == times


def power_of_two(source: Source, span: int) -> float:
    return 2.0 ** (source.integer(0, span) * pick(source, (1, -1)))


@dataclass(frozen=True)
class Recipe:
    """The features of a problem. Each that is None varies."""

    shape: str | tuple[int, int] | None = None  # one of SHAPES, or (rows, columns)
    condition: float | None = None  # before offsets and column scales
    scale: float | None = None  # multiplies X; 1 also leaves y unscaled
    column_scale: float | None = None  # the ratio between the largest and the smallest column unit
    offset: float | None = None  # added to the columns
    residual: float | None = None  # relative to the fitted values
    rank: str | None = None  # "full" adds no dependent column; "deficient" adds one
    repeated_rows: bool | None = None
    ties: bool | None = None  # small whole numbers, with equal correlations and distances
    zero_columns: bool | None = None
    alpha: float | None = None
    order: str | None = None
    target_scale: float = 1.0  # multiplies y
    suppressor: bool = False  # the last column is orthogonal to y, yet belongs in the fit
    queries: int = 2  # how many, where `moderate`
    weights: bool = False
    intercept: bool = False
    dtype: str = "float64"
    moderate: bool = False  # weights, penalty and bandwidth all matter, and none dominates
    worst_condition: float = math.inf  # bounds the features that vary
    widest_scale: int = 60  # in bits

    @property
    def bits(self) -> int:
        """The largest condition number to aim at, in bits."""
        return int(min(np.finfo(self.dtype).nmant - 7, math.log2(min(self.worst_condition, 1e300))))

    @property
    def span(self) -> int:
        return min(self.widest_scale, 60 if self.dtype == "float64" else 10)


def regression(kind: str, source: Source, recipe: Recipe) -> Problem:
    n, d = _size(source, recipe.shape)
    ties = not one_in(source, 2) if recipe.ties is None else recipe.ties
    X = _design(source, n, d, ties, recipe)
    y = _target(source, X, ties, recipe) * recipe.target_scale
    if recipe.suppressor:
        y = y - X[:, -1] * (X[:, -1] @ y) / (X[:, -1] @ X[:, -1])
    if recipe.scale is None and one_in(source, 4):
        X, y = X * power_of_two(source, recipe.span), y * power_of_two(source, recipe.span)
    values: dict[str, Any] = {"X": X * (recipe.scale or 1.0), "y": y}
    weights = _weights(source, n, recipe) if recipe.weights else np.ones(n)
    if kind in ("ridge", "lasso"):
        alpha = _penalty(source, kind, values["X"], y, weights, recipe)
        values["alpha"] = float(np.dtype(recipe.dtype).type(alpha))
    if kind == "lwlr":
        values["queries"], bandwidth = _queries(source, values["X"], recipe)
        values["bandwidth"] = float(np.dtype(recipe.dtype).type(bandwidth))
    if recipe.weights:
        values["weights"] = weights
    order: Any = recipe.order or pick(source, "CF")
    typed = {k: np.array(v + 0.0, recipe.dtype, order=order) if np.ndim(v) else v for k, v in values.items()}
    return Problem(typed, order)


def _size(source: Source, shape: str | tuple[int, int] | None) -> tuple[int, int]:
    if isinstance(shape, tuple):
        return shape
    shape = shape or pick(source, ["tall"] * 42 + ["square"] * 9 + ["wide"] * 7 + [*SHAPES[3:], "long"])
    d = pick(source, (1, 2, 2, 2, 3, 3, 3, 4, 5, 6, 8))
    if shape == "tall":
        return d + source.integer(1, pick(source, (2, 2, 8, 40))), d
    if shape == "wide":
        return max(d - 1, 2), max(d - 1, 2) + source.integer(1, 3)
    if shape == "long":
        return pick(source, BLOCKS) + pick(source, (1, 0, -1, 3)), min(d, 4)
    if shape == "broad":
        d = pick(source, (9, 11, 13, 17, 21))
        return d * source.integer(2, 4), d
    return (d if shape == "square" else 1), d


def _design(source: Source, n: int, d: int, ties: bool, recipe: Recipe) -> Array:
    X = source.whole(n, d) if ties else source.real(n, d)
    if ties and not recipe.moderate and one_in(source, 6):  # indicator columns are orthogonal, and often tie
        X = np.eye(d)[np.arange(n) % d]
    if recipe.condition is not None:
        X = conditioned(source, X, recipe.condition)
    elif not (recipe.ties or recipe.moderate) and one_in(source, 6 if ties else 2):
        X = _ill_conditioned(source, X, 2.0 ** (source.integer(0, 4 * recipe.bits) / 4))
    varied = recipe.condition is None

    def wanted(choice: bool | None, times: int) -> bool:
        return varied and one_in(source, times) if choice is None else choice

    if n > 1 and wanted(recipe.repeated_rows, 8):
        kept = source.integer(1, n - 1)
        X = X[np.arange(n) % kept]
    if recipe.offset is not None:
        X = X + recipe.offset
    elif wanted(None, 8):
        X = X + 2.0 ** source.integer(0, recipe.bits * 3 // 4) * pick(source, (np.eye(d)[0], np.ones(d)))
    if d > 1 and wanted(None if recipe.rank is None else recipe.rank == "deficient", 6):
        j = source.integer(0, d - 1)
        others = np.delete(X, j, axis=1)
        options = [others[:, 0], others[:, 0], -2 * others[:, -1], np.round(others).sum(axis=1)]
        choice = source.integer(0, 3)
        X = np.round(X) if choice == 3 else X
        X[:, j] = options[choice]
    elif recipe.rank is None and wanted(None, 25):
        X[:, source.integer(0, d - 1)] = 1.0
    if wanted(False if recipe.zero_columns is None and recipe.rank == "full" else recipe.zero_columns, 20):
        X[:, source.integer(0, d - 1)] = 0.0
    if recipe.column_scale is not None:
        return X * np.geomspace(1.0, recipe.column_scale, d)
    if wanted(None, 5):
        span = source.integer(0, min(recipe.bits * 3 // 4, recipe.span))
        return X * [power_of_two(source, span) for _ in range(d)]
    return X


def conditioned(source: Source, X: Array, condition: float) -> Array:
    U, _, Vt = np.linalg.svd(X, full_matrices=False)
    k = len(Vt)
    falling, last, all_but_first = np.linspace(0, 1, k), np.arange(k) == max(k - 1, 1), np.arange(k) > 0
    return np.asarray((U / condition ** pick(source, (falling, last, all_but_first))) @ Vt)


def _ill_conditioned(source: Source, X: Array, condition: float) -> Array:
    n, d = X.shape
    style = source.integer(0, 7)
    if style < 2:
        return np.column_stack([X[:, :-1], X[:, 0] + X[:, -1] / condition])
    if style == 2 and condition > 10**d:
        return np.vander(np.arange(1.0, n + 1) / n, d, increasing=True)
    return conditioned(source, X, condition)


def _target(source: Source, X: Array, ties: bool, recipe: Recipe) -> Array:
    n, d = X.shape
    numbers = source.whole if ties else source.real
    style = (
        "fitted"
        if recipe.residual is not None
        else pick(source, ["free"] * 9 + ["fitted"] * 9 + ["flat"] * 2)
    )
    if style == "free":
        y = numbers(n)
    elif style == "flat":
        y = np.full(n, pick(source, (1.0, 1.0, -3.0, 0.0)))
    else:
        units = abs(X).max(axis=0)
        y = X @ (numbers(d) / 2.0 ** np.frexp(units)[1])
        size = recipe.residual
        if size is None:
            size = pick(source, (0.0, 0.0, 1.0, 0.1, 1e-4, 1e-8, 1e3))
        if size:
            noise = numbers(n)
            basis = np.linalg.qr(X)[0]
            noise = noise - basis @ (basis.T @ noise)
            if (length := np.linalg.norm(noise)) > 1e-8:
                y = y + size * np.linalg.norm(y) / length * noise
    if recipe.offset is None and recipe.residual is None and one_in(source, 4 if recipe.intercept else 20):
        y = y + 2.0 ** source.integer(0, recipe.bits // 2)
    return y


def _weights(source: Source, n: int, recipe: Recipe) -> Array:
    if recipe.moderate:
        return 2.0 ** np.clip(source.whole(n) + np.arange(n) % 2, -1, 2)
    style = source.integer(0, 9)
    if style == 0:
        weights = np.ones(n)
    elif style < 5:
        weights = abs(source.whole(n)) + (style < 3)  # counts, with and without zeros
    elif style < 8:
        weights = np.exp(source.real(n))
    else:
        weights = 2.0 ** np.round(np.clip(source.real(n), -2, 2) * source.integer(0, recipe.bits // 3))
    weights[0] += not weights.any()
    return weights * (power_of_two(source, recipe.span * 2 // 3) if one_in(source, 5) else 1.0)


def _penalty(source: Source, kind: str, X: Array, y: Array, weights: Array, recipe: Recipe) -> float:
    if recipe.alpha is not None:
        return recipe.alpha
    if kind == "ridge":
        natural = float(weights @ (X**2).sum(axis=1)) or 1.0
        if recipe.moderate:
            return natural / 10
        if one_in(source, 6):
            return 0.0
        span = pick(source, (4, 4, 12, recipe.bits * 3 // 2))
        return 2.0 ** (math.frexp(natural)[1] - 3) * power_of_two(source, span) * pick(source, (1.0, 1.3))
    if recipe.intercept:
        y = y - np.average(y, weights=weights)
    largest = float(abs(X.T @ (weights * y)).max() / weights.sum()) or 1.0  # from here on, w = 0
    if recipe.moderate:
        return largest * (0.7 if recipe.suppressor else 0.125)
    usual = (0.5, 0.25, 0.25, 0.125, 0.125, 0.0625, 0.75, 0.9, 0.3, 0.03, 0.01)
    return largest * pick(source, (*usual, 1e-3, 1e-4, 1.0, 2.0, 1e6, 0.0))


def _queries(source: Source, X: Array, recipe: Recipe) -> tuple[Array, float]:
    n, d = X.shape
    spreads = np.ptp(X, axis=0)
    spread = float(np.linalg.norm(spreads)) or float(abs(X).max()) or 1.0
    if recipe.moderate:
        near = X[np.arange(recipe.queries) % n]
        return near + spreads * source.real(*near.shape) / 8, spread / 3
    bandwidth = 2.0 ** (math.frexp(spread)[1] + pick(source, (-1, -1, -2, -2, 0, 1, -3, -4, -5, 4, 20)))
    count = source.integer(1, 3)
    queries = X[[source.integer(0, n - 1) for _ in range(count)]]
    reach = pick(source, (0.0, 0.125, 0.125, 0.25, 1.0, 4.0))
    queries = queries + reach * spreads * source.whole(count, d) / 2
    if one_in(source, 10):  # far away, where every weight is tiny
        queries[0, 0] += bandwidth * pick(source, (8, 16, 64))
    return queries, bandwidth * pick(source, (1.0, 0.7))
