"""An objective taken apart for a solver: its smooth part, its kinks, and whether it sums over rows."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count
from typing import Any, Literal, NamedTuple

from derivations.algebra.calculus import gradient
from derivations.algebra.jacobians import NoMatrixForm, jacobian
from derivations.algebra.logistic import with_residual, with_sigmoids
from derivations.algebra.words import inner, tidy
from derivations.errors import DerivationError
from derivations.names import python_name
from derivations.steps import Formulas
from derivations.terms import nodes as e
from derivations.terms.affine import varies
from derivations.terms.traversal import children, contains, dimensions, rebuild, substitute, symbols, walk
from derivations.writing.code import module

# Generated code, called with arrays for the symbols and numbers for the sizes, all by name.
Code = Callable[[Mapping[str, Any]], Any]


class Kink(NamedTuple):
    """The term Σ weights·|affine|."""

    weights: e.Expr
    affine: e.Expr


class HessianBlock(NamedTuple):
    """`code` takes each product AᵀDA with a diagonal D as a value, since symmetry can halve its cost."""

    code: Code
    grams: dict[str, tuple[str, Code]]  # the value's name: that of A, and the diagonal of D


@dataclass(frozen=True)
class Differentiable:
    """A scalar, and code for its derivatives."""

    body: e.Expr
    variables: tuple[e.Symbol, ...]

    @cached_property
    def _gradients(self) -> list[e.Expr]:
        return [gradient(tidy(with_sigmoids(self.body)), variable) for variable in self.variables]

    @cached_property
    def value(self) -> Code:
        return code(self.body)

    @cached_property
    def gradients(self) -> list[Code]:
        return [code(with_residual(expr)) for expr in self._gradients]

    @cached_property
    def blocks(self) -> dict[tuple[int, int], HessianBlock] | None:
        """Enough blocks of the Hessian to give the rest by symmetry. None if one has no matrix form."""
        if any(variable.shape[1] != 1 for variable in self.variables):
            return None
        found: dict[tuple[int, int], HessianBlock] = {}
        for i, slope in enumerate(self._gradients):
            for j, variable in enumerate(self.variables):
                if (j, i) not in found and (slope.is_scalar or not variable.is_scalar):
                    try:
                        found[i, j] = _block((gradient if slope.is_scalar else jacobian)(slope, variable))
                    except NoMatrixForm:
                        return None
        return found

    @cached_property
    def products(self) -> list[tuple[str, list[Code]]]:
        """For each variable, the name of a direction for it, and how each gradient changes along that."""
        found = []
        for variable, slope in zip(self.variables, self._gradients, strict=True):
            direction = _fresh(self.body, variable.shape)
            along = inner(direction, slope)
            found.append((direction.name, [code(gradient(along, other)) for other in self.variables]))
        return found


def _block(whole: e.Expr) -> HessianBlock:
    grams: dict[str, tuple[str, Code]] = {}

    def with_symbols(expr: e.Expr) -> e.Expr:
        if not isinstance(expr, e.Mul):
            return rebuild(expr, with_symbols) if isinstance(expr, e.Add | e.Neg) else expr
        match [factor for factor in expr.factors if not factor.is_scalar]:
            case [e.Transpose(e.Symbol() as A), *middle, last] if middle and last == A and 1 not in A.shape:
                diagonals = [D.arg for D in middle if isinstance(D, e.Diag) and D.arg.shape[1] == 1]
                if len(diagonals) == len(middle):
                    gram = _fresh(whole, expr.shape, f"gram{len(grams)}x")
                    weights = diagonals[0] if len(diagonals) == 1 else e.Hadamard(tuple(diagonals))
                    grams[gram.name] = A.name, code(weights)
                    return e.product([*(factor for factor in expr.factors if factor.is_scalar), gram])
        return expr

    return HessianBlock(code(with_symbols(whole)), grams)


@lru_cache(maxsize=64)
def split(objective: e.Expr, variables: tuple[e.Symbol, ...]) -> tuple[Differentiable, tuple[Kink, ...]]:
    """The objective as a smooth part plus kinks. An absolute value that enters in another way stays put."""
    smooth, kinks = _with_absolute_values(objective), []
    for part in list(walk(smooth)):
        match part:
            case e.Apply("abs", arg) if varies(arg, variables) and is_affine(arg, variables):
                holder = _fresh(smooth, part.shape)
                opened = _opened(smooth, part)
                weights = gradient(substitute(opened, {part: holder}), holder)
                if not varies(weights, (*variables, holder)):
                    kinks.append(Kink(weights, arg))
                    smooth = substitute(opened, {part: e.Zero(part.shape)})
    return Differentiable(tidy(smooth) if kinks else objective, variables), tuple(kinks)


def is_affine(expr: e.Expr, variables: tuple[e.Symbol, ...]) -> bool:
    """Whether no gradient holds a variable. Unlike `terms.affine`, this sees through names and stacks."""
    seen = inner(_fresh(expr, expr.shape), expr)
    steps = (part.arg for part in walk(expr) if isinstance(part, e.Apply))  # sign has no slope to show
    return not any(varies(x, variables) for x in (*steps, *(gradient(seen, v) for v in variables)))


@lru_cache(maxsize=64)
def by_rows(whole: Differentiable, rows: str) -> tuple[Differentiable, str] | None:
    """If it is a sum over `rows` plus terms without them: the same for any subset of the rows.

    The number of all the rows, as in 1/n, becomes a symbol, whose name is returned too.
    """
    total = _fresh(whole.body, e.SCALAR, "total")
    body = substitute(whole.body, {e.Size(rows): total})
    if any(rows in variable.shape for variable in whole.variables) or _dependence(body, rows) != "sum":
        return None
    return Differentiable(body, whole.variables), total.name


Dependence = Literal["none", "row by row", "sum", "other"]


def _dependence(expr: e.Expr, rows: str) -> Dependence:
    """How it depends on the rows. A square that depends on them row by row is diagonal."""
    if rows not in dimensions(expr):
        return "none"
    inside, once = (
        {_dependence(child, rows) for child in children(expr)} - {"none"},
        expr.shape.count(rows) == 1,
    )
    match expr:
        case e.Symbol() | e.Ones() | e.Zero():
            return "row by row" if once else "other"
        case e.Named():
            return _dependence(expr.body, rows)
        case e.Mul(factors):
            return _of_product(factors, rows)
        case e.Div(_, below) if _dependence(below, rows) != "none":
            return "other"
        case e.Add() | e.Neg() | e.Transpose() | e.Div() if len(inside) == 1:
            return inside.pop()
        case e.Hadamard() | e.ElementDiv() | e.ElementPow() | e.Apply() if once and inside == {"row by row"}:
            return "row by row"
        case e.Diag() if expr.shape == (rows, rows) and inside == {"row by row"}:
            return "row by row"
        case e.Total(arg) | e.Trace(arg) if _dependence(arg, rows) in ("row by row", "sum"):
            return "sum"
        case e.Pow(e.Norm(2, arg), power) if (
            e.constant(power) == 2 and _dependence(arg, rows) == "row by row"
        ):
            return "sum"
    return "other"


def _of_product(factors: Sequence[e.Expr], rows: str) -> Dependence:
    so_far: Dependence = "none"
    for at, factor in enumerate(factors):
        own = _dependence(factor, rows)
        if "none" in (so_far, own):
            so_far = own if so_far == "none" else so_far
        elif so_far == own == "row by row" and e.Mul(tuple(factors[:at])).shape[1] == rows:
            so_far = "row by row" if rows in e.Mul(tuple(factors[: at + 1])).shape else "sum"
        else:
            return "other"
    return so_far


@lru_cache(maxsize=256)
def code(expr: e.Expr) -> Code:
    used = tuple(symbols(expr))
    formulas = Formulas(e.Symbol("x"), used, e.number(0), expr)
    return _loaded(formulas, "gradient", used, dimensions(expr))


@lru_cache(maxsize=64)
def closed_form(formulas: Formulas) -> Code | None:
    """The generated `solve`, if there is one."""
    if not formulas.solved:
        return None
    try:
        return _loaded(formulas, "solve", formulas.symbols, dimensions(formulas.objective, *formulas.symbols))
    except (KeyError, DerivationError):
        return None


def _loaded(formulas: Formulas, name: str, used: Sequence[e.Symbol], sizes: Sequence[str]) -> Code:
    namespace: dict[str, Any] = {"__name__": "generated"}
    exec(compile(module(formulas, "Part", []), "<generated>", "exec"), namespace)
    function = namespace[name]
    names = {python_name(name): name for name in (*sizes, *(symbol.name for symbol in used))}
    parameters = [names[parameter] for parameter in inspect.signature(function).parameters]
    return lambda values: function(*[values[parameter] for parameter in parameters])


def _with_absolute_values(expr: e.Expr) -> e.Expr:
    expr = rebuild(expr, _with_absolute_values)
    return e.Total(e.Apply("abs", expr.arg)) if isinstance(expr, e.Norm) and expr.order == 1 else expr


def _opened(expr: e.Expr, part: e.Expr) -> e.Expr:
    """With each name whose meaning holds `part`, such as max(a, b), replaced by that meaning."""
    if not contains(expr, part):
        return expr
    return (
        _opened(expr.body, part) if isinstance(expr, e.Named) else rebuild(expr, lambda x: _opened(x, part))
    )


def _fresh(expr: e.Expr, shape: e.Shape, stem: str = "change") -> e.Symbol:
    taken = {*(symbol.name for symbol in symbols(expr)), *dimensions(expr)}
    return e.Symbol(next(name for i in count() if (name := f"{stem}{i}") not in taken), shape)
