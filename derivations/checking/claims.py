"""Trying a claim under each reasonable reading, and looking for the one edit that mends it."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

from derivations.algebra.deciding import Judgement, Verdict
from derivations.checking.edits import Edit, edits
from derivations.checking.trials import Test, Trial, identity, implication
from derivations.errors import DerivationError, TooLarge
from derivations.reading.latex.choices import Choices, search
from derivations.reading.latex.context import Context
from derivations.reading.latex.meaning import Clash, Reading, read
from derivations.reading.latex.syntax import Node
from derivations.reading.latex.usage import DESIGNS
from derivations.terms.nodes import Add, At, Derivative, Expr, Identity, Symbol, Zero, number
from derivations.terms.traversal import contains, substitute, symbols, walk

READINGS = 48
EVALUATIONS = 12
_BLANKS = 6
_HOLDING = (Verdict.PROVED, Verdict.TESTED)
_SHORT_CLAIM = 80  # nodes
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


def _turns_gram(edit: Edit, claim: Claim) -> bool:
    """XXᵀ for XᵀX, where the other side shows which way round X is."""
    designs = [factor for factor in edit.old.children if any(name.letter in DESIGNS for name in factor.names)]
    return len(designs) > 1 and len(edit.old.children) < 5 and claim.context.has_derivative


def omission(outcome: Outcome) -> str | None:
    """A symbol that is missing from what is claimed, if all holds once it or its term is struck out."""
    claim = outcome.claim
    is_written_out = any(tree.kinds & {"stack", "matrix"} for tree in claim.trees)
    if outcome.obstacle or is_written_out or claim.test not in (identity, implication):
        return None
    for reading, refuted in outcome.refuted[:2]:
        lost, gained = strangers(claim, reading)
        if reading.doubts or reading.stale or gained:
            continue
        # Without a counterexample, a missing factor may be a common one that was cancelled.
        may_be_factor = len(lost) == 1 and bool(refuted.judgement().counterexample)
        for symbol, part, blank in islice(_blanks(reading, lost, may_be_factor), _BLANKS):
            try:
                if part is symbol:  # a derivative by it is taken first
                    sides = [At(s, symbol, blank) if _is_slope(s, symbol) else s for s in reading.expressions]
                    sides = [s if isinstance(s, At) else substitute(s, {part: blank}) for s in sides]
                else:
                    sides = [substitute(side, {part: blank}) for side in reading.expressions]
                trial = claim.test(sides) if part is symbol or symbol not in symbols(*sides) else None
                if trial and trial.fails is False and trial.judgement().verdict in _HOLDING:
                    return symbol.name
            except DerivationError:
                continue
    return None


def _is_slope(side: Expr, symbol: Symbol) -> bool:
    return isinstance(side, Derivative) and symbol in side.parts


def _blanks(reading: Reading, lost: list[Symbol], may_be_factor: bool) -> Iterator[tuple[Symbol, Expr, Expr]]:
    """Ways to be rid of a symbol: the part that goes, and what takes its place."""
    for symbol in lost:
        if len(lost) == 1:
            yield symbol, symbol, Zero(symbol.shape)
        if may_be_factor and symbol.shape[0] == symbol.shape[1]:
            yield symbol, symbol, number(1) if symbol.is_scalar else Identity(symbol.shape[0])
        sums = (part for part in walk(*reading.expressions) if isinstance(part, Add) and symbol.is_scalar)
        for term in (term for part in sums for term in part.terms if contains(term, symbol)):
            yield symbol, term, Zero(term.shape)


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
    # A symbol that is added and taken away again is on one side alone until the sign is right.
    only_signs = not hopeful and not outcome.clash and claim.test is identity
    hopeful = plain[:1] if only_signs else hopeful
    hopeful.sort(key=lambda one: bool(one.doubts))
    size = sum(len(tree.nodes) for tree in claim.trees)
    # The readings that put most earlier results in are the dearest, so only a short claim gets them.
    fullest = sorted(hopeful[2:], key=lambda one: -len(one.definitions))[: 2 * (size < _SHORT_CLAIM)]
    answers = [
        reading.choices.answers
        for reading in (*hopeful[:2], *(one for one in fullest if one.definitions and not one.doubts))
    ]
    has_blocks = any("stack" in tree.kinds for tree in claim.trees)  # dots leave their orientation open
    has_arrays = any(not symbol.is_scalar for reading in hopeful for symbol in symbols(*reading.expressions))
    has_arrays &= claim.context.is_matrix_algebra or not claim.context.ranges
    may_change_shape = (has_arrays or bool(outcome.clash)) and not has_blocks
    if not (answers or outcome.clash):
        return None
    for position in positions:
        # Where the clash may be our own misreading, an edit elsewhere that hides it shows nothing.
        is_elsewhere = (
            outcome.clash and outcome.clash.doubts and outcome.clash.position not in (position, None)
        )
        if is_elsewhere and not answers:
            continue
        for edit in edits(claim.trees[position], claim.context)[: _EDIT_WORK // size]:
            if only_signs and edit.kind != "sign":
                break
            changes_shape = edit.kind in ("transpose", "order")
            if (allowed and not allowed(edit)) or not (
                may_change_shape and not is_elsewhere if changes_shape else answers
            ):
                continue
            is_unlikely = "multiply" not in str(outcome.clash) and not _turns_gram(edit, claim)
            if edit.kind == "order" and not answers and is_unlikely:
                continue
            trees = (*claim.trees[:position], edit.tree(), *claim.trees[position + 1 :])
            more = [{}, *outcome.near] if changes_shape and outcome.clash else []
            if any(_holds(claim, trees, chosen) for chosen in (*more, *answers)):
                return edit
    return None
