"""Random well-shaped objectives, each as text and as a NumPy function that shares nothing with the engine."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st

SIZES = {"n": 7, "d": 3, "k": 2}
SHAPES = {
    **dict.fromkeys(["a", "s"], (1, 1)),
    **dict.fromkeys(["y", "w"], ("n", 1)),
    **dict.fromkeys(["theta", "u"], ("d", 1)),
    "c": ("k", 1),
    **dict.fromkeys(["X", "Z"], ("n", "d")),
    "Y": ("n", "k"),
    "B": ("d", "k"),
    **dict.fromkeys(["A", "H", "P"], ("d", "d")),
    "K": ("n", "n"),
    "G": ("k", "k"),
}
POSITIVE, SYMMETRIC, DEFINITE = {"s", "w"}, {"H"}, {"P", "K", "G"}
VARIABLES = ["theta", "theta", "theta", "theta", "B", "B", "a", "s", "w", "A", "P"]
SCALAR = (1, 1)


@dataclass(frozen=True)
class Drawn:
    text: str
    value: Callable  # from 2-D arrays by name to a 2-D array

    def __repr__(self):
        return self.text


def combined(form, function, *parts):
    def value(point):
        return np.atleast_2d(function(*(part.value(point) for part in parts)))

    return Drawn(form.format(*(part.text for part in parts)), value)


def symbol(name):
    return Drawn(name, lambda point: point[name])


def fixed(text, value):
    return Drawn(text, lambda _: np.atleast_2d(value) * 1.0)


def ones(shape):
    text = (
        "1" if shape == SCALAR else f"ones({shape[1]})'" if shape[0] == 1 else f"ones({shape[0]}, {shape[1]})"
    )
    return fixed(text.replace(", 1)", ")"), np.ones([SIZES.get(dim, 1) for dim in shape]))


def transposed(a):
    return combined("({})'", np.transpose, a)


def product(*parts):
    return combined("(" + "*".join("{}" for _ in parts) + ")", lambda *x: _chain(x), *parts)


def _chain(factors):
    result = factors[0]
    for factor in factors[1:]:
        result = result * factor if SCALAR in (result.shape, factor.shape) else result @ factor
    return result


def plus(a, b, sign="+"):
    return combined(f"({{}} {sign} {{}})", np.add if sign == "+" else np.subtract, a, b)


def diagonal_matrix(a):
    return combined("diag({})", np.diagflat, a)


def shifted(matrix, scale):
    return combined("({} + {}*I)", lambda M, s: M + s * np.eye(len(M)), matrix, scale)


def centring(dim):
    size = SIZES[dim]
    return fixed(f"(diag(ones({dim})) - ones({dim})*ones({dim})'/{dim})", np.eye(size) - 1 / size)


class Grammar:
    def __init__(self, random, variable):
        self.random, self.variable = random, variable

    def choose(self, *ways):
        return self.random.choice(ways)()

    def dim(self):
        return self.random.choice(["n", "d", "k"])

    def leaf(self, shape):
        names = [name for name in SHAPES if SHAPES[name] in (shape, shape[::-1])]
        name = (
            self.variable
            if self.variable in names and self.random.random() < 0.6
            else self.random.choice(names)
        )
        return symbol(name) if SHAPES[name] == shape else transposed(symbol(name))

    def weight(self):
        return self.choose(
            lambda: symbol("s"),
            lambda: fixed("2", 2),
            lambda: fixed("0.3", 0.3),
            lambda: fixed("(1/n)", 1 / SIZES["n"]),
        )

    def positive(self, shape, depth):
        def grown():
            return combined("exp({})", np.exp, self.any(shape, depth - 1))

        def summed():
            inner = self.dim()
            terms = combined("exp({})", np.exp, self.any((shape[0], inner), depth - 1))
            return product(terms, ones((inner, shape[1])))

        return self.choose(
            lambda: plus(ones(shape), grown()),
            lambda: plus(grown(), grown()),
            lambda: plus(product(self.weight(), ones(shape)), grown()),
            lambda: plus(combined("({}).^2", np.square, self.any(shape, depth - 1)), ones(shape)),
            summed,
        )

    def definite(self, dim, depth):
        def gram():
            half = self.any((self.dim(), dim), depth - 1)
            return shifted(product(transposed(half), half), self.weight())

        given = symbol({"n": "K", "d": "P", "k": "G"}[dim])
        return self.choose(
            lambda: given,
            gram,
            lambda: shifted(given, self.weight()),
            lambda: diagonal_matrix(self.positive((dim, 1), depth - 1)),
        )

    def invertible(self, dim, depth):
        return symbol("A") if dim == "d" and self.random.random() < 0.3 else self.definite(dim, depth)

    def any(self, shape, depth):
        if depth <= 0:
            return self.leaf(shape)
        rows, columns = shape
        below, inner = depth - 1, self.random.choice(["n", "d", "d", "k", 1])

        def same():
            return self.any(shape, self.random.randint(0, below))

        def chain():
            return product(
                self.any((rows, inner), self.random.randint(0, below)), self.any((inner, columns), below)
            )

        ways = [
            *[chain] * 4,
            lambda: self.leaf(shape),
            lambda: plus(self.any(shape, below), same(), "-"),
            lambda: plus(same(), self.any(shape, below)),
            lambda: plus(same(), product(self.leaf(SCALAR), ones(shape)), "-"),
            lambda: combined("(-{})", np.negative, same()),
            lambda: product(self.weight(), same()),
            lambda: transposed(self.any(shape[::-1], below)),
            lambda: combined("({}.*{})", np.multiply, same(), same()),
            lambda: combined("({}./{})", np.divide, same(), self.positive(shape, below)),
            lambda: combined("({}/{})", np.divide, same(), self.positive(SCALAR, below)),
            lambda: combined("tanh({})", np.tanh, same()),
            lambda: combined("({}).^3", lambda x: x**3, same()),
            lambda: combined("log({})", np.log, self.positive(shape, depth)),
            lambda: self.choose(
                lambda: combined("sqrt({})", np.sqrt, self.positive(shape, below)),
                lambda: combined("(({}).^(-1.5))", lambda x: x**-1.5, self.positive(shape, below)),
                lambda: combined("(({}).^{})", np.power, self.positive(shape, below), self.leaf(SCALAR)),
            ),
        ]
        if shape == SCALAR:
            ways += [lambda: self.reduction(depth)] * 12
        elif rows == columns:
            ways += 2 * [
                lambda: combined("inv({})", np.linalg.inv, self.invertible(rows, depth)),
                lambda: diagonal_matrix(self.any((rows, 1), below)),
                lambda: shifted(same(), self.leaf(SCALAR)),
                lambda: centring(rows),
                lambda: combined("(({})^2)", lambda M: M @ M, same()),
            ]
        elif columns == 1:
            ways += 2 * [
                lambda: combined("diag({})", lambda M: np.diag(M)[:, None], self.any((rows, rows), below))
            ]
        return self.choose(*ways)

    def reduction(self, depth):
        rows, below = self.dim(), depth - 1
        shape = (rows, self.random.choice([1, 1, "k", "d", rows]))

        def form():
            side = self.any((rows, 1), below)
            return product(transposed(side), self.any((rows, rows), self.random.randint(0, below)), side)

        return self.choose(
            form,
            lambda: combined("sum({})", np.sum, self.any(shape, below)),
            lambda: combined("sum({})", np.sum, self.any(shape, below)),
            lambda: combined("(normF({})^2)", lambda x: np.sum(x * x), self.any(shape, below)),
            lambda: combined("normF({})", lambda x: np.sqrt(np.sum(x * x)), self.any(shape, below)),
            lambda: combined("norm1({})", lambda x: np.sum(x * np.sign(x.real)), self.any(shape, below)),
            lambda: combined("tr({})", np.trace, self.any((rows, rows), below)),
            lambda: combined("det({})", np.linalg.det, self.invertible(rows, below)),
            lambda: combined("logdet({})", lambda M: np.log(np.linalg.det(M)), self.definite(rows, depth)),
            lambda: combined(
                "log(sum(exp({})))", lambda x: np.log(np.sum(np.exp(x))), self.any(shape, below)
            ),
        )

    def quadratic(self):
        """One term of an objective whose stationarity condition is linear."""
        (rows, columns), constants = SHAPES[self.variable], Grammar(self.random, None)

        def given(shape):
            while self.variable in names_in(drawn := constants.any(shape, self.random.choice([0, 0, 0, 1]))):
                if shape in [(1, 1), ("d", "k")]:
                    return ones(shape)
            return drawn

        x, height, width = symbol(self.variable), self.random.choice(["n", "n", "n", rows, "k", 1]), columns
        if height != rows or self.random.random() < 0.3:
            x = product(given((height, rows)), x)
        if columns != 1 and self.random.random() < 0.3:
            x = product(x, given((columns, width := self.dim())))
        if self.random.random() < 0.7:
            x = plus(*self.random.sample([x, given((height, width))], 2), "-")
        ways = [lambda: combined("(normF({})^2)", lambda x: np.sum(x * x), x)] * 3
        ways += [lambda: combined("sum({})", np.sum, x)]
        if height != 1:
            middle = self.choose(
                lambda: given((height, height)),
                lambda: centring(height),
                lambda: diagonal_matrix(given((height, 1))),
                lambda: combined("inv({})", np.linalg.inv, constants.definite(height, 0)),
            )
            ways += [lambda: combined("tr({})", np.trace, product(transposed(x), middle, x))] * 3
            ways += [
                lambda: combined(
                    "sum({}.*({}).^2)", lambda w, r: np.sum(w * r * r), given((height, width)), x
                )
            ]
        if width != 1:
            ways += [
                lambda: combined("tr({})", np.trace, product(x, given((width, width)), transposed(x)))
            ] * 2
        term = self.choose(*ways)
        return self.choose(
            lambda: term, lambda: product(self.weight(), term), lambda: product(given(SCALAR), term)
        )


def names_in(objective):
    return set(re.findall(r"\w+", str(objective))) & SHAPES.keys()


def draw_objective(random):
    """An objective that mentions its variable, and that variable."""
    grammar = Grammar(random, random.choice(VARIABLES))
    linear = random.random() < 0.35
    terms = [
        grammar.quadratic() if linear else grammar.any(SCALAR, random.randint(2, 3))
        for _ in range(random.randint(1, 2 + linear))
    ]
    whole = terms[0]
    for term in terms[1:]:
        whole = plus(whole, term, random.choice("+++-"))
    return (whole, grammar.variable) if grammar.variable in names_in(whole) else draw_objective(random)


objectives = st.randoms(use_true_random=True).map(draw_objective)


def keywords(objective):
    names = names_in(objective)
    return {
        "shapes": {name: tuple(dim for dim in SHAPES[name] if dim != 1) for name in sorted(names)},
        "positive": sorted(names & POSITIVE),
        "symmetric": sorted(names & SYMMETRIC),
        "spd": sorted(names & DEFINITE),
    }
