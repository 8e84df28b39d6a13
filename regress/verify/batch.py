"""Many solvers in one run, each in a process of its own, several at a time."""

import glob
import os
import signal
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass
from functools import partial
from typing import Any

from derivations.processes import available_cores, process_pool
from regress.errors import InputError
from regress.verify.api import Task, run_task, task
from regress.verify.reports.table import Result, Unjudged
from regress.verify.subjects.loading import load
from regress.verify.subjects.process import Command, Isolated

_task: Task  # of this process, in the pool
_interrupted = False


@dataclass(frozen=True)
class Job:
    """What to judge by, in words: a derivation or a strategy is named as module:name."""

    problem: str
    part: str
    inputs: Any
    claims: Mapping[str, Any]
    seed: int
    examples: int | None

    def task(self) -> Task:
        problem, inputs = (
            load(x) if isinstance(x, str) and ":" in x else x for x in (self.problem, self.inputs)
        )
        return task(problem, self.part, inputs, self.claims, self.examples)


def expanded(target: str) -> list[str]:
    """ "folder/*.py:fit" as one target for each file."""
    pattern, _, name = target.rpartition(":")
    if os.path.exists(pattern) or not glob.has_magic(pattern):
        return [target]
    if not (files := sorted(glob.glob(pattern, recursive=True))):
        raise InputError(f"no file matches {pattern}")
    return [f"{file}:{name}" for file in files]


def _start(job: Job) -> None:
    global _task
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # between solvers, Ctrl-C is the parent's to report
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")  # for the solvers, which share the cores already
    _task = job.task()


def _judge(solver: Command | Isolated, job: Job) -> Result:
    global _interrupted
    if _interrupted:  # the pool cannot cancel what it has queued already
        raise KeyboardInterrupt
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return run_task(solver, _task, job.seed, job.examples, None)
    except InputError as error:
        return Unjudged(solver.line if isinstance(solver, Command) else solver.target, str(error))
    except KeyboardInterrupt:
        _interrupted = True
        raise
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def verify_all(
    solvers: Sequence[Command | Isolated], job: Job, jobs: int | None, progress: Callable[[int], None]
) -> list[Result]:
    """In the order given. A solver that cannot be loaded or called costs only its own result."""
    with process_pool(min(jobs or available_cores(), len(solvers)), partial(_start, job)) as pool:
        futures = [pool.submit(_judge, solver, job) for solver in solvers]
        for done, _ in enumerate(as_completed(futures), 1):
            progress(done)
        return [future.result() for future in futures]
