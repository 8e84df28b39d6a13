"""The method of multipliers (Hestenes; Powell; Rockafellar), which finds the face that holds the minimum.

It rounds off each kink, so any loop for smooth functions can run. Once the active kinks stop changing, the
same loop finishes on their face, where zeros and bounds are exact.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from regress.errors import InputError
from regress.rows import Array
from regress.solvers.iterative.line_search import Point
from regress.solvers.minimize.evidence import FALLS, Evidence
from regress.solvers.minimize.face import WRONG_FACE, Face
from regress.solvers.minimize.program import Program
from regress.solvers.minimize.smooth import AIM, Solver

_ROUNDS = 40
_STIFFEST = {"newton": 1e8, "lbfgs": 1e4, "gradient-descent": 1e3}


@dataclass(frozen=True, eq=False)
class Augmented:
    """The augmented Lagrangian. Each kink is a parabola of curvature `stiffness` between its two slopes."""

    program: Program
    multipliers: Array
    stiffness: Array

    def slopes(self, r: Array) -> Array:
        return np.clip(
            self.multipliers + self.stiffness * r, self.program.kinks.left, self.program.kinks.right
        )

    def value(self, x: Array) -> float:
        r = self.program.kinks.residuals(x)
        slopes = self.slopes(r)
        return self.program.f.value(x) + float(
            slopes @ r - ((slopes - self.multipliers) ** 2 / self.stiffness).sum() / 2
        )

    def gradient(self, x: Array) -> Array:
        kinks = self.program.kinks
        return self.program.f.gradient(x) + kinks.gradient(self.slopes(kinks.residuals(x)))

    def hessian(self, x: Array) -> Array:
        kinks = self.program.kinks
        slopes = self.slopes(kinks.residuals(x))
        return self.program.f.hessian(x) + kinks.hessian(
            self.stiffness * (kinks.left < slopes) * (slopes < kinks.right)
        )


def scales(program: Program, x: Array) -> tuple[Array, Array]:
    """Units for the variables in which curvatures are about 1, and a stiffness for each kink to match."""
    kinks, squares = program.kinks, np.nan_to_num(np.abs(program.f.hessian(x).diagonal()), posinf=0.0)
    # Many absolute values of residuals add up to a curvature: their slopes change over the residuals' range.
    widths, r = kinks.parted(kinks.right - kinks.left)[1], kinks.parted(kinks.residuals(x))[1]
    finite = np.isfinite(widths)
    spread = np.abs(r[finite]).mean() if finite.any() else 0.0
    soft = widths / spread if spread else np.full(len(r), np.inf)
    squares = squares + np.where(np.isfinite(soft), soft, 0.0) @ kinks.A**2
    scale = np.sqrt(np.where(squares > 0, squares, 1.0))
    stiffness = kinks.lengths(scale) ** -2.0
    np.minimum(kinks.parted(stiffness)[1], soft, out=kinks.parted(stiffness)[1])
    return scale, stiffness


def solve(program: Program, solver: Solver) -> tuple[Array, Evidence]:
    kinks, x = program.kinks, program.start
    scale, stiffness = scales(program, x)
    multipliers, factor, last, evidence = np.zeros(len(kinks)), 1.0, None, Evidence(WRONG_FACE)
    runaways = 0
    for round_ in range(_ROUNDS):
        f = Augmented(program, multipliers, factor * stiffness)
        point = solver.run(
            Point(f, x), AIM if solver.method == "newton" else max(AIM, 1e-4 / 4**round_), slack=0.1
        )
        if solver.ran_away(point) or not point.defined:  # Stiffer walls may hold a concave objective.
            factor, runaways, evidence = factor * 1e3, runaways + 1, Evidence(FALLS)
            if runaways == 4:
                break
            continue
        x, multipliers = point.x, f.slopes(kinks.residuals(point.x))
        factor = max(factor, min(factor * 5, _STIFFEST[solver.method]))
        sides = (multipliers == kinks.right).astype(int) - (multipliers == kinks.left)
        if last is not None and (sides == last).all():
            face, solver.escape = Face(program, scale, x, multipliers, sides == 0), None
            end, on_face = solver.settle(face.f, face.start)
            found, evidence = face.confirm(end.x, on_face)
            if not evidence.doubt:
                return found, evidence
            escape = evidence.lower.x if evidence.lower and not on_face.doubt else solver.escape
            x, sides = x if escape is None else escape, sides + 3  # Try again only after two more rounds.
        last = sides
    if not kinks.feasible():
        raise InputError("no point meets all the constraints")
    return x, Evidence(evidence.doubt)
