"""Meeting the side conditions that a proof brings in, such as a divisor that must not be zero."""

from collections.abc import Iterator

from derivations.algebra.proving.facts import Fact, NotFound, rewritten
from derivations.algebra.proving.knowledge import Knowledge
from derivations.algebra.proving.polynomials import as_scalar
from derivations.kernel import laws, rules
from derivations.kernel.domain import Condition
from derivations.kernel.theorem import Theorem, needs
from derivations.terms import nodes as e
from derivations.terms.propositions import against_zero, invertible

_MOST_RETRIED = 50  # conditions met, after which one that comes back is not met again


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
        if matrix.is_scalar:
            return self._nonzero_by_factors(matrix) or self._nonzero_by_sign(matrix)
        return self._invertible(matrix)

    def _invertible(self, matrix: e.Expr) -> Fact | None:
        """Because it equals a matrix that is inverted somewhere, or is positive definite."""
        for inverse in self.known.relations.inverses:
            if inverse.arg == matrix or inverse.shape != matrix.shape:
                continue
            if (same := self._same(inverse.arg, matrix)) and (known := self.regular(inverse.arg)):
                return Fact.of(rewritten(known.theorem, same.theorem, invertible), known, same)
        sign = self.known.inequalities.show(matrix, "≻")
        return sign and Fact.of(rules.by_signs(invertible(matrix), [sign.theorem]), sign)

    def _nonzero_by_factors(self, scalar: e.Expr) -> Fact | None:
        """Because none of its factors is zero, as it is written or once it is reduced."""
        system = self.system
        written = system.translator.scalar(scalar)
        for value in written, as_scalar(system.reduce(system.of(scalar), e.SCALAR).result):
            if not system.is_unit(value):
                continue
            powers = value.factors()[1]
            units = [unit for factor in powers if (unit := system.unit(factor))]
            spelt = e.product(
                [system.speller.divisor(factor)[0] ** power for factor, power in powers.items()]
            )
            spelt = e.Mul((system.speller.scalar(value / system.translator.scalar(spelt)), spelt))
            uses = [] if value == written else system.reduce(system.of(scalar), e.SCALAR).uses
            nonzero = rules.by_signs(invertible(spelt), [unit.theorem for unit in units])
            same = system.combine(scalar, spelt, uses)
            return Fact.of(rules.restate(invertible(scalar), nonzero, same), *units)
        return None

    def _nonzero_by_sign(self, scalar: e.Expr) -> Fact | None:
        show = self.known.inequalities.show
        sign = show(scalar, ">") or show(-scalar, ">")
        if sign is None:
            return None
        own = scalar if sign.statement.left == scalar else -sign.statement.left
        nonzero = rules.by_signs(invertible(own), [sign.theorem])
        return Fact.of(rules.restate(invertible(scalar), nonzero, self.system.combine(scalar, own)), sign)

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
                    if len(done) < _MOST_RETRIED:
                        done -= set(fact.theorem.conditions) - {need}
                    break
        return theorem
