"""The steps from a gradient to the point where it vanishes, or to the iterations that look for it."""

from typing import NamedTuple

from derivations.algebra.deciding import Verdict, judge
from derivations.algebra.equations import Linearised, LinearSystem, linearise, scalar_roots
from derivations.algebra.words import tidy
from derivations.deriving.script import Script
from derivations.kernel.domain import Condition, conditions
from derivations.kernel.signs import NOT_NEGATIVE, POSITIVE, entry_signs, form_signs
from derivations.terms import nodes as e
from derivations.terms.propositions import Statement
from derivations.terms.traversal import contains, substitute, walk


class Stationary(NamedTuple):
    solution: e.Named | None = None
    system: LinearSystem | None = None
    factor: e.Expr | None = None  # the gradient is this scalar times the system's left side minus its right


def kinks(gradient: e.Expr, variable: e.Symbol) -> list[e.Apply]:
    """The signs that absolute values have left in a gradient."""
    return [
        x for x in walk(gradient) if isinstance(x, e.Apply) and x.function == "sign" and contains(x, variable)
    ]


def estimate(script: Script, variable: e.Symbol, value: e.Expr) -> e.Named:
    return e.Named(script.name(variable.name + "_hat"), value)


def _is_somewhere_defined(expr: e.Expr) -> bool:
    return judge(expr, expr).verdict != Verdict.UNREAD


def _vanishes_at(gradient: e.Expr, variable: e.Symbol, value: e.Expr) -> bool:
    there = judge(substitute(gradient, {variable: value}), e.Zero(variable.shape))
    stays_symmetric = not variable.is_symmetric or judge(value, value.T).verdict != Verdict.WRONG
    return there.holds and stays_symmetric


def set_to_zero(script: Script, gradient: e.Expr, variable: e.Symbol) -> Stationary:
    if kinks(gradient, variable):
        subgradient_condition(script, gradient, variable)
        script.say(
            "No closed form was found: which entries are zero, and the signs of the rest, depend on the data."
        )
        return Stationary()
    if not contains(gradient, variable):
        script.say(
            "The gradient does not depend on {0}, so either every point is stationary or none is.", variable
        )
        return Stationary()
    script.assume(
        gradient,
        e.Zero(variable.shape),
        "set the derivative to zero" if variable.is_scalar else "set the gradient to zero",
    )
    linear = linearise(gradient, variable)
    if linear is None and 1 != variable.shape[0] == variable.shape[1]:
        flipped = tidy(gradient.T)
        if linear := linearise(flipped, variable):
            script.transpose(flipped)
    if linear is not None:
        found = _solve_linear(script, linear, gradient)
    elif variable.is_scalar:
        found = _solve_scalar(script, gradient, variable)
    else:
        found = Stationary()
        script.say(
            "No closed form was found: this equation is not linear in {0}."
            if variable.shape[1] == 1
            else "No closed form was found: this equation is not a sum of products with {0} once in each.",
            variable,
        )
    if found.solution or found.system:
        unknown = e.Symbol(variable.name + "_hat", variable.shape)
        _require_traits(script, variable, found.solution or unknown)
    return found


def _require_traits(script: Script, variable: e.Symbol, solution: e.Expr) -> None:
    """The formula knows nothing of the variable's declared range, so that is one more assumption."""
    if variable.is_positive:
        needs = (
            conditions(e.Apply("log", solution))
            if entry_signs(solution) <= NOT_NEGATIVE
            else [Condition("positive", solution)]
        )
        script.needs.update(dict.fromkeys(script.stated(needs)))
    elif "spd" in variable.traits and form_signs(solution) != POSITIVE:
        script.needs[script.prose("{0} is positive definite", solution)] = None


def collect_variable(script: Script, linear: Linearised, why: str | None = None) -> None:
    """From `gradient = 0` to the linear system. `why` is a reason of the caller's for the first line."""
    system, scale = linear.system, tidy(1 / linear.divisor)
    if not linear.only_scaled:
        reason = (
            "cancel the invertible factor" if isinstance(linear.before, e.Inverse) else "clear the inverse"
        )
    else:
        reason = "multiply out" if scale == e.number(1) else "rescale and multiply out"
    before, after = scale * linear.before, linear.after
    left = (
        estimate(script, system.variable, system.variable) if system.left == system.variable else system.left
    )
    if (
        script.notation.detail == "full"
        and isinstance(linear.expanded, e.Add)
        and (len(linear.expanded.terms) > 2 or not linear.only_scaled)
    ):
        script.rearrange(linear.expanded, e.Zero(linear.expanded.shape), why or reason, before, after)
        script.rearrange(left, system.right, "collect the unknown on the left")
    else:
        reason = (
            "move the constant to the right" if scale == e.number(1) else "rescale; constant to the right"
        )
        script.rearrange(left, system.right, reason, before, after)


def linear_system(script: Script, left: e.Expr, variable: e.Symbol, why: str | None = None) -> LinearSystem:
    """The same for an equation `left = 0` that is known to be linear."""
    linear = linearise(left, variable)
    assert linear is not None
    collect_variable(script, linear, why)
    return linear.system


def isolate(script: Script, system: LinearSystem, why: str | None = None) -> e.Named:
    """From the system A·variable·C = D to its solution."""
    ((A, C),) = system.pairs
    before, after = tidy(e.Inverse(A)), tidy(e.Inverse(C))
    value = tidy(before * system.right * after)
    if system.variable.is_scalar:
        reason = "divide"
    else:
        certain = not any(
            need.kind == "invertible" for need in set(conditions(before, after)) - set(conditions(A, C))
        )
        reason = (
            "a definite matrix is invertible"
            if certain
            else "multiply by the inverse, assuming that it exists"
        )
        reason = reason if any(isinstance(x, e.Inverse) for x in walk(before, after)) else "divide"
    script.rearrange(estimate(script, system.variable, system.variable), value, why or reason, before, after)
    return estimate(script, system.variable, value)


def _solve_linear(script: Script, linear: Linearised, gradient: e.Expr) -> Stationary:
    system = linear.system
    variable = system.variable
    (A, C), *others = system.pairs
    if others and not isinstance(linear.after, e.Identity):
        script.say("No closed form was found: this equation is not linear in {0}.", variable)
        return Stationary()
    value = system.right if others else e.Inverse(A) * system.right * e.Inverse(C)
    if not _is_somewhere_defined(value):
        collect_variable(script, linear)
        script.say(
            "No closed form was found: this linear system was singular at every size tried, so it leaves"
            " {0} open.",
            variable,
        )
        return Stationary()
    # Clearing a divisor or an inverse can bring in a solution at which the gradient is not even defined.
    cleared = any(contains(part, variable) for part in (linear.divisor, linear.before, linear.after))
    if cleared and (isinstance(value, e.Zero) or not others) and not _vanishes_at(gradient, variable, value):
        script.say(
            "No closed form was found: the only candidate is a point where the gradient is not defined."
        )
        return Stationary()
    collect_variable(script, linear)
    if not others:
        return Stationary(isolate(script, system), system, linear.divisor if linear.only_scaled else None)
    script.say(
        "This is a Sylvester equation: it is linear in {0} and is solved directly, though not by one product"
        " of inverses.",
        variable,
    )
    script.needs[script.prose("the Sylvester equation has exactly one solution")] = None
    return Stationary(None, system)


def _solve_scalar(script: Script, derivative: e.Expr, variable: e.Symbol) -> Stationary:
    roots = scalar_roots(derivative, variable)
    if roots is None:
        script.say(
            "No closed form was found: this equation is not linear in {0}, nor of a form that has one.",
            variable,
        )
        return Stationary()
    roots = [root for root in map(tidy, roots) if _vanishes_at(derivative, variable, root)]
    if len(roots) != 1:
        if roots:
            script.say(
                "This equation has several roots, {0}, so none is singled out."
                if variable.is_positive
                else "This equation has several roots, {0}, so none is singled out. Declare {1} positive "
                "if it is.",
                script.listed(roots),
                variable,
            )
        else:
            script.say("No closed form was found: no real root follows from what is assumed.")
        return Stationary()
    solution = estimate(script, variable, roots[0])
    script.root(variable, solution, "solve for the unknown")
    return Stationary(solution)


def subgradient_condition(script: Script, gradient: e.Expr, variable: e.Symbol) -> e.Expr:
    """State the condition that replaces `gradient = 0` at a kink, and give its left side."""
    slopes: dict[e.Expr, e.Expr] = {}
    for at, kink in enumerate(kinks(gradient, variable)):
        slope = script.symbol(f"s{at + 1}" if at else "s g z", *kink.shape)
        slopes[kink] = slope
        script.declare(slope)
        script.say(
            "Each entry of {0} is the sign of that entry of {1}, or, where that entry is zero, any "
            "number from {2} to {3}.",
            slope,
            kink.arg,
            e.number(-1),
            e.number(1),
        )
    condition = substitute(gradient, slopes)
    script.assume(condition, e.Zero(variable.shape), "some subgradient is zero")
    return condition


def updates(
    script: Script, objective: e.Named, variable: e.Symbol, gradient: e.Expr, uphill: bool, newton: bool
) -> None:
    rate = script.symbol("alpha eta gamma", traits=["positive"])
    script.section("Iterative updates")
    script.say("Take a small learning rate {0}.", Statement(rate, ">", e.number(0)))
    step = tidy(rate * gradient)
    kind = (
        "subgradient step"
        if kinks(gradient, variable)
        else "gradient ascent"
        if uphill
        else "gradient descent"
    )
    script.assume(variable, tidy(variable + step if uphill else variable - step), kind, "←")
    if newton:
        first = e.Derivative(objective, variable)
        script.assume(
            variable, variable - e.Inverse(e.Derivative(first, variable)) * first, "Newton's method", "←"
        )
