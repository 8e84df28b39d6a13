"""`regress fit` as a whole process, against a script with pandas and scikit-learn."""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq

from tests.benchmarks.harness import Limit, Race, relative_error

PEER = """
import json, sys
import pandas as pd
from sklearn.linear_model import LinearRegression

frame = pd.read_csv(sys.argv[1])
model = LinearRegression().fit(frame.iloc[:, :-1], frame.iloc[:, -1])
print(json.dumps({"coef": dict(zip(frame.columns, model.coef_.tolist()))}))
"""
PEER_WITH_TEXT = """
import json, sys
import pandas as pd
from sklearn.linear_model import LinearRegression

frame = pd.read_csv(sys.argv[1]).drop(columns="key", errors="ignore")
X = pd.get_dummies(frame.iloc[:, :-1], prefix_sep="=", drop_first=True)
print(json.dumps({"coef": dict(zip(X.columns, LinearRegression().fit(X, frame.iloc[:, -1]).coef_.tolist()))}))
"""
# A child's peak memory starts from its parent's, so the command is started from a process that is small.
PEAK = """
import resource, subprocess, sys

subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def fit_command(path):
    return [sys.executable, "-m", "regress", "fit", os.fspath(path), "--json"]


def output(command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()


def coefficients(lines):
    return list(json.loads(lines[0])["coef"].values())


def error(exact, lines):
    return relative_error(coefficients(lines), exact)


def reference(X, y, alpha=0.0):
    """Ridge coefficients refined in long double, with none of our code."""
    X, y = (np.asarray(values).astype(np.longdouble) for values in (X, y))
    X, y = X - X.mean(axis=0), y - y.mean()
    gram = X.astype(float).T @ X.astype(float) + alpha * np.eye(X.shape[1])
    coef = np.zeros(X.shape[1], np.longdouble)
    for _ in range(3):
        coef += np.linalg.solve(gram, ((y - X @ coef) @ X - alpha * coef).astype(float))
    return coef.astype(float)


def table(rows, columns, seed=0):
    """Its true coefficients are 1, 2, 3, ..."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, columns))
    y = X @ np.arange(1, columns + 1) + random.standard_normal(rows)
    return pl.DataFrame(X, schema=[f"x{j}" for j in range(columns)]).with_columns(y=y)


def sales(rows):
    """Numbers and then categories, in which order pandas puts their columns too."""
    random = np.random.default_rng(3)
    categories = {
        "channel": ["online", "phone", "store"],
        "country": ["Austria", "Brazil", "Canada", "Côte d'Ivoire", "Japan", "New Zealand"],
        "member": ["no", "yes"],
    }
    frame = table(rows, 4, seed=3).with_columns(pl.all().round(3))
    texts = {name: random.choice(levels, rows) for name, levels in categories.items()}
    return frame.drop("y").with_columns(**texts, y=frame["y"])


def races_with_text(path, rows):
    frame = sales(rows)
    X = pd.get_dummies(frame.drop("y").to_pandas(), drop_first=True)
    exact = reference(X.to_numpy(float), frame["y"])
    keyed = frame.select(pl.format("S-{}", pl.int_range(rows)).alias("key"), pl.all())
    for note, written in (("", frame), (" and a key", keyed)):
        written.write_csv(path)
        yield Race(
            f"regress fit, CSV {rows:,}×4, 3 columns of categories{note}",
            partial(output, fit_command(path)),
            {"pandas with scikit-learn": partial(output, [sys.executable, "-c", PEER_WITH_TEXT, path])},
            error=partial(error, exact),
            good_enough=1e-14,
            repeats=3,
        )


def peak_gigabytes(path, columns):
    lines = output([sys.executable, "-c", PEAK, *fit_command(path)])
    assert error(np.arange(1, columns + 1), lines) < 0.01
    return int(lines[-1]) / 1e9


def cases(smoke):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        large = 2000 if smoke else 1_000_000
        shapes = [(100, 20, 6, 1)]
        shapes += [
            (rows, d, decimals, 3)
            for rows, d in ((large, 20), (large * 4 // 5, 22))
            for decimals in (6, None)
        ]
        for rows, columns, decimals, target in shapes:
            table(rows, columns).write_csv(path, float_precision=decimals)
            written = pl.read_csv(path)
            yield Race(
                f"regress fit, CSV {rows:,}×{columns}, {decimals or 'all'} decimals",
                partial(output, fit_command(path)),
                {"pandas with scikit-learn": partial(output, [sys.executable, "-c", PEER, path])},
                target,
                error=partial(error, reference(written[:, :-1], written[:, -1])),
                good_enough=1e-14,
                repeats=3,
            )
        yield from races_with_text(path, large)
        path.unlink()

        path, rows = Path(folder, "table.parquet"), 2000 if smoke else 1_000_000
        with pq.ParquetWriter(path, table(1, 50).to_arrow().schema, use_dictionary=False) as writer:
            for seed in range(10):
                writer.write_table(table(rows, 50, seed).to_arrow())
        name = f"regress fit, peak memory for {path.stat().st_size / 1e9:.2g} GB of Parquet"
        yield Limit(name, partial(peak_gigabytes, path, 50), 1, " GB")
