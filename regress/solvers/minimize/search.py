"""Solves a `Program`, and says what is known of the result."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from regress.results import Certificate
from regress.rows import Array
from regress.solvers.iterative.line_search import Point
from regress.solvers.minimize import multipliers
from regress.solvers.minimize.evidence import Evidence, examine
from regress.solvers.minimize.face import Face
from regress.solvers.minimize.program import Program, Restricted
from regress.solvers.minimize.smooth import Solver, from_samples


class Found(NamedTuple):
    x: Array
    value: float
    certificate: Certificate
    doubt: str = ""  # why it has not converged


def iterate(program: Program, method: str) -> Found:
    solver = Solver(method)
    if len(program.kinks):
        x, evidence = multipliers.solve(program, solver)
        value = program.f.value(x) + program.kinks.value(x)
    else:
        f, starts = Restricted.rescaled(program.f, np.ones(len(program.start))), [program.start]
        if method == "newton" and program.sample is not None:
            (warm, solver.kept), solver.keep = from_samples(program), True
            starts.insert(0, warm)
        for start in starts:  # A sample's fit can lie outside the domain of the other rows.
            point, evidence = solver.settle(f, start)
            x, value, solver.keep = point.x, point.value, False
            if math.isfinite(value):
                break
    return Found(x, value, _certificate(evidence, solver.name, solver.steps), evidence.doubt)


def certify(program: Program, x: Array, method: str) -> Certificate:
    """For a point that was found in another way."""
    scale = multipliers.scales(program, x)[0] if len(program.kinks) else np.ones(len(x))
    face = Face.through(program, scale, x)
    _, evidence = face.confirm(face.start, examine(face.f, Point(face.f, face.start)))
    return _certificate(evidence, method, 0)


def _certificate(evidence: Evidence, method: str, steps: int) -> Certificate:
    return Certificate(evidence.error_bound, method, not evidence.doubt, steps, unique=evidence.unique)
