"""What ols and the ridge solvers share: the choice of primal or dual form, and the making of a Fit."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from regress.arithmetic.loops import Indices
from regress.errors import CollinearityWarning, ConvergenceWarning, warn
from regress.inputs import Data, listed, prepare
from regress.linalg import Solution, Summary, solve, solve_each, summarise
from regress.linalg.dual import Dual
from regress.linalg.stiff import despite_weights
from regress.linalg.summary import MAX_TERMS
from regress.results import Fit
from regress.rows import Array, Arrays, Block, Edited

_TARGET_GROUP = 128
_ALWAYS_PRIMAL = 64  # terms
_QUICK_PRIMAL = 2000


class Squares:
    """A problem, with whichever of its two forms has been needed so far."""

    def __init__(self, data: Data) -> None:
        self.data = data
        self.spare_rows: float = math.inf  # beyond the number of terms; counted only in memory
        if isinstance(data.rows, Arrays):
            X, _, weights = data.rows.block[:3]
            self.spare_rows = (
                len(X) if weights is None else int(np.count_nonzero(weights))
            ) - data.design.size
        self.prefers_dual = self.spare_rows <= 0 and data.design.size > _ALWAYS_PRIMAL

    @classmethod
    def of(cls, X: Any, y: Any, weights: Any, intercept: bool, degree: int, standardize: bool) -> Squares:
        data = prepare(
            X,
            y,
            weights=weights,
            intercept=intercept,
            degree=degree,
            standardize=standardize,
            several_targets=True,
            by_blocks=True,
        )
        return cls(data)

    @cached_property
    def groups(self) -> list[tuple[Data, Summary]]:
        """The problem for a few targets at a time, since a summary grows as the square of their number."""
        data, size = self.data, max(_TARGET_GROUP, self.data.design.size)
        count = data.rows.targets or 1
        if count <= size:
            return [(data, summarise(data))]
        edits = (partial(_some_targets, slice(i, i + size)) for i in range(0, count, size))
        return [
            (part, summarise(part))
            for part in (replace(data, rows=Edited(data.rows, edit)) for edit in edits)
        ]

    @property
    def summary(self) -> Summary:
        return self.groups[0][1]

    @cached_property
    def dual(self) -> Dual:
        return Dual.of(self.data)

    @property
    def rows(self) -> int:
        return len(self.dual.X) if self.prefers_dual else self.summary.rows

    def solution(self, alpha: float, method: str = "auto") -> Solution:
        if self.prefers_dual:
            solution, exact = self.dual.solve(alpha)
            if exact or not self._worth_the_primal(alpha, solution):
                return solution
        return self._joined(
            alpha, [solve(data, summary, alpha, method=method) for data, summary in self.groups]
        )

    def _joined(self, alpha: float, parts: Sequence[Solution]) -> Solution:
        return _joined(
            [despite_weights(*group, alpha, part) for group, part in zip(self.groups, parts, strict=True)]
        )

    def _worth_the_primal(self, alpha: float, dual: Solution) -> bool:
        """Columns in very different units trouble the dual form. The primal copes, at a cost of terms³."""
        size = self.data.design.size
        if size <= _QUICK_PRIMAL:
            return True
        damped = (
            self.dual.penalty(alpha)[0] > 1e-6 * np.median(self.dual.largest) ** 2 * self.dual.weights.sum()
        )
        return bool(damped) and size <= MAX_TERMS and dual.certificate.error_bound > 1e-13

    def solutions(self, alphas: Sequence[float]) -> Iterator[Solution]:
        if self.prefers_dual:
            return map(self.solution, alphas)
        return map(
            self._joined, alphas, zip(*(solve_each(*group, alphas) for group in self.groups), strict=True)
        )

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
        top, bottom = np.clip(2 * np.log10([np.hypot.reduce(norms), norms.min()]) + (3, -6), -300, 300)
        return np.logspace(float(top), float(bottom), count)

    def fit(self, solution: Solution, solver: str, **extras: Any) -> Fit:
        several = self.data.rows.targets is not None
        parameters = solution.parameters
        if not solution.certificate.converged:
            warn(f"refinement stalled short of the last digits: {solution.certificate}", ConvergenceWarning)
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

    def collinearity(self, columns: Indices, with_intercept: bool) -> str:
        design = self.data.design
        terms = design.terms
        names = listed([terms[j] for j in columns])
        if (count := design.size + design.intercept) > self.rows:
            return (
                f"there are more coefficients ({count:,}) than rows ({self.rows:,}), so {names} are collinear"
            )
        if len(columns) == 1:
            kind = "constant, so collinear with the intercept" if design.intercept else "zero"
            return f"column {names} is {kind}"
        return f"columns {names} are collinear" + (" with the intercept" if with_intercept else "")

    def warn_if_collinear(self, solution: Solution, alpha: float = 0.0) -> None:
        if len(solution.collinear):
            penalty = f", and alpha = {alpha:g} is negligible beside them" if alpha else ""
            cause = self.collinearity(solution.collinear, solution.free_intercept)
            warn(f"{cause}{penalty}: this is the minimum-norm solution", CollinearityWarning)


def _some_targets(targets: slice, block: Block) -> Block:
    return block._replace(y=block.y[:, targets])


def _joined(parts: Sequence[Solution]) -> Solution:
    if len(parts) == 1:
        return parts[0]
    names = ("parameters", "low", "residual_norm", "r_squared")
    stacked: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts]) for name in names
    }
    worst = max(parts, key=lambda part: part.certificate.error_bound)
    return replace(worst, cancels=any(part.cancels for part in parts), **stacked)
