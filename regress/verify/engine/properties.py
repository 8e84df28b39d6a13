"""One property as a Hypothesis test, under the user's profile, database and seed."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any
from unittest import SkipTest

import hypothesis
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.errors import Flaky, Unsatisfiable
from hypothesis.statistics import collector, describe_statistics

from regress.verify.engine.bench import Bench, Fatal, Trial
from regress.verify.engine.calibrate import calibrated
from regress.verify.engine.checks import Check, checks_for
from regress.verify.engine.explain import Finding, fatal_failure
from regress.verify.engine.run import Tally
from regress.verify.engine.search import Falsified, Search, strategy_for
from regress.verify.engine.sweep import sweep, usual_examples
from regress.verify.problems.problem import Problem
from regress.verify.reports.findings import Failure
from regress.verify.subjects.calling import PROCESS_STATE

OpenBench = Callable[[], AbstractContextManager[Bench]]


class Property:
    """Call it: it raises AssertionError, with the shrunk failure, unless the property holds."""

    is_hypothesis_test = True

    def __init__(
        self,
        name: str,
        open_bench: OpenBench,
        seed: int | None,
        examples: int | None,
        swept: dict[int, list[Trial]],
    ) -> None:
        self.name, self._open_bench, self._seed, self._examples = name, open_bench, seed, examples
        self._swept = swept  # by length; the properties of a solver share their problems and exact answers

    def __repr__(self) -> str:
        return self.name

    def __call__(self) -> None:
        __tracebackhide__ = True
        self._notes: list[str] = []
        with self._open_bench() as bench:
            try:
                bench = calibrated(bench)
                failures = self._failures(bench)
            except Fatal as fatal:
                failures = [fatal_failure(bench, fatal)]
        if failures:
            error = AssertionError("\n\n".join(map(str, failures)))
            for note in self._notes:
                error.add_note(note)
            raise error

    def _failures(self, bench: Bench) -> list[Failure]:
        check = next(check for check in checks_for(bench) if check.name == self.name)
        profile, tally = settings(), Tally(bench, [check])
        examples = self._examples or profile.max_examples
        self._search(tally, check, settings(profile, max_examples=examples))
        if not tally.found and not check.own_trials and Phase.explicit in profile.phases:
            # Hypothesis's own 100 examples would miss the rare faults, so only a user's choice shortens this.
            if not self._examples and examples == settings.get_profile("default").max_examples:
                examples = usual_examples(bench)
            if examples not in self._swept:
                self._swept[examples] = list(sweep(bench, self._seed or 0, examples, examples))
            for trial in self._swept[examples]:
                tally.look(Trial(bench, trial.problem, trial.judge))
                if tally.failed.total() > 20:
                    break
        return list(tally.failures())

    def _search(self, tally: Tally, check: Check, profile: settings) -> None:
        bench = tally.bench

        def look(trial: Trial) -> Iterator[tuple[Check, Finding]]:
            if fault := tally.test(check, trial):
                yield check, (trial, fault)

        search = Search(bench, look)

        def holds(problem: Problem) -> None:
            __tracebackhide__ = True
            search.test(problem, check.applies)

        # Each property of each solver has its own place in the example database.
        identity = (bench.subject.name, bench.kind.script(), bench.claims, bench.inputs.features, self.name)
        holds._hypothesis_internal_add_digest = repr(identity).encode()  # type: ignore[attr-defined]
        problems = strategy_for(bench, check.features)
        if check.own_trials:
            own = [trial.problem for trial in check.own_trials(bench)]
            problems = st.sampled_from(own) if own else st.nothing()
        test = settings(
            profile,
            deadline=None,  # the oracle's time is not the solver's
            suppress_health_check=list(HealthCheck),
            phases=[phase for phase in profile.phases if phase != Phase.explain],
        )(hypothesis.given(problems)(holds))
        if self._seed is not None:
            test = hypothesis.seed(self._seed)(test)
        try:
            # Hypothesis skips a test whose phases give it no example, but the sweep may have some.
            with PROCESS_STATE, _reporting_statistics(), suppress(Unsatisfiable, Flaky, SkipTest):
                test()
        except Falsified as error:
            self._notes = getattr(error, "__notes__", [])
        if search.fatal:
            raise search.fatal


def _reporting_statistics() -> AbstractContextManager[Any]:
    """Hypothesis's pytest plugin collects statistics only for a test that is itself under `@given`."""
    items = (frame.f_locals.get("pyfuncitem") for frame, _ in traceback.walk_stack(None))
    if collector.value is not None or (item := next(filter(None, items), None)) is None:
        return nullcontext()

    def note(statistics: Any) -> None:
        statistics["nodeid"] = item.nodeid
        item.hypothesis_statistics = describe_statistics(statistics)

    return collector.with_value(note)  # type: ignore[arg-type]
