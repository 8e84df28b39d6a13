"""The features that a generated problem is to have."""

import math
from dataclasses import dataclass

import numpy as np

SHAPES = ("tall", "square", "wide", "one row", "long", "broad")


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
    l1_ratio: float | None = None
    order: str | None = None
    target_scale: float = 1.0  # multiplies y
    penalised: bool = False  # alpha is never zero
    sparse_target: bool = False  # all targets but two equal their mean
    classroom: bool = False  # tall and standardised, κ ≤ 3, with coefficients and targets of order one
    suppressor: bool = False  # the last column is orthogonal to y, yet belongs in the fit
    queries: int = 2  # how many, where `moderate`
    far_query: bool = False  # so far from the data that every kernel weight underflows
    stretch: float | None = None  # multiplies the point at which a formula is evaluated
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


PLAIN = Recipe(
    scale=1.0, column_scale=1.0, offset=0.0, rank="full", repeated_rows=False, residual=0.5, moderate=True
)
