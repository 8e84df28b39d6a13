import inspect
import json
from unittest import mock

import click
import pytest
from click.testing import CliRunner

from derivations.checking import Report, check, check_files, documents
from regress.cli import main
from regress.cli.check import command

RIGHT = "所以\n$$(a + b)^2 = a^2 + 2ab + b^2$$\n"
WRONG = RIGHT.replace("+ 2ab", "- 2ab")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(files, *flags, encoding="utf-8"):
        for name, text in files.items():
            (tmp_path / name).write_bytes(text.encode(encoding))
        return CliRunner().invoke(main, ["check", next(iter(files)), *flags])

    return run


@pytest.mark.parametrize(
    ("text", "status", "strict_status"),
    [(RIGHT, 0, 0), (WRONG, 1, 1), (r"$2a = \strange$", 0, 1), ("no mathematics", 0, 1)],
)
def test_exit_status(run, text, status, strict_status):
    assert run({"a.md": text}).exit_code == status
    assert run({"a.md": text}, "--strict").exit_code == strict_status


def test_a_file_that_was_not_understood_does_not_look_like_a_pass(run):
    output = run({"a.md": r"$2a = \strange$"}).stdout
    assert r"a.md:1: unread: cannot read \strange here" in output
    assert "1 unread; nothing was checked" in output


def test_json_gives_the_place_in_a_notebook(run):
    cells = [
        {"cell_type": "code", "source": [WRONG]},
        {"cell_type": "markdown", "source": WRONG.splitlines(True)},
    ]
    (step,) = json.loads(run({"a.ipynb": json.dumps({"cells": cells})}, "--json").stdout)["steps"]
    assert step.pop("message").startswith("this step changes the value")
    assert step == {"file": "a.ipynb", "cell": 2, "line": 2, "column": 15, "verdict": "wrong", "uses": []}


def test_shape_flag(run):
    assert run({"a.md": RIGHT}, "--shape", "a=n,n", "--shape", "b=n,n").exit_code == 1
    assert run({"a.md": RIGHT}, "--shape", "a").exit_code == 2
    assert run({"a.md": RIGHT}, "--shape", "a=n,n,n").exit_code == 2


def test_macros_come_from_input_files(run):
    files = {"a.tex": r"\input{macros} $\sq{a} = a a$", "macros.tex": r"\newcommand{\sq}[1]{#1^2}"}
    assert "1 proved" in run(files).stdout


def test_files_as_they_are_saved(run):
    clean = run({"a.md": WRONG}).stdout
    assert run({"a.md": "\ufeff" + WRONG.replace("\n", "\r\n")}).stdout == clean
    assert run({"a.md": WRONG}, "--encoding", "gbk", encoding="gbk").stdout == clean
    for encoding in ("gbk", "utf-16"):
        assert run({"a.md": WRONG}, encoding=encoding).stdout == clean
    assert "1 proved" in run({"a.tex": "Le carré : $a a = a^2$"}, encoding="latin-1").stdout
    refused = run({"a.md": WRONG}, "--encoding", "utf-8", encoding="utf-16")
    assert (refused.exit_code, "--encoding" in refused.stderr) == (2, True)


def test_a_broken_notebook_is_bad_input(run):
    result = run({"a.ipynb": "{"})
    assert (result.exit_code, "not a Jupyter notebook" in result.stderr) == (2, True)


def test_formats_and_the_page(run, tmp_path):
    result = run({"a.md": WRONG}, "--format", "github", "--html", "a.html")
    assert result.exit_code == 1
    assert result.stdout.startswith("::error file=a.md,line=2,col=15,")
    assert (
        run({"a.md": WRONG}, "--format", "html").stdout.strip()
        == (tmp_path / "a.html").read_text("utf-8").strip()
    )
    assert run({"a.md": WRONG}, "--format", "json").stdout == run({"a.md": WRONG}, "--json").stdout
    assert run({"a.md": WRONG}, "--format", "github", "--json").exit_code == 2


@pytest.mark.parametrize("page", ["a.tex", "other.tex", "part.txt"])
def test_the_page_never_replaces_a_document(run, tmp_path, page):
    files = {"a.tex": r"\input{part.txt}", "other.tex": RIGHT, "part.txt": RIGHT}
    assert run(files, "--html", page).exit_code == 2
    assert (tmp_path / page).read_text("utf-8") == files[page]


def test_standard_input():
    result = CliRunner().invoke(
        main, ["check", "-", "--file", "a.tex"], input=f"% {WRONG[3:]}{WRONG}".encode()
    )
    assert (result.exit_code, result.stdout[:14]) == (1, "a.tex:3: wrong")


def test_every_keyword_has_a_flag_and_every_flag_a_keyword():
    keywords = {
        name
        for function in (check, check_files, Report.to_text)
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.default is not parameter.empty
    }
    flags = {each.name: each.opts for each in command.params if isinstance(each, click.Option)}
    assert all(f"--{name.replace('_', '-')}" in flags[name] for name in keywords)
    assert flags.keys() - keywords == {"format_", "as_json", "html"}  # the report's to_… methods


def test_a_folder_gives_the_same_report_on_several_processes(tmp_path, monkeypatch):
    prose = "Some words.\n\n" * 2000
    (tmp_path / "macros.tex").write_text(r"\newcommand{\twice}{2}", encoding="utf-8")
    notes = tmp_path / "notes"
    notes.mkdir()
    for name, text in {"a.md": RIGHT, "b.md": WRONG, "c.tex": r"\input{gone} \[\twice a = a + a\]"}.items():
        (notes / name).write_text(prose + text, encoding="utf-8")
    pool = mock.Mock(wraps=documents.process_pool)
    monkeypatch.setattr(documents, "process_pool", pool)

    command = ["check", str(notes), "--macros", str(tmp_path / "macros.tex"), "--json", "--jobs"]
    alone, together = (CliRunner().invoke(main, [*command, jobs]).stdout for jobs in "12")

    pool.assert_called_once_with(2)
    assert together == alone
    assert [step["verdict"] for step in json.loads(together)["steps"]] == ["proved", "wrong", "proved"]
    assert len(json.loads(together)["skipped"]) == 1
