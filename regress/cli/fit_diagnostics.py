"""What `regress fit` says of the rows and columns that bear most on an ols fit."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

import regress
from regress.errors import InputError
from regress.influence.diagnostics import Diagnostics, largest
from regress.results import Fit
from regress.results.report import columns_aligned
from regress.rows import Rows
from regress.tables.design import Dataset
from regress.tables.sources import lines_and_labels

_SHOWN = 5
_MOST_ROWS, _MOST_TERMS = 200_000, 500  # unasked, since it takes a pass and memory for every row
_BY_ROW = {
    "residuals": "residual",
    "leverage": "leverage",
    "studentized": "studentized",
    "cooks_distance": "Cook's distance",
}


@dataclass(frozen=True)
class Diagnosis:
    values: Diagnostics
    names: dict[int, str]  # of the worst rows, by position
    data: dict[str, Any]
    text: str


def diagnose(fit: Any, rows: Rows, dataset: Dataset, asked: bool | None, is_drawn: bool) -> Diagnosis | None:
    """None if the fit has no diagnostics, or they are not wanted."""
    if not isinstance(fit, Fit) or fit.inference is None or fit.inference.freedom < 1:
        return None
    is_cheap = fit.design.size <= _MOST_TERMS and (dataset.rows <= _MOST_ROWS or is_drawn)
    if not (is_cheap and not dataset.table.streamed if asked is None else asked):
        return None
    if not asked and not (fit.inference.unexplained is not None and fit.inference.unexplained[0] > 1e-24):
        return None  # the residuals are rounding alone
    try:
        t = regress.diagnostics(fit, rows)
    except InputError:  # too badly conditioned, which must not cost the user the fit
        if asked:
            raise
        return None
    worst = largest(t.cooks_distance, _SHOWN).tolist()
    lines, labels = lines_and_labels(dataset, worst + largest(np.abs(t.studentized), _SHOWN).tolist())
    word = dataset.table.columns.row_word
    names = {i: f"{word} {lines[i]}" + (f" ({label})" if label else "") for i, label in labels.items()}

    columns = {key: getattr(t, key) for key in _BY_ROW}
    data = {
        "vif": dict(zip(fit.names, t.vif, strict=True)),
        "worst": [
            {"line": lines[i], "label": labels[i]} | {key: values[i] for key, values in columns.items()}
            for i in worst
        ],
    }
    if asked:
        data |= {"lines": lines, **columns}
    table = [["Rows that move the fit most", *(_printable(names[i]) for i in worst)]]
    table += [[title, *(_number(columns[key][i]) for i in worst)] for key, title in _BY_ROW.items()]
    paragraphs = ["\n".join(columns_aligned(table))] if worst else []
    if len(t.vif) > 1:
        terms = largest(t.vif, _SHOWN).tolist()
        table = [
            ["Terms most explained by the others", *(_printable(fit.names[j]) for j in terms)],
            ["variance inflation", *(_number(t.vif[j]) for j in terms)],
        ]
        paragraphs.append("\n".join(columns_aligned(table)))
    return Diagnosis(t, names, data, "\n\n".join(paragraphs))


def _number(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.4g}"


def _printable(name: str) -> str:
    return name if name.isprintable() else repr(name)
