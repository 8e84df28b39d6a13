"""The verifier's own error rates, the worth of its last shrinking step, and its times.

Each false alarm and miss is named on standard error. The rows of 100 seeds take hours.
"""

import inspect
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

from regress.verify import verify
from regress.verify.engine import explain
from regress.verify.engine import run as engine
from regress.verify.engine.shrink import complexity
from tests.benchmarks.harness import Limit, seconds
from tests.test_regress.test_verify import homework
from tests.test_regress.test_verify.faulty import FAULTY
from tests.test_regress.test_verify.sharing import SWEPT, shared_sweep, sweep_shows_a_fault
from tests.test_regress.test_verify.sound import SOUND

TIMED = ("lstsq", "augmented ridge", "active set", "local", "elastic net", "nnls", "logistic", "poisson")


def mistakes(entries, seeds, is_mistake):
    count = 0
    for seed in seeds:
        SWEPT.clear()
        for name, (solver, problem, claims, *_) in entries.items():
            with mock.patch.object(engine, "sweep", shared_sweep):
                if is_mistake(solver, problem, claims, seed):
                    print(f"{name}, seed {seed}", file=sys.stderr, flush=True)
                    count += 1
        print(f"after seed {seed}: {count}", file=sys.stderr, flush=True)
    return count


def false_alarm(solver, problem, claims, seed, examples=None):
    return not verify(solver, problem, seed=seed, examples=examples, **claims).ok


def miss(solver, problem, claims, seed):
    return (
        not sweep_shows_a_fault(solver, problem, claims, seed)
        and verify(solver, problem, seed=seed, **claims).ok
    )


def digits_after_the_last_step(entries):
    """The median share of an example's digits that are left, of those that Hypothesis's shrinking leaves."""

    def digits(solver, problem, claims):
        return complexity(verify(solver, problem, **claims).failures[0].problem)[1]

    shares = []
    for solver, problem, claims, _ in entries:
        with mock.patch.object(explain, "shrink", lambda kind, problem, *_: problem):
            before = digits(solver, problem, claims)
        shares.append(digits(solver, problem, claims) / max(before, 1))
    return statistics.median(shares)


def marking(count):
    """Seconds for a class. Of every ten submissions, two diverge and one does not compile."""
    with tempfile.TemporaryDirectory() as folder:
        for at in range(count):
            rate = 3 if at % 5 == 3 else 0.1
            call = f"def fit(X, y):\n    return descent(X, y, {rate}, 1000)" + "(" * (at % 10 == 9)
            Path(folder, f"student{at}.py").write_text(
                f"import numpy as np\n{inspect.getsource(homework.descent)}{call}"
            )
        words = [
            "-m",
            "regress",
            "verify",
            f"{folder}/*.py:fit",
            "--inputs",
            "classroom",
            "--tolerance",
            "1e-3",
        ]
        time, done = seconds(lambda: subprocess.run([sys.executable, *words], capture_output=True), slow=0)
    assert done.stdout.endswith(f" of {count} ok\n".encode()), done
    return time


def cases(smoke):
    many, few, examples = (range(1), range(1), 20) if smoke else (range(100), range(10), None)
    groups = {"the references": {}, "classroom solvers": {}, "formulas": {}, "other sound solvers": {}}
    for name, entry in SOUND.items():
        group = (
            "formulas"
            if "part" in entry[2]
            else "classroom solvers"
            if "inputs" in entry[2]
            else "other sound solvers"
        )
        groups["the references" if name in ("lstsq", "svd", "augmented ridge") else group][name] = entry
    for name, entries in groups.items():
        alarms = partial(mistakes, entries, many, partial(false_alarm, examples=examples))
        yield Limit(f"verify: false alarms on {name} ({len(entries)}), {len(many)} seeds", alarms, 0)
    faulty = dict(list(FAULTY.items())[: 3 if smoke else None])
    yield Limit(
        f"verify: misses on {len(faulty)} faulty solvers, {len(few)} seeds",
        partial(mistakes, faulty, few, miss),
        0,
    )
    sample = [entry for entry in faulty.values() if "inputs" not in entry[2]][::6]
    yield Limit(
        "verify: share of digits left by the last shrinking step",
        partial(digits_after_the_last_step, sample),
        0.8,
    )
    for name in (*TIMED, "logistic hessian"):
        run = partial(false_alarm, *SOUND[name], 0, examples)
        yield Limit(f"verify: time of a default run on {name}", lambda run=run: seconds(run, 1)[0], 10, " s")
    yield Limit("verify: time for 30 classroom submissions", partial(marking, 2 if smoke else 30), 20, " s")
