"""Proving one claim from its givens, the quickest and plainest ways first."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from derivations.algebra.definitions import Definition, definitions
from derivations.algebra.proving import chains
from derivations.algebra.proving.bounds import bound
from derivations.algebra.proving.chains import Chains, end, merged
from derivations.algebra.proving.completion import Completion
from derivations.algebra.proving.determinants import Determinants
from derivations.algebra.proving.facts import Fact, Line, NotFound, Use, cited, inside, rewritten, turned
from derivations.algebra.proving.inequalities import WEAK, Inequalities
from derivations.algebra.proving.polynomials import as_scalar, subtracted
from derivations.algebra.proving.relations import Relations
from derivations.algebra.proving.spelling import length, product
from derivations.effort import at_most
from derivations.errors import TooLarge
from derivations.kernel import laws, rules
from derivations.kernel.domain import Condition
from derivations.kernel.signs import NOT_NEGATIVE, form_signs
from derivations.kernel.theorem import Rejected, Theorem, needs
from derivations.terms import nodes as e
from derivations.terms.functions import FUNCTIONS
from derivations.terms.propositions import (
    Gaussian,
    Proposition,
    Statement,
    against_zero,
    invertible,
    is_zero,
)
from derivations.terms.traversal import children, free_indices, random_symbols, symbols, walk

_SHORT_OVERLAPS = 6
_LEMMAS_FOR_AN_INEQUALITY = 15_000  # operations
_MOMENTS = e.Expectation | e.Covariance


class Argument(NamedTuple):
    theorem: Theorem
    lines: list[Line]


def _names_a_value(definition: Definition) -> bool:
    """Ω = Cov(e) gives the covariance a value, and does not give Ω a meaning."""
    name, body, given = definition
    return given.left == name and not (
        isinstance(body, _MOMENTS) and all(isinstance(x, e.Symbol) for x in children(body))
    )


def _replacing(proposition: Proposition, at: int, expr: e.Expr) -> Proposition:
    parts = iter([*proposition.expressions[:at], expr, *proposition.expressions[at + 1 :]])
    return proposition.changed(lambda _: next(parts))


class Prover:
    def __init__(
        self, givens: Sequence[Proposition], subject: Sequence[e.Expr], keeps_names: bool = True
    ) -> None:
        self.givens, self.system = tuple(givens), Completion()
        defined = definitions(givens, _names_a_value)
        self.relations, self.inequalities = Relations(self.system), Inequalities(self.system)
        self.chains, self.determinants = (
            Chains(self.system, defined, keeps_names),
            Determinants(self.system, self.relations),
        )
        self.exprs = [*subject, *(expr for given in givens for expr in given.expressions)]
        self.granted = set(needs(*givens, *(against_zero(expr, "=") for expr in subject)))
        self.system.translator.stated = {
            x
            for part in walk(*self.exprs[len(subject) :])
            if isinstance(part, _MOMENTS)
            for x in symbols(part)
        }
        facts = [(rules.assume(x), x) for x in givens if all(x != each.given for each in defined)]
        for symbol in symbols(*self.exprs):
            is_lost = symbol in self.chains.meanings  # its traits leave with its name
            facts += [
                (x, x.conclusion) for x in rules.traits(symbol) if is_lost or "orthonormal" in symbol.traits
            ]
        facts = [(self._with_names_put_in(theorem), reason) for theorem, reason in facts]
        for theorem, _ in facts:
            if not isinstance(theorem.conclusion, Statement):
                self.system.distributions.append(theorem)
            if isinstance(theorem.conclusion, Gaussian):
                self.system.translator.gaussians[theorem.conclusion.value] = theorem.conclusion
        self.exprs = [end(expr, self.chains.put_in(expr)) for expr in self.exprs]
        for expr in self.exprs:
            self.system.of(expr)
        self.system.own_variables = len(self.system.algebra.variables)
        for theorem, reason in facts:
            self._take(theorem, reason)
        self._take_conditions()
        self.system.settle()

    def _with_names_put_in(self, theorem: Theorem) -> Theorem:
        for at, expr in enumerate(theorem.conclusion.expressions):
            if links := self.chains.put_in(expr):
                proposition = theorem.conclusion
                theorem = rewritten(theorem, merged(links).theorem, partial(_replacing, proposition, at))
        return theorem

    def _take(self, theorem: Theorem, reason: Proposition) -> None:
        system, proposition = self.system, theorem.conclusion
        if isinstance(proposition, Gaussian) and not form_signs(proposition.covariance) <= NOT_NEGATIVE:
            self._take(laws.covariance(theorem), reason)
        if not isinstance(proposition, Statement):
            return
        fact = Fact.of(theorem, reason)
        if proposition.relation == "=":
            system.add(fact)
            self._take_consequences(fact)
            return
        if proposition.relation == "≠":
            match proposition.difference:
                case e.Det(matrix) if not matrix.is_scalar:
                    self.relations.invert(matrix, fact)
            if proposition.left.is_scalar:
                self._take_nonzero(fact)
            return
        fact = bound(fact)
        self.inequalities.given.append(fact)
        part = fact.statement.left
        if fact.statement.relation in "≻⪰" and not part.is_scalar:
            system.add(Fact.of(laws.symmetric(fact.theorem), reason))
        if proposition.is_strict and part.is_scalar:
            self._take_nonzero(fact)
        elif proposition.relation == "≻":
            self.relations.regular[part] = Fact.of(rules.by_signs(invertible(part), [fact.theorem]), reason)

    def _take_nonzero(self, fact: Fact) -> None:
        part = fact.statement.difference
        self.system.learn_nonzero(part, Fact.of(rules.by_signs(invertible(part), [fact.theorem]), fact))

    def _take_conditions(self) -> None:
        """A claim is about the points where its logarithms and roots exist, so there they are givens too."""
        for need in needs(*(against_zero(expr, "=") for expr in self.exprs)):
            if need.kind in ("positive", "not negative", "definite"):
                self._take(rules.condition(need), need.statement)

    def _take_consequences(self, fact: Fact) -> None:
        """An equation between random quantities holds of their moments, and one for each i of their sum."""
        left, both = fact.statement.left, e.Add(fact.statement.expressions)
        if random_symbols(both):
            self.system.add_use(Use(fact, e.Expectation), "take the mean", 0)
            for z in symbols(*self.exprs) if left.shape[1] == 1 else ():
                if random_symbols(z) and z.shape[1] == 1:
                    self.system.add_use(Use(fact, partial(e.Covariance, right=z)), "take covariances", 0)
        indices = sorted(free_indices(both), key=repr)
        if len(indices) == 1 and 1 in left.shape:
            unit = e.Entry(e.Identity(indices[0].dim), None, indices[0])
            row = (lambda hole: hole) if left.shape[0] == 1 else e.Transpose
            self.system.add_use(
                Use(fact, lambda hole: e.Sum(indices[0], e.Mul((unit, row(hole))))), "stack the equations", 0
            )

    # Claims

    def prove(self, claim: Proposition) -> Argument:
        if claim in self.givens:
            return Argument(rules.assume(claim), [Line(rules.assume(claim), [claim])])
        if isinstance(claim, Gaussian):
            argument = self._gaussian(claim)
        elif not isinstance(claim, Statement):
            raise NotFound
        elif claim.relation == "=":
            argument = self._equation(*claim.expressions)
        else:
            argument = self._inequality(claim) if claim.relation != "≠" else self._unequal(claim)
        theorem = self.discharged(argument.theorem)
        if not theorem.establishes(claim, self.givens):
            raise NotFound
        return Argument(theorem, argument.lines)

    def simplify(self, expr: e.Expr) -> Argument:
        """The shortest form that is met, among those with the fewest moments left in them."""
        links = self.chains.simplify(expr)
        if self._saturate():
            links += self.chains.reduce(end(expr, links))

        def cost(count: int) -> tuple[int, ...]:
            parts = list(walk(end(expr, links[:count])))
            unknown = sum(x in self.chains.meanings or isinstance(x, e.Derivative) for x in parts)
            unknown += sum(length(x) ** 2 for x in parts if isinstance(x, _MOMENTS))
            return unknown, length(parts[0]), sum(isinstance(x, e.Transpose) for x in parts), -count

        links = links[: min(range(len(links) + 1), key=cost)]
        theorem = self.discharged(merged(links).theorem if links else self.system.combine(expr, expr))
        if not set(theorem.conditions) <= self.granted:
            raise NotFound
        return Argument(theorem, chains.lines(links))

    def _saturate(self) -> bool:
        """A little completion, with no goal in view. Whether anything was learnt."""
        version = self.system.version
        try:
            with at_most(_LEMMAS_FOR_AN_INEQUALITY):
                while self.system.step(_SHORT_OVERLAPS):
                    pass
        except TooLarge:
            pass
        return self.system.version != version

    def _widenings(self) -> Iterator[None]:
        """Ever more of what can be known, with a pause after each addition."""
        system, relations = self.system, self.relations
        for _ in range(3):
            if self.determinants.widen():
                system.settle()
                yield
        while system.step(_SHORT_OVERLAPS):
            yield
        for matrix in list(relations.regular):
            system.of(e.Inverse(matrix))
        relations.invert_definite(*self.exprs)
        for longest in _SHORT_OVERLAPS, 2 * _SHORT_OVERLAPS, 4 * _SHORT_OVERLAPS:
            for widen in (
                relations.factor_inverses,
                relations.commute_roots,
                relations.cancel_transposes,
                self.determinants.widen,
            ):
                widen()
                while system.step(longest):
                    yield

    def _equation(self, left: e.Expr, right: e.Expr) -> Argument:
        system = self.system
        sides = [(side, self.chains.inner(side)) for side in (left, right)]
        a, b = (end(*side) for side in sides)
        goal = subtracted(system.of(a), system.of(b))
        system.settle()
        if not (rest := system.reduce(goal, a.shape).result):
            return self._met(sides)
        if argument := self._by_normal_form(sides) or self._by_clearing(left, right):
            return argument
        for at, _ in enumerate(self._widenings()):
            if not system.reduce(goal, a.shape).result:
                return self._met(sides)
            if at & (at + 1) == 0 and (now := system.reduce(goal, a.shape).result) != rest:  # ever less often
                rest = now
                if argument := self._by_normal_form(sides) or self._by_length(sides):
                    return argument
        if (
            argument := self._by_normal_form(sides)
            or self._by_length(sides)
            or self._by_roots(left, right)
            or self._by_order(left, right)
        ):
            return argument
        raise NotFound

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
        if len(chains.lines(second)) < 2 and not any(
            isinstance(x, str) for link in second for x in link.cited
        ):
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
        if a.is_scalar or not (fact := self.relations.vanishing(Statement(a, "=", b).difference)):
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
                    for x in (beside(inverse.arg, other), product(rest) if rest else e.Identity(own.shape[0]))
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
        inequalities = self.inequalities
        relation = claim.bound.relation
        plain = self.chains.put_in(claim.difference)
        inequalities.natural = list(walk(end(claim.difference, plain)))
        for inequalities.effort in 0, 0, 1, 2:
            for own in dict.fromkeys([relation, WEAK[relation]]):
                fact = inequalities.show(end(claim.difference, plain), own)
                if fact and (argument := self._bounded(claim, *self._shortened(claim, plain, fact))):
                    return argument
            if not inequalities.effort:
                self._saturate()
            else:
                for matrix in list(self.relations.regular):
                    self.system.of(e.Inverse(matrix))
                self.relations.invert_definite(*self.exprs)
                self._saturate()
        raise NotFound

    def _shortened(self, claim: Statement, plain: list[Fact], fact: Fact) -> tuple[list[Fact], Fact]:
        """The same bound on the simplified difference, if that is where a reader would regroup it."""
        links = self.chains.simplify(claim.difference) if fact.lemma else plain
        if length(end(claim.difference, links)) >= length(end(claim.difference, plain)):
            return plain, fact
        short = self.inequalities.show(end(claim.difference, links), fact.statement.relation)
        return (links, short) if short else (plain, fact)

    def _bounded(self, claim: Statement, links: list[Fact], fact: Fact) -> Argument | None:
        """The claim, from the sign of what its difference comes to."""
        if claim.is_strict and not fact.statement.is_strict:
            part = fact.statement.left
            regular = self._regular(part) if part.is_scalar or claim.relation == "≻" else None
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
        if not part.is_scalar or not (fact := self._regular(end(part, links))):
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
            theorem = rewritten(theorem, moment.theorem, partial(_replacing, theorem.conclusion, at))
            lines += moment.lines
        return Argument(
            theorem, [*lines, Line(theorem, ["it is affine in Gaussians", *(x.conclusion for x in sources)])]
        )

    # Side conditions

    def _regular(self, matrix: e.Expr) -> Fact | None:
        """That a matrix is invertible, or that a scalar is not zero."""
        system = self.system
        if isinstance(matrix, e.Det) and not matrix.arg.is_scalar:
            matrix = matrix.arg
        if matrix in self.relations.regular:
            return self.relations.regular[matrix]
        if set(needs(against_zero(e.Inverse(matrix), "="))) <= self.granted | system.defined_by.keys():
            return Fact.of(laws.regular(matrix))
        statement = invertible(matrix)
        if not matrix.is_scalar:
            for inverse in self.relations.inverses:
                if (
                    inverse.arg != matrix
                    and inverse.shape == matrix.shape
                    and (same := self._same(inverse.arg, matrix))
                    and (known := self._regular(inverse.arg))
                ):
                    return Fact.of(rewritten(known.theorem, same.theorem, invertible), known, same)
            sign = self.inequalities.show(matrix, "≻")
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
                spelt = product([expr**power for (expr, _), power in parts])
                spelt = e.Mul((system.speller.scalar(value / system.translator.scalar(spelt)), spelt))
                uses = (
                    []
                    if value == system.translator.scalar(matrix)
                    else system.reduce(system.of(matrix), e.SCALAR).uses
                )
                nonzero = rules.by_signs(invertible(spelt), [unit.theorem for unit in units])
                return Fact.of(rules.restate(statement, nonzero, system.combine(matrix, spelt, uses)), *units)
        signs = (self.inequalities.show(part, ">") for part in (matrix, -matrix))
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
            yield self._regular(need.expr)
        else:
            yield self.inequalities.show(need.statement.left, need.statement.relation)

    def discharged(self, theorem: Theorem) -> Theorem:
        """Without the conditions that the proof brought in, as far as they follow from the problem's own."""
        done: set[Condition] = set()
        while need := next((x for x in theorem.conditions if x not in self.granted and x not in done), None):
            done.add(need)
            for fact in self._ways_to_meet(need):
                if fact and need not in fact.theorem.conditions:
                    theorem = rules.discharge(theorem, fact.theorem)
                    done -= set(fact.theorem.conditions) - {need} if len(done) < 50 else set()
                    break
        return theorem
