"""Words of matrices; tidying and multiplying out, with terms kept in the order in which they were written.

An expression is read as a list of terms, each a SymPy coefficient times a word of matrices. Nothing here is
trusted: the kernel judges every result that becomes a step.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from typing import Any, NamedTuple, TypeVar

import sympy

from derivations.algebra.scalars import Scalar, holds, leaf, rational, written
from derivations.effort import remembered, spend
from derivations.errors import DerivationError, TooLarge
from derivations.terms import nodes as e
from derivations.terms.functions import FUNCTIONS
from derivations.terms.traversal import children, contains, free_indices, rebuild

MOST_TERMS = 400
_COST_OF_A_TERM = 25  # arithmetic in SymPy is that much slower than an operation of the kernel
Word = tuple[e.Expr, ...]
ONE = sympy.S.One
Like = TypeVar("Like")


class Term(NamedTuple):
    coefficient: Scalar
    word: Word = ()  # empty for a scalar, or for a multiple of the identity


def shape_of(word: Word) -> e.Shape:
    return word[0].shape[0], word[-1].shape[1]


def spelt(scalars: Iterable[e.Expr], word: Word, shape: e.Shape) -> e.Expr:
    """The product of the scalars and the word. An empty word is the identity of that shape."""
    if not word and shape != e.SCALAR:
        word = (e.Identity(shape[0]),)
    return e.product([*scalars, *word])


def extended(word: list[e.Expr], letters: Word, merge: Callable[[list[e.Expr]], None]) -> Iterator[Word]:
    """Append the letters, and take out each stretch that is 1×1. `merge` may shorten the word's new end."""
    for letter in letters:
        word.append(letter)
        merge(word)
        starts = [at for at, each in enumerate(word) if each.shape[0] == 1]
        if starts and word[-1].shape[1] == 1:
            yield tuple(word[starts[-1] :])
            del word[starts[-1] :]


def totals(multiples: Iterable[tuple[Like, Any]]) -> dict[Like, Any]:
    """The multiples of like terms added up, in the order in which each came first."""
    found: dict[Like, Any] = {}
    for term, number in multiples:
        found[term] = found.get(term, 0) + number
    return found


def build(terms: Iterable[Term], shape: e.Shape) -> e.Expr:
    """The sum of the terms as an expression: the inverse of `terms_of`."""
    parts = []
    for coefficient, word in terms:
        negated, factors = written(coefficient)
        body = spelt(factors, word, shape)
        parts.append(e.Neg(body) if negated else body)
    if len(parts) > 1:
        return e.Add(tuple(parts))
    return parts[0] if parts else e.Zero(shape)


def _times(a: Scalar, b: Scalar) -> Scalar:
    """a·b, skipping SymPy's slow product in the usual case that one of them is 1."""
    if b is ONE:
        return a
    return b if a is ONE and not isinstance(b, int) else a * b


def scaled(terms: Iterable[Term], by: Scalar) -> list[Term]:
    return [Term(_times(term.coefficient, by), term.word) for term in terms]


def collect(terms: Iterable[Term]) -> list[Term]:
    """Merge terms that differ only in a number, and drop those that cancel."""
    terms = list(terms)
    if len(terms) < 2:
        return [term for term in terms if term.coefficient is not sympy.S.Zero]
    parts = ((*coefficient.as_coeff_Mul(), word) for coefficient, word in terms)
    numbers = totals((Term(rest, word), number) for number, rest, word in parts)
    if len(numbers) > MOST_TERMS:
        raise TooLarge(f"the expression has more than {MOST_TERMS} terms when expanded")
    return [Term(number * term.coefficient, term.word) for term, number in numbers.items() if number]


def split(coefficient: Scalar, test: Callable[[e.Expr], bool]) -> tuple[Scalar, Scalar]:
    """The factors that hold no leaf that passes the test, and those that do."""
    inside = sympy.Mul(*(factor for factor in sympy.Mul.make_args(coefficient) if holds(factor, test)))
    return coefficient / inside, inside


@remembered
def terms_of(expr: e.Expr) -> Sequence[Term]:
    """The terms of a sum, with like terms merged and no bracket multiplied out."""
    return Rewriter().terms(expr)


@remembered
def tidy(expr: e.Expr) -> e.Expr:
    """Scalars to the front, transposes onto single factors, like terms merged. Brackets stay."""
    return build(terms_of(expr), expr.shape)


@remembered
def expand(expr: e.Expr, merge: bool = True, around: e.Symbol | None = None) -> e.Expr:
    """Multiply out. With `merge`, a scalar and its own transpose count as like terms."""
    return Rewriter(True, merge, around).expression(expr)


@lru_cache(maxsize=1024)
def is_symmetric(matrix: e.Expr) -> bool:
    match matrix:
        case e.Symbol():
            return matrix.is_symmetric
        case e.Diag(arg):
            return 1 in arg.shape
        case (
            e.Inverse(arg)
            | e.Pinv(arg)
            | e.Sqrtm(arg)
            | e.Apply(_, arg)
            | e.Named(_, arg)
            | e.ElementPow(arg, _)
        ):
            return is_symmetric(arg)
        case e.Hadamard() | e.ElementDiv() | e.Kron():
            return all(map(is_symmetric, children(matrix)))
        case e.Add() | e.Mul() | e.Identity() if matrix.shape[0] == matrix.shape[1]:
            terms = terms_of(matrix)
            return set(terms) == {Term(coefficient, transposed(word)) for coefficient, word in terms}
    return False


def transposed(word: Word) -> Word:
    return tuple(map(_transposed_letter, reversed(word)))


def _transposed_letter(letter: e.Expr) -> e.Expr:
    if isinstance(letter, e.Transpose):
        return letter.arg
    return letter if is_symmetric(letter) else letter.T


def inner(a: e.Expr, b: e.Expr) -> e.Expr:
    """The sum of the entrywise products."""
    if a.shape[1] == 1:
        return a.T * b
    return a * b.T if a.shape[0] == 1 else e.Trace(a.T * b)


def _ones(shape: e.Shape) -> Word:
    """A matrix of ones as the word 11ᵀ, without a factor of length 1."""
    rows, columns = shape
    column = () if rows == 1 else (e.Ones((rows, 1)),)
    return column if columns == 1 else (*column, e.Ones((columns, 1)).T)


class Rewriter:
    """With `distribute` it multiplies out: every bracket, or only those that hold the symbol `around`."""

    def __init__(self, distribute: bool = False, merge: bool = True, around: e.Symbol | None = None) -> None:
        self.distribute, self.merge, self.around = distribute, merge, around
        self._known: dict[e.Expr, list[Term]] = {}
        self._spellings: dict[tuple[bool, Word], Word] = {}

    def expression(self, expr: e.Expr) -> e.Expr:
        return build(self.terms(expr), expr.shape)

    def terms(self, expr: e.Expr) -> list[Term]:
        if expr not in self._known:
            self._known[expr] = collect(self._terms(expr))
            spend(2 + len(self._known[expr]))
        return self._known[expr]

    def single(self, expr: e.Expr) -> Term:
        """The expression as one term: a sum goes in brackets."""
        terms = self.terms(expr)
        if len(terms) > 1:
            sign = -1 if terms[0].coefficient.could_extract_minus_sign() else 1
            return scaled([self._letter(build(scaled(terms, sign), expr.shape))], sign)[0]
        return terms[0] if terms else Term(sympy.S.Zero)

    def _factor(self, expr: e.Expr) -> list[Term]:
        return self.terms(expr) if self._opens(expr) else collect([self.single(expr)])

    def _opens(self, expr: e.Expr) -> bool:
        return self.distribute and (self.around is None or contains(expr, self.around))

    @staticmethod
    def _letter(expr: e.Expr) -> Term:
        return Term(leaf(expr)) if expr.is_scalar else Term(ONE, (expr,))

    def _terms(self, expr: e.Expr) -> list[Term]:
        match expr:
            case e.Number(value):
                return [Term(rational(value))]
            case e.Zero():
                return []
            case e.Identity():
                return [Term(ONE)]
            case e.Ones(shape):
                return [Term(ONE, _ones(shape))]
            case e.Symbol() | e.Named() | e.Derivative() | e.At():
                return [self._letter(expr)]
            case e.Add(parts):
                return [term for part in parts for term in self.terms(part)]
            case e.Neg(arg):
                return scaled(self.terms(arg), -1)
            case e.Mul(factors):
                return self._product(factors)
            case e.Div(above, below):
                return self._product((above, e.Pow(below, e.number(-1))))
            case e.Transpose(arg):
                terms = self.terms(arg) if arg.shape[0] == arg.shape[1] else self._factor(arg)
                return [Term(coefficient, transposed(word)) for coefficient, word in terms]
            case e.Pow(base, exponent) if (power := e.constant(exponent)) is not None:
                return self._power(base, rational(power))
            case e.Inverse(arg):
                return self._power(arg, -ONE)
            case e.Trace(arg):
                return [self._trace(term, arg.shape[0]) for term in self.terms(arg)]
            case e.Total(arg) if self._opens(arg):
                return self._product((*transposed(_ones((arg.shape[0], 1))), arg, *_ones((arg.shape[1], 1))))
            case e.Diag(arg) if 1 in arg.shape:
                return [self._diagonal(term, arg.shape) for term in self._factor(arg)]
            case e.Total(arg) | e.Diag(arg):
                coefficient, word = self.single(arg)
                if arg.is_scalar or coefficient == 0:
                    return self.terms(arg)
                return scaled([self._letter(type(expr)(build([Term(ONE, word)], arg.shape)))], coefficient)
            case e.Hadamard() | e.ElementDiv() | e.ElementPow():
                return self._entrywise(expr)
            case e.Entry(arg, row, column):
                return [self._entry(term, arg.shape, row, column) for term in self.terms(arg)]
            case e.Sum(index, body):
                return [self._sum(index, term, body.shape) for term in self._factor(body)]
            case e.Apply("sqrt", arg) if arg.is_scalar:
                return self._power(arg, sympy.S.Half)
            case e.Apply("exp", arg) if self._opens(arg) and not arg.is_scalar:
                return [self._exponential(arg)]
            case e.Norm(_, arg) | e.Vec(arg) if not self.terms(arg):
                return []
            case e.Norm(2, arg) if all(
                term.coefficient.could_extract_minus_sign() for term in self.terms(arg)
            ):
                return [self._letter(e.Norm(2, build(scaled(self.terms(arg), -1), arg.shape)))]
            case e.Apply(name, arg) if FUNCTIONS[name].at_zero is not None and not self.terms(arg):
                return scaled(self.terms(e.Ones(arg.shape)), FUNCTIONS[name].at_zero)
        return [self._letter(rebuild(expr, tidy))]

    def _exponential(self, arg: e.Expr) -> Term:
        """exp(u + c·1) as exp(c)·exp(u)."""
        shifts = [term for term in self.terms(arg) if term.word == _ones(arg.shape)]
        rest = build((term for term in self.terms(arg) if term not in shifts), arg.shape)
        outside = sympy.Mul(*(leaf(e.Apply("exp", build([Term(c)], e.SCALAR))) for c, _ in shifts))
        return Term(outside, _ones(arg.shape) if isinstance(rest, e.Zero) else (e.Apply("exp", rest),))

    def _product(self, factors: Sequence[e.Expr]) -> list[Term]:
        def times(left: list[Term], right: list[Term]) -> list[Term]:
            if len(left) * len(right) > 4 * MOST_TERMS:
                raise TooLarge(f"the expression has more than {MOST_TERMS} terms when expanded")
            return collect(
                self._joined(_times(a.coefficient, b.coefficient), a.word + b.word)
                for a in left
                for b in right
            )

        terms = reduce(times, map(self._factor, factors), [Term(ONE)])
        # A bracket with nothing left around it is a sum again.
        if len(terms) == 1 and factors:
            (coefficient, word), shape = terms[0], e.Mul(tuple(factors)).shape
            sign, rest = coefficient.as_coeff_Mul()
            alone = None
            if rest == 1 and len(word) == 1:
                alone = word[0]
            elif rest.is_Symbol and not word:
                alone = rest.expr
            if abs(sign) == 1 and isinstance(alone, e.Add) and alone.shape == shape:
                return scaled(self.terms(alone), sign)
        return terms

    def _joined(self, coefficient: Scalar, word: Word) -> Term:
        """Cancel what stands side by side, and move each 1×1 stretch into the coefficient."""
        kept: list[e.Expr] = []
        spend(_COST_OF_A_TERM + len(word))
        for stretch in extended(kept, word, self._merge):
            coefficient *= self._scalar(stretch)
        return Term(coefficient, tuple(kept))

    def _merge(self, word: list[e.Expr]) -> None:
        match word[-2:]:
            case e.Diag(weights), e.Ones() if weights.shape[1] == 1:
                word[-2:] = self.single(weights).word
            case e.Transpose(e.Ones()), e.Diag(weights) if weights.shape[1] == 1:
                word[-2:] = transposed(self.single(weights).word)
            case e.Symbol() as matrix, e.Entry(e.Identity(), None, column) if 1 not in matrix.shape:
                word[-2:] = [e.Entry(matrix, None, column)]
        _cancel(word)

    def _spelling(self, word: Word, cyclic: bool) -> Word:
        """The first spelling that was met of the same scalar."""
        if self.merge and (cyclic, word) not in self._spellings:
            for each in word, transposed(word):
                for turn in range(len(word) if cyclic else 1):
                    self._spellings[cyclic, each[turn:] + each[:turn]] = word
        return self._spellings.get((cyclic, word), word)

    def _scalar(self, word: Word) -> Scalar:
        if len(word) == 2 and isinstance(word[1], e.Ones) and word[0] == word[1].T:
            return leaf(e.Size(word[1].shape[0]))
        for each in word, transposed(word):
            if each[0] == e.Ones((each[0].shape[1], 1)).T:
                return leaf(e.Total(e.product(each[1:])))
        return leaf(e.Mul(self._spelling(word, cyclic=False)))

    def _trace(self, term: Term, dim: e.Dim) -> Term:
        coefficient, word = term
        if not word:
            return Term(coefficient * (dim if isinstance(dim, int) else leaf(e.Size(dim))))
        for turn, letter in enumerate(word):
            if letter.shape[0] == 1:
                return self._joined(coefficient, word[turn:] + word[:turn])
        return Term(coefficient * leaf(e.Trace(e.product(self._spelling(word, cyclic=True)))))

    def _power(self, base: e.Expr, exponent: Scalar) -> list[Term]:
        whole = exponent.is_Integer and exponent >= 0
        opens = whole and self._opens(base)
        if opens and isinstance(base, e.Norm) and base.order == 2 and exponent % 2 == 0:
            return self._product([inner(base.arg, base.arg)] * int(exponent / 2))
        if opens or (whole and not base.is_scalar):
            return self._product([base] * int(exponent))
        coefficient, word = self.single(base)
        if coefficient == 0 and exponent < 0:
            raise DerivationError("the expression divides by zero")
        if base.is_scalar:
            # A root goes onto each factor only when all are positive.
            safe = exponent.is_Integer or all(
                x.is_nonnegative for x in (coefficient, *coefficient.free_symbols)
            )
            return [Term((coefficient if safe else leaf(self.expression(base))) ** exponent)]
        if len(word) == 1 and isinstance(word[0], e.Inverse):
            once = scaled(self.terms(word[0].arg), 1 / coefficient)
        else:
            once = [Term(1 / coefficient, (e.Inverse(e.product(word)),) if word else ())]
        return self._product([build(once, base.shape)] * int(-exponent)) if exponent < -1 else once

    def _diagonal(self, term: Term, shape: e.Shape) -> Term:
        word = term.word if shape[1] == 1 else transposed(term.word)
        plain = not word or word == _ones((word[0].shape[0], 1))
        return Term(term.coefficient, () if plain else (e.Diag(e.product(word)),))

    def _entrywise(self, expr: e.Expr) -> list[Term]:
        coefficient = ONE
        powers: dict[e.Expr, Scalar] = {}

        def gather(part: e.Expr, power: Scalar) -> None:
            nonlocal coefficient
            match part:
                case e.Hadamard(factors):
                    for factor in factors:
                        gather(factor, power)
                case e.ElementDiv(above, below):
                    gather(above, power)
                    gather(below, -power)
                case e.ElementPow(base, exponent):
                    value = e.constant(exponent)
                    if value is None or value.denominator != 1:
                        root = e.ElementPow(tidy(base), tidy(exponent))
                        powers[root] = powers.get(root, 0) + power
                    elif value:
                        gather(base, power * int(value))
                case _:
                    outside, word = self.single(part)
                    if outside == 0 and power <= 0:
                        raise DerivationError("the expression divides by zero")
                    coefficient *= outside**power
                    letter = e.product(word) if word else e.Identity(part.shape[0])
                    if isinstance(letter, e.Hadamard | e.ElementDiv | e.ElementPow):
                        gather(letter, power)
                    elif outside != 0 and word != _ones(part.shape):
                        powers[letter] = powers.get(letter, 0) + power

        def side(sign: int) -> e.Expr:
            kept = [(x, sign * power) for x, power in powers.items() if sign * power > 0]
            parts = [_entrywise_power(x, int(power)) for x, power in kept]
            if not parts:
                return e.Ones(expr.shape)
            return e.Hadamard(tuple(parts)) if len(parts) > 1 else parts[0]

        gather(expr, ONE)
        whole = e.ElementDiv(side(1), side(-1)) if any(power < 0 for power in powers.values()) else side(1)
        if isinstance(whole, e.Hadamard | e.ElementDiv | e.ElementPow):
            return scaled([self._letter(whole)], coefficient)
        return scaled(self._factor(whole), coefficient)

    def _entry(self, term: Term, shape: e.Shape, row: e.Position, column: e.Position) -> Term:
        word = list(term.word or [e.Identity(shape[0])])
        if row is not None:
            word[0] = _picked(word[0], row, None)
        if column is not None:
            word[-1] = _picked(word[-1], None, column)
        scalars = [ONE if isinstance(x, e.Ones) else leaf(x) for x in word if x.is_scalar]
        return self._joined(sympy.Mul(term.coefficient, *scalars), tuple(x for x in word if not x.is_scalar))

    def _sum(self, index: e.Index, term: Term, shape: e.Shape) -> Term:
        outside, inside = split(term.coefficient, lambda part: index in free_indices(part))
        body = build([Term(inside, term.word)], shape)
        if index not in free_indices(body):
            return Term(
                outside * (index.dim if isinstance(index.dim, int) else leaf(e.Size(index.dim))), term.word
            )
        return scaled([self._letter(e.Sum(index, body))], outside)[0]


def _entrywise_power(base: e.Expr, power: int) -> e.Expr:
    if isinstance(base, e.Apply) and base.function == "sqrt" and power % 2 == 0:
        return _entrywise_power(base.arg, power // 2)
    return base if power == 1 or isinstance(base, e.Identity) else e.ElementPow(base, e.number(power))


def _picked(letter: e.Expr, row: e.Position, column: e.Position) -> e.Expr:
    match letter:
        case e.Transpose(arg):
            picked = _picked(arg, column, row)
            return picked if picked.is_scalar else picked.T
        case e.Entry(arg, first, second):
            return e.Entry(arg, row if first is None else first, column if second is None else second)
        case e.Ones():
            return e.Ones(e.SCALAR)
        case e.Sum(index, body) if index not in (row, column):
            return e.Sum(index, tidy(e.Entry(body, row, column)))
    return e.Entry(letter, row, column)


def _cancel(word: list[e.Expr]) -> None:
    """Remove A⁻¹A or AA⁻¹ from the end of the word."""
    for at, letter in enumerate(word):
        flipped = isinstance(letter, e.Transpose)
        inverse = letter.arg if isinstance(letter, e.Transpose) else letter
        if isinstance(inverse, e.Inverse):
            own = inverse.arg.factors if isinstance(inverse.arg, e.Mul) else (inverse.arg,)
            own = transposed(own) if flipped else own
            is_last = at == len(word) - 1
            neighbours = word[-1 - len(own) : -1] if is_last else word[at + 1 :]
            if tuple(neighbours) == own:
                del word[-1 - len(own) :]
                return
