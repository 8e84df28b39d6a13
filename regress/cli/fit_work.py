"""What `regress fit` does with an open table: solve, diagnose, predict, draw."""

import io
import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from regress import linalg
from regress.arithmetic import loading
from regress.arithmetic.jit import count_as_one_fit
from regress.cli import fit_report
from regress.cli.fit_diagnostics import Diagnosis, diagnose
from regress.cli.fit_flags import PREDICTION_FORMATS, STREAMING
from regress.cli.fit_methods import Solved, compare, solve
from regress.cli.fit_progress import Status
from regress.inputs import MAX_DEGREE, whole_number
from regress.output import whole_file
from regress.rows import Rows
from regress.tables import open_table, sources
from regress.tables.choice import Roles
from regress.tables.design import Dataset, Feature
from regress.tables.predictions import Predicted, match_features, predict_table, write_csv
from regress.tables.roles import prepare
from regress.tables.table import Reading, Table

_PLOTTED_ROWS = 5000
_SMALL_FILE_BYTES = 1 << 20


@dataclass
class Outcome:
    """The result, both as data and as text."""

    data: dict[str, Any]
    text: str
    predictions: list[Predicted] | None = None  # if they are to be printed

    def add(self, key: str, value: Any, paragraph: str) -> None:
        self.data[key] = value
        self.text = f"{self.text}\n\n{paragraph}".rstrip()

    def to_json(self, warnings: Sequence[str]) -> str:
        data = dict(self.data)
        if parts := self.predictions:
            keys = ("predictions", "predictions_lower", "predictions_upper")[: parts[0].values.width]
            for j, key in enumerate(keys):
                data[key] = [value for part in parts for value in part.values.to_series(j).to_list()]
        return json.dumps(fit_report.plain(data | {"warnings": list(warnings)}), allow_nan=False)

    def to_text(self) -> str:
        if self.predictions is None:
            return self.text
        write_csv(self.predictions, table := io.BytesIO())
        return f"{self.text}\n\n{table.getvalue().decode()}".removesuffix("\n")


@dataclass(frozen=True)
class Work:
    """One run. Its files take their names only when the stack closes, and so only if all of it succeeds."""

    options: dict[str, Any]
    reading: Reading
    status: Status
    stack: ExitStack

    @property
    def level(self) -> float:
        return self.options["level"] or 0.95

    def on(self, table: Table, roles: Roles, keywords: dict[str, dict[str, Any]]) -> Outcome:
        """`keywords` holds those of each method. If there are several, the best is fitted."""
        count_as_one_fit()
        options, method, plot = self.options, ",".join(keywords), self.options["plot"]
        here = partial(sources.run_here, tick=self.status.tick)
        with _solver_loading(table, self.status):
            dataset = prepare(table, roles, sources.run_on_dask if options["scheduler"] else here)
        for given in keywords.values():
            if "degree" in given:
                degree = whole_number(given["degree"], "degree", 1, MAX_DEGREE)
                given["degree"] = dataset.design.degrees(degree)
        # Opened before the fit, so that a missing column costs no time.
        to_predict = self._open_new_rows(dataset) if options["predict"] else None

        self.status.begin(f"fitting {method} to {dataset.rows:,} rows")
        rows = self._rows(dataset, method)
        comparison = compare(rows, keywords, options) if len(keywords) > 1 else None
        method = comparison.best if comparison else method
        solved = solve(method, rows, roles.intercept, keywords[method], with_path=bool(plot))
        outcome = Outcome(
            *fit_report.describe(method, dataset, solved, options["scheduler"], comparison, self.level)
        )
        if diagnosis := diagnose(solved.model, rows, dataset, options["diagnostics"], bool(plot)):
            outcome.add("diagnostics", diagnosis.data, diagnosis.text)
        if to_predict:
            self._predict(solved.model, dataset, *to_predict, outcome)
        if plot:
            self.status.begin("drawing")
            file = self.stack.enter_context(whole_file(plot))
            _draw(solved, dataset, diagnosis, keywords[method].get("bandwidth"), file)
            outcome.add("plot", plot, f"Drew {plot}")
        return outcome

    def _rows(self, dataset: Dataset, method: str) -> Rows:
        if self.options["scheduler"]:
            return sources.as_partitions(dataset)
        if dataset.table.streamed or self.reading.streams(dataset.size):
            source = sources.as_stream if method in STREAMING else sources.as_mapped
            return source(dataset, self.status.tick)
        by_blocks = method in ("ols", "ridge") and not self.options["degree"]
        return sources.as_arrays(dataset, by_blocks)

    def _open_new_rows(self, dataset: Dataset) -> tuple[Table, tuple[Feature, ...]]:
        """The file of --predict, and where the fit's features are in it."""
        fitted, likely_decimal = dataset.table, None
        if fitted.has_decimal_commas:
            likely_decimal = ","
        elif fitted.evidence.is_open:
            likely_decimal = "."
        reading = replace(self.reading, skip=0, sheet=None, stream=None, likely_decimal=likely_decimal)
        new = self.stack.enter_context(open_table(self.options["predict"], reading))
        return new, match_features(dataset, fitted, new)

    def _predict(
        self, model: Any, dataset: Dataset, new: Table, features: tuple[Feature, ...], outcome: Outcome
    ) -> None:
        source, out, interval = self.options["predict"], self.options["out"], self.options["interval"]
        self.status.begin(f"predicting for {source}")
        predict, names = model.predict, [f"predicted_{dataset.design.target.name}"]
        if interval:
            predict = partial(predict, interval=interval, level=self.level)
            names += [f"{names[0]}_lower", f"{names[0]}_upper"]
        count = fit_report.PredictionCount()
        parts = map(count.add, predict_table(new, features, predict, names))
        if out:
            with self.stack.enter_context(whole_file(out)).open("wb") as file:
                write_csv(parts, file, PREDICTION_FORMATS[out.suffix.lower()])
        else:
            outcome.predictions = list(parts)
        text = count.describe(new, out)
        if interval:
            observation = "a new observation of weight 1" if dataset.design.weights else "a new observation"
            subject = "the mean" if interval == "confidence" else observation
            text += f"\nIntervals are {100 * self.level:g}%, for {subject}"
        outcome.add("predicted", {"file": source, "out": out, **vars(count)}, text)


@contextmanager
def _solver_loading(table: Table, status: Status) -> Iterator[None]:
    """A large file is parsed while Numba and SciPy load. A small one does without Numba."""
    if table.columns.path.stat().st_size < _SMALL_FILE_BYTES:
        yield
        return
    thread = threading.Thread(target=_load_solver)
    thread.start()
    yield
    status.begin("loading the solver")
    thread.join()


def _load_solver() -> None:
    linalg.warm_up()
    with loading:
        import_module("regress.solvers.ols")
        import_module("scipy.special")


def _draw(
    solved: Solved,
    dataset: Dataset,
    diagnosis: Diagnosis | None,
    bandwidths: Sequence[float] | None,
    file: Path,
) -> None:
    from regress import plots

    X, y, weights, *_ = sources.sample(dataset, _PLOTTED_ROWS)
    figure = plots.overview(
        solved.model,
        X,
        y,
        weights=weights,
        path=solved.path,
        bandwidths=bandwidths,
        target=dataset.design.target.name,
        diagnostics=diagnosis.values if diagnosis else None,
        labels=diagnosis.names if diagnosis else None,
    )
    if len(y) < dataset.rows:
        figure.suptitle(f"Points are a sample: {len(y):,} of {dataset.rows:,} rows", fontsize="medium")
    figure.savefig(file)
