"""The derivative rules, and gradients.

A gradient is found from the outside in: with d f = ⟨seed, d u⟩ for a part u of f, each rule passes a seed on
to the parts of u. This is reverse-mode differentiation, with the seed as the adjoint.
"""

from collections.abc import Callable, Iterator, Sequence

from derivations.algebra.logistic import log_of_two_exponentials, log_sum_exp
from derivations.algebra.structures import blocks_of, factor_of, unvec
from derivations.algebra.words import Rewriter, inner, tidy
from derivations.effort import remembered
from derivations.errors import DerivationError
from derivations.kernel.signs import NOT_NEGATIVE, entry_signs
from derivations.terms import nodes as e
from derivations.terms.functions import (
    FUNCTIONS,
    clip,
    maximum,
    minimum,
    over,
    positive_part,
    raised,
    softmax,
    times,
)
from derivations.terms.traversal import contains, free_indices, reindex, substitute, walk

ONE = e.number(1)
Seeded = tuple[e.Expr, e.Expr]
Stop = Callable[[e.Expr], bool]


def halves(product: e.Mul) -> tuple[e.Expr, e.Expr]:
    """ABC as (AB, C), for the product rule."""
    *start, last = product.factors
    return e.product(start), last


def _raised(a: e.Expr, exponent: e.Expr) -> e.Expr:
    return raised(a, tidy(exponent))


def _piecewise_rates(name: str, a: e.Expr, b: e.Expr, shape: e.Shape) -> list[Seeded]:
    ones = e.Ones(shape)
    wide_a, wide_b = (x if x.shape == shape else x * ones for x in (a, b))
    if name != "huber" and e.constant(a) is not None and e.constant(b) is None:  # max(0, u) has sign(u)
        return _piecewise_rates(name, b, a, shape)
    if name != "huber":
        side = e.Apply("sign", tidy(wide_a - wide_b if name == "max" else wide_b - wide_a))
        return [(a, (ones + side) / 2), (b, (ones - side) / 2)]
    size = e.Apply("abs", wide_a)
    if entry_signs(b) <= NOT_NEGATIVE:
        clipped = clip(wide_a, b)
    else:
        clipped = times(e.Apply("sign", wide_a), minimum(size, b))
    return [(a, clipped), (b, maximum(size - wide_b, e.number(0)))]


def entrywise_rates(expr: e.Expr) -> tuple[str, list[Seeded]] | None:
    """For an entrywise operation: its rule, and each operand with the rate of change by it."""
    ones = e.Ones(expr.shape)
    if pair := log_of_two_exponentials(expr):
        a, b = pair
        return "chain rule", [(a, e.Apply("sigmoid", a - b)), (b, e.Apply("sigmoid", b - a))]
    match expr:
        case e.Hadamard(factors):
            others = [e.Hadamard((ones, *factors[:at], *factors[at + 1 :])) for at in range(len(factors))]
            return "product rule", list(zip(factors, others, strict=True))
        case e.ElementDiv(above, below):
            return "quotient rule", [
                (above, over(ones, below)),
                (below, -over(above, _raised(below, e.number(2)))),
            ]
        case e.Pow(base, exponent) | e.ElementPow(base, exponent) if base.is_scalar or isinstance(
            expr, e.ElementPow
        ):
            rate = exponent * _raised(base, exponent - 1) if e.constant(exponent) != 0 else e.Zero(expr.shape)
            rule = "power rule" if e.constant(base) is None else "derivative of an exponential"
            if (e.constant(exponent) or 0) > 1 and (rectified := positive_part(base)):
                return rule, [(rectified, rate)]  # it is flat at the kink
            return rule, [(base, rate), (exponent, times(expr, e.Apply("log", base)))]
        case e.Apply(function, arg):
            return "chain rule", [(arg, FUNCTIONS[function].derivative(arg))]
        case e.Named("max" | "min" | "huber" as name, _, (a, b)):
            return "chain rule", _piecewise_rates(name, a, b, expr.shape)
    return None


def unit_vector(position: e.Position, dim: e.Dim) -> e.Expr:
    """That column of the identity, or for no position the whole of it."""
    return e.Identity(dim) if position is None else e.Entry(e.Identity(dim), None, position)


def _seeds(expr: e.Expr, seed: e.Expr, variable: e.Symbol) -> tuple[str, list[Seeded]]:
    """The rule for `expr` (none if it is only linear), and the seed that it passes to each operand."""
    if (u := log_sum_exp(expr)) is not None:
        return "chain rule", [(u, seed * softmax(u))]
    match expr:
        case e.Named("softmax", _, (arg,)) if 1 in arg.shape:
            return "derivative of softmax", [(arg, times(expr, seed) - inner(expr, seed) * expr)]
        case e.Named("softmax", _, (arg,)):
            weighted = tidy(times(expr, seed))
            return "derivative of softmax", [
                (arg, weighted - e.Diag(weighted * e.Ones((arg.shape[1], 1))) * expr)
            ]
        case e.Named("logsumexp", _, (arg,)):
            return "chain rule", [(arg, e.Diag(seed) * softmax(arg))]
        case e.Named("unvec", _, (column,)):
            return "", [(column, e.Vec(seed))]
        case e.Named(_, body) if not entrywise_rates(expr):
            return "", [(body, seed)]
        case e.Add(terms):
            return "", [(term, seed) for term in terms]
        case e.Neg(arg):
            return "", [(arg, -seed)]
        case e.Transpose(arg):
            return "", [(arg, seed.T)]
        case e.Mul():
            left, right = halves(expr)
            if left.is_scalar:
                return "product rule", [(left, inner(seed, right)), (right, left * seed)]
            if right.is_scalar:
                return "product rule", [(left, right * seed), (right, inner(seed, left))]
            return "product rule", [(left, seed * right.T), (right, left.T * seed)]
        case e.Div(above, below):
            return "quotient rule", [(above, seed / below), (below, -inner(seed, above) / below**2)]
        case e.Pow(e.Norm(2, arg), exponent) if e.constant(exponent) == 2:
            return "derivative of a squared norm", [(positive_part(arg) or arg, 2 * seed * arg)]
        case e.Pow(base, _) if not base.is_scalar:
            return "", [(tidy(expr), seed)]
        case e.Apply("log", e.Det(arg)):
            return "derivative of log det", [(arg, seed * e.Inverse(arg).T)]
        case e.Det(arg):
            return "Jacobi's formula", [(arg, seed * expr * e.Inverse(arg).T)]
        case e.Inverse(arg):
            return "derivative of an inverse", [(arg, -(expr.T * seed * expr.T))]
        case e.Trace(arg):
            return "derivative of a trace", [(arg, seed * e.Identity(arg.shape[0]))]
        case e.Total(arg):
            return "", [(arg, seed * e.Ones(arg.shape))]
        case e.Norm(1, arg):
            return "derivative of absolute values", [(arg, seed * e.Apply("sign", arg))]
        case e.Norm(_, arg):
            return "derivative of a norm", [(arg, seed / expr * arg)]
        case e.Diag(arg):
            return "", [(arg, e.Diag(seed).T if arg.shape[0] == 1 else e.Diag(seed))]
        case e.Entry(arg, row, column):
            return "", [(arg, unit_vector(row, arg.shape[0]) * seed * unit_vector(column, arg.shape[1]).T)]
        case e.Matrix(columns, entries):
            return "", [(entry, e.Entry(seed, *divmod(at, columns))) for at, entry in enumerate(entries)]
        case e.Block(_, entries):
            return "", list(zip(entries, blocks_of(seed, expr), strict=True))
        case e.Vec(arg):
            return "", [(arg, unvec(seed, arg.shape))]
        case e.Kron(left, right) if left.is_scalar or right.is_scalar:
            return "", [(e.Mul((left, right)), seed)]
        case e.Kron(left, right):
            varying = [(x, is_left) for x, is_left in ((left, True), (right, False)) if contains(x, variable)]
            return "product rule", [(x, factor_of(seed, expr, is_left)) for x, is_left in varying]
    found = entrywise_rates(expr)
    if found is None:
        name = type(expr).__name__.lower()
        remedy = "; at full column rank, pinv(A) is inv(A'*A)*A'" if isinstance(expr, e.Pinv) else ""
        raise DerivationError(
            f"there is no rule for the derivative of {name}(...) by {variable.name}{remedy}"
        )
    rule, rates = found
    # An exponent is one number for all the entries.
    return rule, [
        (part, times(rate, seed) if part.shape == seed.shape else inner(seed, rate)) for part, rate in rates
    ]


def gradient(expr: e.Expr, variable: e.Symbol, stop: Stop | None = None) -> e.Expr:
    """The gradient of a scalar. A part at which `stop` holds keeps its derivative sign."""
    return gradient_and_rules(expr, variable, stop)[0]


@remembered
def gradient_and_rules(expr: e.Expr, variable: e.Symbol, stop: Stop | None) -> tuple[e.Expr, Sequence[str]]:
    """The gradient, and the names of the derivative rules that it took."""
    rewriter, rules = Rewriter(), []

    def shares(expr: e.Expr, seed: e.Expr) -> Iterator[e.Expr]:
        if expr == variable:
            yield seed
        elif stop and stop(expr):
            change = e.Derivative(expr, variable)
            if expr.is_scalar:
                yield seed * change
            elif variable.is_scalar:
                yield inner(seed, change)
            else:
                yield change.T * seed
        elif isinstance(expr, e.Sum | e.Stack | e.Product):
            index, body = expr.index, expr.body
            while index in free_indices(seed) or (index != expr.index and index in free_indices(expr)):
                index = e.Index(index.name + "_2", index.dim)
            body = reindex(body, expr.index, index)
            own = e.Entry(seed, index) if isinstance(expr, e.Stack) else seed
            own = seed * expr / body if isinstance(expr, e.Product) else own
            yield from (e.Sum(index, share) for share in shares(body, own))
        else:
            rule, passed = _seeds(expr, seed, variable)
            passed = [(part, own) for part, own in passed if contains(part, variable)]
            if len(passed) == 1 and rule in ("product rule", "quotient rule"):
                is_divisor = isinstance(expr, e.Div | e.ElementDiv) and expr.denominator == passed[0][0]
                is_power = isinstance(passed[0][0], e.Pow | e.ElementPow)  # the power rule covers 1/x²
                rule = "derivative of a reciprocal" if is_divisor and not is_power else ""
            if rule:
                rules.append(rule)
            for part, own in passed:
                if rewriter.terms(own):
                    yield from shares(part, rewriter.expression(own))

    total = e.Add((e.Zero(variable.shape), *(shares(expr, ONE) if contains(expr, variable) else ())))
    if variable.is_symmetric and not variable.is_scalar:
        total = e.Add(tuple(half for share in total.terms for half in (share / 2, share.T / 2)))
    return rewriter.expression(total), rules


def partial(expr: e.Expr, entry: e.Entry, stop: Stop | None = None) -> e.Expr:
    """The derivative of a scalar by one entry of a vector."""
    assert isinstance(entry.arg, e.Symbol)
    whole = tidy(e.Entry(gradient(expr, entry.arg, stop), entry.row))
    pending = [
        part for part in walk(whole) if isinstance(part, e.Entry) and isinstance(part.arg, e.Derivative)
    ]
    return substitute(whole, {part: e.Derivative(part.arg.body, entry) for part in pending})  # type: ignore[attr-defined]
