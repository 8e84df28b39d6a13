"""The process that an `Isolated` solver runs in."""

import ctypes
import json
import os
import sys
import tempfile
from dataclasses import asdict, replace
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import numpy as np

from regress.errors import InputError
from regress.verify.claims import Claims
from regress.verify.problems.kinds import KINDS
from regress.verify.problems.problem import Problem
from regress.verify.subjects.calling import InProcess, Reply


def load(target: str) -> Any:
    module, _, name = target.rpartition(":")
    if not module or not name:
        raise InputError(f"name the solver as module:function or file.py:function, not {target!r}")
    sys.path.insert(0, os.getcwd())
    if module.endswith(".py"):
        if not Path(module).is_file():
            raise InputError(f"there is no file {module}")
        sys.path.insert(0, str(Path(module).resolve().parent))
        module = Path(module).stem
        sys.modules.pop(module, None)  # the file may be named like a module that is loaded
    try:
        return reduce(getattr, name.split("."), import_module(module))
    except Exception as error:
        raise InputError(f"cannot load {target}: {type(error).__name__}: {error}") from None


def _take(printed: IO[bytes]) -> str:
    """What Python or compiled code has printed since the last call."""
    sys.stdout.flush()
    if os.name == "posix":
        ctypes.CDLL(None).fflush(None)
    printed.seek(0)
    text = printed.read(200).decode(errors="replace")
    printed.seek(0)
    printed.truncate()
    return text


def serve(job: dict[str, Any], requests: IO[str], replies: IO[str], printed: IO[bytes]) -> None:
    def send(message: dict[str, Any]) -> None:
        print(json.dumps(message, default=np.ndarray.tolist), file=replies, flush=True)

    kind = replace(KINDS["ols"], name=job["kind"], parameters=tuple(job["parameters"]))
    try:
        subject = InProcess(load(job["target"]), kind, Claims(**job["claims"]))
    except InputError as error:
        send({"error": str(error)})
        return
    _take(printed)  # what the import printed is not the solver's doing
    send({"intercept": subject.claims.intercept})
    for line in requests:
        request = json.loads(line)
        given = {name: request[name] for name in (*kind.parameters, *["weights"] * subject.claims.weights)}
        values = {
            k: np.array(v, subject.claims.dtype) if isinstance(v, list) else v for k, v in given.items()
        }
        reply = subject(Problem(values, request["order"]))
        if text := _take(printed):
            reply = Reply(trouble="printed", detail=f"it printed {text.strip()!r} to standard output")
        send(asdict(reply))


def main() -> None:
    # The protocol moves to private descriptors, where the solver's own input and output cannot disturb it.
    with (
        open(os.dup(0)) as requests,
        open(os.dup(1), "w") as replies,
        open(os.devnull) as nothing,
        tempfile.TemporaryFile(buffering=0) as printed,
    ):
        os.dup2(nothing.fileno(), 0)
        os.dup2(printed.fileno(), 1)
        serve(json.loads(sys.argv[1]), requests, replies, printed)


if __name__ == "__main__":
    main()
