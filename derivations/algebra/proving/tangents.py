"""Proofs that a convex function lies above its tangent, so that a stationary point is its lowest."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Protocol

from derivations.algebra.calculus import gradient
from derivations.algebra.curvature import curvature_along, varying_terms
from derivations.algebra.proving.parts import restated
from derivations.algebra.proving.prover import found_proof
from derivations.algebra.sums import matrix_form, products_as_norms
from derivations.algebra.words import expand, tidy, transposed
from derivations.kernel import convexity, laws, rules
from derivations.kernel.signs import Signs
from derivations.kernel.theorem import Rejected, Theorem
from derivations.terms import nodes as e
from derivations.terms.propositions import Proposition, Relation, Statement, against_zero
from derivations.terms.traversal import rebuild, substitute, walk

Others = Mapping[e.Symbol, e.Symbol]
RELATIONS: dict[Signs, Relation] = {
    Signs({1}): ">",
    Signs({0, 1}): "≥",
    Signs({-1}): "<",
    Signs({-1, 0}): "≤",
}
WEAK: dict[int, Relation] = {1: "≥", -1: "≤"}


class Setting(Protocol):
    @property
    def givens(self) -> Sequence[Proposition]: ...

    @property
    def slopes(self) -> Mapping[e.Apply, e.Symbol]:
        """For some sign(u), the subgradient of |u| that stands in its place."""


def as_totals(expr: e.Expr) -> e.Expr:
    """vᵀ(v ⊙ w) as the total of v² ⊙ w, which shows its sign."""
    match expr.arg if isinstance(expr, e.Trace) else expr:
        case e.Mul((*start, e.Hadamard() | e.ElementDiv() as last)) if expr.is_scalar:
            if not any(factor.is_scalar for factor in start):
                return e.Total(tidy(e.Hadamard((e.product(transposed(tuple(start))), last))))
    return rebuild(expr, as_totals) if expr.is_scalar else expr


def signed(setting: Setting, expr: e.Expr, sense: int) -> Theorem | None:
    """Prove expr ≥ 0, or for sense −1 expr ≤ 0, by its form or from the givens. Strictly, where it can."""
    for signs in Signs({sense}), Signs({sense, 0}):
        with suppress(Rejected):
            return rules.by_signs(against_zero(expr, RELATIONS[signs]), _sign_facts(setting))
    if not setting.givens and not all(x.is_scalar for x in walk(expr)):
        return None
    found = found_proof(against_zero(expr, WEAK[sense]), setting.givens)
    return found.theorem if found else None


def _sign_facts(setting: Setting) -> list[Theorem]:
    return [rules.assume(x) for x in setting.givens if isinstance(x, Statement) and x.relation != "="]


def tangent_bounds(setting: Setting, body: e.Expr, others: Others, sense: int) -> list[Theorem] | None:
    """Bound each term by its tangent. None unless the body is convex, or for sense −1 concave.

    A term is convex by the rules of composition. The terms that are not must be so together, by their
    second derivative.
    """
    # The signs of Σᵢⱼ Aᵢⱼ(fᵢ − fⱼ)² show only as it was typed.
    for form in dict.fromkeys([matrix_form(body), body]):
        if (found := _bounds(setting, form, others, sense)) is not None:
            return found
    return None


def _as_fraction(scalar: e.Expr) -> e.Expr:
    """(1/σ)·‖r‖² as ‖r‖²/σ, which the kernel has a rule for."""
    match scalar:
        case e.Mul((e.Div(one, below), *above)) if e.constant(one) == 1:
            return e.product(above) / below
    return scalar


def _bounds(setting: Setting, body: e.Expr, others: Others, sense: int) -> list[Theorem] | None:
    slopes = {kink.arg: slope for kink, slope in setting.slopes.items()}
    terms = [c * _as_fraction(part) for c, part in varying_terms(body, *others)] if body.is_scalar else [body]
    bounds, rest = [], []
    for term in terms:
        try:
            bounds.append(convexity.tangent(term, others, sense, slopes, _sign_facts(setting)))
        except Rejected:
            rest.append(term)
    if not rest or not body.is_scalar:
        return None if rest else bounds
    smooth = e.Add(tuple(rest))
    steps = {
        x: e.Symbol(f"step {x.name}", x.shape, frozenset(["symmetric"] if x.is_symmetric else []))
        for x in others
    }
    if known := signed(setting, as_totals(curvature_along(smooth, steps)), sense):
        with suppress(Rejected):
            curved = restated(against_zero(laws.curvature(smooth, steps), WEAK[sense]), known)
            return [*bounds, laws.above_tangent(smooth, steps, curved, others)]
    return None


def log_tangent_bound(setting: Setting, body: e.Expr, x: e.Symbol, other: e.Symbol, sense: int) -> Theorem:
    """The tangent bound in log x, in which a log-likelihood is concave when x is its variance."""
    if x.is_scalar and x.is_positive:
        rate = expand(x * gradient(matrix_form(body), x), around=x)
        if known := signed(setting, products_as_norms(expand(x * gradient(rate, x), around=x)), sense):
            curved = restated(against_zero(laws.log_curvature(body, x), WEAK[sense]), known)
            return laws.above_log_tangent(body, x, other, curved)
    raise Rejected("it is not convex in the logarithm")


def slope_of(setting: Setting, body: e.Expr, x: e.Symbol) -> e.Expr:
    return substitute(gradient(matrix_form(body), x), setting.slopes)


def all_together(bounds: Sequence[Theorem], shape: e.Shape) -> Theorem:
    """Add inequalities up: the sum of their differences is not negative."""
    total = e.Add((e.Zero(shape), *(bound.statement.difference for bound in bounds)))
    return rules.by_signs(against_zero(total, "≥"), bounds)
