"""Hypothesis properties: least-squares solvers agree with the exact rational answer, and with each other."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
from hypothesis import given

from regress.verify import strategies
from regress.verify.claims import Claims
from regress.verify.engine.search import leaving_no_files, seeded
from regress.verify.problems.measures import norm
from regress.verify.problems.problem import Array, Problem
from regress.verify.problems.squares import LeastSquares

MAX_CONDITION = 1e4


@dataclass(frozen=True)
class Result:
    name: str
    examples: int
    failure: str | None = None  # what went wrong, with the input

    @property
    def ok(self) -> bool:
        return self.failure is None


@dataclass(frozen=True)
class Method:
    solve: Callable[[Array, Array], Array]
    stops_at: float = 0.0  # the relative error at which an iteration counts as converged

    def __call__(self, problem: Problem) -> Array:
        return np.asarray(self.solve(*problem.arguments().values()))

    def allowed(self, truth: LeastSquares) -> float:
        """Rounding times κ², which is what forming XᵀX costs, plus the stopping error."""
        size = norm(truth.expected) + norm(truth.b) / norm(truth.units)
        return truth.rounding * truth.condition**2 * size + self.stops_at * norm(truth.expected)


def _compare(what: str, first: Array, second: Array, allowed: float) -> None:
    if first.shape != second.shape or not norm(first - second) <= allowed:
        raise AssertionError(
            f"{what}: {first.tolist()} and {second.tolist()} differ by more than {allowed:.1e}"
        )


def _matches_exact(name: str, method: Method, problem: Problem) -> None:
    truth = LeastSquares(problem, Claims())
    _compare(f"{name} and the exact answer", method(problem), truth.expected, method.allowed(truth))


def _match_each_other(methods: Mapping[str, Method], problem: Problem) -> None:
    truth, answers = (
        LeastSquares(problem, Claims()),
        {name: method(problem) for name, method in methods.items()},
    )
    for a, b in combinations(methods, 2):
        _compare(
            f"{a} and {b}", answers[a], answers[b], methods[a].allowed(truth) + methods[b].allowed(truth)
        )


def _run(name: str, holds: Callable[[Problem], None], examples: int, start: int) -> Result:
    count, failure = 0, None

    @seeded(start, examples)
    @given(strategies.problems("ols", max_condition=MAX_CONDITION))
    def test(problem: Problem) -> None:
        nonlocal count, failure
        count += failure is None
        try:
            holds(problem)
        except Exception as error:
            failure = f"{error}, on {problem!r}"  # the last to fail is the smallest
            raise

    try:
        test()
    except Exception:
        if failure is None:
            raise
    return Result(name, count, failure)


def check_agreement(methods: Mapping[str, Method], examples: int = 50, seed: int = 0) -> list[Result]:
    holds = {
        f"{name} = exact answer": partial(_matches_exact, name, method) for name, method in methods.items()
    }
    holds["all agree with each other"] = partial(_match_each_other, methods)
    with leaving_no_files():
        return [_run(name, test, examples, seed) for name, test in holds.items()]
