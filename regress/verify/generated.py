"""Holds a derivation's generated module against exact evaluation of its objective."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from derivations.terms import nodes as e
from regress.errors import InputError
from regress.verify.agreement import Result
from regress.verify.claims import Claims
from regress.verify.engine.checks import Bench, Trial, checks_for
from regress.verify.problems import oracle
from regress.verify.problems.derived import derived_kind
from regress.verify.problems.generate import Recipe, Seeded
from regress.verify.problems.kinds import fair_problem
from regress.verify.problems.measures import norm
from regress.verify.problems.problem import Array, Problem
from regress.verify.problems.symbolic import Inputs, Site
from regress.verify.subjects.calling import InProcess

GENERIC = Recipe(ties=False, moderate=True)  # no zeros or ties, behind which a wrong factor could hide


def check_generated(derivation: Any, module: Any, examples: int = 8) -> list[Result]:
    """One result for each function. Derivatives come from dual numbers, not from the derivative rules."""
    formulas = derivation.formulas
    gradient = e.Derivative(formulas.objective, formulas.variable)
    truths = {"objective": formulas.objective, "gradient": gradient}
    if formulas.hessian is not None:
        truths["hessian"] = e.Derivative(formulas.gradient, formulas.variable)
    inputs = Inputs(formulas)
    results = [_check_function(name, module, truth, inputs, examples) for name, truth in truths.items()]
    if hasattr(module, "solve"):
        results.append(_check_solve(derivation, module, examples))
    return results


@dataclass(frozen=True)
class _Example:
    variable: Any
    others: Problem
    site: Site


def _examples(inputs: Inputs, attempts: int) -> Iterator[_Example]:
    source = Seeded()
    for attempt in range(attempts):
        sizes = inputs.sizes(source, (4 + attempt % 3, 3 - attempt % 2))
        variable, *values = (
            inputs.array(source, symbol, sizes, False, GENERIC)[()]
            for symbol in (inputs.variable, *inputs.symbols.values())
        )
        others = Problem(dict(zip(inputs.symbols, values, strict=True)), axes=inputs.axes)
        site = inputs.site(others, sizes).moved({inputs.variable: oracle.matrix(np.atleast_1d(variable))})
        yield _Example(variable, others, site)


def _check_function(name: str, module: Any, truth: e.Expr, inputs: Inputs, examples: int) -> Result:
    title, count = f"{name} matches exact evaluation", 0
    for example in _examples(inputs, 20 * examples):
        try:
            exact = oracle.floats(example.site(truth))
            # Three digits of margin over the worst growth of rounding that these small points allow.
            allowed = 1e-11 * (norm(exact) + example.site.sensitivity(truth, {}))
        except ArithmeticError:
            continue
        count += 1
        shape = example.site.shape(inputs.variable) * ("objective", "gradient", "hessian").index(name)
        try:
            got: Array = np.asarray(
                getattr(module, name)(np.copy(example.variable)[()], **example.others.arguments())
            )
        except Exception as error:
            return Result(title, count, f"{type(error).__name__}: {error}, on {example.others!r}")
        if got.shape != shape or not norm(got.ravel() - exact) <= allowed:
            where = f"at {example.variable.tolist()} on {example.others!r}"
            return Result(
                title, count, f"got {got.tolist()}, expected {exact.reshape(shape).tolist()}, {where}"
            )
        if count == examples:
            break
    return Result(title, count, None if count else "no point was found at which the formula is defined")


def _check_solve(derivation: Any, module: Any, examples: int) -> Result:
    title, count, source = "solve meets the stationarity condition", 0, Seeded()
    try:
        kind = derived_kind(derivation)
        bench = Bench(InProcess(module.solve, kind, Claims()), kind)
    except InputError as error:
        return Result(title, 0, str(error))
    for _ in range(examples):
        if found := fair_problem(kind, bench.claims, GENERIC, source):
            count += 1
            for check in checks_for(kind, bench.claims):
                if fault := check.test(Trial(bench, *found)):
                    return Result(title, count, f"{fault.message}, on {found[0]!r}")
    return Result(title, count, None if count else "no problem was found that has a solution")
