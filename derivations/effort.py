"""A cap on the work of one job, counted in operations so that it is the same on every machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from derivations.errors import TooLarge

_left: ContextVar[list[int]] = ContextVar("effort")


@contextmanager
def at_most(operations: int) -> Iterator[None]:
    token = _left.set([operations])
    try:
        yield
    except RecursionError:
        raise TooLarge("the expression is nested too deeply") from None
    finally:
        _left.reset(token)


def spend(operations: int) -> None:
    left = _left.get()
    left[0] -= operations
    if left[0] < 0:
        raise TooLarge("the expression is too large when expanded")
