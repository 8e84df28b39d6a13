from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import regress

pytestmark = pytest.mark.filterwarnings("error")
X = np.array([[1, 0], [2, 1], [3, 1], [5, 0], [8, 1], [9, 0]], float)
y = np.array([1, 4, 2, 8, 9, 7], float)
NAMES = ["area", "garden"]


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    packed = np.zeros(array.shape, [("pad", "u1"), ("value", "f8")])
    packed["value"] = array
    return packed["value"]


def spoilt(array, index, value):
    array = array.astype(object if value is None or isinstance(value, str) else float)
    array[index] = value
    return array


FORMS = {
    "list": np.ndarray.tolist,
    "integers": lambda a: a.astype(np.uint8),
    "float32": lambda a: a.astype(np.float32),
    "big-endian": lambda a: a.astype(">f8"),
    "fortran": np.asfortranarray,
    "backwards": lambda a: np.repeat(a[::-1], 2, axis=0)[::-2],
    "read-only": read_only,
    "unaligned": unaligned,
    "masked": np.ma.array,
    "decimal": np.vectorize(Decimal),
    "pandas": lambda a: pd.Series(a) if a.ndim == 1 else pd.DataFrame(a).astype({0: int, 1: bool}),
    "nullable": lambda a: (pd.Series if a.ndim == 1 else pd.DataFrame)(a).astype("Int64"),
    "polars": lambda a: pl.Series(a) if a.ndim == 1 else pl.DataFrame(a).cast({"column_1": pl.Boolean}),
    "arrow": lambda a: pa.chunked_array([a[:2], a[2:]]) if a.ndim == 1 else pa.table(list(a.T), NAMES),
    "polars decimal": lambda a: (pl.Series if a.ndim == 1 else pl.DataFrame)(a).cast(pl.Decimal(10, 2)),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_fit(form):
    expected, fit = regress.ols(X, y, weights=y), regress.ols(form(X), form(y), weights=form(y))
    assert_array_equal([fit.intercept, *fit.coef], [expected.intercept, *expected.coef])
    assert_allclose(fit.predict(form(X)), expected.predict(X))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_names_are_kept_and_matched(frame):
    fit = regress.ols(frame(dict(zip(NAMES, X.T, strict=True))), y)
    assert fit.names == tuple(NAMES)
    shuffled = frame({"note": list("abcdef"), "garden": X[:, 1], "area": X[:, 0]})
    assert_array_equal(fit.predict(shuffled), fit.predict(X))
    with pytest.raises(regress.InputError, match="lacks the fitted columns 'garden'"):
        fit.predict(frame({"area": [1.0], "yard": [0.0]}))


def test_numbered_columns_and_single_rows_are_matched_by_label():
    numbered = pd.DataFrame(X)
    fit = regress.ols(numbered, y)
    assert_array_equal(fit.predict(numbered[[1, 0]]), fit.predict(X))
    assert_array_equal(regress.ols(numbered[[1, 0]], y).predict(numbered).round(9), fit.predict(X).round(9))
    fit = regress.ols(pd.DataFrame(X, columns=NAMES), y)
    assert fit.predict(pd.Series({"garden": 1, "area": 2})) == fit.predict([2, 1])


def test_one_column_and_one_row():
    line = regress.ols([0, 1, 2], [1, 3, 5])
    assert line.predict([3, 4]).tolist() == [7, 9]
    assert line.predict(3).tolist() == [7]
    assert line.predict([]).shape == (0,)
    assert regress.ols(pd.Series([0, 1, 2], name="age"), [1, 3, 5]).names == ("age",)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": spoilt(X, (4, 1), np.nan)}, "X holds NaN.* at row 4, column 1"),
        ({"X": pd.DataFrame(spoilt(X, (2, 0), -np.inf), columns=NAMES)}, "infinity at row 2, column 'area'"),
        ({"X": spoilt(X, (2, 0), None)}, "NaN.* at row 2, column 0"),
        ({"X": spoilt(X, (2, 0), "n/a")}, "'n/a' at row 2, column 0"),
        ({"X": np.ma.masked_equal(X, 8)}, "NaN.* at row 4, column 0"),
        ({"X": list(np.ma.masked_equal(X, 8))}, "NaN.* at row 4, column 0"),
        ({"X": pl.DataFrame({"a": [1, None, 3, 4, 5, 6]})}, "at row 1, column 'a'"),
        ({"X": pd.DataFrame({"a": pd.array([1, None, 3, 4, 5, 6])})}, "at row 1, column 'a'"),
        ({"X": pd.DataFrame({"town": list("abcdef")})}, "column 'town' of X"),
        ({"X": pd.DataFrame({"code": pd.Categorical([1, 2, 3] * 2)})}, "column 'code' of X"),
        ({"X": pd.DataFrame({"day": pd.date_range("2020", periods=6)})}, "column 'day' of X"),
        ({"X": pl.DataFrame({"day": range(6)}).cast(pl.Date)}, "column 'day' of X"),
        ({"X": pd.DataFrame(X, columns=["a", "a"])}, "several columns named 'a'"),
        ({"X": pa.table({"a": [1, None, 3, 4, 5, 6]})}, "at row 1, column 'a'"),
        ({"X": pa.table({"code": pa.array(list("abcabc")).dictionary_encode()})}, "column 'code' of X"),
        ({"X": X + 1j}, "real numbers"),
        ({"X": scipy.sparse.csc_array(spoilt(X, (4, 1), np.nan))}, "X holds NaN.* at row 4, column 1"),
        ({"X": scipy.sparse.csr_array(X + 1j)}, "real numbers"),
        ({"X": scipy.sparse.csr_array(X * 1e200), "degree": 2}, r"x0\^2 overflows"),
        ({"X": scipy.sparse.csr_array(X * 1e-200), "degree": 2}, r"x0\^2 underflows"),
        ({"y": scipy.sparse.csr_array(y[:, None])}, "toarray"),
        ({"X": [[1, 2], [3]]}, "differ in length"),
        ({"X": X[:0], "y": y[:0]}, "no rows"),
        ({"X": X[:, :0]}, "no columns"),
        ({"X": X[None]}, "dimensions"),
        ({"X": X * 1e200, "degree": 2}, r"x0\^2 overflows"),
        ({"X": X * 1e-200, "degree": 2}, r"x0\^2 underflows"),
        ({"X": spoilt(X, (3, 0), np.nan), "weights": [1, 1, 1, 0, 1, 1]}, "at row 3"),
        ({"y": y[:5]}, "X has 6 rows, but y has 5"),
        ({"y": spoilt(y, 5, np.inf)}, "y holds infinity at row 5"),
        ({"y": None}, "y is missing"),
        ({"weights": spoilt(y, 1, -2)}, "weights holds the negative value -2.0 at row 1"),
        ({"weights": spoilt(y, 1, np.nan)}, "weights holds NaN.* at row 1"),
        ({"weights": y[:2]}, "weights has shape"),
        ({"weights": 0 * y}, "weight above zero"),
        ({"degree": 1.5}, "degree"),
        ({"intercept": "no"}, "intercept"),
    ],
)
@pytest.mark.parametrize("solver", ["ols", "ridge", "ridge_cv", "ridge_path"])
def test_bad_input_is_named(solver, change, message):
    with pytest.raises(regress.InputError, match=message):
        getattr(regress, solver)(**{"X": X, "y": y} | change)


@pytest.mark.parametrize("alpha", [-1, np.nan, np.inf, "1", None])
def test_bad_penalties_are_named(alpha):
    with pytest.raises(regress.InputError, match="alpha must"):
        regress.ridge(X, y, alpha)
    with pytest.raises(regress.InputError, match=r"alphas\[1\]"):
        regress.ridge_path(X, y, [1, -1])


def test_a_bad_value_is_placed_in_large_and_in_wide_data():
    for shape, cell in (((300_000, 2), (212_345, 1)), ((5, 90), (3, 77))):
        large = np.ones(shape)
        large[cell] = np.nan
        with pytest.raises(regress.InputError, match="row {}, column {}".format(*cell)):
            regress.ridge(large, np.ones(len(large)))
    with pytest.raises(regress.InputError, match="row 212345, column 1"):
        regress.ols(X, y).predict(spoilt(np.ones((300_000, 2)), (212_345, 1), np.inf))


def test_series_in_another_order_than_the_frame_are_refused():
    frame = pd.DataFrame({"x": [1.0, 2, 4], "y": [2.0, 4, 8]})
    backwards = frame["y"][::-1]
    for arguments in ({"y": backwards}, {"y": frame["y"], "weights": backwards}):
        with pytest.raises(regress.InputError, match="same index labels in different orders"):
            regress.ols(frame[["x"]], **arguments)
    assert regress.ols(frame[["x"]][::-1], backwards).coef == [2]
    assert regress.ols(frame[["x"]], frame["y"].set_axis([7, 8, 9])).coef == [2]


STEPS = np.array([0, 130, 700, 1500, 2900, 3333])
TIMES = 1_700_000_000_000_000_000 + STEPS


@pytest.mark.parametrize(
    "times",
    [
        TIMES,
        TIMES.astype(np.uint64),
        np.ma.array(-TIMES),
        [[time, 0.5] for time in TIMES.tolist()],
        [Decimal(time) for time in TIMES.tolist()],
        [10**6 * time for time in TIMES.tolist()],
        pd.DataFrame({"a": y, "t": TIMES}),
        pd.Series(TIMES, dtype="Int64"),
        pl.DataFrame({"a": y, "t": TIMES}),
        pa.table({"t": TIMES}),
        [str(time) for time in TIMES],
    ],
)
def test_whole_numbers_that_float64_would_blur_are_refused(times):
    with pytest.raises(regress.InputError, match="subtract an offset"):
        regress.ols(times, STEPS)


def test_large_whole_numbers_that_lose_nothing_of_their_spread_are_read():
    assert regress.ols(TIMES[0] + 1024 * STEPS, STEPS).coef == [1 / 1024]
    assert regress.ols(TIMES[0] + (10**14 + 1) * STEPS, STEPS).coef == pytest.approx(1e-14, rel=1e-13, abs=0)
    with pytest.raises(regress.InputError, match="y holds whole numbers"):
        regress.ols(STEPS, TIMES)
