"""The kinds of claim that a step can make, and the evidence that each needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from derivations.algebra.deciding import Verdict
from derivations.checking import roles, statements
from derivations.checking.evidence import Claim, Evidence, Trial, gather
from derivations.checking.facts import Fact, Facts, stems
from derivations.checking.numbers import between_numbers
from derivations.checking.policy import (
    BLUNDERS,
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
from derivations.reading.latex.scopes import Depth, parameter_of
from derivations.reading.latex.syntax import ZERO, Name, Node

RELATIONS = {"<": "<", ">": ">", r"\le": "≤", r"\ge": "≥", r"\succ": "≻", r"\succeq": "⪰", r"\ne": "≠"}


def stationary(objective: Node, variable: Node, at: int, unknowns: frozenset[str]) -> Fact:
    slope = Node("derivative", (objective, variable), at=at)
    return Fact((slope, ZERO), "=", at, "objective", unknowns, is_stationarity=True)


def _estimates(equations: Sequence[Sequence[Node]], subject: Node) -> frozenset[Name]:
    """The names such as θ̂ that stand for the θ of another equation, and never beside it."""
    found, refused = set[Name](), set[Name]()
    for trees in equations:
        by = {
            id(x)
            for tree in trees
            for n in tree.nodes
            if n.kind == "derivative"
            for v in n.variables
            for x in v.nodes
        }
        nodes = [n for tree in trees for n in tree.mentions if n.kind == "name" and id(n) not in by]
        for node in nodes:
            name = node.name
            if (
                u.undecorated(name) != name
                and (name.is_estimate or node is subject)
                and name.letter not in "yY"
            ):
                is_beside = any(
                    (o.name.accent, o.name.marks) != (name.accent, name.marks)
                    and stem(o) == stem(node)
                    and (o is subject or not o.name.accent)
                    for o in nodes
                )
                (refused if is_beside and node is not subject else found).add(parameter_of(name))
    # What holds at the estimate says nothing of the parameter at large.
    claimed = [node for tree in equations[0] for node in tree.mentions if node is not subject]
    general = {stem(x) for x in claimed if u.undecorated(x.name) == x.name and not x.name.accent}
    general -= {stem(node) for node in (*claimed, subject) if parameter_of(node.name) in found}
    names = (Node("name", name=name) for name in found - refused)
    return frozenset(x.name for x in names if general.isdisjoint((stem(x), x.name.letter)))


@dataclass(frozen=True)
class Claims:
    context: Context
    facts: Facts
    line: Callable[[int], str]  # an offset as "line 12"

    def variables(self, *trees: Node) -> tuple[Node, ...]:
        return tuple(likely_variables(self.context.closure(trees)))

    def evidence(self, left: Node, right: Node, at_solution: bool, head: Node | None = None) -> Evidence:
        """For `left = right`. `at_solution`: the equations to be solved count as hypotheses."""
        claim, definition = Claim(left, right), self.context.meaning_of(left.core)
        for form in definition.forms if definition and definition.head == left.core else ():
            if _is_same_operator(form.core, right.core):
                inside = self.evidence(form.core.children[0], right.core.children[0], False)
                if inside.proof and definition:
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
            return self.optimum(left, right, standing)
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
        claim = Claim(left, right, statements.related(RELATIONS[sign]))
        if proof := self.at_stationary_point(claim):
            return confirmed(proof, "the inequality holds where the equations to be solved do")
        evidence = gather(claim, self.context, self.facts.bearing_on([left, right], True))
        if evidence.proof:
            return confirmed(evidence.proof, "the inequality holds")
        if not evidence.failures:
            return unread(evidence.obstacle or f"no shapes were found that fit: {evidence.clashes[0][1]}")
        trial = evidence.failures[-1]
        # An inequality often rests on ranges that go without saying, so all its symbols must be known.
        notes = trial.reading.notes
        is_plain = not (
            notes.doubts or notes.definitions or notes.described or evidence.obstacle or trial.sources
        )
        since = self.context.prose.sentence(self.context.at)[0] - 1
        names = [node for tree in (left, right) for node in tree.mentions if node.kind == "name"]
        is_universal = bool(names) and all(self.facts.is_freed(node, since) for node in names)
        is_plain &= is_universal or not (
            notes.undeclared and self.context.prose.mentions(r"\w", self.context.at)
        )
        if (
            is_plain
            and (is_universal or standing.role is Role.LINK)
            and trial.judgement.verdict is Verdict.WRONG
        ):
            return Finding(Verdict.WRONG, "the inequality fails", trial)
        remedy = "state the ranges that it needs, as in $x > 0$"
        return unread("it does not hold for all values", NOT_SHOWN, remedy)

    def at_stationary_point(self, claim: Claim) -> Trial | None:
        """J(a) ≥ J(θ̂), where θ̂ is what the equations above are solved for."""
        left, right, recent = claim.left.core, claim.right.core, self.facts.recent()
        if not (left.kind == right.kind == "call" and left.name == right.name):
            return None
        solved = {fact.trees[0].core for fact in recent if fact.origin == "deduced" and fact.is_solved}
        if any(self.context.meaning_of(node) and node not in solved for node in right.children):
            return None  # it has a definition of its own
        premises = self.facts.conditions(stems([left, right]))
        if not premises or not _estimates([(left, right)], ZERO):
            return None
        trees = [tree for fact in premises for tree in fact.trees]
        return self.deduced(replace(claim, givens=tuple(premises)), ZERO, trees).proof

    def proportion(self, left: Node, right: Node, head: Node | None) -> Finding:
        claim = Claim(left, right, statements.proportional, _outcomes(head) or self.variables(right))
        evidence = gather(claim, self.context)
        if evidence.proof:
            return confirmed(evidence.proof, "the two sides are proportional")
        if evidence.failures and (edit := mending_edit(evidence, self.context, "right", ["sign"])):
            return Finding(Verdict.WRONG, "the two sides are not proportional", evidence.failures[-1], edit)
        return unread(evidence.obstacle or "the two sides were not found to be proportional")

    def optimum(self, left: Node, right: Node, standing: Standing) -> Finding:
        first, second = left.core, right.core
        optimum, value = (first, right) if first.kind == "optimum" else (second, left)
        variables = optimum.variables or second.children[1:] or self.variables(optimum.children[0])
        constraints = [[one for one in side.children if one.kind == "relation"] for side in (first, second)]
        if first.kind != second.kind:
            if not optimum.text.startswith("arg") or len(variables) != 1:
                return unread(f"the value of this {optimum.text} is not worked out")
            return self.optimiser(optimum, variables[0], value, constraints[0] + constraints[1])
        if constraints[0] != constraints[1] or first.text.startswith("arg") != second.text.startswith("arg"):
            return unread("the two sides are different problems")
        meaning = statements.same_optimiser(is_opposite=first.text[-3:] != second.text[-3:])
        claim = Claim(first.children[0], second.children[0], meaning, tuple(variables))
        if not first.text.startswith("arg"):
            if first.text == second.text and (
                proof := gather(Claim(claim.left, claim.right), self.context).proof
            ):
                return confirmed(proof, "the two objectives are equal")
            if gather(claim, self.context).proof:
                return unread(
                    "the two are attained at the same point, but differ in value",
                    "min stands for argmin",
                    r"write \arg\min",
                )
        standing = replace(standing, role=Role.EQUATION)
        return verdict(
            gather(claim, self.context),
            standing,
            self.context,
            "the two have the same optimiser",
            "this step moves the optimum",
        )

    def optimiser(self, optimum: Node, variable: Node, value: Node, constraints: Sequence[Node]) -> Finding:
        objective, is_least, at = optimum.children[0], optimum.text == "argmin", optimum.at
        if constraints:
            return self.constrained(objective, variable, value, constraints[0], is_least)
        premise = stationary(objective, variable, at, frozenset([stem(variable)]))
        evidence, slope = self.deduction(variable, value, [premise]), premise.trees[0]

        def is_curved(is_convex: bool) -> bool:
            claim = Claim(slope, slope, statements.curved(is_convex), (variable,), depth=Depth())
            return bool(gather(claim, self.context).proof)

        if not evidence.proof:
            role = Role.CONSEQUENCE if is_curved(is_least) else Role.SEQUEL
            return verdict(evidence, Standing(role, True), self.context, "", "the gradient is not zero here")
        if is_curved(is_least):
            return confirmed(
                evidence.proof,
                f"the gradient is zero only here, and the objective is {'convex' if is_least else 'concave'}",
            )
        if is_curved(not is_least):
            return Finding(
                Verdict.WRONG, f"this is where the objective is {'largest' if is_least else 'least'}"
            )
        return unread(
            "the gradient is zero here, but the objective is not convex or concave",
            "an optimum is not shown to be global",
        )

    def constrained(
        self, objective: Node, variable: Node, value: Node, constraint: Node, is_least: bool
    ) -> Finding:
        """The value must be allowed, and no allowed point may be better."""
        if not constraint.children or variable.kind != "name":
            return unread("the constraint is not read")
        sign = RELATIONS.get(constraint.text, "=")

        def there(tree: Node) -> Node:
            return tree.with_each(variable.name, lambda _: Node("brackets", (value,)))

        left, right = map(there, constraint.children)
        allowed = gather(Claim(left, right, statements.related(sign)), self.context)
        if not allowed.proof:
            if allowed.failures and not (left.names | right.names):
                return Finding(Verdict.WRONG, "this point breaks the constraint", allowed.failures[-1])
            return unread("the point need not meet the constraint", NOT_SHOWN)
        given = Fact(constraint.children, sign, constraint.children[0].at, "supposed")
        best = gather(
            Claim(objective, there(objective), statements.related("≥" if is_least else "≤"), givens=(given,)),
            self.context,
        )
        if best.proof and variable.name in objective.names:
            return confirmed(best.proof, "it meets the constraint, and no point that does is better")
        return unread(
            "it was not shown that no other point is better", "an optimum is not shown to be global"
        )

    def deduction(self, left: Node, right: Node, premises: Sequence[Fact]) -> Evidence:
        subject = left.core.children[0].core if left.core.kind == "power" else left.core
        return self.deduced(Claim(left, right, givens=tuple(premises)), subject)

    def deduced(self, claim: Claim, subject: Node, beside: Sequence[Node] = ()) -> Evidence:
        """With each estimate as its unknown, and the inequalities that bear on the claim or on `beside`."""
        sides, premises = (claim.left, claim.right), claim.givens
        estimates = _estimates([sides, *(fact.trees for fact in premises)], subject)
        depth = Depth(frozenset(), estimates=estimates, is_deduction=True)
        others = [
            f
            for f in self.facts.bearing_on([*sides, *beside], False)
            if f not in premises and f.origin == "supposed" and f.relation != "="
        ]
        return gather(
            replace(claim, givens=(*premises, *others[: 2 + len(beside)]), depth=depth), self.context
        )

    def consequence(
        self, left: Node, right: Node, is_next: Callable[[Fact], bool], is_in_passing: bool
    ) -> tuple[Finding, Fact] | None:
        """Whether the equation follows from earlier ones, and from which. None if none is like it."""
        facts = self.facts
        groups = [[fact] for fact in facts.premises([left, right])]
        system = facts.system([left, right])
        if groups and groups[0][0] is facts.recent()[0] and is_next(groups[0][0]):
            # It is said to follow from the equation just before, and not from some smaller problem.
            letters = facts.letters(groups[0][0].trees)
            groups = [group for group in groups if not facts.letters(group[0].trees) < letters or system]
        groups[1:1] = [group for group in (facts.solved([left, right]), system) if group]
        groups = [group for group in groups if all(facts.binds(fact, [left, right]) for fact in group)]
        tried = []
        for group in groups:
            evidence = self.deduction(left, right, group)
            if evidence.proof:
                used = [fact for fact in group if fact.at in evidence.proof.uses] or group
                source = "a zero gradient, by " if used[0].origin in ("gradient", "objective") else ""
                lines = " and ".join(dict.fromkeys(self.line(fact.at) for fact in used[::-1]))
                premise = replace(used[0], is_stationarity=any(fact.is_stationarity for fact in used))
                return confirmed(evidence.proof, f"it follows from {source}{lines}"), premise
            tried.append((evidence, group))
        own = facts.letters([left, right])
        findings = []
        tried.sort(key=lambda pair: len(pair[1]) < len(pair[1][0].unknowns))
        for evidence, group in tried[:3]:
            premise = group[0]
            lost = facts.letters(premise.trees) - own
            is_whole = len(group) == len(premise.unknowns) or (len(premise.unknowns) < 2 and not system)
            follows = is_next(premise) and is_whole and premise is facts.recent()[0]
            if lost and not follows and len(premise.unknowns) < 2:
                continue
            standing = Standing(
                Role.CONSEQUENCE if follows else Role.SEQUEL,
                stem(left.core) in premise.unknowns and left.core.kind == "name",
                is_in_passing=is_in_passing and not premise.is_stationarity,
            )
            finding = verdict(
                evidence, standing, self.context, "", f"this does not follow from {self.line(premise.at)}"
            )
            if finding.verdict is Verdict.WRONG:
                solution = Fact((left, right), "=", left.at, "supposed", premise.unknowns)
                if (
                    not (lost or finding.edit)
                    and self.deduction(premise.trees[0], premise.trees[1], [solution]).proof
                ):
                    message = "it is one solution of the equation before, which has others"
                    finding = unread(message, "a solution is not the only one")
                return finding, premise
            findings.append((finding, premise))
        return findings[0] if findings else None

    def descent(self, variable: Node, direction: Node, is_subtracted: bool) -> Finding | None:
        """An update by a multiple of `direction`, held against the gradient of the latest objective."""
        slopes = (f for f in self.facts.recent() if f.origin == "objective" and stem(variable) in f.unknowns)
        objective = next(slopes, None)
        if not objective or "derivative" in direction.kinds:
            return None
        indices = tuple(mark for mark in variable.name.marks if mark in "j" or mark.isdecimal())
        plain = Node("name", name=Name(variable.name.letter, "", indices))
        slope = Node("derivative", (objective.trees[0].children[0], plain))
        marks = tuple(mark for mark in variable.name.marks if not roles.is_iterate(mark))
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
        edit = mending_edit(evidence, self.context, "right", BLUNDERS[:1]) if evidence.failures else None
        message = f"this update is not along the gradient of {self.line(objective.at)}"
        return Finding(Verdict.WRONG, message, edit=edit) if edit else None


def _is_same_operator(first: Node, second: Node) -> bool:
    """Whether the two are the same average or integral, so that they are equal if what is inside is."""
    is_mean = first.kind == "call" and first.name.letter in u.MOMENTS and bool(first.name.marks)
    return (is_mean or first.kind == "integral") and first.over(
        *second.children[:1], *first.children[1:]
    ) == second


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
