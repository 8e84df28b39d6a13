"""Locally weighted linear regression.

`sample` sends each query to a fast route: `series` in one dimension, and `moments` in more. Either answers
NaN where it would lose digits, and `elimination` then takes over. `bandwidth` chooses the kernel's width.
"""

from regress.solvers.local.fit import LocalFit, local_fit, lwlr

__all__ = ["LocalFit", "local_fit", "lwlr"]
