"""`regress verify`: hold a solver against exact answers."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from regress.verify import Report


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


def _own_table(reports: "list[Report]") -> str:
    width = max(len(report.solver) for report in reports)
    lines = [f"{'':<7}{'solver':<{width}}  {'grade':<17} problems"]
    for report in reports:
        verdict = "ok" if report.ok else "FAILED"
        lines.append(f"{verdict:<7}{report.solver:<{width}}  {report.grade:<17} {len(report.samples):>8}")
    return "\n\n".join(["\n".join(lines), *(str(report) for report in reports if not report.ok)])


@click.command("verify")
@click.argument("solver", required=False)
@click.option(
    "--command",
    "line",
    metavar="LINE",
    help="A program in any language that answers one JSON line a problem.",
)
@click.option(
    "--problem",
    metavar="KIND",
    help="What it solves: ols (the default), ridge, lasso, lwlr, or module:name of a derivation.",
)
@click.option("--intercept", is_flag=True, help="It returns (coef, intercept).")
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
    "--timeout", type=float, default=20.0, show_default=True, help="Seconds allowed for each problem."
)
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@click.option("--html", type=click.Path(path_type=Path), help="Also write the report as a page, with a plot.")
def command(
    solver: str | None,
    line: str | None,
    problem: str | None,
    seed: int,
    examples: int | None,
    timeout: float,
    as_json: bool,
    html: Path | None,
    **flags: Any,
) -> None:
    """Hold a solver against exact answers; shrink and explain any fault.

    SOLVER is module:name or file.py:name, a function or a scikit-learn estimator.
    With neither SOLVER nor --command, this package's own solvers are verified.
    """
    from functools import partial

    from regress.output import check_outputs, write_whole
    from regress.verify import Command, Isolated, verify
    from regress.verify.reports.page import page
    from regress.verify.subjects.worker import load

    claims = {name: value for name, value in flags.items() if value is not None and value is not False}
    own = solver is None and line is None
    if solver is not None and line is not None:
        raise click.UsageError("give either SOLVER or --command, not both")
    if own and claims:
        raise click.UsageError(
            f"--{next(iter(claims)).replace('_', '-')} is a claim about a solver; name one"
        )
    modules = [(target or "").rpartition(":")[0] for target in (solver, problem)]
    sources = [
        *modules,
        *(f"{module.replace('.', '/')}.py" for module in modules),
        *(word.strip("'\"") for word in (line or "").split()),
    ]
    check_outputs([html] if html else [], filter(None, sources))
    with _progress() as show:
        if own:
            from regress.selfcheck import SOLVERS

            chosen = [entry for entry in SOLVERS.values() if problem in (None, entry.problem)]
            if not chosen:
                raise click.UsageError(f"this package has no solver for the problem {problem!r}")
            reports = [entry.verify(seed, examples, partial(show, entry.name)) for entry in chosen]
        else:
            subject = Isolated(solver, timeout) if solver is not None else Command(line or "", timeout)
            kind = load(problem) if problem and ":" in problem else problem or "ols"
            progress = partial(show, solver or line or "")
            reports = [verify(subject, kind, seed=seed, examples=examples, progress=progress, **claims)]
    ok = all(report.ok for report in reports)
    if as_json:
        each = [report.to_dict() for report in reports]
        click.echo(json.dumps({"ok": ok, "reports": each} if own else each[0], allow_nan=False))
    else:
        click.echo(_own_table(reports) if own else str(reports[0]))
    if html:
        write_whole(html, page(reports))
    sys.exit(0 if ok else 1)
