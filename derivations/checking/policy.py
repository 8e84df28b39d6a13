"""From evidence to a verdict. What decides between `wrong` and `unread` is stated here.

A claim that fails is wrong only if nothing off the page could save it. `verdict` asks, in this order:

1. Does it hold? Then it is proved or tested.
2. Do no shapes fit? Then it is wrong if they were declared, or are those of a design matrix.
3. Does one edit mend it, and not by chance? If not, it is unread where our reading is in doubt
   (`_doubt`), or where the author may know more than the page shows (`_missing`).
4. Would it hold under a usual condition, such as "A is symmetric"? Then it is unread, and says so.
5. Otherwise it is wrong.

A claim between plain numbers may be rounded, so `numbers.py` sees it first. An equation that is wrong by
these rules is still unread if it is only asked about, or may be one of several cases (`cases.py`).
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from enum import Enum, auto

from derivations.algebra.deciding import Verdict
from derivations.checking import statements
from derivations.checking.edits import Edit, Kind
from derivations.checking.evidence import Claim, Evidence, Trial
from derivations.checking.facts import has_moment
from derivations.checking.repair import holds_as, mending_edit, usual_condition
from derivations.effort import is_spent
from derivations.reading.latex import usage as u
from derivations.reading.latex.calculus import likely_variables
from derivations.reading.latex.definitions import Context
from derivations.reading.latex.readings import Clash
from derivations.terms import nodes as e
from derivations.terms.traversal import contains, free_indices, random_symbols, symbols, walk

# Nobody changes one of these on purpose without a word. A constant may be dropped, or taken into λ, and a
# term may vanish for a reason that the page does not show.
BLUNDERS: tuple[Kind, ...] = "sign", "transpose", "order", "power"
SLIPS: tuple[Kind, ...] = *BLUNDERS, "factor", "scale"
CHANGED = "this step changes the value"
NOT_SHOWN = "it rests on something that the page does not show"
UNSTATED = "a property is not stated"
_DROPPED = r"constant|drop|ignor|omit|常数|忽略"
_NOT_IN_GENERAL = "it does not hold as it stands, and may rest on an assumption"
_STANDARD = u.DATA | u.SCALARS | set(u.PARAMETERS)
# The sentence says that the step is meant loosely, or at one point only.
_INEXACT = (
    r"approximat|to \w+[- ]order|\b(?:drop|ignor|omit|neglect|absorb)\w*|\bup to\b|\bkeep\w* only"
    r"|^\W*(?:\w+ing )?at the\b|近似|忽略|略去"
)
_FEW = 3  # symbols, for which it is cheap to look for a condition
_STALE = 5000  # characters; an older definition may have been replaced in words or in a picture


class Role(Enum):
    LINK = auto()  # a later `=` of a chain, or the value of a derivative: the two sides must be equal
    IDENTITY = auto()  # an equation on its own, which the text asserts
    EQUATION = auto()  # one on its own that may be a condition on its symbols
    CONSEQUENCE = auto()  # one that the text says follows from the equation just before
    SEQUEL = auto()  # one that has the letters of an earlier equation
    RESTATEMENT = auto()  # a name that has a definition, alone on the left


@dataclass(frozen=True)
class Standing:
    """Where a claim stands in the argument."""

    role: Role
    is_left_checked: bool = False
    has_loose_end: bool = False  # a relation between its letters was not read, or could not be used
    is_supposed: bool = False  # its chain is a hypothesis, in which any link may be the news
    is_in_passing: bool = False  # it stands in running text that does not assert it
    is_vouched_for: bool = False  # the author marks it as exact, and as no new definition
    is_bridged: Callable[[], bool] = lambda: False  # the next row is again equal to the row before

    @property
    def may_blame_the_left(self) -> bool:
        return not self.is_left_checked and self.role is not Role.RESTATEMENT


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    message: str
    trial: Trial | None = None
    edit: Edit | None = None
    cause: str = ""
    remedy: str = ""
    spot: int | None = None  # where to point, if there is no edit
    grounds: tuple[int, ...] = ()  # the formulas that it rests on, beside the hypotheses of its trial

    @property
    def uses(self) -> list[int]:
        return [*self.grounds, *(self.trial.uses if self.trial else ())]

    @property
    def holds(self) -> bool:
        return self.verdict in (Verdict.PROVED, Verdict.TESTED)


def assumed(message: str) -> Finding:
    return Finding(Verdict.ASSUMED, message)


def unread(message: str, cause: str = "the notation is not read", remedy: str = "") -> Finding:
    return Finding(Verdict.UNREAD, message, cause=cause, remedy=remedy)


def _unexplained(message: str) -> Finding:
    remedy = 'state what it rests on, as in "where $X^TX = I$", or define its names'
    return unread(message, NOT_SHOWN, remedy)


def confirmed(trial: Trial, message: str) -> Finding:
    return Finding(trial.judgement.verdict, message, trial)


def verdict(evidence: Evidence, standing: Standing, context: Context, holds: str, fails: str) -> Finding:
    """`holds` and `fails` are what to say in either case."""
    if evidence.proof and (slip := _hidden_by_a_number(evidence, standing, context)):
        return Finding(Verdict.WRONG, fails, evidence.failures[0], slip)
    if evidence.proof:
        return confirmed(evidence.proof, holds)
    if not evidence.failures:
        return _misshapen(evidence, standing, context)
    doubt = _doubt(evidence, standing, context)
    last, edit = _slip(evidence, standing, context, has_doubt=bool(doubt))
    excuse = ""
    if not edit or _mends_by_chance(edit, last, standing):
        excuse = doubt or _missing(last, standing, context) or _unknown_property(evidence, context)
    if excuse and not (last.one_sided.gained or evidence.obstacle) and standing.is_bridged():
        excuse = ""  # the rows before and after it agree, so the author knows nothing that we lack
    if excuse and doubt and len(symbols(last.left, last.right)) > _FEW:
        return _unexplained(excuse)
    trials = [last, evidence.failures[0]] if evidence.obstacle else [last]
    for trial in dict.fromkeys(trials):
        if condition := usual_condition(trial, context):
            remedy = f'say so, as in "where {condition}"'
            return unread(f"it holds if {condition}", UNSTATED, remedy)
    if is_spent():
        return _unexplained("it fails as it stands, and is too large to find out why")
    if excuse or not (edit or last.judgement.verdict is Verdict.WRONG):
        return _unexplained(excuse or "no case was found that shows it false")
    return Finding(Verdict.WRONG, fails, last, edit or mending_edit(evidence, context, "right", ["term"]))


def _slip(
    evidence: Evidence, standing: Standing, context: Context, has_doubt: bool
) -> tuple[Trial, Edit | None]:
    """The trial that fails, and one edit that mends it. A left side that was checked is not edited."""
    last = evidence.failures[-1]
    kinds = _convincing_edits(last, standing, context)
    edit = mending_edit(evidence, context, "right", kinds)
    if not (edit or has_doubt) and standing.may_blame_the_left:
        edit = mending_edit(evidence, context, "left", [kind for kind in kinds if kind != "scale"])
    if not edit and evidence.by_convention:
        usual = replace(evidence, failures=evidence.by_convention)
        if edit := mending_edit(usual, context, "right", BLUNDERS):
            return usual.failures[-1], edit
    return last, edit


def _mends_by_chance(edit: Edit, trial: Trial, standing: Standing) -> bool:
    """Whether the edit shows nothing: x = 1 is one edit from x = −1, as cases in a list often are."""
    if standing.role is Role.LINK and standing.is_left_checked:
        return False
    if not edit.root.names and trial.reading.notes.doubts and symbols(trial.left, trial.right):
        return True  # numbers have been put in
    leaves = edit.root.leaves
    is_short = len(leaves) < 3 and sum(node.kind != "number" for node in leaves) < 2
    return is_short or (standing.role is Role.SEQUEL and standing.is_in_passing)


def _hidden_by_a_number(evidence: Evidence, standing: Standing, context: Context) -> Edit | None:
    """A wrong sign, as in x + μ for x − μ, that holds only by the μ = 0 of an earlier sentence."""
    used = evidence.proof.reading.notes.definitions if evidence.proof else ()
    start = context.prose.sentence(context.at)[0]
    numbers = {one.head.name for one in used if one.at < start and not any(form.names for form in one.forms)}
    if standing.role is not Role.LINK or not evidence.failures or not numbers & evidence.claim.right.names:
        return None
    return mending_edit(replace(evidence, failures=evidence.failures[:1]), context, "right", ["sign"])


def _has_stale_definition(trial: Trial, context: Context) -> bool:
    return any(context.at - context.last_meant(one) > _STALE for one in trial.reading.notes.definitions)


def _convincing_edits(trial: Trial, standing: Standing, context: Context) -> tuple[Kind, ...]:
    """The kinds of edit that show a mistake by mending the claim."""
    is_stale = _has_stale_definition(trial, context)
    is_of_objective = any(
        fact.origin == "objective" or (fact.is_solved and fact.at < context.at)
        for fact in trial.claim.givens[:1]
    )
    may_be_rescaled = (
        is_stale
        or context.prose.says(_INEXACT, context.at)
        or standing.role is Role.RESTATEMENT
        or (standing.role is Role.SEQUEL and is_of_objective)
        or (standing.role is Role.EQUATION and trial.reading.notes.doubts)
    )
    return BLUNDERS if may_be_rescaled and not standing.is_vouched_for else SLIPS


def _misshapen(evidence: Evidence, standing: Standing, context: Context) -> Finding:
    """No shapes fit. That is the author's mistake only where the shapes are not our guess."""
    if not evidence.clashes:
        return unread(evidence.obstacle)
    claim, clash = evidence.clashes[-1]
    notes, wrong = clash.notes, Finding(Verdict.WRONG, f"the shapes clash: {clash}")
    is_guessed = notes.undeclared or notes.described or notes.doubts or evidence.obstacle
    is_declared = not (is_guessed or notes.definitions or claim.givens)
    has_design = _has_design_matrix(claim)
    if is_declared or has_design or standing.is_vouched_for:
        edit = mending_edit(evidence, context, "right", BLUNDERS)
        if not edit and standing.may_blame_the_left:
            edit = mending_edit(evidence, context, "left", BLUNDERS)
        if edit:
            return replace(wrong, edit=edit)
    if standing.role in (Role.LINK, Role.IDENTITY) and _is_plain_clash(claim, clash, is_declared):
        return wrong
    if has_design and not notes.doubts and claim.right.names <= claim.left.names and standing.is_bridged():
        return wrong
    reason = evidence.obstacle or next(iter(notes.doubts), f"no shapes were found that fit: {clash}")
    return unread(reason, "the shapes are not clear", r"declare them, as in $X \in \mathbb{R}^{n \times d}$")


def _has_design_matrix(claim: Claim) -> bool:
    """Whether it has an X whose shape goes without saying. In a moment, X may be a random vector."""
    has_letter = any(name.letter in u.DESIGNS for name in claim.left.names | claim.right.names)
    return has_letter and not (
        claim.right.kinds & {"stack", "matrix"} or has_moment([claim.left, claim.right])
    )


def _is_plain_clash(claim: Claim, clash: Clash, is_declared: bool) -> bool:
    """Authors are loose with the names of sizes, but not with what is a scalar or a column."""
    if "sum" in claim.left.kinds or claim.right.kinds & {"sum", "derivative"}:
        return False  # how far it reaches is our guess
    notes = clash.notes
    is_sure = notes.undeclared <= u.POSITIVE and not (notes.doubts or notes.described)
    has_lost_identity = clash.adds_a_scalar and "derivative" in claim.left.kinds  # ∇²J = XᵀX + λ
    return (is_declared and clash.has_column) or (is_sure and has_lost_identity)


def _doubt(evidence: Evidence, standing: Standing, context: Context) -> str:
    """Why the failure may be ours: something was guessed, or could not be put in."""
    trial = evidence.failures[-1]
    notes = trial.reading.notes
    if evidence.obstacle or notes.doubts:
        return evidence.obstacle or notes.doubts[0]
    if context.prose.says(_INEXACT, context.at) and not standing.is_vouched_for:
        return "the text does not offer it as exact everywhere"
    if _has_stale_definition(trial, context):
        return "it does not hold with a definition from long before"
    written = trial.claim.left.free_marks | trial.claim.right.free_marks
    if any(x.name not in written for side in (trial.left, trial.right) for x in free_indices(side)):
        return "a definition has an index that nothing binds"
    if standing.is_supposed:
        return "it may be the hypothesis of its sentence"
    own = (one for one in notes.definitions if not one.convention)
    if not (standing.is_vouched_for or all(context.is_in_scope(context.last_meant(one)) for one in own)):
        return "it does not hold with a definition from another section"
    has_unread_given = not trial.is_deduction and any(fact.origin == "unread" for fact in trial.claim.givens)
    if standing.has_loose_end or has_unread_given:
        return "it may rest on an earlier equation that was not read"
    if bool(random_symbols(trial.left)) != bool(random_symbols(trial.right)):
        return "one side is random and the other is not"
    return "it may rest on independence, or on moments that are not given" if _needs_moments(trial) else ""


def _needs_moments(trial: Trial) -> bool:
    """Whether it has several random symbols or entries, or one of which nothing is given."""
    present = symbols(trial.left, trial.right)
    random = {x for x in present if random_symbols(x)}
    entries = (part for part in walk(trial.left, trial.right) if isinstance(part, e.Entry))
    if len(random) > 1 or any(map(random_symbols, entries)):
        return True
    return bool(random) and not trial.sources and (len(present) > len(random) or any(trial.one_sided))


def _missing(trial: Trial, standing: Standing, context: Context) -> str:
    """What the author may know that would make the claim true. Empty if all that it depends on is known."""
    lost, gained = trial.one_sided
    if standing.role is Role.CONSEQUENCE:
        return _missing_from_consequence(trial)
    if standing.role not in (Role.LINK, Role.IDENTITY):
        return _unrelated(trial) if lost or gained else _NOT_IN_GENERAL
    if free_indices(trial.left) != free_indices(trial.right):
        return "the two sides do not have the same indices"
    counts = {x for x in trial.claim.left.names if str(x) in u.SAMPLE_COUNTS}
    if not trial.claim.right.names and counts - {one.head.name for one in trial.reading.notes.definitions}:
        return "it may rest on a count that is given in words"
    is_derivative = isinstance(trial.left, e.Derivative) or "derivative" in trial.claim.left.kinds
    if not is_derivative and _drops_a_constant(trial, context):
        return "the two sides differ by a constant"
    if lost or gained:
        is_known = (is_derivative and not gained) or _are_one_sided_known(trial, standing, context)
        return "" if is_known else _unrelated(trial)
    notes = trial.reading.notes
    vague = (notes.undeclared | notes.described) - {"X", *notes.general}
    may_be_special = standing.role is Role.IDENTITY and not is_derivative and _has_matrix(trial, vague)
    return _NOT_IN_GENERAL if may_be_special else ""


def _unknown_property(evidence: Evidence, context: Context) -> str:
    """A property that a symbol may have off the page, as ŷ has Σ(yᵢ − ŷᵢ) = 0. Empty if there is none.

    Words that were not understood count, except about data and parameters, which they mostly just name.
    """
    trial = evidence.failures[-1]
    if trial.is_deduction:
        return ""
    for symbol in symbols(trial.left, trial.right):
        letter, *marks = symbol.name.split("_")
        if {"hat", "star"} & set(marks) and (
            letter in u.PARAMETERS or mending_edit(evidence, context, "left", ["term"])
        ):
            return f"it may hold at the estimate {symbol.name}, which the page does not work out"
        if symbol.name in trial.reading.notes.described and letter not in _STANDARD:
            return f"it may rest on what the text says of {symbol.name}"
    return ""


def _unrelated(trial: Trial) -> str:
    return f"nothing relates {', '.join(x.name for each in trial.one_sided for x in each)} to the other side"


def _has_matrix(trial: Trial, names: Collection[str]) -> bool:
    return any(1 not in x.shape and x.name in names for x in symbols(trial.left, trial.right))


def _missing_from_consequence(trial: Trial) -> str:
    """A dropped penalty or weight is reported, as in XᵀXθ = Xᵀy after (XᵀX + λI)θ = Xᵀy."""
    lost, gained = trial.one_sided
    if _has_matrix(trial, trial.reading.notes.described - {"X", "W"}):
        return _NOT_IN_GENERAL
    is_penalty = all(x.name.partition("_")[0] in u.PENALTIES for x in lost)
    return _unrelated(trial) if gained or not is_penalty else ""


def _drops_a_constant(trial: Trial, context: Context) -> bool:
    """As a log-likelihood may lose its log 2π, or any constant where the text says so."""
    if trial.claim.meaning is not statements.equal or not trial.left.is_scalar:
        return False
    if contains(trial.left, e.Pi()) != contains(trial.right, e.Pi()):
        return True
    variables = tuple(likely_variables(context.closure([trial.claim.right])))
    return context.prose.mentions(_DROPPED, context.at) and holds_as(
        trial, context, meaning=statements.equal_but_for_a_constant, variables=variables
    )


def _are_one_sided_known(trial: Trial, standing: Standing, context: Context) -> bool:
    """Whether the page says all there is to say of the symbols that stand on one side alone."""
    notes, present = trial.reading.notes, symbols(trial.left, trial.right)
    lost, gained = trial.one_sided
    if notes.definitions and has_moment([trial.claim.left]) and any(x.name == "epsilon" for x in present):
        return True  # it is a moment under a model that has been put in
    vague = notes.described | notes.undeclared | {x.name for x in present if "_hat" in x.name}
    if any(x.name in vague for x in present if x in lost + gained or not x.is_positive):
        return False
    if standing.role is Role.LINK:
        return not gained
    unknowns = {*u.COEFFICIENTS, *context.whole.variables}  # an equation may be one to solve for these
    return not any(x.name in unknowns for x in lost + gained)
