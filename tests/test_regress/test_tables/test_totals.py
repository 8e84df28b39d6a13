"""A row of totals is never fitted, and data is not taken for one."""

import numpy as np
import pytest

from regress.errors import InputError
from regress.tables import table
from regress.tables.choice import Roles
from tests.test_regress.test_tables.loading import load

BODY = "a,1,12\nb,2,14\nc,3,16\nd,4,18\n"


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        ("Total,10,60\n" + BODY, 2),
        ("All regions,10,60\n" + BODY, 2),
        (BODY + ",10,60\n", 6),
        (BODY + "Insgesamt,10,60\nSource: a survey\n", 6),
        (BODY + "Total,10,60\n\nSource: a survey,,\n", 6),
        (BODY + "Σ,10,60\nØ,2.5,15\n", 6),
        (BODY.replace("c,", "World,10,60\nc,"), 4),
        (BODY + "North,10,60\ne,5,1\nf,6,2\nSouth,11,3\nBoth,21,63\n", 6),
        (BODY + "Mean,2.5,15\nSD,1.29,2.58\n", 6),
        ("a,1,12\nb,2,14\n,3,26\nc,3,16\nd,4,18\n,7,34\n,10,60\n", 8),
        ("a,1,12\nb,2,14\nSubtotal,3,26\nc,3,16\nd,4,18\nSubtotal,7,34\n", 7),
        ("a,1.1,3.2\nb,2.2,5.4\nc,3.3,7.6\nd,4.4,9.8\ne,6.1,13.2\nWorld,17.2,39.1\n", 7),
        ("a,33,21\nb,33,38\nc,17,26\nd,18,14\nEveryone,100,100\n", 6),
        ("Total,50,900\n" + BODY, 2),
        ("a,3,12\nb,2,9\nc,4,11\nd,5,16\ne,2,7\nf,3,13\nKaikki,20,67\n", 8),
        ("a,1240,371\nb,2815,502\nc,960,218\nd,3377,845\ne,1702,449\nAll,10100,2390\n", 7),
        ("a,1,2.9\nb,2,5.2\nc,3,6.8\nd,4,9.3\ne,5,10.9\nf,6,13.4\nKeskiarvo,3.5,8.08\n", 8),
        ("Typical,61.38,172.5\na,52.3,161\nb,70.1,183\nc,58.8,175\nd,66.2,170\ne,59.7,169\nf,61.2,177\n", 2),
        (BODY.replace("18", "19.5") + ",2.5,61.5\n", 6),
    ],
)
def test_totals_are_named_wherever_they_stand(read, rows, line):
    with pytest.raises(InputError, match=rf"line {line}\b.*row of totals.*--keep-totals"):
        read("name,x,y\n" + rows)
    assert len(read("name,x,y\n" + rows, Roles(keep_totals=True))[0]["y"]) > 4


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("place", [0, 1700, 3000])
def test_the_sum_of_many_rounded_rows(tmp_path, monkeypatch, place, stream):
    monkeypatch.setattr(table, "PIECE_BYTES", 9000)
    values = np.random.default_rng(0).lognormal(size=(3000, 3))
    np.savetxt(path := tmp_path / "d.txt", np.insert(values, place, values.sum(axis=0), axis=0), "%.2f")
    with pytest.raises(InputError, match=f"line {place + 1} holds the sums"):
        load(path, stream=stream)


def test_the_sum_of_numbers_of_either_sign(read):
    values = np.random.default_rng(1).normal(size=(20, 2)).round(3)
    with pytest.raises(InputError, match="line 21 holds the sums"):
        read("".join(f"{x:.3f},{y:.3f}\n" for x, y in [*values, values.sum(axis=0)]))


@pytest.mark.parametrize(
    "rows",
    [
        [(1, 3), (2, 5), (3, 8)],
        [(x, 2 * x) for x in (1, 2, 3, 6, 12, 24)],
        [(2**k, 2**k * 3 + 1) for k in range(25)],
        [(-1, -1), (1, -1), (-1, 1), (1, 1), (0, 0)],
        [(dose, 1 + i) for dose in (25, 125, 625) for i in range(5)],
        [(150, 37), (210, 41), (150, 44), (210, 52), (180, 43), (180, 43.4)],
    ],
)
def test_numbers_that_add_up_by_design_are_data(read, rows):
    assert len(read("x,y\n" + "".join(f"{x},{y}\n" for x, y in rows))[0]["y"]) == len(rows)


def test_a_column_of_zeros_does_not_hide_a_total(read):
    with pytest.raises(InputError, match="line 6 holds the sums"):
        read("z,x,y\n0,11,12\n0,25,14\n0,13,16\n0,24,18\n0,73,60\n")


def test_a_total_that_is_dropped_for_its_gaps_is_no_error(read):
    assert read("x,y\n1,3.1\n2,4.9\n3,7.2\n4,8.8\n5,11.1\n,35.1\n")[0]["x"] == [1, 2, 3, 4, 5]


def test_a_category_may_be_called_average(read):
    assert len(read("rating,y\nGood,5\nAverage,3\nPoor,1\nGood,6\nPoor,2\n")[0]) == 3


def test_random_tables_raise_no_alarm(tmp_path):
    random, path = np.random.default_rng(0), tmp_path / "d.csv"
    for _ in range(150):
        shape = random.choice([6, 30, 400]), random.integers(2, 6)
        values = [random.normal(size=shape), random.lognormal(0, 2, shape), random.integers(-9, 10, shape)]
        np.savetxt(path, values[random.integers(3)], "%.2f", ",")
        assert load(path, header=False)[1].rows == shape[0]
