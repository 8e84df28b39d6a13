"""Numbers as people write them: either decimal mark, grouped thousands, a currency sign.

The patterns keep to the syntax that Python's `re` and polars share.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import polars as pl

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "<na>", "?", "\\n")
# These stand for a missing number, but among words they may well be a category.
NO_NUMBER = ("none", "missing", "-", "--", "–", "—", ".")

UNIT = re.compile(
    r"[(\[].*[)\]]|[-%°$€£¥]|°?[CFK]|(?:[kcmµn]?[mgsl]|min|h|ft|in|lb|mph|k?[WVAJN]h?|k?Pa|Hz|EUR|USD|units?)"
    r"[²³23]?(?:/\w+)?|"
)

_CURRENCIES = "$€£¥₹"
_OTHER_MARK = {".": ",", ",": "."}
_TWO_WAYS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # 1,234 is a fraction or more than a thousand
_SPACE_OR_APOSTROPHE = "[ '’]"


def _plain(mark: str) -> str:
    return rf"[-+]?(?:[0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"


def _grouped(mark: str) -> str:
    western = f"[0-9]{{0,2}}(?:[{_OTHER_MARK[mark]}][0-9]{{3}})+"
    spaced = f"[0-9]{{0,2}}(?:{_SPACE_OR_APOSTROPHE}[0-9]{{3}})+"
    return rf"[-+]?[1-9](?:{western}|{spaced})(?:[{mark}][0-9]*)?"


_ANY_NUMBER = re.compile("|".join(form(mark) for form in (_plain, _grouped) for mark in ".,"))
_NUMBER = {mark: re.compile(f"{_plain(mark)}|{_grouped(mark)}") for mark in ".,"}


@dataclass(frozen=True)
class Notation:
    """How one column writes its numbers."""

    decimal: str = "."
    grouped: bool = False  # whether the other mark in 1,234 is known to set off thousands
    currency: str = ""
    proven: bool = True  # false while no number has shown which mark is decimal
    doubt: str | None = None  # a cell whose value hangs on that
    missing: tuple[str, ...] = ()  # the user's own signs for a missing value

    def reads_as(self, other: "Notation") -> bool:
        return (self.decimal, self.grouped, self.currency) == (other.decimal, other.grouped, other.currency)


def tidy(cell: str) -> str:
    """A cell reduced to what decides whether it is a number."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    return cell.strip().strip(_CURRENCIES).strip().replace("-$", "-")


def is_number(cell: str) -> bool:
    """Whether the cell is a number in some notation."""
    return bool(_ANY_NUMBER.fullmatch(cell) or _ANY_NUMBER.fullmatch(tidy(cell)))


def rough_value(cell: str) -> float:
    """A number's value if its last mark is decimal: near enough to compare it with its neighbours."""
    return float(re.sub(f"{_SPACE_OR_APOSTROPHE}|[.,](?=.*[.,])", "", tidy(cell)).replace(",", "."))


def is_word(cell: str) -> bool:
    return not is_number(cell) and cell.strip().lower() not in MISSING + NO_NUMBER


def normalized(text: pl.Series, form: Literal["NFC", "NFKC"]) -> pl.Series:
    """Normalising is slow, and leaves ASCII as it is."""
    return text if text.str.len_bytes().equals(text.str.len_chars()) else text.str.normalize(form)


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
    cells = normalized(text.gather(rows), "NFKC").str.replace("−", "-", literal=True)
    if notation.currency:
        sign = re.escape(notation.currency)
        cells = cells.str.replace(f"^(-?){sign} ?| ?{sign}$", "${1}")
    mark, other = notation.decimal, _OTHER_MARK[notation.decimal]
    valid = cells.str.contains(f"^(?:{_NUMBER[mark].pattern})$")
    if not notation.grouped:
        valid &= cells.str.contains(mark, literal=True) | ~cells.str.contains(f"^{_TWO_WAYS.pattern}$")
    digits = (
        cells.filter(valid).str.replace_all(f"[{other}]|{_SPACE_OR_APOSTROPHE}", "").str.replace(",", ".")
    )
    return numbers.scatter(rows.filter(valid), digits.cast(pl.Float64))


@dataclass(frozen=True)
class Evidence:
    """Some cells of each column, from which its notation follows."""

    sample: Sequence[Sequence[str]]
    given: str | None  # the decimal mark, if the user said
    likely: str = "."
    is_sure: bool = False  # of the likely mark, for columns that show no other
    missing: tuple[str, ...] = ()
    is_open: bool = False  # Neither mark is likely, as with tabs, which spreadsheets write in any locale.

    def plus(self, later: Mapping[int, Sequence[str]]) -> "Evidence":
        return replace(self, sample=[[*cells, *later.get(j, ())] for j, cells in enumerate(self.sample)])

    def notations(self) -> tuple[Notation, ...]:
        """A column's decimal mark is that which its cells prove, else the other columns', else `likely`."""
        sample = [[cell for cell in cells if cell.strip() not in self.missing] for cells in self.sample]
        columns = [_telling(cells) for cells in sample]
        votes = [list(filter(None, map(_decimal_mark, cells))) for cells in columns]
        marks = [max(dict.fromkeys(vote), key=vote.count, default=None) for vote in votes]
        agreed = set(filter(None, marks)) or ({self.likely} if self.is_sure else set())
        shared = min(agreed) if len(agreed) == 1 else None
        evidence = replace(self, is_open=self.is_open and not _has_one_format(sample))
        return tuple(
            evidence._notation(
                raw, cells, self.given or own or shared, bool(self.given or own or self.is_sure)
            )
            for raw, cells, own in zip(sample, columns, marks, strict=True)
        )

    def _notation(
        self, raw: Sequence[str], cells: Sequence[str], proven: str | None, is_sure: bool
    ) -> Notation:
        mark, doubt = proven or self.likely, None
        thousands = [cell for cell in cells if _OTHER_MARK[mark] in cell and is_number(cell)]
        grouped = bool(thousands)
        signs = re.findall(f"[{_CURRENCIES}]", "".join(raw))
        currency = max(dict.fromkeys(signs), key=signs.count, default="")
        if two_ways := set(filter(_TWO_WAYS.fullmatch, cells)):
            others = [
                abs(rough_value(cell)) for cell in raw if is_number(cell) and tidy(cell) not in two_ways
            ]
            # 1,050 beside 950 would be out of scale as a fraction, and whoever writes 950 drops the last 0.
            scale = max(others, default=0) / min(abs(rough_value(cell)) for cell in two_ways)
            is_padded = scale > 0 and any(cell.endswith("0") for cell in two_ways)
            is_large = scale >= 100 or is_padded or currency or len(others) > 10 * len(two_ways)
            if proven:  # by another column, which this one may plainly contradict
                is_plain = is_sure or bool(thousands) or scale < 100 or not is_padded
            elif thousands:
                is_plain = two_ways <= set(thousands) and bool(is_large)
            else:
                is_plain = scale < 10 and not is_padded and not self.is_open
            doubt = None if is_plain else next(cell for cell in cells if cell in two_ways)
            if proven and two_ways >= set(thousands) and any(mark in cell for cell in cells):
                grouped &= scale >= 100  # among fractions such as 3.2, a lone 3,500 is more likely a slip
        return Notation(mark, grouped or bool(self.given), currency, bool(proven), doubt, self.missing)

    def has_decimal_commas(self, notations: Sequence[Notation]) -> bool:
        return any(
            notation.decimal == "," and any(is_number(cell) and not cell.isdecimal() for cell in cells)
            for notation, cells in zip(notations, self.sample, strict=True)
        )


def telling_cells(cells: pl.Series) -> list[str]:
    """A few numbers that end in a mark and three digits, as 1,234 does, and a few that do not."""
    cells = cells.drop_nulls()
    two_ways = cells.str.slice(-4, 1).is_in(list(_OTHER_MARK))
    some = [*cells.filter(two_ways).tail(50), *cells.filter(~two_ways).tail(50)]
    return list(filter(is_number, some))


def _has_one_format(sample: Sequence[Sequence[str]]) -> bool:
    """Whether every number has three decimals, as a program prints them, and not always a last one of 0."""
    numbers = [tidy(cell) for cells in sample for cell in cells if is_number(cell)]
    return all(map(_TWO_WAYS.fullmatch, numbers)) and not all(cell.endswith("0") for cell in numbers)


def _telling(cells: Sequence[str]) -> list[str]:
    """The cells that show the notation. In a column with no comma, one such as 3.25 is enough."""
    if "," not in "".join(cells):
        proof = next((cell for cell in cells if "." in cell and _decimal_mark(cell) == "."), None)
        if proof:
            return [proof]
    return [tidy(cell) for cell in cells if not cell.isdecimal()]


def _decimal_mark(cell: str) -> str | None:
    """The decimal mark that this cell proves, if it proves one."""
    fits = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
    return fits[0] if len(fits) == 1 else None
