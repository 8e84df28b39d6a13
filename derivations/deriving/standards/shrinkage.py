"""How ridge shrinks: along the singular vectors, and what that does to its bias and variance."""

from typing import NamedTuple

from derivations.deriving.script import Script
from derivations.deriving.standards.model import LinearModel, computing, covariance, equation, squared
from derivations.steps import Formulas
from derivations.terms import nodes as e


class Svd(NamedTuple):
    U: e.Symbol
    D: e.Symbol
    V: e.Symbol
    inverse: e.Expr  # of D² + λI


def _decompose(s: Script, m: LinearModel, penalty: e.Symbol) -> Svd:
    U, V = (s.symbol(name, rows, m.d, traits=["orthonormal"]) for name, rows in (("U P", m.n), ("V Q", m.d)))
    D = s.symbol("D S", m.d, m.d, traits=["diagonal"])
    s.declare(*(e.Symbol(x.name, x.shape) for x in (U, D, V)))
    traits = s.listed([*(equation(x.T * x, e.Identity(m.d)) for x in (U, V)), s.prose("{0} is diagonal", D)])
    decomposition = equation(m.X, U * D * V.T)
    s.suppose("Take the singular value decomposition {0}, where {1}.", decomposition, traits)
    s.givens = [decomposition]  # the symbols carry the rest, and no moment is left to work out
    return Svd(U, D, V, e.Inverse(D**2 + penalty * e.Identity(m.d)))


def ridge_svd(s: Script) -> Formulas:
    m = LinearModel(s, "1")
    penalty, unit = s.symbol("lambda alpha", traits=["positive"]), e.Identity(m.d)
    m.introduce(penalty)
    best, inverse = m.ridge(penalty)
    U, D, V, middle = _decompose(s, m, penalty)

    s.section("The estimate")
    s.equal(m.gram + penalty * unit, V * D**2 * V.T + penalty * unit, "the columns are orthonormal")
    s.then(V * (D**2 + penalty * unit) * V.T, "take out the common factor")
    s.equal(best, V * middle * V.T * V * D * U.T * m.y, "invert each factor")
    s.then(V * middle * D * U.T * m.y, "the columns are orthonormal")

    s.section("The fitted values")
    u = s.define(e.Named(s.name("u", "q"), e.Entry(U, None, m.j), index=m.j), "one column")
    value = s.define(e.Named(s.name("s", "delta"), e.Entry(D, m.j, m.j), index=m.j), "one singular value")
    factor = value**2 / (value**2 + penalty)
    s.equal(m.X * best, U * D * middle * D * U.T * m.y, "substitute the solution")
    s.then(e.Sum(m.j, factor * u * u.T * m.y), "the middle is diagonal")
    s.say("So the fit is shrunk most in the directions where the data vary least.")

    s.section("Degrees of freedom")
    s.define(e.Named(s.name("df"), e.Trace(m.X * inverse * m.X.T), (penalty,)), "the trace of the smoother")
    cycled = s.then(e.Trace(inverse * m.gram), "a trace is cyclic")
    s.then(e.Size(m.d) - penalty * e.Trace(inverse), "add and subtract the penalty")
    s.then(e.Size(m.d) - penalty * e.Trace(V * middle * V.T), "invert each factor")
    s.then(e.Size(m.d) - penalty * e.Trace(middle), "a trace is cyclic")
    s.then(e.Trace(D**2 * middle), "over a common denominator")
    s.then(e.Sum(m.j, factor), "add up the diagonal")
    return computing(m.unwritten(m.squares + penalty * squared(m.theta), m.theta), degrees_of_freedom=cycled)


def bias_variance(s: Script) -> Formulas:
    m = LinearModel(s, "1")
    sigma, penalty = s.symbol("sigma t", traits=["positive"]), s.symbol("lambda alpha", traits=["positive"])
    m.introduce(sigma, penalty)
    m.add_noise(sigma**2 * e.Identity(m.n))
    best, inverse = m.ridge(penalty)

    s.section("The bias")
    offset = e.Expectation(best) - m.theta
    s.equal(offset, inverse * m.gram * m.theta - m.theta, "the noise has mean zero")
    s.then(inverse * (m.gram - (m.gram + penalty * e.Identity(m.d))) * m.theta, "take out the inverse", True)
    bias = s.then(-(penalty * inverse * m.theta), "only the penalty is left")

    s.section("The variance")
    spread = s.equal(covariance(best), sigma**2 * inverse * m.gram * inverse, "covariance of a linear map")

    s.section("The mean squared error")
    parts = squared(offset) + e.Trace(covariance(best))
    s.equal(e.Expectation(squared(best - m.theta)), parts, "squared bias plus variance")
    error = penalty**2 * squared(inverse * m.theta) + sigma**2 * e.Trace(inverse * m.gram * inverse)
    s.then(error, "as shown above")

    s.section("Along the singular vectors")
    _, D, V, middle = _decompose(s, m, penalty)
    s.equal(
        e.Named("", spread, (covariance(best),)),
        sigma**2 * V * middle * D**2 * middle * V.T,
        "invert each factor",
    )
    s.then(sigma**2 * V * (D**2 + penalty * e.Identity(m.d)) ** -2 * D**2 * V.T, "diagonal matrices commute")
    s.say("So a larger penalty lowers the variance in every direction, at the price of a bias.")
    base = m.unwritten(m.squares + penalty * squared(m.theta), m.theta)
    return computing(base, bias=bias, covariance=spread, mean_squared_error=error)
