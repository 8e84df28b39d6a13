"""The estimate as a random vector: its moments, the Gauss–Markov theorem, and correlated noise."""

from derivations.algebra.words import tidy
from derivations.deriving.script import Script
from derivations.deriving.standards.model import (
    LinearModel,
    computing,
    covariance,
    equation,
    slope_of,
    solved,
    squared,
)
from derivations.deriving.standards.projections import residual_maker
from derivations.steps import Formulas
from derivations.terms import nodes as e
from derivations.terms.propositions import against_zero
from derivations.terms.traversal import substitute


def sampling(s: Script) -> Formulas:
    m = LinearModel(s, "1")
    sigma, observed = s.symbol("sigma s", traits=["positive"]), m.target
    m.introduce(sigma)
    noise = m.add_noise()
    best, (_, M) = m.least_squares(), residual_maker(s, m)
    solver = m.inverse * m.X.T

    s.section("The estimate is unbiased")
    s.equal(best, solver * (m.X * m.theta + noise), "substitute the model")
    s.then(m.theta + solver * noise, "multiply out; the inverse cancels")
    s.equal(e.Expectation(best), m.theta + solver * e.Expectation(noise), "linearity")
    s.put_in(against_zero(e.Expectation(noise), "="), m.theta, "the noise has mean zero")

    s.section("Its covariance")
    sandwich = solver * covariance(noise) * m.X * m.inverse
    s.equal(covariance(best), covariance(solver * noise), "a constant does not vary")
    s.then(sandwich, "covariance of a linear map")
    spherical = sigma**2 * e.Identity(m.n)
    s.say("This is the sandwich formula, which holds for any covariance of the noise.")
    s.suppose("From here on, assume {0}.", equation(covariance(noise), spherical))
    s.equal(covariance(best), sigma**2 * solver * m.X * m.inverse, "substitute the covariance")
    spread = s.then(tidy(sigma**2 * solver * m.X * m.inverse), "the inverse cancels")

    s.section("The expected residual sum of squares")
    r = s.define(e.Named(s.name("e", "r"), M * m.y), "the residuals")
    s.then(M * noise, "the projection removes the columns")
    s.equal(e.Expectation(r.T * r), e.Expectation(noise.T * M * noise), "a projection is its own square")
    s.then(e.Expectation(e.Trace(M * noise * noise.T)), "a trace is cyclic")
    s.then(e.Trace(M * e.Expectation(noise * noise.T)), "linearity")
    s.then(sigma**2 * e.Trace(M), "substitute the covariance")
    freedom = m.size - e.Size(m.d)
    s.then(freedom * sigma**2, "the trace of a projection is its rank")
    s.say("So {0} is an unbiased estimate of {1}.", r.T * r / freedom, sigma**2)

    omega = s.symbol("Omega Sigma", m.n, m.n, traits=["symmetric"])
    return computing(
        m.unwritten(m.squares, m.theta),
        covariance=spread,
        sandwich=substitute(sandwich, {covariance(noise): omega}),
        noise_variance=squared(observed - m.X * solver * observed) / freedom,
    )


def gauss_markov(s: Script) -> Formulas:
    m = LinearModel(s, "1")
    sigma = s.symbol("sigma s", traits=["positive"])
    m.introduce(sigma)
    m.add_noise(sigma**2 * e.Identity(m.n))
    best = m.least_squares()

    s.section("Any linear unbiased estimate")
    D = s.symbol("D B", m.d, m.n)
    s.declare(D)
    s.say("Write any estimate that is linear in {0} by how it differs from least squares.", m.y)
    C = s.define(e.Named(s.name("C", "A"), m.inverse * m.X.T + D))
    other = s.define(e.Named(s.name(f"{m.theta.name}_tilde"), C * m.y))
    s.equal(e.Expectation(other), C * m.X * m.theta, "the noise has mean zero")
    s.then(m.theta + D * m.X * m.theta, "multiply out; the inverse cancels")
    s.suppose(
        "Assume {1}, which is the condition for it to be unbiased for every {0}.",
        m.theta,
        against_zero(D * m.X, "="),
    )

    s.section("Least squares varies least")
    s.equal(covariance(other), sigma**2 * C * C.T, "covariance of a linear map")
    s.then(sigma**2 * C.body * (m.X * m.inverse + D.T), "by the definition above", minor=True)
    cross = D * m.X * m.inverse
    s.then(sigma**2 * (m.inverse + cross + m.inverse * m.X.T * D.T + D * D.T), "multiply out")
    s.then(sigma**2 * m.inverse + sigma**2 * D * D.T, "the cross terms are zero")
    s.bound("⪰", "the last term is semidefinite", sigma**2 * m.inverse)
    s.then(covariance(best), "the least-squares case")
    s.say("So among linear unbiased estimates, {0} has the least covariance.", best)
    return computing(m.unwritten(m.squares, m.theta), covariance=sigma**2 * m.inverse)


def gls(s: Script) -> Formulas:
    m = LinearModel(s, "1")
    sigma, omega = s.symbol("sigma s", traits=["positive"]), s.symbol("Omega Sigma", m.n, m.n, traits=["spd"])
    m.introduce(sigma, omega)
    s.say("When the noise has the covariance {0}, weigh the residuals by its inverse.", sigma**2 * omega)
    weight, white, observed = e.Inverse(omega), e.Inverse(e.Sqrtm(omega)), m.y
    J = m.objective(m.scaled(m.residual.T * weight * m.residual), m.theta, names="Q J")
    s.then(m.scaled(squared(white * m.y - white * m.X * m.theta)), "least squares on whitened data")
    s.section("Gradient")
    m.call_estimate("GLS")
    formulas = solved(s, J, m.theta, slope_of(s, J, m.theta, J.body))
    assert formulas.solution is not None

    s.section("Its mean and covariance")
    noise = m.add_noise(sigma**2 * omega)
    best = e.Named(s.name(f"{m.theta.name}_hat"), substitute(formulas.solution, {observed: m.y}))
    inverse = e.Inverse(m.X.T * weight * m.X)
    solver = inverse * m.X.T * weight
    s.equal(best, m.theta + solver * noise, "substitute the model")
    s.equal(
        e.Expectation(best),
        m.theta + solver * e.Expectation(noise),
        "linearity",
    )
    s.put_in(against_zero(e.Expectation(noise), "="), m.theta, "the noise has mean zero")
    s.equal(
        covariance(best), solver * covariance(noise) * weight * m.X * inverse, "covariance of a linear map"
    )
    s.put_in(
        equation(covariance(noise), sigma**2 * omega),
        sigma**2 * solver * m.X * inverse,
        "substitute the covariance",
    )
    return computing(formulas, covariance=s.then(sigma**2 * inverse, "the inverse cancels"))
