"""Which row names the columns: the last one above the data that is unlike the data and as wide."""

import re
from collections.abc import Sequence
from itertools import pairwise

from regress.errors import InputError
from regress.tables.numbers import UNIT, is_number, is_word, rough_value, tidy
from regress.tables.rows import Row, Shape, is_label

_YEAR = re.compile(r"(?:18|19|20)\d\d|2100")
_UNDERLINE = re.compile(r"-{3,}|={3,}")
_TYPED_BY_HAND = 3  # rows; a table so short may well begin with 1, 2, 3


def find_header(rows: Sequence[Row], shape: Shape, at: str) -> tuple[Row | None, int]:
    """The header, if there is one, and the position of the first row of data."""
    candidates: list[Row] = []
    start = after = 0  # of the data; of the rows below the last candidate or remark
    for start, row in enumerate(rows):
        has_number = shape.has_number(row)
        is_whole = len(row.cells) == shape.width
        if row.is_remark and not (is_whole and has_number and 0 not in shape.numeric):
            after = start + 1
            continue
        below = rows[start + 1 :]
        if has_number and not (_has_names(candidates, shape) and row.line == rows[start - 1].line + 1):
            is_names = _numbers_are_names(row, below, shape, at, may_ask=not candidates)
        else:
            is_names = False
        if not is_names and (has_number or _has_no_names(row, below, shape)):
            # "Exported,2024" is no data if a header is still to come.
            headers = [(a, b) for a, b in pairwise([row, *below[:19]]) if _is_plain(b, shape)]
            if is_whole and row.filled >= shape.filled:  # then only a header that a gap sets off counts
                headers = [
                    (a, b) for a, b in headers if b.line > a.line + 1 and not _has_names(candidates, shape)
                ]
            if not headers:
                break
            candidates.clear()
        elif not is_names and candidates and _is_data_without_numbers(row, candidates[-1], shape):
            break
        elif row.filled >= min(2, shape.filled) or (is_whole and not row.cells[0].strip()):
            candidates.append(row)
            after = start + 1
    else:
        start = len(rows)
    if after and not _has_names(candidates, shape) and _remark_has_names(rows[:after], shape):
        return rows[after - 1], after
    return (_choose(candidates, shape, at), after) if candidates else (None, start)


def is_units(row: Row, shape: Shape) -> bool:
    """Whether the row holds units, or the dashes that underline the names."""
    cells = [cell.strip() for cell in row.at(shape.numeric)]
    if cells and all(map(_UNDERLINE.fullmatch, cells)):
        return True
    return any(cell.strip("-") for cell in cells) and all(UNIT.fullmatch(cell) for cell in cells)


def without_remark_sign(row: Row) -> list[str]:
    """numpy.savetxt writes its header as a remark."""
    first, *rest = row.cells
    if first.strip() == "#":
        return rest
    return [first.removeprefix("# "), *rest]


def _has_names(candidates: Sequence[Row], shape: Shape) -> bool:
    return any(len({cell.strip() for cell in row.cells} - {""}) >= shape.filled for row in candidates)


def _remark_has_names(above: Sequence[Row], shape: Shape) -> bool:
    """Whether the last remark is a header, such as `# x y`. Two remarks in a row of that width are prose."""

    def fits(row: Row) -> bool:
        return row.is_remark and shape.width in (len(row.cells), len(without_remark_sign(row)))

    *earlier, last = above
    words = len(last.cells) > 1 and not any(map(is_number, last.cells))
    return words and fits(last) and not (len(earlier) > 1 and fits(earlier[-1]))


def _is_plain(row: Row, shape: Shape) -> bool:
    cells = row.at(shape.numeric)
    return row.filled >= shape.filled and len(cells) == len(shape.numeric) and all(map(is_label, cells))


def _has_no_names(row: Row, below: Sequence[Row], shape: Shape) -> bool:
    """Whether a row has no word at all, or one that comes again in its column, as a category does."""
    if not any(map(is_word, row.cells)):
        return True
    if row.filled == 1 or _is_plain(row, shape):
        return False
    words = [j for j in set(range(len(row.cells))).difference(shape.numeric) if is_word(row.cells[j])]
    return any(
        len(other.cells) == len(row.cells)
        and any(other.cells[j] == row.cells[j] for j in words)
        and shape.has_number(other)
        for other in below
    )


def _is_data_without_numbers(row: Row, above: Row, shape: Shape) -> bool:
    """A row under the header whose numbers are all missing or mistyped."""
    if len(row.cells) != shape.width or len(above.cells) != shape.width or is_units(row, shape):
        return False
    return not any(map(is_label, row.at(shape.numeric)))


def _numbers_are_names(row: Row, below: Sequence[Row], shape: Shape, at: str, may_ask: bool) -> bool:
    """Whether a row's numbers name the columns: years, wavelengths, or pandas' 0, 1, 2.

    Such names run in order. It adds weight if they are unlike their columns, regular, or beside a name: four
    points make a header, and at three the user must say.
    """
    below = [other for other in below if len(other.cells) == len(row.cells) and shape.has_number(other)]
    numbered = [j for j in shape.numeric if j < len(row.cells) and is_number(row.cells[j])]
    cells = [tidy(cell) for cell in row.at(numbered)]
    steps = _steps(cells)
    if not below or not (all(step > 0 for step in steps) or all(step < 0 for step in steps)):
        return False
    pairs = [
        (cell, [tidy(other.cells[j]) for other in below if is_number(other.cells[j])])
        for cell, j in zip(cells, numbered, strict=True)
    ]
    several, many = len(cells) > 1, len(cells) > 2
    are_years = all(map(_YEAR.fullmatch, cells))
    are_positions = cells == [str(j) for j in range(len(cells))]
    even_steps = many and _is_even(cells) and not _is_even(list(filter(is_number, below[0].at(numbered))))
    empty_corner = not row.cells[0].strip()
    word_in_corner = 0 not in shape.numeric and not empty_corner

    # How the cells differ from the columns below them.
    only_years = are_years and not any(_YEAR.fullmatch(cell) for _, rest in pairs for cell in rest)
    far = several and all(_is_far(rough_value(cell), list(map(rough_value, rest))) for cell, rest in pairs)
    some = any if are_positions else all
    over_fractions = all(
        cell.isdecimal() and some(not c.lstrip("-").isdecimal() for c in rest) for cell, rest in pairs
    )
    if only_years or (far and many):
        weight = 2
    else:
        weight = int(far or (over_fractions and (are_positions or len(below) > 1)))

    signs_of_order = [
        many or (only_years and several),
        even_steps or (are_years and steps == [1]) or (are_positions and several),
        are_positions or (even_steps and (are_years or len(cells) > 4)),
    ]
    signs_of_names = [
        empty_corner,
        empty_corner and (are_positions or only_years),
        word_in_corner and (far or are_years or (even_steps and len(below) > _TYPED_BY_HAND)),
        word_in_corner and several and _heads_a_series(row, below),
    ]
    weight += sum(signs_of_order) + sum(signs_of_names)
    if any(map(is_label, row.at(shape.numeric))):
        weight += 2
    if weight == 3 and may_ask:
        skip = f", beside --skip {row.line - 1}" if row.line > 1 else ""
        raise InputError(
            f"{at} {row.line}: {row} may be column names or data; say which with --header or"
            f" --no-header{skip}"
        )
    return weight > 3


def _steps(cells: Sequence[str]) -> list[float]:
    return [b - a for a, b in pairwise(map(rough_value, cells))]


def _is_even(cells: Sequence[str]) -> bool:
    steps = _steps(cells)
    return bool(steps) and max(steps) - min(steps) < 1e-6 * abs(steps[0])


def _is_far(value: float, others: Sequence[float]) -> bool:
    """By three times their range, or below a tenth of the least."""
    if len(others) < 2:
        return False
    reach = 3 * (max(others) - min(others))
    return reach > 0 and (
        not min(others) - reach <= value <= max(others) + reach or 0 < 10 * value <= min(others)
    )


def _heads_a_series(row: Row, below: Sequence[Row]) -> bool:
    """Whether the first cell is a word over keys with digits, as `sample` is over s1, s2, s3."""
    keyed = [bool(re.search(r"\d", other.cells[0])) for other in (row, *below)]
    return not keyed[0] and all(keyed[1:])


def _choose(rows: list[Row], shape: Shape, at: str) -> Row:
    """The names among several rows of words: titles, group names, names, units."""
    width = shape.width
    if len(rows) > 1 and is_units(rows[-1], shape) and len(rows[-2].cells) == width:
        distinct = len(set(rows[-1].cells)) == width and rows[-1].filled == width
        if not distinct or (rows[-2].filled == width and not _is_title(rows[-2], rows[-1])):
            rows.pop()
    if len(rows) > 1 and not _is_title(rows[-2], rows[-1]):
        raise InputError(
            f"{at} {rows[-1].line}: {rows[-1]} has no numbers, like the row above it. If it holds the"
            f" column names, pass --skip {rows[-1].line - 1}; if units, delete it; if data, correct it"
        )
    return rows[-1]


def _is_title(row: Row, below: Row) -> bool:
    """Whether a row of words is plainly a title, or names groups of the columns below."""
    names = {cell.strip() for cell in row.cells} - {""}
    prose = row.cells[-1].startswith(" ") and not below.cells[-1].startswith(" ")
    return (
        prose or below.line > row.line + 1 or len(row.cells) != len(below.cells) or len(names) < below.filled
    )
