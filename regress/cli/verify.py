"""`regress verify`: hold a solver against exact answers."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from regress.verify.reports.table import Result

CLASSROOM_TIMEOUT = 5.0  # homework on 100 rows that takes longer has hung, and the class is waiting


@contextmanager
def _progress() -> Iterator[Callable[[str, str, int, int], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    console = Console(stderr=True)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bar:
        task, announced = bar.add_task("starting", total=None), set()

        def show(solver: str, stage: str, done: int, total: int) -> None:
            description = f"{stage} {solver}"
            bar.update(task, description=description, completed=done, total=total)
            if not console.is_terminal and description not in announced:
                announced.add(description)
                click.echo(description, err=True)

        yield show


def _inputs(text: str | None) -> Any:
    if text is None or not text.lstrip().startswith("{"):
        return text
    try:
        return json.loads(text)
    except ValueError as error:
        raise click.UsageError(f"--inputs is not JSON: {error}") from None


def _sources(targets: list[Any], lines: tuple[str, ...]) -> list[str]:
    """The files that the run may read, which no output may replace."""
    modules = [target.rpartition(":")[0] for target in targets if isinstance(target, str)]
    words = [word.strip("'\"") for line in lines for word in line.split()]
    return list(filter(None, [*modules, *(f"{module.replace('.', '/')}.py" for module in modules), *words]))


def _own(problem: str | None, seed: int, examples: int | None, show: Callable[..., None]) -> "list[Result]":
    from regress.selfcheck import SOLVERS

    chosen = [entry for entry in SOLVERS.values() if problem in (None, entry.problem)]
    if not chosen:
        raise click.UsageError(f"this package has no solver for the problem {problem!r}")
    return [entry.verify(seed, examples, partial(show, entry.name)) for entry in chosen]


@click.command("verify")
@click.argument("solvers", nargs=-1, metavar="[SOLVER]...")
@click.option(
    "--command",
    "lines",
    metavar="LINE",
    multiple=True,
    help="A program in any language that answers one JSON line a problem. May be repeated.",
)
@click.option(
    "--problem",
    metavar="KIND",
    help="What it solves: ols (the default), ridge, lasso, elastic-net, nnls, logistic, poisson, lwlr, "
    "or module:name of a derivation.",
)
@click.option(
    "--part",
    type=click.Choice(["solution", "objective", "gradient", "hessian"]),
    help="What it computes.  [default: solution]",
)
@click.option(
    "--inputs",
    metavar="WHICH",
    help='What it claims: classroom, JSON such as {"shape": "tall"}, or module:name of a strategy.',
)
@click.option("--intercept", is_flag=True, help="It must return an intercept too.")
@click.option("--weights", is_flag=True, help="It takes weights=.")
@click.option(
    "--dtype", type=click.Choice(["float64", "float32"]), help="The type of its inputs and arithmetic."
)
@click.option("--min-norm", is_flag=True, help="Among several minimisers it returns the shortest.")
@click.option("--tolerance", type=float, help="It is iterative, and is allowed this backward error.")
@click.option(
    "--max-condition",
    type=float,
    help="The worst condition number to try.  [default: none; 100 with --tolerance]",
)
@click.option(
    "--require",
    type=click.Choice(["exact", "scale-safe", "stable", "normal-equations"]),
    help="The lowest grade that passes.  [default: stable]",
)
@click.option("--seed", type=int, default=0, show_default=True, help="The same seed gives the same run.")
@click.option("--examples", type=click.IntRange(min=1), help="How many problems to try.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    help="Seconds allowed for each problem.  [default: 20; 5 for classroom]",
)
@click.option("--jobs", type=click.IntRange(min=1), help="Solvers to run at a time.  [default: one a core]")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@click.option("--html", type=click.Path(path_type=Path), help="Also write the report as a page, with a plot.")
@click.option("--csv", type=click.Path(path_type=Path), help="Also write one row for each solver.")
@click.option(
    "--junit", type=click.Path(path_type=Path), help="Also write JUnit XML, one test case a solver."
)
def command(
    solvers: tuple[str, ...],
    lines: tuple[str, ...],
    problem: str | None,
    seed: int,
    examples: int | None,
    timeout: float | None,
    jobs: int | None,
    as_json: bool,
    html: Path | None,
    csv: Path | None,
    junit: Path | None,
    **flags: Any,
) -> None:
    """Hold solvers against exact answers; shrink and explain any fault.

    SOLVER is module:name or file.py:name: a function, an estimator, or a class with fit and predict.
    Several, or a pattern such as "submissions/*.py:fit", give one table.
    With neither SOLVER nor --command, this package's own solvers are verified.
    """
    from regress.output import check_outputs, write_whole
    from regress.verify.api import run_task
    from regress.verify.batch import Job, expanded, verify_all
    from regress.verify.reports.page import page
    from regress.verify.reports.table import as_csv, as_junit, table
    from regress.verify.subjects.process import TIMEOUT, Command, Isolated

    claims = {name: value for name, value in flags.items() if value is not None and value is not False}
    if not solvers and not lines and claims:
        raise click.UsageError(
            f"--{next(iter(claims)).replace('_', '-')} is a claim about a solver; name one"
        )
    part, inputs = claims.pop("part", "solution"), _inputs(claims.pop("inputs", None))
    targets = [each for target in solvers for each in expanded(target)]
    writers = [(path, write) for path, write in ((html, page), (csv, as_csv), (junit, as_junit)) if path]
    check_outputs([path for path, _ in writers], _sources([*targets, problem, inputs], lines))
    timeout = timeout or (CLASSROOM_TIMEOUT if inputs == "classroom" else TIMEOUT)
    subjects: list[Command | Isolated] = [Isolated(target, timeout) for target in targets]
    subjects += [Command(line, timeout) for line in lines]
    single = len(subjects) == 1 and targets == list(solvers)
    results: list[Result]
    with _progress() as show:
        job = Job(problem or "ols", part, inputs, claims, seed, examples)
        if not subjects:
            results = _own(problem, seed, examples, show)
        elif single:
            results = [
                run_task(subjects[0], job.task(), seed, examples, partial(show, [*targets, *lines][0]))
            ]
        else:
            job.task()  # a mistake in it is everyone's, and is reported once
            count = len(subjects)
            results = verify_all(
                subjects, job, jobs, lambda done: show(f"{count} solvers", "testing", done, count)
            )
    ok = all(result.ok for result in results)
    if as_json:
        each = [result.to_dict() for result in results]
        click.echo(json.dumps(each[0] if single else {"ok": ok, "reports": each}, allow_nan=False))
    else:
        details = [] if subjects else [str(result) for result in results if not result.ok]
        click.echo(str(results[0]) if single else "\n\n".join([table(results), *details]))
    for path, write in writers:
        write_whole(path, write(results))
    sys.exit(0 if ok else 1)
