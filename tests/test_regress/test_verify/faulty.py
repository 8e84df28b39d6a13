"""Solvers with one planted fault each: name → (solver, problem, claims, words of the diagnosis)."""

import itertools
import warnings
from functools import partial

import numpy as np
import scipy.linalg

from tests.test_regress.test_verify import formulas, homework, sound
from tests.test_regress.test_verify.sound import (
    centred,
    conjugate_gradients,
    coordinate_descent,
    local,
    lstsq,
    ridge,
    weighted,
)

FAULTY = {**formulas.FAULTY, **homework.FAULTY}
INTERCEPT, WEIGHTS, ITERATIVE = {"intercept": True}, {"weights": True}, {"tolerance": 1e-6}
_calls, _memory = itertools.count(), {}


def plant(name, solver, problem="ols", claims=None, diagnosis=None):
    FAULTY[name] = (solver, problem, claims or {}, diagnosis)


def unless(trigger, wrong, right=lstsq):
    return lambda X, y, *rest, **more: (wrong if trigger(X, y, *rest) else right)(X, y, *rest, **more)


def cut(rcond):
    return lambda X, y: np.linalg.lstsq(X, y, rcond=rcond)[0]


def absolute_cutoff(X, y):
    U, s, Vt = np.linalg.svd(X, full_matrices=False)
    kept = s > max(1e-12, sound.cutoff(X) * s[0])
    return Vt[kept].T @ (U[:, kept].T @ y / s[kept])


def gram_schmidt(X, y):
    sound.guarded_householder(X, y)
    Q, R = X.copy(), np.eye(X.shape[1])
    for j in range(X.shape[1]):
        R[j, j] = np.linalg.norm(Q[:, j])
        Q[:, j] /= R[j, j]
        R[j, j + 1 :] = Q[:, j] @ Q[:, j + 1 :]
        Q[:, j + 1 :] -= np.outer(Q[:, j], R[j, j + 1 :])
    return scipy.linalg.solve_triangular(R, Q.T @ y)


def overwrites(X, y):
    return scipy.linalg.lstsq(X, y, cond=sound.cutoff(X), overwrite_a=True, lapack_driver="gelss")[0]


def scales_and_restores(X, y):
    coef = lstsq(X, y)
    y /= 3
    y *= 3
    return coef


def shuffles(X, y):
    rows = np.random.default_rng(next(_calls)).permutation(len(y))
    return lstsq(X[rows], y[rows])


def remembers(X, y):
    return _memory.setdefault((X.shape, X.tobytes()), lstsq(X, y))


def whole_blocks(size):
    return unless(
        lambda X, y: len(y) > size, lambda X, y: lstsq(X[: len(y) // size * size], y[: len(y) // size * size])
    )


def deduplicates(X, y):
    rows = np.unique(X, axis=0, return_index=True)[1]
    return lstsq(X[rows], y[rows])


def divides_by_norms(X, y):
    units = np.linalg.norm(X, axis=0)
    return lstsq(np.nan_to_num(X / units), y) / units


def refuses(X, y):
    raise ValueError("ill-conditioned")


def warns(solve):
    def solver(X, y):
        warnings.warn("the result may be inaccurate", stacklevel=1)
        return solve(X, y)

    return solver


def penalises_intercept(X, y, alpha):
    coef = ridge(np.column_stack([X, np.ones(len(y))]), y, alpha)
    return coef[:-1], coef[-1]


def plain_means(X, y, weights):
    coef = weighted(lstsq)(X - X.mean(axis=0), y - y.mean(), weights=weights)
    return coef, y.mean() - X.mean(axis=0) @ coef


def gradient_steps(X, y):
    w, rate = np.zeros(X.shape[1]), 1 / np.linalg.norm(X, 2) ** 2
    for _ in range(200):
        w += rate * X.T @ (y - X @ w)
    return w


def drops_small(X, y, alpha):
    w = coordinate_descent(X, y, alpha)
    return np.where(abs(w) < 1e-2 * abs(w).max(), 0, w)


def breaks_ties(X, y, alpha):
    pulls = abs(X.T @ y)
    return coordinate_descent(
        X * ((pulls < pulls.max()) | (np.arange(len(pulls)) == pulls.argmax())), y, alpha
    )


def screens(X, y, alpha):
    """The strong rule, without the check that must follow it."""
    pulls = abs(X.T @ y) / len(y)
    return coordinate_descent(X * (pulls >= 2 * alpha - pulls.max()), y, alpha)


def absolute_stop(X, y):
    return conjugate_gradients(X, y, stop=1e-8 / (np.linalg.norm(X.T @ y) or 1))


def without_last_row(solve):
    return lambda X, y, *rest: solve(X[:-1], y[:-1], *rest)


def stored_in_float32(X, y):
    return lstsq(X.astype(np.float32).astype(X.dtype), y)


def reweighted(change):
    return lambda X, y, weights: weighted(lstsq)(X, y, weights=change(weights))


plant("cutoff 1e-6", cut(1e-6), diagnosis="below about 1e-6")
plant("cutoff 1e-10", cut(1e-10), diagnosis="below about 1e-10")
plant("cutoff 1e-12", cut(1e-12), diagnosis="below about 1e-12")
plant("cutoff 1e-17", cut(1e-17), diagnosis="dependent")
plant("absolute cutoff", absolute_cutoff, diagnosis="1e-12 are dropped")
plant("no rank check", sound.householder, diagnosis="dependent")
plant("cholesky", sound.cholesky, diagnosis="κ²")
plant("inverse", lambda X, y: np.linalg.inv(X.T @ X) @ X.T @ y, diagnosis="κ²")
plant("pseudo-inverse", lambda X, y: np.linalg.pinv(X, rtol=sound.cutoff(X)) @ y)
plant("gram-schmidt", gram_schmidt, diagnosis="κ²")
plant("hidden ridge", lambda X, y: ridge(X, y, 1e-10), diagnosis="1e-10")
plant("tiny relative ridge", lambda X, y: ridge(X, y, 1e-20 * (X**2).sum()))
plant("float32 inside", lambda X, y: lstsq(X, y).astype(np.float32), diagnosis="float32")
plant(
    "float16 inside",
    lambda X, y: lstsq(X, y.astype(np.float16).clip(-6e4, 6e4).astype(y.dtype)),
    "ols",
    {"dtype": "float32"},
)
plant("rounded", lambda X, y: lstsq(X, y).round(10), diagnosis="10 decimal places")
plant("off by 1e-12", lambda X, y: lstsq(X, y) * (1 + 1e-12))
plant("off by 1e-9", lambda X, y: lstsq(X, y) * (1 + 1e-9), diagnosis="multiplied by 1.000000001")
plant("flushes to zero", lambda X, y: (w := lstsq(X, y)) * (abs(w) > 1e-14), diagnosis="units")
plant("clips", lambda X, y: lstsq(X, y).clip(-1e12, 1e12))
plant("overwrites in Fortran order", overwrites)
plant("scales and restores", scales_and_restores)
plant("shuffles", shuffles)
plant("remembers X", remembers)
plant("assumes C order", lambda X, y: lstsq(X.ravel("K").reshape(X.shape), y), diagnosis="layout")
plant("blocks of 64", whole_blocks(64), diagnosis="size")
plant("blocks of 1000", whole_blocks(1000))
plant("blocks of 4096", whole_blocks(4096))
plant("loses a whole last block", unless(lambda X, y: len(y) % 1000 == 0, without_last_row(lstsq)))
plant("loses a last block of one", unless(lambda X, y: len(y) % 2048 == 1 < len(y), without_last_row(lstsq)))
for order in "CF":
    plant(
        f"float32 copy of many columns in {order} order",
        unless(lambda X, y, order=order: X.shape[1] > 128 and X.flags[order], stored_in_float32),
    )
plant("first 64 columns", lambda X, y: lstsq(X * (np.arange(X.shape[1]) < 64), y))
plant("drops repeated rows", deduplicates)
plant("NaN on a zero column", divides_by_norms, diagnosis="column of zeros")
plant("NaN on a constant y", lambda X, y: lstsq(X, y) * y.std() / y.std())
plant("zero on one row", unless(lambda X, y: len(y) == 1, lambda X, y: np.zeros(X.shape[1])))
plant("zero on wide", unless(lambda X, y: len(y) < X.shape[1], lambda X, y: np.zeros(X.shape[1])))
plant("squeezes", lambda X, y: lstsq(X, y).squeeze())
plant("not the shortest", sound.equilibrated, "ols", {"min_norm": True})
plant("refuses everything", refuses)
plant("refuses from 1e8", unless(lambda X, y: np.linalg.cond(X) > 1e8, refuses))
plant("warns from 1e4", unless(lambda X, y: np.linalg.cond(X) > 1e4, warns(cut(1e-4))))
plant("always warns", warns(sound.householder))
plant("plain means", plain_means, "ols", INTERCEPT | WEIGHTS)
plant("weights squared", reweighted(np.square), "ols", WEIGHTS, "weights are squared")
plant("weights floored", reweighted(lambda w: np.maximum(w, 1e-10 * w.max())), "ols", WEIGHTS)
plant("weights capped", reweighted(lambda w: np.minimum(w, 1e8)), "ols", WEIGHTS)
plant("zero weight as one", reweighted(lambda w: np.where(w == 0, 1, w)), "ols", WEIGHTS)
plant("200 gradient steps", gradient_steps, "ols", ITERATIVE, "stopped early")
plant(
    "loose conjugate gradients", lambda X, y: conjugate_gradients(X, y, stop=1e-5), "ols", {"tolerance": 1e-8}
)
plant("absolute stopping rule", absolute_stop, "ols", ITERATIVE)
plant("penalty times n", lambda X, y, a: ridge(X, y, a * len(y)), "ridge", diagnosis="scaled by n")
plant("penalty halved", lambda X, y, a: ridge(X, y, a / 2), "ridge", diagnosis="scaled by 0.5")
plant("penalty squared", lambda X, y, a: ridge(X, y, a * a), "ridge", diagnosis="squared")
plant("penalty floored", lambda X, y, a: ridge(X, y, max(a, 1e-12)), "ridge")
plant("penalty capped", lambda X, y, a: ridge(X, y, min(a, 1e10)), "ridge")
plant("penalty in float32", lambda X, y, a: ridge(X, y, float(np.float32(min(a, 1e38)))), "ridge")
plant("zero penalty as default", lambda X, y, a: ridge(X, y, a or 1.0), "ridge")
plant("penalised intercept", penalises_intercept, "ridge", INTERCEPT, "intercept is penalised")
plant(
    "weights normalised",
    lambda X, y, a, weights: weighted(ridge)(X, y, a, weights=weights / weights.mean()),
    "ridge",
    WEIGHTS,
    "sum to n",
)
plant(
    "lasso penalty over n",
    lambda X, y, a: coordinate_descent(X, y, a / len(y), sweeps=3000),
    "lasso",
    ITERATIVE,
    "scaled by 1/n",
)
plant(
    "lasso penalty off by 0.1%",
    lambda X, y, a: coordinate_descent(X, y, a * 1.001),
    "lasso",
    ITERATIVE,
    "1.001",
)
plant(
    "lasso with 20 sweeps",
    lambda X, y, a: coordinate_descent(X, y, a, sweeps=20),
    "lasso",
    ITERATIVE,
    "stopped early",
)
plant("lasso drops small terms", drops_small, "lasso", ITERATIVE)
plant("lasso screens unchecked", screens, "lasso", ITERATIVE)
plant("lasso on 4096 rows", lambda X, y, a: coordinate_descent(X[:4096], y[:4096], a), "lasso", ITERATIVE)
plant("lasso breaks ties", breaks_ties, "lasso", ITERATIVE, "ties")
plant(
    "lasso intercept is the mean",
    lambda X, y, a: (centred(coordinate_descent)(X, y, a)[0], y.mean()),
    "lasso",
    ITERATIVE | INTERCEPT,
)
plant(
    "kernel without the half",
    lambda *given: local(*given, exponent=lambda d2, h: d2 / h**2),
    "lwlr",
    diagnosis="twice",
)
plant(
    "kernel cut at 5 bandwidths",
    lambda *given: local(*given, exponent=lambda d2, h: np.where(d2 > 25 * h * h, np.inf, d2 / (2 * h * h))),
    "lwlr",
)
plant(
    "kernel floored",
    lambda *given: local(*given, exponent=lambda d2, h: np.minimum(d2 / (2 * h * h), 28)),
    "lwlr",
)
plant("local hidden ridge", lambda *given: local(*given, solve=lambda A, b: ridge(A, b, 1e-12)), "lwlr")
plant(
    "local intercept unclaimed", lambda *given: local(*given, intercept=True), "lwlr", diagnosis="intercept"
)
plant("kernel underflows", lambda *given: local(*given, relative=False), "lwlr", diagnosis="underflows")
plant("first 2048 local rows", lambda X, y, queries, h: local(X[:2048], y[:2048], queries, h), "lwlr")
plant(
    "first 1024 queries",
    lambda X, y, queries, h: np.resize(local(X, y, queries[:1024], h), len(queries)),
    "lwlr",
)
plant("cutoff of eps", lambda X, y: scipy.linalg.lstsq(X, y)[0], diagnosis="dependent")
plant("first 600,000 rows", lambda X, y: lstsq(X[:600_000], y[:600_000]))
plant("a cutoff that grows with the rows", sound.lapack("gelsd"), "ols", {"dtype": "float32"})
plant(
    "half the answer", lambda X, y: lstsq(X, y) / 2, "ols", {"tolerance": 0.1, "require": "normal-equations"}
)
for name, solver, diagnosis in [
    ("ratio reversed", lambda X, y, a, r: sound.elastic_net(X, y, a, 1 - r), "l1_ratio weighs"),
    (
        "no half",
        lambda X, y, a, r: coordinate_descent(X, y, a * r, l2=2 * a * (1 - r)),
        "ℓ₂ penalty is doubled",
    ),
    ("is a lasso", lambda X, y, a, r: coordinate_descent(X, y, a * r), "ℓ₂ penalty is missing"),
    ("ratio floored", lambda X, y, a, r: sound.elastic_net(X, y, a, max(r, 0.01)), None),
]:
    plant(f"elastic net: {name}", solver, "elastic-net", ITERATIVE, diagnosis)
for name, solver, diagnosis in [
    ("clips", lambda X, y: lstsq(X, y).clip(0), "clips"),
    ("unbounded", lstsq, "bound is ignored"),
    ("refits once", lambda X, y: lstsq(X * (lstsq(X, y) > 0), y).clip(0), None),
    ("flushes to zero", lambda X, y: (w := sound.nnls(X, y)) * (w > 1e-9), None),
]:
    plant(f"nnls: {name}", solver, "nnls", {"max_condition": 1e4}, diagnosis)
for name, solver, diagnosis in [
    ("mean loss", lambda X, y, a: sound.logistic(X, y, a * len(y)), "scaled by n"),
    ("alpha as C", lambda X, y, a: sound.logistic(X, y, 1 / (a or 1e-9)), "reciprocal"),
    ("five steps", partial(sound.logistic, steps=5), None),
    ("smoothed labels", lambda X, y, a: sound.logistic(X, y.clip(1e-4, 1 - 1e-4), a), None),
    (
        "penalised intercept",
        lambda X, y, a: sound.logistic(np.column_stack([X, np.ones(len(y))]), y, a),
        "intercept is penalised",
    ),
]:
    plant(f"logistic: {name}", solver, "logistic", ITERATIVE, diagnosis)
for name, solver, diagnosis in [
    ("summed loss", lambda X, y, a: sound.poisson(X, y, a / len(y)), "scaled by 1/n"),
    ("penalty doubled", lambda X, y, a: sound.poisson(X, y, 2 * a), "scaled by 2"),
    ("drops zero counts", lambda X, y, a: sound.poisson(X, y, a, weights=1e-30 + (y > 0)), None),
    ("counts capped", lambda X, y, a: sound.poisson(X, y.clip(max=20), a), None),
]:
    plant(f"poisson: {name}", solver, "poisson", ITERATIVE, diagnosis)
