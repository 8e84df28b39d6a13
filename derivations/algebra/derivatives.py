"""Derivative signs worked out, for searches that know no calculus."""

from derivations.errors import DerivationError
from derivations.terms import nodes as e
from derivations.terms.traversal import rebuild, substitute, unfold, walk


def has_derivative(*exprs: e.Expr) -> bool:
    return any(isinstance(part, e.Derivative | e.At) for part in walk(*exprs))


def worked_out(expr: e.Expr) -> e.Expr:
    """A derivative for which there is no rule stays as it is."""
    if not has_derivative(expr):
        return expr
    from derivations.algebra.calculus import gradient  # it loads SymPy
    from derivations.algebra.jacobians import NoMatrixForm, jacobian  # it loads SymPy

    expr = rebuild(expr, worked_out)
    if isinstance(expr, e.At) and not has_derivative(expr.body):
        return substitute(expr.body, {expr.symbol: expr.value})
    if not isinstance(expr, e.Derivative) or has_derivative(expr.body):
        return expr
    body = unfold(expr.body)
    try:
        if not body.is_scalar:
            is_jacobian = expr.variable == expr.symbol and body.shape[1] == expr.symbol.shape[1] == 1
            return jacobian(body, expr.symbol) if is_jacobian else expr
        whole = gradient(body, expr.symbol)
    except (NoMatrixForm, DerivationError, TypeError):
        return expr
    return substitute(expr.variable, {expr.symbol: whole})
