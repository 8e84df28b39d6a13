"""`regress prove` and `regress simplify`: working, and printing what came of it."""

import json
from dataclasses import fields
from math import isfinite
from pathlib import Path
from typing import Any

import click

from derivations import DerivationError, Verdict, prove, simplify
from derivations.deriving.counterexamples import Counterexample
from regress.cli import printing
from regress.errors import InputError


def run_proof(claim: str, **keywords: Any) -> int:
    output = _Output(keywords)
    proof = prove(claim, **keywords)
    case = proof.counterexample
    facts = {"verdict": proof.verdict, "message": proof.message, "counterexample": case and _plain(case)}
    output.report("proof", proof, facts, f"Verdict: {proof.verdict}.")
    return int(proof.verdict not in (Verdict.PROVED, Verdict.TESTED))


def run_simplification(expression: str, **keywords: Any) -> None:
    output = _Output(keywords)
    found = simplify(expression, **keywords)
    result = str(found.result) if output.as_json or output.out else ""
    output.report("simplification", found, {"result": result}, f"Result: {result}")


class _Output:
    def __init__(self, keywords: dict[str, Any]) -> None:
        """It takes its own keywords out."""
        self.format: str | None = keywords.pop("format_")
        self.standalone: bool = keywords.pop("standalone")
        self.out: Path | None = keywords.pop("out")
        self.as_json: bool = keywords.pop("as_json")
        if self.format and self.as_json and not self.out:
            raise InputError("--json takes standard output; add --out to get that format too")

    def report(self, name: str, subject: Any, facts: dict[str, Any], summary: str) -> None:
        written = []
        if self.out:
            usual = [*printing.DOCUMENTS, *["python"] * _has_code(subject)]
            written = printing.write({name: subject}, self.out, self.format, self.standalone, usual)
        if self.as_json:
            steps, files = list(map(printing.described, subject.steps)), list(map(str, written))
            click.echo(
                json.dumps({**facts, "assumptions": subject.assumptions, "steps": steps, "files": files})
            )
        elif self.out:
            click.echo(f"{summary}\n{printing.wrote(written, self.out)}")
        else:
            printing.show([subject], self.format, self.standalone)


def _plain(value: Any) -> Any:
    """A counterexample, in what JSON has."""
    if isinstance(value, Counterexample):
        return _plain({field.name: getattr(value, field.name) for field in fields(value) if field.repr})
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, float) and not isfinite(value):
        return None
    return _plain(value.tolist()) if hasattr(value, "tolist") else value


def _has_code(subject: Any) -> bool:
    """A proof has none, and nor has a result with a moment left in it."""
    try:
        return hasattr(subject, "to_python") and bool(subject.to_python())
    except DerivationError:
        return False
