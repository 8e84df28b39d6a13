"""Several variables of any shapes as one vector. A symmetric matrix gives only its upper triangle."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regress.rows import Array


@dataclass(frozen=True)
class Variable:
    name: str
    shape: tuple[int, ...]
    symmetric: bool = False
    diagonal: bool = False
    positive: bool = False
    definite: bool = False

    @cached_property
    def places(self) -> NDArray[np.intp]:
        """The coordinate of each entry; the one past the last stands for zero."""
        if not self.symmetric:
            return np.arange(math.prod(self.shape)).reshape(self.shape)
        places = np.full(self.shape, self.size)
        i, j = np.diag_indices(self.shape[0]) if self.diagonal else np.triu_indices(self.shape[0])
        places[i, j] = places[j, i] = np.arange(self.size)
        return places

    @property
    def size(self) -> int:
        if not self.symmetric:
            return math.prod(self.shape)
        return self.shape[0] if self.diagonal else self.shape[0] * (self.shape[0] + 1) // 2

    def value(self, x: Array) -> Any:
        return np.append(x, 0.0)[self.places] if self.symmetric else x.reshape(self.shape)[()]

    def summed(self, entries: Any) -> Array:
        """Each coordinate's sum over its entries, which turns a gradient by the entries into one by x."""
        if not self.symmetric:
            return np.ravel(entries)
        return np.bincount(self.places.ravel(), np.ravel(entries))[: self.size].astype(np.float64)


class Layout:
    def __init__(self, variables: Sequence[Variable]) -> None:
        self.variables = variables
        ends = np.cumsum([0, *(variable.size for variable in variables)]).tolist()
        self.spans, self.size = list(map(slice, ends[:-1], ends[1:])), int(ends[-1])

    def unpack(self, x: Array) -> dict[str, Any]:
        return {v.name: v.value(x[span]) for v, span in zip(self.variables, self.spans, strict=True)}

    def pack_gradient(self, gradients: Sequence[Any]) -> Array:
        return np.concatenate([v.summed(g) for v, g in zip(self.variables, gradients, strict=True)])

    def pack(self, values: Sequence[Any]) -> Array:
        return self.pack_gradient(values) / self.pack_gradient([np.ones(v.shape) for v in self.variables])
