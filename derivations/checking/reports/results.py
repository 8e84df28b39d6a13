"""What checking found, and the order in which a person should see it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from derivations.algebra.deciding import Verdict
from derivations.reading.documents.sources import Place, Skipped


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
    deliberate: bool = False  # a comment says that it is wrong on purpose

    @property
    def place(self) -> Place:
        return Place(self.file, self.line, self.column, self.cell)

    @property
    def message(self) -> str:
        source, offset = self.excerpt
        repair = self.repair and f"{self.repair} (at `{source[offset : offset + 24].strip()}`)"
        return "; ".join(filter(None, (self.summary, repair, self.counterexample)))

    @property
    def label(self) -> str:
        return (
            f"{self.verdict} on purpose"
            if self.deliberate and self.verdict is Verdict.WRONG
            else self.verdict
        )

    def __str__(self) -> str:
        lines = [f"{self.place}: {self.label}: {self.summary}".removesuffix(": ")]
        if self.verdict is Verdict.WRONG:
            from rich.cells import cell_len  # slow to load, and most runs point at nothing

            source, offset = self.excerpt
            pointer = source and " " * cell_len(source[:offset]) + f"^ {self.repair}"
            lines += [f"    {line}".rstrip() for line in (source, pointer, self.counterexample) if line]
        return "\n".join(lines)


@dataclass(frozen=True)
class Results:
    steps: tuple[Step, ...]  # in reading order
    inferred: dict[str, list[str]]  # by document: the shapes and assumptions that its steps were read with
    files: tuple[str, ...] = ()  # all that were checked
    skipped: tuple[Skipped, ...] = ()
    passed_over: tuple[tuple[Place, str], ...] = ()  # formulas that may say something, but gave no step
    unmet: tuple[Place, ...] = ()  # comments that announce a mistake where none was found
    strict: bool = False

    def count(self, verdict: Verdict) -> int:
        return sum(step.verdict == verdict for step in self.steps)

    @property
    def wrong(self) -> list[Step]:
        """The wrong steps, but for those that are wrong on purpose."""
        return [step for step in self.steps if step.verdict is Verdict.WRONG and not step.deliberate]

    @property
    def unread(self) -> dict[str, list[Step]]:
        """The unread steps by their cause, the commonest first."""
        groups: dict[str, list[Step]] = {}
        unread = [step for step in self.steps if step.verdict is Verdict.UNREAD and not step.deliberate]
        alike = Counter(step.summary for step in unread)
        for step in unread:
            cause = step.cause or (step.summary if alike[step.summary] > 1 else "for a reason of its own")
            groups.setdefault(cause, []).append(step)
        return dict(sorted(groups.items(), key=lambda group: -len(group[1])))

    @property
    def others(self) -> list[Step]:
        """The steps that ask nothing of the author."""
        return [s for s in self.steps if s.deliberate or s.verdict not in (Verdict.WRONG, Verdict.UNREAD)]

    @property
    def notes(self) -> list[tuple[Place, str, str]]:
        """What else the author should know: a place, a kind and a message."""
        return [(each.place, "skipped", each.reason) for each in self.skipped] + [
            (place, "note", "this comment marks a mistake, but no step here is wrong") for place in self.unmet
        ]

    @property
    def is_complete(self) -> bool:
        """There are steps, none is wrong or unread, and no text was skipped."""
        is_whole = not self.unmet and not any(each.may_hold_steps for each in self.skipped)
        return bool(self.steps) and is_whole and not self.wrong and not self.unread

    @property
    def ok(self) -> bool:
        """No step is wrong; or, with `strict`, the report `is_complete`."""
        return self.is_complete if self.strict else not self.wrong

    @property
    def summary(self) -> str:
        parts = [tally(self.steps)]
        if self.passed_over:
            parts.append(f"{plural(len(self.passed_over), 'formula')} passed over")
        if self.skipped:
            parts.append(f"{len(self.skipped)} skipped")
        return "; ".join(parts)


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def remedies(steps: Iterable[Step]) -> list[str]:
    return list(dict.fromkeys(step.remedy for step in steps if step.remedy))


def tally(steps: Iterable[Step]) -> str:
    counts = Counter(step.label for step in steps)
    labels = dict.fromkeys([*Verdict, *counts])
    text = ", ".join(f"{counts[label]} {label}" for label in labels) if counts else "no equality was found"
    is_judged = counts.keys() - {Verdict.ASSUMED, Verdict.UNREAD}
    return text if is_judged else f"{text}; nothing was checked"


def printable(text: str) -> str:
    """Without the control characters by which a document or a file's name could steer a terminal."""
    return text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text)
