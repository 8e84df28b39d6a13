"""Following a document's argument, one chain of equalities after another."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from derivations.checking import trials
from derivations.checking.claims import repair
from derivations.checking.cues import Cues
from derivations.checking.findings import Finding, assumed, is_closed, passed, unread, wrong
from derivations.checking.links import CHANGED, Links, is_slip
from derivations.checking.premises import Premise, Premises
from derivations.proof.kernel import Verdict
from derivations.reading.context import PARAMETERS, PROBABILITIES, Definition, Knowledge
from derivations.reading.document import Document
from derivations.reading.names import RECENT, is_function_name
from derivations.reading.statements import EQUALS, Chain, Side
from derivations.reading.syntax import ZERO, Node, Unreadable

_PASSING = frozenset({r"\propto", r"\approx"})
_WHERE = 40  # characters between a display and the "where x = ..." that explains it


def _subject(tree: Node) -> Node | None:
    """The name or call that a side consists of, if it is no more than that. σ² counts."""
    node = tree.core
    if node.kind == "name":
        return None if node.name.letter == "I" else node
    if node.kind == "call" and node.name.letter not in ("E", "blackboard E", "var", "cov"):
        return node
    return node if node.kind == "call" and node.name.letter == "E" and node.children[0].name.letter in PARAMETERS else None


def _is_derivative(tree: Node) -> bool:
    return "derivative" in tree.kinds


@dataclass
class Thread:
    """A chain so far."""

    head: Node | None
    previous: Node | None
    sound: Node | None  # the last side that no report was made on
    is_checked: bool = False  # `sound` was itself compared with something
    links: int = 0
    subjects: list[Node] = field(default_factory=list)  # the names that the chain gives a meaning


class Argument:
    def __init__(self, document: Document, knowledge: Knowledge, line: Callable[[int], str]) -> None:
        self.document, self.knowledge, self.line = document, knowledge, line
        self.premises = Premises(knowledge)
        self.findings: dict[Side, Finding] = {}
        self.threads: dict[bool, Thread] = {}  # the last displayed chain, and the last of all
        self.announced: list[tuple[Side, Node, Node]] = []  # solutions that were stated without a derivation

    def follow(self, chains: Sequence[Chain]) -> dict[Side, Finding]:
        for position, chain in enumerate(chains):
            if chain.formula.display and not chain.aside:
                for later in _explanations(chains, position):
                    self.define_ahead(later)
            self.chain(chain)
        return self.findings

    def define_ahead(self, chain: Chain) -> None:
        head, body = chain.sides[0].tree, chain.sides[1].tree
        subject = head and _subject(head)
        if subject and body and not self.knowledge.is_unknown(subject) and not self.knowledge.lookup(self.knowledge.key(subject)):
            self.define(subject, body)

    def define(self, subject: Node, body: Node | None, as_fallback: bool = False) -> None:
        name = subject.name
        if body and (body.core.kind == "optimum" or _subject(body) == subject):
            return
        if body and subject.kind == "name":
            own = {other for other in body.names if (other.letter.lower(), other.accent) == (name.letter.lower(), name.accent)}
            if any(other == name or other.marks != name.marks for other in own) and (not is_function_name(name)):
                if name in own or "stack" in body.kinds or (self.knowledge.is_unknown(subject) and "matrix" not in body.kinds):
                    return  # an update, or a vector written out in its own entries
        is_data = subject.kind == "name" and name.letter in "xyXY" and not name.accent
        is_value = self.knowledge.is_unknown(subject) or is_data or (subject.kind == "name" and (not body or not body.names - {name} or name.letter in "nNmdp"))
        if body or not is_value:
            self.knowledge.define(Definition(subject, body, body.at if body else subject.at, is_value), as_fallback)

    def chain(self, chain: Chain) -> None:
        head = chain.sides[0].tree
        display = chain.formula.display
        thread = self.threads.get(display) or self.threads.get(False) if chain.continues and not chain.aside else None
        thread = thread or Thread(head, head, head)
        if not chain.aside and (display or len(chain.sides) > 1):
            self.threads[display] = self.threads[False] = thread
        at = chain.formula.start
        is_gradient = bool(thread.head and _is_derivative(thread.head))
        links = Links(self.knowledge, self.premises, Cues(self.document, chain), at, self.line, is_gradient)
        if head and head.core.kind == "optimum":
            self.premises.add_objective(head.core.children[0], head.core.children[1:], head.at)
        elif head and len(chain.sides) == 1 and len(head.nodes) > 5 and not head.core.kind == "name":
            if head.kinds & {"sum", "norm", "transpose"} and chain.formula.display:
                self.premises.add_objective(head, (), head.at)
        for position, side in enumerate(chain.sides[1:], 1):
            if side.sign in EQUALS and side.tokens:
                self.link(links, thread, chain, position)
                continue
            if side.tree and side.tree.is_zero and side.sign in (">", r"\ge") and thread.links and thread.sound:
                if finding := links.sign(thread.sound, side.sign == ">"):
                    self.findings[side] = finding
            thread.head = thread.previous = thread.sound = side.tree
            thread.links, thread.subjects, thread.is_checked = int(side.sign in _PASSING), [], False
        self.remember(thread, chain)

    def link(self, links: Links, thread: Thread, chain: Chain, position: int) -> None:
        side, before = chain.sides[position], chain.sides[position - 1]
        tree, sound = side.tree, thread.sound
        subject = sound and _subject(sound)
        if tree and not thread.links and [token.kind for token in before.tokens] in ([], ["text"]):
            finding = assumed("a definition")
        elif tree is None or sound is None:
            error = side.parsed if tree is None else before.parsed
            reason = str(error) if isinstance(error, Unreadable) and (tree is None or before.tokens) else "nothing stands before it"
            finding = Finding(Verdict.UNREAD, reason if tree is None else f"the side before it was not read: {reason}")
            if subject and not thread.links:
                finding = assumed(f"a definition of {subject.name}, which was not read: {reason}") if side.tokens and not any(token.kind == "error" for token in side.tokens) else finding
                thread.subjects.append(subject)
                self.define(subject, None)
        elif thread.links or not subject:
            finding = self.equality(links, thread, chain, position)
        else:
            finding = self.definition(links, subject, tree, chain, position)
            thread.subjects.append(subject)
        self.findings[side] = finding
        thread.links += 1
        if tree is None:
            thread.sound = None if subject and thread.links == 1 else thread.sound
            return
        is_wrong = finding.verdict is Verdict.WRONG
        mended = finding.edit.tree() if finding.edit and finding.edit.root is tree else None
        is_news = not finding.holds or thread.links == 1 or not sound or self.premises.letters([tree]) != self.premises.letters([sound])
        for named in thread.subjects if is_news and (thread.links == 1 or not tree.is_zero) else ():
            if mended:
                self.define(named, mended)
            self.define(named, tree, as_fallback=is_wrong)
        if tree.core.kind == "optimum":
            self.premises.add_objective(tree.core.children[0], tree.core.children[1:], tree.at)
        if tree.is_zero and sound and thread.links > 1:
            return
        thread.previous = tree
        if mended or not is_wrong or (thread.links == 1 and not links.is_gradient):
            thread.sound, thread.is_checked = mended or tree, finding.holds or bool(mended)

    def definition(self, links: Links, subject: Node, body: Node, chain: Chain, position: int) -> Finding:
        """`name = body`: a new name, a restatement, an update, or the solution of an equation."""
        name, side = subject.name, chain.sides[position]
        versions = [old for old in self.knowledge.related(subject) if old.body is not body]
        described = f"a definition of {name}"
        if body.core.kind == "optimum":
            pass
        elif self.knowledge.is_unknown(subject) and any(other.letter == name.letter and (other == name or not any(map(str.isdecimal, other.marks + name.marks))) for other in body.names):
            described = f"an update of {name}"
            old = next(node for node in body.mentions if node.name.letter == name.letter)
            if body.kind == "add" and not _is_derivative(body) and not body.kinds & {"stack", "matrix"}:
                follows, near = links.follows(old, body)
                if not follows and (finding := links.misdeduced(near, False)):
                    return finding
        elif self.knowledge.is_unknown(subject) and side.sign == "=" and body.names:
            follows, near = links.follows(subject, body)
            if finding := follows or links.misdeduced(near, chain.implied):
                if follows:
                    self.look_back(links, subject, body)
                return finding
            self.announced = [*self.announced[-7:], (side, subject, body)]
        elif versions and side.sign == "=" and body.names:
            if finding := self.restatement(links, subject, body, versions[0], _next(chain, position)):
                return finding
        shapes = links.misshapen(body)
        if shapes and shapes.verdict is Verdict.WRONG:
            return shapes
        return Finding(Verdict.ASSUMED, described, reading=shapes and shapes.reading)

    def restatement(self, links: Links, subject: Node, body: Node, old: Definition, following: Node | None) -> Finding | None:
        """A name that has a meaning may get another. It is a slip only if it all but repeats the last."""
        letters = self.premises.letters
        if not old.body or (not old.is_value and not letters([body]) & letters([subject])):
            return None
        outcome = links.compare(subject, body)
        if outcome.holds:
            return passed(outcome, f"it agrees with the definition of {subject.name}")
        if old.is_value or links.at - old.at > 2 * RECENT or subject.name.letter in PROBABILITIES and subject.children != old.head.children:
            return None
        if following and links.compare(subject, following).holds and not links.compare(body, following).holds:
            edit = repair(outcome, (1,))
            return wrong(outcome, CHANGED, edit) if edit or is_closed(outcome, may_lose=True) else None
        if links.cues.is_defined or letters([body]) != letters([subject]) or len(body.nodes) < 6 or subject.name.letter in ("h", "f", "g"):
            return None
        has_penalty = any(name.letter in ("lambda", "alpha") for name in body.names)
        edit = repair(outcome, (1,), lambda edit: edit.kind not in ("term", "power") and not (has_penalty and edit.kind == "factor"))
        if edit and not links.compare(subject, body, trials.proportion).holds:
            return wrong(outcome, f"this differs from the definition on {self.line(old.at)}", edit)
        return None

    def look_back(self, links: Links, subject: Node, solution: Node) -> None:
        """A result is often stated first and derived afterwards. The two must agree."""
        letters = self.premises.letters
        for side, announced, body in self.announced:
            if announced.name == subject.name and letters([body]) == letters([solution]):
                outcome = links.compare(solution, body)
                if not outcome.holds and (edit := repair(outcome, (1,), is_slip)):
                    message = f"this differs from what is derived on {self.line(solution.at)}"
                    self.findings[side] = wrong(outcome, message, edit)
        self.announced = [entry for entry in self.announced if entry[1].name != subject.name]

    def equality(self, links: Links, thread: Thread, chain: Chain, position: int) -> Finding:
        side = chain.sides[position]
        left, right = thread.sound, side.tree
        assert left and right
        for named, body in ((_subject(right), left), (_subject(left), right)):
            is_new = named and not self.knowledge.is_unknown(named) and not any(self.knowledge.related(named))
            if named and (side.sign != "=" or (is_new and named.name.letter not in {n.letter for n in body.names})):
                if not (body is left and named.kind == "name" and links.compare(left, right).holds):
                    self.define(named, body)
                    thread.subjects.append(named)
                    return assumed(f"a definition of {named.name}")
        if side.sign != "=" or (left.core.kind == "matrix" and right.core.kind == "optimum"):
            return assumed("a definition")
        if left.is_zero or right.is_zero:
            return self.equation(links, thread, left, right, chain, position)
        if not thread.links and not _is_derivative(left) and left.core.kind != "optimum":
            return self.equation(links, thread, left, right, chain, position)
        outcome = links.compare(left, right)
        if outcome.holds:
            return passed(outcome, "it has the same optimum" if right.core.kind == "optimum" else "both sides are equal")
        for other in (thread.previous, thread.head if thread.links > 1 else None):
            if other and other is not left and not other.is_zero and (carried := links.compare(other, right)).holds:
                return passed(carried, f"it equals {self.line(other.at)}")
        if any(later.tree and later.tree.is_zero for later in chain.sides[position:] if later.sign == "="):
            if (scaled := links.compare(left, right, trials.proportion)).holds:
                return passed(scaled, "it is a multiple of the side before, and both are set to zero")
        following = _next(chain, position)
        is_bridged = bool(following and not outcome.is_settled and links.compare(left, following).holds)
        finding = links.failed(outcome, left, right, thread.is_checked, is_bridged)
        if finding.verdict is Verdict.UNREAD:
            for call in left.mentions:
                is_new = call.kind == "call" and _subject(call) and not any(self.knowledge.related(call))
                if is_new and call.name.letter in PROBABILITIES and "exp" in {node.text for node in right.nodes} | {"exp" * ("script N" in {n.letter for n in right.names})}:
                    return assumed(f"it says what {call.name}(…) is")
            of = left.core.kind == "derivative" and _subject(left.core.children[0])
            if of and not thread.links and not any(self.knowledge.related(of)):
                return assumed(f"it says what the derivative of {of.name} is")
        if finding.verdict is Verdict.UNREAD and (named := _subject(right)) and not self.knowledge.is_unknown(named):
            self.define(named, left)
            return assumed(f"a new definition of {named.name}")
        return finding

    def equation(self, links: Links, thread: Thread, left: Node, right: Node, chain: Chain, position: int) -> Finding:
        """An equality that need not be an identity: it may be a premise, or follow from one."""
        is_stationary = any(tree.core.kind == "derivative" and _subject(tree.core.children[0]) for tree in (left, right))
        outcome = links.compare(left, right)
        if outcome.holds:
            return passed(outcome, "both sides are equal")
        if is_stationary or (thread.links and links.is_gradient):
            return assumed("the derivative is set to zero")
        follows, near = links.follows(left, right)
        if follows:
            return follows
        is_zero = left.is_zero or right.is_zero
        letters = self.premises.letters
        if not (is_zero or links.cues.is_supposed) and len(left.nodes) + len(right.nodes) > 6 and letters([left]) == letters([right]):
            edit = repair(outcome, (1, 0), is_slip)
            if edit or (chain.formula.display and len(letters([left])) > 1 and not near and is_closed(outcome) and links.is_unexplained(left, right)):
                return wrong(outcome, CHANGED, edit)
        if finding := links.misdeduced(near, chain.implied):
            return finding
        for tree in (right, left):
            if (shapes := links.misshapen(tree)) and shapes.verdict is Verdict.WRONG:
                return shapes
        if chain.implied and not thread.links:
            return unread(outcome if outcome.obstacle else near[0][1] if near else outcome, "it is not clear what this follows from")
        if outcome.obstacle or (not outcome.refuted) or (outcome.refuted[0][0].doubts and not is_zero):
            return unread(outcome)
        return assumed("a premise")

    def remember(self, thread: Thread, chain: Chain) -> None:
        """What later equations may draw on."""
        signs = {side.sign for side in chain.sides[1:]}
        head = thread.head
        if not head or not thread.links or not signs <= EQUALS:
            return
        ends = list(dict.fromkeys(tree for tree in (thread.previous, thread.sound) if tree and tree is not head))
        if _is_derivative(head) and thread.sound is head:
            ends.append(head)
        has_zero = any(side.tree and side.tree.is_zero for side in chain.sides)
        subject = _subject(head)
        for end in ends:
            if end.core.kind == "optimum" or head.core.kind == "optimum":
                continue
            if subject and not self.knowledge.is_unknown(subject) and not has_zero:
                if is_function_name(subject.name) or subject.kind == "call" or subject.name.letter in "SRC":
                    if subject.name.letter not in ("h", "phi") and end is ends[-1]:
                        self.premises.add_objective(end, subject.children if subject.name.letter not in PROBABILITIES else (), end.at)
            elif has_zero or _is_derivative(head):
                self.premises.add(Premise(head if end.is_zero else end, ZERO, end.at, has_zero))
            elif end.names and not (self.findings[chain.sides[-1]].message.startswith(("both sides", "an update")) and not subject):
                if not subject or subject.name not in end.names and not end.kinds & {"stack", "matrix"}:
                    self.premises.add(Premise(head, end, end.at))


def _next(chain: Chain, position: int) -> Node | None:
    following = chain.sides[position + 1 : position + 2]
    return following[0].tree if following and following[0].sign == "=" else None


def _explanations(chains: Sequence[Chain], position: int) -> Iterator[Chain]:
    """The remarks beside a display, and the short formulas just after it: "where r = y − Xθ"."""
    formula = chains[position].formula
    end = formula.end
    for later in chains[position + 1 : position + 8]:
        is_beside = later.formula is formula
        if not is_beside and (later.formula.display or later.formula.start - end > _WHERE):
            return
        end = later.formula.end
        if len(later.sides) > 1 and later.sides[1].sign in ("=", ":=") and (later.aside or not is_beside):
            yield later
