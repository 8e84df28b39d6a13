"""The options that several subcommands share."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Function = TypeVar("Function", bound=Callable[..., Any])
FORMATS = {
    "text": ".txt",
    "latex": ".tex",
    "markdown": ".md",
    "html": ".html",
    "python": ".py",
    "pdf": ".pdf",
}
# A formula may begin with a minus sign, so there are no short options, and what looks like one is a formula.
TAKES_FORMULAS = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


def refuse_unknown_options(arguments: tuple[str, ...]) -> None:
    if unknown := [argument for argument in arguments if argument.startswith("--")]:
        raise click.NoSuchOption(unknown[0])


def one_formula(arguments: tuple[str, ...]) -> str:
    refuse_unknown_options(arguments)
    if len(arguments) > 1:
        raise click.UsageError("give one formula, in quotes, and put --given before each hypothesis")
    return arguments[0]


def _names(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [name.strip() for value in values for name in value.split(",")]


def _renamings(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = [name.partition("=") for name in _names(context, option, values)]
    if not all(new for _, _, new in pairs):
        raise click.BadParameter("write old=new, as in theta=beta,n=N")
    return {old.strip(): new.strip() for old, _, new in pairs}


def _shapes(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, list[str]]:
    shapes = {}
    for value in values:
        name, equals, sizes = (part.strip() for part in value.partition("="))
        if not name or not equals:
            raise click.BadParameter(f"{value!r} must look like X=n,d or y=n, or lambda= for a scalar")
        shapes[name] = re.sub(r"\s*([+*])\s*", r"\1", sizes.strip("()")).replace(",", " ").split()
    return shapes


def _together(*options: Callable[[Any], Any]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def _trait(name: str, meaning: str) -> Callable[[Function], Function]:
    return click.option(f"--{name}", multiple=True, callback=_names, metavar="SYMBOLS", help=meaning)


shapes = _together(
    click.option(
        "--shape",
        "--shapes",
        "shapes",
        multiple=True,
        callback=_shapes,
        metavar="X=n,d",
        help="A symbol's shape: X=n,d or y=n, or lambda= for a scalar. Those left out are inferred.",
    )
)
declarations = _together(
    shapes,
    _trait("positive", "Symbols whose entries are positive."),
    _trait("symmetric", "Symmetric matrices."),
    _trait("spd", "Symmetric positive definite matrices."),
)
hypotheses = _together(
    click.option("--given", multiple=True, metavar="STATEMENT", help="A hypothesis. Repeat it for each."),
    declarations,
    _trait("diagonal", "Diagonal matrices. With --positive, the diagonal is positive."),
)
randomness = _trait("random", "Random symbols. What a given defines from them is random too.")
output = _together(
    click.option(
        "--format",
        "format_",
        type=click.Choice(list(FORMATS)),
        help="Default: text, or with --out, LaTeX, Markdown, HTML and, where there is code, Python.",
    ),
    click.option(
        "--standalone/--fragment", default=True, help="LaTeX as a whole document (default), or to \\input."
    ),
    click.option(
        "--out", type=click.Path(path_type=Path), help="A folder to write to, or one file such as ridge.pdf."
    ),
    click.option("--json", "as_json", is_flag=True, help="Print the steps and results as JSON."),
)
notation = _together(
    click.option(
        "--names", multiple=True, callback=_renamings, metavar="theta=beta,n=N", help="Your own symbol names."
    ),
    click.option("--bold", is_flag=True, help="Set vectors and matrices in bold."),
    click.option("--transpose", default="top", metavar="[top|T|sf|prime]", help="The transpose mark."),
    click.option(
        "--detail", default="full", metavar="[full|brief]", help="Brief leaves out the minor steps."
    ),
    click.option("--language", default="en", metavar="[en|zh]", help="The language of the reasons."),
)
