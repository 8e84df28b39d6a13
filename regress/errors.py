"""What the solvers and the commands raise, and what they warn of."""

import os
import sys
import warnings
from collections.abc import Sequence


class InputError(ValueError):
    """The input cannot be used. The message names the cause and, where there is one, the remedy."""


class SingularError(InputError):
    """The columns are collinear, or too nearly so for the method that was asked for."""


class CollinearityWarning(UserWarning):
    """Several coefficient vectors fit equally well. The message says which was returned."""


class ConvergenceWarning(UserWarning):
    """A solver stopped short of the accuracy that it aims for."""


def listed(names: Sequence[str], most: int = 12) -> str:
    """Names for a message."""
    shown = ", ".join(map(repr, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def missing_extra(what: str, extra: str) -> str:
    """The message for a feature whose optional dependency is not installed."""
    return f"{what} needs the '{extra}' extra: in the project's folder, run pip install '.[{extra}]'"


def warn(message: str, category: type[Warning]) -> None:
    """Warns at the line of the user's code that called into this package."""
    package = os.path.dirname(__file__) + os.sep
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
