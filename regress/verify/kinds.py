"""The kinds of problem that a solver can be verified on."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from regress.errors import InputError
from regress.verify.claims import Claims
from regress.verify.generate import Recipe, Seeded, Source, regression
from regress.verify.local import Local
from regress.verify.measures import Judge, Lasso, LeastSquares
from regress.verify.problem import REGRESSION_AXES, Problem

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


_LARGE = ((67, 3), (131, 2), (259, 4), (1031, 3), (70, 34), (9, 35), (2053, 2), (140, 67))
KINDS = {
    name: Kind(name, ("X", "y", *more), partial(regression, name), judge, examples, large)
    for name, more, judge, examples, large in [
        ("ols", (), LeastSquares, 2000, (*_LARGE, (5003, 2), (270, 130))),
        ("ridge", ("alpha",), _ridge, 2000, (*_LARGE, (5003, 2))),
        ("lasso", ("alpha",), Lasso, 1000, _LARGE),
        ("lwlr", ("queries", "bandwidth"), Local, 500, _LARGE[:4]),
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


def problems(kind: Kind, claims: Claims, seed: int, examples: int) -> Iterator[tuple[Problem, Judge]]:
    """The problems of one run. Tiny ones come first, so that even a hang is reported on a small input."""
    source, usual = Seeded(seed), recipe_for(kind, claims)
    tiny = [(2, 1), (3, 2), (2, 2), (4, 2), (4, 3), (3, 3)]
    recipes = [replace(usual, shape=tiny[i % len(tiny)], ties=True) for i in range(examples // 5)]
    plain = recipe_for(kind, claims, PLAIN)
    large = [replace(plain, shape=size, ties=size[1] > 30) for size in kind.large]
    large = large[: examples // 10]
    if kind.name in ("ols", "ridge"):
        # What tells the grades apart, from mild to extreme: the units of columns, and conditioning alone.
        steps = [2.0 ** (usual.bits * i / (examples // 20)) for i in range(examples // 20)]
        reach = 1.0 if claims.max_condition or claims.tolerance else 1.3  # past 1/eps, where allowed
        bare = replace(plain, alpha=0.0, ties=False, residual=None)
        recipes += [replace(bare, shape=(6, 3), column_scale=step**reach) for step in steps]
        recipes += [replace(bare, shape=(4, 2), condition=step, scale=2.0) for step in steps]
    recipes += [usual] * (examples - len(recipes) - len(large)) + large
    found = 0
    for recipe in recipes:
        if trial := fair_problem(kind, claims, recipe, source):
            found += 1
            yield trial
    if found < examples / 10:
        raise InputError(f"too few problems have a condition number within {claims.condition_limit:g}")
