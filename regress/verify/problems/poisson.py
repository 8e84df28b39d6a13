"""Poisson regression with a ridge penalty. y holds counts, and not all are zero."""

from typing import Any

import numpy as np

from regress.verify.problems.call import Call
from regress.verify.problems.glm import Glm
from regress.verify.problems.model import Model
from regress.verify.problems.problem import Array, Problem


def _log_mean(model: Any, X: Array) -> Array:
    return np.asarray(np.log(model.predict(X)))


class Poisson(Glm):
    name = "poisson"
    call = Call(("X", "y", "alpha"), link=_log_mean)
    model = Model("sum({s}(exp(X*w) - y.*(X*w)))/{n} + alpha/2*norm2({p}w)^2")
    strengths = (1.0, 1.0, 0.0, 0.5, 2.0)
    summed = False

    def cumulants(self, z: Array) -> tuple[Array, Array, Array]:
        mean = np.exp(z)
        return mean, mean, mean

    def sample(self, numbers: np.random.Generator, z: Array) -> Array:
        y = np.asarray(numbers.poisson(np.exp(np.minimum(z, 2 * z.std() + 1))))
        y[0] += not y.any()
        return y

    def valid(self, problem: Problem) -> bool:
        y = problem.y
        counted = y if problem.weights is None else y * problem.weights
        return bool(super().valid(problem) and counted.any() and (y == abs(np.round(y))).all())


KIND = Poisson()
