"""The state of a chain of relations a = b = c, which may run on through several formulas."""

from dataclasses import dataclass, field

from derivations.algebra.deciding import Verdict
from derivations.checking.facts import Fact, Origin
from derivations.checking.policy import Finding
from derivations.reading.latex.statements import Side
from derivations.reading.latex.syntax import Node


@dataclass
class Thread:
    head: Node | None  # the side that its current run of `=` starts from
    rows: list[Node] = field(default_factory=list)  # what the next row may equal: after a slip, two
    links: int = 0  # the steps from the head so far
    is_checked: bool = False  # its last row holds, or has been mended
    is_identity: bool = True  # it holds for all values, and so is not worth keeping as a fact
    subject: Node | None = None  # the name that it defines
    forms: list[Node] = field(default_factory=list)  # the rows that become that name's definition
    premise: Fact | None = None  # what its first link follows from
    origin: Origin = "supposed"  # of the fact that it leaves
    first: Node | None = None  # its very first side
    steps: list[Side] = field(default_factory=list)
    law: Node | None = None  # the distribution that it has come to

    @property
    def last_row(self) -> Node | None:
        """The left side of the next step. None if it was not read."""
        return self.rows[0] if self.rows else None

    @property
    def is_derivative(self) -> bool:
        return bool(self.head and "derivative" in self.head.kinds)

    def add_row(self, row: Node, finding: Finding, is_first: bool) -> None:
        """After a slip, the next row may equal the right row or the one as written: one slip, one report."""
        mended = finding.edit.tree() if finding.edit and finding.edit.root is row else None
        is_equation = is_first and not self.is_derivative and bool(self.subject or self.premise)
        if mended:
            self.rows = [mended, row]
        elif finding.verdict is Verdict.WRONG and not is_equation:
            self.rows = [self.rows[0], row]
        else:
            self.rows = [row]
        self.is_checked = finding.holds or bool(mended)

    def start_anew(self, side: Side) -> None:
        """After any relation but `=`."""
        self.rows, self.subject = [side.tree] if side.tree else [], None
        if self.links or side.sign in (r"\propto", r"\approx"):
            self.links += 1
        else:
            self.head = side.tree
        self.is_checked = self.is_identity = False

    def forget_grounds(self) -> None:
        """Its first link turns out to stand alone, and to rest on no earlier equation or definition."""
        self.forms, self.premise, self.is_identity = [], None, False
