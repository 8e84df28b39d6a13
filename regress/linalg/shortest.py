"""The shortest of the coefficient vectors that fit equally well."""

from __future__ import annotations

from typing import Any

import numpy as np

from regress.arithmetic.loops import Indices
from regress.linalg.factor import COLLINEAR_CONDITION, System
from regress.linalg.refine import Refined
from regress.rows import Array

_LARGEST_EXACT = 48  # unknowns that are still quick in rational arithmetic


def shortest(system: System, refined: Refined, intercept: bool, metric: Array) -> tuple[Array, Indices]:
    """Spreads the basic solution b over the dependent columns, which equal the basis times C.

    Minimises ‖metric·w‖ subject to w[basis] + C·w[dependent] = b; `metric` is indexed like [1 | X].
    Returns (targets, 2, basis + dependent), high and low, and the positions that take part.
    """
    assert system.dependent is not None
    p, m, first = len(system.T), len(system.dependent), int(intercept)
    k = len(refined.values) - m
    power, norms = system.view.power, system.sizes[1]
    b, C = refined.values[:k, :2], refined.values[k:].copy()

    # An entry of C that rounding explains must be exactly zero, or a column in tiny units would exploit it.
    share = np.abs(np.ldexp(C[:, ::2], (power[p + k :, None] - power[:p])[:, None])) * norms
    misfit = np.sqrt(refined.rss[k:])
    explained = share[:, 0] <= 4 * (share[:, 1] + np.outer(misfit, system.sizes[3] * norms))
    lengths = system.target_norms[k:, None]
    if intercept:
        offsets = np.abs(np.ldexp(system.view.shift, power))
        lengths = np.repeat(lengths, p, axis=1)
        lengths[:, 0] += norms[0] * (offsets[p + k :] + share[:, 0] / norms @ offsets[:p])
        explained[:, 0] = True
    noise = explained & (share[:, 0] * COLLINEAR_CONDITION <= lengths)
    involved = np.flatnonzero(~noise.all(axis=0))
    C[:, :, first:] *= ~noise[:, None, first:]
    misfit += (share[:, 0] * noise)[:, first:].sum(axis=1)

    free = involved[involved >= first]
    moved = np.concatenate([free, p + np.arange(m)])
    basis, dependent = system.view.columns[free], system.dependent
    in_own_units = np.ldexp(np.concatenate([norms, system.target_norms]), -power)
    result = np.concatenate([b, np.zeros((k, 2, m))], axis=2)
    rounding = np.abs(np.ldexp(b[:, 0], power[p : p + k, None] - power[:p]))[:, first:] @ norms[first:]
    solver = _exactly if min(len(free), m) <= _LARGEST_EXACT else shortest_by_qr
    rows = np.concatenate([np.arange(first), free])
    asked_for = metric[np.concatenate([basis, dependent])]
    by_length = in_own_units[np.concatenate([free, p + k + np.arange(m)])]
    for scale in asked_for, by_length:
        w = solver(C[:, :2, rows], b[:, :, rows], scale, first)
        # Columns that are collinear only to rounding cannot take unlimited weight without spoiling the fit.
        damage = np.abs(np.ldexp(w[:, 0, -m:], power[p : p + k, None] - power[p + k :])) @ misfit
        if (damage <= 1e-11 * (system.target_norms[:k] + rounding)).all():
            break
    result[:, :, np.concatenate([np.arange(first), moved])] = w
    return result, np.concatenate([involved, p + np.arange(m)])


def _exactly(C: Array, b: Array, scale: Array, first: int) -> Array:
    """In rationals, since the units of the columns can differ by hundreds of orders of magnitude."""
    from flint import fmpq, fmpq_mat

    def rational(value: float) -> Any:
        return fmpq(*value.as_integer_ratio())

    def matrix(pairs: Array) -> Any:
        count, _, width = pairs.shape
        entries = [rational(x) + rational(y) for x, y in pairs.transpose(0, 2, 1).reshape(-1, 2).tolist()]
        return fmpq_mat(count, width, entries)

    def scaled(A: Any, factors: list[Any]) -> Any:
        """Each column of A times its factor."""
        width = A.ncols()
        return fmpq_mat(A.nrows(), width, [x * factors[i % width] for i, x in enumerate(A.entries())])

    def with_diagonal(A: Any, values: list[Any]) -> Any:
        for i, value in enumerate(values):
            A[i, i] += value
        return A

    r, m = C.shape[2] - first, len(C)
    squares = [rational(value) ** 2 for value in scale.tolist()]
    Ct, bt = matrix(C[:, :, first:]), matrix(b[:, :, first:])
    if m <= r or r == 0:
        weighted = scaled(Ct, squares[:r])
        t = with_diagonal(weighted * Ct.transpose(), squares[r:]).solve(weighted * bt.transpose()).transpose()
    else:
        weighted = scaled(Ct.transpose(), [1 / value for value in squares[r:]])
        u = with_diagonal(weighted * Ct, [1 / value for value in squares[:r]]).solve(bt.transpose())
        t = u.transpose() * weighted
    rest = matrix(b) - t * matrix(C)

    def rounded(value: Any) -> tuple[float, float]:
        high = int(value.p) / int(value.q)
        low = value - rational(high)
        return high, int(low.p) / int(low.q)

    rows = [[rounded(x) for x in left + right] for left, right in zip(rest.tolist(), t.tolist(), strict=True)]
    return np.array(rows).transpose(0, 2, 1)


def shortest_by_qr(C: Array, b: Array, scale: Array, first: int) -> Array:
    """Pivoted QR of rows sorted by size, which is stable row by row (Cox and Higham, 1998)."""
    from scipy.linalg import qr, solve_triangular

    r = C.shape[2] - first
    A = np.vstack([np.eye(r), C[:, 0, first:]]) / scale[:, None]
    order = np.argsort(-np.abs(A).max(axis=1))
    Q, R, pivots = qr(A[order], mode="economic", pivoting=True)
    w = np.empty((len(b), len(A)))
    w[:, order] = (Q @ solve_triangular(R, b[:, 0, first:].T[pivots], trans="T")).T
    w /= scale
    w = np.hstack([b[:, 0, :first] - w[:, r:] @ C[:, 0, :first], w])
    return np.stack([w, np.zeros_like(w)], axis=1)
