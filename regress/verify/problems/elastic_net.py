"""The elastic net, with scikit-learn's objective."""

from typing import Any

import numpy as np

from regress.verify.claims import Claims
from regress.verify.problems import oracle
from regress.verify.problems.call import Call
from regress.verify.problems.kind import Misreading
from regress.verify.problems.kkt import Kkt, total_weight
from regress.verify.problems.lasso import Lasso
from regress.verify.problems.measures import Judge
from regress.verify.problems.model import Model
from regress.verify.problems.problem import Array, Problem
from regress.verify.problems.recipe import Recipe
from regress.verify.problems.sources import Source, pick

MODEL = Model(
    "sum({s}(y - X*w).^2)/(2*{n}) + alpha*l1_ratio*norm1({p}w) + alpha*(1 - l1_ratio)/2*norm2({p}w)^2"
)


class _Judge(Kkt):
    def pulls(self, answer: Array) -> oracle.Matrix:
        return -MODEL.gradient(self.problem, answer, np.zeros(len(answer))) * total_weight(self.problem)

    def excess_penalty(self, answer: Array) -> None:
        return None  # there are two penalties; the misreadings try each


def _with_penalties(problem: Problem, l1: float, l2: float) -> Problem:
    """With the ℓ₁ and the ℓ₂ penalty multiplied by these factors."""
    l1, l2 = l1 * problem.l1_ratio, l2 * (1 - problem.l1_ratio)
    return problem.changed(alpha=problem.alpha * (l1 + l2), l1_ratio=l1 / (l1 + l2 or 1.0))


class ElasticNet(Lasso):
    name = "elastic-net"
    call = Call(("X", "y", "alpha", "l1_ratio"))
    model = MODEL
    examples = 600

    def judge(self, problem: Problem, claims: Claims) -> Judge:
        alpha, share = (
            oracle.rational(problem.alpha) * total_weight(problem),
            oracle.rational(problem.l1_ratio),
        )
        return _Judge(problem, claims, alpha * share, alpha * (1 - share))

    def valid(self, problem: Problem) -> bool:
        return super().valid(problem) and 0 <= problem.l1_ratio <= 1

    def settings(self, source: Source, X: Array, y: Array, weights: Array, recipe: Recipe) -> dict[str, Any]:
        share = recipe.l1_ratio
        if share is None:
            extremes = () if recipe.classroom else (1.0, 0.99, 0.01, 0.0)
            share = 0.75 if recipe.moderate else pick(source, (0.5, 0.25, 0.75, 0.9, 0.1, 0.3, *extremes))
        return {**super().settings(source, X, y, weights, recipe), "l1_ratio": share}

    def in_units(self, problem: Problem, x: float, y: float) -> Problem:
        return _with_penalties(problem, 1 / (x * y), 1 / x**2).changed(X=problem.X / x, y=problem.y / y)

    def misreadings(self) -> dict[str, Misreading]:
        def scaled(l1: float, l2: float) -> Misreading:
            return lambda problem, claims: self.exact(_with_penalties(problem, l1, l2), claims)

        found = super().misreadings()
        found["l1_ratio weighs the ℓ₂ penalty, not the ℓ₁"] = self.misread(
            "l1_ratio", lambda p: 1 - p.l1_ratio
        )
        for words, factor in {"missing": 0.0, "halved": 0.5, "doubled": 2.0}.items():
            found[f"the ℓ₁ penalty is {words}"] = scaled(factor, 1.0)
            found[f"the ℓ₂ penalty is {words}"] = scaled(1.0, factor)
            found[f"both penalties are {words}"] = scaled(factor, factor)
        return found


KIND = ElasticNet()
