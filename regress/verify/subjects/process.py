"""Solvers in another process, spoken to in one line of JSON a problem."""

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import IO, Any, Self

from regress.errors import InputError
from regress.verify.claims import Claims
from regress.verify.problems.kinds import Kind
from regress.verify.problems.problem import Problem
from regress.verify.subjects.calling import Reply, read_answer

TIMEOUT = 20.0
IMPORT_TIMEOUT = 60.0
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
            job = {
                "target": solver.target,
                "kind": kind.name,
                "parameters": kind.parameters,
                "claims": asdict(claims),
            }
            self.words = [sys.executable, "-P", "-m", "regress.verify.subjects.worker", json.dumps(job)]
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def _start(self) -> None:
        self.errors: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115  (closed with the process)
        self.answered = False
        try:
            self.process = subprocess.Popen(
                self.words,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self.errors,
                start_new_session=True,
            )
        except OSError as error:
            self.errors.close()
            raise InputError(f"cannot run {self.name!r}: {error.strerror}") from None
        if isinstance(self.solver, Isolated):
            try:
                line = self._exchange(b"", max(self.solver.timeout, IMPORT_TIMEOUT))
                greeting = (
                    json.loads(line) if line else {"error": f"cannot load {self.name}: {self._ending()}"}
                )
                if "error" in greeting:
                    raise InputError(greeting["error"])
            except BaseException:
                self._stop()
                raise
            self.claims = replace(self.claims, intercept=bool(greeting["intercept"]))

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

    def _exchange(self, request: bytes, timeout: float) -> bytes | None:
        """The next line; empty if the program ended, None if it hung."""
        assert self.process and self.process.stdin and self.process.stdout
        sink, source, lines = self.process.stdin, self.process.stdout, []

        def talk() -> None:
            with suppress(OSError):  # it has ended; what it wrote is still to be read
                sink.write(request)
                sink.flush()
            lines.append(source.readline(LONGEST_LINE))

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

    def __call__(self, problem: Problem) -> Reply:
        if self.process is None:
            self._start()
        assert self.process
        request = {
            "problem": self.kind.name,
            "dtype": self.claims.dtype,
            "order": problem.order,
            **problem.plain(),
        }
        line = self._exchange(json.dumps(request).encode() + b"\n", self.solver.timeout)
        if line is None:
            hint = "; a program must answer each line, and flush, before it reads the next" * (
                isinstance(self.solver, Command) and not self.answered
            )
            reply = Reply(trouble="hung", detail=f"no answer within {self.solver.timeout:g} s{hint}")
        elif line:
            reply, self.answered = self._read(line), True
        else:
            reply = Reply(trouble="crashed", detail=self._ending())
            if isinstance(self.solver, Command) and self.answered and self.process.returncode == 0:
                self._stop()  # a program that solves one problem a run
                return self(problem)
        if reply.fatal:
            self._stop()
        return reply

    def _read(self, line: bytes) -> Reply:
        try:
            said = json.loads(line)
        except (ValueError, RecursionError):
            said = None
        key = "predictions" if self.kind.name == "lwlr" else "coef"
        if isinstance(said, list):
            said = {key: said}
        if not isinstance(said, dict):
            text = line.decode(errors="replace").strip()[:200]
            return Reply(trouble="printed", detail=f"it printed {text!r} where a line of JSON belongs")
        if isinstance(self.solver, Isolated):
            reply = Reply(**{**said, "modified": tuple(said["modified"])})
            return (
                reply
                if reply.answer is None
                else replace(reply, answer=read_answer(reply.answer, False).answer)
            )
        if said.get("error"):
            return Reply(trouble="refused", detail=str(said["error"]))
        paired = self.claims.intercept and key == "coef"
        if missing := [name for name in (key, *["intercept"] * paired) if name not in said]:
            return Reply(
                trouble="malformed", detail=f'its reply has no "{missing[0]}": {json.dumps(said)[:200]}'
            )
        answer = said[key]
        if not isinstance(answer, list) and not self.kind.derived:
            answer = [answer]  # R writes a vector of length one as a number
        reply = read_answer((answer, said["intercept"]) if paired else answer, paired)
        return replace(reply, warning=str(said.get("warning") or ""))
