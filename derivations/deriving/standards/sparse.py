"""The lasso, the elastic net, and forward stagewise regression."""

from derivations.algebra.calculus import gradient
from derivations.algebra.proving.facts import inside
from derivations.algebra.sums import norms_as_products, products_as_norms
from derivations.algebra.words import expand, tidy
from derivations.deriving.script import Script
from derivations.deriving.stages.stationary import subgradient_condition
from derivations.deriving.standards.coordinates import coordinate_descent
from derivations.deriving.standards.model import (
    ONE,
    ZERO,
    LinearModel,
    computing,
    equation,
    shown,
    slope_of,
    squared,
)
from derivations.kernel import rules
from derivations.steps import Declaration, Formulas
from derivations.terms import nodes as e
from derivations.terms.propositions import Statement, against_zero
from derivations.terms.traversal import substitute, symbols


def lasso(s: Script) -> Formulas:
    m = LinearModel(s, "1/2n")
    penalty = s.symbol("lambda alpha", traits=["positive"])
    m.introduce(penalty)
    loss = m.scaled(m.squares)
    J = m.objective(loss + penalty * e.Norm(1, m.theta), m.theta)

    s.section("The optimality conditions")
    s.say("Where no coefficient is zero, the objective has a gradient.")
    condition = subgradient_condition(s, slope_of(s, J, m.theta, J.body), m.theta)
    (signs,) = set(symbols(condition)) - set(symbols(J))
    pull = tidy(-e.Entry(gradient(loss, m.theta), m.j))
    s.say(
        "This asks that {0} be {1} times the sign of {2} where that is not zero, and at most {1} in size"
        " where it is.",
        pull,
        penalty,
        e.Entry(m.theta, m.j),
    )
    _enough_for_a_minimum(s, m, J, penalty, signs)
    update = coordinate_descent(s, m, penalty)

    s.section("Budget and penalty")
    best = e.Symbol(s.name(f"{m.theta.name}_hat"), m.theta.shape)
    s.argue(
        "Let {0} minimise {1}, and call {2} the budget. Coefficients within that budget pay no more "
        "penalty than {0}, so if they also had a smaller loss they would beat it. Thus {0} has the "
        "least loss within its budget. A larger penalty never gives a larger budget: the two act in "
        "opposite directions.",
        best,
        J,
        e.Norm(1, best),
    )
    return computing(m.unwritten(J.body, m.theta), coordinate_update=update)


def _enough_for_a_minimum(s: Script, m: LinearModel, J: e.Named, penalty: e.Symbol, signs: e.Symbol) -> None:
    """Continue from the subgradient condition."""
    stationary, other = s.premise, s.symbol("u v", m.d)
    sign, entry, step = e.Entry(signs, m.j), e.Entry(other, m.j), other - m.theta
    aligned = equation(signs.T * m.theta, e.Norm(1, m.theta))
    bounds = against_zero(ONE + sign, "≥"), against_zero(ONE - sign, "≥")
    s.say("Take any {0}. The subgradient is such that {1}.", Declaration(other), s.listed([aligned, *bounds]))
    rise, lengths = m.scaled(squared(m.X * step)), penalty * (e.Norm(1, other) - e.Norm(1, m.theta))
    linear = tidy(2 * m.scale) * step.T * m.X.T * m.residual
    opened = s.equal(substitute(J, {m.theta: other}) - J, rise - linear + lengths, "multiply out")
    used = rise - penalty * step.T * signs + lengths
    s.record(
        rules.combine(equation(opened, used), [inside(stationary, lambda x: step.T * x)]),
        "by the condition",
        continues=True,
    )
    gap = equation(used, rise + penalty * (e.Norm(1, other) - signs.T * other))
    s.record(
        rules.combine(gap, [inside(rules.assume(aligned), lambda x: penalty * x)]),
        "by the subgradient",
        continues=True,
    )
    slack = e.Apply("abs", entry) - entry, e.Apply("abs", entry) + entry
    parts = e.Add(tuple(bound.left * each for bound, each in zip(bounds, slack, strict=True)))
    total = s.then(rise + penalty / 2 * e.Sum(m.j, parts), "regroup")
    facts = [*map(rules.assume, bounds), *(shown(against_zero(each, "≥")) for each in slack)]
    s.record(rules.by_signs(against_zero(total, "≥"), facts), "no term is negative", continues=True)
    s.say("So a point that meets the condition is a global minimum.")


def stagewise(s: Script) -> Formulas:
    m = LinearModel(s, "1")
    step = s.symbol("epsilon delta")
    m.introduce(step)
    unit, column = e.Entry(e.Identity(m.d), None, m.j), e.Entry(m.X, None, m.j)
    s.say(
        "One step adds {0}, of either sign, to coefficient {1}. Write {2} for that unit vector and "
        "{3} for that column of {4}.",
        step,
        m.letter(m.j),
        unit,
        column,
        m.X,
    )
    r = s.define(e.Named(s.name("r", "u"), m.residual), "the residual before the step")
    J = m.objective(m.scaled(m.squares), m.theta)

    s.section("The change in one step")
    moved = substitute(J, {m.theta: m.theta + step * unit})
    assert isinstance(moved, e.Named)
    s.chain(moved - J)
    s.then(moved.body - J.body, "by the definition above", minor=True)
    shifted = tidy(r + expand(substitute(m.residual, {m.theta: m.theta + step * unit}) - m.residual))
    change = s.then(
        substitute(J.body, {m.residual: shifted}) - substitute(J.body, {m.residual: r}),
        "the step subtracts a multiple of one column",
    )
    s.then(norms_as_products(change), "a squared norm is an inner product", minor=True)
    s.then(products_as_norms(expand(change)), "multiply out; the old sum of squares cancels")
    s.argue(
        "When the columns have the same length, the last term is the same for all of them. The best "
        "step then takes the column with the largest {0}, in the direction of that product's sign, "
        "and it helps while {0} exceeds {1}.",
        e.Apply("abs", r.T * column),
        e.number(1) / 2 * e.Apply("abs", step) * e.Norm(2, column) ** 2,
    )
    return m.unwritten(J.body, m.theta)


def elastic_net(s: Script) -> Formulas:
    m = LinearModel(s, "1/2n")
    penalty, share = s.symbol("lambda kappa", traits=["positive"]), s.symbol("alpha rho", traits=["positive"])
    m.introduce(penalty, share)
    s.suppose("Assume {0}: this share of the penalty goes to the 1-norm.", Statement(share, "<", ONE))
    s.givens.clear()  # only the sign of the curvature needs it
    kink, ridge = penalty * share, penalty * (ONE - share)
    J = m.objective(m.scaled(m.squares) + kink * e.Norm(1, m.theta) + ridge / 2 * squared(m.theta), m.theta)
    update = coordinate_descent(s, m, kink, ridge, Statement(ONE - share, ">", ZERO))
    return computing(m.unwritten(J.body, m.theta), coordinate_update=update)
