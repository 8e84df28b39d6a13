"""Turns the trials on which a property failed into one small failure, with its cause and a reproduction."""

import math
from contextlib import suppress
from dataclasses import asdict

import numpy as np

from regress.verify.claims import Claims
from regress.verify.engine.bench import Bench, Fatal, Fault, Trial
from regress.verify.engine.checks import Check
from regress.verify.engine.diagnose import Diagnosis
from regress.verify.engine.shrink import READABLE, complexity, shrink
from regress.verify.problems.problem import Problem
from regress.verify.reports.findings import Failure

CLEAN_RUN = "runs cleanly"
SHRINK_CALLS = 400
RESTARTS = 8  # for shrinking a crash, where each try costs a new process
CONVINCING = 100.0  # shrinking would otherwise slide to a failure that only just crosses the line

Finding = tuple[Trial, Fault]


def _gravity(trial: Trial, fault: Fault) -> int:
    """A solver may have several faults. The report shows the gravest, and shrinking keeps to it."""
    if fault.severity < CONVINCING:
        return 0
    blows_up = trial.got is not None and (trial.answer is None or trial.error > 100)
    if trial.explodes or (blows_up and trial.judge.condition < 30):
        return 4
    if trial.error > 0.05:
        return 3 if trial.judge.condition < 30 else 2
    return 1


def is_as_telling(new: Finding, old: Finding) -> bool:
    """Whether shrinking may go from the old to the new."""
    same = new[1].outcome == old[1].outcome and _degenerate(new[0].problem) <= _degenerate(old[0].problem)
    return same and _gravity(*new) >= _gravity(*old)


def explained(check: Check, cases: list[Finding], diagnosis: Diagnosis) -> Failure:
    def plainness(case: Finding) -> tuple[object, ...]:
        problem = case[0].problem
        size, digits, *_ = complexity(problem)
        unreadable = size > 10 * READABLE or digits > 2 * size
        return (not _tiny(problem), -_gravity(*case), _degenerate(problem), unreadable, size, digits)

    results = []
    for case in sorted(cases, key=plainness)[:3]:  # shrinking can get stuck, so there are other starts
        results.append(_shrunk(check, *case))
        if _tiny(results[-1][0].problem) or complexity(results[-1][0].problem)[0] > 100:
            break
    trial, fault = min(results, key=plainness)
    cause = None
    if check.diagnosed:
        with suppress(Fatal):  # the experiments may go beyond what the solver claims
            cause = diagnosis.of(trial)
    return failure(check.name, trial, fault, cause)


def _shrunk(check: Check, trial: Trial, fault: Fault) -> Finding:
    best = trial, fault

    def still_fails(problem: Problem) -> bool:
        nonlocal best
        other = trial.bench.trial(problem)
        if other is None or not check.applies(other) or _degenerate(problem) > _degenerate(trial.problem):
            return False
        if (again := check.test(other)) is None or not is_as_telling((other, again), (trial, fault)):
            return False
        best = other, again
        return True

    if trial.bench.inputs.open and not check.own_trials:
        calls = min(SHRINK_CALLS, trial.bench.kind.examples) // (4 if check.follows_from_accuracy else 1)
        shrink(trial.bench.kind, trial.problem, still_fails, calls)
    return best


def _tiny(problem: Problem) -> bool:
    return all(size <= (4 if axis == "n" else 3) for axis, size in problem.sizes.items())


def _degenerate(problem: Problem) -> int:
    """Arguments that are all zero make a fault's least telling example, and often another fault's."""
    return sum(not np.any(value) for value in problem.values.values())


def fatal_failure(bench: Bench, fatal: Fatal) -> Failure:
    reply = fatal.reply

    def still_fails(problem: Problem) -> bool:
        nonlocal reply
        if bench.trial(problem) is None or (again := bench.subject(problem)).trouble != reply.trouble:
            return False
        reply = again
        return True

    problem = shrink(bench.kind, fatal.problem, still_fails, 0 if reply.trouble == "hung" else RESTARTS)
    return failure(
        CLEAN_RUN,
        Trial(bench, problem, bench.kind.judge(problem, bench.claims)),
        Fault(reply.trouble, reply.detail),
    )


def failure(name: str, trial: Trial, fault: Fault, cause: str | None = None) -> Failure:
    script = _reproduction(name, trial)
    return Failure(
        name, fault.outcome, fault.message, trial.problem, fault.got, trial.judge.expected, cause, script
    )


def _reproduction(name: str, trial: Trial) -> str:
    bench, values, defaults = trial.bench, trial.problem.source(), asdict(Claims())
    claims = {
        key: value for key, value in asdict(bench.claims).items() if value not in (defaults[key], math.inf)
    }
    setup, keywords = bench.kind.script()
    arguments = [
        f"solver, {name!r}, inputs",
        keywords,
        *(f"{key}={value!r}" for key, value in claims.items()),
    ]
    lines = [
        "import numpy as np",
        "from regress.verify import replay",
        bench.subject.setup or f"# Define `solver` here: it was {bench.subject.name!r}.",
        *setup,
        "inputs = {",
        *(f'    "{key}": {text},' for key, text in values.items()),
        "}",
        f"replay({', '.join(arguments)})",
    ]
    return "\n".join(lines)
