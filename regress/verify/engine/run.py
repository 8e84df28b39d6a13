"""Runs the properties over a stream of problems, then shrinks and explains what fails."""

import math
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict

import numpy as np

from regress.errors import InputError
from regress.verify.claims import GRADES, Claims
from regress.verify.engine.checks import Bench, Check, Fatal, Fault, Trial, checks_for
from regress.verify.engine.diagnose import Diagnosis
from regress.verify.engine.shrink import complexity, shrink
from regress.verify.problems.kinds import problems
from regress.verify.problems.problem import Problem
from regress.verify.reports.report import Failure, Report, Sample

Progress = Callable[[str, int, int], None]  # what is being done, steps done, steps in all

CLEAN_RUN = "runs cleanly"
SHRINK_CALLS = 400
RESTARTS = 8  # for shrinking a crash, where each try costs a new process
CONVINCING = 100.0  # shrinking would otherwise slide to a failure that only just crosses the line
LARGE = 64  # along any axis; such problems are few, so every property looks at each
ENOUGH = 100  # failing problems, after which a solver graded `wrong` has shown what it is


def usual_examples(bench: Bench) -> int:
    """Iterative solvers are slow, and their problems vary less."""
    return min(bench.kind.examples, 400) if bench.claims.tolerance else bench.kind.examples


def run(bench: Bench, seed: int = 0, examples: int | None = None, progress: Progress | None = None) -> Report:
    claims, kind = bench.claims, bench.kind
    if examples is None:
        examples = usual_examples(bench)
    if examples < 1:
        raise InputError(f"examples must be at least 1, not {examples}")
    progress = progress or (lambda *_: None)
    checks = checks_for(kind, claims)
    eligible, counts = defaultdict[str, int](int), {check.name: 0 for check in checks}
    found: dict[tuple[Check, str], list[tuple[Trial, Fault]]] = defaultdict(list)
    samples: list[Sample] = []
    failures: list[Failure] = []
    # Well-conditioned problems cannot tell the upper grades apart, so they earn one only on request.
    grade = GRADES[0] if claims.condition_limit >= 1e4 else min("stable", claims.require, key=GRADES.index)
    try:
        for problem, judge in problems(kind, claims, seed, examples):
            progress("testing", len(samples), examples)
            trial = Trial(bench, problem, judge)
            grade = max(grade, trial.grade, key=GRADES.index)
            samples.append(_sample(trial))
            for check in (check for check in checks if check.applies(trial)):
                eligible[check.name] += 1
                if (eligible[check.name] - 1) % check.every == 0 or max(
                    problem.sizes.values(), default=0
                ) > LARGE:
                    counts[check.name] += 1
                    if fault := check.test(trial):
                        found[check, fault.outcome].append((trial, fault))
            if grade == "wrong" and len(samples) >= examples / 3 and sum(map(len, found.values())) >= ENOUGH:
                break
        diagnosis = Diagnosis(bench)
        for check, outcome in sorted(
            found, key=lambda key: (checks.index(key[0]), key[1] != "silently wrong")
        ):
            progress("shrinking", len(failures), len(found))
            failures.append(_explained(check, found[check, outcome], diagnosis))
    except Fatal as fatal:
        grade, counts = "wrong", {CLEAN_RUN: len(samples) + 1, **counts}
        samples.append(Sample(math.nan, math.nan, fatal.reply.trouble))
        failures = [_fatal(bench, fatal)] + [_failure(key[0].name, *cases[0]) for key, cases in found.items()]
    return Report(bench.subject.name, kind.name, claims, seed, grade, failures, counts, samples)


def _sample(trial: Trial) -> Sample:
    return Sample(trial.judge.condition, math.nan if trial.judge.singular else trial.error, trial.outcome)


def _gravity(trial: Trial, fault: Fault) -> int:
    """A solver may have several faults. The report shows the gravest, and shrinking keeps to it."""
    if fault.severity < CONVINCING:
        return 0
    if trial.explodes:
        return 4
    if trial.error > 0.05:
        return 3 if trial.judge.condition < 30 else 2
    return 1


def _explained(check: Check, cases: list[tuple[Trial, Fault]], diagnosis: Diagnosis) -> Failure:
    def plainness(case: tuple[Trial, Fault]) -> tuple[object, ...]:
        problem = case[0].problem
        size, digits, *_ = complexity(problem)
        return (not _tiny(problem), -_gravity(*case), _degenerate(problem), digits > 2 * size, size, digits)

    results = []
    for case in sorted(cases, key=plainness)[:3]:  # shrinking can get stuck, so there are other starts
        results.append(_shrunk(check, *case))
        if _tiny(results[-1][0].problem) or complexity(results[-1][0].problem)[0] > 100:
            break
    trial, fault = min(results, key=plainness)
    cause = None
    if fault.outcome in ("silently wrong", "warned") and check.name != "minimum norm":
        with suppress(Fatal):  # the experiments may go beyond what the solver claims
            cause = diagnosis.of(trial)
    return _failure(check.name, trial, fault, cause)


def _shrunk(check: Check, trial: Trial, fault: Fault) -> tuple[Trial, Fault]:
    best, gravity = (trial, fault), _gravity(trial, fault)

    def still_fails(problem: Problem) -> bool:
        nonlocal best
        other = trial.bench.trial(problem)
        if other is None or not check.applies(other) or _degenerate(problem) > _degenerate(trial.problem):
            return False
        again = check.test(other)
        if again is None or again.outcome != fault.outcome or _gravity(other, again) < gravity:
            return False
        best = other, again
        return True

    shrink(
        trial.problem,
        still_fails,
        min(SHRINK_CALLS, trial.bench.kind.examples) // (4 if check.follows_from_accuracy else 1),
    )
    return best


def _tiny(problem: Problem) -> bool:
    return all(size <= (4 if axis == "n" else 3) for axis, size in problem.sizes.items())


def _degenerate(problem: Problem) -> int:
    """Arguments that are all zero make a fault's least telling example, and often another fault's."""
    return sum(not np.any(value) for value in problem.values.values())


def _fatal(bench: Bench, fatal: Fatal) -> Failure:
    reply = fatal.reply

    def still_fails(problem: Problem) -> bool:
        nonlocal reply
        if bench.trial(problem) is None or (again := bench.subject(problem)).trouble != reply.trouble:
            return False
        reply = again
        return True

    problem = shrink(fatal.problem, still_fails, 0 if reply.trouble == "hung" else RESTARTS)
    return _failure(
        CLEAN_RUN,
        Trial(bench, problem, bench.kind.judge(problem, bench.claims)),
        Fault(reply.trouble, reply.detail),
    )


def _failure(name: str, trial: Trial, fault: Fault, cause: str | None = None) -> Failure:
    script = _reproduction(name, trial)
    return Failure(
        name, fault.outcome, fault.message, trial.problem, fault.got, trial.judge.expected, cause, script
    )


def _reproduction(name: str, trial: Trial) -> str:
    bench, values, defaults = trial.bench, trial.problem.source(), asdict(Claims())
    claims = {
        key: value for key, value in asdict(bench.claims).items() if value not in (defaults[key], math.inf)
    }
    arguments = [
        f"solver, {name!r}, inputs",
        f"problem={'objective' if bench.kind.derived else repr(bench.kind.name)}",
        *(f"{key}={value!r}" for key, value in claims.items()),
    ]
    lines = [
        "import numpy as np",
        "from regress.verify import replay",
        bench.subject.setup or f"# Define `solver` here: it was {bench.subject.name!r}.",
        *bench.kind.source.splitlines(),
        "inputs = {",
        *(f'    "{key}": {text},' for key, text in values.items()),
        "}",
        f"replay({', '.join(arguments)})",
    ]
    return "\n".join(lines)


def recheck(bench: Bench, name: str, problem: Problem) -> Failure | None:
    """Tests one property on one problem."""
    checks = {check.name: check for check in checks_for(bench.kind, bench.claims)}
    if name not in (*checks, CLEAN_RUN):
        raise InputError(f"no property is named {name!r}; there are: {', '.join(checks)}")
    trial = Trial(bench, problem, bench.kind.judge(problem, bench.claims))
    try:
        bench.call(problem)
        fault = checks[name].test(trial) if name in checks else None
    except Fatal as fatal:
        fault = Fault(fatal.reply.trouble, fatal.reply.detail)
    return _failure(name, trial, fault) if fault else None
