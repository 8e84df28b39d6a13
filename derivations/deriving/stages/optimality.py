"""That a stationary point is the global optimum, in all the variables together and under constraints."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from derivations.algebra.calculus import gradient
from derivations.algebra.convexity import bends, is_affine, linear_part, varies
from derivations.algebra.deciding import search
from derivations.algebra.proving.facts import inside
from derivations.algebra.sums import matrix_form, products_as_norms
from derivations.algebra.words import inner, tidy
from derivations.deriving.script import Script
from derivations.deriving.stages.differentiate import varying_terms
from derivations.deriving.stages.goal import Goal
from derivations.deriving.stages.lagrange import Multiplier
from derivations.deriving.stages.stationary import estimate
from derivations.effort import at_most
from derivations.errors import TooLarge
from derivations.kernel import laws, rules
from derivations.kernel.domain import conditions
from derivations.kernel.signs import Signs, entry_signs
from derivations.kernel.theorem import Rejected, Theorem
from derivations.steps import Extremum
from derivations.terms import nodes as e
from derivations.terms.propositions import Relation, Statement, against_zero
from derivations.terms.traversal import rebuild, substitute, walk

Steps = Mapping[e.Symbol, e.Expr]
_MOST_OPERATIONS = 40_000  # on a conclusion, which is otherwise argued in words
EXTREMA: dict[int, Extremum] = {1: "minimum", -1: "maximum"}
RELATIONS: dict[Signs, Relation] = {
    Signs({1}): ">",
    Signs({0, 1}): "≥",
    Signs({-1}): "<",
    Signs({-1, 0}): "≤",
}


def _bend(part: e.Expr, steps: Steps) -> e.Expr:
    """The second derivative along the steps. That of ‖Aθ − b‖² is kept whole as 2‖Av‖², whatever A is."""
    variables = list(steps)
    if is_affine(part, *variables):
        return e.Zero(e.SCALAR)
    product = part.arg if isinstance(part, e.Trace) else part
    if isinstance(product, e.Mul):
        varying = [factor for factor in product.factors if varies(factor, variables)]
        if len(varying) == 2 and all(is_affine(factor, *variables) for factor in varying):
            moved = rebuild(product, lambda x: linear_part(x, steps) if x in varying else x)
            return 2 * (moved if product == part else e.Trace(moved))
    if isinstance(part, e.Pow) and e.constant(part.exponent) == 2:
        arg = part.base.arg if isinstance(part.base, e.Norm) and part.base.order == 2 else part.base
        if is_affine(arg, *variables):
            return 2 * substitute(part, {arg: linear_part(arg, steps)})
    for _ in range(2):
        part = e.Add(tuple(inner(step, gradient(part, variable)) for variable, step in steps.items()))
    return part


def curvature_along(body: e.Expr, steps: Steps, divisor: int = 1) -> e.Expr:
    terms = varying_terms(matrix_form(body), *steps)
    return products_as_norms(
        tidy(e.Add((e.Zero(e.SCALAR), *(c / divisor * _bend(part, steps) for c, part in terms))))
    )


def _is_smooth(expr: e.Expr, variables: Sequence[e.Symbol]) -> bool:
    """On the whole of a convex set."""
    squared = {x.base for x in walk(expr) if isinstance(x, e.Pow) and e.constant(x.exponent) == 2}
    kinked = (
        x
        for x in walk(expr)
        if (isinstance(x, e.Norm) and (x.order == 1 or x not in squared))
        or (isinstance(x, e.Apply) and x.function == "abs")
    )
    return not any(varies(x, variables) for x in (*kinked, *(need.expr for need in conditions(expr))))


def _signed(script: Script, expr: e.Expr, sense: int) -> Theorem | None:
    """That it has that sign or is zero, by its form or by the givens."""
    for strict in Signs({sense}), Signs({sense, 0}):
        with suppress(Rejected):
            return rules.by_signs(against_zero(expr, RELATIONS[strict]))
    if not script.givens and not all(x.is_scalar for x in walk(expr)):
        return None
    found = search(against_zero(expr, RELATIONS[Signs({sense, 0})]), script.givens)
    return found.theorem if found else None


def is_convex(script: Script, body: e.Expr, variables: Sequence[e.Symbol], sense: int) -> bool:
    """Or concave, for sense −1: each term is so by composition, and the rest by its second derivative."""
    terms = [c * part for c, part in varying_terms(matrix_form(body), *variables)]
    rest = e.Add((e.Zero(e.SCALAR), *(term for term in terms if not bends(term, variables, sense))))
    steps = {x: e.Symbol(f"step {x.name}", x.shape, x.traits & {"symmetric"}) for x in variables}
    return _is_smooth(rest, variables) and bool(_signed(script, curvature_along(rest, steps), sense))


def no_better_point(
    script: Script,
    objective: e.Named,
    steps: Steps,
    stationary: Mapping[e.Symbol, Theorem],
    rise: Theorem,
    multipliers: Sequence[Multiplier] = (),
) -> Theorem | None:
    """J(θ̂ + v) ≥ J(θ̂) for a quadratic, where `rise` gives the sign of its second-order term."""
    if varies(rise.statement.left, list(steps)) or not _is_smooth(objective.body, list(steps)):
        return None
    here: dict[e.Expr, e.Expr] = {x: estimate(script, x, x) for x in steps}
    there: dict[e.Expr, e.Expr] = {x: here[x] + step for x, step in steps.items()}
    premises = [inside(stationary[x], lambda slope, v=v: inner(v, slope)) for x, v in steps.items()]  # type: ignore[misc]
    gain, facts = rise.statement.left, [rise]
    for each in multipliers:
        moved = each._replace(constraint=each.constraint.changed(lambda side: substitute(side, there)))
        premises.append(rules.assume(against_zero(each.term, "=")))  # by the constraint, or by slackness
        if each.is_equality:
            premises.append(rules.assume(against_zero(-moved.term, "=")))
        else:
            gain -= moved.term
            facts += map(rules.assume, (moved.constraint, each.feasibility))
    relation = rise.statement.relation
    claim = Statement(substitute(objective, there), relation, substitute(objective, here))
    if relation in "<≤":
        premises = [inside(premise, e.Neg) for premise in premises]
    with suppress(Rejected, TooLarge), at_most(_MOST_OPERATIONS):
        known = rules.by_signs(against_zero(gain, relation), facts) if len(facts) > 1 else rise
        return rules.restate(claim, known, _same(claim, known, premises))
    return None


def show_optimum(
    script: Script,
    objective: e.Named,
    variable: e.Symbol,
    gradient: e.Expr,
    step: e.Symbol,
    curvature: e.Expr,
) -> bool:
    """Write that no point is better than a stationary one, given the curvature along the step."""
    relation, steps = RELATIONS[entry_signs(curvature)], {variable: step}
    stationary = rules.assume(against_zero(gradient, "="))
    best = None
    with suppress(Rejected, TooLarge), at_most(_MOST_OPERATIONS):
        if not varies(curvature, [variable]):
            rise = rules.by_signs(against_zero(curvature / 2, relation))
            best = no_better_point(script, objective, steps, {variable: stationary}, rise)
        else:
            bound = against_zero(laws.curvature(objective, steps), relation)
            known = rules.by_signs(against_zero(curvature, relation))
            curved = rules.restate(bound, known, _same(bound, known, []))
            tangent, hat = laws.above_tangent(objective, steps, curved), estimate(script, variable, variable)
            there, here = (substitute(objective, {variable: x}) for x in (hat + step, hat))
            claim, way = Statement(there, relation, here), 1 if relation in ">≥" else -1
            level = inside(stationary, lambda slope: way * inner(step, slope))
            best = rules.restate(claim, tangent, _same(claim, tangent, [level]))
    if best:
        script.record(best, "Taylor's theorem; the gradient is zero")
    return bool(best)


def _same(claim: Statement, known: Theorem, premises: Sequence[Theorem]) -> Theorem:
    return rules.combine(Statement(claim.difference, "=", known.statement.difference), premises)


def undecided(script: Script) -> Extremum:
    script.say(
        "The sign of the curvature does not follow from what is assumed, so whether a stationary "
        "point is a minimum or a maximum is undecided."
    )
    return "undecided"


def classify_jointly(
    script: Script, goal: Goal, stationary: Mapping[e.Symbol, Theorem], multipliers: Sequence[Multiplier]
) -> Extremum:
    variables, objective = goal.variables, goal.objective
    is_convex_set = all(
        is_affine(slack, *variables)
        or (each.constraint.relation in "≤≥" and _is_concave(script, slack, variables))
        for each in multipliers
        for slack in [each.constraint.difference]
    )
    senses = [goal.sense, *[-goal.sense] * all(each.is_equality for each in multipliers)]
    sense = next((x for x in senses if is_convex_set and is_convex(script, objective.body, variables, x)), 0)
    if not sense:
        return undecided(script)
    is_linear = all(is_affine(each.constraint.difference, *variables) for each in multipliers)
    if (
        is_linear
        and _is_smooth(objective.body, variables)
        and _compared(script, goal, stationary, multipliers, sense)
    ):
        script.say("So a point that meets these conditions is a global {0}.", script.words(EXTREMA[sense]))
    else:
        script.argue(
            "{0} is {1}, term by term, on a convex feasible set. So a point that meets these conditions is a"
            " global {2}."
            if multipliers
            else "{0} is {1}, term by term. So a point that meets these conditions is a global {2}.",
            objective,
            script.words("convex" if sense > 0 else "concave"),
            script.words(EXTREMA[sense]),
        )
    return EXTREMA[sense]


def _is_concave(script: Script, slack: e.Expr, variables: Sequence[e.Symbol]) -> bool:
    return bends(slack, variables, -1) or (slack.is_scalar and is_convex(script, slack, variables, -1))


def _compared(
    script: Script,
    goal: Goal,
    stationary: Mapping[e.Symbol, Theorem],
    multipliers: Sequence[Multiplier],
    sense: int,
) -> bool:
    """Write the comparison with any other point, if the objective is quadratic."""
    undo, steps = script.checkpoint(), {}
    for x in goal.variables:
        names = "t s h" if x.is_scalar else "v u z" if x.shape[1] == 1 else "V U Z"
        name = script.name(f"step of {x.name}", *names.split(), fresh=True)
        steps[x] = e.Symbol(name, x.shape, frozenset(["symmetric"] if x.is_symmetric else []))
    second = curvature_along(goal.objective.body, steps, 2)
    rise = None if varies(second, goal.variables) else _signed(script, second, sense)
    if not rise or not (
        best := no_better_point(script, goal.objective, steps, stationary, rise, multipliers)
    ):
        undo()
        return False
    script.say(
        "Move by any {0}, keeping to the constraints." if multipliers else "Move by any {0}.",
        script.listed(list(steps.values())),
    )
    if not isinstance(second, e.Zero):
        script.record(rise, "the second-order term")
    script.record(
        best,
        "Taylor's theorem; the conditions above" if multipliers else "Taylor's theorem; the gradient is zero",
    )
    return True
