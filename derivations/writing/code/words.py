"""Products as scalars times a word of matrices, and sums with their common factors taken out.

Unlike `tidy`, this keeps every scalar as it was written, merges diagonal matrices, and never multiplies out.
"""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from derivations.algebra.words import Word, expand, extended, spelt, tidy, totals, transposed
from derivations.errors import TooLarge
from derivations.terms import nodes as e
from derivations.terms.traversal import rebuild


class Monomial(NamedTuple):
    """number · Π above / Π below · word, where `above` and `below` hold scalars."""

    number: Fraction = Fraction(1)
    above: Word = ()
    below: Word = ()
    word: Word = ()  # empty for a scalar, or for a multiple of the identity

    def expression(self, shape: e.Shape) -> e.Expr:
        if not self.number:
            return e.Zero(shape)
        numbers = [e.Number(abs(self.number))] if abs(self.number) != 1 else []
        result = spelt((*numbers, *self.above), self.word, shape)
        result = result / e.product(list(self.below)) if self.below else result
        return -result if self.number < 0 else result


def is_diagonal(letter: e.Expr) -> bool:
    return isinstance(letter, e.Diag) and 1 in letter.arg.shape


def is_unit(letter: e.Expr) -> bool:
    """Whether it is a column of the identity."""
    return isinstance(letter, e.Entry) and isinstance(letter.arg, e.Identity) and letter.row is None


def diagonal_entries(matrix: e.Expr) -> e.Expr | None:
    """The diagonal as a column, if the matrix plainly has nothing else."""
    if matrix.is_scalar or matrix.shape[0] != matrix.shape[1]:
        return None
    term, column = monomial(matrix), (matrix.shape[0], 1)
    match term.word:
        case ():
            return term._replace(word=(e.Ones(column),)).expression(column)
        case (e.Diag(arg),):
            return term._replace(word=(arg,)).expression(column)
    return None


def _merge_diagonals(word: list[e.Expr]) -> None:
    if len(word) > 1 and all(map(is_diagonal, word[-2:])):
        word[-2:] = [e.Diag(e.Hadamard(tuple(letter.parts[0] for letter in word[-2:])))]


def _multiplied(terms: Sequence[Monomial]) -> Monomial:
    number, above, below = Fraction(1), list[e.Expr](), list[e.Expr]()
    word: list[e.Expr] = []
    for term in terms:
        number, above, below = number * term.number, [*above, *term.above], [*below, *term.below]
        above += map(e.Mul, extended(word, term.word, _merge_diagonals))
    return Monomial(number, tuple(above), tuple(below), tuple(word))


def _inverted(term: Monomial) -> Monomial:
    if not term.number:
        return Monomial(below=(e.number(0),), word=term.word)
    word: Word
    match term.word:
        case ():
            word = ()
        case (e.Diag(arg),):
            word = (e.Diag(e.ElementDiv(e.Ones(arg.shape), arg)),)
        case (e.Transpose(arg),):
            word = transposed((e.Inverse(arg),))
        case _:
            word = (e.Inverse(e.product(list(term.word))),)
    return Monomial(1 / term.number, term.below, term.above, word)


@lru_cache(maxsize=4096)
def monomial(expr: e.Expr) -> Monomial:
    match expr:
        case e.Number(value):
            return Monomial(value)
        case e.Zero():
            return Monomial(Fraction(0), word=() if expr.is_scalar else (expr,))
        case e.Identity():
            return Monomial()
        case e.Neg(arg):
            return monomial(arg)._replace(number=-monomial(arg).number)
        case e.Mul(factors):
            return _multiplied([monomial(factor) for factor in factors])
        case e.Div(above, below):
            return _multiplied([monomial(above), _inverted(monomial(below))])
        case e.Transpose(e.Kron(left, right)):
            return monomial(e.Kron(left.T, right.T))
        case e.Transpose(arg):
            return monomial(arg)._replace(word=transposed(monomial(arg).word))
        case e.Inverse(arg):
            return _inverted(monomial(arg))
        case e.Kron(left, right) if left.is_scalar or right.is_scalar:
            return monomial(e.Mul((left, right)))
        case e.Add((only,)) | e.Hadamard((only,)):
            return monomial(only)
        case e.Diag(arg) | e.Trace(arg) | e.Det(arg) | e.Total(arg) if arg.is_scalar:
            return monomial(arg)
        case _ if expr.is_scalar:
            return Monomial(above=(expr,))
        case e.Pow(base, exponent):
            count = int(e.constant(exponent) or 0)
            return _multiplied([monomial(base if count >= 0 else e.Inverse(base))] * abs(count))
        case e.Entry(e.Identity() as identity, row, None) if row is not None:
            return Monomial(word=(e.Entry(identity, None, row).T,))
        case e.Diag(arg) if 1 in arg.shape:
            term = monomial(arg if arg.shape[1] == 1 else arg.T)
            column = e.product(list(term.word))
            if is_unit(column):
                return term._replace(word=(column, column.T))
            return term._replace(word=() if isinstance(column, e.Ones) else (e.Diag(column),))
        case e.Add(terms):
            columns = [entries for term in terms if (entries := diagonal_entries(term))]
            if len(columns) == len(terms):
                return Monomial(word=(e.Diag(e.Add(tuple(columns))),))
        case e.ElementPow(base, exponent) if (e.constant(exponent) or 0) > 0 and (
            inner := diagonal_entries(base)
        ):
            return Monomial(word=(e.Diag(e.ElementPow(inner, exponent)),))
        case e.ElementDiv(above, below) if inner := diagonal_entries(above):
            return Monomial(word=(e.Diag(e.ElementDiv(inner, e.Diag(below))),))
        case e.Hadamard(factors) if any(map(diagonal_entries, factors)):
            return Monomial(
                word=(e.Diag(e.Hadamard(tuple(diagonal_entries(x) or e.Diag(x) for x in factors))),)
            )
    return Monomial(word=(expr,))


def _opened(expr: e.Expr) -> list[e.Expr]:
    if isinstance(expr, e.Neg) and isinstance(expr.arg, e.Add):
        return [-term for term in _opened(expr.arg)]
    return [part for term in expr.terms for part in _opened(term)] if isinstance(expr, e.Add) else [expr]


def _collected(terms: list[e.Expr], shape: e.Shape) -> list[e.Expr]:
    """Like terms as one, whatever the order of the factors in an entrywise product."""
    first: dict[object, Monomial] = {}

    def like(term: Monomial) -> Monomial:
        word = (frozenset(Counter(x.factors).items()) if isinstance(x, e.Hadamard) else x for x in term.word)
        return first.setdefault((term.above, term.below, *word), term)

    numbers = totals((like(term), term.number) for term in map(monomial, terms))
    return [term._replace(number=number).expression(shape) for term, number in numbers.items()]


def _factored(terms: list[e.Expr], shape: e.Shape) -> list[e.Expr]:
    """Xᵀa − Xᵀb as Xᵀ(a − b), and likewise on the right."""
    for end in 0, -1:
        groups: dict[e.Expr | int, list[e.Expr]] = {}
        for at, term in enumerate(terms):
            word = monomial(term).word
            shared = word and 1 not in word[end].shape and not is_diagonal(word[end])
            # An outer product is cheapest with its two vectors finished first.
            shared = shared and (1 in shape or all(1 not in letter.shape for letter in word))
            groups.setdefault(word[end] if shared else at, []).append(term)
        terms = []
        for letter, group in groups.items():
            parts = [monomial(term) for term in group]
            if isinstance(letter, int) or len(group) == 1 or all(len(part.word) == 1 for part in parts):
                terms += group
                continue
            inner = (letter.shape[1], shape[1]) if end == 0 else (shape[0], letter.shape[0])
            rests = (
                x._replace(word=x.word[1:] if end == 0 else x.word[:-1]).expression(inner) for x in parts
            )
            rest = simplified(e.Add(tuple(rests)))
            terms.append(_product(e.Mul((letter, rest) if end == 0 else (rest, letter))))
    return terms


def _are_opposite(u: e.Expr, v: e.Expr) -> bool:
    try:
        return isinstance(expand(u + v), e.Zero)
    except TooLarge:
        return False


def _as_tanh(terms: list[e.Expr]) -> e.Expr | None:
    """σ(u) − σ(−u) is tanh(u/2), which is quicker and does not cancel."""
    match [monomial(term) for term in terms]:
        case [Monomial(word=(e.Apply("sigmoid", u),)) as a, Monomial(word=(e.Apply("sigmoid", v),)) as b]:
            if a._replace(number=-a.number, word=b.word) == b and _are_opposite(u, v):
                return a._replace(word=(e.Apply("tanh", simplified(tidy(u / 2))),)).expression(u.shape)
    return None


def _sum(expr: e.Add) -> e.Expr:
    terms = _factored(_collected(_opened(expr), expr.shape), expr.shape)
    if len(terms) == 1:
        return terms[0]
    # A number that all the terms share is multiplied in once.
    numbers = {abs(monomial(term).number) for term in terms}
    common = numbers.pop()
    if not numbers and common not in (0, 1) and not expr.is_scalar:
        rest = _sum(e.Add(tuple(_product(term / e.Number(common)) for term in terms)))
        return _product(e.Number(common) * rest)
    return _as_tanh(terms) or _product(e.Add(tuple(terms)))


def _product(expr: e.Expr) -> e.Expr:
    term = monomial(expr)
    match term.word:
        case (*start, e.Diag(weights) as last, column) if is_diagonal(last) and column.shape[1] == 1:
            term = term._replace(word=(*start, e.Hadamard((weights, column))))
    word = tuple(e.Diag(simplified(x.parts[0])) if is_diagonal(x) else x for x in term.word)
    return term._replace(word=word).expression(expr.shape)


@lru_cache(maxsize=4096)
def cancelled(expr: e.Expr) -> e.Expr:
    """pᵀ(y ⊘ p) is Σy, also where an entry of p underflows."""
    expr = rebuild(expr, cancelled)
    match expr:
        case e.Mul((e.Transpose(p), e.ElementDiv(y, q))) | e.Mul((e.Transpose(e.ElementDiv(y, q)), p)):
            if p == q:
                return e.Total(y)
    return expr


@lru_cache(maxsize=4096)
def simplified(expr: e.Expr) -> e.Expr:
    expr = rebuild(expr, simplified)
    return _sum(expr) if isinstance(expr, e.Add) else _product(expr)
