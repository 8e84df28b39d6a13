"""The role of a step whose sign is not `=`: an inequality, a proportion or a distribution."""

from dataclasses import replace

from derivations.checking import patterns
from derivations.checking.distributions import has_law, law_of, same_law
from derivations.checking.facts import Fact
from derivations.checking.policy import Role, Standing
from derivations.checking.record import Record
from derivations.checking.statements import RELATIONS
from derivations.checking.threads import Thread
from derivations.reading.latex.declarations.properties import SIGN_TRAITS
from derivations.reading.latex.prose import Offer
from derivations.reading.latex.statements import Chain, Side
from derivations.reading.latex.syntax import Name, Node


def follow_comparison(record: Record, thread: Thread, chain: Chain, side: Side) -> None:
    """Judge an inequality or a ∝. Any other sign, such as ≈ or ∈, gets no finding."""
    left, right = thread.last_row, side.tree
    if left and right and side.sign in RELATIONS:
        _follow_inequality(record, thread, chain, side, left, right)
    elif left and right and side.sign == r"\propto":
        subject = None if thread.links else patterns.subject_of(left)
        if not subject or record.context.meaning_of(subject):
            record.findings[side] = record.claims.proportion(left, right, thread.head)
        if thread.subject or subject:
            record.add_objective(right, (), right.at)
    thread.start_anew(side)


def _follow_inequality(
    record: Record, thread: Thread, chain: Chain, side: Side, left: Node, right: Node
) -> None:
    """Keep it if it is a hypothesis, such as 0 < λ, and judge it if it is a claim."""
    sign, offer, is_first = side.sign, record.offer(chain), not thread.links
    is_bound = is_first and (_is_atom(left) or _is_atom(right))  # ‖x‖ ≤ c
    is_range = is_bound and all(_is_atom(tree) or not tree.names for tree in (left, right))  # p < 1/2
    is_claimed = chain.formula.display or (offer is Offer.ASSERTED and not is_bound)
    if is_range or (is_first and offer in (Offer.SUPPOSED, Offer.STATED)):
        if _is_usable(left, sign, right, record.context.indices):
            at = chain.formula.start
            until = record.prose.reach(at)[1]
            record.facts.add(Fact((left, right), RELATIONS[sign], at, "supposed", until=until))
    elif sign != r"\ne" and (not is_first or (is_claimed and not chain.aside)):
        standing = Standing(Role.EQUATION if is_first else Role.LINK)
        record.findings[side] = record.claims.inequality(left, right, sign, standing)


def _is_atom(tree: Node) -> bool:
    return tree.core.kind in ("name", "number")


def _is_usable(left: Node, sign: str, right: Node, indices: frozenset[str]) -> bool:
    """Whether a supposed inequality is one to give to the kernel."""
    is_trait = sign in SIGN_TRAITS and right.is_zero and left.kind == "name"  # λ > 0 is a declaration
    is_of_index = bool((left.names | right.names) & set(map(Name, indices)))  # i < n
    is_for_some = sign == r"\ne" and len((left.free_marks | right.free_marks) & indices) > 1  # μᵢ ≠ μⱼ
    return not (is_trait or is_of_index or is_for_some)


def follow_distribution(record: Record, thread: Thread, chain: Chain, side: Side) -> None:
    """ε ~ N(0, σ²I) is a hypothesis. After it and y = Xβ + ε, y ~ N(Xβ, σ²I) is a claim."""
    value, law, finding = thread.last_row, law_of(side.tree), None
    standing = Standing(Role.LINK, is_left_checked=True)
    is_supposed = record.offer(chain) is Offer.SUPPOSED or chain in record.antecedents
    if law and thread.law:
        finding = same_law(record.claims, thread.law, law, standing)
    elif law and value and not is_supposed and record.context.is_made_of_random(value):
        finding = has_law(record.claims, value, law, replace(standing, role=Role.IDENTITY))
    if not (thread.law or (finding and finding.holds)):
        record.add_distribution(thread.head if thread.subject else value, law, chain)
    if finding:
        record.findings[side] = finding
    thread.law = finding.edit.tree() if finding and finding.edit else law
    thread.start_anew(side)
