"""Reports as text, as annotations and as a page."""

import json
import re
import shutil
import subprocess
from html import unescape

import pytest

from derivations import Verdict, check
from derivations.checking import Report, Step
from derivations.reading.documents.sources import Place

RIGHT = "(a + b)^2 = a^2 + 2ab + b^2"
WRONG = "(a + b)^2 = a^2 - 2ab + b^2"
MARK = "regress: wrong on purpose"
MARKUP = '</code></math><script>document.title = "ran"</script><img src=x onerror="document.title = 1">'


def step(line, verdict, summary="", file="a.tex", **fields):
    return Step(file, line, 1, None, Verdict(verdict), summary, **fields)


def test_wrong_steps_come_first_and_unread_ones_by_cause():
    shapes = {"cause": "a shape is unknown", "remedy": "declare it"}
    steps = (
        step(1, "unread", "an integral", cause="notation"),
        step(2, "unread", "A?", **shapes),
        step(3, "proved", "by algebra", uses=(Place("a.tex", 1, 1, None),)),
        step(4, "unread", "B?", **shapes),
        step(5, "wrong", "no"),
    )
    report = Report(steps, {}, ("a.tex",))
    assert str(report).split("\n\n") == [
        "a.tex:5: wrong: no",
        "2 steps unread: a shape is unknown\na.tex:2: unread: A?\na.tex:4: unread: B?\n"
        "    remedy: declare it",
        "1 step unread: notation\na.tex:1: unread: an integral",
        "a.tex: 1 proved, 0 tested, 1 wrong, 0 assumed, 3 unread",
    ]
    assert "a.tex:3: proved: by algebra\n    uses a.tex:1" in report.to_text(every_step=True)
    assert report.to_dict()["steps"][2]["uses"] == [{"file": "a.tex", "line": 1}]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("a.tex", f"% {MARK}\n$${WRONG}$$"),
        ("a.tex", f"$${WRONG}$$ % {MARK}, to see who notices"),
        ("a.tex", f"$$\n{WRONG}\n$$ % {MARK}"),
        ("a.tex", f"\\begin{{align}}\n% {MARK}\n{WRONG}\n\\end{{align}}"),
        ("a.md", f"<!-- {MARK} -->\n\nFor $a$ and $b$, many write\n$${WRONG}$$"),
        ("a.md", f"Many write ${WRONG}$. <!-- {MARK} -->"),
    ],
)
def test_a_comment_excuses_one_mistake_and_no_other(file, text):
    report = check(text, file=file, strict=True)
    assert report.ok
    assert [(each["verdict"], each["deliberate"]) for each in report.to_dict()["steps"]] == [("wrong", True)]
    assert "0 wrong, 0 assumed, 0 unread, 1 wrong on purpose" in str(report)
    assert "::" not in report.to_github()
    other = "$$(c - d)^2 = c^2 + 2cd + d^2$$"
    assert len(check(f"{other}\n{text}\n{other.replace('c', 'e')}", file=file).wrong) == 2


def test_a_mark_with_no_mistake_is_reported():
    report = check(f"% {MARK}\n$${RIGHT}$$", file="a.tex")
    assert (report.ok, report.is_complete) == (True, False)
    assert "a.tex:1: note: this comment marks a mistake" in str(report)
    assert not check(f"% {MARK}\nWords.\n\n$${WRONG}$$", file="a.tex").ok


def test_a_macro_from_elsewhere_is_told_from_notation_that_is_not_read():
    mine, standard = check(r"$$2a = a + \mine{a}$$ $$2b = b + \oint b$$").steps
    assert (mine.cause, "--macros" in mine.remedy) == ("a macro is not defined", True)
    assert (standard.verdict, "--macros" in standard.remedy) == ("unread", False)


def test_mathematics_that_gave_no_step_is_counted():
    report = check(f"Take $x$.\n$${RIGHT}$$\n$$\\int f$$", file="a.md")
    assert report.to_dict()["passed_over"] == [{"file": "a.md", "line": 3, "formula": r"\int f"}]
    assert str(report).endswith("1 formula passed over")


def test_annotations_keep_a_users_text_as_text():
    hostile = step(2, "wrong", "50%0A\r\n::error::x", file="a,b:c%\n.tex")
    report = Report((step(1, "unread", "what?", remedy="say"), hostile), {})
    assert report.to_github().splitlines()[:-1] == [
        "::error file=a%2Cb%3Ac%25%0A.tex,line=2,col=1,title=Wrong step::50%250A  ::error::x",
        "::warning file=a.tex,line=1,col=1,title=Unread step::what?%0ARemedy: say",
    ]


def test_an_annotation_names_a_notebooks_cell():
    notebook = json.dumps({"cells": [{"cell_type": "markdown", "source": f"\n$${WRONG}$$"}]})
    assert (
        check(notebook, file="a.ipynb")
        .to_github()
        .startswith("::error file=a.ipynb,title=Wrong step in cell 1%2C line 2::")
    )


def test_no_control_character_reaches_the_terminal():
    assert "\x1b" not in check("$$a + a = 2a \x1b[2J$$ \\input{\x1b[2J}", file="\x1b.tex").to_text(True)


def test_jupyter_gets_the_typeset_view():
    view = check(r"\def\sq#1{(#1)^2} $$\sq{a + b} = a^2 - 2ab + b^2$$")._repr_html_()
    assert ("<msup>" in view, "<html" in view, "\\sq</" in view) == (True, False, False)


MEASURE = """<script>
const box = element => element.getBoundingClientRect();
document.body.dataset.measured = JSON.stringify({
  title: document.title,
  foreign: document.querySelectorAll("img, a, [onerror], [onclick], [href], [src]").length,
  scripts: document.scripts.length,
  overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
  rows: [...document.querySelectorAll(".row")].map(row => ({
    verdict: row.firstChild.textContent,
    text: row.textContent,
    beside: box(row.firstChild).right <= box(row.children[1]).left,
    stacked: [...row.querySelectorAll("mfrac")].map(f => box(f.children[0]).bottom <= box(f.children[1]).top),
  })),
});
</script>"""


def test_the_page_in_a_browser(tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        pytest.skip("needs Chromium")
    formulas = [
        rf"\text{{{MARKUP}}} = x",
        rf"\operatorname{{{MARKUP}}}",
        r'\color{" onclick="x}{x} \href{https://example.com}{x} \<img',
        "x" + " + x" * 300,
    ]
    steps = (
        *check(rf"$$\frac{{a}}{{2}} + \frac{{a}}{{2}} = a$$ $${WRONG}$$").steps,
        *(step(3, "unread", MARKUP, MARKUP, formula=each, cause=MARKUP, remedy=MARKUP) for each in formulas),
    )
    page = Report(steps, {MARKUP: [MARKUP]}, (MARKUP,)).to_html()
    # Without its policy the page would run any script that got in, as it runs the one that measures it.
    page, policies = re.subn("<meta http-equiv.*default-src 'none'.*", "", page)
    (tmp_path / "page.html").write_text(page + MEASURE, encoding="utf-8")
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--window-size=1000,800"]
    flags += [
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={tmp_path / 'profile'}",
        "--dump-dom",
    ]
    dom = subprocess.run(
        [browser, *flags, (tmp_path / "page.html").as_uri()], capture_output=True, timeout=120
    )
    seen = json.loads(unescape(re.search('data-measured="([^"]*)"', dom.stdout.decode())[1]))
    assert (policies, seen["foreign"], seen["scripts"], seen["overflow"]) == (1, 0, 1, 0)
    assert seen["title"] == f"regress check: {MARKUP}"
    assert [row["verdict"] for row in seen["rows"]] == ["wrong", *["unread"] * 4, "proved"]
    assert all(row["beside"] for row in seen["rows"])
    assert MARKUP in seen["rows"][1]["text"]
    assert seen["rows"][-1]["stacked"] == [True, True]
