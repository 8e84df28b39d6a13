"""Least squares with a weight on each sample: given weights, and weights from a Gaussian kernel."""

from derivations.algebra.sums import matrix_form
from derivations.algebra.words import tidy
from derivations.deriving.script import Script
from derivations.deriving.stages.stationary import estimate
from derivations.deriving.standards.model import LinearModel, slope_of, solved
from derivations.steps import Declaration, Formulas
from derivations.terms import nodes as e
from derivations.terms.traversal import substitute


def _solve(s: Script, m: LinearModel, w: e.Expr) -> Formulas:
    s.section("From the sum to a matrix")
    W = s.define(e.Named(s.name("W", "D"), e.Diag(w)), "the weights on a diagonal")
    J = m.objective(m.scaled(e.Sum(m.i, e.Entry(w, m.i) * (m.y_i - m.prediction) ** 2)), m.theta)
    body = s.then(substitute(tidy(matrix_form(J.body)), {W.body: W}), "write the sums as matrix products")
    s.section("Gradient")
    return solved(s, J, m.theta, slope_of(s, J, m.theta, body))


def weighted(s: Script) -> Formulas:
    m = LinearModel(s, "1")
    w = s.symbol("w omega", m.n, traits=["positive"])
    m.introduce(w, rows=True)
    return _solve(s, m, w)


def lwlr(s: Script) -> Formulas:
    m = LinearModel(s, "1")
    query, bandwidth = s.symbol("q z", m.d), s.symbol("tau h", traits=["positive"])
    m.introduce(query, bandwidth, rows=True)
    kernel = e.Apply("exp", -(e.Norm(2, m.x_i - query) ** 2 / (2 * bandwidth**2)))
    w = e.Named(s.name("w", "omega"), matrix_form(e.Stack(m.i, kernel)))
    s.say(
        "To predict at the query {0}, give the samples weights {1} that fall with distance, on the "
        "scale of the bandwidth {2}.",
        query,
        Declaration(e.Symbol(w.name, w.shape)),
        bandwidth,
    )
    s.assume(e.Entry(w, m.i), kernel, "the Gaussian kernel")
    formulas = _solve(s, m, w)
    assert formulas.solution is not None
    s.section("The prediction")
    s.say("The weights depend on the query, so each query needs a fit of its own.")
    s.define(e.Named(s.name(f"{m.target.name}_hat"), query.T * estimate(s, m.theta, formulas.solution)))
    s.then(tidy(query.T * formulas.solution), "substitute the solution")
    return formulas
