"""Checking whole texts and files."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from derivations.checking.argument import Argument
from derivations.checking.report import Report
from derivations.checking.wording import inferred, step_of
from derivations.decoding import encoding_of
from derivations.errors import DerivationError
from derivations.reading.documents.formulas import Document, without_comments
from derivations.reading.latex.context import Knowledge
from derivations.reading.latex.declarations import declarations_of
from derivations.reading.latex.statements import chains_of
from derivations.reading.latex.tokens import Macro, find_macros

LARGEST_FILE = 100 * 2**20
_INPUTS = 20

Shapes = Mapping[str, Sequence[str | int]]


def _checked(document: Document, file: str, shapes: Shapes | None) -> Report:
    def line(offset: int) -> str:
        place = document.place(offset)
        return f"line {place.line}" + ("" if place.cell is None else f" of cell {place.cell}")

    chains = chains_of(document)
    declarations = declarations_of(document, chains)
    declarations.force(shapes or {})
    findings = Argument(document, Knowledge(declarations), line).follow(chains)
    steps = [step_of(document, side, finding) for side, finding in findings.items()]
    steps.sort(key=lambda step: (step.cell or 0, step.line, step.column))
    return Report(tuple(steps), {file: inferred(findings.values())})


def check(text: str, *, shapes: Shapes | None = None, file: str = "<text>") -> Report:
    """A verdict on each equality in LaTeX, Markdown, plain text or a notebook's JSON.

    `shapes`, such as `{"X": ("n", "d"), "lambda": ()}`, overrides what would be inferred. `file` names
    the text in the report, and its suffix says what kind of text it is.
    """
    return _checked(Document(text, file), file, shapes)


def _text(path: Path, encoding: str | None) -> str:
    if path.stat().st_size > LARGEST_FILE:
        raise DerivationError(f"{path} is larger than {LARGEST_FILE // 2**20} MB")
    content = path.read_bytes()
    encoding = encoding or encoding_of(content, LARGEST_FILE)
    try:
        text = content.decode(encoding)
    except LookupError:
        raise DerivationError(f"there is no text encoding called {encoding}") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise DerivationError(
            f"{path} is not {encoding} text; if it is text, name its encoding, as in --encoding gbk"
        )
    return text


def _input_macros(path: Path, text: str, encoding: str | None) -> dict[str, Macro]:
    """The macros in the files that this one inputs."""
    macros: dict[str, Macro] = {}
    texts, seen = [without_comments(text, is_tex=True)], set[Path]()
    for source in texts:
        for command, name in re.findall(r"\\(input|include|usepackage)\s*\{([\w./ -]{1,200})\}", source):
            other = path.parent / name
            suffix = ".sty" if command == "usepackage" else ".tex"
            other = other if other.suffix in (".tex", ".sty") else other.parent / (other.name + suffix)
            if len(seen) < _INPUTS and other not in seen and other.is_file():
                seen.add(other)
                texts.append(without_comments(_text(other, encoding), is_tex=True))
                macros.update((name, macro) for *_, name, macro in find_macros(texts[-1]))
    return macros


def check_files(
    paths: Iterable[str | os.PathLike[str]], *, shapes: Shapes | None = None, encoding: str | None = None
) -> Report:
    """One report on several files. Each is an argument of its own."""
    reports = []
    for file in dict.fromkeys(os.fspath(path) for path in paths):
        text = _text(Path(file), encoding)
        macros = _input_macros(Path(file), text, encoding) if file.lower().endswith(".tex") else {}
        reports.append(_checked(Document(text, file, macros), file, shapes))
    steps = tuple(step for report in reports for step in report.steps)
    return Report(steps, {file: facts for report in reports for file, facts in report.inferred.items()})
