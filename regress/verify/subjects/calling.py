"""Calls a solver on a problem, and records what happened without judging it."""

import inspect
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from regress.errors import InputError
from regress.verify.claims import Claims
from regress.verify.problems.kinds import Kind
from regress.verify.problems.problem import Array, Problem

# These say nothing about the problem, so they do not count as the solver's warning.
INCIDENTAL = (DeprecationWarning, PendingDeprecationWarning, FutureWarning, ImportWarning, ResourceWarning)


@dataclass(frozen=True)
class Reply:
    answer: Array | None = None  # with the intercept last
    warning: str = ""
    trouble: str = ""  # why there is no answer: refused, malformed, crashed, hung or printed
    detail: str = ""
    modified: tuple[str, ...] = ()

    @property
    def fatal(self) -> bool:
        return self.trouble in ("crashed", "hung", "printed")


class Subject(Protocol):
    """A solver under test."""

    name: str
    claims: Claims
    setup: str  # Python that defines `solver`, where that is possible

    def __call__(self, problem: Problem) -> Reply: ...


def read_answer(result: Any, with_intercept: bool) -> Reply:
    try:
        if not with_intercept:
            return Reply(_numbers(result))
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise TypeError
        return Reply(np.concatenate([_numbers(result[0]), _numbers(result[1]).reshape(1)]))
    except (TypeError, ValueError, OverflowError):
        wanted = "a pair (coef, intercept)" if with_intercept else "an array of real numbers"
        return Reply(trouble="malformed", detail=f"it returned {repr(result)[:120]}, not {wanted}")


def _numbers(result: Any) -> Array:
    if result is None or isinstance(result, str) or np.iscomplexobj(result):
        raise TypeError
    return np.array(result, dtype=np.float64)


class InProcess:
    """A function, or an estimator in scikit-learn's style."""

    def __init__(self, solver: Any, kind: Kind, claims: Claims) -> None:
        self.kind, self.claims = kind, claims
        if hasattr(solver, "fit") and hasattr(solver, "get_params"):
            self._adopt_estimator(solver() if isinstance(solver, type) else solver)
        elif callable(solver):
            self._adopt_function(solver)
        else:
            raise InputError(f"the solver must be a function or an estimator, not {type(solver).__name__}")

    def _adopt_function(self, function: Callable[..., Any]) -> None:
        module, name = getattr(function, "__module__", None), getattr(function, "__name__", "")
        self.name = getattr(function, "__qualname__", None) or repr(function)
        importable = module != "__main__" and getattr(sys.modules.get(module or ""), name, None) is function
        self.setup = f"from {module} import {name} as solver" if importable else ""
        by_position = () if self.kind.derived else self.kind.parameters
        by_name = [*(self.kind.parameters if self.kind.derived else ()), *["weights"] * self.claims.weights]
        try:
            inspect.signature(function).bind(*by_position, **dict.fromkeys(by_name))
        except TypeError as error:
            call = ", ".join([*by_position, *(f"{name}=..." for name in by_name)])
            raise InputError(f"{self.name} cannot be called as solver({call}): {error}") from None
        except ValueError:
            pass  # compiled functions may have no signature
        self._solve: Callable[[dict[str, Any]], Any] = lambda given: function(
            *(given[name] for name in by_position), **{name: given[name] for name in by_name}
        )

    def _adopt_estimator(self, estimator: Any) -> None:
        from sklearn.base import clone

        settings = estimator.get_params(deep=False)
        self.name = " ".join(repr(estimator).split())
        self.claims = replace(
            self.claims, intercept=bool(settings.get("fit_intercept", self.claims.intercept))
        )
        family = type(estimator)
        self.setup = (
            f"from {family.__module__} import {family.__name__}\nsolver = {family.__name__}(**{settings!r})"
        )
        tuned = [name for name in self.kind.parameters if name in ("alpha", "bandwidth")]
        if self.kind.derived:
            raise InputError("a derived objective needs a function that takes its symbols, not an estimator")
        if missing := [name for name in tuned if name not in settings]:
            raise InputError(f"{self.name} has no parameter {missing[0]}, which {self.kind.name} needs")

        def solve(given: dict[str, Any]) -> Any:
            model = clone(estimator).set_params(**{name: given[name] for name in tuned})
            model.fit(
                given["X"], given["y"], **({"sample_weight": given["weights"]} if "weights" in given else {})
            )
            if "queries" in given:
                return model.predict(given["queries"])
            return (model.coef_, model.intercept_) if self.claims.intercept else model.coef_

        self._solve = solve

    def __call__(self, problem: Problem) -> Reply:
        given = problem.arguments()
        # NumPy's own "divide by zero" is an accident, and does not count as warning the user.
        with warnings.catch_warnings(record=True) as caught, np.errstate(all="ignore"):
            warnings.simplefilter("always")
            try:
                result = self._solve(given)
            except Exception as error:
                reply = Reply(trouble="refused", detail=f"{type(error).__name__}: {error}")
            except SystemExit as error:
                reply = Reply(trouble="crashed", detail=f"it called exit({error.code!r})")
            else:
                reply = read_answer(result, self.claims.intercept and self.kind.name != "lwlr")
        said = [
            f"{w.category.__name__}: {w.message}" for w in caught if not issubclass(w.category, INCIDENTAL)
        ]
        modified = tuple(
            name for name, value in problem.values.items() if not np.array_equal(given[name], value)
        )
        return replace(reply, warning=said[0] if said else "", modified=modified)
