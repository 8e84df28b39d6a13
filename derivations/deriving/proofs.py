"""`prove` and `simplify`: a claim or an expression that a user gives, with its givens."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from derivations.algebra.deciding import Judgement, Verdict, decide, require_satisfiable, simplest
from derivations.deriving.counterexamples import Counterexample
from derivations.deriving.narration import Narrator
from derivations.deriving.printable import Printable
from derivations.deriving.renaming import checked_renaming
from derivations.deriving.script import Script
from derivations.effort import at_most
from derivations.errors import TooLarge
from derivations.kernel.theorem import Theorem
from derivations.notation import Notation
from derivations.reading.keywords import read_keywords
from derivations.reading.problems import Problem, read_problem
from derivations.terms import nodes as e
from derivations.terms.propositions import Proposition
from derivations.terms.traversal import renamed, symbols

MOST_OPERATIONS = 700_000
_WEAKEST_FIRST = [Verdict.WRONG, Verdict.UNREAD, Verdict.TESTED, Verdict.PROVED]


@dataclass(frozen=True, repr=False)
class Proof(Printable):
    verdict: Verdict
    message: str  # why it is not proved
    counterexample: Counterexample | None
    theorems: tuple[Theorem, ...]  # one for each relation of the claim, if it is proved


@dataclass(frozen=True, repr=False)
class Simplification(Printable):
    theorem: Theorem  # the expression equals the result

    @property
    def verdict(self) -> Verdict:
        return Verdict.PROVED

    @cached_property
    def result(self) -> Any:
        """A SymPy expression."""
        from derivations.algebra.export import to_sympy

        return to_sympy(self.theorem.statement.right)

    def to_python(self) -> str:
        """A module with `value`, whose parameters are the symbols that are left in the result."""
        from derivations.writing.code import value_module

        return value_module(self.theorem.statement.right, self.title, self.assumptions)


def prove(
    claim: str,
    given: Sequence[str] = (),
    *,
    shapes: Mapping[Any, Sequence[Any]] | None = None,
    positive: Iterable[Any] = (),
    symmetric: Iterable[Any] = (),
    spd: Iterable[Any] = (),
    diagonal: Iterable[Any] = (),
    random: Iterable[Any] = (),
    names: Mapping[str, str] | None = None,
    bold: bool = False,
    transpose: str = "top",
    detail: str = "full",
    language: str = "en",
) -> Proof:
    """Prove a claim for all sizes and values that satisfy the givens, or find a counterexample.

    The claim and each given are in the plain syntax, or LaTeX between `$` signs. The keywords are those of
    `derive`, with `diagonal` and `random`. Givens that contradict each other raise `ValueError`.
    """
    declared = read_keywords(
        shapes, positive=positive, symmetric=symmetric, spd=spd, diagonal=diagonal, random=random
    )
    problem = read_problem(claim, given, *declared, is_claim=True)
    problem, narrator = _setting(
        problem, Notation(names or {}, bold, transpose, None, detail, language), "Claim"
    )
    narrator.state(problem.claims)
    with at_most(MOST_OPERATIONS):
        judgements = [_judgement(each, problem.givens) for each in problem.claims]
    weakest = min(judgements, key=lambda each: _WEAKEST_FIRST.index(each.verdict))
    case = weakest.counterexample
    counterexample = (
        Counterexample.of(case, symbols(*_expressions(problem)), problem.givens) if case else None
    )
    if counterexample:
        narrator.refute(counterexample)
    else:
        narrator.argue(list(zip(problem.claims, judgements, strict=True)))
    theorems = tuple(each.theorem for each in judgements if each.theorem and weakest.theorem)
    script = narrator.script
    document = script.document(with_closing=weakest.holds)
    return Proof(document, script.assumptions, weakest.verdict, weakest.detail, counterexample, theorems)


def simplify(
    expression: str,
    given: Sequence[str] = (),
    *,
    shapes: Mapping[Any, Sequence[Any]] | None = None,
    positive: Iterable[Any] = (),
    symmetric: Iterable[Any] = (),
    spd: Iterable[Any] = (),
    diagonal: Iterable[Any] = (),
    random: Iterable[Any] = (),
    names: Mapping[str, str] | None = None,
    bold: bool = False,
    transpose: str = "top",
    detail: str = "full",
    language: str = "en",
) -> Simplification:
    """Put defined names in, work moments out and use the givens, step by proved step.

    The arguments are those of `prove`.
    """
    declared = read_keywords(
        shapes, positive=positive, symmetric=symmetric, spd=spd, diagonal=diagonal, random=random
    )
    problem = read_problem(expression, given, *declared, is_claim=False)
    notation = Notation(names or {}, bold, transpose, None, detail, language)
    problem, narrator = _setting(problem, notation, "Simplification")
    assert problem.expression is not None
    with at_most(MOST_OPERATIONS):
        require_satisfiable(problem.givens)
        judgement = simplest(problem.expression, problem.givens)
    assert judgement.theorem is not None
    narrator.argue([(judgement.theorem.conclusion, judgement)], "Steps")
    return Simplification(narrator.script.document(), narrator.script.assumptions, judgement.theorem)


def _judgement(claim: Proposition, givens: Sequence[Proposition]) -> Judgement:
    try:
        return decide(claim, givens, explain=True)
    except TooLarge as error:
        return Judgement(Verdict.UNREAD, str(error), too_large=True)


def _expressions(problem: Problem) -> list[e.Expr]:
    subject = [problem.expression] if problem.expression else []
    return [*subject, *(expr for each in (*problem.claims, *problem.givens) for expr in each.expressions)]


def _setting(problem: Problem, notation: Notation, title: str) -> tuple[Problem, Narrator]:
    """The problem in the reader's names, and a document that has stated its symbols and givens."""
    taken = checked_renaming(_expressions(problem), notation.names, "the formulas")

    def change(expr: Any) -> Any:
        return expr and renamed(expr, notation.names)

    claims, givens = (tuple(x.changed(change) for x in each) for each in (problem.claims, problem.givens))
    problem = Problem(claims, change(problem.expression), givens, tuple(map(change, problem.inferred)))
    script = Script(replace(notation, names={}), title)
    script.taken.update(taken)
    narrator = Narrator(script, problem.givens)
    narrator.introduce(symbols(*_expressions(problem)), problem.inferred)
    return problem, narrator
