"""A kind's generator as a Hypothesis strategy. It shrinks to few rows and small whole numbers."""

import math
from functools import cache

import numpy as np
from hypothesis import strategies as st

from regress.verify.problems.kind import Kind
from regress.verify.problems.problem import Array, Problem
from regress.verify.problems.recipe import Recipe
from regress.verify.problems.sources import Seeded

DRAWN_ONE_BY_ONE = 48  # entries; larger arrays come from a drawn seed, or Hypothesis would run out of room
# From 100 on, Hypothesis also draws the constants of whichever modules are loaded, and a seed would not
# reproduce a run.
BASE = 100

_integers = cache(st.integers)


class _Drawn:
    def __init__(self, draw: st.DrawFn) -> None:
        self.draw = draw

    def integer(self, low: int, high: int) -> int:
        if (span := high - low) < BASE:
            return low + self.draw(_integers(0, span))
        return low + (self.integer(0, span // BASE) * BASE + self.integer(0, BASE - 1)) % (span + 1)

    def whole(self, *shape: int) -> Array:
        if (size := math.prod(shape)) > DRAWN_ONE_BY_ONE:
            return Seeded(self.integer(0, 9999)).whole(*shape)
        return np.array([self.draw(_integers(-9, 9)) for _ in range(size)], np.float64).reshape(shape)

    def real(self, *shape: int) -> Array:
        seed = self.integer(0, 9999)
        return Seeded(seed).real(*shape) if seed else self.whole(*shape)


def drawn(kind: Kind, recipe: Recipe) -> st.SearchStrategy[Problem]:
    @st.composite
    def problems(draw: st.DrawFn) -> Problem:
        with np.errstate(all="ignore"):
            return kind.draw(_Drawn(draw), recipe)

    return problems()
