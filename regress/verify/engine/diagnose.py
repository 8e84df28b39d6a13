"""Says what is wrong with a solver, by experiment. With no evidence, it says nothing."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from regress.verify.engine.checks import HUGE, Bench, Trial
from regress.verify.problems import oracle
from regress.verify.problems.generate import Seeded
from regress.verify.problems.local import Local
from regress.verify.problems.measures import LeastSquares, norm
from regress.verify.problems.problem import Array, Problem

# What the solver may be computing instead: the exact answer of that other problem.
Reading = Callable[[Bench, Problem], Array | None]


def _exact(bench: Bench, problem: Problem, **claims: Any) -> Array:
    return np.asarray(bench.kind.judge(problem, replace(bench.claims, **claims)).expected)


def _with(name: str, change: Callable[[Problem], object]) -> Reading:
    return lambda bench, p: _exact(bench, p.changed(**{name: change(p)})) if name in p.values else None


def _penalised_intercept(bench: Bench, p: Problem) -> Array | None:
    if not bench.claims.intercept or p.alpha is None:
        return None
    return _exact(bench, p.changed(X=oracle.with_ones(p.X, True)), intercept=False)


def _other_intercept(bench: Bench, p: Problem) -> Array:
    answer = _exact(bench, p, intercept=not bench.claims.intercept)
    if bench.kind.name == "lwlr":
        return answer
    return np.append(answer, 0.0) if bench.claims.intercept else answer[:-1]


def _standardised(bench: Bench, p: Problem) -> Array | None:
    if p.alpha is None:
        return None
    units = p.X.std(axis=0)
    answer = _exact(bench, p.changed(X=p.X / units))
    answer[: len(units)] /= units
    return answer


READINGS: dict[str, Reading] = {
    "the penalty is ignored": _with("alpha", lambda p: 0.0),
    "the penalty is scaled by n": _with("alpha", lambda p: p.alpha * len(p.y)),
    "the penalty is scaled by 1/n": _with("alpha", lambda p: p.alpha / len(p.y)),
    "the penalty is scaled by 2n": _with("alpha", lambda p: p.alpha * 2 * len(p.y)),
    "the penalty is scaled by 1/(2n)": _with("alpha", lambda p: p.alpha / 2 / len(p.y)),
    "the penalty is scaled by (n − 1)/n": _with("alpha", lambda p: p.alpha * (1 - 1 / len(p.y))),
    "the penalty is scaled by n/(n − 1)": _with("alpha", lambda p: p.alpha / (1 - 1 / len(p.y))),
    "the penalty is squared": _with("alpha", lambda p: p.alpha**2),
    "the penalty is the square root of alpha": _with("alpha", lambda p: p.alpha**0.5),
    "the intercept is penalised": _penalised_intercept,
    "the penalty applies to standardised columns": _standardised,
    "it disagrees with the `intercept` claim about whether to fit one": _other_intercept,
    "the weights are ignored": _with("weights", lambda p: np.ones_like(p.y)),
    "the weights are squared": _with("weights", lambda p: p.weights**2),
    "it uses the square roots of the weights": _with("weights", lambda p: p.weights**0.5),
    "the weights are inverted": _with("weights", lambda p: 1 / p.weights),
    "the weights are rescaled to sum to 1": _with("weights", lambda p: p.weights / p.weights.sum()),
    "the weights are rescaled to sum to n": _with("weights", lambda p: p.weights / p.weights.mean()),
    "the kernel's exponent is twice too large: a lost ½, or squared weights": _with(
        "bandwidth", lambda p: p.bandwidth / math.sqrt(2)
    ),
    "the kernel's exponent is half what it should be": _with(
        "bandwidth", lambda p: p.bandwidth * math.sqrt(2)
    ),
    "the bandwidth is not squared": _with("bandwidth", lambda p: math.sqrt(p.bandwidth)),
    "the last row is ignored": lambda bench, p: _exact(bench, p.taking("n", np.arange(len(p.y) - 1))),
    "the first row is ignored": lambda bench, p: _exact(bench, p.taking("n", np.arange(1, len(p.y)))),
}


def _error(trial: Trial | None, expected: Array | None = None) -> float:
    """The relative error; NaN where there is none to measure, which fails every comparison."""
    if trial is None or trial.answer is None:
        return math.nan
    expected = trial.judge.expected if expected is None else expected
    return math.nan if expected is None else norm(trial.answer - expected) / (norm(expected) or 1.0)


def _passes(trial: Trial | None) -> bool:
    return trial is not None and trial.bench.claims.accepts(trial.reached)


def _constant(values: list[float], within: float = 1e-3) -> bool:
    return bool(np.ptp(values) < within * abs(values[0]))


def _factor(excess: float) -> str:
    return f"{1 + float(f'{excess:.3g}'):.14g}"


class Diagnosis:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench

    def of(self, trial: Trial) -> str | None:
        """The likeliest cause of an inaccurate answer."""
        with np.errstate(all="ignore"):
            return self._general or (None if _passes(trial) else next(self._particular(trial), None))

    @cached_property
    def _general(self) -> str | None:
        """A cause that shows on easy problems."""
        easy = [trial for n, d in ((7, 3), (12, 3), (20, 4)) if (trial := self.bench.easy(n, d))]
        if len(easy) < 3 or any(t.answer is None for t in easy) or all(map(_passes, easy)):
            return None
        return next(self._systematic(easy), None)

    def _systematic(self, easy: list[Trial]) -> Iterator[str]:
        answers = [np.asarray(trial.answer) for trial in easy]
        if self.bench.kind.derived:
            yield from self._scaled_scalar(easy)
        else:
            for words, reading in READINGS.items():
                if all(self._explains(reading, trial) for trial in easy):
                    yield words
            yield from self._penalty(easy)
        single = all(1e-9 < _error(trial) < 2e-6 for trial in easy) and self.bench.claims.dtype == "float64"
        if single and all((answer.astype(np.float32) == answer).all() for answer in answers):
            yield "it computes in float32; if that is meant, claim dtype=float32"
        for places in range(13):
            if all(a.any() and (np.round(a, places) == a).all() for a in answers):
                yield f"the answer is rounded to {places} decimal places"
        exact = [trial.judge.expected for trial in easy]
        pairs = [(a, e) for a, e in zip(answers, exact, strict=True) if e is not None]
        excess = [float(np.vdot(a - e, e) / np.vdot(e, e)) for a, e in pairs]
        if (
            pairs
            and _constant(excess)
            and all(norm(a - e - excess[0] * e) < 1e-2 * norm(a - e) for a, e in pairs)
        ):
            yield f"the answer is multiplied by {_factor(excess[0])}"

    def _explains(self, reading: Reading, trial: Trial) -> bool:
        other = reading(self.bench, trial.problem)
        return other is not None and _error(trial, other) < 1e-3 * _error(trial)

    def _scaled_scalar(self, easy: list[Trial]) -> Iterator[str]:
        """Looks for one factor on one of the objective's scalars that makes every answer right."""
        from scipy.optimize import minimize_scalar

        def residual(power: float, name: str, trial: Trial) -> float:
            problem = trial.problem.changed(**{name: trial.problem.values[name] * 2**power})
            judge = self.bench.kind.judge(problem, self.bench.claims)
            return min(judge.measure("stable", np.asarray(trial.answer))[1], HUGE)

        scalars = [name for name, axes in self.bench.kind.axes.items() if not axes]
        for wrong, name in product((trial for trial in easy if not _passes(trial)), scalars):
            best = minimize_scalar(
                residual, bounds=(-4, 4), args=(name, wrong), method="bounded", options={"xatol": 1e-7}
            ).x
            if all(residual(best, name, t) <= max(1.0, 1e-3 * residual(0.0, name, t)) for t in easy):
                yield f"{name} is scaled by {_factor(2**best - 1)}"

    def _penalty(self, easy: list[Trial]) -> Iterator[str]:
        """Reads the penalty that was really used off the optimality conditions."""
        used = []
        for trial in easy:
            if not isinstance(trial.judge, LeastSquares) or trial.answer is None:
                return
            objective, w = trial.judge.objective, trial.answer
            pull = oracle.floats(objective.descent(oracle.matrix(w)))
            direction = w * objective.penalised
            if self.bench.kind.name == "lasso":
                total = len(trial.problem.y) if trial.problem.weights is None else trial.problem.weights.sum()
                pull, direction = pull * (w != 0) / total, np.sign(direction)
            penalty = pull @ direction / (direction @ direction)
            gap = penalty - (trial.problem.alpha if self.bench.kind.name == "lasso" else 0.0)
            if not norm(pull - penalty * direction) < 0.02 * abs(gap) * norm(direction):
                return
            used.append((float(gap), trial.problem.alpha or math.nan))
        if _constant([gap / alpha for gap, alpha in used], 0.02):
            yield f"the penalty is scaled by {_factor(used[0][0] / used[0][1])}"
        elif _constant([gap for gap, _ in used], 0.1):
            yield f"it adds a penalty of about {used[0][0]:.1g} that was not asked for"
        elif self.bench.kind.name != "lasso" and all(gap > 0 for gap, _ in used):
            yield "it adds a penalty that was not asked for"

    def _particular(self, trial: Trial) -> Iterator[str]:
        """Causes that show on this input. Each is tested by taking it away."""
        problem, bench, kind = trial.problem, self.bench, self.bench.kind.name
        gross, least_squares = not _error(trial) < 1e-3, kind in ("ols", "ridge")

        def cured_by(other: Problem) -> bool:
            return _passes(bench.trial(other))

        other_order = "F" if problem.order == "C" else "C"
        if gross and trial.judge.condition < 1e3 and cured_by(replace(problem, order=other_order)):
            yield f"it depends on memory layout: the same numbers pass in {other_order} order"
        if "converg" in trial.reply.warning.lower():
            yield "it stopped early, and said so"
        if bench.kind.derived:
            yield from _short_of_tolerance(trial)
            return
        if isinstance(trial.judge, Local) and any(query.underflows for query in trial.judge.queries):
            nearest = [abs(problem.X - query).sum(axis=1).argmin() for query in problem.queries]
            if cured_by(problem.changed(queries=problem.X[nearest])):
                yield "far from the data every weight underflows: subtract the least distance before exp"
        if trial.answer is None:
            if cured_by(problem.changed(X=np.where(problem.X.any(axis=0), problem.X, 1))):
                yield "it cannot handle a column of zeros"
            if np.ptp(problem.y) == 0 and cured_by(_jittered(problem, "y")):
                yield "it cannot handle a constant y"
        elif least_squares:
            yield from self._rank_decision(trial, trial.answer)
        x, y = (2.0 ** round(math.log2(norm(value) or 1.0)) for value in (problem.X, problem.y))
        if cured_by(problem.in_units(x, y, kind)):  # powers of two leave every rounding as it was
            yield "it depends on the units of the data, as an absolute threshold does: rescaled, this passes"
        if gross and kind == "lasso":
            if all(cured_by(_jittered(problem, "X", "y", seed=i)) for i in range(4)):
                yield "it mishandles ties: the same problem passes when its numbers are changed slightly"
            if _right_without_zeros(trial):
                yield "a coefficient is stuck at zero: the answer is optimal only if that column is left out"
        if trial.answer is not None:
            yield from self._stopping
        if trial.answer is not None and least_squares and not trial.judge.singular:
            yield from self._growth
            if (
                _error(trial) < 100 * bench.claims.eps * trial.judge.condition
                and bench.claims.require == "stable"
            ):
                yield "the coefficients are as good as κ allows but the residual is not, as with an inverse"
        if len(problem.y) > 15 and cured_by(problem.taking("n", np.arange(len(problem.y) - 1))):
            yield f"it depends on size: it fails with {len(problem.y)} rows, and passes without the last"
        yield from _short_of_tolerance(trial)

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
        answer = self.bench.call(easy.problem.changed(**{k: values[k] for k in easy.problem.values})).answer
        return math.nan if answer is None else norm(answer) * bottom

    @cached_property
    def _truncation(self) -> list[str]:
        """A cutoff keeps all of a direction on one side, and none of it on the other."""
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

    @cached_property
    def _stopping(self) -> list[str]:
        """An iteration that is cut short is far better on a round bowl than in a narrow valley."""
        if self.bench.kind.derived or self.bench.kind.name == "lwlr":
            return []
        claims = self.bench.claims
        round_bowl, valley = self._errors(1.0), self._errors(50.0)
        if valley > max(300 * round_bowl, 10 * 50**2 * claims.eps, 50 * (claims.tolerance or 0.0)):
            hint = "" if claims.tolerance else "; an iterative solver should claim a `tolerance`"
            return [
                f"it stopped early: the error is {round_bowl:.0e} at κ = 1 and {valley:.0e} at κ = 50{hint}"
            ]
        return []

    @cached_property
    def _growth(self) -> list[str]:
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


def _right_without_zeros(trial: Trial) -> bool:
    if trial.answer is None or not (kept := trial.answer[: trial.problem.X.shape[1]] != 0).any():
        return False
    return _error(trial, _exact(trial.bench, trial.problem.changed(X=trial.problem.X * kept))) < 1e-6


def _short_of_tolerance(trial: Trial) -> Iterator[str]:
    claims = trial.bench.claims
    if claims.tolerance and trial.answer is not None:
        needed = claims.tolerance * trial.judge.measure("stable", trial.answer)[1]
        if claims.tolerance < needed < 1e-3:
            yield f"it stopped early, or has a small slip: this answer needs a tolerance of {needed:.1e}"


def _jittered(problem: Problem, *names: str, seed: int = 0) -> Problem:
    source, values = Seeded(seed), {name: problem.values[name] for name in names}
    return problem.changed(**{k: v + 1e-3 * abs(v).max() * source.real(*v.shape) for k, v in values.items()})
