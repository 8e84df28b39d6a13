"""Meeting the side conditions that a proof brings in, such as a divisor that must not be zero."""

from collections.abc import Iterator

from derivations.algebra.proving.facts import Fact, NotFound, rewritten
from derivations.algebra.proving.knowledge import Knowledge
from derivations.algebra.proving.polynomials import as_scalar
from derivations.kernel import laws, rules
from derivations.kernel.domain import Condition
from derivations.kernel.theorem import Theorem, needs
from derivations.terms import nodes as e
from derivations.terms.propositions import (
    against_zero,
    invertible,
)


class Conditions:
    def __init__(self, known: Knowledge) -> None:
        self.known, self.system = known, known.system

    def regular(self, matrix: e.Expr) -> Fact | None:
        """That a matrix is invertible, or that a scalar is not zero."""
        system = self.system
        if isinstance(matrix, e.Det) and not matrix.arg.is_scalar:
            matrix = matrix.arg
        if matrix in self.known.relations.regular:
            return self.known.relations.regular[matrix]
        if set(needs(against_zero(e.Inverse(matrix), "="))) <= self.known.granted | system.defined_by.keys():
            return Fact.of(laws.regular(matrix))
        statement = invertible(matrix)
        if not matrix.is_scalar:
            for inverse in self.known.relations.inverses:
                if (
                    inverse.arg != matrix
                    and inverse.shape == matrix.shape
                    and (same := self._same(inverse.arg, matrix))
                    and (known := self.regular(inverse.arg))
                ):
                    return Fact.of(rewritten(known.theorem, same.theorem, invertible), known, same)
            sign = self.known.inequalities.show(matrix, "≻")
            return sign and Fact.of(rules.by_signs(statement, [sign.theorem]), sign)
        for value in (
            system.translator.scalar(matrix),
            as_scalar(system.reduce(system.of(matrix), e.SCALAR).result),
        ):
            if system.is_unit(value):
                units = [unit for factor in value.factors()[1] if (unit := system.unit(factor))]
                parts = [
                    (system.speller.divisor(factor), power) for factor, power in value.factors()[1].items()
                ]
                spelt = e.product([expr**power for (expr, _), power in parts])
                spelt = e.Mul((system.speller.scalar(value / system.translator.scalar(spelt)), spelt))
                uses = (
                    []
                    if value == system.translator.scalar(matrix)
                    else system.reduce(system.of(matrix), e.SCALAR).uses
                )
                nonzero = rules.by_signs(invertible(spelt), [unit.theorem for unit in units])
                return Fact.of(rules.restate(statement, nonzero, system.combine(matrix, spelt, uses)), *units)
        signs = (self.known.inequalities.show(part, ">") for part in (matrix, -matrix))
        sign = next(filter(None, signs), None)
        if sign is None:
            return None
        own = matrix if sign.statement.left == matrix else -sign.statement.left
        return Fact.of(
            rules.restate(
                statement, rules.by_signs(invertible(own), [sign.theorem]), system.combine(matrix, own)
            ),
            sign,
        )

    def _same(self, a: e.Expr, b: e.Expr) -> Fact | None:
        try:
            return self.system.equate(a, b)
        except NotFound:
            return None

    def _ways_to_meet(self, need: Condition) -> Iterator[Fact | None]:
        yield self.system.defined_by.get(need)
        if need.kind in ("invertible", "not zero"):
            yield self.regular(need.expr)
        else:
            yield self.known.inequalities.show(need.statement.left, need.statement.relation)

    def discharged(self, theorem: Theorem) -> Theorem:
        """Without the conditions that the proof brought in, as far as they follow from the problem's own."""
        done: set[Condition] = set()
        while need := next(
            (x for x in theorem.conditions if x not in self.known.granted and x not in done), None
        ):
            done.add(need)
            for fact in self._ways_to_meet(need):
                if fact and need not in fact.theorem.conditions:
                    theorem = rules.discharge(theorem, fact.theorem)
                    done -= set(fact.theorem.conditions) - {need} if len(done) < 50 else set()
                    break
        return theorem
