"""Least squares in rational arithmetic, and hard problems to hold the solvers against it."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from flint import fmpq, fmpq_mat


def _q(value):
    return fmpq(*float(value).as_integer_ratio())


def exact(X, y, alpha=0.0, weights=None, intercept=True, degree=1, linear=None):
    """(intercept, *coef) as Fractions, the shortest if there are several, and whether it is the only one."""
    rows = [[_q(x) ** k for x in row for k in range(1, degree + 1)] for row in np.reshape(X, (len(y), -1))]
    n, d = len(rows), len(rows[0])
    w = [_q(v) for v in (np.ones(n) if weights is None else weights)]
    rows = [[*row, _q(target)] for row, target in zip(rows, y, strict=True)]
    means = [fmpq(0)] * (d + 1)
    if intercept:
        means = (fmpq_mat([w]) * fmpq_mat(rows) / sum(w)).entries()
    rows = [[x - mean for x, mean in zip(row, means, strict=True)] for row in rows]
    weighted = fmpq_mat([[v * x for x in row] for v, row in zip(w, rows, strict=True)])
    G = (weighted.transpose() * fmpq_mat(rows)).tolist()
    H = fmpq_mat([[G[i][j] + (_q(alpha) if i == j else 0) for j in range(d)] for i in range(d)])
    g = fmpq_mat([[G[i][d] - (0 if linear is None else _q(linear[i]))] for i in range(d)])
    echelon, rank = H.rref()
    if rank == d:
        coef = H.solve(g).entries()
    elif rank:
        B = fmpq_mat(echelon.tolist()[:rank])  # spans the row space, where the shortest solution lies
        coef = (B.transpose() * (B * H * B.transpose()).solve(B * g)).entries()
    else:
        coef = [fmpq(0)] * d
    b = means[d] - sum(mean * c for mean, c in zip(means[:d], coef, strict=True))
    return [Fraction(int(v.p), int(v.q)) for v in (b, *coef)], rank == d


def relative_error(coef, truth):
    """‖coef − truth‖/‖truth‖, or ‖coef‖ if the truth is zero."""
    distance = sum((Fraction(c) - t) ** 2 for c, t in zip(coef.tolist(), truth, strict=True))
    return float(min(distance / (sum(t * t for t in truth) or 1), 10**300)) ** 0.5


def worst_error(fit, truth, X, y, weights=None):
    """The largest relative error of a coefficient, those that contribute under 1e-8 of ‖y‖ aside."""
    roots = np.ones(len(y)) if weights is None else np.sqrt(weights / np.max(weights))
    terms = fit.design.expand(np.reshape(X, (len(y), -1)).astype(float))[0]
    sizes = np.hypot.reduce(np.column_stack([roots, terms * roots[:, None]]), axis=0, initial=0)
    floor = Fraction(float(np.hypot.reduce(y * roots, initial=0))) / 10**8
    errors = [
        abs(Fraction(float(c)) - t) * Fraction(size) / (max(abs(t) * Fraction(size), floor) or 1)
        for c, t, size in zip([fit.intercept, *fit.coef], truth, sizes.tolist(), strict=True)
    ]
    return float(min(max(errors), 10**300))


@dataclass
class Problem:
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    intercept: bool

    @property
    def options(self):
        return {"weights": self.weights, "intercept": self.intercept}


def hard_problem(
    seed, n, d, condition=1.0, units=0, offset=0.0, residual=1.0, weight_range=None, intercept=True
):
    """Columns of the given condition number, moved by up to `offset` spreads, in units of 10^±units."""
    rng = np.random.default_rng(seed)
    r = min(n, d)
    U, V = np.linalg.qr(rng.normal(size=(n, r)))[0], np.linalg.qr(rng.normal(size=(d, r)))[0]
    X = U * np.geomspace(1, 1 / condition, r) @ V.T
    noise = rng.normal(size=n)
    if rng.random() < 0.5:  # a large residual and small coefficients is the hardest case
        noise -= U @ (U.T @ noise)
    y = X @ rng.normal(size=d) + residual * noise + offset * rng.random() * rng.integers(2)
    X = X + intercept * offset ** rng.random(d) * rng.integers(-1, 2, d)
    X, y = X * 10.0 ** rng.uniform(-units, units, d), y * 10.0 ** rng.uniform(-units, units)
    weights = None
    if weight_range is not None:
        weights = 10.0 ** (rng.uniform(0, weight_range, n) + rng.uniform(-units, units))
    return Problem(X, y, weights, intercept)
