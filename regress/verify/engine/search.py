"""The Hypothesis test behind `verify` and `properties`: it steers towards the largest error, and shrinks."""

import math
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity, configuration, settings
from hypothesis.errors import Flaky, Unsatisfiable
from hypothesis.strategies import SearchStrategy

from regress.verify.engine.bench import Bench, Fatal, Trial
from regress.verify.engine.checks import Check
from regress.verify.engine.explain import Finding, is_as_telling
from regress.verify.problems.drawn import drawn
from regress.verify.problems.inputs import as_problem
from regress.verify.problems.problem import Problem
from regress.verify.problems.recipe import Recipe
from regress.verify.subjects.calling import PROCESS_STATE

SHRINK_CALLS = 100
CLASSROOM_SHRINK_CALLS = 8  # homework is slow, and there is much of it
UNFAIR = 30  # draws for each example, after which few enough are left to give up


class Falsified(AssertionError):
    """Tells Hypothesis that the property fails."""


class _Enough(BaseException):
    """Ends Hypothesis's run at once."""


def strategy_for(bench: Bench, features: Mapping[str, Any]) -> SearchStrategy[Problem]:
    if bench.inputs.strategy is None:
        return drawn(bench.kind, bench.recipe(replace(Recipe(), **features)))
    given: SearchStrategy[Any] = bench.inputs.strategy
    return given.map(lambda value: as_problem(value, bench.kind, bench.claims))


class Search:
    """`look` tests a trial. After the first finding, only one that is as telling counts as a failure."""

    def __init__(self, bench: Bench, look: Callable[[Trial], Iterator[tuple[Check, Finding]]]) -> None:
        self.bench, self.look = bench, look
        self.findings: list[tuple[Check, Finding]] = []
        self.fatal: Fatal | None = None
        self.calls_left = CLASSROOM_SHRINK_CALLS if bench.inputs.classroom else SHRINK_CALLS
        self._failing: dict[str, str] = {}  # by input, so that Hypothesis's replays agree and cost nothing

    def test(self, problem: Problem, applies: Callable[[Trial], bool] = bool) -> None:
        __tracebackhide__ = True
        key = f"{problem!r} {problem.order}"
        if key not in self._failing and self.calls_left > 0:
            try:
                self._try(key, problem, applies)
            except Fatal as fatal:  # every try would cost a timeout, or a new process
                self.fatal, self.calls_left, self._failing[key] = fatal, 0, fatal.reply.detail
        if key in self._failing:
            raise Falsified(self._failing[key])

    def _try(self, key: str, problem: Problem, applies: Callable[[Trial], bool]) -> None:
        trial = self.bench.admit(problem)
        if trial is None or not applies(trial):
            hypothesis.reject()
        self.calls_left -= bool(self.findings)
        for check, finding in list(self.look(trial)):
            first_check, first = self.findings[0] if self.findings else (check, finding)
            if check is first_check and is_as_telling(finding, first):
                self.findings.append((check, finding))
                self._failing[key] = finding[1].message
        hypothesis.event("outcome", trial.outcome)
        if trial.grade == trial.reached:  # an error that a warning excuses leads nowhere
            severity = min(max(trial.measure(self.bench.claims.require)[1], 1e-6), 1e30)
            hypothesis.target(math.log10(severity), label="log10 of the error over what is allowed")


@contextmanager
def leaving_no_files() -> Iterator[None]:
    """Even without a database, Hypothesis keeps a cache in the working directory."""
    with PROCESS_STATE, tempfile.TemporaryDirectory() as scratch:
        home = configuration.storage_directory(intent_to_write=False)
        configuration.set_hypothesis_home_dir(scratch)
        try:
            yield
        finally:
            configuration.set_hypothesis_home_dir(getattr(home, "path", None) or str(home))


def seeded(seed: int, examples: int) -> Callable[[Any], Any]:
    """Settings for a run that its seed reproduces, under any profile."""
    own = settings(
        settings.get_profile("default"),
        max_examples=examples,
        database=None,
        deadline=None,
        phases=(Phase.generate, Phase.target, Phase.shrink),
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    return lambda test: hypothesis.seed(seed)(own(test))


def run_seeded(search: Search, seed: int, examples: int, done: Callable[[], bool]) -> None:
    """Stops generating once `done`, and shrinking once the calls are used up."""
    draws = 0

    @seeded(seed, examples)
    @hypothesis.given(strategy_for(search.bench, {}))
    def test(problem: Problem) -> None:
        nonlocal draws
        draws += 1
        if search.calls_left <= 0 or (not search.findings and (done() or draws > UNFAIR * examples)):
            raise _Enough
        search.test(problem)

    with leaving_no_files(), suppress(_Enough, Falsified, Unsatisfiable, Flaky):
        test()
    if search.fatal:
        raise search.fatal
