"""A QR factorisation whose columns come and go, and solves with its triangle.

The first `size` columns are Q[:size].T @ R[:size, :size], and the arrays have room for more. RᵀR is their
Gram matrix, so with a Q of no columns the same kernels serve a Cholesky factor.
"""

import numpy as np

from regress.arithmetic.jit import dot, each, njit
from regress.arithmetic.loops import Indices
from regress.rows import Array

_kernel = njit(nogil=True, error_model="numpy")


@_kernel
def add_multiple(target: Array, factor: float, source: Array) -> None:
    for i in each(len(target)):
        target[i] += factor * source[i]


@_kernel
def _rotate(a: Array, b: Array, cosine: float, sine: float) -> None:
    for i in each(len(a)):
        a[i], b[i] = cosine * a[i] + sine * b[i], cosine * b[i] - sine * a[i]


@_kernel
def back_substitute(R: Array, size: int, z: Array, out: Array) -> None:
    """Writes R⁻¹z to `out`, which may be z itself."""
    for i in range(size - 1, -1, -1):
        out[i] = (z[i] - dot(R[i, i + 1 : size], out[i + 1 : size])) / R[i, i]


@_kernel
def forward_substitute(R: Array, size: int, z: Array) -> None:
    """Overwrites z with R⁻ᵀz."""
    for i in range(size):
        z[i] /= R[i, i]
        add_multiple(z[i + 1 : size], -z[i], R[i, i + 1 : size])


@_kernel
def solve_normal(R: Array, right: Array) -> Array:
    """Overwrites `right` with (RᵀR)⁻¹·right, and returns it."""
    forward_substitute(R, len(right), right)
    back_substitute(R, len(right), right, right)
    return right


@_kernel
def orthogonalise(column: Array, Q: Array, R: Array, size: int) -> float:
    """Appends a column of length 1 by Gram–Schmidt, and returns its distance from the span of the others.

    A second round restores orthogonality if the first cancelled more than half of the length.
    """
    q = Q[size]
    for i in each(len(q)):
        q[i] = column[i]
    for i in range(size):
        R[i, size] = 0.0
    distance = 1.0
    for _ in range(2):
        for i in range(size):
            overlap = dot(Q[i], q)
            R[i, size] += overlap
            add_multiple(q, -overlap, Q[i])
        distance = np.sqrt(dot(q, q))
        if distance > 0.5:
            break
    R[size, size] = distance
    if distance > 0.0:
        for i in each(len(q)):
            q[i] /= distance
    return distance


@_kernel
def remove(place: int, Q: Array, R: Array, active: Indices, size: int, z: Array) -> None:
    """Deletes column `place`, and makes R triangular again by Givens rotations, which also act on Q and z."""
    for i in range(size):
        row = R[i]
        for j in range(max(place, i - 1), size - 1):
            row[j] = row[j + 1]
    for i in range(place, size - 1):
        active[i] = active[i + 1]
        length = np.hypot(R[i, i], R[i + 1, i])
        cosine, sine = R[i, i] / length, R[i + 1, i] / length
        _rotate(R[i, i : size - 1], R[i + 1, i : size - 1], cosine, sine)
        _rotate(Q[i], Q[i + 1], cosine, sine)
        z[i], z[i + 1] = cosine * z[i] + sine * z[i + 1], cosine * z[i + 1] - sine * z[i]
        R[i + 1, i] = 0.0
