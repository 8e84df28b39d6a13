"""Jobs on threads, with their results in order."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

T = TypeVar("T")


def results_in_order(pool: Executor, jobs: Iterable[Callable[[], T]], ahead: int) -> Generator[T, None, None]:
    """As `pool.map`, but only so many jobs are taken beyond the one at hand, which bounds the memory.

    Once the iterator is closed, none of its jobs is still running.
    """
    from concurrent.futures import wait  # small fits need no threads, and would not repay the import

    queue: deque[Future[T]] = deque()
    try:
        for job in jobs:
            queue.append(pool.submit(job))
            if len(queue) > ahead:
                yield queue.popleft().result()
        while queue:
            yield queue.popleft().result()
    finally:
        wait(queue)
