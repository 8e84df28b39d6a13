"""Iterative refinement: passes of compensated residuals until each coefficient is right to its last bit."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from regress.arithmetic import kernels
from regress.arithmetic.compensated import add_sums, sum_noise
from regress.arithmetic.primitives import UNIT
from regress.arithmetic.steps import correct
from regress.inputs import Data
from regress.linalg.factor import System
from regress.linalg.precise import PreciseGram
from regress.rows import Array

MOST_PASSES = 40
STALLED = 0.75  # Refinement ends at a step that is at least this share of the one before.


@dataclass(eq=False)
class Refined:
    """A system's solution for each of its targets."""

    values: Array  # (targets, 3, p), in the user's units: coefficients, what rounding lost, error bounds
    rss: list[float]  # in the system's units
    bounds: list[float]  # on the relative error
    passes: int = 0
    converged: bool = True


def refine(
    data: Data, rows: int, systems: Sequence[System], linear: Array | None = None, tolerance: float = UNIT
) -> list[Refined]:
    """Solves systems that share a view in the same passes. `linear` is high and low, for the first target.

    The iterate is kept in double-double, which lets the corrected seminormal equations (Björck, 1987)
    converge at the rate eps·κ however large the residual is.
    """
    view, (k, p) = systems[0].view, systems[0].projected.shape
    theta = np.zeros((len(systems) * k, 2, p))
    results = []
    for i, system in enumerate(systems):
        theta[i * k : (i + 1) * k, 0] = system.projected.dot(system.T.T)
        if linear is not None:
            theta[i * k, 0] -= system.T @ (linear[0] @ system.T)
        results.append(Refined(np.empty((k, 3, p)), [0.0] * k, [0.0] * k))
    steps = dict.fromkeys(range(len(theta)), math.inf)  # the last step of each fit that is still moving
    degree, precision = data.design.degree, 2  # the floats that hold each sum
    many = len(systems) > 1 and systems[0].method == "Cholesky" and PreciseGram.pays(data, view, len(theta))
    gram = PreciseGram(data, view) if many else None
    for passes in range(1, MOST_PASSES + 1):
        active = list(steps)
        targets = np.array([p + fit % k for fit in active])
        moving = theta if len(active) == len(theta) else theta[active]
        from_gram = gram is not None
        if gram is None:
            sums = data.reduce(partial(view.sums, moving, targets, precision), add_sums)
        else:
            sums = gram.sums(moving, targets)
        noise = sum_noise(rows, precision) if gram is None else gram.noise
        noise += 2 * UNIT**2 if degree > 1 else 0.0  # Powers are rounded to two words.
        coarse = precision == 2
        for fit, gradient in zip(active, sums, strict=True):
            system, result, target = systems[fit // k], results[fit // k], fit % k
            done, noisy, step, result.rss[target], bound = correct(
                gradient,
                system.T,
                system.sizes,
                kernels.NO_MATRIX if linear is None or target else linear,
                view.shift,
                view.power if system.relief is None else view.power - system.relief[view.columns],
                p + target,
                system.target_norms[target],
                data.design.intercept,
                system.contraction,
                noise,
                from_gram,
                tolerance,
                theta[fit],
                result.values[target],
            )
            result.bounds[target] = bound if system.contraction <= 0.5 else math.inf
            result.passes = passes
            if noisy and coarse and passes < MOST_PASSES:  # from the Gram matrix to rows, or to three words
                gram, precision = None, 2 if from_gram else 3
            elif done or not 0 < step < STALLED * steps[fit] or passes == MOST_PASSES:
                result.converged &= done or bound < 1e-14 or bool(step < 1e-20 * system.target_norms[target])
                del steps[fit]
            else:
                steps[fit] = step
        if not steps:
            break
    return results
