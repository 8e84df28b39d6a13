"""What the steps so far have established: definitions, facts, objectives, and the rows of a chain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from derivations.algebra.deciding import Verdict
from derivations.checking import roles
from derivations.checking.claims import Claims, stationary
from derivations.checking.facts import Fact, Facts, Origin, has_moment, stems
from derivations.checking.policy import Finding
from derivations.reading.latex import usage as u
from derivations.reading.latex.definitions import Context, stem
from derivations.reading.latex.prose import Offer
from derivations.reading.latex.statements import Chain, Side
from derivations.reading.latex.syntax import FOREVER, ZERO, Node
from derivations.reading.latex.tokens import flattened
from derivations.reading.latex.worded import Worded

_FORMS = 3
_ADJACENT = 600  # characters from one equation to the next
_PREMISE = r"assum|premise|\[definition|前提|假[设定]|\[定义"
_MAXIMUM = r"maxim|\bMLE?\b|\bMAP\b|[最极]大"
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
    first: Node | None = None  # its very first side
    steps: list[Side] = field(default_factory=list)
    law: Node | None = None  # the distribution that it has come to

    def start_anew(self, side: Side) -> None:
        """After any relation but `=`."""
        self.rows, self.subject = [side.tree] if side.tree else [], None
        self.links += bool(self.links) or side.sign in (r"\propto", r"\approx")
        self.is_checked = self.is_identity = False
        self.head = self.head if self.links else side.tree

    def forget_grounds(self) -> None:
        """Its first link turns out to stand alone, and to rest on no earlier equation or definition."""
        self.forms, self.premise, self.is_identity = [], None, False

    @property
    def is_slope(self) -> bool:
        return bool(self.head and "derivative" in self.head.kinds)


class Record:
    def __init__(self, context: Context, chains: Sequence[Chain], line: Callable[[int], str]) -> None:
        self.context, self.prose = context, context.prose
        self.facts = Facts(context)
        self.claims = Claims(context, self.facts, line)
        self.findings: dict[Side, Finding] = {}
        self.seen: set[str] = set()  # the names of the equations so far
        # The equations that an arrow leads from.
        self.antecedents = {one for one, after in pairwise(chains) if after.implied and not one.implied}
        # In "x ~ N(μ, Σ) ⇒ y = Ax + b ~ …" a theorem is quoted, with letters of its own.
        self.quoted = {one.formula.start for one in self.antecedents if one.sides[-1].sign == r"\sim"}
        for chain in chains:
            self.note_restriction(chain)

    def note_restriction(self, chain: Chain) -> None:
        """Such as i ≠ j or u ⊥ v: the kernel is not given it, so it excuses a step that fails."""
        at, tokens = chain.formula.start, [token for side in chain.sides for token in side.tokens]
        letters = frozenset(token.text for token in flattened(tokens) if token.kind == "letter")
        if len(chain.sides) > 1 and len(letters) > 1 and letters <= self.context.indices:
            start, end = self.prose.reach(at)
            self.facts.cases.append(
                (min(start, self.prose.sentence(at)[0]), min(end, at + _ADJACENT), letters)
            )
        elif len(chain.sides) == 1 and any(token.text in (r"\perp", r"\bot") for token in tokens):
            self.facts.orthogonal.append((at, set(letters)))

    def suppose(self, said: Worded) -> None:
        """Of a name that has a definition, the same words make a claim."""
        if not any(map(self.context.meaning_of, said.left.children)):
            self.facts.add(
                Fact((said.left, said.right), "=", said.at, "supposed", until=self.prose.reach(said.at)[1])
            )
            self.seen |= set(map(str, said.left.names | said.right.names))
            self.context.random |= {node.name.letter + node.name.accent: said.at for node in said.random}

    def offer(self, chain: Chain) -> Offer:
        if self.prose.has(_PREMISE, chain.sides[1].remark):
            return Offer.STATED
        offer = Offer.ASSERTED if chain.implied else self.prose.offer(chain.formula, chain.lead)
        return Offer.STATED if chain in self.antecedents and offer is not Offer.SUPPOSED else offer

    def is_next(self, chain: Chain) -> Callable[[Fact], bool]:
        """Whether an arrow, or words in its place, lead from a fact to this chain."""

        def is_next(fact: Fact) -> bool:
            at = chain.formula.start
            if chain.implied or self.prose.goes_on(fact.at, chain.formula):
                # Equations with no word between them may be one system.
                is_system = len(fact.unknowns) != 1 and self.prose.is_listed(fact.at, chain.formula)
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

    def consequence(self, left: Node, right: Node, chain: Chain) -> tuple[Finding, Fact] | None:
        is_in_passing = not chain.formula.display and self.offer(chain) is not Offer.ASSERTED
        return self.claims.consequence(left, right, self.is_next(chain), is_in_passing)

    def end_of(self, chain: Chain) -> int:
        return chain.formula.end if chain.formula.start in self.quoted else FOREVER

    def define(self, subject: Node, forms: Sequence[Node], chain: Chain) -> None:
        at = chain.formula.start
        is_passing = self.offer(chain) is Offer.SUPPOSED or not chain.formula.display
        # What is supposed of a new name is its only meaning, unless it is a special value such as I.
        is_new = str(subject.name) not in self.seen and not any(
            one.at < at for one in self.context.said_of(subject.name)
        )
        is_new |= (
            chain.formula.display and subject.name.accent == "hat" and not self.context.meaning_of(subject)
        )
        is_passing &= not is_new or any({x.letter for x in form.names} <= {"I"} for form in forms)
        until = self.prose.reach(at)[1] if is_passing else self.end_of(chain)
        if forms and not forms[0].names and not chain.formula.display:  # "λ = 0 gives" is for the moment
            is_case = self.offer(chain) is Offer.SUPPOSED and subject.kind == "name"
            until = min(until, (self.prose.section if is_case else self.prose.sentence)(at)[1])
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
        if finding.holds and finding.trial:
            self.context.confirmed |= dict.fromkeys(finding.trial.reading.notes.definitions, self.context.at)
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
                        {t.text for t in flattened(tokens) if t.kind == "letter"}
                        - {"T", *self.context.indices},
                    )
                )
        if tree is None:
            thread.rows = [] if is_first or not thread.is_checked else thread.rows
            return
        if tree.is_zero and not is_first:
            return
        mended = finding.edit.tree() if finding.edit and finding.edit.root is tree else None
        is_wrong = finding.verdict is Verdict.WRONG
        is_equation = is_first and not thread.is_slope and bool(thread.subject or thread.premise)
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
                # y = Xβ̂ + e says nothing new once it is shown from e = y − Xβ̂, and would close a circle.
                inside = (self.context.closure([row]) if finding.holds else [row] for row in thread.rows)
                rows = [trees[0] for trees in inside if not any(self.is_in(subject, x) for x in trees)]
                bodies = [roles.body_for(head, row) for row in rows]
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

    def is_in(self, subject: Node, tree: Node) -> bool:
        """p(y, β) is not in p(y | β)p(β), nor in (2π)ᵖ."""
        key = self.context.key
        return any(node.name == subject.name and key(node) == key(subject) for node in tree.mentions)

    def unknowns(self, trees: Sequence[Node]) -> frozenset[str]:
        variables = self.context.scope.variables | set(u.COEFFICIENTS)
        variables |= {name.letter for name in self.context.scope.names if name.is_estimate} & {*u.PARAMETERS}
        variables |= {name.rstrip("0123456789") for fact in self.facts.recent() for name in fact.unknowns}
        nodes = (
            node for tree in self.context.closure(trees) for node in tree.mentions if node.kind == "name"
        )
        free = (
            n
            for n in nodes
            if n.name.letter in variables or (n.name.is_estimate and n.name.letter in u.PARAMETERS)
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
        named = (named or [*self.claims.variables(tree), *roles.intercepts(tree)])[:3]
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
                    origin: Origin = "supposed" if has_zero else "gradient"
                    self.facts.add(Fact(trees, "=", place, origin, frozenset(unknowns), is_stationarity=True))
            elif (
                subject
                and not thread.premise
                and roles.may_be_objective(subject, self.context)
                and not has_zero
            ):
                is_density = subject.name.letter in u.PROBABILITIES
                if (
                    end is thread.rows[0]
                    and end.names
                    and (not is_density or self.prose.mentions(_MAXIMUM, at))
                ):
                    self.add_objective(end, () if is_density else subject.children, place)
            elif not thread.is_identity and (thread.premise or not subject or (has_zero and not end.is_zero)):
                trees = (end, ZERO) if has_zero and not end.is_zero else (head, end)
                if (
                    not roles.earlier_value(head, end)
                    and (trees[0].names or trees[1].names)
                    and not (head.kind == "name" and head.name.letter in self.context.indices)
                ):
                    premise = thread.premise
                    origin = "deduced" if premise else thread.origin
                    unknowns = frozenset() if has_moment(trees) else self.unknowns(trees)
                    until = self.prose.reach(at)[1] if origin == "supposed" else FOREVER
                    root = (premise.source, premise.is_stationarity) if premise else (None, False)
                    self.facts.add(Fact(trees, "=", place, origin, unknowns, until, *root))

    def distribution(self, value: Node | None, law: Node | None, chain: Chain) -> None:
        at = chain.formula.start
        for part in value.core.children if value and value.core.kind == "matrix" else ():  # (x, y) ~ D
            self.context.random[part.name.letter + part.name.accent] = at
        if not value or value.kind != "name":
            return
        self.context.random[value.name.letter + value.name.accent] = at
        old = self.context.meaning_of(value)
        if old and not self.context.is_in_scope(old.at) and self.offer(chain) is Offer.SUPPOSED:
            self.context.forget(old)
        if law and len(law.children) > 2:
            whole = replace(law.over(value, *law.children), at=at)
            self.facts.matrix_normals.append(Fact((whole,), "~", at, "supposed", until=self.end_of(chain)))
        elif law:
            trees = (Node("relation", (value,), at=value.at), *law.children)
            self.facts.add(Fact(trees, "~", at, "supposed", until=self.end_of(chain)))
