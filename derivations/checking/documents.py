"""Checking whole texts, files and folders."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat

from derivations.algebra.deciding import Verdict
from derivations.checking.report import Report, Step
from derivations.checking.reports.locating import Located
from derivations.checking.steps import steps_of
from derivations.effort import fewer_collections, forget
from derivations.processes import available_cores, process_pool
from derivations.reading.documents.formulas import Document
from derivations.reading.documents.projects import Project, Projects
from derivations.reading.documents.sources import Place, Skipped

Shapes = Mapping[str, Sequence[str | int]]
PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]

# A file that is read twice, as by slides and by notes, keeps the graver verdict on each step.
_GRAVITY = (Verdict.PROVED, Verdict.TESTED, Verdict.ASSUMED, Verdict.UNREAD, Verdict.WRONG)
_WORTH_A_PROCESS = 20_000  # characters, which take longer to check than a process takes to start


@fewer_collections()
def _checked(project: Project, shapes: Shapes) -> Report:
    document, files = Document(project.pieces, project.name), project.files
    found, inferred = steps_of(document, shapes)
    forget()
    located = Located(document, (step for step in found if step.file in files))
    return Report(
        tuple(located.steps),
        {project.name: inferred},
        tuple(files),
        (*project.skipped, *(each for each in document.skipped if each.place.file in files)),
        tuple((place, formula) for place, formula in located.passed_over if place.file in files),
        tuple(place for place in located.unmet if place.file in files),
    )


def _each_checked(projects: Sequence[Project], shapes: Shapes, jobs: int) -> list[Report]:
    lengths = [sum(piece.end - piece.start for piece in project.pieces) for project in projects]
    # The longest document must be waited for anyway, so only the rest can repay another process.
    workers = min(jobs, len(projects), 1 + (sum(lengths) - max(lengths, default=0)) // _WORTH_A_PROCESS)
    if workers < 2:
        return [_checked(project, shapes) for project in projects]
    with process_pool(workers) as pool:
        return list(pool.map(_checked, projects, repeat(shapes)))


def _merged(reports: Sequence[Report], skipped: Iterable[Skipped], strict: bool) -> Report:
    steps: dict[tuple[Place, str], Step] = {}
    for step in (step for report in reports for step in report.steps):
        key = step.place, step.formula
        steps[key] = max(steps.get(key, step), step, key=lambda each: _GRAVITY.index(each.verdict))
    return Report(
        tuple(steps.values()),
        {name: inferred for report in reports for name, inferred in report.inferred.items()},
        tuple(dict.fromkeys(file for report in reports for file in report.files)),
        tuple(dict.fromkeys(chain(skipped, *(report.skipped for report in reports)))),
        tuple(dict(pair for report in reports for pair in report.passed_over).items()),
        tuple(dict.fromkeys(place for report in reports for place in report.unmet)),
        strict,
    )


def _names(paths: Paths) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def check(
    text: str,
    *,
    shapes: Shapes | None = None,
    file: str = "<text>",
    macros: Paths = (),
    root: PathLike | None = None,
    encoding: str | None = None,
    strict: bool = False,
) -> Report:
    """A verdict on each equality in LaTeX, Markdown, plain text or a notebook's JSON.

    `shapes`, such as `{"X": ("n", "d"), "lambda": ()}`, overrides what would be inferred. `file` names
    the text in the report, and its suffix says what kind of text it is. The text brings in other files only
    from the folder `root`, if that is given. The other keywords are those of `check_files`.
    """
    projects = Projects(encoding, _names(macros), root)
    return _merged([_checked(projects.of_text(text, file), shapes or {})], [], strict)


def check_files(
    paths: Paths,
    *,
    shapes: Shapes | None = None,
    macros: Paths = (),
    root: PathLike | None = None,
    encoding: str | None = None,
    strict: bool = False,
    jobs: int | None = 1,
) -> Report:
    """One report on files and folders. A file and all that it brings in are one argument.

    `macros` names files whose macros hold in every document. Files are brought in only from the project's
    folder: `root`, or else the folder that was named or that the file stands in. With `strict`, the report
    is `ok` only if it `is_complete`. Up to `jobs` documents are checked at a time, and with None, one to a
    core. A script that asks for several needs multiprocessing's `if __name__ == "__main__":`.
    """
    projects = Projects(encoding, _names(macros), root)
    reports = _each_checked(projects.of_paths(_names(paths)), shapes or {}, jobs or available_cores())
    return _merged(reports, projects.skipped, strict)
