"""A hand-written objective, gradient or Hessian, held against the derivation's."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from derivations.names import python_name
from derivations.terms import nodes as e
from derivations.terms.traversal import contains, unfold, walk
from regress.errors import InputError
from regress.verify.claims import Claims
from regress.verify.problems import oracle
from regress.verify.problems.call import Call
from regress.verify.problems.derived import script_of
from regress.verify.problems.kind import Ask, Case, Cure, Kind, Misreading
from regress.verify.problems.measures import Judge, norm, ratio
from regress.verify.problems.problem import Array, Problem, typed
from regress.verify.problems.recipe import PLAIN, Recipe
from regress.verify.problems.sources import Seeded, Source, pick
from regress.verify.problems.summands import summands, wrong_terms
from regress.verify.problems.symbolic import Site, Symbols

PARTS = ("objective", "gradient", "hessian")
# Factors on the variable. Past 37, 1 + exp(−z) rounds to 1; past 710, exp(z) overflows.
STRETCHES = (4.0, 2.0**-10, 8.0, 16.0, 32.0, 64.0, 256.0, 1024.0, 2.0**14)
LARGE_ARGUMENT = 16.0
_NOTHING = 1e-45  # above the noise of the oracle's 256 bits


class Part(Kind):
    """`data` is the named kind whose problems the derivation is about, if there is one."""

    main_property = "accuracy"
    examples = 240
    attempts = 30

    def __init__(
        self, derivation: Any, part: str, data: Kind | None = None, formula: e.Expr | None = None
    ) -> None:
        formulas = derivation.formulas
        if (formula := formula or getattr(formulas, part)) is None:
            raise InputError("the variable is a matrix, so the derivation has no Hessian to compare with")
        self._derivation, self.part, self.data = derivation, part, data
        self.name = f"the {part} of {data.name if data else 'its objective'}"
        self.formula, self.given = unfold(formula), Symbols(formulas, with_variable=True)
        self.given.require_sizes()
        self.variable, self.axes = python_name(formulas.variable.name), self.given.axes
        unused = tuple(name for name, s in self.given.symbols.items() if not contains(self.formula, s))
        self.call = Call(tuple(self.given.symbols), by_name=True, optional=unused)
        # What goes into exp, a sigmoid and the like.
        self.arguments = [
            x.arg
            for x in walk(unfold(formulas.objective))
            if isinstance(x, e.Apply) and x.function in ("exp", "sigmoid", "tanh")
        ]

    def draw(self, source: Source, recipe: Recipe, sizes: Mapping[str, int] | None = None) -> Problem:
        problem = self.given.draw(source, recipe, sizes)
        if self.data:
            plain = replace(PLAIN, shape=problem.X.shape, dtype=recipe.dtype, classroom=recipe.classroom)
            data = self.data.draw(source, replace(plain, ties=recipe.ties, moderate=False, penalised=True))
            problem = problem.changed(**data.values)
        stretch = recipe.stretch
        if stretch is None:
            stretch = 1.0 if recipe.moderate or recipe.classroom else pick(source, (1.0,) * 9 + STRETCHES)
        return self._stretched(problem, stretch)

    def _stretched(self, problem: Problem, factor: float) -> Problem:
        return problem.changed(**{self.variable: problem.values[self.variable] * factor})

    def valid(self, problem: Problem) -> bool:
        return self.given.admits(problem, 100.0) and (self.data is None or self.data.valid(problem))

    def judge(self, problem: Problem, claims: Claims) -> "_Judge":
        return _Judge(self, self.given.site(problem), claims)

    def script(self) -> tuple[list[str], str]:
        lines, keywords = self.data.script() if self.data else script_of(self._derivation)
        return lines, f"{keywords}, part={self.part!r}"

    def aimed(self, plain: Recipe, claims: Claims, count: int) -> list[Recipe]:
        # A square X hides a lost transpose from the shapes, so both are needed.
        return [replace(plain, shape=shape) for shape in ((3, 3), (5, 2))] * (count // 2 + 1)

    def large(self, plain: Recipe) -> list[Recipe]:
        costly = any(isinstance(x, e.Inverse | e.Det) for x in walk(self.formula))
        return [] if costly else [replace(plain, shape=shape) for shape in ((35, 3), (67, 2), (131, 2))]

    def cases(self, claims: Claims) -> list[Case]:
        def large(problem: Problem, judge: Judge) -> bool:
            return isinstance(judge, _Judge) and judge.largest_argument > LARGE_ARGUMENT

        return [Case("large arguments", large, {"stretch": 1024.0})] if self.arguments else []

    def misreadings(self) -> dict[str, Misreading]:
        def transposed(problem: Problem, claims: Claims) -> Array | None:
            exact = self.exact(problem, claims)
            return exact.T if exact.shape == exact.T.shape else None

        return {"it is transposed": transposed}

    def slips(self, problems: list[Problem], claims: Claims, ask: Ask) -> Iterator[str]:
        terms, source, batches = summands(self.formula, self.given.variable), Seeded(), []
        scalars = [name for name, axes in self.axes.items() if not axes and name != self.variable]
        for shape, value in (((7, 3), 0.3), ((11, 2), 0.7), ((13, 4), 0.4)):
            recipe = self.recipe(claims, replace(PLAIN, shape=shape, ties=False))
            fixed = typed({name: value / (1 + at) for at, name in enumerate(scalars)}, claims.dtype)
            sizes = self.given.sizes(source, recipe)
            drawn = (self.draw(source, recipe, sizes).changed(**fixed) for _ in range(200))
            batch: list[tuple[Site, Array]] = []
            for problem in drawn:
                judge = self.judge(problem, claims)
                if self.valid(problem) and judge.fair and (answer := ask(problem)) is not None:
                    if answer.shape != judge.shape:
                        return
                    batch.append((judge.site, answer))
                if len(batch) == len(terms) + 3:
                    batches.append(batch)
                    break
            else:
                return
        precision = 30 * math.sqrt(claims.eps) + (claims.tolerance or 0.0)
        if found := wrong_terms(self.part, terms, self.given.variable, batches, precision):
            yield found

    def cures(self, problem: Problem, claims: Claims, answer: Array | None) -> Iterator[Cure]:
        if (largest := self.judge(problem, claims).largest_argument) > 4:
            what = "overflows" if answer is None else "is clipped, or loses its digits,"
            cause = f"it {what} at large arguments ({largest:.3g} here), and is right at small ones"
            yield cause, [self._stretched(problem, 2.0 ** -math.frexp(largest)[1])]


class _Judge(Judge):
    """A value passes when rounding the inputs, or the formula's terms, explains its error."""

    condition = 1.0

    def __init__(self, kind: Part, site: Site, claims: Claims) -> None:
        self.kind, self.site, self.claims = kind, site, claims
        if kind.part in PARTS:  # the objective, gradient and Hessian have 0, 1 and 2 of the variable's shape
            self.shape = site.shape(kind.given.variable) * PARTS.index(kind.part)
        else:
            self.shape = tuple(site.sizes[str(dim)] for dim in kind.formula.shape if dim != 1)

    @cached_property
    def expected(self) -> Array:
        return oracle.floats(self.site(self.kind.formula)).reshape(self.shape)

    @cached_property
    def largest_argument(self) -> float:
        return max((abs(oracle.floats(self.site(arg))).max() for arg in self.kind.arguments), default=0.0)

    def _magnitude(self, site: Site) -> tuple[float, float]:
        """The size of the terms, and how far a relative change of the inputs moves their sum."""
        formula, variable = self.kind.formula, self.kind.given.variable
        terms = sum(norm(oracle.floats(site(term))) for term in summands(formula, variable))
        zeros = {symbol: 1.0 for symbol, value in site.values.items() if not any(value.entries())}
        return terms, site.sensitivity(formula, zeros)

    @cached_property
    def _sizes(self) -> tuple[float, float]:
        terms, moves = self._magnitude(self.site)
        if self.largest_argument > 1:
            # σ(1 − σ) rounds to zero far out, and does no harm: errors count against the size nearer in.
            variable, shrink = self.kind.given.variable, oracle.rational(1 / self.largest_argument)
            terms += sum(self._magnitude(self.site.moved({variable: self.site.values[variable] * shrink})))
        return terms, moves

    @property
    def fair(self) -> bool:
        try:
            terms, moves = self._sizes
        except ArithmeticError:
            return False
        # The true value must be far from overflow, and not at a kink, where any subgradient is right.
        return terms + moves < np.finfo(self.claims.dtype).max ** 0.3 and moves < 1e9 * (terms + 1)

    def slack(self) -> float:
        # Three digits of margin in float64, for the many ways of writing one formula.
        unit = self.claims.rounding(max(self.site.sizes.values(), default=1), 1) * self.claims.eps**-0.19
        terms, moves = self._sizes
        # It may be zero all round the point, as 1/|r| − r²/|r|³ is, and still its parts round.
        if terms + moves < _NOTHING:
            return float(unit)
        return float(unit * (terms + moves) + (self.claims.tolerance or 0.0) * (terms or moves))

    def measure(self, grade: str, answer: Array) -> tuple[str, float]:
        if self.kind.part == "gradient" and self.kind.given.variable.is_symmetric:
            answer = (answer + answer.T) / 2  # only this part acts on a symmetric change
        severity = ratio(norm(answer - self.expected), self.slack())
        return f"error of the {self.kind.part}", math.inf if grade in ("exact", "scale-safe") else severity
