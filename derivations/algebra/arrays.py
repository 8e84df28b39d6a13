"""The operators' values on NumPy arrays."""

from typing import Any

import scipy


def eigenvectors(A: Any, B: Any, count: int) -> Any:
    vectors = scipy.linalg.eigh(A, B)[1]
    return vectors[:, ::-1][:, :count] if count > 0 else vectors[:, :-count]
