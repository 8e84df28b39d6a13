"""Several equations in as many unknowns: each is solved in turn, and put into the others."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from enum import IntEnum
from typing import NamedTuple

from derivations.algebra.equations import linearise
from derivations.algebra.words import tidy
from derivations.deriving.script import Script
from derivations.deriving.stages.centring import is_intercept, partialled_out
from derivations.deriving.stages.stationary import Stationary, estimate, solve_for
from derivations.kernel import rules
from derivations.kernel.theorem import Rejected, Theorem
from derivations.steps import Solved
from derivations.terms import nodes as e
from derivations.terms.affine import is_affine, varies
from derivations.terms.propositions import Statement
from derivations.terms.traversal import contains, substitute

_LONGEST_WRITTEN_OUT = 60  # characters


class _Difficulty(IntEnum):
    """Where the other unknowns stand in one unknown's linear system."""

    NOWHERE = 0
    ON_THE_RIGHT = 1
    IN_THE_MATRIX = 2
    NOT_LINEAR = 3


class Elimination(NamedTuple):
    solved: list[Solved]  # in the order of elimination
    is_complete: bool


def _left(equation: Theorem) -> e.Expr:
    return tidy(equation.statement.difference)


def _difficulty(unknown: e.Symbol, pending: Mapping[e.Symbol, Theorem]) -> _Difficulty:
    others = [other for other in pending if other != unknown]
    if (linear := linearise(_left(pending[unknown]), unknown)) is None:
        return _Difficulty.NOT_LINEAR
    if any(varies(factor, others) for pair in linear.system.pairs for factor in pair):
        return _Difficulty.IN_THE_MATRIX
    return _Difficulty.ON_THE_RIGHT if varies(linear.system.right, others) else _Difficulty.NOWHERE


def _solve_one(
    script: Script, pending: Mapping[e.Symbol, Theorem], multipliers: Collection[e.Symbol], domain: e.Expr
) -> tuple[e.Symbol, Stationary] | None:
    """The first that can be solved for: an intercept before the slopes, a variable before a multiplier."""
    ready = [unknown for unknown in reversed(list(pending)) if contains(_left(pending[unknown]), unknown)]
    ready = [x for x in ready if not varies(_left(pending[x]), list(script.slopes.values()))]

    def order(x: e.Symbol) -> tuple[int, ...]:
        is_slope = not is_intercept(_left(pending[x]), x)
        return _difficulty(x, pending), x in multipliers, is_slope, -x.shape.count(1)

    for unknown in sorted(ready, key=order):
        undo = script.checkpoint()
        if script.premise.conclusion != pending[unknown].conclusion:
            script.say("Solve {0} for {1}.", pending[unknown].conclusion, unknown)
        script.latest = pending[unknown]
        found = solve_for(script, _left(pending[unknown]), unknown, domain)
        # Dividing 0 by a matrix that holds another unknown would lose the solutions that matter.
        is_zero = found.solution and isinstance(found.solution.body, e.Zero)
        is_lost = is_zero and _difficulty(unknown, pending) == _Difficulty.IN_THE_MATRIX
        is_solved = found.solution and not is_lost and isinstance(script.latest, Theorem)
        if is_solved or (found.system and len(pending) == 1):
            return unknown, found
        undo()
    return None


def _value_of(script: Script, unknown: e.Symbol, value: e.Expr) -> Theorem:
    with suppress(Rejected):
        return rules.combine(Statement(unknown, "=", value), [script.premise])
    return rules.assume(Statement(unknown, "=", value))


def _put(known: Theorem, into: Theorem) -> Theorem:
    unknown = known.statement.left
    assert isinstance(unknown, e.Symbol)
    return rules.rewrite(into, known, into.conclusion, unknown)


def eliminate(
    script: Script, equations: Mapping[e.Symbol, Theorem], multipliers: Collection[e.Symbol], domain: e.Expr
) -> Elimination:
    """Solve each unknown's equation in turn, and substitute. `domain` must be defined at the solution."""
    pending, solved, known = dict(equations), [], {}
    is_complete = True
    while pending and (one := _solve_one(script, pending, multipliers, domain)):
        unknown, found = one
        value = found.solution and found.solution.body
        solved.append(Solved(unknown, _left(pending.pop(unknown)), value, found.system))
        if value is None:
            break
        known[unknown] = _value_of(script, unknown, value)
        if not is_complete or not (is_affine(value, *pending) or all(x.is_scalar for x in pending)):
            is_complete = False
            continue
        for other, equation in pending.items():
            if contains(left := _left(equation), unknown):
                are_variables = other not in multipliers and unknown not in multipliers
                reduced = partialled_out(script, left, solved[-1], pending) if are_variables else None
                script.latest = _put(known[unknown], equation)
                script.rearrange(
                    reduced or _left(script.premise), e.Zero(left.shape), "substitute the solution"
                )
                pending[other] = script.premise
    if pending or not is_complete:
        return Elimination(solved, False)
    _substitute_back(script, solved, known, multipliers)
    return Elimination(solved, True)


def _substitute_back(
    script: Script, solved: list[Solved], known: dict[e.Symbol, Theorem], multipliers: Collection[e.Symbol]
) -> None:
    """A short multiplier is written out. A long one, and a variable, go by their names."""
    texts = {x: script.typesetter.text(known[x].statement.right) for x in multipliers if x in known}
    short = [x for x, text in texts.items() if len(text) <= _LONGEST_WRITTEN_OUT]
    later: list[e.Symbol] = []
    for unknown, _, value, _ in reversed(solved):
        if value is not None and varies(value, later):
            for multiplier in later:
                if multiplier in short:
                    known[unknown] = _put(known[multiplier], known[unknown])
            if unknown not in multipliers:
                script.latest = known[unknown]
                hats: dict[e.Expr, e.Expr] = {x: estimate(script, x, x) for x in later}
                shown = tidy(substitute(known[unknown].statement.right, hats))
                script.rearrange(estimate(script, unknown, unknown), shown, "substitute back")
        later.append(unknown)
