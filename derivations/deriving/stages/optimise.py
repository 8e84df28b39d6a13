"""All the stages in order, and the formulas that they yield."""

from derivations.algebra.sums import matrix_form
from derivations.deriving.script import Script
from derivations.deriving.stages.curvature import classify, second_derivative
from derivations.deriving.stages.differentiate import differentiate, rewrite
from derivations.deriving.stages.stationary import Stationary, kinks, set_to_zero, updates
from derivations.steps import Extremum, Formulas
from derivations.terms import nodes as e
from derivations.terms.traversal import symbols


def optimise(script: Script, objective: e.Named, variable: e.Symbol) -> Formulas:
    """Everything that follows the objective's definition."""
    body = rewrite(script, objective)
    script.section("Derivative" if variable.is_scalar else "Gradient")
    return conclude(script, objective, variable, differentiate(script, objective, variable, body))


def conclude(script: Script, objective: e.Named, variable: e.Symbol, gradient: e.Expr) -> Formulas:
    """From the gradient on: the stationary point, its kind, and the updates if there is no closed form."""
    script.section("Stationary point")
    found = set_to_zero(script, gradient, variable)
    script.section("Curvature")
    hessian = second_derivative(script, objective, variable, gradient)
    extremum = classify(script, objective, variable, gradient, hessian, found)
    if found == Stationary():
        newton = not (hessian is None or isinstance(hessian, e.Zero) or kinks(gradient, variable))
        updates(script, objective, variable, gradient, extremum == "maximum", newton)
    return formulas(objective, variable, gradient, hessian, found, extremum)


def formulas(
    objective: e.Named,
    variable: e.Symbol,
    gradient: e.Expr,
    hessian: e.Expr | None,
    found: Stationary,
    extremum: Extremum,
) -> Formulas:
    others = sorted(
        symbols(objective.body), key=lambda x: (x != variable, x.name != "X", x.name not in ("y", "Y"))
    )
    solution = found.solution.body if found.solution else None
    return Formulas(
        variable,
        tuple(others),
        matrix_form(objective.body),
        gradient,
        hessian,
        solution,
        found.system,
        extremum,
    )
