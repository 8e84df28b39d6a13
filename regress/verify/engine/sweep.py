"""The problems that every run includes, whatever Hypothesis chooses: from the same generator, by a seed."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice

from regress.errors import InputError
from regress.verify.engine.bench import Bench, Trial
from regress.verify.problems.recipe import PLAIN, Recipe
from regress.verify.problems.sources import Seeded

TINY = ((2, 1), (3, 2), (2, 2), (4, 2), (4, 3), (3, 3))
CLASSROOM_SHAPES = ((20, 1), (21, 2), (100, 5), (33, 3), (67, 1), (50, 4))


def usual_examples(bench: Bench) -> int:
    """The default length of a run: shorter for an iterative solver, and shortest on classroom inputs."""
    if bench.inputs.classroom:
        return 24
    if bench.inputs.strategy is not None:
        return min(bench.kind.examples, 300)
    return min(bench.kind.examples, 400 if bench.claims.tolerance else 2000)


def sweep(bench: Bench, seed: int, examples: int, count: int) -> Iterator[Trial]:
    """About `count` problems, of a run of `examples`. Tiny ones come first, so that even a hang is small."""
    if bench.inputs.strategy is not None:
        return
    source, plain = Seeded(seed), bench.recipe(replace(PLAIN, ties=False))
    if bench.inputs.classroom:
        recipes, large = [Recipe(shape=shape) for shape in CLASSROOM_SHAPES[:count]], []
    else:
        recipes = [Recipe(shape=shape, ties=True) for shape in islice(cycle(TINY), examples // 5)]
        recipes += bench.kind.aimed(plain, bench.claims, examples // 20)
        large = [] if "shape" in bench.inputs.features else bench.kind.large(plain)[: examples // 30]
    recipes += [Recipe()] * (count - len(recipes) - 2 * len(large))
    found = missed = 0
    for recipe in recipes:
        if trial := bench.draw(bench.recipe(recipe), source):
            found += 1
            yield trial
        elif (missed := missed + 1) > 30 * (found + 1):
            break
    if found < count / 10:
        limit = bench.claims.condition_limit
        raise InputError(
            f"too few of the inputs have one clear answer and a condition number within {limit:g}"
        )
    for recipe in large:
        if trial := bench.draw(bench.recipe(recipe), source, attempts=10):
            # A path for large inputs is where layouts get code of their own.
            asked = bench.inputs.features.get("order")
            orders = [asked] if asked else ["C", "F"]
            for order in orders:
                yield trial.on(replace(trial.problem, order=order))
