"""Which columns are collinear, and the shortest of the solutions that they allow."""

from __future__ import annotations

import numpy as np

from regress.arithmetic.loops import Indices
from regress.linalg.shortest import shortest_by_qr
from regress.linalg.summary import EPS
from regress.rows import Array
from regress.solvers.iterative.problem import Problem


class Dependence:
    """The scaled columns `dependent` equal C times the columns `basis`."""

    def __init__(self, problem: Problem) -> None:
        from scipy.linalg import qr, solve_triangular

        self.problem, rank = problem, len(problem.singular)
        order, C = np.arange(len(problem.norms)), np.zeros((len(problem.norms), 0))
        if rank:
            R, order = qr(problem.V.T, mode="r", pivoting=True)
            C = solve_triangular(R[:, :rank], R[:, rank:]).T
        # An entry that rounding explains must be exactly zero, or a column in tiny units would exploit it.
        C[np.abs(C) < min(64 * EPS * problem.condition, 1e-3)] = 0.0
        used, live = C.any(axis=0), problem.live[order[rank:]]
        self.basis, self.dependent, self.C = order[:rank][used], order[rank:][live], C[live][:, used]
        self.columns: Indices = np.sort(np.concatenate([self.basis, order[rank:]]))

    @property
    def free_intercept(self) -> bool:
        means = self.problem.x_mean / self.problem.norms
        left = means[self.dependent] - self.C @ means[self.basis]
        size = np.abs(means[self.dependent]) + np.abs(self.C) @ np.abs(means[self.basis])
        return bool((np.abs(left) > 1e-12 * size + 1e-13 / np.sqrt(self.problem.weight)).any())

    def shortest(self) -> Array | None:
        """For each column of V, a row with the same fit that is shortest in the user's units.

        None where that would spoil the fit: columns that are collinear only to rounding cannot take
        unlimited weight.
        """
        problem, moved = self.problem, np.concatenate([self.basis, self.dependent])
        result = problem.V.T.copy()
        if not len(self.basis):
            return result
        metric = problem.deviation[moved] / problem.norms[moved]
        fixed = result[:, self.basis] + result[:, self.dependent] @ self.C
        result[:, moved] = shortest_by_qr(self.C[:, None], fixed[:, None], metric / metric.max(), 0)[:, 0]
        damage = np.linalg.norm((result - problem.V.T) @ problem.columns, axis=1)
        damage += EPS * np.abs(result).sum(axis=1)
        allowed = np.minimum(1e-11 + 1e3 * EPS * problem.condition, problem.singular / 10)
        return result if (damage <= allowed).all() else None
