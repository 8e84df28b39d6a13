"""The steps from an objective to its gradient."""

from collections.abc import Sequence

from derivations.algebra.calculus import Stop, gradient, gradient_and_rules
from derivations.algebra.curvature import varying_terms
from derivations.algebra.deciding import simplest
from derivations.algebra.logistic import log_sum_exp, with_residual, with_sigmoids
from derivations.algebra.sums import matrix_form, norms_as_products, products_as_norms
from derivations.algebra.words import Term, build, expand, inner, scaled, terms_of, tidy
from derivations.deriving.script import Script
from derivations.steps import Declaration
from derivations.terms import nodes as e
from derivations.terms.affine import affine_operand, is_affine, varies
from derivations.terms.propositions import Statement
from derivations.terms.traversal import children, contains, rebuild, substitute, walk

_MOST_RULES_NAMED = 2


def under_givens(script: Script, gradient: e.Expr) -> e.Expr:
    """Continue the gradient's chain with what the givens make of it."""
    if any(isinstance(given, Statement) and given.relation == "=" for given in script.givens):
        theorem = simplest(gradient, script.givens).theorem
        if theorem and theorem.givens:
            script.record(theorem, "by the givens", continues=True)
            return tidy(theorem.statement.right)
    return gradient


def multiply_out(script: Script, objective: e.Expr) -> e.Expr:
    """Continue the objective's chain until it is a sum of products."""
    products = script.then(norms_as_products(objective), "a squared norm is an inner product", minor=True)
    flipped: dict[e.Expr, e.Expr] = {
        x: tidy(e.Add(tuple(t.T for t in x.arg.terms)))
        for x in walk(products)
        if isinstance(x, e.Transpose) and isinstance(x.arg, e.Add)
    }
    script.then(substitute(products, flipped), "transposing a product reverses its order", minor=True)
    script.then(expand(objective, merge=False), "multiply out", minor=True)
    return script.then(expand(objective), "a scalar equals its own transpose")


def rewrite(script: Script, objective: e.Named) -> e.Expr:
    """Continue the objective's chain into the form that is best to differentiate."""
    body = _unstacked(matrix_form(objective.body))
    if body != objective.body:
        body = script.then(products_as_norms(body), "write the sums as matrix products")
    body = script.then(with_sigmoids(body), "name the logistic and softmax functions")
    return script.then(_merged_logits(body), "the two logarithms differ by the argument")


def _unstacked(expr: e.Expr) -> e.Expr:
    """Write 1ᵀ[‖rᵢ‖]ᵢ, a sum that has no matrix form, as Σᵢ ‖rᵢ‖ again."""
    match expr:
        case e.Total(e.Stack(index, entry)) if entry.is_scalar:
            return e.Sum(index, _unstacked(entry))
    return expr if isinstance(expr, e.Named) else rebuild(expr, _unstacked)


def _merged_logits(body: e.Expr) -> e.Expr:
    """The cross-entropy y·log σ(u) + (1 − y)·log σ(−u) as y·u − log(1 + exp(u)), concave for any y."""
    logs = [x for x in walk(body) if isinstance(x, e.Apply) and x.function == "log"]
    found = {x: x.arg.arg for x in logs if isinstance(x.arg, e.Apply) and x.arg.function == "sigmoid"}
    if len(found) != 2 or len({u.shape for u in found.values()}) > 1:
        return body
    (up, u), (down, v) = sorted(found.items(), key=lambda pair: isinstance(tidy(pair[1]), e.Neg))
    holders = [e.Symbol(name, u.shape) for name in ("log up", "log down")]
    held = substitute(body, dict(zip((up, down), holders, strict=True)))
    a, b = (gradient(held, holder) for holder in holders)
    both = expand(a + b)
    if tidy(u) != tidy(-v) or isinstance(both, e.Add) or varies(a, holders) or varies(b, holders):
        return body
    rest = expand(substitute(held, dict.fromkeys(holders, e.Zero(u.shape))))
    return tidy(inner(a, u) - inner(both, e.Apply("log", e.Ones(u.shape) + e.Apply("exp", u))) + rest)


def _without_common_factors(gradient: e.Expr) -> e.Expr:
    """Xᵀ(ca − cb) as cXᵀ(a − b)."""
    terms = []
    for coefficient, word in terms_of(gradient):
        letters = list(word)
        for at, bracket in enumerate(word):
            inside = terms_of(bracket) if isinstance(bracket, e.Add) else []
            if inside and all(term.coefficient / inside[0].coefficient in (1, -1) for term in inside):
                coefficient *= inside[0].coefficient
                letters[at] = build(scaled(inside, 1 / inside[0].coefficient), bracket.shape)
        terms.append(Term(coefficient, tuple(letters)))
    return build(terms, gradient.shape)


def _form(part: e.Expr, variable: e.Symbol) -> str | None:
    """The rule that people quote for aᵀθ and θᵀAθ, in place of the product rule behind it."""
    product = part.arg if isinstance(part, e.Trace) else part
    if is_affine(part, variable):
        return "derivative of a linear form"
    if isinstance(product, e.Mul):
        varying = [factor for factor in product.factors if contains(factor, variable)]
        if len(varying) == 2 and all(is_affine(factor, variable) for factor in varying):
            return "derivative of a quadratic form"
    return None


def _is_pending(expr: e.Expr) -> bool:
    return any(isinstance(part, e.Derivative) for part in walk(expr))


def _is_function(expr: e.Expr) -> bool:
    if isinstance(expr, e.Apply):
        return not expr.is_scalar
    return isinstance(expr, e.Named | e.ElementPow)


def _outer_gradients(script: Script, parts: list[e.Expr], variable: e.Symbol) -> bool:
    """For each f(XW), write the gradient of f(Z): a matrix by a matrix has no Jacobian to write."""
    if variable.shape[1] == 1:
        return False
    substitutions = []
    for part in parts:
        value = affine_operand(part, [variable])
        if value is None or value.is_scalar or value in (variable, variable.T):
            continue
        if any(_is_function(x) and contains(x, variable) for x in walk(part)):
            Z = e.Symbol(script.name(f"operand {value}", "Z", "U", "A", fresh=True), value.shape)
            outer = substitute(part, {value: Z})
            slope, rules = gradient_and_rules(outer, Z, None)
            slope = _without_common_factors(slope)
            if (substitution := Statement(Z, "=", value)) not in substitutions:
                substitutions.append(substitution)
                script.say("First differentiate by {0}, which stands for {1}.", Declaration(Z), value)
            with script.lemma():
                script.equal(e.Derivative(outer, Z), slope, _reason(script, rules, "chain rule"))
    return bool(substitutions)


def _reason(script: Script, rules: Sequence[str], otherwise: str) -> str:
    distinct = list(dict.fromkeys(rules))
    named = distinct if len(distinct) <= _MOST_RULES_NAMED else ["chain rule, term by term"]
    return script.words("; ").join(map(script.words, named or [otherwise]))


def _stops(parts: list[e.Expr], variable: e.Symbol) -> list[Stop]:
    """Where the chain rule pauses on its way in, for one line each."""
    functions = list(filter(_is_function, walk(*parts)))

    def is_inner_scalar(expr: e.Expr) -> bool:
        """A sum, norm or product that some function of one number is applied to."""
        squared = isinstance(expr, e.Pow) and isinstance(expr.base, e.Norm) and e.constant(expr.exponent) == 2
        reduces = squared or any(not child.is_scalar for child in children(expr))
        return expr.is_scalar and reduces and expr not in parts and not isinstance(expr, e.Det)

    def is_inner_map(expr: e.Expr) -> bool:
        has_jacobian = variable.is_scalar or expr.shape[1] == variable.shape[1] == 1
        is_compound = isinstance(expr, e.Add | e.Mul | e.Hadamard | e.Neg) and not expr.is_scalar
        is_operand = isinstance(expr, e.Add) or any(expr in children(x) for x in functions)
        is_shift = isinstance(expr, e.Add) and all(
            term in (variable, -variable) or not contains(term, variable) for term in expr.terms
        )
        return has_jacobian and is_compound and is_operand and not is_shift and is_affine(expr, variable)

    return [is_inner_map] if any(map(log_sum_exp, parts)) else [is_inner_scalar, is_inner_map]


def differentiate(script: Script, objective: e.Named, variable: e.Symbol, body: e.Expr) -> e.Expr:
    """Write the gradient's chain. `body` is the objective in the form that it has reached."""
    terms = varying_terms(body, variable)
    has_outer = _outer_gradients(script, [part for _, part in terms], variable)
    script.chain(e.Derivative(objective, variable))
    if not terms:
        return script.then(e.Zero(variable.shape), "the variable cancels")
    named: set[str] = set()

    def inward(stop: Stop | None) -> tuple[e.Expr, list[str]]:
        shares, rules = [], list[str]()
        for factor, part in terms:
            share, own = gradient_and_rules(part, variable, stop)
            shares.append(factor * share)
            form = _form(part, variable)
            rules += [form] if form and not (stop and stop(part)) else own
        return tidy(e.Add(tuple(shares))), [rule for rule in dict.fromkeys(rules) if rule not in named]

    halfway: dict[e.Expr, str] = {}
    for stop in _stops([part for _, part in terms], variable):
        partly, rules = inward(stop)
        if _is_pending(partly) and rules:
            halfway[partly] = _reason(script, rules, "chain rule")
            named.update(rules)

    spread = tidy(e.Add(tuple(factor * e.Derivative(part, variable) for factor, part in terms)))
    if spread != e.Derivative(tidy(body), variable) and all(part != variable for _, part in terms):
        dropped = isinstance(body, e.Add) and not all(contains(term, variable) for term in body.terms)
        script.then(spread, "linearity; constant terms drop" if dropped else "linearity", minor=True)
    for partly, why in halfway.items():
        script.then(partly, why, minor=True)
    whole = gradient(tidy(e.Add(tuple(factor * part for factor, part in terms))), variable)
    last = "derivative of a linear map" if named else "differentiate"
    why = "chain rule, with the gradient above" if has_outer else _reason(script, inward(None)[1], last)
    whole = with_residual(_without_common_factors(whole))
    if 1 not in whole.shape and (turned := with_residual(tidy(whole.T))) != tidy(whole.T):
        whole = tidy(turned.T)  # PᵀX − YᵀX as (P − Y)ᵀX
    return script.then(whole, why)
