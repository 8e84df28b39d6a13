"""What solvers return. Results hold no rows of the data, and they pickle."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from regress.arithmetic.compensated import product
from regress.convert import is_dask
from regress.errors import InputError
from regress.inference import Inference, quantile
from regress.inputs import Design
from regress.results.report import Report, describe
from regress.rows import Array

_MOST_SHOWN = 100  # coefficients


@dataclass(frozen=True)
class Certificate:
    """How far a fit can be from the exact solution of its problem."""

    error_bound: float  # on ‖coef − exact‖/‖exact‖, or ‖coef‖ if exact is 0; infinite if none is known
    method: str = ""
    converged: bool = True
    iterations: int = 0  # refinement passes, epochs or steps
    condition: float | None = None  # an estimate, for the centred and scaled columns
    rank: int | None = None  # of the terms, the intercept aside
    unique: bool = True
    duality_gap: float | None = None  # lasso: relative to the objective at w = 0

    def __str__(self) -> str:
        if math.isfinite(self.error_bound):
            parts = [f"relative error at most {self.error_bound:.1e}"]
        else:
            parts = ["no error bound" if self.unique else "one of several solutions"]
        if self.duality_gap is not None:
            parts.append(f"duality gap {self.duality_gap:.1e}")
        if self.condition is not None and math.isfinite(self.condition):
            parts.append(f"scaled condition number {self.condition:.2g}")
        if not self.converged:
            parts.append("NOT converged")
        return ", ".join(parts) + (f" ({self.method})" if self.method else "")


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """The curve from which a penalty was chosen."""

    alphas: Array
    errors: Array  # the weighted mean squared error on rows left out, for each alpha
    spread: Array | None = None  # its standard error
    folds: int | None = None  # None for leave-one-out


@dataclass(frozen=True, eq=False)
class Fit:
    """A linear model in the user's units.

    With several targets, `coef` has a row for each, and `intercept` and the statistics an entry for each.
    """

    coef: Array
    intercept: Any  # a float, or an array with several targets
    certificate: Certificate
    design: Design = field(repr=False)
    solver: str
    rows: int  # those with a weight above zero
    alpha: float | None = None
    r_squared: Any = field(default=None, repr=False)
    cv: CrossValidation | None = field(default=None, repr=False)
    loss_history: Array | None = field(default=None, repr=False)  # ‖Xw − y‖²/(2n): the start, then each epoch
    trajectory: Array | None = field(default=None, repr=False)  # a row (intercept, *coef) for each loss
    learning_rate: float | None = field(default=None, repr=False)
    inference: Inference | None = field(default=None, repr=False)
    # What rounding took from (intercept, *coef), a row a target. Kept where terms cancel in predictions.
    remainder: Array | None = field(default=None, repr=False)
    l1_ratio: float | None = field(default=None, repr=False)  # elastic net only

    @property
    def names(self) -> tuple[str, ...]:
        """A name for each coefficient."""
        return self.design.terms

    @property
    def converged(self) -> bool:
        return self.certificate.converged

    def predict(
        self,
        X: Any,
        interval: Literal["confidence", "prediction"] | None = None,
        level: float = 0.95,
    ) -> Any:
        """Predictions for new rows; a frame's columns are matched by name, and Dask input stays lazy.

        With `interval`, returns (predictions, lower, upper): for the mean ("confidence"), or for a new
        observation of weight 1 ("prediction").
        """
        if interval not in (None, "confidence", "prediction"):
            raise InputError(f"interval must be 'confidence' or 'prediction', not {interval!r}")
        if interval is None and is_dask(X):
            from regress.distributed import map_rows

            return map_rows(self.predict, X, self.coef.shape[:-1])
        parts = [
            self._predict(terms, low, interval, level) for terms, low in self.design.blocks(X, not interval)
        ]
        results = parts[0] if len(parts) == 1 else tuple(map(np.concatenate, zip(*parts, strict=True)))
        return results if interval else results[0]

    def _predict(
        self, terms: Array, low: Array | None, interval: str | None, level: float
    ) -> tuple[Array, ...]:
        values = _evaluate(terms, low, self.coef, self.intercept, self.remainder)
        if interval is None:
            return (values,)
        inference = self._inference()
        spread = inference.deviation_at(terms, interval == "prediction").reshape(values.shape)
        margin = quantile(level, inference.freedom) * spread
        return values, values - margin, values + margin

    def summary(self, level: float = 0.95) -> Report:
        """The coefficient table and statistics: text to print, whose attributes hold the numbers."""
        heading = f"{self.solver} on {self.rows:,} rows"
        heading += "" if self.alpha is None else f", alpha = {self.alpha:.6g}"
        heading += "" if self.l1_ratio is None else f", l1_ratio = {self.l1_ratio:g}"
        parameters = np.concatenate([np.asarray(self.intercept)[..., None], self.coef], axis=-1)
        footing = str(self.certificate)
        return describe(heading, footing, self.design, parameters, self.r_squared, self.inference, level)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """A notebook shows the summary, unless it is too long to read."""
        printer.text(self.summary() if self.coef.size <= _MOST_SHOWN else repr(self))

    @property
    def standard_errors(self) -> Array:
        """Lined up with `coef`. NaN for a coefficient that collinearity leaves undetermined."""
        return self._inference().standard_errors()[:, 1:].reshape(self.coef.shape)

    @property
    def intercept_standard_error(self) -> Any:
        return self._each_target(self._inference().standard_errors()[:, 0])

    @property
    def residual_deviation(self) -> Any:
        """σ̂ = √(RSS / residual degrees of freedom)."""
        return self._each_target(self._inference().deviation)

    def _each_target(self, values: Array) -> Any:
        return values if self.coef.ndim == 2 else float(values[0])

    def _inference(self) -> Inference:
        if self.inference is None:
            if self.solver == "ols":
                raise NoInference(
                    "this sparse fit was too large to factor, and has no standard errors: ask for method='qr'"
                )
            raise NoInference(f"standard errors and intervals need an ols fit, and this is {self.solver}")
        return self.inference


class NoInference(InputError, AttributeError):
    """Also an AttributeError, so that `hasattr` and object inspectors work on any fit."""


@dataclass(frozen=True, eq=False, repr=False)
class Path:
    """Coefficients along a range of penalties, or of iterations."""

    coefs: Array  # a row for each alpha or iteration
    intercepts: Array
    design: Design
    solver: str
    rows: int
    alphas: Array | None = None  # None for stagewise
    certificates: tuple[Certificate, ...] = ()  # one for each row, or none
    knots: bool = False  # the alphas are the exact breakpoints, and the path is linear between them
    loss_history: Array | None = None
    remainders: Array | None = None  # Fit.remainder for each row
    l1_ratio: float | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return self.design.terms

    def __len__(self) -> int:
        return len(self.coefs)

    def __repr__(self) -> str:
        points = "steps"
        if self.alphas is not None:
            kind = "knots" if self.knots else "alphas"
            points = f"{kind} from {self.alphas[0]:.4g} to {self.alphas[-1]:.4g}"
        return f"<{self.solver} path on {self.rows:,} rows: {len(self):,} {points}; coefs {self.coefs.shape}>"

    def __getitem__(self, index: int) -> Fit:
        """The fit at one row."""
        if isinstance(index, slice):
            raise TypeError("a path takes one index: slice its coefs and alphas instead")
        coef, intercept = self.coefs[index], self.intercepts[index]
        r_squared = None
        if (losses := self.loss_history) is None:
            certificate = self.certificates[index]
        else:  # Steps minimise nothing. They have converged once one of them fails to lower the loss.
            steps = range(1, len(self) + 1)[index]
            rested = bool(steps > self._falling)
            certificate = Certificate(math.inf, f"{steps:,} steps", rested, steps)
            r_squared = float(1 - losses[steps] / losses[0]) if 0 < losses[0] < math.inf else math.nan
        return Fit(
            coef,
            intercept if coef.ndim == 2 else float(intercept),
            certificate,
            self.design,
            self.solver,
            self.rows,
            None if self.alphas is None else float(self.alphas[index]),
            r_squared,
            remainder=None if self.remainders is None else self.remainders[index],
            l1_ratio=self.l1_ratio,
        )

    @cached_property
    def _falling(self) -> int:
        """How many steps in a row lowered the loss."""
        assert self.loss_history is not None
        return int(np.append(np.diff(self.loss_history) >= 0, True).argmax())

    def predict(self, X: Any) -> Array:
        """A row for each row of X, and a column for each point of the path."""
        blocks = self.design.blocks(X)
        return np.concatenate(
            [_evaluate(*block, self.coefs, self.intercepts, self.remainders) for block in blocks]
        )


def _evaluate(terms: Array, low: Array | None, coef: Array, intercept: Any, remainder: Array | None) -> Array:
    """Predictions with the rows as the first axis, and then those of `coef` but its last."""
    shape, coef = (len(terms), *coef.shape[:-1]), coef.reshape(-1, coef.shape[-1])
    if remainder is None:
        return np.asarray((terms @ coef.T).reshape(shape) + intercept)
    parameters = np.column_stack([np.ravel(intercept), coef])
    return product(terms, low, parameters, remainder.reshape(parameters.shape)).reshape(shape)
