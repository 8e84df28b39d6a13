"""Logistic and Poisson regression, through to iteratively reweighted least squares."""

from typing import NamedTuple

from derivations.algebra.logistic import with_sigmoids
from derivations.algebra.sums import matrix_form
from derivations.algebra.words import tidy
from derivations.deriving.script import Script
from derivations.deriving.standards.model import ONE, LinearModel, computing, log_gap
from derivations.kernel import rules
from derivations.steps import Declaration, Formulas
from derivations.terms import nodes as e
from derivations.terms.propositions import Statement, against_zero
from derivations.terms.traversal import substitute, unfold


class Family(NamedTuple):
    """One sample's part in a generalised linear model, as functions of the coefficients."""

    cumulant: e.Expr  # the log-likelihood is the target times the prediction, less this
    means: e.Named
    variances: e.Expr
    weights: tuple[
        e.Expr, ...
    ]  # the mean, and for a binary target its complement: the variance is their product


def logistic(s: Script) -> Formulas:
    m = LinearModel(s, "1")
    m.introduce(rows=True)
    ones, all_grown, grown = e.Ones((m.n, 1)), e.Apply("exp", m.X * m.theta), e.Apply("exp", m.prediction)
    p = e.Named(s.name("p", "mu"), e.ElementDiv(all_grown, ones + all_grown))
    p_i = e.Named(p.name, grown / (ONE + grown), index=m.i)
    s.say(
        "Each target is one with the probability {0}, and otherwise zero. These probabilities form {1}.",
        p_i,
        Declaration(e.Symbol(p.name, p.shape)),
    )
    s.define(p_i, "the logistic function")
    s.then(ONE / (ONE + e.Apply("exp", -m.prediction)), "divide above and below")
    # A nameless definition is written as 1 − p, and means the positive formula just proved equal to it.
    q_i = e.Named("", s.equal(ONE - p_i, ONE / (ONE + grown), "over a common denominator"), (ONE - p_i,))
    q = e.Named("", e.ElementDiv(ones, ones + all_grown), (ones - p,))

    s.section("The log-likelihood")
    log_p, log_q, cumulant = (e.Apply("log", x) for x in (p_i, q_i, ONE + grown))
    ell = m.objective(e.Sum(m.i, m.y_i * log_p + (ONE - m.y_i) * log_q), m.theta, names="ell l")
    s.then(e.Sum(m.i, m.y_i * e.Apply("log", p_i / q_i) + log_q), "regroup", minor=True)
    return _fit(s, m, ell.name, Family(cumulant, p, e.Hadamard((p, q)), (p_i, q_i)))


def poisson(s: Script) -> Formulas:
    m = LinearModel(s, "1")
    m.introduce(rows=True)
    mu = e.Named(s.name("mu", "nu"), e.Apply("exp", m.X * m.theta))
    grown = e.Apply("exp", m.prediction)
    mu_i = e.Named(mu.name, grown, index=m.i)
    s.say(
        "Each target is a Poisson count with the mean {0}. These means form {1}.",
        mu_i,
        Declaration(e.Symbol(mu.name, mu.shape)),
    )
    s.define(mu_i, "the logarithmic link")

    s.section("The log-likelihood")
    s.say("Leave out the factorials of the counts, which do not depend on {0}.", m.theta)
    ell = m.objective(e.Sum(m.i, m.y_i * e.Apply("log", mu_i) - mu_i), m.theta, names="ell l")
    return _fit(s, m, ell.name, Family(grown, mu, mu, (mu_i,)))


def _fit(s: Script, m: LinearModel, name: str, family: Family) -> Formulas:
    """Continue from the log-likelihood's definition."""
    X, x, theta, means = m.X, m.x_i, m.theta, family.means
    ell = e.Named(
        name, s.then(e.Sum(m.i, m.y_i * m.prediction - family.cumulant), "log undoes exp"), (theta,)
    )

    s.section("Gradient")
    first, mean = e.Derivative(ell, theta), family.weights[0]
    s.equal(e.Derivative(family.cumulant, theta), mean * x, "chain rule")
    s.equal(first, e.Sum(m.i, (m.y_i - mean) * x), "differentiate term by term")
    slope = s.then(X.T * (m.y - means), "a weighted sum of rows is a matrix product")

    s.section("Curvature")
    W = s.define(e.Named(s.name("W", "D"), e.Diag(family.variances)), "the variances of the targets")
    change = s.equal(e.Derivative(mean, theta), e.Mul((*family.weights, x)), "chain rule")
    s.equal(e.Derivative(first, theta), -e.Sum(m.i, change * e.Entry(X, m.i)), "differentiate again")
    information = X.T * W * X
    hessian = s.then(-information, "write the sums as matrix products")
    _below_its_tangent(s, m, ell, slope, family)

    s.section("Iteratively reweighted least squares")
    z = s.define(e.Named(s.name("z", "u"), X * theta + e.Inverse(W) * (m.y - means)), "the working response")
    inverse = e.Inverse(information)
    step = s.define(e.Named(s.name(f"{theta.name}_new"), theta + inverse * slope), "Newton's step")
    s.then(inverse * (information * theta + slope), "take out the inverse", minor=True)
    s.then(inverse * X.T * W * z, "by the definition above")
    s.say("This is weighted least squares of {0} on {1}. Repeat it, with new weights each time.", z, X)
    objective, slope, hessian, newton = (
        tidy(with_sigmoids(unfold(each))) for each in (matrix_form(ell.body), slope, hessian, step)
    )
    base = Formulas(theta, (theta, X, m.target), objective, slope, hessian, extremum="maximum")
    return computing(base, newton_step=newton)


def _below_its_tangent(s: Script, m: LinearModel, ell: e.Named, slope: e.Expr, family: Family) -> None:
    phi, other, mean = log_gap(s), s.symbol(f"{m.theta.name}_tilde", m.d), family.weights[0]
    s.section("A stationary point is the global maximum")
    assert isinstance(mean, e.Named)
    new_mean = e.Named(s.name(f"{mean.name}_tilde"), substitute(mean.body, {m.theta: other}), index=m.i)
    moved: dict[e.Expr, e.Expr] = {m.theta: other, mean: new_mean}
    there = [substitute(weight, moved) for weight in family.weights]
    s.say("Take any other coefficients {0}, with their own means.", Declaration(other))
    s.define(new_mean)
    step = other - m.theta
    rise = substitute(family.cumulant, moved) - family.cumulant - family.weights[0] * e.Entry(m.X, m.i) * step
    s.equal(ell + step.T * slope - substitute(ell, moved), e.Sum(m.i, rise), "the targets cancel")
    pairs = list(zip(there, family.weights, strict=True))
    logs = [-(old * e.Apply("log", new / old)) for new, old in pairs]
    changes = [new_mean, -mean] if len(pairs) == 1 else []  # those of p and of 1 − p cancel
    s.then(e.Sum(m.i, e.Add((*changes, *logs))), "in terms of the means", minor=True)
    gaps, facts = zip(*(phi(new / old) for new, old in pairs), strict=True)
    terms = tuple(weight * gap for weight, gap in zip(family.weights, gaps, strict=True))
    total = s.then(e.Sum(m.i, e.Add(terms)), "by the definition above")
    s.record(rules.by_signs(against_zero(total, "≥"), facts), "no term is negative", continues=True)
    s.say("So where the gradient is zero, {0}.", Statement(substitute(ell, moved), "≤", ell))
