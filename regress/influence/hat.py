"""The residuals of a block of rows, and its part of the hat matrix QQᵀ."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from regress.arithmetic.compensated import View
from regress.inference import Inference
from regress.rows import Array, Piece

FULL_LEVERAGE = 1 - 1e-12  # above this, what is left of 1 − h is rounding


class Hat(NamedTuple):
    Q: Array  # (rows, rank), orthonormal over all the rows
    leverage: Array
    roots: Array  # of the weights
    residuals: Array  # (rows, targets), unweighted


def hat(inference: Inference, parameters: Array, piece: Piece) -> Hat:
    """`parameters` is (targets, 2, 1 + terms): (intercept, *coef), and what rounding took from them."""
    targets, _, p = parameters.shape
    width = p + targets
    residuals = np.empty((targets, 2, len(piece.X)))
    unscaled = View(np.arange(width), np.zeros(width), np.zeros(width, np.int64))
    unscaled.sums(parameters, np.arange(p, width), 0, piece, residuals)
    Q, roots = inference.whiten(piece.X, piece.low), np.ones(len(piece.X))
    if piece.weights is not None:
        roots = np.sqrt(piece.weights)
        Q *= roots[:, None]
    return Hat(Q, np.einsum("ij,ij->i", Q, Q), roots, residuals[:, 0].T)
