"""The SymPy nodes of our results.

SymPy's own matrix nodes are missing, or cannot be evaluated, for much of what a derivation yields. Each node
here prints as a textbook would, has NumPy code for `lambdify`, and works itself out in `doit` once its
arguments are explicit.
"""

from derivations.algebra.operators.base import Operator
from derivations.algebra.operators.constants import Column, Identity, Length, Ones, Zeros
from derivations.algebra.operators.extended import Blocks, Determinant, Entrywise, HadamardPower, Trace
from derivations.algebra.operators.functions import (
    Covariance,
    Diag,
    Diagonal,
    Eigenvectors,
    Huber,
    LinearSolution,
    LogSumExp,
    Maximum,
    Mean,
    Minimum,
    Pinv,
    ScalarMean,
    Softmax,
    Sqrtm,
    Vec,
)
from derivations.algebra.operators.indexed import Stacked, Summed, Unit

__all__ = [
    "Blocks",
    "Column",
    "Covariance",
    "Determinant",
    "Diag",
    "Diagonal",
    "Eigenvectors",
    "Entrywise",
    "HadamardPower",
    "Huber",
    "Identity",
    "Length",
    "LinearSolution",
    "LogSumExp",
    "Maximum",
    "Mean",
    "Minimum",
    "Ones",
    "Operator",
    "Pinv",
    "ScalarMean",
    "Softmax",
    "Sqrtm",
    "Stacked",
    "Summed",
    "Trace",
    "Unit",
    "Vec",
    "Zeros",
]
