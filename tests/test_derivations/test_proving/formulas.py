"""Random formulas, each as text and as a NumPy function. They share no code with the package."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

MATRICES, VECTORS, SCALARS = "ABCNPQ", "uv", "ab"
SHAPES = {
    **dict.fromkeys(MATRICES, ("n", "n")),
    **dict.fromkeys(VECTORS, ("n",)),
    **dict.fromkeys(SCALARS, ()),
}


class Formula(NamedTuple):
    text: str
    value: Callable

    def __add__(self, other):
        return Formula(f"({self.text} + {other.text})", lambda at: self.value(at) + other.value(at))

    def __sub__(self, other):
        return Formula(f"({self.text} - {other.text})", lambda at: self.value(at) - other.value(at))

    def __matmul__(self, other):
        return Formula(f"({self.text}*{other.text})", lambda at: self.value(at) @ other.value(at))

    def __mul__(self, other):
        """By a scalar."""
        return Formula(f"({self.text}*{other.text})", lambda at: self.value(at) * other.value(at))

    def applied(self, template, function):
        return Formula(template.format(self.text), lambda at: function(self.value(at)))

    @property
    def T(self):
        return self.applied("({})'", np.transpose)

    @property
    def inverse(self):
        return self.applied("inv({})", np.linalg.inv)

    @property
    def trace(self):
        return self.applied("tr({})", lambda value: np.trace(value).reshape(1, 1))


def name(letter):
    return Formula(letter, lambda at: at[letter])


def number(value):
    return Formula(f"({value})", lambda _: np.full((1, 1), float(value)))


A, B, C, N, P, Q, u, v, a, b = map(name, MATRICES + VECTORS + SCALARS)
I = Formula("(I + 0*A)", lambda at: np.eye(len(at["A"])))  # of size n also inside a trace


def matrix(random, depth):
    if depth <= 0:
        return name(random.choice(MATRICES))
    first, second = matrix(random, depth - 1), matrix(random, depth - random.randint(1, 2))
    options = [first + second, first - second, first @ second, first @ second, first.T, a * first]
    return random.choice([*options, (first + number(7) * I).inverse, first @ (u @ v.T)])


def context(random, depth=2):
    """A function from a square matrix to a formula."""
    other, inner = matrix(random, 1), context(random, depth - 1) if depth else lambda hole: hole
    outer = random.choice(
        [
            lambda hole: hole @ other,
            lambda hole: other @ hole,
            lambda hole: hole + other,
            lambda hole: hole.T,
            lambda hole: hole @ hole,
            lambda hole: (hole + number(9) * I).inverse,
            lambda hole: hole.trace * other,
            lambda hole: ((u.T @ hole) @ v) * other,
        ]
    )
    return lambda hole: outer(inner(hole))


def point(rng, size):
    shapes = {(): (1, 1), ("n",): (size, 1), ("n", "n"): (size, size)}
    return {letter: rng.uniform(-1, 1, shapes[shape]) for letter, shape in SHAPES.items()}


def agree(left, right, at):
    return np.allclose(left.value(at), right.value(at), rtol=1e-7, atol=1e-7)


class Given(NamedTuple):
    left: Formula
    right: Formula
    enforce: Callable  # changes a point so that it holds

    @property
    def text(self):
        return f"{self.left.text} = {self.right.text}"


def _projection(at):
    half = len(at["P"]) // 2
    tall, wide = at["P"][:, :half], at["P"][half:][:half]
    return {"P": tall @ np.linalg.solve(wide @ tall, wide)}


def _nilpotent(at):
    column, row = at["N"][:, :1], at["N"][1:2]
    return {"N": column @ (row - (row @ column) * column.T / (column.T @ column))}


GIVENS = [
    Given(P @ P, P, _projection),
    Given(Q.T @ Q, Formula("(I + 0*Q)", I.value), lambda at: {"Q": np.linalg.qr(at["Q"])[0]}),
    Given(N @ N, number(0) * N, _nilpotent),
    Given(A @ B, B @ A, lambda at: {"B": at["A"] @ at["A"] - at["b"] * at["A"] + np.eye(len(at["A"]))}),
    Given(C, A.T @ Q - P, lambda at: {"C": at["A"].T @ at["Q"] - at["P"]}),
]
