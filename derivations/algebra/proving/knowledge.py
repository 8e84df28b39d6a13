"""What the givens of one problem say, in the forms that search works with."""

from collections.abc import Iterator, Sequence
from functools import partial

from derivations.algebra.definitions import Definition, definitions
from derivations.algebra.proving.bounds import bound
from derivations.algebra.proving.chains import Chains, end, merged
from derivations.algebra.proving.completion import Completion
from derivations.algebra.proving.determinants import Determinants
from derivations.algebra.proving.facts import Fact, Use, rewritten
from derivations.algebra.proving.inequalities import Inequalities
from derivations.algebra.proving.relations import Relations
from derivations.effort import at_most
from derivations.errors import TooLarge
from derivations.kernel import laws, rules
from derivations.kernel.signs import NOT_NEGATIVE, form_signs
from derivations.kernel.theorem import Theorem, needs
from derivations.terms import nodes as e
from derivations.terms.propositions import Gaussian, Proposition, Statement, against_zero, invertible
from derivations.terms.traversal import children, free_indices, random_symbols, symbols, walk

_SHORT_OVERLAPS = 6
_SATURATING = 15_000  # operations
MOMENTS = e.Expectation | e.Covariance


def _names_a_value(definition: Definition) -> bool:
    """Ω = Cov(e) gives the covariance a value, and does not give Ω a meaning."""
    name, body, given = definition
    return given.left == name and not (
        isinstance(body, MOMENTS) and all(isinstance(x, e.Symbol) for x in children(body))
    )


def replacing(proposition: Proposition, at: int, expr: e.Expr) -> Proposition:
    parts = iter([*proposition.expressions[:at], expr, *proposition.expressions[at + 1 :]])
    return proposition.changed(lambda _: next(parts))


class Knowledge:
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
            if isinstance(part, MOMENTS)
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
                theorem = rewritten(theorem, merged(links).theorem, partial(replacing, proposition, at))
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
            for z in symbols(*self.exprs):
                if left.shape[1] == z.shape[1] == 1 and random_symbols(z):
                    self.system.add_use(Use(fact, partial(e.Covariance, right=z)), "take covariances", 0)
        indices = sorted(free_indices(both), key=repr)
        if len(indices) == 1 and 1 in left.shape:
            unit = e.Entry(e.Identity(indices[0].dim), None, indices[0])
            row = (lambda hole: hole) if left.shape[0] == 1 else e.Transpose
            self.system.add_use(
                Use(fact, lambda hole: e.Sum(indices[0], e.Mul((unit, row(hole))))), "stack the equations", 0
            )

    def saturate(self) -> bool:
        """A little completion, with no goal in view. Whether anything was learnt."""
        version = self.system.version
        try:
            with at_most(_SATURATING):
                while self.system.step(_SHORT_OVERLAPS):
                    pass
        except TooLarge:
            pass
        return self.system.version != version

    def widenings(self) -> Iterator[None]:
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
