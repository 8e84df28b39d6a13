"""Small problems with ties, repeats, offsets, wild units and weights, for Hypothesis."""

import numpy as np
from hypothesis import strategies as st


@st.composite
def problems(draw, wide=True):
    """X, y, and the keywords `weights` and `intercept`."""
    rng = np.random.default_rng(draw(st.integers(0, 2**20)))
    n, d = rng.choice([1, 2, 3, 5, 8, 20, 40]), rng.choice([1, 2, 3, 5, 8])
    if wide and rng.random() < 0.1:
        n, d = min(n, 8), 70
    intercept = bool(rng.integers(2))
    if rng.random() < 0.4:
        X, y = rng.integers(-2, 3, (n, d)).astype(float), rng.integers(-2, 3, n).astype(float)
    else:
        X = rng.normal(size=(n, d)) * rng.choice([1, 1e-2, 1e-5]) + rng.normal(size=(n, 1))
        y = X @ rng.normal(size=d) + rng.choice([0, 1]) * rng.normal(size=n)
    if rng.random() < 0.3:
        X[:, rng.integers(d)] = X[:, rng.integers(d)] * rng.choice([1, -1, 2, 0])
    if intercept and rng.random() < 0.3:
        X += rng.choice([0, 2.0**10, 2.0**20], d)
    if rng.random() < 0.3:
        X *= 2.0 ** rng.integers(-30, 30, d)
    if rng.random() < 0.1:
        X, y = X * 2.0 ** rng.integers(-200, 200), y * 2.0 ** rng.integers(-200, 200)
    weights = None
    if rng.random() < 0.3:
        weights = np.append(1.0, rng.choice([0, 0.3, 2, 1e4], n - 1))
    return X, y, {"weights": weights, "intercept": intercept}


def noisy(n, d, seed=0):
    """Correlated columns in different units, of which the first three matter."""
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(n, d)) + rng.normal(size=(n, 1))
    return (Z + 3) * rng.uniform(0.5, 4, d), Z[:, :3].sum(axis=1) + rng.normal(size=n) + 5


def abalone(shared):
    table = np.loadtxt(shared / "data" / "mlia" / "abalone.txt")
    return table[:, :-1], table[:, -1]
