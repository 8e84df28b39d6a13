"""Proofs that a stationary point is the global optimum, in several variables and under constraints too."""

from collections.abc import Sequence
from contextlib import suppress

from derivations.algebra.curvature import Steps, curvature_along, varying_terms
from derivations.algebra.deciding import decide
from derivations.algebra.proving.parts import restated
from derivations.algebra.proving.tangents import (
    RELATIONS,
    WEAK,
    Others,
    all_together,
    log_tangent_bound,
    signed,
    tangent_bounds,
)
from derivations.algebra.sums import matrix_form
from derivations.algebra.words import tidy
from derivations.deriving.narration import Narrator
from derivations.deriving.script import Script
from derivations.deriving.stages.comparing import no_better_point, stationary_at_every
from derivations.deriving.stages.goal import Goal
from derivations.deriving.stages.lagrange import Multiplier
from derivations.deriving.stages.stationary import estimate
from derivations.effort import at_most
from derivations.errors import TooLarge
from derivations.kernel import laws, rules
from derivations.kernel.domain import conditions
from derivations.kernel.signs import entry_signs
from derivations.kernel.theorem import Rejected, Theorem
from derivations.steps import Extremum
from derivations.terms import nodes as e
from derivations.terms.affine import is_affine, varies
from derivations.terms.functions import FUNCTIONS
from derivations.terms.propositions import Relation, Statement, against_zero
from derivations.terms.traversal import substitute

_MOST_OPERATIONS = 80_000  # on a conclusion, which is otherwise argued in words
EXTREMA: dict[int, Extremum] = {1: "minimum", -1: "maximum"}
SHAPES = {1: "convex", -1: "concave"}
_BY_TANGENT = {1: "a convex function lies above its tangent", -1: "a concave function lies below its tangent"}
_IS_GLOBAL = "So a point that meets these conditions is a global {0}."


def undecided(script: Script) -> Extremum:
    script.say(
        "The sign of the curvature does not follow from what is assumed, so whether a stationary "
        "point is a minimum or a maximum is undecided."
    )
    return "undecided"


def _comparison(script: Script, objective: e.Expr, there: Steps, relation: Relation) -> Statement:
    """The objective at another point, against its value at the estimates."""
    here: dict[e.Expr, e.Expr] = {x: estimate(script, x, x) for x in there}
    return Statement(substitute(objective, there), relation, substitute(objective, here))


def step_names(variable: e.Symbol) -> str:
    """The usual letters for a step in the variable, in order of preference."""
    if variable.is_scalar:
        return "t s h"
    return "v u z h delta" if variable.shape[1] == 1 else "V U Z H Delta"


def _other_point(script: Script, variables: Sequence[e.Symbol]) -> dict[e.Symbol, e.Symbol]:
    others = {x: e.Symbol(script.name(f"{x.name}_tilde"), x.shape, x.traits) for x in variables}
    script.auxiliary.update(others.values())
    return others


def _introduce(
    script: Script, sentence: str, new: Others, multipliers: Sequence[Multiplier], there: Steps
) -> None:
    """In the sentence, {0} declares the new symbols, {1} is the estimates, and {2} the constraints there."""
    items = [script.listed([estimate(script, x, x) for x in new])]
    if moved := [each.constraint.changed(lambda side: substitute(side, there)) for each in multipliers]:
        items.append(script.listed(moved))
    script.say("{0}", script.ranging(sentence, new.values(), *items))


def _take_any(
    script: Script, objective: e.Expr, others: Others, multipliers: Sequence[Multiplier] = ()
) -> None:
    if multipliers:
        sentence = "Let {1} meet these conditions, and take any {0} such that {2}."
    elif any(varies(need.expr, list(others)) for need in conditions(objective)):
        sentence = "Let {1} meet these conditions, and take any {0} in the domain."
    else:
        sentence = "Let {1} meet these conditions, and take any {0}."
    _introduce(script, sentence, others, multipliers, others)


def _so_it_is_global(script: Script, sense: int) -> Extremum:
    script.say(_IS_GLOBAL, script.words(EXTREMA[sense]))
    return EXTREMA[sense]


def by_curvature(
    script: Script, objective: e.Named, variable: e.Symbol, step: e.Symbol, curvature: e.Expr
) -> bool:
    """Write that no point is better than a stationary one, given the curvature along the step."""
    relation, steps = RELATIONS[entry_signs(curvature)], {variable: step}
    claim = _comparison(script, objective, {variable: estimate(script, variable, variable) + step}, relation)
    with suppress(Rejected, TooLarge), at_most(_MOST_OPERATIONS):
        if varies(curvature, [variable]):
            known = rules.by_signs(against_zero(curvature, relation))
            curved = restated(against_zero(laws.curvature(objective, steps), relation), known)
            gain = laws.above_tangent(objective, steps, curved)
        else:
            gain = rules.by_signs(against_zero(curvature / 2, relation))
        best = no_better_point(script, claim, objective.body, steps, [gain])
        is_zero = (
            "Taylor's theorem; the derivative is zero"
            if step.is_scalar
            else "Taylor's theorem; the gradient is zero"
        )
        script.record(best, is_zero)
        return True
    return False


def by_convexity(
    script: Script, goal: Goal, multipliers: Sequence[Multiplier], sense: int, is_shown: bool = False
) -> bool:
    """If the problem is convex, or for sense −1 concave, write that the conditions give its optimum.

    With `is_shown`, the lines before have given the sign of the curvature.
    """
    undo, others = script.checkpoint(), _other_point(script, goal.variables)
    own = tangent_bounds(script, goal.objective.body, others, sense)
    of_constraints = _constraint_bounds(script, multipliers, others) if own is not None else None
    if own is None or of_constraints is None:
        undo()
        return False
    if is_shown:
        sentence = "So {0} is {1}."
    else:
        sentence = "{0} is {1}, term by term." if len(own) > 1 else "{0} is {1}."
    script.say(sentence, goal.objective, script.words(SHAPES[sense]))
    if multipliers:
        script.say("The feasible set is convex.")
    claim = _comparison(script, goal.objective, others, WEAK[sense])
    steps, gains = {x: other - x for x, other in others.items()}, [*own, *of_constraints]
    try:
        with at_most(_MOST_OPERATIONS):
            best = no_better_point(script, claim, goal.objective.body, steps, gains, multipliers, others)
    except (Rejected, TooLarge):
        script.argue(_IS_GLOBAL, script.words(EXTREMA[sense]))
        return True
    _take_any(script, goal.objective, others, multipliers)
    with script.lemma():
        script.record(best, _BY_TANGENT[sense])
    _so_it_is_global(script, sense)
    return True


def _constraint_bounds(
    script: Script, multipliers: Sequence[Multiplier], others: Others
) -> list[Theorem] | None:
    """Prove that each inequality's slack is concave. None unless the feasible set is shown to be convex."""
    bounds = []
    for each in multipliers:
        slack = each.constraint.difference
        if is_affine(slack, *others):
            own: list[Theorem] | None = []
        else:
            own = tangent_bounds(script, slack, others, -1) if each.constraint.relation in "≤≥" else None
        if own is None:
            return None
        if not each.is_equality:
            bounds.append(all_together(own, slack.shape))
    return bounds


def _best_in_logarithm(
    script: Script, objective: e.Named, variable: e.Symbol, other: e.Symbol, sense: int
) -> Theorem:
    bound = log_tangent_bound(script, objective.body, variable, other, sense)
    claim = _comparison(script, objective, {variable: other}, WEAK[sense])
    step = variable * e.Apply("log", other / variable)
    return no_better_point(script, claim, objective.body, {variable: step}, [bound])


def by_logarithm(script: Script, objective: e.Named, variable: e.Symbol) -> Extremum | None:
    """Prove the optimum of an objective that is convex or concave in log x, for a positive scalar x."""
    for sense in EXTREMA:
        undo, others = script.checkpoint(), _other_point(script, [variable])
        with suppress(Rejected, TooLarge), at_most(_MOST_OPERATIONS):
            best = _best_in_logarithm(script, objective, variable, others[variable], sense)
            script.say("{0} is {1} in {2}.", objective, script.words(SHAPES[sense]), e.Apply("log", variable))
            _take_any(script, objective, others)
            script.record(best, "Taylor's theorem; the derivative is zero")
            return _so_it_is_global(script, sense)
        undo()
    return None


def _by_profile(script: Script, goal: Goal, scale: e.Symbol, sense: int) -> bool:
    """Prove the optimum of a likelihood in coefficients and a variance, which is not convex in both.

    The same coefficients are best at every variance, and at those it is convex in the variance's logarithm.
    """
    objective, body = goal.objective, matrix_form(goal.objective.body)
    undo, others = script.checkpoint(), _other_point(script, goal.variables)
    rest, at_other = {x: others[x] for x in others if x != scale}, {scale: others[scale]}
    hats = {x: estimate(script, x, x) for x in rest}
    with suppress(Rejected, TooLarge), at_most(_MOST_OPERATIONS):
        second = _best_in_logarithm(script, objective, scale, others[scale], sense)
        if (bounds := tangent_bounds(script, substitute(body, at_other), rest, sense)) is not None:
            claim = _comparison(script, substitute(objective, at_other), rest, WEAK[sense])
            steps = {x: other - x for x, other in rest.items()}
            first = no_better_point(script, claim, substitute(body, at_other), steps, bounds)
            for x in rest:
                first = rules.discharge(first, stationary_at_every(script, body, x, scale, others[scale]))
            shape = script.words(SHAPES[sense])
            sentence = "{0} is {1} in {2}, and where it is stationary does not depend on {3}."
            script.say(sentence, objective, shape, script.listed(list(rest)), scale)
            script.say("{0} is {1} in {2}.", substitute(objective, hats), shape, e.Apply("log", scale))
            _take_any(script, objective, others)
            with script.lemma():
                script.record(first, _BY_TANGENT[sense])
                named = rules.with_names(second.statement.changed(lambda x: substitute(x, hats)), second)
                script.record(named, "Taylor's theorem; the derivative is zero", continues=True)
            _so_it_is_global(script, sense)
            return True
    undo()
    return False


def by_monotony(script: Script, objective: e.Named, variable: e.Symbol) -> Extremum | None:
    """Prove the optimum of an increasing function of a convex one, such as log ‖y − Xθ‖²."""
    match varying_terms(objective.body, variable):
        case [(factor, e.Apply(name, arg))] if FUNCTIONS[name].is_increasing:
            if entry_signs(factor) not in ({1}, {-1}):
                return None
            (sense,) = entry_signs(factor)
        case _:
            return None
    undo, others = script.checkpoint(), _other_point(script, [variable])
    with suppress(Rejected, TooLarge), at_most(_MOST_OPERATIONS):
        if (bounds := tangent_bounds(script, arg, others, 1)) is not None:
            inner, step = _comparison(script, arg, others, "≥"), others[variable] - variable
            lowest = no_better_point(script, inner, arg, {variable: step}, bounds)
            outer = laws.increasing(name, inner.changed(lambda side: e.Apply(name, side)), lowest)
            gain = rules.by_signs(
                against_zero(tidy(sense * factor) * outer.statement.difference, "≥"), [outer]
            )
            best = restated(_comparison(script, objective, others, WEAK[sense]), gain)
            _take_any(script, objective, others)
            with script.lemma():
                script.record(lowest, _BY_TANGENT[1])
                script.record(best, "an increasing function keeps the order")
            return _so_it_is_global(script, sense)
    undo()
    return None


def by_search(script: Script, objective: e.Named, variable: e.Symbol, solution: e.Named, sense: int) -> bool:
    """Let the prover compare a closed form with any other point, where the objective is not convex."""
    undo, others = script.checkpoint(), _other_point(script, [variable])
    there, here = substitute(objective, others), substitute(objective, {variable: solution})
    with suppress(TooLarge), at_most(_MOST_OPERATIONS):
        if lines := decide(Statement(there, WEAK[sense], here), script.givens, explain=True).lines:
            script.say("{0}", script.ranging("Take any {0} in the domain.", others.values()))
            with script.lemma():
                Narrator(script, script.givens).write(lines)
            script.say("So {0} is the global {1}.", solution, script.words(EXTREMA[sense]))
            return True
    undo()
    return False


def classify_jointly(script: Script, goal: Goal, multipliers: Sequence[Multiplier]) -> Extremum:
    """Say what the conditions give. Without an inequality, that may be the opposite of what was sought."""
    has_inequality = not all(each.is_equality for each in multipliers)
    senses = [goal.sense] if has_inequality else [goal.sense, -goal.sense]
    for sense in senses:
        if _as_quadratic(script, goal, multipliers, sense) or by_convexity(script, goal, multipliers, sense):
            return EXTREMA[sense]
        scales = [] if multipliers else [x for x in goal.variables if x.is_scalar and x.is_positive]
        if any(_by_profile(script, goal, scale, sense) for scale in scales):
            return EXTREMA[sense]
    return undecided(script)


def _as_quadratic(script: Script, goal: Goal, multipliers: Sequence[Multiplier], sense: int) -> bool:
    """Write the comparison with any other point, if the objective is quadratic and the constraints linear."""
    is_linear = all(is_affine(each.constraint.difference, *goal.variables) for each in multipliers)
    if script.slopes or not is_linear or any(x.traits - {"symmetric"} for x in goal.variables):
        return False
    undo, steps = script.checkpoint(), {}
    for x in goal.variables:
        name = script.name(f"step of {x.name}", *step_names(x).split(), fresh=True)
        steps[x] = e.Symbol(name, x.shape, x.traits)
    script.auxiliary.update(steps.values())
    second = curvature_along(goal.objective.body, steps, 2)
    if not varies(second, goal.variables) and (rise := signed(script, second, sense)):
        there = {x: estimate(script, x, x) + step for x, step in steps.items()}
        claim = _comparison(script, goal.objective, there, rise.statement.relation)
        gains: list[Theorem] = [rise]
        gains += [all_together([], x.symbol.shape) for x in multipliers if not x.is_equality]
        with suppress(Rejected, TooLarge), at_most(_MOST_OPERATIONS):
            best = no_better_point(script, claim, goal.objective.body, steps, gains, multipliers, there)
            sentence = (
                "Let {1} meet these conditions, and move by any {0} such that {2}."
                if multipliers
                else "Let {1} meet these conditions, and move by any {0}."
            )
            _introduce(script, sentence, steps, multipliers, there)
            if not isinstance(second, e.Zero):
                script.record(rise, "the second-order term")
            script.record(
                best,
                "Taylor's theorem; the conditions above"
                if multipliers
                else "Taylor's theorem; the gradient is zero",
            )
            _so_it_is_global(script, sense)
            return True
    undo()
    return False
