"""Judging one claim: an equality, an inequality, a proportion or a step of gradient descent."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from derivations.algebra.deciding import Verdict
from derivations.checking import patterns, statements
from derivations.checking.deductions import proof_at_stationary_point
from derivations.checking.evidence import Claim, Evidence, gather
from derivations.checking.facts import Facts, stems
from derivations.checking.numbers import between_numbers
from derivations.checking.optima import judge_optimum
from derivations.checking.policy import (
    CHANGED,
    NOT_SHOWN,
    Finding,
    Role,
    Standing,
    confirmed,
    unread,
    verdict,
)
from derivations.checking.repair import mending_edit
from derivations.reading.latex import usage as u
from derivations.reading.latex.calculus import likely_variables
from derivations.reading.latex.definitions import Context, stem
from derivations.reading.latex.syntax import Name, Node


@dataclass(frozen=True)
class Claims:
    context: Context
    facts: Facts
    line: Callable[[int], str]  # an offset as "line 12"

    def variables(self, *trees: Node) -> tuple[Node, ...]:
        return tuple(likely_variables(self.context.closure(trees)))

    def evidence(
        self, left: Node, right: Node, at_solution: bool = False, head: Node | None = None
    ) -> Evidence:
        """For `left = right`. `at_solution`: the equations to be solved count as hypotheses."""
        claim, definition = Claim(left, right), self.context.meaning_of(left.core)
        if definition and definition.head == left.core:
            for form in definition.forms:
                if _is_same_operator(form.core, right.core):
                    inside = self.evidence(form.core.children[0], right.core.children[0])
                    if inside.proof:
                        inside.proof.reading.notes.definitions.append(definition)
                        return inside
        if left.has_constant or right.has_constant:
            own = _outcomes(head) or self.variables(right)
            claim = Claim(left, right, statements.equal_but_for_a_constant, own)
        return gather(claim, self.context, self.facts.bearing_on([left, right], at_solution, head))

    def equality(
        self, left: Node, right: Node, standing: Standing, at_solution: bool, head: Node | None = None
    ) -> Finding:
        if "optimum" in (left.core.kind, right.core.kind):
            return judge_optimum(self.facts, left, right, standing)
        first, second = left.core, right.core
        if _is_same_operator(first, second):
            inside = replace(standing, role=Role.EQUATION)
            return self.equality(first.children[0], second.children[0], inside, False, head)
        if right.name.letter == "const":
            return unread("it is not clear in what this is constant")
        return self.judged(self.evidence(left, right, at_solution, head), standing)

    def judged(self, evidence: Evidence, standing: Standing) -> Finding:
        claim = evidence.claim
        if not evidence.proof and (numeric := between_numbers(evidence)):
            return numeric
        standing = replace(
            standing,
            has_loose_end=standing.has_loose_end or self.facts.has_loose_end([claim.left, claim.right]),
        )
        is_exact = claim.meaning is statements.equal
        holds = "the two sides are equal" if is_exact else "the two sides differ by a constant"
        return verdict(evidence, standing, self.context, holds, CHANGED)

    def inequality(self, left: Node, right: Node, sign: str, standing: Standing) -> Finding:
        claim = Claim(left, right, statements.related(statements.RELATIONS[sign]))
        if proof := proof_at_stationary_point(self.facts, claim):
            return confirmed(proof, "the inequality holds where the equations to be solved do")
        evidence = gather(claim, self.context, self.facts.bearing_on([left, right], at_solution=True))
        if evidence.proof:
            return confirmed(evidence.proof, "the inequality holds")
        if not evidence.failures:
            return unread(evidence.obstacle or f"no shapes were found that fit: {evidence.clashes[0][1]}")
        trial = evidence.failures[-1]
        if self.is_fully_stated(evidence, standing) and trial.judgement.verdict is Verdict.WRONG:
            return Finding(Verdict.WRONG, "the inequality fails", trial)
        remedy = "state the ranges that it needs, as in $x > 0$"
        return unread("it does not hold for all values", NOT_SHOWN, remedy)

    def is_fully_stated(self, evidence: Evidence, standing: Standing) -> bool:
        """An inequality often rests on ranges that go without saying, so all its symbols must be known."""
        trial, claim = evidence.failures[-1], evidence.claim
        notes = trial.reading.notes
        if notes.doubts or notes.definitions or notes.described or evidence.obstacle or trial.sources:
            return False
        names = [node for tree in (claim.left, claim.right) for node in tree.mentions if node.kind == "name"]
        if names and all(map(self.facts.is_quantified_here, names)):
            return True
        words_may_restrict = notes.undeclared and self.context.prose.mentions(r"\w", self.context.at)
        return standing.role is Role.LINK and not words_may_restrict

    def proportion(self, left: Node, right: Node, head: Node | None) -> Finding:
        claim = Claim(left, right, statements.proportional, _outcomes(head) or self.variables(right))
        evidence = gather(claim, self.context)
        if evidence.proof:
            return confirmed(evidence.proof, "the two sides are proportional")
        if evidence.failures and (edit := mending_edit(evidence, self.context, "right", ["sign"])):
            return Finding(Verdict.WRONG, "the two sides are not proportional", evidence.failures[-1], edit)
        return unread(evidence.obstacle or "the two sides were not found to be proportional")

    def descent(self, variable: Node, direction: Node, is_subtracted: bool) -> Finding | None:
        """Hold the g of θ ← θ − αg against the gradient of the latest objective. None if no mistake shows."""
        slopes = (f for f in self.facts.recent() if f.origin == "objective" and stem(variable) in f.unknowns)
        objective = next(slopes, None)
        if not objective or "derivative" in direction.kinds:
            return None
        indices = tuple(mark for mark in variable.name.marks if mark in "j" or mark.isdecimal())
        plain = Node("name", name=Name(variable.name.letter, "", indices))
        slope = Node("derivative", (objective.trees[0].children[0], plain))
        marks = tuple(mark for mark in variable.name.marks if not patterns.is_iterate(mark))
        if marks != variable.name.marks:  # the gradient is taken at wₜ
            current = variable.name._replace(marks=marks)
            direction = direction.with_each(variable.name, lambda node: replace(node, name=current))
        evidence = gather(Claim(slope, direction, statements.multiple), self.context)
        if evidence.proof:
            agrees = bool(gather(Claim(slope, direction, statements.positive_multiple), self.context).proof)
            prose, at = self.context.prose, self.context.at
            is_descent = prose.mentions("descent|下降", at) and not prose.mentions(
                "ascent|maximi|likelihood|上升|似然", at
            )
            if agrees != is_subtracted and is_descent:
                return Finding(
                    Verdict.WRONG, f"this update goes up the objective of {self.line(objective.at)}"
                )
            return None
        edit = mending_edit(evidence, self.context, "right", ["sign"]) if evidence.failures else None
        message = f"this update is not along the gradient of {self.line(objective.at)}"
        return Finding(Verdict.WRONG, message, edit=edit) if edit else None


def _is_same_operator(first: Node, second: Node) -> bool:
    """Whether the two are the same average or integral, so that they are equal if what is inside is."""
    is_mean = first.kind == "call" and first.name.letter in u.MOMENTS and bool(first.name.marks)
    if not (is_mean or first.kind == "integral"):
        return False
    return first.over(*second.children[:1], *first.children[1:]) == second


def _outcomes(head: Node | None) -> tuple[Node, ...]:
    """The β of log p(β | y), and the θ of ℓ(θ)."""
    call = next((node for node in head.nodes if node.kind == "call"), None) if head else None
    if not call:
        return ()
    own = call.children[: call.text.replace(";", "|").partition("|")[0].count(",") + 1]
    names = (one.children[0] if one.kind == "power" else one for one in own)
    is_likelihood = stems(own) <= {"y", "Y", "t", "x", "X"} and len(own) < len(call.children)
    outcomes = () if is_likelihood else tuple(one for one in names if one.kind == "name")
    return tuple(one for one in outcomes if one.name.letter not in u.DATA) or outcomes
