"""Calls a solver in this process, and records what happened without judging it."""

import inspect
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any

import numpy as np

from regress.errors import InputError
from regress.verify.problems.call import Call
from regress.verify.problems.problem import Problem
from regress.verify.subjects.models import Model, Unreadable
from regress.verify.subjects.reply import Reply, reply_of

# These say nothing about the problem, so they do not count as the solver's warning.
INCIDENTAL = (DeprecationWarning, PendingDeprecationWarning, FutureWarning, ImportWarning, ResourceWarning)
# Warning filters, standard output and Hypothesis's seeding belong to the process: runs take turns with them.
PROCESS_STATE = threading.RLock()


class _Muted:
    """Standard output, without what this thread writes."""

    def __init__(self) -> None:
        self._stream, self._thread = sys.stdout, threading.get_ident()

    def write(self, text: str) -> int:
        return len(text) if threading.get_ident() == self._thread else self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class InProcess:
    """A function, or a model with `fit`."""

    def __init__(self, solver: Any, call: Call, weights: bool) -> None:
        self.is_model, self.fits_intercept = callable(getattr(solver, "fit", None)), None
        self._solve: Callable[[dict[str, Any]], Any]
        if self.is_model:
            self._solve = model = Model(solver, call, weights)
            self.name, self.setup, self.fits_intercept = model.name, model.setup, model.fits_intercept
        elif callable(solver):
            self._adopt(solver, call, weights)
        else:
            raise InputError(f"the solver must be a function or an estimator, not {type(solver).__name__}")

    def _adopt(self, function: Callable[..., Any], call: Call, weights: bool) -> None:
        module, name = getattr(function, "__module__", None), getattr(function, "__name__", "")
        self.name = getattr(function, "__qualname__", None) or repr(function)
        importable = module != "__main__" and getattr(sys.modules.get(module or ""), name, None) is function
        self.setup = f"from {module} import {name} as solver" if importable else ""
        by_position = () if call.by_name else call.parameters
        by_name = list(call.parameters) if call.by_name else []
        if weights:
            by_name.append("weights")
        try:
            signature = inspect.signature(function)
            if not any(p.kind == p.VAR_KEYWORD for p in signature.parameters.values()):
                by_name = [
                    name for name in by_name if name in signature.parameters or name not in call.optional
                ]
            signature.bind(*by_position, **dict.fromkeys(by_name))
        except TypeError as error:
            wanted = ", ".join([*by_position, *(f"{name}=..." for name in by_name)])
            raise InputError(f"{self.name} cannot be called as solver({wanted}): {error}") from None
        except ValueError:
            pass  # compiled functions may have no signature
        self._solve = lambda given: function(
            *(given[name] for name in by_position), **{name: given[name] for name in by_name}
        )

    def __call__(self, problem: Problem) -> Reply:
        given = problem.arguments()
        with (
            PROCESS_STATE,
            warnings.catch_warnings(record=True) as caught,
            np.errstate(all="ignore"),  # NumPy's "divide by zero" is an accident, not a warning to the user
            redirect_stdout(_Muted()),
        ):
            warnings.simplefilter("always")
            try:
                reply = reply_of(self._solve(given))
            except Unreadable as error:
                reply = Reply(trouble="malformed", detail=str(error))
            except Exception as error:
                name = "MemoryError" if isinstance(error, MemoryError) else type(error).__name__
                reply = Reply(trouble="refused", detail=f"{name}: {error}".removesuffix(": "))
            except SystemExit as error:
                reply = Reply(trouble="crashed", detail=f"it called exit({error.code!r})")
        said = [
            f"{w.category.__name__}: {w.message}" for w in caught if not issubclass(w.category, INCIDENTAL)
        ]
        before = problem.values if problem.copies == 1 else problem.arguments()
        modified = tuple(name for name, value in before.items() if not np.array_equal(given[name], value))
        return replace(reply, warning=said[0] if said else "", modified=modified)
