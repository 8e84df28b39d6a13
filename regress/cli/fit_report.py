"""What `regress fit` says: what it read, what it left out, and the fit."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from regress.cli.fit_methods import Solved
from regress.errors import listed
from regress.results import Fit
from regress.results.report import STATISTICS
from regress.tables.design import Dataset
from regress.tables.predictions import Predicted
from regress.tables.table import Table

_BY_TERM = ("standard_errors", "t", "p", "ci_lower", "ci_upper")
_LARGEST_COVARIANCE = 200  # terms


def describe(
    method: str, dataset: Dataset, solved: Solved, scheduler: str | None, comparison: Any, level: float
) -> tuple[dict[str, Any], str]:
    """The result as data for JSON, and as text."""
    model, design, table = solved.model, dataset.design, dataset.table
    summary = model.summary(level) if isinstance(model, Fit) else model.summary()
    result = {"method": method, "target": design.target.name, "rows": model.rows}
    result |= _linear(model, summary) if isinstance(model, Fit) else _local(model)
    result |= {
        "weights": design.weights.name if design.weights else None,
        "intercept_column": dataset.intercept_column,
        "categories": {f.name: f.levels for f in design.features if f.levels is not None},
        "rows_dropped": dataset.rows_read - dataset.rows,
        "missing": dataset.missing,
        "left_out": dataset.left_out,
        "read": {
            "file": table.columns.path,
            "rows": dataset.rows_read,
            "columns": table.columns.names[: table.width],
            "header": table.has_header,
            "streamed": table.streamed,
            "skipped": table.skipped,
            **table.facts,
            "decimal": "comma" if table.has_decimal_commas else "point",
        },
    }
    lines = [*_account(table, dataset, model.rows, scheduler), ""]
    if comparison:
        result["comparison"] = asdict(comparison)
        lines += [str(comparison), ""]
    lines.append(summary)
    if isinstance(model, Fit) and model.cv is not None:
        lines.append(_choice(model))
    if result.get("l1_ratio") is not None:
        lines.append(f"the lasso's share of the penalty, --l1-ratio, is {model.l1_ratio:g}")
    if solved.step is not None:
        result["step"] = solved.step
        lines.append(
            f"as with --standardize --step {solved.step:.6g} --iterations {model.certificate.iterations}"
        )
    return result, "\n".join(lines)


def _linear(fit: Fit, summary: Any) -> dict[str, Any]:
    result = {
        "intercept": fit.intercept,
        "coef": dict(zip(fit.names, fit.coef, strict=True)),
        "certificate": asdict(fit.certificate),
        "alpha": fit.alpha,
    }
    if fit.l1_ratio is not None:
        result["l1_ratio"] = fit.l1_ratio
    if fit.inference is not None:
        result["covariance_type"] = fit.inference.kind
        result["covariance"] = summary.covariance if fit.design.size <= _LARGEST_COVARIANCE else None
    first = int(fit.design.intercept)
    for key in _BY_TERM:
        if (values := getattr(summary, key)) is not None:
            result[key] = dict(zip(fit.names, values[first:], strict=True))
            if first:
                result[f"intercept_{key.removesuffix('s')}"] = values[0]
    result |= {key: getattr(summary, key) for key in STATISTICS if getattr(summary, key) is not None}
    if fit.cv is not None:
        result["cross_validation"] = {"alphas": fit.cv.alphas, "errors": fit.cv.errors, "folds": fit.cv.folds}
    return result


def _local(fit: Any) -> dict[str, Any]:
    result = {"intercept": None, "coef": {}, "features": fit.names, "bandwidth": fit.bandwidth}
    if fit.bandwidths is not None:
        result["cross_validation"] = {"bandwidths": fit.bandwidths, "errors": fit.errors, "folds": None}
    return result


def _choice(fit: Fit) -> str:
    assert fit.cv is not None
    how = f"{fit.cv.folds}-fold" if fit.cv.folds else "leave-one-out"
    return (
        f"alpha was chosen among {len(fit.cv.alphas)} values by {how} cross-validation"
        f" (mean squared error {np.nanmin(fit.cv.errors):.6g})"
    )


def _account(table: Table, dataset: Dataset, rows_fitted: int, scheduler: str | None) -> list[str]:
    design, word = dataset.design, table.columns.row_word
    lines = [f"Read {_contents(table, dataset.rows_read)}"]
    if table.streamed:
        where = f" on the cluster at {scheduler}" if scheduler else ""
        lines.append(f"  streamed in {_count(len(table.pieces), 'piece')}{where}")
    lines += [f"  skipped {what}" for what in table.skipped]
    if dropped := dataset.rows_read - dataset.rows:
        gaps = ", ".join(f"{count:,} in {name!r}" for name, count in dataset.missing.items())
        places = ", ".join(map(str, dataset.dropped_lines)) + (", ..." if dropped > 5 else "")
        lines.append(f"  dropped {_count(dropped, 'row')} with missing values ({gaps}): {word} {places}")
    if rows_fitted < dataset.rows:
        lines.append(f"  dropped {_count(dataset.rows - rows_fitted, 'row')} of weight zero")
    lines += [f"  left out {name!r}: {reason}" for name, reason in dataset.left_out.items()]
    if dataset.intercept_column:
        lines.append(f"  {dataset.intercept_column!r} is all ones, and is taken as the intercept")
    for feature in design.features:
        if feature.levels:
            against = f" against {feature.levels[0]!r}" if feature.has_baseline else ""
            lines.append(
                f"  {feature.name!r} holds categories: {_count(len(feature.names), 'indicator')}{against}"
            )
    weighted = f", weighted by {design.weights.name!r}" if design.weights else ""
    features = listed([feature.name for feature in design.features])
    return [*lines, f"Fitted {design.target.name!r} on {features}{weighted}"]


def _contents(table: Table, rows: int) -> str:
    facts = table.facts
    if facts["format"] == "text":
        details = [f"{facts['separator']}-separated", facts["encoding"]]
    else:
        details = [f"sheet {facts['sheet']!r}" if "sheet" in facts else facts["format"]]
    if table.has_decimal_commas:
        details.append("decimal commas")
    if not table.has_header:
        details.append("no header")
    return (
        f"{table.columns.path}: {_count(rows, 'row')}, {_count(table.width, 'column')} ({', '.join(details)})"
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


@dataclass
class PredictionCount:
    rows: int = 0
    missing: int = 0

    def add(self, part: Predicted) -> Predicted:
        self.rows += len(part.values)
        self.missing += part.values.to_series().null_count()
        return part

    def describe(self, table: Table, out: Path | None) -> str:
        lines = [
            f"Predicted for {_contents(table, self.rows)}",
            *(f"  skipped {what}" for what in table.skipped),
        ]
        if self.missing:
            lines.append(f"  no prediction for {_count(self.missing, 'row')} with missing values")
        return "\n".join([*lines, *([f"Wrote {out}"] if out else [])])


def plain(value: Any) -> Any:
    """The value in JSON's own types. JSON has no NaN or infinity, so they become null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value
