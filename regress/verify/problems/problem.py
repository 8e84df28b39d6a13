"""One input for a solver."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

REGRESSION_AXES: Mapping[str, tuple[str, ...]] = {
    "X": ("n", "d"),
    "y": ("n",),
    "alpha": (),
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
    order: str = "C"
    axes: Mapping[str, tuple[str, ...]] = field(default_factory=lambda: REGRESSION_AXES)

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

    def changed(self, **values: Any) -> "Problem":
        """A copy with other values, rounded to the type of those that they replace."""
        merged = dict(self.values)
        for name, value in values.items():
            old = merged[name]
            merged[name] = np.asarray(value, old.dtype) if np.ndim(old) else float(value)
        return replace(self, values=merged)

    def in_units(self, x: float, y: float, kind: str) -> "Problem":
        """The same regression with X divided by `x` and y by `y`, and the rest converted to match."""
        units = {"X": x, "y": y, "alpha": x * (x if kind == "ridge" else y), "queries": x, "bandwidth": x}
        return self.changed(**{name: value / units.get(name, 1) for name, value in self.values.items()})

    def taking(self, axis: str, indices: Any) -> "Problem":
        """A copy with only these positions along one dimension."""
        values = dict(self.values)
        for name in values:
            for position, label in enumerate(self.axes[name]):
                if label == axis:
                    values[name] = np.take(values[name], indices, axis=position)
        return replace(self, values=values)

    def arguments(self) -> dict[str, Any]:
        """Fresh writable copies, in this problem's memory order."""
        order: Any = self.order
        return {name: np.array(v, order=order) if np.ndim(v) else v for name, v in self.values.items()}

    def plain(self) -> dict[str, Any]:
        """The values as lists and floats."""
        return {name: np.asarray(value).tolist() for name, value in self.values.items()}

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
