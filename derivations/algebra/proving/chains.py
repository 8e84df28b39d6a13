"""Simplifying one expression in the steps that a lecturer would write.

Names are put in first, then brackets are simplified from the inside out, and then the whole is multiplied
out and reduced.
"""

from collections.abc import Iterator, Sequence
from functools import partial

from derivations.algebra.definitions import Definition
from derivations.algebra.derivatives import worked_out
from derivations.algebra.proving.completion import Completion
from derivations.algebra.proving.facts import Fact, Line, Reason, Use, cited, joined
from derivations.algebra.proving.polynomials import Polynomial
from derivations.algebra.proving.spelling import length
from derivations.effort import spend
from derivations.kernel import rules
from derivations.kernel.theorem import Rejected
from derivations.terms import nodes as e
from derivations.terms.propositions import Statement
from derivations.terms.traversal import children, contains, rebuild, walk

_MOST_LINES, _MOST_TERMS = 4, 6  # of one reduction, before its lines are merged
Stage = tuple[list[Reason], list[Use], Polynomial]


def replaced(expr: e.Expr, old: e.Expr, new: e.Expr) -> e.Expr:
    """Except under a derivative, where an equation says nothing."""
    if expr == old:
        return new
    if isinstance(expr, e.Derivative | e.At) or not contains(expr, old):
        return expr
    return rebuild(expr, lambda part: replaced(part, old, new))


def _in_inverses(expr: e.Expr, old: e.Expr, new: e.Expr) -> e.Expr:
    if isinstance(expr, e.Inverse):
        return replaced(expr, old, new)
    is_open = contains(expr, old) and not isinstance(expr, e.Derivative | e.At)
    return rebuild(expr, lambda part: _in_inverses(part, old, new)) if is_open else expr


def merged(links: Sequence[Fact]) -> Fact:
    """One equation for a run of them."""
    whole = Statement(links[0].statement.left, "=", links[-1].statement.right)
    return Fact(lambda: whole, lambda: joined(*(link.theorem for link in links)), links)


def lines(links: Sequence[Fact]) -> list[Line]:
    """A link with no reason only respells, so it shares the line of a neighbour."""
    runs: list[list[Fact]] = []
    for link in links:
        if runs and (not link.cited or not cited(runs[-1]) or link.cited == cited(runs[-1])):
            runs[-1].append(link)
        else:
            runs.append([link])
    return [Line(merged(run).theorem, cited(run) or ["rearrange"], at > 0) for at, run in enumerate(runs)]


def end(expr: e.Expr, links: Sequence[Fact]) -> e.Expr:
    """Where a chain of equations that starts at `expr` has got to."""
    return links[-1].statement.right if links else expr


class Chains:
    def __init__(self, system: Completion, definitions: Sequence[Definition], keeps_names: bool) -> None:
        """With `keeps_names`, an inverse is still written with the names in it, as (XᵀMX)⁻¹ is."""
        self.system, self.keeps_names = system, keeps_names
        self.meanings = {each.name: self._meaning(each) for each in definitions}
        self._simplest: dict[e.Symbol, Fact] = {}

    def _meaning(self, definition: Definition) -> Fact:
        return Fact.of(rules.assume(definition.given), definition.given)

    def _replace(self, expr: e.Expr, equation: Fact) -> Iterator[Fact]:
        old = equation.statement.left
        if replaced(expr, old, equation.statement.right) != expr:
            yield self.system.exchange(expr, equation, lambda hole: replaced(expr, old, hole))

    def put_in(self, expr: e.Expr, simplified: bool = False) -> list[Fact]:
        """Derivatives worked out, and every defined name replaced."""
        links: list[Fact] = []
        for part in [x for x in walk(expr) if isinstance(x, e.Derivative | e.At)]:
            try:
                theorem = rules.combine(Statement(part, "=", worked_out(part)))
            except Rejected:
                continue
            links += self._replace(end(expr, links), Fact.of(theorem, "differentiate"))
        for name, meaning in reversed(self.meanings.items()):
            if self.keeps_names and _in_inverses(end(expr, links), name, -name) != end(expr, links):
                context = partial(_in_inverses, end(expr, links), name)
                links.append(self.system.exchange(end(expr, links), self._named(name), context))
            if contains(end(expr, links), name):
                links += self._replace(end(expr, links), self._simplified(name) if simplified else meaning)
                spend(length(end(expr, links)))
        return links

    def _named(self, name: e.Symbol) -> Fact:
        """The symbol equals what is written as the symbol, and means its definition."""
        meaning = self.meanings[name]
        body = meaning.statement.right
        links = [meaning, *self.put_in(body)]
        named = e.Named(name.name, end(body, links))
        self.system.named[named] = meaning.statement
        whole = merged([*links, self.system.equation(named.body, named, [])])
        return Fact(lambda: whole.statement, lambda: whole.theorem)

    def _simplified(self, name: e.Symbol) -> Fact:
        """A lemma such as b = β + (XᵀX)⁻¹Xᵀe, where the givens make a definition shorter."""
        if name not in self._simplest:
            meaning = self.meanings[name]
            body = meaning.statement.right
            links = self.simplify(body)
            is_worth_it = links and length(end(body, links)) < length(end(body, self.put_in(body)))
            both = [meaning, *links]
            whole = merged(both)
            lemma = Fact(lambda: whole.statement, lambda: whole.theorem, (), lambda: lines(both))
            self._simplest[name] = lemma if is_worth_it else meaning
        return self._simplest[name]

    def simplify(self, expr: e.Expr) -> list[Fact]:
        links = self.inner(expr)
        return [*links, *self.reduce(end(expr, links))]

    def inner(self, expr: e.Expr) -> list[Fact]:
        """All but the last stage."""
        links = self.put_in(expr, simplified=True)
        tried: set[e.Expr] = set()
        while part := next((x for x in _brackets(end(expr, links)) if x not in tried), None):
            tried.add(part)
            steps = self.reduce(part)
            if steps and length(end(part, steps)) < length(part):
                tried.add(end(part, steps))
                links += self._replace(end(expr, links), merged(steps))
        return links

    def reduce(self, expr: e.Expr) -> list[Fact]:
        """Multiply out, and use the rules."""
        system = self.system
        start = system.of(expr)
        system.settle()
        has_moments = any(isinstance(x, e.Expectation | e.Covariance) for x in walk(expr))
        is_as_long = length(system.speller.shortest(start, expr.shape)) == length(expr)
        is_respelt = is_as_long and len(start) < 2 and not has_moments
        stages: list[Stage] = [([] if is_respelt else self._opening(expr), [], start)]
        stages += [([each.fact], each.uses, each.result) for each in system.reduce(start, expr.shape).rounds]
        links: list[Fact] = []
        reasons: list[Reason] = []
        uses: list[Use] = []
        ends = [at for at in range(len(stages) - 1) if _is_worth_a_line(stages[: at + 1], stages[at + 1 :])]
        ends = [*ends[len(ends) // _MOST_LINES :: 1 + len(ends) // _MOST_LINES], len(stages) - 1]
        for at, (why, own, result) in enumerate(stages):
            reasons, uses = [*reasons, *why], [*uses, *own]
            if at in ends and (written := system.speller.shortest(result, expr.shape)) != end(expr, links):
                links.append(system.equation(end(expr, links), written, uses))
                links[-1].reasons, reasons, uses = reasons, [], []
        return links

    def _opening(self, expr: e.Expr) -> list[Reason]:
        """What translating it does, in words."""
        parts = list(walk(expr))
        arguments = [
            x for part in parts if isinstance(part, e.Expectation | e.Covariance) for x in children(part)
        ]
        gaussians: list[Reason] = [x.conclusion for x in self.system.gaussians_in(Statement(expr, "=", expr))]
        if gaussians:
            return ["moments of a Gaussian", *gaussians]
        if not all(isinstance(x, e.Symbol) for x in arguments):
            return ["take fixed factors out of the moments"]
        products = [
            x
            for part in parts
            if isinstance(part, e.Mul | e.Pow | e.Transpose | e.Trace)
            for x in children(part)
        ]
        if any(isinstance(x, e.Kron | e.Vec) for x in products):
            return ["rules of the Kronecker product"]
        if any(isinstance(x, e.Block | e.Matrix) for x in products):
            return ["multiply out the blocks"]
        return ["multiply out"] if any(isinstance(x, e.Add | e.Norm) for x in products) else []


def _is_worth_a_line(before: Sequence[Stage], after: Sequence[Stage]) -> bool:
    """Whether to end a line here: the result is short, and no later stage cites the same fact again."""
    reasons, _, result = before[-1]
    done, to_come = (set(cited(x for stage in stages for x in stage[0])) for stages in (before, after))
    own, following = cited(reasons), cited(after[0][0])
    is_finished = all(isinstance(x, str) for x in done & to_come) and following not in ([], own)
    return is_finished and bool(own) and sum(len(ratio.above) for ratio in result.values()) <= _MOST_TERMS


def _brackets(expr: e.Expr) -> Iterator[e.Expr]:
    """The sums inside it and the arguments of its functions, the innermost first."""
    if isinstance(expr, e.Derivative | e.At | e.Named):
        return
    is_function = not isinstance(expr, e.Add | e.Mul | e.Neg | e.Transpose)
    for part in children(expr):
        yield from _brackets(part)
        is_compound = any(children(part)) and not isinstance(part, e.Norm | e.Named)
        if is_compound and (is_function or isinstance(part, e.Add)):
            yield part
