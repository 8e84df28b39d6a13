import pytest

from regress.verify.engine import search


@pytest.fixture(autouse=True)
def brief_shrinking(monkeypatch):
    """Hundreds of tests make a solver fail, and the last step of shrinking is enough for them."""
    monkeypatch.setattr(search, "SHRINK_CALLS", 5)
