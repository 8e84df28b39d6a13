"""A point at which the givens hold and a claim fails, in a form that a user can compute with."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from flint import fmpq

from derivations.kernel.evaluation.evaluate import Evaluator, precisely
from derivations.kernel.evaluation.values import Numbers
from derivations.kernel.refutation import Case
from derivations.terms import nodes as e
from derivations.terms.propositions import Proposition, Statement
from derivations.terms.traversal import random_symbols, symbols

_LARGEST_SHOWN, _LONGEST_FRACTION = 6, 6


@dataclass(frozen=True)
class Counterexample:
    """Scalars are floats and the rest NumPy arrays, with vectors 1-D.

    A random symbol is not in `values`. It takes its value in each of the equally likely `outcomes`, or is
    Gaussian with the given moments, or is defined from those.
    """

    sizes: dict[str, int]
    values: dict[str, Any]
    outcomes: list[dict[str, Any]]
    left: Any
    right: Any
    is_exact: bool  # otherwise the numbers are rounded, and the givens hold to 220 bits
    written: Written = field(repr=False, compare=False)

    @staticmethod
    def of(case: Case, mentioned: Sequence[e.Symbol], givens: Sequence[Proposition]) -> Counterexample:
        point = case.point
        hidden = [x for body in point.definitions.values() for x in symbols(body) if x not in mentioned]
        with precisely():
            evaluator = Evaluator(point)
            fixed = {x: evaluator.at(x, {}) for x in [*mentioned, *hidden] if not random_symbols(x)}
        extra = [
            Statement(x, "=", body)
            for x, body in point.definitions.items()
            if set(symbols(body)) & set(hidden)
        ]
        sizes = dict(point.sizes)
        places = {index.name: at + 1 for index, at in point.positions.items()}
        written = Written(
            [Statement(e.Size(name), "=", e.number(value)) for name, value in (sizes | places).items()],
            [*_statements(fixed), *extra, *(x for x in point.gaussians if x not in givens)],
            [_statements(outcome) for outcome in point.outcomes],
            _statements(case.outcome),
            case.statement,
            (_written(case.left), _written(case.right)),
        )
        shape = case.statement.left.shape
        return Counterexample(
            sizes,
            _arrays(fixed),
            list(map(_arrays, point.outcomes)),
            _array(case.left, shape),
            _array(case.right, shape),
            point.is_exact,
            written,
        )


@dataclass(frozen=True)
class Written:
    """The same as formulas. A matrix that is too large to print is None, or is left out."""

    sizes: list[Statement]
    values: list[Proposition]
    outcomes: list[list[Proposition]]
    outcome: list[Proposition]  # the one in which a claim about random symbols fails
    statement: Statement
    sides: tuple[e.Expr | None, e.Expr | None]


def _array(numbers: Numbers, shape: e.Shape) -> Any:
    import numpy as np

    array = np.array([[float(entry) for entry in row] for row in numbers.tolist()])
    if shape == e.SCALAR:
        return float(array[0, 0])
    return array[:, 0] if shape[1] == 1 else array


def _arrays(values: Any) -> dict[str, Any]:
    return {symbol.name: _array(numbers, symbol.shape) for symbol, numbers in values.items()}


def _number(entry: Any) -> e.Expr:
    if isinstance(entry, fmpq) and len(str(abs(entry))) <= _LONGEST_FRACTION:
        return e.number(Fraction(int(entry.p), int(entry.q)))
    return e.number(round(Fraction(f"{min(max(float(entry), -1e300), 1e300):.5g}"), 12))


def _written(numbers: Numbers) -> e.Expr | None:
    if max(numbers.nrows(), numbers.ncols()) > _LARGEST_SHOWN:
        return None
    entries = tuple(map(_number, numbers.entries()))
    return entries[0] if len(entries) == 1 else e.Matrix(numbers.ncols(), entries)


def _statements(values: Any) -> list[Proposition]:
    pairs = ((symbol, _written(numbers)) for symbol, numbers in values.items())
    return [Statement(symbol, "=", value) for symbol, value in pairs if value is not None]
