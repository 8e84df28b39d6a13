"""Pictures of the data with a fit: the fitted line, local fits, and residuals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import regress
from regress.convert import as_array
from regress.errors import InputError
from regress.plots.canvas import GUIDE, MODEL, grid, labelled, panel, scatter
from regress.results import Fit
from regress.rows import Array


def fitted(fit: Any, X: Any, y: Any, *, target: str | None = None, ax: Axes | None = None) -> Figure:
    """The data with the fitted line or curve; or, if several columns vary, observed against fitted values."""
    ax, target = panel(ax), target_name(y, target)
    X, y = observations(fit, X, y)
    title = fit.solver if isinstance(fit, Fit) else f"bandwidth {fit.bandwidth:.3g}"
    varying = np.flatnonzero(np.ptp(X, axis=0))
    if len(varying) != 1:
        predicted = fit.predict(X)
        scatter(ax, predicted, y)
        ends = [predicted.min(), predicted.max()]
        ax.plot(ends, ends, color=MODEL)
        return labelled(ax, f"Observed against fitted ({title})", f"fitted {target}", f"observed {target}")
    j = varying[0]
    x = X[:, j]
    # A narrow kernel bends at the data's own points, so the curve passes through those too.
    across = np.union1d(np.linspace(x.min(), x.max(), 400), x[:: max(1, len(x) // 2000)])
    queries = np.tile(X[0], (len(across), 1))
    queries[:, j] = across
    scatter(ax, x, y)
    limits = ax.get_ylim()
    ax.plot(across, fit.predict(queries), color=MODEL, linewidth=1.6)
    if not isinstance(fit, Fit):
        ax.set_ylim(limits)  # between points, a narrow kernel's line may shoot far off
    elif fit.inference is not None and fit.inference.freedom > 0:
        _, lower, upper = fit.predict(queries, interval="confidence")
        ax.fill_between(across, lower, upper, color=MODEL, alpha=0.2, linewidth=0, label="95% for the mean")
        ax.legend(frameon=False)
    return labelled(ax, f"Data and fit ({title})", fit.design.names[j] if fit.design.names else "x", target)


def local_fits(
    X: Any, y: Any, bandwidths: Sequence[float], *, weights: Any = None, intercept: bool = True
) -> Figure:
    """A panel for each bandwidth of local regression, from too smooth to too rough."""
    if not len(bandwidths):
        raise InputError("bandwidths is empty")
    for ax, bandwidth in zip(grid(len(bandwidths)), bandwidths, strict=True):
        figure = fitted(regress.local_fit(X, y, bandwidth, weights=weights, intercept=intercept), X, y, ax=ax)
    return figure


def residuals(fit: Any, X: Any, y: Any, *, target: str | None = None, ax: Axes | None = None) -> Figure:
    """Residuals against fitted values. A pattern shows what the model misses."""
    ax, target = panel(ax), target_name(y, target)
    X, y = observations(fit, X, y)
    predicted = fit.predict(X)
    scatter(ax, predicted, y - predicted)
    ax.axhline(0, color=GUIDE, linewidth=1)
    return labelled(ax, "Residuals", f"fitted {target}", "observed − fitted")


def observations(fit: Any, X: Any, y: Any) -> tuple[Array, Array]:
    X, y = fit.design.match(X), as_array(y, "y").astype(np.float64)
    if y.size != len(X) or (isinstance(fit, Fit) and fit.coef.ndim > 1):
        raise InputError(f"a picture needs a fit of one target, and one y for each of X's {len(X)} rows")
    return X, y.ravel()


def target_name(y: Any, given: str | None) -> str:
    return given or str(getattr(y, "name", None) or "y")
