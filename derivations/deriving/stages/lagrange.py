"""Constraints: the Lagrangian, the conditions on its multipliers, and eigenvectors."""

from collections.abc import Sequence
from typing import NamedTuple

from derivations.algebra.calculus import gradient
from derivations.algebra.deciding import judge
from derivations.algebra.equations import Eigenvectors, as_system
from derivations.algebra.proving.facts import inside
from derivations.algebra.words import inner, is_symmetric, tidy
from derivations.deriving.script import Script
from derivations.deriving.stages.goal import Goal
from derivations.kernel import rules
from derivations.kernel.domain import Condition
from derivations.kernel.signs import NOT_NEGATIVE, POSITIVE, entry_signs, form_signs
from derivations.kernel.theorem import Theorem
from derivations.steps import Declaration
from derivations.terms import nodes as e
from derivations.terms.affine import is_affine
from derivations.terms.functions import times
from derivations.terms.propositions import Statement, against_zero, is_zero
from derivations.terms.traversal import contains, substitute


class Multiplier(NamedTuple):
    symbol: e.Symbol
    constraint: Statement
    weight: int  # of its term in the Lagrangian

    @property
    def is_equality(self) -> bool:
        return self.constraint.relation == "="

    @property
    def term(self) -> e.Expr:
        slack = self.constraint.difference
        product = e.Mul((self.symbol, slack)) if slack.is_scalar else inner(self.symbol, slack)
        if abs(self.weight) != 1:
            factors = product.factors if isinstance(product, e.Mul) else (product,)
            product = e.Mul((e.number(abs(self.weight)), *factors))
        return product if self.weight > 0 else -product

    @property
    def feasibility(self) -> Statement:
        return against_zero(self.symbol, "⪰" if self.constraint.relation == "⪰" else "≥")

    @property
    def slackness(self) -> Statement:
        slack = self.constraint.difference
        is_definite = self.constraint.relation == "⪰"
        return against_zero(inner(self.symbol, slack) if is_definite else times(self.symbol, slack), "=")


def smoothed(constraint: Statement) -> Statement:
    """‖w‖ ≤ c as ‖w‖² ≤ c², which has a gradient everywhere."""
    left, right = constraint.expressions
    has_norm = any(isinstance(side, e.Norm) and side.order == 2 for side in (left, right))
    if has_norm and all(entry_signs(side) <= NOT_NEGATIVE for side in (left, right)):
        return constraint.changed(lambda side: tidy(side**2))
    return constraint


def lagrangian(
    script: Script, goal: Goal, is_eigenproblem: bool, is_doubled: bool
) -> tuple[e.Named, list[Multiplier]]:
    """Define the Lagrangian. With `is_doubled`, a linear equation gets 2ν, which avoids halves."""
    multipliers: list[Multiplier] = []
    for constraint in map(smoothed, goal.constraints):
        shape, is_equality = constraint.left.shape, constraint.relation == "="
        if 1 not in shape:
            names = "Lambda Gamma Xi"
        elif is_equality:
            names = "lambda nu xi" if is_eigenproblem else "nu lambda xi"
        else:
            names = "mu xi"
        is_mirrored = 1 not in shape and (constraint.relation == "⪰" or is_symmetric(constraint.difference))
        name = script.name(f"multiplier {len(multipliers)}", *names.split(), fresh=True)
        symbol = e.Symbol(name, shape, frozenset(["symmetric"] if is_mirrored else []))
        weight = goal.sense if is_equality else -goal.sense
        if is_eigenproblem:
            weight = -1
        if is_doubled and is_equality and is_affine(constraint.difference, *goal.variables):
            weight *= 2
        multipliers.append(Multiplier(symbol, constraint, weight))
    script.section("Lagrangian")
    script.declare(*(each.symbol for each in multipliers))
    script.auxiliary.update(each.symbol for each in multipliers)
    body = e.Add((goal.objective, *(each.term for each in multipliers)))
    arguments = (*goal.variables, *(each.symbol for each in multipliers))
    named = e.Named(script.name("L", "ell", "G"), body, arguments)
    return script.define(named, "one multiplier for each constraint"), multipliers


def state_conditions(script: Script, multipliers: Sequence[Multiplier]) -> dict[e.Symbol, Theorem]:
    """What the Karush–Kuhn–Tucker conditions add to stationarity. Gives each multiplier's constraint."""
    stated = {}
    for each in multipliers:
        constraint = each.constraint
        script.assume(constraint.left, constraint.right, "the constraint", constraint.relation)
        stated[each.symbol] = script.premise
        if not each.is_equality:
            script.assume(each.symbol, each.feasibility.right, "dual feasibility", each.feasibility.relation)
            script.assume(each.slackness.left, each.slackness.right, "complementary slackness")
    return stated


class Pencil(NamedTuple):
    """The objective is tr(wᵀAw) plus a constant, and the constraint is wᵀBw = level."""

    A: e.Expr
    B: e.Expr
    level: e.Expr


def _form(quadratic: e.Expr, variable: e.Symbol) -> e.Expr | None:
    """A, if the expression is tr(wᵀAw) plus a constant."""
    system = as_system(tidy(gradient(quadratic, variable) / 2), variable)
    if not system or len(system.pairs) > 1 or not is_zero(system.right):
        return None
    ((A, C),) = system.pairs
    coefficient = tidy(e.Trace(C) / e.Trace(e.Identity(C.shape[0])))
    return tidy(coefficient * A) if tidy(coefficient * e.Identity(C.shape[0])) == tidy(C) else None


def pencil_of(goal: Goal, body: e.Expr) -> Pencil | None:
    """The goal as a generalised eigenvalue problem, if it is one."""
    (w, *others), (constraint, *more) = goal.variables, map(smoothed, goal.constraints)
    if others or more:
        return None
    if constraint.relation != "=" or w.shape[0] == 1 or w.traits:
        return None
    left, level = constraint.expressions
    if not contains(left, w):
        left, level = level, left
    is_level = entry_signs(level) == POSITIVE if level.is_scalar else isinstance(level, e.Identity)
    if left.shape != (w.shape[1],) * 2 or not is_level or contains(level, w):
        return None
    A, B = _form(body, w), _form(left if left.is_scalar else e.Trace(left), w)
    if not A or not B or 1 not in form_signs(B) or not judge(left, w.T * B * w).holds:
        return None
    return Pencil(A, B, level)


def eigenvectors(
    script: Script,
    goal: Goal,
    pencil: Pencil,
    multiplier: Multiplier,
    stationary: Theorem,
    constraint: Theorem,
) -> e.Expr:
    (w,), (A, B, level) = goal.variables, pencil
    side = 1 if contains(multiplier.constraint.left, w) else -1
    values = tidy(side * multiplier.symbol)
    script.latest = stationary
    script.rearrange(tidy(A * w), tidy(B * w * values), "an eigenvalue problem", 1 / e.number(2))
    premises = (
        inside(script.premise, lambda x: inner(w, x)),
        inside(constraint, lambda x: inner(multiplier.symbol, x)),
    )
    constant = substitute(goal.objective.body, {w: e.Zero(w.shape)})
    value = Statement(goal.objective, "=", tidy(constant + inner(values, level)))
    best = rules.combine(value, premises)
    script.record(best, "multiply by the variable; use the constraint")
    if form_signs(B) != POSITIVE:
        script.rest_on([], [Condition("definite", B)])
    matrix = A if isinstance(B, e.Identity) else tidy(e.Inverse(B) * A)
    script.section("No other point is better")
    _compare_eigenvectors(script, goal, pencil, values, best)
    script.say(
        "So {0} has its global {1} at an eigenvector of {2} with the {3} eigenvalue, scaled to meet the"
        " constraint. Its sign is free."
        if w.shape[1] == 1
        else "So {0} has its global {1} where the columns are the eigenvectors of {2} with the {3}"
        " eigenvalues, or any rotation of them.",
        goal.objective,
        script.words("maximum" if goal.maximize else "minimum"),
        matrix,
        script.words("largest" if goal.maximize else "smallest"),
    )
    vectors = Eigenvectors(A, B, w.shape[1], goal.maximize)
    return e.Apply("sqrt", level) * vectors if level.is_scalar and e.constant(level) != 1 else vectors


def _compare_eigenvectors(script: Script, goal: Goal, pencil: Pencil, values: e.Expr, best: Theorem) -> None:
    """No feasible point beats the extreme eigenvectors: Rayleigh's theorem, or Ky Fan's for several."""
    (w,), (A, B, level), way = goal.variables, pencil, -goal.sense
    other = e.Symbol(script.name(f"{w.name}_tilde"), w.shape)
    which = script.words("largest" if goal.maximize else "smallest")
    feasible = Statement(tidy(other.T * B * other), "=", level)
    if w.shape[1] == 1:
        rest = tidy(way * (values * B - A))
        bounds, cut = [against_zero(rest, "⪰")], values
        script.argue(
            "Let {0} be the {1} eigenvalue, which means that {2}.", values, which, *bounds, role="premise"
        )
        gain: e.Expr = e.Mul((other.T, rest, other))
        premises = [inside(rules.assume(feasible), lambda x: -way * cut * x)]
    else:
        cut = script.symbol("tau kappa")
        excess = tidy(way * (values - cut * level))
        rest = tidy(way * (cut * B - A) + B * w * excess * w.T * B)
        bounds = [against_zero(excess, "⪰"), against_zero(rest, "⪰")]
        sentence = "Let {0} hold the {1} eigenvalues, and let {2} separate them from the rest, so that {3}."
        script.argue(sentence, values, which, Declaration(cut), script.listed(bounds), role="premise")
        overlap = tidy(other.T * B * w)
        outside, weight = tidy(w - other * overlap), [] if isinstance(B, e.Identity) else [B]
        gain = e.Trace(e.Mul((other.T, rest, other))) + e.Trace(e.Mul((excess, outside.T, *weight, outside)))
        own = Statement(tidy(w.T * B * w), "=", level)
        premises = [
            inside(rules.assume(feasible), lambda x: -way * cut * e.Trace(x)),
            inside(rules.assume(feasible), lambda x: -e.Trace(excess * overlap.T * x * overlap)),
            inside(rules.assume(own), lambda x: -e.Trace(excess * x)),
        ]
    script.say("Take any {0} with {1}.", Declaration(other), feasible)
    gap = tidy(way * (best.statement.right - substitute(goal.objective, {w: other})))
    script.record(rules.combine(Statement(gap, "=", gain), premises), "multiply out; use the constraint")
    facts = [*map(rules.assume, bounds), rules.assume(against_zero(B, "⪰"))]
    script.record(rules.by_signs(against_zero(gain, "≥"), facts), "no term is negative", continues=True)
