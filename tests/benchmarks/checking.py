"""Checking: its time against the first release's, its growth with length, and the planted slips missed."""

import compileall
import re
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from random import Random

from derivations import STANDARD, check, standard
from tests.benchmarks.harness import Limit, Race
from tests.test_derivations.test_checking.mutations import catch_rate

PAGE = 3000  # characters of source
LETTERS = ("theta", "beta")
ROOT = Path(__file__).resolve().parents[2]
CASES = ROOT.parent / "shared" / "cases"
FIRST_RELEASE = "5ee50ad"


def notes(pages):
    """Our own derivations, end to end. The names vary, so that little is merely repeated."""
    text, count = "", 0
    while len(text) < pages * PAGE:
        lap, name = divmod(count, len(STANDARD))
        names = {"theta": LETTERS[lap % 2], "n": "nNm"[lap % 3]}
        text += standard(list(STANDARD)[name], names=names).to_latex(standalone=False)
        count += 1
    return text


def run_check(path, code=ROOT):
    """A whole process, imports included, on the packages in the folder `code`."""
    done = subprocess.run([sys.executable, "-m", "regress", "check", path], cwd=code, capture_output=True)
    assert done.returncode in (0, 1) and b" proved, " in done.stdout, done.stderr


def seconds_to_check(text):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "notes.tex")
        path.write_text(text, encoding="utf-8")
        start = time.perf_counter()
        run_check(path)
        return time.perf_counter() - start


def against_the_first_release():
    """It needs the history of the repository, and the documents in ../shared."""
    lecture = (CASES / "linear_model.tex").read_text(encoding="utf-8")
    documents = [
        ("lecture notes", "notes.tex", re.sub(r"<<(.*?)@@.*?>>", r"\1", lecture), 3),  # <<right@@wrong>>
        ("20 pages of our own derivations", "own.tex", notes(20), 1),
        ("a one-page appendix", "appendix.md", (CASES / "paper_appendix.md").read_text(encoding="utf-8"), 1),
    ]
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(
            ["git", "archive", FIRST_RELEASE, "derivations", "regress"], cwd=ROOT
        )
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        compileall.compile_dir(folder, quiet=2)
        for title, name, text, target in documents:
            path = Path(folder, name)
            path.write_text(text, encoding="utf-8")
            peers = {"release 0.1.0": partial(run_check, path, folder)}
            yield Race(f"regress check, {title}", partial(run_check, path), peers, target, repeats=3)


def cases(smoke):
    if not smoke:
        yield from against_the_first_release()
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
