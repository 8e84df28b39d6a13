"""Newton's method, the rate of gradient descent, and stochastic gradients, on least squares."""

from derivations.algebra.calculus import gradient
from derivations.algebra.jacobians import jacobian
from derivations.algebra.sums import matrix_form
from derivations.algebra.words import expand, tidy
from derivations.deriving.script import Script
from derivations.deriving.stages.curvature import second_derivative
from derivations.deriving.stages.stationary import set_to_zero
from derivations.deriving.standards.model import LinearModel, slope_of
from derivations.steps import Formulas
from derivations.terms import nodes as e
from derivations.terms.propositions import Statement
from derivations.terms.traversal import substitute, unfold


def _cost(s: Script, m: LinearModel) -> tuple[e.Named, e.Expr]:
    J = m.objective(m.scaled(e.Norm(2, m.X * m.theta - m.y) ** 2), m.theta)
    s.section("Gradient")
    return J, slope_of(s, J, m.theta, J.body)


def newton(s: Script) -> Formulas:
    m = LinearModel(s, "1/2n")
    m.introduce()
    J, slope = _cost(s, m)
    hessian = second_derivative(s, J, m.theta, slope)
    assert hessian is not None

    s.section("One step from anywhere")
    first = e.Derivative(J, m.theta)
    second = e.Derivative(first, m.theta)
    following = s.define(
        e.Named(s.name(f"{m.theta.name}_new"), m.theta - e.Inverse(second) * first), "Newton's step"
    )
    step = s.then(
        substitute(following.body, {second: hessian, first: slope}), "substitute both derivatives", minor=True
    )
    s.then(tidy(step), "the scale cancels", minor=True)
    s.then(expand(step), "multiply out; the starting point cancels")
    s.say(
        "This is the solution of the normal equation. It does not depend on where the step began, so "
        "one step is enough."
    )
    return m.unwritten(J.body, m.theta)


def descent_rate(s: Script) -> Formulas:
    m = LinearModel(s, "1/2n")
    rate = s.symbol("alpha eta", traits=["positive"])
    m.introduce(rate)
    J, slope = _cost(s, m)
    s.section("The point to reach")
    best = set_to_zero(s, slope, m.theta).solution
    assert best is not None
    there = substitute(slope, {m.theta: best})

    s.section("The error after one step")
    following = s.define(
        e.Named(s.name(f"{m.theta.name}_new"), m.descend(slope, rate)), "one step of gradient descent"
    )
    error = m.theta - best
    s.equal(following - best, error - tidy(rate * slope), "by the definition above")
    s.then(
        error - tidy(rate * slope) + tidy(rate * there),
        "add the gradient at the solution, which is zero",
        minor=True,
    )
    hessian = jacobian(slope, m.theta)
    s.then(error - tidy(rate * hessian * error), "the targets cancel", minor=True)
    s.then(e.Mul((jacobian(following.body, m.theta), error)), "take out the common factor")

    s.section("The largest learning rate")
    mu, largest = s.symbol("mu nu"), s.symbol(f"{s.name('mu')}_max")
    s.argue(
        "The matrix {0} is symmetric with positive eigenvalues. Along an eigenvector with the "
        "eigenvalue {1}, each step multiplies the error by {2}. The error dies out from every start "
        "exactly when all these factors are less than one in size, which is when {3}, where {4} is "
        "the largest eigenvalue.",
        hessian,
        mu,
        e.number(1) - rate * mu,
        Statement(rate, "<", 2 / largest),
        largest,
    )
    return m.unwritten(J.body, m.theta)


def sgd(s: Script) -> Formulas:
    m = LinearModel(s, "1/2n")
    m.introduce(rows=True)
    error = m.prediction - m.y_i
    own = s.define(
        e.Named(s.name("L", "F"), tidy(m.size * m.scale * error**2), (m.theta,), m.i),
        "the loss of one sample",
    )
    J = m.objective(1 / m.size * e.Sum(m.i, own), m.theta)

    s.section("The gradient of one sample")
    sampled = e.Derivative(own, m.theta)
    slope = s.equal(sampled, gradient(own.body, m.theta), "chain rule")

    s.section("Its average")
    s.say("Draw {0} at random, with the same chance for every sample.", m.letter(m.i))
    mean = s.define(
        e.Named("expectation", 1 / m.size * e.Sum(m.i, sampled), (sampled,)), "definition of the expectation"
    )
    s.then(e.Derivative(J.body, m.theta), "linearity", minor=True)
    s.then(e.Derivative(J, m.theta), "by the definition above")
    summed = s.then(
        tidy(substitute(mean.body, {sampled: slope})), "substitute the gradient of one sample", minor=True
    )
    s.then(tidy(matrix_form(summed)), "a weighted sum of rows is a matrix product")
    s.say(
        "So a sampled gradient is unbiased: on average it is the full gradient. The mean over a batch"
        " of samples is unbiased too."
    )
    return m.unwritten(tidy(unfold(J.body)), m.theta)
