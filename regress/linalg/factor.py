"""From the summary to a matrix T with T·Tᵀ close to the inverse Hessian, by Cholesky or by QR."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from regress.arithmetic import steps, triangles
from regress.arithmetic.compensated import View
from regress.arithmetic.jit import njit
from regress.arithmetic.kernels import NO_VECTOR
from regress.arithmetic.loops import Indices
from regress.arithmetic.primitives import ldexp
from regress.errors import SingularError
from regress.inputs import Data
from regress.linalg.summary import EPS, Summary, qr_rounding, scaled_columns, scaled_rows
from regress.rows import Array, Piece

COLLINEAR_CONDITION = 3e13  # of the scaled columns, beyond which they count as dependent
_LARGEST_INFLATION = 2e3  # √VIF beyond which Cholesky would leave standard errors under nine digits


@dataclass(eq=False)
class System:
    """Least squares on the first p columns of `view`, aiming at each of the others, ready to be refined."""

    view: View
    T: Array  # (p, p)
    sizes: Array  # rows: the penalty, ‖column‖, the size of its rounding errors, ‖T[j]‖
    target_norms: Array
    projected: Array  # (targets, p): TᵀAᵀWy, so that T times it is the solution in working precision
    contraction: float  # bounds ‖I − TᵀHT‖
    condition: float  # of the scaled columns, estimated from below
    inflation: float  # the largest √VIF
    method: str
    dependent: Indices | None = None  # columns left out as collinear; they are the last targets
    relief: Indices | None = None  # for each of [1 | X | Y]: twice the `excess` of `_penalty`


class _Scaled(NamedTuple):
    """The columns in use and then the targets, in units that suit the penalty."""

    view: View
    gram: Array
    norms: Array
    sizes: Array  # as in System
    change: Indices | None  # of the exponents, from the summary's
    relief: Indices | None


def factor(data: Data, summary: Summary, columns: Indices, alpha: float, method: str = "auto") -> System:
    """The system for `columns` of [1 | X | Y], none of them null, and every target."""
    return factor_each(data, summary, columns, [alpha], method)[0]


def factor_each(
    data: Data, summary: Summary, columns: Indices, alphas: Sequence[float], method: str = "auto"
) -> list[System]:
    """`factor` for each penalty."""
    model, plain = summary.for_model(data.design.intercept), _scale(data, summary, columns)
    deviation = summary.x_deviation if data.standardize else NO_VECTOR
    systems = []
    for alpha in alphas:
        scaled, sizes = plain, plain.sizes.copy()
        if alpha:
            lift = np.zeros((2, len(columns)), np.int64)
            if _penalty(alpha, columns, summary.exponent, deviation, sizes[0], lift[0], lift[1]):
                scaled = _scale(data, summary, columns, *lift)
                sizes[1:] = scaled.sizes[1:]
        system = _by_cholesky(model, scaled, sizes, method) if method in ("auto", "normal") else None
        if system is None:
            system = _by_qr(data, model, scaled._replace(sizes=sizes), method == "svd")
            if method == "normal" and system.dependent is None:
                raise SingularError(
                    "the columns are too nearly collinear for the normal equations "
                    f"(scaled condition number about {system.condition:.0e}): use method='auto'"
                )
        systems.append(system)
    return systems


def _scale(
    data: Data, summary: Summary, columns: Indices, lift: Indices | None = None, excess: Indices | None = None
) -> _Scaled:
    """Selects and rescales the columns; the penalty is left at zero. `_penalty` gives `lift` and `excess`."""
    model = summary.for_model(data.design.intercept)
    p, width = len(columns), len(model.gram)
    used = np.concatenate([columns, np.arange(1 + model.terms, width)])
    G = model.gram if len(used) == width else model.gram[used[:, None], used]
    exponent, norms = model.exponent[used], np.sqrt(G.diagonal())
    change = relief = None
    if lift is not None:
        change = np.concatenate([-lift, np.zeros(len(used) - p, np.int64)])
        G, norms, exponent = np.ldexp(G, change[:, None] + change), np.ldexp(norms, change), exponent - change
    if excess is not None and excess.any():
        relief = np.zeros(width, np.int64)
        relief[columns] = 2 * excess
    weight_exponent = model.exponent.item(0)
    power = np.minimum(np.maximum(weight_exponent - exponent, -1000), 1000)
    view = View(used, model.centre[used], power, -weight_exponent)
    sizes = np.zeros((4, p))
    sizes[1:3] = norms[:p]
    if data.design.degree > 1:  # powers are rounded before they are centred
        offsets = np.abs(np.ldexp(view.shift, power)) * math.sqrt(model.gram[0, 0])
        sizes[2] = data.design.degree * (norms + offsets)[:p]
    return _Scaled(view, G, norms, sizes, change, relief)


def _by_cholesky(model: Summary, scaled: _Scaled, sizes: Array, method: str) -> System | None:
    """None where the columns are too nearly collinear for it."""
    G, p = scaled.gram, sizes.shape[1]
    T = inverse_cholesky(G[:p, :p], sizes[0])
    if T is None:
        return None
    total, inflation, condition = steps.measure(T, G[:p], sizes)
    contraction = model.rounding * total * total
    if not (contraction < 0.25 and (inflation < _LARGEST_INFLATION or method == "normal")):
        return None
    target_norms, projected = scaled.norms[p:], G[p:, :p].dot(T)
    quality = contraction, condition, inflation
    return System(scaled.view, T, sizes, target_norms, projected, *quality, "Cholesky", None, scaled.relief)


def _by_qr(data: Data, model: Summary, scaled: _Scaled, always_svd: bool) -> System:
    """Also decides the rank, from the singular values unless the columns are plainly independent."""
    view, G, norms, sizes, change, relief = scaled
    p, roots = sizes.shape[1], np.sqrt(sizes[0])
    R = triangle(data, model)[:, view.columns]
    if change is not None:
        R = np.ldexp(R, change)
    if roots.any():  # a heavy penalty must sit on the diagonal, or QR loses the small entries of its column
        R = np.vstack([np.eye(p, len(norms)) * roots[:, None], R])
    order, rank, upper = np.arange(len(norms)), p, upper_factor(R)
    T = _inverse(upper[:p, :p]) if upper.diagonal()[:p].all() and not always_svd else None
    if T is None or not steps.measure(T, G[:p], sizes)[0] < COLLINEAR_CONDITION / p:
        lengths = np.hypot(norms[:p], roots)
        dependent = _dependent(
            upper[:p, :p] / lengths, np.log2(lengths) - view.power[:p], data.design.intercept
        )
        if len(dependent):
            rank, order = p - len(dependent), np.concatenate([np.delete(order, dependent), dependent])
            upper = upper_factor(R[:, order])
        T = _inverse(upper[:rank, :rank])
    basis = order[:rank]
    sizes = np.ascontiguousarray(sizes[:, basis])
    total, inflation, condition = steps.measure(T, G[np.ix_(basis, basis)], sizes)
    return System(
        View(view.columns[order], view.shift[order], view.power[order], view.weight_power),
        T,
        sizes,
        norms[order[rank:]],
        upper[:rank, rank:].T,
        qr_rounding(len(model.gram)) * total + model.rounding * rank * rank,
        condition,
        inflation,
        "SVD" if always_svd else "QR",
        view.columns[order[rank - p :]] if rank < p else None,
        relief,
    )


def upper_factor(A: Array) -> Array:
    """R of A = QR."""
    return cast(Array, np.linalg.qr(A, mode="r"))


def _inverse(R: Array) -> Array:
    return cast(Array, np.linalg.inv(R))


@njit("float, indices, indices, vector, out vector, out indices, out indices", error_model="numpy")
def _penalty(
    alpha: float,
    columns: Indices,
    exponent: Indices,
    deviation: Array,
    penalty: Array,
    lift: Indices,
    excess: Indices,
) -> bool:
    """Writes each column's penalty over 4^(exponent + lift), and says whether any needed a lift to be finite.

    Far beyond a column's sum of squares, a penalty only shrinks its coefficient in proportion, until that
    underflows. Such a penalty is divided by 4^excess, and the coefficient has to be as well.
    """
    (fraction, power), lifted = math.frexp(alpha), False
    for j in range(len(columns)):
        if columns[j] > 0:  # The intercept has no penalty.
            unit, unit_power = math.frexp(deviation[columns[j] - 1]) if len(deviation) else (1.0, 0)
            own = exponent[columns[j]]
            needed = max((power // 2 + unit_power + 64) // 128 * 128, own)
            penalty[j] = ldexp(fraction * (unit * unit), power + 2 * (unit_power - needed))
            lift[j], excess[j] = min(needed - own, 256), max(needed - own - 256, 0)
            lifted = lifted or needed > own
    return lifted


def inverse_cholesky(H: Array, diagonal: Array = NO_VECTOR) -> Array | None:
    """The upper triangular T with Tᵀ(H + diagonal)T = I, or None if that sum is not positive definite."""
    if len(H) <= triangles.SMALL:
        T = np.empty(H.shape)
        return T if triangles.invert_cholesky(H, diagonal, T) else None
    try:
        return invert_triangle(
            cast(Array, np.linalg.cholesky(H + np.diag(diagonal) if diagonal.any() else H)).T
        )
    except np.linalg.LinAlgError:
        return None


def invert_triangle(R: Array) -> Array:
    """By halves: NumPy has no triangular inverse, and SciPy's would wake a second pool of BLAS threads."""
    if len(R) <= triangles.SMALL:
        return triangles.invert(R)
    h, T = len(R) // 2, np.zeros(R.shape)
    T[:h, :h], T[h:, h:] = invert_triangle(R[:h, :h]), invert_triangle(R[h:, h:])
    T[:h, h:] = -(T[:h, :h] @ R[:h, h:]) @ T[h:, h:]
    return T


def _dependent(R: Array, size: Array, intercept: bool) -> Indices:
    """Columns whose removal leaves a basis, by pivoted QR of the leading right singular vectors.

    R is the triangle of the columns scaled to length 1, and `size` is log₂ of their true lengths.
    """
    first = int(intercept)
    _, singular, Vt = np.linalg.svd(R[first:, first:])
    rank = int((singular * COLLINEAR_CONDITION > singular[:1]).sum())
    if rank == len(singular):
        return np.zeros(0, np.int64)
    from scipy.linalg import qr

    # Among nearly equal choices keep the long columns, which carry the shortest solution.
    size = size[first:] - size[first:].max()
    preference = 2.0 ** (size * 4 / max(4, -size.min()))
    return np.sort(qr(Vt[:rank] * preference, mode="r", pivoting=True)[1][rank:]).astype(np.int64) + first


def triangle(data: Data, model: Summary) -> Array:
    """A square R with RᵀR = model.gram, as accurate as Householder QR of the rows, from one more pass.

    This is shifted CholeskyQR2 (Fukaya and others, 2020) with eigendecompositions, which cannot break down:
    the first Gram matrix nearly whitens the rows, and the Gram matrix of those resolves what it lost.
    """
    if model.triangle is None:
        norms, values, V = _eigen(model.gram)
        roots = np.sqrt(np.maximum(values, 4 * EPS * values[-1]))
        whitener = V.T / np.where(norms > 0, norms, 1.0) / roots[:, None]
        units = Summary(model.rows, model.terms, model.centre, model.exponent, np.empty((len(V), 0)))
        weak = int(np.searchsorted(values, 1 / len(values))) if len(values) > 64 else len(values)
        scale, values, U = _eigen(
            _completed(data.reduce(partial(_whitened_gram, units, whitener, weak), operator.add))
        )
        F = (np.sqrt(np.maximum(values, 0))[:, None] * U.T * (scale * roots)) @ V.T * norms
        model.triangle = upper_factor(F)
    return model.triangle


def _eigen(G: Array) -> tuple[Array, Array, Array]:
    """The roots of G's diagonal, then the eigenvalues and eigenvectors of G scaled to a diagonal of 1."""
    norms = np.sqrt(G.diagonal())
    divisor = np.where(norms > 0, norms, 1.0)
    return norms, *np.linalg.eigh(G / divisor / divisor[:, None])


def _whitened_gram(units: Summary, whitener: Array, weak: int, piece: Piece) -> Array:
    """Of sparse rows, only the first `weak` columns: the other directions were whitened well enough."""
    if piece.sparse is None:
        Q = whitener @ scaled_rows(units, piece)
        return Q @ Q.T
    Z, step = scaled_columns(units, piece), max(256, 2**21 // max(weak, 1))
    own, across = np.zeros((weak, weak)), np.zeros((len(whitener), weak))
    for start in range(0, len(piece.Y), step):
        rows = Z.of_rows(slice(start, start + step))
        Q = whitener[:weak] @ rows
        own += Q @ Q.T
        across += rows @ Q.T
    return np.vstack([own, whitener[weak:] @ across])


def _completed(first_columns: Array) -> Array:
    """The symmetric matrix with these first columns, and otherwise the identity."""
    width, known = first_columns.shape
    M = np.eye(width)
    M[:known], M[:, :known] = first_columns.T, first_columns
    return M
