"""What ols and the ridge solvers share: the choice of primal or dual form, and the making of a Fit."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import accumulate
from typing import Any

import numpy as np

from derivations.blas import one_blas_thread
from regress.arithmetic.loops import Indices
from regress.errors import CollinearityWarning, ConvergenceWarning, InputError, listed, warn
from regress.inputs import Data, prepare
from regress.linalg import Solution, Summary, solve, solve_each, summarise
from regress.linalg.dual import Dual
from regress.linalg.stiff import TOO_FAR_APART, despite_weights
from regress.linalg.summary import MAX_TERMS
from regress.results import Certificate, Fit
from regress.rows import Array, Arrays, Block, Edited
from regress.solvers.large import MOST_STEPS, least_squares
from regress.solvers.reduced import Reduced, from_rows, from_summary

_TARGET_GROUP = 128
_ALWAYS_PRIMAL = 64  # terms
_QUICK_PRIMAL = 2000  # terms, up to which the primal form is tried whenever the dual is inexact
_FACTORED_SPARSE = 2000  # the order of a matrix that is factored however few entries X has
_FEW_SPARSE = 500  # terms; with more, conjugate gradients may well be quicker than a factorisation


class Squares:
    """A problem, with whichever of its two forms has been needed so far."""

    def __init__(self, data: Data) -> None:
        self.data, size = data, data.design.size
        self.spare_rows: float = math.inf  # beyond the number of terms; counted only in memory
        if isinstance(data.rows, Arrays):
            _, y, weights = data.rows.block[:3]
            self.spare_rows = (len(y) if weights is None else int(np.count_nonzero(weights))) - size
        self.prefers_dual = self.spare_rows <= 0 and size > _ALWAYS_PRIMAL
        self.large = size > _FEW_SPARSE and data.sparse is not None
        # The order of the matrix that a direct solve would factor.
        self.order = int(size + (self.spare_rows if self.prefers_dual else 0))
        self.factorable = not self.large or self.order <= max(_FACTORED_SPARSE, math.sqrt(data.sparse.nnz))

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
            sparse=True,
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
        parts = (replace(data, rows=Edited(data.rows, edit)) for edit in edits)
        return [(part, summarise(part)) for part in parts]

    @property
    def summary(self) -> Summary:
        return self.groups[0][1]

    @cached_property
    def dual(self) -> Dual:
        return Dual.of(self.data)

    @cached_property
    def unfactored(self) -> list[Reduced]:
        """The problem for each target, on the rows as they are."""
        data = self.data if self.prefers_dual else self.data.stored_as("csr")
        return [from_rows(data, target) for target in range(self.data.rows.targets or 1)]

    @property
    def has_few_terms(self) -> bool:
        """Whether a summary is the small form of the problem."""
        return not self.prefers_dual and not (self.large and self.order**2 > self.data.sparse.nnz)

    def reduced(self) -> Reduced:
        if self.has_few_terms:
            return from_summary(self.data, self.summary)
        return from_rows(self.data.stored_as("csc"))

    @property
    def rows(self) -> int:
        if self.large:
            return self.unfactored[0].rows
        return self.dual.X.shape[0] if self.prefers_dual else self.summary.rows

    @one_blas_thread()  # After each long dot product its threads would spin, and take the cores from ours.
    def _by_iteration(self, alpha: float, before: Solution | None = None) -> Solution | None:
        """By conjugate gradients. None if they fall short where a direct solve can be afforded."""
        most = 200 if self.factorable else MOST_STEPS
        parts = []
        for t, problem in enumerate(self.unfactored):
            part = least_squares(problem, alpha, t, None if before is None else before.coef[t], most)
            if part is None:
                return None
            parts.append(part)
        solution = _joined(parts)
        if self.factorable and not solution.certificate.error_bound < 1e-14:
            return None
        weights = self.unfactored[0].data.whole().weights
        if len(solution.collinear) and weights is not None and weights.max() > 1e10 * weights.min():
            raise InputError(TOO_FAR_APART)
        return solution

    def solution(self, alpha: float, method: str = "auto", before: Solution | None = None) -> Solution:
        """`before` is the solution for a penalty nearby."""
        if self.large and method == "auto" and (alpha or not self.factorable):
            found = self._by_iteration(alpha, before)
            if found and (found.certificate.converged or self.order > 2 * _FACTORED_SPARSE):
                return found
        if self.prefers_dual:
            solution, exact = self.dual.solve(alpha)
            if exact or not self._worth_the_primal(alpha, solution):
                return solution
        return _joined(
            [despite_weights(*group, alpha, solve(*group, alpha, method=method)) for group in self.groups]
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
        if self.prefers_dual or self.large:
            first = self.solution(alphas[0])
            return accumulate(
                alphas[1:],
                lambda last, alpha: self.solution(alpha, before=last if alpha else None),
                initial=first,
            )
        parts = (
            map(partial(despite_weights, *group), alphas, solve_each(*group, alphas)) for group in self.groups
        )
        return map(_joined, zip(*parts, strict=True))

    def ridge(self, alpha: float, solver: str, **extras: Any) -> Fit:
        solution = self.solution(alpha)
        self.warn_if_collinear(solution, alpha)
        return self.fit(solution, solver, alpha=alpha, **extras)

    def default_alphas(self, count: int = 100) -> Array:
        """From a penalty that leaves almost nothing of any coefficient to one that hardly shrinks any."""
        if self.large or (self.prefers_dual and self.data.sparse is not None):
            norms = self.unfactored[0].norms * self.unfactored[0].live / self.unfactored[0].deviation
        elif self.prefers_dual:
            dual = self.dual
            centred = dual.X - np.average(dual.X, 0, dual.weights) * dual.intercept
            norms = np.ldexp(np.sqrt(dual.weights @ centred**2), dual.x_power + dual.weight_power // 2)
        else:
            norms = self.summary.moments(self.data.design.intercept)[1]
            norms = norms / self.summary.x_deviation if self.data.standardize else norms
        norms = norms[norms > 0] if norms.any() else np.ones(1)
        ends = 2 * np.log10([np.hypot.reduce(norms), norms.min()]) + (3, -6)
        top, bottom = (min(max(end, -300), 300) for end in ends.tolist())
        return np.asarray(10.0 ** (np.arange(count) * ((bottom - top) / (count - 1)) + top))

    def fit(self, solution: Solution, solver: str, **extras: Any) -> Fit:
        several = self.data.rows.targets is not None
        parameters = solution.parameters
        self.warn_if_stalled(solution.certificate)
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

    def warn_if_stalled(self, certificate: Certificate) -> None:
        if not certificate.converged:
            warn(f"refinement stalled short of the last digits: {certificate}", ConvergenceWarning)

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
