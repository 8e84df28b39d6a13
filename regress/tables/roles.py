"""Deciding what each column becomes: what is fitted, what is left out, and what is refused."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from regress.errors import InputError, listed
from regress.tables.choice import Choice, Roles
from regress.tables.complete import fitted_among, settle_rows
from regress.tables.design import Dataset, Design, Feature
from regress.tables.numbers import UNIT, is_number
from regress.tables.survey import MOST_LEVELS, Runner, Survey, Tally, require_plain_notation, survey
from regress.tables.table import Columns, Table, folded

_TOTALS_REMEDY = "delete the row, or pass --keep-totals if it is data"


def prepare(table: Table, roles: Roles, run: Runner) -> Dataset:
    """Check every cell that the fit would use, and decide what each column becomes."""
    choice = Choice.of(table, roles)
    # The first column is where a row of totals has its label.
    found = survey(table, sorted({0, *choice.used}), choice.as_text, run)
    table, columns, tallies = found.table, found.table.columns, found.tallies
    if remarks := found.remarks:
        more = f" and {len(remarks) - 1:,} more" if len(remarks) > 1 else ""
        table = replace(
            table, skipped=(*table.skipped, f"line {remarks[0]}{more} among the data, marked by #")
        )
    require_plain_notation(columns, sorted(choice.used - choice.as_text))
    if not roles.keep_totals:
        _refuse_labelled_totals(found, choice)
    for j in choice.used - choice.as_text:
        _check_first_row(table, j, tallies[j])

    target, weights = _target(table, choice, tallies), None
    if choice.weights is not None:
        _require_numbers(columns, choice.weights, tallies[choice.weights], "the weights", "")
        weights = Feature(choice.weights, columns.names[choice.weights])
    others = {j: tallies[j] for j in choice.features if j != target.column}
    features, left_out, ones = _features(table, choice, others, roles.intercept)
    design, rows = Design(features, target, weights), sum(found.piece_rows)
    for feature in (*features, target):
        if feature.levels is None:
            _refuse_blurred(columns, feature.column, tallies[feature.column])
    dataset = Dataset(table, design, found.loads, found.piece_rows, rows, {}, (), left_out, ones)
    if weights or any(f.levels is not None or tallies[f.column].numbers < rows for f in design.used):
        dataset = settle_rows(dataset, columns, roles.intercept, run)
    if not roles.keep_totals:
        _refuse_fitted_totals(dataset, found.outline.totals(), run)
    _check_names(dataset, columns)
    return dataset


def _in_margin(table: Table, j: int, seen: Tally) -> bool:
    """Unnamed columns that are mostly empty come from trailing separators, or are notes beside the table."""
    return j in table.unnamed and (not seen.filled or (table.has_header and seen.filled < seen.rows / 2))


def _target(table: Table, choice: Choice, tallies: dict[int, Tally]) -> Feature:
    columns = table.columns
    targets = [j for j in choice.targets if choice.target_given or not _in_margin(table, j, tallies[j])]
    if not targets:
        raise InputError(f"{columns.path} has no column left to be the target; name one with --target")
    target = targets[-1]
    if not choice.target_given and any(j > target for j in choice.named):
        raise InputError("the last column is among --features; name the target with --target")
    if target in choice.named or target == choice.weights:
        raise InputError(f"{columns.names[target]!r} is the target, so it cannot be a feature or the weights")
    _require_numbers(columns, target, tallies[target], "the target", "; --target chooses another")
    return Feature(target, columns.names[target])


def _features(
    table: Table, choice: Choice, tallies: dict[int, Tally], intercept: bool
) -> tuple[tuple[Feature, ...], dict[str, str], str | None]:
    """The features, their levels still to be listed; the columns left out; and the column of ones."""
    features, left_out, ones = [], {}, None
    for j, seen in tallies.items():
        name = table.columns.names[j]
        if j in choice.as_text:
            features.append(Feature(j, name, ()))
        elif j not in choice.named and _in_margin(table, j, seen):
            if seen.filled:
                left_out[name] = "it has no name, and is mostly empty"
        elif j not in choice.named and j in table.row_labels:
            left_out[name] = "row labels"
        elif j in table.levels and j not in choice.numeric and (seen.numbers or seen.quantities):
            features.append(Feature(j, name, ()))
        elif seen.all_ones and intercept and ones is None:
            ones = name
        elif reason := _unusable(table.columns, j, seen):
            if j in choice.named:
                raise InputError(f"{table.columns.path}, column {name!r} cannot be a feature: {reason}")
            left_out[name] = reason
        elif j in choice.numeric:
            _require_numbers(table.columns, j, seen, "named in --numeric", "")
            features.append(Feature(j, name, has_powers=not seen.is_binary))
        elif j in table.quoted and not seen.words and _are_codes(table.evidence.sample[j]):
            raise InputError(
                f"{table.columns.path}, column {name!r} has its numbers in quotes, as R writes a factor; say"
                f" which it holds with --categorical {name!r} or --numeric {name!r}"
            )
        else:
            features.append(
                Feature(j, name, ()) if seen.words else Feature(j, name, has_powers=not seen.is_binary)
            )
    return tuple(features), left_out, ones


def _are_codes(cells: Sequence[str]) -> bool:
    """Whether values repeat, and indicators would differ from a slope."""
    values = list(filter(is_number, cells))
    return len(set(values)) < len(values) and not set(values) <= {"0", "1"}


def check_cells(columns: Columns, j: int, seen: Tally) -> None:
    """Refuse a column of numbers that holds anything else."""
    if seen.first_infinite:
        columns.refuse(j, seen.first_infinite, "is not a finite number")
    if seen.first_word:
        problem = "is not a number"
        if is_number(seen.first_word[1]):
            problem = (
                "is not written like the column's other numbers; correct it, or set the mark with --decimal"
            )
        if seen.words > 1:
            problem += f" ({seen.words:,} such cells in this column)"
        columns.refuse(j, seen.first_word, problem)


def _refuse_blurred(columns: Columns, j: int, seen: Tally) -> None:
    """Such as nanoseconds since 1970, where rounding would reach the eight digits that are printed."""
    low, high = seen.span
    if 0 < high - low < 1e-7 * abs(high):
        raise InputError(
            f"{columns.path}, column {columns.names[j]!r} holds whole numbers near {high:.2g}, whose last"
            " digits float64 would lose: subtract an offset, such as the first value, or pass --exclude"
        )


def _refuse_labelled_totals(found: Survey, choice: Choice) -> None:
    for j, seen in found.tallies.items():
        # Among categories, "Average" or "Total" may be one of them.
        if seen.total is None or j in choice.as_text:
            continue
        is_last = seen.totals == 1 and seen.total[0] == found.outline.lines[-1]
        if seen.numbers or is_last or _is_key(replace(seen, words=seen.words - seen.totals + 1)):
            found.table.columns.refuse(j, seen.total, f"marks a row of totals; {_TOTALS_REMEDY}")


def _refuse_fitted_totals(dataset: Dataset, totals: dict[int, str], run: Runner) -> None:
    """A row that sums only some columns is dropped for its missing values, and does no harm."""
    if totals and (fitted := fitted_among(dataset, totals, run)):
        columns, line = dataset.table.columns, next(line for line in totals if line in fitted)
        raise InputError(
            f"{columns.path}, {columns.row_word} {line} holds {totals[line]},"
            f" as a row of totals does; {_TOTALS_REMEDY}"
        )


def _check_first_row(table: Table, j: int, seen: Tally) -> None:
    """Refuse a first row that may be a header of mostly numbers."""
    word, number = seen.first_word, seen.first_number
    if not table.has_header and seen.words == 1 and word and number and word < number:
        table.columns.refuse(j, word, "is not a number; if this row holds the column names, pass --header")


def _is_key(seen: Tally) -> bool:
    distinct = len(seen.levels) if len(seen.levels) <= MOST_LEVELS else seen.distinct
    return distinct > 2 and distinct >= 0.9 * seen.words


def _has_units(levels: Collection[str]) -> bool:
    """Whether texts are amounts such as 3 kg, and not labels such as 1. Low or 2Door.

    Their units are all known ones, or three numbers share one.
    """
    parts = [re.fullmatch(r"(\D*)\d[\d.,'’ ]*(.*)", level) for level in levels]
    units = Counter((part[1] + part[2]).strip() for part in parts if part)
    return all(map(UNIT.fullmatch, units)) or max(units.values()) >= 3


def _require_numbers(columns: Columns, j: int, seen: Tally, role: str, remedy: str) -> None:
    if seen.first_word and not seen.numbers:
        columns.refuse(j, seen.first_word, f"is not a number, but this column is {role}{remedy}")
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
        columns.refuse(j, seen.first_number, f"{mixed}. {remedies}")
    if seen.first_number or (seen.quantities > seen.words / 2 and _has_units(seen.levels)):
        try:
            check_cells(columns, j, seen)
        except InputError as error:
            if is_number(seen.first_word[1]):
                raise  # it is in another notation, and the message has the remedy
            advice = (
                "Correct it or name it in --missing" if seen.numbers else "Keep only the number, with no unit"
            )
            raise InputError(f"{error}. {advice}; or else {remedies}") from None
    if len(seen.levels) == 1 and seen.words == seen.rows:
        return "every row has the same text"
    if _is_key(seen):
        return "nearly every row has its own text, like a name or a key"
    spellings: dict[str, str] = {}
    for level in sorted(seen.levels):
        if (first := spellings.setdefault(folded(level).rstrip("."), level)) != level:
            raise InputError(
                f"{columns.path}, column {name!r}: {first!r} and {level!r} look like one category"
                f" spelt in two ways. Correct one; or else --categorical {name!r} keeps them apart"
            )
    return None


def _check_names(dataset: Dataset, columns: Columns) -> None:
    names = dataset.design.names
    if not names:
        reasons = "".join(f"; {name!r} is left out: {why}" for name, why in dataset.left_out.items())
        if dataset.intercept_column:
            reasons += f"; {dataset.intercept_column!r} is all ones, and is taken as the intercept"
        hint = " (--separator sets how lines are cut)" if len(columns.names) == 1 else ""
        raise InputError(
            f"{columns.path} has no column to fit {dataset.design.target.name!r} on: its columns are"
            f" {listed(columns.names)}{hint}{reasons}"
        )
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{columns.path}: both a column and an indicator are named {name!r}; rename one")
