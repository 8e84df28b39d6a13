"""Following a document's argument, one chain of equalities after another."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

from derivations.algebra.deciding import Verdict
from derivations.checking.cues import Cues
from derivations.checking.equalities import Thread, equality
from derivations.checking.findings import Finding, assumed
from derivations.checking.links import Links
from derivations.checking.namings import contradicted, naming
from derivations.checking.premises import Premise, Premises
from derivations.checking.subjects import define, earlier_value, subject_of
from derivations.errors import TooLarge
from derivations.reading.documents.formulas import Document
from derivations.reading.latex.context import PROBABILITIES, Knowledge
from derivations.reading.latex.names import is_function_name
from derivations.reading.latex.statements import EQUALS, Chain, Side
from derivations.reading.latex.syntax import ZERO, Node

_WHERE = 40  # characters between a display and the "where r = ..." that explains it


class Argument:
    def __init__(self, document: Document, knowledge: Knowledge, line: Callable[[int], str]) -> None:
        self.document, self.knowledge, self.line = document, knowledge, line
        self.premises = Premises(knowledge)
        self.findings: dict[Side, Finding] = {}
        self.threads: dict[bool, Thread] = {}  # the last displayed chain, and the last of all
        self.announced: deque[tuple[Side, Node]] = deque(maxlen=8)  # solutions stated without a derivation

    def follow(self, chains: Sequence[Chain]) -> dict[Side, Finding]:
        for position, chain in enumerate(chains):
            if chain.formula.display and not chain.aside:
                for later in _explanations(self.document, chains, position):
                    self.define_ahead(later)
            self.chain(chain)
        return self.findings

    def define_ahead(self, chain: Chain) -> None:
        subject, body = subject_of(chain.sides[0].tree), chain.sides[1].tree
        if not subject or not body or any(self.knowledge.related(subject)):
            return
        # A slope is often given before the intercept that it was derived with.
        is_intercept = any(name.accent == "bar" for name in body.names) and body.kind == "add"
        is_remark = chain.aside or not chain.formula.display or Cues(self.document, chain).is_explanation
        if is_intercept if self.knowledge.is_unknown(subject) else is_remark:
            define(self.knowledge, subject, body)

    def chain(self, chain: Chain) -> None:
        head, display = chain.sides[0].tree, chain.formula.display
        goes_on = chain.continues and not chain.aside
        thread = (self.threads.get(display) or self.threads.get(False)) if goes_on else None
        thread = thread or Thread(head, head, head)
        if not chain.aside and (display or len(chain.sides) > 1):
            self.threads[display] = self.threads[False] = thread
        is_gradient = bool(thread.head and "derivative" in thread.head.kinds)
        cues = Cues(self.document, chain)
        links = Links(self.knowledge, self.premises, cues, chain.formula.start, self.line, is_gradient)
        if head and head.core.kind == "optimum":
            self.premises.add_objective(head.core.children[0], head.core.children[1:], head.at)
        elif head and display and len(chain.sides) == 1 and head.kinds & {"sum", "norm", "transpose"}:
            self.premises.add_objective(head, (), head.at)
        for position, side in enumerate(chain.sides[1:], 1):
            try:
                if side.sign in EQUALS and side.tokens:
                    self.findings[side] = self.link(links, thread, chain, position)
                    self.advance(thread, side)
                else:
                    self.comparison(links, thread, side)
            except (TooLarge, RecursionError):
                self.findings[side] = Finding(Verdict.UNREAD, "the step is too large or nested too deeply")
        if thread.links and all(side.sign in EQUALS for side in chain.sides[1:]):
            self.remember(thread, has_zero=any(side.tree and side.tree.is_zero for side in chain.sides))

    def comparison(self, links: Links, thread: Thread, side: Side) -> None:
        """Any other relation starts the chain anew. Only the sign of a chain's end is looked at."""
        is_sign = side.tree and side.tree.is_zero and side.sign in (">", r"\ge")
        if (
            is_sign
            and thread.links
            and thread.sound
            and (finding := links.sign(thread.sound, side.sign == ">"))
        ):
            self.findings[side] = finding
        for named in thread.subjects if side.sign == r"\propto" and side.tree else ():
            define(self.knowledge, named, side.tree, as_fallback=True)
        thread.head = thread.previous = thread.sound = side.tree
        thread.links, thread.subjects = int(side.sign in (r"\propto", r"\approx")), []
        thread.is_checked = thread.is_identity = False

    def link(self, links: Links, thread: Thread, chain: Chain, position: int) -> Finding:
        side, before = chain.sides[position], chain.sides[position - 1]
        subject = None if thread.links else subject_of(thread.sound)
        thread.subjects += [subject] if subject else []
        if side.tree is None:
            if not subject:
                return Finding(Verdict.UNREAD, str(side.parsed))
            define(self.knowledge, subject, None)
            thread.sound = None
            if _is_listing(side):
                return assumed(f"a definition of {subject.name}, which later steps cannot use")
            return Finding(Verdict.UNREAD, f"in the definition of {subject.name}, {side.parsed}")
        if not thread.links and [token.kind for token in before.tokens] in ([], ["text"]):
            return assumed("a definition")
        if thread.sound is None:
            reason = f": {before.parsed}" if before.tokens and not before.tree else ""
            return Finding(Verdict.UNREAD, f"the side before it was not read{reason}")
        if not subject:
            return equality(links, thread, thread.sound, side.tree, chain, position)
        finding = naming(links, subject, side.tree, chain, position)
        if self.knowledge.is_unknown(subject) and finding.verdict is Verdict.ASSUMED:
            self.announced.append((side, subject))
        elif finding.holds:
            self.look_back(links, subject, side.tree)
        return finding

    def look_back(self, links: Links, subject: Node, solution: Node) -> None:
        for side, announced in list(self.announced):
            if announced.name == subject.name and side.tree:
                self.announced.remove((side, announced))
                self.findings[side] = contradicted(links, side.tree, solution) or self.findings[side]

    def advance(self, thread: Thread, side: Side) -> None:
        """Go on from a mended row, and keep the row as written too: one slip gives one report."""
        tree, finding, letters = side.tree, self.findings[side], self.premises.letters
        is_first = not thread.links
        thread.links += 1
        if finding.holds and finding.reading:
            self.knowledge.confirmed.update(dict.fromkeys(finding.reading.definitions, side.tokens[0].at))
        thread.is_identity = (is_first or thread.is_identity) and finding.is_identity
        if tree is None or (tree.is_zero and thread.sound and not is_first):
            return
        is_wrong = finding.verdict is Verdict.WRONG
        mended = finding.edit.tree() if finding.edit and finding.edit.root is tree else None
        if is_first or not (finding.holds and thread.sound and letters([tree]) == letters([thread.sound])):
            for named in thread.subjects:
                if mended:
                    define(self.knowledge, named, mended)
                define(self.knowledge, named, tree, as_fallback=is_wrong)
        if tree.core.kind == "optimum":
            self.premises.add_objective(tree.core.children[0], tree.core.children[1:], tree.at)
        thread.previous = tree
        if mended or not is_wrong or (is_first and thread.head and "derivative" not in thread.head.kinds):
            thread.sound, thread.is_checked = mended or tree, finding.holds or bool(mended)

    def remember(self, thread: Thread, has_zero: bool) -> None:
        """What later equations may draw on."""
        head, subject = thread.head, subject_of(thread.head)
        if not head or head.core.kind == "optimum":
            return
        is_gradient = "derivative" in head.kinds
        for end in dict.fromkeys((thread.previous, thread.sound)):
            if not end or end.core.kind == "optimum" or (end is head and not is_gradient):
                continue
            if subject and not self.knowledge.is_unknown(subject) and not has_zero:
                if end is thread.sound and _may_be_objective(subject):
                    variables = () if subject.name.letter in PROBABILITIES else subject.children
                    self.premises.add_objective(end, variables, end.at)
            elif has_zero or is_gradient:
                self.premises.add(Premise(head if end.is_zero else end, ZERO, end.at, is_stated=has_zero))
            elif subject:
                if end.names and not earlier_value(subject, end) and not end.kinds & {"stack", "matrix"}:
                    self.premises.add(Premise(head, end, end.at))
            elif end.names and not thread.is_identity:
                self.premises.add(Premise(head, end, end.at))


def _is_listing(side: Side) -> bool:
    """A set, or entries written out: notation that is understood, and gives nothing to put in."""
    texts = [token.text for token in side.tokens]
    has_error = any(token.kind == "error" for token in side.tokens)
    return not has_error and ("matrix" in texts or r"\dots" in texts or texts[0] == r"\{")


def _may_be_objective(subject: Node) -> bool:
    letter = subject.name.letter
    is_function = subject.kind == "call" or is_function_name(subject.name) or letter in ("S", "R", "C")
    return is_function and letter not in ("h", "phi")


def _explanations(document: Document, chains: Sequence[Chain], position: int) -> Iterator[Chain]:
    """The remarks beside a display, and the short formulas just after it: "where r = y − Xθ"."""
    formula = chains[position].formula
    end = formula.end
    for later in chains[position + 1 : position + 8]:
        is_beside = later.formula is formula
        is_near = later.formula.start - end <= _WHERE
        if not is_beside and not is_near:
            return
        end = later.formula.end
        is_definition = len(later.sides) > 1 and later.sides[1].sign in ("=", ":=")
        has_mean = any(token.accent == "bar" for token in later.sides[-1].tokens)
        if Cues(document, later).is_conditional:
            return
        is_remark = later.aside or has_mean or not later.formula.display
        if is_definition and (is_remark or (not is_beside and Cues(document, later).is_explanation)):
            yield later
