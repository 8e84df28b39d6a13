"""Chooses a bandwidth by leave-one-out."""

import math

import numpy as np

from regress.errors import InputError
from regress.rows import Array
from regress.solvers.local.sample import Sample

_MOST_HELD_OUT = 4000  # rows, in several dimensions, where each costs a pass over all the others
_MOST_HALVINGS = 24


def leave_one_out(sample: Sample, bandwidths: Array | None) -> tuple[float, Array, Array]:
    """The best bandwidth, and the curve: rising bandwidths and their mean squared errors."""
    n = len(sample.X)
    if n < 2:
        raise InputError("choosing a bandwidth needs at least 2 rows, and there is 1 sample")
    rows = np.arange(n)
    if n > _MOST_HELD_OUT and not (sample.intercept and len(sample.kept) == 1):
        rows = np.sort(np.random.default_rng(0).choice(n, _MOST_HELD_OUT, replace=False))
    errors: dict[float, float] = {}

    def best_of(candidates: list[float]) -> float:
        for bandwidth in candidates:
            error = sample.held_out_error(rows, bandwidth)
            errors[bandwidth] = math.inf if math.isnan(error) else error
        # Among errors that differ only by rounding, the smoothest fit wins.
        good = min(errors.values()) * (1 + 1e-9) + 1e-28
        return max(bandwidth for bandwidth, error in errors.items() if error <= good)

    if bandwidths is not None:
        best = best_of(np.ldexp(bandwidths, -sample.x_power).tolist())
    else:
        grid = _grid(sample)
        ratio, poor = grid[1] / grid[0], 0
        for bandwidth in reversed(grid):
            best = best_of([bandwidth])
            poor = poor + 1 if errors[bandwidth] > 2 * errors[best] else 0
            if poor == 2 and len(sample.kept) > 1:  # Narrower kernels only overfit more, and cost the most.
                break
        for _ in range(3):
            ratio = math.sqrt(ratio)
            best = best_of([h for h in (best / ratio, best * ratio) if grid[0] < h < grid[-1]])
    tried, curve = np.array(sorted(errors.items())).T
    with np.errstate(over="ignore"):
        curve = np.ldexp(curve, 2 * sample.y_power)
    return math.ldexp(best, sample.x_power), np.ldexp(tried, sample.x_power), curve


def _grid(sample: Sample) -> list[float]:
    """From half the usual distance between neighbours to where the fit is one straight line."""
    diameter = math.hypot(*np.ptp(sample.X, axis=0)) or 1.0
    spacings = []
    for point in sample.X[:: -(-len(sample.X) // 64)]:
        offsets = sample.X - point
        squares = np.einsum("ij,ij->i", offsets, offsets)
        spacings.append(math.sqrt(squares.min(where=squares > 0, initial=diameter**2)))
    low, high = float(np.median(spacings)) / 2, 4 * diameter
    count = min(math.ceil(math.log2(high / low)), _MOST_HALVINGS) + 1
    return [float(bandwidth) for bandwidth in np.geomspace(low, high, count)]
