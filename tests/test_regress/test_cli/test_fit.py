import csv
import json
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import regress
from regress.cli import fit_progress, main
from regress.cli.fit import METHODS
from regress.cli.fit_flags import FLAGS
from regress.tables import sources, table

random = np.random.default_rng(0)
X = random.standard_normal((60, 2))
y = 3 + X @ [2, -1] + 0.3 * random.standard_normal(60)
w = random.uniform(0.5, 2, 60)
HOUSES = "area,city,price\n1,A,12\n2,B,19\n3,A,16\n4,B,23\n5,A,20\n"  # 10 + 2·area + 5 in B


def fit(*arguments, status=0):
    result = CliRunner().invoke(main, ["fit", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def answer(*arguments):
    return json.loads(fit(*arguments, "--json").stdout)


def parameters(result):
    return [result["intercept"], *result["coef"].values()]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "w": w, "y": y})
    frame.write_csv("data.csv")
    frame.write_parquet("data.parquet")
    (tmp_path / "houses.csv").write_text(HOUSES)
    return tmp_path


def test_the_books_numbers(shared):
    ex0, ex1, abalone = (shared / "data" / "mlia" / f"{name}.txt" for name in ("ex0", "ex1", "abalone"))
    result = answer(ex0)
    assert parameters(result) == pytest.approx([3.00774324, 1.69532264], abs=5e-9)
    assert result["correlation"] == pytest.approx(0.98647356, abs=5e-9)
    assert parameters(answer(ex0, "--no-intercept")) == pytest.approx([0, *parameters(result)], rel=1e-14)
    for bandwidth, expected in ((1, 3.12204471), (0.001, 3.20175729)):
        local = answer(ex0, "--method", "lwlr", "--bandwidth", bandwidth, "--predict", ex0)
        assert local["predictions"][0] == pytest.approx(expected, abs=5e-9)
    assert [answer(path)["rows"] for path in (ex0, ex1, abalone)] == [200, 200, 4177]


CALLS = {
    "--degree 2 --factorization qr": lambda **k: regress.ols(X, y, degree=2, method="qr", **k),
    "--no-intercept": lambda **k: regress.ols(X, y, intercept=False, **k),
    "--method ridge --alpha 7 --standardize": lambda **k: regress.ridge(X, y, 7, standardize=True, **k),
    "--method ridge": lambda **k: regress.ridge_cv(X, y, **k),
    "--method ridge_cv --alphas 1,10": lambda **k: regress.ridge_cv(X, y, alphas=[1, 10], **k),
    "--method lasso --alpha 0.5": lambda **k: regress.lasso(X, y, 0.5, **k),
    "--method lasso --budget 1": lambda **k: regress.lasso(X, y, budget=1, **k),
    "--method lasso --folds 3": lambda **k: regress.lasso_cv(X, y, folds=3, **k),
    "--method elastic-net --alpha 0.3": lambda **k: regress.elastic_net(X, y, 0.3, **k),
    "--method elastic-net --alpha 0.3 --l1-ratio 0.2": lambda **k: regress.elastic_net(X, y, 0.3, 0.2, **k),
    "--method elastic-net --l1-ratio 0.2,1 --folds 3": lambda **k: regress.elastic_net_cv(
        X, y, None, [0.2, 1], folds=3, **k
    ),
    "--method stagewise --step 0.1 --iterations 9": lambda **k: regress.stagewise(X, y, 0.1, 9, **k)[-1],
    "--method gradient_descent": lambda **k: regress.gradient_descent(X, y, **k),
    "--method sgd --epochs 2 --seed 3": lambda **k: regress.gradient_descent(X, y, 1, epochs=2, seed=3, **k),
    "--method newton": lambda **k: regress.newton(X, y, **k),
    "--method lbfgs": lambda **k: regress.lbfgs(X, y, **k),
}


@pytest.mark.filterwarnings("ignore::regress.ConvergenceWarning")
@pytest.mark.parametrize("source", ["data.csv", "data.csv --stream", "data.parquet --stream"])
@pytest.mark.parametrize("flags", CALLS)
def test_flags_reach_the_solver(flags, source, monkeypatch):
    monkeypatch.setattr(table, "PIECE_BYTES", 700)
    result, expected = answer(*source.split(), "--weights", "w", *flags.split()), CALLS[flags](weights=w)
    assert parameters(result) == pytest.approx([expected.intercept, *expected.coef], rel=1e-11)
    assert result["rows"] == 60


def test_every_method_has_its_flags():
    assert tuple(FLAGS) == METHODS


def test_a_bandwidth_is_chosen_when_none_is_given():
    result = answer("data.csv", "--exclude", "w", "--method", "lwlr", "--predict", "data.parquet")
    assert result["predictions"] == pytest.approx(regress.lwlr(X, y, X), rel=1e-12)


def test_the_report_says_what_was_read_and_left_out(folder):
    (folder / "d.csv").write_text(
        "Sales\n;one;k;x;y\n0;1;a;1,5;2\n1;1;b;;3\n2;1;b;2;5\n3;1;a;4;4\n4;1;a;5;7\n"
    )
    text = fit("d.csv").stdout
    for phrase in (
        "5 rows, 5 columns (semicolon-separated, utf-8, decimal commas)",
        "skipped line 1, above the data: 'Sales'",
        "dropped 1 row with missing values (1 in 'x'): line 4",
        "left out 'column1': row labels",
        "'one' is all ones",
        "'k' holds categories: 1 indicator against 'a'",
        "relative error at most",
    ):
        assert phrase in text


def test_warnings_go_to_standard_error_and_name_the_columns(folder):
    (folder / "d.csv").write_text("left,right,y\n1,2,1\n2,4,3\n3,6,2\n5,10,7\n")
    result = fit("d.csv", "--json")
    assert "'left'" in result.stderr
    assert "'right'" in json.loads(result.stdout)["warnings"][0]


def test_predictions_match_by_name_and_keep_every_row(folder):
    (folder / "new.csv").write_text("id;CITY; Area\n007;B;1,5\n008;A;\n009;A;10\n")
    assert answer("houses.csv", "--predict", "new.csv")["predictions"] == pytest.approx([18, None, 30])
    assert "no prediction for 1 row" in fit("houses.csv", "--predict", "new.csv", "--out", "p.csv").stdout
    written = (folder / "p.csv").read_text()
    assert written == "id,CITY,Area,predicted_price\n007,B,1.5,18.0\n008,A,,\n009,A,10,30.0\n"
    assert fit("houses.csv", "--predict", "new.csv").stdout.endswith(written)


def test_a_lone_column_with_decimal_commas_is_not_cut_in_two(folder):
    (folder / "d.csv").write_text("x;y\n1,5;3\n2;4\n3;6\n")
    (folder / "new.csv").write_text("x\n2,5\n4,25\n")
    assert answer("d.csv", "--predict", "new.csv")["predictions"] == pytest.approx([5, 8.5])


def test_a_number_keeps_its_meaning_in_the_second_file(folder):
    (folder / "d.tsv").write_text("x\ty\n1.500\t3,5\n2.000\t4\n3.000\t6\n")
    (folder / "new.tsv").write_text("id\tx\n1\t2.500\n")
    assert "--decimal" in fit("d.tsv", "--predict", "new.tsv", status=2).stderr


def test_without_headers_columns_match_by_position(folder):
    (folder / "d.txt").write_text("1 2 5\n1 3 7\n1 5 11\n")
    (folder / "new.txt").write_text("1 10\n1 20\n")
    assert answer("d.txt", "--predict", "new.txt")["predictions"] == pytest.approx([21, 41])
    (folder / "new.txt").write_text("10 21\n20 41\n")
    assert "column of ones" in fit("d.txt", "--predict", "new.txt", status=2).stderr


def test_text_stays_text_in_a_spreadsheet(folder):
    (folder / "new.csv").write_text("area,city,=note\n-1,A,=1+1\n2,B,@a\n3,B,-2+3\n")
    fit("houses.csv", "--predict", "new.csv", "--out", "p.csv")
    rows = list(csv.reader((folder / "p.csv").read_text().splitlines()))
    assert [row[2] for row in rows] == ["'=note", "'=1+1", "'@a", "'-2+3"]
    assert rows[1][0] == "-1"


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        ("area,city\n1,C\n", "line 2, column 'city': 'C' does not occur"),
        ("area,city\n1,A\n2,B\n1o,A\n", "line 4, column 'area': '1o' is not a number"),
        ("size,city\n1,A\n", "lacks 'area'"),
        ("1,A\n2,B\n", "has no header"),
    ],
)
def test_a_failed_run_leaves_no_output(folder, new, cause):
    (folder / "new.csv").write_text(new)
    (folder / "p.csv").write_text("old")
    before = set(folder.iterdir())
    result = fit("houses.csv", "--predict", "new.csv", "--out", "p.csv", "--plot", "p.png", status=2)
    assert cause in result.stderr
    assert (result.stdout, (folder / "p.csv").read_text(), set(folder.iterdir())) == ("", "old", before)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--predict data.csv --out houses.csv", "also an input"),
        ("--predict data.csv --out ./data.csv", "also an input"),
        ("--plot houses.csv", "also an input"),
        ("--plot fit.doc", ".png"),
        ("--out p.csv", "needs --predict"),
        ("--alpha 1", "--alpha is for --method ridge or lasso or elastic-net, not ols"),
        ("--method ridge --alpha -1", "alpha must be"),
        ("--method ridge --alpha 0,5", "decimals with a point"),
        ("--l1-ratio 0.5", "--l1-ratio is for --method elastic-net"),
        ("--method elastic-net --l1-ratio 2", "l1_ratio must be"),
        ("--method ridge --covariance HC3", "--covariance is for --method ols"),
        ("--method ridge --predict houses.csv --interval prediction", "--interval is for --method ols"),
        ("--interval prediction", "needs --predict"),
        ("--level 95", "--level"),
        ("--degree 0", "degree must be a whole number from 1"),
        ("--method stagewise --iterations 200000000", "take larger steps"),
        ("--method lasso --folds 1000000000", "folds must be a whole number from 2 to"),
        ("--method ols,ridge --folds 1000000000", "folds must be a whole number from 2 to"),
        ("--method forest", "is not one of"),
        ("--target cost", "no column 'cost'; its columns are 'area', 'city', 'price'"),
        ("--features area,price", "--target"),
        ("--target area --features area", "is the target"),
        ("--weights price", "--target"),
        ("--encoding klingon", "not a known text encoding"),
        ("--method lwlr --scheduler somewhere", "--scheduler is for"),
    ],
)
def test_bad_usage(folder, flags, cause):
    assert cause in fit("houses.csv", *flags.split(), status=2).stderr
    assert (folder / "houses.csv").read_text() == HOUSES


def test_a_large_file_is_streamed_unasked(monkeypatch):
    monkeypatch.setattr(table, "IN_MEMORY_BYTES", 1000)
    assert answer("data.parquet")["read"]["streamed"]
    assert not answer("houses.csv")["read"]["streamed"]


def test_indicators_that_outgrow_memory_are_made_a_block_at_a_time(folder, monkeypatch):
    pl.DataFrame({"k": [f"k{i % 20}" for i in range(60)], "y": y.round(2)}).write_csv("d.csv")
    whole = answer("d.csv", "--predict", "d.csv")
    monkeypatch.setattr(table, "IN_MEMORY_BYTES", 1000)
    monkeypatch.setattr(table, "PIECE_BYTES", 1000)
    monkeypatch.delattr(sources, "as_arrays")
    result = answer("d.csv", "--predict", "d.csv")
    assert not result["read"]["streamed"]
    assert result["predictions"] == pytest.approx(whole["predictions"], rel=1e-13)


def test_plot(folder):
    fit("houses.csv", "--method", "ridge", "--plot", "fit.svg")
    drawn = (folder / "fit.svg").read_text()
    assert all(title in drawn for title in ("Residuals", "Ridge path", "cross-validation"))


def test_long_work_shows_progress(monkeypatch, capsys):
    monkeypatch.setattr(fit_progress, "QUIET_SECONDS", 0.05)
    shown, deadline = "", time.monotonic() + 30
    with fit_progress.progress() as status:
        status.begin("reading")
        status.tick(1, 4)
        while "25%" not in shown and time.monotonic() < deadline:
            time.sleep(0.02)
            shown += capsys.readouterr().err
    assert "reading: pass 1, 25%" in shown


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/stdin")
def test_a_small_fit_from_a_pipe_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "regress", "fit", "/dev/stdin", "--json"]
    done = subprocess.run(command, input=HOUSES, capture_output=True, text=True, check=True)
    assert parameters(json.loads(done.stdout)) == pytest.approx([10, 2, 5])
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "polars" in loaded
    assert not loaded & {
        "matplotlib",
        "pandas",
        "pyarrow",
        "numba",
        "scipy.stats",
        "sklearn",
        "sympy",
        "dask",
    }


def test_a_cluster_gives_the_local_answer(folder, monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr(table, "PIECE_BYTES", 700)
    (folder / "typo.csv").write_text(HOUSES.replace("4,B", "4x,B"))
    settings = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=True, **settings) as cluster:
        remote = ["--scheduler", cluster.scheduler_address]
        for flags in ("data.parquet --weights w", "data.csv --method lasso --alpha 0.1", "houses.csv"):
            expected = parameters(answer(*flags.split()))
            assert parameters(answer(*flags.split(), *remote)) == pytest.approx(expected, rel=1e-14)
        assert cluster.scheduler.n_tasks > 20
        assert "line 5, column 'area': '4x'" in fit("typo.csv", *remote, status=2).stderr


def test_several_methods_are_compared_and_the_best_is_fitted():
    flags = ("data.csv", "--weights", "w", "--method", "stagewise,ols,ridge", "--alpha", 50, "--folds", 4)
    result = answer(*flags)
    expected = regress.compare(X, y, {"ols": regress.ols}, folds=4, weights=w)
    assert result["comparison"]["errors"]["ols"] == pytest.approx(expected.errors["ols"])
    assert result["method"] == result["comparison"]["best"] == "ols"
    assert result["coef"] == answer("data.csv", "--weights", "w")["coef"]
    assert "4-fold cross-validation on 60 rows" in fit(*flags, "--stream").stdout
    assert "not ols,newton" in fit("data.csv", "--method", "ols,newton", "--alpha", 1, status=2).stderr


def test_stagewise_says_when_it_was_stopped_early():
    assert "raise --iterations" in fit("data.csv", "--method", "stagewise", "--iterations", 200).stderr


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_stagewise_reaches_the_fit_in_any_units(unit):
    pl.DataFrame({"a": X[:, 0], "b": X[:, 1] * 1000, "y": y * unit}).write_csv("d.csv")
    result = answer("d.csv", "--method", "stagewise")
    assert parameters(result) == pytest.approx(parameters(answer("d.csv")), rel=2e-3)
    assert not result["warnings"]


def test_only_numbers_get_powers():
    flag, level = (X[:, 1] > 0) * 1, np.arange(60) % 3
    pl.DataFrame({"a": X[:, 0], "flag": flag, "cyl": level, "y": y}).write_csv("d.csv")
    result = answer("d.csv", "--categorical", "cyl", "--degree", 2, "--predict", "d.csv")
    terms = np.column_stack([X[:, 0], X[:, 0] ** 2, flag, level == 1, level == 2])
    assert (list(result["coef"]), result["warnings"]) == (["a", "a^2", "flag", "cyl=1", "cyl=2"], [])
    assert result["predictions"] == pytest.approx(regress.ols(terms, y).predict(terms), rel=1e-12)


def test_flags_for_reading_apply_to_both_files(folder):
    (folder / "d.csv").write_text("x,y\n1,12\n***,9\n2,14\n3,-200\n4,18\n")
    (folder / "new.csv").write_text("id,x\n" + "1,950\n" * 300 + '2,***\n3,"1,000"\n')
    result = answer("d.csv", "--missing", "***", "--missing", "-200", "--predict", "new.csv")
    assert result["predictions"][-2:] == pytest.approx([None, 2010])


@pytest.mark.parametrize(
    "flags", ["lasso", "lasso --alpha 1e-9", "ridge --alpha 1e30", "elastic-net", "lasso --budget 3"]
)
def test_the_chosen_penalty_is_on_the_drawn_path(monkeypatch, flags):
    pl.DataFrame({"a": X[:, 0] * 1e-4, "b": X[:, 1] * 1e4, "y": y}).write_csv("d.csv")
    drawn = []
    monkeypatch.setattr("regress.cli.fit_work._draw", lambda solved, *_: drawn.append(solved.path))
    result = answer("d.csv", "--method", *flags.split(), "--plot", "p.png")
    [row] = drawn[0].coefs[drawn[0].alphas == result["alpha"]]
    assert row == pytest.approx(parameters(result)[1:], rel=1e-9)
