"""The solution of any derived objective, as a kind of problem."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from derivations.terms import nodes as e
from derivations.terms.traversal import walk
from regress.errors import InputError
from regress.verify.claims import Claims
from regress.verify.problems.call import Call
from regress.verify.problems.kind import Ask, Cure, Kind, factor_text
from regress.verify.problems.problem import Array, Problem
from regress.verify.problems.recipe import Recipe
from regress.verify.problems.sources import Seeded, Source
from regress.verify.problems.stationarity import SADDLE, Condition, Stationarity

HALVINGS = 12


def script_of(derivation: Any) -> tuple[list[str], str]:
    return ["from derivations import derive, standard", f"objective = {derivation.call}"], "problem=objective"


class Derived(Kind):
    """With `any_point`, every stationary point in the variable's range passes."""

    name = "its objective"
    attempts = 12

    def __init__(self, derivation: Any, any_point: bool = False) -> None:
        self._derivation, self.rule = derivation, Condition(derivation.formulas)
        given = self.rule.given
        given.require_sizes()
        self.call, self.axes = Call(tuple(given.symbols), by_name=True), given.axes
        self.examples = 300 if given.linear else 100
        # An objective that has only maxima, as a likelihood does, is there to be maximised.
        senses = [-1] if derivation.extremum == "maximum" else [1, -1]
        if any_point:
            senses = [0]
        # Problems on which even Newton's method without a line search converges are fair to any solver.
        for self.sense, self.halvings in product(senses, (0, HALVINGS)):
            if not any_point and not self.halvings:
                self._refuse_a_constraint()
            if self._finds_problems():
                return
        raise InputError(
            "no inputs were found on which this objective has a stationary point, so a solver cannot be "
            "judged; declare what it assumes with positive=, symmetric= or spd="
        )

    def _samples(self, count: int) -> Iterator[Problem]:
        source = Seeded()
        return (self.draw(source, Recipe()) for _ in range(count))

    def _finds_problems(self) -> bool:
        fair, enough = 0, 3 if self.halvings else 8
        for problem in self._samples(60):
            fair += self.judge(problem, Claims()).fair
            if fair == enough:
                return True
        return False

    def _refuse_a_constraint(self) -> None:
        if any(Stationarity(self.rule, self.sense, HALVINGS, p, Claims()).escapes for p in self._samples(12)):
            raise InputError(
                f"the range declared for {self.rule.variable.name} is a constraint: on some inputs the "
                "objective's optimum lies outside it, and there is none inside to judge a solver by. "
                "Drop the declaration, or for least squares over w ≥ 0 use problem='nnls'"
            )

    def draw(self, source: Source, recipe: Recipe) -> Problem:
        return self.rule.given.draw(source, recipe)

    def judge(self, problem: Problem, claims: Claims) -> Stationarity:
        return Stationarity(self.rule, self.sense, self.halvings, problem, claims)

    def script(self) -> tuple[list[str], str]:
        return script_of(self._derivation)

    def large(self, plain: Recipe) -> list[Recipe]:
        if any(isinstance(x, e.Inverse | e.Det) for x in walk(self.rule.objective)):
            return []  # costly in rationals
        return [replace(plain, shape=shape) for shape in ((35, 3), (67, 2))]

    def slips(self, problems: list[Problem], claims: Claims, ask: Ask) -> Iterator[str]:
        """Looks for one factor on one of the objective's scalars that makes every answer right."""
        from scipy.optimize import minimize_scalar

        answers = {problem: np.asarray(ask(problem)) for problem in problems}

        def residual(power: float, name: str, problem: Problem) -> float:
            changed = problem.changed(**{name: problem.values[name] * 2**power})
            return min(self.judge(changed, claims).measure("stable", answers[problem])[1], 1e120)

        for wrong, name in product(problems, (name for name, axes in self.axes.items() if not axes)):
            if residual(0.0, name, wrong) <= 1:
                continue
            best = minimize_scalar(
                residual, bounds=(-4, 4), args=(name, wrong), method="bounded", options={"xatol": 1e-7}
            ).x
            if all(residual(best, name, p) <= max(1.0, 1e-3 * residual(0.0, name, p)) for p in problems):
                yield f"{name} is scaled by {factor_text(2**best - 1)}"

    def cures(self, problem: Problem, claims: Claims, answer: Array | None) -> Iterator[Cure]:
        if answer is not None and self.judge(problem, claims).measure("stable", answer)[0] == SADDLE:
            other, wanted = ("maximum", "minimum") if self.sense > 0 else ("minimum", "maximum")
            yield f"the gradient is zero, but this is a saddle or a {other}, not a {wanted}", []
