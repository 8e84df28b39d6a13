"""Arrays for the symbols of a derived objective: drawing them, and evaluating formulas on them exactly."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq

from derivations.names import python_name
from derivations.terms import nodes as e
from derivations.terms.traversal import children, dimensions, walk
from regress.errors import InputError
from regress.verify.problems import oracle
from regress.verify.problems.generate import conditioned, standardised
from regress.verify.problems.measures import design_condition, norm
from regress.verify.problems.problem import Array, Problem, typed
from regress.verify.problems.recipe import Recipe
from regress.verify.problems.sources import Seeded, Source, one_in, pick, power_of_two

NUDGE = fmpq(1, 2**70)  # small enough for a difference quotient to be a derivative, as far as floats can tell
Values = Mapping[e.Symbol, oracle.Matrix]


def axes_of(symbol: e.Symbol) -> tuple[str, ...]:
    if symbol.shape[1] != 1:
        return tuple(map(str, symbol.shape))
    return () if symbol.is_scalar else (str(symbol.shape[0]),)


@dataclass(frozen=True)
class Site:
    """Exact values for symbols, at given sizes."""

    sizes: Mapping[str, int]
    values: Values

    def moved(self, values: Values) -> "Site":
        return Site(self.sizes, {**self.values, **values})

    def shape(self, symbol: e.Symbol) -> tuple[int, ...]:
        return tuple(self.sizes[axis] for axis in axes_of(symbol))

    def __call__(self, expr: e.Expr) -> oracle.Matrix:
        """Raises ArithmeticError outside the formula's domain."""
        return oracle.value_of(expr, self.sizes, self.values)

    def sensitivity(self, expr: e.Expr, least: Mapping[e.Symbol, float]) -> float:
        """How far `expr` moves for each unit of relative change, in norm, to all the symbols at once."""
        source, here, moves = Seeded(), self(expr), []
        lengths = {s: max(norm(oracle.floats(v)), least.get(s, 0.0)) for s, v in self.values.items()}
        for _ in range(4):  # one random direction can be nearly blind; four cannot
            nudged = {}
            for symbol, value in self.values.items():
                noise = source.real(value.nrows(), value.ncols()) * lengths[symbol]
                nudged[symbol] = (
                    value + oracle.matrix(noise + noise.T if symbol.is_symmetric else noise) * NUDGE
                )
            moves.append(norm(oracle.floats((self.moved(nudged)(expr) - here) / NUDGE)))
        return max(moves)


class Symbols:
    """The symbols that a function is given, and what it may take for granted about them."""

    def __init__(self, formulas: Any, with_variable: bool = False) -> None:
        self.variable: e.Symbol = formulas.variable
        self.variables = formulas.variables
        self.linear = formulas.system is not None
        self.symbols = {
            python_name(s.name): s for s in formulas.symbols if with_variable or s != self.variable
        }
        self.axes = {name: axes_of(symbol) for name, symbol in self.symbols.items()}
        known = {axis for axes in self.axes.values() for axis in axes}
        self.unknown = [dim for dim in dimensions(formulas.objective) if dim not in known]
        self.dims = sorted(known | set(self.unknown) | set(axes_of(self.variable)))
        self.fixed = {str(dim): dim for s in formulas.symbols for dim in s.shape if isinstance(dim, int)}
        # Whoever writes diag(w) means weights, whether or not they declared them positive.
        holders = (e.Diag, e.Hadamard) if self.linear else (e.Diag,)
        weights = {c for x in walk(formulas.objective) if isinstance(x, holders) for c in children(x)}
        self.positive = {
            s
            for s in formulas.symbols
            if s.is_positive or (s != self.variable and (s.is_scalar or s in weights))
        }
        self.kinks = [x for x in walk(formulas.gradient) if isinstance(x, e.Apply) and x.function == "sign"]

    def require_sizes(self) -> None:
        if self.unknown:
            raise InputError(f"a function could not tell the size {self.unknown[0]} from its arguments")

    def sizes(self, source: Source, recipe: Recipe) -> dict[str, int]:
        """The variable is small, and the data are mostly longer than it."""
        shape = recipe.shape
        if isinstance(shape, str):
            raise InputError(f"for a derivation, shape must be (rows, columns), not {shape!r}")
        if recipe.classroom and not shape:
            shape = source.integer(20, 30), source.integer(1, 3)
        n, d = shape or (source.integer(2, pick(source, (6, 14))), source.integer(1, 5 if self.linear else 3))
        own = list(dict.fromkeys(axis for variable in self.variables for axis in axes_of(variable)))
        sizes = {
            dim: max(d - own.index(dim), 1) if dim in own else source.integer(min(n, d), n)
            for dim in self.dims
        }
        if len(own) == 2 and own[0] != own[1] and one_in(source, 2):
            sizes[own[1]] = source.integer(1, 3)
        rows = next((axes[0] for axes in self.axes.values() if axes and axes[0] not in own), None)
        return {**sizes, **({rows: n} if rows else {}), **self.fixed}

    def draw(self, source: Source, recipe: Recipe, sizes: Mapping[str, int] | None = None) -> Problem:
        sizes = sizes or self.sizes(source, recipe)
        whole = not recipe.classroom and one_in(source, 4) if recipe.ties is None else recipe.ties
        values = {
            name: self.array(source, symbol, sizes, whole, recipe) for name, symbol in self.symbols.items()
        }
        return Problem(typed(values, recipe.dtype), recipe.order or pick(source, "CF"), self.axes)

    def array(
        self, source: Source, symbol: e.Symbol, sizes: Mapping[str, int], whole: bool, recipe: Recipe
    ) -> Array:
        shape = [sizes[axis] for axis in axes_of(symbol)]
        tame = recipe.moderate or recipe.classroom
        value = np.asarray((source.whole if whole else source.real)(*shape))
        if symbol.is_symmetric and shape:
            value = abs(value) if symbol.is_positive else value
            value = value @ value.T / (1 if whole else len(value)) + np.eye(len(value))
            value = np.triu(value) + np.triu(value, 1).T
        elif symbol in self.positive:
            value = abs(value) + 1 if whole else np.exp(value)
            if self.kinks and symbol.is_scalar:  # on data of order one, a penalty of one leaves only zeros
                value = value / 8
        elif len(shape) == 2 and recipe.classroom and shape[0] > shape[1] + 1:
            value = standardised(source, *shape)
        elif len(shape) == 1 and not self.linear and symbol != self.variable:
            # Perhaps labels, probabilities or counts.
            value = pick(
                source, (value, value, value > 0, np.sign(value), abs(value) % 1, abs(np.round(value)))
            )
        elif len(shape) == 2 and self.linear and not (whole or tame) and one_in(source, 2):
            value = conditioned(source, value, 2.0 ** source.integer(0, min(recipe.bits, 20) // 2))
        if tame:
            return np.asarray(value, np.float64)
        if symbol.is_scalar:
            span = 4
        elif self.linear:
            span = min(recipe.span, 8) if one_in(source, 4) else 0
        else:
            span = 1
        return np.asarray(value * power_of_two(source, span), np.float64)

    def admits(self, problem: Problem, condition_limit: float) -> bool:
        if any(problem.sizes.get(axis, size) != size for axis, size in self.fixed.items()):
            return False
        for name, symbol in self.symbols.items():
            value = np.asarray(problem.values[name], np.float64)
            if symbol in self.positive and not symbol.is_symmetric and not (value > 0).all():
                return False
            if value.ndim < 2:
                continue
            if symbol.is_symmetric and ((value != value.T).any() or np.linalg.eigvalsh(value)[0] <= 0):
                return False
            limit = min(condition_limit, 1e4) if symbol.is_symmetric else condition_limit
            if design_condition(value) > limit:
                return False
        return True

    def site(self, problem: Problem) -> Site:
        values = {
            symbol: oracle.matrix(np.atleast_1d(problem.values[name]))
            for name, symbol in self.symbols.items()
        }
        return Site({**self.fixed, **problem.sizes}, values)
