"""Writing a derivation down, line by line. No formula becomes a step without the kernel's verdict."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from itertools import count, takewhile

from derivations.algebra.deciding import Judgement, Verdict, decide, judge, search
from derivations.algebra.proving.facts import inside, joined
from derivations.deriving.wording import ZERO, Item, Wording
from derivations.errors import DerivationError, TooLarge
from derivations.kernel import rules
from derivations.kernel.domain import Condition, conditions
from derivations.kernel.theorem import Rejected, Theorem
from derivations.notation import Notation
from derivations.steps import Document, Prose, Remark, Role, Section, Setting, Step
from derivations.terms import nodes as e
from derivations.terms.propositions import Proposition, Relation, Statement
from derivations.terms.traversal import substitute, symbols, unfold, walk

_LONGEST_REASON = 60
_TALLY = {
    "{0} proved for all sizes": ["proved"],
    "{0} only tested at random points": ["tested"],
    "{0} by definition or premise": ["definition", "premise", "update"],
    "{0} argued in words and not proved": ["unproved"],
}


class WrongStep(AssertionError):
    """The engine made a step that the kernel refutes: a bug in a rule, which stops the run."""


class Script(Wording):
    def __init__(self, notation: Notation, title: str) -> None:
        super().__init__(notation)
        self.title = self.words(title)
        self.taken: set[str] = set(notation.names.values())
        self.needs: dict[Prose, None] = {}  # in the order met
        self.has_all_needs = False  # later steps add none, as a theorem shows that theirs follow
        self.unwritten_needs: list[Prose] = []  # of results that are in the code but not on the page
        self.latest: Theorem | Statement = Statement(ZERO, "=", ZERO)
        self.givens: list[Proposition] = []  # the premises that stand, under which steps are judged
        self.slopes: dict[e.Apply, e.Symbol] = {}  # the subgradient that stands for each sign
        self.auxiliary: set[e.Symbol] = set()  # its own symbols, whose traits are no condition on results
        self.introduced: set[e.Named] = set()
        self.sections: list[tuple[str, list[Prose | Step]]] = []
        self._chain: tuple[e.Expr, bool] = (ZERO, False)  # its end, and whether any of it is written yet
        self._skipped: list[str] = []
        self._spellings: dict[tuple[str, e.Expr], Condition] = {}
        self._names: dict[str, str] = {}

    def checkpoint(self) -> Callable[[], None]:
        """A function that takes back whatever is written after this."""
        state: dict[str, object] = {
            name: copy(value) for name, value in vars(self).items() if isinstance(value, list | set | dict)
        }
        state |= {"latest": self.latest, "_chain": self._chain}
        state["sections"] = [(heading, list(items)) for heading, items in self.sections]
        return lambda: vars(self).update(state)

    # Names

    def name(self, usual: str, *others: str, fresh: bool = False) -> str:
        """What this derivation calls the thing that is usually called `usual`. No two things share a name.

        With `fresh`, `usual` only says which thing it is, and the name is one of the others.
        """
        if usual not in self._names:
            wanted = others if fresh else (usual, *others)
            stem = f"{wanted[0]}_" if "_" in wanted[0] else wanted[0]
            options = wanted, (f"{stem}{k}" for k in count(2))
            free = next(name for names in options for name in names if name not in self.taken)
            self._names[usual] = self.notation.names.get(usual, free)
            self.taken.add(self._names[usual])
        return self._names[usual]

    def rename(self, usual: str, name: str) -> None:
        self._names[usual] = self.name(name)

    def symbol(self, names: str, *dims: e.Dim, traits: Iterable[e.Trait] = ()) -> e.Symbol:
        """A symbol with the first free name among `names`, such as "v u z". Missing dims are 1."""
        rows, columns, *_ = *dims, 1, 1
        return e.Symbol(self.name(*names.split()), (rows, columns), frozenset(traits))

    # Words

    def section(self, heading: str) -> None:
        self.sections.append((self.words(heading), []))

    def say(self, english: str, *items: Item) -> None:
        self.sections[-1][1].append(self.prose(english, *items))

    def remark(self, english: str, *items: Item) -> None:
        self.sections[-1][1].append(Remark(self.prose(english, *items).parts))

    def declare(self, *declared: e.Symbol) -> None:
        """State the shapes and traits of some symbols."""
        self.sections[-1][1].append(self.declaration(declared))

    def notate(self, english: str, *items: Item) -> None:
        """Say something that only fixes notation."""
        self.sections[-1][1].append(Setting(self.prose(english, *items).parts))

    # Steps that are taken on trust

    def define(self, named: e.Named, reason: str = "definition") -> e.Named:
        self.record(Statement(named, "=", named.body), reason, Verdict.ASSUMED, role="definition")
        return named

    def assume(self, left: e.Expr, right: e.Expr, reason: str, relation: Relation = "=") -> None:
        role: Role = "update" if relation == "←" else "premise"
        self.record(Statement(left, relation, right), reason, Verdict.ASSUMED, role=role)

    def suppose(self, english: str, *items: Item) -> None:
        """A premise in words. The propositions in it stand from here on."""
        stated = [x for x in self._in_words("premise", english, items).parts if isinstance(x, Proposition)]
        self.givens += stated
        self.needs.update(dict.fromkeys(Prose((given,)) for given in stated))

    @contextmanager
    def case(self, *givens: Proposition) -> Iterator[None]:
        """Premises that stand for a few steps. The caller says what they are."""
        before, self.givens = self.givens, [*self.givens, *givens]
        yield
        self.givens = before

    @contextmanager
    def lemma(self) -> Iterator[None]:
        """Steps about symbols of their own, whose conditions are none on the results."""
        before, self.has_all_needs = self.has_all_needs, True
        yield
        self.has_all_needs = before

    def argue(self, english: str, *items: Item, role: Role = "unproved") -> None:
        """An argument in words, which the kernel cannot check."""
        self._in_words(role, english, items)

    def _in_words(self, role: Role, english: str, items: Sequence[Item]) -> Prose:
        prose = self.prose(english, *items)
        self.sections[-1][1].append(
            Step(prose, self.typesetter.text(prose), self.plain(prose), Verdict.ASSUMED, role=role)
        )
        return prose

    # Steps that are judged

    def chain(self, start: e.Expr) -> None:
        """Begin a chain start = … = …, which `then` and `bound` continue."""
        self._chain, self._skipped = (start, False), []

    def then(self, right: e.Expr, reason: str, minor: bool = False) -> e.Expr:
        """The next link in a chain of equalities. Brief derivations leave a minor one out."""
        left, begun = self._chain
        if minor and self.notation.detail == "brief":
            self._skipped.append(self.words(reason))
        elif self.typesetter.text(right) != self.typesetter.text(left):
            reasons = list(dict.fromkeys([*self._skipped, self.words(reason)]))
            while len(reasons) > 1 and len("; ".join(reasons)) > _LONGEST_REASON:
                del reasons[0]
            self._judged(Statement(left, "=", right), self.words("; ").join(reasons), begun)
        return right

    def put_in(self, given: Statement, right: e.Expr, reason: str) -> e.Expr:
        """The next link, where one premise is only substituted. This needs no search."""
        left, begun = self._chain
        changed = inside(rules.assume(given), lambda hole: substitute(left, {given.left: hole}))
        rest = self._accept(judge(changed.statement.right, right)).theorem
        if rest is None:
            return self.then(right, reason)
        self.record(joined(changed, rest), reason, continues=begun)
        return right

    def equal(self, left: e.Expr, right: e.Expr, reason: str) -> e.Expr:
        self.chain(left)
        return self.then(right, reason)

    def bound(self, relation: Relation, reason: str, right: e.Expr | None = None) -> None:
        """Continue the chain by comparing it with something, or with zero."""
        left, begun = self._chain
        right = right or (ZERO if left.is_scalar else e.Zero(left.shape))
        self._judged(Statement(left, relation, right), reason, begun)

    def claim(self, proposition: Proposition, reason: str) -> None:
        """A line that stands alone."""
        self._judged(proposition, reason)

    @property
    def premise(self) -> Theorem:
        """The latest line. One that was not proved becomes a hypothesis of what follows from it."""
        return self.latest if isinstance(self.latest, Theorem) else rules.assume(self.latest)

    def rearrange(
        self,
        left: e.Expr,
        right: e.Expr,
        reason: str,
        before: e.Expr | None = None,
        after: e.Expr | None = None,
    ) -> None:
        """The latest equation, multiplied by `before` and `after`, with terms moved across."""
        statement = Statement(left, "=", right)
        written = [x.text for _, items in self.sections for x in items if isinstance(x, Step)]
        text = self.typesetter.text(statement)
        if text != self.typesetter.text(self.premise.statement) or text not in written:
            self._follows(statement, lambda hole: e.Mul(tuple(filter(None, (before, hole, after)))), reason)

    def transpose(self, left: e.Expr) -> None:
        """The latest equation, whose right side is zero, transposed."""
        self._follows(Statement(left, "=", e.Zero(left.shape)), e.Transpose, "transpose both sides")

    def _follows(self, statement: Statement, change: Callable[[e.Expr], e.Expr], reason: str) -> None:
        changed = inside(self.premise, change)
        judgement = self._accept(judge(statement.difference, changed.statement.difference))
        if judgement.theorem:
            self.record(rules.restate(statement, changed, judgement.theorem), reason)
        else:  # a factor that cancels is gone from the result, which still needs it to be invertible
            self.rest_on([], changed.conditions)
            self.record(statement, reason, judgement.verdict)

    def root(self, unknown: e.Symbol, named: e.Named, reason: str) -> None:
        """A value of the unknown at which the latest equation holds.

        Unless the equation is proved to force that value, the value is a definition, which is then checked.
        """
        premise = self.premise
        holds = premise.statement.changed(lambda side: substitute(side, {unknown: named}))
        self._accept(decide(holds, self.givens))
        forced = Statement(e.Named(named.name, unknown), "=", named.body)
        if (found := search(forced, [premise.conclusion, *self.givens])) and found.theorem:
            self.record(rules.discharge(found.theorem, premise), reason)
        else:
            self.define(named, reason)
            self._judged(holds, "the equation holds there")

    def _givens_for(self, claim: Proposition) -> list[Proposition]:
        """The givens to judge under. An identity gets none, since a point that meets them is slow to find."""
        if self.givens and isinstance(claim, Statement) and claim.relation == "=":
            with suppress(Rejected):
                rules.combine(claim)
                return []
        return self.givens

    def _judged(self, statement: Proposition, reason: str, continues: bool = False) -> None:
        judgement = self._accept(decide(statement, self._givens_for(statement)))
        self.record(judgement.theorem or statement, reason, judgement.verdict, continues)

    @staticmethod
    def _accept(judgement: Judgement) -> Judgement:
        if judgement.verdict == Verdict.WRONG:
            raise WrongStep(
                f"a derived step is wrong, which is a bug: {judgement.detail}: {judgement.counterexample}"
            )
        if judgement.too_large:
            raise TooLarge(
                "the objective is too large to check once it is multiplied out; derive its terms one by one"
            )
        if judgement.verdict == Verdict.UNREAD:
            raise DerivationError(
                "the objective or its derivative was undefined at every point tried: look for a singular"
                " matrix, a zero divisor or the logarithm of a negative number, and declare what is positive"
                " or positive definite"
            )
        return judgement

    def stated(self, needs: Iterable[Condition]) -> list[Prose]:
        """The conditions in words. One that was stated before, or in a stronger form, keeps that wording."""
        from derivations.algebra.sums import products_as_norms  # it loads SymPy

        found = []
        for need in needs:
            subject = products_as_norms(unfold(need.expr))
            if need.kind == "not zero" and isinstance(subject, e.Pow):
                subject = subject.base
            implied = need.kind in ("not zero", "no zero entry", "not negative")
            stronger = self._spellings.get(("positive", subject)) if implied else None
            found.append(self.condition(stronger or self._spellings.setdefault((need.kind, subject), need)))
        return found

    def _used(self, propositions: Sequence[Proposition], needs: Iterable[Condition]) -> list[Prose]:
        exprs = [expr for proposition in propositions for expr in proposition.expressions]
        own = [x for x in symbols(*exprs) if "nonzero" not in x.traits and x not in self.auxiliary]
        traits = [trait for x in own for trait in self._traits(x)]
        return traits + self.stated(need for need in needs if not isinstance(need.expr, e.Derivative))

    def rest_on(self, propositions: Sequence[Proposition], needs: Iterable[Condition]) -> None:
        self.needs.update(dict.fromkeys(self._used(propositions, needs)))

    def record(
        self,
        line: Theorem | Proposition,
        reason: str,
        verdict: Verdict = Verdict.PROVED,
        continues: bool = False,
        role: Role = "premise",
    ) -> None:
        """Write a step. It is proved if, and only if, it is a theorem."""
        theorem = line if isinstance(line, Theorem) else None
        claim = line.conclusion if isinstance(line, Theorem) else line
        used = self._used(
            [claim], [*conditions(*claim.expressions), *(theorem.conditions if theorem else ())]
        )
        # An update rule is advice, and no result rests on it.
        if not self.has_all_needs and not (isinstance(claim, Statement) and claim.relation == "←"):
            self.needs.update(dict.fromkeys(used))
        if theorem:
            used += [Prose((given,)) for given in theorem.givens if given in self.givens]
        assumptions = tuple(dict.fromkeys(map(self.plain, used)))
        text = self.typesetter.text(claim)
        self.sections[-1][1].append(
            Step(claim, text, self.words(reason), verdict, assumptions, continues, theorem, role)
        )
        if isinstance(claim, Statement):
            self._chain, self._skipped, self.latest = (claim.right, True), [], theorem or claim

    @property
    def assumptions(self) -> list[str]:
        return [self.plain(need) for need in dict.fromkeys([*self.needs, *self.unwritten_needs])]

    def _with_layout(self, sections: list[Section]) -> list[Section]:
        """Some authors write a gradient as a row, so a document that has one says how it is laid out."""
        claims = (x.claim for section in sections for x in section.items if isinstance(x, Step))
        sides = (side for claim in claims if isinstance(claim, Proposition) for side in claim.expressions)
        if not any(isinstance(x, e.Derivative) and not x.variable.is_scalar for x in walk(*sides)):
            return sections
        first, *rest = sections
        settings = list(takewhile(lambda item: isinstance(item, Setting), first.items))
        layout = Setting(self.prose("A gradient has the shape of its variable.").parts)
        return [Section(first.heading, (*settings, layout, *first.items[len(settings) :])), *rest]

    def document(self, with_closing: bool = True) -> Document:
        sections = self._with_layout([Section(name, tuple(items)) for name, items in self.sections if items])
        if not with_closing:
            return Document(self.title, tuple(sections), self.notation)
        steps = Document(self.title, tuple(sections), self.notation).steps
        kinds: list[str] = [step.role if step.verdict == Verdict.ASSUMED else step.verdict for step in steps]
        counts = [
            self.prose(wording, str(number))
            for wording, own in _TALLY.items()
            if (number := sum(map(kinds.count, own)))
        ]
        closing = [self.prose("The results hold where {0}.", self.gathered(self.needs))] if self.needs else []
        closing.append(self.prose("Steps: {0}.", self.listed(counts or ["0"])))
        last = Section(self.words("What this rests on"), tuple(closing))
        return Document(self.title, tuple(sections), self.notation, last)
