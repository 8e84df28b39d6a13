"""Numbers as people write them: either decimal mark, grouped thousands, a currency sign.

The patterns keep to the syntax that Python's `re` and polars share.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from regress.errors import InputError

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "<na>", "?", "\\n")
# These stand for a missing number, but among words they may well be a category.
NO_NUMBER = ("none", "missing", "-", "--", "–", "—", ".")

_CURRENCIES = "$€£¥₹"
_OTHER_MARK = {".": ",", ",": "."}
_TWO_WAYS = r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}"  # 1,234 is a fraction or more than a thousand
_SPACE_OR_APOSTROPHE = "[ '’]"


def _plain(mark: str) -> str:
    return rf"[-+]?(?:[0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"


def _grouped(mark: str) -> str:
    western = f"[0-9]{{0,2}}(?:[{_OTHER_MARK[mark]}][0-9]{{3}})+"
    spaced = f"[0-9]{{0,2}}(?:{_SPACE_OR_APOSTROPHE}[0-9]{{3}})+"
    return rf"[-+]?[1-9](?:{western}|{spaced})(?:[{mark}][0-9]*)?"


_NUMBER = {mark: re.compile(f"{_plain(mark)}|{_grouped(mark)}") for mark in ".,"}


@dataclass(frozen=True)
class Notation:
    """How one column writes its numbers."""

    decimal: str = "."
    grouped: bool = False  # whether the other mark in 1,234 is known to set off thousands
    currency: str = ""


def tidy(cell: str) -> str:
    """A cell reduced to what decides whether it is a number."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    return cell.strip().strip(_CURRENCIES).strip().replace("-$", "-")


def is_number(cell: str) -> bool:
    """Whether the cell is a number in some notation."""
    cell = tidy(cell)
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def is_word(cell: str) -> bool:
    return not is_number(cell) and cell.strip().lower() not in MISSING + NO_NUMBER


def plain_numbers(text: pl.Series, notation: Notation) -> pl.Series:
    """The cells that are bare numbers, as floats, and null for the others."""
    if notation.decimal == ",":
        text = text.str.replace_many([",", "."], [".", ","])
    return text.cast(pl.Float64, strict=False)


def to_numbers(text: pl.Series, notation: Notation) -> pl.Series:
    """Stripped cells as floats, and null for each that is no number in this notation."""
    numbers = plain_numbers(text, notation)
    rows = (numbers.is_null() & text.is_not_null()).arg_true()
    rows = rows.filter(text.gather(rows).str.contains(r"\d"))
    if rows.is_empty():
        return numbers
    cells = text.gather(rows).str.normalize("NFKC").str.replace("−", "-", literal=True)
    if notation.currency:
        sign = re.escape(notation.currency)
        cells = cells.str.replace(f"^(-?){sign} ?| ?{sign}$", "${1}")
    mark, other = notation.decimal, _OTHER_MARK[notation.decimal]
    valid = cells.str.contains(f"^(?:{_NUMBER[mark].pattern})$")
    if not notation.grouped:
        valid &= cells.str.contains(mark, literal=True) | ~cells.str.contains(f"^{_TWO_WAYS}$")
    digits = cells.str.replace_all(f"[{other}]|{_SPACE_OR_APOSTROPHE}", "").str.replace(",", ".")
    return numbers.scatter(rows.filter(valid), digits.filter(valid).cast(pl.Float64))


def infer_notations(
    sample: Sequence[Sequence[str]], places: Sequence[str], decimal: str | None, likely: str
) -> tuple[Notation, ...]:
    """Each column's notation, from a sample of its cells. `places` names the columns in messages.

    A column's own cells decide its decimal mark, then the other columns'. If none does, the mark is the
    `likely` one, provided that no number then changes by a factor of a thousand.
    """
    columns = [_telling(cells) for cells in sample]
    votes = [Counter(filter(None, map(_decimal_mark, cells))) for cells in columns]
    marks = [vote.most_common(1)[0][0] if vote else None for vote in votes]
    agreed = {mark for mark in marks if mark}
    notations = []
    for raw, cells, own, place in zip(sample, columns, marks, places, strict=True):
        two_ways = [cell for cell in cells if re.fullmatch(_TWO_WAYS, cell)]
        mark = decimal or own or (min(agreed) if len(agreed) == 1 else None)
        if mark is None:
            mark = likely
            for cell in two_ways:
                if mark not in cell:
                    raise InputError(
                        f"{place}: {cell!r} may have a decimal mark or a thousands mark, and no other"
                        " number shows which; say which is decimal with --decimal . or --decimal ,"
                    )
        # Among fractions such as 3.2, a lone 3,500 is more likely a slip than a grouped number.
        thousands = [cell for cell in cells if _OTHER_MARK[mark] in cell and is_number(cell)]
        fractions = any(mark in cell for cell in cells)
        grouped = bool(thousands) and (not fractions or not set(thousands) <= set(two_ways))
        signs = Counter(re.findall(f"[{_CURRENCIES}]", "".join(raw)))
        currency = signs.most_common(1)[0][0] if signs else ""
        notations.append(Notation(mark, grouped or decimal is not None, currency))
    return tuple(notations)


def _telling(cells: Sequence[str]) -> list[str]:
    """The cells that bear on the notation. With no comma about, one that proves a decimal point will do."""
    if "," not in "".join(cells):
        proof = next((cell for cell in cells if "." in cell and _decimal_mark(cell) == "."), None)
        if proof:
            return [proof]
    return [tidy(cell) for cell in cells if not cell.isdecimal()]


def _decimal_mark(cell: str) -> str | None:
    """The decimal mark that this cell proves, if it proves one."""
    fits = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
    return fits[0] if len(fits) == 1 else None
