"""`properties` under Hypothesis's profiles, database and pytest options."""

import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import Phase, settings
from hypothesis.database import InMemoryExampleDatabase

from regress.verify import properties, verify
from tests.test_regress.test_verify.faulty import FAULTY
from tests.test_regress.test_verify.sound import lstsq


@contextmanager
def profile(**options):
    settings.register_profile("under test", settings.get_profile("default"), **{"database": None, **options})
    settings.load_profile("under test")
    try:
        yield
    finally:
        settings.load_profile("seeded")


def recording(seen):
    def solver(X, y):
        seen.append(X.tolist())
        return lstsq(X, y)

    return solver


@pytest.mark.parametrize("examples", [5, 30])
def test_the_profile_sets_the_length(examples):
    accuracy = properties(recording(seen := []), seed=0)[0]
    with profile(max_examples=examples):
        accuracy()
    assert examples <= len(seen) <= 2 * examples + 3


def test_the_default_profile_finds_a_rare_fault():
    with profile(), pytest.raises(AssertionError, match="65 rows"):
        properties(FAULTY["blocks of 64"][0], seed=0, tolerance=1e-9)[0]()


def test_a_failure_is_replayed_from_the_database():
    database, holds = InMemoryExampleDatabase(), properties(lambda X, y: lstsq(X, y) / 2)[0]
    with profile(database=database, phases=[Phase.reuse]):
        holds()
    for phases in ([Phase.generate], [Phase.reuse]):
        with profile(database=database, phases=phases), pytest.raises(AssertionError, match="multiplied by"):
            holds()


def test_pytests_seed_and_statistics(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        """
import numpy as np, pytest
from hypothesis import settings
from regress.verify import properties

settings.load_profile("default")

def fit(X, y):
    with open("seen", "a") as file:
        print(X.tolist(), file=file)
    return np.linalg.lstsq(X, y)[0]

@pytest.mark.parametrize("holds", properties(fit, examples=15)[:1], ids=str)
def test_solver(holds):
    holds()
"""
    )

    def run(seed):
        words = ["-m", "pytest", "-q", f"--hypothesis-seed={seed}", "--hypothesis-show-statistics"]
        done = subprocess.run([sys.executable, *words], cwd=tmp_path, capture_output=True, text=True)
        assert "test_solver[accuracy]:" in done.stdout, done.stdout
        assert "error over what is allowed" in done.stdout
        seen = (tmp_path / "seen").read_text()
        (tmp_path / "seen").unlink()
        return seen

    assert run(1) == run(1) != run(2)


def test_verify_leaves_the_hosts_random_numbers_alone():
    np.random.seed(7)
    verify(lstsq, examples=20)
    assert np.random.random() == np.random.RandomState(7).random()
