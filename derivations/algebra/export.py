"""Expressions as SymPy's own objects. A scalar is a SymPy scalar, and a 1×1 product is its trace."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import sympy
from sympy.matrices.expressions import DiagMatrix, DiagonalOf, FunctionMatrix, HadamardPower, HadamardProduct

from derivations.algebra import operators
from derivations.algebra.equations import Eigenvectors, LinearSystem
from derivations.algebra.scalars import rational
from derivations.errors import DerivationError
from derivations.terms import nodes as e
from derivations.terms import sizes
from derivations.terms.functions import FUNCTIONS
from derivations.terms.traversal import walk


class LinearSolution(sympy.MatrixExpr):  # type: ignore[misc]
    """The B that solves Σ A·B·C = D, from the arguments D, A₁, C₁, A₂, C₂, ….

    `doit` solves it for explicit matrices.
    """

    @property
    def shape(self) -> Any:
        return self.args[0].shape

    def doit(self, **hints: Any) -> Any:
        right, *factors = (arg.doit(**hints) for arg in self.args)
        if any(
            arg.atoms(sympy.MatrixSymbol) or not all(n.is_Integer for n in sympy.Tuple(*arg.shape))
            for arg in self.args
        ):
            return LinearSolution(right, *factors)
        explicit = [sympy.Matrix(factor) for factor in factors]
        blocks = [sympy.kronecker_product(A, C.T) for A, C in zip(explicit[::2], explicit[1::2], strict=True)]
        return (
            sum(blocks[1:], blocks[0])
            .solve(sympy.Matrix(right).reshape(blocks[0].rows, 1))
            .reshape(*right.shape)
        )


def _dim(dim: e.Dim) -> Any:
    if isinstance(dim, sizes.Compound):
        return sum(count * sympy.Mul(*map(_dim, names)) for names, count in dim.terms.items())
    return sympy.Integer(dim) if str(dim).isdecimal() else sympy.Symbol(dim, integer=True, positive=True)


def _has_names(expr: e.Expr) -> bool:
    """SymPy's operators would multiply a name's meaning out again at each use, so they are kept from it."""
    return any(isinstance(part, e.Named) and not part.arguments for part in walk(expr))


def solved_in_turn(solved: Sequence[tuple[e.Symbol, e.Expr | LinearSystem | None]]) -> dict[e.Symbol, Any]:
    """The value of each unknown, with those of the earlier ones put in."""
    found: dict[e.Symbol, Any] = {}
    for unknown, value in solved:
        if isinstance(value, LinearSystem):
            own = LinearSolution(*(to_sympy(part) for part in (value.right, *sum(value.pairs, ()))))
        else:
            assert value is not None
            own = to_sympy(value)
        found[unknown] = own.xreplace({to_sympy(earlier): known for earlier, known in found.items()})
    return found


def to_sympy(root: e.Expr) -> Any:
    positions: dict[e.Index, Any] = {}

    def position(index: e.Position) -> Any:
        return (
            positions.setdefault(index, sympy.Dummy(index.name, integer=True))
            if isinstance(index, e.Index)
            else index
        )

    def matrix(expr: e.Expr) -> Any:
        return operators.Ones(1, 1) * of(expr) if expr.is_scalar else of(expr)

    def total(value: Any) -> Any:
        return sympy.Trace(operators.Ones(1, value.rows) * value * operators.Ones(value.cols, 1))

    def unit(dim: e.Dim, at: e.Position) -> Any:
        i, j = sympy.Dummy("i"), sympy.Dummy("j")
        picked = FunctionMatrix(
            _dim(dim), 1, sympy.Lambda((i, j), sympy.KroneckerDelta(i, position(at) or 0))
        )
        return sympy.Identity(_dim(dim)) if at is None else picked

    def by_entries(shape: e.Shape, row: Any, entry: Any, column: Any) -> Any:
        return FunctionMatrix(*map(_dim, shape), sympy.Lambda((row, column), entry))

    @cache
    def of(expr: e.Expr) -> Any:
        rows, columns = map(_dim, expr.shape)
        match expr:
            case e.Number(value):
                return rational(value)
            case e.Pi():
                return sympy.pi
            case e.Size(dim):
                return _dim(dim)
            case Eigenvectors(A, B, _, largest):
                return operators.Eigenvectors(of(A), of(B), columns * (1 if largest else -1))
            case e.Symbol(name) if expr.is_scalar:
                return (
                    sympy.Symbol(name, positive=True) if expr.is_positive else sympy.Symbol(name, real=True)
                )
            case e.Symbol(name):
                return sympy.MatrixSymbol(name, rows, columns)
            case e.Identity() | e.Ones() | e.Zero() if expr.is_scalar:
                return sympy.Integer(not isinstance(expr, e.Zero))
            case e.Identity():
                return sympy.Identity(rows)
            case e.Ones():
                return operators.Ones(rows, columns)
            case e.Zero():
                return sympy.ZeroMatrix(rows, columns)
            case e.Named("max" | "min" as name, _, (a, b)) if expr.is_scalar:
                return (sympy.Max if name == "max" else sympy.Min)(of(a), of(b), evaluate=False)
            case e.Named(_, body):
                return of(body)
            case e.Add(terms):
                return (sympy.Add if expr.is_scalar else sympy.MatAdd)(*map(of, terms))
            case e.Neg(arg):
                return -of(arg)
            case e.Mul((only,)):
                return of(only)
            case e.Mul((*start, last)):
                first, second = of(e.Mul(tuple(start))), of(last)
                is_held = _has_names(expr) and (first.is_Matrix or second.is_Matrix)
                value = sympy.MatMul(first, second) if is_held else first * second
                return sympy.Trace(value) if expr.is_scalar and not last.is_scalar else value
            case e.Div(above, below):
                return of(above) / of(below)
            case e.Pow(base, exponent):
                return of(base) ** of(exponent)
            case e.Transpose(arg):
                return (
                    of(arg) if arg.is_scalar else sympy.Transpose(of(arg)) if _has_names(arg) else of(arg).T
                )
            case e.Inverse(arg):
                return 1 / of(arg) if arg.is_scalar else sympy.Inverse(of(arg))
            case e.Hadamard(factors):
                return (sympy.Mul if expr.is_scalar else HadamardProduct)(*map(of, factors))
            case e.ElementDiv(above, below):
                return of(e.Hadamard((above, e.ElementPow(below, e.number(-1)))))
            case e.ElementPow(base, exponent):
                return (sympy.Pow if expr.is_scalar else HadamardPower)(of(base), of(exponent))
            case e.Apply(function, arg):
                meaning = partial(FUNCTIONS[function].sympy, sympy)
                x = sympy.Dummy("x")
                return meaning(of(arg)) if arg.is_scalar else of(arg).applyfunc(sympy.Lambda(x, meaning(x)))
            case e.Trace(arg):
                return sympy.Trace(matrix(arg))
            case e.Det(arg):
                return sympy.Determinant(matrix(arg))
            case e.Norm(1, arg):
                return total(matrix(e.Apply("abs", arg)))
            case e.Norm(_, arg):
                return sympy.sqrt(sympy.Trace(matrix(arg).T * matrix(arg)))
            case e.Total(arg):
                return total(matrix(arg))
            case e.Diag(arg):
                return of(arg) if arg.is_scalar else (DiagMatrix if 1 in arg.shape else DiagonalOf)(of(arg))
            case e.Entry(arg, row, column):
                value = unit(arg.shape[0], row).T * matrix(arg) * unit(arg.shape[1], column)
                return sympy.Trace(value) if expr.is_scalar else value
            case e.Sum(index, body) | e.Product(index, body):
                over = (position(index), 0, _dim(index.dim) - 1)
                if body.is_scalar:
                    return (sympy.Sum if isinstance(expr, e.Sum) else sympy.Product)(of(body), over)
                i, j = sympy.Dummy("i"), sympy.Dummy("j")
                return by_entries(expr.shape, i, sympy.Sum(of(body)[i, j], over), j)
            case e.Stack(index, body):
                j = sympy.Dummy("j")
                return by_entries(expr.shape, position(index), matrix(body)[0, j], j)
            case e.Matrix(width, entries):
                return sympy.ImmutableMatrix(len(entries) // width, width, list(map(of, entries)))
            case e.Block(width, entries):
                blocks = list(map(matrix, entries))
                whole = sympy.BlockMatrix([blocks[at : at + width] for at in range(0, len(blocks), width)])
                return of(entries[0]) if len(entries) == 1 else whole
            case e.Kron(left, right):
                is_plain = left.is_scalar or right.is_scalar
                return of(left) * of(right) if is_plain else sympy.KroneckerProduct(of(left), of(right))
            case e.Vec(arg):
                return of(arg) if arg.shape[1] == 1 else operators.Vec(of(arg))
            case e.Pinv(arg) if arg.is_scalar:
                return sympy.Piecewise((0, sympy.Eq(of(arg), 0)), (1 / of(arg), True))
            case e.Pinv(arg):
                return operators.Pinv(of(arg))
            case e.Sqrtm(arg):
                return (sympy.Pow if arg.is_scalar else sympy.MatPow)(of(arg), sympy.S.Half)
            case e.Expectation(arg):
                return (operators.ScalarMean if arg.is_scalar else operators.Mean)(of(arg))
            case e.Covariance(left, right):
                sides = list(map(of, dict.fromkeys((left, right))))
                if not expr.is_scalar:
                    return operators.Covariance(*sides)
                return sympy.Function("Var" if left == right else "Cov", real=True)(*sides)
        raise DerivationError(f"{type(expr).__name__} has no SymPy form")

    return of(root)
