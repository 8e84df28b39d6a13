"""`verify`, `properties` and `replay`: three ways into the one engine."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cache
from typing import Any

import numpy as np

from regress.errors import InputError
from regress.verify.claims import Claims
from regress.verify.engine import run as engine
from regress.verify.engine.checks import Bench, checks_for
from regress.verify.problems.kinds import Kind, named
from regress.verify.problems.problem import Array, Problem
from regress.verify.reports.report import Report
from regress.verify.subjects.calling import InProcess
from regress.verify.subjects.process import Command, Isolated, OutOfProcess


def kind_of(problem: Any) -> Kind:
    if isinstance(problem, str):
        return named(problem)
    from regress.verify.problems.derived import derived_kind

    return derived_kind(problem)


def _claims(kind: Kind, given: Mapping[str, Any]) -> Claims:
    known = [field.name for field in fields(Claims)]
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"{unknown[0]} is not a claim; the claims are {', '.join(known)}")
    try:
        claims = Claims(**{**given, "dtype": np.dtype(given.get("dtype")).name})
    except TypeError as error:
        raise InputError(f"a claim has the wrong type: {error}") from None
    if claims.min_norm and kind.name not in ("ols", "ridge"):
        raise InputError("min_norm applies to ols and ridge only")
    if kind.derived and (claims.intercept or claims.weights):
        raise InputError("for a derived objective, write the intercept and the weights into the objective")
    return claims


@contextmanager
def _bench(solver: Any, problem: Any, given: Mapping[str, Any]) -> Iterator[Bench]:
    kind = kind_of(problem)
    claims = _claims(kind, given)
    if isinstance(solver, Command | Isolated):
        with OutOfProcess(solver, kind, claims) as subject:
            yield Bench(subject, kind)
    else:
        yield Bench(InProcess(solver, kind, claims), kind)


def verify(
    solver: Any,
    problem: Any = "ols",
    *,
    seed: int = 0,
    examples: int | None = None,
    progress: engine.Progress | None = None,
    **claims: Any,
) -> Report:
    """Holds a solver against exact answers, and shrinks and explains whatever fails.

    solver: a function, a scikit-learn estimator, a `Command` or an `Isolated`.
    problem: "ols", "ridge", "lasso", "lwlr", or a derivation.
    claims: intercept, weights, dtype, min_norm, tolerance, max_condition, require.
    """
    with _bench(solver, problem, claims) as bench:
        return engine.run(bench, seed, examples, progress)


@dataclass(frozen=True, repr=False)
class Property:
    """Call it: it raises AssertionError, with the shrunk failure, unless the property holds."""

    name: str
    report: Callable[[], Report]

    def __call__(self) -> None:
        __tracebackhide__ = True
        failures = [f for f in self.report().failures if f.property in (self.name, engine.CLEAN_RUN)]
        if failures:
            raise AssertionError("\n\n".join(map(str, failures)))

    def __repr__(self) -> str:
        return self.name


def properties(
    solver: Any, problem: Any = "ols", *, seed: int = 0, examples: int | None = None, **claims: Any
) -> list[Property]:
    """What `verify` tests, as one callable for each property. They share a run, made at the first call."""
    report = cache(lambda: verify(solver, problem, seed=seed, examples=examples, **claims))
    with _bench(solver, problem, claims) as bench:
        return [Property(check.name, report) for check in checks_for(bench.kind, bench.claims)]


def replay(solver: Any, name: str, inputs: Mapping[str, Any], problem: Any = "ols", **claims: Any) -> None:
    """Tests the named property on one input, and raises AssertionError if it fails."""
    __tracebackhide__ = True
    with _bench(solver, problem, claims) as bench:
        needed = [*bench.kind.parameters, *["weights"] * bench.claims.weights]
        if set(inputs) != set(needed):
            raise InputError(f"the inputs must be {', '.join(needed)}")
        values = {
            k: np.asarray(inputs[k], bench.claims.dtype) if np.ndim(inputs[k]) else float(inputs[k])
            for k in needed
        }
        order = "F" if any(np.ndim(v) == 2 and np.isfortran(np.asarray(v)) for v in values.values()) else "C"
        if failure := engine.recheck(bench, name, Problem(values, order, bench.kind.axes)):
            raise AssertionError(failure.text(reproduction=False))


def exact(problem: Problem, kind: str = "ols", *, intercept: bool = False) -> Array:
    """The exact answer to a problem from `strategies`, rounded once. An intercept comes last."""
    return np.asarray(named(kind).judge(problem, Claims(intercept=intercept)).expected)
