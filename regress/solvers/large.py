"""Least squares with a ridge and a linear term, on more columns than can be factored.

Conjugate gradients stand in for the factor, and the same double-double passes refine the result.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from regress.arithmetic.compensated import View, add, sum_noise, two_product
from regress.arithmetic.primitives import UNIT, relative_bound
from regress.arithmetic.steps import in_users_units
from regress.errors import InputError
from regress.linalg.conjugate import Run, conjugate_gradients, least_eigenvalue
from regress.linalg.primal import CANCELLING_INTERCEPT, NO_COLUMNS, TOO_LARGE, Solution
from regress.results import Certificate
from regress.rows import Array
from regress.solvers.reduced import Reduced

MOST_STEPS = 20_000
_MOST_PASSES = 8
_WEAK_FOR_DUAL = 1e-5  # as _WEAK; Woodbury's identity loses as many digits
_WEAK = 1e-9  # a penalty's share of the diagonal, below which the data must bound the error


class Large:
    """Minimises ½·RSS + ½·ridge·‖deviation·coef‖² + linearᵀcoef. The unknown is v = coef·lengths/y_norm."""

    def __init__(self, problem: Reduced, ridge: float, most: int = MOST_STEPS, alike: bool = False) -> None:
        """With all columns scaled `alike`, iteration leads to the shortest solution."""
        self.problem, self.ridge, self.most = problem, ridge, most
        norms, roots = problem.norms * problem.live, math.sqrt(ridge) * problem.deviation
        self.even = False  # All columns are scaled alike.
        if alike or len(norms) >= problem.rows:
            # The many eigenvalues that wide data leaves to the penalty are quick to solve for while equal.
            sizes = norms / problem.deviation
            common = sizes.max() if alike else min(sizes.max(), 4 * np.quantile(sizes, 0.999, method="lower"))
            norms, self.even = np.maximum(norms, common * problem.deviation), common == sizes.max()
        self.lengths = np.where(problem.live, np.hypot(norms, roots), 1.0)
        self.reach = problem.norms * problem.live / self.lengths
        self.damping = np.where(problem.live, roots / self.lengths, 1.0) ** 2

    def product(self, v: Array) -> Array:
        return np.asarray(self.reach * self.problem.normal(self.reach * v) + self.damping * v)

    @cached_property
    def _dual(self) -> _Dual | None:
        """For wide data, unless the penalty is too weak, or a few long columns would slow it down."""
        wide = self.problem.sparse and len(self.lengths) > 1.5 * self.problem.rows
        return _Dual(self) if wide and self.even and self.damping.min() > _WEAK_FOR_DUAL else None

    def _run(self, b: Array, tolerance: float) -> Run:
        if self._dual is None or not b.any():
            return conjugate_gradients(self.product, b, tolerance, self.most)
        x, rest = self._dual.solve(b, tolerance)
        run = conjugate_gradients(self.product, rest, tolerance * _norm(b) / (_norm(rest) or 1.0), self.most)
        return run._replace(x=x + run.x)

    def approximate(self, tolerance: float, start: Array | None = None) -> tuple[Array, bool]:
        """The ridge coefficients in working precision, and whether they reached the tolerance."""
        if self._dual is not None and start is None:
            v, done = self._dual.fit(self.problem.target, tolerance)
        else:
            b = self.reach * self.problem.correlation
            v = np.zeros(len(b)) if start is None else start / (self.problem.y_norm / self.lengths)
            rest = b - self.product(v) if v.any() else b
            run = self._run(rest, tolerance * float(np.linalg.norm(b) / (np.linalg.norm(rest) or 1.0)))
            v, done = v + run.x, run.done
        with np.errstate(over="ignore"):
            return v * (self.problem.y_norm / self.lengths), done

    def shortest(self, coef: Array) -> Array:
        """As an exact combination of the rows, coefficients lose what rounding added in the null space."""
        problem, units = self.problem, self.problem.y_norm / self.lengths
        piece = problem.data.whole()
        combination = (self.reach * self._run(coef / units, 1e-9).x) @ problem.columns
        if piece.weights is not None:
            combination /= np.sqrt(piece.weights)
        passes = _Passes(self, np.zeros(len(coef)), None, 0)
        passes.piece = piece._replace(Y=combination[:, None] * problem.y_norm)
        passes.view.shift[-1] = 0.0
        return passes.gradient() * units

    @cached_property
    def curvature(self) -> tuple[Array, Array | None]:
        """A diagonal that the Hessian exceeds, and a null vector if there is one."""
        if self.damping.min() > _WEAK:
            return self.damping, None
        least, flat = least_eigenvalue(self.product, len(self.lengths), self.most)
        return (np.full(len(self.lengths), least) if least > self.damping.min() else self.damping), flat

    def solve(self, start: Array, linear: Array | None = None, target: int = 0) -> Solution:
        """Refines `start` to the last digits. `linear` is high and low."""
        problem, passes, (least, flat) = self.problem, _Passes(self, start, linear, target), self.curvature
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            # If the gradient is h, then ‖coef − exact‖ ≤ amplified·‖h·reach‖, in the units of `scales`·v.
            reach, scales = least**-0.5, problem.live * self.lengths[problem.live.argmax()] / self.lengths
            amplified, previous = float((scales * reach).max()), math.inf
            for _ in range(_MOST_PASSES):
                g, length = passes.gradient(), _norm(scales * passes.v)
                wanted = np.nan_to_num(16 * UNIT * length / (amplified * np.linalg.norm(g * reach)))
                run = self._run(g, float(np.clip(wanted, 1e-9, 1e-3)))
                passes.move(run.x)
                v, moved = passes.v, _norm(run.x)
                noise = problem.rounding * np.abs(run.x * self.reach).sum() * math.sqrt(1 + run.steps)
                noise += sum_noise(problem.rows, 2) * (1 + np.abs(v * self.reach).sum())
                missed = np.abs(run.residual) + 2 * UNIT * np.abs(g) + noise * self.reach
                error, length = amplified * _norm(missed * reach) if missed.any() else 0.0, _norm(scales * v)
                rested = run.done and moved <= 1e-12 * _norm(v)
                if (rested and (error < 1e-14 * length or not least.all())) or not moved < previous / 4:
                    break
                previous = moved
            if problem.data.standardize and self.ridge:  # The deviations, and so the penalty, are rounded.
                error += 2 * problem.rounding * amplified * _norm(self.damping * v * reach)

        parameters, low = passes.parameters()
        underflow = v.any() and np.abs(parameters[1:]).max() < 1e-290
        collinear = NO_COLUMNS if self.ridge else np.flatnonzero(problem.live == 0)
        if flat is not None:
            collinear = np.union1d(collinear, np.flatnonzero(np.abs(flat) > 1e-5 * np.abs(flat).max()))
        unique = not len(collinear)
        known = unique and math.isfinite(error) and not underflow
        bound = relative_bound(error + UNIT * length, length) if known else math.inf
        certificate = Certificate(
            bound,
            "conjugate gradients, refined",
            converged=rested or bound < 1e-13,
            iterations=passes.count,
            rank=len(v) if unique else None,
            unique=unique,
        )
        return Solution(
            parameters[None],
            low[None],
            certificate,
            np.array([math.sqrt(passes.rss) * problem.y_norm]),
            np.array([problem.r_squared(passes.rss)]),
            collinear,
            cancels=abs(parameters[0]) * math.sqrt(problem.weight) > CANCELLING_INTERCEPT * problem.y_norm,
        )


class _Dual:
    """With H = BBᵀ + D, iterates on the n×n matrix K = I + BᵀD⁻¹B, scaled to a diagonal of 1.

    Its vectors are shorter than H's, and evening out the rows' lengths saves a quarter of the steps.
    """

    def __init__(self, large: Large) -> None:
        from regress.sparse.columns import RowProducts

        self.columns, self.reach, self.damping = large.problem.columns, large.reach, large.damping
        self.most, self.products = large.most, RowProducts(self.columns, self.reach**2 / self.damping)
        diagonal, roots = 1 + np.maximum(self.products.diagonal, 0.0), self.products.roots
        self.scale, self.largest = diagonal**-0.5, float(diagonal.max())
        # Centring leaves K one small eigenvalue, in a direction that B annuls. This raises it to the others.
        self.level = (
            roots * math.sqrt(diagonal.mean() / (roots @ roots)) * large.problem.data.design.intercept
        )

    def _product(self, scaled: Array) -> Array:
        u = self.scale * scaled
        return np.asarray(self.scale * (u + self.products @ u + self.level * (self.level @ u)))

    def fit(self, target: Array, tolerance: float) -> tuple[Array, bool]:
        """H⁻¹B·target, as D⁻¹BK⁻¹·target, and whether it reached the tolerance."""
        run = conjugate_gradients(self._product, self.scale * target, tolerance, self.most)
        return self.reach * (self.columns @ (self.scale * run.x)) / self.damping, run.done

    def solve(self, b: Array, tolerance: float) -> tuple[Array, Array]:
        """x = H⁻¹b by Woodbury's identity, and b − Hx."""
        x = b / self.damping
        x -= self.fit((self.reach * x) @ self.columns, max(tolerance / self.largest, 1e-15))[0]
        return x, b - self.damping * x - self.reach * (self.columns @ ((self.reach * x) @ self.columns))


class _Passes:
    """The iterate in double-double, in units that are powers of two near those of v, and its gradient."""

    def __init__(self, large: Large, start: Array, linear: Array | None, target: int) -> None:
        if not np.isfinite(start).all():
            raise InputError(TOO_LARGE)
        self.problem = problem = large.problem
        self.piece, self.count, self.rss, self.level = problem.data.whole(), 0, 0.0, 0.0
        self.fractions, exponent = np.frexp(np.append(large.lengths, problem.y_norm))
        power = -exponent.astype(np.int64)
        weight_power = 0 if self.piece.weights is None else -math.frexp(math.sqrt(problem.weight))[1]
        terms = np.arange(len(start)) if problem.places is None else problem.places
        self.view = View(
            np.concatenate([[0], 1 + terms, [1 + problem.data.design.size + target]]),
            np.concatenate([[0.0], problem.x_mean, [problem.y_mean]]),
            np.append(0, power - weight_power),
            weight_power,
        )
        self.units, self.to_v = power[:-1] - power[-1], self.fractions[:-1] / self.fractions[-1]
        self.means = np.ldexp(problem.x_low, self.view.power[1:-1])
        self.weight = math.ldexp(problem.weight, 2 * weight_power)
        fraction, size = math.frexp(large.ridge)
        deviation = np.ldexp(problem.deviation * problem.live, power[:-1] + size // 2)
        self.penalty = math.ldexp(fraction, size % 2) * deviation**2
        self.linear = np.zeros((2, 1)) if linear is None else np.ldexp(linear, power[:-1] + power[-1])
        self.theta = np.zeros((2, 1 + len(start)))
        self._add(np.ldexp(start, -self.units))

    @property
    def v(self) -> Array:
        return np.asarray(self.theta[0, 1:] * self.to_v)

    def gradient(self) -> Array:
        """Minus the objective's gradient in v, at the best intercept."""
        sums = self.view.sums(self.theta[None], np.array([self.theta.shape[1]]), 2, self.piece)[0]
        total, w = sums[:, 0].sum() * self.problem.data.design.intercept, self.theta[:, 1:]
        self.level, self.count = total / self.weight, self.count + 1
        self.rss = max(sums[:, -1].sum() - self.level * total, 0.0) / self.fractions[-1] ** 2
        high, lost = two_product(-self.penalty, w[0])
        pull = add((high, lost - self.penalty * w[1]), (-self.linear[0], -self.linear[1]))
        g = add((sums[0, 1:-1], sums[1, 1:-1] + sums[2, 1:-1]), pull)[0] - self.means * total
        return np.asarray(g * self.problem.live / self.fractions[:-1] / self.fractions[-1])

    def move(self, step: Array) -> None:
        self._add(step / self.to_v)

    def _add(self, change: Array) -> None:
        change = np.append(self.level - self.means @ change, change)
        self.theta[:] = add((self.theta[0], self.theta[1]), (change, np.zeros(len(change))))

    def parameters(self) -> Array:
        """(intercept, *coef) in the user's units, and what rounding them lost."""
        result = in_users_units(self.theta, self.view.shift, self.view.power)
        if not np.isfinite(result).all():
            raise InputError(TOO_LARGE)
        return result


def _norm(v: Array) -> float:
    size = float(np.abs(v).max())
    return size * float(np.linalg.norm(v / size)) if 0 < size < math.inf else size


def least_squares(
    problem: Reduced, ridge: float, target: int, start: Array | None, most: int
) -> Solution | None:
    """The shortest solution; None if `most` steps are too few, and fewer than MOST_STEPS."""
    large = Large(problem, ridge, most)
    flat = large.curvature[1]
    if flat is not None:
        alike = Large(problem, ridge, most, alike=True)
        alike.curvature = alike.damping, flat
        coef, done = alike.approximate(1e-10)
        if done and (solution := alike.solve(alike.shortest(coef), target=target)).certificate.converged:
            return solution
    start, done = large.approximate(1e-14 if flat is None else 1e-10, start)
    if not done and most < MOST_STEPS:
        return None
    solution = large.solve(start, target=target)
    if flat is not None:  # It may fit as well as any other, but it is not the shortest.
        solution = replace(solution, certificate=replace(solution.certificate, converged=False))
    return solution


def spans_constant(problem: Reduced) -> bool:
    """Whether some combination of the columns is the same in every row."""
    weights = problem.data.whole().weights
    ones = np.sqrt(np.full(problem.rows, 1 / problem.rows) if weights is None else weights / problem.weight)
    w = conjugate_gradients(problem.normal, problem.columns @ ones, 1e-13, MOST_STEPS).x
    return bool(np.linalg.norm(ones - w @ problem.columns) < 1e-11)
