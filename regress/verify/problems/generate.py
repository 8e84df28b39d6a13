"""Design matrices, targets and weights that are hard on purpose."""

import numpy as np

from regress.verify.problems.problem import Array
from regress.verify.problems.recipe import SHAPES, Recipe
from regress.verify.problems.sources import Source, generator, one_in, pick, power_of_two

BLOCKS = (16, 32, 64, 100, 128, 256, 512, 1024)


def size(source: Source, recipe: Recipe) -> tuple[int, int]:
    if isinstance(shape := recipe.shape, tuple):
        return shape
    if recipe.classroom:
        return 20 + source.integer(0, pick(source, (10, 80))), pick(source, (1, 2, 2, 3, 3, 4, 5))
    shape = shape or pick(source, ["tall"] * 42 + ["square"] * 9 + ["wide"] * 7 + [*SHAPES[3:], "long"])
    d = pick(source, (1, 2, 2, 2, 3, 3, 3, 4, 5, 6, 8))
    if shape == "tall":
        return d + source.integer(1, pick(source, (2, 2, 8, 40))), d
    if shape == "wide":
        return max(d - 1, 2), max(d - 1, 2) + source.integer(1, 3)
    if shape == "long":
        return pick(source, BLOCKS) + pick(source, (1, 0, -1, 3)), min(d, 4)
    if shape == "broad":
        d = pick(source, (9, 11, 13, 17, 21))
        return d * source.integer(2, 4), d
    return (d if shape == "square" else 1), d


def design(source: Source, n: int, d: int, ties: bool, recipe: Recipe) -> Array:
    if recipe.classroom:
        return standardised(source, n, d)
    X = source.whole(n, d) if ties else source.real(n, d)
    if ties and not recipe.moderate and one_in(source, 6):  # indicator columns are orthogonal, and often tie
        X = np.eye(d)[np.arange(n) % d]
    if recipe.condition is not None:
        X = conditioned(source, X, recipe.condition)
    elif not (recipe.ties or recipe.moderate) and one_in(source, 6 if ties else 2):
        X = _ill_conditioned(source, X, 2.0 ** (source.integer(0, 4 * recipe.bits) / 4))
    varied = recipe.condition is None

    def wanted(choice: bool | None, times: int) -> bool:
        """The recipe's choice, or where it has none, true once in so many times."""
        return varied and one_in(source, times) if choice is None else choice

    if n > 1 and wanted(recipe.repeated_rows, 8):
        kept = source.integer(1, n - 1)
        X = X[np.arange(n) % kept]
    if recipe.offset is not None:
        X = X + recipe.offset
    elif wanted(None, 8):
        X = X + 2.0 ** source.integer(0, recipe.bits * 3 // 4) * pick(source, (np.eye(d)[0], np.ones(d)))
    if d > 1 and wanted(None if recipe.rank is None else recipe.rank == "deficient", 6):
        X = _with_dependent_column(source, X)
    elif recipe.rank is None and wanted(None, 25):
        X[:, source.integer(0, d - 1)] = 1.0
    if wanted(False if recipe.zero_columns is None and recipe.rank == "full" else recipe.zero_columns, 20):
        X[:, source.integer(0, d - 1)] = 0.0
    if recipe.column_scale is not None:
        return X * np.geomspace(1.0, recipe.column_scale, d)
    if wanted(None, 5):
        span = source.integer(0, min(recipe.bits * 3 // 4, recipe.span))
        return X * [power_of_two(source, span) for _ in range(d)]
    return X


def _with_dependent_column(source: Source, X: Array) -> Array:
    """One column becomes a copy, a multiple or the sum of others, with no rounding. X may be overwritten."""
    j = source.integer(0, X.shape[1] - 1)
    others = np.delete(X, j, axis=1)
    options = [others[:, 0], others[:, 0], -2 * others[:, -1], np.round(others).sum(axis=1)]
    choice = source.integer(0, 3)
    if choice == 3:  # a sum is exact only of whole numbers
        X = np.round(X)
    X[:, j] = options[choice]
    return X


def standardised(source: Source, n: int, d: int) -> Array:
    """Correlated columns with mean 0 and variance 1, and a condition number of at most 3."""
    numbers = generator(source)
    X = numbers.standard_normal((n, d))
    basis, mixing = np.linalg.qr(X - X.mean(axis=0))[0], numbers.standard_normal((d, d))
    while True:
        X = basis @ (np.eye(d) + mixing)
        if np.linalg.cond(X := X / X.std(axis=0)) < 2.99:
            return np.asarray(X)
        mixing *= 0.8


def conditioned(source: Source, X: Array, condition: float) -> Array:
    """X with new singular values from 1 to 1/condition: falling evenly, one small, or one large."""
    U, _, Vt = np.linalg.svd(X, full_matrices=False)
    k = len(Vt)
    falling, last, all_but_first = np.linspace(0, 1, k), np.arange(k) == max(k - 1, 1), np.arange(k) > 0
    return np.asarray((U / condition ** pick(source, (falling, last, all_but_first))) @ Vt)


def _ill_conditioned(source: Source, X: Array, condition: float) -> Array:
    n, d = X.shape
    style = source.integer(0, 7)
    if style < 2:
        return np.column_stack([X[:, :-1], X[:, 0] + X[:, -1] / condition])
    if style == 2 and condition > 10**d:
        return np.vander(np.arange(1.0, n + 1) / n, d, increasing=True)
    return conditioned(source, X, condition)


def target(source: Source, X: Array, ties: bool, recipe: Recipe) -> Array:
    n, d = X.shape
    if recipe.classroom:
        return _noisy_line(source, X, recipe)
    numbers = source.whole if ties else source.real
    if recipe.sparse_target:
        y = np.full(n, float(recipe.intercept * source.integer(0, 9)))
        y[source.integer(0, n - 1)] += 1
        y[source.integer(0, n - 1)] -= 1
        return y
    style = (
        "fitted"
        if recipe.residual is not None
        else pick(source, ["free"] * 9 + ["fitted"] * 9 + ["flat"] * 2)
    )
    if style == "free":
        y = numbers(n)
    elif style == "flat":
        y = np.full(n, pick(source, (1.0, 1.0, -3.0, 0.0)))
    else:
        units = abs(X).max(axis=0)
        y = X @ (numbers(d) / 2.0 ** np.frexp(units)[1])
        share = recipe.residual
        if share is None:
            share = pick(source, (0.0, 0.0, 1.0, 0.1, 1e-4, 1e-8, 1e3))
        if share:
            noise = numbers(n)
            basis = np.linalg.qr(X)[0]
            noise = noise - basis @ (basis.T @ noise)
            if (length := np.linalg.norm(noise)) > 1e-8:
                y = y + share * np.linalg.norm(y) / length * noise
    if recipe.offset is None and recipe.residual is None and one_in(source, 4 if recipe.intercept else 20):
        y = y + 2.0 ** source.integer(0, recipe.bits // 2)
    return y


def _noisy_line(source: Source, X: Array, recipe: Recipe) -> Array:
    numbers, (n, d) = generator(source), X.shape
    *slopes, level = numbers.uniform(0.5, 2, d + 1) * numbers.choice((-1, 1), d + 1)
    noise = pick(source, (0.5, 1.0, 0.1, 0.0)) if recipe.residual is None else recipe.residual
    return np.asarray(X @ slopes + level * recipe.intercept + noise * numbers.standard_normal(n))


def row_weights(source: Source, n: int, recipe: Recipe) -> Array:
    if recipe.moderate or recipe.classroom:
        return 2.0 ** np.clip(source.whole(n) + np.arange(n) % 2, -1, 2)
    style = source.integer(0, 9)
    if style == 0:
        weights = np.ones(n)
    elif style < 5:
        weights = abs(source.whole(n)) + (style < 3)  # counts, with and without zeros
    elif style < 8:
        weights = np.exp(source.real(n))
    else:
        weights = 2.0 ** np.round(np.clip(source.real(n), -2, 2) * source.integer(0, recipe.bits // 3))
    if not weights.any():
        weights[0] = 1
    return weights * (power_of_two(source, recipe.span * 2 // 3) if one_in(source, 5) else 1.0)
