"""Proves that a solution is exactly zero, which no rounded computation can."""

import operator
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from regress.inputs import Data
from regress.linalg.summary import Summary
from regress.rows import Piece

_MOST_PRODUCTS = 20_000


def is_orthogonal(data: Data, summary: Summary) -> bool:
    """Whether XᵀWy is exactly zero, after centring if there is an intercept. Large data is not tried."""
    targets = len(summary.gram) - summary.terms - 1
    if summary.rows * summary.terms * targets > _MOST_PRODUCTS:
        return False
    M = data.reduce(partial(_products, data.design.monomials()[1]), operator.add)
    return not (
        M[1:, 1:] * M[0, 0] - np.outer(M[1:, 0], M[0, 1:]) if data.design.intercept else M[1:, 1:]
    ).any()


def _products(exponents: Any, piece: Piece) -> Any:
    """[1 | X]ᵀW[1 | Y] in rationals."""
    exact: Any = np.frompyfunc(Fraction, 1, 1)
    ones = np.ones(len(piece.X))
    bases = exact(piece.X[:, np.arange(len(exponents)) + 1 - exponents])
    X = np.column_stack([exact(ones), bases ** exponents.astype(object)])
    weights = exact(ones if piece.weights is None else piece.weights)
    return (X.T * weights) @ exact(np.column_stack([ones, piece.Y]))
