"""Follows a solver's iterates: records the loss, and stops and certifies by the gradient and the curvature.

With g the gradient and H the Hessian, the error e has ‖e‖_H = √(gᵀH⁻¹g), the decrement. So ‖e‖ is at most the
decrement over the root of the smallest curvature, and likewise in the user's units.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from regress.arithmetic.jit import each, njit
from regress.errors import CollinearityWarning, ConvergenceWarning, InputError, warn
from regress.linalg.primal import TOO_LARGE
from regress.linalg.rational import is_orthogonal
from regress.linalg.summary import EPS
from regress.results import Certificate, Fit
from regress.rows import Array
from regress.solvers.iterative.anchor import Anchor, Anchors
from regress.solvers.iterative.collinear import Dependence
from regress.solvers.iterative.line_search import length
from regress.solvers.iterative.problem import Problem, Quadratic

TOLERANCE = 1e-8  # the relative error that counts as convergence
AIM = 1e-10  # where iteration stops, so that eight printed digits are right
_LONGEST_TRAJECTORY = 2**22  # numbers
_MOST_DOUBT = 0.75  # see `Spectrum.doubt`; from here on the error has no bound


@dataclass(frozen=True)
class Method:
    solver: str
    name: str
    # Yields blocks of iterates from zero. The flag says that the columns were whitened.
    iterate: Callable[[Quadratic, bool], Iterator[Array]]
    most: int  # steps
    worth_trying: bool  # without whitening
    reserve: int  # steps that suffice with it

    @property
    def plain_steps(self) -> int:
        """How many to take without whitening. A user who allows only a few wants to see the plain method."""
        if not self.worth_trying:
            return 0
        return self.most if self.most < 2 * self.reserve else self.most - self.reserve


def fit_scaled(problem: Problem, method: Method) -> Fit:
    """Runs on centred and scaled columns, and whitens them only if the steps are about to run out."""
    # Where units differ, the shortest of several solutions magnifies errors in the fit.
    run, most, name = Run(problem, AIM if problem.unique else AIM / 1e4), method.most, method.name
    with np.errstate(all="ignore"):
        run.record(run.anchor.w[None], np.array([problem.target.dot(problem.target)]))
        plain = method.plain_steps
        first = run.anchor.decrement
        run.rounds(method, False, plain)
        # Whitening speeds up a method that is slow. It must not hide one that goes nowhere.
        if run.steps < most and not run.arrived and (not plain or run.anchor.decrement < 0.99 * first):
            name += f", preconditioned after {run.steps:,} steps" if run.steps else ", preconditioned"
            run.rounds(method, True, most)
        parameters, trajectory = run.anchors.parameters(run.anchor), run.trajectory()
        if trajectory is not None:
            trajectory = problem.parameters(trajectory)
            trajectory[-1] = parameters
        remedy = "allow more epochs, or use ols" if method.solver == "gradient_descent" else "use ols"
        return run.finish(parameters, trajectory, method.solver, name, remedy)


def fit_textbook(
    problem: Problem, blocks: Iterable[Array], most: int, name: str, remedy: str, learning_rate: float
) -> Fit:
    """Follows descent at the user's own rate, unscaled. `blocks` hold iterates as rows (intercept, *coef)."""
    run, last = Run(problem, AIM), np.zeros((1, 1 + len(problem.norms)))
    blocks = iter(blocks)
    with np.errstate(all="ignore"):
        while len(last):
            w, level = problem.scaled(last)
            rss, done = run.measure(w, 1.0)
            # An intercept cannot be held more finely than the terms that cancel in it.
            terms = abs(problem.y_mean) + 1e-4 * np.abs(last[:, 1:]) @ np.abs(problem.x_mean)
            size = 1 + terms / problem.y_scale
            done &= np.abs(level) <= AIM * size
            count = int(done.argmax()) + 1 if done.any() else len(last)
            run.record(last[:count], (rss + level**2)[:count])
            parameters, run.level_error = last[count - 1], float(abs(level[count - 1]) / size[count - 1])
            if done.any() or run.steps >= most:
                break
            last = next(blocks, last[:0])[: most - run.steps]
        run.anchor = run.anchors.at(parameters[1:])
        run.exactly_zero &= not parameters[1:].any()
        return run.finish(parameters, run.trajectory(), "gradient_descent", name, remedy, learning_rate)


class Run:
    """One fit in progress: its latest anchor, and the losses and iterates so far."""

    def __init__(self, problem: Problem, aim: float) -> None:
        self.problem, self.aim, self.anchors = problem, aim, Anchors(problem)
        self.anchor = self.anchors.origin()
        self.steps, self.level_error = -1, 0.0
        self._judged, self._error = self.anchor, math.inf  # the last anchor whose error was asked for
        self.losses: list[Array] = []
        self.iterates: list[Array] = []
        self.dependence = None if problem.unique else Dependence(problem)
        self.shortest = None if self.dependence is None else self.dependence.shortest()
        # The most that a decrement of 1 can hide, in the scaled units and in the user's (up to a factor).
        self.units = min(problem.norms.tolist()) / problem.norms
        self.gain = 1 / problem.singular.item(-1) if len(problem.singular) else 0.0
        self.user_gain = min(self.gain, length(self.units * problem.reach))
        # In either units, ‖worth·w‖ is the decrement that could hide a relative error of 1.
        self.worth = np.full((2, len(self.units)), 1 / (self.gain or 1.0))
        if problem.unique:
            self.worth[1] = self.units / self.user_gain
        self.exactly_zero = not self.gain or (
            self.anchor.decrement < 1e-12 * self.gain and self._orthogonal()
        )
        if self.exactly_zero:
            self.anchor = self.anchors.at(self.anchor.w)

    def _orthogonal(self) -> bool:
        problem = self.problem
        if not problem.target.any():
            return True
        return not problem.squares.prefers_dual and is_orthogonal(problem.data, problem.squares.summary)

    def record(self, iterates: Array, rss: Array) -> None:
        self.steps += len(iterates)
        self.losses.append(rss)
        if (self.steps + 1) * (1 + len(self.units)) <= _LONGEST_TRAJECTORY:
            self.iterates.append(iterates)

    def trajectory(self) -> Array | None:
        return np.concatenate(self.iterates) if len(self.iterates) == len(self.losses) else None

    def rounds(self, method: Method, whiten: bool, most: int) -> None:
        """Iterates from the anchor for as long as float64 can gain, and then again from a new anchor."""
        problem = self.problem
        root = math.sqrt(len(problem.target))
        A = root * (problem.columns.T @ problem.T if whiten else problem.columns.T)
        while self.steps < most and not self.arrived:
            before, step = self.anchor, np.zeros(len(self.units))
            f = Quadratic(A, root * before.target, before.offset @ problem.T if whiten else before.offset)
            for block in method.iterate(f, whiten):
                block = block[: most - self.steps]
                if whiten:
                    block = block @ problem.T.T
                elif not problem.unique:
                    block = block * problem.live
                rss, done = self.measure(block, 1.0 if whiten else math.sqrt(problem.condition))
                if not math.isfinite(sum(rss.tolist())):
                    break
                first = int(done.argmax())
                stop = done.item(first)
                count = first + 1 if stop else len(block)
                if self.shortest is not None:
                    block = block @ problem.V @ self.shortest
                self.record(before.w + block[:count], rss[:count])
                step = block[count - 1]
                if stop or self.steps >= most:
                    break
            self.anchor = after = self.anchors.moved(before, step)
            self.losses[-1][-1] = after.rest
            if after.decrement < after.noise and self.anchors.precision == 2 and not self.arrived:
                self.anchors.precision = 3
                self.anchor = self.anchors.moved(after, 0 * step)
            elif not after.decrement + after.noise < max(before.decrement / 3, self._rounding(before)):
                return

    def measure(self, steps: Array, drift: float) -> tuple[Array, NDArray[np.bool_]]:
        """The scaled RSS after each of these steps from the anchor, and whether it is time to stop there."""
        problem, anchor = self.problem, self.anchor
        residuals = steps.dot(problem.columns) - anchor.target
        whitened = (residuals.dot(problem.columns.T) + anchor.offset).dot(problem.T)
        limits = self.aim / 2, self._rounding(anchor), 64 * EPS * drift, anchor.decrement / 8
        return _judged(steps, residuals, whitened, anchor.w, anchor.offset, anchor.rest, self.worth, *limits)

    def _rounding(self, anchor: Anchor) -> float:
        """The decrement that float64 can no longer tell from zero, in steps from this anchor."""
        return 64 * EPS * self.problem.condition * (anchor.decrement + length(anchor.target))

    @property
    def _decrement(self) -> float:
        return (self.anchor.decrement + self.anchor.noise) / self._least_stretch

    @property
    def _least_stretch(self) -> float:
        """A lower bound on lengths in the exact Hessian's norm, over those in the computed one's."""
        return math.sqrt(1 - min(self.problem.doubt, _MOST_DOUBT))

    @property
    def error(self) -> float:
        """Relative, in the scaled units or the user's, whichever is larger."""
        if self._judged is not self.anchor:
            both = self.worth * self.anchor.w
            allowance = min(length(both[0]), length(both[1]))
            self._judged, self._error = self.anchor, self._decrement / allowance if allowance else math.inf
        return 0.0 if self.exactly_zero else self._error

    @property
    def arrived(self) -> bool:
        return self.error <= self.aim

    def _error_bound(self) -> float:
        if self.exactly_zero:
            return 0.0
        error = self._decrement * self.user_gain / self._least_stretch
        size = math.hypot(*(self.anchor.w * self.units).tolist())
        return error / (size - error) + EPS if error < size and self.problem.doubt < _MOST_DOUBT else math.inf

    def _warn_if_collinear(self, is_textbook: bool) -> None:
        if (dependence := self.dependence) is not None:
            is_shortest = not is_textbook and self.shortest is not None
            which = "the minimum-norm solution" if is_shortest else "one of many solutions"
            if is_shortest and (blur := EPS * self.problem.condition) > TOLERANCE:
                which = f"the minimum-norm solution only to about {blur:.0e}, which ols finds exactly"
            cause = self.problem.squares.collinearity(dependence.columns, dependence.free_intercept)
            warn(f"{cause}: this is {which}", CollinearityWarning)

    def finish(
        self,
        parameters: Array,
        trajectory: Array | None,
        solver: str,
        method: str,
        remedy: str,
        learning_rate: float | None = None,
    ) -> Fit:
        problem, anchor = self.problem, self.anchor
        error, history = self.error, np.concatenate(self.losses)
        if error <= AIM:  # The last loss is the least. It is from the rows, and the others are rounded.
            history = np.maximum(history, history[-1])
        losses = history * problem.y_scale * (problem.y_scale / 2)
        # A solution that is zero to within rounding has no relative error that could be bounded.
        zero = max(anchor.decrement, length(anchor.w.dot(problem.columns))) <= anchor.noise / AIM < 1e-12
        converged = bool((error <= TOLERANCE or zero) and self.level_error <= TOLERANCE)
        if converged and not np.isfinite(parameters).all():
            raise InputError(TOO_LARGE)
        self._warn_if_collinear(is_textbook=learning_rate is not None)
        if not converged:
            unit = "epochs" if solver == "gradient_descent" else "steps"
            reached = f"relative error up to {max(error, self.level_error):.1e}"
            warn(
                f"{solver} did not converge in {self.steps:,} {unit} ({reached}): {remedy}",
                ConvergenceWarning,
            )
        certificate = Certificate(
            self._error_bound() if problem.unique else math.inf,
            method,
            converged,
            self.steps,
            problem.condition if problem.unique else math.inf,
            len(problem.singular),
            problem.unique,
        )
        return Fit(
            parameters[1:].copy(),
            float(parameters[0]),
            certificate,
            problem.data.design,
            solver,
            problem.rows,
            r_squared=1 - float(history[-1]) if np.count_nonzero(problem.target) else math.nan,
            loss_history=losses,
            trajectory=trajectory,
            learning_rate=learning_rate,
        )


@njit("table, table, table, vector, vector, float, matrix, float, float, float, float", error_model="numpy")
def _judged(
    steps: Array,
    residuals: Array,
    whitened: Array,
    w: Array,
    offset: Array,
    rest: float,
    worth: Array,
    aim: float,
    rounding: float,
    drift: float,
    most_rounding: float,
) -> tuple[Array, NDArray[np.bool_]]:
    """The results of `Run.measure`. It is time to stop when the decrement is within `aim`, or is rounding."""
    count = len(steps)
    sums, rss, done = np.zeros((6, count)), np.empty(count), np.empty(count, np.bool_)
    squares, decrement, linear, moved, scaled, users = sums[0], sums[1], sums[2], sums[3], sums[4], sums[5]
    _add_squares(residuals, squares)
    _add_squares(whitened, decrement)
    _add_squares(steps, moved)
    for j in range(len(w)):
        for k in each(count):
            a, b = (w[j] + steps[k, j]) * worth[0, j], (w[j] + steps[k, j]) * worth[1, j]
            linear[k] += steps[k, j] * offset[j]
            scaled[k] += a * a
            users[k] += b * b
    for k in each(count):
        rss[k] = np.maximum(squares[k] + 2 * linear[k] + rest, 0.0)
        wanted = aim * np.sqrt(np.minimum(scaled[k], users[k]))
        unresolved = np.minimum(rounding + drift * np.sqrt(moved[k]), most_rounding)
        done[k] = np.sqrt(decrement[k]) <= np.maximum(wanted, unresolved)
    return rss, done


@njit(inline="always")
def _add_squares(rows: Array, sums: Array) -> None:
    for j in range(rows.shape[1]):
        for k in each(len(rows)):
            sums[k] += rows[k, j] * rows[k, j]
