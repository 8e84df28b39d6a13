"""Files as people save them give the numbers of a clean one, or an error that names the cause."""

import gzip
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regress.errors import InputError
from regress.tables import open_table
from regress.tables.choice import Roles
from regress.tables.sources import blocks
from regress.tables.table import Reading
from regress.tables.text import TextPiece
from tests.test_regress.test_tables.loading import load

CLEAN = """Größe,rooms,city,price
1250.5,3,Köln,301000.25
980.25,2,Bonn,255000.5
1500.75,4,Köln,380500.75
2100.5,5,Essen,420000.5
760.25,1,Bonn,190250.25
"""
HEADER, BODY = CLEAN.split("\n", 1)
EXPECTED = {
    "Größe": [1250.5, 980.25, 1500.75, 2100.5, 760.25],
    "rooms": [3, 2, 4, 5, 1],
    "city=Essen": [0, 0, 0, 1, 0],
    "city=Köln": [1, 0, 1, 0, 0],
    "price": [301000.25, 255000.5, 380500.75, 420000.5, 190250.25],
}
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def each_line(change, text=CLEAN):
    return "".join(change(line) + "\n" for line in text.splitlines())


def numbered(text):
    return "".join(f"{i + 1},{line}\n" for i, line in enumerate(text.splitlines()))


def grouped(text, mark):
    return re.sub(r"(\d)(\d{3}[.,])", rf"\1{mark}\2", text)


SAME = {
    "clean": CLEAN,
    "decimal commas": SEMICOLONS,
    "semicolons and points": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": SEMICOLONS.replace(";", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "one space": CLEAN.replace(",", " "),
    "aligned": each_line(lambda line: "".join(f"{cell:>12}" for cell in line.split(","))),
    "spaces and decimal commas": SEMICOLONS.replace(";", " "),
    "quoted decimal commas": each_line(lambda line: '"' + line.replace(";", '","') + '"', SEMICOLONS),
    "space after separator": CLEAN.replace(",", ", "),
    "space before quotes": CLEAN.replace(",", ", ").replace("Bonn", '"Bonn"'),
    "space around cells": CLEAN.replace(",", " , "),
    "thousands points": grouped(SEMICOLONS, "."),
    "thousands spaces": grouped(SEMICOLONS, "\u202f"),
    "thousands commas": grouped(CLEAN.replace(",", "\t"), ","),
    "currency": each_line(lambda line: re.sub(r",(\d{6})", r",$\1", line)),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": SEMICOLONS.encode("cp1252"),
    "decomposed accents": CLEAN.replace("ö", "o\u0308", 2),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2).replace("5\n2", "5\r2"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n"),
    "rows of separators": CLEAN + ",,,\n   \n,,,\n",
    "title": "Houses sold\n\n" + CLEAN,
    "title with a comma": "Houses, 2024\n" + CLEAN,
    "padded title": "Houses,,,\nRows,5,,\n,,,\n" + CLEAN,
    "export details": "Source,office\nRows,5\n" + CLEAN,
    "remarks": "# made by a script, today\n" + CLEAN.replace("\n980", "\n# checked\n980"),
    "savetxt header": "# " + CLEAN,
    "many remarks": "".join(f"# step {i}, 2, 3, 4\n" for i in range(300)) + CLEAN,
    "a source below": CLEAN + "\nSource: the land registry\nPrinted on 3 May, by hand\n",
    "a padded source below": SEMICOLONS + ";;;\nSource: the land registry;;;\n",
    "more notes than rows": CLEAN.replace(",", " ") + "All prices include the tax\n" * 9,
    "group names": "House,,Place,Sale\n" + CLEAN,
    "units row": f"{HEADER}\n(m²),-,,EUR\n{BODY}",
    "excel hint": "sep=;\n" + SEMICOLONS,
    "trailing separator": each_line(lambda line: line + ","),
    "trailing separator below the header": HEADER + "\n" + each_line(lambda line: line + ",", BODY),
    "trailing separator in the header": f"{HEADER},\n{BODY}",
    "a note in the margin": each_line(lambda line: line + ",").replace("255000.5,", "255000.5,17"),
    "pandas index": f",{HEADER}\n{numbered(BODY)}",
    "pandas index read back": f"Unnamed: 0,{HEADER}\n{numbered(BODY)}",
    "write.csv": f'"",{HEADER}\n{numbered(BODY)}',
    "write.table": f"{HEADER}\n{numbered(BODY)}".replace(",", " "),
    "header spaces": CLEAN.replace("rooms", " rooms "),
}


@pytest.mark.parametrize("case", SAME)
def test_everyday_forms_give_the_clean_numbers(read, case):
    columns, dataset = read(SAME[case])
    assert list(columns.items()) == list(EXPECTED.items())
    assert dataset.rows_read == 5


REFUSED = [
    (CLEAN.replace("980.25", "98O.25"), r"line 3, column 'Größe': '98O.25' is not a number"),
    (CLEAN.replace("301000.25", "3O1"), r"line 2, column 'price': '3O1' is not a number"),
    (CLEAN.replace("\n", "\n\n").replace(",4,", ",four,"), r"line 7, column 'rooms': 'four'"),
    (CLEAN.replace("Essen", '"Es\nsen"').replace("760.25", "7..2"), r"line 7, column 'Größe': '7..2'"),
    (BODY.replace("1250.5", "l250.5"), r"line 1, column 'column1': 'l250.5'"),
    ("city,y\nBonn,12x\nUlm,3\nBonn,4\nUlm,5\n", r"line 2, column 'y': '12x'"),
    ("Bonn,12x\nUlm,3\nBonn,4\nUlm,5\n", r"line 1, column 'column2': '12x'"),
    ("4,4,fat\n.1,.2,3\n.3,.1,4\n.2,.2,5\n", r"line 1.*'fat' is not a number.*--header"),
    ("x,y\nabc,def\n1,2\n3,4\n5,7\n", r"line 2: .* has no numbers"),
    ("x,y\n1,2\n2,3\n3,5\nx,y\n4,6\n", r"line 5, column 'y': 'y'"),
    ("x,y\na,1\nb,2\n3,3\na,4\n", r"line 4, column 'x': '3' is a number, but 'a' on line 2 is not"),
    (CLEAN.replace("980.25", "inf"), r"line 3.*'inf' is not a finite number"),
    (CLEAN.replace("980.25", "#DIV/0!"), r"line 3.*'#DIV/0!'"),
    (SEMICOLONS.replace("980,25", "980.25"), r"line 3.*'980.25' is not written like"),
    ("x\ty\n3.21\t1\n3,500\t2\n0.5\t3\n", r"line 3.*'3,500' is not written like"),
    ("x\ty\n1,234\t1\n2,500\t2\n", r"'1,234' may have a decimal mark or a thousands mark"),
    ("x;y\n1.234;1\n2.500;2\n", r"'1.234' may have a decimal mark or a thousands mark"),
    ("x,y\n3 kg,1\n4 kg,2\n3 kg,2\n", r"line 2.*'3 kg' is not a number.*no unit"),
    ("x,y\n3%,1\n4%,2\n5%,2\n", r"line 2.*'3%' is not a number"),
    ("x,y\n$3,1\n€4,2\n$5,2\n", r"line 3.*'€4'"),
    ("x,y\n1,5,2,5\n2,5,3,5\n", r"line 1: .* 2 names, but the rows have 4 fields"),
    (CLEAN.replace("2,Bonn", "Bonn"), r"line 3: 3 fields where the table has 4"),
    (CLEAN.replace("1250.5", "1250,5"), r"line 2: 5 fields where the table has 4"),
    ("a,b,y\n1,2,3\n4,5\n6,7,8\n9,1,2\n", r"line 3: 2 fields"),
    ("a b y\n1 2 3\n4  5\n6 7 8\n9 1 2\n", r"line 3: 2 fields"),
    (CLEAN.replace("1,Bonn", '1,"Bonn'), r"line 6: a quote is not closed"),
    (CLEAN + "6592.25,15,Total,1546752.25\n", r"line 7.*row of totals"),
    ("0,1,2\n1,3,5\n2,5,8\n", r"--header or --no-header"),
    ("x,x,y\n1,2,3\n", r"more than one column named 'x'"),
    ("x,y\n1,a\n2,b\n", r"'a' is not a number, but this column is the target"),
    ("x,y\n1,\n2,\n", r"'y' is empty, but it is the target"),
    ("x,z,y\n1,,2\n,3,4\n", r"every row .* has a missing value"),
    ("y\n1\n2\n", r"no column to fit 'y' on"),
    (HEADER, r"no rows of data"),
    ("", r"is empty"),
    (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0", r"not .*text"),
    (b"PK\x03\x04 broken", r"cannot be read as a workbook"),
]


@pytest.mark.parametrize(("content", "cause"), REFUSED)
def test_what_cannot_be_trusted_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("content", "reading", "expected"),
    [
        ("1,5;2,5\n3,5;4\n", {}, {"column1": [1.5, 3.5], "column2": [2.5, 4]}),
        ("\ufeff2,3\n4,5\n", {}, {"column1": [2, 4], "column2": [3, 5]}),
        ("Trial run\n2,3\n4,5\n", {}, {"column1": [2, 4], "column2": [3, 5]}),
        ("0,1\n1,3\n2,5\n", {}, {"column1": [0, 1, 2], "column2": [1, 3, 5]}),
        (",0,1\n0,.5,1.5\n1,2.5,3\n", {}, {"0": [0.5, 2.5], "1": [1.5, 3]}),
        ("2019,2020\n5,6\n7,9\n", {}, {"2019": [5, 7], "2020": [6, 9]}),
        ("0,1,2\n5,3,5\n", {"header": True}, {"0": [5], "1": [3], "2": [5]}),
        ("# x y\n2 3\n4 5\n", {}, {"x": [2, 4], "y": [3, 5]}),
        ("floor area  y\n2   3\n4   5\n", {}, {"floor area": [2, 4], "y": [3, 5]}),
        ("m,s\n2,3\n4,5\n", {}, {"m": [2, 4], "s": [3, 5]}),
        ("x;y\n1,234;1\n2,500;2\n", {}, {"x": [1.234, 2.5], "y": [1, 2]}),
        ("x;y\n1.234;1,5\n2.500;2\n", {}, {"x": [1234, 2500], "y": [1.5, 2]}),
        ("x\ty\n1,234\t1\n2,500\t2\n", {"decimal": "."}, {"x": [1234, 2500], "y": [1, 2]}),
        ("x,y\n−1.5,１２\n2,3\n", {}, {"x": [-1.5, 2], "y": [12, 3]}),
        ("面积,y\n2,3\n4,5\n".encode("gbk"), {"encoding": "gbk"}, {"面积": [2, 4], "y": [3, 5]}),
        ('k,y\n5" a,1\nb,2\nb,3\n', {}, {"k=b": [0, 1, 1], "y": [1, 2, 3]}),
        ("k,y\nNone,1\nSome,2\nNone,3\n", {}, {"k=Some": [0, 1, 0], "y": [1, 2, 3]}),
        (gzip.compress(b"x,y\n2,3\n4,5\n", mtime=0), {"name": "d.csv.gz"}, {"x": [2, 4], "y": [3, 5]}),
    ],
)
def test_values(read, content, reading, expected):
    assert read(content, **reading)[0] == expected


def test_missing_rows_are_counted_and_take_their_categories_with_them(read):
    columns, dataset = read("x,k,y\nNA,a,1\n2,b,2\n\n3,c,\nNA,NA,NA\n-,b,4\n5,d,6\n6,b,NaN\n")
    assert columns == {"x": [2, 5], "k=d": [0, 1], "y": [2, 6]}
    assert (dataset.rows_read, dataset.rows) == (7, 2)
    assert dataset.missing == {"x": 3, "k": 1, "y": 3}
    assert dataset.dropped_lines == (2, 5, 6, 7, 9)


@pytest.mark.parametrize(
    ("cell", "cause"), [("4.5.", "line 402.*'4.5.'"), ('"4,500"', "line 402.*--decimal")]
)
def test_a_typo_far_below_the_sample_is_found(tmp_path, cell, cause):
    (path := tmp_path / "long.csv").write_text("x,y\n" + "1.5,2\n" * 400 + f"{cell},3\n")
    with pytest.raises(InputError, match=cause):
        load(path)


def test_columns_that_cannot_be_features_are_left_out_with_a_reason(read):
    rows = [f"n{i},1,2024-01-0{i % 2 + 1},,{i},{i * i}\n" for i in range(5)]
    columns, dataset = read("name,one,day,void,x,y\n" + "".join(rows))
    assert list(columns) == ["x", "y"]
    assert list(dataset.left_out) == ["name", "day", "void"]
    assert dataset.intercept_column == "one"


def test_roles_are_matched_in_any_case_or_by_position(read):
    roles = Roles(target="GRÖSSE", features=["Rooms ", "3"], categorical=["rooms"], intercept=False)
    columns, _ = read(CLEAN, roles)
    assert list(columns) == [*(f"rooms={i}" for i in range(1, 6)), "city=Essen", "city=Köln", "Größe"]


def test_a_column_that_is_not_used_may_hold_anything(read):
    columns, dataset = read(CLEAN.replace(",2,", ",two,").replace("Essen", ""), Roles(features=["Größe"]))
    assert (list(columns), dataset.rows) == (["Größe", "price"], 5)


@given(st.text("xy \t\n.,;01é面°", min_size=1))
def test_utf_8_is_read_in_place(tmp_path_factory, title):
    path = tmp_path_factory.mktemp("utf8") / "d.txt"
    path.write_bytes(f"{title}\nx\ty\n1\t2\n2\t3\n".encode())
    with open_table(path, Reading(skip=title.count("\n") + 1)) as opened:
        assert (opened.facts["encoding"], opened.pieces[0].source) == ("utf-8", path)


@pytest.mark.parametrize("padding", ["", "x", "xx"])
def test_a_character_cut_by_the_end_of_the_sample_is_still_utf_8(tmp_path, padding):
    rows = "".join(f"{letter * 100},1\n" for letter in "面积" * 2000)
    (path := tmp_path / "d.csv").write_bytes(f"{padding}k,y\n{rows}".encode())
    assert load(path)[1].design.names == [f"{padding}k={'面' * 100}"]


@given(
    st.lists(st.tuples(*[st.floats(-1e300, 1e300)] * 2), min_size=1, max_size=8),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), (" ", "."), ("   ", ".")]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_floats_come_back_bit_for_bit(tmp_path_factory, rows, marks, end):
    rows, (separator, decimal) = [(0.5, 0.25), *rows], marks
    lines = [
        "x" + separator + "y",
        *(separator.join(repr(v).replace(".", decimal) for v in row) for row in rows),
    ]
    (path := tmp_path_factory.mktemp("floats") / "d.txt").write_bytes(end.join(lines).encode())
    assert list(zip(*load(path)[0].values(), strict=True)) == rows


@pytest.mark.parametrize("rows", [4, 3000])
@pytest.mark.parametrize(
    ("encoding", "header"),
    [("gbk", header) for header in ("面积,房间数,价格", "x,z,销量", "年龄,身高,体重")]
    + [("cp1252", header) for header in ("x,Málaga,Cádiz", "Núñez,área,y", "Größe,x,y", "Übergröße,Öl,y")]
    + [("cp1252", header) for header in ("ação,x,y", "x,y,créé")]
    + [
        ("cp1252", header)
        for header in ("Fläche,Höhe,y", "température,x,y", "età,città,y", "m²,°C,£ price", "año,x,y")
    ],
)
def test_code_pages_are_told_apart_by_a_few_words(tmp_path, encoding, header, rows):
    body = "".join(f"{i % 7},{i * 1.37:.2f},{i % 5}\r\n" for i in range(rows))
    (path := tmp_path / "d.csv").write_bytes(f"{header}\r\n{body}".encode(encoding))
    assert list(load(path)[0]) == header.split(",")


@pytest.mark.parametrize(("encoding", "word"), [("gbk", "北京"), ("cp1252", "größer"), ("cp1252", "café")])
@pytest.mark.parametrize("above", [3, 5000])
def test_a_code_page_is_told_by_a_word_however_far_down_and_often_it_stands(read, encoding, word, above):
    rows = [f"{i * 1.37:.2f},{'a' if i < above else word}" for i in range(above + 50)]
    content = "\n".join(["y,k", *rows]).encode(encoding)
    assert list(read(content, Roles("y"))[0]) == [f"k={word}", "y"]


def test_a_name_that_another_code_page_garbled_points_to_the_flag(read):
    content = "площадь,цена\n2,3\n4,5\n".encode("cp1251")
    with pytest.raises(InputError, match=r"no column 'цена'.*--encoding"):
        read(content, Roles("цена"))
    assert read(content, encoding="cp1251")[0] == {"площадь": [2, 4], "цена": [3, 5]}


@pytest.mark.parametrize("slip", ["Clay", "clay.", "ｃｌａｙ", "cl ay"])
def test_a_category_spelt_in_two_ways_is_refused_unless_it_is_meant(read, slip):
    content = f"soil,y\nclay,1\n{slip},2\nsand,3\nclay,4\nsand,5\n"
    with pytest.raises(InputError, match="one category spelt in two ways"):
        read(content)
    assert len(read(content, Roles(categorical=["soil"]))[0]) == 3


def test_numbers_taken_as_categories_are_in_numerical_order(read):
    columns, _ = read("k,y\n10,1\n-1,2\n2.5,3\n0,4\n", Roles(categorical=["k"]))
    assert list(columns) == ["k=0", "k=2.5", "k=10", "y"]


@pytest.mark.parametrize("header", ["t,y", "x,t"])
@pytest.mark.parametrize("start", [1_700_000_000_000_000_000, -90_000_000_000_000_000])
def test_whole_numbers_that_float64_would_blur_are_refused(read, header, start):
    def content(step):
        rows = [(start + i * step, i % 7)[:: 1 if header == "t,y" else -1] for i in range(50)]
        return header + "\n" + "".join(f"{a},{b}\n" for a, b in rows)

    with pytest.raises(InputError, match=r"column 't' holds whole numbers near.*subtract an offset"):
        read(content(101))
    assert len(read(content(10**12 + 1))[0]["t"]) == 50


def test_a_streamed_file_that_changes_is_refused(tmp_path):
    (path := tmp_path / "d.csv").write_text("x,y\n1,3\n2,5\n4,6\n")
    dataset = load(path, stream=True)[1]
    path.write_text("x,y\n1,3\n2,5\n4,16\n")
    with pytest.raises(InputError, match="changed while it was being read"):
        list(blocks(dataset))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_blocks_are_cut_at_neither_blank_lines_nor_quoted_breaks(read, monkeypatch, line_end):
    monkeypatch.setattr(TextPiece, "_parse_row_by_row", lambda *_: pytest.fail("the slow reader was needed"))
    rows = [f'"{"ab"[i % 2]}\nc",{i}.5,{i * i}.25\n\n' for i in range(200)]
    columns, _ = read(("k,x,y\n" + "".join(rows)).replace("\n", line_end))
    assert columns["x"] == [i + 0.5 for i in range(200)]
    assert columns["y"] == [i * i + 0.25 for i in range(200)]


@pytest.mark.parametrize("line_end", ["\n", "  \r\n"])
def test_aligned_columns_keep_the_quick_reader(read, monkeypatch, line_end):
    monkeypatch.setattr(TextPiece, "_parse_row_by_row", lambda *_: pytest.fail("the slow reader was needed"))
    rows = [f"{i / 4:9.2f}  {'NA' if i == 150 else i * i:>8}" for i in range(200)]
    columns, dataset = read(line_end.join(["        x       y", *rows]) + " ")
    assert columns == {
        "x": [i / 4 for i in range(200) if i != 150],
        "y": [i * i for i in range(200) if i != 150],
    }
    assert dataset.dropped_lines == (152,)


def test_a_gap_in_aligned_columns_does_not_slide_the_row(read):
    rows = [f"{i / 4:9.2f}{'' if i == 150 else i:>8}{i * i:8}" for i in range(200)]
    with pytest.raises(InputError, match="line 152: 2 fields"):
        read("\n".join(["        a       b       y", *rows]))
