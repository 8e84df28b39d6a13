"""Why a claim fails: the one edit that mends it, or the usual condition under which it holds."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse, takewhile
from typing import NamedTuple, cast

from derivations.checking import statements
from derivations.checking.edits import Edit, Kind, edits
from derivations.checking.evidence import Claim, Evidence, Trial, trial_as
from derivations.checking.points import Probe, look, sure_to_matter, tried
from derivations.effort import at_most, is_spent
from derivations.errors import DerivationError
from derivations.reading.latex import usage as u
from derivations.reading.latex.choices import Answers, Choices
from derivations.reading.latex.definitions import Context
from derivations.reading.latex.readings import read_as, reader_of_variants, usage_of
from derivations.reading.latex.syntax import Name, Node
from derivations.terms import nodes as e
from derivations.terms.propositions import Proposition, Statement
from derivations.terms.traversal import random_symbols, substitute, symbols, walk

_EDIT_WORK = _CONDITION_WORK = 120_000  # operations
_MOST_CLASHES = 3
_MOST_TRIED_ALONE = 4  # symbols, for each condition
_COVARIANCE_LETTERS = frozenset("VSKWPCH")
_BUILT_IN = {*u.MOMENTS, "script N", "script MN", "vec", "max", "min", "h"}
_LABELS = "0 or 1", "±1"
_OF_SHAPE: tuple[Kind, ...] = "transpose", "order"


class _Usual(NamedTuple):
    letters: Collection[str] | None  # those that usually meet the condition; None for all
    words: str  # those that suggest it of any letter


_USUAL = {
    "symmetric": _Usual(None, r"symmetr|covariance|hessian|对称|协方差"),
    "positive": _Usual(None, r"positive(?![- ](?:semi|def))|non-?negative|正数"),
    "orthonormal": _Usual(
        "UVQP",
        r"orthogonal(?! to| proj)|orthonormal|rotation|unit |normali[sz]|standardi|正交|标准化|归一",
    ),
    "diagonal": _Usual(("D", "Lambda", "Sigma", "S", "W"), r"diagonal|对角"),
    "centred": _Usual(
        (), r"cent(?:er|r)(?:ed|ing)|standardi|zero.mean|mean (?:of )?(?:zero|0)|中心化|标准化"
    ),
    "of sum 1": _Usual(
        (),
        r"one.hot|probability (?:vector|distribution)|(?:sum|add)\w* (?:up )?to (?:one|1|unity)"
        r"|simplex|和为|独热",
    ),
    "of mean 0": _Usual(
        (), r"zero.mean|mean (?:of )?(?:zero|0)|standard (?:normal|Gaussian)|零均值|标准正态"
    ),
    "0 or 1": _Usual((), r"binary|indicator|\blabels?\b|二分类|示性"),
    "±1": _Usual((), r"binary|\blabels?\b|二分类"),
    "idempotent": _Usual("HPM", r"idempotent|projection|幂等|投影"),
}


def _holds(claim: Claim, context: Context, step: u.Usage, answers: Answers) -> bool:
    try:
        return Trial(claim, read_as(claim.groups, context, claim.depth, step, Choices(answers))).holds
    except DerivationError:
        return False


def _quick_test(trial: Trial | None, context: Context) -> Callable[[Claim], bool]:
    """A quick test that an edit must pass: it keeps the shapes, and holds where the claim failed."""
    case = trial and (trial.failure or (not trial.is_lopsided and trial.judgement.counterexample))
    if not trial or not case:
        return lambda _: True
    probe = Probe(case.point)
    read = reader_of_variants(trial.claim.groups, context, trial.claim.depth, trial.reading.answers)

    def passes(claim: Claim) -> bool:
        try:
            return not any(map(probe.refutes, Trial(claim, read(claim.groups)).statements))
        except DerivationError:
            return False

    return passes


def _is_past_mending(trial: Trial, side: str, kinds: Collection[Kind]) -> bool:
    """Whether only one side depends on some symbol. No edit adds a symbol, and no sign drops one."""
    if trial.is_deduction or trial.claim.meaning is not statements.equal:
        return False
    own, other = (trial.left, trial.right) if side == "left" else (trial.right, trial.left)
    tied = symbols(*(x for given in trial.givens for x in given.expressions))
    if set(kinds) == {"sign"} and set(sure_to_matter(own)) - {*symbols(other), *tied}:
        return True
    lacking = {x for x in symbols(other) if "orthonormal" not in x.traits} - {*symbols(own), *tied}
    if lacking & set(sure_to_matter(other)):
        return True
    unmoved = Statement(other, "=", substitute(other, {x: 2 * x for x in lacking}))
    return bool(lacking and trial.failure and Probe(trial.failure.point).refutes(unmoved))


def _has_doubtful_randomness(trial: Trial) -> bool:
    """Whether an unread equation makes something random a constant, so that much holds by accident."""
    unread = (given for given, fact in trial.sources.items() if fact.origin == "unread")
    return any(len({bool(random_symbols(side)) for side in given.expressions}) > 1 for given in unread)


def _counts(trial: Trial | None, claim: Claim) -> list[Name]:
    """The counts, such as the n of 1/n, that the claim may have lost or confused."""
    parts = walk(trial.left, trial.right) if trial else ()
    dims = {
        str(part.dim if isinstance(part, e.Size) else part.index.dim)
        for part in parts
        if isinstance(part, e.Size | e.Sum)
    }
    if "ones" in claim.right.kinds:
        dims.add("n")
    return [Name(letter) for letter in "Nmn" if letter in dims]


def _mend(
    claim: Claim, trial: Trial | None, answers: Answers, context: Context, side: str, kinds: Collection[Kind]
) -> Edit | None:
    tree = getattr(claim, side)
    step = usage_of(claim.groups, context, claim.depth)
    others = (
        claim.left.names - claim.right.names if side == "right" and trial and trial.is_deduction else set()
    )
    matrices = sorted(name for name in others if name.is_capital)[:2]
    found = [edit for edit in edits(tree, _counts(trial, claim), matrices) if edit.kind in kinds]
    # A function that is not defined may have any symmetry, so an edit of its argument shows nothing.
    unknown = (call for call in tree.mentions if call.kind == "call" and u.is_function_name(call.name))
    unknown = (call for call in unknown if call.name.letter not in _BUILT_IN and not context.meaning_of(call))
    opaque = trial.reading.notes.opaque if trial else ()
    hidden = {id(node) for part in (*unknown, *opaque) for node in part.nodes[1:]}
    found = [edit for edit in found if id(edit.old) not in hidden]
    with at_most(_EDIT_WORK), suppress(DerivationError):
        passes = _quick_test(trial if found else None, context)
        for edit in takewhile(lambda _: not is_spent(), found):
            mended = replace(claim, left=edit.tree()) if side == "left" else replace(claim, right=edit.tree())
            if passes(mended) and _holds(mended, context, step, answers):
                return edit
    return None


def mending_edit(evidence: Evidence, context: Context, side: str, kinds: Collection[Kind]) -> Edit | None:
    """A single edit of that side after which the claim holds."""
    # First the trials that bring in no symbol, and of those, the ones that drop none.
    balanced = [trial for trial in evidence.failures if not trial.one_sided.gained]
    balanced = [*(trial for trial in balanced if not trial.one_sided.lost), *balanced]
    # A symbol that is added and taken away again is on one side alone until the sign is right.
    trials = dict.fromkeys([*balanced[:1], *balanced[-1:], *evidence.failures[-1:]])
    for trial in filterfalse(_has_doubtful_randomness, trials):
        allowed = [kind for kind in kinds if trial in balanced or kind == "sign"]
        if not _is_matrix_algebra(trial):
            allowed = [kind for kind in allowed if kind not in _OF_SHAPE]
        if not allowed or _is_past_mending(trial, side, allowed):
            continue
        if edit := _mend(trial.claim, trial, trial.reading.answers, context, side, allowed):
            return edit
    of_shape = [kind for kind in kinds if kind in _OF_SHAPE]
    if of_shape:
        for claim, answers in _clashing_readings(evidence, trials)[:_MOST_CLASHES]:
            if edit := _mend(claim, None, answers, context, side, of_shape):
                return edit
    return None


def _is_matrix_algebra(trial: Trial) -> bool:
    has_arrays = any(not x.is_scalar for x in symbols(trial.left, trial.right))
    if has_arrays and "transpose" in trial.claim.left.kinds | trial.claim.right.kinds:
        return True
    return any(1 not in x.shape and not isinstance(x, e.Symbol) for x in walk(trial.left, trial.right))


def _clashing_readings(evidence: Evidence, trials: Iterable[Trial]) -> list[tuple[Claim, Answers]]:
    """Those with the likeliest shapes, where these clashed, whether or not others then fitted."""
    found: list[tuple[Claim, Answers]] = [
        (trial.claim, {})
        for trial in trials
        if any(isinstance(question, tuple) and question[0] == "kind" for question in trial.reading.answers)
    ]
    if not evidence.failures:
        for claim, clash in evidence.clashes[:1] + evidence.clashes[-1:]:
            found += [(claim, one.answers) for one in (clash, *clash.further) if not one.notes.doubts]
    return found


def _restricted(symbol: e.Symbol, condition: str) -> e.Expr | None:
    """The symbol, restricted to meet the condition, where one of its shape can."""
    rows, columns = symbol.shape
    is_square = rows == columns != 1
    if condition == "centred":
        mean = e.Ones((rows, rows)) / e.Size(rows) * symbol
        return symbol - mean if rows != 1 else None
    if condition == "of sum 1":
        return symbol / e.Total(symbol) if columns == 1 != rows else None
    if condition in _LABELS:
        sign = e.Apply("sign", symbol)
        is_label = columns == 1 and not symbol.traits - {"random"} and symbol.name[0] in "ytz"
        return (sign if condition == "±1" else (sign + e.Ones(sign.shape)) / 2) if is_label else None
    if condition == "of mean 0":
        return symbol - e.Expectation(symbol) if "random" in symbol.traits else None
    if condition == "idempotent":
        basis = e.Symbol(symbol.name, (rows, 1))
        return basis * basis.T / (basis.T * basis) if is_square else None
    fits = {"positive": 1 in symbol.shape, "orthonormal": rows != 1}.get(condition, is_square)
    if not fits or symbol.traits - {"random", "positive"} or condition in symbol.traits:
        return None
    trait = cast(e.Trait, "spd" if condition == "symmetric" else condition)
    return e.Symbol(symbol.name, symbol.shape, symbol.traits | {trait})


def _conditions(trial: Trial, context: Context) -> Iterator[dict[e.Symbol, str]]:
    """Conditions that the author may have had in mind: nothing that was understood rules them out."""
    notes = trial.reading.notes
    present = symbols(*(x for one in (*trial.statements, *trial.givens) for x in one.expressions))
    defined = {str(one.head.name) for closed in trial.reading.closed for one in closed}
    present = [symbol for symbol in present if symbol.name not in notes.general | defined]
    present = [symbol for symbol in present if "…" not in symbol.name]  # the author has no name for these
    together: dict[e.Symbol, str] = {}
    for condition in _USUAL:
        if condition == "positive" and not _depends_on_signs(trial):
            continue
        is_suggested = context.prose.mentions(_USUAL[condition].words, context.at)
        some = [
            symbol
            for symbol in present
            if (is_suggested or _goes_without_saying(symbol, condition, trial, context))
            and _restricted(symbol, condition)
        ]
        if condition == "centred":  # nobody writes down the mean x̄ of what they take to be centred
            averaged = {name.letter.lower() for name in trial.claim.right.names if name.accent == "bar"}
            some = [symbol for symbol in some if symbol.name.partition("_")[0].lower() not in averaged]
        yield from ({symbol: condition} for symbol in some[:_MOST_TRIED_ALONE])
        if condition != "idempotent":
            together |= {symbol: condition for symbol in some if _is_usual_letter(symbol, condition)}
        if condition == "symmetric" and not is_suggested:  # A, B and C are general matrices
            some = [symbol for symbol in some if symbol.name[0] not in "ABC"]
        if len(some) > 1:
            yield dict.fromkeys(some, condition)
    if len(set(together.values())) > 1:
        yield together
    if not any(map(_shows_arrays, (trial.claim.left, trial.claim.right))):
        capitals = [x for x in present if x.name in notes.undeclared and _restricted(x, "diagonal")]
        if capitals:
            yield dict.fromkeys(capitals, "scalar")


def _depends_on_signs(trial: Trial) -> bool:
    """Whether it has a function, a norm or a root, whose rules may need a positive argument."""
    parts = walk(*(x for one in trial.statements for x in one.expressions))
    return any(
        isinstance(x, e.Apply | e.Norm | e.Sqrtm) or (isinstance(x, e.Pow) and not e.is_whole(x.exponent))
        for x in parts
    )


def _is_usual_letter(symbol: e.Symbol, condition: str) -> bool:
    letters = _USUAL[condition].letters
    return letters is None or symbol.name.partition("_")[0] in tuple(letters)


def _goes_without_saying(symbol: e.Symbol, condition: str, trial: Trial, context: Context) -> bool:
    if condition == "symmetric" and symbol.name.partition("_")[0] in _COVARIANCE_LETTERS:
        return True
    if condition == "positive" and not context.prose.mentions(r"\w", context.at):
        return False
    notes = trial.reading.notes
    is_vague = symbol.name in notes.undeclared or symbol.name in notes.described
    return is_vague and _is_usual_letter(symbol, condition)


def _shows_arrays(tree: Node) -> bool:
    return bool(tree.kinds & {"transpose", "norm"}) or any(node.text == "tr" for node in tree.nodes)


def _holds_with(trial: Trial, changes: dict[e.Symbol, e.Expr], signs_matter: bool = False) -> bool:
    """At one general point; or at several if `signs_matter`, as |t| = t holds at half of all points."""

    def changed(proposition: Proposition) -> Proposition:
        return proposition.changed(lambda expr: substitute(expr, changes))

    try:
        givens = tuple(map(changed, trial.givens))
        claims = list(map(changed, trial.statements))
        if not all((case := look(claim, givens)) and case.holds for claim in claims):
            return False
        return not (signs_matter and any(tried(claim, givens).failure() for claim in claims))
    except DerivationError:
        return False


@at_most(_CONDITION_WORK)
def usual_condition(trial: Trial, context: Context) -> str:
    """Such as "A is symmetric", if the claim then holds at a general point."""
    if trial.claim.meaning is not statements.equal and trial.is_deduction:
        return ""
    for conditions in _conditions(trial, context):
        changes = {
            x: _restricted(x, word.replace("scalar", "diagonal")) or x for x, word in conditions.items()
        }
        # One point shows only one of a label's two values.
        others = {x: substitute(changes[x], {x: -x}) for x, word in conditions.items() if word in _LABELS}
        if (
            (trial.failure or set(conditions.values()) == {"positive"})
            and _holds_with(trial, changes, signs_matter="positive" in conditions.values())
            and (not others or _holds_with(trial, changes | others))
        ):
            return " and ".join(f"{symbol.name} is {word}" for symbol, word in conditions.items())
    return ""


def holds_as(trial: Trial, context: Context, **changes: object) -> bool:
    """Whether a weaker claim about the same two sides holds."""
    other = trial_as(replace(trial.claim, **changes), context, trial.reading.answers)  # type: ignore[arg-type]
    return bool(other and other.holds)
