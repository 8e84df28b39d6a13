"""Coordinate descent: one coefficient under a 1-norm, and the soft threshold that is best for it."""

from derivations.algebra.proving.facts import inside
from derivations.algebra.words import tidy
from derivations.deriving.script import Script
from derivations.deriving.standards.model import ONE, ZERO, LinearModel, equation, shown, squared
from derivations.kernel import rules
from derivations.terms import nodes as e
from derivations.terms.functions import maximum
from derivations.terms.propositions import Statement, against_zero
from derivations.terms.traversal import substitute


def coordinate_descent(
    s: Script, m: LinearModel, kink: e.Expr, ridge: e.Expr | None = None, *givens: Statement
) -> e.Expr:
    """The best value of one coefficient t, where the penalty is kink·|t| + ridge·t²/2."""
    s.section("One coefficient at a time")
    t, z, r = s.symbol("t u"), s.symbol("z v", m.n), s.symbol("r u", m.n)
    s.declare(t, z, r)
    s.say(
        "Call one coefficient {0}, its column {1}, and what the other columns leave unexplained {2}.", t, z, r
    )
    if not ridge:
        givens = (against_zero(squared(z), ">"),)
        s.suppose("Assume {0}: the column is not zero.", *givens)
        s.givens.clear()  # only the sign of the curvature needs it
    size, factor = e.Apply("abs", t), tidy(2 * m.scale)
    h = s.define(e.Named(s.name("h", "a"), squared(z) + tidy(ridge / factor) if ridge else squared(z)))
    with s.case(*givens):
        sign = rules.by_signs(against_zero(h.body, ">"), list(map(rules.assume, givens)))
        s.record(sign, "positive, by the signs of its parts", continues=True)
    c = s.define(e.Named(s.name("c", "b"), z.T * r))
    gamma = s.define(e.Named(s.name("gamma", "tau"), tidy(kink / factor)))
    own = m.scaled(squared(r - t * z)) + kink * size
    m.objective(own + ridge / 2 * t**2 if ridge else own, t, names="f F")
    varying = h / 2 * t**2 - c * t + gamma * size
    s.then((varying if factor == ONE else factor * varying) + m.scaled(squared(r)), "multiply out")

    with s.lemma():  # the signs that it needs were just shown
        _three_cases(s, t, h.name, c.name, gamma.name)
    s.section("The update rule")
    update = e.Apply("sign", c.body) * maximum(e.Apply("abs", c.body) - gamma.body, ZERO) / h.body
    s.say("The soft threshold covers the three cases.")
    s.assume(t, update, "coordinate descent", "←")
    return update


def _three_cases(s: Script, t: e.Symbol, *names: str) -> None:
    """They hold for any such numbers, so they are proved of symbols that stand for those."""
    s.section("The soft threshold")
    positive: frozenset[e.Trait] = frozenset(["positive"])
    a, c, gamma = e.Symbol(names[0], traits=positive), e.Symbol(names[1]), e.Symbol(names[2], traits=positive)
    size = e.Apply("abs", t)
    g = s.define(e.Named(s.name("g", "G"), a / 2 * t**2 - c * t + gamma * size, (t,)), "the part that varies")
    slack = [shown(against_zero(x, "≥")) for x in (size - t, size + t)]
    cases = Statement(c, ">", gamma), Statement(c, "<", -gamma)
    for k, case, excess, fact in zip("12", cases, (c - gamma, c + gamma), slack, strict=True):
        best = e.Named(s.name(f"{t.name}_hat_{k}"), excess / a)
        own, signed = (t, best) if case.relation == ">" else (-t, -best)
        slope = a * t - c + gamma if own == t else a * t - c - gamma
        s.say(
            "If {0}, the derivative to the {2} of the kink is {1}:",
            case,
            slope,
            s.words("right" if own == t else "left"),
        )
        s.define(best, "its zero")
        gap = a / 2 * (t - best) ** 2 + gamma * fact.statement.left
        unsigned = inside(shown(equation(e.Apply("abs", best), signed), case), lambda x: -(gamma * x))
        with s.case(case):
            s.record(
                rules.combine(equation(g - substitute(g, {t: best}), gap), [unsigned]), "complete the square"
            )
        s.record(rules.by_signs(against_zero(gap, "≥"), [fact]), "no term is negative", continues=True)
    between = against_zero(gamma + c, "≥"), against_zero(gamma - c, "≥")
    s.say("If {0}, the best point is the kink:", s.listed(between))
    halves = (side.left / 2 * fact.statement.left for side, fact in zip(between, slack, strict=True))
    gap = s.equal(g - substitute(g, {t: ZERO}), e.Add((a / 2 * t**2, *halves)), "regroup")
    with s.case(*between):
        facts = [*slack, *map(rules.assume, between)]
        s.record(rules.by_signs(against_zero(gap, "≥"), facts), "no term is negative", continues=True)
