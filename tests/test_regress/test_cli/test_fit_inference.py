"""`regress fit` gives the tests, diagnostics and intervals of statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from regress.tables import table
from tests.test_regress.test_cli.test_fit import answer, fit

FRAME = sm.datasets.stackloss.load_pandas().data.iloc[:, ::-1].rename(index="run{}".format)
MODEL = sm.OLS(FRAME["STACKLOSS"], sm.add_constant(FRAME.iloc[:, :-1]))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The rows stand on lines 3 to 23, below one that is dropped."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(table, "PIECE_BYTES", 200)
    pd.concat([FRAME[:1].rename(index=str.upper) * np.nan, FRAME]).to_csv("d.csv")
    return tmp_path


@pytest.mark.parametrize("kind", ["classical", "HC0", "hc3"])
def test_standard_errors_and_the_f_test(kind):
    expected = MODEL.fit(cov_type="nonrobust" if kind == "classical" else kind.upper(), use_t=True)
    result = answer("d.csv", "--covariance", kind, "--level", 0.9)
    np.testing.assert_allclose(result["covariance"], expected.cov_params(), rtol=1e-9)
    np.testing.assert_allclose(list(result["ci_lower"].values()), expected.conf_int(0.1)[0][1:], rtol=1e-9)
    np.testing.assert_allclose([result["f"], result["f_p"]], [expected.fvalue, expected.f_pvalue], rtol=1e-9)


@pytest.mark.parametrize("reading", ["--stream", "--no-stream"])
def test_diagnostics_name_each_rows_line(reading):
    result, expected = answer("d.csv", "--diagnostics", reading)["diagnostics"], MODEL.fit().get_influence()
    assert result["lines"] == list(range(3, 24))
    np.testing.assert_allclose(result["studentized"], expected.resid_studentized_external, rtol=1e-9)
    worst = result["worst"][0]
    assert (worst["line"], worst["label"]) == (23, "run20")
    assert worst["cooks_distance"] == pytest.approx(expected.cooks_distance[0].max(), rel=1e-9)


def test_the_report_and_the_plot_name_the_worst_row(folder):
    text = fit("d.csv", "--plot", "d.svg").stdout
    assert all(phrase in text for phrase in ("p of F", "line 23 (run20)", "variance inflation"))
    assert (folder / "d.svg").read_text(encoding="utf-8").count("line 23 (run20)") == 2
    assert "diagnostics" not in answer("d.csv", "--no-diagnostics")


@pytest.mark.parametrize(("interval", "prefix"), [("prediction", "obs"), ("confidence", "mean")])
def test_intervals(interval, prefix):
    expected = MODEL.fit().get_prediction().summary_frame(0.2)[[f"{prefix}_ci_lower", f"{prefix}_ci_upper"]]
    flags = "d.csv", "--predict", "d.csv", "--interval", interval, "--level", 0.8
    fit(*flags, "--out", "p.csv")
    written = pd.read_csv("p.csv")[["predicted_STACKLOSS_lower", "predicted_STACKLOSS_upper"]]
    np.testing.assert_allclose(written, [[np.nan] * 2, *expected.to_numpy()], rtol=1e-9)
    assert answer(*flags)["predictions_upper"] == pytest.approx([None, *expected.iloc[:, 1]])


@pytest.mark.parametrize(
    "rows",
    ["1,2\n2,4\n3,6\n4,8\n", "1,2\n2,5\n", "1,2\n2,5\n3,6\n", "1,7\n2,7\n4,7\n5,7\n", "1,2\n1,3\n1,5\n2,9\n"],
)
def test_a_fit_with_little_to_diagnose(folder, rows):
    (folder / "e.csv").write_text("x,y\n" + rows)
    assert answer("e.csv", "--plot", "e.svg")["warnings"] == []
