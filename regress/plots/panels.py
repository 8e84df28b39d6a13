"""All the pictures that suit a fit, in one figure."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from matplotlib.figure import Figure

from regress.errors import InputError
from regress.influence.diagnostics import Diagnostics
from regress.influence.diagnostics import diagnostics as diagnose
from regress.plots import data, influence, iterations, penalties
from regress.plots.canvas import grid
from regress.results import Fit, Path


def overview(
    fit: Any,
    X: Any,
    y: Any,
    *,
    weights: Any = None,
    path: Path | None = None,
    bandwidths: Sequence[float] | None = None,
    target: str | None = None,
    diagnostics: Diagnostics | None = None,
    labels: influence.Labels = None,
) -> Figure:
    """The fit and its residuals, then whatever it has of a path, a cross-validation curve and a loss history.

    A local fit gets a panel for each of `bandwidths`. An ols fit gets a Q–Q and a leverage plot if X and y
    are the rows that were fitted, or from `diagnostics`; `labels` names their rows.
    """
    linear = isinstance(fit, Fit)
    shown = [fit] if linear or bandwidths is None else [replace(fit, bandwidth=h) for h in bandwidths]
    panels: list[Callable[..., Figure]] = [partial(data.fitted, each, X, y, target=target) for each in shown]
    panels.append(partial(data.residuals, fit, X, y, target=target))
    if diagnostics is None:
        with suppress(InputError):  # not ols, or other rows
            diagnostics = diagnose(fit, X, y, weights)
        labels = X.index if labels is None and hasattr(type(X), "iloc") else labels
    if diagnostics is not None and influence.is_drawable(diagnostics):
        panels += [partial(draw, diagnostics, labels=labels) for draw in (influence.qq, influence.leverage)]
    if path is not None:
        panels.append(partial(penalties.path, path, chosen=fit.alpha))
    if (fit.cv if linear else fit.bandwidths) is not None:
        panels.append(partial(penalties.cross_validation, fit))
    if linear and fit.loss_history is not None:
        panels.append(partial(iterations.loss, fit))
    if linear and iterations.has_two_parameters(fit):
        panels.append(partial(iterations.descent, fit, X, y, weights=weights))
    for draw, ax in zip(panels, grid(len(panels)), strict=True):
        figure = draw(ax=ax)
    return figure
