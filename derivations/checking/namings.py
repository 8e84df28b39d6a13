"""A name alone on the left of `=`: a definition, an update, a solution, or an old name restated."""

from dataclasses import replace

from derivations.algebra.deciding import Verdict
from derivations.checking import roles, statements
from derivations.checking.distributions import has_law, implied_law
from derivations.checking.evidence import Claim, gather
from derivations.checking.policy import (
    BLUNDERS,
    NOT_SHOWN,
    UNSTATED,
    Finding,
    Role,
    Standing,
    assumed,
    confirmed,
    unread,
)
from derivations.checking.record import Record, Thread
from derivations.checking.repair import holds_as, mending_edit
from derivations.reading.latex import usage as u
from derivations.reading.latex.prose import Offer
from derivations.reading.latex.statements import Chain, Side
from derivations.reading.latex.syntax import Node

_SOLVED = r"solving|rearrang|invert|反解|解得"
_PROBABILITY_RULE = r"Bayes|(?:product|chain) rule|贝叶斯"


class Namings:
    def __init__(self, record: Record) -> None:
        self.record, self.context, self.prose = record, record.context, record.prose
        self.facts, self.claims, self.findings = record.facts, record.claims, record.findings
        self.line = record.claims.line
        self.ahead: set[Side] = set()  # definitions that were taken before their turn

    def naming(
        self, thread: Thread, subject: Node, left: Node, right: Node, chain: Chain, side: Side
    ) -> Finding | None:
        """The first `=` of a chain whose head is a name. None where it is an equation like any other."""
        name, context, offer = subject.name, self.context, self.record.offer(chain)
        thread.is_identity = False
        earlier = roles.earlier_value(subject, right)
        is_circular = subject.kind == "name" and left is subject and name in right.names
        if (
            side.sign == r"\leftarrow"
            or (earlier and (is_circular or roles.gradient_step(right)))
            or (is_circular and side.sign == ":=")
        ):
            step = roles.gradient_step(right) if earlier else None
            thread.subject = None if is_circular or side.sign == r"\leftarrow" else subject
            finding = self.claims.descent(earlier, *step) if earlier and step else None
            return finding or assumed("an update")
        if is_circular:
            return None
        if subject.kind == "name" and name.letter in context.indices & context.scope.marks and not name.marks:
            return assumed("the range of an index")
        if roles.names_own_parts(subject, right):
            thread.is_identity = True
            return assumed(f"the entries of {name}")
        thread.subject = subject
        new = assumed(f"a definition of {name}")
        old = context.meaning_of(subject)
        if old and old.kind == "column" and context.key(old.head) != context.key(subject):
            old = old if roles.kind_of(right, context) == "scalar" else None  # β̂₍ᵢ₎ is no entry of β̂
        is_given = (
            offer is Offer.SUPPOSED or side.sign == ":=" or right.core.kind in ("optimum", "matrix", "stack")
        )
        is_given |= not right.names and not chain.implied and not chain.formula.display
        if name.letter in u.PROBABILITIES and (finding := self.by_probability(left, right)):
            thread.forms = list(old.forms) if old else []
            return finding
        is_quoted = chain.formula.start in self.record.quoted and not name.accent
        if side in self.ahead or is_quoted or (is_given and not (old and right.core.kind != "optimum")):
            return new
        is_repeated = bool(old and right in old.forms and not name.accent)
        is_solved_for = (self.facts.is_unknown(subject) and not is_repeated) or chain.implied
        if subject.kind == "name" and not is_given and is_solved_for:
            deduced = self.record.consequence(left, right, chain)
            if deduced and deduced[0].verdict is not Verdict.UNREAD:
                thread.premise = deduced[1]
                return deduced[0]
            old = old if old and context.key(old.head) == context.key(subject) else None
            if old and (proof := self.claims.evidence(left, right, True).proof):
                thread.forms = list(old.forms)
                return confirmed(proof, f"it agrees with {self.line(old.at)}")
            is_fresh = (
                not self.prose.goes_on(self.facts.recent()[0].at, chain.formula)
                if self.facts.recent()
                else True
            )
            is_other = bool(name.marks) and not old and is_fresh and not "".join(name.marks).isdecimal()
            if not (deduced or old or self.facts.is_unknown(subject) or str(name) in self.record.seen):
                return new
            if chain.implied or (deduced and not is_other) or not is_fresh:
                return (
                    deduced[0]
                    if deduced
                    else unread(
                        "no earlier equation was found that it follows from",
                        NOT_SHOWN,
                    )
                )
        if not old:
            return self.inversion(subject, right, chain) or self.log_likelihood(subject, right) or new
        return self.restatement(thread, left, right, chain, is_given) or new

    def restatement(
        self, thread: Thread, left: Node, right: Node, chain: Chain, is_given: bool
    ) -> Finding | None:
        """None where the name gets a new meaning."""
        assert thread.subject
        old = self.context.meaning_of(thread.subject)
        assert old
        evidence = self.claims.evidence(left, right, thread.subject.kind == "name", left)
        is_same = self.context.key(old.head) == self.context.key(thread.subject)
        if evidence.proof:
            thread.forms = list(old.forms) if is_same else []
            thread.subject, thread.is_identity = thread.subject if is_same else None, not is_same
            return confirmed(evidence.proof, f"it agrees with {self.line(old.at)}")
        is_given |= old.is_value and not chain.formula.display  # "at x = μ − σ and x = μ + σ"
        if is_same and right.core.kind == "matrix" and all(x.kind == "name" for x in right.core.children):
            thread.forms = list(old.forms) if self.context.is_in_scope(old.at) else []  # its blocks get names
        if is_given or not old.forms or (not right.names and not old.forms[0].names):
            return None
        is_rewritten = self.prose.is_rewriting(chain.formula) or old.at >= chain.formula.start
        is_recursive = self.record.is_in(thread.subject, right)  # ℓ(θ) = ℓ(θ̂) − … defines nothing
        is_rewritten |= is_recursive
        is_alike = self.facts.letters([left]) == self.facts.letters([right]) and not old.is_value
        # If the next row is again the old meaning, this row gave no new one.
        after = chain.after(1)
        is_bridged = bool(after and after.names and self.claims.evidence(left, after, False, left).proof)
        may_be_scaled = thread.subject.kind == "call" and not (is_rewritten or is_bridged)
        for trial in evidence.failures[-1:] if may_be_scaled else ():
            if holds_as(trial, self.context, meaning=statements.multiple):
                return None
        is_link = is_bridged or (is_rewritten and (is_alike or is_recursive))
        finding = self.claims.judged(evidence, Standing(Role.LINK if is_link else Role.RESTATEMENT, True))
        if finding.verdict is Verdict.WRONG:
            thread.forms = list(old.forms) if is_same else []
            return replace(finding, message=f"this differs from the definition on {self.line(old.at)}")
        is_claimed = (
            self.record.offer(chain) is Offer.ASSERTED
            and bool(self.prose.lead(chain.formula))
            and not old.is_value
        )
        is_alike |= self.prose.is_reason(chain.formula)
        if not (finding.cause == UNSTATED or ((is_alike or is_claimed) and self.context.is_in_scope(old.at))):
            return None
        thread.forms = list(old.forms) if is_same and is_alike else []
        return finding

    def by_probability(self, left: Node, right: Node) -> Finding | None:
        """A probability may follow from the model, or from other probabilities by the product rule."""
        if law := implied_law(left.core, right, self.context):
            finding = has_law(self.claims, *law, Standing(Role.EQUATION, is_left_checked=True))
            return (
                replace(finding, message="it is the density that the model gives") if finding.holds else None
            )
        parts = [
            part
            for part in (right.core.children if right.kind == "fraction" else (right,))
            for part in u.factors(part)
        ]
        if all(part.kind == "dot" or part.name.letter in u.PROBABILITIES for part in parts):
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
        is_inferred = self.record.offer(chain) is Offer.ASSERTED or self.prose.has(
            _SOLVED, self.prose.lead(chain.formula)
        )
        if not (
            is_inferred and subject.kind == "name" and any(self.record.is_in(subject, x) for x in bodies)
        ):
            return None
        evidence = self.claims.evidence(subject, right, False)
        return self.claims.judged(evidence, Standing(Role.EQUATION, is_left_checked=True))

    def log_likelihood(self, subject: Node, right: Node) -> Finding | None:
        """ℓ after a likelihood L is its logarithm, but for constants and a sign."""
        likelihood = self.context.lookup(("L", "", ())) if subject.name.letter in ("l", "ell") else None
        if (
            not likelihood
            or not likelihood.forms
            or "prod" not in likelihood.forms[0].kinds
            or "call" in right.kinds
        ):
            return None
        evidence = gather(Claim(Node("function", (likelihood.head,), "log"), right), self.context)
        if evidence.proof:
            return confirmed(evidence.proof, f"it is the logarithm of {self.line(likelihood.at)}")
        edit = evidence.failures and mending_edit(
            evidence, self.context, "right", (*BLUNDERS, "factor", "scale")
        )
        if edit and edit.old is not right:
            return Finding(
                Verdict.WRONG,
                f"this is not the logarithm of {self.line(likelihood.at)}",
                evidence.failures[-1],
                edit,
            )
        return None
