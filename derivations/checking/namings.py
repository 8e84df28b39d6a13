"""`name = body`: a new name, a restatement, an update, or the solution of an equation."""

from derivations.algebra.deciding import Verdict
from derivations.checking import trials
from derivations.checking.claims import repair
from derivations.checking.edits import Edit
from derivations.checking.findings import Finding, assumed, is_closed, passed, wrong
from derivations.checking.links import CHANGED, Links, is_slip
from derivations.checking.subjects import earlier_value
from derivations.reading.latex.context import PROBABILITIES, Definition
from derivations.reading.latex.names import RECENT
from derivations.reading.latex.statements import Chain
from derivations.reading.latex.syntax import Node

_RATES = ("alpha", "eta", "gamma", "rho")
_SMALLEST_RESTATEMENT = 6  # in nodes; short formulas differ by one sign or factor on purpose


def naming(links: Links, subject: Node, body: Node, chain: Chain, position: int) -> Finding:
    knowledge = links.knowledge
    is_claim = chain.sides[position].sign == "=" and bool(body.names)
    versions = [old for old in knowledge.related(subject) if old.body is not body]
    finding, what = None, "a definition"
    if body.core.kind == "optimum":
        pass
    elif knowledge.is_unknown(subject) and (old := earlier_value(subject, body)):
        finding, what = _update(links, old, subject, body, is_claim), "an update"
    elif knowledge.is_unknown(subject) and is_claim:
        finding, near = links.follows(subject, body)
        finding = (
            links.left_out(subject, body, chain.implied) or finding or links.misdeduced(near, chain.implied)
        )
    elif versions and is_claim:
        finding = _restatement(links, subject, body, versions[0], chain.after(position))
    if not finding and is_claim and subject.name.letter in ("ell", "l", "LL"):
        finding = _log_likelihood(links, body)
    finding = finding or links.misshapen(body)
    if finding and finding.verdict is not Verdict.ASSUMED:
        return finding
    return assumed(f"{what} of {subject.name}", finding.reading if finding else None)


def _update(links: Links, old: Node, subject: Node, body: Node, is_claim: bool) -> Finding | None:
    """A step of descent is the author's choice, but it should be along the gradient that was derived."""
    if not any(name.letter in _RATES for name in body.names):
        if not is_claim or old.name != subject.name:
            return None
        if (same := links.compare(subject, body)).holds:
            return passed(same, "both sides are equal")
        follows, near = links.follows(subject, body)  # an equation that has the unknown on both sides
        return follows or links.misdeduced(near, is_implied=False)
    if body.kind != "add" or body.kinds & {"derivative", "stack", "matrix"}:
        return None
    return links.misdeduced(links.follows(old, body)[1], is_implied=False)


def _log_likelihood(links: Links, body: Node) -> Finding | None:
    """ℓ just after a likelihood L is its logarithm, though constants may be dropped and the sign turned."""
    likelihoods = (
        old
        for letter in ("L", "script L")
        for old in links.knowledge.lookup((letter, "", ()))[:1]
        if old.body and links.at - old.at < RECENT
    )
    old = next(likelihoods, None)
    if not old or not old.body or old.head.name in body.names:
        return None
    if not any(node.text == "log" for node in body.nodes):
        return None
    if links.premises.letters([old.body]) != links.premises.letters([body]):
        return None
    logarithm = Node("function", (old.body,), "log", at=old.at)
    outcome = links.compare(logarithm, body)
    if outcome.holds:
        return passed(outcome, f"it is the logarithm of {links.line(old.at)}")
    if links.compare(logarithm, body, trials.proportion).holds or not (
        edit := repair(outcome, (1,), is_slip)
    ):
        return None
    return wrong(outcome, f"this is not the logarithm of {links.line(old.at)}", edit)


def _restatement(
    links: Links, subject: Node, body: Node, old: Definition, following: Node | None
) -> Finding | None:
    """A name that has a meaning may get another. That is a slip only if it all but repeats the last."""
    meant, written = links.premises.letters([subject]), links.premises.letters([body])
    if not old.body or not (old.is_value or meant & written):
        return None
    outcome = links.compare(subject, body)
    if outcome.holds:
        return passed(outcome, f"it agrees with the definition of {subject.name}")
    is_other_probability = subject.name.letter in PROBABILITIES and subject.children != old.head.children
    if old.is_value or is_other_probability or links.at - old.at > 2 * RECENT:
        return None
    if following and links.compare(subject, following).holds and not links.compare(body, following).holds:
        edit = repair(outcome, (1,))
        return wrong(outcome, CHANGED, edit) if edit or is_closed(outcome, may_lose=True) else None
    is_multiplied_out = links.cues.goes_on and not body.kinds & {"norm", "bars", "function", "sum"}
    is_same = links.cues.is_rewritten or (is_multiplied_out and subject == old.head and written == meant)
    if is_same and not links.compare(subject, body, trials.proportion).holds:
        finding = links.failed(outcome, old.body, body, is_checked=True, is_bridged=False)
        if finding.verdict is Verdict.WRONG:
            return finding
    is_model = subject.name.letter in ("h", "f", "g")
    if is_model or links.cues.is_defined or written != meant or len(body.nodes) < _SMALLEST_RESTATEMENT:
        return None
    if any(mark.isdecimal() for name in body.names - old.body.names for mark in name.marks):
        return None  # an intercept has been split off
    # An objective is often given again with its penalty weighted otherwise, but not multiplied out.
    penalties = [
        term for term in body.terms() if any(name.letter in ("lambda", "alpha") for name in term.names)
    ]
    is_expanded = any(node.kind == "add" and len(node.children) > 2 for node in body.nodes)

    def is_unintended(edit: Edit) -> bool:
        is_fixed = not penalties or (
            is_expanded and not any(edit.old is node for term in penalties for node in term.nodes)
        )
        return edit.kind in ("sign", "transpose", "order") or (edit.kind in ("factor", "scale") and is_fixed)

    if links.compare(subject, body, trials.proportion).holds or not (
        edit := repair(outcome, (1,), is_unintended)
    ):
        return None
    return wrong(outcome, f"this differs from the definition on {links.line(old.at)}", edit)


def contradicted(links: Links, announced: Node, derived: Node) -> Finding | None:
    """A result is often stated first and derived afterwards. The two must agree."""
    if links.premises.letters([announced]) != links.premises.letters([derived]):
        return None
    outcome = links.compare(derived, announced)
    edit = None if outcome.holds else repair(outcome, (1,), is_slip)
    return (
        wrong(outcome, f"this differs from what is derived on {links.line(derived.at)}", edit)
        if edit
        else None
    )
