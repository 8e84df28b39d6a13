"""The steps from a gradient to the point where it vanishes, or to the iterations that look for it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from derivations.algebra.deciding import Verdict, decide, judge
from derivations.algebra.equations import Linearised, LinearSystem, linearise, positives_first, scalar_roots
from derivations.algebra.sampling.trial import Trial
from derivations.algebra.scalars import from_sympy
from derivations.algebra.words import ONE, Rewriter, Term, build, shape_of, terms_of, tidy
from derivations.deriving.script import Script
from derivations.deriving.stages.centring import total_of, weights_of, with_means
from derivations.deriving.stages.thresholding import soft_threshold
from derivations.kernel.convexity import subgradient
from derivations.kernel.domain import Condition, conditions
from derivations.kernel.signs import NOT_NEGATIVE, POSITIVE, entry_signs, form_signs
from derivations.terms import nodes as e
from derivations.terms.affine import varies
from derivations.terms.propositions import Proposition, Relation, Statement, against_zero
from derivations.terms.traversal import contains, substitute, symbols, walk

_STRICT: tuple[Relation, ...] = ">", "<"


class Stationary(NamedTuple):
    solution: e.Named | None = None
    system: LinearSystem | None = None
    factor: e.Expr | None = None  # the gradient is this scalar times the system's left side minus its right
    is_settled: bool = False  # the stationary points were described in words


def kinks(gradient: e.Expr, *variables: e.Symbol) -> list[e.Apply]:
    """The signs that absolute values have left in a gradient."""
    return [
        x for x in walk(gradient) if isinstance(x, e.Apply) and x.function == "sign" and varies(x, variables)
    ]


def estimate(script: Script, variable: e.Symbol, value: e.Expr) -> e.Named:
    return e.Named(script.name(variable.name + "_hat"), value)


def _is_somewhere_defined(expr: e.Expr) -> bool:
    trial = Trial(Statement(expr, "=", expr), ())
    return trial.first is not None


def _vanishes_at(
    gradient: e.Expr, variable: e.Symbol, value: e.Expr, givens: Sequence[Proposition] = ()
) -> bool:
    there = decide(against_zero(substitute(gradient, {variable: value}), "="), givens)
    stays_symmetric = not variable.is_symmetric or judge(value, value.T).verdict != Verdict.WRONG
    return there.holds and stays_symmetric


def _is_outside(domain: e.Expr | None, variable: e.Symbol, value: e.Expr) -> bool:
    """Whether the value is surely outside the variable's range, or the set on which `domain` is defined."""
    if variable.is_positive and 1 not in entry_signs(value):
        return True
    if "spd" in variable.traits and 1 not in form_signs(value):
        return True
    needs = [need for need in conditions(domain) if contains(need.expr, variable)] if domain else []
    limits = (need.expr for need in needs if need.kind == "positive")
    return any(1 not in entry_signs(tidy(substitute(x, {variable: value}))) for x in limits)


def set_to_zero(
    script: Script, gradient: e.Expr, variable: e.Symbol, domain: e.Expr | None = None
) -> Stationary:
    """A solution must be a point at which `domain` is defined."""
    if not contains(gradient, variable):
        script.say(
            "The gradient does not depend on {0}, so either every point is stationary or none is.", variable
        )
        return Stationary()
    condition = subgradient_condition(script, gradient, variable)
    if not (corners := kinks(gradient, variable)):
        return solve_for(script, gradient, variable, domain)
    if corners == [e.Apply("sign", variable)] and not variable.traits:
        slope = script.slopes[corners[0]]
        if value := soft_threshold(script, condition, variable, slope):
            return Stationary(estimate(script, variable, value))
    script.say(
        "No closed form was found: which entries are zero, and the signs of the rest, depend on the data."
    )
    return Stationary()


def solve_for(script: Script, gradient: e.Expr, variable: e.Symbol, domain: e.Expr | None) -> Stationary:
    """From the latest line, which says that `gradient` is zero."""
    linear = linearise(gradient, variable)
    if linear is None and variable.shape[0] == variable.shape[1] and not variable.is_scalar:
        flipped = tidy(gradient.T)
        if linear := linearise(flipped, variable):
            script.transpose(flipped)
    if linear is not None:
        found = _solve_linear(script, linear, gradient)
    elif variable.is_scalar:
        found = _solve_scalar(script, gradient, variable, domain)
    else:
        found = Stationary()
        script.say(
            "No closed form was found: this equation is not linear in {0}."
            if variable.shape[1] == 1
            else "No closed form was found: this equation is not a sum of products with {0} once in each.",
            variable,
        )
    if found.solution and _is_outside(domain, variable, found.solution.body):
        script.say("No closed form was found: this lies outside the domain, so no point of it is stationary.")
        return Stationary(is_settled=True)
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
    terms = terms_of(linear.expanded)
    only_reorders = not why and set(terms) == set(terms_of(script.premise.statement.difference))
    has_many_terms = len(terms) > (2 if linear.only_scaled else 1)
    if script.notation.detail == "full" and has_many_terms and not only_reorders:
        script.rearrange(linear.expanded, e.Zero(linear.expanded.shape), why or reason, before, after)
        script.rearrange(left, system.right, "collect the unknown on the left")
    else:
        reason = "move the constant to the right" if len(terms) == 2 else "collect the unknown on the left"
        reason = reason if scale == e.number(1) else "rescale; constant to the right"
        script.rearrange(left, system.right, reason, before, after)


def linear_system(script: Script, left: e.Expr, variable: e.Symbol, why: str | None = None) -> LinearSystem:
    """Write the steps from `left = 0`, which is known to be linear, to its linear system."""
    linear = linearise(left, variable)
    assert linear is not None
    collect_variable(script, linear, why)
    return linear.system


def _with_common_start(expr: e.Expr) -> e.Expr:
    """XᵀWy − XᵀWZu as XᵀW(y − Zu)."""
    terms = terms_of(expr)
    if len(terms) < 2:
        return expr
    shortest = min(len(word) for _, word in terms)
    for length in range(shortest - 1, 0, -1):
        if all(word[:length] == terms[0].word[:length] for _, word in terms):
            rests = [Term(coefficient, word[length:]) for coefficient, word in terms]
            return e.Mul((*terms[0].word[:length], build(rests, shape_of(rests[0].word))))
    return expr


def isolate(script: Script, system: LinearSystem, why: str | None = None) -> e.Named:
    """From the system A·variable·C = D to its solution."""
    ((A, C),) = system.pairs
    before, after = tidy(e.Inverse(A)), tidy(e.Inverse(C))
    value = tidy(before * _with_common_start(system.right) * after)
    if not any(Rewriter().single(factor).word for factor in (A, C)):
        reason = "divide"
    elif any(need.kind == "invertible" for need in set(conditions(before, after)) - set(conditions(A, C))):
        reason = "multiply by the inverse, assuming that it exists"
    else:
        reason = "a definite matrix is invertible"
    script.rearrange(estimate(script, system.variable, system.variable), value, why or reason, before, after)
    return estimate(script, system.variable, value)


def _as_mean(script: Script, linear: Linearised) -> e.Named | None:
    """The solution of n·b = a sum over the rows, in one line and by means, as an intercept is written."""
    variable, weights = linear.system.variable, weights_of(linear.system)
    if weights is None or (value := with_means(script, linear.system.right, weights)) is None:
        return None
    is_plain = isinstance(weights, e.Ones)
    reason = "divide each sum by its number of terms" if is_plain else "divide by the total weight"
    if linear.only_scaled:
        divisor = linear.divisor * total_of(weights)
    else:
        collect_variable(script, linear)
        divisor = total_of(weights)
    script.rearrange(estimate(script, variable, variable), value, reason, tidy(1 / divisor))
    return estimate(script, variable, value)


def _pencil(system: LinearSystem) -> tuple[e.Expr, e.Expr] | None:
    """B⁻¹A and λ, if the system is (A − λB)w = 0 with B definite, and A − λB is not."""
    matrix = system.pairs[0][0]
    if not isinstance(system.right, e.Zero) or matrix.is_scalar or 0 not in form_signs(matrix):
        return None
    terms = terms_of(matrix)
    for term in sorted(terms, key=lambda term: len(term.word)):
        A, B = (
            build([x for x in terms if x != term], matrix.shape),
            build([Term(ONE, term.word)], matrix.shape),
        )
        if term.coefficient.free_symbols and len(terms) > 1 and form_signs(B) == POSITIVE:
            sign = -1 if isinstance(A, e.Neg) else 1
            return tidy(sign * e.Inverse(B) * A), from_sympy(-sign * term.coefficient)
    return None


def _solve_linear(script: Script, linear: Linearised, gradient: e.Expr) -> Stationary:
    system = linear.system
    variable = system.variable
    (A, C), *others = system.pairs
    if others and not isinstance(linear.after, e.Identity):
        script.say("No closed form was found: this equation is not linear in {0}.", variable)
        return Stationary()
    if not others and (pencil := _pencil(system)):
        collect_variable(script, linear)
        script.say(
            "No closed form was found: apart from zero, {0} is stationary exactly where it is an eigenvector"
            " of {1} with the eigenvalue {2}.",
            variable,
            *pencil,
        )
        return Stationary(is_settled=True)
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
    factor = linear.divisor if linear.only_scaled else None
    if mean := _as_mean(script, linear):
        return Stationary(mean, system, factor)
    collect_variable(script, linear)
    if not others:
        return Stationary(isolate(script, system), system, factor)
    script.say(
        "This is a Sylvester equation: it is linear in {0} and is solved directly, though not by one product"
        " of inverses.",
        variable,
    )
    script.needs[script.prose("the Sylvester equation has exactly one solution")] = None
    return Stationary(None, system)


def _solve_scalar(
    script: Script, derivative: e.Expr, variable: e.Symbol, domain: e.Expr | None
) -> Stationary:
    roots = scalar_roots(derivative, variable)
    if roots is None:
        script.say(
            "No closed form was found: this equation is not linear in {0}, nor of a form that has one.",
            variable,
        )
        return Stationary()
    candidates = [root for root in map(tidy, roots) if not _is_outside(domain, variable, root)]
    is_outside = roots and not candidates
    roots = [root for root in candidates if _vanishes_at(derivative, variable, root, script.givens)]
    if is_outside:
        script.say(
            "No closed form was found: every root lies outside the domain, so no point of it is stationary."
        )
        return Stationary(is_settled=True)
    if not roots and len(candidates) == 1:  # squaring gave it, so it may be a root for one sign of a constant
        constants = [x for x in symbols(candidates[0]) if x.is_scalar and not x.is_positive]
        for bound in (against_zero(x, relation) for x in constants[:3] for relation in _STRICT):
            if not roots and _vanishes_at(derivative, variable, candidates[0], [*script.givens, bound]):
                script.suppose("There is a root where {0}.", bound)
                roots = candidates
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


def subgradient_condition(script: Script, gradient: e.Expr, *variables: e.Symbol) -> e.Expr:
    """State `gradient = 0`, or the condition that replaces it at a kink, and give its left side."""
    corners = kinks(gradient, *variables)
    for kink in (kink for kink in corners if kink not in script.slopes):
        at = len(script.slopes)
        names = f"s{at + 1}" if at else "s g z"
        slope = script.slopes[kink] = script.symbol(names if 1 in kink.shape else names.upper(), *kink.shape)
        script.say(
            "{0}",
            script.ranging("Let {0} be such that {1}.", [slope], script.listed(subgradient(kink.arg, slope))),
        )
        script.say(
            "Each entry of {0} is the sign of that entry of {1}, or, where that entry is zero, any "
            "number from {2} to {3}.",
            slope,
            kink.arg,
            e.number(-1),
            e.number(1),
        )
    condition = substitute(gradient, script.slopes)
    reason = "set the derivative to zero" if gradient.is_scalar else "set the gradient to zero"
    script.assume(condition, e.Zero(gradient.shape), "some subgradient is zero" if corners else reason)
    return condition


def gradient_steps(script: Script, gradients: Mapping[e.Symbol, e.Expr], uphill: bool) -> None:
    rate = script.symbol("alpha eta gamma", traits=["positive"])
    script.section("Iterative updates")
    script.say("Take a small learning rate {0}.", Statement(rate, ">", e.number(0)))
    for variable, gradient in gradients.items():
        step, kind = tidy(rate * gradient), "gradient ascent" if uphill else "gradient descent"
        kind = "subgradient step" if kinks(gradient, *gradients) else kind
        # A sum stays in its brackets, and the sign of the step in front of them.
        step = e.Mul((rate, positives_first(gradient))) if isinstance(gradient, e.Add) else step
        moved = e.Add((variable, step if uphill else -step))
        script.assume(variable, moved if isinstance(gradient, e.Add) else tidy(moved), kind, "←")


def newton_step(script: Script, objective: e.Named, variable: e.Symbol, hessian: e.Expr) -> None:
    """Write Newton's update, unless the Hessian jumps or has no inverse anywhere."""
    if kinks(hessian, variable) or not _is_somewhere_defined(e.Inverse(hessian)):
        return
    first = e.Derivative(objective, variable)
    second = e.Derivative(first, variable)
    step = first / second if variable.is_scalar else e.Inverse(second) * first
    script.assume(variable, variable - step, "Newton's method", "←")
