"""The questions of shape that a formula leaves open, and the search for the first answers that fit."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from heapq import heappop, heappush
from itertools import count
from typing import TypeVar

from derivations.errors import DerivationError

T = TypeVar("T")
Answers = Mapping[Hashable, int]  # for each question, the position of the option that is taken


class Choices:
    def __init__(self, answers: Answers) -> None:
        self.answers = answers
        self.asked: dict[Hashable, int] = {}  # how many options each had

    def choose(self, question: Hashable, options: Sequence[T]) -> T:
        """The same question always gets the same answer. List the likeliest option first."""
        if len(options) > 1:
            self.asked.setdefault(question, len(options))
        return options[min(self.answers.get(question, 0), len(options) - 1)]


def search(read: Callable[[Choices], T], tries: int, earlier: Answers) -> Iterator[T | DerivationError]:
    """What `read` gives, or raises, under one set of answers after another, the likeliest first.

    Only questions that came up before a failure can mend it, so only those are answered anew.
    Of those, the answers that an `earlier` search took are tried first.
    """
    order = count()
    pending: list[tuple[int, int, dict[Hashable, int], int]] = [(0, next(order), {}, 0)]
    for _ in range(tries):
        if not pending:
            return
        cost, _, answers, settled = heappop(pending)
        choices = Choices(answers)
        try:
            outcome: T | DerivationError = read(choices)
        except DerivationError as error:
            outcome, error.__context__ = error.with_traceback(None), None  # frees the failed reading
        yield outcome
        for position, (question, options) in enumerate(choices.asked.items()):
            if position >= settled:
                for answer in range(1, options):
                    more = 1 if earlier.get(question) == answer else 1 + answer
                    heappush(pending, (cost + more, next(order), {**answers, question: answer}, position + 1))
