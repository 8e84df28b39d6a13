"""Reducing a polynomial by the equations that are known, with a record that the kernel can check."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from derivations.algebra.proving import ratios
from derivations.algebra.proving.facts import Contradiction, Fact, NotFound, Use, inside, joined, opposite
from derivations.algebra.proving.polynomials import (
    FUNCTION,
    HEAVY,
    Algebra,
    Polynomial,
    Word,
    added,
    as_scalar,
    of_scalar,
    subtracted,
    variables_in,
)
from derivations.algebra.proving.ratios import ONE, Factor, Monomial, Ratio
from derivations.algebra.proving.spelling import Speller
from derivations.algebra.proving.translation import Translator
from derivations.effort import spend
from derivations.kernel import laws, rules
from derivations.kernel.domain import Condition, conditions
from derivations.kernel.signs import entry_signs
from derivations.kernel.theorem import Theorem
from derivations.terms import nodes as e
from derivations.terms.propositions import Gaussian, Proposition, Statement, invertible
from derivations.terms.traversal import children, contains, rebuild, symbols, walk

# Their arguments are reduced too. An inverse is left to its two equations, and a derivative binds its symbol.
_FUNCTIONS = (
    e.Apply | e.Det | e.Pinv | e.Sqrtm | e.Diag | e.Norm | e.Pow | e.ElementPow | e.Hadamard | e.ElementDiv
) | (e.Kron | e.Vec | e.Expectation | e.Covariance | e.Sum | e.Product | e.Stack)


def _with_child(expr: e.Expr, old: e.Expr, new: e.Expr) -> e.Expr:
    return rebuild(expr, lambda child: new if child == old else child)


class Rule(NamedTuple):
    """lead·word = value. The lead is 1, unless it may be zero; it then rewrites only multiples of itself."""

    word: Word
    value: Polynomial
    shape: e.Shape
    fact: Fact
    lead: Ratio = ONE

    @property
    def polynomial(self) -> Polynomial:
        return subtracted({self.word: self.lead}, self.value)


class Round(NamedTuple):
    """One fact used wherever it fits, and the result."""

    fact: Fact
    uses: list[Use]
    result: Polynomial


class Reduced(NamedTuple):
    result: Polynomial
    rounds: list[Round]

    @property
    def uses(self) -> list[Use]:
        """They add up to what was taken away."""
        return [use for each in self.rounds for use in each.uses]

    @property
    def facts(self) -> list[Fact]:
        return [each.fact for each in self.rounds]


class Rewriting:
    def __init__(self) -> None:
        self.algebra = Algebra()
        self.speller = Speller(self.algebra)
        self.translator = Translator(self.algebra, self.speller)
        self.of = self.translator.of
        self.rules: dict[Word, Rule] = {}
        self.values: dict[int, tuple[Ratio, Fact]] = {}  # of the variables that were eliminated
        self.monomials: dict[Monomial, tuple[Ratio, Fact]] = {}  # of products of the others
        self.version = 0
        self.distributions: list[Theorem] = []  # the givens that make symbols Gaussian, and independent
        self.named: dict[e.Expr, Proposition] = {}  # a name that stands for its definition, and that given
        self.defined_by: dict[Condition, Fact] = {}  # an equation whose right side needs the condition
        self._units: dict[Factor, Fact | None] = {}
        self._nonzero: dict[e.Expr, tuple[Fact, int]] = {}
        self._examined: dict[Word | int, int] = {}

    # Theorems

    def combine(self, left: e.Expr, right: e.Expr, uses: Sequence[Use] = (), cancel: bool = False) -> Theorem:
        """left = right, where the uses add up to left − right."""
        premises = [use.theorem for use in uses]
        statement = Statement(left, "=", right)
        return rules.combine(
            statement, [*premises, *self.gaussians_in(statement, *(x.statement for x in premises))], cancel
        )

    def gaussians_in(self, *statements: Statement) -> list[Theorem]:
        """The givens that the moments in these statements rest on."""
        if not self.distributions:
            return []
        parts = walk(*(side for each in statements for side in each.expressions))
        inner = symbols(*(part for part in parts if isinstance(part, e.Expectation | e.Covariance)))
        found = [
            x
            for x in self.distributions
            if isinstance(x.conclusion, Gaussian) and x.conclusion.value in inner
        ]
        return found + [
            x for x in self.distributions if len(found) > 1 and not isinstance(x.conclusion, Gaussian)
        ]

    def equate(self, left: e.Expr, right: e.Expr) -> Fact:
        """left = right, if the rules so far show it."""
        reduced = self.reduce(subtracted(self.of(left), self.of(right)), left.shape)
        if reduced.result:
            raise NotFound
        return self.equation(left, right, reduced.uses)

    def equation(self, left: e.Expr, right: e.Expr, uses: Sequence[Use]) -> Fact:
        return Fact(
            lambda: Statement(left, "=", right),
            lambda: self.combine(left, right, uses),
            [x.fact for x in uses],
        )

    def exchange(self, expr: e.Expr, equation: Fact, context: Callable[[e.Expr], e.Expr]) -> Fact:
        """expr = C[r], where expr is C[l]."""
        changed = context(equation.statement.right)
        fact = Fact(
            lambda: Statement(expr, "=", changed), lambda: inside(equation.theorem, context), [equation]
        )
        for need in set(conditions(changed)) - set(conditions(expr)):
            self.defined_by.setdefault(need, fact)
        return fact

    # Scalars that are known not to be zero

    def learn_nonzero(self, expr: e.Expr, fact: Fact) -> None:
        """`fact` says that `expr` is not zero, and so neither is any factor of it."""
        if expr not in self._nonzero:
            self._nonzero[expr] = fact, -1
            self._learn_factors(expr, fact, Reduced(self.of(expr), []))

    def _learn_factors(self, expr: e.Expr, fact: Fact, reduced: Reduced) -> None:
        if not (value := as_scalar(reduced.result)):
            raise Contradiction

        def factor_fact(factor: Factor) -> Fact:
            own, rest = self.speller.divisor(factor)

            def prove() -> Theorem:
                other = self.speller.scalar(value / rest)
                product = self.combine(expr, e.Mul((own, other)), reduced.uses)
                return laws.invertible_factors(own, other, product, fact.theorem)[0]

            return Fact(lambda: invertible(own), prove, [fact])

        for factor, power in value.factors()[1].items():
            if power > 0 and not self._known_unit(factor):
                self._units[factor] = factor_fact(factor)

    def _known_unit(self, factor: Factor) -> Fact | None:
        if factor not in self._units:
            statement = invertible(self.speller.divisor(factor)[0])
            is_plain = 0 not in entry_signs(statement.left)
            self._units[factor] = (
                Fact(lambda: statement, lambda: rules.by_signs(statement)) if is_plain else None
            )
        return self._units[factor]

    def unit(self, factor: Factor) -> Fact | None:
        """That a factor is not zero, so that a proof may divide by it."""
        while not self._known_unit(factor) and self.translator.divisors:
            divisor = self.translator.divisors.pop(0)
            self.learn_nonzero(divisor, Fact.of(laws.regular(divisor)))
        for expr, (fact, version) in list(self._nonzero.items()):
            if not self._known_unit(factor) and version != self.version:
                self._nonzero[expr] = fact, self.version
                self._learn_factors(expr, fact, self.reduce(self.of(expr), e.SCALAR))
        return self._known_unit(factor)

    def is_unit(self, value: Ratio) -> bool:
        return bool(value) and all(
            power < 0 or self.unit(factor) for factor, power in value.factors()[1].items()
        )

    # Reduction

    def reduce(self, polynomial: Polynomial, shape: e.Shape, deeply: bool = True) -> Reduced:
        """`deeply` also reduces the arguments of functions."""
        rounds: list[Round] = []
        while polynomial:
            spend(2 + len(polynomial))
            variables = sorted(variables_in(polynomial))
            found = (
                self._substitute(polynomial, shape, variables)
                or self._rewrite(polynomial, shape)
                or self._divide(polynomial, shape)
            )
            if found:
                rounds.append(found)
                polynomial = found.result
            elif not self._examine([*variables, *sorted(set("".join(polynomial)))], deeply):
                break
        return Reduced(polynomial, rounds)

    def around(self, ratio: Ratio, before: Word, after: Word) -> Callable[[e.Expr], e.Expr]:
        """The context ratio·before·□·after."""

        def context(hole: e.Expr) -> e.Expr:
            left, right = ([self.algebra.product(word)] if word else [] for word in (before, after))
            scalar, word = self.speller.scalar(ratio), e.Mul((*left, hole, *right))
            return e.Mul((word,) if ratio == ONE else (scalar, word))

        return context

    def _rewrite(self, polynomial: Polynomial, shape: e.Shape) -> Round | None:
        text = " ".join(polynomial)
        spend(len(self.rules) // 8)
        for rule in [rule for word, rule in self.rules.items() if word in text]:
            uses, parts = [], []
            for word, coefficient in polynomial.items():
                before, found, after = word.partition(rule.word)
                multiple = found and (
                    coefficient if rule.lead is ONE else self._quotient(coefficient, rule.lead)
                )
                if isinstance(multiple, Ratio):
                    uses.append(Use(rule.fact, self.around(multiple, before, after)))
                    parts.append(self.algebra.times({before: multiple}, rule.value, {after: ONE}))
                else:
                    parts.append({word: coefficient})
            if uses:
                return Round(rule.fact, uses, added(*parts))
        return None

    @staticmethod
    def _quotient(above: Ratio, below: Ratio) -> Ratio | None:
        """above/below, or None if that would bring in a new divisor."""
        powers = above.factors()[1]
        return (
            above / below
            if all(powers.get(f, 0) >= power for f, power in below.factors()[1].items() if power > 0)
            else None
        )

    def _substitute(self, polynomial: Polynomial, shape: e.Shape, variables: Sequence[int]) -> Round | None:
        variable = next((variable for variable in variables if variable in self.values), None)
        if variable is None:
            return None
        value, fact = self.values[variable]
        touched = {word: ratio for word, ratio in polynomial.items() if variable in ratio.variables}
        for ratio in touched.values():
            if not ratio.below and min(ratio.by_powers(variable)) >= 0:
                continue
            # A divisor that holds the variable is still not zero once the value is put in.
            for factor, power in ratio.factors()[1].items():
                if power < 0 and variable in Ratio(dict(factor)).variables and (unit := self.unit(factor)):
                    divisor = unit.statement.left
                    changed = self.translator.scalar(divisor).substituted(variable, value)
                    use = Use(fact, partial(self._divisor_around, factor, variable))
                    self._learn_factors(divisor, unit, Reduced(of_scalar(changed), [Round(fact, [use], {})]))
        changes = {word: ratio.substituted(variable, value) for word, ratio in touched.items()}
        result = {word: ratio for word, ratio in (polynomial | changes).items() if ratio}
        return Round(
            fact, [Use(fact, lambda hole: self.speller.plain(touched, shape, {variable: hole}))], result
        )

    def _divisor_around(self, factor: Factor, variable: int, hole: e.Expr) -> e.Expr:
        return self.speller.divisor(factor, {variable: hole})[0]

    def _times(self, polynomial: Polynomial, shape: e.Shape, scalar: e.Expr) -> e.Expr:
        return e.Mul((scalar, self.speller.plain(polynomial, shape)))

    def _divide(self, polynomial: Polynomial, shape: e.Shape) -> Round | None:
        """Replace a product of scalar variables whose value is known, wherever it divides a coefficient."""
        for lead, (value, fact) in list(self.monomials.items()):
            quotient = {}
            for word, ratio in polynomial.items():
                fitting = {
                    m: n for m, n in ratio.above.items() if all(dict(m).get(x, 0) >= k for x, k in lead)
                }
                if fitting:
                    quotient[word] = Ratio(
                        {ratios.times(m, ratios.reciprocal(lead)): n for m, n in fitting.items()}, ratio.below
                    )
            if not quotient and len(lead) == 1:  # 1/√a is √a/a
                quotient = {
                    word: -Ratio(below, ratio.below) / value
                    for word, ratio in polynomial.items()
                    if (below := {m: n for m, n in ratio.above.items() if dict(m).get(lead[0][0], 0) < 0})
                    and lead[0][0] not in value.variables
                    and self.is_unit(value)
                }
            if quotient:
                change = self.algebra.times(quotient, of_scalar(value - Ratio({lead: ONE.constant})))
                use = Use(fact, partial(self._times, quotient, shape))
                return Round(fact, [use], added(polynomial, change))
        return None

    def _examine(self, atoms: Sequence[Word | int], deeply: bool) -> bool:
        """Look inside variables and letters. Whether anything was learnt."""
        version = self.version
        for atom in atoms:
            own = self.algebra.variables[atom] if isinstance(atom, int) else self.algebra.letters[atom]
            is_word = isinstance(atom, int) and bool(self.algebra.variables[atom].word)
            if self._examined.get(atom) == self.version or atom in self.rules or not (is_word or deeply):
                continue
            self._examined[atom] = self.version
            if isinstance(atom, int) and is_word:
                for polynomial, use in self.readings(atom):
                    self.add_scalar(polynomial, [use])
                    if atom in self.values:
                        break
                if deeply:
                    self._examine(self.algebra.variables[atom].word, deeply)
            elif isinstance(own.expr, e.Transpose) and isinstance(atom, str):
                self._examine([self.algebra.flipped(atom)], deeply)
            elif isinstance(own.expr, _FUNCTIONS):
                self._reduce_arguments(atom, own.expr)
        return self.version != version

    def readings(self, number: int) -> Iterator[tuple[Polynomial, Use]]:
        """The scalars that are zero because a rule fits the word of this variable."""
        algebra, variable = self.algebra, self.algebra.variables[number]
        for word in dict.fromkeys(algebra.spellings(variable.word, variable.is_trace)):
            spend(1 + len(self.rules) // 8)
            for rule in [rule for own, rule in self.rules.items() if own in word]:
                before, _, after = word.partition(rule.word)
                if variable.is_trace and before:
                    continue  # another spelling starts with it
                product = algebra.times({before: ONE}, rule.polynomial, {after: ONE})
                use = Use(rule.fact, self.around(ONE, before, after))
                yield algebra.trace(product, algebra.rows(word)), use.within(e.Trace)

    def _reduce_arguments(self, atom: Word | int, expr: e.Expr) -> None:
        facts, current = [], expr
        for child in dict.fromkeys(children(expr)):
            reduced = self.reduce(self.of(child), child.shape)
            plain = self.speller.expression(reduced.result, child.shape)
            if plain != child and e.constant(child) is None:
                equation = self.equation(child, plain, reduced.uses)
                facts.append(self.exchange(current, equation, partial(_with_child, current, child)))
                current = facts[-1].statement.right
        own: Polynomial = {atom: ONE} if isinstance(atom, str) else {"": Ratio.variable(atom)}
        value = self.of(current)
        held: set[Word | int] = {*variables_in(value), *"".join(value), *self.algebra.flipped("".join(value))}
        if value == own or atom in held or (current != expr and contains(current, expr)):
            return
        fact = Fact(lambda: Statement(expr, "=", current), lambda: joined(*(x.theorem for x in facts)), facts)
        if isinstance(atom, int):
            self.set_value(atom, as_scalar(value), fact)
        else:
            self.add_rule(Rule(atom, value, expr.shape, fact))
            if (other := self.algebra.flipped(atom)) != atom:
                turned = self.exchange(expr.T, fact, e.Transpose)
                self.add_rule(Rule(other, self.algebra.transposed(value), expr.shape[::-1], turned))

    # New rules

    def add_rule(self, rule: Rule) -> None:
        self.rules[rule.word] = rule
        self.version += 1

    def set_value(self, variable: int, value: Ratio, fact: Fact) -> None:
        self.values[variable] = value, fact
        self.version += 1
        for lead in [lead for lead in self.monomials if variable in dict(lead)]:
            old, own = self.monomials.pop(lead)
            self.add_scalar(of_scalar(Ratio({lead: ONE.constant}) - old), [Use(own)])

    def oriented(
        self,
        left: Callable[[], e.Expr],
        right: Polynomial,
        shape: e.Shape,
        uses: Sequence[Use],
        divisor: Ratio,
    ) -> Fact:
        """left = right, where the uses add up to `divisor` times their difference."""

        def prove() -> Theorem:
            left, right = fact.statement.expressions
            if divisor.constant is not None:
                return self.combine(
                    left, right, [use.within(self.around(divisor.inverse(), "", "")) for use in uses]
                )
            whole = e.Mul((self.speller.scalar(divisor), left - right))
            zero = Fact.of(self.combine(whole, e.Zero(shape), uses))
            return self.combine(left, right, [Use(zero, self.around(divisor.inverse(), "", ""))])

        fact = Fact(
            lambda: Statement(left(), "=", self.speller.plain(right, shape)), prove, [x.fact for x in uses]
        )
        return fact

    def add_scalar(
        self, polynomial: Polynomial, sources: Sequence[Use], show: Callable[[Fact], Fact] = lambda fact: fact
    ) -> None:
        """Learn that a scalar, which the sources add up to, is zero. That may eliminate a variable."""
        reduced = self.reduce(polynomial, e.SCALAR)
        if not (whole := as_scalar(reduced.result)):
            return None
        uses = [*sources, *opposite(reduced.uses)]
        powers = {
            factor: power
            for factor, power in whole.factors()[1].items()
            if power > 0 and not self.unit(factor)
        }
        if not powers:
            raise Contradiction
        if any(variable in self.values for variable in whole.variables):  # asking for units has taught more
            return self.add_scalar(reduced.result, uses, show)
        zero = ONE
        for factor, power in powers.items():
            zero *= Ratio(dict(factor)) ** power
        has_function = any(FUNCTION <= self.algebra.variables[x].weight < HEAVY for x in zero.variables)
        for variable in sorted(
            zero.variables, key=lambda x: (self.algebra.variables[x].weight, x), reverse=True
        ):
            parts = zero.by_powers(variable)
            if self.algebra.variables[variable].weight < FUNCTION and has_function:
                break
            if max(parts) == 1 and self.is_unit(parts[1]):
                value = -(parts.get(0, ratios.ZERO) / parts[1])
                fact = self.oriented(
                    partial(self.speller.scalar, Ratio.variable(variable)),
                    of_scalar(value),
                    e.SCALAR,
                    uses,
                    whole / zero * parts[1],
                )
                return self.set_value(variable, value, show(fact))
        lead = max(zero.above, key=lambda monomial: (sum(power for _, power in monomial), monomial[::-1]))
        product, number = Ratio({lead: ONE.constant}), Ratio.number(zero.above[lead])
        value = product - zero / number
        fact = self.oriented(
            lambda: self.speller.scalar(product), of_scalar(value), e.SCALAR, uses, whole / zero * number
        )
        self.monomials[lead] = value, show(fact)
        self.version += 1
        return None
