"""Makes a failing problem small and readable, one change at a time, for as long as it still fails."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from regress.verify.problems.kind import Kind
from regress.verify.problems.problem import Problem, rounded

READABLE = 40  # entries; larger arrays are only changed as a whole
_MOST_CHUNKS = 8  # of one size, that are tried for removal from a long axis


def complexity(problem: Problem) -> tuple[Any, ...]:
    """The sort key of problems: fewer numbers, then fewer digits, then nearer to one, then positive."""
    numbers = problem.numbers
    if len(numbers) > 10 * READABLE:
        return (
            len(numbers),
            np.count_nonzero(numbers % 1),
            np.count_nonzero(numbers),
            0,
            problem.order != "C",
        )
    texts = (str(number) for value in problem.values.values() for number in np.abs(np.ravel(value)))
    digits = sum(len(text.partition("e")[0].replace(".", "").strip("0")) for text in texts)
    spread = abs(np.log2(abs(numbers[numbers != 0]))).sum()
    return (len(numbers), digits, round(spread, 6), (numbers < 0).sum(), problem.order != "C")


def _smaller(problem: Problem) -> Iterator[Problem]:
    """With chunks of rows or columns removed, the largest first, as in delta debugging."""
    for axis, size in sorted(problem.sizes.items(), key=lambda item: -item[1]):
        chunk = size // 2
        while chunk:
            starts = range(0, size, chunk)
            if size > READABLE:
                starts = starts[:_MOST_CHUNKS]
            for start in starts:
                yield problem.taking(axis, np.delete(np.arange(size), slice(start, start + chunk)))
            chunk //= 2
    n, d = problem.sizes.get("n", 0), problem.sizes.get("d", 0)
    if min(n, d) > 1 and n * d <= READABLE:  # a square problem stays square
        for i, j in product(range(n), range(d)):
            yield problem.taking("n", np.delete(np.arange(n), i)).taking("d", np.delete(np.arange(d), j))


def _plainer(kind: Kind, problem: Problem) -> Iterator[Problem]:
    """Changes to whole arrays. Treating equal entries alike keeps ties and duplicate columns."""
    yield replace(problem, order="C")
    values = problem.values
    tops = {name: float(np.abs(value).max()) or 1.0 for name, value in values.items()}
    yield from kind.rescalings(problem)
    for name, value in values.items():
        decade = 10.0 ** np.floor(np.log10(tops[name]))
        options = [np.ones_like(value), np.sign(value), value / tops[name], value / decade, abs(value)]
        if np.ndim(value) == 2:
            options += [np.eye(*value.shape), value / np.where(value.any(axis=0), abs(value).max(axis=0), 1)]
            smallest = rounded(np.linalg.svd(value, compute_uv=False)[-1] / tops[name], 1)
            options.append(np.eye(*value.shape) * smallest ** (np.arange(value.shape[1]) > 0))
        options += [np.round(value / decade) * decade, *(rounded(value, digits) for digits in (1, 2, 4, 8))]
        yield from (problem.changed(**{name: option}) for option in options)


def _entries(problem: Problem, fails: Callable[[Problem], bool]) -> Problem:
    """Tries a simpler number for each entry: first with all that equal it, and then alone."""
    for name in problem.values:
        if np.size(problem.values[name]) > READABLE:
            continue
        for index, alike in product(np.ndindex(np.shape(problem.values[name])), (True, False)):
            value = np.asarray(problem.values[name])
            old, where = float(value[index]), np.zeros(value.shape, bool)
            where[index] = True
            if alike and (where := value == old).sum() == 1:
                continue
            decade = 10.0 ** np.round(np.log10(abs(old) or 1.0))
            roundings = (float(f"{old:.{digits}g}") for digits in (1, 2, 3, 5, 8, 11, 14))
            nearer = (float(f"{abs(old) ** power:.1g}") for power in (0.5, 0.8, 0.93))
            for new in dict.fromkeys(
                (0.0, 1.0, np.sign(old), 2.0, 0.5, 3.0, *nearer, decade, *roundings, abs(old))
            ):
                candidate = problem.changed(**{name: np.where(where, new, value)})
                if complexity(candidate) < complexity(problem) and fails(candidate):
                    problem = candidate
                    break
    return problem


def _shortest_head(problem: Problem, axis: str, fails: Callable[[Problem], bool]) -> Problem:
    """Bisects for the size at which a fault begins."""
    passing, failing = 0, problem.sizes[axis]
    while failing - passing > 1:
        middle = (passing + failing) // 2
        if fails(head := problem.taking(axis, np.arange(middle))):
            problem, failing = head, middle
        else:
            passing = middle
    return problem


def shrink(kind: Kind, problem: Problem, still_fails: Callable[[Problem], bool], budget: int) -> Problem:
    """The last problem on which `still_fails` held. Large problems use up the budget faster."""
    tried: set[tuple[object, ...]] = set()
    spent = 0.0

    def fails(candidate: Problem) -> bool:
        nonlocal spent
        numbers = candidate.numbers
        key = (hash(numbers.tobytes()), candidate.order, *candidate.sizes.values())
        if spent >= budget or key in tried:
            return False
        tried.add(key)
        spent += 1 + len(numbers) / 100
        return still_fails(candidate)

    def descend(problem: Problem, moves: Callable[[Problem], Iterator[Problem]]) -> Problem:
        while spent < budget:
            bar = complexity(problem)
            better = next((p for p in moves(problem) if complexity(p) < bar and fails(p)), None)
            if better is None:
                break
            problem = better
        return problem

    with np.errstate(all="ignore"):
        for axis, size in problem.sizes.items():
            if size > READABLE and budget:
                problem = _shortest_head(problem, axis, still_fails)
        while spent < budget:
            before = problem
            problem = _entries(descend(descend(problem, _smaller), partial(_plainer, kind)), fails)
            if problem is before:
                break
    return problem
