"""Pictures of an ols fit's diagnostics, with the worst rows named."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.special import stdtrit

from regress.errors import InputError
from regress.influence.diagnostics import Diagnostics, largest
from regress.plots.canvas import GUIDE, MODEL, labelled, legend, panel, scatter, shortened
from regress.rows import Array

Labels = Sequence[Any] | Mapping[int, Any] | None

_NAMED = 3
_DRAWN = 5000


def qq(diagnostics: Diagnostics, *, labels: Labels = None, ax: Axes | None = None) -> Figure:
    """Studentized residuals against the quantiles that Gaussian noise would give them."""
    rows, _, freedom = _defined(diagnostics)
    ax, t = panel(ax), _bounded(diagnostics.studentized)
    rows = rows[np.argsort(t[rows], kind="stable")]
    ranks = np.arange(len(rows))
    if len(rows) > _DRAWN:  # the tails whole, and the middle thinned
        ranks = np.unique(np.r_[ranks[:500], ranks[:: len(rows) // _DRAWN + 1], ranks[-500:]])
    expected = np.full(len(t), np.nan)
    expected[rows[ranks]] = stdtrit(freedom - 1, (ranks + 0.5) / len(rows))
    scatter(ax, expected[rows[ranks]], t[rows[ranks]])
    ax.axline((0, 0), slope=1, color=GUIDE, linewidth=1)
    _name(ax, diagnostics, expected, t, largest(np.abs(t), _NAMED), labels)
    return labelled(
        ax, "Q–Q plot", f"quantile of t with {freedom - 1:,} degrees of freedom", "studentized residual"
    )


def leverage(diagnostics: Diagnostics, *, labels: Labels = None, ax: Axes | None = None) -> Figure:
    """Studentized residuals against leverage. The dashed curves are at a Cook's distance D of 0.5 and 1."""
    rows, rank, freedom = _defined(diagnostics)
    ax, h, t = panel(ax), diagnostics.leverage, _bounded(diagnostics.studentized)
    if len(rows) > _DRAWN:
        cells = [np.round(v[rows] / (np.ptp(v[rows]) or 1) * 150) for v in (h, t)]
        rows = rows[
            np.unique(cells[0] + 1j * cells[1], return_index=True)[1]
        ]  # one of the points that overlap
    scatter(ax, h[rows], t[rows])
    ax.axhline(0, color=GUIDE, linewidth=1)
    _name(
        ax, diagnostics, h, t, largest(np.where(np.isnan(t), t, diagnostics.cooks_distance), _NAMED), labels
    )
    ax.margins(y=0.1)
    ax.set_xlim(0, min(1.1 * h[rows].max(), 1.02))
    ax.ticklabel_format(axis="x", scilimits=(-2, 2))
    low, high = ax.set_ylim(ax.get_ylim())
    across = np.linspace(0, min(ax.get_xlim()[1], 0.99), 300)[1:]
    for distance in (0.5, 1):
        squares = distance * rank * (1 - across) / across  # of the internally studentized residual
        with np.errstate(invalid="ignore", divide="ignore"):
            size = np.sqrt(squares * (freedom - 1) / (freedom - squares))
        for curve in (size, -size):
            if low < curve[-1] < high:
                ax.plot(across, curve, "--", color=MODEL, linewidth=0.8)
                ax.text(
                    across[-1], curve[-1], f" D = {distance}", color=MODEL, fontsize="x-small", va="center"
                )
    alone = np.count_nonzero(np.isnan(t) & (h > 0.5))
    note = f" ({alone:,} at 1 not shown)" if alone else ""
    return labelled(ax, "Leverage and Cook's distance", f"leverage{note}", "studentized residual")


def is_drawable(diagnostics: Diagnostics) -> bool:
    return diagnostics.studentized.ndim == 1 and bool(np.isfinite(diagnostics.studentized).any())


def _defined(diagnostics: Diagnostics) -> tuple[NDArray[np.intp], int, int]:
    """The rows that have a studentized residual, the fit's rank, and its residual degrees of freedom."""
    if not isinstance(diagnostics, Diagnostics) or not is_drawable(diagnostics):
        raise InputError("this needs the result of diagnostics, for one target and a fit that is not exact")
    h, t = diagnostics.leverage, diagnostics.studentized
    rank = round(h.sum())
    return np.flatnonzero(~np.isnan(t)), rank, int(np.count_nonzero(~np.isnan(t) | (h > 0))) - rank


def _bounded(t: Array) -> Array:
    """Where all other rows fit exactly, a row's residual is infinite: it is drawn well beyond theirs."""
    edge = 3 * max(np.abs(t[np.isfinite(t)]).max(), 1)
    return np.asarray(np.clip(t, -edge, edge))


def _name(
    ax: Axes, diagnostics: Diagnostics, x: Array, y: Array, rows: NDArray[np.intp], labels: Labels
) -> None:
    marks = [
        ax.scatter(x[i], y[i], s=45, marker=marker, facecolors="none", edgecolors=MODEL)
        for i, marker in zip(rows, "osD", strict=False)
    ]
    for i in rows[np.isinf(diagnostics.studentized[rows])]:
        ax.annotate("∞" if y[i] > 0 else "−∞", (x[i], y[i]), (-8, -3), textcoords="offset points", ha="right")
    legend(
        ax, marks, [shortened(f"row {i}" if labels is None else str(labels[i]), 32) for i in rows.tolist()]
    )
