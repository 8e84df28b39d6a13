"""The block summary: all that one pass learns of the rows, in a form that merges."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from regress.arithmetic import loops
from regress.arithmetic.compensated import operands
from regress.arithmetic.jit import each, njit, two_sum
from regress.arithmetic.loops import NO_MAGNITUDE, Indices
from regress.arithmetic.primitives import ldexp
from regress.convert import Names
from regress.errors import InputError
from regress.inputs import Data, check_block
from regress.linalg.precise import deviations
from regress.rows import Array, Piece

EPS = 2.0**-52
MAX_TERMS = 20_000


def rounding_of(rows: int, width: int) -> float:
    """`Summary.rounding` for a Gram matrix of this many rows and columns."""
    return EPS * (8 + min(math.sqrt(rows), 128) + math.sqrt(width))


def qr_rounding(width: int) -> float:
    """The backward error allowed for a QR or SVD of this many columns, relative to their length."""
    return (16 + 4 * math.sqrt(width)) * EPS


@dataclass(eq=False)
class Summary:
    """ZᵀZ for Z = √weights·([1 | X | Y] − centre)/2^exponent, column by column.

    The centre is the mean as nearly as a float can hold it, so offsets cost no digits, and the exponents
    keep squares from overflowing. What the centre misses of the mean shows in the first row of `gram`.
    """

    rows: int
    terms: int
    centre: Array
    exponent: Indices
    gram: Array
    log_weights: float = 0.0  # Σ log weights
    lightest: float = 1.0  # of the weights
    triangle: Array | None = field(default=None, init=False, repr=False)  # filled in by `factor.triangle`

    @property
    def rounding(self) -> float:
        """Bounds the error of gram[i, j], and of its Cholesky factors, over √(gram[i, i]·gram[j, j])."""
        return rounding_of(self.rows, len(self.gram))

    @cached_property
    def uncentred(self) -> Summary:
        return self.about(np.zeros(len(self.centre)))

    def about(self, centre: Array) -> Summary:
        """The summary of the same rows about another centre."""
        move = np.ldexp(self.centre - centre, self.exponent[0] - self.exponent)
        half = move[:, None] * (self.gram[0] + self.gram[0, 0] / 2 * move)
        gram = self.gram + (half + half.T)
        return replace(self, centre=centre, gram=gram)

    def for_model(self, intercept: bool) -> Summary:
        return self if intercept else self.uncentred

    def squares(self, intercept: bool = True) -> Array:
        """Each column's sum of squares about its mean, or about zero, over 4^exponent."""
        if not intercept:
            return self.uncentred.gram.diagonal()
        top = self.gram[0]
        return np.asarray(np.maximum(self.gram.diagonal() - top * (top / top[0]), 0.0))

    def total_squares(self, j: int, intercept: bool) -> float:
        """As `squares` for column j alone, and quicker. Rounding can leave it below zero."""
        G = self.for_model(intercept).gram
        return G.item(j, j) - (G.item(0, j) ** 2 / G.item(0, 0) if intercept else 0.0)

    @property
    def weight(self) -> float:
        """The sum of the weights."""
        root = 2.0 ** self.exponent.item(0)
        return self.gram.item(0) * root * root

    @cached_property
    def means(self) -> Array:
        """Of [1 | X | Y], and what their rounding lost."""
        return _means(self.centre, self.exponent, self.gram)

    @property
    def x_mean(self) -> Array:
        return self.means[0, 1 : 1 + self.terms]

    @property
    def y_mean(self) -> Array:
        return self.means[0, 1 + self.terms :]

    @cached_property
    def x_deviation(self) -> Array:
        """What `standardize` divides by: the weighted standard deviation, or 1 for a constant column."""
        deviation = self._deviation()
        return np.where(deviation > 0, deviation, 1.0)

    def refine_deviation(self, data: Data) -> None:
        """Takes `x_deviation` to its last digit, by a pass over the rows that were summarised."""
        self.x_deviation = deviations(data, self.x_mean, self._deviation(), self.weight)

    def _deviation(self) -> Array:
        deviation = np.ldexp(np.sqrt(self.squares() / self.gram[0, 0]), self.exponent - self.exponent[0])
        return np.asarray(deviation[1 : 1 + self.terms])

    def moments(self, intercept: bool) -> tuple[Array, Array, Array]:
        """The cosines between the columns of [X | Y], centred if `intercept`, then X's norms and Y's."""
        G, norms = _cosines(self.for_model(intercept).gram, self.exponent, bool(intercept))
        return G, norms[: self.terms], norms[self.terms :]

    def r_squared(self, coef: Array, intercept: bool) -> Any:
        """R² of any coefficients for the first target, from the moments alone."""
        G, x_norm, y_norm = self.moments(intercept)
        if not y_norm[0]:
            return math.nan
        d, v = self.terms, coef * x_norm / y_norm[0]
        return min(float(v @ (2 * G[:d, d] - G[:d, :d] @ v)), 1.0)


@njit("vector, indices, matrix", error_model="numpy")
def _means(centre: Array, exponent: Indices, gram: Array) -> Array:
    means = np.empty((2, len(centre)))
    for j in each(len(centre)):
        missed = ldexp(gram[0, j] / gram[0, 0], exponent[j] - exponent[0])
        means[0, j], means[1, j] = two_sum(centre[j], missed)
    return means


@njit("matrix, indices, bool", error_model="numpy")
def _cosines(gram: Array, exponent: Indices, centred: bool) -> tuple[Array, Array]:
    width = len(gram) - 1
    G, norms, divisor = np.empty((width, width)), np.empty(width), np.empty(width)
    sums = gram[0, 1:] * (1.0 if centred else 0.0)
    for j in range(width):
        norm = np.sqrt(max(gram[1 + j, 1 + j] - sums[j] * (sums[j] / gram[0, 0]), 0.0))
        norms[j], divisor[j] = ldexp(norm, exponent[1 + j]), norm if norm > 0 else 1.0
    for i in range(width):
        row, mean = gram[1 + i, 1:], sums[i] / gram[0, 0]
        for j in each(width):
            G[i, j] = (row[j] - mean * sums[j]) / (divisor[i] * divisor[j])
    return G, norms


def summarise(data: Data) -> Summary:
    """One pass over the rows, which also finds any value that is not finite; two with `standardize`."""
    if data.design.size > MAX_TERMS:
        raise InputError(
            f"{data.design.size:,} terms are more than the {MAX_TERMS:,} that can be fitted, "
            "unless the data is in memory and has fewer rows than terms"
        )
    summary = data.reduce(partial(summarise_piece, data.design.names), merge)
    if data.standardize:
        summary.refine_deviation(data)
    return summary


def summarise_piece(names: Names, piece: Piece) -> Summary:
    if piece.sparse is not None:
        return _summarise_sparse(names, piece)
    (n, d), width = piece.X.shape, 1 + piece.X.shape[1] + piece.Y.shape[1]
    centre, exponent, Z = np.empty(width), np.empty(width, np.int64), np.empty((width, n))
    loops.gather(*operands(piece), centre, exponent, True, Z)
    if not all(map(math.isfinite, centre.tolist())):
        check_block(piece.block, names)
        raise InputError("the data holds values too near the largest float64, 1.8e308: rescale them")
    return Summary(n, d, centre, exponent, np.dot(Z, Z.T), *_of_weights(piece.weights))


def _summarise_sparse(names: Names, piece: Piece) -> Summary:
    from regress.sparse.matrix import gram

    check_block(piece.block, names)
    centred, rest = piece.sparse.centred, summarise_piece(names, _without_terms(piece))
    exponent = np.where(centred.largest > 0, rest.exponent[0] + centred.exponent, NO_MAGNITUDE)
    units = replace(
        rest,
        terms=len(exponent),
        centre=np.insert(rest.centre, 1, centred.centre),
        exponent=np.insert(rest.exponent, 1, exponent),
    )
    columns = scaled_columns(units, piece)
    summary = replace(
        units, gram=gram(columns.matrix, columns.roots) * np.outer(columns.scale, columns.scale)
    )
    return summary.about(np.insert(rest.centre, 1, np.where(centred.full, centred.centre, summary.x_mean)))


def _without_terms(piece: Piece) -> Piece:
    return piece._replace(X=np.empty((len(piece.Y), 0)))


def scaled_columns(summary: Summary, piece: Piece) -> Any:
    """`scaled_rows` of a sparse piece, as `SparseColumns`."""
    from scipy import sparse

    from regress.sparse.columns import SparseColumns

    centred, terms = piece.sparse.centred, slice(1, 1 + summary.terms)
    power = summary.exponent[0] - summary.exponent
    Y = np.ldexp(piece.Y - summary.centre[terms.stop :], np.clip(power[terms.stop :], -1000, 1000))
    blocks = np.ones((len(Y), 1)), centred.shifted, Y
    offset, scale = np.zeros(len(power)), np.ones(len(power))
    offset[terms] = np.ldexp(summary.centre[terms] - centred.centre, -centred.exponent)
    scale[terms] = np.ldexp(1.0, np.clip(power[terms] + centred.exponent, -500, 500))
    roots = None if piece.weights is None else np.ldexp(np.sqrt(piece.weights), -summary.exponent[0])
    return SparseColumns(
        sparse.hstack([sparse.csr_array(block) for block in blocks], "csr"), offset, scale, roots
    )


def _of_weights(weights: Array | None) -> tuple[float, float]:
    """`Summary.log_weights` and `Summary.lightest`."""
    return (0.0, 1.0) if weights is None else (float(np.log(weights).sum()), float(weights.min()))


def scaled_rows(summary: Summary, piece: Piece) -> Array:
    """The transpose of this piece's rows of the summary's Z."""
    Z = np.empty((len(summary.gram), len(piece.X)))
    loops.gather(*operands(piece), summary.centre.copy(), summary.exponent.copy(), False, Z)
    return Z


def merge(a: Summary, b: Summary) -> Summary:
    """The summary of both sets of rows."""
    centre, exponent, gram = np.empty_like(a.centre), np.empty_like(a.exponent), np.empty(a.gram.shape)
    both = (a.centre, a.exponent, a.gram, b.centre, b.exponent, b.gram)
    loops.combine(*both, centre, exponent, gram)
    return Summary(
        a.rows + b.rows,
        a.terms,
        centre,
        exponent,
        gram,
        a.log_weights + b.log_weights,
        min(a.lightest, b.lightest),
    )
