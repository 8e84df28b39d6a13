"""Holds a derivation's generated module against exact evaluation of its objective."""

from dataclasses import replace
from typing import Any

from derivations.terms import nodes as e
from derivations.terms.traversal import symbols
from regress.errors import InputError
from regress.verify.agreement import Result
from regress.verify.claims import Claims
from regress.verify.engine.bench import Bench
from regress.verify.engine.checks import checks_for
from regress.verify.problems.derived import Derived
from regress.verify.problems.kind import Kind
from regress.verify.problems.parts import Part
from regress.verify.problems.recipe import Recipe
from regress.verify.problems.sources import Seeded
from regress.verify.subjects.calling import InProcess

GENERIC = Recipe(ties=False, moderate=True)  # no zeros or ties, behind which a wrong factor could hide


def check_generated(derivation: Any, module: Any, examples: int = 8) -> list[Result]:
    """One result for each function. Derivatives come from dual numbers, not from the derivative rules."""
    formulas = derivation.formulas
    truths = {
        "objective": formulas.objective,
        "gradient": e.Derivative(formulas.objective, formulas.variable),
    }
    if formulas.hessian is not None:
        truths["hessian"] = e.Derivative(formulas.gradient, formulas.variable)
    results = [
        _check(
            f"{name} matches exact evaluation",
            getattr(module, name),
            Part(derivation, name, formula=truth),
            examples,
        )
        for name, truth in truths.items()
    ]
    for name, formula in formulas.results:
        taken = tuple(dict.fromkeys([formulas.variable, *symbols(formula)]))
        own = replace(derivation, formulas=replace(formulas, symbols=taken, objective=formula))
        kind = Part(own, name, formula=formula)
        results.append(_check(f"{name} matches exact evaluation", getattr(module, name), kind, examples))
    if hasattr(module, "solve"):
        title = "solve meets the stationarity condition"
        try:
            results.append(_check(title, module.solve, Derived(derivation, any_point=True), examples))
        except InputError as error:
            results.append(Result(title, 0, str(error)))
    return results


def _check(title: str, function: Any, kind: Kind, examples: int) -> Result:
    bench, source, count = Bench(InProcess(function, kind.call, False), kind, Claims()), Seeded(), 0
    for trial in filter(None, (bench.draw(GENERIC, source) for _ in range(examples))):
        count += 1
        for check in checks_for(bench):
            if check.applies(trial) and (fault := check.test(trial)):
                got = "" if fault.got is None else f" (got {fault.got.tolist()})"
                return Result(title, count, f"{fault.message}{got}, on {trial.problem!r}")
    return Result(title, count, None if count else "no input was found on which it is defined")
