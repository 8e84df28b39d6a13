"""`regress check`: find the wrong line in a derivation."""

import json
import sys
from typing import Any

import click

from regress.cli import options


@click.command("check")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True))
@options.shapes
@click.option(
    "--macros",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False),
    help="A file whose macros hold in every document. Repeat it for more.",
)
@click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False),
    help="The project's folder: files are brought in from it alone. Default: that of each PATH.",
)
@click.option("--file", metavar="NAME", help="With the PATH -, the name of standard input, such as notes.md.")
@click.option(
    "--encoding", metavar="NAME", help="Such as cp1250, cp1251 or shift_jis, which are not detected."
)
@click.option("--jobs", type=click.IntRange(1), help="Documents to check at a time.  [default: one a core]")
@click.option("--strict", is_flag=True, help="Also fail on unread steps, skipped text, or no step at all.")
@click.option(
    "--all", "--every-step", "every_step", is_flag=True, help="List every step, and what was passed over."
)
@click.option(
    "--format",
    "format_",
    type=click.Choice(["text", "json", "github", "html"]),
    help="What to print. Default: text. github gives annotations for GitHub Actions.",
)
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
@click.option(
    "--html",
    type=click.Path(dir_okay=False),
    help="Also write one offline page, with each formula typeset beside its verdict.",
)
def command(
    paths: tuple[str, ...],
    file: str | None,
    every_step: bool,
    format_: str | None,
    as_json: bool,
    html: str | None,
    jobs: int | None,
    **keywords: Any,
) -> None:
    """Check the derivations in LaTeX, Markdown, text or notebook files, or in whole folders.

    Each equality is proved, tested, wrong, assumed (a definition or a premise) or unread.
    """
    if as_json and format_ not in (None, "json"):
        raise click.UsageError(f"choose --json or --format {format_}, not both")
    if (file or "-" in paths) and paths != ("-",):
        raise click.UsageError(
            "--file names standard input, which is checked alone: regress check - --file a.md"
        )
    from derivations.checking import check, check_files
    from derivations.reading.documents.sources import DOCUMENT_SUFFIXES, LARGEST_FILE, decoded
    from regress.output import check_outputs, write_whole

    if html:
        check_outputs([html], [*paths, *keywords["macros"]])
        if html.lower().endswith(DOCUMENT_SUFFIXES):  # as in `--html *.tex`
            raise click.UsageError(
                f"--html takes the name of the page to write, such as report.html, not {html}"
            )
    if paths == ("-",):
        file, content = file or "<stdin>", sys.stdin.buffer.read(LARGEST_FILE + 1)
        report = check(decoded(content, file, keywords["encoding"]), file=file, **keywords)
    else:
        report = check_files(paths, jobs=jobs, **keywords)
    if html:
        write_whole(html, report.to_html(), report.files)
    match "json" if as_json else format_:
        case "json":
            click.echo(json.dumps(report.to_dict()))
        case "github":
            click.echo(report.to_github())
        case "html":
            click.echo(report.to_html().encode())
        case _:
            click.echo(report.to_text(every_step))
    if not report.ok:
        raise SystemExit(1)
