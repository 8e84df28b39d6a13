"""Conjugate gradients, for a semidefinite H with entries of about 1, known only by its products."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from regress.rows import Array

Product = Callable[[Array], Array]

_FLAT = 1e-13  # an eigenvalue that rounding cannot tell from zero
_RISK = 1e-7


class Run(NamedTuple):
    x: Array
    residual: Array
    steps: int
    done: bool
    inverse_sum: float  # Σ 1/θ over the Ritz values θ
    flat: Array | None = None  # a direction that H all but annuls, if the run ended on one


def conjugate_gradients(product: Product, b: Array, tolerance: float, most: int) -> Run:
    """Solves Hx = b until ‖b − Hx‖ ≤ tolerance·‖b‖, by its own recurrence."""
    x, size = np.zeros(len(b)), float(np.abs(b).max(initial=0.0))
    if not size:
        return Run(x, b, 0, True, 0.0)
    r = b / size
    direction, squares = r.copy(), float(r @ r)
    goal, inverse_sum, carried = tolerance**2 * squares, 0.0, 1.0
    for step in range(most):
        if squares <= goal:
            return Run(x * size, r * size, step, True, inverse_sum)
        turned = product(direction)
        curvature = float(direction @ turned)
        if not curvature > _FLAT * float(direction @ direction):
            return Run(x * size, r * size, step, False, math.inf, direction)
        length = squares / curvature
        x += length * direction
        r -= length * turned
        squares, before = float(r @ r), squares
        direction = r + squares / before * direction
        inverse_sum, carried = inverse_sum + length * carried, 1 + squares / before * carried
    return Run(x * size, r * size, most, squares <= goal, inverse_sum)


def least_eigenvalue(product: Product, size: int, most: int) -> tuple[float, Array | None]:
    """A lower bound that fails once in ten million, or 0; and a null vector if H proves singular.

    A Gaussian b has more than _RISK of its length along the weakest eigenvector, but for that chance. The
    residual is P(H)·b, with P(λ) = Π(1 − λ/θ) ≥ 1 − λ·Σ1/θ below the Ritz values θ. So a residual under
    _RISK/2 shows that the least eigenvalue is above 1/(2·Σ1/θ).
    """
    b = np.random.default_rng(0).standard_normal(size)
    run = conjugate_gradients(product, b, _RISK / 2 / max(float(np.linalg.norm(b)), 1.0), most)
    return (0.5 / run.inverse_sum if run.done and run.inverse_sum else 0.0), run.flat
