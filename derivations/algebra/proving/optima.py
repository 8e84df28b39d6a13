"""f(a) ≥ f(x) for a convex f, where the givens show that its tangent at x does not fall towards a."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from derivations.algebra.curvature import curvature_along
from derivations.algebra.proving.generalising import Comparison
from derivations.algebra.proving.parts import restated
from derivations.algebra.proving.prover import NO_PROOF, found_proof
from derivations.algebra.proving.tangents import all_together, as_totals, signed, slope_of, tangent_bounds
from derivations.algebra.words import inner, tidy
from derivations.effort import at_most
from derivations.kernel import laws, rules
from derivations.kernel.theorem import Rejected, Theorem, needs
from derivations.terms import nodes as e
from derivations.terms.propositions import Proposition, Statement, against_zero

_WORK = 80_000  # operations


class _Setting(NamedTuple):
    givens: Sequence[Proposition]
    slopes: dict[e.Apply, e.Symbol]


def _subgradients(givens: Sequence[Proposition]) -> dict[e.Apply, e.Symbol]:
    found: dict[e.Apply, e.Symbol] = {}
    for given in givens:
        match given:
            case Statement(e.Hadamard((e.Symbol() as s, u)) | e.Mul((e.Symbol() as s, u)), "=", size):
                if size == e.Apply("abs", u):
                    found[e.Apply("sign", u)] = s
    return found


def by_tangent(claim: Statement, comparison: Comparison, givens: Sequence[Proposition]) -> Theorem | None:
    setting = _Setting(givens, _subgradients(givens))
    body, sense, moves = comparison
    with suppress(*NO_PROOF), at_most(_WORK):
        gain = _strict_gain(setting, comparison) if claim.is_strict else _gain(setting, comparison)
        rises = (inner(tidy(sense * (there - x)), slope_of(setting, body, x)) for x, there in moves.items())
        rise = e.Add(tuple(rises))
        if found := found_proof(against_zero(rise, "="), givens):
            theorem = restated(claim, gain, [found.theorem])
        else:
            theorem = restated(claim, all_together([gain, _shown(against_zero(rise, "≥"), givens)], e.SCALAR))
        unstated = [need.statement for need in theorem.conditions if need not in needs(claim, *givens)]
        for statement in (*unstated, *(given for given in theorem.givens if given not in givens)):
            theorem = rules.discharge(theorem, _shown(statement, givens))
        return theorem if theorem.establishes(claim, givens) else None
    return None


def _shown(claim: Proposition, givens: Sequence[Proposition]) -> Theorem:
    if found := found_proof(claim, givens):
        return found.theorem
    raise Rejected("it does not follow from the givens")


def _gain(setting: _Setting, comparison: Comparison) -> Theorem:
    """f(a) − f(x) − ∇f(x)ᵀ(a − x) ≥ 0, by convexity."""
    body, sense, moves = comparison
    others = {
        x: there if isinstance(there, e.Symbol) else e.Symbol(f"another {x.name}", x.shape, x.traits)
        for x, there in moves.items()
    }
    if (bounds := tangent_bounds(setting, body, others, sense)) is None:
        raise Rejected("it is not convex")
    gain = all_together(bounds, e.SCALAR)
    for x, other in others.items():
        gain = gain if other == moves[x] else rules.special_case(gain, other, moves[x])
    return gain


def _strict_gain(setting: _Setting, comparison: Comparison) -> Theorem:
    """By Taylor's theorem, where each variable moves by a step that is not zero."""
    body, sense, moves = comparison
    steps = {x: step for x, there in moves.items() if isinstance(step := tidy(there - x), e.Symbol)}
    known = len(steps) == len(moves) and signed(setting, as_totals(curvature_along(body, steps)), sense)
    if not known:
        raise Rejected("its curvature has no sign")
    curved = restated(against_zero(laws.curvature(body, steps), known.statement.relation), known)
    return laws.above_tangent(body, steps, curved)
