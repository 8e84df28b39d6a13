"""Folders, and files that bring in others."""

import os
from pathlib import Path

import pytest

from derivations import DerivationError, check
from derivations.checking import check_files

SQUARE = r"\newcommand{\sq}[1]{(#1)^2}"
RIGHT = r"$$\sq{a + b} = a^2 + 2ab + b^2$$"
WRONG = RIGHT.replace("+ 2", "- 2")
PLAIN = "$$(a + b)^2 = a^2 - 2ab + b^2$$"


def main(body, preamble=SQUARE):
    return f"\\documentclass{{book}}{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text, encoding="utf-8")

    return write


def found(*paths, **keywords):
    return [f"{step.place} {step.verdict}" for step in check_files(paths, **keywords).steps]


@pytest.mark.parametrize(
    "command",
    [
        r"\input{parts/one}",
        r"\input{./parts/one.tex}",
        r"\input parts/one ",
        r"\include{parts/one}",
        r"\subfile{parts/one}",
        r"\import{parts/}{one}",
        r"\def\dir{parts}\input{\dir/one}",
        r"\newcommand{\load}[1]{\newpage\input{parts/#1}}\load{one}",
    ],
)
@pytest.mark.parametrize("paths", [["main.tex"], ["."], ["parts/one.tex", "main.tex"]])
def test_a_chapter_is_read_once_in_its_place(write, command, paths):
    write({"main.tex": main(f"{RIGHT}{command}\n{RIGHT}"), "parts/one.tex": f"\n{WRONG}"})
    assert found(*paths) == ["main.tex:3 proved", "parts/one.tex:2 wrong", "main.tex:4 proved"]


def test_declarations_carry_across_chapters(write):
    write(
        {
            "main.tex": main(r"\include{parts/one}\include{parts/two}"),
            "parts/one.tex": r"Let $a \in \mathbb{R}^{n \times n}$ and $b \in \mathbb{R}^{n \times n}$. "
            + PLAIN,
            "parts/two.tex": f"% !TEX root = ../main.tex\n{RIGHT}",
        }
    )
    assert found("main.tex")[-1] == "parts/two.tex:2 wrong"
    assert found("parts/two.tex") == ["parts/two.tex:2 wrong"]


@pytest.mark.parametrize("body", [r"\input{parts/one}", r"% \input{parts/one}"])
@pytest.mark.parametrize("comment", ["% !TEX root = ../main.tex", "%!TeX root=../main"])
def test_macros_come_from_the_root_file(write, body, comment):
    write({"main.tex": main(f"{WRONG}\n{body}", r"\usepackage{amsmath,mine}"), "mine.sty": SQUARE})
    write({"parts/one.tex": f"{comment}\n{RIGHT}"})
    assert found("parts/one.tex") == ["parts/one.tex:2 proved"]
    assert found(".") == ["main.tex:3 wrong", "parts/one.tex:2 proved"]


def test_a_subfile_keeps_its_macros_to_itself(write):
    inner = rf"\renewcommand{{\sq}}[1]{{#1}}{RIGHT}"
    write({"main.tex": main(rf"\subfile{{parts/one}}{RIGHT}"), "parts/two.tex": RIGHT})
    write({"parts/one.tex": main(r"\input{two}" + inner, "").replace("{book}", "[../main.tex]{subfiles}")})
    assert [step.formula[:5] for step in check_files("main.tex").steps] == ["(a + ", "a + b", "(a + "]
    assert found("parts/one.tex")[0] == "parts/two.tex:1 proved"


def test_macros_from_a_named_file(write):
    write({"style/macros.tex": r"\input{more}" + PLAIN, "style/more.tex": SQUARE, "notes/a.md": RIGHT})
    assert found("notes", macros="style/macros.tex") == ["notes/a.md:1 proved"]
    assert check(RIGHT, macros=["style/macros.tex"]).is_complete


@pytest.mark.parametrize(
    "command", ["{{< include _one.qmd >}}", "{{< include /book/_one.qmd >}}", "```{include} _one.qmd\n```"]
)
def test_markdown_includes(write, command):
    write(
        {
            "book/a.qmd": f"{{{{< include m.tex >}}}}\n\n{command}",
            "book/m.tex": SQUARE,
            "book/_one.qmd": WRONG,
        }
    )
    report = check_files(".")
    assert ([str(step.place) for step in report.wrong], report.skipped) == (["book/_one.qmd:1"], ())


@pytest.mark.parametrize("name", ["../secret", "{folder}/secret.tex", "link", "door/secret"])
def test_nothing_is_read_outside_the_folder(write, tmp_path, name):
    write({"secret.tex": PLAIN, "book/main.tex": main(rf"{RIGHT}\input{{{name.format(folder=tmp_path)}}}")})
    os.symlink(tmp_path / "secret.tex", "book/link.tex")
    os.symlink(tmp_path, "book/door")
    for path in ("book", "book/main.tex"):
        report = check_files(path)
        assert (len(report.steps), report.ok, report.is_complete) == (1, True, False)
        assert str(report.skipped[-1].place) == "book/main.tex:3"
        assert "--root" in report.skipped[-1].reason
    assert not check_files("book/main.tex", root=".").ok


def test_a_file_cannot_widen_its_own_folder(write):
    write(
        {
            "other.tex": main(""),
            "secret.tex": PLAIN,
            "book/a.tex": "% !TEX root = ../other.tex\n\\input{../secret}",
        }
    )
    report = check_files("book/a.tex")
    assert (report.steps, len(report.skipped)) == ((), 2)


def test_a_text_reads_no_file_unless_asked(write):
    write({"one.tex": PLAIN})
    assert "one was not read" in str(check(r"\input{one}", file="a.tex"))
    assert not check(r"\input{one}", file="a.tex", root=".").ok


def test_what_cannot_be_brought_in_is_named_and_the_rest_is_checked(write):
    write({"main.tex": main("\\input{gone}\n\\input{main}\n\\input{image}\n" + RIGHT), "image.tex": "\0\1\2"})
    report = check_files("main.tex")
    assert [each.place.line for each in report.skipped] == [3, 4, 5]
    assert (report.count("proved"), report.ok, report.is_complete) == (1, True, False)


def test_a_file_of_the_tex_installation_does_not_fail_a_strict_run(write):
    write({"main.tex": main(RIGHT, SQUARE + r"\input{glyphtounicode}")})
    report = check_files("main.tex", strict=True)
    assert (report.ok, len(report.skipped)) == (True, 1)


def test_inclusions_that_double_stop_at_the_limit(write):
    write({f"f{k}.tex": rf"\input{{f{k + 1}}}" * 2 for k in range(30)} | {"f30.tex": PLAIN})
    report = check_files("f0.tex")
    assert len(report.wrong) == 1
    assert "20 times" in report.skipped[0].reason


def test_a_folder_leaves_out_what_tools_made_and_names_what_is_broken(write):
    write(
        dict.fromkeys(
            [".git/a.md", "node_modules/a.md", "env/a.md", "env/pyvenv.cfg", "a.py", "z/A.MD"], PLAIN
        )
    )
    write({"broken.ipynb": "{"})
    report = check_files(".")
    assert (report.files, [each.place.file for each in report.skipped]) == (("z/A.MD",), ["broken.ipynb"])
    with pytest.raises(DerivationError, match="not a Jupyter notebook"):
        check_files("broken.ipynb")


def test_two_documents_share_no_macros_and_report_a_common_part_once(write):
    write({"a.tex": main(r"\input{part}"), "b.tex": main(r"\input{part}" + RIGHT, ""), "part.tex": PLAIN})
    assert found(".") == ["part.tex:1 wrong", "b.tex:3 unread"]


def test_no_chapter_is_lost_when_another_file_shares_one(write):
    write({"main.tex": main(r"\input{parts/a}\input{parts/b}"), "parts/z.tex": r"\input{a}"})
    write({"parts/a.tex": "% !TEX root = ../main.tex", "parts/b.tex": WRONG})
    assert found("parts") == ["parts/b.tex:1 wrong"]
