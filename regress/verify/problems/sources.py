"""Where a generator's choices come from: Hypothesis, or a seed.

Everywhere the first option is the plainest, which is where Hypothesis shrinks to.
"""

import random
from collections.abc import Sequence
from typing import Protocol, TypeVar

import numpy as np

from regress.verify.problems.problem import Array

T = TypeVar("T")


class Source(Protocol):
    def integer(self, low: int, high: int) -> int: ...

    def whole(self, *shape: int) -> Array:
        """Small whole numbers."""

    def real(self, *shape: int) -> Array:
        """Numbers of order one that use all their digits."""


class Seeded:
    def __init__(self, *seed: object) -> None:
        self._choices = random.Random(repr(seed))
        self._numbers = np.random.default_rng(self._choices.getrandbits(64))

    def integer(self, low: int, high: int) -> int:
        return self._choices.randint(low, high)

    def whole(self, *shape: int) -> Array:
        top = self._choices.choice((1, 2, 3, 9))
        return self._numbers.integers(-top, top + 1, shape).astype(np.float64)

    def real(self, *shape: int) -> Array:
        return self._numbers.standard_normal(shape)


def pick(source: Source, options: Sequence[T]) -> T:
    return options[source.integer(0, len(options) - 1)]


def one_in(source: Source, times: int) -> bool:
    return source.integer(1, times) == times


def power_of_two(source: Source, span: int) -> float:
    return 2.0 ** (source.integer(0, span) * pick(source, (1, -1)))


def generator(source: Source) -> np.random.Generator:
    """For numbers that must follow a distribution, and so cannot be shrunk one by one."""
    return np.random.default_rng(source.integer(0, 9999))
