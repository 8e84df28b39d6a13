"""The lasso and the elastic net over a range of penalties."""

from __future__ import annotations

import math
from typing import Any, NamedTuple, cast

import numpy as np

from regress.arithmetic.jit import each, njit
from regress.errors import InputError
from regress.inputs import penalties_or_count, prepare, share
from regress.linalg.stiff import require_rank
from regress.linalg.summary import EPS
from regress.results import Certificate, Path
from regress.rows import Array, on_own_threads
from regress.solvers.lasso import finish
from regress.solvers.lasso.active_set import LARGEST_PENALTY
from regress.solvers.lasso.certify import Mask, distances, relative, scaled_gaps
from regress.solvers.lasso.fit import method_for
from regress.solvers.lasso.knots import knots as find_knots
from regress.solvers.lasso.knots import require_linear
from regress.solvers.lasso.polish import GAP, polish, warn_unless_converged
from regress.solvers.lasso.refine import refine
from regress.solvers.lasso.walk import Points, Walk
from regress.solvers.lasso.working_set import WorkingSet
from regress.solvers.reduced import Reduced, from_summary
from regress.solvers.squares import Squares

_MOST_DECOMPOSED = 128  # columns at a tie, for the sake of one point's error bound
_MOST_FOR_KNOTS = 2000
_UNKNOWN_VIF = 1e6  # stands in where no Gram matrix tells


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

    By default there are 100, falling from where every coefficient is zero to a thousandth of that; a whole
    number asks for that many. With `knots`, they are the penalties at which a variable enters or leaves, down
    to 0, and the path is linear between them. Every row has a certificate, with a relative duality gap below
    1e-10.
    """
    if knots and alphas is not None:
        raise InputError("the knots are found from the data: leave out alphas, or knots")
    alphas = penalties_or_count(alphas)
    data = prepare(
        X, y, weights=weights, intercept=intercept, degree=degree, standardize=standardize, sparse=True
    )
    squares = Squares(data)
    if not knots:
        return _path(squares.reduced(), alphas, "lasso")
    if data.sparse is not None and data.design.size > _MOST_FOR_KNOTS:
        raise InputError(
            f"knots of a sparse X need at most {_MOST_FOR_KNOTS:,} terms: ask for alphas instead"
        )
    problem = squares.reduced() if data.sparse is None else from_summary(data, squares.summary)
    walk = Walk(problem)
    points, covered = find_knots(walk)
    coefs, intercepts, certificates = _finished(walk, points, covered)
    require_linear(walk, points.alphas, coefs)
    return Path(
        coefs, intercepts, data.design, "lasso", problem.rows, points.alphas, tuple(certificates), True
    )


@on_own_threads
def elastic_net_path(
    X: Any,
    y: Any = None,
    alphas: Any = None,
    l1_ratio: float = 0.5,
    *,
    intercept: bool = True,
    weights: Any = None,
    degree: int = 1,
    standardize: bool = False,
) -> Path:
    """The `elastic_net` fit for each of `alphas`, which are as for `lasso_path`."""
    alphas, l1_ratio = penalties_or_count(alphas), share(l1_ratio, "l1_ratio")
    data = prepare(
        X, y, weights=weights, intercept=intercept, degree=degree, standardize=standardize, sparse=True
    )
    return _path(Squares(data).reduced(), alphas, "elastic_net", l1_ratio)


class _Rows(NamedTuple):
    coefs: Array
    intercepts: Array
    certificates: list[Certificate]


def _path(problem: Reduced, given: Array | int, solver: str, l1_ratio: float | None = None) -> Path:
    method = method_for(problem, 1.0 if l1_ratio is None else l1_ratio)
    alphas = method.default_alphas(given) if isinstance(given, int) else given
    order = np.argsort(-alphas, kind="stable")
    if isinstance(method, Walk):
        points = method.along(alphas[order])
        coefs, intercepts, certificates = _finished(method, points, points.W != 0)
    else:
        coefs, intercepts, certificates = _by_working_sets(method, alphas[order])
    if (order[1:] < order[:-1]).any():
        back = np.argsort(order)
        coefs, intercepts, certificates = coefs[back], intercepts[back], [certificates[i] for i in back]
    if problem.weighted and not all(certificate.unique for certificate in certificates):
        require_rank(problem.data, problem.summary)
    design = problem.data.design
    return Path(
        coefs, intercepts, design, solver, problem.rows, alphas, tuple(certificates), l1_ratio=l1_ratio
    )


def _by_working_sets(method: WorkingSet, alphas: Array) -> _Rows:
    problem, count = method.problem, len(alphas)
    coefs, intercepts, polished = np.zeros((count, len(method.w))), np.zeros(count), np.zeros(count, bool)
    W, penalties, damping = method.sweep(alphas)
    certificates = [] if method.tall is None else method.tall.certificates(W, penalties, damping)
    done = len(certificates)
    coefs[:done] = W[:done] * problem.units
    intercepts[:done] = problem.intercepts(coefs[:done])
    if done:
        method.stand_at(W[done - 1], float(alphas[done - 1]))
    for i, alpha in enumerate(alphas[done:].tolist(), done):
        method.to(alpha)
        if certificate := finish.certify(method):
            coefs[i] = method.w * problem.units
            intercepts[i] = problem.intercepts(coefs[i])
        else:
            coefs[i], intercepts[i], _, _, certificate, _ = finish.polished(method)
            polished[i] = True
            warn_unless_converged(certificate, alpha)
        certificates.append(certificate)
    W, used = coefs / problem.units, np.flatnonzero(coefs.any(axis=0))
    # Along a support, the inverse Hessian is within both the inverse Gram matrix and that of the ridge.
    inflation = _UNKNOWN_VIF if method.tall is None else problem.inflation[used]
    with np.errstate(divide="ignore", over="ignore"):
        bounds = np.minimum(inflation, 1 / method.roots_at(alphas, used) ** 2)
    traces = np.where(W[:, used] != 0, bounds, 0.0).sum(axis=1)
    traces[polished | [not certificate.unique for certificate in certificates]] = 0.0
    refined = refine(method, alphas, W, traces, coefs)
    intercepts[refined] = problem.intercepts(coefs[refined])
    return _Rows(coefs, intercepts, certificates)


def _finished(walk: Walk, points: Points, covered: Mask) -> _Rows:
    """Certifies and refines the points, and solves again, exactly, at each that has no certificate."""
    problem = walk.problem
    coefs = points.W * problem.units
    certificates = _certify(walk, points, covered, coefs)
    refine(walk, points.alphas, points.W, points.traces, coefs)
    intercepts = problem.intercepts(coefs)

    # Backwards from where the walk stands: of several solutions at alpha = 0, only that one ends the path.
    for i in reversed([i for i, certificate in enumerate(certificates) if certificate is None]):
        alpha = float(points.alphas[i])
        if i < len(certificates) - 1 or walk.alpha > alpha:
            walk.to(alpha)
        coefs[i], intercepts[i], _, _, certificate, _ = polish(walk, alpha)
        warn_unless_converged(certificate, alpha)
        certificates[i] = certificate
    return _Rows(coefs, intercepts, cast("list[Certificate]", certificates))


def _certify(walk: Walk, points: Points, covered: Mask, coefs: Array) -> list[Certificate | None]:
    """Certificates from the reduced problem alone; None where its rounding could hide too large a gap."""
    problem = walk.problem
    size = 1 + np.abs(points.W).sum(axis=1, keepdims=True)
    # Most columns of wide data are never near their penalty, and need no further work.
    closest = _closest(points.correlations, points.alphas, walk.prices)
    near = (closest > -1e-6 * size.max()) | covered.any(axis=0)
    columns = (near & (problem.live > 0)).nonzero()[0]
    clearance = -closest[~near & (problem.live > 0)].max(initial=-np.inf)
    W, correlations = points.W[:, columns], points.correlations[:, columns]
    penalty = walk.penalties(points.alphas, columns)

    noise = 4 * EPS * size
    rss = (np.sqrt(points.squares) + noise[:, 0]) ** 2 + problem.rest
    gaps = scaled_gaps(W, correlations, penalty, rss, noise)
    doubt = problem.rounding * (size + 2 * penalty)
    excess = (
        np.where(W != 0, np.abs(correlations - penalty * np.sign(W)), np.abs(correlations) - penalty) + doubt
    )
    distance = distances(problem, columns, W, excess, points.traces, covered[:, columns], _MOST_DECOMPOSED)
    apart = distance.fit + 3 * problem.rounding * size[:, 0] < clearance
    bounds = np.where(apart, relative(distance.coef, coefs[:, columns]), math.inf)
    return [
        Certificate(bound, "active set", unique=unique, duality_gap=gap) if gap < GAP / 8 else None
        for bound, unique, gap in zip(bounds.tolist(), distance.unique.tolist(), gaps.tolist(), strict=True)
    ]


@njit("matrix, vector, vector", error_model="numpy")
def _closest(correlations: Array, alphas: Array, prices: Array) -> Array:
    """The largest |correlation| − penalty of each column."""
    closest = np.full(len(prices), -np.inf)
    for k in range(len(alphas)):
        for j in each(len(prices)):
            excess = np.abs(correlations[k, j]) - np.minimum(alphas[k] * prices[j], LARGEST_PENALTY)
            closest[j] = np.maximum(closest[j], excess)
    return closest
