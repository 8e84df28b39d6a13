"""Says what is wrong with a solver, by experiment. With no evidence, it says nothing."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from regress.errors import InputError
from regress.verify.engine.bench import Bench, Trial, once
from regress.verify.problems.inputs import Inputs
from regress.verify.problems.kind import Misreading, constant, factor_text
from regress.verify.problems.measures import norm
from regress.verify.problems.problem import Array, Problem

BROADCASTING = (
    "broadcasting: a column of shape (n, 1) minus a vector of shape (n,) is an n×n matrix. "
    "The vectors come flat, and as columns they give {}"
)


def _error(trial: Trial | None, expected: Array | None = None) -> float:
    """The relative error; NaN where there is none to measure, which fails every comparison."""
    if trial is None or trial.answer is None:
        return math.nan
    expected = trial.judge.expected if expected is None else expected
    return math.nan if expected is None else norm(trial.answer - expected) / (norm(expected) or 1.0)


def _passes(trial: Trial | None) -> bool:
    return trial is not None and trial.bench.claims.accepts(trial.reached)


def with_columns(trial: Trial) -> Trial:
    """The same problem, with each vector as a column."""
    values = {name: v[:, None] if np.ndim(v) == 1 else v for name, v in trial.problem.values.items()}
    return trial.on(replace(trial.problem, values=values))


class Diagnosis:
    def __init__(self, bench: Bench) -> None:
        self.claimed = bench
        self.bench = replace(bench, inputs=Inputs())  # an experiment may leave the inputs

    def of(self, trial: Trial) -> str | None:
        """The likeliest cause of a wrong answer."""
        with np.errstate(all="ignore"):
            if self._general or _passes(trial) or trial.reply.trouble:
                return self._general
            return next(self._particular(trial), None)

    @once
    def _general(self) -> str | None:
        """A cause that shows on easy problems."""
        sizes = ((20, 3), (27, 3), (40, 4)) if self.claimed.inputs.classroom else ((7, 3), (12, 3), (20, 4))
        easy = [trial for n, d in sizes if (trial := self.claimed.easy(n, d))]
        if len(easy) < 3 or all(map(_passes, easy)):
            return None
        return next(self._systematic(easy), None)

    def _systematic(self, easy: list[Trial]) -> Iterator[str]:
        kind, claims, wrong = self.bench.kind, self.bench.claims, next(t for t in easy if not _passes(t))
        if _passes(columns := with_columns(wrong)):
            yield BROADCASTING.format("the right answer")
        elif wrong.reply.trouble and columns.got is not None:
            yield BROADCASTING.format("an answer of the right shape")
        yield from self._divergence(wrong, growth=100)
        if any(trial.answer is None for trial in easy):
            return
        for words, misreading in kind.misreadings().items():
            if all(self._explains(misreading, trial) for trial in easy):
                yield words
        known = {trial.problem: trial.answer for trial in easy}
        yield from kind.slips(list(known), claims, lambda p: known[p] if p in known else self._ask(p))
        yield from self._rounded_or_scaled(easy)

    def _rounded_or_scaled(self, easy: list[Trial]) -> Iterator[str]:
        """Causes that the answers show by themselves, with no further call."""
        claims, answers = self.bench.claims, [np.asarray(trial.answer) for trial in easy]
        single = all(1e-9 < _error(trial) < 2e-6 for trial in easy) and claims.dtype == "float64"
        if single and all((answer.astype(np.float32) == answer).all() for answer in answers):
            yield "it computes in float32; if that is meant, claim dtype=float32"
        for places in range(13):
            if all(a.any() and (np.round(a, places) == a).all() for a in answers):
                yield f"the answer is rounded to {places} decimal places"
        exact = [trial.judge.expected for trial in easy]
        pairs = [(a, e) for a, e in zip(answers, exact, strict=True) if e is not None]
        excess = [float(np.vdot(a - e, e) / (np.vdot(e, e) or math.nan)) for a, e in pairs]
        is_one_factor = pairs and constant(excess) and answers[0].any()
        if is_one_factor and all(norm(a - e - excess[0] * e) < 1e-2 * norm(a - e) for a, e in pairs):
            yield f"the answer is multiplied by {factor_text(excess[0])}"

    def _ask(self, problem: Problem) -> Array | None:
        return Trial(self.bench, problem, self.bench.kind.judge(problem, self.bench.claims)).answer

    def _explains(self, misreading: Misreading, trial: Trial) -> bool:
        try:
            other = misreading(trial.problem, self.bench.claims)
        except InputError:  # misread so, the problem has no answer
            return False
        # An iteration stops short of the misread answer too.
        within = 0.03 if self.bench.claims.tolerance else 1e-3
        return other is not None and _error(trial, other) <= max(within * _error(trial), 1e-13)

    def _error_if_gentler(self, trial: Trial, factor: float) -> float:
        if (gentler := self.bench.kind.gentler(trial.problem, factor)) is None:
            return math.nan
        return _error(Trial(self.bench, gentler, self.bench.kind.judge(gentler, self.bench.claims)))

    def _divergence(self, trial: Trial, growth: float) -> Iterator[str]:
        """A step that is too long blows the answer up, and no longer does where the curvature is less."""
        if trial.judge.singular or trial.got is None or trial.judge.expected is None:
            return
        if norm(trial.got) <= growth * norm(trial.judge.expected):
            return
        for factor in (4.0, 2.0**6, 2.0**16, norm(trial.problem.numbers) * 2.0**8):
            if self._error_if_gentler(trial, factor) < 1.01:
                yield f"it diverges: its step is too large for this X, though not for X/{factor:.3g}"

    def _undershoot(self, trial: Trial) -> Iterator[str]:
        """More curvature makes a fixed step go further."""
        if self.bench.claims.tolerance and _error(trial) <= 1:
            for factor in (2, 4):
                if self._error_if_gentler(trial, 1 / factor) < _error(trial) / 20:
                    yield f"it stopped early: its steps are too few or too short, and do better on {factor}X"

    def _particular(self, trial: Trial) -> Iterator[str]:
        """Causes that show on this input. Each is tested by taking it away."""
        problem, bench, kind = trial.problem, self.bench, self.bench.kind

        def cured_by(other: Problem) -> bool:
            return _passes(bench.trial(other))

        other_order = "F" if problem.order == "C" else "C"
        gross = not _error(trial) < 1e-3
        if gross and trial.judge.condition < 1e3 and cured_by(replace(problem, order=other_order)):
            yield f"it depends on memory layout: the same numbers pass in {other_order} order"
        if trial.judge.condition < 1e3:
            yield from self._divergence(trial, growth=3)
            yield from self._undershoot(trial)
        if "converg" in trial.reply.warning.lower():
            yield "it stopped early, and said so"
        if trial.answer is not None and kind.linear_solve:
            yield from self._rank_decision(trial, trial.answer)
        for cause, others in kind.cures(problem, bench.claims, trial.answer):
            if all(map(cured_by, others)):
                yield cause
        if trial.answer is None:
            return
        if kind.repeats and kind.call.answer == "coef":
            if bench.claims.tolerance and not trial.answer[: problem.X.shape[1]].any():
                yield "it stopped where it started: every coefficient is zero"
            yield from self._stopping
        if kind.linear_solve and not trial.judge.singular:
            yield from self._growth
            is_forward_stable = _error(trial) < 100 * bench.claims.eps * trial.judge.condition
            if is_forward_stable and bench.claims.require == "stable":
                yield "the coefficients are as good as κ allows but the residual is not, as with an inverse"
        if (rows := problem.sizes.get("n", 0)) > 15 and self.claimed.inputs.open:
            for kept in range(rows - 1, rows - 4, -1):
                if cured_by(problem.taking("n", np.arange(kept))):
                    yield f"it depends on size: it fails with {rows} rows, and passes with the first {kept}"
        if tolerance := bench.claims.tolerance:
            needed = tolerance * trial.measure("stable")[1]
            if tolerance < needed < 1e-3:
                yield f"it stopped early, or has a small slip: this answer needs a tolerance of {needed:.1e}"

    def _rank_decision(self, trial: Trial, answer: Array) -> Iterator[str]:
        if trial.explodes:
            yield "it misses that columns are dependent, and divides by noise: its rank cutoff is too low"
        if norm(answer) < 0.999 * norm(np.asarray(trial.judge.expected)):
            yield from self._truncation

    def _kept(self, top: float, bottom: float) -> float:
        """The share of the answer that survives when it lies along the smaller of these singular values."""
        if (easy := self.bench.easy(4, 2)) is None:
            return math.nan
        U, turn = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]) / 2, np.array([[0.6, 0.8], [-0.8, 0.6]])
        values = {"X": U * [top, bottom] @ turn, "y": U[:, 1], "alpha": 0.0, "weights": np.ones(4)}
        answer = easy.on(easy.problem.changed(**{k: values[k] for k in easy.problem.values})).got
        return math.nan if answer is None else norm(answer) * bottom

    @once
    def _truncation(self) -> list[str]:
        """Looks for a rank cutoff: a singular value below which the answer's component drops to zero."""
        claims = self.bench.claims
        for level in np.arange(-0.75, math.log10(max(claims.cutoff(4, 2), 1 / claims.condition_limit)), -0.5):
            if self._kept(1.0, 10**level) < 1e-3:
                if not abs(self._kept(1.0, 10 ** (level + 0.5)) - 1) < 0.1:
                    break
                relative = " of the largest" if self._kept(1e3, 1e3 * 10**level) < 1e-3 else ""
                return [f"singular values below about 1e{round(level + 0.1)}{relative} are dropped"]
        return []

    def _errors(self, condition: float) -> float:
        """The typical error at this condition number, with no residual and next to no penalty."""
        errors = []
        for n in (8, 9, 10, 11, 12):
            trial = self.bench.easy(n, 4, condition, residual=0.0)
            if trial and trial.problem.alpha is not None:
                problem = trial.problem.changed(alpha=trial.problem.alpha / condition**2)
                trial = Trial(self.bench, problem, self.bench.kind.judge(problem, self.bench.claims))
            errors.append(_error(trial))
        return max(float(np.median(errors)), self.bench.claims.eps)

    @once
    def _stopping(self) -> list[str]:
        """Looks for an iteration that is cut short: its error is far smaller at κ = 1 than at κ = 50."""
        claims = self.bench.claims
        round_bowl, valley = self._errors(1.0), self._errors(50.0)
        if 1 >= valley > max(300 * round_bowl, 10 * 50**2 * claims.eps, 50 * (claims.tolerance or 0.0)):
            hint = "" if claims.tolerance else "; an iterative solver should claim a `tolerance`"
            return [
                f"it stopped early: the error is {round_bowl:.0e} at κ = 1 and {valley:.0e} at κ = 50{hint}"
            ]
        return []

    @once
    def _growth(self) -> list[str]:
        """Looks for the normal equations, by the slope of log(error) against log(κ)."""
        low, high = (self.bench.claims.eps**-power for power in (0.15, 0.42))
        high = min(high, self.bench.claims.condition_limit)
        if high < 100 * low:
            return []
        first, last = self._errors(low), self._errors(high)
        if (
            first < 100 * self.bench.claims.eps * low**2
            and 1.6 < math.log(last / first) / math.log(high / low) < 2.5
        ):
            return ["the error grows as κ², as when XᵀX is formed; a stable method's grows as κ"]
        return []
