"""Following a document's argument: each relation gets its role, and what it establishes is kept."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from derivations.algebra.deciding import Verdict
from derivations.checking import roles, statements
from derivations.checking.claims import RELATIONS, Claims, stationary
from derivations.checking.evidence import Claim, gather
from derivations.checking.facts import Fact, Facts, Origin, has_moment, stems
from derivations.checking.policy import BLUNDERS, Finding, Role, Standing, assumed, confirmed, unread
from derivations.checking.repair import holds_as, mending_edit
from derivations.effort import at_most
from derivations.errors import TooLarge
from derivations.reading.latex import usage as u
from derivations.reading.latex.definitions import Context, stem
from derivations.reading.latex.prose import Offer
from derivations.reading.latex.statements import EQUALS, Chain, Side
from derivations.reading.latex.syntax import ZERO, Name, Node
from derivations.reading.latex.tokens import Token

_FORMS = 3
_STEP = 500_000  # operations
_ADJACENT = 600  # characters from one equation to the next
_PREMISE = r"assum|premise|\[definition|前提|假[设定]|\[定义"
_OTHER_CASE = r"\b(?:if|when|without|no|ordinary|unbiased|instead|case|limit)\b|若|如果|当|普通|无偏"


@dataclass
class Thread:
    """A chain so far, which a later formula may continue."""

    head: Node | None
    rows: list[Node] = field(default_factory=list)  # what the next row may equal: after a slip, two
    links: int = 0
    is_checked: bool = False
    is_identity: bool = True
    subject: Node | None = None
    forms: list[Node] = field(default_factory=list)
    premise: Fact | None = None  # what its first link follows from
    origin: Origin = "supposed"

    @property
    def is_slope(self) -> bool:
        return bool(self.head and "derivative" in self.head.kinds)


class Argument:
    def __init__(self, context: Context, line: Callable[[int], str]) -> None:
        self.context, self.prose, self.line = context, context.prose, line
        self.facts = Facts(context)
        self.claims = Claims(context, self.facts, line)
        self.findings: dict[Side, Finding] = {}
        self.threads: dict[bool, Thread] = {}  # the last displayed chain, and the last of all
        self.seen: set[str] = set()  # the names of the equations so far
        self.antecedents: set[Chain] = set()  # the equations that an arrow leads from
        self.starting_points: set[Chain] = set()  # those with no word before them, and "so" after
        self.ahead: set[Side] = set()  # definitions that were taken before their turn
        self.announced: dict[str, tuple[Side, Node]] = {}  # solutions that were stated without a derivation

    def follow(self, chains: Sequence[Chain]) -> dict[Side, Finding]:
        self.antecedents = {
            first for first, second in pairwise(chains) if second.implied and not first.implied
        }
        self.starting_points = {
            first
            for first, second in pairwise(chains)
            if not self.prose.lead(first.formula) and self.prose.is_inference(first.formula, second.formula)
        }
        for position, chain in enumerate(chains):
            self.context.at = chain.formula.start
            if chain.formula.display and not chain.aside:
                for later in self.explanations(chains, position):
                    self.take_ahead(later)
            self.chain(chain)
        return self.findings

    def explanations(self, chains: Sequence[Chain], position: int) -> Iterator[Chain]:
        """The remarks beside a display, and the "where r = y − Xθ" after it."""
        formula = chains[position].formula
        for later in chains[position + 1 : position + 12]:
            is_where = self.prose.explained(later.formula.start) is formula
            if len(later.sides) > 1 and (is_where or (later.formula is formula and later.aside)):
                yield later

    def take_ahead(self, chain: Chain) -> None:
        left, side = chain.sides[0].tree, chain.sides[1]
        if not left or not side.tree or side.sign not in ("=", ":=") or side in self.ahead:
            return
        subject = roles.subject_of(left)
        if subject and not self.facts.is_unknown(subject) and subject.name not in side.tree.names:
            old = self.context.meaning_of(subject)
            if not old or not self.context.is_in_scope(old.at):
                self.define(subject, [roles.body_for(left, side.tree)], chain)
                self.ahead.add(side)
        elif not subject and "derivative" not in left.kinds:
            at = chain.formula.start
            self.facts.add(Fact((left, side.tree), "=", at, "supposed", until=at))

    def offer(self, chain: Chain) -> Offer:
        if self.prose.has(_PREMISE, chain.sides[1].remark):
            return Offer.STATED
        offer = Offer.ASSERTED if chain.implied else self.prose.offer(chain.formula, chain.lead)
        return Offer.STATED if chain in self.antecedents and offer is not Offer.SUPPOSED else offer

    def chain(self, chain: Chain) -> None:
        head, display = chain.sides[0].tree, chain.formula.display
        goes_on = chain.continues and not chain.aside
        thread = (self.threads.get(display) or self.threads.get(False)) if goes_on else None
        thread = thread or Thread(head, [head] if head else [])
        if not chain.aside and (display or len(chain.sides) > 1):
            self.threads[display] = self.threads[False] = thread
        if head and len(chain.sides) == 1:
            is_bare = head.kinds & {"sum", "norm", "transpose"} and (
                display or self.prose.mentions(r"m(?:in|ax)imi", chain.formula.start)
            )
            if head.core.kind == "optimum" or is_bare:
                self.add_objective(head, (), head.at)
        for position, side in enumerate(chain.sides[1:], 1):
            try:
                if side.sign in EQUALS and side.tokens:
                    with at_most(_STEP):
                        self.findings[side] = finding = self.equality(thread, chain, position)
                    self.advance(thread, chain, side, finding)
                else:
                    with at_most(_STEP):
                        self.comparison(thread, chain, position)
            except (TooLarge, RecursionError):
                self.findings[side] = unread(
                    "the step is too large or nested too deeply", "a limit was reached"
                )
        if len(chain.sides) > 1:
            self.seen |= {
                str(name)
                for side in chain.sides
                if side.tree and side.sign != r"\in"
                for name in side.tree.names
            }
        if thread.links and all(side.sign in EQUALS for side in chain.sides[1:]):
            self.remember(thread, chain)

    def comparison(self, thread: Thread, chain: Chain, position: int) -> None:
        """Any relation but `=` starts the chain anew."""
        side, left, at = chain.sides[position], next(iter(thread.rows), None), chain.formula.start
        right, sign = side.tree, side.sign
        if sign == r"\sim":
            self.distribution(chain.sides[position - 1], right, at)
        elif left and right and sign in RELATIONS:
            is_bound = not thread.links and any(
                tree.core.kind in ("name", "number") for tree in (left, right)
            )
            is_range = is_bound and all(
                tree.core.kind in ("name", "number") or not tree.names for tree in (left, right)
            )
            if is_range or (not thread.links and self.offer(chain) in (Offer.SUPPOSED, Offer.STATED)):
                is_trait = sign in (">", r"\succ") and right.is_zero and left.kind == "name"
                if not is_trait and not (left.names | right.names) & {
                    Name(index) for index in self.context.indices
                }:
                    self.facts.add(
                        Fact((left, right), RELATIONS[sign], at, "supposed", until=self.prose.reach(at)[1])
                    )
            elif sign != r"\ne" and (thread.links or (chain.formula.display and not chain.aside)):
                self.findings[side] = self.claims.inequality(
                    left, right, sign, Standing(Role.LINK if thread.links else Role.EQUATION)
                )
        elif left and right and sign == r"\propto":
            subject = None if thread.links else roles.subject_of(left)
            if not (subject and not self.context.meaning_of(subject)):
                self.findings[side] = self.claims.proportion(left, right, thread.head)
            if thread.subject or subject:
                self.add_objective(right, (), right.at)
        thread.rows, thread.subject = [right] if right else [], None
        thread.links += bool(thread.links) or sign in (r"\propto", r"\approx")
        thread.is_checked = thread.is_identity = False
        thread.head = thread.head if thread.links else right

    def distribution(self, left: Side, law: Node | None, at: int) -> None:
        value = left.tree
        if not value or value.kind != "name":
            return
        self.context.random[value.name.letter + value.name.accent] = at
        if law and law.kind == "call" and law.name.letter in ("N", "script N") and law.text == ",":
            trees = (Node("relation", (value,), at=value.at), *law.children)
            self.facts.add(Fact(trees, "~", at, "supposed"))

    def equality(self, thread: Thread, chain: Chain, position: int) -> Finding:
        side, before = chain.sides[position], chain.sides[position - 1]
        left, right = next(iter(thread.rows), None), side.tree
        subject = None if thread.links else roles.subject_of(left)
        if subject and left and right and self.is_factor(left):
            subject = None
        if right is None:
            if not subject:
                return unread(str(side.parsed))
            self.define(subject, [], chain)
            thread.subject = subject
            if roles.is_listing(side):
                return assumed(f"a definition of {subject.name}, which later steps cannot use")
            return unread(f"in the definition of {subject.name}, {side.parsed}")
        if not thread.links and [token.kind for token in before.tokens] in ([], ["text"]):
            return assumed("a definition")
        if left is None:
            return unread(
                "the side before it was not read"
                + (f": {before.parsed}" if before.tokens and not before.tree else "")
            )
        if subject:
            return self.naming(thread, subject, left, right, chain, side)
        if thread.is_slope and right.is_zero and self.may_vanish(thread, left):
            return assumed("the derivative is set to zero")
        if thread.links and left and self.is_unexplained_function(left, right):
            self.define(roles.subject_of(left) or left, [roles.body_for(left, right)], chain)
            return assumed("it gives a name its meaning")
        if (
            thread.links
            and left.kind == "name"
            and not right.names
            and not thread.is_checked
            and self.offer(chain) in (Offer.SUPPOSED, Offer.STATED)
        ):
            self.define(left, [right], chain)
            return assumed(f"a value of {left.name}")
        if self.names_it(thread, left, right, side):
            self.define(right.core, [left], chain)
            return assumed(f"a definition of {right.core.name}")
        if thread.links or thread.is_slope or "optimum" in left.kinds | right.kinds:
            return self.link(thread, chain, position)
        return self.equation(thread, left, right, chain)

    def is_unexplained_function(self, left: Node, right: Node) -> bool:
        """As p is in `L(θ) = p(y | θ) = …`."""
        subject = roles.subject_of(left)
        if subject and right.core.kind in ("matrix", "stack"):
            return not self.context.meaning_of(subject)
        is_new = (
            subject
            and subject.kind == "call"
            and u.is_function_name(subject.name)
            and not self.context.meaning_of(subject)
        )
        return bool(is_new and subject and bool(right.names) and subject.name not in right.names)

    def is_factor(self, head: Node) -> bool:
        """Whether X(θ) on the left is a product."""
        return head.kind == "apply" and self.context.shape(head.name) is not None and head.name.is_capital

    def may_vanish(self, thread: Thread, left: Node) -> bool:
        """Whether `= 0` after a derivative is a condition, and no claim that it is zero everywhere."""
        return not (thread.links and self.claims.evidence(left, ZERO, False).proof and left.names)

    def names_it(self, thread: Thread, left: Node, right: Node, side: Side) -> bool:
        """Whether a new name stands alone on the right."""
        subject = roles.subject_of(right)
        if (
            not subject
            or subject is not right.core
            or self.context.meaning_of(subject)
            or self.context.shape(subject.name)
        ):
            return False
        letter = subject.name.letter
        is_size = letter in (*"nNmpdk", "pi", "e") and not subject.name.marks and subject.kind == "name"
        is_old = (
            str(subject.name) in self.seen
            or subject.name.accent == "bar"
            or (has_moment([left]) and letter in u.PARAMETERS[:3])
        )
        is_inside = any(
            name.letter.lower() == letter.lower()
            for tree in self.context.closure([left, thread.head or left], True)
            for name in tree.names
        )
        return side.sign == "=:" or not (
            is_size or is_old or is_inside or letter in u.DATA or (thread.is_slope and not thread.links)
        )

    def link(self, thread: Thread, chain: Chain, position: int) -> Finding:
        left, *slips = thread.rows
        right, after = chain.sides[position].tree, chain.after(position)
        assert right
        head = thread.head
        is_function = thread.is_slope or bool(thread.subject and thread.subject.kind == "call")
        at_solution = not is_function or any(name.accent in ("hat", "*") for name in right.names | left.names)
        for slip in slips:
            if proof := self.claims.evidence(slip, right, False, head).proof:
                return confirmed(proof, "it equals the row before")

        def is_bridged() -> bool:
            return bool(after and not after.is_zero and self.claims.evidence(left, after, False, head).proof)

        if thread.is_slope and after and after.is_zero and not _has_number_in_front(right):
            evidence = gather(Claim(left, right, statements.multiple), self.context)
            if evidence.proof and not self.claims.evidence(left, right, False).proof:
                return confirmed(evidence.proof, "it is a multiple of the derivative, which is set to zero")
        standing = Standing(
            Role.LINK,
            thread.is_checked or bool(thread.links and thread.subject and thread.links > 1),
            has_loose_end=chain.sides[position].has_note,
            is_bridged=is_bridged,
        )
        finding = self.claims.equality(left, right, standing, at_solution, head)
        if (
            finding.verdict is Verdict.UNREAD
            and head
            and thread.links
            and head is not left
            and not thread.subject
        ) and (
            head.core.kind != "optimum"
            and not thread.is_checked
            and (proof := self.claims.evidence(head, right, False).proof)
        ):
            return confirmed(proof, "it equals the head of the chain")
        return finding

    def is_next(self, chain: Chain) -> Callable[[Fact], bool]:
        """Whether an arrow, or words in its place, lead from a fact to this chain."""

        def is_next(fact: Fact) -> bool:
            at = chain.formula.start
            if chain.implied or self.prose.goes_on(fact.at, chain.formula):
                # Rows with no word between them may be one system.
                is_system = fact.at >= at and (len(fact.unknowns) != 1)
                return chain.implied or (not is_system and (not fact.is_solved or fact.at >= at))
            words = self.prose.words(fact.at, at)
            is_near = (
                len(words) < _ADJACENT // 6
                and not self.prose.has(_OTHER_CASE, words)
                and "\x02" not in words[1:]
            )
            own = self.facts.letters([side.tree for side in chain.sides[:2] if side.tree])
            return is_near and fact.origin == "gradient" and own == self.facts.letters(fact.trees)

        return is_next

    def equation(self, thread: Thread, left: Node, right: Node, chain: Chain) -> Finding:
        """The first `=` of a chain whose head is no name."""
        offer = self.offer(chain)
        if offer is not Offer.SUPPOSED and chain in self.starting_points and self.unknowns([left, right]):
            offer = Offer.STATED
        evidence = self.claims.evidence(left, right, False)
        if evidence.proof:
            return self.claims.judged(evidence, Standing(Role.IDENTITY))
        thread.is_identity = False
        if offer is Offer.SUPPOSED:
            return assumed("a hypothesis")
        deduced = (
            None if has_moment([left, right]) else self.claims.consequence(left, right, self.is_next(chain))
        )
        if deduced and deduced[0].verdict is not Verdict.UNREAD:
            thread.premise = deduced[1]
            return deduced[0]
        is_alone = not deduced and not chain.implied and offer is Offer.ASSERTED
        is_defined = any(trial.reading.notes.definitions for trial in evidence.failures[-1:])
        role = (
            Role.IDENTITY
            if is_alone or (is_defined and not deduced and offer is not Offer.STATED)
            else Role.EQUATION
        )
        after = chain.after(1)

        def is_bridged() -> bool:
            return bool(after and not after.is_zero and self.claims.evidence(left, after, False).proof)

        finding = self.claims.judged(evidence, Standing(role, is_bridged=is_bridged))
        is_free = not any(
            not one.is_value for t in evidence.failures[-1:] for one in t.reading.notes.definitions
        )
        is_noise = (
            left.core.kind == "call"
            and {name.letter for name in left.core.children[0].names} == {"epsilon"}
            and has_moment([left])
        )
        is_noise &= not any(fact.is_of_moments for fact in self.facts.in_force())
        if finding.verdict is Verdict.UNREAD and (
            (offer is Offer.STATED and (is_free or self.unknowns([left, right]))) or is_noise
        ):
            return assumed("a condition that the text states")
        thread.is_identity = finding.verdict is Verdict.WRONG
        return deduced[0] if deduced and finding.verdict is Verdict.UNREAD else finding

    def naming(
        self, thread: Thread, subject: Node, left: Node, right: Node, chain: Chain, side: Side
    ) -> Finding:
        """The first `=` of a chain whose head is a name."""
        name, context, offer = subject.name, self.context, self.offer(chain)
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
            finding = self.claims.descent(earlier, step[1], step[0], step[2]) if earlier and step else None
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
            deduced = self.claims.consequence(left, right, self.is_next(chain))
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
        if is_given or not old.forms or (not right.names and not old.forms[0].names):
            return None
        is_rewritten = self.prose.is_rewriting(chain.formula) or old.at >= chain.formula.start
        is_alike = self.facts.letters([left]) == self.facts.letters([right]) and not old.is_value
        is_scaled = any(
            holds_as(trial, self.context, meaning=statements.multiple) for trial in evidence.failures[-1:]
        )
        if is_scaled and not is_rewritten and thread.subject.kind == "call":
            return None
        finding = self.claims.judged(
            evidence, Standing(Role.LINK if is_rewritten and is_alike else Role.RESTATEMENT, True)
        )
        if finding.verdict is Verdict.WRONG:
            thread.forms = list(old.forms) if is_same else []
            return replace(finding, message=f"this differs from the definition on {self.line(old.at)}")
        is_claimed = (
            self.offer(chain) is Offer.ASSERTED and bool(self.prose.lead(chain.formula)) and not old.is_value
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

    def define(self, subject: Node, forms: Sequence[Node], chain: Chain) -> None:
        at = chain.formula.start
        is_passing = self.offer(chain) is Offer.SUPPOSED or not chain.formula.display
        until = self.prose.reach(at)[1] if is_passing else 2**62
        if forms and not forms[0].names and not chain.formula.display:  # "λ = 0 gives" is for the moment
            until = min(
                until,
                self.prose.sentence(at)[1]
                if self.offer(chain) is not Offer.SUPPOSED
                else self.prose.section(at)[1],
            )
        if (
            (
                subject.kind == "name"
                and not self.facts.is_unknown(subject)
                and subject.name.letter not in u.DATA
            )
            and not self.context.meaning_of(subject)
            and not any(
                self.context.is_in_scope(f.at)
                for f in self.facts.all
                if any(subject.name in t.names for t in f.trees)
            )
        ):
            self.facts.forget(subject)
        self.context.define(
            roles.definition(self.context, subject, tuple(dict.fromkeys(forms))[:_FORMS], at, until)
        )

    def advance(self, thread: Thread, chain: Chain, side: Side, finding: Finding) -> None:
        """Go on from a mended row, and keep the row as written too: one slip gives one report."""
        tree, is_first = side.tree, not thread.links
        thread.links += 1
        thread.is_identity &= finding.verdict not in (Verdict.ASSUMED, Verdict.UNREAD) and not (
            finding.trial and finding.trial.is_deduction
        )
        if finding.verdict is Verdict.UNREAD:
            thread.origin = "unread"
            if (is_first and not thread.subject and not thread.is_slope) or (
                tree and thread.is_slope and tree.is_zero
            ):
                tokens = [token for one in chain.sides for token in one.tokens]
                self.facts.loose_ends.append(
                    (
                        chain.formula.start,
                        {t.text for t in _flat(tokens) if t.kind == "letter"} - {"T", *self.context.indices},
                    )
                )
        if tree is None:
            thread.rows = [] if is_first or not thread.is_checked else thread.rows
            return
        if tree.is_zero and not is_first:
            return
        mended = finding.edit.tree() if finding.edit and finding.edit.root is tree else None
        is_wrong = finding.verdict is Verdict.WRONG
        is_equation = is_first and not thread.is_slope
        thread.rows = (
            [mended, tree] if mended else [thread.rows[0], tree] if is_wrong and not is_equation else [tree]
        )
        thread.is_checked = finding.holds or bool(mended)
        subject, head = thread.subject, thread.head
        if tree.core.kind == "optimum":
            self.add_objective(tree, (), tree.at)
        elif subject and head:
            is_new = (
                not thread.forms
                or not finding.holds
                or self.facts.letters([tree]) != self.facts.letters(thread.forms[:1])
            )
            if is_new or is_first:
                bodies = [roles.body_for(head, row) for row in thread.rows if subject.name not in row.names]
                is_behind = is_wrong or finding.holds or tree.has_constant
                thread.forms = [*thread.forms[:2], *bodies[::-1]] if is_behind else [*bodies, *thread.forms]
            is_solution = (
                thread.premise
                and subject.kind == "name"
                and not subject.name.accent
                and not subject.name.marks
            )
            if thread.forms and not is_solution:
                self.define(subject, thread.forms, chain)

    def unknowns(self, trees: Sequence[Node]) -> frozenset[str]:
        variables = self.context.scope.variables | {*u.PARAMETERS[:3]}
        variables |= {name.letter for name in self.context.scope.names if name.accent in ("hat", "*")} & {
            *u.PARAMETERS
        }
        variables |= {name.rstrip("0123456789") for fact in self.facts.recent() for name in fact.unknowns}
        nodes = (
            node for tree in self.context.closure(trees) for node in tree.mentions if node.kind == "name"
        )
        free = (
            n
            for n in nodes
            if n.name.letter in variables or (n.name.accent in ("hat", "*") and n.name.letter in u.PARAMETERS)
        )
        return frozenset(map(stem, free))

    def add_objective(self, tree: Node, variables: Sequence[Node], at: int) -> None:
        core = tree.core
        if core.kind == "optimum":
            if len(core.variables) < len(core.children) - 1:
                return
            tree, variables = core.children[0], core.variables
        if self.prose.has(
            r"subject to|s\.? ?t\b|约束", self.prose.words(at, min(at + 400, self.prose.sentence(at)[1]))
        ):
            return
        named = [
            one
            for one in variables
            if one.kind in ("name", "power") and one.name.letter not in ("X", "y", "Y")
        ]
        named = (named or list(self.claims.variables(tree)))[:3]
        for number, variable in enumerate(named):
            self.facts.add(
                replace(stationary(tree, variable, at, frozenset(map(stem, named))), root=at + number + 1)
            )

    def remember(self, thread: Thread, chain: Chain) -> None:
        """What later equations may draw on."""
        head, subject, at = thread.head, thread.subject, chain.formula.start
        if not head or head.core.kind == "optimum":
            return
        has_zero = any(side.tree and side.tree.is_zero for side in chain.sides[1:])
        place = max(at, head.at) if thread.links == len(chain.sides) - 1 else at
        for end in thread.rows[::-1]:
            if end.core.kind == "optimum":
                continue
            if thread.is_slope:
                slope = next(node for node in head.nodes if node.kind == "derivative")
                if len(slope.children) < 3 and slope.text != "2":
                    trees = (head if end.is_zero else end, ZERO)
                    unknowns = self.unknowns([head, trees[0]]) | stems(slope.variables)
                    self.facts.add(
                        Fact(trees, "=", place, "supposed" if has_zero else "gradient", frozenset(unknowns))
                    )
            elif subject and not thread.premise and roles.may_be_objective(subject) and not has_zero:
                if end is thread.rows[0] and end.names:
                    variables = () if subject.name.letter in u.PROBABILITIES else subject.children
                    self.add_objective(end, variables, place)
            elif not thread.is_identity and (thread.premise or not subject or (has_zero and not end.is_zero)):
                trees = (end, ZERO) if has_zero and not end.is_zero else (head, end)
                if (
                    not roles.earlier_value(head, end)
                    and (trees[0].names or trees[1].names)
                    and not (head.kind == "name" and head.name.letter in self.context.indices)
                ):
                    premise = thread.premise
                    origin: Origin = "deduced" if premise else thread.origin
                    unknowns = frozenset() if has_moment(trees) else self.unknowns(trees)
                    until = self.prose.reach(at)[1] if origin == "supposed" else 2**62
                    self.facts.add(
                        Fact(trees, "=", place, origin, unknowns, until, premise.source if premise else None)
                    )


def _has_number_in_front(tree: Node) -> bool:
    """In `gradient = … = 0` the middle may be divided through, but a number in front of it must be right."""
    terms = list(tree.terms())
    first = next(u.factors(terms[0].children[0]))
    is_number = first.kind in ("number", "fraction") and "number" in first.kinds
    return len(terms) == 1 and (is_number or terms[0].text == "-")


def _flat(tokens: Iterable[Token]) -> Iterator[Token]:
    for token in tokens:
        yield token
        for argument in token.arguments:
            yield from _flat(argument)
