import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regress.tables.column import Column
from regress.tables.numbers import Notation

# A cell, and then its text, its number, its level, and whether it is a word.
READINGS = {
    None: (None, None, None, False),
    " NA ": (None, None, None, False),
    "\\N": (None, None, None, False),
    "-999": (None, None, None, False),
    "None": ("None", None, "None", False),
    "2.0": ("2.0", 2.0, "2", False),
    " 2": ("2", 2.0, "2", False),
    "−１,２００.5": ("−１,２００.5", -1200.5, "−１,２００.5", False),
    "nano": ("nano", None, "nano", True),
    "e\u0301 ": ("e\u0301", None, "é", True),
    "é": ("é", None, "é", True),
}


@pytest.mark.parametrize("repeats", [1, 5])
@given(st.lists(st.sampled_from(list(READINGS)), min_size=1, unique=True))
def test_a_cell_reads_the_same_however_often_it_repeats(repeats, cells):
    cells = cells * repeats
    column = Column(pl.Series(cells, dtype=pl.String), Notation(missing=("-999",)))
    expected = [READINGS[cell] for cell in cells]

    assert (column.dictionary is None) == (repeats == 1)
    assert list(zip(column.text, column.numbers, column.levels, column.is_word, strict=True)) == expected
    assert sorted(column.distinct_words) == sorted({level for *_, level, is_word in expected if is_word})
