"""The steps from an objective to its gradient."""

from collections.abc import Callable

from derivations.algebra import expressions as e
from derivations.algebra.calculus import gradient
from derivations.algebra.logistic import log_sum_exp, with_sigmoids
from derivations.algebra.scalars import from_sympy
from derivations.algebra.sums import matrix_form, norms_as_products
from derivations.algebra.terms import Rewriter, expand, split, tidy
from derivations.algebra.traversal import children, contains, substitute, walk
from derivations.script import Script

_MOST_RULES_NAMED = 2


def varying_terms(expr: e.Expr, variable: e.Symbol) -> list[tuple[e.Expr, e.Expr]]:
    """The terms that hold the variable, each as a constant factor and the rest."""
    found = []
    for term in Rewriter(merge=False).terms(expr):
        outside, inside = split(term.coefficient, lambda part: contains(part, variable))
        if inside != 1:
            factor, rest = from_sympy(outside), from_sympy(inside)
            nested = varying_terms(rest, variable) if isinstance(rest, e.Add) else [(e.number(1), rest)]
            found += [(tidy(factor * inner), part) for inner, part in nested]
    return found


def is_affine(expr: e.Expr, variable: e.Symbol) -> bool:
    varying = [child for child in children(expr) if contains(child, variable)]
    match expr:
        case e.Mul() | e.Hadamard():
            linear = len(varying) <= 1
        case e.Div(_, below) | e.ElementDiv(_, below):
            linear = not contains(below, variable)
        case _:
            linear = isinstance(
                expr, e.Add | e.Neg | e.Transpose | e.Total | e.Trace | e.Diag | e.Entry | e.Sum
            )
    return not varying or (linear and all(is_affine(child, variable) for child in varying))


def multiply_out(script: Script, objective: e.Expr) -> e.Expr:
    """Continue the objective's chain until it is a sum of products."""
    products = script.then(norms_as_products(objective), "a squared norm is an inner product", minor=True)
    flipped = {
        x: tidy(e.Add(tuple(t.T for t in x.arg.terms)))
        for x in walk(products)
        if isinstance(x, e.Transpose) and isinstance(x.arg, e.Add)
    }
    script.then(substitute(products, flipped), "transposing a product reverses its order", minor=True)
    script.then(expand(objective, merge=False), "multiply out", minor=True)
    return script.then(expand(objective), "a scalar equals its own transpose")


def differentiate(
    script: Script, objective: e.Named, variable: e.Symbol, body: e.Expr | None = None
) -> e.Expr:
    """Write the gradient's chain. `body` is the objective in the form that it has reached."""
    if body is None:
        body = script.then(matrix_form(objective.body), "write the sums as matrix products")
        body = script.then(with_sigmoids(body), "name the logistic and softmax functions")
    script.section("Derivative" if variable.is_scalar else "Gradient")
    script.chain(e.Derivative(objective, variable))
    terms = varying_terms(body, variable)
    if not terms:
        return script.then(e.Zero(variable.shape), "the variable cancels")
    spread = tidy(e.Add(tuple(factor * e.Derivative(part, variable) for factor, part in terms)))
    if spread != e.Derivative(tidy(body), variable):
        dropped = any(
            not contains(term, variable) for term in (body.terms if isinstance(body, e.Add) else ())
        )
        script.then(spread, "linearity; constant terms drop" if dropped else "linearity", minor=True)

    parts = {part for _, part in terms}
    whole = tidy(e.Add(tuple(factor * part for factor, part in terms)))

    def is_inner_scalar(expr: e.Expr) -> bool:
        """A sum, norm or product that some function of one number is applied to."""
        squared = isinstance(expr, e.Pow) and isinstance(expr.base, e.Norm) and e.constant(expr.exponent) == 2
        reduces = squared or any(not child.is_scalar for child in children(expr))
        return expr.is_scalar and reduces and expr not in parts and not isinstance(expr, e.Det)

    def is_inner_map(expr: e.Expr) -> bool:
        has_jacobian = variable.is_scalar or (expr.shape[1] == 1 and variable.shape[1] == 1)
        return (
            not expr.is_scalar
            and has_jacobian
            and is_affine(expr, variable)
            and isinstance(expr, e.Add | e.Mul)
            and expr not in starts
        )

    starts = {
        e.Mul(x.factors[:k]) for x in walk(whole) if isinstance(x, e.Mul) for k in range(2, len(x.factors))
    }
    stages: list[Callable[[e.Expr], bool]] = [is_inner_map, lambda _: False]
    if not any(log_sum_exp(part) for part in parts):
        stages.insert(0, is_inner_scalar)
    named: list[str] = []
    result = spread
    for stop in stages:
        rules: list[str] = []
        result = e.Add(tuple(factor * gradient(part, variable, stop, rules) for factor, part in terms))
        result = tidy(result) if _is_pending(result) else gradient(whole, variable)
        if _is_pending(result) and not rules:
            continue
        fresh = [rule for rule in dict.fromkeys(rules) if rule not in named]
        if len(fresh) > _MOST_RULES_NAMED:
            fresh = ["chain rule", *[rule for rule in fresh if rule != "chain rule"][:1]]
        reason = script.words("; ").join(map(script.words, fresh))
        script.then(
            result,
            reason or ("chain rule" if _is_pending(result) else "derivative of a linear map"),
            minor=_is_pending(result),
        )
        named += rules
        if not _is_pending(result):
            break
    return result


def _is_pending(expr: e.Expr) -> bool:
    return any(isinstance(part, e.Derivative) for part in walk(expr))
