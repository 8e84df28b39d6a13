"""All the stages in order, and the formulas that they yield."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from derivations.algebra.calculus import gradient as gradient_of
from derivations.algebra.jacobians import hessian as hessian_of
from derivations.algebra.sums import matrix_form
from derivations.algebra.words import terms_of, tidy
from derivations.deriving.script import Script
from derivations.deriving.stages import lagrange
from derivations.deriving.stages.curvature import classify, second_derivative
from derivations.deriving.stages.differentiate import differentiate, rewrite, under_givens
from derivations.deriving.stages.elimination import eliminate
from derivations.deriving.stages.goal import Goal
from derivations.deriving.stages.optimality import EXTREMA, classify_jointly
from derivations.deriving.stages.stationary import (
    Stationary,
    gradient_steps,
    kinks,
    newton_step,
    set_to_zero,
    subgradient_condition,
)
from derivations.kernel.domain import conditions
from derivations.kernel.theorem import Theorem
from derivations.steps import Extremum, Formulas, Prose, Solved
from derivations.terms import nodes as e
from derivations.terms.propositions import Statement
from derivations.terms.traversal import free_indices, symbols, walk


def pursue(script: Script, goal: Goal) -> Formulas:
    """Everything that follows the objective's definition."""
    objective, (first, *others) = goal.objective, goal.variables
    body = rewrite(script, objective)
    written = matrix_form(objective.body)
    if conditions(objective) and not conditions(body):  # as 1 − σ(u) > 0 is plain once it is σ(−u)
        objective = e.Named(objective.name, body, objective.arguments)
        goal = replace(goal, objective=objective)
    if goal.constraints:
        script.say(
            "Maximise it subject to {0}." if goal.maximize else "Minimise it subject to {0}.",
            script.listed(goal.constraints),
        )
    script.section("Derivative" if first.is_scalar and not others else "Gradient")
    gradients, reduced = {}, {}
    for variable in goal.variables:
        gradients[variable] = differentiate(script, objective, variable, body)
        reduced[variable] = under_givens(script, gradients[variable])
    if others or goal.constraints:
        found = _jointly(script, goal, body, reduced)
    else:
        found = conclude(script, objective, first, reduced[first], goal.maximize)
    if goal.maximize and found.extremum == "minimum":
        script.say("It is no maximum, so no solution is given.")
        found = replace(found, solution=None, system=None, eliminated=())
    if found.hessian and reduced[first] != gradients[first]:  # like the gradient, it needs no given
        found = replace(found, hessian=hessian_of(gradients[first], first))
    if not any(isinstance(part, e.Sum | e.Stack | e.Product) for part in walk(body)):
        script.needs = {need: None for need in script.needs if not _is_by_index(need)}
    stated = [side for each in (*goal.constraints, *script.givens) for side in each.expressions]
    return replace(
        found,
        symbols=tuple(dict.fromkeys([*goal.variables, *found.symbols, *symbols(*stated)])),
        objective=written,
        gradient=gradients[first],
        others=tuple((variable, gradients[variable]) for variable in others),
        constraints=goal.constraints,
        givens=tuple(given for given in script.givens if isinstance(given, Statement)),
        maximize=goal.maximize,
    )


def _is_by_index(need: Prose) -> bool:
    """Whether it is a condition such as bᵢ > 0, which the matrix form states again for the whole of b."""
    stated = (side for part in need.parts if isinstance(part, Statement) for side in part.expressions)
    return any(map(free_indices, stated))


def conclude(
    script: Script, objective: e.Named, variable: e.Symbol, gradient: e.Expr, maximize: bool = False
) -> Formulas:
    """From the gradient on: the stationary point, its kind, and the updates if there is no closed form."""
    script.section("Stationary point")
    found = set_to_zero(script, gradient, variable, objective)
    script.section("Curvature")
    hessian = second_derivative(script, objective, variable, gradient)
    extremum = (
        "undecided" if found.is_settled else classify(script, objective, variable, gradient, hessian, found)
    )
    if found == Stationary():
        gradient_steps(script, {variable: gradient}, maximize or extremum == "maximum")
        if hessian and not kinks(gradient, variable):
            newton_step(script, objective, variable, hessian)
    return formulas(objective, variable, gradient, hessian, found, extremum)


def _jointly(script: Script, goal: Goal, body: e.Expr, gradients: Mapping[e.Symbol, e.Expr]) -> Formulas:
    """From the gradients on, for several variables or under constraints."""
    objective, variables, first = goal.objective, goal.variables, goal.variables[0]
    hessian = None if variables[1:] else second_derivative(script, objective, first, gradients[first])
    slopes, multipliers = dict(gradients), list[lagrange.Multiplier]()
    pencil = lagrange.pencil_of(goal, body) if goal.constraints else None
    if goal.constraints:
        is_doubled = all(abs(c.as_coeff_Mul()[0]) == 2 for x in gradients.values() for c, _ in terms_of(x))
        lagrangian, multipliers = lagrange.lagrangian(script, goal, pencil is not None, is_doubled)
        for x in variables:
            added = (gradient_of(matrix_form(each.term), x) for each in multipliers)
            slope = tidy(e.Add((gradients[x], *added)))
            slopes[x] = script.equal(e.Derivative(lagrangian, x), slope, "add each constraint's gradient")
    has_inequality = not all(each.is_equality for each in multipliers)
    script.section("Karush–Kuhn–Tucker conditions" if has_inequality else "Stationary point")
    equations = {}
    for x in variables:
        subgradient_condition(script, slopes[x], *variables)
        equations[x] = script.premise
    constraints = lagrange.state_conditions(script, multipliers)
    solved: Sequence[Solved] = ()
    if pencil:
        value = lagrange.eigenvectors(
            script, goal, pencil, multipliers[0], equations[first], *constraints.values()
        )
        solved, extremum = [Solved(first, slopes[first], value, None)], EXTREMA[goal.sense]
    else:
        if has_inequality:
            script.say("No closed form was found: which of the inequalities bind depends on the data.")
        else:
            solved = _solved(script, goal, equations | constraints, list(constraints))
        script.section("Curvature")
        extremum = classify_jointly(script, goal, multipliers)
    if not solved and not multipliers:
        gradient_steps(script, gradients, goal.maximize or extremum == "maximum")
    found = formulas(objective, first, gradients[first], hessian, Stationary(), extremum)
    return replace(found, eliminated=tuple(reversed(solved)))


def _solved(
    script: Script, goal: Goal, equations: Mapping[e.Symbol, Theorem], multipliers: list[e.Symbol]
) -> Sequence[Solved]:
    solved, is_complete = eliminate(script, equations, multipliers, goal.objective)
    left = [x for x in (*goal.variables, *multipliers) if all(x != each.unknown for each in solved)]
    if is_complete and not left:
        return solved
    if left:
        script.say("No closed form was found for {0}.", script.listed(left))
    else:
        script.say("No closed form was found: each formula needs the others, so they are applied in turn.")
    return ()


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
