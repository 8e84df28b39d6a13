"""Writing a proof down: the givens numbered, then each lemma, then the chain that needs them."""

from collections.abc import Sequence

from derivations.algebra.deciding import Judgement, Verdict
from derivations.algebra.proving.facts import Fact, Line, Reason, joined
from derivations.deriving.counterexamples import Counterexample
from derivations.deriving.script import Script
from derivations.deriving.wording import Item
from derivations.kernel.theorem import needs
from derivations.steps import Prose
from derivations.terms import nodes as e
from derivations.terms.propositions import Independent, Proposition, Statement
from derivations.terms.traversal import random_symbols, walk

_MOST_WORDINGS = 2


def _brief(lines: Sequence[Line]) -> list[Line]:
    """Each chain of equalities as one line."""
    short: list[Line] = []
    for line in lines:
        if line.continues and line.theorem.statement.relation == "=":
            last = short.pop()
            line = Line(
                joined(last.theorem, line.theorem),
                [*dict.fromkeys([*last.reasons, *line.reasons])],
                last.continues,
            )
        short.append(line)
    return short


class Narrator:
    def __init__(self, script: Script, givens: Sequence[Proposition]) -> None:
        self.script, self.givens = script, givens
        self.numbers: dict[Proposition, int] = {}

    def introduce(self, symbols: Sequence[e.Symbol], inferred: Sequence[e.Symbol]) -> None:
        script = self.script
        script.section("Setting")
        if symbols:
            script.declare(*symbols)
        if inferred:
            script.remark("Shapes were inferred for {0}.", script.listed(inferred))
        if random := [symbol for symbol in symbols if random_symbols(symbol)]:
            fixed = [symbol for symbol in symbols if symbol not in random]
            clauses = [
                script.prose(one if len(some) == 1 else several, script.listed(some))
                for some, one, several in (
                    (random, "{0} is random", "{0} are random"),
                    (fixed, "{0} is fixed", "{0} are fixed"),
                )
                if some
            ]
            script.say("Here {0}.", script.prose("{0}; {1}", *clauses) if fixed else clauses[0])
        numbered = [
            script.prose("{0}\u00a0{1}", self._label(given), self._given(given))
            for given in dict.fromkeys(self.givens)
        ]
        if numbered:
            script.say("Given: {0}.", script.listed(numbered))

    def _given(self, given: Proposition) -> Item:
        if isinstance(given, Independent):
            return self.script.prose("{0} are independent", self.script.listed(given.expressions))
        return given

    def _label(self, proposition: Proposition) -> str:
        return f"({self.numbers.setdefault(proposition, len(self.numbers) + 1)})"

    def state(self, claims: Sequence[Proposition]) -> None:
        self.script.say("The claim is that {0}.", self.script.listed(claims))

    def argue(self, judged: Sequence[tuple[Proposition, Judgement]], heading: str = "Proof") -> None:
        script = self.script
        script.section(heading if all(judgement.theorem for _, judgement in judged) else "Verdict")
        everything = [*(claim for claim, _ in judged), *self.givens]
        script.rest_on(everything, needs(*everything))
        if any(
            isinstance(x, e.Expectation | e.Covariance)
            for x in walk(*(x for p in everything for x in p.expressions))
        ):
            script.needs[script.prose("the moments are finite")] = None
        script.has_all_needs = True
        for claim, judgement in judged:
            if judgement.theorem:
                self.write(judgement.lines or [Line(judgement.theorem, ["simplify"])])
            elif judgement.verdict == Verdict.TESTED:
                script.record(claim, "no proof was found; it held at every point tried", judgement.verdict)
            else:
                script.record(claim, "neither a proof nor a counterexample was found", judgement.verdict)

    def write(self, lines: Sequence[Line], lemma: Proposition | None = None) -> None:
        match lines:
            case [Line(theorem, [Fact() as only])] if only.statement == theorem.conclusion:
                lines = only.lines
        for reason in (reason for line in lines for reason in line.reasons):
            if isinstance(reason, Fact) and reason.statement not in self.numbers:
                self.write(reason.lines, reason.statement)
        lines = _brief(lines) if self.script.notation.detail == "brief" else lines
        for at, line in enumerate(lines):
            reason, is_last = self._worded(line.reasons), at == len(lines) - 1
            if lemma and is_last:
                reason = self.script.plain(self.script.prose("{0}, giving {1}", reason, self._label(lemma)))
            self.script.record(line.theorem, reason, continues=line.continues)

    def _worded(self, reasons: Sequence[Reason]) -> str:
        """Join the reasons for one line, as in "multiply out; by (1), (3)"."""
        script = self.script
        stated = [x.statement if isinstance(x, Fact) else x for x in reasons if not isinstance(x, str)]
        numbers = sorted({self.numbers[each] for each in stated if each in self.numbers})
        labels = ", ".join(f"({number})" for number in numbers)
        wordings = [x for x in reasons if isinstance(x, str)][:_MOST_WORDINGS]
        if numbers and not any("{0}" in wording for wording in wordings):
            wordings.append("by {0}")
        words = [" ".join(script.words(wording).replace("{0}", labels).split()) for wording in wordings]
        return script.words("; ").join(words) or script.words("by what is known of the symbols")

    def refute(self, counterexample: Counterexample) -> None:
        script, written = self.script, counterexample.written
        script.section("Counterexample")
        script.say("The claim is wrong.")
        if written.sizes or written.values:
            script.say("Take {0}.", script.listed([*written.sizes, *written.values]))
        if len(written.values) < len(counterexample.values):
            script.say("The other values are too large to print.")
        if outcomes := [script.listed(outcome) for outcome in written.outcomes if outcome]:
            cases = [script.prose("{0}; ", outcome) for outcome in outcomes[:-1]] + outcomes[-1:]
            script.say("Let these outcomes be equally likely: {0}.", Prose(sum((x.parts for x in cases), ())))
        if not counterexample.is_exact:
            script.say("The numbers are rounded.")
        if written.outcome:
            script.say("Consider the case {0}.", script.listed(written.outcome))
        sides = zip(written.statement.expressions, written.sides, strict=True)
        values = [
            Statement(side, "=", value)
            for side, value in sides
            if value and e.constant(side) is None and not isinstance(side, e.Zero)
        ]
        if values:
            script.say(
                "Then every given holds, but {0}." if self.givens else "Then {0}.", script.listed(values)
            )
