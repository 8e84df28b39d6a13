"""The slope and intercept of a line, in sums."""

from derivations.algebra.calculus import gradient
from derivations.algebra.sums import matrix_form
from derivations.algebra.words import expand, tidy
from derivations.deriving.script import Script
from derivations.deriving.stages.stationary import isolate, linear_system
from derivations.deriving.standards.model import Model
from derivations.steps import Formulas
from derivations.terms import nodes as e
from derivations.terms.traversal import substitute, unfold


def _solve(s: Script, slope: e.Expr, variable: e.Symbol, means: dict[e.Expr, e.Expr]) -> e.Named:
    s.assume(slope, e.number(0), "set the derivative to zero")
    split = expand(slope)
    s.rearrange(split, e.number(0), "split the sum")
    system = linear_system(
        s, substitute(split, means), variable, "each sum is the count times a mean" if means else None
    )
    return isolate(s, system)


def simple(s: Script) -> Formulas:
    m = Model(s, "1")
    x, base = s.symbol("x u", m.n), s.name("theta", "beta")
    intercept, slope = s.symbol(f"{base}_0"), s.symbol(f"{base}_1")
    x_i = e.Entry(x, m.i)
    s.section("Setting")
    s.declare(x, m.target, intercept, slope)
    s.say("The line has the intercept {0} and the slope {1}.", intercept, slope)
    J = m.objective(m.scaled(e.Sum(m.i, (m.y_i - intercept - slope * x_i) ** 2)), intercept, slope)
    x_bar, y_bar = (
        s.define(e.Named(s.name(f"{v.name}_bar"), 1 / m.size * e.Sum(m.i, e.Entry(v, m.i))), "the mean")
        for v in (x, m.target)
    )

    s.section("The best intercept for a given slope")
    first = s.equal(e.Derivative(J, intercept), gradient(J.body, intercept), "chain rule")
    means: dict[e.Expr, e.Expr] = {e.Sum(m.i, x_i): m.size * x_bar, e.Sum(m.i, m.y_i): m.size * y_bar}
    s.rename(f"{intercept.name}_hat", f"{base}_0")  # it is no estimate until the slope is one
    best_intercept = _solve(s, first, intercept, means)

    s.section("The best slope")
    s.say("With that intercept the line passes through the means, so measure from them.")
    u, v = (
        s.define(e.Named(s.name(f"{own.name}_tilde"), e.Entry(own, m.i) - mean, index=m.i), "centred")
        for own, mean in ((x, x_bar), (m.target, y_bar))
    )
    K = m.objective(substitute(J.body, {intercept: best_intercept.body}), slope, names="K F")
    centred = s.then(tidy(substitute(J.body, {m.y_i: v, x_i: u, intercept: e.number(0)})), "regroup")
    second = s.equal(e.Derivative(K, slope), gradient(centred, slope), "chain rule")
    best_slope = _solve(s, second, slope, {})
    s.then(substitute(best_slope.body, {u: u.body, v: v.body}), "by the definition above")
    fitted = substitute(best_intercept.body, {slope: best_slope})
    at = {
        intercept: s.define(e.Named(f"{intercept.name}_hat", fitted), "substitute the solution"),
        slope: best_slope,
    }

    s.section("No other point is better")
    shift = intercept - at[intercept] + (slope - best_slope) * x_i
    s.equal(
        J - substitute(J, dict(at.items())),
        m.scaled(e.Sum(m.i, shift**2)),
        "Taylor's formula, with a zero gradient",
    )
    s.bound("≥", "no term is negative")
    s.say("So this line has the least sum of squares.")

    # The code takes the two coefficients as one vector.
    both = e.Symbol(base, (2, 1))
    entries: dict[e.Expr, e.Expr] = {intercept: e.Entry(both, 0), slope: e.Entry(both, 1)}
    body = tidy(matrix_form(J.body))
    slopes = [gradient(body, each) for each in (intercept, slope)]
    value = tidy(matrix_form(substitute(best_slope.body, {u: u.body, v: v.body})))
    solution = e.Matrix(1, (substitute(best_intercept.body, {slope: value}), value))
    return Formulas(
        both,
        (both, x, m.target),
        substitute(body, entries),
        substitute(e.Matrix(1, tuple(slopes)), entries),
        e.Matrix(2, tuple(gradient(row, each) for row in slopes for each in (intercept, slope))),
        matrix_form(unfold(solution)),
        None,
        "minimum",
    )
