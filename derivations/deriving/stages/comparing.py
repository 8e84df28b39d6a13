"""From the conditions at a point, and a bound on what lies beyond the tangent: no other point is better."""

from collections.abc import Sequence

from derivations.algebra.curvature import Steps
from derivations.algebra.proving.facts import inside
from derivations.algebra.proving.parts import restated
from derivations.algebra.proving.tangents import slope_of
from derivations.algebra.scalars import from_sympy
from derivations.algebra.words import ONE, Term, inner, split, terms_of
from derivations.deriving.script import Script
from derivations.deriving.stages.lagrange import Multiplier
from derivations.kernel import rules
from derivations.kernel.theorem import Theorem
from derivations.terms import nodes as e
from derivations.terms.propositions import Statement, against_zero
from derivations.terms.traversal import substitute


def stationary_at_every(
    script: Script, body: e.Expr, x: e.Symbol, scale: e.Symbol, other: e.Symbol
) -> Theorem:
    """Prove that the gradient by x is zero at the other scale too, if the scale is only a factor of it."""
    here, there = (slope_of(script, each, x) for each in (body, substitute(body, {scale: other})))
    coefficient = (terms_of(here) or [Term(ONE)])[0].coefficient
    factor = from_sympy(split(coefficient, lambda part: part == scale)[1])
    ratio = substitute(factor, {scale: other}) / factor
    rescaled = inside(rules.assume(against_zero(here, "=")), lambda side: ratio * side)
    return rules.combine(against_zero(there, "="), [rescaled])


def no_better_point(
    script: Script,
    claim: Statement,
    body: e.Expr,
    steps: Steps,
    gains: Sequence[Theorem],
    multipliers: Sequence[Multiplier] = (),
    moves: Steps | None = None,
) -> Theorem:
    """The claim that the objective is no better after the steps, from the conditions at the first point.

    `gains` say that the objective's terms lie above their tangents; one more follows for each inequality
    constraint. `moves` takes the first point to the second.
    """
    sense = 1 if claim.relation in ">≥" else -1
    lagrangian = e.Add((body, *(each.term for each in multipliers))) if multipliers else body
    premises = [
        _weighed(against_zero(slope_of(script, lagrangian, x), "="), sense * step)
        for x, step in steps.items()
    ]
    of_objective = len(gains) - sum(not each.is_equality for each in multipliers)
    total = [x.statement.difference for x in gains[:of_objective]]
    facts, gaps = list(gains), iter(gains[of_objective:])
    for each in multipliers:
        moved = each._replace(constraint=each.constraint.changed(lambda side: substitute(side, moves or {})))
        premises.append(_weighed(against_zero(each.term, "="), e.number(sense)))  # or by slackness
        if each.is_equality:
            premises.append(_weighed(against_zero(moved.term, "="), e.number(-sense)))
        else:
            total += [
                inner(each.symbol, x) for x in (moved.constraint.difference, next(gaps).statement.difference)
            ]
            facts += map(rules.assume, (moved.constraint, each.feasibility))
    gain = against_zero(e.Add((e.Zero(e.SCALAR), *total)), ">" if claim.is_strict else "≥")
    return restated(claim, rules.by_signs(gain, facts), premises)


def _weighed(equation: Statement, weights: e.Expr) -> Theorem:
    """⟨weights, l⟩ = ⟨weights, r⟩, assuming l = r."""
    return inside(rules.assume(equation), lambda side: inner(weights, side))
