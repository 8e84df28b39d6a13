"""What users pass, checked and put in one form for every solver."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regress.arithmetic.jit import begin_fit
from regress.convert import (
    Names,
    aligned,
    as_array,
    as_frame,
    as_matrix,
    as_sparse,
    column_names,
    is_dask,
    is_sparse,
    require_same_order,
)
from regress.errors import InputError, listed
from regress.inputs.arguments import (
    non_negative,
    penalties,
    penalties_or_count,
    share,
    shares,
    whole_number,
)
from regress.inputs.data import Data, check_block
from regress.inputs.design import Design
from regress.inputs.passes import Watched
from regress.rows import Arrays, Block, Rows

__all__ = [
    "MAX_DEGREE",
    "Data",
    "Design",
    "check_block",
    "non_negative",
    "penalties",
    "penalties_or_count",
    "prepare",
    "share",
    "shares",
    "whole_number",
]

MAX_DEGREE = 100


def prepare(
    X: Any,
    y: Any,
    *,
    weights: Any = None,
    intercept: bool = True,
    degree: Any = 1,
    standardize: bool = False,
    several_targets: bool = False,
    by_blocks: bool = False,
    sparse: bool = False,
) -> Data:
    """Checks a solver's common arguments. X is array-like, a frame, a Dask collection, or `Rows`.

    A solver that reads X only through `Data` can say `by_blocks`, and large frames are then not copied.
    One that says `sparse` may get a sparse matrix.
    """
    each = isinstance(degree, (list, tuple))
    degrees = [whole_number(k, "degree", 1, MAX_DEGREE) for k in (degree if each else [degree])]
    for flag, value in (("intercept", intercept), ("standardize", standardize)):
        if value is not True and value is not False and value not in (0, 1):
            raise InputError(f"{flag} must be True or False, not {value!r}")
    rows: Rows
    if isinstance(X, Rows):
        if y is not None or weights is not None:
            raise InputError("these rows carry their own y and weights: leave both out")
        rows = X
    elif y is None:
        raise InputError("y is missing")
    elif type(X) is type(y) is np.ndarray and weights is None:  # A small fit would feel the questions below.
        rows = _arrays(as_array(X, "X"), y, None, None)
    elif (is_dask(X) or is_dask(y) or is_dask(weights)) and not is_sparse(X):
        from regress.distributed import from_collections

        rows = from_collections(X, y, weights)
    else:
        if hasattr(type(y), "iloc") or weights is not None:
            require_same_order(X=X, y=y, weights=weights)
        X = as_frame(X)
        names = column_names(X)
        matrix = as_sparse(X) if sparse and is_sparse(X) else as_matrix(X) if by_blocks else as_array(X, "X")
        rows = _arrays(matrix, y, weights, names)
    if not rows.stored:
        rows = Watched(rows, rows.columns, rows.names, rows.targets)
    if rows.names:
        _refuse_repeats(rows.names, "X")
    if rows.targets is not None and not several_targets:
        if rows.targets > 1:
            raise InputError(f"y has {rows.targets} columns, but this solver fits one target at a time")
        rows = replace(rows, targets=None)  # type: ignore[type-var]
    if each and len(degrees) != rows.columns:
        raise InputError(f"degree has {len(degrees)} entries, but X has {rows.columns} columns")
    differing = tuple(degrees) if each and min(degrees) < max(degrees) else None
    design = Design(rows.columns, rows.names, max(degrees), bool(intercept), differing)
    if design.degree > 1 and isinstance(rows, Arrays):
        _refuse_underflow(design, rows.block)
    begin_fit(len(rows.block.y) if isinstance(rows, Arrays) else 0, design.size)
    return Data(rows, design, bool(standardize))


def _arrays(X: Any, y: Any, weights: Any, names: Names) -> Arrays:
    block = Block(*aligned(X, as_array(y, "y"), None if weights is None else as_array(weights, "weights")))
    return Arrays(block, block.X.shape[1], names, block.y.shape[1] if block.y.ndim == 2 else None)


def _refuse_underflow(design: Design, block: Block) -> None:
    """Powers of a whole column must not sink to where float64 has lost their digits."""
    X: Any = block.X
    for j, column in enumerate(abs(X).max(axis=0).toarray().reshape(-1, 1) if is_sparse(X) else X.T):
        degree = design.degrees[j] if design.degrees else design.degree
        least = 1e-280 ** (1 / degree)
        if abs(float(column[0])) < least and 0 < max(float(column.max()), -float(column.min())) < least:
            term = design.terms[np.flatnonzero(design.monomials()[0] == j)[-1]]
            raise InputError(f"{term} underflows float64: rescale that column or lower the degree")


def _refuse_repeats(names: Sequence[str], argument: str) -> None:
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"{argument} has several columns named {listed(repeated)}: rename them")
