"""Parquet files, whose columns have types."""

import datetime
import io

import pandas as pd
import polars as pl
import pytest

from regress.errors import InputError
from regress.tables.choice import Roles
from tests.test_regress.test_tables.test_reading import CLEAN, EXPECTED


def test_parquet_from_pandas(read):
    frame = pd.read_csv(io.StringIO(CLEAN)).astype({"city": "category"})
    assert read(frame.set_axis([9, 4, 7, 1, 2]).to_parquet(), name="d.parquet")[0] == EXPECTED


def test_parquet_of_every_type(read):
    frame = pl.DataFrame(
        {
            "list": [[1], None, [2, 3]],
            "day": [datetime.date(2024, 1, day) for day in (1, 2, 1)],
            "flag": [True, False, True],
            "wait": [datetime.timedelta(minutes=minutes) for minutes in (1, 2, 3)],
            "money": pl.Series(["1.25", "2", "3"]).cast(pl.Decimal(9, 2)),
            "y": pl.Series([0.5, 1, 2], dtype=pl.Float32),
        }
    )
    frame.write_parquet(data := io.BytesIO())
    columns, dataset = read(data.getvalue(), name="d.pq")
    assert columns == {
        "flag=true": [1, 0, 1],
        "wait": pytest.approx([60, 120, 180], rel=1e-15),
        "money": [1.25, 2, 3],
        "y": [0.5, 1, 2],
    }
    assert list(dataset.left_out) == ["list", "day"]
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        read(data.getvalue()[:-9], name="d.pq")


@pytest.mark.parametrize(
    ("column", "names"),
    [
        (pd.Categorical(list("123123"), list("3412")), ["k=1", "k=2"]),
        (pd.Categorical(["low", "high", "mid"] * 2, ["low", "mid", "high"]), ["k=mid", "k=high"]),
        (pd.Categorical(["1 kg", "2 kg", "5"] * 2), ["k=2 kg", "k=5"]),
        (pd.Categorical([4, 10, 6] * 2), ["k=6", "k=10"]),
    ],
)
def test_stored_categories_are_indicators_in_their_own_order(read, column, names):
    content = pd.DataFrame({"k": column, "y": [1, 5, 2, 7, 3, 4]}).to_parquet()
    assert list(read(content, name="d.parquet")[0]) == [*names, "y"]


def test_stored_categories_can_be_numbers_on_request_or_as_the_target(read):
    frame = pl.DataFrame({"k": list("2122"), "y": list("3153")}).cast(pl.Enum(list("5321")))
    frame.write_parquet(data := io.BytesIO())
    assert read(data.getvalue(), name="d.pq")[0] == {"k=1": [0, 1, 0, 0], "y": [3, 1, 5, 3]}
    assert read(data.getvalue(), Roles(numeric=["k"]), name="d.pq")[0]["k"] == [2, 1, 2, 2]


@pytest.mark.parametrize(
    "column",
    [
        pd.period_range("2020-01", periods=3, freq="M"),
        pd.interval_range(0, 3),
        pd.date_range("2020", periods=3, tz=datetime.timezone(datetime.timedelta(hours=5, minutes=30))),
        pd.date_range("2020", periods=3, tz="Asia/Kolkata"),
        [b"\xff", b"a", b"b"],
        [None] * 3,
    ],
)
def test_a_type_that_cannot_be_fitted_is_left_out(read, column):
    content = pd.DataFrame({"when": column, "x": [1, 2, 4], "y": [2, 3, 7]}).to_parquet()
    columns, dataset = read(content, name="d.parquet")
    assert (columns, list(dataset.left_out)) == ({"x": [1, 2, 4], "y": [2, 3, 7]}, ["when"])


def test_a_number_that_means_missing_in_float32(read):
    content = pd.DataFrame({"x": [1, -999.9, 4], "y": [2, 3, 7]}, dtype="float32").to_parquet()
    assert read(content, name="d.parquet", missing=("-999.9",))[0] == {"x": [1, 4], "y": [2, 7]}


def test_a_named_index_is_not_the_target(read):
    content = pd.DataFrame({"x": [1, 2, 4], "y": [2, 3, 7]}, pd.Index([9, 4, 7], name="year")).to_parquet()
    assert list(read(content, name="d.parquet")[0]) == ["x", "year", "y"]
