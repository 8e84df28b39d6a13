"""From a table's columns to features: what is fitted, what is left out, and why."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NoReturn

import polars as pl

from regress.errors import InputError
from regress.inputs import listed
from regress.rows import Array
from regress.tables.numbers import is_number
from regress.tables.survey import MOST_LEVELS, Parsed, Place, Tally, parse, tally
from regress.tables.table import Columns, Table

Load = Callable[[], Parsed]
# Runs jobs, here or on a cluster, and gives their results in order.
Runner = Callable[[Sequence[Callable[[], Any]]], Iterable[Any]]


@dataclass(frozen=True)
class Roles:
    """The user's choice of columns, by name or position."""

    target: str | None = None
    features: Sequence[str] = ()
    exclude: Sequence[str] = ()
    categorical: Sequence[str] = ()
    weights: str | None = None
    intercept: bool = True


@dataclass(frozen=True)
class Feature:
    column: int
    name: str
    levels: tuple[str, ...] | None = None  # None for a column of numbers
    has_baseline: bool = True  # the first level then has no indicator

    @property
    def indicated(self) -> tuple[str, ...]:
        return (self.levels or ())[self.has_baseline :]

    @property
    def names(self) -> list[str]:
        return [self.name] if self.levels is None else [f"{self.name}={level}" for level in self.indicated]

    def values(self, parsed: Parsed) -> pl.Series:
        column = parsed.columns[self.column]
        return column.numbers if self.levels is None else column.levels


@dataclass(frozen=True)
class Design:
    features: tuple[Feature, ...]
    target: Feature
    weights: Feature | None

    @property
    def names(self) -> list[str]:
        return [name for feature in self.features for name in feature.names]

    @property
    def used(self) -> list[Feature]:
        return [*self.features, self.target, *([self.weights] if self.weights else [])]


@dataclass(frozen=True)
class Dataset:
    """A table that is ready to fit, and an account of all that was done to it."""

    design: Design
    loads: tuple[Load, ...]
    piece_rows: tuple[int, ...]  # rows used, piece by piece
    rows_read: int
    missing: dict[str, int]  # empty cells by column
    dropped_lines: tuple[int, ...]  # the first few
    left_out: dict[str, str]  # column, and the reason
    intercept_column: str | None

    @property
    def rows(self) -> int:
        return sum(self.piece_rows)


def prepare(table: Table, roles: Roles, run: Runner) -> Dataset:
    """Check every cell that the fit would use, and decide what each column becomes."""
    columns = table.columns
    named = [columns.find(name) for name in roles.features]
    excluded = {columns.find(name) for name in roles.exclude}
    as_text = frozenset(map(columns.find, roles.categorical))
    weights = None if roles.weights is None else columns.find(roles.weights)
    target = None if roles.target is None else columns.find(roles.target)
    others = [j for j in range(len(columns.names)) if j not in excluded and j != weights]
    choices = (
        [j for j in others if j not in table.row_labels and j not in named] if target is None else [target]
    )
    # Only empty, unnamed columns, which a trailing separator makes, can come after the default target.
    choices = choices[max((i for i, j in enumerate(choices) if j not in table.unnamed), default=0) :]
    candidates = [j for j in dict.fromkeys(named) if j not in excluded] if named else others
    # The first column is where a row of totals has its label.
    wanted = sorted({0, *candidates, *choices, *([] if weights is None else [weights])})

    loads: list[Load] = [partial(parse, piece, columns, wanted, as_text) for piece in table.pieces]
    if not table.streamed:
        loads = [cache(load) for load in loads]
    tallies, piece_rows = dict.fromkeys(wanted, Tally()), []
    for part in run([partial(_apply, tally, load) for load in loads]):
        tallies = {j: tallies[j] + part[j] for j in wanted}
        piece_rows.append(part[0].rows)
    for j in set(wanted) - as_text:
        _check_ends(table, j, tallies[j], used=j in candidates or j in choices)

    if target is None:
        filled = [j for j in choices if j not in table.unnamed or tallies[j].numbers or tallies[j].words]
        if not filled:
            raise InputError(f"{columns.path} has no column left to be the target; name one with --target")
        target = filled[-1]
        if any(j > target for j in named):
            raise InputError("the last column is among --features; name the target with --target")
    if target in named or target == weights:
        raise InputError(f"{columns.names[target]!r} is the target, so it cannot be a feature or the weights")
    _require_numbers(columns, target, tallies[target], "the target", "; --target chooses another")
    if weights is not None:
        _require_numbers(columns, weights, tallies[weights], "the weights", "")

    features, left_out, ones = [], {}, None
    for j in candidates:
        name, seen = columns.names[j], tallies[j]
        if j == target or (j in table.unnamed and not seen.numbers + seen.words and j not in named):
            continue
        if j in as_text:
            features.append(Feature(j, name, ()))
        elif j in table.row_labels and j not in named:
            left_out[name] = "row labels"
        elif seen.all_ones and roles.intercept and ones is None:
            ones = name
        elif reason := _unusable(columns, j, seen):
            if j in named:
                raise InputError(f"{columns.path}, column {name!r} cannot be a feature: {reason}")
            left_out[name] = reason
        else:
            features.append(Feature(j, name, () if seen.words else None))

    weight = None if weights is None else Feature(weights, columns.names[weights])
    design = Design(tuple(features), Feature(target, columns.names[target]), weight)
    dataset = Dataset(design, tuple(loads), tuple(piece_rows), sum(piece_rows), {}, (), left_out, ones)
    if weight or any(
        f.levels is not None or tallies[f.column].numbers < dataset.rows_read for f in design.used
    ):
        dataset = _settle_rows(dataset, columns, roles.intercept, run)
    _check_names(dataset, columns)
    return dataset


def matrix(features: Sequence[Feature], parsed: Parsed) -> pl.DataFrame:
    """The features of a piece's rows, with null where a value is missing."""
    parts = []
    for feature in features:
        values = feature.values(parsed)
        if feature.levels is None:
            parts.append(values.alias(feature.name))
        else:
            codes = values.cast(pl.Enum(feature.levels), strict=False)
            for level, name in zip(feature.indicated, feature.names, strict=True):
                parts.append((codes == level).cast(pl.Float64).alias(name))
    return pl.DataFrame(parts)


def complete_rows(features: Sequence[Feature], parsed: Parsed) -> pl.Series:
    complete = pl.repeat(True, len(parsed.lines), eager=True)
    for feature in features:
        if (values := feature.values(parsed)).has_nulls():
            complete &= values.is_not_null()
    return complete


def encode(design: Design, load: Load) -> tuple[pl.DataFrame, Array, Array | None]:
    """X, y and the weights of a piece's complete rows."""
    parsed = load()
    complete = complete_rows(design.used, parsed)
    X, y = matrix(design.features, parsed), design.target.values(parsed)
    weights = design.weights.values(parsed).filter(complete).to_numpy() if design.weights else None
    if not complete.all():
        X, y = X.filter(complete), y.filter(complete)
    return X, y.to_numpy(), weights


def check_cells(columns: Columns, j: int, seen: Tally) -> None:
    """Refuse a column of numbers that holds anything else."""
    if seen.first_infinite:
        _refuse(columns, j, seen.first_infinite, "is not a finite number")
    if seen.first_word:
        problem = "is not a number"
        if is_number(seen.first_word[1]):
            problem = (
                "is not written like the column's other numbers; correct it, or set the mark with --decimal"
            )
        if seen.words > 1:
            problem += f" ({seen.words:,} such cells in this column)"
        _refuse(columns, j, seen.first_word, problem)


def _apply(function: Callable[[Parsed], Any], load: Load) -> Any:
    return function(load())


def _refuse(columns: Columns, j: int, place: Place, problem: str) -> NoReturn:
    raise InputError(f"{columns.where(place[0], j)}: {place[1]!r} {problem}")


def _check_ends(table: Table, j: int, seen: Tally, used: bool) -> None:
    """Refuse a last row of totals, or a first row that may be a header of mostly numbers."""
    if seen.total:
        _refuse(table.columns, j, seen.total, "marks a row of totals, which is not data; delete the row")
    word, number = seen.first_word, seen.first_number
    if used and not table.has_header and seen.words == 1 and word and number and word < number:
        _refuse(table.columns, j, word, "is not a number; if this row holds the column names, pass --header")


def _require_numbers(columns: Columns, j: int, seen: Tally, role: str, remedy: str) -> None:
    if seen.first_word and not seen.numbers:
        _refuse(columns, j, seen.first_word, f"is not a number, but this column is {role}{remedy}")
    if not seen.numbers:
        raise InputError(f"{columns.path}, column {columns.names[j]!r} is empty, but it is {role}{remedy}")
    check_cells(columns, j, seen)


def _unusable(columns: Columns, j: int, seen: Tally) -> str | None:
    """Why the column is better left out, if it is. A column that may hold mistyped numbers is an error."""
    name = columns.names[j]
    remedies = f"--categorical {name!r} takes its values as categories, and --exclude {name!r} leaves it out"
    if not seen.first_word:
        check_cells(columns, j, seen)
        return None if seen.numbers else "it holds no numbers or text"
    if not seen.numbers and seen.dates > seen.words / 2:
        return "it holds dates or times (turn them into numbers, or use --categorical)"
    if seen.first_number and seen.words > seen.numbers + seen.quantities:
        line, word = seen.first_word
        mixed = f"is a number, but {word!r} on {columns.row_word} {line} is not"
        _refuse(columns, j, seen.first_number, f"{mixed}. {remedies}")
    if seen.first_number or seen.quantities > seen.words / 2:
        try:
            check_cells(columns, j, seen)
        except InputError as error:
            advice = "Correct it" if seen.numbers else "Keep only the number, with no unit"
            raise InputError(f"{error}. {advice}; or else {remedies}") from None
    if len(seen.levels) == 1 and seen.words == seen.rows:
        return "every row has the same text"
    distinct = len(seen.levels) if len(seen.levels) <= MOST_LEVELS else seen.distinct
    if distinct > 2 and distinct >= 0.9 * seen.words:
        return "nearly every row has its own text, like a name or a key"
    return None


@dataclass(frozen=True)
class _Rows:
    complete: int
    missing: Counter[str]
    dropped: list[int]
    levels: dict[int, list[str]]


def _count_rows(design: Design, columns: Columns, parsed: Parsed) -> _Rows:
    if design.weights:
        j = design.weights.column
        if negative := parsed.place(j, (design.weights.values(parsed) < 0).arg_true()):
            _refuse(columns, j, negative, "is negative, and a weight cannot be")
    complete = complete_rows(design.used, parsed)
    return _Rows(
        int(complete.sum()),
        Counter({feature.name: feature.values(parsed).null_count() for feature in design.used}),
        parsed.lines.filter(~complete).head(5).to_list(),
        {
            feature.column: feature.values(parsed).filter(complete).unique().head(MOST_LEVELS + 1).to_list()
            for feature in design.features
            if feature.levels is not None
        },
    )


def _settle_rows(dataset: Dataset, columns: Columns, intercept: bool, run: Runner) -> Dataset:
    """Count the complete rows, and list the categories that occur in them."""
    design = dataset.design
    count = partial(_count_rows, design, columns)
    parts: list[_Rows] = list(run([partial(_apply, count, load) for load in dataset.loads]))
    missing = sum((part.missing for part in parts), Counter[str]())
    if not any(part.complete for part in parts):
        gaps = ", ".join(f"{count} in {name!r}" for name, count in missing.most_common(5))
        raise InputError(
            f"every row of {columns.path} has a missing value ({gaps}); --exclude leaves a column out"
        )
    features = []
    for feature in design.features:
        if feature.levels is not None:
            levels = sorted({level for part in parts for level in part.levels[feature.column]}, key=_natural)
            if len(levels) > MOST_LEVELS:
                raise InputError(
                    f"{columns.path}, column {feature.name!r} has more than {MOST_LEVELS:,} different texts,"
                    " too many for indicator columns; leave it out with --exclude"
                )
            # With no intercept, the first text column keeps all its indicators and stands in for one.
            feature, intercept = replace(feature, levels=tuple(levels), has_baseline=intercept), True
        features.append(feature)
    return replace(
        dataset,
        design=replace(design, features=tuple(features)),
        piece_rows=tuple(part.complete for part in parts),
        missing=dict(missing),
        dropped_lines=tuple(line for part in parts for line in part.dropped)[:5],
    )


def _natural(level: str) -> tuple[int, str]:
    return (len(level) if level.isdecimal() else 1000, level)


def _check_names(dataset: Dataset, columns: Columns) -> None:
    names = dataset.design.names
    if not names:
        reasons = "".join(f"; {name!r} is left out: {why}" for name, why in dataset.left_out.items())
        hint = " (--separator sets how lines are cut)" if len(columns.names) == 1 else ""
        raise InputError(
            f"{columns.path} has no column to fit {dataset.design.target.name!r} on: its columns are"
            f" {listed(columns.names)}{hint}{reasons}"
        )
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{columns.path}: both a column and an indicator are named {name!r}; rename one")
