"""Hand-written objectives, gradients and Hessians, as entries of `sound` and `faulty`."""

import numpy as np
from scipy.special import expit

from derivations import derive

RIDGE = derive("norm2(X*w - y)^2/(2*n) + lambda/2*norm2(w)^2", positive=["lambda"])
LOGISTIC = derive("sum(log(1 + exp(X*w))) - y'*X*w + lambda/2*norm2(w)^2", positive=["lambda"])
ENTROPY = derive("-sum(y.*log(sigmoid(X*w)) + (1 - y).*log(1 - sigmoid(X*w)))")
LASSO = derive("norm2(X*w - y)^2/2 + lambda*norm1(w)", positive=["lambda"])
MATRIX = derive("normF(X*B - Y)^2", wrt="B", shapes={"B": ("d", "k"), "Y": ("n", "k")})
FORM = derive("x'*A*x", wrt="x", shapes={"x": ("d",), "A": ("d", "d")})
PRECISION = derive("tr(S*P) - logdet(P)", wrt="P", shapes=dict.fromkeys("SP", ("d", "d")), spd=["S", "P"])


def ridge_gradient(w, X, y, lambda_):
    return X.T @ (X @ w - y) / len(y) + lambda_ * w


def logistic_gradient(w, X, y, lambda_, sigmoid=expit):
    return X.T @ (sigmoid(X @ w) - y) + lambda_ * w


def logistic_hessian(w, X, lambda_):
    p = 1 / (1 + np.exp(-X @ w))
    return X.T @ np.diag(p * (1 - p)) @ X + lambda_ * np.eye(len(w))


def logistic_loss(w, X, y, lambda_, softplus=lambda z: np.logaddexp(0, z)):
    return softplus(X @ w).sum() - y @ X @ w + lambda_ / 2 * w @ w


def differences(w, **others):
    steps = 1e-5 * np.maximum(abs(w), 1) * np.eye(len(w))
    return [(logistic_loss(w + h, **others) - logistic_loss(w - h, **others)) / (2 * h.sum()) for h in steps]


def entropy(w, X, y, floor=0.0):
    p = expit(X @ w)
    return -(y @ np.log(p + floor) + (1 - y) @ np.log(1 - p + floor))


def _part(function, derivation, part, **claims):
    return function, derivation, {"part": part, **claims}


def _with(function, **options):
    return lambda **given: function(**given, **options)


def _gradient(function, derivation, diagnosis=None):
    return *_part(function, derivation, "gradient"), diagnosis


SOUND = {
    "ridge gradient": _part(ridge_gradient, RIDGE, "gradient"),
    "expanded ridge objective": _part(
        lambda w, X, y, lambda_: (w @ X.T @ X @ w - 2 * y @ X @ w + y @ y) / 2 / len(y) + lambda_ / 2 * w @ w,
        RIDGE,
        "objective",
    ),
    "logistic gradient by tanh": _part(
        _with(logistic_gradient, sigmoid=lambda z: (1 + np.tanh(z / 2)) / 2), LOGISTIC, "gradient"
    ),
    "logistic hessian": _part(logistic_hessian, LOGISTIC, "hessian"),
    "logistic loss": _part(logistic_loss, LOGISTIC, "objective"),
    "central differences": _part(differences, LOGISTIC, "gradient", tolerance=1e-5, inputs="classroom"),
    "entropy gradient": _part(lambda w, X, y: X.T @ (expit(X @ w) - y), ENTROPY, "gradient"),
    "a subgradient": _part(
        lambda w, X, y, lambda_: X.T @ (X @ w - y) + lambda_ * np.where(w < 0, -1, 1), LASSO, "gradient"
    ),
    "matrix gradient": _part(lambda B, X, Y: 2 * X.T @ (X @ B - Y), MATRIX, "gradient"),
    "precision gradient": _part(lambda P, S: S - np.linalg.inv(P), PRECISION, "gradient"),
    "poisson gradient": _part(
        lambda w, X, y, alpha: X.T @ (np.exp(X @ w) - y) / len(y) + alpha * w, "poisson", "gradient"
    ),
    "labels as signs": _part(
        lambda w, X, y, alpha: np.logaddexp(0, (1 - 2 * y) * (X @ w)).sum() + alpha / 2 * w @ w,
        "logistic",
        "objective",
    ),
}

FAULTY = {
    "gradient: penalty halved": _gradient(
        lambda w, X, y, lambda_: ridge_gradient(w, X, y, lambda_ / 2), RIDGE, "the λw term is halved"
    ),
    "gradient: mean for sum": _gradient(
        lambda w, X, y, lambda_: X.T @ (expit(X @ w) - y) / len(y) + lambda_ * w,
        LOGISTIC,
        "the sum is divided by n",
    ),
    "gradient: sum for mean": _gradient(
        lambda w, X, y, lambda_: X.T @ (X @ w - y) + lambda_ * w, RIDGE, "the sum is multiplied by n"
    ),
    "gradient: penalty lost": _gradient(
        lambda w, X, y, lambda_: logistic_gradient(w, X, y, 0), LOGISTIC, "the λw term is missing"
    ),
    "gradient: no lambda": _gradient(
        lambda w, X, y, lambda_: ridge_gradient(w, X, y, 1), RIDGE, "the λw term is divided by λ"
    ),
    "gradient: ascent": _gradient(
        lambda **given: -logistic_gradient(**given), LOGISTIC, "the whole gradient has the wrong sign"
    ),
    "gradient: first entry unpenalised": _gradient(
        lambda w, X, y, lambda_: ridge_gradient(w, X, y, lambda_ * (np.arange(len(w)) > 0)),
        RIDGE,
        "the λw term leaves out the first entry",
    ),
    "gradient: sigmoid overflows": _gradient(
        _with(logistic_gradient, sigmoid=lambda z: np.exp(z) / (1 + np.exp(z))), LOGISTIC, "overflows"
    ),
    "gradient: sigmoid clipped": _gradient(
        _with(logistic_gradient, sigmoid=lambda z: expit(z.clip(-15, 15))), LOGISTIC
    ),
    "gradient: assumes symmetry": _gradient(lambda x, A: 2 * A @ x, FORM),
    "gradient: a lost two": _gradient(lambda B, X, Y: X.T @ (X @ B - Y), MATRIX, "whole gradient is halved"),
    "objective: log overflows": (
        *_part(_with(logistic_loss, softplus=lambda z: np.log(1 + np.exp(z))), LOGISTIC, "objective"),
        "overflows",
    ),
    "objective: a floor in the log": (*_part(_with(entropy, floor=1e-15), ENTROPY, "objective"), None),
    "objective: no half": (
        *_part(lambda w, X, y, lambda_: logistic_loss(w, X, y, 2 * lambda_), LOGISTIC, "objective"),
        "term is doubled",
    ),
    "hessian: penalty lost": (
        *_part(lambda w, X, lambda_: logistic_hessian(w, X, 0), LOGISTIC, "hessian"),
        "the λI term is missing",
    ),
    "hessian: penalty on every entry": (
        *_part(lambda w, X, lambda_: logistic_hessian(w, X, 0) + lambda_, LOGISTIC, "hessian"),
        None,
    ),
}
