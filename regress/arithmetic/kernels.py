"""Runs the functions of `loops` and `steps`, loading Numba when the first is needed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from regress.arithmetic import loading, loops, steps
from regress.rows import Array

NO_VECTOR, NO_MATRIX, NO_STACK = np.empty(0), np.empty((0, 0)), np.empty((0, 0, 0))

_compiled: dict[str, Callable[..., Any]] = {}
_allowance = 0


def one_shot() -> None:
    """For a process that fits once: small work is interpreted, which is quicker than loading Numba."""
    global _allowance
    _allowance = 12_000


def warm_up() -> None:
    """Loads what a fit needs, so that a thread can do this while data is being read."""
    for name in ("gather", "combine", "measure", "residuals", "add_sums", "correct"):
        _load(name)


def run(name: str, work: int, *arguments: Any) -> Any:
    """Calls a loop. `work` is about how many numbers it handles."""
    global _allowance
    if kernel := _compiled.get(name):
        return kernel(*arguments)
    if work < _allowance:
        _allowance -= work
        with np.errstate(all="ignore"):
            return _source(name)(*arguments)
    _allowance = 0
    return _load(name)(*arguments)


def _source(name: str) -> Any:
    return getattr(loops, name, None) or getattr(steps, name)


def _load(name: str) -> Callable[..., Any]:
    with loading:
        if name not in _compiled:
            from regress.arithmetic.jit import compiled

            _compiled[name] = compiled(_source(name))
        return _compiled[name]


def powers(X: Array, degree: int) -> tuple[Array, Array]:
    """The powers 1..degree of each column, rounded, and what the rounding lost."""
    high, low = np.empty((2, X.shape[1] * degree, len(X)))
    run("powers", high.size // 2, X, degree, high, low)
    return high.T, low.T
