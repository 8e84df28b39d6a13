"""Hypothesis strategies for regression problems. They shrink to few rows and small whole numbers."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from hypothesis import reject
from hypothesis import strategies as st

from regress.errors import InputError
from regress.verify.claims import Claims
from regress.verify.problems.generate import SHAPES, Recipe, Seeded
from regress.verify.problems.kinds import named, recipe_for
from regress.verify.problems.problem import Array, Problem

LAYOUTS = ("C", "F", "strided", "read-only")
DRAWN_ONE_BY_ONE = 48  # entries; larger arrays come from a drawn seed, or Hypothesis would run out of room


class _Drawn:
    def __init__(self, draw: st.DrawFn) -> None:
        self.draw = draw

    def integer(self, low: int, high: int) -> int:
        return self.draw(st.integers(low, high))

    def whole(self, *shape: int) -> Array:
        size = math.prod(shape)
        if size > DRAWN_ONE_BY_ONE:
            return Seeded(self.integer(0, 2**16)).whole(*shape)
        entries = self.draw(st.lists(st.integers(-9, 9), min_size=size, max_size=size))
        return np.array(entries, np.float64).reshape(shape)

    def real(self, *shape: int) -> Array:
        seed = self.integer(0, 2**16)
        return Seeded(seed).real(*shape) if seed else self.whole(*shape)


def problems(
    kind: str = "ols",
    *,
    shape: str | tuple[int, int] | None = None,
    condition: float | None = None,
    max_condition: float | None = None,
    scale: float | None = None,
    column_scale: float | None = None,
    offset: float | None = None,
    residual: float | None = None,
    rank: str | None = None,
    repeated_rows: bool | None = None,
    ties: bool | None = None,
    zero_columns: bool | None = None,
    alpha: float | None = None,
    weights: bool = False,
    intercept: bool = False,
    dtype: Any = "float64",
    layout: str | None = None,
) -> st.SearchStrategy[Problem]:
    """Problems with `.X` and `.y` and, by kind, `.alpha`, `.queries`, `.bandwidth` and `.weights`.

    Each feature that is left as None varies. `docs/verifying.md` describes them.
    """
    for name, value, options in (
        ("shape", None if isinstance(shape, tuple) else shape, SHAPES),
        ("rank", rank, ("full", "deficient")),
        ("layout", layout, LAYOUTS),
    ):
        if value is not None and value not in options:
            raise InputError(f"{name} must be one of {', '.join(options)}, not {value!r}")
    family = named(kind)
    claims = Claims(intercept, weights, np.dtype(dtype).name, max_condition=max_condition)
    features = Recipe(
        shape,
        condition,
        scale,
        column_scale,
        offset,
        residual,
        rank,
        repeated_rows,
        ties,
        zero_columns,
        alpha,
    )
    if max_condition is not None and rank is None:
        features = replace(features, rank="full")
    recipe = recipe_for(family, claims, features)

    @st.composite
    def build(draw: st.DrawFn) -> Problem:
        chosen = layout or draw(st.sampled_from(LAYOUTS))
        for _ in range(5):
            problem = family.draw(_Drawn(draw), replace(recipe, order="F" if chosen == "F" else "C"))
            if _has_rank(problem, rank, claims) and (
                max_condition is None or family.judge(problem, claims).fair
            ):
                return replace(problem, values={k: _laid_out(v, chosen) for k, v in problem.values.items()})
        return reject()

    return build()


def _has_rank(problem: Problem, rank: str | None, claims: Claims) -> bool:
    if rank is None:
        return True
    X = problem.X.astype(np.float64)
    found = np.linalg.matrix_rank(
        X / np.where(X.any(axis=0), abs(X).max(axis=0), 1), rtol=claims.cutoff(*X.shape)
    )
    return bool(found == min(X.shape) if rank == "full" else found < X.shape[1])


def _laid_out(value: Any, layout: str) -> Any:
    if np.ndim(value) and layout == "strided":
        return np.repeat(value, 2, axis=-1)[..., ::2]
    if np.ndim(value) and layout == "read-only":
        value.flags.writeable = False
    return value


def designs(**features: Any) -> st.SearchStrategy[Array]:
    """The matrix X alone, with the features of `problems`."""
    return problems(**features).map(lambda problem: problem.X)
