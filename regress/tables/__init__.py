"""Tables in files: from what people save to the matrix that a solver takes.

`open_table` finds the `layout` and its `header`, and cuts the rows into pieces. For the user's `choice` of
columns, `survey` learns what each holds, how it writes its `numbers`, and whether a row holds `totals`.
`roles` decides from that on a `design`, whose rows `sources` hands to a solver; `predictions` applies
the design to a second file.
"""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from regress.tables.table import Reading, Table, stamp_of


@contextmanager
def open_table(path: Path, reading: Reading) -> Iterator[Table]:
    """Open a table of any supported format. Its first bytes tell the format; its name need not."""
    with ExitStack() as stack:

        def scratch() -> Path:
            return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="regress-")), "table")

        source = path.absolute()
        stamp = stamp_of(path) if path.is_file() else ()
        if not stamp:  # a pipe can be read only once
            source = scratch()
            with path.open("rb") as pipe, source.open("wb") as copy:
                shutil.copyfileobj(pipe, copy)
        with source.open("rb") as file:
            magic = file.read(4)
        if magic == b"PAR1" and path.suffix.lower() not in (".csv", ".tsv", ".txt"):
            from regress.tables.parquet import open_parquet

            table = open_parquet(path, source, reading)
        elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            from regress.tables.workbook import open_workbook

            table = open_workbook(path, source, reading)
        else:
            from regress.tables.delimited import open_delimited

            table = open_delimited(path, source, reading, scratch)
        yield replace(table, stamp=stamp)
