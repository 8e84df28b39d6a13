"""The manual's examples run, its links lead somewhere, and its generated pages are fresh.

`python -m tests.test_docs` writes the generated pages again.
"""

import re
from pathlib import Path

import pytest

from derivations import STANDARD, standard

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GENERATED = ROOT / "docs" / "derivations"


def generated_pages():
    rows = "".join(f"| [`{name}`]({name}.md) | {entry.title} |\n" for name, entry in STANDARD.items())
    index = (
        "# The standard derivations\n\nEach page is the output of `regress derive NAME --format "
        "markdown`.\n\n"
        f"| Name | Subject |\n|---|---|\n{rows}"
    )
    return {"README.md": index} | {f"{name}.md": standard(name).to_markdown() for name in STANDARD}


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def test_the_generated_pages_are_fresh():
    stored = {path.name: path.read_text(encoding="utf-8") for path in GENERATED.iterdir()}
    assert stored == generated_pages(), "stale: run python -m tests.test_docs"


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


if __name__ == "__main__":
    GENERATED.mkdir(exist_ok=True)
    for name, text in generated_pages().items():
        (GENERATED / name).write_text(text, encoding="utf-8")
