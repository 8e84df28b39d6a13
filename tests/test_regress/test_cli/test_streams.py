"""Every subcommand reports through any pipe."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import regress

FILES = {
    "d.csv": "面积,y\n1,3\n2,5\n3,6\n4,10\n",
    "a.md": "$$\\|Xθ - y\\|^2 = θ^T X^T X θ + 2 y^T X θ + y^T y$$\n",
    "面积.py": "import numpy as np\ndef fit(X, y):\n    return np.zeros(X.shape[1])\n",
}


@pytest.fixture
def run(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    environment = os.environ | {
        "PYTHONIOENCODING": "cp1252",
        "PYTHONPATH": str(Path(regress.__file__).parents[1]),
    }

    def run(command, **keywords):
        arguments = [sys.executable, "-m", "regress", *command.split()]
        return subprocess.run(arguments, cwd=tmp_path, env=environment, capture_output=True, **keywords)

    return run


@pytest.mark.parametrize(
    ("command", "status", "phrase"),
    [
        ("fit d.csv", 0, b"2.2"),
        ("check a.md", 1, b"wrong"),
        ("verify 面积.py:fit --problem ols --examples 3", 1, b"accuracy"),
        ("derive --list", 0, b"ridge"),
        ("derive --help", 0, b"--wrt"),
    ],
)
def test_a_code_page_that_lacks_a_letter(run, command, status, phrase):
    done = run(command)
    assert (done.returncode, phrase in done.stdout) == (status, True), done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs preexec_fn")
def test_a_closed_standard_error(run):
    done = run("fit d.csv --method stagewise", preexec_fn=lambda: os.close(2))
    assert (done.returncode, b"stagewise on 4 rows" in done.stdout, b"warning" in done.stdout) == (
        0,
        True,
        False,
    )
