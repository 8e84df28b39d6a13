"""A SymPy expression in the plain syntax, with the shapes and traits that its symbols carry."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import sympy
from sympy.matrices import expressions as matrices
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from derivations.algebra import operators
from derivations.errors import DerivationError
from derivations.notation import checked_name
from derivations.reading.elaboration.calls import function_names
from derivations.terms.functions import FUNCTIONS

_ANYTHING = sympy.Dummy()
_FUNCTIONS = {
    sympy.Trace: "tr",
    sympy.Determinant: "det",
    sympy.Inverse: "inv",
    matrices.DiagMatrix: "diag",
}


def _size(dim: Any) -> str:
    return str(dim) if isinstance(dim, int | sympy.Integer) else checked_name(dim)


def declared(objective: Any) -> tuple[dict[str, tuple[str, ...]], list[str]]:
    """The shapes of its symbols, and the names of the positive ones."""
    arrays = objective.atoms(sympy.MatrixSymbol)
    shaped = objective.atoms(sympy.MatrixSymbol, sympy.OneMatrix, sympy.Identity)
    sizes = {dim for array in shaped for dim in array.shape}
    scalars = [symbol for symbol in objective.free_symbols - arrays if symbol not in sizes]
    shapes = {checked_name(array.name): tuple(map(_size, array.shape)) for array in arrays}
    shapes |= {checked_name(symbol.name): () for symbol in scalars}
    return shapes, [checked_name(symbol.name) for symbol in scalars if symbol.is_positive]


def plain_syntax(expr: Any, bound: Mapping[Any, str] | None = None) -> str:
    """`bound` gives the array that each of some scalars is an entry of. Operations then take a dot."""

    def of(part: Any) -> str:
        return plain_syntax(part, bound)

    def joined(sign: str) -> str:
        return "(" + sign.join(map(of, expr.args)) + ")"

    dot = "." if bound else ""
    if bound and expr in bound:
        return bound[expr]
    if isinstance(expr, sympy.Symbol | sympy.MatrixSymbol):
        return checked_name(expr.name)
    if expr is sympy.pi or expr is sympy.E:
        return "pi" if expr is sympy.pi else "exp(1)"
    if isinstance(expr, sympy.Rational | sympy.Float):
        return f"({float(expr)!r})" if expr.is_Float else f"({expr})"
    for kind, name in _FUNCTIONS.items():
        if isinstance(expr, kind):
            return f"{name}({of(expr.args[0])})"
    if isinstance(expr, operators.Operator) and expr.spelling in function_names():
        return f"{expr.spelling}({', '.join(map(of, expr.args))})"
    for name, function in FUNCTIONS.items():
        if isinstance(expr, sympy.Function) and function.sympy(sympy, _ANYTHING).func is expr.func:
            return f"{name}({of(expr.args[0])})"
    match expr:
        case sympy.core.relational.Relational():
            return f"{of(expr.lhs)} {'=' if expr.rel_op == '==' else expr.rel_op} {of(expr.rhs)}"
        case sympy.Max() | sympy.Min() | sympy.KroneckerProduct():
            name = "kron" if expr.is_Matrix else type(expr).__name__.lower()
            return reduce(lambda a, b: f"{name}({a}, {b})", map(of, expr.args))
        case sympy.BlockMatrix():
            return "[" + "; ".join(", ".join(map(of, row)) for row in expr.blocks.tolist()) + "]"
        case sympy.ZeroMatrix():
            return f"(0*ones({_size(expr.rows)}, {_size(expr.cols)}))"
        case sympy.Add():
            terms = [(term.could_extract_minus_sign(), term) for term in expr.args]
            ordered = sorted(terms, key=lambda term: term[0])
            return (
                "(" + "".join(f"-{of(-term)}" if minus else f"+{of(term)}" for minus, term in ordered) + ")"
            )
        case sympy.Mul():
            return joined(dot + "*")
        case sympy.Pow() | sympy.MatPow():
            return joined(dot + "^")
        case sympy.HadamardProduct():
            return joined(".*")
        case sympy.HadamardPower():
            return joined(".^")
        case sympy.Transpose():
            return of(expr.arg) + "'"
        case sympy.Identity():
            return "I"
        case sympy.OneMatrix():
            return f"ones({_size(expr.rows)}, {_size(expr.cols)})"
        case MatrixElement() if expr.parent.shape == (1, 1):
            return plain_syntax(expr.parent)
        case ElementwiseApplyFunction():
            return plain_syntax(
                expr.function.expr, {expr.function.variables[0]: f"({plain_syntax(expr.expr)})"}
            )
        case sympy.Sum():
            body, index, length = _opened(expr)
            first, *others = (_column(x, index, length) for x in sympy.Mul.make_args(body))
            return f"({first}'*({'.*'.join(others)}))" if others else f"sum({first})"
    raise _unread(expr)


def _unread(expr: Any) -> DerivationError:
    if isinstance(expr, sympy.Sum | MatrixElement):
        return DerivationError(f"write {expr} with whole vectors and matrices, as a 1×1 product or a Trace")
    return DerivationError(f"SymPy's {type(expr).__name__} cannot be part of an objective")


def _opened(total: Any) -> tuple[Any, Any, Any]:
    """The body, index and length of the outermost sum. SymPy makes sums of a product's [0, 0] entry."""
    *inner, (index, first, last) = total.limits
    if first != 0:
        raise _unread(total)
    body = total.function
    if inner:
        outside, inside = body.as_independent(*(limit[0] for limit in inner), as_Add=False)
        body = outside * sympy.Sum(inside, *inner)
    return body, index, last + 1


def _column(entry: Any, index: Any, length: Any) -> str:
    """The vector whose entry at `index` this is."""
    if not entry.has(index):
        return f"({plain_syntax(entry)}*ones({_size(length)}))"
    if isinstance(entry, MatrixElement):
        return _oriented(entry, (index, 0), (length, 1))
    if isinstance(entry, sympy.Sum):
        body, own, count = _opened(entry)
        weights, joint = body.as_independent(index, as_Add=False)
        return f"({_oriented(joint, (index, own), (length, count))}*{_column(weights, own, count)})"
    return plain_syntax(entry, {x: _column(x, index, length) for x in _indexed(entry, index)})


def _indexed(expr: Any, index: Any) -> list[Any]:
    """The outermost entries and sums that hold the index."""
    if expr == index:
        raise DerivationError(f"the index {index} can only pick an entry")
    if isinstance(expr, sympy.Sum | MatrixElement):
        return [expr] if expr.has(index) else []
    return [part for arg in expr.args for part in _indexed(arg, index)]


def _oriented(entry: Any, position: tuple[Any, Any], shape: tuple[Any, Any]) -> str:
    """The whole array of that shape whose entry at `position` this is."""
    if isinstance(entry, MatrixElement):
        if (entry.args[1:], entry.parent.shape) == (position, shape):
            return plain_syntax(entry.parent)
        if (entry.args[1:], entry.parent.shape) == (position[::-1], shape[::-1]):
            return plain_syntax(entry.parent) + "'"
    raise _unread(entry)
