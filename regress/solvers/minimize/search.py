"""Solves a `Program`, and says what is known of the result."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from regress.results import Certificate
from regress.rows import Array
from regress.solvers.iterative.line_search import Point
from regress.solvers.minimize import large, multipliers
from regress.solvers.minimize.evidence import Evidence, examine
from regress.solvers.minimize.face import Face
from regress.solvers.minimize.program import Program, Restricted
from regress.solvers.minimize.smooth import Solver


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
        f = Restricted.rescaled(program.f, np.ones(len(program.start)))
        if method == "newton" and program.rows is not None:
            point, evidence = large.settle(program, program.rows, f, solver)
        else:
            point, evidence = solver.settle(f, program.start)
        x, value = point.x, point.value
    return Found(x, value, _certificate(evidence, solver.name, solver.steps), evidence.doubt)


def certify(program: Program, x: Array, method: str) -> Certificate:
    """For a point that was found in another way."""
    scale = multipliers.scales(program, x)[0] if len(program.kinks) else np.ones(len(x))
    face = Face.through(program, scale, x)
    _, evidence = face.confirm(face.start, examine(face.f, Point(face.f, face.start)))
    return _certificate(evidence, method, 0)


def _certificate(evidence: Evidence, method: str, steps: int) -> Certificate:
    return Certificate(evidence.error_bound, method, not evidence.doubt, steps, unique=evidence.unique)
