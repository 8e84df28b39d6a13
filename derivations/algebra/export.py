"""Expressions as SymPy objects, in the form in which they were written. A scalar is a SymPy scalar."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import sympy

from derivations.algebra import operators
from derivations.algebra.equations import Eigenvectors, LinearSystem
from derivations.algebra.scalars import rational
from derivations.errors import DerivationError
from derivations.terms import nodes as e
from derivations.terms import sizes
from derivations.terms.functions import FUNCTIONS
from derivations.terms.traversal import symbols

_OF_TWO = {"max": operators.Maximum, "min": operators.Minimum, "huber": operators.Huber}


def _dim(dim: e.Dim) -> Any:
    if isinstance(dim, sizes.Compound):
        return sum(count * sympy.Mul(*map(_dim, names)) for names, count in dim.terms.items())
    return sympy.Integer(dim) if str(dim).isdecimal() else sympy.Symbol(dim, integer=True, positive=True)


def _symbol(symbol: e.Symbol) -> Any:
    if symbol.is_scalar:
        return sympy.Symbol(symbol.name, **{"positive" if symbol.is_positive else "real": True})
    kind = operators.Column if symbol.shape[1] == 1 else sympy.MatrixSymbol
    return kind(symbol.name, *map(_dim, symbol.shape))


def _product(*factors: Any) -> Any:
    """Unevaluated, since SymPy would invert each factor of an inverse and multiply brackets out."""
    flat: list[Any] = []
    for factor in factors:
        flat += factor.args if isinstance(factor, sympy.MatMul) else [factor]
    scale, word = sympy.Mul(*(x for x in flat if not x.is_Matrix)), [x for x in flat if x.is_Matrix]
    if not word:
        return scale
    if scale != 1:
        return sympy.MatMul(scale, *word)
    return sympy.MatMul(*word) if len(word) > 1 else word[0]


def solved_in_turn(solved: Sequence[tuple[e.Symbol, e.Expr | LinearSystem | None]]) -> dict[e.Symbol, Any]:
    """The value of each unknown, with those of the earlier ones put in."""
    found: dict[e.Symbol, Any] = {}
    for unknown, value in solved:
        assert value is not None
        if isinstance(value, LinearSystem):
            parts = value.right, *sum(value.pairs, ())
            found[unknown] = operators.LinearSolution(*map(_Exporter(parts, found).matrix, parts))
        else:
            found[unknown] = _Exporter([value], found).of(value)
    return found


def to_sympy(root: e.Expr) -> Any:
    return _Exporter([root], {}).of(root)


class _Exporter:
    def __init__(self, roots: Sequence[e.Expr], known: dict[e.Symbol, Any]) -> None:
        self.known, self.of = known, cache(self._of)
        self.position = cache(lambda index: sympy.Dummy(index.name, integer=True))
        arrays = [_symbol(x) for x in symbols(*roots) if not x.is_scalar and x not in known]
        arrays += sorted(sympy.Tuple(*known.values()).atoms(sympy.MatrixSymbol), key=str)
        self.lengths = {
            size: operators.Length(array, axis)
            for array in reversed(arrays)
            for axis, size in enumerate(array.shape)
            if size.is_Symbol
        }

    def length(self, dim: e.Dim) -> Any:
        """A size that the formula does not show, read from one of its arrays where that can be done."""
        return _dim(dim).xreplace(self.lengths)

    def matrix(self, expr: e.Expr) -> Any:
        return _product(self.of(expr), operators.Ones(1, 1)) if expr.is_scalar else self.of(expr)

    def total(self, arg: e.Expr) -> Any:
        if arg.is_scalar:
            return self.of(arg)
        rows, columns = map(self.length, arg.shape)
        before = [] if rows == 1 else [operators.Ones(1, rows)]
        after = [] if columns == 1 else [operators.Ones(columns, 1)]
        return operators.Trace(sympy.MatMul(*before, self.of(arg), *after))

    def unit(self, dim: e.Dim, at: e.Index | int) -> Any:
        return operators.Unit(self.length(dim), self.position(at) if isinstance(at, e.Index) else at)

    def over(self, index: e.Index, body: e.Expr) -> tuple[Any, Any]:
        return sympy.Lambda(self.position(index), self.matrix(body)), self.length(index.dim)

    def _of(self, expr: e.Expr) -> Any:
        of, matrix, is_scalar = self.of, self.matrix, expr.is_scalar
        match expr:
            case e.Number(value):
                return rational(value)
            case e.Pi():
                return sympy.pi
            case e.Size(dim):
                return _dim(dim)
            case Eigenvectors(A, B, _, largest):
                return operators.Eigenvectors(of(A), of(B), _dim(expr.shape[1]) * (1 if largest else -1))
            case e.Symbol():
                return self.known[expr] if expr in self.known else _symbol(expr)
            case e.Identity() | e.Ones() | e.Zero() if is_scalar:
                return sympy.Integer(not isinstance(expr, e.Zero))
            case e.Identity(dim):
                return operators.Identity(self.length(dim))
            case e.Ones(shape):
                return operators.Ones(*map(self.length, shape))
            case e.Zero(shape):
                return operators.Zeros(*map(self.length, shape))
            case e.Named(name, _, (a, b)) if name in _OF_TWO:
                return _OF_TWO[name].of_numbers(of(a), of(b)) if is_scalar else _OF_TWO[name](of(a), of(b))
            case e.Named("", _, (e.Named("max") as clipped,)):
                return of(clipped)
            case e.Named("softmax", _, (arg,)) if not is_scalar:
                return operators.Softmax(of(arg))
            case e.Named("logsumexp", _, (arg,)) if not arg.is_scalar:
                value = operators.LogSumExp(of(arg))
                return operators.Trace(value) if is_scalar else value
            case e.Named(_, body) | e.Mul((body,)) | e.Add((body,)) | e.Hadamard((body,)):
                return of(body)
            case e.Add(terms):
                return (sympy.Add if is_scalar else sympy.MatAdd)(*map(of, terms))
            case e.Neg(arg):
                return _product(sympy.S.NegativeOne, of(arg))
            case e.Mul((*start, last)):
                value = _product(of(e.Mul(tuple(start))), of(last))
                if not (is_scalar and value.is_Matrix):
                    return value
                scale, word = value.as_coeff_matrices()
                return scale * operators.Trace(sympy.MatMul(*word))
            case e.Div(above, below):
                return _product(1 / of(below), of(above))
            case e.Pow(base, exponent):
                return (sympy.Pow if is_scalar else sympy.MatPow)(of(base), of(exponent))
            case e.Transpose(arg):
                return of(arg) if is_scalar else sympy.Transpose(of(arg))
            case e.Inverse(arg):
                return 1 / of(arg) if is_scalar else sympy.Inverse(of(arg))
            case e.Hadamard(factors):
                return (sympy.Mul if is_scalar else sympy.HadamardProduct)(*map(of, factors))
            case e.ElementDiv(above, below):
                reciprocal = e.ElementPow(below, e.number(-1))
                return of(reciprocal if isinstance(above, e.Ones) else e.Hadamard((above, reciprocal)))
            case e.ElementPow(base, exponent):
                return (sympy.Pow if is_scalar else operators.HadamardPower)(of(base), of(exponent))
            case e.Apply(function, arg) if is_scalar:
                return FUNCTIONS[function].sympy(sympy, of(arg))
            case e.Apply(function, arg):
                x = sympy.Dummy("x")
                return operators.Entrywise(sympy.Lambda(x, FUNCTIONS[function].sympy(sympy, x)), of(arg))
            case e.Trace(arg) | e.Det(arg) | e.Diag(arg) if arg.is_scalar:
                return of(arg)
            case e.Trace(arg):
                return operators.Trace(of(arg))
            case e.Det(arg):
                return operators.Determinant(of(arg))
            case e.Norm(order, arg) if order == 1 or arg.is_scalar:
                return self.total(e.Apply("abs", arg))
            case e.Norm(_, arg):
                return sympy.sqrt(operators.Trace(sympy.MatMul(sympy.Transpose(of(arg)), of(arg))))
            case e.Total(arg):
                return self.total(arg)
            case e.Diag(arg):
                return (operators.Diag if 1 in arg.shape else operators.Diagonal)(of(arg))
            case e.Entry(arg, row, column):
                before = [] if row is None else [sympy.Transpose(self.unit(arg.shape[0], row))]
                after = [] if column is None else [self.unit(arg.shape[1], column)]
                inner = [] if isinstance(arg, e.Identity) and (before or after) else [matrix(arg)]
                value = _product(*before, *inner, *after)
                return operators.Trace(value) if is_scalar else value
            case e.Sum(index, body) if not is_scalar:
                return operators.Summed(*self.over(index, body))
            case e.Sum(index, body):
                return operators.Trace(operators.Summed(*self.over(index, body)))
            case e.Product(index, body):
                return sympy.Product(of(body), (self.position(index), 0, self.length(index.dim) - 1))
            case e.Stack(index, body):
                return operators.Stacked(*self.over(index, body))
            case e.Matrix(_, (only,)) | e.Block(_, (only,)):
                return of(only)
            case e.Matrix(width, entries) | e.Block(width, entries):
                blocks = list(map(matrix, entries))
                return operators.Blocks([blocks[at : at + width] for at in range(0, len(blocks), width)])
            case e.Kron(left, right):
                is_plain = left.is_scalar or right.is_scalar
                return (_product if is_plain else sympy.KroneckerProduct)(of(left), of(right))
            case e.Vec(arg):
                return of(arg) if arg.shape[1] == 1 else operators.Vec(of(arg))
            case e.Pinv(arg) if is_scalar:
                return sympy.Piecewise((0, sympy.Eq(of(arg), 0)), (1 / of(arg), True))
            case e.Pinv(arg):
                return operators.Pinv(of(arg))
            case e.Sqrtm(arg):
                return sympy.sqrt(of(arg)) if is_scalar else operators.Sqrtm(of(arg))
            case e.Expectation(arg):
                return (operators.ScalarMean if is_scalar else operators.Mean)(of(arg))
            case e.Covariance(left, right):
                sides = list(map(of, dict.fromkeys((left, right))))
                if not is_scalar:
                    return operators.Covariance(*sides)
                return sympy.Function("Var" if left == right else "Cov", real=True)(*sides)
        raise DerivationError(f"{type(expr).__name__} has no SymPy form")
