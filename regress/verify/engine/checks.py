"""The properties. Each looks at one trial, and returns a fault or None."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from regress.verify.claims import Claims
from regress.verify.engine.bench import Bench, Fault, Trial
from regress.verify.problems.kind import Twin
from regress.verify.problems.measures import norm, ratio
from regress.verify.problems.problem import Problem

COPIES = (2**9, 2**11, 2**13, 2**15, 2**17)  # of nine rows: up to 1,179,648
LONGEST_CALL = 4.0  # seconds; the rows stop growing when the next call would take longer


@dataclass(frozen=True, eq=False)
class Check:
    name: str
    applies: Callable[[Trial], bool]
    test: Callable[[Trial], Fault | None]
    every: int = 1  # those that call the solver again look at a share of the problems
    follows_from_accuracy: bool = False
    diagnosed: bool = True
    features: Mapping[str, Any] = field(default_factory=dict)  # of a recipe for problems that it applies to
    own_trials: Callable[[Bench], list[Trial]] | None = None  # it is costly, and looks at these alone


def _accurate(trial: Trial, stated: Claims | None = None) -> Fault | None:
    claims, reply = trial.bench.claims, trial.reply
    if claims.accepts(trial.grade):
        return None
    if reply.trouble == "refused":
        message = (
            f"it refused a problem with condition number {trial.judge.condition:.3g}: {reply.detail[:300]}"
        )
        return Fault("refused", message)
    if reply.trouble:
        return Fault(reply.trouble, reply.detail)
    if trial.answer is None:
        return trial.fault("it returned NaN, infinity or a number near overflow")
    what, severity = trial.measure(claims.require)
    cause = "the tolerance" if (stated or claims).tolerance else "rounding"
    amount = f"{severity:.2g} times" if math.isfinite(severity) else "beyond"
    return trial.fault(f"the {what} is {amount} what {cause} explains", severity)


def _shortest(trial: Trial) -> Fault | None:
    if trial.reply.trouble == "refused":
        return Fault("refused", f"it claims the shortest minimiser, but refused: {trial.reply.detail[:300]}")
    if trial.answer is None or (expected := trial.judge.expected) is None:
        return None
    d = trial.problem.X.shape[1]  # the intercept is no part of the norm
    severity = ratio(norm(trial.answer[:d] - expected[:d]), trial.judge.slack())
    if severity <= 1 or trial.reached == "wrong":
        return None
    return trial.fault("its answer is a minimiser, but not the shortest", severity)


def _untouched(trial: Trial) -> Fault | None:
    if not trial.reply.modified:
        return None
    return Fault("modified", f"it overwrote {' and '.join(trial.reply.modified)}", trial.got)


def _repeatable(trial: Trial) -> Fault | None:
    problem, bench = trial.problem, trial.bench
    if problem.y is not None and not bench.kind.call.by_name:  # another in between shows state that is kept
        bench.call(problem.changed(y=np.roll(problem.y, 1)))
    second = trial.on(problem)
    if trial.got is not None and second.got is not None:
        if np.array_equal(trial.got, second.got, equal_nan=True):
            return None
        # An iteration may start at random, or shuffle.
        if bench.claims.tolerance and bench.claims.accepts(second.grade) >= bench.claims.accepts(trial.grade):
            return None
    again = second.reply.detail if second.got is None else second.got.tolist()
    return Fault("varied", f"a second call on the same input gave {again}", trial.got)


def _invariant(name: str, twin_of: Callable[[Problem, Claims], Twin | None]) -> Check:
    def applies(trial: Trial) -> bool:
        if trial.judge.condition > 1e3 or max(trial.problem.sizes.values()) > 50 or trial.answer is None:
            return False
        inputs, claims = trial.bench.inputs, trial.bench.claims
        twin = twin_of(trial.problem, claims)
        return twin is not None and inputs.includes(twin.problem, claims)

    def test(trial: Trial) -> Fault | None:
        if (twin := twin_of(trial.problem, trial.bench.claims)) is None:
            return None
        other = trial.bench.trial(twin.problem)
        if trial.answer is None or other is None or other.judge.singular or other.answer is None:
            return None
        if trial.grade != trial.reached or other.grade != other.reached:
            return None  # excused by a warning
        moved = twin.back(other.answer)
        severity = ratio(norm(moved - trial.answer), trial.judge.slack() + twin.gain * other.judge.slack())
        if severity > 1:
            return trial.fault(f"{twin.change}, the answer amounts to {moved.tolist()}", severity)
        return None

    return Check(name, applies, test, every=5, follows_from_accuracy=True)


def _few_rows(bench: Bench) -> list[Trial]:
    """The problems whose rows "many rows" repeats. A κ of 30 exposes a rank cutoff that grows with n."""
    easy = (bench.easy(9, 2, condition) for condition in (30.0, 2.0))
    trial = next(filter(None, (trial and bench.trial(trial.problem) for trial in easy)), None)
    orders = "C" if bench.claims.tolerance else "CF"
    return [trial.on(replace(trial.problem, order=order)) for order in orders] if trial else []


def _many_rows(trial: Trial) -> Fault | None:
    """Repeating every row keeps the exact answer, so a million rows need no more of the oracle than nine."""
    bench, last = trial.bench, math.inf
    for copies in COPIES:
        problem, rows = bench.kind.repeated(trial.problem, copies), copies * len(trial.problem.y)
        # The rounding errors of equal rows add up, and do not cancel.
        drift = min(rows * bench.claims.eps, 6 * math.sqrt(bench.claims.eps))
        drift += bench.claims.tolerance or 0.0
        required = bench.claims.require if bench.claims.accepts("normal-equations") else "stable"
        claims = replace(bench.claims, tolerance=min(drift, 0.99), require=required)
        many = Trial(replace(bench, claims=claims), problem, bench.kind.judge(trial.problem, claims))
        start = time.perf_counter()
        if many.reply.detail.startswith("MemoryError"):
            break
        if fault := _accurate(many, bench.claims):
            alpha = f" and alpha = {problem.alpha!r}" if problem.alpha != trial.problem.alpha else ""
            return replace(
                fault, message=f"with {copies} copies of each row ({rows:,} rows){alpha}, {fault.message}"
            )
        seconds = time.perf_counter() - start
        if seconds * min(max(4.0, seconds / last), 16.0) > LONGEST_CALL:
            break
        last = seconds
    return None


def _is_answered(trial: Trial) -> bool:
    return trial.got is not None


_MINIMUM_NORM = Check(
    "minimum norm", lambda t: t.judge.dependent, _shortest, diagnosed=False, features={"rank": "deficient"}
)
_INPUT_UNTOUCHED = Check(
    "input untouched", lambda t: _is_answered(t) or bool(t.reply.modified), _untouched, diagnosed=False
)
_MANY_ROWS = Check(
    "many rows", lambda t: t.outcome == "right", _many_rows, diagnosed=False, own_trials=_few_rows
)


def checks_for(bench: Bench) -> list[Check]:
    """The properties that the claims imply. The accuracy checks share out the problems among them."""
    kind, claims, inputs = bench.kind, bench.claims, bench.inputs
    cases = [] if inputs.classroom else kind.cases(claims)

    def accuracy(name: str, features: Mapping[str, Any]) -> Check:
        def applies(trial: Trial) -> bool:
            names = (case.name for case in cases if case.includes(trial.problem, trial.judge))
            return next(names, kind.main_property) == name

        return Check(name, applies, _accurate, features=features)

    checks = [accuracy(kind.main_property, {}), *(accuracy(case.name, case.features) for case in cases[::-1])]
    if claims.min_norm:
        checks.append(_MINIMUM_NORM)
    every = 12 if inputs.classroom else 4
    checks += [
        _INPUT_UNTOUCHED,
        Check("same answer twice", _is_answered, _repeatable, every, diagnosed=False),
    ]
    if inputs.open:  # else a changed problem may be one that the solver does not claim
        checks += [_invariant(name, twin_of) for name, twin_of in kind.twins(claims).items()]
        if kind.repeats and "shape" not in inputs.features:
            checks.append(_MANY_ROWS)
    return checks
