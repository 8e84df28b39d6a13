"""Results that are stated first and derived later, as a theorem is by its proof."""

from collections import defaultdict
from dataclasses import dataclass

from derivations.algebra.deciding import Verdict
from derivations.checking import patterns, statements
from derivations.checking.distributions import law_of
from derivations.checking.evidence import Claim, gather
from derivations.checking.policy import BLUNDERS, Finding
from derivations.checking.record import Record
from derivations.checking.repair import mending_edit
from derivations.checking.threads import Thread
from derivations.effort import at_most
from derivations.reading.latex.prose import Offer
from derivations.reading.latex.statements import Chain, Side
from derivations.reading.latex.syntax import Node
from derivations.reading.latex.tokens import Token, flattened

_WORK = 100_000  # operations


def _as_written(side: Side) -> list[Token]:
    """With all brackets round, and no full stop."""
    tokens = (token for token in flattened(side.tokens) if token.text != ".")
    return [token._replace(text={"[": "(", "]": ")"}.get(token.text, token.text)) for token in tokens]


@dataclass
class Announcement:
    side: Side
    at: int
    is_estimate: bool
    definitions: int = 0  # how often its name has been given another meaning since


class Announcements:
    """A later chain to the same result confirms a statement, if it has no gap and does not rest on it."""

    def __init__(self, record: Record) -> None:
        self.record, self.context, self.findings = record, record.context, record.findings
        self.open: dict[tuple[Node, str], Announcement] = {}
        # By the start of a formula: those that it rests on, directly or not.
        self.grounds: dict[int, set[int]] = defaultdict(set)
        self.gaps: set[int] = set()  # the formulas with a step that is wrong or unread
        self.tested: set[int] = set()

    def follow(self, thread: Thread, chain: Chain, side: Side) -> None:
        """After each step: it may announce a result, or reach one that was announced."""
        at, finding = chain.formula.start, self.findings.get(side)
        thread.steps.append(side)
        if finding:
            self.note_grounds(at, finding)
        if not thread.first or side.sign not in ("=", r"\sim"):
            return
        key = thread.first.core, "~" if thread.law else "="
        earlier = self.open.get(key)
        if not (earlier and earlier.at < at and self.context.is_in_scope(earlier.at)):
            if len(thread.steps) == 1 and self.may_announce(chain, finding):
                subject = patterns.subject_of(thread.first)
                self.open[key] = Announcement(side, at, bool(subject and subject.name.is_estimate))
        elif finding:
            if side is thread.steps[0] and not finding.holds:
                earlier.definitions += 1
            if side is chain.sides[-1] and finding.holds:
                self.settle(key, thread, side, at)
            elif side is chain.sides[-1] and finding.verdict is Verdict.UNREAD and thread.links > 1:
                self.compare_as_written(earlier.side, side)

    def note_grounds(self, at: int, finding: Finding) -> None:
        for place in finding.uses:
            self.grounds[at] |= {place, *self.grounds[place]}
        if finding.verdict in (Verdict.WRONG, Verdict.UNREAD):
            self.gaps.add(at)
        elif finding.verdict is Verdict.TESTED:
            self.tested.add(at)

    def may_announce(self, chain: Chain, finding: Finding | None) -> bool:
        """Whether it is a claim of one step that has not been decided."""
        if len(chain.sides) != 2 or (finding and (finding.holds or finding.verdict is Verdict.WRONG)):
            return False
        return self.record.offer(chain) is not Offer.SUPPOSED or (chain.formula.display and not chain.aside)

    def compare_as_written(self, stated: Side, reached: Side) -> None:
        """The end of a chain that could not be checked must still be the result that was announced."""
        first, second = map(_as_written, (stated, reached))
        changed = [
            (a, b) for a, b in zip(first, second, strict=False) if (a.text, a.accent) != (b.text, b.accent)
        ]
        if len(first) == len(second) and [{a.text, b.text} for a, b in changed] == [{"+", "-"}]:
            ((old, new),) = changed
            message = f"this is the result stated on {self.record.claims.line(old.at)}, but for one sign"
            self.findings[reached] = Finding(Verdict.WRONG, message, spot=new.at)

    def settle(self, key: tuple[Node, str], thread: Thread, side: Side, at: int) -> None:
        """A chain has come to an end that holds: confirm the announcement with its head, or report it."""
        announced, own = self.open[key], [self.findings.get(step) for step in thread.steps]
        stated, derived = announced.side.tree, side.tree
        if not (stated and derived):
            return
        grounds = {at, *self.grounds[at]}
        used = {place for one in own if one for use in one.uses for place in (use, *self.grounds[use])}
        if announced.at in used or (thread.steps[0].tree == stated and not (own[0] and own[0].holds)):
            return
        derived_law, stated_law = law_of(derived), law_of(stated)
        claim = Claim(derived, stated)
        if derived_law and stated_law:
            claim = Claim(derived_law, stated_law, statements.same_moments)
        line = self.record.claims.line(derived.at)
        with at_most(_WORK):
            evidence = None if stated == derived else gather(claim, self.context)
            if evidence and not evidence.proof:
                letters = self.record.facts.letters
                is_solution = announced.is_estimate and thread.premise
                is_comparable = is_solution and letters([stated]) == letters([derived]) and evidence.failures
                if is_comparable and (edit := mending_edit(evidence, self.context, "right", BLUNDERS)):
                    message = f"this differs from what is derived on {line}"
                    self.findings[announced.side] = Finding(
                        Verdict.WRONG, message, evidence.last_failure, edit
                    )
                    del self.open[key]
                return
        if announced.definitions > 1 or (used | {at}) & self.gaps or (not own[0] and len(own) > 1):
            return
        proof = evidence.proof if evidence else None
        is_tested = bool(grounds & self.tested) or bool(proof and proof.judgement.verdict is Verdict.TESTED)
        verdict = Verdict.TESTED if is_tested else Verdict.PROVED
        self.findings[announced.side] = Finding(verdict, f"it is derived on {line}", grounds=(at,))
        del self.open[key]
