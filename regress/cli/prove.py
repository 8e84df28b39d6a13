"""`regress prove`: the arguments. The work is in `prove_run`, which is slow to import."""

from typing import Any

import click

from regress.cli import options


@click.command(context_settings=options.TAKES_FORMULAS)
@click.argument("arguments", nargs=-1, required=True, metavar="CLAIM")
@options.hypotheses
@options.randomness
@options.output
@options.notation
def command(arguments: tuple[str, ...], **keywords: Any) -> None:
    """Prove a claim from its givens, or find a counterexample.

    \b
      regress prove "tr(I - H) = n - d" --given "H = X*inv(X'*X)*X'"
      regress prove "psd(inv(B) - inv(A))" --given "psd(A - B)" --spd A,B

    The exit status is 0 if the claim is proved or tested, and 1 if it is wrong or undecided.
    """
    claim = options.one_formula(arguments)
    from regress.cli.prove_run import run_proof

    raise SystemExit(run_proof(claim, **keywords))
