"""Headers, numbers and categories that only their neighbours explain."""

import pytest

from regress.errors import InputError
from regress.tables import table
from regress.tables.choice import Roles
from tests.test_regress.test_tables.loading import load

SPECTRA = "s1,0.1,0.5,0.2\ns2,0.3,0.4,0.6\ns3,0.2,0.9,0.1\n"
FARMS = '"a","A","1","3",\n"b","B","2","5",\n"c","C","3","6",\n"d","D","4","10",\n'
LINE = {"column1": [1, 2, 3, 4], "column2": [3, 5, 6, 10]}


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("sample,400,410,420\n" + SPECTRA, "400 410 420"),
        ("sample,3999.5,3997.6,3991.2\n" + SPECTRA, "3999.5 3997.6 3991.2"),
        ("sample,1,2,3\n" + SPECTRA, "1 2 3"),
        ("Spectra\n\n,400,450,600\n" + SPECTRA, "400 450 600"),
        ("400,410,420\n.1,.2,3\n.3,.1,4\n.2,.2,5\n", "400 410 420"),
        ("400,410,420,fat\n.1,.2,.4,3\n.3,.1,.2,4\n.2,.2,.1,5\n", "400 410 420 fat"),
        ("country,1990,2010\nChad,5,7\nPeru,6,9\nFiji,2,1\n", "1990 2010"),
        ('"Origin","Survey",\n\n"Farm","Code","2001","2002",\n' + FARMS, "2001 2002"),
        (",,Yield,Yield\nFarm,Code,2001,2002\n" + FARMS.replace(",\n", "\n"), "2001 2002"),
        ("city,18,25,65\nRome,1200,1500,2200\nOslo,1100,1400,2600\n", "city=Rome 18 25 65"),
        ("land,2001,2002,2003\nChad,1900,1950,2010\nPeru,6,1,7\nFiji,8,2,2\n", "2001 2002 2003"),
        ("Origin,Survey,Final\n\nFarm,2001,2002\na,1,3\nb,2,5\nc,3,6\n", "2001 2002"),
        ("Station,12\nLatitude,51.5\n\nx,y\n1,3\n2,5\n3,6\n", "x y"),
        ("x y\n1 3\n# checked\n2 5\n(2 rows in all)\n", "x y"),
        ("smoker,age,cost\nsmoker,30,5\nnon-smoker,40,2\nsmoker,50,9\n", "smoker=smoker age cost"),
        ("Trial\ncontrol,y\ncontrol,5\ndrug,2\ncontrol,9\n", "control=drug y"),
        ("# made by hand\n# x y\n2 3\n4 5\n", "x y"),
        ("x,y\n2001,2002\n1,3\n2,5\n", "x y"),
    ],
)
def test_a_header_is_unlike_the_rows_below_it(read, content, names):
    assert list(read(content)[0]) == names.split()


@pytest.mark.parametrize(
    "content",
    [
        "1,2,3\n4,5,7\n2,9,4\n",
        "a,1,2,3\nb,2,3,5\nc,4,1,1\n",
        "0,0,0\n.1,.5,.2\n.3,.4,.6\n",
        "900,70\n1,2\n2,5\n",
    ],
)
def test_a_first_row_like_the_others_is_data(read, content):
    assert read(content)[1].rows == 3


@pytest.mark.parametrize(
    "content",
    [
        "400,450,600\n.1,.2,3\n.3,.1,4\n",
        "g,400,410\na1,.1,.2\na2,.3,.1\n",
        "1,2,3,4,5\n7,3,0,9,2\n1,8,4,4,6\n",
        "name,10,20,30\nann,12,25,31\nbob,8,19,40\ncy,15,11,22\ndi,9,30,28\n",
    ],
)
def test_a_first_row_that_may_be_either_is_asked_about(read, content):
    with pytest.raises(InputError, match=r"line 1.*--header or --no-header"):
        read(content)


@pytest.mark.parametrize("remark", ["# note {}", "# some words", "#", "# run {0}, at {0}; ok", "#{} 7"])
def test_remarks_get_one_note(read, remark):
    columns, dataset = read("".join(remark.format(i) + "\n" for i in range(12)) + "1 3\n2 5\n3 6\n4 10\n")
    [note] = dataset.table.skipped
    assert (columns, note.endswith("and 11 more lines")) == (LINE, True)


def column(cells, separator):
    return f"x{separator}y\n" + "".join(f"{cell}{separator}{i % 7}\n" for i, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        (["900", "950", "1.000", "1.050"], "\t"),
        (["950", "1,000"], ";"),
        (["45", "87", "1.234"], "|"),
        (["1.100", "1.250", "2.400"], "\t"),
        (["1.104", "12.257", "2.413"], "\t"),
        ([*map(str, range(700, 1000)), "1.001"], "\t"),
        ([f"1.{i}" for i in range(999, 700, -1)] + ["950"], "\t"),
    ],
)
def test_what_may_be_thousands_is_not_taken_for_a_fraction(read, monkeypatch, cells, separator):
    monkeypatch.setattr(table, "PIECE_BYTES", 300)
    with pytest.raises(InputError, match="--decimal"):
        read(column(cells, separator))
    values = read(column(cells, separator), decimal="." if separator == ";" else ",")[0]["x"]
    assert values == [int(cell.replace(".", "").replace(",", "")) for cell in cells]


@pytest.mark.parametrize(
    ("first", "late", "separator", "value"),
    [
        ("950", '"1,000"', ",", 1000),
        ("950.5", '"1,234"', ",", 1234),
        ('"$1,200"', '"$1,234"', ",", 1234),
        ("950", "1.000", ";", 1000),
        ("950", "1 000", ";", 1000),
        ("9", "2,5", "\t", 2.5),
        ("9", "2.5", ";", 2.5),
        ("9", "$12", ",", 12),
        ("1,250", "2,5", "\t", 2.5),
    ],
)
@pytest.mark.parametrize("before", [3, 300])
def test_a_notation_may_show_itself_anywhere(read, monkeypatch, first, late, separator, value, before):
    monkeypatch.setattr(table, "PIECE_BYTES", 300)
    assert read(column([first] * before + [late], separator))[0]["x"][-1] == value


def test_another_columns_point_does_not_overrule_a_columns_own_thousands(read):
    with pytest.raises(InputError, match=r"'1\.000' may have"):
        read("x\ty\n950\t1.5\n1.000\t2.5\n")


@pytest.mark.parametrize(
    "text",
    [
        "x\ty\n1.104\t3.250\n2.413\t5.871\n",
        "x\ty\n1.104\t0.25\n2.413\t5\n",
        "x y\n1.104 3\n2.413 5\n",
        "x,y\n1.104,3\n2.413,5\n",
    ],
)
def test_three_decimals_are_a_fraction_where_the_file_shows_it(read, text):
    assert read(text)[0]["x"] == [1.104, 2.413]


def test_doubt_about_a_column_that_is_not_used_is_no_error(read):
    assert read("id\tx\ty\n950\t1\t2\n1.000\t2\t5\n", Roles(exclude=["id"]))[0] == {"x": [1, 2], "y": [2, 5]}


@pytest.mark.parametrize(
    "labels",
    [
        ("1. Low", "2. High"),
        ("2Door", "Van"),
        ("2WD", "4WD"),
        ("1A", "1B"),
        ("1 - Poor", "2 - Fair"),
        ("3M", "7-Eleven"),
        ("<5", ">5"),
    ],
)
def test_labels_that_start_with_a_digit_are_categories(read, labels):
    content = "grade,y\n{0},1\n{0},3\n{1},6\n{1},8\n".format(*labels)
    assert read(content)[0] == {f"grade={labels[1]}": [0, 0, 1, 1], "y": [1, 3, 6, 8]}


@pytest.mark.parametrize(
    "cells", [["1 kg", "500 g"], ["3 crates", "5 crates", "6 crates"], ["2 lb", "3 lb", "unknown"]]
)
def test_amounts_with_units_are_not(read, cells):
    with pytest.raises(InputError, match="no unit"):
        read(column(cells * 2, ","))


def test_a_factor_from_r_is_asked_about(read):
    content = '"","cyl","am","mpg"\n"1","4","1",30\n"2","6","0",21.5\n"3","4","0",27\n"4","8","1",15\n'
    with pytest.raises(InputError, match="--categorical 'cyl' or --numeric 'cyl'"):
        read(content)
    assert list(read(content, Roles(categorical=["cyl"]))[0]) == ["cyl=6", "cyl=8", "am", "mpg"]
    assert read(content, Roles(numeric=["cyl"]))[0]["cyl"] == [4, 6, 4, 8]
    assert read('"x","y"\n"4","1,5"\n"4","2,5"\n"6","3"\n')[0] == {"x": [4, 4, 6], "y": [1.5, 2.5, 3]}


@pytest.mark.parametrize(
    ("content", "missing"),
    [
        ("x,k,y\n***,a,1\n2,a,2\n3,***,3\n4,b,5\n", ("***",)),
        ("x;k;y\n-200,0;a;1,5\n2;a;2\n3;b;-200\n4;b;5\n", ("-200",)),
        ("x,k,y\n-999.90,a,1\n2,a,2\n3,b,n.d.\n4,b,5\n", ("-999.9", "n.d.")),
    ],
)
def test_the_users_own_signs_for_missing(read, content, missing):
    columns, dataset = read(content, missing=missing)
    assert (columns, dataset.rows_read) == ({"x": [2, 4], "k=b": [0, 1], "y": [2, 5]}, 4)


@pytest.mark.parametrize(
    ("line", "count", "cause"),
    [
        ("1," * 5_000_000, 1, "over 8 MB long"),
        ("1,2\n" * 300 + "1," * 5_000_000, 1, "line 301 is over 8 MB long"),
        ("1," * 99_999 + "1\n", 3, "100,000 columns"),
        ("1 " * 99_999 + "1\n", 3, "100,000 columns"),
    ],
    ids=["one line", "a late line", "commas", "spaces"],
)
def test_input_past_a_limit_is_refused(tmp_path, line, count, cause):
    (path := tmp_path / "d.csv").write_text(line * count)
    with pytest.raises(InputError, match=cause):
        load(path)
