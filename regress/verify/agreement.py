"""Hypothesis properties: least-squares solvers agree with the exact rational answer, and with each other."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
from hypothesis import HealthCheck, Phase, Verbosity, configuration, given, seed, settings

from regress.verify import strategies
from regress.verify.claims import Claims
from regress.verify.problems.measures import LeastSquares, norm
from regress.verify.problems.problem import Array, Problem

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


@contextmanager
def _leaving_no_files() -> Iterator[None]:
    """Even without a database, Hypothesis keeps a cache in the working directory."""
    home = configuration.storage_directory(intent_to_write=False)
    with tempfile.TemporaryDirectory() as scratch:
        configuration.set_hypothesis_home_dir(scratch)
        try:
            yield
        finally:
            configuration.set_hypothesis_home_dir(getattr(home, "path", None) or str(home))


def _run(name: str, holds: Callable[[Problem], None], examples: int, start: int) -> Result:
    count, failure = 0, None

    @seed(start)
    @settings(
        max_examples=examples,
        database=None,
        deadline=None,
        phases=(Phase.generate, Phase.shrink),
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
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
    with _leaving_no_files():
        return [_run(name, test, examples, seed) for name, test in holds.items()]
