"""A claim and its givens, sorted into what is drawn, what is computed and what must be solved for."""

from collections.abc import Sequence
from functools import cached_property

from derivations.algebra.definitions import definitions
from derivations.kernel.evaluation.evaluate import Point, Values
from derivations.terms import nodes as e
from derivations.terms.propositions import Gaussian, Proposition, Statement, traits_of
from derivations.terms.traversal import random_symbols, symbols

_MOST_OUTCOMES = 16


class Model:
    def __init__(self, claim: Proposition, givens: Sequence[Proposition]) -> None:
        self.claim, self.givens = claim, tuple(givens)
        self.expressions = tuple(expr for each in (claim, *givens) for expr in each.expressions)
        self.gaussians = tuple({x.value: x for x in givens if isinstance(x, Gaussian)}.values())
        defined = definitions(givens)
        self.definitions = {each.name: each.body for each in defined}
        self.constraints = [
            *(x for x in givens if isinstance(x, Statement) and all(x != each.given for each in defined)),
            *(trait for name in self.definitions for trait in traits_of(name)),
        ]
        normals = [gaussian.value for gaussian in self.gaussians]
        self.free = [x for x in symbols(*self.expressions) if x not in self.definitions and x not in normals]
        self.constraints = [x for x in self.constraints if not any(x in traits_of(own) for own in self.free)]
        for symbol in [x for x in self.free if normals and x.traits == {"random"} and x.shape[1] == 1]:
            self._let_depend(symbol, normals)

    def _let_depend(self, symbol: e.Symbol, normals: Sequence[e.Expr]) -> None:
        """Nothing says that it is independent of the Gaussians, so it is z₀ + Σ Cᵢxᵢ."""
        own = e.Symbol(f"{symbol.name}_own", symbol.shape, symbol.traits)
        slopes = [
            e.Symbol(f"{symbol.name}_slope_{at + 1}", (symbol.shape[0], normal.shape[0]))
            for at, normal in enumerate(normals)
        ]
        self.definitions[symbol] = e.Add((own, *map(e.Mul, zip(slopes, normals, strict=True))))
        self.free = [x for x in self.free if x != symbol] + [own, *slopes]

    @cached_property
    def random(self) -> list[e.Symbol]:
        return [symbol for symbol in self.free if random_symbols(symbol)]

    def outcomes(self, sizes: dict[str, int], spare: int) -> int:
        """Enough for any covariance, and `spare` more, which leave the higher moments free."""
        size = Point(sizes, {}).size
        entries = sum(size(x.shape[0]) * size(x.shape[1]) for x in self.random)
        return min(entries + 1 + spare, _MOST_OUTCOMES) if self.random else 0

    def point(self, sizes: dict[str, int], values: Values, outcomes: Sequence[Values]) -> Point:
        return Point(sizes, values, {}, outcomes, self.gaussians, self.definitions)
