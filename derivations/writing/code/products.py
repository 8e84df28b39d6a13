"""Matrix products, their diagonals and their traces, each in the cheapest order.

Diagonal matrices, inverses, unit vectors and sums such as I − 11ᵀ/n are applied, not built.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cache, reduce
from typing import Protocol

from derivations.algebra.words import Word, is_symmetric, shape_of, transposed
from derivations.kernel.signs import NOT_NEGATIVE, form_signs
from derivations.terms import nodes as e
from derivations.writing.code import values as v
from derivations.writing.code.nodes import Ready
from derivations.writing.code.values import Array
from derivations.writing.code.words import is_diagonal, is_unit, monomial

_LONGEST_SEARCHED = 8  # a longer word is cut only at its ends and in the middle
_MOST_SUMS = 3  # in a word that is multiplied out
_LAST_RESORT = 10**40  # the cost of an explicit inverse


def _cuts(word: Word) -> list[int]:
    length = len(word)
    return list(range(1, length)) if length <= _LONGEST_SEARCHED else [1, length // 2, length - 1]


def _inverted(letter: e.Expr) -> tuple[e.Expr, bool] | None:
    """The matrix of which this is the inverse, and whether it is transposed too."""
    match letter:
        case e.Inverse(matrix):
            return matrix, False
        case e.Transpose(e.Inverse(matrix)):
            return matrix, True
    return None


def open_terms(letter: e.Expr) -> Word:
    """The terms of a sum of matrices that may be better applied one by one, or else none."""
    if isinstance(letter, e.Transpose):
        return tuple(term.T for term in open_terms(letter.arg))
    if not isinstance(letter, e.Add) or 1 in letter.shape:
        return ()
    # X − 1μᵀ is no larger than X, and loses fewer digits when it is subtracted first.
    holds_data = any(len(monomial(term).word) == 1 for term in letter.terms)
    return () if holds_data and letter.shape[0] != letter.shape[1] else letter.terms


class Operands(Protocol):
    """What turns the letters of a word into arrays."""

    checked: bool

    @property
    def loose(self) -> Callable[[e.Expr], Array]: ...
    def whole(self, expr: e.Expr) -> Array: ...
    def cheapest(self, ways: Iterable[Array]) -> Array: ...
    def is_definite(self, matrix: e.Expr) -> bool: ...


class Products:
    def __init__(self, lowering: Operands) -> None:
        self.lowering = lowering
        self.chain = cache(self._chain)
        self.diagonal = cache(self._diagonal)
        self.trace = cache(self._trace)

    def factors(self, matrix: e.Expr, checked: bool = False) -> v.Value:
        definite = form_signs(matrix) <= NOT_NEGATIVE or self.lowering.is_definite(matrix)
        form = ("_CheckedFactors" if checked else "_Factors") + (
            "({0}, definite=True)" if definite else "({0})"
        )
        cost = v.guess(*matrix.shape, matrix.shape[0])
        return v.value(form, self.lowering.whole(matrix).value, cost=cost, hint="factors")

    def inverse(self, matrix: e.Expr) -> Array:
        factors = self.factors(matrix, self.lowering.checked)
        return Array(v.attribute(factors, ".inverse()", cost=_LAST_RESORT, hint="inverse"), matrix.shape)

    def _solved(self, matrix: e.Expr, is_turned: bool, right: Array) -> Array:
        right = v.filled(right, (matrix.shape[0], right.shape[1]))
        form = ".solve({1}, transposed=True)" if is_turned and not is_symmetric(matrix) else ".solve({1})"
        factors, cost = self.factors(matrix, self.lowering.checked), v.guess(*matrix.shape, right.shape[1])
        return Array(v.attribute(factors, form, right.value, cost=cost, hint="solved"), right.shape)

    def _chain(self, word: Word) -> Array:
        if len(word) == 1:
            return self.lowering.loose(word[0])
        return self.lowering.cheapest(
            way for cut in _cuts(word) for way in self._ways(word[:cut], word[cut:])
        )

    def _ways(self, left: Word, right: Word) -> Iterator[Array]:
        """The ways to compute left·right: by the structure of either side, and last by `@`."""
        loose, a, b = self.lowering.loose, self.chain(left), self.chain(right)
        match left:
            case (e.Diag(weights) as letter,) if is_diagonal(letter):
                yield v.times(loose(weights), b)
            case (e.Transpose(e.Entry(_, _, at) as unit),) if is_unit(unit):
                yield v.picked(b, at, None)
            case (e.Kron(A, B),) if right[-1].shape[1] == 1 and 1 not in (*A.shape, *B.shape):
                folded = v.unvec(v.filled(b, shape_of(right)), (B.shape[1], A.shape[1]))
                yield loose(e.Vec(e.Mul((B, Ready(folded.shape, folded), A.T))))
            case (letter,) if inverted := _inverted(letter):
                yield self._solved(*inverted, b)
            case (letter,) if terms := open_terms(letter):
                yield reduce(v.plus, (loose(e.Mul((term, Ready(shape_of(right), b)))) for term in terms))
        match right:
            case (e.Diag(weights) as letter,) if is_diagonal(letter):
                yield v.times(a, loose(weights).T)
            case (e.Entry(_, _, at) as unit,) if is_unit(unit):
                yield v.picked(a, None, at)
            case (letter,) if inverted := _inverted(letter):
                yield self._solved(inverted[0], not inverted[1], a.T).T
            case (letter,) if terms := open_terms(letter):
                yield reduce(v.plus, (loose(e.Mul((Ready(shape_of(left), a), term))) for term in terms))
        yield v.matmul(a, b, left[-1].shape[1])

    def _opened(self, word: Word, kind: type[e.Diag | e.Trace]) -> Iterator[Array]:
        """The diagonal or trace with the first sum multiplied out."""
        sums = [at for at, letter in enumerate(word) if open_terms(letter)]
        if 0 < len(sums) <= _MOST_SUMS:
            at = sums[0]
            parts = (kind(e.Mul((*word[:at], term, *word[at + 1 :]))) for term in open_terms(word[at]))
            yield reduce(v.plus, map(self.lowering.loose, parts))

    def _diagonal(self, word: Word) -> Array:
        if not word:
            return v.ONE
        dim = word[0].shape[0]
        for weights, rest in (word[0], word[1:]), (word[-1], word[:-1]):
            if is_diagonal(weights):
                return v.times(self.lowering.loose(weights.parts[0]), self.diagonal(rest))
        ways = list(self._opened(word, e.Diag))
        for cut in _cuts(word):
            a, b, inner = self.chain(word[:cut]), self.chain(word[cut:]).T, word[cut].shape[0]
            ways.append(v.times(a, b) if inner == 1 else v.paired(a, b, (dim, inner), (dim, 1)))
        if len(word) > 1:
            return self.lowering.cheapest(ways)
        if (inverted := _inverted(word[0])) and not self.lowering.checked:
            entries = v.attribute(self.factors(inverted[0]), ".inverse_diagonal()", hint="diagonal")
            return Array(entries, (dim, 1))
        matrix = self.chain(word)
        if 1 in matrix.shape:
            return matrix if matrix.shape[1] == 1 else matrix.T
        entries = v.attribute(matrix.value, ".diagonal()", view=True, hint="diagonal")
        return self.lowering.cheapest([*ways, Array(entries, (dim, 1))])

    def _trace(self, word: Word) -> Array:
        turns = [word[turn:] + word[:turn] for turn in range(len(word))]
        for turned in turns:
            if turned[0].shape[0] == 1:
                return self.chain(turned)
        ways = list(self._opened(word, e.Trace))
        for turned in turns[:_LONGEST_SEARCHED]:
            dim = turned[0].shape[0]
            for cut in _cuts(turned):
                a, b = self.chain(turned[:cut]), self.chain(transposed(turned[cut:]))
                ways.append(v.paired(a, b, shape_of(turned[:cut])))
            ways.append(v.summed(self.diagonal(turned), (dim, 1)))
            if len(word) > 1 and (matrix := self.chain(turned)).shape == (dim, dim):
                ways.append(Array(v.value("np.trace({0})", matrix.value, hint="trace")))
        return self.lowering.cheapest(ways)
