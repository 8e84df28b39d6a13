"""Our own derivations read back, and slips planted in them are caught."""

import json
from pathlib import Path
from random import Random

import pytest

from derivations import STANDARD, DerivationError, derive, handout, prove, simplify, standard
from derivations.algebra.deciding import judge
from derivations.checking import check
from tests.test_derivations.test_checking.mutations import catch_rate

NOTATIONS = {
    "latex": {},
    "markdown": {"names": {"theta": "beta", "n": "N"}, "bold": True, "transpose": "prime", "language": "zh"},
}


@pytest.mark.parametrize("form", NOTATIONS)
@pytest.mark.parametrize("name", STANDARD)
def test_a_standard_derivation_reads_back(name, form):
    report = check(getattr(standard(name, **NOTATIONS[form]), f"to_{form}")())
    assert report.is_complete, str(report)
    assert {step.verdict for step in report.steps} <= {"proved", "assumed"}, report.to_text(every_step=True)


def _cases(*files):
    return [case for file in files for case in json.loads((Path(__file__).parents[1] / file).read_text())]


def _keywords(case):
    names = "shapes", "positive", "symmetric", "spd", "diagonal", "random", "given", "subject_to", "maximize"
    return {name: case[name] for name in names if name in case}


def _open_steps(result):
    return [step for step in check(result.to_latex()).steps if step.verdict in ("wrong", "unread")]


@pytest.mark.parametrize("case", _cases("objectives.json", "problems.json"), ids=lambda case: case["name"])
def test_a_typed_derivation_reads_back(case):
    assert not _open_steps(derive(case["objective"], case["wrt"], **_keywords(case)))


@pytest.mark.parametrize("case", _cases("test_proving/claims.json"), ids=lambda case: case["name"])
def test_a_proof_reads_back(case):
    assert not _open_steps(prove(case["claim"], **_keywords(case)))


@pytest.mark.parametrize("case", _cases("test_proving/simplify.json"), ids=lambda case: case["name"])
def test_a_simplification_reads_back(case):
    assert not _open_steps(simplify(case["expression"], **_keywords(case)))


def test_planted_slips_are_flagged_at_their_line():
    derivations = [standard(name) for name in ("mse-gradient", "normal-equation", "mle", "weighted", "ridge")]
    rate, missed = catch_rate(check, derivations, lambda one: one.to_latex(), 60, Random(0))
    assert rate >= 0.98, missed


@pytest.mark.parametrize(
    ("name", "right", "slip"),
    [
        ("lasso", r"^{2} + \gamma \bigl(\lvert t \rvert + t", r"^{2} - \gamma \bigl(\lvert t \rvert + t"),
        ("ridge-intercept", r"(b - (\bar{y} - \bar{x}", r"(b - (\bar{y} + \bar{x}"),
        ("bayes", r"S_{n} &= S_{0} - S_{0}", r"S_{n} &= 2 S_{0} - 2 S_{0}"),
        ("bayes", r"-\frac{1}{2} (\theta - m_{n})", r"-\frac{1}{3} (\theta - m_{n})"),
        ("hat-matrix", "&= H_{ii}", "&= 2 H_{ii}"),
        ("sgd", r"y_{i}) x_{i} \tag*{\footnotesize chain", r"y_{i}) x_{i}^{\top} \tag*{\footnotesize chain"),
        ("mse-gradient", r"x_{i} \tag*{\footnotesize stack", r"x_{i}^{\top} \tag*{\footnotesize stack"),
    ],
)
def test_an_edited_handout_is_held_to_its_marks_and_conventions(name, right, slip):
    text = standard(name).to_latex()
    line = text[: text.index(right)].count("\n") + 1
    assert [step.line for step in check(text.replace(right, slip, 1)).wrong] == [line]


def test_a_gradient_may_be_a_row_unless_the_text_says_otherwise():
    step = r"Let $a, x \in \mathbb{R}^d$. $$\nabla_x (a^\top x) = a^\top$$"
    assert check(step).is_complete
    assert not check(f"We use the denominator layout. {step}").ok
    assert check(f"Some use the denominator layout, and we the numerator layout. {step}").is_complete


@pytest.mark.parametrize(
    ("latex", "plain", "wrt"),
    [
        (r"J(\theta) = \frac{1}{2n}\lVert X\theta - y\rVert_2^2", "norm2(X*theta - y)^2/(2*n)", "theta"),
        (r"\sum_{i=1}^n (y_i - x_i^\top w)^2 + \lambda w^Tw", "norm2(y - X*w)^2 + lambda*w'*w", "w"),
        (r"\|Y - XB\|_F^2", "normF(Y - X*B)^2", "B"),
    ],
)
def test_an_objective_in_latex_is_the_plain_one(latex, plain, wrt):
    first, second = derive(f"${latex}$", wrt=wrt).formulas, derive(plain, wrt=wrt).formulas
    assert judge(first.gradient, second.gradient).verdict == "proved"


def test_a_count_is_not_taken_for_the_order_of_a_matrix():
    objective = r"$\frac n2\log\det\Sigma + \frac12\mathrm{tr}(\Sigma^{-1}S)$"
    assert derive(objective, wrt="Sigma", spd=["Sigma", "S"]).formulas.variable.shape == ("d", "d")


def test_an_objective_that_cannot_be_read_is_pointed_at():
    with pytest.raises(DerivationError, match=r"cannot read \\foo here .*\n.*\n {9}\^"):
        derive(r"$x + \foo$", wrt="x")


@pytest.mark.parametrize(
    "names",
    [("simple", "normal-equation", "leave-one-out", "softmax"), ("bayes", "gls")],
)
def test_chapters_that_reuse_letters_read_back(names):
    assert not _open_steps(handout([standard(name) for name in names]))


def test_a_prior_ends_where_its_parameter_is_called_fixed():
    steps = check(handout([standard("bayes"), standard("bias-variance")]).to_latex()).steps
    biases = [
        step.verdict for step in steps if step.formula.startswith(r"\mathbb{E}[\hat{\theta}_{\lambda}]")
    ]
    assert set(biases) == {"proved"}


def test_a_step_is_quoted_without_the_reason_of_the_row_before():
    rows = r"\begin{align*} 2(a + b) &= a + b + a + b \tag*{twice} \\ &= 2a + 2b \label{sum} \end{align*}"
    assert [step.formula for step in check(rows).steps][1] == "a + b + a + b = 2a + 2b"


def test_words_that_announce_an_expansion_make_a_claim():
    assert not check("We expand $$(a+b)^2=a^2+b^2$$").ok
