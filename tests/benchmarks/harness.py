"""What a benchmark module yields from `cases(smoke)`, and how it is measured."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from regress.arithmetic.jit import always_compile


@dataclass(frozen=True)
class Race:
    """Our function against its peers, on the same input."""

    name: str
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    target: float = 1.0  # the fastest peer's time over ours must reach this
    error: Callable[[Any], float] | None = None  # of any contestant's result; lower is better
    good_enough: float = 0.0  # errors below this count as equal
    repeats: int = 5


@dataclass(frozen=True)
class Limit:
    """A figure, such as a share of memory, that must not exceed `most`."""

    name: str
    measure: Callable[[], float]
    most: float
    unit: str = ""


CLOSE_RACE = 1.5  # times the target; a row below this is timed in three rounds
HEADER = ("Work", "Ours", "Fastest peer", "Ratio", "Target", "Our error", "Peer's error", "Met")


def relative_error(value, exact):
    return float(np.linalg.norm(np.ravel(value) - np.ravel(exact)) / np.linalg.norm(exact))


def seconds(function, repeats=5, slow=math.inf):
    """The best warm time, and the result.

    Quick functions run in batches; one slower than `slow` runs once.
    """
    start = time.perf_counter()
    result = function()
    if (first := time.perf_counter() - start) > slow:
        return first, result
    best, spent, calls = math.inf, 0.0, 1
    for _ in range(repeats):
        start = time.perf_counter()
        for _ in range(calls):
            function()
        elapsed = time.perf_counter() - start
        best, spent = min(best, elapsed / calls), spent + elapsed
        calls = max(1, int(0.05 / best))
        if spent > 2:
            break
    return best, result


def run(case, smoke):
    """The cells of the case's row, and whether it met its target."""
    if isinstance(case, Limit):
        value = case.measure()
        figure, target = f"{value:.3g}{case.unit}", f"≤ {case.most:g}{case.unit}"
        return [case.name, figure, "", "", target, "", ""], value <= case.most

    def timed(function, slow=math.inf):
        if not smoke:
            time.sleep(0.2)  # the last contestant's BLAS threads spin for a while
        return seconds(function, 1 if smoke else case.repeats, slow)

    always_compile()  # as in any process after its first few fits
    ours, result = timed(case.ours)
    peers = {name: timed(peer, slow=5) for name, peer in case.peers.items()}
    name = min(peers, key=lambda name: peers[name][0])
    theirs, their_result = peers[name]
    if not smoke and theirs < CLOSE_RACE * case.target * ours:
        for _ in range(2):  # in turns, so that a slow spell of the machine meets both
            ours, theirs = min(ours, timed(case.ours)[0]), min(theirs, timed(case.peers[name], slow=5)[0])
    met, errors = theirs / ours >= case.target, ["", ""]
    if case.error:
        our_error, their_error = case.error(result), case.error(their_result)
        met = met and our_error <= max(their_error, case.good_enough)
        errors = [f"{our_error:.3g}", f"{their_error:.3g}"]
    times = [_duration(ours), f"{name}, {_duration(theirs)}"]
    return [case.name, *times, f"{theirs / ours:.1f}×", f"{case.target:.3g}×", *errors], met


def _duration(value):
    if value >= 1:
        return f"{value:.2f} s"
    return f"{value * 1e3:.3g} ms" if value >= 1e-3 else f"{value * 1e6:.0f} µs"
