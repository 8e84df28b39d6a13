"""Pictures of an iteration: the loss by epoch, and the descent on the cost's contours."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from regress.convert import as_array
from regress.errors import InputError
from regress.plots.canvas import DATA, MODEL, labelled, panel
from regress.plots.data import observations
from regress.results import Fit


def loss(fit: Fit, *, ax: Axes | None = None) -> Figure:
    """The loss ‖Xw − y‖²/(2n) at the start and after each epoch."""
    if fit.loss_history is None:
        raise InputError("this needs the result of gradient_descent, newton or lbfgs")
    ax, losses = panel(ax), fit.loss_history
    ax.plot(losses, color=DATA, marker="o" if len(losses) <= 50 else "", markersize=3)
    if losses.max() > 10 * losses.min() > 0:
        ax.set_yscale("log")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return labelled(ax, f"Loss ({fit.solver})", "epoch", "‖Xw − y‖² / 2n")


def descent(fit: Fit, X: Any, y: Any, *, weights: Any = None, ax: Axes | None = None) -> Figure:
    """The iterates on the contours of the cost, for a model with two parameters such as a line."""
    if not has_two_parameters(fit):
        raise InputError(
            "this needs a fit by gradient_descent, newton or lbfgs with exactly two parameters,"
            " such as an intercept and one slope"
        )
    assert fit.trajectory is not None
    ax, (X, y) = panel(ax), observations(fit, X, y)
    w = np.ones(len(y)) if weights is None else as_array(weights, "weights").ravel()
    # With R from the QR of the weighted [A | y], the cost at θ is ‖R·(θ, −1)‖²/2.
    columns = np.column_stack([np.ones(len(y)), fit.design.expand(X)[0], y])[:, -3:]
    R = np.asarray(np.linalg.qr(columns * np.sqrt(w / w.sum())[:, None], mode="r"))
    best = np.linalg.lstsq(R[:, :2], R[:, 2])[0]
    steps = fit.trajectory[:, -2:]

    reach = 1.25 * np.abs(steps - best).max(axis=0)
    reach[reach == 0] = 1
    first, second = np.meshgrid(*np.linspace(best - reach, best + reach, 300).T)
    cost = ((np.stack([first, second, -np.ones_like(first)], axis=-1) @ R.T) ** 2).sum(axis=-1) / 2
    if np.ptp(cost) > 0:
        levels = np.unique(cost.min() + np.ptp(cost) * np.geomspace(1e-4, 0.8, 12))
        contours = ax.contour(first, second, cost, levels, colors=DATA, linewidths=0.7, alpha=0.7)
        ax.clabel(contours, levels[len(levels) // 2 :: 2], fontsize="x-small", fmt="%.3g")
    ax.plot(*steps.T, color=MODEL, marker="o", markersize=2.5, linewidth=1, label="iterates")
    ax.plot(*steps[0], "s", color=MODEL, label="start")
    ax.plot(*best, "+", color="black", markersize=11, label="minimum")
    ax.legend(fontsize="small")
    names = ("intercept", *(f"coefficient of {name}" for name in fit.names))[-2:]
    return labelled(ax, "Descent on the cost's contours", *names)


def has_two_parameters(fit: Fit) -> bool:
    return fit.trajectory is not None and fit.design.size + fit.design.intercept == 2
