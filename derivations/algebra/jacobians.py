"""Jacobians and Hessians, found from the inside out (forward mode) on the rules of `calculus`."""

from derivations.algebra.calculus import ONE, entrywise_rates, gradient, halves, unit_vector
from derivations.algebra.words import inner, tidy
from derivations.terms import nodes as e
from derivations.terms.traversal import children, contains, free_indices, substitute, walk


class NoMatrixForm(Exception):
    """These rules cannot write the Jacobian as one matrix expression."""


def _inner_columns(column: e.Expr, variable: e.Symbol) -> list[e.Expr]:
    """The columns u such that this is an entrywise function of them, as Xθ is in y ⊙ exp(Xθ).

    Empty if the variable also enters through a scalar.
    """
    if isinstance(column, e.Named) and entrywise_rates(column):
        parts = list(column.arguments)
    elif isinstance(column, e.Add | e.Neg | e.Hadamard | e.ElementDiv | e.ElementPow | e.Apply) or (
        isinstance(column, e.Mul) and sum(not factor.is_scalar for factor in column.factors) == 1
    ):
        parts = list(children(column))
    else:
        return [] if column.is_scalar else [column]
    found = [_inner_columns(part, variable) for part in parts if contains(part, variable)]
    return (
        list(dict.fromkeys(x for each in found for x in each)) if all(found) and not column.is_scalar else []
    )


def jacobian(column: e.Expr, variable: e.Symbol) -> e.Expr:
    """The Jacobian of a column or a scalar by a column or a scalar."""
    size = variable.shape[0]

    def along(matrix: e.Expr, fixed: e.Expr) -> e.Expr:
        """The Jacobian of matrix·fixed, where only the matrix varies."""
        if not contains(matrix, variable):
            return e.Zero(((matrix * fixed).shape[0], size))
        if matrix.is_scalar:
            return fixed * gradient(matrix, variable).T
        if fixed.is_scalar and fixed != ONE:
            return fixed * along(matrix, ONE)
        match matrix:
            case e.Symbol():
                return e.Identity(size)
            case e.Named("softmax", _, (arg,)) if arg.shape[1] == 1:
                return (e.Diag(matrix) - matrix * matrix.T) * along(arg, ONE)
            case e.Named("", body):
                return along(tidy(body), fixed)
            case e.Add(terms):
                return e.Add(tuple(along(term, fixed) for term in terms))
            case e.Neg(arg):
                return -along(arg, fixed)
            case e.Mul():
                left, right = halves(matrix)
                return along(left, right * fixed) + left * along(right, fixed)
            case e.Transpose(arg) if arg.shape[1] == 1:
                return fixed.T * along(arg, ONE)
            case e.Block(1, entries) if matrix.shape[1] == 1:
                return e.Block(1, tuple(along(entry, ONE) for entry in entries))
            case e.Transpose(e.Inverse(arg)):
                return along(e.Inverse(tidy(arg.T)), fixed)
            case e.Inverse(arg):
                return -(matrix * along(arg, matrix * fixed))
            case e.Diag(arg) if arg.shape[1] == 1:
                return e.Diag(fixed) * along(arg, ONE)
            case e.Diag(arg) if 1 not in arg.shape:
                return diagonal(e.Identity(arg.shape[0]), arg, e.Identity(arg.shape[0]))
            case e.Transpose(e.Add(terms)):
                return along(e.Add(tuple(tidy(term.T) for term in terms)), fixed)
            case e.Transpose(arg) if found := entrywise_rates(arg):
                varying = [(part, rate) for part, rate in found[1] if contains(part, variable)]
                return e.Add(tuple(entrywise(tidy(part.T), rate.T, fixed) for part, rate in varying))
            case e.Sum(index, body) if index not in free_indices(fixed):
                return e.Sum(index, along(body, fixed))
        if (found := entrywise_rates(matrix)) is None:
            raise NoMatrixForm
        if matrix.shape[1] == 1 and len(columns := _inner_columns(matrix, variable)) == 1:
            holder = e.Symbol("inner column", matrix.shape)
            rate = gradient(e.Total(substitute(matrix, dict.fromkeys(columns, holder))), holder)
            return e.Diag(substitute(rate, {holder: columns[0]})) * along(columns[0], fixed)
        return e.Add(
            tuple(entrywise(part, rate, fixed) for part, rate in found[1] if contains(part, variable))
        )

    def entrywise(part: e.Expr, rate: e.Expr, fixed: e.Expr) -> e.Expr:
        """The Jacobian of (rate ⊙ part)·fixed, where only the part varies."""
        if part.is_scalar:
            return along(part, rate * fixed)
        if part.shape[1] == 1:
            return e.Diag(rate) * along(part, fixed)
        return diagonal(e.Identity(part.shape[0]), part, e.Diag(fixed) * rate.T)

    def diagonal(P: e.Expr, matrix: e.Expr, Q: e.Expr) -> e.Expr:
        """The Jacobian of the diagonal of P·matrix·Q, where only the matrix varies."""
        if not contains(matrix, variable):
            return e.Zero((P.shape[0], size))
        if matrix.shape[1] == 1:
            return e.Diag(Q.T) * P * along(matrix, ONE)
        match matrix:
            case e.Transpose(arg):
                return diagonal(Q.T, arg, P.T)
            case e.Add(terms):
                return e.Add(tuple(diagonal(P, term, Q) for term in terms))
            case e.Neg(arg):
                return -diagonal(P, arg, Q)
            case e.Mul():
                left, right = halves(matrix)
                if left.is_scalar or right.is_scalar:
                    scalar, rest = (left, right) if left.is_scalar else (right, left)
                    return along(scalar, e.Diag(P * rest * Q)) + scalar * diagonal(P, rest, Q)
                return diagonal(P, left, right * Q) + diagonal(P * left, right, Q)
            case e.Inverse(arg):
                return -diagonal(P * matrix, arg, matrix * Q)
            case e.Diag(arg) if arg.shape[1] == 1:
                return e.Hadamard((P, Q.T)) * along(arg, ONE)
        raise NoMatrixForm

    return tidy(along(tidy(column), ONE))


def directional(gradient_: e.Expr, variable: e.Symbol, direction: e.Expr) -> e.Expr:
    """The change in a gradient along a direction: Hv, for a variable of any shape."""
    return gradient(inner(direction, gradient_), variable)


def hessian(gradient_: e.Expr, variable: e.Symbol) -> e.Expr:
    """The Hessian by a column or a scalar: one matrix expression where there is one, and else row by row."""
    if variable.is_scalar:
        return gradient(gradient_, variable)
    try:
        return jacobian(gradient_, variable)
    except NoMatrixForm:
        taken = {part.name for expr in walk(gradient_) for part in expr.parts if isinstance(part, e.Index)}
        taken |= {expr.name for expr in walk(gradient_) if isinstance(expr, e.Symbol)}
        row = e.Index(next((name for name in "jlqt" if name not in taken), "row"), variable.shape[0])
        return e.Stack(row, directional(gradient_, variable, unit_vector(row, row.dim)).T)
