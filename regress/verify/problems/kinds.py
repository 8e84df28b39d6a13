"""The kinds of problem that a solver can be verified on."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import cycle, islice, product

from regress.errors import InputError
from regress.verify.claims import Claims
from regress.verify.problems.generate import Recipe, Seeded, Source, regression
from regress.verify.problems.local import Local
from regress.verify.problems.measures import Judge, Lasso, LeastSquares
from regress.verify.problems.problem import REGRESSION_AXES, Problem

PLAIN = Recipe(
    scale=1.0, column_scale=1.0, offset=0.0, rank="full", repeated_rows=False, residual=0.5, moderate=True
)


@dataclass(frozen=True)
class Kind:
    name: str
    parameters: tuple[str, ...]  # what the solver is called with, apart from weights
    draw: Callable[[Source, Recipe], Problem]
    judge: Callable[[Problem, Claims], Judge]
    examples: int
    large: tuple[tuple[int, int], ...] = ()  # sizes that every run includes, past the usual block boundaries
    axes: Mapping[str, tuple[str, ...]] = field(default_factory=lambda: REGRESSION_AXES)
    attempts: int = 200  # at drawing one fair problem
    source: str = ""  # Python that rebuilds a derived objective

    @property
    def derived(self) -> bool:
        return self.name not in KINDS


def _ridge(problem: Problem, claims: Claims) -> Judge:
    return LeastSquares(problem, claims, problem.alpha)


# Each side of a boundary: 4096 and 2000 are whole numbers of any usual block, and 4097 and 5001 one row more.
_LONG = ((67, 3), (131, 2), (259, 4), (1031, 3), (2000, 2), (4096, 2), (4097, 2), (5001, 2))
_LARGE = (*_LONG[:3], (70, 34), (9, 35), *_LONG[3:], (140, 67))
KINDS = {
    name: Kind(name, ("X", "y", *more), partial(regression, name), judge, examples, large)
    for name, more, judge, examples, large in [
        ("ols", (), LeastSquares, 2000, (*_LARGE, (270, 130))),
        ("ridge", ("alpha",), _ridge, 2000, _LARGE),
        ("lasso", ("alpha",), Lasso, 1000, _LARGE),
        ("lwlr", ("queries", "bandwidth"), Local, 500, (*_LONG[:4], (70, 17), *_LONG[5:7])),
    ]
}


def named(name: str) -> Kind:
    if name not in KINDS:
        raise InputError(f"problem must be one of {', '.join(KINDS)} or a derivation, not {name!r}")
    return KINDS[name]


def recipe_for(kind: Kind, claims: Claims, base: Recipe | None = None) -> Recipe:
    """Aims the generator at what the solver claims."""
    return replace(
        base or Recipe(),
        weights=claims.weights,
        intercept=claims.intercept and kind.name != "lwlr",
        dtype=claims.dtype,
        worst_condition=min(claims.condition_limit, 1e5 if kind.name in ("lasso", "lwlr") else 1e300),
        widest_scale=10 if claims.tolerance else 20 if kind.name == "lasso" else 60,
    )


def fair_problem(kind: Kind, claims: Claims, recipe: Recipe, source: Source) -> tuple[Problem, Judge] | None:
    for _ in range(kind.attempts):
        problem = kind.draw(source, recipe)
        if (judge := kind.judge(problem, claims)).fair:
            return problem, judge
    return None


def _aimed(kind: Kind, claims: Claims, count: int) -> list[Recipe]:
    """Problems that chance would bring too seldom, `count` of each sort."""
    if kind.derived:
        return []
    plain = replace(recipe_for(kind, claims, PLAIN), ties=False)
    # An absolute threshold shows where the units of X and y are both extreme.
    corners = cycle(product((2.0**-plain.span, 2.0**plain.span), repeat=2))
    shape = (48, 12) if claims.tolerance else (9, 3)  # on few columns, an iteration may finish exactly
    recipes = [replace(plain, shape=shape, scale=x, target_scale=y) for x, y in islice(corners, count)]
    if kind.name == "lasso":
        recipes += [replace(plain, shape=(4, 2), column_scale=16.0, suppressor=True)] * count
    if kind.name in ("ols", "ridge"):
        # What tells the grades apart, from mild to extreme: the units of columns, and conditioning alone.
        steps = [2.0 ** (plain.bits * i / count) for i in range(count)]
        reach = 1.0 if claims.max_condition or claims.tolerance else 1.3  # past 1/eps, where allowed
        bare = replace(plain, alpha=0.0, residual=None)
        recipes += [replace(bare, shape=(6, 3), column_scale=step**reach) for step in steps]
        recipes += [replace(bare, shape=(4, 2), condition=step, scale=2.0) for step in steps]
        if claims.condition_limit == math.inf:  # a missing rank check shows on few of these, by rounding
            recipes += [replace(bare, shape=(4, d), ties=True, rank="deficient") for d in (2, 3)] * count
    return recipes


def _large(kind: Kind, claims: Claims) -> list[Recipe]:
    # Whole numbers keep the oracle quick on many columns, and the scale takes them beyond float32.
    plain = replace(recipe_for(kind, claims, PLAIN), scale=1 + 2.0**-26)
    recipes = [replace(plain, shape=size, ties=size[1] > 15) for size in kind.large]
    if kind.name == "lwlr":  # queries have block boundaries too
        recipes += [replace(plain, shape=(9, 2), ties=False, queries=count) for count in (67, 1025)]
    return recipes


def problems(kind: Kind, claims: Claims, seed: int, examples: int) -> Iterator[tuple[Problem, Judge]]:
    """The problems of one run. Tiny ones come first, so that even a hang is reported on a small input."""
    source, usual = Seeded(seed), recipe_for(kind, claims)
    tiny = [(2, 1), (3, 2), (2, 2), (4, 2), (4, 3), (3, 3)]
    recipes = [replace(usual, shape=shape, ties=True) for shape in islice(cycle(tiny), examples // 5)]
    recipes += _aimed(kind, claims, examples // 20)
    large = _large(kind, claims)[: examples // 30]
    recipes += [usual] * (examples - len(recipes) - 2 * len(large))
    found = 0
    for recipe in recipes:
        if trial := fair_problem(kind, claims, recipe, source):
            found += 1
            yield trial
    if found < examples / 10:
        raise InputError(f"too few problems have a condition number within {claims.condition_limit:g}")
    for recipe in large:
        if trial := fair_problem(replace(kind, attempts=10), claims, recipe, source):
            for order in "CF":  # a path for large inputs is where layouts get code of their own
                yield replace(trial[0], order=order), trial[1]
