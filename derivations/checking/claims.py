"""Trying a claim under each reasonable reading, and looking for the one edit that mends it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from derivations.algebra.expressions import Expr, Symbol
from derivations.algebra.traversal import symbols
from derivations.checking.edits import Edit, edits
from derivations.checking.trials import Test, Trial, implication
from derivations.errors import DerivationError, TooLarge
from derivations.proof.kernel import Judgement, Verdict
from derivations.reading.latex.choices import Choices, search
from derivations.reading.latex.context import Context
from derivations.reading.latex.meaning import Clash, Reading, read
from derivations.reading.latex.syntax import Node

READINGS = 48
EVALUATIONS = 12
_EDIT_WORK = 30_000  # edits tried, times the size of the claim


@dataclass(frozen=True)
class Claim:
    trees: tuple[Node, ...]
    test: Test
    context: Context
    merge_hats: bool = False
    readings: int = READINGS


@dataclass
class Outcome:
    claim: Claim
    judgement: Judgement | None = None  # set where some reading holds
    reading: Reading | None = None
    refuted: list[tuple[Reading, Trial]] = field(default_factory=list)
    clash: Clash | None = None  # set where the likeliest readings' shapes do not fit
    obstacle: str = ""  # what stopped a likelier reading than any that was refuted
    near: list[Mapping[Hashable, int]] = field(
        default_factory=list
    )  # the reading that got furthest before a clash
    is_settled: bool = False  # it would hold, but for an obstacle that no edit removes

    @property
    def holds(self) -> bool:
        return self.judgement is not None


def attempt(claim: Claim) -> Outcome:
    outcome = Outcome(claim)
    seen: set[tuple[Expr, ...]] = set()
    progress = 0
    for reading in search(
        partial(read, claim.trees, claim.context, merge_hats=claim.merge_hats), claim.readings
    ):
        try:
            if isinstance(reading, DerivationError):
                raise reading
            if reading.expressions in seen:
                continue
            seen.add(reading.expressions)
            trial = claim.test(reading.expressions)
        except DerivationError as error:
            if not (outcome.refuted or outcome.clash):
                outcome.clash = error if isinstance(error, Clash) else None
                outcome.obstacle = outcome.obstacle or ("" if outcome.clash else str(error))
            if isinstance(error, Clash) and error.progress > progress:
                progress, outcome.near = error.progress, [error.answers] if error.answers else []
            if isinstance(error, TooLarge):
                outcome.obstacle, outcome.is_settled = str(error), True
                break
            continue
        judgement = None if trial.fails else trial.judgement()
        if judgement is None or judgement.verdict is Verdict.WRONG:
            outcome.refuted.append((reading, trial))
        elif judgement.verdict is Verdict.UNREAD:
            if not outcome.refuted:
                outcome.obstacle, outcome.is_settled = judgement.detail, True
            if judgement.too_large:
                break
        elif len(reading.conditions) > 1:
            continue  # one unstated symmetry is a reading; more are a coincidence
        elif reading.conditions:
            outcome.obstacle, outcome.is_settled = (
                "it holds only if " + reading.conditions[0],
                True,
            )
        else:
            outcome.judgement, outcome.reading = judgement, reading
            break
        if len(seen) >= EVALUATIONS:
            break
    return outcome


def strangers(claim: Claim, reading: Reading) -> tuple[list[Symbol], list[Symbol]]:
    """The symbols that only what is given has, and those that only what is claimed has."""
    count = 2 if claim.test is implication else 1
    first, second = symbols(*reading.expressions[:count]), symbols(*reading.expressions[count : 2 * count])
    return [s for s in first if s not in second], [s for s in second if s not in first]


def _only_scales(symbol: Symbol) -> bool:
    return symbol.is_scalar and symbol.name in ("alpha", "eta", "gamma", "sigma", "const")


def _holds(claim: Claim, trees: Sequence[Node], answers: Mapping[Hashable, int]) -> bool:
    try:
        reading = read(trees, claim.context, Choices(answers), claim.merge_hats)
        trial = claim.test(reading.expressions)
        return trial.fails is False and trial.judgement().verdict not in (Verdict.WRONG, Verdict.UNREAD)
    except DerivationError:
        return False


def repair(
    outcome: Outcome, positions: Sequence[int], allowed: Callable[[Edit], bool] | None = None
) -> Edit | None:
    """A single edit, in one of the trees at `positions`, after which the claim holds."""
    claim = outcome.claim
    if outcome.is_settled or not (outcome.refuted or outcome.clash):
        return None
    plain = [
        reading
        for k, (reading, _) in enumerate(outcome.refuted)
        if not (reading.doubts and (k or reading.is_far_fetched))
    ]
    hopeful = [reading for reading in plain if all(map(_only_scales, strangers(claim, reading)[1]))]
    answers = [reading.choices.answers for reading in sorted(hopeful, key=lambda one: bool(one.doubts))[:2]]
    has_blocks = any("stack" in tree.kinds for tree in claim.trees)  # dots leave their orientation open
    has_arrays = any(not symbol.is_scalar for reading in hopeful for symbol in symbols(*reading.expressions))
    has_arrays &= claim.context.is_matrix_algebra or not claim.context.ranges
    may_change_shape = (has_arrays or bool(outcome.clash)) and not has_blocks
    if not (answers or outcome.clash):
        return None
    size = sum(len(tree.nodes) for tree in claim.trees)
    for position in positions:
        # Where the clash may be our own misreading, an edit elsewhere that hides it shows nothing.
        is_elsewhere = (
            outcome.clash and outcome.clash.doubts and outcome.clash.position not in (position, None)
        )
        if is_elsewhere and not answers:
            continue
        for edit in edits(claim.trees[position], claim.context.names)[: _EDIT_WORK // size]:
            changes_shape = edit.kind in ("transpose", "order")
            if (allowed and not allowed(edit)) or not (
                may_change_shape and not is_elsewhere if changes_shape else answers
            ):
                continue
            if edit.kind == "order" and not answers and "multiply" not in str(outcome.clash):
                continue
            trees = (*claim.trees[:position], edit.tree(), *claim.trees[position + 1 :])
            more = [{}, *outcome.near] if changes_shape and outcome.clash else []
            if any(_holds(claim, trees, chosen) for chosen in (*more, *answers)):
                return edit
    return None
