"""A name alone on the left of `=`: a definition, an update, a solution, or an old name restated."""

from dataclasses import replace

from derivations.algebra.deciding import Verdict
from derivations.checking import patterns, statements
from derivations.checking.distributions import has_law, implied_law
from derivations.checking.evidence import Claim, gather
from derivations.checking.policy import (
    NOT_SHOWN,
    SLIPS,
    UNSTATED,
    Finding,
    Role,
    Standing,
    assumed,
    confirmed,
    unread,
)
from derivations.checking.record import Record
from derivations.checking.repair import holds_as, mending_edit
from derivations.checking.threads import Thread
from derivations.reading.latex import usage as u
from derivations.reading.latex.definitions import Definition
from derivations.reading.latex.prose import Offer
from derivations.reading.latex.statements import Chain, Side
from derivations.reading.latex.syntax import Node

_SOLVED = r"solving|rearrang|invert|反解|解得"
_PROBABILITY_RULE = r"Bayes|(?:product|chain) rule|贝叶斯"


class Assignments:
    """Throughout, `subject` is the name that `left` stands for: the σ of σ², or the L(θ) of log L(θ)."""

    def __init__(self, record: Record) -> None:
        self.record, self.context, self.prose = record, record.context, record.prose
        self.facts, self.claims, self.line = record.facts, record.claims, record.claims.line

    def judge(
        self, thread: Thread, subject: Node, left: Node, right: Node, chain: Chain, side: Side
    ) -> Finding | None:
        """The first `=` of a chain whose head is a name. None where it is an equation like any other."""
        name, context = subject.name, self.context
        thread.is_identity = False
        is_circular = subject.kind == "name" and left is subject and name in right.names
        if finding := self.update(thread, subject, right, side.sign, is_circular):
            return finding
        if is_circular:
            return None
        if subject.kind == "name" and name.letter in context.indices & context.scope.marks and not name.marks:
            return assumed("the range of an index")
        if patterns.names_own_parts(subject, right):
            thread.is_identity = True
            return assumed(f"the entries of {name}")
        thread.subject = subject
        finding = self.claim_about(thread, subject, left, right, chain, side)
        return finding or assumed(f"a definition of {name}")

    def update(
        self, thread: Thread, subject: Node, right: Node, sign: str, is_circular: bool
    ) -> Finding | None:
        """θ ← …, θ := θ − αg or θₖ₊₁ = θₖ − αg. None if it is no update."""
        earlier = patterns.earlier_value(subject, right)
        step = patterns.gradient_step(right) if earlier else None
        is_arrow = sign == r"\leftarrow"
        if not (is_arrow or step or (is_circular and (earlier or sign == ":="))):
            return None
        thread.subject = None if is_circular or is_arrow else subject
        mistake = self.claims.descent(earlier, *step) if earlier and step else None
        return mistake or assumed("an update")

    def claim_about(
        self, thread: Thread, subject: Node, left: Node, right: Node, chain: Chain, side: Side
    ) -> Finding | None:
        """The finding where the step can be held against earlier ones. None where it defines the name."""
        name, old = subject.name, self.old_meaning(subject, right)
        if name.letter in u.PROBABILITIES and (finding := self.probability(left, right)):
            thread.forms = list(old.forms) if old else []
            return finding
        is_given = self.is_given(right, chain, side)
        is_quoted = chain.formula.start in self.record.quoted and not name.accent
        if side in self.record.defined_ahead or is_quoted:
            return None
        if is_given and (not old or right.core.kind == "optimum"):
            return None

        is_repeated = bool(old and right in old.forms and not name.accent)
        is_solved_for = (self.facts.is_unknown(subject) and not is_repeated) or chain.implied
        if subject.kind == "name" and not is_given and is_solved_for:
            deduced = self.record.consequence(left, right, chain)
            if deduced and deduced.is_decided:
                thread.premise = deduced.premise
                return deduced.finding
            old = old if old and self.is_own(old, subject) else None
            if old and (proof := self.claims.evidence(left, right, at_solution=True).proof):
                thread.forms = list(old.forms)
                return confirmed(proof, f"it agrees with {self.line(old.at)}")
            if not (deduced or old or self.facts.is_unknown(subject) or str(name) in self.record.seen):
                return None
            has_label = not "".join(name.marks).isdecimal() and bool(name.marks)
            may_be_new = has_label and not old  # θ_ridge need not solve the equation for θ
            if deduced and (not may_be_new or self.continues_solving(chain)):
                return deduced.finding
            if self.continues_solving(chain):
                return unread("no earlier equation was found that it follows from", NOT_SHOWN)

        if old:
            return self.restatement(thread, subject, old, left, right, chain, is_given)
        return self.inversion(subject, right, chain) or self.log_likelihood(subject, right)

    def is_own(self, definition: Definition, subject: Node) -> bool:
        """Whether it defines this very name, and not the array that it is an entry of."""
        return self.context.key(definition.head) == self.context.key(subject)

    def old_meaning(self, subject: Node, right: Node) -> Definition | None:
        old = self.context.meaning_of(subject)
        is_entry = old and old.kind == "column" and not self.is_own(old, subject)
        if is_entry and patterns.kind_of(right, self.context) != "scalar":
            return None  # β̂₍ᵢ₎ is no entry of β̂
        return old

    def is_given(self, right: Node, chain: Chain, side: Side) -> bool:
        """Whether it is marked as a definition: by "let" or :=, as an argmin, or as an inline λ = 0."""
        is_inline_number = not (right.names or chain.implied or chain.formula.display)
        return (
            self.record.offer(chain) is Offer.SUPPOSED
            or side.sign == ":="
            or right.core.kind in ("optimum", "matrix", "stack")
            or is_inline_number
        )

    def continues_solving(self, chain: Chain) -> bool:
        """Whether an arrow, or nothing but connectives, leads to it from the latest equation."""
        recent = self.facts.recent()
        return chain.implied or (bool(recent) and self.prose.goes_on(recent[0].at, chain.formula))

    def restatement(
        self,
        thread: Thread,
        subject: Node,
        old: Definition,
        left: Node,
        right: Node,
        chain: Chain,
        is_given: bool,
    ) -> Finding | None:
        """Hold a name against its `old` definition. None where the name gets a new meaning."""
        evidence = self.claims.evidence(left, right, at_solution=subject.kind == "name", head=left)
        is_own = self.is_own(old, subject)
        old_forms = list(old.forms) if is_own else []
        if evidence.proof:
            thread.forms = old_forms
            thread.subject, thread.is_identity = subject if is_own else None, not is_own
            return confirmed(evidence.proof, f"it agrees with {self.line(old.at)}")
        names_its_blocks = right.core.kind == "matrix" and all(x.kind == "name" for x in right.core.children)
        if is_own and names_its_blocks:
            thread.forms = old_forms if self.context.is_in_scope(old.at) else []
        is_another_value = old.is_value and not chain.formula.display  # "at x = μ − σ and x = μ + σ"
        if is_given or is_another_value or not old.forms or not (right.names or old.forms[0].names):
            return None

        is_recursive = self.record.occurs_in(subject, right)  # ℓ(θ) = ℓ(θ̂) − … defines nothing
        is_rewritten = is_recursive or self.prose.is_rewriting(chain.formula) or old.at >= chain.formula.start
        has_same_letters = self.facts.letters([left]) == self.facts.letters([right]) and not old.is_value
        # If the next row is again the old meaning, this row gave no new one.
        after = chain.after(1)
        is_bridged = bool(after and after.names and self.claims.evidence(left, after, head=left).proof)
        is_vouched_for = self.record.is_vouched_for(chain.sides[1])
        keeps_scale = is_rewritten or is_bridged or is_vouched_for
        may_be_rescaled = subject.kind == "call" and not keeps_scale  # J(θ), now with a ½
        failure = evidence.last_failure
        if may_be_rescaled and failure and holds_as(failure, self.context, meaning=statements.multiple):
            return None
        is_link = is_bridged or is_recursive or is_vouched_for or (is_rewritten and has_same_letters)
        role = Role.LINK if is_link else Role.RESTATEMENT
        standing = Standing(role, is_left_checked=True, is_vouched_for=is_vouched_for)
        finding = self.claims.judged(evidence, standing)
        if finding.verdict is Verdict.WRONG:
            thread.forms = old_forms
            return replace(finding, message=f"this differs from the definition on {self.line(old.at)}")

        keeps_meaning = has_same_letters or self.prose.is_reason(chain.formula)
        is_asserted = self.record.offer(chain) is Offer.ASSERTED and bool(self.prose.lead(chain.formula))
        is_claim = (keeps_meaning or (is_asserted and not old.is_value)) and self.context.is_in_scope(old.at)
        if not is_claim and finding.cause != UNSTATED:
            return None
        thread.forms = old_forms if keeps_meaning else []
        return finding

    def probability(self, left: Node, right: Node) -> Finding | None:
        """A probability may follow from the model, or from other probabilities by the product rule."""
        if law := implied_law(left.core, right, self.context):
            finding = has_law(self.claims, *law, Standing(Role.EQUATION, is_left_checked=True))
            message = "it is the density that the model gives"
            return replace(finding, message=message) if finding.holds else None
        above_and_below = right.core.children if right.kind == "fraction" else (right,)
        factors = (factor for part in above_and_below for factor in u.factors(part))
        if all(factor.kind == "dot" or factor.name.letter in u.PROBABILITIES for factor in factors):
            proof = gather(Claim(left, right), self.context).proof
            if proof and not proof.reading.notes.definitions and left != right:
                return confirmed(proof, "it is the product rule of probability")
            if not proof and self.prose.says(_PROBABILITY_RULE, self.context.at):
                message = "it does not follow from the product rule alone"
                return unread(message, NOT_SHOWN)
        return None

    def inversion(self, subject: Node, right: Node, chain: Chain) -> Finding | None:
        """z = log(p/(1 − p)) after p = σ(z) gives z no meaning: it follows from the definition of p."""
        bodies = self.context.closure([right], values=True)[1:]
        is_solved = self.prose.has(_SOLVED, self.prose.lead(chain.formula))
        if subject.kind != "name" or not (is_solved or self.record.offer(chain) is Offer.ASSERTED):
            return None
        if not any(self.record.occurs_in(subject, body) for body in bodies):
            return None
        evidence = self.claims.evidence(subject, right)
        return self.claims.judged(evidence, Standing(Role.EQUATION, is_left_checked=True))

    def log_likelihood(self, subject: Node, right: Node) -> Finding | None:
        """ℓ after a likelihood L is its logarithm, but for constants and a sign."""
        likelihood = self.context.lookup(("L", "", ())) if subject.name.letter in ("l", "ell") else None
        is_product = likelihood and likelihood.forms and "prod" in likelihood.forms[0].kinds
        if not likelihood or not is_product or "call" in right.kinds:
            return None
        evidence = gather(Claim(Node("function", (likelihood.head,), "log"), right), self.context)
        if evidence.proof:
            return confirmed(evidence.proof, f"it is the logarithm of {self.line(likelihood.at)}")
        edit = mending_edit(evidence, self.context, "right", SLIPS) if evidence.failures else None
        if edit and edit.old is not right:  # the sign or scale of the whole is a matter of convention
            message = f"this is not the logarithm of {self.line(likelihood.at)}"
            return Finding(Verdict.WRONG, message, evidence.last_failure, edit)
        return None
