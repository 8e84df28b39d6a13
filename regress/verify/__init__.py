"""Holds any regression solver against exact answers. It shares no code with this package's own solvers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from regress.verify.api import Property, exact, properties, replay, verify
from regress.verify.claims import GRADES
from regress.verify.problems.problem import Problem
from regress.verify.reports.report import Failure, Report
from regress.verify.subjects.process import Command, Isolated

if TYPE_CHECKING:
    from regress.verify import strategies

__all__ = [
    "GRADES",
    "Command",
    "Failure",
    "Isolated",
    "Problem",
    "Property",
    "Report",
    "exact",
    "properties",
    "replay",
    "strategies",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name == "strategies":  # Hypothesis is slow to import, and only these need it
        return import_module("regress.verify.strategies")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
