"""Least squares as maximum likelihood, and ridge as the maximum of a posterior."""

from derivations.algebra.sums import distribute_sums, matrix_form, products_as_norms, split_logs
from derivations.algebra.words import tidy
from derivations.deriving.script import Script
from derivations.deriving.stages.differentiate import differentiate
from derivations.deriving.stages.stationary import estimate, set_to_zero
from derivations.deriving.standards.model import LinearModel, log_gap, slope_of, solved
from derivations.kernel import rules
from derivations.steps import Formulas
from derivations.terms import nodes as e
from derivations.terms.propositions import against_zero
from derivations.terms.traversal import substitute


def _gaussian(deviation: e.Expr, sigma: e.Symbol) -> e.Expr:
    return 1 / e.Apply("sqrt", 2 * e.Pi() * sigma**2) * e.Apply("exp", -(deviation**2 / (2 * sigma**2)))


def _take_logarithm(s: Script, product: e.Named) -> e.Expr:
    """Continue a chain that has reached the logarithm of a product of Gaussian densities."""
    summed = s.then(split_logs(e.Apply("log", product)), "the logarithm of a product is a sum")
    opened = s.then(split_logs(summed), "log undoes exp", minor=True)
    opened = s.then(split_logs(opened), "the logarithm of a power", minor=True)
    spread = s.then(distribute_sums(opened), "take constants out of the sum")
    return s.then(products_as_norms(tidy(matrix_form(spread))), "a sum of squares is a squared norm")


def _noise(s: Script, m: LinearModel, sigma: e.Symbol) -> e.Named:
    s.suppose(
        "Each target is its prediction {0} plus independent Gaussian noise, of mean zero and variance {1}.",
        m.prediction,
        sigma**2,
    )
    return e.Named(s.name("p", "f"), _gaussian(m.y_i - m.prediction, sigma), (m.y_i, m.x_i, m.theta))


def mle(s: Script) -> Formulas:
    m = LinearModel(s, "1")
    sigma = s.symbol("sigma s", traits=["positive"])
    m.introduce(sigma, rows=True)
    density = s.define(_noise(s, m, sigma), "the Gaussian density")

    s.section("The likelihood and its logarithm")
    L = s.define(
        e.Named(s.name("L", "P"), e.Product(m.i, density), (m.theta, sigma)), "independent samples multiply"
    )
    ell = m.objective(e.Apply("log", L), m.theta, sigma, names="ell l")
    body = _take_logarithm(s, L)
    s.say(
        "The logarithm is increasing, so {0} and {1} are largest at the same point. The coefficients "
        "enter only through {2}, which is subtracted: to maximise the likelihood is to minimise the "
        "sum of squares, whatever {3} is.",
        L,
        ell,
        m.squares,
        sigma,
    )

    s.section("Gradient")
    ell = e.Named(ell.name, body, ell.arguments)
    formulas = solved(s, ell, m.theta, slope_of(s, ell, m.theta, body), "maximum")
    assert formulas.solution is not None

    s.section("The variance")
    best = estimate(s, m.theta, formulas.solution)
    s.say("The best coefficients do not depend on {0}, so hold them at {1}.", sigma, best)
    profile = substitute(ell, {m.theta: best})
    assert isinstance(profile, e.Named)
    slope = differentiate(s, profile, sigma, profile.body)
    found = set_to_zero(s, slope, sigma)
    assert found.solution is not None
    s.equal(found.solution**2, tidy(found.solution.body**2), "the mean squared residual")

    gap, fact = log_gap(s)(found.solution**2 / sigma**2)
    s.section("No other variance is better")
    total = s.equal(
        substitute(profile, {sigma: found.solution}) - profile, m.size / 2 * gap, "substitute the solution"
    )
    s.record(rules.by_signs(against_zero(total, "≥"), [fact]), "as shown above", continues=True)
    s.say("So {0} and {1} together are the global maximum.", best, found.solution)
    return formulas


def ridge_map(s: Script) -> Formulas:
    m = LinearModel(s, "1")
    sigma, tau = s.symbol("sigma s", traits=["positive"]), s.symbol("tau t", traits=["positive"])
    m.introduce(sigma, tau, rows=True)
    density = _noise(s, m, sigma)
    s.suppose(
        "Before any data are seen, the coefficients are independent and Gaussian too, of mean zero "
        "and variance {0}.",
        tau**2,
    )
    L = s.define(e.Named(s.name("L", "Q"), e.Product(m.i, density.body), (m.theta,)), "the likelihood")
    P = s.define(
        e.Named(s.name("P", "R"), e.Product(m.j, _gaussian(e.Entry(m.theta, m.j), tau)), (m.theta,)),
        "the prior",
    )

    logs: dict[e.Expr, e.Expr] = {}
    for heading, product in ("The logarithm of the likelihood", L), ("The logarithm of the prior", P):
        s.section(heading)
        s.chain(e.Apply("log", product))
        logs[e.Apply("log", product)] = _take_logarithm(s, product)

    s.section("The most probable coefficients")
    s.suppose(
        "By Bayes' rule the posterior is the likelihood times the prior, over a constant. So maximise"
        " the sum of their logarithms."
    )
    ell = m.objective(e.Add(tuple(logs)), m.theta, names="ell l")
    body = s.then(tidy(substitute(ell.body, logs)), "as shown above")
    ell = e.Named(ell.name, body, ell.arguments)
    formulas = solved(s, ell, m.theta, slope_of(s, ell, m.theta, body), "maximum")
    s.say(
        "This is ridge regression with the penalty {0}: a tighter prior, or more noise, shrinks more.",
        sigma**2 / tau**2,
    )
    return formulas
