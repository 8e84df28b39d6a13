"""Ordinary least squares: its gradient, its normal equation, and the identities behind them."""

from derivations.algebra.calculus import gradient, partial
from derivations.algebra.sums import by_components, matrix_form, products_as_norms, stacked
from derivations.algebra.words import tidy
from derivations.deriving.script import Script
from derivations.deriving.stages.differentiate import differentiate, multiply_out
from derivations.deriving.standards.model import ZERO, LinearModel, solved, squared
from derivations.steps import Formulas
from derivations.terms import nodes as e
from derivations.terms.propositions import Statement
from derivations.terms.traversal import substitute


def mse_gradient(s: Script) -> Formulas:
    m = LinearModel(s, "1/2n")
    m.introduce(rows=True)
    s.say("The cost adds up the squared errors of the predictions.")
    error = m.prediction - m.y_i
    J = m.objective(m.scaled(e.Sum(m.i, error**2)), m.theta)

    s.section("One partial derivative")
    theta_j = e.Entry(m.theta, m.j)
    s.chain(e.Derivative(J, theta_j))
    s.then(partial(J.body, theta_j, lambda part: part == error**2), "differentiate term by term", minor=True)
    outer = s.then(partial(J.body, theta_j, lambda part: part == error), "chain rule", minor=True)
    spelt = e.Derivative(by_components(error, e.Index(s.name("k", "l"), m.d)), theta_j)
    s.then(
        substitute(outer, {e.Derivative(error, theta_j): spelt}), "write out the inner product", minor=True
    )
    slope = s.then(partial(J.body, theta_j), "only one term holds this coefficient")

    s.section("All of them at once")
    summed = s.equal(e.Derivative(J, m.theta), gradient(J.body, m.theta), "stack the partial derivatives")
    whole = s.then(tidy(matrix_form(summed)), "a weighted sum of rows is a matrix product")

    s.section("The update rule")
    rate = s.symbol("alpha eta", traits=["positive"])
    s.say(
        "Step against the gradient, with a learning rate {0}. All coefficients move together.",
        Statement(rate, ">", e.number(0)),
    )
    s.assume(theta_j, m.descend(slope, rate, theta_j), "one coefficient", "←")
    s.assume(m.theta, m.descend(whole, rate), "all coefficients", "←")
    return m.unwritten(J.body, m.theta)


def normal_equation(s: Script) -> Formulas:
    m = LinearModel(s, "1")
    m.introduce()
    s.section("Expand the objective")
    J = m.objective(m.scaled(m.squares), m.theta)
    expanded = multiply_out(s, J.body)
    s.section("Gradient")
    formulas = solved(s, J, m.theta, differentiate(s, J, m.theta, expanded))

    s.section("When the inverse exists")
    v = s.symbol("v u", m.d)
    s.declare(v)
    s.assume(m.gram * v, e.Zero(v.shape), "a vector in the null space")
    s.rearrange(squared(m.X * v), ZERO, "take the inner product with it", v.T)
    s.say(
        "So {0} has the null space of {1}, and is invertible exactly when {1} has full column rank.",
        m.gram,
        m.X,
    )
    return formulas


def sum_to_matrix(s: Script) -> Formulas:
    m = LinearModel(s, "1")
    m.introduce(rows=True)
    h = s.define(e.Named(s.name("h", "f"), m.prediction, (m.x_i,)), "the prediction for one sample")

    s.section("The errors form one vector")
    errors = tidy(stacked(h - m.y_i, m.i))
    s.equal(e.Entry(errors, m.i), tidy(e.Entry(errors, m.i)), "each entry of a product takes one row")
    s.then(h - m.y_i, "this is the prediction")

    s.section("Their squares add up to an inner product")
    total = m.scaled(e.Sum(m.i, (h - m.y_i) ** 2))
    s.equal(total, substitute(total, {h - m.y_i: e.Entry(errors, m.i)}), "as shown above")
    product = s.then(tidy(matrix_form(total)), "definition of the inner product")
    s.then(products_as_norms(product), "an inner product is a squared norm")
    return m.unwritten(product, m.theta)


def linear_form(s: Script) -> Formulas:
    m = LinearModel(s, "1")
    m.introduce()
    constant = m.X.T * m.y
    c = s.define(e.Named(s.name("c", "b"), constant), "a constant vector")
    f = m.objective(m.theta.T * m.X.T * m.y, m.theta, names="f g")
    short = s.then(m.theta.T * c, "by the definition above")
    k = e.Index(s.name("k", "l"), m.d)
    summed = s.then(by_components(short, k), "write out the inner product")

    s.section("One component")
    theta_j = e.Entry(m.theta, m.j)
    s.chain(e.Derivative(f, theta_j))
    s.then(
        partial(summed, theta_j, lambda part: part == e.Entry(m.theta, k)),
        "differentiate term by term",
        minor=True,
    )
    s.then(partial(short, theta_j), "only one term holds this coefficient")

    s.section("All of them at once")
    s.equal(e.Derivative(f, m.theta), gradient(short, m.theta), "stack the partial derivatives")
    s.then(gradient(f.body, m.theta), "by the definition above")
    return m.unwritten(f.body, m.theta)
