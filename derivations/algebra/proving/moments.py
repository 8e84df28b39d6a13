"""Means of polynomials, and sums over an index, by pairing off the vectors that vary (Wick's expansion)."""

from collections.abc import Callable, Iterator, Sequence

from derivations.algebra.proving.polynomials import (
    Algebra,
    Polynomial,
    Word,
    added,
    as_scalar,
    of_scalar,
    scaled,
)
from derivations.algebra.proving.ratios import ONE, Monomial, Ratio
from derivations.effort import spend
from derivations.terms import nodes as e

Source = Word | int  # a column's letter, or a scalar's variable
_OPEN_LEFT, _OPEN_RIGHT, _CLOSED = "<", ">", "|"
End = tuple[Source] | str  # a source that varies, or one of the three marks above
Strand = tuple[End, Polynomial, End]  # its value is leftᵀ · polynomial · right


class NotPaired(Exception):
    """Something varies that is neither a column nor a scalar factor."""


def strands(
    algebra: Algebra, word: Word, monomial: Monomial, varies: Callable[[e.Expr], bool]
) -> tuple[Ratio, list[Strand]]:
    """A term cut at the vectors that vary: the part of its coefficient that does not, and the pieces."""

    def cut(piece: Word, left: End, right: End) -> Strand:
        if piece and algebra.rows(piece) == 1 and varies(algebra.letters[piece[0]].expr):
            left, piece = (algebra.flipped(piece[0]),), piece[1:]
        if piece and algebra.columns(piece) == 1 and varies(algebra.letters[piece[-1]].expr):
            right, piece = (piece[-1],), piece[:-1]
        if any(varies(algebra.letters[letter].expr) for letter in piece):
            raise NotPaired
        return left, {piece: ONE}, right

    joint = algebra.column_end(word) or algebra.row_start(word)
    if word and (algebra.column_end(word) or joint < len(word)):
        found = [cut(word[:joint], _OPEN_LEFT, _CLOSED), cut(word[joint:], _CLOSED, _OPEN_RIGHT)]
    else:
        found = [cut(word, _OPEN_LEFT, _OPEN_RIGHT)]
    fixed = ONE
    for number, power in monomial:
        variable = algebra.variables[number]
        if not varies(variable.expr):
            fixed *= Ratio.variable(number) ** power
        elif power < 0 or variable.is_trace:
            raise NotPaired
        else:
            scalar: Strand = _CLOSED, {"": ONE}, (number,)
            found += [cut(variable.word, _CLOSED, _CLOSED) if variable.word else scalar] * power
    return fixed, found


def sources(pieces: Sequence[Strand]) -> list[Source]:
    return [end[0] for left, _, right in pieces for end in (left, right) if isinstance(end, tuple)]


def paired(
    algebra: Algebra,
    pieces: Sequence[Strand],
    mean: Callable[[Source], Polynomial],
    covariance: Callable[[Source, Source], Polynomial],
) -> Polynomial:
    """Each source is replaced by its mean, or joined to another by their covariance, in all possible ways.

    That is the mean of any product of two sources, and of any product of Gaussian ones.
    """

    def turned(strand: Strand) -> Strand:
        return strand[2], algebra.transposed(strand[1]), strand[0]

    def expand(pieces: list[Strand]) -> Polynomial:
        spend(2 + len(pieces))
        if not all(polynomial for _, polynomial, _ in pieces):
            return {}
        options = [(at, each) for at, piece in enumerate(pieces) for each in (piece, turned(piece))]
        first = next(((at, each) for at, each in options if isinstance(each[2], tuple)), None)
        if first is None:
            return _assembled(algebra, [each for _, each in options])
        here, (left, polynomial, _) = first
        source = sources([first[1]])[-1]
        rest = pieces[:here] + pieces[here + 1 :]
        parts = [expand([*rest, (left, algebra.times(polynomial, mean(source)), _CLOSED)])]
        if isinstance(left, tuple):
            dim = algebra.rows(left[0]) if isinstance(left[0], str) else 1
            loop = algebra.trace(algebra.times(polynomial, covariance(source, left[0])), dim)
            parts.append(expand([*rest, (_CLOSED, loop, _CLOSED)]))
        for at, (start, other, right) in options:
            if at != here and isinstance(start, tuple):
                joined = algebra.times(polynomial, covariance(source, start[0]), other)
                others = [piece for place, piece in enumerate(pieces) if place not in (here, at)]
                parts.append(expand([*others, (left, joined, right)]))
        return added(*parts)

    return expand(list(pieces))


def _assembled(algebra: Algebra, both_ways: Sequence[Strand]) -> Polynomial:
    """`both_ways` has each strand, and then the same strand turned round."""
    scalar = ONE
    for left, polynomial, right in both_ways[::2]:
        if left == right == _CLOSED:
            scalar *= as_scalar(polynomial)
    before = [polynomial for left, polynomial, _ in both_ways if left == _OPEN_LEFT]
    after = [polynomial for left, polynomial, right in both_ways if (left, right) == (_CLOSED, _OPEN_RIGHT)]
    return scaled(algebra.times(*before, *after), scalar) if before else of_scalar(scalar)


def quadratic(
    algebra: Algebra, value: Ratio, x: Source, varies: Callable[[e.Expr], bool]
) -> tuple[Polynomial, Polynomial] | None:
    """M and b, if the scalar is xᵀMx + xᵀb + a constant."""
    if any(varies(algebra.variables[number].expr) for number in Ratio(ONE.above, value.below).variables):
        return None
    parts: list[Polynomial] = [{}, {}, {}]
    for monomial, number in value.above.items():
        try:
            fixed, (_, *pieces) = strands(algebra, "", monomial, varies)
        except NotPaired:
            return None
        found = sources(pieces)
        if len(found) > 2 or any(source != x for source in found):
            return None
        marks = iter((_OPEN_LEFT, _OPEN_RIGHT))
        opened = [(_mark(left, marks), polynomial, _mark(right, marks)) for left, polynomial, right in pieces]
        both_ways = [each for a, p, b in opened for each in ((a, p, b), (b, algebra.transposed(p), a))]
        term = scaled(_assembled(algebra, both_ways), fixed * Ratio({(): number}, value.below))
        parts[len(found)] = added(parts[len(found)], term)
    return parts[2], parts[1]


def _mark(end: End, marks: Iterator[str]) -> End:
    return next(marks) if isinstance(end, tuple) else end
