"""Whether a point is a minimum of a smooth function, and how close to it.

A small gradient shows nothing: it is as small at a saddle, and far out on a function that only levels off.
So the Hessian must be positive definite, and must foretell the gradient at points beyond Newton's step. Then
the gradient changes sign on the way there, as in Kantorovich's theorem, and the decrement bounds the error.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from regress.linalg.summary import EPS
from regress.rows import Array
from regress.solvers.iterative.curvature import Curvature
from regress.solvers.iterative.line_search import Point, length
from regress.solvers.iterative.run import TOLERANCE
from regress.solvers.minimize.program import Restricted

UNSETTLED = "the curvature is not steady here, so there may be no minimum, as with separable classes"
LEVELS_OFF = "the objective levels off without a minimum, as it does with separable classes"
FALLS = "the objective still falls from this point, and may have no lower bound"
DEGENERATE = "the Hessian is singular, and nothing shows that this is a minimum and not a saddle"
IMPRECISE = "the gradient is not yet small enough for the curvature"
UNDEFINED = "the objective or its derivatives are not finite at the point reached"


@dataclass(frozen=True, eq=False)
class Evidence:
    doubt: str = ""  # why this is not shown to be a minimum; empty if it is
    error_bound: float = math.inf
    unique: bool = True
    curvature: Curvature | None = None
    lower: Point | None = None  # a point to go on from, where the gradient offers none


def examine(f: Restricted, point: Point) -> Evidence:
    if not point.defined:
        return Evidence(UNDEFINED)
    if not len(point.x):
        return Evidence(error_bound=0.0)
    curvature = Curvature.of(f.hessian(point.x))
    if curvature is None:
        return Evidence(UNDEFINED)
    if curvature.negative is not None:
        return Evidence(FALLS, curvature=curvature, lower=_downhill(point, curvature, curvature.negative))
    evidence = _near(f, point, curvature)
    return evidence if evidence.doubt or curvature.definite else _valley(point, curvature)


def gain(T: Array) -> float:
    """Bounds the error that a decrement of 1 can hide. The cheaper norm is for large T."""
    return float(np.linalg.norm(T, 2 if 0 < T.size < 10**5 else None))


def _size(point: Point, curvature: Curvature) -> float:
    """The scale against which rounding in the decrement is judged."""
    return curvature.size(point.x) + math.sqrt(abs(point.value)) or 1.0


def _near(f: Restricted, point: Point, curvature: Curvature) -> Evidence:
    """Tests that the Hessian predicts the gradient at points nearby. The largest miss counts as noise."""
    whitened = point.gradient @ curvature.T
    directions = [
        np.where(whitened > 0, -1.0, 1.0),
        *np.random.default_rng(0).normal(size=(3, len(whitened))),
    ]
    for least in (1e-12, 1e-9, 1e-6):
        radius, worst = max(4 * length(whitened), least * _size(point, curvature)), 0.0
        for step in (radius * direction for direction in directions):
            miss = length(point.moved(curvature.T @ step).gradient @ curvature.T - whitened - step)
            if not miss <= radius / 20:
                break
            worst = max(worst, miss)
        else:
            return bounded(f, point, curvature, worst)
    return Evidence(UNSETTLED, curvature=curvature)


def bounded(f: Restricted, point: Point, curvature: Curvature, noise: float) -> Evidence:
    """The error, once the curvature has passed its test. `noise` is that of the decrement."""
    size = _size(point, curvature)
    hidden = 2 * (curvature.decrement(point.gradient) + noise) + 4 * EPS * size
    error, whole = hidden * gain(f.lift(curvature.T)), length(f.whole(point.x))
    bound = error / (whole - error) + EPS if error < whole / 2 else math.inf
    # A solution that is zero to within rounding has no relative error that could be bounded.
    zero = hidden <= 1e-13 * size and curvature.size(point.x) <= 1e-5 * size
    close = hidden <= TOLERANCE * size and (bound <= TOLERANCE or zero or not error)
    return Evidence(
        "" if close else IMPRECISE, bound if curvature.definite else math.inf, curvature=curvature
    )


def _downhill(point: Point, curvature: Curvature, direction: Array) -> Point | None:
    step = direction * (_size(point, curvature) / curvature.size(direction))
    step = -step if step @ point.gradient > 0 else step
    trials = (point.moved(step / 4**k) for k in range(1, 20))
    return next((trial for trial in trials if trial.value < point.value and trial.defined), None)


def _valley(point: Point, curvature: Curvature) -> Evidence:
    """Where the Hessian is singular, values decide: the floor of a valley of minima is level both ways.

    A straight valley, such as collinear columns make, is level near zero too. Ground that has only become
    level, far out on a function that tends to a limit, is not.
    """
    size = curvature.size(point.x)
    noise = 1e-12 * (abs(point.value) + (size * size if curvature.T.size else 0.0))
    inner, doubt = point.moved(-0.999 * point.x), ""
    for direction in _flat_directions(point, curvature):
        for share in (0.5, -0.5, 0.02, -0.02):
            step = direction * (share * (size or 1.0))
            trial = point.moved(step)
            floor = _floor(trial, curvature, point.value + noise)
            if floor.value < point.value - noise:
                return Evidence(FALLS, curvature=curvature, lower=floor if floor.defined else None)
            if abs(share) > 0.1:
                continue
            if not floor.value <= point.value + noise:
                doubt = doubt or DEGENERATE
            elif floor is trial:
                rise, descent = abs(inner.moved(step).value - inner.value), abs(inner.value - point.value)
                doubt = LEVELS_OFF if rise > 100 * noise + 1e-9 * descent else doubt
    return Evidence(doubt, unique=bool(doubt), curvature=curvature)


def _flat_directions(point: Point, curvature: Curvature) -> Iterator[Array]:
    flat = curvature.flat
    count = flat.shape[1]
    for mixture in [point.gradient @ flat, *np.random.default_rng(0).normal(size=(min(count**2, 8), count))]:
        if length(mixture):
            yield flat @ mixture / length(mixture)


def _floor(point: Point, curvature: Curvature, enough: float) -> Point:
    """Newton's steps back to the floor of a curved valley, until the value is `enough` or stops falling."""
    for _ in range(20):
        if point.value <= enough:
            break
        trial = point.moved(curvature.step(point.gradient))
        if not trial.value < point.value:
            break
        point = trial
    return point
