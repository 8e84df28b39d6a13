"""One input for a solver."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

LAYOUTS = ("C", "F", "strided", "read-only")
REGRESSION_AXES: Mapping[str, tuple[str, ...]] = {
    "X": ("n", "d"),
    "y": ("n",),
    "alpha": (),
    "l1_ratio": (),
    "queries": ("q", "d"),
    "bandwidth": (),
    "weights": ("n",),
}


@dataclass(frozen=True, eq=False)
class Problem:
    """A solver's arguments by name, which are also attributes: `problem.X`, `problem.alpha`.

    `axes` names the dimensions of each argument, so that a row can be dropped from all that share it.
    """

    values: Mapping[str, Any]
    order: str = "C"  # one of LAYOUTS
    axes: Mapping[str, tuple[str, ...]] = field(default_factory=lambda: REGRESSION_AXES)
    copies: int = 1  # the solver gets each row this many times

    def __getattr__(self, name: str) -> Any:
        if name in self.__dict__.get("values", ()):
            return self.values[name]
        if name in REGRESSION_AXES:
            return None
        raise AttributeError(name)

    def __repr__(self) -> str:
        return f"Problem({', '.join(f'{name}={text}' for name, text in self.source().items())})"

    @property
    def sizes(self) -> dict[str, int]:
        return {
            axis: size
            for name, value in self.values.items()
            for axis, size in zip(self.axes[name], np.shape(value), strict=True)
        }

    @property
    def numbers(self) -> Array:
        return np.concatenate([np.zeros(0), *map(np.ravel, self.values.values())])

    def changed(self, **values: Any) -> "Problem":
        """A copy with other values, rounded to the type of those that they replace."""
        merged = dict(self.values)
        for name, value in values.items():
            old = merged[name]
            merged[name] = np.asarray(value, old.dtype) if np.ndim(old) else float(value)
        return replace(self, values=merged)

    def taking(self, axis: str, indices: Any) -> "Problem":
        """A copy with only these positions along one dimension."""
        values = dict(self.values)
        for name in values:
            for position, label in enumerate(self.axes[name]):
                if label == axis:
                    values[name] = np.take(values[name], indices, axis=position)
        return replace(self, values=values)

    def arguments(self) -> dict[str, Any]:
        """Fresh copies, in this problem's memory layout."""
        values = self.values
        if self.copies > 1:
            values = self.taking("n", np.repeat(np.arange(self.sizes["n"]), self.copies)).values
        return {name: _laid_out(v, self.order) if np.ndim(v) else v for name, v in values.items()}

    def plain(self) -> dict[str, Any]:
        """The arguments as lists and floats."""
        return {name: np.asarray(value).tolist() for name, value in self.arguments().items()}

    def source(self) -> dict[str, str]:
        """Python expressions that rebuild the values, bit for bit."""
        texts = {}
        for name, plain in self.plain().items():
            value = self.values[name]
            if np.ndim(value):
                dtype = "" if value.dtype == np.float64 else f", dtype=np.{value.dtype}"
                order = ', order="F"' if value.ndim == 2 and self.order == "F" else ""
                texts[name] = f"np.array({plain}{dtype}{order})"
            else:
                texts[name] = repr(plain)
        return texts


def _laid_out(value: Array, layout: str) -> Array:
    if layout == "strided":
        return np.repeat(value, 2, axis=-1)[..., ::2]
    copy = np.array(value, order="F" if layout == "F" else "C")
    copy.flags.writeable = layout != "read-only"
    return copy


def typed(values: Mapping[str, Any], dtype: str) -> dict[str, Any]:
    """Arrays of this type, and Python floats that it can hold. No zero is negative."""
    arrays = {name: np.asarray(value, dtype) + 0.0 for name, value in values.items()}
    return {name: value if value.ndim else float(value) for name, value in arrays.items()}


def rounded(values: Array, digits: int) -> Array:
    return np.reshape([float(f"{value:.{digits}g}") for value in np.ravel(values)], np.shape(values))
