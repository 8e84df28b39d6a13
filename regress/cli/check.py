"""`regress check`: find the wrong line in a derivation."""

import json

import click

from regress.cli import options


@click.command("check")
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False))
@options.shapes
@click.option("--strict", is_flag=True, help="Fail on unread steps too, and when there is no step at all.")
@click.option(
    "--all", "every_step", is_flag=True, help="List every step, not only the wrong and unread ones."
)
@click.option(
    "--encoding", metavar="NAME", help="Such as cp1250, cp1251 or shift_jis, which are not detected."
)
@click.option("--json", "as_json", is_flag=True, help="Print the steps as JSON.")
def command(
    files: tuple[str, ...],
    shapes: dict[str, list[str]],
    strict: bool,
    every_step: bool,
    encoding: str | None,
    as_json: bool,
) -> None:
    """Check the derivations in LaTeX, Markdown, text or notebook FILES.

    Each equality is proved, tested, wrong, assumed (a definition or a premise) or unread.
    """
    from derivations.checking import check_files

    report = check_files(files, shapes=shapes, encoding=encoding)
    click.echo(json.dumps(report.to_dict()) if as_json else report.to_text(every_step))
    if not (report.is_complete if strict else report.ok):
        raise SystemExit(1)
