"""From an expression to its normal form: a polynomial in its row and column indices."""

from fractions import Fraction
from functools import cache

from derivations.effort import spend
from derivations.kernel.normal_form import functions
from derivations.kernel.normal_form.monomials import Factor, Label, Polynomial, atom
from derivations.kernel.normal_form.partials import differentiate
from derivations.kernel.normal_form.polynomials import (
    ONE,
    Unsupported,
    add,
    constant,
    delta,
    is_positive,
    multiply,
    product,
    rename,
    scale,
    size,
)
from derivations.kernel.normal_form.summation import determinant, inverse, summed
from derivations.kernel.signs import entry_signs
from derivations.terms import nodes as e
from derivations.terms.traversal import substitute, walk


def _spelt(dim: e.Dim) -> str:
    return f"={dim}" if isinstance(dim, int) else f":{dim}"


def _label(name: str, dim: e.Dim) -> Label:
    return Label(name, _spelt(dim))


def _axes(shape: e.Shape, names: str = "rc") -> tuple[Label, Label]:
    return _label(names[0], shape[0]), _label(names[1], shape[1])


def _real(*labels: Label) -> tuple[Label, ...]:
    """An axis of length one carries no index."""
    return tuple(label for label in labels if label.dim != "=1")


def _position(position: e.Position, axis: Label) -> Label:
    if position is None:
        return axis
    return Label(f"#{position}" if isinstance(position, int) else f"i{position.name}", axis.dim)


def _index(index: e.Index) -> Label:
    return _position(index, _label("i", index.dim))


def _key(symbol: e.Symbol) -> str:
    return repr((symbol.name, symbol.shape, sorted(symbol.traits)))


def _moved(polynomial: Polynomial, old: tuple[Label, ...], new: tuple[Label, ...]) -> Polynomial:
    return rename(polynomial, dict(zip(old, new, strict=True)))


def _times(left: Polynomial, left_shape: e.Shape, right: Polynomial, right_shape: e.Shape) -> Polynomial:
    if e.SCALAR in (left_shape, right_shape):
        return multiply(left, right)
    shared = _label("k", left_shape[1])
    left, right = rename(left, {_axes(left_shape)[1]: shared}), rename(right, {_axes(right_shape)[0]: shared})
    return summed(multiply(left, right), _real(shared))


def are_equal(left: e.Expr, right: e.Expr) -> bool:
    """True only if the two are equal wherever both are defined."""
    form = _NormalForms()
    return functions.is_zero(add(form.of(left), scale(form.of(right), -1)))


class _NormalForms:
    def __init__(self) -> None:
        self.of = cache(self._of)

    def _of(self, expr: e.Expr) -> Polynomial:
        spend(1)
        row, column = axes = _axes(expr.shape)
        match expr:
            case e.Number(value):
                return constant(value)
            case e.Pi():
                return product(Factor(atom("pi", positive=True), ()))
            case e.Size(dim):
                return size(_spelt(dim))
            case e.Symbol():
                symmetric = expr.is_symmetric and not expr.is_scalar
                leaf = atom("symbol", _key(expr), positive=expr.is_positive, symmetric=symmetric)
                leaf.symbols = frozenset([_key(expr)])
                return product(Factor(leaf, _real(*axes)))
            case e.Identity():
                return ONE if expr.is_scalar else delta(row, column)
            case e.Ones():
                return ONE
            case e.Zero():
                return {}
            case e.Named(_, body):
                return self.of(body)
            case e.Add(terms):
                return add(*map(self.of, terms))
            case e.Neg(arg):
                return scale(self.of(arg), -1)
            case e.Mul(factors):
                if len(factors) == 1:
                    return self.of(factors[0])
                start = e.Mul(factors[:-1])
                return _times(self.of(start), start.shape, self.of(factors[-1]), factors[-1].shape)
            case e.Hadamard(factors):
                return multiply(*map(self.of, factors))
            case e.Div(above, below) | e.ElementDiv(above, below):
                return multiply(self.of(above), self._power(below, Fraction(-1)))
            case e.Pow(base, exponent) if not base.is_scalar:
                times = int(e.constant(exponent) or 0)
                spend(abs(times))
                return self.of(
                    e.Mul((e.Identity(base.shape[0]), *[base if times > 0 else e.Inverse(base)] * abs(times)))
                )
            case e.Pow(base, exponent) | e.ElementPow(base, exponent):
                if (power := e.constant(exponent)) is not None:
                    return self._power(base, power)
                if e.is_whole(exponent) and -1 in entry_signs(base):
                    raise Unsupported("the sign of this power may depend on a size's parity")
                return functions.exp(self._log(expr))
            case e.Transpose(arg):
                return _moved(self.of(arg), _axes(arg.shape), (column, row))
            case e.Inverse(arg):
                return self._inverse(arg)
            case e.Apply(function, arg):
                return self._apply(function, arg)
            case e.Trace(arg):
                first, second = _axes(arg.shape)
                return summed(rename(self.of(arg), {second: first}), _real(first))
            case e.Det(arg):
                return self.of(arg) if arg.is_scalar else determinant(self.of(arg), *_axes(arg.shape))
            case e.Norm(1, arg):
                return self.of(e.Total(e.Apply("abs", arg)))
            case e.Norm(_, arg):
                return self._power(expr, Fraction(1))
            case e.Total(arg):
                return summed(self.of(arg), _real(*_axes(arg.shape)))
            case e.Diag(arg):
                entries = _moved(self.of(arg), _axes(arg.shape), (row, row))
                return entries if column.dim == "=1" else multiply(entries, delta(row, column))
            case e.Entry(arg):
                return _moved(self.of(arg), _axes(arg.shape), self._positions(expr, _axes(arg.shape)))
            case e.Sum(index, body):
                return summed(self.of(body), _real(_index(index)))
            case e.Product(index, body) if is_positive(self.of(body)):
                return functions.exp(summed(self._log(body), _real(_index(index))))
            case e.Stack(index, body):
                return rename(self.of(body), {_index(index): row})
            case e.Matrix(columns, entries):
                cells = []
                for at, entry in enumerate(entries):
                    here = zip(axes, divmod(at, columns), strict=True)
                    ties = [delta(axis, _position(fixed, axis)) for axis, fixed in here if _real(axis)]
                    cells.append(multiply(self.of(entry), *ties))
                return add(*cells)
            case e.Derivative():
                return self._derivative(expr)
            case e.At(body, symbol, value) if not any(isinstance(p, e.Derivative | e.At) for p in walk(body)):
                return self.of(substitute(body, {symbol: value}))
        raise Unsupported(type(expr).__name__)

    @staticmethod
    def _positions(entry: e.Entry, axes: tuple[Label, Label]) -> tuple[Label, Label]:
        return _position(entry.row, axes[0]), _position(entry.column, axes[1])

    def _derivative(self, expr: e.Derivative) -> Polynomial:
        # The variable's axes have names of their own until the body's have been told apart from them.
        own = _axes(expr.symbol.shape, "uv")
        at = self._positions(expr.variable, own) if isinstance(expr.variable, e.Entry) else own
        changed = differentiate(self.of(expr.body), _key(expr.symbol), _real(*at))
        return _moved(changed, own, _axes(expr.symbol.shape, "rc" if expr.body.is_scalar else "cv"))

    def _entrywise_factors(self, expr: e.Expr) -> list[tuple[e.Expr, int]] | None:
        """`expr` as a product of whole powers, which is lost once it is multiplied out."""
        match expr:
            case e.Named(_, body):
                return [(body, 1)]
            case e.Hadamard(factors):
                return [(factor, 1) for factor in factors]
            case e.Mul(factors) if sum(not factor.is_scalar for factor in factors) <= 1:
                return [(factor, 1) for factor in factors]
            case e.Div(above, below) | e.ElementDiv(above, below):
                return [(above, 1), (below, -1)]
            case e.Pow(base, exponent) | e.ElementPow(base, exponent):
                value = e.constant(exponent)
                if value and value.denominator == 1 and (base.is_scalar or isinstance(expr, e.ElementPow)):
                    return [(base, int(value))]
        return None

    def _power(self, base: e.Expr, exponent: Fraction) -> Polynomial:
        if isinstance(base, e.Norm) and base.order == 2:
            return functions.power(self.of(e.Total(e.Hadamard((base.arg, base.arg)))), exponent / 2)
        if exponent.denominator == 1:
            if isinstance(base, e.Apply) and base.function == "abs" and exponent % 2 == 0:
                return self._power(base.arg, exponent)
            if exponent < 0 and (factors := self._entrywise_factors(base)):
                return multiply(*(self._power(factor, exponent * times) for factor, times in factors))
        return functions.power(self.of(base), exponent)

    def _log(self, expr: e.Expr) -> Polynomial:
        if factors := self._entrywise_factors(expr):
            return add(*(scale(self._log(factor), times) for factor, times in factors))
        if isinstance(expr, e.Pow | e.ElementPow) and e.constant(expr.exponent) is None:
            return multiply(self.of(expr.exponent), self._log(expr.base))
        if isinstance(expr, e.Product):
            return summed(self._log(expr.body), _real(_index(expr.index)))
        return functions.log(self.of(expr))

    def _apply(self, function: str, arg: e.Expr) -> Polynomial:
        match function:
            case "log":
                return self._log(arg)
            case "sqrt":
                return self._power(arg, Fraction(1, 2))
            case "exp":
                return functions.exp(self.of(arg))
            case "tanh":
                return functions.tanh(self.of(arg))
            case "sign":
                return functions.sign(self.of(arg))
            case "abs":
                return multiply(self.of(arg), functions.sign(self.of(arg)))
            case "sigmoid":
                return functions.power(add(ONE, functions.exp(scale(self.of(arg), -1))), -1)
        raise Unsupported(function)

    def _inverse(self, matrix: e.Expr) -> Polynomial:
        if matrix.is_scalar:
            return self._power(matrix, Fraction(-1))
        match matrix:
            case e.Named(_, body):
                return self._inverse(body)
            case e.Inverse(arg):
                return self.of(arg)
            case e.Mul(factors) if all(factor.shape[0] == factor.shape[1] for factor in factors):
                return self.of(e.Mul(tuple(map(e.Inverse, reversed(factors)))))
        return inverse(self.of(matrix), *_axes(matrix.shape))
