"""Putting a claim to the kernel, first as it stands and then with more and more of what is known."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from derivations.algebra.deciding import Judgement, Verdict, decide_trial
from derivations.checking import statements
from derivations.checking.facts import Fact
from derivations.checking.points import look, sure_to_matter, tried
from derivations.effort import at_most, is_spent
from derivations.errors import DerivationError, TooLarge
from derivations.kernel.refutation import Case
from derivations.reading.latex.choices import Answers, Choices
from derivations.reading.latex.definitions import Context, Definition
from derivations.reading.latex.readings import Clash, Group, Reading, read, read_as, usage_of
from derivations.reading.latex.scopes import Depth
from derivations.reading.latex.syntax import Node
from derivations.terms import nodes as e
from derivations.terms.propositions import Gaussian, Independent, Proposition, Statement, moments
from derivations.terms.traversal import symbols

_ROUNDS = 4  # of putting in a few definitions, before all are put in
_LAYOUTS = 6
_GATHERING = 200_000  # operations
_WEAKNESS = Verdict.PROVED, Verdict.TESTED, Verdict.UNREAD, Verdict.WRONG


@dataclass(frozen=True)
class Claim:
    """Two sides as written, what is claimed of them, and what may be used to show it."""

    left: Node
    right: Node
    meaning: statements.Meaning = statements.equal
    variables: tuple[Node, ...] = ()
    givens: tuple[Fact, ...] = ()
    depth: Depth = field(default=Depth(frozenset()))

    @property
    def groups(self) -> list[Group]:
        return [
            (self.left, self.right),
            *(fact.trees for fact in self.givens),
            *((x,) for x in self.variables),
        ]

    @property
    def trees(self) -> list[Node]:
        return [tree for group in self.groups for tree in group]

    def opening(self, definitions: Collection[Definition] | None) -> Claim:
        """The same claim with these definitions put in, or with None, all."""
        return replace(self, depth=replace(self.depth, opened=definitions))


class OneSided(NamedTuple):
    """The symbols that a step drops or brings in. For a deduction, the step is from its premises."""

    lost: list[e.Symbol]
    gained: list[e.Symbol]


@dataclass(eq=False)
class Trial:
    """A claim under one reading, as statements and givens for the kernel."""

    claim: Claim
    reading: Reading

    def __post_init__(self) -> None:
        claim, groups = self.claim, self.reading.groups
        count = len(claim.givens)
        self.left, self.right = groups[0]
        self.statements = claim.meaning(self.left, self.right, [x for (x,) in groups[1 + count :]])
        pairs = zip(groups[1:], claim.givens, strict=False)
        # A hypothesis says nothing once a later value makes its sides the same: β ≠ 0, and then β = 0.
        kept = ((parts, fact) for parts, fact in pairs if fact.relation == "~" or parts[0] != parts[1])
        self.sources = {statements.as_given(parts, fact.relation): fact for parts, fact in kept}
        normals = [given for given in self.sources if isinstance(given, Gaussian)]
        further: list[Proposition] = [statements.of_property(*pair) for pair in self.reading.properties]
        if len(normals) > 1 and self.reading.notes.are_independent:
            further.append(Independent(tuple(normal.value for normal in normals)))
        if not self.reading.notes.are_independent:  # with no joint law, the others give only their moments
            for normal in normals[1:]:
                self.sources |= dict.fromkeys(moments(normal), self.sources.pop(normal))
        self.givens: tuple[Proposition, ...] = (*self.sources, *further)

    @cached_property
    def failure(self) -> Case | None:
        """A general point at which it is false."""
        cases = (look(statement, self.givens) for statement in self.statements)
        return next((case for case in cases if case and case.holds is False), None)

    @cached_property
    def judgement(self) -> Judgement:
        return max(map(self._decided, self.statements), key=lambda one: _WEAKNESS.index(one.verdict))

    def _decided(self, statement: Statement) -> Judgement:
        try:
            return decide_trial(tried(statement, self.givens))
        except DerivationError as error:
            return Judgement(Verdict.UNREAD, str(error), too_large=isinstance(error, TooLarge))

    @property
    def holds(self) -> bool:
        return not self.failure and self.judgement.holds

    @property
    def fails(self) -> bool:
        return bool(self.failure) or self.judgement.verdict is Verdict.WRONG

    @property
    def is_lopsided(self) -> bool:
        """Whether it plainly fails, as one side moves with a name that has still to be put in."""
        if self.givens or self.claim.meaning is not statements.equal:
            return False
        alone = {str(one.head.name) for one in self.reading.closed[0] ^ self.reading.closed[1]}
        return any(x.name in alone for x in sure_to_matter(self.left - self.right))

    @property
    def one_sided(self) -> OneSided:
        known, claimed = symbols(self.left), symbols(self.right)
        given = symbols(*(x for source in self.sources for x in source.expressions))
        premises = self.claim.givens
        if self.is_deduction and premises and (premises[0].unknowns or premises[0].origin != "supposed"):
            known, claimed = given, known + claimed
        elif self.sources:
            lost = [x for x in known if x not in claimed + given]
            return OneSided(lost, [x for x in claimed if x not in known + given])
        gained = dict.fromkeys(x for x in claimed if x not in known and x.name != "const")
        return OneSided([x for x in known if x not in claimed], list(gained))

    @property
    def is_deduction(self) -> bool:
        return self.claim.depth.is_deduction

    @property
    def uses(self) -> list[int]:
        """Where the hypotheses that it rests on stand."""
        theorem, notes = self.judgement.theorem, self.reading.notes
        facts = list(self.sources.values())
        if theorem and len(self.statements) == 1:  # the theorem tells which it needed
            facts = [fact for given, fact in self.sources.items() if given in theorem.givens]
        places = (
            {x.at for x in facts} | {x.at for x in notes.definitions} | {x.at for x in notes.declarations}
        )
        return sorted(at for at in places if at >= 0)


@dataclass
class Evidence:
    claim: Claim
    proof: Trial | None = None
    failures: list[Trial] = field(default_factory=list)  # the last has the most put in
    by_convention: list[Trial] = field(default_factory=list)  # the same, with standard names put in too
    clashes: list[tuple[Claim, Clash]] = field(default_factory=list)
    obstacle: str = ""  # what kept something that is known from being put in

    @property
    def last_failure(self) -> Trial | None:
        return self.failures[-1] if self.failures else None


def trial_as(claim: Claim, context: Context, answers: Answers) -> Trial | None:
    """The claim with these answers to the questions of shape, if it can be read so."""
    groups = claim.groups
    try:
        step = usage_of(groups, context, claim.depth)
        return Trial(claim, read_as(groups, context, claim.depth, step, Choices(answers)))
    except DerivationError:
        return None


def _other_layouts(trial: Trial, context: Context) -> Iterator[Trial]:
    """How far log or Σ reaches without brackets, and which way round a Jacobian is, authors leave open."""
    for answers in trial.reading.layouts[:_LAYOUTS]:
        if (other := trial_as(trial.claim, context, answers)) and other.statements != trial.statements:
            yield other


def _next_to_open(reading: Reading) -> frozenset[Definition]:
    """The definitions to put in next: abbreviations before values, and first those on one side alone."""
    left, right, *others = reading.closed
    groups = left ^ right, frozenset[Definition]().union(left, right, *others)
    meanings = (frozenset(one for one in group if not one.is_value) for group in groups)
    return next(filter(None, (*meanings, *groups)), frozenset())


def _open_definitions(evidence: Evidence, claim: Claim, context: Context) -> int:
    """Put in more definitions until the claim holds. Returns the most forms that one of them has."""
    forms = 1
    for round_ in range(_ROUNDS + 2):
        opened = claim.depth.opened
        try:
            trial = Trial(claim, read(claim.groups, context, claim.depth))
        except DerivationError as error:
            is_clash = isinstance(error, Clash)
            if isinstance(error, Clash):
                evidence.clashes.append((claim, error.with_traceback(None)))
            context = claim.depth.view(context)
            bodies = context.closure(claim.trees, values=True)
            forms = max([forms, *(len(one.forms) for body in bodies for one in context.used_by(body))])
            if is_clash and opened is not None and not opened and len(bodies) > 2:
                claim = claim.opening(None)  # the shapes may fit with all definitions put in
                continue
            if evidence.failures or not is_clash:
                evidence.obstacle = evidence.obstacle or str(error)
            return forms
        forms = max([forms, *(len(one.forms) for one in trial.reading.notes.definitions)])
        more = _next_to_open(trial.reading)
        is_lopsided = bool(more) and trial.is_lopsided
        if not is_lopsided:
            candidates = chain([trial], _other_layouts(trial, context) if trial.failure else ())
            if proof := next((one for one in candidates if one.holds), None):
                evidence.proof = proof
                return forms
        if is_lopsided or trial.fails:
            evidence.failures.append(trial)
        elif not more or trial.judgement.too_large:
            evidence.obstacle = trial.judgement.detail
            return forms
        if not more or opened is None:
            return forms
        claim = claim.opening({*opened, *more} if round_ < _ROUNDS else None)
    return forms


def gather(claim: Claim, context: Context, facts: Sequence[Fact] = ()) -> Evidence:
    """The first theorem found, or how the claim fails with the definitions and `facts` put in."""
    with at_most(_GATHERING):
        evidence = _gather(claim, context, facts)
        if evidence.proof or not _has_standard_names(claim, context):
            return evidence
        usual = _gather(replace(claim, depth=replace(claim.depth, is_conventional=True)), context, facts)
        evidence.proof = usual.proof
        evidence.by_convention = usual.failures[-1:]
        return evidence


def _has_standard_names(claim: Claim, context: Context) -> bool:
    trees = context.closure(claim.trees, values=True)
    meanings = (context.by_convention().meaning_of(node) for tree in trees for node in tree.mentions)
    return any(one and one.convention for one in meanings)


def _gather(claim: Claim, context: Context, facts: Sequence[Fact]) -> Evidence:
    """Try the first form of each definition, then the other forms, and then the facts."""
    evidence = Evidence(claim)
    forms = _open_definitions(evidence, claim, context)
    for form in range(1, forms):
        if evidence.proof:
            break
        other = Evidence(claim)
        _open_definitions(other, replace(claim, depth=replace(claim.depth, form=form)), context)
        evidence.obstacle = evidence.obstacle or ("the step is too large" if is_spent() else "")
        if other.proof or (other.failures and not evidence.failures):
            evidence = other
        elif other.failures:
            evidence.failures[:0] = other.failures[-1:]
    if evidence.proof or not facts or not evidence.failures:
        return evidence
    last, checked = evidence.failures[-1].claim, [fact for fact in facts if fact.origin != "unread"]
    if 0 < len(checked) < len(facts):
        _suppose(evidence, last, checked, context)
    if not evidence.proof:
        _suppose(evidence, last, facts, context)
    return evidence


def _suppose(evidence: Evidence, last: Claim, facts: Sequence[Fact], context: Context) -> None:
    """Try the claim with as many of these facts as can be read beside it."""

    def given(some: Sequence[Fact], opened: Collection[Definition] | None = None) -> Trial | None:
        fuller = replace(last, givens=(*last.givens, *some), depth=replace(last.depth, opened=opened))
        try:
            return Trial(fuller, read(fuller.groups, context, fuller.depth))
        except DerivationError:
            evidence.obstacle = evidence.obstacle or "a hypothesis about these symbols could not be used here"
            return None

    trial, usable = given(facts), list[Fact]()
    if not trial and len(facts) > 1:
        for fact in facts:
            if fuller := given([*usable, fact]):
                trial, usable = fuller, [*usable, fact]
    if not trial:
        return
    # With its names left as they are, a claim that holds is smaller, and so more often proved.
    is_opened = not trial.failure and trial.reading.notes.definitions and not last.depth.is_deduction
    plain = (
        given(usable or facts, frozenset()) if is_opened and not any(x.is_of_moments for x in facts) else None
    )
    if proof := next((one for one in (plain, trial) if one and one.holds), None):
        evidence.proof = proof
    elif trial.fails:
        evidence.failures.append(trial)
    else:
        evidence.obstacle = trial.judgement.detail
