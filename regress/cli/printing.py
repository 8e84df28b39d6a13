"""Printing and saving derivations and proofs, in any format."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import click

from derivations.steps import Document, Step
from derivations.writing.text import html, latex, markdown, pdf, terminal
from regress.cli.options import FORMATS
from regress.errors import InputError
from regress.output import write_whole

DOCUMENTS = "latex", "markdown", "html"


class Printable(Protocol):
    @property
    def document(self) -> Document: ...


def _render(subjects: Sequence[Printable], format_: str, standalone: bool) -> bytes:
    documents = [each.document for each in subjects]
    if format_ == "pdf":
        return pdf.compile_latex(latex.standalone(documents))
    if format_ == "python":
        return _module(subjects).encode()
    width = min(max(shutil.get_terminal_size((100, 0)).columns, 60), 120)
    writers = {
        "text": lambda: "\n".join(terminal.write(document, width) for document in documents),
        "latex": lambda: (
            latex.standalone(documents) if standalone else "\n".join(map(latex.fragment, documents))
        ),
        "markdown": lambda: "\n".join(map(markdown.write, documents)),
        "html": lambda: html.page(documents),
    }
    return writers[format_]().encode()


def _module(subjects: Sequence[Printable]) -> str:
    if len(subjects) > 1:
        raise InputError(
            "each derivation is a Python module of its own: name one, or give a folder with --out"
        )
    if not hasattr(subjects[0], "to_python"):
        raise InputError("a proof has no code; `regress simplify` and `regress derive` write Python")
    return str(subjects[0].to_python())


def show(subjects: Sequence[Printable], format_: str | None, standalone: bool) -> None:
    if format_ == "pdf" and sys.stdout.isatty():
        raise InputError("a PDF cannot be shown in a terminal; add --out FILE.pdf")
    click.echo(_render(subjects, format_ or "text", standalone), nl=False)


def file_name(name: str, format_: str) -> str:
    return (name.replace("-", "_") if format_ == "python" else name) + FORMATS[format_]


def write(
    subjects: Mapping[str, Printable], out: Path, format_: str | None, standalone: bool, usual: Sequence[str]
) -> list[Path]:
    """To one file or to a folder, which gets the `usual` formats unless one is asked for."""
    implied = next(
        (name for name, suffix in FORMATS.items() if suffix == out.suffix and not out.is_dir()), None
    )
    if implied and format_ not in (None, implied):
        raise InputError(f"{out} is not a name for the {format_} format")
    files = {out: _render(list(subjects.values()), implied, standalone)} if implied else {}
    for each in () if implied else [format_] if format_ else usual:
        files |= {out / file_name(name, each): _render([d], each, standalone) for name, d in subjects.items()}
        if each == "html" and len(subjects) > 1:
            files[out / "index.html"] = _render(list(subjects.values()), each, standalone)
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, content)
    return list(files)


def wrote(written: Sequence[Path], out: Path | None) -> str:
    return f"Wrote {written[0] if len(written) == 1 else f'{len(written)} files to {out}'}."


def described(step: Step) -> dict[str, Any]:
    return {
        "text": step.text,
        "reason": step.reason,
        "verdict": step.verdict,
        "assumptions": step.assumptions,
    }
