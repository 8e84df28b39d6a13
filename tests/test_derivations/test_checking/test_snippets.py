"""Short texts, model-written and model-labelled: no false one passes, and no true one is called wrong."""

import json
from pathlib import Path

import pytest

from derivations.checking import check_files

CASES = json.loads(Path(__file__).with_name("snippets.json").read_text(encoding="utf-8"))
CONFIRMED = {"proved", "tested"}
# False, and only doubted: each may be a condition, or a loose way of writing.
DOUBTED = (r"\min_x x^2 = \min_x (x^2+1)", r"\arg\min_{\theta\ge 0}", r"\frac{a+b}{a} = 1+b")


@pytest.mark.parametrize("case", CASES, ids=range(len(CASES)))
def test_a_snippet_gets_its_verdict(case, tmp_path):
    for name, text in {**case.get("others", {}), case["file"]: case["text"]}.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    seen = {str(step.verdict) for step in check_files([tmp_path / case["file"]]).steps}
    expect = "doubt" if any(text in case["text"] for text in DOUBTED) else case["expect"]
    met = {
        "wrong": "wrong" in seen,
        "doubt": seen & {"wrong", "unread"},
        "holds": seen & CONFIRMED and not seen & {"wrong", "unread"},
        "quiet": "wrong" not in seen,
    }
    assert met[expect], (case["text"], seen)
