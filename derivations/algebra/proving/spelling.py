"""From polynomials back to expressions, as a person would write them."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any

from derivations.algebra.proving.polynomials import Algebra, Layout, Polynomial, added, scaled
from derivations.algebra.proving.ratios import ONE, ZERO, Factor, Monomial, Ratio
from derivations.effort import spend
from derivations.terms import nodes as e
from derivations.terms.traversal import children

Holes = Mapping[int, e.Expr]  # what to write for some variables


@lru_cache(maxsize=4096)
def length(expr: e.Expr) -> int:
    """About how much there is to read."""
    parts = expr.arguments if isinstance(expr, e.Named) else children(expr)
    return sum(map(length, parts)) + (not isinstance(expr, e.Mul | e.Add | e.Transpose))


def total(terms: Iterable[e.Expr], shape: e.Shape) -> e.Expr:
    """The sum, led by its first term without a minus: b − a and not −a + b."""
    listed = list(terms)
    if len(listed) < 2:
        return listed[0] if listed else e.Zero(shape)
    first = next((at for at, term in enumerate(listed) if not isinstance(term, e.Neg)), 0)
    listed.insert(0, listed.pop(first))
    return e.Add(tuple(listed))


def common_factor(coefficients: Sequence[Ratio]) -> Ratio:
    """The variables and sums that divide all of them, and each denominator that all of them have."""
    powers = [coefficient.factors()[1] for coefficient in coefficients]
    common = ONE
    for factor, power in powers[0].items():
        shared = [each.get(factor, 0) for each in powers]
        if all(own * power > 0 for own in shared):
            common *= Ratio(dict(factor)) ** min(shared, key=abs)
    return common


class Speller:
    def __init__(self, algebra: Algebra) -> None:
        self.algebra = algebra

    def _rank(self, variable: int) -> tuple[int, int]:
        return self.algebra.variables[variable].weight, variable

    def _simplicity(self, term: tuple[Monomial, Any]) -> tuple[list[tuple[int, int]], Monomial]:
        return sorted((self._rank(variable) for variable, _ in term[0]), reverse=True), term[0]

    def _monomial(self, monomial: Monomial, holes: Holes) -> list[e.Expr]:
        ordered = sorted(monomial, key=lambda pair: self._rank(pair[0]))
        parts = ((holes.get(x) or self.algebra.variables[x].expr, power) for x, power in ordered)
        return [base if power == 1 else base**power for base, power in parts]

    def factor(self, factor: Factor, holes: Holes | None = None) -> e.Expr:
        spend(sum(4 + 4 * len(monomial) for monomial, _ in factor))
        terms = []
        for monomial, number in sorted(factor, key=self._simplicity):
            numbers = [] if abs(number) == 1 else [_number(abs(number))]
            body = e.product([*numbers, *self._monomial(monomial, holes or {})])
            terms.append(-body if number < 0 else body)
        return total(terms, e.SCALAR)

    def _coefficient(self, ratio: Ratio, holes: Holes) -> tuple[bool, list[e.Expr]]:
        """Whether it is negated, and its factors."""
        spend(4 + 2 * len(ratio.above))
        number, powers = ratio.factors()
        above: list[e.Expr] = [e.number(abs(int(number.p)))] if abs(number.p) != 1 else []
        below: list[e.Expr] = [e.number(int(number.q))] if number.q != 1 else []
        is_negated = bool(number < 0)

        def rank(factor: Factor) -> Any:
            return max(self._rank(x) for monomial, _ in factor for x, _ in monomial), len(factor)

        ordered = sorted(powers, key=rank)
        turned = {factor for factor in ordered if self.is_turned(factor)}
        is_negated ^= sum(powers[factor] for factor in turned) % 2 == 1
        differences = [x for x in ordered if powers[x] == 1 and len({number > 0 for _, number in x}) == 2]
        if is_negated and differences:
            is_negated, turned = False, turned ^ {differences[0]}
        for factor in ordered:
            base = self.factor(frozenset((m, -n) for m, n in factor) if factor in turned else factor, holes)
            (above if powers[factor] > 0 else below).append(
                base if abs(powers[factor]) == 1 else base ** abs(powers[factor])
            )
        return is_negated, [e.Div(e.product(above), e.product(below))] if below else above

    def divisor(self, factor: Factor, holes: Holes | None = None) -> tuple[e.Expr, Ratio]:
        """The factor, or its negative, just as a denominator has it; and its value."""
        value = -Ratio(dict(factor)) if self.is_turned(factor) else Ratio(dict(factor))
        return self.factor(frozenset(value.above.items()), holes), value

    def is_turned(self, factor: Factor) -> bool:
        """Whether its negative reads better, as 1 − h does for h − 1."""
        return bool(min(factor, key=self._simplicity)[1] < 0)

    def scalar(self, ratio: Ratio) -> e.Expr:
        return self.plain({"": ratio} if ratio else {}, e.SCALAR)

    def _term(self, ratio: Ratio, rest: Sequence[e.Expr], holes: Holes) -> e.Expr:
        is_negated, factors = self._coefficient(ratio, holes)
        body = e.product([*factors, *rest])
        return -body if is_negated else body

    def plain(self, polynomial: Polynomial, shape: e.Shape, holes: Holes | None = None) -> e.Expr:
        """Term by term, in one canonical order. It translates back to the same polynomial."""
        terms = []
        for word in sorted(polynomial, key=self.algebra.order):
            matrix = self.algebra.product(word, shape[0])
            rest = matrix.factors if isinstance(matrix, e.Mul) else (matrix,)
            if shape == e.SCALAR and not isinstance(matrix, e.Mul):
                rest = ()
            terms.append(self._term(polynomial[word], rest, holes or {}))
        return total(terms, shape)

    def expression(self, polynomial: Polynomial, shape: e.Shape) -> e.Expr:
        """With blocks as blocks, and a common scalar in front."""
        if grid := self.blocks(polynomial, shape):
            heights, widths, cells = grid
            shapes = [(height, width) for height in heights for width in widths]
            kind = e.Matrix if set(shapes) == {e.SCALAR} else e.Block
            return kind(len(widths), tuple(map(self.expression, cells, shapes)))
        if len(polynomial) > 1 and (common := common_factor(list(polynomial.values()))) != ONE:
            return self._term(common, [self.plain(scaled(polynomial, common.inverse()), shape)], {})
        return self.plain(polynomial, shape)

    def shortest(self, polynomial: Polynomial, shape: e.Shape) -> e.Expr:
        """For a reader: a scalar may be shorter with a term for each product than as one fraction."""
        factored = self.expression(polynomial, shape)
        if shape != e.SCALAR or not polynomial:
            return factored
        groups: dict[Monomial, Ratio] = {}
        for monomial, number in polynomial[""].above.items():
            key = tuple(pair for pair in monomial if self.algebra.variables[pair[0]].weight > 1)
            groups[key] = groups.get(key, ZERO) + Ratio({monomial: number}, polynomial[""].below)
        return min(total(map(self.scalar, groups.values()), shape), factored, key=length)

    def _layout(self, ends: Sequence[str], dim: e.Dim) -> Layout:
        """The blocks' lengths, if all the letters are block columns of one layout; otherwise one block."""
        places = self.algebra.places
        found = {places[end][0] if end in places else None for end in ends}
        return (found.pop() if len(found) == 1 else None) or (dim,)

    def blocks(
        self, polynomial: Polynomial, shape: e.Shape
    ) -> tuple[Layout, Layout, list[Polynomial]] | None:
        """The heights, widths and cells, if every term lies in one block."""
        words = [word for word in polynomial if word]
        heights = self._layout([word[0] for word in words], shape[0])
        widths = self._layout([self.algebra.flipped(word[-1]) for word in words], shape[1])
        if len(heights) == len(widths) == 1 or ("" in polynomial and heights != widths):
            return None
        cells: list[Polynomial] = [{} for _ in range(len(heights) * len(widths))]
        for word, coefficient in polynomial.items():
            places = [(at, at) for at in range(len(heights))]
            if word:
                row, column, start, stop = 0, 0, 0, len(word)
                if len(heights) > 1:
                    row, start = self.algebra.places[word[0]][1], 1
                if len(widths) > 1:
                    column, stop = self.algebra.places[self.algebra.flipped(word[-1])][1], stop - 1
                places, word = [(row, column)], word[start:stop]
            for row, column in places:
                at = row * len(widths) + column
                cells[at] = added(cells[at], {word: coefficient})
        return heights, widths, cells


def _number(value: Any) -> e.Expr:
    return e.number(Fraction(int(value.p), int(value.q)))
