"""Hypothesis strategies for regression problems. They shrink to few rows and small whole numbers."""

from dataclasses import replace
from typing import Any

import numpy as np
from hypothesis import reject
from hypothesis import strategies as st

from regress.verify.claims import Claims
from regress.verify.problems.catalogue import named
from regress.verify.problems.drawn import drawn
from regress.verify.problems.inputs import read_inputs
from regress.verify.problems.problem import LAYOUTS, Array, Problem
from regress.verify.problems.recipe import Recipe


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
    alpha: float | str | None = None,
    l1_ratio: float | None = None,
    weights: bool = False,
    intercept: bool = False,
    dtype: Any = "float64",
    layout: str | None = None,
) -> st.SearchStrategy[Problem]:
    """Problems with `.X` and `.y` and, by kind, `.alpha`, `.l1_ratio`, `.queries` and `.bandwidth`.

    Each feature that is left as None varies. `docs/verifying.md` describes them.
    """
    features = dict(locals())
    family = named(features.pop("kind"))
    for name in ("alpha", "l1_ratio"):
        if name not in family.call.parameters:
            del features[name]
    inputs, _ = read_inputs(features, family)
    claims = Claims(intercept, weights, np.dtype(dtype).name, max_condition=max_condition)
    recipe = inputs.narrow(family.recipe(claims, Recipe(rank="full" if max_condition else None)))
    candidates = drawn(family, recipe)

    @st.composite
    def build(draw: st.DrawFn) -> Problem:
        order = layout or draw(st.sampled_from(LAYOUTS))
        for _ in range(5):
            problem = replace(draw(candidates), order=order)
            if not (family.valid(problem) and inputs.includes(problem, claims)):
                continue
            if max_condition is None or family.judge(problem, claims).fair:
                return replace(problem, values=problem.arguments())
        return reject()

    return build()


def designs(**features: Any) -> st.SearchStrategy[Array]:
    """The matrix X alone, with the features of `problems`."""
    return problems(**features).map(lambda problem: problem.X)
