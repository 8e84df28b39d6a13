"""The verifier's own error rates, and the time of a default run."""

from functools import partial

from regress.verify import verify
from tests.benchmarks.harness import Limit, seconds
from tests.test_regress.test_verify.faulty import FAULTY
from tests.test_regress.test_verify.sound import SOUND

REFERENCES = ("lstsq", "svd", "augmented ridge")


def failing_runs(entries, seeds, examples):
    return sum(
        not verify(solver, problem, seed=seed, examples=examples, **claims).ok
        for solver, problem, claims, *_ in entries
        for seed in range(seeds)
    )


def cases(smoke):
    many, few, examples = (1, 1, 20) if smoke else (100, 10, None)
    for name in REFERENCES:
        yield Limit(
            f"verify: false alarms on {name}, {many} seeds",
            partial(failing_runs, [SOUND[name]], many, examples),
            0,
        )
    others = [entry for name, entry in SOUND.items() if name not in REFERENCES]
    yield Limit(
        f"verify: false alarms on {len(others)} other sound solvers, {few} seeds",
        partial(failing_runs, others, few, examples),
        0,
    )
    faulty = list(FAULTY.values())[: 3 if smoke else None]
    yield Limit(
        f"verify: misses on {len(faulty)} faulty solvers, {few} seeds",
        lambda: len(faulty) * few - failing_runs(faulty, few, examples),
        0,
    )
    for name in ("lstsq", "augmented ridge", "active set", "local"):
        run = partial(failing_runs, [SOUND[name]], 1, examples)
        yield Limit(f"verify: time of a default run on {name}", lambda run=run: seconds(run, 1)[0], 10, " s")
