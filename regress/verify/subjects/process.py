"""Solvers in another process, spoken to in one line of JSON a problem."""

import json
import os
import pickle
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import IO, Any, Self

import numpy as np

from regress.errors import InputError
from regress.verify.claims import Claims
from regress.verify.problems.kind import Kind
from regress.verify.problems.problem import Problem
from regress.verify.subjects.reply import Reply, reply_of

TIMEOUT = 20.0
LEAST_IMPORT_TIMEOUT = 10.0
LONGEST_LINE = 1 << 24


@dataclass(frozen=True)
class Command:
    """A program in any language. The line is split as a shell would, but no shell runs it."""

    line: str
    timeout: float = TIMEOUT  # seconds for each problem


@dataclass(frozen=True)
class Isolated:
    """A Python solver, "module:name" or "file.py:name", in a process where it may hang or crash."""

    target: str
    timeout: float = TIMEOUT


class OutOfProcess:
    is_model = False
    fits_intercept: bool | None = None

    def __init__(self, solver: Command | Isolated, kind: Kind, claims: Claims) -> None:
        if not solver.timeout > 0:
            raise InputError(f"timeout must be positive, not {solver.timeout}")
        self.solver, self.kind, self.claims = solver, kind, claims
        self.setup = f"from regress.verify import {type(solver).__name__}\nsolver = {solver!r}"
        if isinstance(solver, Command):
            self.name = solver.line
            self.words: Any = shlex.split(solver.line) if os.name == "posix" else solver.line
            if not self.words:
                raise InputError("the command is empty")
        else:
            self.name = solver.target
            job = pickle.dumps((solver.target, kind.call, claims.weights)).hex()
            self.words = [sys.executable, "-P", "-m", "regress.verify.subjects.worker", job]
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def _start(self) -> None:
        self.errors: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115  (closed with the process)
        self.answered, self.printed = False, ""
        try:
            self.process = subprocess.Popen(
                self.words,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self.errors,
                start_new_session=True,
                env={"MPLBACKEND": "Agg", **os.environ},  # so that plt.show() does not wait
            )
        except OSError as error:
            self.errors.close()
            raise InputError(f"cannot run {self.name!r}: {error.strerror}") from None
        if isinstance(self.solver, Isolated):
            try:
                limit = max(2 * self.solver.timeout, LEAST_IMPORT_TIMEOUT)
                if not (greeting := self._exchange(b"", limit)):
                    why = self._ending() if greeting == "" else f"it was still running after {limit:g} s"
                    raise InputError(f"cannot load {self.name}: {why}")
                if "error" in greeting:
                    raise InputError(greeting["error"])
            except BaseException:
                self._stop()
                raise
            self.is_model, self.fits_intercept = greeting["is_model"], greeting["fits_intercept"]

    def _stop(self) -> None:
        if (process := self.process) is None:
            return
        self.process = None
        with suppress(OSError):
            if os.name == "posix":
                os.killpg(process.pid, signal.SIGKILL)  # its own group: Rscript and shells have children
            process.kill()
        process.wait()
        self.errors.close()

    def _exchange(self, request: bytes, timeout: float) -> Any:
        """The next line that is a JSON object or list; "" if the program ended, None if it hung."""
        assert self.process and self.process.stdin and self.process.stdout
        sink, source, lines = self.process.stdin, self.process.stdout, []

        def talk() -> None:
            with suppress(OSError):  # it has ended; what it wrote is still to be read
                sink.write(request)
                sink.flush()
            while line := source.readline(LONGEST_LINE):
                if (said := _parsed(line)) is not None:
                    lines.append(said)
                    return
                self.printed = line.decode(errors="replace").strip()[:200] or self.printed
            lines.append("")

        thread = threading.Thread(target=talk, daemon=True)
        thread.start()
        thread.join(min(timeout, threading.TIMEOUT_MAX))
        return lines[0] if lines else None

    def _ending(self) -> str:
        assert self.process
        try:
            status = self.process.wait(1)
        except subprocess.TimeoutExpired:
            return "it gave no answer"
        self.errors.seek(max(self.errors.seek(0, os.SEEK_END) - 1000, 0))
        said = self.errors.read().decode(errors="replace").strip()
        how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        return f"it {how} before answering" + (f". Its last words:\n{said}" if said else "")

    def _request(self, problem: Problem) -> bytes:
        request: dict[str, Any] = {
            "problem": self.kind.name,
            "dtype": self.claims.dtype,
            "order": problem.order,
        }
        if isinstance(self.solver, Isolated):
            request |= {"values": replace(problem, copies=1).plain(), "copies": problem.copies}
        else:
            request |= problem.plain()
        return json.dumps(request).encode() + b"\n"

    def __call__(self, problem: Problem) -> Reply:
        if self.process is None:
            self._start()
        assert self.process
        said, is_command = (
            self._exchange(self._request(problem), self.solver.timeout),
            isinstance(self.solver, Command),
        )
        if isinstance(said, dict | list):
            self.answered = True
            reply = self._read(said) if is_command else _from_worker(said)
        elif said is None:
            hint = "; a program must answer each line, and flush, before it reads the next"
            detail = f"no answer within {self.solver.timeout:g} s{hint * (is_command and not self.answered)}"
            reply = Reply(trouble="hung", detail=detail)
        else:
            reply = Reply(trouble="crashed", detail=self._ending())
            if is_command and self.answered and self.process.returncode == 0:
                self._stop()  # a program that solves one problem a run
                return self(problem)
        if reply.fatal:
            self._stop()
            if self.printed:
                return replace(
                    reply, detail=f"{reply.detail}; it printed {self.printed!r}, which is no JSON answer"
                )
        return reply

    def _read(self, said: Any) -> Reply:
        key = self.kind.call.answer
        if isinstance(said, list):
            said = {key: said}
        if said.get("error"):
            return Reply(trouble="refused", detail=str(said["error"]))
        if key not in said:
            return Reply(trouble="malformed", detail=f'its reply has no "{key}": {json.dumps(said)[:200]}')
        answer = said[key]
        if not isinstance(answer, list):
            answer = [answer]  # R writes a vector of length one as a number
        if any(entry in (None, "NA") for entry in answer):
            return Reply(trouble="refused", detail="it gave NA for a coefficient, as for an aliased column")
        paired = key == "coef" and said.get("intercept") is not None
        reply = reply_of((answer, said["intercept"]) if paired else answer)
        return replace(reply, warning=str(said.get("warning") or ""))


def _parsed(line: bytes) -> Any:
    """None for a line that the program printed for people."""
    for text in (line, re.sub(rb"\bNA\b", b"null", line)):
        with suppress(ValueError, RecursionError):
            said = json.loads(text)
            return said if isinstance(said, dict | list) else None
    return None


def _from_worker(said: Any) -> Reply:
    parts = tuple(np.array(part, np.float64) for part in said["parts"])
    return Reply(**{**said, "parts": parts, "modified": tuple(said["modified"])})
