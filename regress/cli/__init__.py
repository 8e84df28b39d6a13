"""The `regress` command. Each subcommand is a module with a `command`, and imports heavy things late."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

SUBCOMMANDS = ("derive", "prove", "simplify", "check", "fit", "verify")


class BadInput(click.ClickException):
    exit_code = 2


class Subcommands(click.Group):
    def main(self, *args: Any, **keywords: Any) -> Any:
        for name in ("stdout", "stderr"):
            if (stream := getattr(sys, name)) is None:  # closed by the shell
                setattr(sys, name, stream := open(os.devnull, "w"))  # noqa: SIM115
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")  # a code page may lack θ, or a column's name
        return super().main(*args, **keywords)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"regress.cli.{cmd_name}").command if cmd_name in SUBCOMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on it
        except (ValueError, OSError) as error:
            raise BadInput(str(error)) from error
        except MemoryError as error:
            raise BadInput(f"this needs more memory than there is. {error}".strip()) from error


@click.group(cls=Subcommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="regress-derivations")
def main() -> None:
    """Regression mathematics, checked end to end.

    Exit status: 0 all is well; 1 a wrong step or claim, or a failing solver; 2 bad input.
    """
    # Importing Numba or SymPy makes many objects that all stay alive, and the collector would visit them
    # again and again, and once more at exit: that is a third of a short run.
    gc.set_threshold(200_000, 20, 20)
    atexit.register(gc.freeze)
