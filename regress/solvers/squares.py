"""What ols and the ridge solvers share: the choice of primal or dual form, and the making of a Fit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from regress.errors import CollinearityWarning, warn
from regress.inputs import Data, listed, prepare
from regress.linalg import Solution, Summary, solve, solve_each, summarise
from regress.linalg.dual import Dual
from regress.results import Fit
from regress.rows import Array, Arrays

_ALWAYS_PRIMAL = 64  # terms
_LARGEST_FALLBACK = 2000  # terms for which the primal form takes over when the dual falls short


class Squares:
    """A problem, with whichever of its two forms has been needed so far."""

    def __init__(self, data: Data) -> None:
        self.data = data

    @classmethod
    def of(cls, X: Any, y: Any, weights: Any, intercept: bool, degree: int, standardize: bool) -> Squares:
        options = {"intercept": intercept, "standardize": standardize, "several_targets": True}
        return cls(prepare(X, y, weights=weights, degree=degree, **options))

    @cached_property
    def summary(self) -> Summary:
        return summarise(self.data)

    @cached_property
    def dual(self) -> Dual:
        return Dual.of(self.data)

    @cached_property
    def wide(self) -> bool:
        """Whether the data is in memory, with at least as many terms as rows."""
        if not isinstance(self.data.rows, Arrays):
            return False
        X, _, weights = self.data.rows.block[:3]
        return bool(self.data.design.size >= (len(X) if weights is None else np.count_nonzero(weights)))

    @property
    def prefers_dual(self) -> bool:
        return self.data.design.size > _ALWAYS_PRIMAL and self.wide

    @property
    def rows(self) -> int:
        return len(self.dual.X) if self.prefers_dual else self.summary.rows

    def solutions(self, alphas: Sequence[float]) -> Iterator[Solution]:
        if not self.prefers_dual:
            yield from solve_each(self.data, self.summary, alphas)
            return
        for alpha in alphas:
            solution, exact = self.dual.solve(alpha)
            if exact or self.data.design.size > _LARGEST_FALLBACK:
                yield solution
            else:
                yield from solve_each(self.data, self.summary, [alpha])

    def solution(self, alpha: float, method: str = "auto") -> Solution:
        if self.prefers_dual:
            return next(self.solutions([alpha]))
        return solve(self.data, self.summary, alpha, method=method)

    def ridge(self, alpha: float, solver: str, **extras: Any) -> Fit:
        solution = self.solution(alpha)
        self.warn_if_collinear(solution, alpha)
        return self.fit(solution, solver, alpha=alpha, **extras)

    def default_alphas(self, count: int = 100) -> Array:
        """From a penalty that leaves almost nothing of any coefficient to one that hardly shrinks any."""
        if self.prefers_dual:
            dual = self.dual
            centred = dual.X - np.average(dual.X, 0, dual.weights) * dual.intercept
            norms = np.ldexp(np.sqrt(dual.weights @ centred**2), dual.x_power + dual.weight_power // 2)
        else:
            norms = self.summary.moments(self.data.design.intercept)[1]
            norms = norms / self.summary.x_deviation if self.data.standardize else norms
        norms = norms[norms > 0] if norms.any() else np.ones(1)
        ends = 2 * np.log10([np.hypot.reduce(norms), norms.min()]) + (3, -6)
        return np.logspace(*np.clip(ends, -300, 300), count)

    def fit(self, solution: Solution, solver: str, **extras: Any) -> Fit:
        several = self.data.rows.targets is not None
        parameters = solution.parameters
        return Fit(
            parameters[:, 1:].copy() if several else parameters[0, 1:].copy(),
            parameters[:, 0].copy() if several else parameters.item(0),
            solution.certificate,
            self.data.design,
            solver,
            self.rows,
            r_squared=solution.r_squared if several else solution.r_squared.item(0),
            remainder=solution.low if solution.cancels else None,
            **extras,
        )

    def collinearity(self, solution: Solution) -> str:
        design = self.data.design
        terms = design.terms
        names = listed([terms[j] for j in solution.collinear])
        if design.size + design.intercept > self.rows:
            return f"{self.rows:,} rows cannot determine {design.size + design.intercept:,} coefficients ({names})"
        if len(solution.collinear) == 1:
            return f"column {names} is {'constant, so collinear with the intercept' if design.intercept else 'zero'}"
        return f"columns {names} are collinear" + (" with the intercept" if solution.free_intercept else "")

    def warn_if_collinear(self, solution: Solution, alpha: float = 0.0) -> None:
        if len(solution.collinear):
            penalty = f", and alpha = {alpha:g} is negligible beside them" if alpha else ""
            message = f"{self.collinearity(solution)}{penalty}: this is the minimum-norm solution"
            warn(message, CollinearityWarning)
