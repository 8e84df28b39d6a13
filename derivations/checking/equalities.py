"""The role of each `=`, and so its finding. `Equalities.judge` tells these apart:

- a name alone on the left, as in r = y − Xθ (`assignments.py`);
- a `stipulation` inside a chain, as in ∇J = … = 0 or … = H;
- a `link` of a calculation, as in … = 2Xᵀ(Xθ − y);
- an `equation` on its own, as in XᵀXθ = Xᵀy.
"""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

from derivations.algebra.deciding import Verdict
from derivations.checking import patterns, statements
from derivations.checking.assignments import Assignments
from derivations.checking.evidence import Claim, Evidence, Trial, gather
from derivations.checking.facts import has_moment
from derivations.checking.policy import Finding, Role, Standing, assumed, confirmed, unread
from derivations.checking.record import Record
from derivations.checking.threads import Thread
from derivations.reading.latex import usage as u
from derivations.reading.latex.prose import Offer
from derivations.reading.latex.statements import Chain, Side
from derivations.reading.latex.syntax import ZERO, Node
from derivations.terms.traversal import symbols

_SIZES_AND_CONSTANTS = frozenset({*"nNmpdk", "pi", "e"})


class Equalities:
    def __init__(self, record: Record, chains: Sequence[Chain]) -> None:
        self.record, self.context, self.prose = record, record.context, record.prose
        self.facts, self.claims = record.facts, record.claims
        self.assignments = Assignments(record)
        self.starting_points = {  # the equations with no word before them, and "so" after
            first
            for first, second in pairwise(chains)
            if not self.prose.lead(first.formula) and self.prose.is_inference(first.formula, second.formula)
        }

    def judge(self, thread: Thread, chain: Chain, position: int) -> Finding:
        """The finding on the `=` before `chain.sides[position]`."""
        side, before = chain.sides[position], chain.sides[position - 1]
        left, right = thread.last_row, side.tree
        subject = None if thread.links else patterns.subject_of(left)
        if subject and left and right and self.is_product(left):
            subject = None
        if right is None:
            return (
                self.unread_definition(thread, subject, chain, side) if subject else unread(str(side.parsed))
            )
        if not thread.links and [token.kind for token in before.tokens] in ([], ["text"]):
            return assumed("a definition")  # of a word, as in \text{loss} = …
        if left is None:
            why = f": {before.parsed}" if before.tokens and not before.tree else ""
            return unread(f"the side before it was not read{why}")
        if subject:
            finding = self.assignments.judge(thread, subject, left, right, chain, side)
            return finding or self.equation(thread, left, right, chain)
        if finding := self.stipulation(thread, left, right, chain, side):
            return finding
        if thread.links or thread.is_derivative or "optimum" in left.kinds | right.kinds:
            return self.link(thread, left, right, chain, position)
        return self.equation(thread, left, right, chain)

    def is_product(self, head: Node) -> bool:
        """Whether X(θ) on the left is the matrix X times θ, and no function."""
        return head.kind == "apply" and self.context.shape(head.name) is not None and head.name.is_capital

    def unread_definition(self, thread: Thread, subject: Node, chain: Chain, side: Side) -> Finding:
        """The name has a new meaning, though we cannot tell which."""
        self.record.define(subject, [], chain)
        thread.subject = subject
        if patterns.is_listing(side):
            return assumed(f"a definition of {subject.name}, which later steps cannot use")
        return unread(f"in the definition of {subject.name}, {side.parsed}")

    def stipulation(
        self, thread: Thread, left: Node, right: Node, chain: Chain, side: Side
    ) -> Finding | None:
        """A step that sets a derivative to zero or defines a name on the way. None if it is a claim."""
        if thread.is_derivative and right.is_zero and self.is_set_to_zero(thread, left):
            return assumed("the derivative is set to zero")
        if thread.links and self.defines_left(left, right):
            self.record.define(patterns.subject_of(left) or left, [patterns.body_for(left, right)], chain)
            return assumed("it gives a name its meaning")
        is_value = thread.links and left.kind == "name" and not right.names and not thread.is_checked
        if is_value and self.record.offer(chain) in (Offer.SUPPOSED, Offer.STATED):  # let a = b = 1
            self.record.define(left, [right], chain)
            return assumed(f"a value of {left.name}")
        if self.defines_right(thread, left, right, side):
            self.record.define(right.core, [left], chain)
            return assumed(f"a definition of {right.core.name}")
        return None

    def is_set_to_zero(self, thread: Thread, left: Node) -> bool:
        """Whether `= 0` after a derivative is a condition, and no claim that it is zero everywhere."""
        derivatives = [node for node in (thread.head or left).nodes if node.kind == "derivative"]
        is_hessian = any(node.text == "2" for node in derivatives)
        if is_hessian or any(
            self.facts.is_quantified_here(x) for node in derivatives for x in node.variables
        ):
            return False
        is_zero_everywhere = thread.links and self.claims.evidence(left, ZERO).proof and left.names
        return not is_zero_everywhere

    def defines_left(self, left: Node, right: Node) -> bool:
        """Whether a name in the middle of a chain gets its meaning, as p does in L(θ) = p(y | θ) = …"""
        subject = patterns.subject_of(left)
        if not subject or self.context.meaning_of(subject):
            return False
        if right.core.kind in ("matrix", "stack"):
            return True
        is_function = subject.kind == "call" and u.is_function_name(subject.name)
        return is_function and bool(right.names) and not self.record.occurs_in(subject, right)

    def defines_right(self, thread: Thread, left: Node, right: Node, side: Side) -> bool:
        """Whether a new name stands alone on the right, as in X(XᵀX)⁻¹Xᵀ = H."""
        subject = patterns.subject_of(right)
        if not subject or subject is not right.core:
            return False
        name, letter = subject.name, subject.name.letter
        if self.context.meaning_of(subject) or self.context.shape(name):
            return False
        if side.sign == "=:":
            return True
        is_size = letter in _SIZES_AND_CONSTANTS and not name.marks and subject.kind == "name"
        is_old = (
            str(name) in self.record.seen
            or name.accent == "bar"
            or letter in u.DATA
            or (has_moment([left]) and letter in u.COEFFICIENTS)  # E[β̂] = β
        )
        is_on_the_left = any(
            other.letter.lower() == letter.lower()
            for tree in self.context.closure([left, thread.head or left], values=True)
            for other in tree.names
        )
        is_value_of_derivative = thread.is_derivative and not thread.links
        return not (is_size or is_old or is_on_the_left or is_value_of_derivative)

    def link(self, thread: Thread, left: Node, right: Node, chain: Chain, position: int) -> Finding:
        """A step of a calculation, whose two sides must be equal."""
        head, after = thread.head, chain.after(position)
        for slip in thread.rows[1:]:
            if proof := self.claims.evidence(slip, right, head=head).proof:
                return confirmed(proof, "it equals the row before")
        if thread.is_derivative and after and after.is_zero and not _has_number_in_front(right):
            proof = self.proof_of_multiple(left, right)
            if proof and not self.claims.evidence(left, right).proof:
                return confirmed(proof, "it is a multiple of the derivative, which is set to zero")
        starts_at_zero = bool(thread.first and thread.first.is_zero)  # 0 = 2x − 2y = x − y
        if starts_at_zero and (proof := self.proof_of_multiple(left, right)):
            return confirmed(proof, "it is a multiple of the row before, which is zero")

        standing = Standing(
            Role.LINK,
            is_left_checked=thread.is_checked or bool(thread.subject and thread.links > 1),
            has_loose_end=chain.sides[position].has_note or starts_at_zero,
            is_supposed=not chain.formula.display and self.record.offer(chain) is Offer.SUPPOSED,
            is_vouched_for=self.record.is_vouched_for(chain.sides[position]),
            is_bridged=partial(self.is_bridged, left, after, head),
        )
        is_function = thread.is_derivative or bool(thread.subject and thread.subject.kind == "call")
        at_solution = not is_function or _has_estimate(left, right)
        finding = self.claims.equality(left, right, standing, at_solution, head)
        if finding.verdict is Verdict.UNREAD and (proof := self.proof_from_head(thread, left, right)):
            return confirmed(proof, "it equals the head of the chain")
        return finding

    def proof_of_multiple(self, left: Node, right: Node) -> Trial | None:
        return gather(Claim(left, right, statements.multiple), self.context).proof

    def proof_from_head(self, thread: Thread, left: Node, right: Node) -> Trial | None:
        """In a = b = c where b could not be checked, c may still be shown to equal a."""
        head = thread.head
        if not head or head is left or head.core.kind == "optimum":
            return None
        if not thread.links or thread.subject or thread.is_checked:
            return None
        return self.claims.evidence(head, right).proof

    def is_bridged(self, left: Node, after: Node | None, head: Node | None = None) -> bool:
        """Whether a = c holds in a = b = c, so that only b can be at fault."""
        if not after or after.is_zero or after.has_constant:
            return False
        return bool(self.claims.evidence(left, after, head=head).proof)

    def equation(self, thread: Thread, left: Node, right: Node, chain: Chain) -> Finding:
        """The first `=` of a chain: an identity, a hypothesis, a consequence or a condition."""
        offer = self.offer_of_equation(left, right, chain)
        evidence = self.claims.evidence(left, right)
        if evidence.proof:
            return self.claims.judged(evidence, Standing(Role.IDENTITY))
        thread.is_identity = False
        if offer is Offer.SUPPOSED:
            return assumed("a hypothesis")

        deduced = None if has_moment([left, right]) else self.record.consequence(left, right, chain)
        if deduced and deduced.is_decided:
            thread.premise = deduced.premise
            return deduced.finding
        if deduced:
            role = Role.EQUATION
        else:
            evidence = self.at_solution(left, right) or evidence
            role = Role.IDENTITY if _is_meant_as_identity(evidence, offer, chain) else Role.EQUATION
        is_bridged = partial(self.is_bridged, left, chain.after(1))
        finding = self.claims.judged(evidence, Standing(role, is_bridged=is_bridged))

        if finding.verdict is not Verdict.UNREAD:
            thread.is_identity = finding.verdict is Verdict.WRONG
            return finding
        is_condition = offer is Offer.STATED and self.may_be_condition(left, right, evidence.last_failure)
        if is_condition or self.states_the_noise(left):
            return assumed("a condition that the text states")
        return deduced.finding if deduced else finding

    def offer_of_equation(self, left: Node, right: Node, chain: Chain) -> Offer:
        offer = self.record.offer(chain)
        if offer is Offer.SUPPOSED and chain.formula.display and len(chain.sides) > 3:
            offer = Offer.MENTIONED  # a calculation of three steps or more is no hypothesis
        if (
            offer is not Offer.SUPPOSED
            and chain in self.starting_points
            and self.record.unknowns([left, right])
        ):
            return Offer.STATED
        return offer

    def at_solution(self, left: Node, right: Node) -> Evidence | None:
        """Evidence with the equations to be solved as hypotheses, where the claim may rest on them."""
        if _has_estimate(left, right):
            return self.claims.evidence(left, right, at_solution=True)
        if self.facts.is_constrained([left, right]):
            evidence = self.claims.evidence(left, right, at_solution=True)
            return evidence if evidence.proof else None
        return None

    def may_be_condition(self, left: Node, right: Node, failure: Trial | None) -> bool:
        """Whether a stated equation that does not hold in general can be read as restricting its symbols."""
        if not failure:
            return True
        if _is_scalar_identity(failure):
            return False
        if all(definition.is_value for definition in failure.reading.notes.definitions):
            return True
        # With the definitions put in, something must be left to solve for.
        unknowns = {name.rstrip("0123456789") for name in self.record.unknowns([left, right])}
        return any(x.name.partition("_")[0] in unknowns for x in symbols(failure.left, failure.right))

    def states_the_noise(self, left: Node) -> bool:
        """E[ε] = 0 or var(ε) = σ²I states the model, if nothing has been said of moments yet."""
        call = left.core
        is_of_noise = call.kind == "call" and {x.letter for x in call.children[0].names} == {"epsilon"}
        return is_of_noise and has_moment([left]) and not any(x.is_of_moments for x in self.facts.in_force())


def _has_estimate(left: Node, right: Node) -> bool:
    return any(name.is_estimate for name in left.names | right.names)


def _is_meant_as_identity(evidence: Evidence, offer: Offer, chain: Chain) -> bool:
    """The text asserts it with no arrow before it, or it is about defined names and is no condition."""
    if offer is Offer.ASSERTED and not chain.implied:
        return True
    failure = evidence.last_failure
    return offer is not Offer.STATED and bool(failure and failure.reading.notes.definitions)


def _is_scalar_identity(trial: Trial) -> bool:
    """Whether it looks like a law of algebra, such as (a + b)² = a² + b², which is never a hypothesis."""
    is_plain = trial.left.is_scalar and not any(x.traits for x in symbols(trial.left, trial.right))
    return is_plain and set(symbols(trial.left)) == set(symbols(trial.right))


def _has_number_in_front(tree: Node) -> bool:
    """In `gradient = … = 0` the middle may be divided through, but a number in front of it must be right."""
    terms = list(tree.terms())
    first = next(u.factors(terms[0].children[0]))
    is_number = first.kind in ("number", "fraction") and "number" in first.kinds
    return len(terms) == 1 and (is_number or terms[0].text == "-")
