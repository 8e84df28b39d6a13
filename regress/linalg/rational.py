"""Sums over the rows with no rounding at all, for the questions that no rounded computation can settle."""

import operator
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from regress.arithmetic.loops import Indices
from regress.inputs import Data, Design
from regress.linalg.summary import Summary
from regress.rows import Array, Piece

_MOST_PRODUCTS = 20_000
_ROWS = 4096  # at a time, as Python's integers


def is_orthogonal(data: Data, summary: Summary) -> bool:
    """Whether XᵀWy is exactly zero, after centring if there is an intercept. Large data is not tried."""
    d, width = summary.terms, len(summary.gram)
    if summary.rows * d * (width - 1 - d) > _MOST_PRODUCTS:
        return False
    work = partial(exact_products, data.design, np.arange(1 + d), np.r_[0, 1 + d : width])
    M = data.reduce(work, operator.add)
    return not (
        M[1:, 1:] * M[0, 0] - np.outer(M[1:, 0], M[0, 1:]) if data.design.intercept else M[1:, 1:]
    ).any()


def exact_products(design: Design, left: Indices, right: Indices, piece: Piece) -> Any:
    """Some rows and columns of AᵀWA as fractions, for A = [1 | X | Y]."""
    from flint import fmpz_mat

    total, exponents = 0, design.monomials()[1]
    bases = np.arange(len(exponents)) + 1 - exponents
    exponents = np.concatenate([[1], exponents, np.ones(piece.Y.shape[1], int)]).astype(object)
    for start in range(0, len(piece.Y), _ROWS):
        rows = slice(start, start + _ROWS)
        ones = np.ones((len(piece.Y[rows]), 1))
        A, units = _integers(np.hstack([ones, _dense(piece, rows)[:, bases], piece.Y[rows]]))
        if design.degree > 1:
            A, units = A**exponents, units**exponents
        weights, unit = _integers(ones if piece.weights is None else piece.weights[rows, None])
        product = fmpz_mat((A[:, left] * weights).T.tolist()) * fmpz_mat(A[:, right].tolist())
        sums = np.array([[int(entry) for entry in row] for row in product.tolist()], object)
        total = total + sums * np.outer(units[left] * unit, units[right])
    return total


def _dense(piece: Piece, rows: slice) -> Array:
    return piece.X[rows] if piece.sparse is None else np.asarray(piece.sparse[rows].matrix.toarray())


def _integers(A: Array) -> tuple[Any, Any]:
    """Whole numbers, and the power of two by which each column of them is to be multiplied."""
    fractions, powers = np.frexp(A)
    least = powers.min(axis=0)
    whole = np.ldexp(fractions, 53).astype(np.int64).astype(object) << (powers - least).astype(object)
    return whole, np.array([Fraction(2) ** (power - 53) for power in least.tolist()])
