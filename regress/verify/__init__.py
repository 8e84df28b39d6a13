"""Holds any regression solver against exact answers. It shares no code with this package's own solvers.

`api` is the entry. `problems` draws inputs and judges answers, `subjects` calls the solver, `engine` runs the
checks and shrinks and diagnoses a failure, and `reports` shows the result.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from regress.verify import strategies
    from regress.verify.api import exact, properties, replay, verify
    from regress.verify.claims import GRADES
    from regress.verify.engine.properties import Property
    from regress.verify.problems.problem import Problem
    from regress.verify.reports.findings import Failure
    from regress.verify.reports.report import Report
    from regress.verify.subjects.process import Command, Isolated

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

# Loaded on first use: a solver's own process needs neither Hypothesis nor the oracle.
_HOMES = {
    **dict.fromkeys(("exact", "properties", "replay", "verify"), "api"),
    "Failure": "reports.findings",
    "Report": "reports.report",
    **dict.fromkeys(("Command", "Isolated"), "subjects.process"),
    "GRADES": "claims",
    "Problem": "problems.problem",
    "Property": "engine.properties",
}


def __getattr__(name: str) -> Any:
    if name == "strategies":
        return import_module(f"{__name__}.strategies")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
