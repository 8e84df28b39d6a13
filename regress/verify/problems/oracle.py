"""Exact answers, in rational arithmetic on the floats as they are. Only `value_of` rounds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb_mat, fmpq, fmpq_mat, fmpz_mat

from derivations.kernel.evaluation.evaluate import Point, evaluate
from derivations.terms import nodes as e
from regress.verify.problems.problem import Array

# python-flint's annotations do not cover mixed arithmetic on its matrices and numbers.
Matrix = Any
Rational = Any

KEPT_BITS = 160  # of a value that is not rational


def rational(value: float | Rational) -> Rational:
    return value if isinstance(value, fmpq) else fmpq(*float(value).as_integer_ratio())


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


def _midpoint(ball: Any) -> Rational:
    mantissa, exponent = map(int, ball.mid().man_exp())
    if mantissa.bit_length() + exponent > 10_000:
        raise OverflowError("far beyond the largest float")
    surplus = max(mantissa.bit_length() - KEPT_BITS, 0)
    return fmpq(mantissa >> surplus) * fmpq(2) ** (exponent + surplus) if exponent > -10_000 else fmpq(0)


def value_of(expr: e.Expr, sizes: Mapping[str, int], values: Mapping[e.Symbol, Matrix]) -> Matrix:
    """Exact, or to `KEPT_BITS` bits once exp, log or a root appears. Raises ArithmeticError if undefined.

    All ball arithmetic is in `evaluate`, which looks after python-flint's global precision.
    """
    value = evaluate(expr, Point(sizes, values), operations=10**9)
    if not isinstance(value, arb_mat):
        return value
    return fmpq_mat(value.nrows(), value.ncols(), [_midpoint(ball) for ball in value.entries()])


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

    def with_ridge(self, alpha: float | Rational) -> "Quadratic":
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
        weighted = fmpq_mat([[w * x for x in row] for w, row in zip(weights, both.tolist(), strict=True)])
    *rows, last = (both.transpose() * weighted).tolist()
    return Quadratic(fmpq_mat([row[:-1] for row in rows]), column(last[:-1]), last[-1], int(intercept))


def minimiser(f: Quadratic) -> Matrix:
    """The minimiser; among several, the shortest."""
    try:
        return f.G.solve(f.c)
    except ZeroDivisionError:
        # The shortest is orthogonal to the null space, and adding BᵀB enforces just that.
        B = fmpq_mat([[x * p for x, p in zip(v, f.penalised, strict=True)] for v in null_space(f.G)])
        return (f.G + B.transpose() * B).solve(f.c)


def lasso_minimiser(
    f: Quadratic, penalty: Rational, start: Array | None = None, signed: bool = True
) -> Matrix:
    """A minimiser of f/2 + penalty·‖w‖₁, by feature-sign search (Lee, Battle, Raina and Ng, 2007).

    It ends only where the optimality conditions hold exactly, so `start` affects the time alone.
    Unless `signed`, w ≥ 0, and the search is Lawson and Hanson's.
    """
    if penalty == 0 and signed:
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
        gains = [abs(entry) for entry in pull] if signed else pull
        entering = max(range(size), key=gains.__getitem__)
        if gains[entering] <= penalty:
            return column(w)
        signs[entering] = 1 if pull[entering] > 0 else -1


def kernel_weights(X: Array, query: Array, bandwidth: float) -> list[Rational]:
    """exp(−‖x − query‖²/(2·bandwidth²)) over its largest value."""
    centre, width = matrix(query).entries(), 2 * rational(bandwidth) ** 2
    distances = [sum((x - q) ** 2 for x, q in zip(row, centre, strict=True)) for row in matrix(X).tolist()]
    closest, z = min(distances), e.Symbol("z", ("n", 1))
    exponents = column([(closest - distance) / width for distance in distances])
    return list(value_of(e.Apply("exp", z), {"n": len(X)}, {z: exponents}).entries())
