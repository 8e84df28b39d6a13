"""Searching in floats: for a point that meets the givens, and for one at which the claim fails."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

import numpy as np

from derivations.algebra.derivatives import worked_out
from derivations.algebra.sampling import sizes
from derivations.algebra.sampling.floats import Array, NoFloats
from derivations.algebra.sampling.model import Model
from derivations.algebra.sampling.newton import Slot, Space
from derivations.algebra.sampling.sizes import Sizes
from derivations.kernel.evaluation.evaluate import Point
from derivations.kernel.evaluation.gaussians import NoRule
from derivations.kernel.refutation import consequences
from derivations.terms import nodes as e
from derivations.terms.traversal import walk

Solution = Iterator[Point]  # its exact forms, the simplest first
_WORK = 40_000  # starts, times the square of the unknowns
_MOST_ENTRIES = 4000


@contextmanager
def _searching() -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except NoFloats as error:
        raise NoRule(f"values cannot be searched for where there is a {error}") from None


class Edges:
    def __init__(self, model: Model) -> None:
        self.model, self.random = model, np.random.default_rng(0)
        self.searched = 0  # the sizes at which a search for an ordinary point has run to its end
        self.claims = [claim.changed(worked_out) for claim in consequences(model.claim)]

    def _general(self, _: Slot, shape: tuple[int, ...]) -> Array:
        return self.random.normal(size=shape)

    def _simple(self, _: Slot, shape: tuple[int, ...]) -> Array:
        """Small whole numbers: at some points mostly zeros, the identity, a nilpotent shift or all ones."""
        values = self.random.choice([0, 1, 1, 1, -1, -1, 2], shape)
        style = self.random.integers(10, size=(shape[0], 1, 1, 1))
        sparse = values * self.random.integers(2, size=shape)
        identity, shift = (np.eye(shape[-2], shape[-1], offset) for offset in (0, 1))
        special = [sparse, sparse, identity, shift, np.ones(1), np.zeros(1)]
        return np.select([style == at for at in range(len(special))], special, values)

    def _extreme(self, _: Slot, shape: tuple[int, ...]) -> Array:
        """Each symbol, or each of its entries, at a scale of its own, and at some points all of one sign."""
        each = (shape[0], 1, 1, 1)
        values = self.random.normal(size=shape)
        sign = self.random.choice([0, 0, 1, -1], each)
        scale = self.random.uniform(-3, 3, each) * self.random.random(each)
        scale = scale + self.random.uniform(-1, 1, shape) * self.random.integers(3, size=each)
        return np.where(sign, sign * abs(values), values) * 10**scale

    def _written(self, slot: Slot, shape: tuple[int, ...]) -> Array:
        """Simple values, times the numbers that are written in the problem, or what is near or far beyond."""
        numbers = np.array([1.0, *self.model.numbers])
        between = (numbers[1:] + numbers[:-1]) / 2
        beyond = [2 * numbers + 1, numbers**2 + 1, np.exp(np.minimum(numbers, 200) + 1), np.sqrt(numbers)]
        scales = np.concatenate(
            [numbers, numbers, numbers, between, *beyond, 1 / np.concatenate(beyond), [1e12, 1e-12]]
        )
        return self._simple(slot, shape) * self.random.choice(scales, (shape[0], 1, 1, 1))

    def _space(self, chosen: Sizes, spare: int) -> Space | None:
        """None where some matrix is singular whatever the values are."""
        space = Space(self.model, chosen, spare)
        exprs = [worked_out(expr) for expr in self.model.expressions]
        floats = space.floats(space.starts(3, self._general), exprs)
        matrices = [
            a for part in walk(*exprs) if isinstance(part, e.Inverse) for a in floats.entries(part.arg)
        ]
        finite = (a[np.isfinite(a).all(axis=(-1, -2))] for a in matrices)
        is_singular = any(len(a) and (np.linalg.matrix_rank(a) < a.shape[-1]).all() for a in finite)
        return None if is_singular else space

    def _margins(self, space: Space, x: Array) -> Array:
        if not len(x):
            return np.zeros(0)
        # A strict inequality fails where its sides meet.
        return np.min(
            [space.margins(x, c) - 1e-6 * (c.is_strict or c.relation == "≠") for c in self.claims], axis=0
        )

    def general(self, choices: Iterable[Sizes]) -> Iterator[Solution]:
        """Ordinary points, two at most for each of the sizes."""
        for at, chosen in enumerate(choices):
            with _searching():
                spare = 6 if at % 2 else 1  # given higher moments need more outcomes
                if (space := self._space(chosen, spare)) is None:
                    continue
                x = self._solved(space, 2, self._general)
                if not len(x):
                    x = self._solved(space, self._many(space, 8), self._simple)
                if not len(x) and self.model.numbers:
                    x = self._solved(space, self._many(space, 16), self._written)
            self.searched += 1
            yield from map(space.points, x[:2])

    def _solved(self, space: Space, starts: int, draw: Callable[[Slot, tuple[int, ...]], Array]) -> Array:
        """The points that these starts lead to, which meet the givens and at which the claim is defined."""
        x = space.solve(space.starts(starts, draw))
        return x[np.isfinite(self._margins(space, x))]

    @staticmethod
    def _many(space: Space, most: int) -> int:
        return int(np.clip(_WORK // (space.unknowns + 1) ** 2, 3, most))

    def _suspects(self, space: Space, x: Array, most: int) -> Array:
        """Where the claim seems to fail: those in simple fractions first, and among them the smallest."""
        x = x[self._margins(space, x) < -1e-9]
        twelfths = 12 * x
        is_round = abs(twelfths - twelfths.round()) < 1e-6
        is_whole = abs(x - x.round()) < 1e-6
        cost = 1000 * ~is_round.all(axis=1) + (3 * ~is_round + 2 * ~is_whole + np.log1p(abs(x))).sum(axis=1)
        return x[np.argsort(cost)[:most]]

    def simple(self, chosen: Sizes) -> Iterator[Solution]:
        """Small numbers at which the claim seems to fail. Only some symbols move, so the rest stay whole."""
        spare_outcomes = (0, 1) if self.model.random else (0,)
        for spare in spare_outcomes:
            with _searching():
                if (space := self._space(chosen, spare)) is None:
                    return
                x = space.starts(self._many(space, 64), self._simple)
                movable = np.ones((len(x), space.unknowns + 1), dtype=bool)
                for slot in space.slots:
                    movable[:, slot.positions] = self.random.random((len(x), 1, 1, 1)) < 0.6
                lucky = space.starts(10 * len(x), self._simple)
                found = self._suspects(
                    space, np.concatenate([lucky[space.meets(lucky)], space.solve(x, movable[:, :-1])]), 2
                )
            yield from map(space.points, found)

    def extreme(self, chosen: Sizes) -> Iterator[Solution]:
        """Points at many scales, and from them a descent to where an inequality is nearest to failing."""
        with _searching():
            if (space := self._space(chosen, 2)) is None:
                return
            many = self._many(space, 16) if self.model.constraints else 300
            x = np.concatenate(
                [space.starts(many, draw) for draw in (self._general, self._extreme, self._written)]
            )
            x = space.solve(x) if self.model.constraints else x[space.meets(x)]
            found = [self._suspects(space, x, 3)]
            for claim in self.claims:
                if claim.relation != "=" and len(x) and space.unknowns:
                    nearest = x[np.argsort(space.margins(x, claim))[:3]]
                    starts = np.concatenate([nearest, x[: self._many(space, 9)]])
                    found.append(self._suspects(space, space.solve(starts, against=claim), 2))
        yield from map(space.points, np.concatenate(found))

    def large(self, chosen: Sizes) -> Iterator[Solution]:
        """Ones, identities and the like, at sizes that are too large to solve at."""
        size = Point(chosen, {}).size
        entries = max(size(x.shape[0]) * size(x.shape[1]) for x in walk(*self.model.expressions))
        if entries > _MOST_ENTRIES or self.model.random or self.model.gaussians:
            return
        with _searching():
            space = Space(self.model, chosen, 0)
            x = np.concatenate([space.starts(12, self._simple), space.starts(2, self._general)])
            found = self._suspects(space, x[space.meets(x)], 1)
        yield from map(space.points, found)

    @property
    def _may_depend_on_size(self) -> bool:
        has_sizes = any(isinstance(part, e.Size) for part in walk(*self.model.claim.expressions))
        return has_sizes or any(claim.relation != "=" for claim in self.claims)

    def suspects(self, simple_only: bool) -> Iterator[Solution]:
        """Points at which the claim seems to fail, at the smallest sizes first."""
        exprs = self.model.expressions
        choices = sizes.small(exprs, 3)
        if simple_only:
            yield from (solution for chosen in choices for solution in self.simple(chosen))
            return
        # Every order of the sizes matters more than every small one.
        general = [x for x in islice(sizes.general(exprs, 2), 6) if x not in choices]
        for at, chosen in enumerate([*choices[:12], *choices[12 :: 1 + len(choices) // 8], *general]):
            yield from self.simple(chosen)
            yield from self.extreme(chosen)
            if at == min(2, len(choices) - 1) and self._may_depend_on_size:
                yield from (x for each in sizes.large(exprs, self.model.numbers) for x in self.large(each))
