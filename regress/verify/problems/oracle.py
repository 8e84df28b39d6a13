"""Exact answers, in rational arithmetic on the floats as they are. Nothing here rounds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb, ctx, fmpq, fmpq_mat, fmpz_mat

from regress.verify.problems.problem import Array

# python-flint's annotations do not cover mixed arithmetic on its matrices and numbers.
Matrix = Any
Rational = Any

KERNEL_BITS = 160


def rational(value: float) -> Rational:
    return fmpq(*float(value).as_integer_ratio())


def matrix(values: Array) -> Matrix:
    """A float array as a rational matrix; a vector becomes a column."""
    values = np.asarray(values, np.float64).reshape(len(values), -1)
    fractions, exponents = np.frexp(values.ravel())
    lowest = int(exponents.min())
    mantissas = np.ldexp(fractions, 53).astype(np.int64).tolist()
    integers = [m << shift for m, shift in zip(mantissas, (exponents - lowest).tolist(), strict=True)]
    return fmpq_mat(fmpz_mat(*values.shape, integers)) * fmpq(2) ** (lowest - 53)


def column(entries: list[Rational]) -> Matrix:
    return fmpq_mat(len(entries), 1, entries)


def nearest(value: Rational) -> float:
    try:
        return int(value.p) / int(value.q)
    except OverflowError:
        return np.inf if value > 0 else -np.inf


def midpoint(ball: Any) -> Rational:
    mantissa, exponent = ball.mid().man_exp()
    if mantissa.bit_length() + exponent > 10_000:
        raise OverflowError("far beyond the largest float")
    return fmpq(mantissa) * fmpq(2) ** int(exponent) if exponent > -10_000 else fmpq(0)


def floats(values: Matrix) -> Array:
    return np.array([nearest(entry) for entry in values.entries()])


def dot(u: Matrix, v: Matrix) -> Rational:
    return (u.transpose() * v)[0, 0]


def plus_diagonal(G: Matrix, diagonal: list[Rational]) -> Matrix:
    total = fmpq_mat(G)
    for j, entry in enumerate(diagonal):
        total[j, j] += entry
    return total


def null_space(G: Matrix) -> list[list[Rational]]:
    basis, nullity = G.numer_denom()[0].nullspace()
    return [[fmpq(entry) for entry in vector] for vector in basis.transpose().tolist()[:nullity]]


@dataclass(frozen=True)
class Quadratic:
    """The function wᵀGw − 2cᵀw + s. The last `free` coefficients (the intercept) are in no penalty."""

    G: Matrix
    c: Matrix
    s: Rational
    free: int = 0

    @property
    def penalised(self) -> list[int]:
        return [1] * (self.G.nrows() - self.free) + [0] * self.free

    def descent(self, w: Matrix) -> Matrix:
        """Minus half the gradient: Aᵀ(b − Aw) for a sum of squares."""
        return self.c - self.G * w

    def value(self, w: Matrix) -> Rational:
        return self.s - dot(w, self.c + self.descent(w))

    def with_ridge(self, alpha: float) -> "Quadratic":
        G = plus_diagonal(self.G, [rational(alpha) * p for p in self.penalised])
        return Quadratic(G, self.c, self.s, self.free)


def with_ones(X: Array, intercept: bool) -> Array:
    X = np.asarray(X, np.float64)
    return np.column_stack([X, np.ones(len(X))]) if intercept else X


def squares(X: Array, y: Array, weights: list[Rational] | None = None, intercept: bool = False) -> Quadratic:
    """Σ weightᵢ (yᵢ − xᵢᵀw − intercept)², with the intercept as the last coefficient."""
    both = matrix(np.column_stack([with_ones(X, intercept), y]))
    weighted = both
    if weights is not None:
        weighted = fmpq_mat([[w * e for e in row] for w, row in zip(weights, both.tolist(), strict=True)])
    *rows, last = (both.transpose() * weighted).tolist()
    return Quadratic(fmpq_mat([row[:-1] for row in rows]), column(last[:-1]), last[-1], int(intercept))


def minimiser(f: Quadratic) -> Matrix:
    """The minimiser; among several, the shortest."""
    try:
        return f.G.solve(f.c)
    except ZeroDivisionError:
        # The shortest is orthogonal to the null space, and adding BᵀB enforces just that.
        B = fmpq_mat([[e * p for e, p in zip(v, f.penalised, strict=True)] for v in null_space(f.G)])
        return (f.G + B.transpose() * B).solve(f.c)


def lasso_minimiser(f: Quadratic, penalty: Rational, start: Array | None = None) -> Matrix:
    """A minimiser of f/2 + penalty·‖w‖₁, by feature-sign search (Lee, Battle, Raina and Ng, 2007).

    It ends only where the optimality conditions hold exactly, so `start` affects the time alone.
    """
    if penalty == 0:
        return minimiser(f)
    size, G, c = f.G.nrows(), f.G.tolist(), f.c.entries()
    w = matrix(np.zeros(size) if start is None else start).entries()
    signs = {j: (1 if w[j] > 0 else -1) * p for j, p in enumerate(f.penalised) if w[j] != 0 or not p}
    while True:
        if signs:
            block = fmpq_mat([[G[i][j] for j in signs] for i in signs])
            try:
                target = block.solve(column([c[j] - penalty * sign for j, sign in signs.items()]))
                step = {j: goal - w[j] for j, goal in zip(signs, target.entries(), strict=True)}
                limits = [fmpq(1)]
            except ZeroDivisionError:  # slide along dependent columns, the way that lowers the penalty
                step = dict(zip(signs, null_space(block)[0], strict=True))
                if sum(signs[j] * step[j] for j in signs) > 0:
                    step = {j: -move for j, move in step.items()}
                limits = []
            crossings = {j: -w[j] / step[j] for j in signs if signs[j] * step[j] < 0}
            length = min([*limits, *crossings.values()])
            for j in signs:
                w[j] += length * step[j]
            if leaving := [j for j, crossing in crossings.items() if crossing == length]:
                del signs[leaving[0]]
                continue
        pull = f.descent(column(w)).entries()
        entering = max(range(size), key=lambda j: abs(pull[j]))
        if abs(pull[entering]) <= penalty:
            return column(w)
        signs[entering] = 1 if pull[entering] > 0 else -1


def kernel_weights(X: Array, query: Array, bandwidth: float) -> list[Rational]:
    """exp(−‖x − query‖²/(2·bandwidth²)) over its largest value.

    These are the only numbers in the oracle that are not exact: they have `KERNEL_BITS` bits.
    """
    centre, width = matrix(query).entries(), 2 * rational(bandwidth) ** 2
    distances = [sum((x - q) ** 2 for x, q in zip(row, centre, strict=True)) for row in matrix(X).tolist()]
    closest = min(distances)
    with ctx.workprec(KERNEL_BITS):
        return [midpoint(arb((closest - distance) / width).exp()) for distance in distances]
