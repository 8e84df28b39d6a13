"""Proving an equation by rewriting, and laying the proof out as a chain."""

from collections.abc import Sequence
from functools import partial

from derivations.algebra.proving import chains
from derivations.algebra.proving.chains import end, merged
from derivations.algebra.proving.facts import Argument, Fact, Line, Use, turned
from derivations.algebra.proving.knowledge import Knowledge
from derivations.algebra.proving.polynomials import subtracted
from derivations.kernel import laws
from derivations.kernel.theorem import Rejected
from derivations.terms import nodes as e
from derivations.terms.propositions import (
    Statement,
)
from derivations.terms.traversal import walk


class Equations:
    def __init__(self, known: Knowledge) -> None:
        self.known, self.system, self.chains = known, known.system, known.chains

    def prove(self, left: e.Expr, right: e.Expr) -> Argument | None:
        system = self.system
        sides = [(side, self.chains.inner(side)) for side in (left, right)]
        a, b = (end(*side) for side in sides)
        goal = subtracted(system.of(a), system.of(b))
        system.settle()
        if not (rest := system.reduce(goal, a.shape).result):
            return self._met(sides)
        if argument := self._by_normal_form(sides) or self._by_clearing(left, right):
            return argument
        for at, _ in enumerate(self.known.widenings()):
            if not system.reduce(goal, a.shape).result:
                return self._met(sides)
            if at & (at + 1) == 0 and (now := system.reduce(goal, a.shape).result) != rest:  # ever less often
                rest = now
                if argument := self._by_normal_form(sides) or self._by_length(sides):
                    return argument
        return self._by_normal_form(sides) or self._by_length(sides)

    def _met(self, sides: Sequence[tuple[e.Expr, list[Fact]]], bridge: Fact | None = None) -> Argument:
        """Both sides reduced to the same thing, or to the two sides of `bridge`."""
        (left, first), (right, second) = (
            (side, [*links, *self.chains.reduce(end(side, links))]) for side, links in sides
        )
        stations = [right, *(link.statement.right for link in second)]
        for count in range(len(first) + 1):
            if end(left, first[:count]) in stations:
                first, second = first[:count], second[: stations.index(end(left, first[:count]))]
                break
        else:
            a, b = end(left, first), end(right, second)
            first.append(
                bridge if bridge and bridge.statement.expressions == (a, b) else self.system.equate(a, b)
            )
        back = [link.turned() for link in reversed(second)]
        if not first and not second:
            same = self.system.combine(left, right)
            return Argument(same, [Line(same, ["rearrange"])])
        theorem = merged([*first, *back]).theorem
        if not any(isinstance(x, str) for link in second for x in link.cited):
            return Argument(theorem, chains.lines([*first, *back]))
        if not any(link.cited for link in first):
            return Argument(
                theorem, chains.lines([*second, *(Fact.of(turned(x.theorem)) for x in reversed(first))])
            )
        return Argument(
            theorem, [*chains.lines(first), *chains.lines(second), Line(theorem, ["both sides agree"])]
        )

    def _reduced_sides(self, sides: Sequence[tuple[e.Expr, list[Fact]]]) -> tuple[e.Expr, e.Expr]:
        a, b = (end(end(*side), self.chains.reduce(end(*side))) for side in sides)
        return a, b

    def _by_normal_form(self, sides: Sequence[tuple[e.Expr, list[Fact]]]) -> Argument | None:
        """What is left may be an identity of entries, logarithms or powers, which the kernel knows itself."""
        a, b = self._reduced_sides(sides)
        if all(
            isinstance(
                part,
                e.Symbol | e.Number | e.Add | e.Mul | e.Neg | e.Transpose | e.Inverse | e.Identity | e.Zero,
            )
            for part in walk(a, b)
        ):
            return None
        try:
            return self._met(sides, Fact.of(self.system.combine(a, b, cancel=True), "simplify"))
        except Rejected:
            return None

    def _by_length(self, sides: Sequence[tuple[e.Expr, list[Fact]]]) -> Argument | None:
        a, b = self._reduced_sides(sides)
        if a.is_scalar or not (fact := self.known.relations.vanishing(Statement(a, "=", b).difference)):
            return None
        return self._met(sides, self.system.equation(a, b, [Use(fact)]))

    def _by_clearing(self, left: e.Expr, right: e.Expr) -> Argument | None:
        """M⁻¹W = R if W = MR."""
        for own, other in (left, right), (right, left):
            factors = own.factors if isinstance(own, e.Mul) else (own,)
            for is_first in True, False:
                inverse = factors[0 if is_first else -1]
                if (
                    not isinstance(inverse, e.Inverse)
                    or inverse.is_scalar
                    or any(x.is_scalar for x in factors)
                ):
                    continue
                rest = factors[1:] if is_first else factors[:-1]

                def beside(outer: e.Expr, inner: e.Expr, is_first: bool = is_first) -> e.Expr:
                    return e.Mul((outer, inner) if is_first else (inner, outer))

                sides = [
                    (x, self.chains.inner(x))
                    for x in (
                        beside(inverse.arg, other),
                        e.product(rest) if rest else e.Identity(own.shape[0]),
                    )
                ]
                goal = subtracted(*(self.system.of(end(*side)) for side in sides))
                self.system.settle()
                if self.system.reduce(goal, own.shape).result:
                    continue
                cleared = self._met(sides)
                cancel = Fact.of(laws.inverse(inverse.arg)[not is_first])
                uses = [
                    Use(cancel, partial(beside, inner=other)),
                    Use(Fact.of(cleared.theorem), partial(beside, -inverse)),
                ]
                theorem = self.system.combine(own, other, uses)
                theorem = theorem if own is left else turned(theorem)
                return Argument(theorem, [*cleared.lines, Line(theorem, ["multiply by the inverse"])])
        return None
