"""What the steps so far have established: definitions, facts and objectives."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

from derivations.algebra.deciding import Verdict
from derivations.checking import patterns
from derivations.checking.claims import Claims
from derivations.checking.deductions import Deduced, consequence
from derivations.checking.facts import Fact, Facts, Origin, has_moment, stationary, stems
from derivations.checking.policy import Finding
from derivations.checking.threads import Thread
from derivations.reading.latex import usage as u
from derivations.reading.latex.definitions import Context, stem
from derivations.reading.latex.prose import DISPLAY, Offer
from derivations.reading.latex.statements import Chain, Side
from derivations.reading.latex.syntax import FOREVER, ZERO, Name, Node
from derivations.reading.latex.tokens import flattened
from derivations.reading.latex.worded import Worded

_MOST_FORMS = 3  # of one definition
_MOST_VARIABLES = 3  # of one objective
_INDEX_REACH = 600  # characters for which an i ≠ j is meant
_CONSTRAINT_REACH = 400  # characters from an objective to its "subject to"
_FEW_WORDS = 100  # characters
_CONSTRAINED = r"subject to|s\.? ?t\b|约束"
_PREMISE = r"assum|premise|\[definition|前提|假[设定]|\[定义"
_MARKED = r"\[(?:premise|definition|update|前提|定义|更新)\]"
_MAXIMUM = r"maxim|\bMLE?\b|\bMAP\b|[最极]大"
_OTHER_CASE = r"\b(?:if|when|without|no|ordinary|unbiased|instead|case|limit)\b|若|如果|当|普通|无偏"


def _letters_written(chain: Chain) -> set[str]:
    """From its tokens, so that a side that was not read counts too."""
    tokens = flattened([token for side in chain.sides for token in side.tokens])
    return {token.text for token in tokens if token.kind == "letter"}


def _is_estimated_parameter(name: Name) -> bool:
    return name.is_estimate and name.letter in u.PARAMETERS


class Record:
    def __init__(self, context: Context, chains: Sequence[Chain], line: Callable[[int], str]) -> None:
        self.context, self.prose = context, context.prose
        self.facts = Facts(context)
        self.claims = Claims(context, self.facts, line)
        self.findings: dict[Side, Finding] = {}
        self.seen: set[str] = set()  # the names of the equations so far
        self.defined_ahead: set[Side] = set()  # each "where r = …" that was taken before its turn
        # The equations that an arrow leads from.
        self.antecedents = {one for one, after in pairwise(chains) if after.implied and not one.implied}
        # In "x ~ N(μ, Σ) ⇒ y = Ax + b ~ …" a theorem is quoted, with letters of its own.
        self.quoted = {one.formula.start for one in self.antecedents if one.sides[-1].sign == r"\sim"}
        self.has_marks = any(self.is_marked(side) for chain in chains for side in chain.sides)
        for chain in chains:
            self.note_restriction(chain)

    def is_marked(self, side: Side) -> bool:
        """Whether a mark such as [definition] beside the step says that it is no claim."""
        return self.prose.has(_MARKED, side.remark)

    def is_vouched_for(self, side: Side) -> bool:
        """In a document that marks its definitions, a step with a reason and no mark is an exact claim."""
        return self.has_marks and bool(side.remark.strip()) and not self.is_marked(side)

    def note_restriction(self, chain: Chain) -> None:
        """Such as i ≠ j or u ⊥ v: the kernel is not given it, so it excuses a step that fails."""
        at, letters = chain.formula.start, _letters_written(chain)
        if len(chain.sides) > 1 and len(letters) > 1 and letters <= self.context.indices:
            start, end = self.prose.reach(at)
            start, end = min(start, self.prose.sentence(at)[0]), min(end, at + _INDEX_REACH)
            self.facts.index_conditions.append((start, end, frozenset(letters)))
        elif len(chain.sides) == 1 and any(
            token.text in (r"\perp", r"\bot") for token in chain.sides[0].tokens
        ):
            self.facts.orthogonal.append((at, letters))

    def suppose(self, said: Worded) -> None:
        """Keep a hypothesis in words, such as "ε has mean zero". Of a defined name it would be a claim."""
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

    def leads_to(self, chain: Chain, fact: Fact) -> bool:
        """Whether an arrow, or words in its place, lead from the fact to the chain."""
        at = chain.formula.start
        if chain.implied:
            return True
        if self.prose.goes_on(fact.at, chain.formula):
            # Equations with no word between them may be one system.
            is_system = len(fact.unknowns) != 1 and self.prose.is_listed(fact.at, chain.formula)
            return not is_system and (not fact.is_solved or fact.at >= at)
        words = self.prose.words(fact.at, at)
        is_near = (
            len(words) < _FEW_WORDS and not self.prose.has(_OTHER_CASE, words) and DISPLAY not in words[1:]
        )
        own = self.facts.letters([side.tree for side in chain.sides[:2] if side.tree])
        return is_near and fact.origin == "gradient" and own == self.facts.letters(fact.trees)

    def consequence(self, left: Node, right: Node, chain: Chain) -> Deduced | None:
        is_in_passing = not chain.formula.display and self.offer(chain) is not Offer.ASSERTED
        return consequence(
            self.facts, left, right, partial(self.leads_to, chain), is_in_passing, self.claims.line
        )

    def end_of(self, chain: Chain) -> int:
        """Until where the chain holds: a quoted theorem ends with its formula."""
        return chain.formula.end if chain.formula.start in self.quoted else FOREVER

    def define(self, subject: Node, forms: Sequence[Node], chain: Chain) -> None:
        until = self.end_of_definition(subject, forms, chain)
        if self.is_reused_letter(subject):
            self.facts.forget(subject)
        distinct = tuple(dict.fromkeys(forms))[:_MOST_FORMS]
        self.context.define(patterns.definition(self.context, subject, distinct, chain.formula.start, until))

    def end_of_definition(self, subject: Node, forms: Sequence[Node], chain: Chain) -> int:
        """A new name keeps its meaning. A special case, such as "if W = I", ends with its hypothesis."""
        at, name, is_display = chain.formula.start, subject.name, chain.formula.display
        is_supposed = self.offer(chain) is Offer.SUPPOSED
        is_new = str(name) not in self.seen and not any(one.at < at for one in self.context.said_of(name))
        is_new_estimate = is_display and name.accent == "hat" and not self.context.meaning_of(subject)
        is_special_value = any({x.letter for x in form.names} <= {"I"} for form in forms)
        is_case = (is_supposed or not is_display) and (is_special_value or not (is_new or is_new_estimate))
        until = self.prose.reach(at)[1] if is_case else self.end_of(chain)
        if forms and not forms[0].names and not is_display:  # "λ = 0 gives" is for the moment
            _, end = (
                self.prose.section(at) if is_supposed and subject.kind == "name" else self.prose.sentence(at)
            )
            return min(until, end)
        return until

    def is_reused_letter(self, subject: Node) -> bool:
        """Whether a name that is being defined has nothing to do with what earlier sections said of it."""
        if subject.kind != "name" or subject.name.letter in u.DATA:
            return False
        if self.facts.is_unknown(subject) or self.context.meaning_of(subject):
            return False
        about = (fact for fact in self.facts.all if any(subject.name in tree.names for tree in fact.trees))
        return not any(self.context.is_in_scope(fact.at) for fact in about)

    def advance(self, thread: Thread, chain: Chain, side: Side, finding: Finding) -> None:
        """Move the thread past an `=` that has been judged."""
        tree, trial, is_first = side.tree, finding.trial, not thread.links
        thread.links += 1
        if finding.holds and trial:
            self.context.confirmed |= dict.fromkeys(trial.reading.notes.definitions, self.context.at)
        if finding.verdict in (Verdict.ASSUMED, Verdict.UNREAD) or (trial and trial.is_deduction):
            thread.is_identity = False
        if finding.verdict is Verdict.UNREAD:
            thread.origin = "unread"
            is_equation = (
                bool(tree and tree.is_zero) if thread.is_derivative else is_first and not thread.subject
            )
            if is_equation:
                letters = _letters_written(chain) - {"T", *self.context.indices}
                self.facts.loose_ends.append((chain.formula.start, letters))
        if tree is None:
            if is_first or not thread.is_checked:
                thread.rows = []
        elif is_first or not tree.is_zero:
            thread.add_row(tree, finding, is_first)
            if tree.core.kind == "optimum":
                self.add_objective(tree, (), tree.at)
            else:
                self.extend_definition(thread, chain, tree, finding, is_first)

    def extend_definition(
        self, thread: Thread, chain: Chain, tree: Node, finding: Finding, is_first: bool
    ) -> None:
        """In J(θ) = a = b, both a and b are forms of J(θ)."""
        subject, head = thread.subject, thread.head
        if not (subject and head):
            return
        letters = self.facts.letters
        if is_first or not (thread.forms and finding.holds and letters([tree]) == letters(thread.forms[:1])):
            rows = [row for row in thread.rows if not self.is_circular(subject, row, finding.holds)]
            bodies = [patterns.body_for(head, row) for row in rows]
            if finding.verdict is Verdict.WRONG or finding.holds or tree.has_constant:
                thread.forms = [*thread.forms[: _MOST_FORMS - 1], *reversed(bodies)]
            else:
                thread.forms = [*bodies, *thread.forms]
        is_plain_name = subject.kind == "name" and not subject.name.accent and not subject.name.marks
        is_solution = thread.premise and is_plain_name  # θ = (XᵀX)⁻¹Xᵀy leaves θ a variable
        if thread.forms and not is_solution:
            self.define(subject, thread.forms, chain)

    def is_circular(self, subject: Node, row: Node, is_shown: bool) -> bool:
        """y = Xβ̂ + e says nothing new once it is shown from e = y − Xβ̂, and would close a circle."""
        trees = self.context.closure([row]) if is_shown else [row]
        return any(self.occurs_in(subject, tree) for tree in trees)

    def occurs_in(self, subject: Node, tree: Node) -> bool:
        """Arguments count: p(y, β) does not occur in p(y | β)p(β), nor in (2π)ᵖ."""
        key = self.context.key
        return any(node.name == subject.name and key(node) == key(subject) for node in tree.mentions)

    def unknowns(self, trees: Sequence[Node]) -> frozenset[str]:
        """What an equation between the trees would be solved for."""
        scope = self.context.scope
        letters = scope.variables | set(u.COEFFICIENTS)
        letters |= {name.letter for name in scope.names if _is_estimated_parameter(name)}
        letters |= {name.rstrip("0123456789") for fact in self.facts.recent() for name in fact.unknowns}
        nodes = (x for tree in self.context.closure(trees) for x in tree.mentions if x.kind == "name")
        return frozenset(
            stem(x) for x in nodes if x.name.letter in letters or _is_estimated_parameter(x.name)
        )

    def add_objective(self, tree: Node, variables: Sequence[Node], at: int) -> None:
        """Keep that its gradient is zero, for later equations to follow from, unless it has constraints."""
        core = tree.core
        if core.kind == "optimum":
            if any(child.kind == "relation" for child in core.children[1:]):
                return
            tree, variables = core.children[0], core.variables
        end = min(at + _CONSTRAINT_REACH, self.prose.sentence(at)[1])
        if self.prose.has(_CONSTRAINED, self.prose.words(at, end)):
            return
        named = [x for x in variables if x.kind in ("name", "power") and x.name.letter not in ("X", "y", "Y")]
        named = (named or [*self.claims.variables(tree), *patterns.intercepts(tree)])[:_MOST_VARIABLES]
        unknowns = frozenset(map(stem, named))
        for root, variable in enumerate(named, at + 1):  # each is an equation of its own
            self.facts.add(replace(stationary(tree, variable, at, unknowns), root=root))

    def remember(self, thread: Thread, chain: Chain) -> None:
        """Keep a finished chain of `=` as a gradient, an objective or an equation."""
        head, subject, start = thread.head, thread.subject, chain.formula.start
        if not head or head.core.kind == "optimum":
            return
        has_zero = any(side.tree and side.tree.is_zero for side in chain.sides[1:])
        at = max(start, head.at) if thread.links == len(chain.sides) - 1 else start
        for end in reversed(thread.rows):
            if end.core.kind == "optimum":
                continue
            is_set_to_zero = has_zero and not end.is_zero
            if thread.is_derivative:
                self.add_gradient(head, end, at, "supposed" if has_zero else "gradient")
            elif (
                subject
                and not (thread.premise or has_zero)
                and patterns.may_be_objective(subject, self.context)
            ):
                is_density = subject.name.letter in u.PROBABILITIES
                if (
                    end is thread.last_row
                    and end.names
                    and (not is_density or self.prose.mentions(_MAXIMUM, start))
                ):
                    self.add_objective(end, () if is_density else subject.children, at)
            elif not thread.is_identity and (thread.premise or not subject or is_set_to_zero):
                is_of_index = head.kind == "name" and head.name.letter in self.context.indices
                if not (is_of_index or patterns.earlier_value(head, end)):
                    self.add_equation(thread, chain, (end, ZERO) if is_set_to_zero else (head, end), at)

    def add_gradient(self, head: Node, end: Node, at: int, origin: Origin) -> None:
        """Keep `end = 0`, if the head is a first derivative by one variable."""
        derivative = next(node for node in head.nodes if node.kind == "derivative")
        if len(derivative.children[1:]) <= 1 and derivative.text != "2":
            gradient = head if end.is_zero else end
            unknowns = self.unknowns([head, gradient]) | stems(derivative.variables)
            self.facts.add(Fact((gradient, ZERO), "=", at, origin, unknowns, is_stationarity=True))

    def add_equation(self, thread: Thread, chain: Chain, trees: tuple[Node, Node], at: int) -> None:
        if not any(tree.names for tree in trees):
            return
        unknowns = frozenset() if has_moment(trees) else self.unknowns(trees)
        if premise := thread.premise:
            fact = Fact(
                trees,
                "=",
                at,
                "deduced",
                unknowns,
                root=premise.source,
                is_stationarity=premise.is_stationarity,
            )
        else:
            until = self.prose.reach(chain.formula.start)[1] if thread.origin == "supposed" else FOREVER
            fact = Fact(trees, "=", at, thread.origin, unknowns, until)
        self.facts.add(fact)

    def add_distribution(self, value: Node | None, law: Node | None, chain: Chain) -> None:
        at = chain.formula.start
        if value and value.core.kind == "matrix":  # (x, y) ~ D
            for part in value.core.children:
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
