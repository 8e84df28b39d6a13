"""Spreadsheets."""

import datetime
import zipfile

import pytest
import xlsxwriter

from regress.errors import InputError
from tests.test_regress.test_tables.loading import load


def test_a_workbook_keeps_every_digit_and_finds_its_table(tmp_path):
    values = [1e-20 / 3, 0.1 + 0.7, 1.234, 123456.789012345]
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        book.add_worksheet("Notes").write("A1", "See the next sheet")
        sheet = book.add_worksheet("Data")
        sheet.write("B2", "Title")
        sheet.write_row("B4", ["day", "x", "typed", "y"])
        days = [datetime.date(2024, 1, day) for day in range(1, 5)]
        sheet.write_column("B5", days, book.add_format({"num_format": "yyyy-mm-dd"}))
        sheet.write_column("C5", values)
        sheet.write_column("D5", ["1,5", "2,25", "3", "1.000,5"])
        sheet.write_column("E5", [1.125, 2.375, 3.625, 4.875])
    columns, dataset = load(path)
    assert columns["x"] == pytest.approx(values, rel=1e-15, abs=0)
    assert (columns["typed"], columns["y"]) == ([1.5, 2.25, 3, 1000.5], [1.125, 2.375, 3.625, 4.875])
    assert list(dataset.left_out) == ["day"]


def test_a_typo_in_a_workbook_is_given_its_row(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for i, row in enumerate([["x", "y"], [1, 2], [2, 3], ["3o", 4], [4, 6]]):
            sheet.write_row(i + 2, 0, row)
    with pytest.raises(InputError, match="row 6, column 'x': '3o'"):
        load(path)


ROWS = [["x", "y"], [950, 12], [1.25, 14], [1.125, 16], [4, 18]]
COLUMNS = {"x": [950, 1.25, 1.125, 4], "y": [12, 14, 16, 18]}


def workbook(path, formulas=(), rows=ROWS):
    """The rows, and below them a row of formulas with these results."""
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for i, row in enumerate(rows):
            sheet.write_row(i, 0, row)
        for j, result in enumerate(formulas):
            sheet.write_formula(len(rows), j, f"=SUM({'AB'[j]}2:{'AB'[j]}5)", None, result)
    return path


@pytest.mark.parametrize("error", ["#SPILL!", "#CALC!", "#GETTING_DATA", "#FIELD!", "#DIV/0!"])
def test_every_error_value_is_missing(tmp_path, error):
    with (
        zipfile.ZipFile(workbook(tmp_path / "a.xlsx", [7, "#REF!"])) as old,
        zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"#REF!", error.encode()))
    columns, dataset = load(tmp_path / "b.xlsx")
    assert (columns, dataset.missing) == (COLUMNS, {"y": 1})


def test_a_row_of_formulas_that_sum_the_others_is_named(tmp_path):
    with pytest.raises(InputError, match="row 6 holds the sums of the rows above"):
        load(workbook(tmp_path / "a.xlsx", [956.375, 60]))


def test_formulas_that_were_never_worked_out_are_not_zeros(tmp_path):
    assert load(workbook(tmp_path / "a.xlsx", [0, 0]))[0] == COLUMNS


def test_notes_below_the_table_are_passed_over(tmp_path):
    columns, dataset = load(workbook(tmp_path / "a.xlsx", rows=[*ROWS, [], ["Source: a survey"]]))
    assert (columns, dataset.table.skipped) == (COLUMNS, ("below the data: 'Source: a survey'",))


def test_a_true_number_has_no_thousands_mark(tmp_path):
    assert load(workbook(tmp_path / "a.xlsx", rows=ROWS[:2] + ROWS[3:]))[0]["x"] == [950, 1.125, 4]
