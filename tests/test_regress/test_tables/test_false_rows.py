import pytest

from regress.errors import InputError
from regress.tables.choice import Roles

NAMED = "id,x,y\nann,1,2\nbob,2,4\n# cy,3,99\ndee,4,9\neve,5,7\n"
KEYED = "id,x,y\n#1 Elm,1,2\n#2 Elm,2,4\n#3 Elm,3,99\n#4 Elm,4,9\n#5 Elm,5,7\n"


@pytest.mark.parametrize(
    "content",
    [
        NAMED.replace(",", " "),
        NAMED.replace("# cy,3,99", "# sensor restarted").replace(",", " "),
        NAMED.replace("# cy,3,99", "# restarted, as, planned"),
        NAMED.replace("# cy,3,99", "#checked"),
        "x,y\n1,2\n2,4\n# 3,99\n4,9\n5,7\n",
    ],
)
def test_a_remark_among_the_data_is_skipped_and_reported(read, content):
    columns, dataset = read(content)
    assert columns == {"x": [1, 2, 4, 5], "y": [2, 4, 9, 7]}
    assert dataset.table.skipped == ("line 4 among the data, marked by #",)


def test_a_whole_row_behind_a_hash_is_asked_about(read):
    with pytest.raises(InputError, match=r"line 4 starts with '# cy'.*--comments or --no-comments"):
        read(NAMED)
    assert read(NAMED, comments=True)[0]["y"] == [2, 4, 9, 7]
    assert read(NAMED.replace("# cy", "#cy"), comments=True)[0]["y"] == [2, 4, 9, 7]
    assert read(NAMED, comments=False)[0]["y"] == [2, 4, 99, 9, 7]


def test_keys_that_start_with_a_hash_lose_no_row(read):
    assert read(KEYED.replace("#", "# "), Roles(exclude=["id"]))[0]["y"] == [2, 4, 99, 9, 7]
    with pytest.raises(InputError, match="line 4: 4 fields"):
        read(KEYED.replace("#3 Elm", "#3 Elm, rear"))


@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize(("opening", "closing"), [('"', '"'), ('"open', '3"')])
@pytest.mark.parametrize("last", [3, 6])
def test_rows_between_two_stray_quotes_are_not_lost(read, separator, opening, closing, last):
    notes = {2: opening, last: closing}
    rows = [separator.join([str(i), notes.get(i, "ok"), f"{i * i}.5"]) for i in range(1, 7)]
    with pytest.raises(InputError, match=f"line 3: a quote opens a cell that runs on to line {last + 1}"):
        read("\n".join([separator.join(["x", "note", "y"]), *rows]))


def test_an_address_of_two_lines_is_one_cell(read):
    rows = [f'{i},"{i} Elm St, Flat 2\nSpringfield, IL",{i * i}\n' for i in range(1, 6)]
    assert read("x,address,y\n" + "".join(rows))[0] == {"x": [1, 2, 3, 4, 5], "y": [1, 4, 9, 16, 25]}


def test_a_long_cell_is_read_in_an_irregular_file(read):
    content = f'x,note,y\n1,"{"word " * 30_000}",2\n2,b,4\n# checked\n4,c,9\n5,d,7\n'
    assert read(content)[0] == {"x": [1, 2, 4, 5], "y": [2, 4, 9, 7]}


def test_names_may_be_underlined(read):
    assert read("    x     y\n----- -----\n  1.5     2\n  2.5     7\n")[0] == {"x": [1.5, 2.5], "y": [2, 7]}


def test_an_invisible_character_makes_no_new_category(read):
    with pytest.raises(InputError, match="spelt in two ways"):
        read("k,y\n" + "north,1\nsouth,2\nnorth,4\nsouth,9\n" * 2 + "north\u200b,3\n")
