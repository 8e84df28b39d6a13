"""Polynomials in matrices that do not commute.

A word is a string with one character for each matrix, so that matching is a search for a substring. Any
1×1 stretch of it, as in u·vᵀw·xᵀ, is a variable of the coefficient instead, and so is each trace. The
kernel's normal form knows all that this algebra does without a rule.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from derivations.algebra.proving.ratios import ONE, ZERO, Ratio, collected
from derivations.effort import spend
from derivations.terms import nodes as e
from derivations.terms import sizes

Word = str
Layout = tuple[e.Dim, ...]  # the length of each block
Polynomial = dict[Word, Ratio]  # the empty word is 1, or the identity of whatever size is needed
IDENTITY: Polynomial = {"": ONE}
FUNCTION = 40  # the weight of a scalar function, which is eliminated before the products in it
HEAVY = 50  # the weight of a letter that should be rewritten into anything else


class Shaped(NamedTuple):
    word: Word
    shape: e.Shape


class Letter(NamedTuple):
    expr: e.Expr
    transposed: Word
    weight: int
    inside: tuple[Shaped, ...] = ()  # the two factors of a Kronecker product, or the matrix of a vec


class Variable(NamedTuple):
    expr: e.Expr
    word: Word = ""  # of a 1×1 product or a trace
    is_trace: bool = False
    weight: int = 1


def added(*summands: Polynomial) -> Polynomial:
    return collected(term for summand in summands for term in summand.items())


def scaled(polynomial: Polynomial, by: Ratio) -> Polynomial:
    return {word: coefficient * by for word, coefficient in polynomial.items()} if by else {}


def negated(polynomial: Polynomial) -> Polynomial:
    return {word: -coefficient for word, coefficient in polynomial.items()}


def subtracted(first: Polynomial, second: Polynomial) -> Polynomial:
    return added(first, negated(second))


def of_scalar(value: Ratio) -> Polynomial:
    return {"": value} if value else {}


def as_scalar(polynomial: Polynomial) -> Ratio:
    return polynomial.get("", ZERO)


def variables_in(polynomial: Polynomial) -> set[int]:
    return set().union(*(coefficient.variables for coefficient in polynomial.values()))


def frozen(polynomial: Polynomial) -> Hashable:
    return frozenset(polynomial.items())


class Algebra:
    """The letters and variables of one problem."""

    def __init__(self) -> None:
        self.letters: dict[Word, Letter] = {}
        self.places: dict[Word, tuple[Layout, int]] = {}  # the letters that are block columns [0; I; 0]
        self.variables: list[Variable] = []
        self._letters: dict[Hashable, Word] = {}
        self._variables: dict[Hashable, int] = {}
        self._products: dict[tuple[Word, Word], tuple[Word, Ratio]] = {}
        self._weights: dict[Word, int] = {}

    def letter(self, expr: e.Expr, key: Hashable = None, is_symmetric: bool = False, weight: int = 1) -> Word:
        """Letters with the same key are one. Its transpose is the next character, unless it is symmetric."""
        key = key or expr
        if key not in self._letters:
            own = chr(0x100 + len(self.letters))
            other = own if is_symmetric else chr(ord(own) + 1)
            self.letters[own] = Letter(expr, other, weight)
            self.letters.setdefault(other, Letter(expr.T, own, weight))
            self._letters[key] = own
        return self._letters[key]

    def known(self, key: Hashable) -> Word | None:
        return self._letters.get(key)

    def variable(self, variable: Variable, key: Hashable = None) -> Ratio:
        if (key := key or variable.expr) not in self._variables:
            self._variables[key] = len(self.variables)
            self.variables.append(variable)
        return Ratio.variable(self._variables[key])

    def atom(
        self, expr: e.Expr, key: Hashable = None, is_symmetric: bool = False, weight: int = 1
    ) -> Polynomial:
        """A letter, or for a scalar a variable."""
        if expr.is_scalar:
            return {"": self.variable(Variable(expr, weight=weight), key)}
        return {self.letter(expr, key, is_symmetric, weight): ONE}

    def size(self, dim: e.Dim) -> Ratio:
        total = ZERO
        for names, count in sizes.terms_of(dim).items():
            term = Ratio.number(count)
            for name in names:
                term *= self.variable(Variable(e.Size(name), weight=0))
            total += term
        return total

    def order(self, word: Word) -> tuple[int, Word]:
        """Rewriting goes from later words to earlier ones."""
        if word not in self._weights:
            self._weights[word] = sum(self.letters[letter].weight for letter in word)
        return self._weights[word], word

    def rows(self, word: Word) -> e.Dim:
        return self.letters[word[0]].expr.shape[0]

    def columns(self, word: Word) -> e.Dim:
        return self.letters[word[-1]].expr.shape[1]

    def flipped(self, word: Word) -> Word:
        return "".join([self.letters[letter].transposed for letter in reversed(word)])

    def transposed(self, polynomial: Polynomial) -> Polynomial:
        return {self.flipped(word): coefficient for word, coefficient in polynomial.items()}

    def row_start(self, word: Word) -> int:
        """Where the row of an outer product begins; the word's length if it has none."""
        return next((at for at, letter in enumerate(word) if self.rows(letter) == 1), len(word))

    def column_end(self, word: Word) -> int:
        return next((at + 1 for at, letter in enumerate(word) if self.columns(letter) == 1), 0)

    def times(self, first: Polynomial, *others: Polynomial) -> Polynomial:
        for other in others:
            spend(1 + len(first) * len(other))
            terms = []
            for left, p in first.items():
                for right, q in other.items():
                    word, scalar = self._joined(left, right)
                    terms.append((word, p * q * scalar))
            first = collected(terms)
        return first

    def _joined(self, left: Word, right: Word) -> tuple[Word, Ratio]:
        if not left or not right:
            return left + right, ONE
        if (left, right) not in self._products:
            spend(2)
            start, end = self.row_start(left), self.column_end(right)
            if (merged := self._merged(left[-1], right[0])) is not None:
                terms = self.times({left[:-1]: ONE}, merged, {right[1:]: ONE}).items()
                joined = next(iter(terms), ("", ZERO))
            elif start < len(left) and end:
                joined = left[:start] + right[end:], self.closed(left[start:] + right[:end])
            else:
                joined = left + right, ONE
            self._products[left, right] = joined
        return self._products[left, right]

    def spellings(self, word: Word, is_trace: bool) -> Iterator[Word]:
        """The words of the same scalar: itself, its transpose and, under a trace, their rotations."""
        for each in word, self.flipped(word):
            yield from (each[turn:] + each[:turn] for turn in range(len(each) if is_trace else 1))

    def closed(self, word: Word, is_trace: bool = False) -> Ratio:
        """The variable for a 1×1 product or a trace, in the first spelling that is met, or its transpose."""
        spend(len(word))
        key = min(self.spellings(word, is_trace)), is_trace
        if key in self._variables:
            return Ratio.variable(self._variables[key])
        word = min(word, self.flipped(word), key=self._transposes)
        expr = e.Trace(self.product(word)) if is_trace else self.product(word)
        for each in word, self.flipped(word):
            if not is_trace and len(each) == 2 and isinstance(self.letters[each[-1]].expr, e.Ones):
                expr = e.Total(self.product(self.flipped(each[:-1])))
        return self.variable(Variable(expr, word, is_trace, self.order(word)[0] + 1), key)

    def _transposes(self, word: Word) -> int:
        return sum(isinstance(self.letters[letter].expr, e.Transpose) for letter in word)

    def trace(self, polynomial: Polynomial, dim: e.Dim) -> Polynomial:
        total = ZERO
        for word, coefficient in polynomial.items():
            total += coefficient * self._trace(word, dim)
        return of_scalar(total)

    def _trace(self, word: Word, dim: e.Dim) -> Ratio:
        if not word:
            return self.size(dim)
        if (start := self.row_start(word)) < len(word):
            return as_scalar(self.times({word[start:]: ONE}, {word[:start]: ONE}))
        if len(word) > 1 and (merged := self._merged(word[-1], word[0])) is not None:
            return as_scalar(self.trace(self.times(merged, {word[1:-1]: ONE}), self.rows(word[-1])))
        factors = self.letters[word].inside if len(word) == 1 else ()
        if factors and all(rows == columns for _, (rows, columns) in factors):
            A, B = factors  # tr(A ⊗ B) = tr(A)·tr(B)
            return self._trace(A.word, A.shape[0]) * self._trace(B.word, B.shape[0])
        return self.closed(word, is_trace=True)

    def product(self, word: Word, dim: e.Dim = 1) -> e.Expr:
        """The word as an expression. `dim` is the size of an empty one."""
        factors: list[e.Expr] = []
        run = 0
        for at, letter in enumerate(word):
            run += 1
            if word[at + 1 : at + 2] != letter:
                expr = self.letters[letter].expr
                factors.append(expr if run == 1 else expr**run)
                run = 0
        return e.product(factors) if factors else e.Identity(dim)

    # Kronecker products and vec

    def kron(
        self, left: Polynomial, left_shape: e.Shape, right: Polynomial, right_shape: e.Shape
    ) -> Polynomial:
        if e.SCALAR in (left_shape, right_shape):
            return self.times(left, right)
        if left_shape[1] == right_shape[1] == 1:
            return self.vec(self.times(right, self.transposed(left)), (right_shape[0], left_shape[0]))
        if left_shape[0] == right_shape[0] == 1:
            return self.transposed(
                self.kron(self.transposed(left), left_shape[::-1], self.transposed(right), right_shape[::-1])
            )
        if left_shape[1] == right_shape[0] == 1 or left_shape[0] == right_shape[1] == 1:
            return self.times(left, right) if left_shape[1] == 1 else self.times(right, left)
        return collected(
            (self._tensor(Shaped(a, left_shape), Shaped(b, right_shape)) if a or b else "", p * q)
            for a, p in left.items()
            for b, q in right.items()
        )

    def vec(self, matrix: Polynomial, shape: e.Shape) -> Polynomial:
        if 1 in shape:
            return matrix if shape[1] == 1 else self.transposed(matrix)
        return {self._tensor(Shaped(word, shape)): coefficient for word, coefficient in matrix.items()}

    def _tensor(self, *inside: Shaped) -> Word:
        if (known := self.known(inside)) is None:
            parts = [self.product(word, shape[0]) for word, shape in inside]
            turned = tuple(Shaped(self.flipped(word), shape[::-1]) for word, shape in inside)
            is_kron = len(inside) == 2
            known = self.letter(
                e.Kron(*parts) if is_kron else e.Vec(*parts), inside, is_kron and turned == inside
            )
            other = self.letters[known].transposed
            self.letters[other] = self.letters[other]._replace(inside=turned if is_kron else inside)
            self.letters[known] = self.letters[known]._replace(inside=inside)
            self._letters.setdefault(turned if is_kron else inside, other)
        return known

    def _merged(self, left: Word, right: Word) -> Polynomial | None:
        """The product of two letters, if it is simpler than they are."""
        other, column = self.flipped(left), self.letters[right].expr
        if other in self.places and right in self.places and self.places[other][0] == self.places[right][0]:
            return IDENTITY if other == right else {}
        if other == right and isinstance(column, e.Ones):
            return of_scalar(self.size(column.shape[0]))
        return self._merged_tensors(left, right)

    def _merged_tensors(self, left: Word, right: Word) -> Polynomial | None:
        """(A ⊗ B)(C ⊗ D) = AC ⊗ BD, (A ⊗ B)vec(X) = vec(BXAᵀ) and vec(A)ᵀvec(B) = tr(AᵀB)."""
        first, second = self.letters[left].inside, self.letters[right].inside
        if not first or not second or self.columns(left) == 1:
            return None
        if len(first) == 1 and len(second) == 2:
            turned = self._merged(self.flipped(right), self.flipped(left))
            return turned and self.transposed(turned)
        X = second[0]
        if len(first) == 1:
            inner = first[0].shape == X.shape and self.times(
                {self.flipped(first[0].word): ONE}, {X.word: ONE}
            )
            return self.trace(inner, X.shape[1]) if inner else None
        A, B = first
        if len(second) == 1:
            if X.shape != (B.shape[1], A.shape[1]):
                return None
            return self.vec(
                self.times({B.word: ONE}, {X.word: ONE}, {self.flipped(A.word): ONE}),
                (B.shape[0], A.shape[0]),
            )
        C, D = second
        if (A.shape[1], B.shape[1]) != (C.shape[0], D.shape[0]):
            return None
        slow, fast = self.times({A.word: ONE}, {C.word: ONE}), self.times({B.word: ONE}, {D.word: ONE})
        return self.kron(slow, (A.shape[0], C.shape[1]), fast, (B.shape[0], D.shape[1]))
