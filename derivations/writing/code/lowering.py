"""From an expression to NumPy operations."""

from collections.abc import Iterable
from fractions import Fraction
from functools import cache, lru_cache, reduce

from derivations.algebra.equations import Eigenvectors
from derivations.algebra.logistic import with_sigmoids
from derivations.algebra.words import Word, transposed
from derivations.errors import DerivationError
from derivations.kernel.signs import NOT_NEGATIVE, entry_signs, form_signs
from derivations.names import python_name
from derivations.terms import nodes as e
from derivations.terms.functions import FUNCTIONS
from derivations.terms.traversal import rebuild, unfold, walk
from derivations.writing.code import values as v
from derivations.writing.code.nodes import Call, LogAddExp, Peak, Ready, Spread, Unvec
from derivations.writing.code.overflow import stable
from derivations.writing.code.products import Products, open_terms
from derivations.writing.code.values import ONE, ZERO, Array
from derivations.writing.code.words import (
    Monomial,
    cancelled,
    diagonal_entries,
    is_unit,
    monomial,
    simplified,
)

_NAMES = {"abs": "magnitude", "exp": "grown"}
_CALLS = {"max": "np.maximum", "min": "np.minimum", "huber": "_huber"}
_WORTH_EXPANDING = 100  # how many times less work tr(AᵀA) must be than ‖A‖², since it may lose digits
_LARGEST_DIVISOR = 1000  # a smaller number is written as a decimal


@lru_cache(maxsize=4096)
def _with_calls(expr: e.Expr) -> e.Expr:
    """Replace max, huber, det(A)·A⁻¹ and the like by calls: their definitions lose digits, or cost more."""
    match expr:
        case e.Named("max" | "min" | "huber" as name, _, (a, b)):
            return Call(expr.shape, _CALLS[name] + "({0}, {1})", (_with_calls(a), _with_calls(b)), "clipped")
        case e.Named("", _, (e.Named("max") as clipped,)):
            return _with_calls(clipped)
        case Eigenvectors(A, B, count, largest):
            form = f"_eigenvectors({v.slots(3)}, largest={largest})"
            if count == 1:
                form += "[:, 0]"
            size = e.number(count) if isinstance(count, int) else e.Size(count)
            return Call(expr.shape, form, (_with_calls(A), _with_calls(B), size), "vectors")
        case e.Mul(factors) if product := _with_cofactors(factors):
            return product
        case e.Named("unvec", _, (column,)):
            return Unvec(expr.shape, _with_calls(column))
    return rebuild(expr, _with_calls)


def _with_cofactors(factors: Word) -> e.Expr | None:
    """The product with det(A)·A⁻ᵀ as the cofactors of A, which exist also where A is singular."""
    for at, matrix in ((at, x.arg) for at, x in enumerate(factors) if isinstance(x, e.Det)):
        for inverse in e.Inverse(matrix).T, e.Inverse(matrix):
            if inverse in factors and not matrix.is_scalar and not diagonal_entries(matrix):
                call = Call(matrix.shape, "_cofactors({0})", (_with_calls(matrix),), "cofactors")
                rest = [_with_calls(x) for x in (*factors[:at], *factors[at + 1 :])]
                rest[rest.index(_with_calls(inverse))] = call.T if isinstance(inverse, e.Inverse) else call
                return e.Mul(tuple(rest))
    return None


def lowered(expr: e.Expr, checked: bool = False) -> v.Value:
    """The code for an expression. With `checked`, it refuses to solve with a nearly singular matrix."""
    plain = unfold(cancelled(with_sigmoids(unfold(_with_calls(expr)))))
    definite = {
        stable(simplified(part.arg))
        for part in walk(plain)
        if isinstance(part, e.Inverse | e.Det) and form_signs(part.arg) <= NOT_NEGATIVE
    }
    final = stable(simplified(plain))
    # The first pass shows which products are computed anyway; the second orders the others round them.
    first = Lowering(checked, definite, frozenset()).whole(final).value
    return Lowering(checked, definite, v.unavoidable(first)).whole(final).value


class Lowering:
    """`whole` gives an expression's array, and `loose` one that may only broadcast to it.

    The values in `done` are computed anyway, and so cost nothing when orders of a product are compared.
    """

    def __init__(self, checked: bool, definite: set[e.Expr], done: frozenset[v.Value]) -> None:
        self.checked, self.definite, self.done = checked, definite, done
        self.products = Products(self)
        self.loose = cache(self._loose)

    def is_definite(self, matrix: e.Expr) -> bool:
        return matrix in self.definite  # as was seen before rewriting hid it

    def cheapest(self, ways: Iterable[Array]) -> Array:
        return min(ways, key=lambda array: (array.value.work(self.done), array.value.work()))

    def whole(self, expr: e.Expr) -> Array:
        return v.filled(self.loose(expr), expr.shape)

    def _loose(self, expr: e.Expr) -> Array:
        """An array that repeats to fill the expression's shape."""
        term = monomial(expr)
        if expr not in (*term.above, *term.word):
            if term.word or expr.is_scalar:
                return self._scaled(term, self.products.chain(term.word) if term.word else ONE)
            identity = v.value("np.eye({0})", v.size(expr.shape[0]).value, cost=v.guess(*expr.shape))
            return self._scaled(term, Array(identity, expr.shape))
        return self._entrywise(expr) or self._reduction(expr) or self._structure(expr)

    def _scaled(self, term: Monomial, array: Array) -> Array:
        """The array times the term's scalars, in one pass over it."""
        amount = abs(term.number)
        top, bottom = amount.numerator, amount.denominator
        numbers = (top, bottom) if max(top, bottom) <= _LARGEST_DIVISOR else (amount, 1)
        above = reduce(v.times, map(self.loose, term.above), v.number(numbers[0]))
        below = reduce(v.times, map(self.loose, term.below), v.number(numbers[1]))
        if above == ONE:
            result = v.over(array, below)
        elif array.shape == e.SCALAR:
            result = v.over(v.times(above, array), below)
        else:
            result = v.times(v.over(above, below), array)
        return v.negated(result) if term.number < 0 else result

    def _entrywise(self, expr: e.Expr) -> Array | None:
        match expr:
            case e.Add(terms):
                return self._sum(terms, expr.shape)
            case e.Hadamard(factors):
                arrays = sorted(map(self.loose, factors), key=lambda array: v.guess(*array.shape))
                return reduce(v.times, arrays)
            case e.ElementDiv(above, below):
                return v.over(self.loose(above), self.loose(below))
            case e.Pow(e.Norm(2, arg), exponent) if (power := e.constant(exponent)) is not None:
                return v.power(self._squares(arg, expand=power == 2), power / 2)
            case e.Pow(base, exponent) | e.ElementPow(base, exponent):
                power = e.constant(exponent)
                return v.power(self.loose(base), self.loose(exponent) if power is None else power)
            case e.Apply("log", e.Det(matrix)):
                return self._determinant(matrix, log=True)
            case e.Apply(function, arg):
                if (function, self.loose(arg)) in (("log", ONE), ("exp", ZERO)):
                    return ZERO if function == "log" else ONE
                form = FUNCTIONS[function].numpy
                operand = v.real(self.loose(arg)) if function == "sign" else self.loose(arg)
                return v.entrywise(form, operand, hint=_NAMES.get(function, function))
            case LogAddExp(_, first, second):
                return v.entrywise("_logaddexp({0}, {1})", self.loose(first), self.loose(second))
        return None

    def _sum(self, terms: tuple[e.Expr, ...], shape: e.Shape) -> Array:
        columns = [column for term in terms if (column := diagonal_entries(term))]
        total = reduce(v.plus, (self.loose(term) for term in terms if not diagonal_entries(term)), ZERO)
        if not columns:
            return total
        matrix, diagonal = v.filled(total, shape).value, reduce(v.plus, map(self.loose, columns)).value
        form = "_plus_diagonal({0}, {1})"
        return Array(v.value(form, matrix, diagonal, cost=v.guess(*shape), hint="matrix"), shape)

    def _reduction(self, expr: e.Expr) -> Array | None:
        match expr:
            case e.Mul(word):
                return self.products.chain(word)
            case e.Norm(2, arg):
                return v.power(self._squares(arg), Fraction(1, 2))
            case e.Norm(_, arg):
                return self.loose(e.Total(e.Apply("abs", diagonal_entries(arg) or arg)))
            case e.Total(arg):
                return self._total(arg)
            case e.Trace(arg):
                term = monomial(arg)
                return self._scaled(
                    term, self.products.trace(term.word) if term.word else v.size(arg.shape[0])
                )
            case e.Diag(arg) if 1 not in arg.shape:
                return self._scaled(monomial(arg), self.products.diagonal(monomial(arg).word))
            case e.Det(matrix):
                return self._determinant(matrix, log=False)
            case Peak(shape, args):
                parts = [v.real(self.loose(arg)) for arg in args]
                top = reduce(lambda a, b: v.entrywise("np.maximum({0}, {1})", a, b, hint="peak"), parts)
                return v.reduced(top, "max", shape, "peak")
            case e.Sum(index, body) | e.Product(index, body) | e.Stack(index, body):
                form = {e.Sum: "sum", e.Product: "product", e.Stack: "rows"}[type(expr)]
                each = self.whole(body).value
                cost = v.guess(index.dim, *body.shape)
                return Array(v.value(form, v.size(index.dim).value, each, loop=index, cost=cost), expr.shape)
        return None

    def _total(self, arg: e.Expr) -> Array:
        rows, columns = arg.shape
        match arg:
            case e.Hadamard((*others, last)) if others and not diagonal_entries(arg):
                return v.paired(self.loose(e.Hadamard(tuple(others))), self.loose(last), arg.shape)
            case e.ElementPow(base, exponent) if e.constant(exponent) == 2:
                return self._squares(base)
        ways = [v.summed(self.loose(arg), arg.shape)]
        if 1 not in arg.shape:
            ways.append(self.loose(e.Mul((e.Ones((1, rows)), arg, e.Ones((columns, 1))))))
        return self.cheapest(ways)

    def _squares(self, arg: e.Expr, expand: bool = False) -> Array:
        """The sum of the squares. With `expand`, tr(AᵀA) may stand in, to save building a square A."""
        arg = diagonal_entries(arg) or arg
        direct = v.paired(self.loose(arg), self.loose(arg), arg.shape)
        term = monomial(arg)
        word, is_square = term.word, arg.shape[0] == arg.shape[1]
        must_be_built = len(word) > 1 or any(map(open_terms, word))
        if expand and is_square and must_be_built:
            trace = self._scaled(term, self._scaled(term, self.products.trace(transposed(word) + word)))
            if _WORTH_EXPANDING * trace.value.work() < direct.value.work():
                return trace
        return direct

    def _determinant(self, matrix: e.Expr, log: bool) -> Array:
        if matrix.is_scalar:
            return self.loose(e.Apply("log", matrix) if log else matrix)
        entries = diagonal_entries(matrix)
        if entries is None:
            form = ".logdet()" if log else ".det()"
            return Array(v.attribute(self.products.factors(matrix), form, hint="determinant"))
        if log and entry_signs(entries) <= NOT_NEGATIVE:
            return self.loose(e.Total(e.Apply("log", entries)))
        return Array(v.value("_log_product({0})" if log else "np.prod({0})", self.whole(entries).value))

    def _structure(self, expr: e.Expr) -> Array:
        shape = expr.shape
        match expr:
            case e.Symbol(name):
                return Array(v.value(python_name(name), source=expr), shape)
            case e.Size(dim):
                return v.size(dim)
            case e.Pi():
                return Array(v.value("np.pi"))
            case e.Ones():
                return ONE
            case e.Zero():
                return ZERO
            case Ready(_, array):
                return array
            case Spread(_, arg):
                return self.loose(arg)
            case e.Transpose(arg):
                return self.loose(arg).T
            case e.Inverse(arg):
                return self.products.inverse(arg)
            case e.Diag(arg):
                return Array(v.value("np.diag({0})", self.whole(arg).value, cost=v.guess(*shape)), shape)
            case e.Entry(arg, row, column):
                return self._entry(expr, arg, row, column)
            case e.Matrix(_, entries):
                if expr.is_scalar:
                    return self.loose(entries[0])
                listed = f"_numbers([{v.slots(len(entries), first=1)}]).reshape({{0}})"
                return Array(v.value(listed, v.extent(shape), *(self.loose(x).value for x in entries)), shape)
            case e.Block(width, entries):
                rows = ", ".join(f"[{v.slots(width, first)}]" for first in range(0, len(entries), width))
                return self._of_matrices(f"np.block([{rows}])", entries, shape, "blocks")
            case e.Kron(left, right):
                return self._of_matrices("np.kron({0}, {1})", (left, right), shape, "kron")
            case e.Pinv(arg):
                return self._of_matrices("_pinv({0})", (arg,), shape, "inverse")
            case e.Sqrtm(arg):
                return self._of_matrices("_sqrtm({0})", (arg,), shape, "root")
            case e.Vec(arg):
                whole = self.whole(arg).value
                return Array(whole if 1 in arg.shape else v.attribute(whole, '.flatten("F")'), shape)
            case Unvec(_, column):
                return v.unvec(self.whole(column), shape)
            case Call(_, form, args, hint):
                return Array(v.value(form, *(self.whole(arg).value for arg in args), hint=hint), shape)
        raise DerivationError(f"there is no code for {type(expr).__name__}")

    def _of_matrices(self, form: str, args: Iterable[e.Expr], shape: e.Shape, hint: str) -> Array:
        operands = (v.with_both_axes(self.whole(arg)) for arg in args)
        return v.from_both_axes(v.value(form, *operands, cost=v.guess(*shape), hint=hint), shape)

    def _entry(self, expr: e.Expr, arg: e.Expr, row: e.Position, column: e.Position) -> Array:
        if is_unit(expr) and column is not None and not arg.is_scalar:
            dim = arg.shape[0]
            unit = v.value(
                "_unit({0}, {1})", v.size(dim).value, v.position(column), cost=v.guess(dim), hint="unit"
            )
            return Array(unit, expr.shape)
        entries = diagonal_entries(arg)
        if entries is None or (row is None and column is None):
            return v.picked(self.loose(arg), row, column)
        at, other = (column, row) if column is not None else (row, column)
        line = self.loose(e.Entry(e.Identity(arg.shape[0]), None, at))
        line = v.times(v.picked(self.loose(entries), at, None), v.picked(line, other, None))
        return line.T if column is None else line
