"""The lasso over a range of penalties."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from regress.errors import InputError
from regress.inputs import penalties, prepare
from regress.linalg import gradients
from regress.linalg.summary import EPS
from regress.results import Certificate, Path
from regress.rows import Array, on_own_threads
from regress.solvers.lasso.certify import Mask, distances, relative, scaled_gaps
from regress.solvers.lasso.knots import knots as find_knots
from regress.solvers.lasso.polish import GAP, polish, warn_unless_converged
from regress.solvers.lasso.walk import Points, Walk
from regress.solvers.reduced import reduce
from regress.solvers.squares import Squares

_MOST_DECOMPOSED = 128  # columns at a tie, for the sake of one point's error bound
_CHEAP = 3e7  # rows·terms·points that take a few milliseconds to refine


@on_own_threads
def lasso_path(
    X: Any,
    y: Any = None,
    alphas: Any = None,
    *,
    knots: bool = False,
    intercept: bool = True,
    weights: Any = None,
    degree: int = 1,
    standardize: bool = False,
) -> Path:
    """The `lasso` fit for each of `alphas`, in the order given.

    By default there are 100, falling from where every coefficient is zero to a thousandth of that. With
    `knots`, they are the penalties at which a variable enters or leaves, down to 0, and the path is linear
    between them. Every row has a certificate, with a relative duality gap below 1e-10.
    """
    if knots and alphas is not None:
        raise InputError("the knots are found from the data: leave out alphas, or knots")
    alphas = None if alphas is None else penalties(alphas)
    data = prepare(X, y, weights=weights, intercept=intercept, degree=degree, standardize=standardize)
    problem = reduce(Squares(data))
    walk = Walk(problem)
    if knots:
        points, covered = find_knots(walk)
        alphas, order = points.alphas, np.arange(len(points.alphas))
    else:
        alphas = walk.default_alphas() if alphas is None else alphas
        order = np.argsort(-alphas, kind="stable")
        points = walk.through(alphas[order])
        covered = points.W != 0
    coefs = points.W * problem.units
    intercepts = problem.intercepts(coefs)
    _refine(walk, points, coefs, intercepts)
    certificates = _certify(walk, points, covered, coefs)

    finished: list[Certificate] = []
    # Backwards from where the walk stands: of several solutions at alpha = 0, only that one ends the path.
    for i, certificate in reversed(list(enumerate(certificates))):
        if certificate is None:
            alpha = float(points.alphas[i])
            if finished:
                walk.to(alpha)
            coefs[i], intercepts[i], _, _, certificate, _ = polish(walk, alpha)
            warn_unless_converged(certificate, alpha)
        finished.append(certificate)
    finished.reverse()
    if (np.diff(order) < 0).any():
        back = np.argsort(order)
        coefs, intercepts, finished = coefs[back], intercepts[back], [finished[i] for i in back]
    return Path(coefs, intercepts, data.design, "lasso", problem.rows, alphas, tuple(finished), bool(knots))


def _refine(walk: Walk, points: Points, coefs: Array, intercepts: Array) -> None:
    """Wins back, in one pass over the rows, the digits that AᵀA loses at points with correlated columns."""
    problem, W = walk.problem, points.W
    if problem.summary is None:
        return
    cheap = not problem.data.in_memory or problem.rows * W.size <= _CHEAP
    sizes = np.count_nonzero(W, axis=1)
    chosen = np.flatnonzero((sizes > 0) & (points.traces > sizes * (30 if cheap else 1e4)))
    if not len(chosen):
        return
    inverses: dict[bytes, Array] = {}
    for i, found in zip(chosen, gradients(problem.data, problem.summary, coefs[chosen]), strict=True):
        support = np.flatnonzero(W[i])
        A, signs = problem.columns[support], np.sign(W[i, support])
        if (key := support.tobytes()) not in inverses:
            inverses = {key: np.linalg.inv(np.linalg.qr(A.T, mode="r"))}
        T, correlation = inverses[key], found.values / problem.norms / problem.y_norm
        step = T @ ((correlation[support] - signs * walk.penalties(points.alphas[i], support)) @ T)
        if (np.sign(W[i, support] + step) == signs).all():
            W[i, support] += step
            points.correlations[i] = correlation - problem.columns @ (step @ A)
            step *= problem.units[support]
            coefs[i, support] += step
            intercepts[i] = found.intercept - step @ problem.x_mean[support]


def _certify(walk: Walk, points: Points, covered: Mask, coefs: Array) -> list[Certificate | None]:
    """Certificates from the reduced problem alone; None where its rounding could hide too large a gap."""
    problem = walk.problem
    size = 1 + np.abs(points.W).sum(axis=1, keepdims=True)
    excess = np.abs(points.correlations)
    excess -= walk.penalties(points.alphas)
    # Most columns of wide data are never near their penalty, and need no further work.
    closest = excess.max(axis=0)
    columns = np.flatnonzero(((closest > -1e-6 * size.max()) | covered.any(axis=0)) & (problem.live > 0))
    clearance = -np.delete(np.where(problem.live, closest, -np.inf), columns).max(initial=-np.inf)
    W, correlations, excess = points.W[:, columns], points.correlations[:, columns], excess[:, columns]
    penalty = walk.penalties(points.alphas, columns)

    noise = 4 * EPS * size
    rss = (np.sqrt(points.squares) + noise[:, 0]) ** 2 + problem.rest
    gaps = scaled_gaps(W, correlations, penalty, rss, noise)
    doubt = problem.rounding * (size + 2 * penalty)
    excess = np.where(W != 0, np.abs(correlations - penalty * np.sign(W)), excess) + doubt
    distance = distances(problem, columns, W, excess, points.traces, covered[:, columns], _MOST_DECOMPOSED)
    apart = distance.fit + 3 * problem.rounding * size[:, 0] < clearance
    bounds = np.where(apart, relative(distance.coef, coefs[:, columns]), math.inf)
    return [
        Certificate(bound, "active set", unique=unique, duality_gap=gap) if gap < GAP / 8 else None
        for bound, unique, gap in zip(bounds.tolist(), distance.unique.tolist(), gaps.tolist(), strict=True)
    ]
