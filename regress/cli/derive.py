"""`regress derive`: the arguments. The work is in `derive_run`, which is slow to import."""

from typing import Any

import click

from regress.cli import options


@click.command(context_settings=options.TAKES_FORMULAS)
@click.argument("subjects", nargs=-1, metavar="[NAME... | OBJECTIVE]")
@click.option("--list", "listing", is_flag=True, help="Name the standard derivations.")
@click.option("--wrt", multiple=True, metavar="SYMBOLS", help="The variables of a typed objective.")
@click.option("--subject-to", multiple=True, metavar="STATEMENT", help="A constraint. Repeat it for each.")
@click.option("--maximize", is_flag=True, help="Seek the maximum.")
@options.hypotheses
@options.output
@click.option("--title", metavar="TEXT", help="The title of the document.")
@click.option("--numbered", is_flag=True, help="Number and label the equations.")
@click.option("--verdicts/--no-verdicts", default=True, help="Print the marks and tallies (default), or not.")
@click.option("--verify", is_flag=True, help="Test the generated code and the solvers against exact answers.")
@options.notation
@click.option(
    "--scale", metavar="[1|1/2|1/n|1/2n]", help="The factor on a standard derivation's sum of squares."
)
def command(subjects: tuple[str, ...], **keywords: Any) -> None:
    """Derive standard results, or an objective of your own, step by proved step.

    \b
      regress derive --verify --out out
      regress derive ridge --format latex
      regress derive sampling gauss-markov --title "Week 3" --numbered --no-verdicts --out week3.pdf
      regress derive "norm2(X*theta - y)^2 + lambda*norm1(theta)" --wrt theta
    """
    options.refuse_unknown_options(subjects)
    from regress.cli.derive_run import run

    raise SystemExit(run(subjects, **keywords))
