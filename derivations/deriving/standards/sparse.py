"""The lasso, and forward stagewise regression."""

from derivations.algebra.calculus import gradient
from derivations.algebra.sums import norms_as_products, products_as_norms
from derivations.algebra.words import expand, tidy
from derivations.deriving.script import Script
from derivations.deriving.stages.differentiate import differentiate
from derivations.deriving.stages.stationary import isolate, linear_system, subgradient_condition
from derivations.deriving.standards.model import LinearModel
from derivations.steps import Formulas
from derivations.terms import nodes as e
from derivations.terms.traversal import substitute

ZERO = e.number(0)


def lasso(s: Script) -> Formulas:
    m = LinearModel(s, "1/2n")
    penalty = s.symbol("lambda alpha", traits=["positive"])
    m.introduce(penalty)
    loss = m.scaled(m.squares)
    J = m.objective(loss + penalty * e.Norm(1, m.theta), m.theta)

    s.section("The optimality conditions")
    s.say("Where no coefficient is zero, the objective has a gradient.")
    subgradient_condition(s, differentiate(s, J, m.theta, J.body), m.theta)
    pull = tidy(-e.Entry(gradient(loss, m.theta), m.j))
    s.argue(
        "The objective is convex, so this condition is also enough for a minimum. It asks that {0} be"
        " {1} times the sign of {2} where that is not zero, and at most {1} in size where it is.",
        pull,
        penalty,
        e.Entry(m.theta, m.j),
    )
    _soft_threshold(s, m, penalty)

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
    return m.unwritten(J.body, m.theta)


def _soft_threshold(s: Script, m: LinearModel, penalty: e.Symbol) -> None:
    s.section("One coefficient at a time")
    t, z, r = s.symbol("t u"), s.symbol("z c", m.n), s.symbol("r u", m.n)
    s.declare(t, z, r)
    s.say(
        "Call one coefficient {0}, its column {1}, and what the other columns leave unexplained {2}.", t, z, r
    )
    loss = m.scaled(e.Norm(2, r - t * z) ** 2)
    for names, side, sentence in (
        ("f F", loss + penalty * t, "For a positive coefficient, the part of the objective that varies is:"),
        ("g G", loss - penalty * t, "For a negative one, the penalty changes sign:"),
    ):
        s.say(sentence)
        f = m.objective(side, t, names=names)
        slope = s.equal(e.Derivative(f, t), expand(gradient(side, t)), "differentiate and multiply out")
        s.assume(slope, ZERO, "set the derivative to zero")
        system = linear_system(s, slope, t)
        isolate(s, system)
    correlation = tidy(substitute(system.right, {penalty: ZERO}))
    threshold = tidy(system.right - correlation)
    s.argue(
        "Each answer counts only if it has the sign that was supposed. When {0} is at most {1}, "
        "neither has, and the minimum is at the kink, zero. One rule covers the three cases.",
        e.Apply("abs", correlation),
        threshold,
    )
    excess = e.Apply("abs", correlation) - threshold
    kept = e.Named("max", (excess + e.Apply("abs", excess)) / 2, (excess, ZERO))
    s.assume(t, e.Apply("sign", correlation) * kept / system.pairs[0][0], "the soft threshold", "←")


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
