"""Which columns the user wants, and for what. The file's first lines are enough to tell."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from regress.errors import InputError
from regress.tables.table import Table


@dataclass(frozen=True)
class Roles:
    """The user's choice of columns, by name or position."""

    target: str | None = None
    features: Sequence[str] = ()
    exclude: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    weights: str | None = None
    intercept: bool = True
    keep_totals: bool = False


@dataclass(frozen=True)
class Choice:
    """The roles as positions, before any cell has been read."""

    features: list[int]  # candidates, among which the target may be
    named: frozenset[int]  # features that the user asked for
    as_text: frozenset[int]
    numeric: frozenset[int]  # numbers, whatever the file's quotes or types say
    targets: list[int]  # candidates, of which the last that is not in the margin wins
    target_given: bool
    weights: int | None

    @classmethod
    def of(cls, table: Table, roles: Roles) -> "Choice":
        find = table.columns.find
        named, excluded = dict.fromkeys(map(find, roles.features)), set(map(find, roles.exclude))
        weights = None if roles.weights is None else find(roles.weights)
        others = [j for j in range(len(table.columns.names)) if j not in excluded and j != weights]
        if roles.target is None:
            passed = {*table.row_labels, *table.index, *named}
            targets = [j for j in others if j not in passed]
            last_named = max((i for i, j in enumerate(targets) if j not in table.unnamed), default=0)
            targets = targets[last_named:]
        else:
            targets = [find(roles.target)]
        features = [j for j in named if j not in excluded] if named else others
        as_text = frozenset(map(find, roles.categorical))
        numeric = frozenset(map(find, roles.numeric))
        if both := as_text & numeric:
            raise InputError(f"{table.columns.names[min(both)]!r} cannot be both --categorical and --numeric")
        return cls(features, frozenset(named), as_text, numeric, targets, roles.target is not None, weights)

    @cached_property
    def used(self) -> set[int]:
        return {*self.features, *self.targets, *([] if self.weights is None else [self.weights])}
