"""The problems that a solver is to be judged on: all of them, or those that `inputs=` names."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from regress.errors import InputError
from regress.verify.claims import Claims
from regress.verify.problems.kind import Kind
from regress.verify.problems.problem import LAYOUTS, Problem, typed
from regress.verify.problems.recipe import SHAPES, Recipe

CLAIMS = ("max_condition", "weights", "intercept", "dtype")  # keywords of `strategies.problems` too
CLASSROOM = {"classroom": True, "ties": False, "scale": 1.0, "condition": None}
_CHOICES = {"shape": SHAPES, "rank": ("full", "deficient"), "layout": LAYOUTS, "alpha": ("positive",)}
_RANGES = {
    "condition": (1, math.inf),
    "scale": (1e-100, 1e100),
    "column_scale": (1e-100, 1e100),
    "offset": (-1e100, 1e100),
    "residual": (0, 1e100),
    "alpha": (0, 1e100),
    "l1_ratio": (0, 1),
}
# The features that can be read off a problem. The others are known only to the generator.
_VISIBLE = {"shape", "rank", "alpha", "l1_ratio", "penalised", "order"}


@dataclass(frozen=True)
class Inputs:
    features: Mapping[str, Any] = field(default_factory=dict)  # of a `Recipe`
    strategy: Any = None

    @property
    def classroom(self) -> bool:
        return "classroom" in self.features

    @property
    def name(self) -> str | None:
        if self.classroom:
            return "classroom"
        return "chosen" if self.features or self.strategy is not None else None

    @property
    def open(self) -> bool:
        """Whether `includes` can tell, so that problems may be changed and made up."""
        return self.strategy is None and set(self.features) <= _VISIBLE

    def narrow(self, recipe: Recipe) -> Recipe:
        if self.features.get("penalised") and recipe.alpha == 0:
            recipe = replace(recipe, alpha=None)
        return replace(recipe, **self.features)

    def includes(self, problem: Problem, claims: Claims) -> bool:
        """Whether the problem has those of the features that can be read off it."""
        wanted = self.features
        if any(
            wanted.get(k) is not None and problem.values.get(k) != typed({k: wanted[k]}, claims.dtype)[k]
            for k in ("alpha", "l1_ratio")
            if k in problem.values
        ):
            return False
        if wanted.get("penalised") and problem.alpha == 0:
            return False
        if wanted.get("order", problem.order) != problem.order:
            return False
        if problem.X is None or np.ndim(problem.X) != 2:
            return "shape" not in wanted
        return _has_shape(problem, wanted.get("shape")) and _has_rank(problem, wanted.get("rank"), claims)


def _has_shape(problem: Problem, shape: Any) -> bool:
    n, d = problem.X.shape
    named = {
        "tall": n > d,
        "square": n == d,
        "wide": n < d,
        "one row": n == 1,
        "long": n >= 15,
        "broad": n > d > 8,
    }
    return shape is None or bool(named.get(shape, shape == (n, d)))


def _has_rank(problem: Problem, rank: str | None, claims: Claims) -> bool:
    if rank is None:
        return True
    X = problem.X.astype(np.float64)
    scaled = X / np.where(X.any(axis=0), abs(X).max(axis=0), 1)
    found = np.linalg.matrix_rank(scaled, rtol=claims.cutoff(*X.shape))
    return bool(found == min(X.shape) if rank == "full" else found < X.shape[1])


def read_inputs(inputs: Any, kind: Kind) -> tuple[Inputs, dict[str, Any]]:
    """The `inputs=` argument, and the claims that it implies, such as `weights`."""
    if inputs is None:
        return Inputs(), {}
    if isinstance(inputs, str) and inputs == "classroom":
        return Inputs(CLASSROOM), {}
    if hasattr(inputs, "flatmap"):
        return Inputs(strategy=inputs), {}
    if not isinstance(inputs, Mapping):
        raise InputError(
            f'inputs must be "classroom", keywords of strategies.problems or a strategy, not {inputs!r}'
        )
    given = {name: tuple(v) if isinstance(v, list) else v for name, v in inputs.items() if v is not None}
    claims = {name: given.pop(name) for name in CLAIMS if name in given}
    for name, value in given.items():
        _check(name, value, kind)
    if "layout" in given:
        given["order"] = given.pop("layout")
    if given.get("alpha") == "positive":
        given["penalised"] = bool(given.pop("alpha"))
    return Inputs(given), claims


def _check(name: str, value: Any, kind: Kind) -> None:
    known = [each for each in (*kind.features, "layout", *CLAIMS) if each not in ("alpha", "l1_ratio")]
    known += [
        each for each in ("alpha", "l1_ratio") if each in kind.features and each in kind.call.parameters
    ]
    if name not in known:
        raise InputError(f"{name} is not a feature of these inputs; there are {', '.join(known)}")
    if name not in _CHOICES and name not in _RANGES:
        allowed, valid = ["true or false"], isinstance(value, bool)
    else:
        allowed = list(_CHOICES.get(name, ()))
        valid = isinstance(value, str) and value in allowed
    if name in _RANGES:
        low, high = _RANGES[name]
        allowed.append(f"a number from {low:g} to {high:g}")
        valid |= isinstance(value, Real) and low <= float(value) <= high and math.isfinite(value)
    if name == "shape" and isinstance(value, tuple):
        allowed = ["(rows, columns)"]
        valid = len(value) == 2 and all(isinstance(size, Integral) and int(size) > 0 for size in value)
    if not valid:
        wanted = f"one of {', '.join(allowed)}" if len(allowed) > 1 else allowed[0]
        raise InputError(f"{name} must be {wanted}, not {value!r}")


def as_problem(value: Any, kind: Kind, claims: Claims) -> Problem:
    """From a `Problem`, the arguments by name, or a tuple of them in the order of the call."""
    needed = [*kind.call.parameters, "weights"] if claims.weights else list(kind.call.parameters)
    given = value.values if isinstance(value, Problem) else value
    if isinstance(given, tuple | list) and len(given) == len(needed):
        given = dict(zip(needed, given, strict=True))
    if not isinstance(given, Mapping) or set(given) != set(needed):
        raise InputError(f"the inputs must be {', '.join(needed)}")
    values, sizes = typed({name: given[name] for name in needed}, claims.dtype), dict[str, int]()
    for name, array in values.items():
        axes, shape = kind.axes[name], np.shape(array)
        if len(axes) != len(shape) or any(
            sizes.setdefault(a, n) != n for a, n in zip(axes, shape, strict=True)
        ):
            raise InputError(f"the input {name} has shape {shape}, which does not fit ({', '.join(axes)})")
        if not np.size(array) or not np.isfinite(array).all():
            raise InputError(f"the input {name} must hold finite numbers")
    if isinstance(value, Problem):
        return Problem(values, value.order, kind.axes)
    fortran = any(np.ndim(v) == 2 and np.isfortran(np.asarray(v)) for v in given.values())
    return Problem(values, "F" if fortran else "C", kind.axes)
