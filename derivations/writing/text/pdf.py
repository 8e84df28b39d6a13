"""A PDF, by the TeX that is installed."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from derivations.errors import DerivationError


def compile_latex(source: str) -> bytes:
    program = next(filter(None, map(shutil.which, ("pdflatex", "xelatex", "lualatex"))), None)
    if program is None:
        raise DerivationError(
            "a PDF needs TeX, and pdflatex was not found: install TeX Live, MacTeX or MiKTeX,"
            " or ask for the html or latex format"
        )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "derivation.tex").write_text(source, encoding="utf-8")
        command = [
            program,
            "-no-shell-escape",
            "-interaction=nonstopmode",
            "-halt-on-error",
            "derivation.tex",
        ]
        run = subprocess.run(
            command,
            cwd=folder,
            capture_output=True,
            stdin=subprocess.DEVNULL,
            text=True,
            errors="replace",
            check=False,
        )
        if run.returncode:
            errors = [line for line in run.stdout.splitlines() if line.startswith("!")]
            raise DerivationError(
                f"{Path(program).name} failed: {errors[0] if errors else run.stdout[-300:]}"
            )
        return Path(folder, "derivation.pdf").read_bytes()
