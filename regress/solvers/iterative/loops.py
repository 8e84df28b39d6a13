"""Descent with momentum, L-BFGS and Newton's method, for any smooth function. Callers decide when to stop."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from regress.arithmetic.jit import dot
from regress.rows import Array
from regress.solvers.iterative.curvature import Curvature
from regress.solvers.iterative.line_search import Point, length, no_higher, search

_MEMORY = 20  # steps that L-BFGS remembers
_BURST = 8  # steps of descent between adjustments of its rate


def gradient_at(f: Any, x: Array) -> Array:
    """A function of its own, so that `compiled` can give it a meaning for Numba."""
    gradient: Array = f.gradient(x)
    return gradient


def momentum_steps(f: Any, state: Array, age: int, rate: float, most: float, out: Array) -> int:
    """Nesterov's steps, one for each row of `out`, with a momentum that grows with `age` up to `most`.

    `state` holds the position and the velocity. The momentum is dropped whenever it could carry a step uphill
    (O'Donoghue and Candès, 2015), so a convex function never rises at a rate of 1/(largest curvature).
    """
    x, velocity = state[0], state[1]
    for i in range(len(out)):
        momentum = min(age / (age + 3), most)
        g = gradient_at(f, x + momentum * velocity)
        if momentum * dot(g, velocity) > rate * dot(g, g) / 2:
            age, momentum, g = 0, 0.0, gradient_at(f, x)
        velocity = momentum * velocity - rate * g
        x = x + velocity
        out[i] = x
        age += 1
    state[0], state[1] = x, velocity
    return age


def descend(point: Point) -> Iterator[tuple[Point, int]]:
    """`momentum_steps` at a rate that follows the curvature met so far. Yields points and step counts."""
    velocity, age, rate = np.zeros(len(point.x)), 0, 0.0
    out = np.empty((_BURST, len(point.x)))
    while True:
        # A step along the gradient both moves on and measures the curvature.
        step = -(rate or 1.0) * point.gradient
        trial = point.moved(step) if rate else search(point, step, 0.5)
        if trial is None:
            return
        change = length(trial.gradient - point.gradient)
        allowed = length(trial.x - point.x) / change if change else math.inf
        if rate:
            rate = min(1.1 * rate, allowed) if allowed > 0 else rate / 2
        else:
            rate = min(allowed, length(trial.x - point.x) / length(point.gradient))
            point = trial
        state = np.array([point.x, velocity])
        age = momentum_steps(point.f, state, age, rate, 1.0, out)
        trial = Point(point.f, state[0])
        if no_higher(trial, point) and trial.defined:
            point, velocity = trial, state[1]
        else:
            age, rate = 0, rate / 2 if age > _BURST else 0.0
        yield point, _BURST


def quasi_newton(
    point: Point, line_search: Callable[[Point, Array], Point | None] = search
) -> Iterator[Point]:
    """L-BFGS in the compact form of Byrd, Nocedal and Schnabel (1994), whose loops are matrix products."""
    steps, changes = np.empty((2, _MEMORY, len(point.x)))  # the oldest first
    curvatures, inverse = np.empty(_MEMORY), np.zeros((_MEMORY, _MEMORY))  # of the upper triangle of SYᵀ
    k, scale = 0, 1.0
    while True:
        S, Y, T = steps[:k], changes[:k], inverse[:k, :k]
        shares = T.dot(S.dot(point.gradient))
        direction = (shares.dot(Y) - point.gradient) * scale
        trial = line_search(point, direction - (curvatures[:k] * shares + Y.dot(direction)).dot(T).dot(S))
        if trial is None:
            if not k:
                return
            k = 0
            continue
        step, change = trial.x - point.x, trial.gradient - point.gradient
        if (curvature := float(step.dot(change))) > 0:
            if k == _MEMORY:
                for kept in (steps, changes, curvatures):
                    kept[:-1] = kept[1:]
                inverse[:-1, :-1], k = inverse[1:, 1:], k - 1
            inverse[:k, k] = inverse[:k, :k].dot(steps[:k].dot(change)) / -curvature
            steps[k], changes[k], curvatures[k], inverse[k, k] = step, change, curvature, 1 / curvature
            k, scale = k + 1, curvature / float(change.dot(change))
        point = trial
        yield point


def newton_steps(
    point: Point, slack: float = 0.9, kept: Curvature | None = None, keep: bool = False
) -> Iterator[tuple[Point, Curvature]]:
    """Newton's method with a line search. Yields each point with the curvature that led to it.

    With `keep`, a Hessian serves for as long as each step cuts the decrement to a third. `kept` is the first.
    """
    while True:
        if kept is not None and kept.definite:
            step = kept.step(point.gradient)
            trial = point.moved(step)
            if kept.decrement(trial.gradient) < kept.decrement(point.gradient) / 3 and (
                kept.size(step) < kept.size(point.x) / 4 or no_higher(trial, point)
            ):
                point, kept = trial, kept.updated(point.gradient, trial.gradient)
                yield point, kept
                continue
        curvature = Curvature.of(point.f.hessian(point.x))
        if curvature is None:
            return
        step, slope = curvature.step(point.gradient), point.gradient @ curvature.flat
        reach = curvature.size(point.x) + curvature.size(step)
        # Nothing says how far to go where there is a slope but no curvature, so the search must find out.
        sloping = length(slope) > 1e-12 * reach
        if sloping:
            step -= curvature.flat @ slope * ((curvature.size(step) + reach / 100 or 1.0) / length(slope))
        found = search(point, step, 0.1 if sloping else slack)
        if found is None:
            return
        point, kept = found, curvature if keep else None
        yield point, curvature
