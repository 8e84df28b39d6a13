"""Random well-shaped expressions over every kind of node, and single slips in them."""

from fractions import Fraction

from derivations.terms import nodes as e
from derivations.terms.traversal import substitute, walk

DIMS = ("n", "d", 1)


def symbol(random, shape):
    rows, columns = shape
    traits = [(), (), ("positive",)] + [("symmetric",), ("spd",)] * (rows == columns != 1)
    own = random.choice(traits)
    return e.Symbol(f"A{rows}{columns}{''.join(own)}{random.randint(0, 1)}", shape, frozenset(own))


def expression(random, shape, depth, indices=()):
    rows, columns = shape

    def part(shape=shape, indices=indices):
        return expression(random, shape, depth - random.randint(1, 2), indices)

    def anything():
        return part((random.choice(DIMS), random.choice(DIMS)))

    if depth <= 0:
        leaves = [symbol(random, shape)] * 5 + [e.Ones(shape)]
        if shape == e.SCALAR:
            leaves += [e.number(random.randint(2, 3)), e.Size("n")]
        if rows == columns != 1:
            leaves.append(e.Identity(rows))
        if rows == 1:
            leaves += [e.Entry(symbol(random, (index.dim, columns)), index) for index in indices] * 6
        return random.choice(leaves)
    inner = random.choice(DIMS)
    index = e.Index(f"i{len(indices)}", random.choice("nd"))
    power = e.number(random.choice([2, 2, 3, -1, Fraction(1, 2)]))
    options = [
        lambda: part() + part(),
        lambda: part() - part(),
        lambda: e.Mul((part((rows, inner)), part((inner, columns)))),
        lambda: e.Mul((part((rows, inner)), part((inner, columns)))),
        lambda: e.Mul((part(e.SCALAR), part())),
        lambda: part() / part(e.SCALAR),
        lambda: part((columns, rows)).T,
        lambda: e.Hadamard((part(), part())),
        lambda: e.ElementDiv(part(), part()),
        lambda: e.ElementPow(part(), power),
        lambda: e.Apply(random.choice(["exp", "log", "sqrt", "tanh", "abs", "sigmoid"]), part()),
        lambda: e.Sum(index, part(indices=(*indices, index))),
    ]
    if shape == e.SCALAR:
        options += [
            lambda: e.Trace(part((index.dim, index.dim))),
            lambda: e.Det(part((index.dim, index.dim))),
            lambda: e.Norm(random.choice([1, 2]), anything()),
            lambda: e.Norm(2, anything()) ** 2,
            lambda: e.Total(anything()),
        ]
    elif rows == columns:
        options += [lambda: e.Inverse(part()), lambda: e.Inverse(part()), lambda: e.Diag(part((rows, 1)))]
    elif columns == 1:
        options.append(lambda: e.Diag(part((rows, rows))))
    return random.choice(options)()


def slip(random, expr):
    """One sign, factor, transpose or order changed. The value may happen to stay the same."""
    part = random.choice(list(walk(expr)))
    options = [-part, 2 * part, e.Apply("abs", part)]
    if part.shape[0] == part.shape[1] != 1:
        options += [part.T] * 3
    if isinstance(part, e.Mul) and all(factor.shape[0] == factor.shape[1] for factor in part.factors):
        options += [e.Mul(part.factors[::-1])] * 3
    return substitute(expr, {part: random.choice(options)})
