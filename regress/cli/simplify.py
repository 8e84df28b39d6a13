"""`regress simplify`: the arguments. The work is in `prove_run`, which is slow to import."""

from typing import Any

import click

from regress.cli import options


@click.command(context_settings=options.TAKES_FORMULAS)
@click.argument("arguments", nargs=-1, required=True, metavar="EXPRESSION")
@options.hypotheses
@options.randomness
@options.output
@options.notation
def command(arguments: tuple[str, ...], **keywords: Any) -> None:
    """Put defined names in, work moments out, and simplify.

    \b
      regress simplify "E(e'*A*e)" --given "e ~ N(mu, S)" --spd S
    """
    expression = options.one_formula(arguments)
    from regress.cli.prove_run import run_simplification

    run_simplification(expression, **keywords)
