"""What a judge does, and the measures that judges share.

Every measure is an error divided by what rounding explains, so an answer passes at 1 or less.
"""

import math
from abc import ABC, abstractmethod

import numpy as np

from regress.verify.claims import Claims
from regress.verify.problems.problem import Array


class Judge(ABC):
    """Holds the exact answer to one problem, and measures other answers against it."""

    condition: float
    shape: tuple[int, ...]  # of an answer
    singular = False
    dependent = False  # singular in any units

    @property
    @abstractmethod
    def fair(self) -> bool:
        """The problem is within the claims, and sound solvers cannot disagree about it."""

    @property
    @abstractmethod
    def expected(self) -> Array | None: ...

    @abstractmethod
    def measure(self, grade: str, answer: Array) -> tuple[str, float]:
        """What is measured at this grade, and its ratio to what is allowed."""

    def excuses(self, grade: str) -> bool:
        """At this grade the problem is so hard that a warning or a refusal passes."""
        return False

    def slack(self) -> float:
        """How far from `expected` a passing answer can lie."""
        return math.inf

    def excess_penalty(self, answer: Array) -> float | None:
        """How much more than alpha would make the answer right, if any amount would."""
        return None


def norm(values: Array) -> float:
    return math.hypot(*np.ravel(values))


def ratio(error: float, allowed: float) -> float:
    if math.isnan(error):
        return math.inf
    if error <= 0:
        return 0.0
    return error / allowed if allowed > 0 else math.inf


def spectrum(A: Array) -> Array:
    """Singular values over the largest, with a zero for each column beyond the rows."""
    values = np.linalg.svd(A, compute_uv=False)
    return np.concatenate([values / (values[0] or 1.0), np.zeros(A.shape[1] - len(values))])


def condition_number(A: Array) -> float:
    return ratio(1.0, float(spectrum(A)[-1]))


def hopeless(condition: float, claims: Claims, n: int, d: int) -> bool:
    """Whether giving up is reasonable: solvers draw that line anywhere from 1e12 on."""
    return bool(condition >= min(0.5 / claims.cutoff(n, d), claims.eps**-0.75))


def design_condition(X: Array) -> float:
    """The condition number of X, or of Xᵀ if X is wide."""
    return condition_number(np.asarray(X.T if len(X) < X.shape[1] else X, np.float64))


def multiple(pull: Array, direction: Array, usual: float = 0.0) -> float | None:
    """The t for which `pull` is (usual + t)·direction, if there is one."""
    factor = float(pull @ direction / (direction @ direction))
    fits = norm(pull - factor * direction) < 0.02 * abs(factor - usual) * norm(direction)
    return factor - usual if fits else None
