"""Fits, paths and estimators that a release pickled open whole."""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from tests.test_regress.test_pickles.record import observed

RECORDS = {
    f"{path.name.removesuffix('.pickle.gz')}: {name}": record
    for path in sorted(Path(__file__).parent.glob("*.pickle.gz"))
    for name, record in pickle.loads(gzip.decompress(path.read_bytes())).items()
}


def assert_holds(got, expected, where):
    """Today's object may have gained attributes, but must have lost or changed none."""
    if isinstance(expected, dict):
        assert expected.keys() <= got.keys(), f"{where} lost {expected.keys() - got.keys()}"
        for key, value in expected.items():
            assert_holds(got[key], value, f"{where}.{key}")
    elif isinstance(expected, tuple):
        for i, (item, value) in enumerate(zip(got, expected, strict=True)):
            assert_holds(item, value, f"{where}[{i}]")
    elif np.asarray(expected).dtype.kind == "f":
        assert np.shape(got) == np.shape(expected), where
        np.testing.assert_allclose(got, expected, rtol=1e-11, err_msg=where)
    else:
        np.testing.assert_equal(got, expected, err_msg=where)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", RECORDS)
def test_a_released_pickle_opens_whole(name):
    saved, rows, expected = RECORDS[name]
    model = pickle.loads(saved)
    assert_holds(observed(model, rows), expected, "model")
    assert_holds(observed(pickle.loads(pickle.dumps(model)), rows), expected, "model saved again")
    assert repr(model)


@pytest.mark.parametrize("name", [name for name, record in RECORDS.items() if "parameters" in record[2]])
def test_a_released_estimator_can_be_fitted_again(name):
    model = pickle.loads(RECORDS[name][0])
    X = pd.DataFrame(np.random.default_rng(1).normal(size=(20, 2)), columns=["u", "v"])
    y = X["u"] - X["v"] ** 2
    np.testing.assert_array_equal(clone(model).fit(X, y).predict(X), model.fit(X, y).predict(X))
