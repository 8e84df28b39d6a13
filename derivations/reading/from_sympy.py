"""A SymPy expression in the plain syntax, with the shapes and traits that its symbols carry."""

from typing import Any

import sympy
from sympy.matrices import expressions as matrices
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from derivations.errors import DerivationError
from derivations.notation import checked_name

_FUNCTIONS = {
    sympy.exp: "exp",
    sympy.log: "log",
    sympy.tanh: "tanh",
    sympy.Abs: "abs",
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


def plain_syntax(expr: Any, bound: tuple[Any, str] | None = None) -> str:
    """`bound` gives the text for the variable of an entrywise function, whose operations then take a dot."""

    def of(part: Any) -> str:
        return plain_syntax(part, bound)

    def joined(sign: str) -> str:
        return "(" + sign.join(map(of, expr.args)) + ")"

    dot = "." if bound else ""
    if bound and expr == bound[0]:
        return bound[1]
    if isinstance(expr, sympy.Symbol | sympy.MatrixSymbol):
        return checked_name(expr.name)
    if expr is sympy.pi or expr is sympy.E:
        return "pi" if expr is sympy.pi else "exp(1)"
    if isinstance(expr, sympy.Rational | sympy.Float):
        return f"({float(expr)!r})" if expr.is_Float else f"({expr})"
    if type(expr) in _FUNCTIONS:
        return f"{_FUNCTIONS[type(expr)]}({of(expr.args[0])})"
    match expr:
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
            return of(expr.parent)
        case ElementwiseApplyFunction():
            return plain_syntax(expr.function.expr, (expr.function.variables[0], f"({of(expr.expr)})"))
    remedy = (
        "; pass a 1×1 product itself, or its Trace, and not its [0, 0] entry"
        if isinstance(expr, sympy.Sum | MatrixElement)
        else ""
    )
    raise DerivationError(f"SymPy's {type(expr).__name__} cannot be part of an objective{remedy}")
