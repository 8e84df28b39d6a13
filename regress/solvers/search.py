"""What the searches for a penalty and for a bandwidth share: when to go on, and how to choose."""

import numpy as np

from regress.rows import Array

_GAIN = 0.01  # relative fall of the error, over the last decade, that makes the next one worth trying
_MISLED = 1.03


def still_falling(candidates: Array, errors: Array) -> bool:
    """Whether the last of some falling candidates is the best, by a margin that promises more beyond it."""
    earlier = errors[max(int(np.searchsorted(-candidates, -10 * candidates[-1])) - 1, 0)]
    return bool(errors[-1] <= errors.min() and errors[-1] < (1 - _GAIN) * earlier)


def deciding(errors: Array, without_far: Array) -> Array:
    """The curve whose least value is the choice: that of all rows, unless far ones lead it astray.

    A row far from the rest is predicted by extrapolation when it is left out. That error can dwarf all the
    others, and says nothing of the final fit, which has the row.
    """
    return without_far if without_far[errors.argmin()] > _MISLED * without_far.min() else errors


def without_far_folds(by_fold: Array, shares: Array) -> Array:
    """The mean of the folds' curves, less those that hold a far row. It shows where the penalty is least."""
    last = by_fold[:, -1]
    usual = (last <= 3 * np.sort(last)[len(last) // 2]) | (len(last) > 20)  # a smaller fold is too noisy
    return np.asarray(shares[usual] @ by_fold[usual] / shares[usual].sum())
