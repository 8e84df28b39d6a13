"""New equations from overlaps of the known ones: Buchberger's completion, for words.

The equations L·XᵀX = I and XᵀXb = Xᵀy overlap in XᵀX, so L·XᵀXb reduces in two ways, and b = LXᵀy.
"""

import heapq
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from typing import NamedTuple

from derivations.algebra.proving.facts import Fact, Line, Reason, Use, cited, opposite
from derivations.algebra.proving.polynomials import HEAVY, Polynomial, Word, scaled, subtracted, variables_in
from derivations.algebra.proving.ratios import ONE, Ratio
from derivations.algebra.proving.rewriting import Rewriting, Rule
from derivations.effort import spend
from derivations.terms import nodes as e

Show = Callable[[Fact], Fact]
AT_ONCE = 0


class Candidate(NamedTuple):
    """A polynomial that is zero, because the sources add up to it."""

    polynomial: Polynomial
    shape: e.Shape
    sources: Sequence[Use]
    show: Show = lambda fact: fact


def _by_blocks(fact: Fact) -> Fact:
    return Fact(lambda: fact.statement, lambda: fact.theorem, ["block by block", fact]).as_lemma()


class Completion(Rewriting):
    def __init__(self) -> None:
        super().__init__()
        self._queue: list[tuple[int, int, Callable[[], Candidate | None]]] = []
        self._arrivals = count()
        self.watchers: list[Callable[[], None]] = []  # each adds what is known of new letters
        self.own_variables = 0  # the variables below this number are the problem's own
        self.new_rules: list[Rule] = []

    def push(self, priority: int, make: Callable[[], Candidate | None]) -> None:
        heapq.heappush(self._queue, (priority, next(self._arrivals), make))

    def add(self, fact: Fact, priority: int = AT_ONCE) -> None:
        left, right = fact.statement.expressions
        self.push(
            priority, lambda: Candidate(subtracted(self.of(left), self.of(right)), left.shape, [Use(fact)])
        )

    def add_use(self, use: Use, reason: str, priority: int) -> None:
        """Queue C[l] = C[r], as a lemma."""

        def make() -> Candidate:
            left, right = map(use.context, use.fact.statement.expressions)
            return Candidate(
                subtracted(self.of(left), self.of(right)), left.shape, [use], self._after(use, reason)
            )

        self.push(priority, make)

    def step(self, up_to: float = float("inf")) -> bool:
        """Work off the queue until something is learnt. Whether anything was."""
        version = self.version
        while self.version == version:
            for watcher in self.watchers:
                watcher()
            if not self._queue or self._queue[0][0] > up_to:
                return self.version != version
            spend(10)
            priority, _, make = heapq.heappop(self._queue)
            if candidate := make():
                self._learn(candidate, priority)
        return True

    def settle(self) -> None:
        """Take in all that needs no search."""
        while self.step(AT_ONCE):
            pass

    def reduced(self, expr: e.Expr) -> Polynomial:
        """Its polynomial, reduced once what is known of its new letters has been taken in."""
        polynomial = self.of(expr)
        self.settle()
        return self.reduce(polynomial, expr.shape).result

    def _learn(self, candidate: Candidate, priority: int) -> None:
        polynomial, shape, sources, show = candidate
        if shape == e.SCALAR:
            return self.add_scalar(polynomial, sources, show)
        reduced = self.reduce(polynomial, shape, deeply=priority == AT_ONCE)
        if not reduced.result:
            return None
        uses = [*sources, *opposite(reduced.uses)]
        if self._split(Candidate(reduced.result, shape, uses, show)):
            return None
        word = max(reduced.result, key=self.algebra.order)
        lead = reduced.result[word]
        if not word:
            return self.add_scalar(
                self.algebra.trace(reduced.result, shape[0]), [use.within(e.Trace) for use in uses], show
            )
        divisor, lead = (lead, ONE) if self.is_unit(lead) else (ONE, lead)
        if word in self.rules and lead is not ONE:
            return None
        value = scaled(
            {other: ratio for other, ratio in reduced.result.items() if other != word}, -divisor.inverse()
        )
        fact = self.oriented(lambda: self.speller.plain({word: lead}, shape), value, shape, uses, divisor)
        return self.add_rule(Rule(word, value, shape, show(fact), lead))

    def _split(self, candidate: Candidate) -> bool:
        """Take an equation between block matrices block by block. Whether it was one."""
        algebra, (polynomial, shape, sources, _) = self.algebra, candidate
        for side, each in enumerate((polynomial, algebra.transposed(polynomial))):
            layout = next((algebra.places[word[0]][0] for word in each if word[:1] in algebra.places), ())
            for at, dim in enumerate(layout):
                (column,) = self.translator.place(layout, at)
                before, after = ("", column) if side else (algebra.flipped(column), "")
                part = algebra.times({before: ONE}, polynomial, {after: ONE})
                uses = [use.within(self.around(ONE, before, after)) for use in sources]
                self.push(
                    AT_ONCE,
                    partial(Candidate, part, (shape[0], dim) if side else (dim, shape[1]), uses, _by_blocks),
                )
            if layout:
                return True
        return False

    def add_rule(self, rule: Rule) -> None:
        for old in [old for word, old in self.rules.items() if rule.word in word and rule.lead is ONE]:
            del self.rules[old.word]
            self._requeue(old)
        super().add_rule(rule)
        self.new_rules.append(rule)
        algebra = self.algebra
        flipped = Candidate(
            algebra.transposed(rule.polynomial), rule.shape[::-1], [Use(rule.fact, e.Transpose)]
        )
        self.push(AT_ONCE, lambda: flipped)
        for other in list(self.rules.values()):
            self._overlaps(rule, other)
            if other is not rule:
                self._overlaps(other, rule)
        for after in self._closings(rule):
            self._push_product(rule, "", after)
        if rule.shape[0] == rule.shape[1] and self._has_traces:
            trace = Use(rule.fact, e.Trace)
            self.push(
                len(rule.word),
                lambda: Candidate(
                    algebra.trace(rule.polynomial, rule.shape[0]),
                    e.SCALAR,
                    [trace],
                    self._after(trace, "take the trace"),
                ),
            )
        self.push(len(rule.word) + 1, self._reread)

    def _requeue(self, rule: Rule) -> None:
        self.push(AT_ONCE, lambda: Candidate(rule.polynomial, rule.shape, [Use(rule.fact)]))

    def set_value(self, variable: int, value: Ratio, fact: Fact) -> None:
        for old in [old for old in self.rules.values() if variable in old.lead.variables]:
            del self.rules[old.word]
            self._requeue(old)
        super().set_value(variable, value, fact)

    def _reread(self) -> None:
        """A 1×1 product or a trace may reduce in two ways too."""
        for number in range(self.own_variables):
            if not self.new_rules or not self.algebra.variables[number].word:
                continue
            for polynomial, use in self.readings(number):
                if any(use.fact is rule.fact for rule in self.new_rules):
                    self.add_scalar(polynomial, [use])
        self.new_rules.clear()

    def _closings(self, rule: Rule) -> Iterator[Word]:
        """Columns to multiply the rule by on the right, so that its last row becomes a known 1×1 product."""
        algebra = self.algebra
        row = rule.word[algebra.row_start(rule.word) :]
        if row and rule.lead is not ONE:
            yield algebra.flipped(row)
        if row and row != rule.word:
            scalars = (x for x in algebra.variables[: self.own_variables] if x.word and not x.is_trace)
            words = (word for x in scalars for word in algebra.spellings(x.word, False))
            yield from dict.fromkeys(word[len(row) :] for word in words if word.startswith(row))

    def _overlaps(self, first: Rule, second: Rule) -> None:
        spend(1)
        for length in range(1, min(len(first.word), len(second.word))):
            if first.word.endswith(second.word[:length]):
                self._push_cycles(first.word + second.word[length:], min(len(first.word), len(second.word)))
                # The reader sees one of them multiplied through, and that should be the one that says more.
                if self._is_law(second) and not self._is_law(first):
                    self._push_product(first, "", second.word[length:], second)
                else:
                    self._push_product(second, first.word[:-length], "", first)

    def _push_cycles(self, word: Word, shorter: int) -> None:
        """Under a trace, two rules may overlap at both ends."""
        if not self._has_traces:
            return
        for length in range(1, shorter):
            if word.endswith(word[:length]):
                self.push(len(word), partial(self._read_trace, word[:-length]))

    def _read_trace(self, word: Word) -> None:
        for number in variables_in(self.algebra.trace({word: ONE}, 1)):
            if not self.algebra.variables[number].word:
                continue
            for polynomial, use in self.readings(number):
                self.add_scalar(polynomial, [use], Fact.as_lemma)

    @property
    def _has_traces(self) -> bool:
        return any(variable.is_trace for variable in self.algebra.variables[: self.own_variables])

    @staticmethod
    def _is_law(rule: Rule) -> bool:
        return all(isinstance(reason, str) for reason in rule.fact.cited[:1])

    def _push_product(self, rule: Rule, before: Word, after: Word, other: Rule | None = None) -> None:
        algebra = self.algebra

        def make() -> Candidate | None:
            if any(each and self.rules.get(each.word) is not each for each in (rule, other)):
                return None
            use = Use(rule.fact, self.around(other.lead if other else ONE, before, after))
            product = algebra.times({before: other.lead if other else ONE}, rule.polynomial, {after: ONE})
            sources = [use]
            if other:
                whole = before + rule.word + after
                start, end = (whole[: -len(other.word)], "") if after else ("", whole[len(other.word) :])
                product = subtracted(product, algebra.times({start: rule.lead}, other.polynomial, {end: ONE}))
                sources.append(Use(other.fact, self.around(-rule.lead, start, end)))
            shape = algebra.rows(before + rule.word), algebra.columns(rule.word + after)
            return Candidate(
                product,
                shape,
                sources,
                self._after(use, "multiply {0} on the left" if before else "multiply {0} on the right"),
            )

        weight = algebra.order(before + rule.word + after)[0]
        self.push(weight % HEAVY + weight // HEAVY, make)

    @staticmethod
    def _after(use: Use, how: str) -> Show:
        """Show a result in two lines: an equation that was multiplied through, and what that reduces to."""

        def show(fact: Fact) -> Fact:
            def lines() -> list[Line]:
                others: list[Reason] = cited(fact.reasons[1:])
                own = use.fact.cited
                first = own if not own or isinstance(own[0], str) else [how, *own]
                return [Line(use.theorem, first), Line(fact.theorem, others or ["rearrange"])]

            return Fact(lambda: fact.statement, lambda: fact.theorem, (), lines)

        return show
