"""Following a document's argument: each relation gets its role, and what it establishes is kept."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

from derivations.algebra.deciding import Verdict
from derivations.checking import roles, statements
from derivations.checking.announcements import Announcements
from derivations.checking.cases import excuse_for
from derivations.checking.claims import RELATIONS
from derivations.checking.distributions import has_law, law_of, same_law
from derivations.checking.evidence import Claim, Trial, gather
from derivations.checking.facts import Fact, has_moment
from derivations.checking.namings import Namings
from derivations.checking.policy import Finding, Role, Standing, assumed, confirmed, unread
from derivations.checking.record import Record, Thread
from derivations.effort import at_most
from derivations.errors import TooLarge
from derivations.reading.latex import usage as u
from derivations.reading.latex.declarations import SIGN_TRAITS
from derivations.reading.latex.definitions import Context
from derivations.reading.latex.prose import Offer
from derivations.reading.latex.statements import EQUALS, Chain, Side
from derivations.reading.latex.syntax import ZERO, Name, Node
from derivations.reading.latex.worded import worded_hypotheses
from derivations.terms.traversal import symbols

_MARKED = r"\[(?:premise|definition|前提|定义)\]"
_STEP = 700_000  # operations
_FAULTS: tuple[type[Exception], ...] = (
    Exception,
)  # one costs its step, and not the report. Tests allow none


class Argument:
    def __init__(self, context: Context, chains: Sequence[Chain], line: Callable[[int], str]) -> None:
        record = Record(context, chains, line)
        self.record, self.context, self.prose = record, record.context, record.prose
        self.facts, self.claims, self.findings = record.facts, record.claims, record.findings
        self.chains, self.namings = chains, Namings(record)
        self.announcements = Announcements(record)
        self.threads: dict[bool, Thread] = {}  # the last displayed chain, and the last of all
        self.starting_points = {  # the equations with no word before them, and "so" after
            first
            for first, second in pairwise(chains)
            if not self.prose.lead(first.formula) and self.prose.is_inference(first.formula, second.formula)
        }

    def follow(self) -> dict[Side, Finding]:
        worded = deque(worded_hypotheses(self.prose, self.chains))
        for position, chain in enumerate(self.chains):
            self.context.move_to(chain.formula.start)
            while worded and self.prose.reach(worded[0].at)[0] <= chain.formula.start:
                self.record.suppose(worded.popleft())
            if chain.formula.display and not chain.aside:
                for later in self.explanations(self.chains, position):
                    self.take_ahead(later)
            self.chain(chain)
        return self.findings

    def explanations(self, chains: Sequence[Chain], position: int) -> Iterator[Chain]:
        """The remarks beside a display, and the "where r = y − Xθ" after it."""
        formula = chains[position].formula
        for later in chains[position + 1 : position + 12]:
            is_where = self.prose.explained(later.formula.start) is formula
            is_remark = later.aside or self.prose.explains(later.lead)
            if len(later.sides) > 1 and (is_where or (later.formula is formula and is_remark)):
                yield later

    def take_ahead(self, chain: Chain) -> None:
        left, side = chain.sides[0].tree, chain.sides[1]
        if not left or not side.tree or side.sign not in ("=", ":=") or side in self.namings.ahead:
            return
        subject = roles.subject_of(left)
        if subject and not self.facts.is_unknown(subject) and subject.name not in side.tree.names:
            old = self.context.meaning_of(subject)
            if not old or not self.context.is_in_scope(old.at):
                self.record.define(subject, [roles.body_for(left, side.tree)], chain)
                self.namings.ahead.add(side)
            if (value := chain.after(1)) and side.tree.kind == "name" and not value.names:  # a = b = 1
                self.record.define(side.tree, [value], chain)
        elif not subject and "derivative" not in left.kinds:
            at = chain.formula.start
            self.facts.add(Fact((left, side.tree), "=", at, "supposed", until=at))

    def chain(self, chain: Chain) -> None:
        head, display = chain.sides[0].tree, chain.formula.display
        goes_on = (
            chain.continues and not chain.aside and (display or not self.prose.has_subject(chain.formula))
        )
        thread = (self.threads.get(display) or self.threads.get(False)) if goes_on else None
        thread = thread or Thread(head, [head] if head else [], first=head)
        if not chain.aside and (display or len(chain.sides) > 1):
            self.threads[display] = self.threads[False] = thread
        if head and len(chain.sides) == 1:
            is_bare = head.kinds & {"sum", "norm", "transpose"} and (
                display or self.prose.mentions(r"m(?:in|ax)imi", chain.formula.start)
            )
            if head.core.kind == "optimum" or is_bare:
                self.record.add_objective(head, (), head.at)
        for position, side in enumerate(chain.sides[1:], 1):
            try:
                if side.sign == r"\sim" or (side.sign == "=" and thread.law and law_of(side.tree)):
                    with at_most(_STEP):
                        self.distribution(thread, chain, side)
                elif side.sign in EQUALS and side.tokens:
                    with at_most(_STEP):
                        finding = self.equality(thread, chain, position)
                    is_first_wrong = finding.verdict is Verdict.WRONG and not thread.links
                    if is_first_wrong and (excuse := excuse_for(chain, self.chains, self.record)):
                        finding = excuse
                        thread.forget_grounds()
                    if (
                        finding.verdict is Verdict.UNREAD
                        and side.tree
                        and self.prose.has(_MARKED, side.remark)
                    ):
                        finding = assumed("the text marks it as a definition or a premise")
                    self.findings[side] = finding
                    self.record.advance(thread, chain, side, finding)
                else:
                    with at_most(_STEP):
                        self.comparison(thread, chain, position)
                self.announcements.follow(thread, chain, side)
            except (TooLarge, RecursionError):
                self.findings[side] = unread(
                    "the step is too large or nested too deeply", "a limit was reached"
                )
                self.announcements.follow(thread, chain, side)
            except _FAULTS as fault:
                message = f"the checker failed here, with {type(fault).__name__}"
                self.findings[side] = unread(message, "a fault of the checker", "please report this step")
                thread.start_anew(side)
        if len(chain.sides) > 1:
            self.record.seen |= {
                str(name)
                for side in chain.sides
                if side.tree and side.sign != r"\in"
                for name in side.tree.names
            }
        if thread.links and all(side.sign in EQUALS for side in chain.sides[1:]):
            self.record.remember(thread, chain)

    def comparison(self, thread: Thread, chain: Chain, position: int) -> None:
        side, left, at = chain.sides[position], next(iter(thread.rows), None), chain.formula.start
        right, sign = side.tree, side.sign
        if left and right and sign in RELATIONS:
            is_bound = not thread.links and any(
                tree.core.kind in ("name", "number") for tree in (left, right)
            )
            is_range = is_bound and all(
                tree.core.kind in ("name", "number") or not tree.names for tree in (left, right)
            )
            offer = self.record.offer(chain)
            is_claimed = chain.formula.display or (offer is Offer.ASSERTED and not is_bound)
            if is_range or (not thread.links and offer in (Offer.SUPPOSED, Offer.STATED)):
                is_trait = sign in SIGN_TRAITS and right.is_zero and left.kind == "name"
                indices = self.context.indices
                is_of_index = bool((left.names | right.names) & set(map(Name, indices)))
                is_for_some = (
                    sign == r"\ne" and len((left.free_marks | right.free_marks) & indices) > 1
                )  # μᵢ ≠ μⱼ
                if not (is_trait or is_of_index or is_for_some):
                    self.facts.add(
                        Fact((left, right), RELATIONS[sign], at, "supposed", until=self.prose.reach(at)[1])
                    )
            elif sign != r"\ne" and (thread.links or (is_claimed and not chain.aside)):
                self.findings[side] = self.claims.inequality(
                    left, right, sign, Standing(Role.LINK if thread.links else Role.EQUATION)
                )
        elif left and right and sign == r"\propto":
            subject = None if thread.links else roles.subject_of(left)
            if not (subject and not self.context.meaning_of(subject)):
                self.findings[side] = self.claims.proportion(left, right, thread.head)
            if thread.subject or subject:
                self.record.add_objective(right, (), right.at)
        thread.start_anew(side)

    def distribution(self, thread: Thread, chain: Chain, side: Side) -> None:
        """It is a hypothesis of a symbol that has none yet, and a claim of what is made of such symbols."""
        value, law, finding = next(iter(thread.rows), None), law_of(side.tree), None
        standing = Standing(Role.LINK, is_left_checked=True)
        is_supposed = self.record.offer(chain) is Offer.SUPPOSED or chain in self.record.antecedents
        if law and thread.law:
            finding = same_law(self.claims, thread.law, law, standing)
        elif law and value and not is_supposed and self.context.is_made_of_random(value):
            finding = has_law(self.claims, value, law, replace(standing, role=Role.IDENTITY))
        if not (thread.law or (finding and finding.holds)):
            self.record.distribution(thread.head if thread.subject else value, law, chain)
        if finding:
            self.findings[side] = finding
        thread.law = finding.edit.tree() if finding and finding.edit else law
        thread.start_anew(side)

    def equality(self, thread: Thread, chain: Chain, position: int) -> Finding:
        side, before = chain.sides[position], chain.sides[position - 1]
        left, right = next(iter(thread.rows), None), side.tree
        subject = None if thread.links else roles.subject_of(left)
        if subject and left and right and self.is_factor(left):
            subject = None
        if right is None:
            if not subject:
                return unread(str(side.parsed))
            self.record.define(subject, [], chain)
            thread.subject = subject
            if roles.is_listing(side):
                return assumed(f"a definition of {subject.name}, which later steps cannot use")
            return unread(f"in the definition of {subject.name}, {side.parsed}")
        if not thread.links and [token.kind for token in before.tokens] in ([], ["text"]):
            return assumed("a definition")
        if left is None:
            return unread(
                "the side before it was not read"
                + (f": {before.parsed}" if before.tokens and not before.tree else "")
            )
        if subject:
            finding = self.namings.naming(thread, subject, left, right, chain, side)
            return finding or self.equation(thread, left, right, chain)
        if thread.is_slope and right.is_zero and self.may_vanish(thread, left):
            return assumed("the derivative is set to zero")
        if thread.links and left and self.is_unexplained_function(left, right):
            self.record.define(roles.subject_of(left) or left, [roles.body_for(left, right)], chain)
            return assumed("it gives a name its meaning")
        if (
            thread.links
            and left.kind == "name"
            and not right.names
            and not thread.is_checked
            and self.record.offer(chain) in (Offer.SUPPOSED, Offer.STATED)
        ):
            self.record.define(left, [right], chain)
            return assumed(f"a value of {left.name}")
        if self.names_it(thread, left, right, side):
            self.record.define(right.core, [left], chain)
            return assumed(f"a definition of {right.core.name}")
        if thread.links or thread.is_slope or "optimum" in left.kinds | right.kinds:
            return self.link(thread, chain, position)
        return self.equation(thread, left, right, chain)

    def is_unexplained_function(self, left: Node, right: Node) -> bool:
        """As p is in `L(θ) = p(y | θ) = …`."""
        subject = roles.subject_of(left)
        if subject and right.core.kind in ("matrix", "stack"):
            return not self.context.meaning_of(subject)
        is_new = (
            subject
            and subject.kind == "call"
            and u.is_function_name(subject.name)
            and not self.context.meaning_of(subject)
        )
        return bool(is_new and subject and right.names and not self.record.is_in(subject, right))

    def is_factor(self, head: Node) -> bool:
        """Whether X(θ) on the left is a product."""
        return head.kind == "apply" and self.context.shape(head.name) is not None and head.name.is_capital

    def may_vanish(self, thread: Thread, left: Node) -> bool:
        """Whether `= 0` after a derivative is a condition, and no claim that it is zero everywhere."""
        slopes = [node for node in (thread.head or left).nodes if node.kind == "derivative"]
        since = self.prose.sentence(self.context.at)[0] - 1
        if any(x.text == "2" or any(self.facts.is_freed(v, since) for v in x.variables) for x in slopes):
            return False  # a Hessian, or "for all x"
        return not (thread.links and self.claims.evidence(left, ZERO, False).proof and left.names)

    def names_it(self, thread: Thread, left: Node, right: Node, side: Side) -> bool:
        """Whether a new name stands alone on the right."""
        subject = roles.subject_of(right)
        if (
            not subject
            or subject is not right.core
            or self.context.meaning_of(subject)
            or self.context.shape(subject.name)
        ):
            return False
        letter = subject.name.letter
        is_size = letter in (*"nNmpdk", "pi", "e") and not subject.name.marks and subject.kind == "name"
        is_old = (
            str(subject.name) in self.record.seen
            or subject.name.accent == "bar"
            or (has_moment([left]) and letter in u.COEFFICIENTS)
        )
        is_inside = any(
            name.letter.lower() == letter.lower()
            for tree in self.context.closure([left, thread.head or left], True)
            for name in tree.names
        )
        return side.sign == "=:" or not (
            is_size or is_old or is_inside or letter in u.DATA or (thread.is_slope and not thread.links)
        )

    def is_bridged(self, left: Node, after: Node | None, head: Node | None = None) -> bool:
        """Whether the next row is again equal to the row before."""
        return bool(
            after
            and not (after.is_zero or after.has_constant)
            and self.claims.evidence(left, after, False, head).proof
        )

    def link(self, thread: Thread, chain: Chain, position: int) -> Finding:
        left, *slips = thread.rows
        right, after = chain.sides[position].tree, chain.after(position)
        assert right
        head = thread.head
        is_function = thread.is_slope or bool(thread.subject and thread.subject.kind == "call")
        at_solution = not is_function or any(name.is_estimate for name in right.names | left.names)
        for slip in slips:
            if proof := self.claims.evidence(slip, right, False, head).proof:
                return confirmed(proof, "it equals the row before")

        if thread.is_slope and after and after.is_zero and not _has_number_in_front(right):
            evidence = gather(Claim(left, right, statements.multiple), self.context)
            if evidence.proof and not self.claims.evidence(left, right, False).proof:
                return confirmed(evidence.proof, "it is a multiple of the derivative, which is set to zero")
        is_zero = bool(thread.first and thread.first.is_zero)  # 0 = 2x − 2y = x − y
        proof = gather(Claim(left, right, statements.multiple), self.context).proof if is_zero else None
        if proof:
            return confirmed(proof, "it is a multiple of the row before, which is zero")
        standing = Standing(
            Role.LINK,
            thread.is_checked or bool(thread.links and thread.subject and thread.links > 1),
            has_loose_end=chain.sides[position].has_note or is_zero,
            is_supposed=not chain.formula.display and self.record.offer(chain) is Offer.SUPPOSED,
            is_bridged=partial(self.is_bridged, left, after, head),
        )
        finding = self.claims.equality(left, right, standing, at_solution, head)
        if (
            finding.verdict is Verdict.UNREAD
            and head
            and thread.links
            and head is not left
            and not thread.subject
        ) and (
            head.core.kind != "optimum"
            and not thread.is_checked
            and (proof := self.claims.evidence(head, right, False).proof)
        ):
            return confirmed(proof, "it equals the head of the chain")
        return finding

    def equation(self, thread: Thread, left: Node, right: Node, chain: Chain) -> Finding:
        """The first `=` of a chain whose head is no name."""
        offer = self.record.offer(chain)
        if offer is Offer.SUPPOSED and chain.formula.display and len(chain.sides) > 3:
            offer = Offer.MENTIONED  # nobody supposes a calculation
        if (
            offer is not Offer.SUPPOSED
            and chain in self.starting_points
            and self.record.unknowns([left, right])
        ):
            offer = Offer.STATED
        evidence = self.claims.evidence(left, right, False)
        if evidence.proof:
            return self.claims.judged(evidence, Standing(Role.IDENTITY))
        thread.is_identity = False
        if offer is Offer.SUPPOSED:
            return assumed("a hypothesis")
        deduced = None if has_moment([left, right]) else self.record.consequence(left, right, chain)
        if deduced and deduced[0].verdict is not Verdict.UNREAD:
            thread.premise = deduced[1]
            return deduced[0]
        if not deduced and any(name.is_estimate for name in left.names | right.names):
            evidence = self.claims.evidence(left, right, True)  # an estimate meets its equations
        elif not deduced and self.facts.is_constrained([left, right]):
            constrained = self.claims.evidence(left, right, True)
            evidence = constrained if constrained.proof else evidence
        is_alone = not deduced and not chain.implied and offer is Offer.ASSERTED
        is_defined = any(trial.reading.notes.definitions for trial in evidence.failures[-1:])
        role = (
            Role.IDENTITY
            if is_alone or (is_defined and not deduced and offer is not Offer.STATED)
            else Role.EQUATION
        )
        is_bridged = partial(self.is_bridged, left, chain.after(1))
        finding = self.claims.judged(evidence, Standing(role, is_bridged=is_bridged))
        is_free = not any(
            not one.is_value for t in evidence.failures[-1:] for one in t.reading.notes.definitions
        )
        is_condition = offer is Offer.STATED and not any(map(_is_scalar_identity, evidence.failures[-1:]))
        is_noise = (
            left.core.kind == "call"
            and {name.letter for name in left.core.children[0].names} == {"epsilon"}
            and has_moment([left])
        )
        is_noise &= not any(fact.is_of_moments for fact in self.facts.in_force())
        if finding.verdict is Verdict.UNREAD and (
            (is_condition and (is_free or self.has_unknown(left, right, evidence.failures[-1:]))) or is_noise
        ):
            return assumed("a condition that the text states")
        thread.is_identity = finding.verdict is Verdict.WRONG
        return deduced[0] if deduced and finding.verdict is Verdict.UNREAD else finding

    def has_unknown(self, left: Node, right: Node, failures: Sequence[Trial]) -> bool:
        """Whether something is left to solve for, once the definitions are put in."""
        unknowns = {name.rstrip("0123456789") for name in self.record.unknowns([left, right])}
        free = {x.name.partition("_")[0] for trial in failures for x in symbols(trial.left, trial.right)}
        return bool(unknowns & free if failures else unknowns)


def _is_scalar_identity(trial: Trial) -> bool:
    """Whether it has the look of a law of algebra, which no "since" or "using" turns into a hypothesis."""
    is_plain = trial.left.is_scalar and not any(x.traits for x in symbols(trial.left, trial.right))
    return is_plain and set(symbols(trial.left)) == set(symbols(trial.right))


def _has_number_in_front(tree: Node) -> bool:
    """In `gradient = … = 0` the middle may be divided through, but a number in front of it must be right."""
    terms = list(tree.terms())
    first = next(u.factors(terms[0].children[0]))
    is_number = first.kind in ("number", "fraction") and "number" in first.kinds
    return len(terms) == 1 and (is_number or terms[0].text == "-")
