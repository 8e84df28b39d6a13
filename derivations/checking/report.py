"""What checking returns, as data, as JSON and as text."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from rich.cells import cell_len

from derivations.kernel.verdicts import Verdict
from derivations.reading.documents.formulas import Place


@dataclass(frozen=True)
class Step:
    """One equality. `line` and `column` count from 1, and say where its right-hand side starts."""

    file: str
    line: int
    column: int
    cell: int | None
    verdict: Verdict
    summary: str
    repair: str = ""  # the single edit that mends a wrong step
    counterexample: str = ""
    excerpt: tuple[str, int] = ("", 0)  # the source round the edit, and the edit's offset in it
    uses: tuple[Place, ...] = ()  # where each hypothesis that it rests on stands
    cause: str = ""  # why it is unread, as a short phrase that heads all steps which share it
    remedy: str = ""  # what the author can add so that an unread step is checked
    formula: str = ""  # its LaTeX, macros expanded; taken from the document where it is left empty

    @property
    def message(self) -> str:
        source, offset = self.excerpt
        repair = self.repair and f"{self.repair} (at `{source[offset : offset + 24].strip()}`)"
        return "; ".join(filter(None, (self.summary, repair, self.counterexample)))

    def __str__(self) -> str:
        cell = "" if self.cell is None else f"cell {self.cell}:"
        lines = [f"{self.file}:{cell}{self.line}: {self.verdict}: {self.summary}"]
        if self.verdict is Verdict.WRONG:
            source, offset = self.excerpt
            pointer = " " * cell_len(source[:offset]) + f"^ {self.repair}"
            lines += [f"    {line}".rstrip() for line in (source, pointer, self.counterexample) if line]
        return "\n".join(lines)


@dataclass(frozen=True)
class Report:
    steps: tuple[Step, ...]
    inferred: dict[str, list[str]]  # by file: the shapes and assumptions that its steps were read with

    def count(self, verdict: Verdict) -> int:
        return sum(step.verdict is verdict for step in self.steps)

    @property
    def ok(self) -> bool:
        """No step is wrong. Unread steps do not count against it: see `is_complete`."""
        return not self.count(Verdict.WRONG)

    @property
    def is_complete(self) -> bool:
        """There are steps, and none is wrong or unread."""
        return bool(self.steps) and self.ok and not self.count(Verdict.UNREAD)

    def to_dict(self) -> dict[str, Any]:
        steps = [
            {"file": step.file, "line": step.line, "column": step.column}
            | ({} if step.cell is None else {"cell": step.cell})
            | {"verdict": str(step.verdict), "message": step.message}
            | {"uses": [{"file": place.file, "line": place.line} for place in step.uses]}
            for step in self.steps
        ]
        return {"steps": steps, "inferred": self.inferred}

    def to_text(self, every_step: bool = False) -> str:
        lines = []
        for file, inferred in self.inferred.items():
            steps = [step for step in self.steps if step.file == file]
            lines += [
                str(step) for step in steps if every_step or step.verdict in (Verdict.WRONG, Verdict.UNREAD)
            ]
            if inferred:
                lines.append(f"{file}: read with {'; '.join(inferred)}")
            counts = Counter(step.verdict for step in steps)
            tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict)
            is_judged = counts.keys() & {Verdict.PROVED, Verdict.TESTED, Verdict.WRONG}
            summary = tally if steps else "no equality was found"
            lines.append(f"{file}: {summary}" + ("" if is_judged else "; nothing was checked"))
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.to_text()
