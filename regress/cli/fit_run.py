"""`regress fit` from its flags to the printed result."""

import csv
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import fields, replace
from typing import Any

import click

from regress.cli.fit_flags import check_flags, solver_keywords
from regress.cli.fit_progress import Status, progress
from regress.cli.fit_work import Work
from regress.errors import InputError
from regress.tables import open_table
from regress.tables.choice import Roles
from regress.tables.table import Reading, Table


def run(as_json: bool, **options: Any) -> None:
    keywords = solver_keywords(options["methods"], options)
    check_flags(options)
    with warnings.catch_warnings(record=True) as caught, progress() as status, ExitStack() as stack:
        reading = _reading(options, status, stack)
        status.begin(f"reading {options['file']}")
        table = stack.enter_context(open_table(options["file"], reading))
        outcome = Work(options, reading, status, stack).on(table, _roles(options, table), keywords)
    messages = list(dict.fromkeys(str(warning.message) for warning in caught))
    click.echo(outcome.to_json(messages) if as_json else outcome.to_text())
    for message in messages:
        click.echo(f"warning: {message}", err=True)


def _reading(options: dict[str, Any], status: Status, stack: ExitStack) -> Reading:
    """How to read the file. With a scheduler it is streamed, and the connection joins the stack."""
    reading = Reading(
        **{field.name: options[field.name] for field in fields(Reading) if field.name in options}
    )
    if scheduler := options["scheduler"]:
        from regress.distributed import connect

        status.begin(f"connecting to {scheduler}")
        stack.enter_context(connect(scheduler))
        return replace(reading, stream=True)
    return reading


def _roles(options: dict[str, Any], table: Table) -> Roles:
    return Roles(
        target=options["target"],
        features=_column_list(options["features"], table),
        exclude=_column_list(options["exclude"], table),
        categorical=_column_list(options["categorical"], table),
        numeric=_column_list(options["numeric"], table),
        weights=options["weights"],
        intercept=options["intercept"],
        keep_totals=options["keep_totals"],
    )


def _column_list(values: Sequence[str], table: Table) -> list[str]:
    """Names from repeated or comma-separated flags. A name that holds a comma needs no quotes if alone."""
    names = []
    for value in values:
        whole = table.columns.match(value) is not None
        names += [value] if whole else next(csv.reader([value.replace("\n", " ")], skipinitialspace=True), [])
    if values and not any(names):
        raise InputError("a list of columns is empty")
    return [name for name in names if name]
