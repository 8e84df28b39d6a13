"""From the outcome of a claim to what is said about a step. This is where a failure has to earn `wrong`."""

from dataclasses import dataclass

from derivations.algebra.deciding import Verdict
from derivations.checking.claims import Outcome, strangers
from derivations.checking.edits import Edit
from derivations.kernel.refutation import Case
from derivations.reading.latex.meaning import Reading
from derivations.terms.nodes import Derivative, Pi
from derivations.terms.traversal import contains, free_indices, walk


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    message: str
    edit: Edit | None = None
    counterexample: Case | None = None
    reading: Reading | None = None

    @property
    def is_identity(self) -> bool:
        """Whether it was judged as two sides alone, and not from an earlier equation."""
        return self.verdict is not Verdict.ASSUMED and bool(
            self.reading and len(self.reading.expressions) == 2
        )

    @property
    def holds(self) -> bool:
        return self.verdict in (Verdict.PROVED, Verdict.TESTED)


def assumed(message: str, reading: Reading | None = None) -> Finding:
    return Finding(Verdict.ASSUMED, message, reading=reading)


def passed(outcome: Outcome, message: str) -> Finding:
    assert outcome.judgement and outcome.reading
    given = " and ".join(dict.fromkeys(outcome.reading.assumptions))
    return Finding(
        outcome.judgement.verdict, message + (f", where {given}" if given else ""), reading=outcome.reading
    )


def wrong(outcome: Outcome, message: str, edit: Edit | None = None) -> Finding:
    if outcome.clash and outcome.refuted and not edit:
        # Only an unlikely reading fits the shapes and nothing mends the step, so it was probably misread.
        return Finding(Verdict.UNREAD, f"no likely shapes were found that fit: {outcome.clash}")
    if outcome.clash and not (edit and edit.kind not in ("transpose", "order") and outcome.refuted):
        return Finding(Verdict.WRONG, f"the shapes clash: {outcome.clash}", edit)
    reading, trial = min(outcome.refuted, key=lambda pair: bool(pair[0].doubts))
    return Finding(Verdict.WRONG, message, edit, trial.judgement().counterexample, reading)


def is_aligned(reading: Reading) -> bool:
    """Whether both sides have the same free indices, and π in both or neither: constants get dropped."""
    is_slope = any(isinstance(part, Derivative) for part in walk(*reading.expressions))
    marks = {(free_indices(side), is_slope or contains(side, Pi())) for side in reading.expressions}
    return len(reading.expressions) > 2 or len(marks) == 1


def is_closed(outcome: Outcome, may_lose: bool = False) -> bool:
    """Whether it fails under a reading that is in no doubt, with the same symbols on both sides.

    A symbol on one side alone is most often a relation that the author knows and the page does not show.
    """
    if outcome.obstacle:
        return False
    for reading, _ in outcome.refuted:
        lost, gained = strangers(outcome.claim, reading)
        if (
            not (reading.doubts or reading.stale)
            and not gained
            and is_aligned(reading)
            and (may_lose or not lost)
        ):
            return True
    return False


def unread(outcome: Outcome) -> Finding:
    """Why a claim that did not hold is not called wrong."""
    reason = outcome.obstacle
    if not reason and outcome.refuted:
        reading = outcome.refuted[0][0]
        alone = [symbol.name for side in strangers(outcome.claim, reading) for symbol in side]
        reason = next(
            iter(reading.doubts), f"nothing relates {', '.join(alone)} to the other side" if alone else ""
        )
        reason = reason or next(iter(reading.stale), "")
    elif not reason and outcome.clash:
        reason = next(iter(outcome.clash.doubts), f"no shapes were found that fit: {outcome.clash}")
    return Finding(Verdict.UNREAD, reason or "it does not hold as it stands, and may rest on an assumption")
