"""Theorems of regression, their false twins, and claims that fail only at an edge."""

import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import flint
import numpy as np
import pytest

from derivations import prove, simplify
from tests.test_derivations.test_proving.cases import CLAIMS, EDGES, EXPRESSIONS, THEOREMS, keywords


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case["name"])


@each(CLAIMS + THEOREMS)
def test_theorems_are_proved_step_by_step(case):
    proof = prove(case["claim"], **keywords(case))
    assert proof.verdict == "proved"
    (theorem,) = proof.theorems
    assert proof.steps and all(step.theorem.conclusion == step.claim for step in proof.steps)
    assert {given for step in proof.steps for given in step.theorem.givens} <= set(theorem.hypotheses)


@each(CLAIMS)
def test_false_twins_have_small_counterexamples(case):
    proof = prove(case["slip"], **keywords(case))
    assert proof.verdict == "wrong"
    assert max(proof.counterexample.sizes.values(), default=1) <= 5


@each(EDGES)
def test_edges(case):
    if case["verdict"] == "refused":
        with pytest.raises(ValueError, match="contradict"):
            prove(case["claim"], **keywords(case))
    else:
        assert prove(case["claim"], **keywords(case)).verdict in case["verdict"].split("/")


@each(EXPRESSIONS)
def test_simplified_expressions_match_numpy(case):
    rng, sizes = np.random.default_rng(0), {"n": 7, "d": 4, "k": 3, "q": 2}
    values = {}
    for name in case["free"]:
        value = rng.normal(size=[sizes[dim] for dim in case["shapes"][name]])
        value = value @ value.T + np.eye(len(value)) if name in case.get("spd", ()) else value
        value = value + value.T if name in case.get("symmetric", ()) else value
        values[name.replace("lambda", "lambda_")] = abs(value) if name in case.get("positive", ()) else value
    result, namespace = simplify(case["expression"], **keywords(case)), {}
    exec(result.to_python(), namespace)
    code = namespace["value"].__code__
    got = namespace["value"](*((values | sizes)[name] for name in code.co_varnames[: code.co_argcount]))
    assert np.allclose(got, eval(case["numpy"], {"np": np} | values | sizes))
    assert {symbol.name for symbol in result.result.free_symbols} <= {*case["free"], *sizes}


def test_a_proof_is_a_short_chain_that_cites_its_givens():
    proof = prove("Cov(b) = sigma^2*inv(X'*X)", ["b = inv(X'*X)*X'*y", "Cov(y) = sigma^2*I"], random=["y"])
    assert [(step.text.split(" = ")[1], step.reason) for step in proof.steps] == [
        ("Cov((XᵀX)⁻¹Xᵀy)", "by (1)"),
        ("(XᵀX)⁻¹Xᵀ Cov(y)X(XᵀX)⁻¹", "take fixed factors out of the moments"),
        ("σ²(XᵀX)⁻¹XᵀX(XᵀX)⁻¹", "by (2)"),
        ("σ²(XᵀX)⁻¹", "cancel the inverse"),
    ]
    assert proof.assumptions == ["X'X is invertible", "the moments are finite"]


def test_a_brief_proof_has_one_line_for_a_chain():
    (step,) = prove("tr(I - H) = n - d", ["H = X*inv(X'*X)*X'"], detail="brief").steps
    assert step.text == "tr(I − H) = n − d" and step.reason.endswith("by (1)")


def test_a_counterexample_has_the_sizes_that_were_given_in_digits():
    case = prove("X*inv(X'*X)*X' = I", shapes={"X": (40, 3)}).counterexample
    X = case.values["X"]
    assert X.shape == (40, 3) and np.allclose(X @ np.linalg.pinv(X), case.left)


def test_a_counterexample_gives_a_distribution():
    case = prove("E(x^3) = 0", ["E(x) = 0"], shapes={"x": ()}, random=["x"]).counterexample
    x = np.array([outcome["x"] for outcome in case.outcomes])
    assert abs(x.mean()) < 1e-12 and abs((x**3).mean()) > 1e-3


def test_a_chain_is_as_good_as_its_weakest_link():
    assert prove("0 <= x'*x = norm2(x)^2").verdict == "proved"
    assert prove("0 <= x'*x = norm2(x)").verdict == "wrong"


def test_chinese_leaves_no_english():
    cases = [(case[key], case) for case in CLAIMS[::3] for key in ("claim", "slip")]
    text = "".join(prove(claim, **keywords(case), language="zh").to_text() for claim, case in cases)
    assert set(re.findall(r"[A-Za-z]{5,}", text)) <= {"Penrose", "Sylvester", "Kronecker"}


def test_a_proof_pickles():
    proof = prove("psd(X'*X)")
    assert pickle.loads(pickle.dumps(proof)).to_text() == proof.to_text()


def test_threads_leave_the_precision_of_flint_alone():
    before = flint.ctx.prec
    claims = [
        f"exp(x + {k}) = exp(x)*exp({k}{'.000000000000000000000000000001' * (k % 2)})" for k in range(12)
    ]
    with ThreadPoolExecutor(4) as pool:
        verdicts = list(pool.map(lambda claim: prove(claim, shapes={"x": ()}).verdict, claims))
    assert verdicts == ["proved", "wrong"] * 6 and flint.ctx.prec == before
