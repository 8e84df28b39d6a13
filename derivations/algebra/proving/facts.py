"""What search has found, and how the kernel would confirm it.

Most findings lead nowhere, so a theorem is made only when it is asked for.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from derivations.kernel import rules
from derivations.kernel.theorem import Theorem
from derivations.terms import nodes as e
from derivations.terms.propositions import Proposition, Statement

Context = Callable[[e.Expr], e.Expr]


class NotFound(Exception):
    """This way of searching has no more to offer."""


class Contradiction(Exception):
    """The givens, with the conditions that they and the claim need, cannot all hold."""


@dataclass(eq=False)
class Fact:
    """A statement. A proof that uses a lemma cites it; any other fact passes on its reasons."""

    state: Callable[[], Statement]
    prove: Callable[[], Theorem]
    reasons: Sequence[Reason] = ()
    lemma: Callable[[], list[Line]] | None = None  # the lines that show it

    @staticmethod
    def of(theorem: Theorem, *reasons: Reason) -> Fact:
        return Fact(lambda: theorem.statement, lambda: theorem, reasons)

    @staticmethod
    def by_signs(statement: Statement, *facts: Fact) -> Fact:
        return Fact(lambda: statement, lambda: rules.by_signs(statement, [x.theorem for x in facts]), facts)

    @cached_property
    def statement(self) -> Statement:
        return self.state()

    @cached_property
    def theorem(self) -> Theorem:
        return self.prove()

    @cached_property
    def lines(self) -> list[Line]:
        return self.lemma() if self.lemma else []

    @cached_property
    def cited(self) -> list[Reason]:
        return [self] if self.lemma else cited(self.reasons)

    def turned(self) -> Fact:
        """The same equation from right to left."""
        left, right = self.statement.expressions
        return Fact(lambda: Statement(right, "=", left), lambda: turned(self.theorem), [self])

    def as_lemma(self) -> Fact:
        """The same, with one line of its own."""
        return Fact(
            lambda: self.statement, lambda: self.theorem, (), lambda: [Line(self.theorem, self.cited)]
        )


Reason = str | Proposition | Fact  # words, a given, or an earlier result


def cited(reasons: Iterable[Reason]) -> list[Reason]:
    """The words, givens and lemmas behind these reasons, each once."""
    found: list[Reason] = []
    for reason in reasons:
        found += reason.cited if isinstance(reason, Fact) else [reason]
    return list(dict.fromkeys(found))


class Line(NamedTuple):
    theorem: Theorem
    reasons: Sequence[Reason]
    continues: bool = False  # its left side is the right side of the line before


class Argument(NamedTuple):
    theorem: Theorem
    lines: list[Line]


class Use(NamedTuple):
    """An equation l = r put to use as C[l] = C[r]."""

    fact: Fact
    context: Context = lambda hole: hole

    @property
    def theorem(self) -> Theorem:
        return inside(self.fact.theorem, self.context)

    def within(self, outer: Context) -> Use:
        return Use(self.fact, lambda hole: outer(self.context(hole)))


def opposite(uses: Iterable[Use]) -> list[Use]:
    return [use.within(e.Neg) for use in uses]


def _hole(shape: e.Shape) -> e.Symbol:
    return e.Symbol("□", shape)


def inside(equation: Theorem, context: Context) -> Theorem:
    """From l = r, context(l) = context(r)."""
    hole = _hole(equation.statement.left.shape)
    return rules.congruence(equation, context(hole), hole)


def rewritten(theorem: Theorem, equation: Theorem, template: Callable[[e.Expr], Proposition]) -> Theorem:
    """From template(l) and l = r, template(r)."""
    hole = _hole(equation.statement.left.shape)
    return rules.rewrite(theorem, equation, template(hole), hole)


def turned(equation: Theorem) -> Theorem:
    """From a = b, b = a."""
    left = equation.statement.left
    return rewritten(inside(equation, lambda _: left), equation, lambda hole: Statement(hole, "=", left))


def joined(first: Theorem, *links: Theorem) -> Theorem:
    """From a ~ b, b = c, c = d and so on, a ~ d."""
    left, relation = first.statement.left, first.statement.relation
    for link in links:
        first = rewritten(first, link, lambda hole: Statement(left, relation, hole))
    return first
