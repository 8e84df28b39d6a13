"""Figures, colours and labels that all the pictures share."""

import io
import math
from collections.abc import Sequence
from functools import cache
from typing import Any, cast

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from regress.rows import Array

DATA, MODEL, GUIDE = "#3b75af", "#d1495b", "#666666"
_WIDE_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Microsoft YaHei",
    "PingFang SC",
    "Hiragino Sans",
    "Malgun Gothic",
    "WenQuanYi Zen Hei",
    "WenQuanYi Micro Hei",
    "Arial Unicode MS",
)


class Picture(Figure):
    def _repr_png_(self) -> bytes:
        """Notebooks show a plain figure only once pyplot has been used."""
        self.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()


def grid(count: int) -> list[Axes]:
    """The axes of a new figure, up to three in a row."""
    across = 2 if count == 4 else min(count, 3)
    down = math.ceil(count / across)
    figure = Picture(figsize=(5.2 * across + 0.6, 4.2 * down), dpi=120, layout="constrained")
    axes = [figure.add_subplot(down, across, i + 1) for i in range(count)]
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    return axes


def panel(ax: Axes | None) -> Axes:
    return grid(1)[0] if ax is None else ax


def scatter(ax: Axes, x: Array, y: Array) -> None:
    many = len(x) > 1000
    size, alpha = (6, 0.3) if many else (14, 0.75)
    ax.scatter(x, y, s=size, color=DATA, alpha=alpha, linewidths=0, rasterized=many)


def labelled(ax: Axes, title: str, x: str, y: str) -> Figure:
    """Name the panel and its axes, and return its figure."""
    ax.set_title(title, **verbatim())
    ax.set_xlabel(shortened(x, 60), **verbatim())
    ax.set_ylabel(shortened(y, 50), **verbatim())
    return cast(Figure, ax.get_figure(root=True))


def legend(ax: Axes, marks: Sequence[Any], names: Sequence[str], **placing: Any) -> None:
    """Matplotlib drops labels that start with "_", so the user's names are put in afterwards."""
    box = ax.legend(marks, ["x"] * len(marks), fontsize="small", **placing)
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=name, **verbatim())


def verbatim() -> dict[str, Any]:
    """Text properties for a user's names: `$` is no formula, and Chinese or Japanese finds a font."""
    return {
        "parse_math": False,
        "usetex": False,
        "fontfamily": [*mpl.rcParams["font.family"], *_wide_fonts()],
    }


def shortened(name: str, most: int) -> str:
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


@cache
def _wide_fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [name for name in _WIDE_FONTS if name in installed]
