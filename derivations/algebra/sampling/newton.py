"""Points that satisfy the givens, by least-norm Gauss–Newton steps from many starts at once.

An inequality counts as its shortfall. A point is then rounded to simple fractions where that keeps the
givens true, and is otherwise refined to the kernel's precision.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from fractions import Fraction
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat

from derivations.algebra.derivatives import worked_out
from derivations.algebra.sampling.affine import stacked
from derivations.algebra.sampling.floats import Array, Floats, guarded, spectral, transposed
from derivations.algebra.sampling.model import Model
from derivations.algebra.sampling.sizes import Sizes
from derivations.blas import one_blas_thread
from derivations.effort import spend
from derivations.kernel.evaluation.evaluate import Evaluator, Point, precisely
from derivations.kernel.evaluation.gaussians import degree
from derivations.kernel.refutation import RESIDUAL
from derivations.kernel.theorem import needs
from derivations.terms import nodes as e
from derivations.terms.propositions import Statement, against_zero, traits_of
from derivations.terms.traversal import random_symbols, walk

_STEPS, _PATIENCE, _REFINEMENTS = 40, 5, 14
_SOLVED = 1e-11  # a residual that counts as zero
_CLEARANCE = 0.1  # by which a strict bound should hold
_NUDGE = 1e-5  # the relative step of a central difference
_RANK = 1e-7  # the relative cutoff for a Jacobian's singular values
_DENOMINATORS = (12, 1000, 10**6)
_SMALL_MATRIX = 1000  # entries; BLAS starts no threads for these


class Slot(NamedTuple):
    """Where a symbol's numbers are among the unknowns: one position for each entry in each outcome."""

    symbol: e.Symbol
    positions: Array  # −1 stands for a zero


def _flat(arrays: Sequence[Array], points: int) -> Array:
    parts = [
        (a if len(a) == points else a.repeat(points, 0)).reshape(points, prod(a.shape[1:])) for a in arrays
    ]
    return parts[0] if len(parts) == 1 else np.concatenate([np.zeros((points, 0)), *parts], axis=1)


def _shortfall(values: Array, room: float) -> Array:
    return np.minimum(values - room, 0)


def _room(bound: Statement) -> float:
    """How far inside a bound to aim. A ≤ or ≥ may have to be met exactly, as in KKT conditions."""
    if bound.relation in "≤≥":
        return 0
    return _CLEARANCE if bound.is_strict else _CLEARANCE**2


def _lowest(gap: Array, relation: str) -> Array:
    """What an inequality needs to be positive: the entries, or the least eigenvalue."""
    if relation not in "≻⪰":
        return gap
    return guarded(lambda a: np.linalg.eigvalsh((a + transposed(a)) / 2)[..., :1, None], gap)


class Space:
    """All the numbers of a model at some sizes, as one vector of unknowns."""

    def __init__(self, model: Model, sizes: Sizes, spare: int) -> None:
        sizes = model.fitted(sizes)
        self.model, self.sizes, self.outcomes = model, sizes, model.outcomes(sizes, spare)
        self.slots, self.unknowns = list[Slot](), 0
        for symbol in model.free:
            self._add(symbol)
        hypotheses = [
            *model.constraints,
            *(
                x
                for symbol in model.free
                for x in traits_of(symbol)
                if x.relation != "=" or "orthonormal" in symbol.traits
            ),
            *(against_zero(gaussian.covariance, "⪰") for gaussian in model.gaussians),
            *(
                x.statement
                for x in needs(model.claim, *model.givens)
                if x.kind in ("positive", "not negative", "definite")
            ),
        ]
        # What counts as clear of a strict bound. A point that was drawn, and not solved for, is exact.
        self.least = 1e-7 * min([1.0, *model.numbers]) if model.constraints else 0.0
        self.bounds = [x.changed(worked_out) for x in dict.fromkeys(hypotheses) if x.relation not in "=≠"]
        self.equations = [worked_out(x.difference) for x in hypotheses if x.relation == "="]
        definite = (x.difference for x in self.bounds if x.relation in "≻⪰")
        self.equations += [
            x - x.T for x in definite if not (isinstance(x, e.Symbol) and x in model.free and x.is_symmetric)
        ]

    def _add(self, symbol: e.Symbol) -> None:
        rows, columns = map(Point(self.sizes, {}).size, symbol.shape)
        copies = self.outcomes if random_symbols(symbol) else 1
        spend(copies * rows * columns)
        grid = np.arange(copies * rows * columns).reshape(copies, rows, columns)
        if symbol.is_symmetric:
            grid = np.minimum(grid, transposed(grid))
        is_free = np.broadcast_to(
            np.eye(rows, columns, dtype=bool) | ("diagonal" not in symbol.traits), grid.shape
        )
        positions = np.full(grid.shape, -1)
        used, ranks = np.unique(grid[is_free], return_inverse=True)
        positions[is_free] = self.unknowns + ranks
        self.slots.append(Slot(symbol, positions))
        self.unknowns += len(used)

    def starts(self, points: int, draw: Callable[[Slot, tuple[int, ...]], Array]) -> Array:
        """Draws, made positive or definite where a trait asks for it."""
        x = np.zeros((points, self.unknowns + 1))
        for slot in self.slots:
            values = draw(slot, (points, *slot.positions.shape)).astype(float)
            if slot.symbol.is_positive or {"diagonal", "spd"} <= slot.symbol.traits:
                values = abs(values) + (values == 0)
            elif "spd" in slot.symbol.traits:
                lower = np.tril(values)
                lower += np.eye(lower.shape[-1]) * (
                    abs(lower) < 0.2 * abs(lower).max((-1, -2), keepdims=True) + 1e-9
                )
                values = lower @ transposed(lower)
            x[:, slot.positions] = values
        return x[:, :-1]

    def floats(self, x: Array, exprs: Sequence[e.Expr]) -> Floats:
        padded = np.concatenate([x, np.zeros((len(x), 1))], axis=1)
        normals = {gaussian.value for gaussian in self.model.gaussians}
        parts = list(walk(*exprs, *self.model.definitions.values())) if normals else []
        means = [
            p.arg if isinstance(p, e.Expectation) else p.left * p.right.T
            for p in parts
            if isinstance(p, e.Expectation | e.Covariance)
        ]
        order = max([2, *(degree(arg, normals, self.model.definitions) for arg in means)]) // 2
        return Floats(self.model, self.sizes, {s.symbol: padded[:, s.positions] for s in self.slots}, order)

    def margins(self, x: Array, claim: Statement) -> Array:
        """How well the claim holds at each point, for the size of its sides: negative where it fails."""
        floats = self.floats(x, claim.expressions)
        gaps = floats.entries(claim.difference)
        sides = _flat([a for side in claim.expressions for a in floats.entries(side)], len(x))
        if claim.relation in "=≠":
            margin = abs(_flat(gaps, len(x))).max(axis=1) * (-1 if claim.relation == "=" else 1)
        else:
            margin = _flat([_lowest(gap, claim.relation) for gap in gaps], len(x)).min(axis=1)
        if claim.relation in "≻⪰":
            skew = abs(_flat([gap - transposed(gap) for gap in gaps], len(x))).max(axis=1)
            margin = np.where(skew > 1e-7 * (1 + abs(sides).max(axis=1)), -skew, margin)
        return margin / (1 + abs(sides).max(axis=1))

    def _residuals(self, x: Array, bounds: Sequence[Statement]) -> tuple[Array, Array, list[Statement]]:
        """What the steps drive to zero, whether each point meets the givens, and the bounds that are near."""
        floats = self.floats(x, [*self.equations, *(bound.difference for bound in bounds)])
        parts = [_flat([a for equation in self.equations for a in floats.entries(equation)], len(x))]
        is_met = (abs(parts[0]) < _SOLVED).all(axis=1)
        near = []
        for bound in bounds:
            gaps = floats.entries(bound.difference)
            lowest = _flat([_lowest(gap, bound.relation) for gap in gaps], len(x))
            is_met &= (lowest > (self.least if bound.is_strict else -_SOLVED)).all(axis=1)
            room = _room(bound)
            if (lowest > room + _CLEARANCE**2).all():
                continue
            near.append(bound)
            if bound.relation not in "≻⪰":
                parts.append(_shortfall(lowest, room))
            elif (lowest < room).any():
                parts.append(_flat([spectral(partial(_shortfall, room=room), gap) for gap in gaps], len(x)))
        return np.concatenate(parts, axis=1), is_met, near

    def meets(self, x: Array) -> Array:
        return self._residuals(x, self.bounds)[1]

    def _linearised(self, x: Array, function: Callable[[Array], Array]) -> tuple[Array, Array]:
        """The function's values and Jacobians, by central differences."""
        spend(len(x) * self.unknowns**2 // 100)
        nudges, axes = _NUDGE * np.maximum(1, abs(x))[:, None], np.eye(self.unknowns)
        around = x[:, None] + nudges * np.concatenate([np.zeros((1, self.unknowns)), axes, -axes])
        values = function(around.reshape(-1, self.unknowns)).reshape(len(x), 2 * self.unknowns + 1, -1)
        above, below = np.split(values[:, 1:], 2, axis=1)
        return values[:, 0], np.nan_to_num(transposed(above - below) / (2 * nudges), posinf=0, neginf=0)

    def solve(self, x: Array, movable: Array = True, against: Statement | None = None) -> Array:
        """The points that reach the givens. With `against`, they also move to where that claim fails."""
        if not self.unknowns:
            return x[self.meets(x)]
        depths = np.resize([0.1, 1e-5, 1e-2], len(x))
        found, movable = [x[:0]], np.broadcast_to(movable, x.shape)
        best, stalled = np.full(len(x), np.inf), np.zeros(len(x))
        for step in range(_STEPS):
            residuals, is_met, near = self._residuals(x, self.bounds)
            is_done = is_met
            if against:
                is_done = is_met & (self.margins(x, against) < (1e-15 if against.is_strict else -1e-9))
            found.append(x[is_done | (is_met & (step == _STEPS - 1))])
            goes_on = ~is_done & np.isfinite(residuals).all(axis=1) & (abs(x) < 1e15).all(axis=1)
            miss = abs(residuals).max(axis=1, initial=0)
            stalled = np.where(((miss < 0.7 * best) | bool(against)) & np.isfinite(stalled), 0, stalled + 1)
            best = np.minimum(best, miss)
            goes_on &= stalled < _PATIENCE
            x, movable, depths, best, stalled = (
                each[goes_on] for each in (x, movable, depths, best, stalled)
            )
            if not x.size:
                break

            def shortfalls(points: Array, depths: Array = depths, near: list[Statement] = near) -> Array:
                own = self._residuals(points, near)[0]
                if against is None:
                    return own
                depth = np.repeat(depths * (not against.is_strict), len(points) // len(depths))
                return np.column_stack([own, np.maximum(self.margins(points, against) + depth, 0)])

            values, jacobians = self._linearised(x, shortfalls)
            change = (_least_norm(jacobians * movable[:, None]) @ np.nan_to_num(values)[..., None])[..., 0]
            reach = 1 + abs(x).max(axis=1, keepdims=True)
            x = x - change * reach / np.maximum(reach, abs(change).max(axis=1, keepdims=True))
            stalled[abs(change).max(axis=1) < 1e-14] = np.inf
        return np.concatenate(found)

    def points(self, x: Array) -> Iterator[Point]:
        """Exact forms of one solution, the simplest first. The kernel says which meet the givens."""
        seen = []
        for denominator in _DENOMINATORS:
            spend(4 * len(x))
            rounded = [Fraction(value).limit_denominator(denominator) for value in x]
            with np.errstate(all="ignore"):
                is_new = rounded not in seen and self.meets(np.array([rounded], dtype=float))[0]
            if is_new:
                seen.append(rounded)
                yield self._point([fmpq(each.numerator, each.denominator) for each in rounded], fmpq_mat)
        with precisely(), np.errstate(all="ignore"):
            refined = self._refined(np.where(abs(x) < self.least / 100, 0, x))
        yield refined

    def _point(self, numbers: Sequence[Any], kind: type) -> Point:
        padded = [*numbers, 0]
        values: dict[e.Symbol, Any] = {}
        outcomes: list[dict[e.Symbol, Any]] = [{} for _ in range(self.outcomes)]
        for symbol, positions in self.slots:
            for home, grid in zip(
                outcomes if random_symbols(symbol) else [values], positions.tolist(), strict=True
            ):
                home[symbol] = kind([[padded[at] for at in row] for row in grid])
        return self.model.point(self.sizes, values, outcomes)

    def _refined(self, x: Array) -> Point:
        """Iterative refinement: exact residuals, and the one Jacobian from floats."""
        gaps = [*self.equations, *(bound.difference for bound in self.bounds if bound.relation in "≤≥")]
        gaps = [stacked(gap) for gap in gaps if not self.model.gaussians or not random_symbols(gap)]

        def residuals(points: Array) -> Array:
            floats = self.floats(points, gaps)
            return _flat([floats.at(gap, {}) for gap in gaps], len(points))

        exact_as_it_is = self._point([fmpq(*value.as_integer_ratio()) for value in x], fmpq_mat)
        if not self.unknowns or not (self.equations or self.model.constraints):
            return exact_as_it_is
        (values,), (jacobian,) = self._linearised(x[None], residuals)
        is_active = abs(values) < 1e-7
        numbers = [arb(value) for value in x]
        if not jacobian[is_active].any():
            return exact_as_it_is
        inverse = _least_norm(jacobian[is_active])
        for _ in range(_REFINEMENTS):
            point = self._point(numbers, arb_mat)
            left = np.array([float(entry) for entry in _entries_at(point, gaps)])[is_active]
            if not RESIDUAL / 16 < abs(left).max() < 1e-7:
                break
            numbers = [
                (number - change).mid() for number, change in zip(numbers, inverse @ left, strict=True)
            ]
        return point


def _entries_at(point: Point, exprs: Sequence[e.Expr]) -> Iterator[Any]:
    """Every entry of each expression; of a random one, in each outcome."""
    evaluator = Evaluator(point)
    for expr in exprs:
        outcomes = [each for _, each in evaluator.draws(expr)] if random_symbols(expr) else [evaluator]
        for outcome in outcomes:
            yield from outcome.at(expr, {}).entries()


def _least_norm(jacobians: Array) -> Array:
    spend(20 + jacobians.size * min(jacobians.shape[-2:]) // 400)
    with one_blas_thread() if prod(jacobians.shape[-2:]) > _SMALL_MATRIX else nullcontext():
        return np.linalg.pinv(jacobians, _RANK) if jacobians.size else transposed(jacobians)
