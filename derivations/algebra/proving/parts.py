"""Claims that the normal form and the signs of their parts show, with no search."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product

from derivations.algebra.proving.spelling import total
from derivations.kernel import laws, rules
from derivations.kernel.signs import POSITIVE, entry_signs
from derivations.kernel.theorem import Rejected, Theorem, require
from derivations.terms import nodes as e
from derivations.terms.propositions import Proposition, Statement, against_zero
from derivations.terms.traversal import free_indices, substitute, walk


def by_parts(claim: Statement, givens: Sequence[Proposition]) -> Theorem:
    """Prove the claim by the normal form and the signs of its parts, or raise `Rejected`."""
    bounds = [x for x in givens if isinstance(x, Statement) and x.relation != "="]
    has_moments = any(isinstance(x, e.Expectation | e.Covariance) for x in walk(*claim.expressions))
    distributions = [rules.assume(x) for x in givens if has_moments and not isinstance(x, Statement)]
    theorem = _equation(claim, bounds, distributions) if claim.relation == "=" else _inequality(claim, bounds)
    require(theorem.establishes(claim, givens), "it needs a condition of its own")
    return theorem


def restated(claim: Statement, known: Theorem, premises: Sequence[Theorem] = ()) -> Theorem:
    """a ≥ b from a known c ≥ d, where a − b and c − d have one normal form once the premises are used."""
    same = rules.combine(Statement(claim.difference, "=", known.statement.difference), premises)
    return rules.restate(claim, known, same)


def _equation(claim: Statement, bounds: Sequence[Statement], distributions: Sequence[Theorem]) -> Theorem:
    """By the normal form, once each |a| whose sign the bounds tell is replaced by ±a."""
    if not bounds:
        return rules.combine(claim, distributions)
    links, rest = list[Theorem](), claim.difference
    for part in walk(rest):
        is_magnitude = isinstance(part, e.Apply) and part.function == "abs" and part.is_scalar
        if is_magnitude and (known := _magnitude(part, bounds)):
            hole = e.Symbol("□")
            links.append(rules.congruence(known, substitute(rest, {part: hole}), hole))
            rest = links[-1].statement.right
    return rules.combine(claim, [*links, *distributions])


def _magnitude(size: e.Expr, bounds: Sequence[Statement]) -> Theorem | None:
    """|a/b| = ±a/b, where a bound is about a, and b is positive."""
    (value,) = size.children
    above, below = value.children if isinstance(value, e.Div) else (value, e.number(1))
    for bound, (top, signed) in product(bounds, ((above, value), (-above, -value))):
        with suppress(Rejected):
            sign = restated(against_zero(top, "≥"), rules.assume(bound))
            quotient = rules.by_signs(against_zero(top / below, "≥"), [sign, *_signs_in(below, bounds)])
            return laws.equal_roots(
                rules.by_signs(against_zero(size, "≥")),
                restated(against_zero(signed, "≥"), quotient),
                rules.combine(Statement(e.Mul((size, size)), "=", e.Mul((signed, signed)))),
            )
    return None


def _inequality(claim: Statement, bounds: Sequence[Statement]) -> Theorem:
    rest = _without_pairs(claim.difference)
    facts = list(_signs_in(rest, bounds))
    if rest is claim.difference:
        return rules.by_signs(claim, facts)
    sign = rules.by_signs(against_zero(rest, claim.bound.relation), facts)
    return restated(claim, sign)


def _terms(expr: e.Expr, is_negated: bool = False) -> Iterator[e.Expr]:
    if isinstance(expr, e.Add | e.Neg):
        for part in expr.children:
            yield from _terms(part, is_negated != isinstance(expr, e.Neg))
    else:
        yield -expr if is_negated else expr


def _without_pairs(expr: e.Expr) -> e.Expr:
    """Cancel opposite terms: a + b − a is b."""
    terms, kept = list(_terms(expr)), list[e.Expr]()
    for term in terms:
        opposite = next(_terms(-term))
        if opposite in kept:
            kept.remove(opposite)
        else:
            kept.append(term)
    return expr if kept == terms else total(kept, expr.shape)


def _signs_in(expr: e.Expr, bounds: Sequence[Statement]) -> Iterator[Theorem]:
    """What the givens and the normal form say of the parts whose signs are not plain."""
    for part in (x for x in walk(expr) if entry_signs(x) != POSITIVE):
        for given in bounds:
            with suppress(Rejected):
                theorem, old, new = rules.assume(given), free_indices(given.difference), free_indices(part)
                if len(old) == len(new) == 1 and old != new:
                    theorem = rules.instance(theorem, *old, *new)
                if theorem.statement.difference == part:
                    yield theorem
        match part:
            case e.Add((whole, e.Neg(e.Div(above, below)))) if part.is_scalar:  # 1 − eˣ/(1 + eˣ)
                with suppress(Rejected):
                    top = rules.positive(whole * below - above)
                    fraction = rules.by_signs(against_zero(top.statement.left / below, ">"), [top])
                    yield restated(against_zero(part, ">"), fraction)
