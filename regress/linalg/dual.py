"""Ridge and least squares with more terms than rows, through the n×n dual system."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from regress.arithmetic.compensated import View, add, add_sums, sum_noise, two_product, two_sum
from regress.arithmetic.kernels import NO_MATRIX
from regress.arithmetic.primitives import UNIT, coarse_exponent, relative_bound
from regress.convert import is_sparse
from regress.errors import InputError
from regress.inputs import Data
from regress.linalg.factor import COLLINEAR_CONDITION, inverse_cholesky, upper_factor
from regress.linalg.precise import deviations
from regress.linalg.primal import NO_COLUMNS, TOO_LARGE, Solution
from regress.linalg.refine import MOST_PASSES, STALLED
from regress.linalg.summary import EPS, qr_rounding
from regress.results import Certificate
from regress.rows import Array, Block, Piece, reduce_block

Pair = tuple[Array, Array]  # high and low


class _Iterate(NamedTuple):
    w: Pair
    b: Pair
    error: Array  # bounds ‖w − exact‖
    misfit: Array  # √RSS
    passes: int
    done: bool


@dataclass(eq=False)
class Dual:
    """w = Xᵀa, where (XXᵀ + alpha/weights)·a + b = y and, with an intercept, Σa = 0.

    X, Y and the weights are scaled by powers of two, and columns are shifted where that is exact.
    """

    X: Any  # an array, or a CSC matrix
    low: Any
    Y: Array  # (targets, rows)
    weights: Array
    shift: Array
    deviation: Array | None  # what the columns were divided by, to standardise them
    largest: Array  # in each column of X
    intercept: bool
    x_power: int
    y_power: Array
    weight_power: int

    @classmethod
    def of(cls, data: Data) -> Dual:
        piece, intercept = data.whole(), data.design.intercept
        X, low, Y, weights, _ = piece
        weights = np.ones(len(X)) if weights is None else weights
        weight_power, total = coarse_exponent(weights.max()), float(weights.sum())
        weights = np.ldexp(weights, -weight_power)
        matrix, column, deviation = None, slice(None), None
        if piece.sparse is None:
            least, most, first = X.min(axis=0), X.max(axis=0), X[0]
            if data.standardize:
                deviation = _dense_deviations(
                    data, X, weights, np.where(most > least, most - least, 1.0), total
                )
        else:  # From here on X and low are the stored values, and `column` says whose each is.
            matrix = piece.sparse.matrix.tocsc()
            least, most, first = (
                row.toarray().ravel() for row in (matrix.min(axis=0), matrix.max(axis=0), matrix[[0]])
            )
            X, low = matrix.data, None if piece.sparse.low is None else piece.sparse.low.tocsc().data
            column = np.repeat(np.arange(len(first)), np.diff(matrix.indptr))  # type: ignore[assignment]
            if data.standardize:
                deviation = deviations(data, piece.sparse.mean, piece.sparse.deviation, total)
        # Values within a factor of two subtract exactly (Sterbenz), and no other column has a large offset.
        is_narrow = np.where(least > 0, most / 2 <= least, least / 2 >= most)
        shift = np.where(is_narrow & intercept, first, 0.0)
        if shift.any():
            X = X - shift[column]
        largest = np.maximum(most - shift, shift - least)
        if deviation is not None:
            X, lost = two_product(X, (1 / deviation)[column])
            low, largest = lost if low is None else lost + low / deviation[column], largest / deviation
        if x_power := coarse_exponent(largest.max()):
            X, low = np.ldexp(X, -x_power), None if low is None else np.ldexp(low, -x_power)
        if matrix is not None:
            from regress.sparse.matrix import with_values

            X, low = with_values(matrix, X), None if low is None else with_values(matrix, low)
        y_power = np.array([coarse_exponent(size) for size in np.abs(Y).max(axis=0)])
        Y = np.ldexp(Y, -y_power).T
        largest = np.ldexp(largest, -x_power)
        return cls(X, low, Y, weights, shift, deviation, largest, intercept, x_power, y_power, weight_power)

    @cached_property
    def roots(self) -> Array:
        return np.sqrt(self.weights)

    @cached_property
    def ones(self) -> Array:
        """The unit vector that the intercept fits, or zeros."""
        return np.asarray(self.roots / np.linalg.norm(self.roots) * self.intercept)

    @cached_property
    def gram(self) -> tuple[Array, Array]:
        """ZZᵀ for the centred and weighted rows Z, and the rows' norms before centring."""
        if is_sparse(self.X):
            from regress.sparse.matrix import gram

            K = gram(self.X.T)
        else:
            K = self.X @ self.X.T
        K *= self.roots
        K *= self.roots[:, None]
        norms, q = np.sqrt(K.diagonal()), self.ones
        if self.intercept:
            u = K @ q
            u -= q * (q @ u / 2)
            K -= np.array([q, u]).T @ np.array([u, q])
        return K, norms

    @cached_property
    def spectrum(self) -> tuple[Array, Array, float]:
        """Z's left singular vectors and values, the intercept's aside, and the error in the values."""
        K, norms = self.gram
        q, first, size = self.ones, int(self.intercept), float(np.linalg.norm(norms))
        values, U = np.linalg.eigh(K - size**2 * np.outer(q, q))
        if size and values[first:].min(initial=math.inf) > 1e-7 * size**2:
            least = math.sqrt(values[first:].min(initial=size**2))
            return U[:, first:], np.sqrt(values[first:]), self._rounding * size**2 / least
        N = np.linalg.qr(q[:, None], mode="complete")[0][:, first:] if first else np.eye(len(q))
        Z = self._turned(N.T * self.roots)
        if self.largest.max() > 1e6 * self.largest[self.largest > 0].min(initial=math.inf):
            from scipy.linalg.lapack import dgejsv

            # Jacobi's method keeps the small singular values beside columns in far larger units.
            singular, _, V, scales, _, _ = dgejsv(Z.T, joba=2, jobu=3, jobv=0, jobr=0, jobp=0)
            singular, Vt = singular * (scales[0] / scales[1]), V.T
        else:
            _, singular, Vt = np.linalg.svd(upper_factor(Z.T))
        return N @ Vt.T, singular, qr_rounding(len(q)) * size

    def _turned(self, B: Array) -> Array:
        """BX or, for sparse X, a triangle with the same left singular vectors and values."""
        if not is_sparse(self.X):
            return np.asarray(B @ self.X)
        R, order, step = np.zeros((len(B), len(B))), np.argsort(-self.largest), max(2 * len(B), 1024)
        for start in range(0, np.count_nonzero(self.largest), step):
            rows = (B @ self.X[:, order[start : start + step]]).T
            R = upper_factor(np.vstack([R, rows] if start else [rows, R]))
        return R.T

    @property
    def _rounding(self) -> float:
        return EPS * (8 + sum(min(math.sqrt(size), 128) for size in self.X.shape))

    def penalty(self, alpha: float) -> tuple[float, int]:
        """Alpha in these units, and a power of two left out of it: past 2^400, w shrinks in proportion."""
        fraction, power = math.frexp(alpha)
        power -= 2 * self.x_power + self.weight_power
        excess = max(power - 400, 0) if alpha else 0
        return math.ldexp(fraction, power - excess), excess

    def _factor(self, alpha: float) -> tuple[Array, float, int]:
        """T with T·Tᵀ near the pseudo-inverse of ZZᵀ + alpha, its contraction, and its rank."""
        (K, norms), q = self.gram, self.ones
        H = K + float(norms @ norms) / len(K) * np.outer(q, q) if self.intercept else K.copy()
        H.flat[:: len(H) + 1] += alpha
        if (T := inverse_cholesky(H)) is not None:
            sizes = np.sqrt(norms**2 + alpha + q**2 * (norms @ norms))
            contraction = self._rounding * float(np.linalg.norm(T, axis=1) @ sizes) ** 2
            if contraction < 0.1:
                return T - np.outer(q, q @ T), contraction, len(T) - self.intercept
        U, singular, error = self.spectrum
        damped = np.sqrt(singular**2 + alpha)
        kept = damped * COLLINEAR_CONDITION > damped.max(initial=0)
        return U[:, kept] / damped[kept], 4 * error / damped[kept].min(initial=math.inf), int(kept.sum())

    def _pass(self, a: Pair) -> tuple[Pair, Pair]:
        """w = Xᵀa and Xw, from one pass over the columns."""
        n, d = self.X.shape
        view = View(np.arange(1, n + 1), np.zeros(n), np.zeros(n, np.int64))
        work = partial(self._part, view, -np.stack(a, axis=1))
        result = reduce_block(Block(self.X.T, np.empty((d, 0))), work, _join)
        assert result is not None
        w, sums = np.concatenate(result[0], axis=2), result[1][:, :, :n]
        return (w[:, 0], w[:, 1]), two_sum(sums[:, 0], sums[:, 1] + sums[:, 2])

    def _part(self, view: View, theta: Array, block: Block) -> tuple[list[Array], Array]:
        X: Any = block.X
        low = None if self.low is None else self.low.T[block.start : block.start + len(block.y)]
        if is_sparse(X):
            from regress.sparse.matrix import Sparse

            X, low = Sparse(X, low), None
        out, piece = np.empty((len(theta), 2, len(block.y))), Piece(X, low, NO_MATRIX, None, block)
        return [out], view.sums(theta, np.full(len(theta), -1), 2, piece, out)

    def _refine(self, alpha: float, T: Array, contraction: float) -> _Iterate:
        """As in the primal form, with v = a/weights as the unknown: it is the residual over alpha."""
        (n, d), Y, roots, slow = self.X.shape, self.Y, self.roots, min(contraction, 0.5)
        size, reach = float(np.linalg.norm(self.gram[1])), float(np.linalg.norm(T))
        norms = self.largest * np.linalg.norm(roots)
        anchor, shares, zeros = int(np.argmax(roots)), self.weights / self.weights.sum(), np.zeros_like(Y)
        length = np.linalg.norm(self.centred_targets, axis=1, keepdims=True)
        raw_length = np.linalg.norm(Y * roots, axis=1, keepdims=True) * (length > 0)
        natural = 1e-9 * length * norms / np.maximum(norms**2 + alpha, 1e-300)
        noise = 8 * (n + 2) * UNIT**2 + sum_noise(d, 2)
        v, previous = (self.centred_targets @ T @ T.T / roots, zeros), np.full_like(length, math.inf)
        for passes in count(1):
            a = _times(v, self.weights)
            if self.intercept:  # Σa must be zero to the last word
                excess = _total(a)[0]
                a, v = add(a, (-excess * shares, zeros)), add(v, (-excess / self.weights.sum(), zeros))
                a[1][:, anchor] -= _total(a)[0][:, 0]
            w, fitted = self._pass(a)
            residual = add((Y, zeros), (-fitted[0], -fitted[1]))
            gap = add(residual, _times(v, -alpha))
            b = (gap[0][:, [anchor]] * self.intercept, gap[1][:, [anchor]] * self.intercept)
            unexplained = add(gap, (-b[0], -b[1]))[0]
            z = (unexplained * roots) @ T
            change = z @ T.T / roots
            moved = (change * self.weights) @ self.X
            v, w = add(v, (change, zeros)), add(w, (moved, np.zeros_like(moved)))
            step, w_norm, v_norm = (np.linalg.norm(x, axis=1, keepdims=True) for x in (z, w[0], v[0] * roots))
            rounding = noise * (reach * (raw_length + size * w_norm) + size * v_norm)
            left = (2 * slow * step + rounding) / (1 - slow)  # bounds the error after this step
            errors = left * np.minimum(1.0, norms * reach) + noise * norms * v_norm
            done = (errors <= 4 * UNIT * np.maximum(np.abs(w[0]), natural)).all(axis=1, keepdims=True)
            previous = np.where(step < STALLED * previous, step, 0.0)
            if passes == MOST_PASSES or (done | (previous == 0)).all():
                break
        refit = moved @ self.X.T
        rest = ((unexplained - alpha * change - refit) @ shares)[:, None] * self.intercept
        b = add(b, (rest, np.zeros_like(rest)))
        misfit = np.linalg.norm((add(residual, (-b[0], -b[1]))[0] - refit) * roots, axis=1)
        error = np.minimum(np.linalg.norm(errors, axis=1), (left + noise * size * v_norm)[:, 0])
        return _Iterate(w, b, error, misfit, passes, bool(done.all()))

    @cached_property
    def centred_targets(self) -> Array:
        """Y less its weighted mean, if there is an intercept, times the roots of the weights."""
        if not self.intercept:
            return np.asarray(self.Y * self.roots)
        Y = self.Y - self.Y[:, [np.argmax(self.roots)]]
        return np.asarray((Y - np.average(Y, 1, self.weights, keepdims=True)) * self.roots)

    def solve(self, given: float) -> tuple[Solution, bool]:
        """The solution for a penalty, and whether refinement reached every coefficient's last digit."""
        alpha, excess = self.penalty(given)
        T, contraction, rank = self._factor(alpha)
        w, b, error, misfit, passes, done = self._refine(alpha, T, contraction)
        (n, d), units = self.X.shape, (self.y_power - self.x_power - excess)[:, None]
        complete = rank + self.intercept == n
        with np.errstate(over="ignore"):
            w, error = (np.ldexp(w[0], units), np.ldexp(w[1], units)), np.ldexp(error, units[:, 0])
        if not np.isfinite(w[0]).all():
            raise InputError(TOO_LARGE)
        if self.deviation is not None:
            error += 4 * self._rounding * np.hypot.reduce(w[0], axis=1)
            w, error = _times(w, 1 / self.deviation), error / self.deviation.min()
        b = (np.ldexp(b[0], self.y_power[:, None]), np.ldexp(b[1], self.y_power[:, None]))
        if self.shift.any():
            b = add(b, _total(_times(w, -self.shift)))

        length = np.linalg.norm(self.centred_targets, axis=1)
        distances = error + np.hypot.reduce(w[1], axis=1) + 1e-323 * d * (length > 0)
        bound = float(max(map(relative_bound, distances, np.hypot.reduce(w[0], axis=1))))
        unique, certain = given > 0 and complete, complete and contraction <= 0.5
        certificate = Certificate(
            bound if unique and certain else math.inf,
            "dual, refined",
            converged=done or not unique or (certain and bound < 1e-13),
            iterations=passes,
            rank=d if unique else rank,
            unique=unique,
        )
        misfit = misfit * (given > 0 or not complete)
        with np.errstate(invalid="ignore", divide="ignore"):
            r_squared = np.where(length > 0, 1 - (misfit / length) ** 2, math.nan)
        solution = Solution(
            np.hstack([b[0], w[0]]),
            np.hstack([b[1], w[1]]),
            certificate,
            np.ldexp(misfit, self.y_power + self.weight_power // 2),
            r_squared,
            NO_COLUMNS if unique else np.arange(d),
            cancels=bool(self.shift.any()),
            free_intercept=not unique,
        )
        return solution, certain and done


def _dense_deviations(data: Data, X: Array, weights: Array, ranges: Array, total: float) -> Array:
    """`deviations`, from rough moments of columns that are scaled by their ranges so as not to overflow."""
    origin = X[np.argmax(weights)]
    centred = (X - origin) / ranges
    mean = np.average(centred, axis=0, weights=weights)
    rough = ranges * np.sqrt(np.average((centred - mean) ** 2, 0, weights))
    return deviations(data, origin + ranges * mean, rough, total)


def _join(a: tuple[list[Array], Array], b: tuple[list[Array], Array]) -> tuple[list[Array], Array]:
    return a[0] + b[0], add_sums(a[1], b[1])


def _times(a: Pair, factor: Array | float) -> Pair:
    high, lost = two_product(a[0], factor)
    return two_sum(high, lost + a[1] * factor)


def _total(a: Pair) -> Pair:
    """The sum of each row, as a column."""
    rows = np.hstack(a).tolist()
    high = [math.fsum(row) for row in rows]
    low = [math.fsum([*row, -total]) for row, total in zip(rows, high, strict=True)]
    return np.array(high)[:, None], np.array(low)[:, None]
