"""Reads a derivation and its data as a `Program`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from derivations.deriving import parts
from derivations.deriving.derivation import Derivation
from derivations.terms.nodes import Expr, Symbol
from derivations.terms.traversal import dimensions, symbols
from regress.errors import InputError
from regress.rows import Array
from regress.solvers.iterative.line_search import Point
from regress.solvers.minimize import data as user_data
from regress.solvers.minimize.generated import Generated
from regress.solvers.minimize.kinks import AT_LEAST_ZERO, AT_MOST_ZERO, ZERO, Kinks, Rows
from regress.solvers.minimize.program import Program
from regress.solvers.minimize.variables import Layout, Variable

_SLOPES = {"=": ZERO, "≤": AT_MOST_ZERO, "<": AT_MOST_ZERO, "≥": AT_LEAST_ZERO, ">": AT_LEAST_ZERO}
_START_LEVELS = (0.0, 1.0, 1e-3, -1.0, 1e3, *[None] * 8)  # see `_guess`
_FAR = 2.0**200  # so far out that an affine function's constant is lost in rounding, and its slope is exact


@dataclass(frozen=True)
class Task:
    """All that `minimize` takes from a derivation."""

    objective: Expr
    variables: tuple[Symbol, ...]
    constraints: tuple[tuple[Expr, str], ...] = ()  # an expression, and its relation to zero
    maximize: bool = False
    extremum: str = "undecided"  # what the closed form, or else any stationary point, was proved to be
    solve: parts.Code | None = None
    symbols: tuple[Symbol, ...] = ()  # with those that only a given names

    @classmethod
    def of(cls, derivation: Any, maximize: bool) -> Task:
        if not isinstance(derivation, Derivation):
            raise InputError(
                f"minimize takes what derivations.derive returns, not a {type(derivation).__name__}"
            )
        formulas = derivation.formulas
        if formulas.gap:
            raise InputError(formulas.gap)
        constraints = tuple((each.left - each.right, each.relation) for each in formulas.constraints)
        return cls(
            formulas.objective,
            formulas.variables,
            constraints,
            maximize or formulas.maximize,
            derivation.extremum,
            parts.closed_form(formulas),
            formulas.symbols,
        )

    @property
    def is_linearly_constrained(self) -> bool:
        return all(
            sign in _SLOPES and parts.is_affine(expr, self.variables) for expr, sign in self.constraints
        )


def _guess(variable: Variable, level: float | None, random: np.random.Generator) -> Array:
    """A start of about that size within the variable's range; a random one for None."""
    value = random.normal(size=variable.shape) if level is None else np.full(variable.shape, level)
    if variable.definite or (len(variable.shape) == 2 and level):
        value = np.eye(variable.shape[0], variable.shape[1]) * abs(level or 1.0)
    return np.where(value != 0, np.abs(value), 1.0) if variable.positive else value


class Problem:
    """A task with its data. `f` is the smooth part of the objective, negated if it is to be maximised."""

    def __init__(self, task: Task, data: Any) -> None:
        self.task, self.sign = task, -1.0 if task.maximize else 1.0
        self.proved = task.extremum == ("maximum" if task.maximize else "minimum")
        written = (task.objective, *(expr for expr, _ in task.constraints), *task.variables, *task.symbols)
        self.symbols = symbols(*written)
        self.values, variables = user_data.read(data, self.symbols, task.variables, dimensions(*written))
        self.layout = Layout(variables)
        self.smooth, self.norms = parts.split(task.objective, task.variables)
        self.f = self._in_blocks(Generated(self.smooth, self.layout, self.values, self.sign))

    def closed_form(self) -> Array | None:
        """None unless it exists for this data, and lies in the variables' range."""
        if self.task.solve is None:
            return None
        self.require_finite()
        try:
            solution = self.task.solve(self.values)
        except (np.linalg.LinAlgError, ArithmeticError):
            return None
        except ValueError as error:  # the data are not as the derivation assumed
            raise InputError(str(error)) from None
        x = self.layout.pack(solution if len(self.task.variables) > 1 else [solution])
        return x if np.isrealobj(x) and self._allows(x) and math.isfinite(self.f.value(x)) else None

    def require_finite(self) -> None:
        user_data.require_all_finite(self.values)

    @cached_property
    def program(self) -> Program:
        from scipy import sparse

        f, start, groups = self.f, self._start(), [*self._norms(), *self._constraints()]
        for variable, span in zip(self.layout.variables, self.layout.spans, strict=True):
            if not variable.positive:
                continue
            edge = start.copy()
            edge[span.start] = 0.0
            if Point(f, edge).defined:
                groups.append(
                    Rows(sparse.eye_array(variable.size, len(start), k=span.start), 0.0, *AT_LEAST_ZERO)
                )
            else:
                f = replace(f, walls=(*f.walls, variable.name))
        kinks, convex = Kinks.of(len(start), groups), self.proved and self.task.solve is None
        return Program(f, kinks, start, convex, f if f.axes else None)

    def _in_blocks(self, f: Generated) -> Generated:
        """f as a sum over blocks of rows, if the data is large and the objective is such a sum."""
        rows = max(dimensions(self.smooth.body), key=self.values.__getitem__, default="")
        used = [symbol for symbol in symbols(self.smooth.body) if rows in symbol.shape]
        if sum(np.size(self.values.get(symbol.name, 0)) for symbol in used) < user_data.LARGE:
            return f
        if (found := parts.by_rows(self.smooth, rows)) is None:
            return f
        axes = {symbol.name: [size for size in symbol.shape if size != 1].index(rows) for symbol in used}
        data = {**self.values, found[1]: float(self.values[rows])}
        return replace(f, code=found[0], data=data, rows=rows, axes=axes)

    def _allows(self, x: Array) -> bool:
        spans = zip(self.layout.variables, self.layout.spans, strict=True)
        return all(x[span].min() > 0 for variable, span in spans if variable.positive)

    def _start(self) -> Array:
        """The user's values, and for the other variables the first of a few at which all is finite."""
        random = np.random.default_rng(0)
        glimpse = self.f.sample(1024) if self.f.axes and self.f.count > 4096 else self.f
        for level in _START_LEVELS:
            values = [
                self.values.get(variable.name, _guess(variable, level, random))
                for variable in self.layout.variables
            ]
            if Point(glimpse, x := self.layout.pack(values)).defined:
                return x
        self.require_finite()
        names = " and ".join(variable.name for variable in self.layout.variables)
        raise InputError(
            f"the objective or its gradient is not finite at the start: give another for {names} in data"
        )

    def _norms(self) -> Iterator[Rows]:
        for weights, affine in self.norms:
            A, b = self._affine(affine)
            slopes = self.sign * np.ravel(parts.code(weights)(self.values))
            if slopes.min() < 0:
                raise InputError(
                    "a 1-norm or absolute value must be a penalty, but its weight has the other sign"
                )
            yield Rows(A, b, -slopes, slopes)

    def _constraints(self) -> Iterator[Rows]:
        if not self.task.is_linearly_constrained:
            raise InputError(
                "without a closed form, minimize takes only constraints that are linear in the variables"
            )
        for expr, relation in self.task.constraints:
            yield Rows(*self._affine(expr), *_SLOPES[relation])

    def _affine(self, expr: Expr) -> tuple[Any, Array]:
        """A and b such that its entries are Ax − b."""
        from scipy import sparse

        def at(x: Array) -> Array:
            values: Mapping[str, Any] = self.values | self.layout.unpack(x)
            return np.ravel(parts.code(expr)(values))

        self.require_finite()
        size = self.layout.size
        constant = at(np.zeros(size))
        columns = [
            sparse.csr_array((at(_FAR * (np.arange(size) == j)) - constant)[None] / _FAR) for j in range(size)
        ]
        return sparse.vstack(columns).T, -constant
