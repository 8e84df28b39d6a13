"""An `=` between two expressions: a step of a chain, or an equation that may follow from an earlier one."""

from dataclasses import dataclass, field

from derivations.algebra.deciding import Verdict
from derivations.checking import trials
from derivations.checking.claims import Outcome, repair
from derivations.checking.findings import Finding, assumed, is_closed, passed, unread, wrong
from derivations.checking.links import CHANGED, Links, is_slip
from derivations.checking.subjects import define, solved_for_call, subject_of
from derivations.reading.latex.context import PROBABILITIES
from derivations.reading.latex.statements import Chain
from derivations.reading.latex.syntax import Node

_SMALLEST_IDENTITY = 7  # in nodes; AB = BA or Aᵀ = A is a condition more often than a claim


@dataclass
class Thread:
    """A chain so far."""

    head: Node | None
    previous: Node | None  # the last side, as it was written
    sound: Node | None  # the last side that is not known to be wrong, or its mended form
    is_checked: bool = False  # `sound` was itself compared with something
    is_identity: bool = False  # so was every link
    links: int = 0
    subjects: list[Node] = field(default_factory=list)  # the names that the chain gives a meaning


def equality(links: Links, thread: Thread, left: Node, right: Node, chain: Chain, position: int) -> Finding:
    sign = chain.sides[position].sign
    if finding := _introduction(links, thread, left, right, sign):
        return finding
    is_opening = not thread.links and "derivative" not in left.kinds and left.core.kind != "optimum"
    if left.is_zero or right.is_zero or is_opening:
        return _equation(links, thread, left, right, chain, position)
    outcome = links.compare(left, right)
    if outcome.holds:
        return links.outdated(outcome) or passed(outcome, _agreement(left, right))
    for other in (thread.previous, thread.head if thread.links > 1 else None):
        if (
            other
            and other is not left
            and not other.is_zero
            and (carried := links.compare(other, right)).holds
        ):
            return passed(carried, f"it equals {links.line(other.at)}")
    is_set_to_zero = any(
        side.tree and side.tree.is_zero and side.sign == "=" for side in chain.sides[position:]
    )
    if (
        is_set_to_zero
        and not _has_coefficient(right)
        and (scaled := links.compare(left, right, trials.proportion)).holds
    ):
        return passed(scaled, "it is a multiple of the side before, and both are set to zero")
    following = chain.after(position)
    is_bridged = bool(following and not outcome.is_settled and links.compare(left, following).holds)
    finding = links.failed(outcome, left, right, thread.is_checked, is_bridged)
    if finding.verdict is Verdict.UNREAD:
        return _slip_in_shapes(links, right) or _premise_of_model(links, thread, left, right) or finding
    return finding


def _has_coefficient(tree: Node) -> bool:
    """Whoever divides a gradient through before setting it to zero leaves no number or minus in front."""
    term, *others = tree.core.terms()
    if term.text == "-" and not others:
        return True
    first = term.children[0]
    while first.kind in ("product", "either"):
        first = first.children[0]
    return first.kind in ("number", "fraction")


def _agreement(left: Node, right: Node) -> str:
    if "optimum" in (left.core.kind, right.core.kind):
        return "the optimum is the same"
    return "both sides are equal" + ", up to a constant" * (left.has_constant or right.has_constant)


def _slip_in_shapes(links: Links, *trees: Node) -> Finding | None:
    findings = map(links.misshapen, trees)
    return next((finding for finding in findings if finding and finding.verdict is Verdict.WRONG), None)


def _introduction(links: Links, thread: Thread, left: Node, right: Node, sign: str) -> Finding | None:
    """A name that first appears in mid-chain, or as in `log L(θ) = …`."""
    knowledge = links.knowledge
    for named, body in ((subject_of(right), left), (subject_of(left), right)):
        if not named:
            continue
        is_new = not (knowledge.is_unknown(named) or any(knowledge.related(named)))
        if sign != "=" or (is_new and all(name.letter != named.name.letter for name in body.names)):
            if body is left and named.kind == "name" and links.compare(left, right).holds:
                return None
            define(knowledge, named, body)
            thread.subjects.append(named)
            return assumed(f"a definition of {named.name}")
    if sign != "=" or (left.core.kind == "matrix" and right.core.kind == "optimum"):
        return assumed("a definition")
    solved = None if right.is_zero or subject_of(left) else solved_for_call(left, right)
    if solved and not any(knowledge.related(solved[0])) and solved[0].name not in right.names:
        define(knowledge, *solved)
        links.premises.add_objective(right, solved[0].children, right.at)
        return assumed(f"it says what {solved[0].name}(…) is")
    return None


def _premise_of_model(links: Links, thread: Thread, left: Node, right: Node) -> Finding | None:
    """A link that could not be checked because it is itself what gives something a meaning."""
    knowledge = links.knowledge
    has_density = any(node.text == "exp" or node.name.letter in ("script N", "e") for node in right.nodes)
    for call in left.mentions if has_density else ():
        if call.kind == "call" and call.name.letter in PROBABILITIES and not any(knowledge.related(call)):
            return assumed(f"it says what {call.name}(…) is")
    function = subject_of(left.core.children[0]) if left.core.kind == "derivative" else None
    if function and not thread.links and not any(knowledge.related(function)):
        return assumed(f"it says what the derivative of {function.name} is")
    if (
        (named := subject_of(right))
        and not knowledge.is_unknown(named)
        and named.name not in left.names
        and (named.kind == "call" or any(knowledge.related(named)))
    ):
        define(knowledge, named, left)
        return assumed(f"a new definition of {named.name}")
    return None


def _equation(links: Links, thread: Thread, left: Node, right: Node, chain: Chain, position: int) -> Finding:
    """An equality that need not be an identity: it may be a premise, or follow from one."""
    outcome = links.compare(left, right)
    if outcome.holds:
        is_by_value = outcome.reading and any(used.is_value for used in outcome.reading.definitions)
        omitted = links.left_out(left, right, chain.implied) if is_by_value and not thread.links else None
        return omitted or passed(outcome, _agreement(left, right))
    is_named_gradient = any(
        tree.core.kind == "derivative" and subject_of(tree.core.children[0]) for tree in (left, right)
    )
    if is_named_gradient or (thread.links and links.is_gradient):
        return assumed("the derivative is set to zero")
    following = chain.after(position)
    if following and not (right.is_zero or following.is_zero) and links.compare(left, following).holds:
        finding = links.failed(outcome, left, right, is_checked=True, is_bridged=True)
        if finding.verdict is not Verdict.UNREAD:
            return finding
    if omitted := links.left_out(left, right, chain.implied):
        return omitted
    follows, near = links.follows(left, right)
    is_zero = left.is_zero or right.is_zero
    found = follows or (
        None if is_zero else _false_identity(links, outcome, chain.formula.display and not near)
    )
    if found := found or links.misdeduced(near, chain.implied) or _slip_in_shapes(links, right, left):
        return found
    if convention := links.with_intercept(left, right):
        return convention
    if chain.implied and not thread.links:
        return (
            unread(outcome)
            if outcome.obstacle
            else Finding(Verdict.UNREAD, "it is not clear what this follows from")
        )
    if outcome.obstacle or not outcome.refuted or (outcome.refuted[0][0].doubts and not is_zero):
        return unread(outcome)
    return assumed("a premise", outcome.refuted[0][0])


def _false_identity(links: Links, outcome: Outcome, stands_alone: bool) -> Finding | None:
    """The same letters on both sides, and no "if" before it: it was meant to hold always."""
    if outcome.claim.test is trials.implication:
        return None
    left, right = outcome.claim.trees[:2]
    letters, others = (
        {letter.lower() for letter in links.premises.letters([side])} for side in (left, right)
    )
    is_short = len(left.nodes) + len(right.nodes) < _SMALLEST_IDENTITY
    if is_short or links.cues.is_supposed or letters != others:
        return None
    edit = repair(outcome, (1, 0), is_slip)
    if edit or (
        stands_alone and len(letters) > 1 and is_closed(outcome) and links.is_unexplained(left, right)
    ):
        return wrong(outcome, CHANGED, edit)
    return None
