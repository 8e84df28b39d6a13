"""Worker processes, for jobs that are pure Python and so gain nothing from threads."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def process_pool(workers: int, prepare: Callable[[], object] | None = None) -> Iterator[Executor]:
    """Fresh interpreters, each of which first calls `prepare`. None outlives this process."""
    from concurrent.futures import ProcessPoolExecutor  # slow to import, and most runs need no pool
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(workers, get_context("spawn"), _start, (prepare,))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _start(prepare: Callable[[], object] | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C is the parent's to report
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if prepare:
        prepare()


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)
