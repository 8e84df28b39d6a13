"""`regress derive`: deriving, writing, and verifying what was written."""

import json
import re
import tempfile
from collections import Counter
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import click

from derivations import STANDARD, Derivation, derive, standard
from derivations.writing.text.layout import standing
from regress.cli import printing
from regress.errors import InputError
from regress.results.report import columns_aligned

if TYPE_CHECKING:
    from regress.verify.agreement import Result

Named = dict[str, Derivation]
_OF_AN_OBJECTIVE = (
    "wrt",
    "shapes",
    "positive",
    "symmetric",
    "spd",
    "diagonal",
    "subject_to",
    "given",
    "maximize",
)
_COLUMNS = "proved", "tested", "unproved"


def run(
    subjects: tuple[str, ...],
    *,
    listing: bool,
    format_: str | None,
    standalone: bool,
    out: Path | None,
    verify: bool,
    as_json: bool,
    title: str | None,
    numbered: bool,
    verdicts: bool,
    **keywords: Any,
) -> int:
    if listing:
        titles = {name: entry.title for name, entry in STANDARD.items()}
        click.echo(
            json.dumps(titles) if as_json else "\n".join(f"{n:21}{title}" for n, title in titles.items())
        )
        return 0
    if format_ and not out and (verify or as_json):
        raise InputError("--verify and --json take standard output; add --out to get that format too")
    if format_ == "python" and not out:  # before all that deriving
        printing.require_one_module(len(set(subjects or STANDARD)))
    derived = _derive(subjects, keywords)
    layout = {"title": title, "numbered": numbered, "verdicts": verdicts}
    usual = *printing.DOCUMENTS, "python"
    written = printing.write(derived, out, format_, standalone, usual, **layout) if out else []
    results = _verify(derived, written) if verify else {}
    if as_json:
        click.echo(json.dumps(_summary(derived, written, results)))
    elif verify or out:
        click.echo(_table(derived, results))
        if written:
            click.echo("\n" + printing.wrote(written, out))
    else:
        printing.show(list(derived.values()), format_, standalone, **layout)
    return int(any(not result.ok for each in results.values() for result in each))


def _derive(subjects: tuple[str, ...], keywords: dict[str, Any]) -> Named:
    own = {name: keywords.pop(name) for name in _OF_AN_OBJECTIVE}
    own["wrt"] = ",".join(own["wrt"]) or None
    is_name = [s in STANDARD or (re.fullmatch("[a-z_-]+", s) and not own["wrt"]) for s in subjects]
    if all(is_name):
        if given := [name for name, value in own.items() if value]:
            raise InputError(
                f"--{given[0].replace('_', '-')} goes with a typed objective, not with a standard derivation"
            )
        return {name: standard(name, **keywords) for name in subjects or STANDARD}
    if any(subject in STANDARD for subject in subjects) and len(subjects) > 1:
        raise InputError("give standard names or one objective, in quotes; in Python, a handout takes both")
    if len(subjects) > 1:
        raise InputError("give one objective, in quotes")
    if keywords.pop("scale"):
        raise InputError("--scale goes with a standard derivation; a typed objective has its own")
    return {"derivation": derive(subjects[0], **own, **keywords)}


def _load(path: Path) -> ModuleType:
    module = ModuleType(path.stem)
    # Not through the import system, which would leave a __pycache__ in the user's folder.
    exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    return module


def _verify(derived: Named, written: list[Path]) -> "dict[str, list[Result]]":
    from regress.selfcheck import agreement
    from regress.verify.generated import check_generated

    click.echo("Testing the generated code against exact answers ...", err=True)
    modules = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, derivation in derived.items():
            path = next((p for p in written if p.name == printing.file_name(name, "python")), None)
            if path is None:
                path = Path(scratch, printing.file_name(name, "python"))
                path.write_text(derivation.to_python(), encoding="utf-8")
            modules[name] = _load(path)
    results = {name: check_generated(derived[name], module) for name, module in modules.items()}
    if "normal-equation" in modules:
        click.echo("Testing the solvers (they are compiled on first use) ...", err=True)
        results["solvers"] = agreement(solve=lambda X, y: modules["normal-equation"].solve(X, y))
    return results


def _table(derived: Named, results: "dict[str, list[Result]]") -> str:
    rows = [["derivation", *_COLUMNS, "generated code" if results else ""]]
    for name, derivation in derived.items():
        counts = Counter(map(standing, derivation.steps))
        own = results.get(name, [])
        tested = f"{sum(r.ok for r in own)} of {len(own)} properties hold" if own else ""
        rows.append([name, *(str(counts[verdict]) for verdict in _COLUMNS), tested])
    tables = [rows]
    if "solvers" in results:
        solvers = [[r.name, str(r.examples), "holds" if r.ok else "FAILS"] for r in results["solvers"]]
        tables.append([["solvers", "examples", ""], *solvers])
    paragraphs = [map(str.rstrip, columns_aligned(list(zip(*rows, strict=True)))) for rows in tables]
    failed = [
        f"FAILED {name}: {r.name}: {r.failure}" for name, own in results.items() for r in own if not r.ok
    ]
    return "\n\n".join(map("\n".join, [*paragraphs, failed])).rstrip()


def _summary(derived: Named, written: list[Path], results: "dict[str, list[Result]]") -> dict[str, Any]:
    def described(name: str, derivation: Derivation) -> dict[str, Any]:
        steps = list(map(printing.described, derivation.steps))
        found = {key: getattr(derivation, key) for key in ("gradient", "hessian", "solution")}
        formulas = {key: None if value is None else str(value) for key, value in found.items()}
        facts = {"extremum": derivation.extremum, "assumptions": derivation.assumptions, "steps": steps}
        return {"name": name, "title": derivation.title, **formulas, **facts}

    properties = [
        {"subject": name, "name": r.name, "examples": r.examples, "ok": r.ok, "failure": r.failure}
        for name, own in results.items()
        for r in own
    ]
    derivations = [described(*item) for item in derived.items()]
    return {"derivations": derivations, "properties": properties, "files": list(map(str, written))}
