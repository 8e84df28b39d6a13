"""Walking through a document's chains of relations, in order.

Each step goes to `equalities` or `relations` for its finding, and `record` keeps what it establishes.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

from derivations.algebra.deciding import Verdict
from derivations.checking import patterns, relations
from derivations.checking.announcements import Announcements
from derivations.checking.cases import excuse_for
from derivations.checking.distributions import law_of
from derivations.checking.equalities import Equalities
from derivations.checking.facts import Fact
from derivations.checking.policy import Finding, assumed, unread
from derivations.checking.record import Record
from derivations.checking.threads import Thread
from derivations.effort import at_most
from derivations.errors import TooLarge
from derivations.reading.latex.definitions import Context
from derivations.reading.latex.statements import EQUALS, Chain, Side
from derivations.reading.latex.worded import worded_hypotheses

_STEP_WORK = 700_000  # operations
_LOOK_AHEAD = 12  # chains, the display's own among them
# A fault of the checker costs one step, and not the report. The tests allow none.
_FAULTS: tuple[type[Exception], ...] = (Exception,)


class Argument:
    def __init__(self, context: Context, chains: Sequence[Chain], line: Callable[[int], str]) -> None:
        self.context, self.prose, self.chains = context, context.prose, chains
        self.record = Record(context, chains, line)
        self.findings = self.record.findings
        self.equalities = Equalities(self.record, chains)
        self.announcements = Announcements(self.record)
        self.last_thread: Thread | None = None
        self.last_displayed_thread: Thread | None = None

    def follow(self) -> dict[Side, Finding]:
        """A finding for each step, by the side that the step leads to."""
        worded = deque(worded_hypotheses(self.prose, self.chains))
        for position, chain in enumerate(self.chains):
            self.context.move_to(chain.formula.start)
            while worded and self.prose.reach(worded[0].at)[0] <= chain.formula.start:
                self.record.suppose(worded.popleft())
            if chain.formula.display and not chain.aside:
                for explanation in self.explanations(position):
                    self.take_ahead(explanation)
            self.follow_chain(chain)
        return self.findings

    def explanations(self, position: int) -> Iterator[Chain]:
        """The remarks beside a display, and the "where r = y − Xθ" after it."""
        formula = self.chains[position].formula
        for later in self.chains[position + 1 : position + _LOOK_AHEAD]:
            is_where = self.prose.explained(later.formula.start) is formula
            is_remark = later.aside or self.prose.explains(later.lead)
            if len(later.sides) > 1 and (is_where or (later.formula is formula and is_remark)):
                yield later

    def take_ahead(self, explanation: Chain) -> None:
        """Record an explanation before its turn, so that the display that it explains can use it."""
        record, left, side = self.record, explanation.sides[0].tree, explanation.sides[1]
        if not left or not side.tree or side.sign not in ("=", ":=") or side in record.defined_ahead:
            return
        subject = patterns.subject_of(left)
        if subject and not record.facts.is_unknown(subject) and subject.name not in side.tree.names:
            old = self.context.meaning_of(subject)
            if not old or not self.context.is_in_scope(old.at):
                record.define(subject, [patterns.body_for(left, side.tree)], explanation)
                record.defined_ahead.add(side)
            if (value := explanation.after(1)) and side.tree.kind == "name" and not value.names:  # a = b = 1
                record.define(side.tree, [value], explanation)
        elif not subject and "derivative" not in left.kinds:
            at = explanation.formula.start
            record.facts.add(Fact((left, side.tree), "=", at, "supposed", until=at))

    def follow_chain(self, chain: Chain) -> None:
        thread = self.thread_for(chain)
        if len(chain.sides) == 1:
            self.note_objective(chain)
        else:
            for position in range(1, len(chain.sides)):
                self.follow_step(thread, chain, position)
            trees = (side.tree for side in chain.sides if side.tree and side.sign != r"\in")
            self.record.seen |= {str(name) for tree in trees for name in tree.names}
        if thread.links and all(side.sign in EQUALS for side in chain.sides[1:]):
            self.record.remember(thread, chain)

    def thread_for(self, chain: Chain) -> Thread:
        """A new thread, unless the chain opens with its relation and so continues an earlier one."""
        head, is_display, thread = chain.sides[0].tree, chain.formula.display, None
        if chain.continues and not chain.aside:
            if is_display:
                thread = self.last_displayed_thread or self.last_thread
            elif not self.prose.has_subject(chain.formula):
                thread = self.last_thread
        thread = thread or Thread(head, [head] if head else [], first=head)
        if not chain.aside and is_display:
            self.last_displayed_thread = self.last_thread = thread
        elif not chain.aside and len(chain.sides) > 1:
            self.last_thread = thread
        return thread

    def note_objective(self, chain: Chain) -> None:
        """An expression with no relation may be what is optimised, as in "we minimise ‖y − Xθ‖²"."""
        tree, formula = chain.sides[0].tree, chain.formula
        if not tree:
            return
        is_cost = tree.kinds & {"sum", "norm", "transpose"} and (
            formula.display or self.prose.mentions(r"m(?:in|ax)imi", formula.start)
        )
        if tree.core.kind == "optimum" or is_cost:
            self.record.add_objective(tree, (), tree.at)

    def follow_step(self, thread: Thread, chain: Chain, position: int) -> None:
        side = chain.sides[position]
        try:
            if side.sign == r"\sim" or (side.sign == "=" and thread.law and law_of(side.tree)):
                with at_most(_STEP_WORK):
                    relations.follow_distribution(self.record, thread, chain, side)
            elif side.sign in EQUALS and side.tokens:
                self.follow_equality(thread, chain, position)
            else:
                with at_most(_STEP_WORK):
                    relations.follow_comparison(self.record, thread, chain, side)
            self.announcements.follow(thread, chain, side)
        except (TooLarge, RecursionError):
            self.findings[side] = unread("the step is too large or nested too deeply", "a limit was reached")
            self.announcements.follow(thread, chain, side)
        except _FAULTS as fault:
            message = f"the checker failed here, with {type(fault).__name__}"
            self.findings[side] = unread(message, "a fault of the checker", "please report this step")
            thread.start_anew(side)

    def follow_equality(self, thread: Thread, chain: Chain, position: int) -> None:
        side = chain.sides[position]
        with at_most(_STEP_WORK):
            finding = self.equalities.judge(thread, chain, position)
        is_first_wrong = finding.verdict is Verdict.WRONG and not thread.links
        if is_first_wrong and (excuse := excuse_for(chain, self.chains, self.record)):
            finding = excuse
            thread.forget_grounds()
        if side.tree and self.record.is_marked(side) and _yields_to_a_mark(finding):
            finding = assumed("the text marks it as a definition or a premise")
        self.findings[side] = finding
        self.record.advance(thread, chain, side, finding)


def _yields_to_a_mark(finding: Finding) -> bool:
    """What is marked as a definition or a premise need not follow from the equation before."""
    does_not_follow = finding.verdict is Verdict.WRONG and finding.trial and finding.trial.is_deduction
    return finding.verdict is Verdict.UNREAD or bool(does_not_follow)
