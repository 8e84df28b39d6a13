"""Locally weighted linear regression."""

from regress.solvers.local.fit import LocalFit, local_fit, lwlr

__all__ = ["LocalFit", "local_fit", "lwlr"]
