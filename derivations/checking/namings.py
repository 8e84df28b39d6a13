"""A name alone on the left of `=`: a definition, an update, a solution, or an old name restated."""

from collections.abc import Callable
from dataclasses import replace

from derivations.algebra.deciding import Verdict
from derivations.checking import roles, statements
from derivations.checking.evidence import Claim, gather
from derivations.checking.policy import BLUNDERS, Finding, Role, Standing, assumed, confirmed, unread
from derivations.checking.record import Record, Thread
from derivations.checking.repair import holds_as, mending_edit
from derivations.reading.latex.prose import Offer
from derivations.reading.latex.statements import Chain, Side
from derivations.reading.latex.syntax import Node


class Namings:
    def __init__(self, record: Record, equation: Callable[[Thread, Node, Node, Chain], Finding]) -> None:
        self.record, self.context, self.prose = record, record.context, record.prose
        self.facts, self.claims, self.findings = record.facts, record.claims, record.findings
        self.line, self.equation = record.claims.line, equation
        self.ahead: set[Side] = set()  # definitions that were taken before their turn
        self.announced: dict[str, tuple[Side, Node]] = {}  # solutions that were stated without a derivation

    def naming(
        self, thread: Thread, subject: Node, left: Node, right: Node, chain: Chain, side: Side
    ) -> Finding:
        """The first `=` of a chain whose head is a name."""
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
            return self.equation(thread, left, right, chain)
        if subject.kind == "name" and name.letter in context.indices and not name.marks:
            return assumed("the range of an index")
        if roles.names_own_parts(subject, right):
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
        if side in self.ahead or (is_given and not (old and right.core.kind != "optimum")):
            return new
        if subject.kind == "name" and not is_given and (self.facts.is_unknown(subject) or chain.implied):
            deduced = self.claims.consequence(left, right, self.record.is_next(chain))
            if deduced and deduced[0].verdict is not Verdict.UNREAD:
                thread.premise = deduced[1]
                self.look_back(left, right, deduced[0])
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
            if chain.implied or (deduced and not is_other) or not is_fresh:
                return (
                    deduced[0]
                    if deduced
                    else unread(
                        "no earlier equation was found that it follows from",
                        "it rests on something that the page does not show",
                    )
                )
        if not old:
            if name.accent in ("hat", "*"):
                self.announced[str(name)] = side, left
            return self.log_likelihood(subject, right) or new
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
        if is_given or not old.forms or (not right.names and not old.forms[0].names):
            return None
        is_rewritten = self.prose.is_rewriting(chain.formula) or old.at >= chain.formula.start
        is_rewritten |= thread.subject.name in right.names  # ℓ(θ) = ℓ(θ̂) − … defines nothing
        is_alike = self.facts.letters([left]) == self.facts.letters([right]) and not old.is_value
        is_scaled = any(
            holds_as(trial, self.context, meaning=statements.multiple) for trial in evidence.failures[-1:]
        )
        # If the next row is again the old meaning, this row gave no new one.
        after = chain.after(1)
        is_bridged = bool(after and after.names and self.claims.evidence(left, after, False, left).proof)
        if is_scaled and not (is_rewritten or is_bridged) and thread.subject.kind == "call":
            return None
        is_link = is_bridged or (is_rewritten and (is_alike or thread.subject.name in right.names))
        finding = self.claims.judged(evidence, Standing(Role.LINK if is_link else Role.RESTATEMENT, True))
        if finding.verdict is Verdict.WRONG:
            thread.forms = list(old.forms) if is_same else []
            return replace(finding, message=f"this differs from the definition on {self.line(old.at)}")
        is_claimed = (
            self.record.offer(chain) is Offer.ASSERTED
            and bool(self.prose.lead(chain.formula))
            and not old.is_value
        )
        if not ((is_alike or is_claimed) and self.context.is_in_scope(old.at)):
            return None
        thread.forms = list(old.forms) if is_same and is_alike else []
        return finding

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

    def look_back(self, left: Node, solution: Node, finding: Finding) -> None:
        """A result that was announced must be the one that is then derived."""
        subject = roles.subject_of(left)
        side, head = (
            self.announced.pop(str(subject.name), (None, None)) if subject and finding.holds else (None, None)
        )
        if (
            side
            and side.tree
            and head == left
            and self.facts.letters([solution]) == self.facts.letters([side.tree])
        ):
            evidence = gather(Claim(solution, side.tree), self.context)
            if (
                evidence.failures
                and not evidence.proof
                and (edit := mending_edit(evidence, self.context, "right", BLUNDERS))
            ):
                message = f"this differs from what is derived on {self.line(solution.at)}"
                self.findings[side] = Finding(Verdict.WRONG, message, evidence.failures[-1], edit)
