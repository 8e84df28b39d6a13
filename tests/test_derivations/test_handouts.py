"""Handouts for papers and courses, and the code of the standard derivations' further results."""

import re
import subprocess

import numpy as np
import pytest

from derivations import DerivationError, derive, handout, standard

COURSE = "normal-equation", "hat-matrix", "sampling", "leave-one-out", "logistic", "poisson"
AWKWARD = r"50% of R_1 & {x} <b> \input{secret} $5 #2, σ² ≥ λ"


@pytest.fixture(scope="module")
def course():
    return [standard(name) for name in COURSE]


def test_notation_is_stated_once(course):
    text = handout(course, title="Week 3").to_text(400)
    assert text.startswith("Week 3\n")
    for once in "X ∈ ℝ", "Sample i has", "= (XᵀX)⁻¹Xᵀy ", "H = X(XᵀX)⁻¹Xᵀ", "= t − 1 − log(t)":
        assert text.count(once) == 1, once


def test_a_letter_with_a_new_meaning_is_declared_again():
    parts = [derive("norm2(y - X*w)^2", "w"), derive("(w - 1)^2", "w", shapes={"w": ()})]
    text = handout([*parts, parts[0]]).to_text()
    assert len(re.findall(r"w ∈ ℝ\^d", text)) == 2 and "w ∈ ℝ." in text and text.count("X ∈") == 1


def test_numbers_run_through_and_labels_differ(course):
    whole = handout([*course, course[0]], numbered=True)
    numbers = [step.number for step in whole.steps if step.number]
    labels = re.findall(r"\\label\{(.*?)\}", whole.to_latex())
    assert numbers == list(range(1, len(labels) + 1)) and len(set(labels)) == len(labels)
    assert labels[0] == "eq:normal-equation-1"
    for text in whole.to_text(), whole.to_markdown(), whole.to_html():
        assert f"({numbers[-1]})" in text


def test_verdicts_can_be_left_out():
    lasso = standard("lasso")
    for write in "to_text", "to_latex", "to_markdown", "to_html":
        marked, plain = (getattr(handout(lasso, verdicts=x), write)().split("</style>")[-1] for x in (1, 0))
        for word in "unproved", "premise", "proved for all":
            assert word in marked and word not in plain
        assert "The results hold where" in plain


def test_a_title_stays_text(course):
    whole = handout(course[:2], title=AWKWARD)
    assert "<b>" not in whole.to_html() and r"\<b\>" in whole.to_markdown()
    assert r"\input" not in whole.to_latex(standalone=True)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_latex_gives_each_label_the_number_of_the_other_formats(program, tmp_path, language):
    whole = handout([standard(x, language=language) for x in COURSE], title=AWKWARD, numbered=True)
    (tmp_path / "notes.tex").write_text(whole.to_latex(standalone=True), encoding="utf-8")
    command = [program("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", "notes.tex"]
    assert b"Overfull" not in subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    found = re.findall(r"newlabel\{(.*?)\}\{\{(\d+)\}", (tmp_path / "notes.aux").read_text(errors="replace"))
    assert found == [(step.label, str(step.number)) for step in whole.steps if step.number]


@pytest.mark.parametrize("subjects", [[], "ridge", ["ridge"]])
def test_only_derivations_make_a_handout(subjects):
    with pytest.raises(DerivationError, match="derive and standard"):
        handout(subjects)


def code(name):
    namespace = {}
    exec(standard(name).to_python(), namespace)
    return namespace


RANDOM = np.random.default_rng(0)
X, y = RANDOM.normal(size=(12, 4)), RANDOM.normal(size=12)


def fit(X, y):
    return np.linalg.lstsq(X, y, rcond=None)[0]


def test_leaving_one_out_matches_refitting():
    errors = [y[i] - X[i] @ fit(np.delete(X, i, 0), np.delete(y, i)) for i in range(len(y))]
    np.testing.assert_allclose(code("leave-one-out")["leave_one_out_errors"](X, y), errors)


def test_partialling_out_matches_the_whole_fit():
    functions = code("frisch-waugh-lovell")
    parts = [functions[f"{x}_coefficients"](X[:, :1], X[:, 1:], y) for x in ("first", "second")]
    np.testing.assert_allclose(np.concatenate(parts), fit(X, y))


def test_the_restricted_estimate_matches_a_smaller_model():
    found = code("restricted")["solve"](X=X, y=y, R=np.eye(4)[:1], r=[2.0])
    np.testing.assert_allclose(found, [2, *fit(X[:, 1:], y - 2 * X[:, 0])])


@pytest.mark.parametrize(
    ("name", "mean"), [("logistic", lambda s: 1 / (1 + np.exp(-s))), ("poisson", np.exp)]
)
def test_reweighting_finds_the_coefficients_behind_exact_means(name, mean):
    true, theta, step = np.array([0.5, -0.3, 0.2, 0.1]), np.zeros(4), code(name)["newton_step"]
    for _ in range(12):
        theta = step(X, mean(X @ true), theta)
    np.testing.assert_allclose(theta, true)


def test_the_coordinate_update_minimises_along_its_coefficient():
    functions, theta = code("elastic-net"), np.zeros(4)
    for penalty in 0.01, 10.0:
        theta[0] = functions["coordinate_update"](z=X[:, 0], r=y, lambda_=penalty, alpha=0.5)
        points = (theta + shift * np.eye(4)[0] for shift in (0, -1e-4, 1e-4))
        values = [functions["objective"](point, X, y, lambda_=penalty, alpha=0.5) for point in points]
        assert np.argmin(values) == 0 and (theta[0] == 0) == (penalty > 1)


def test_the_further_functions_lose_no_more_digits_than_the_data_must():
    """At a condition number of 1e7, forming XᵀX would leave two digits."""
    random = np.random.default_rng(0)
    U, V = (np.linalg.qr(random.normal(size=(rows, 4)))[0] for rows in (30, 4))
    values = np.logspace(0, -7, 4)
    X, theta, R = U * values @ V.T, random.normal(size=4), random.normal(size=(2, 4))
    for got, expected in [
        (code("hat-matrix")["leverages"](X), np.sum(U**2, axis=1)),
        (code("sampling")["covariance"](X, 1.0), V / values**2 @ V.T),
        (code("frisch-waugh-lovell")["first_coefficients"](X[:, :2], X[:, 2:], X @ theta), theta[:2]),
        (code("ridge-svd")["degrees_of_freedom"](X, 1e-14), np.sum(values**2 / (values**2 + 1e-14))),
        (code("restricted")["solve"](X=X, y=X @ theta, R=R, r=R @ theta), theta),
    ]:
        assert np.abs(got - expected).max() < 1e-8 * np.abs(expected).max()


def test_a_letter_is_explained_again_after_it_has_meant_something_else():
    rows, line = derive(r"$\sum_i (y_i - x_i^T w)^2$"), derive(r"$\sum_i (y_i - a x_i)^2$", "a")
    for parts, times in ([rows, rows], 1), ([rows, line, rows], 2):
        assert handout(parts).to_text(400).count("is row i of X") == times


def test_what_the_data_do_not_determine_is_refused():
    alone = np.eye(len(X))[3] + X[:, 0]  # this sample has a leverage of 1
    with pytest.raises(np.linalg.LinAlgError, match="zero to working precision"):
        code("leave-one-out")["leave_one_out_errors"](np.c_[X, alone], y)
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        code("frisch-waugh-lovell")["second_coefficients"](X[:, :3], X[:, :3] @ [[0.1], [0.3], [0.7]], y)
