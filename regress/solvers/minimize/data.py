"""The values that a user gives for a derivation's symbols, checked against their shapes and assumptions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from derivations.names import python_name
from derivations.terms.nodes import Symbol
from regress.convert import as_array, require_finite, require_same_order
from regress.errors import InputError, listed
from regress.inputs import whole_number
from regress.rows import Array
from regress.solvers.minimize.variables import Variable

LARGE = 2**19  # numbers; a larger array is searched for NaN only once the objective has shown one


def read(
    given: Any, symbols: Sequence[Symbol], variables: Sequence[Symbol], sizes: Sequence[str]
) -> tuple[dict[str, Any], list[Variable]]:
    """Arrays for the symbols and numbers for the sizes, by name; and the variables, with their shapes."""
    if not isinstance(given, Mapping):
        raise InputError(
            f"data must map names to values, as in {{'X': X, 'y': y}}, not be a {type(given).__name__}"
        )
    names = [*(symbol.name for symbol in symbols), *sizes]
    spellings = {python_name(name): name for name in names}
    given = {spellings.get(str(key), str(key)): value for key, value in given.items()}
    if unknown := [name for name in given if name not in names]:
        raise InputError(
            f"the objective has no {listed(unknown)}: its symbols are {listed(names[: len(symbols)])}"
        )
    if missing := [s.name for s in symbols if s.name not in given and s not in variables]:
        raise InputError(f"data has no value for {listed(missing)}")
    require_same_order(**given)
    values: dict[str, Any] = {size: whole_number(given[size], size, 1) for size in sizes if size in given}
    origins = dict.fromkeys(values, "data")
    for symbol in (symbol for symbol in symbols if symbol.name in given):
        values[symbol.name] = array = _array(symbol, given[symbol.name])
        for size, found in zip(_axes(symbol), array.shape, strict=True):
            wanted = values.setdefault(size, found) if isinstance(size, str) else size
            if isinstance(wanted, int) and found != wanted:
                known = (
                    f"{size} = {wanted} in {origins[size]}" if isinstance(size, str) else f"it needs {size}"
                )
                raise InputError(f"{symbol.name} has shape {array.shape}, but {known}")
            origins.setdefault(str(size), symbol.name)
    if missing := [size for size in sizes if size not in values]:
        raise InputError(f"no array gives the size {missing[0]}: add it to data, as in {{{missing[0]!r}: 3}}")
    return values, [_variable(symbol, values) for symbol in variables]


def require_all_finite(values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        require_finite(np.atleast_1d(value), name)


def _axes(symbol: Symbol) -> list[Any]:
    return [size for size in symbol.shape if size != 1]


def _array(symbol: Symbol, value: Any) -> Any:
    name, ndim = symbol.name, len(_axes(symbol))
    array: Array = np.asarray(as_array(value, name), np.float64)
    if ndim < array.ndim <= 2 and array.size == (max(array.shape) if ndim else 1):
        array = array.reshape((-1,) * ndim)
    elif (array.ndim, ndim) == (1, 2):
        array = array[:, None]
    if array.ndim != ndim or not array.size:
        kind = ("number", "vector", "matrix")[ndim]
        raise InputError(f"the objective has {name} as a {kind}, but its value has shape {array.shape}")
    if array.size < LARGE:
        require_all_finite({name: array})
    if (symbol.is_positive and array.min() < 0) or ("nonzero" in symbol.traits and not array.any()):
        raise InputError(
            f"{name} was declared {'positive' if symbol.is_positive else 'non-zero'}, but holds {array.min()}"
        )
    if ndim == 2 and (trait := _broken_trait(symbol, array)):
        raise InputError(f"{name} was declared {trait}, but is not")
    return array[()]


def _broken_trait(symbol: Symbol, A: Array) -> str | None:
    if symbol.is_symmetric and (A.shape != A.T.shape or np.abs(A - A.T).max() > 1e-10 * np.abs(A).max()):
        return "symmetric"
    if "diagonal" in symbol.traits and np.count_nonzero(A) > np.count_nonzero(A.diagonal()):
        return "diagonal"
    if "spd" in symbol.traits and np.linalg.eigvalsh(A)[0] < -1e-12 * np.trace(A):
        return "positive definite"
    if "orthonormal" in symbol.traits and not np.allclose(A.T @ A, np.eye(A.shape[1]), atol=1e-10):
        return "orthonormal"
    return None


def _variable(symbol: Symbol, values: Mapping[str, Any]) -> Variable:
    shape = tuple(int(values.get(size, size)) for size in _axes(symbol))
    square = symbol.is_symmetric and len(shape) == 2
    diagonal, definite = (square and trait in symbol.traits for trait in ("diagonal", "spd"))
    return Variable(symbol.name, shape, square, diagonal, symbol.is_positive, definite)
