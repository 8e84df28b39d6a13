"""Checking: the time for 20 pages, its growth with length, and the share of planted slips that is missed."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from derivations import STANDARD, check, standard
from tests.benchmarks.harness import Limit
from tests.test_derivations.test_checking.mutations import catch_rate

PAGE = 3000  # characters of source
LETTERS = ("theta", "beta")


def notes(pages):
    """Our own derivations, end to end. The names vary, so that little is merely repeated."""
    text, count = "", 0
    while len(text) < pages * PAGE:
        lap, name = divmod(count, len(STANDARD))
        names = {"theta": LETTERS[lap % 2], "n": "nNm"[lap % 3]}
        text += standard(list(STANDARD)[name], names=names).to_latex(standalone=False)
        count += 1
    return text


def seconds_to_check(text):
    """A whole process, imports included."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "notes.tex")
        path.write_text(text, encoding="utf-8")
        start = time.perf_counter()
        done = subprocess.run([sys.executable, "-m", "regress", "check", str(path)], capture_output=True)
        assert done.returncode in (0, 1), done.stderr
        return time.perf_counter() - start


def cases(smoke):
    pages = 1 if smoke else 20
    short, long = notes(pages), notes(4 * pages)
    yield Limit("check, one formula", lambda: seconds_to_check("$(a + b)^2 = a^2 + 2ab + b^2$"), 0.5, "s")
    yield Limit(f"check, {pages} pages", lambda: seconds_to_check(short), 5, "s")
    yield Limit(
        "check, time per character at 4 times the length",
        lambda: seconds_to_check(long) / len(long) / (seconds_to_check(short) / len(short)),
        1.25,
        "×",
    )
    derivations = [standard(name) for name in list(STANDARD)[: 2 if smoke else None]]
    for form in ("latex", "markdown"):

        def missed(form=form):
            write = getattr(type(derivations[0]), f"to_{form}")
            return 100 * (1 - catch_rate(check, derivations, write, 3 if smoke else 400, Random(0))[0])

        yield Limit(f"check, planted slips missed in our own {form}", missed, 2, "%")
