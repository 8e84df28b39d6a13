"""From `--method` and its flags to a call of a solver."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import regress
from regress.cli.fit_flags import FOLDING, PENALISED, is_penalty_given
from regress.errors import ConvergenceWarning, warn
from regress.results import Path
from regress.rows import Array, Arrays, Block, Rows

_LONGEST_PATH = 2e7  # numbers, where stagewise is left to find its own length


@dataclass(frozen=True)
class Solved:
    model: Any  # a Fit, or for lwlr a LocalFit
    path: Path | None = None
    step: float | None = None  # of stagewise, if it was chosen here


def compare(
    rows: Rows, keywords: Mapping[str, Mapping[str, Any]], options: Mapping[str, Any]
) -> "regress.Comparison":
    def model(method: str, X: Array, y: Array, weights: Array | None = None) -> Any:
        training = Arrays(Block(X, y, weights), rows.columns, rows.names)
        return solve(method, training, options["intercept"], keywords[method], with_path=False).model

    folding = {name: options[name] for name in FOLDING if options[name] is not None}
    return regress.compare(rows, methods={method: partial(model, method) for method in keywords}, **folding)


def solve(method: str, rows: Rows, intercept: bool, given: Mapping[str, Any], with_path: bool) -> Solved:
    keywords = {**given, "intercept": intercept}
    if method == "ols":
        return Solved(regress.ols(rows, method=keywords.pop("factorization", "auto"), **keywords))
    if method in PENALISED:
        return _penalised(method.replace("-", "_"), rows, keywords, with_path)
    if method == "stagewise":
        return _stagewise(rows, keywords)
    if method == "lwlr":
        bandwidths = keywords.pop("bandwidth", None)
        if bandwidths and len(bandwidths) == 1:
            return Solved(regress.local_fit(rows, bandwidth=bandwidths[0], **keywords))
        return Solved(regress.local_fit(rows, bandwidths=bandwidths, **keywords))
    if method == "sgd":
        method, keywords = "gradient-descent", {"batch_size": 1} | keywords
    return Solved(getattr(regress, method.replace("-", "_"))(rows, **keywords))


def _penalised(method: str, rows: Rows, keywords: dict[str, Any], with_path: bool) -> Solved:
    fixed, alphas = is_penalty_given(keywords), keywords.pop("alpha", None)
    if fixed:
        if "l1_ratio" in keywords:
            [keywords["l1_ratio"]] = keywords["l1_ratio"]
        fit = getattr(regress, method)(rows, **keywords, **({"alpha": alphas[0]} if alphas else {}))
    else:
        fit = getattr(regress, f"{method}_cv")(rows, alphas=alphas, **keywords)
    if not with_path:
        return Solved(fit)
    shared = {name: value for name, value in keywords.items() if name not in ("budget", *FOLDING)}
    if "l1_ratio" in shared:
        shared["l1_ratio"] = fit.l1_ratio
    path = partial(getattr(regress, f"{method}_path"), rows, **shared)
    # The path spans its usual range and every penalty that was tried, and passes through the chosen one.
    usual = path().alphas
    ends = np.array([*usual[[0, -1]], fit.alpha, *(fit.cv.alphas if fit.cv else [])])
    ends = ends[ends > 0]
    span = np.geomspace(ends.min(), ends.max(), 120) if len(ends) else usual
    return Solved(fit, path(alphas=np.union1d(span, [fit.alpha])[::-1]))


def _stagewise(rows: Rows, keywords: dict[str, Any]) -> Solved:
    """By default the step suits the data's units, and steps are taken until one no longer helps."""
    step = None
    if "iterations" in keywords:
        path = regress.stagewise(rows, **keywords)
    else:
        path = regress.stagewise(rows, iterations=1, **keywords)
        if "step" not in keywords:
            assert path.loss_history is not None
            step = math.sqrt(2 * path.loss_history[0]) / 2000 or 1.0
            keywords |= {"step": step, "standardize": True}
        count, most = 200, max(200, int(_LONGEST_PATH / (path.design.size + 3)))
        while (
            not (path := regress.stagewise(rows, iterations=count, **keywords))[-1].converged and count < most
        ):
            count = min(8 * count, most)
        assert path.loss_history is not None
        if path[-1].converged:  # cut where the swinging begins
            count = int((np.diff(path.loss_history) >= 0).argmax()) + 2
            path = regress.stagewise(rows, iterations=count, **keywords)
    if not path[-1].converged:
        warn(
            "stagewise stopped while the fit was still improving: raise --iterations or --step",
            ConvergenceWarning,
        )
    return Solved(path[-1], path, step)
