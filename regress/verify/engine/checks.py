"""The properties. Each looks at one trial, and returns a fault or None."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regress.verify.claims import GRADES, Claims
from regress.verify.problems.generate import Seeded
from regress.verify.problems.kinds import PLAIN, Kind, fair_problem, recipe_for
from regress.verify.problems.measures import Judge, norm, ratio
from regress.verify.problems.problem import Array, Problem
from regress.verify.subjects.calling import Reply, Subject

HUGE = 1e120  # no problem has an answer near this, and measures of larger ones would overflow


@dataclass(frozen=True)
class Fault:
    outcome: str
    message: str
    got: Array | None = None
    severity: float = math.inf  # the error over what is allowed


class Fatal(Exception):
    """The solver hung, crashed or printed."""

    def __init__(self, problem: Problem, reply: Reply) -> None:
        self.problem, self.reply = problem, reply


@dataclass(frozen=True)
class Bench:
    """A solver, with the kind of problem that it solves."""

    subject: Subject
    kind: Kind

    @property
    def claims(self) -> Claims:
        return self.subject.claims

    def call(self, problem: Problem) -> Reply:
        reply = self.subject(problem)
        if reply.fatal:
            raise Fatal(problem, reply)
        return reply

    def trial(self, problem: Problem) -> "Trial | None":
        """A trial on a problem that was not generated, unless it is outside what the solver claims."""
        sizes = np.abs(np.concatenate([np.ravel(value) for value in problem.values.values()]))
        reach = float(np.finfo(self.claims.dtype).max) ** 0.4  # so that squares neither overflow nor vanish
        if not ((sizes == 0) | ((1 / reach < sizes) & (sizes < reach))).all() or problem.bandwidth == 0:
            return None
        judge = self.kind.judge(problem, self.claims)
        return Trial(self, problem, judge) if judge.fair else None

    def easy(self, n: int, d: int, condition: float = 2.0, residual: float = 0.5) -> "Trial | None":
        recipe = replace(PLAIN, shape=(n, d), ties=False, condition=condition, residual=residual, order="C")
        recipe = recipe_for(self.kind, self.claims, replace(recipe, scale=math.sqrt(n)))
        found = fair_problem(self.kind, replace(self.claims, max_condition=math.inf), recipe, Seeded(n, d))
        return Trial(self, *found) if found else None

    @cached_property
    def cries_wolf(self) -> bool:
        """It warns about the easiest problems too, so its warnings tell a user nothing."""
        return all(trial and trial.reply.warning for trial in (self.easy(7, 2), self.easy(12, 3)))


@dataclass(frozen=True)
class Trial:
    bench: Bench
    problem: Problem
    judge: Judge

    @cached_property
    def reply(self) -> Reply:
        reply = self.bench.call(self.problem)
        if reply.answer is None:
            return reply
        if reply.answer.shape != self.judge.shape:
            extra = int(self.bench.claims.intercept and self.bench.kind.name != "lwlr")
            got, wanted = (
                tuple(size - extra for size in shape) for shape in (reply.answer.shape, self.judge.shape)
            )
            return replace(
                reply, answer=None, trouble="malformed", detail=f"its answer has shape {got}, not {wanted}"
            )
        return reply

    @cached_property
    def answer(self) -> Array | None:
        """The answer, if it is one that can be measured."""
        answer = self.reply.answer
        return answer if answer is not None and (abs(answer) < HUGE).all() else None

    @cached_property
    def reached(self) -> str:
        """The grade that the numbers earn."""
        if (answer := self.answer) is None:
            return "wrong"
        return next((grade for grade in GRADES[:-1] if self.judge.measure(grade, answer)[1] <= 1), "wrong")

    @cached_property
    def grade(self) -> str:
        """The grade, with credit for a warning or a refusal where the problem is too hard."""
        if self.reached != GRADES[0] and (
            self.reply.trouble == "refused"
            or (self.reply.warning and not self.reply.trouble and not self.bench.cries_wolf)
        ):
            return next(grade for grade in GRADES if grade == self.reached or self.judge.excuses(grade))
        return self.reached

    @property
    def outcome(self) -> str:
        if self.bench.claims.accepts(self.reached):
            return "right"
        return self.reply.trouble or ("warned" if self.reply.warning else "silently wrong")

    @property
    def explodes(self) -> bool:
        """The coefficients of a singular problem are so large that their rounding alone spoils the fit."""
        if self.answer is None or not getattr(self.judge, "dependent", False):
            return False
        return norm(self.answer) * norm(self.problem.X) * self.bench.claims.eps > 1e-3 * norm(self.problem.y)

    @property
    def error(self) -> float:
        """The relative error; NaN where there is none to measure, which fails every comparison."""
        if self.answer is None or (exact := self.judge.expected) is None:
            return math.nan
        return norm(self.answer - exact) / norm(exact) if exact.any() else math.nan

    def fault(self, message: str, severity: float = math.inf) -> Fault:
        if self.reply.warning:
            message += f", and it warned: {self.reply.warning[:200]}"
        return Fault(
            "warned" if self.reply.warning else "silently wrong", message, self.reply.answer, severity
        )


@dataclass(frozen=True)
class Check:
    name: str
    applies: Callable[[Trial], bool]
    test: Callable[[Trial], Fault | None]
    every: int = 1  # those that call the solver again look at a share of the problems
    follows_from_accuracy: bool = False


def _accurate(trial: Trial) -> Fault | None:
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
    what, severity = trial.judge.measure(claims.require, trial.answer)
    cause = "the tolerance" if claims.tolerance else "rounding"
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
    return Fault("modified", f"it overwrote {' and '.join(trial.reply.modified)}", trial.reply.answer)


def _repeatable(trial: Trial) -> Fault | None:
    first = trial.reply
    if not trial.bench.kind.derived:  # another problem in between shows state that is kept
        trial.bench.call(trial.problem.changed(y=2 * trial.problem.y[::-1]))
    second = Trial(trial.bench, trial.problem, trial.judge).reply
    if first.answer is None or second.answer is None:
        if first.trouble == second.trouble:
            return None
    elif np.array_equal(first.answer, second.answer, equal_nan=True):
        return None
    again = second.detail if second.answer is None else second.answer.tolist()
    return Fault("varied", f"a second call on the same input gave {again}", first.answer)


@dataclass(frozen=True)
class Twin:
    """Another problem, whose answer `back` turns into that of the first, magnifying errors by `gain`."""

    change: str
    problem: Problem
    back: Callable[[Array], Array] = np.asarray
    gain: float = 1.0


def _invariant(name: str, twin_of: Callable[[Trial], Twin], also: Callable[[Trial], bool] = bool) -> Check:
    def applies(trial: Trial) -> bool:
        easy = trial.judge.condition <= 1e3 and max(trial.problem.sizes.values()) <= 50
        return easy and trial.answer is not None and also(trial)

    def test(trial: Trial) -> Fault | None:
        twin = twin_of(trial)
        other = trial.bench.trial(twin.problem)
        if trial.answer is None or other is None or other.judge.singular or other.answer is None:
            return None
        if trial.grade != trial.reached or other.grade != other.reached:
            return None  # excused by a warning
        moved = twin.back(other.answer)
        severity = ratio(norm(moved - trial.answer), trial.judge.slack() + twin.gain * other.judge.slack())
        return (
            trial.fault(f"{twin.change}, the answer amounts to {moved.tolist()}", severity)
            if severity > 1
            else None
        )

    return Check(name, applies, test, every=5, follows_from_accuracy=True)


def _permuted(trial: Trial) -> Twin:
    n, d = trial.problem.X.shape
    problem = trial.problem.taking("n", np.arange(n)[::-1]).taking("d", np.arange(d)[::-1])
    change = "with the rows and the columns reversed"
    if trial.bench.kind.name == "lwlr":
        return Twin(change, problem)
    return Twin(change, problem, lambda w: np.concatenate([w[:d][::-1], w[d:]]))


def _scaled(trial: Trial) -> Twin:
    problem, kind = trial.problem, trial.bench.kind.name
    back = np.full(trial.judge.shape, 1 / 8)
    if kind != "lwlr":
        back[: problem.X.shape[1]] = 1 / 2
    return Twin("with X times 4 and y times 8", problem.in_units(1 / 4, 1 / 8, kind), lambda w: w * back)


def _shifted(trial: Trial) -> Twin:
    problem = trial.problem
    up, along = float(abs(problem.y).max()), float(abs(problem.X).max())
    if trial.bench.kind.name == "lwlr":
        return Twin(f"with {up:g} added to y", problem.changed(y=problem.y + up), lambda w: w - up)
    return Twin(
        f"with {along:g} added to X and {up:g} to y",
        problem.changed(X=problem.X + along, y=problem.y + up),
        lambda w: np.append(w[:-1], w[-1] - up + along * w[:-1].sum()),
        1 + along * problem.X.shape[1],
    )


def _has_counts(trial: Trial) -> bool:
    return bool(np.isin(trial.problem.weights, np.arange(11)).all())


def _repeated(trial: Trial) -> Twin:
    rows = np.repeat(np.arange(len(trial.problem.y)), trial.problem.weights.astype(int))
    problem = trial.problem.taking("n", rows).changed(weights=np.ones(len(rows)))
    return Twin("with each row repeated as often as its weight says", problem)


def checks_for(kind: Kind, claims: Claims) -> list[Check]:
    """The properties that the claims imply. The accuracy checks share out the problems among them."""
    main = "optimality" if kind.name == "lasso" or kind.derived else "accuracy"
    apart = kind.name in ("ols", "ridge", "lasso") and claims.condition_limit == math.inf

    def part(trial: Trial) -> str:
        if apart and trial.judge.singular:
            return "singular input"
        if kind.name == "ridge" and trial.problem.alpha == 0:
            return "ridge at zero"
        return main

    def accuracy(name: str) -> Check:
        return Check(name, lambda trial: part(trial) == name, _accurate)

    checks = [accuracy(main)]
    checks += [accuracy("ridge at zero")] * (kind.name == "ridge") + [accuracy("singular input")] * apart
    if claims.min_norm:
        checks.append(
            Check("minimum norm", lambda trial: getattr(trial.judge, "dependent", False), _shortest)
        )
    checks += [
        Check("input untouched", bool, _untouched),
        Check("same answer twice", bool, _repeatable, every=4),
    ]
    if not kind.derived:
        checks += [_invariant("permutation", _permuted), _invariant("scaling", _scaled)]
        checks += [_invariant("shift", _shifted)] * claims.intercept
        checks += [_invariant("weights as repetition", _repeated, _has_counts)] * claims.weights
    return checks
