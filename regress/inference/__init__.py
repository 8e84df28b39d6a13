"""The sampling distribution of a least-squares fit under independent Gaussian noise."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from regress.errors import InputError
from regress.rows import Array


@dataclass(frozen=True, eq=False)
class Inference:
    """The covariance of the parameters is σ²·FFᵀ, for the columns [1, X − shift] multiplied by `scale`."""

    F: Array  # (1 + terms, any)
    shift: Array  # (terms,)
    scale: Array  # (1 + terms,)
    residual_norm: Array  # √RSS for each target
    correlation: Array  # of fitted and observed values, for each target
    rows: int
    freedom: int  # residual degrees of freedom
    log_weights: float  # Σ log(weight)
    undetermined: NDArray[np.intp] | None = None  # indices into (intercept, *coef)

    @property
    def deviation(self) -> Array:
        return self.residual_norm / (math.sqrt(self.freedom) if self.freedom > 0 else math.nan)

    @property
    def log_likelihood(self) -> Array:
        """At the maximum over σ² too: −n/2·(log(2π·RSS/n) + 1) + Σ log(weight)/2."""
        with np.errstate(divide="ignore"):
            log_variance = 2 * np.log(self.residual_norm) - math.log(self.rows)
        return np.asarray(-self.rows / 2 * (math.log(2 * math.pi) + log_variance + 1) + self.log_weights / 2)

    def standard_errors(self) -> Array:
        """A row (intercept, *coef) for each target."""
        unit = np.linalg.norm(self.F, axis=1) * self.scale
        unit[0] = self._unit_deviation(np.zeros((1, len(self.shift))))[0]
        if self.undetermined is not None:
            unit[self.undetermined] = math.nan
        return np.outer(self.deviation, unit)

    def deviation_at(self, terms: Array, new_observation: bool) -> Array:
        """The standard deviation of the prediction, for each row and target."""
        unit = self._unit_deviation(terms)
        return np.outer(np.hypot(unit, 1.0) if new_observation else unit, self.deviation)

    def _unit_deviation(self, terms: Array) -> Array:
        whitened = ((terms - self.shift) * self.scale[1:]) @ self.F[1:] + self.scale[0] * self.F[0]
        size = np.abs(whitened).max(axis=1, initial=1e-300)  # keeps the squares in range
        return np.asarray(np.linalg.norm(whitened / size[:, None], axis=1) * size)


def quantile(level: float, freedom: int) -> float:
    """The half-width, in standard errors, of a two-sided interval."""
    from scipy.special import stdtrit

    if not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1, such as 0.95, not {level!r}")
    return float(-stdtrit(freedom, (1 - level) / 2))
