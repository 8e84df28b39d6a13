"""`regress derive`: the arguments. The work is in `derive_run`, which is slow to import."""

from pathlib import Path
from typing import Any

import click

FORMATS = {
    "text": ".txt",
    "latex": ".tex",
    "markdown": ".md",
    "html": ".html",
    "python": ".py",
    "pdf": ".pdf",
}


def _names(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [name.strip() for value in values for name in value.split(",")]


def _renamings(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = [name.partition("=") for name in _names(context, option, values)]
    if not all(new for _, _, new in pairs):
        raise click.BadParameter("write old=new, as in theta=beta,n=N")
    return {old.strip(): new.strip() for old, _, new in pairs}


def _shapes(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, list[str]]:
    pairs = [value.partition("=") for value in values]
    if not all(sign for _, sign, _ in pairs):
        raise click.BadParameter("write NAME=ROWS,COLUMNS, as in X=n,d or y=n, or lambda= for a scalar")
    return {name.strip(): sizes.strip("() ").replace(",", " ").split() for name, _, sizes in pairs}


# An objective may begin with a minus sign, so there are no short options, and what looks like one is the
# objective.
@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("subjects", nargs=-1, metavar="[NAME... | OBJECTIVE]")
@click.option("--list", "listing", is_flag=True, help="Name the standard derivations.")
@click.option("--wrt", metavar="SYMBOL", help="The variable of a typed objective.")
@click.option(
    "--shape",
    "--shapes",
    "shapes",
    multiple=True,
    callback=_shapes,
    metavar="X=n,d",
    help="A symbol's shape. Those left out are inferred.",
)
@click.option(
    "--positive",
    multiple=True,
    callback=_names,
    metavar="SYMBOLS",
    help="Symbols whose entries are positive.",
)
@click.option("--symmetric", multiple=True, callback=_names, metavar="SYMBOLS", help="Symmetric matrices.")
@click.option(
    "--spd", multiple=True, callback=_names, metavar="SYMBOLS", help="Symmetric positive definite matrices."
)
@click.option(
    "--format",
    "format_",
    type=click.Choice(list(FORMATS)),
    help="Default: text, or with --out, LaTeX, Markdown, HTML and Python.",
)
@click.option(
    "--standalone/--fragment", default=True, help="LaTeX as a whole document (default), or to \\input."
)
@click.option(
    "--out", type=click.Path(path_type=Path), help="A folder to write to, or one file such as ridge.pdf."
)
@click.option("--verify", is_flag=True, help="Test the generated code and the solvers against exact answers.")
@click.option("--json", "as_json", is_flag=True, help="Print the steps and results as JSON.")
@click.option(
    "--names", multiple=True, callback=_renamings, metavar="theta=beta,n=N", help="Your own symbol names."
)
@click.option("--bold", is_flag=True, help="Set vectors and matrices in bold.")
@click.option("--transpose", default="top", metavar="[top|T|sf|prime]", help="The transpose mark.")
@click.option(
    "--scale", metavar="[1|1/2|1/n|1/2n]", help="The factor on a standard derivation's sum of squares."
)
@click.option("--detail", default="full", metavar="[full|brief]", help="Brief leaves out the minor steps.")
@click.option("--language", default="en", metavar="[en|zh]", help="The language of the reasons.")
def command(subjects: tuple[str, ...], **options: Any) -> None:
    """Derive standard results, or an objective of your own, step by proved step.

    \b
      regress derive --verify --out out
      regress derive ridge --format latex
      regress derive "norm2(X*theta - y)^2 + lambda*norm1(theta)" --wrt theta
    """
    if unknown := [subject for subject in subjects if subject.startswith("--")]:
        raise click.NoSuchOption(unknown[0])
    from regress.cli.derive_run import run

    raise SystemExit(run(subjects, **options))
