"""One column of one piece, both as numbers and as words."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any

import numpy as np
import polars as pl

from regress.tables.numbers import (
    MISSING,
    NO_NUMBER,
    Notation,
    is_number,
    normalized,
    plain_numbers,
    rough_value,
    to_numbers,
)

_SAMPLED_CELLS = 2000  # that show whether a column's texts repeat


def _cell_by_cell(method: Callable[..., pl.Series]) -> Callable[..., pl.Series]:
    """For a method that looks at each cell alone: where texts repeat, it looks at each text once."""

    @wraps(method)
    def on_each_text(column: "Column", *arguments: Any) -> pl.Series:
        if column.dictionary is None:
            return method(column, *arguments)
        texts, codes = column.dictionary
        values = method(texts, *arguments)
        return values.new_from_index(0, len(codes)) if values.n_unique() == 1 else values.gather(codes)

    return on_each_text


@dataclass(frozen=True)
class Column:
    cells: pl.Series
    notation: Notation

    @cached_property
    def dictionary(self) -> "tuple[Column, pl.Series] | None":
        """The distinct texts, and each cell's position among them. None unless most of them repeat."""
        if self.cells.dtype != pl.String:
            return None
        sample = self.cells.gather_every(1 + len(self.cells) // _SAMPLED_CELLS)
        if 2 * sample.n_unique() >= len(sample):
            return None
        texts = self.cells.unique().sort(nulls_last=True)
        codes = self.cells.cast(pl.Enum(texts.drop_nulls())).to_physical().cast(pl.UInt32)
        return Column(texts, self.notation), codes.fill_null(len(texts) - 1)

    @cached_property
    @_cell_by_cell
    def text(self) -> pl.Series:
        """The cells without surrounding space, and null where a value is missing."""
        text = self.cells.cast(pl.String).str.strip_chars()
        gaps = _is_one_of(text, MISSING)
        if self.notation.missing:
            gaps |= text.is_in(self.notation.missing) | to_numbers(text, self.notation).is_in(self._sentinels)
        return text.set(gaps.fill_null(False), None) if gaps.any() else text

    @property
    def _sentinels(self) -> list[float]:
        """The numbers that stand for a missing one, also as a column of float32 would hold them."""
        values = [rough_value(sign) for sign in self.notation.missing if is_number(sign)]
        with np.errstate(over="ignore"):
            return list({*values, *np.array(values, np.float32).tolist()})

    @cached_property
    @_cell_by_cell
    def numbers(self) -> pl.Series:
        if self.cells.dtype == pl.String:
            numbers = plain_numbers(self.cells, self.notation)
            if numbers.null_count() > self.cells.null_count() or self.notation.missing:
                numbers = to_numbers(self.text, self.notation)
            return numbers.fill_nan(None)
        numbers = self.cells if self.plainly_finite else self.cells.fill_nan(None)
        return numbers.replace(self._sentinels, None) if self.notation.missing else numbers

    @cached_property
    def plainly_finite(self) -> bool:
        """One quick pass rules out NaN and infinity in a column that was parsed straight to floats."""
        return self.cells.dtype == pl.Float64 and math.isfinite(self.cells.sum())

    @cached_property
    @_cell_by_cell
    def levels(self) -> pl.Series:
        """The cells as categories, in which 2.0 is 2."""
        text = normalized(self.text, "NFC")
        return (
            text.str.replace(r"^(-?\d+)\.0+$", "${1}")
            if text.str.contains(".0", literal=True).any()
            else text
        )

    @property
    def distinct_words(self) -> pl.Series:
        """As `levels` spells them."""
        column = self.dictionary[0] if self.dictionary else self
        words = column.levels.filter(column.is_word)
        return words.gather(words.hash().arg_unique())  # far quicker than comparing the texts

    @_cell_by_cell
    def matches(self, pattern: str) -> pl.Series:
        return self.levels.str.contains(pattern)

    @cached_property
    @_cell_by_cell
    def is_word(self) -> pl.Series:
        """Whether a cell holds neither a number nor a sign for a missing one."""
        return (self.numbers.is_null() & ~_is_one_of(self.text, NO_NUMBER)).fill_null(False)

    def word_rows(self) -> pl.Series:
        if self.cells.dtype != pl.String or not self.numbers.has_nulls():
            return pl.Series(dtype=pl.UInt32)
        return self.is_word.arg_true()


def _is_one_of(text: pl.Series, words: tuple[str, ...]) -> pl.Series:
    """In any case. Turning each cell to lower case would take several times as long."""
    return text.str.contains(f"(?i)^(?:{'|'.join(map(pl.escape_regex, words))})$")
