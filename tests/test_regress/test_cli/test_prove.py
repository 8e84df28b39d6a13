import json

import numpy as np
import pytest
from click.testing import CliRunner

from regress.cli import main

HAT = "--given", "H = X*inv(X'*X)*X'"
QUADRATIC = "simplify", "E(e'*A*e)", "--given", "e ~ N(mu, S)", "--spd", "S"


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize(
    ("arguments", "verdict", "status"),
    [
        (["tr(I - H) = n - d", *HAT], "proved", 0),
        (["tr(I - H) = n", *HAT], "wrong", 1),
        (["-x'*x <= 0"], "proved", 0),
        ([r"$H^2 = H$", *HAT, "--shape", "X=n, p + q"], "proved", 0),
        (["D*F = F*D", "--diagonal", "D,F", "--positive", "D"], "proved", 0),
        (["E(A*u) = A*m", "--given", "E(u) = m", "--random", "u"], "proved", 0),
    ],
)
def test_the_status_follows_the_verdict(arguments, verdict, status):
    result = run("prove", *arguments, "--json")
    found = json.loads(result.stdout)
    assert (found["verdict"], result.exit_code) == (verdict, status)
    assert (found["counterexample"] is not None) == (verdict == "wrong")
    assert run("prove", *arguments).exit_code == status


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["prove", "a = b", "b = c"], "one formula"),
        (["prove", "a = a", "--gven", "b = c"], "--gven"),
        (["prove", "E(u) = 0"], "--random"),
        (["prove", "a = a", "--shape", "a"], "X=n,d"),
        (["prove", "a = a", "--format", "python"], "no code"),
        (["prove", "a = a", "--format", "latex", "--json"], "--out"),
        (["prove", "c = 3", "--given", "c = 1", "--given", "c = 2"], "contradict"),
        (["simplify", "a = b"], "alone"),
        (["simplify", "E(u)", "--random", "u", "--format", "python"], "no code"),
    ],
)
def test_bad_input_names_its_cause(arguments, says):
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert says in result.stderr


def test_a_counterexample_can_be_computed_with():
    case = json.loads(run("prove", "A*B = B*A", "--json").stdout)["counterexample"]
    A, B = (np.array(case["values"][name]) for name in "AB")
    assert (A @ B).tolist() == case["left"] != case["right"] == (B @ A).tolist()


def test_formats_and_notation(tmp_path):
    latex = run("prove", "H' = H", *HAT, "--format", "latex", "--transpose", "T", "--names", "H=P").stdout
    assert latex.startswith(r"\documentclass") and "P^{T}" in latex
    assert "proved" in run("prove", "H' = H", *HAT, "--out", tmp_path).stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["proof.html", "proof.md", "proof.tex"]


def test_a_simplification_gives_its_result_and_its_code(tmp_path):
    found = json.loads(run(*QUADRATIC, "--json", "--out", tmp_path).stdout)
    assert "Trace" in found["result"] and found["steps"]
    code = {}
    exec((tmp_path / "simplification.py").read_text(encoding="utf-8"), code)
    assert code["value"](A=np.eye(2), S=2 * np.eye(2), mu=[1, 2]) == pytest.approx(9)
    assert run("simplify", "E(u)", "--random", "u", "--out", tmp_path / "open").exit_code == 0
