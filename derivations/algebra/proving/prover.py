"""Proving one claim from its givens, the quickest and plainest ways first."""

from collections.abc import Sequence
from functools import partial

from derivations.algebra.proving import chains
from derivations.algebra.proving.chains import end, merged
from derivations.algebra.proving.conditions import Conditions
from derivations.algebra.proving.equations import Equations
from derivations.algebra.proving.facts import (
    Argument,
    Contradiction,
    Fact,
    Line,
    NotFound,
    Use,
    cited,
    inside,
    rewritten,
    turned,
)
from derivations.algebra.proving.inequalities import WEAK
from derivations.algebra.proving.knowledge import MOMENTS, Knowledge, replacing
from derivations.algebra.proving.spelling import length
from derivations.effort import at_most
from derivations.errors import DerivationError
from derivations.kernel import laws, rules
from derivations.kernel.theorem import Rejected
from derivations.terms import nodes as e
from derivations.terms.functions import FUNCTIONS
from derivations.terms.propositions import (
    Gaussian,
    Proposition,
    Statement,
    against_zero,
    is_zero,
)
from derivations.terms.traversal import walk

QUICK_PROOF = 20_000  # operations
NO_PROOF = NotFound, Rejected, Contradiction, DerivationError, ArithmeticError


def found_proof(
    claim: Proposition, givens: Sequence[Proposition], operations: int = QUICK_PROOF
) -> Argument | None:
    try:
        with at_most(operations):
            return Prover(givens, claim.expressions).prove(claim)
    except NO_PROOF:
        return None


class Prover:
    def __init__(
        self, givens: Sequence[Proposition], subject: Sequence[e.Expr], keeps_names: bool = True
    ) -> None:
        self.known = Knowledge(givens, subject, keeps_names)
        self.system, self.chains, self.conditions = (
            self.known.system,
            self.known.chains,
            Conditions(self.known),
        )

    def prove(self, claim: Proposition) -> Argument:
        if claim in self.known.givens:
            return Argument(rules.assume(claim), [Line(rules.assume(claim), [claim])])
        if isinstance(claim, Gaussian):
            argument = self._gaussian(claim)
        elif not isinstance(claim, Statement):
            raise NotFound
        elif claim.relation == "=":
            argument = self._equation(*claim.expressions)
        else:
            argument = self._inequality(claim) if claim.relation != "≠" else self._unequal(claim)
        theorem = self.conditions.discharged(argument.theorem)
        if not theorem.establishes(claim, self.known.givens):
            raise NotFound
        return Argument(theorem, argument.lines)

    def simplify(self, expr: e.Expr) -> Argument:
        """The shortest form that is met, among those with the fewest moments left in them."""
        links = self.chains.simplify(expr)
        if self.known.saturate():
            links += self.chains.reduce(end(expr, links))

        def cost(count: int) -> tuple[int, ...]:
            parts = list(walk(end(expr, links[:count])))
            unknown = sum(x in self.chains.meanings or isinstance(x, e.Derivative) for x in parts)
            unknown += sum(length(x) ** 2 for x in parts if isinstance(x, MOMENTS))
            return unknown, length(parts[0]), sum(isinstance(x, e.Transpose) for x in parts), -count

        links = links[: min(range(len(links) + 1), key=cost)]
        theorem = self.conditions.discharged(
            merged(links).theorem if links else self.system.combine(expr, expr)
        )
        if not set(theorem.conditions) <= self.known.granted:
            raise NotFound
        return Argument(theorem, chains.lines(links))

    def _equation(self, left: e.Expr, right: e.Expr) -> Argument:
        found = (
            Equations(self.known).prove(left, right)
            or self._by_roots(left, right)
            or self._by_order(left, right)
        )
        if found is None:
            raise NotFound
        return found

    def _lemma(self, claim: Statement) -> Fact:
        argument = self._equation(*claim.expressions) if claim.relation == "=" else self._inequality(claim)
        return Fact(lambda: claim, lambda: argument.theorem, (), lambda: argument.lines)

    def _by_roots(self, left: e.Expr, right: e.Expr) -> Argument | None:
        """Semidefinite matrices, or numbers that are not negative, are equal if their squares are."""
        if left.shape[0] != left.shape[1]:
            return None
        a, b = (end(x, self.chains.put_in(x)) for x in (left, right))
        try:
            self.system.equate(e.Mul((a, a)), e.Mul((b, b)))
            signs = [self._lemma(against_zero(x, "⪰")) for x in (left, right)]
            squares = self._lemma(Statement(e.Mul((left, left)), "=", e.Mul((right, right))))
        except NotFound:
            return None
        theorem = laws.equal_roots(signs[0].theorem, signs[1].theorem, squares.theorem)
        return Argument(theorem, [*squares.lines, Line(theorem, ["take square roots", *signs])])

    def _by_order(self, left: e.Expr, right: e.Expr) -> Argument | None:
        """A difference is zero if the givens leave its squared length no room above zero."""
        difference, weight = Statement(left, "=", right).difference, e.Identity(left.shape[0])
        try:
            none = self._lemma(against_zero(laws.squared_length(difference, weight), "≤"))
        except NotFound:
            return None
        zero = laws.vanishing(difference, rules.by_signs(against_zero(weight, "≻")), none.theorem)
        theorem = self.system.combine(left, right, [Use(Fact.of(zero))])
        return Argument(theorem, [*none.lines, Line(theorem, ["only zero has length zero"])])

    def _inequality(self, claim: Statement) -> Argument:
        if argument := self._by_monotony(claim):
            return argument
        inequalities = self.known.inequalities
        relation = claim.bound.relation
        plain = self.chains.put_in(claim.difference)
        inequalities.natural = list(walk(end(claim.difference, plain)))
        for effort in 0, 0, 1, 2:  # the least effort is tried again after some completion
            inequalities.effort = effort
            for own in dict.fromkeys([relation, WEAK[relation]]):
                fact = inequalities.show(end(claim.difference, plain), own)
                if fact and (argument := self._bounded(claim, *self._shortened(claim, plain, fact))):
                    return argument
            if inequalities.effort:
                for matrix in list(self.known.relations.regular):
                    self.system.of(e.Inverse(matrix))
                self.known.relations.invert_definite(*self.known.exprs)
            self.known.saturate()
        raise NotFound

    def _shortened(self, claim: Statement, plain: list[Fact], fact: Fact) -> tuple[list[Fact], Fact]:
        """The same bound on the simplified difference, if that is where a reader would regroup it."""
        links = self.chains.simplify(claim.difference) if fact.lemma else plain
        if length(end(claim.difference, links)) >= length(end(claim.difference, plain)):
            return plain, fact
        short = self.known.inequalities.show(end(claim.difference, links), fact.statement.relation)
        return (links, short) if short else (plain, fact)

    def _bounded(self, claim: Statement, links: list[Fact], fact: Fact) -> Argument | None:
        """The claim, from the sign of what its difference comes to."""
        if claim.is_strict and not fact.statement.is_strict:
            part = fact.statement.left
            regular = self.conditions.regular(part) if part.is_scalar or claim.relation == "≻" else None
            if regular is None:
                return None
            theorem = laws.definite(fact.theorem, regular.theorem)
            last = [*fact.lines, Line(theorem, [*([] if fact.lines else fact.cited), "it is invertible too"])]
        else:
            theorem = fact.theorem
            why = "positive, by the signs of its parts" if claim.is_strict else "no term is negative"
            last = fact.lines or [Line(theorem, [why, *fact.cited])]
        equation = (
            merged(links).theorem
            if links
            else inside(self.system.combine(e.Pi(), e.Pi()), lambda _: claim.difference)
        )
        theorem = rules.restate(claim, theorem, equation)
        lines = [*chains.lines(links), last[0]._replace(continues=bool(links)), *last[1:]]
        is_said = is_zero(claim.right) and claim.relation not in "<≤"
        return Argument(theorem, lines if is_said else [*lines, Line(theorem, ["move terms across"])])

    def _by_monotony(self, claim: Statement) -> Argument | None:
        match claim.expressions:
            case e.Apply(f, a), e.Apply(g, b) if (
                f == g and FUNCTIONS[f].is_increasing and not isinstance(a, e.Det)
            ):
                function, other = f, Statement(a, claim.relation, b)
            case e.Det(), _ if not any(map(is_zero, claim.expressions)) and claim.left.is_scalar:
                function, other = "log", claim.changed(lambda x: e.Apply("log", x))
            case _:
                return None
        try:
            known = self._inequality(other)
            theorem = laws.increasing(function, claim, known.theorem)
        except (NotFound, Rejected):
            return None
        return Argument(theorem, [*known.lines, Line(theorem, ["an increasing function keeps the order"])])

    def _unequal(self, claim: Statement) -> Argument:
        part = claim.difference
        links = self.chains.put_in(part)
        if not part.is_scalar or not (fact := self.conditions.regular(end(part, links))):
            raise NotFound
        theorem = rules.restate(
            claim, fact.theorem, merged(links).theorem if links else self.system.combine(part, part)
        )
        return Argument(theorem, [Line(theorem, ["no factor is zero", *fact.cited, *cited(links)])])

    def _gaussian(self, claim: Gaussian) -> Argument:
        links = self.chains.put_in(claim.value)
        value = end(claim.value, links)
        sources = self.system.gaussians_in(against_zero(e.Expectation(value), "="))
        try:
            theorem = rules.gaussian(value, sources)
        except Rejected:
            raise NotFound from None
        lines: list[Line] = []
        if links:
            theorem = rewritten(
                theorem,
                turned(merged(links).theorem),
                lambda x: Gaussian(x, e.Expectation(x), e.Covariance(x, x)),
            )
        for at in 1, 2:
            moment = self._equation(theorem.conclusion.expressions[at], claim.expressions[at])
            theorem = rewritten(theorem, moment.theorem, partial(replacing, theorem.conclusion, at))
            lines += moment.lines
        return Argument(
            theorem, [*lines, Line(theorem, ["it is affine in Gaussians", *(x.conclusion for x in sources)])]
        )
