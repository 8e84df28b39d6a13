"""Claims that follow from earlier equations, as θ̂ = (XᵀX)⁻¹Xᵀy does from XᵀXθ = Xᵀy."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from derivations.algebra.deciding import Verdict
from derivations.checking.evidence import Claim, Evidence, Trial, gather
from derivations.checking.facts import Fact, Facts, stems
from derivations.checking.policy import Finding, Role, Standing, confirmed, unread, verdict
from derivations.reading.latex import usage as u
from derivations.reading.latex.definitions import stem
from derivations.reading.latex.scopes import Depth, parameter_of
from derivations.reading.latex.syntax import ZERO, Name, Node

_MOST_JUDGED = 3  # sets of premises, of those from which a claim does not follow


class Deduced(NamedTuple):
    finding: Finding
    premise: Fact  # the equation that it was held against

    @property
    def is_decided(self) -> bool:
        return self.finding.verdict is not Verdict.UNREAD


def _names_outside_variables(trees: Sequence[Node]) -> list[Node]:
    """All names but the θ of each ∂/∂θ."""
    derivatives = (node for tree in trees for node in tree.nodes if node.kind == "derivative")
    variables = {id(node) for one in derivatives for variable in one.variables for node in variable.nodes}
    return [x for tree in trees for x in tree.mentions if x.kind == "name" and id(x) not in variables]


def _is_rival(other: Node, estimate: Node, subject: Node) -> bool:
    """Whether `other` is the plain θ, or the θ̃ that is solved for, and so differs from the estimate θ̂."""
    is_other = (other.name.accent, other.name.marks) != (estimate.name.accent, estimate.name.marks)
    return is_other and stem(other) == stem(estimate) and (other is subject or not other.name.accent)


def _estimates(equations: Sequence[Sequence[Node]], subject: Node) -> frozenset[Name]:
    """The names such as θ̂ to read as plain θ. One that shares an equation with θ is not among them.

    The first equation is the claim, and `subject` is what that is solved for.
    """
    found, refused = set[Name](), set[Name]()
    for trees in equations:
        nodes = _names_outside_variables(trees)
        for node in nodes:
            name = node.name
            if u.undecorated(name) == name or name.letter in "yY":
                continue
            if node is subject:
                found.add(parameter_of(name))
            elif name.is_estimate:
                has_rival = any(_is_rival(other, node, subject) for other in nodes)
                (refused if has_rival else found).add(parameter_of(name))
    # What holds at the estimate says nothing of the parameter at large.
    claimed = [node for tree in equations[0] for node in tree.mentions if node is not subject]
    general = {stem(node) for node in claimed if u.is_undecorated(node.name)}
    general -= {stem(node) for node in (*claimed, subject) if parameter_of(node.name) in found}
    names = (Node("name", name=name) for name in found - refused)
    return frozenset(x.name for x in names if general.isdisjoint((stem(x), x.name.letter)))


def _gather(facts: Facts, claim: Claim, subject: Node, beside: Sequence[Node] = ()) -> Evidence:
    """With each estimate as its unknown, and the inequalities that bear on the claim or on `beside`."""
    sides, premises = (claim.left, claim.right), claim.givens
    estimates = _estimates([sides, *(fact.trees for fact in premises)], subject)
    depth = Depth(frozenset(), estimates=estimates, is_deduction=True)
    others = [
        fact
        for fact in facts.bearing_on([*sides, *beside])
        if fact not in premises and fact.origin == "supposed" and fact.relation != "="
    ]
    return gather(replace(claim, givens=(*premises, *others[: 2 + len(beside)]), depth=depth), facts.context)


def deduce(facts: Facts, left: Node, right: Node, premises: Sequence[Fact]) -> Evidence:
    """The evidence that `left = right` follows from the premises."""
    subject = left.core.children[0].core if left.core.kind == "power" else left.core
    return _gather(facts, Claim(left, right, givens=tuple(premises)), subject)


def proof_at_stationary_point(facts: Facts, claim: Claim) -> Trial | None:
    """J(a) ≥ J(θ̂), where θ̂ is what the equations above are solved for."""
    left, right = claim.left.core, claim.right.core
    if not (left.kind == right.kind == "call" and left.name == right.name):
        return None
    solved = {fact.trees[0].core for fact in facts.recent() if fact.origin == "deduced" and fact.is_solved}
    if any(facts.context.meaning_of(node) and node not in solved for node in right.children):
        return None  # it has a definition of its own
    premises = facts.conditions(stems([left, right]))
    if not premises or not _estimates([(left, right)], ZERO):
        return None
    trees = [tree for fact in premises for tree in fact.trees]
    return _gather(facts, replace(claim, givens=tuple(premises)), ZERO, trees).proof


def _premise_sets(
    facts: Facts, sides: Sequence[Node], system: list[Fact], leads_here: Callable[[Fact], bool]
) -> list[list[Fact]]:
    """What an equation may follow from, the likeliest first."""
    singles = facts.premises(sides)
    if singles and singles[0] is facts.recent()[0] and leads_here(singles[0]) and not system:
        # It is said to follow from the equation just before, and not from some smaller problem.
        letters = facts.letters(singles[0].trees)
        singles = [fact for fact in singles if not facts.letters(fact.trees) < letters]
    sets = [singles[:1], facts.solved(sides), system, *([fact] for fact in singles[1:])]
    return [premises for premises in sets if premises and all(facts.binds(fact, sides) for fact in premises)]


def _confirmed(proof: Trial, premises: list[Fact], line: Callable[[int], str]) -> Deduced:
    used = [fact for fact in premises if fact.at in proof.uses] or premises
    source = "a zero gradient, by " if used[0].origin in ("gradient", "objective") else ""
    lines = " and ".join(dict.fromkeys(line(fact.at) for fact in reversed(used)))
    premise = replace(used[0], is_stationarity=any(fact.is_stationarity for fact in used))
    return Deduced(confirmed(proof, f"it follows from {source}{lines}"), premise)


def _is_one_solution(facts: Facts, left: Node, right: Node, premise: Fact) -> bool:
    """Whether the premise follows from the claim, as x² = 4 does from x = 2."""
    solution = Fact((left, right), "=", left.at, "supposed", premise.unknowns)
    return bool(deduce(facts, premise.trees[0], premise.trees[1], [solution]).proof)


def consequence(
    facts: Facts,
    left: Node,
    right: Node,
    leads_here: Callable[[Fact], bool],
    is_in_passing: bool,
    line: Callable[[int], str],
) -> Deduced | None:
    """Whether the equation follows from earlier ones, and from which. None if none is like it.

    `leads_here` tells whether the text goes straight from a fact to this equation.
    """
    system = facts.system([left, right])
    failed = []
    for premises in _premise_sets(facts, [left, right], system, leads_here):
        evidence = deduce(facts, left, right, premises)
        if evidence.proof:
            return _confirmed(evidence.proof, premises, line)
        failed.append((premises, evidence))

    failed.sort(key=lambda pair: _is_underdetermined(pair[0]))
    own, first = facts.letters([left, right]), None
    for premises, evidence in failed[:_MOST_JUDGED]:
        premise = premises[0]
        lost, has_several_unknowns = facts.letters(premise.trees) - own, len(premise.unknowns) > 1
        is_complete = len(premises) == len(premise.unknowns) or not (has_several_unknowns or system)
        follows = leads_here(premise) and is_complete and premise is facts.recent()[0]
        if lost and not follows and not has_several_unknowns:
            continue
        standing = Standing(
            Role.CONSEQUENCE if follows else Role.SEQUEL,
            is_left_checked=stem(left.core) in premise.unknowns and left.core.kind == "name",
            is_in_passing=is_in_passing and not premise.is_stationarity,
        )
        finding = verdict(
            evidence, standing, facts.context, "", f"this does not follow from {line(premise.at)}"
        )
        if finding.verdict is Verdict.WRONG:
            if not (lost or finding.edit) and _is_one_solution(facts, left, right, premise):
                message = "it is one solution of the equation before, which has others"
                finding = unread(message, "a solution is not the only one")
            return Deduced(finding, premise)
        first = first or Deduced(finding, premise)
    return first


def _is_underdetermined(premises: list[Fact]) -> bool:
    return len(premises) < len(premises[0].unknowns)
