"""What a run found, as data and as text."""

import math
import textwrap
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from regress.verify.claims import Claims
from regress.verify.problems.problem import Array, Problem

OUTCOMES = ("right", "silently wrong", "warned", "refused")
SHOWN = 60  # numbers; a larger input appears only in the reproduction


def _plain(value: Any) -> Any:
    """As JSON allows it: NaN and infinity become strings."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _written(value: Any) -> str:
    if np.size(value) > SHOWN:
        return f"({' × '.join(map(str, np.shape(value)))} numbers)"
    if np.ndim(value):
        return f"[{', '.join(map(_written, value))}]"
    return str(value + 0).removesuffix(".0")


@dataclass(frozen=True, eq=False)
class Failure:
    """A property that fails, on the smallest input that was found. Inputs are attributes too: `failure.X`."""

    property: str
    outcome: str
    message: str
    problem: Problem
    got: Array | None  # like `expected`, with the intercept last
    expected: Array | None
    diagnosis: str | None
    reproduction: str

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # as pickle asks for
            raise AttributeError(name)
        return getattr(self.__dict__.get("problem"), name)

    def rows(self) -> list[tuple[str, str]]:
        values = {**self.problem.values, "got": self.got, "expected": self.expected}
        rows = [(name, _written(value)) for name, value in values.items() if value is not None]
        return [*rows, ("diagnosis", self.diagnosis)] if self.diagnosis else rows

    def text(self, reproduction: bool = True) -> str:
        lines = [f"{self.property}: {self.outcome}: {self.message}"]
        lines += [f"    {name:<10} {text}" for name, text in self.rows()]
        if reproduction:
            lines += ["", "    To reproduce:", textwrap.indent(self.reproduction, " " * 8)]
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.text()

    def to_dict(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name != "problem"}
        return dict(_plain({**fields, "input": self.problem.plain(), "order": self.problem.order}))


@dataclass(frozen=True)
class Sample:
    """One problem of the run, for the plot."""

    condition: float
    error: float  # relative; NaN where there is no answer, or no unique one
    outcome: str


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    solver: str
    problem: str
    claims: Claims
    seed: int
    grade: str
    failures: list[Failure]
    examples: dict[str, int]  # how many problems each property saw
    failed: dict[str, int]  # and on how many it failed
    samples: list[Sample]
    inputs: str | None = None
    intercept: str | None = None  # where in its answer one was found: first or last

    @property
    def ok(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.ok

    @property
    def outcomes(self) -> dict[str, int]:
        """Problems by outcome. `warned` counts answers that were wrong but came with a warning."""
        return {**dict.fromkeys(OUTCOMES, 0), **Counter(sample.outcome for sample in self.samples)}

    @property
    def headline(self) -> str:
        required = "" if self.claims.accepts(self.grade) else f", below the required {self.claims.require}"
        limit = self.claims.condition_limit
        scope = self.problem
        scope += f" with κ ≤ {limit:g}" if limit < math.inf and self.inputs != "classroom" else ""
        scope += f" ({self.inputs} inputs)" if self.inputs else ""
        return f"{'ok' if self.ok else 'FAILED'}: {self.solver} on {scope}: grade {self.grade}{required}"

    @property
    def tally(self) -> str:
        counts = ", ".join(f"{count} {outcome}" for outcome, count in self.outcomes.items())
        reading = f"; the intercept was read {self.intercept}" if self.intercept else ""
        return f"{len(self.samples)} problems, seed {self.seed}: {counts}{reading}"

    def count(self, name: str) -> str:
        """Reads "7 of 86" for a property that failed on 7 of its 86 problems, and "86" if it never failed."""
        return (
            f"{self.failed[name]} of {self.examples[name]}" if self.failed[name] else str(self.examples[name])
        )

    def verdicts(self) -> list[tuple[str, str, int]]:
        failed = {failure.property for failure in self.failures}

        def verdict(name: str) -> str:
            if name in failed:
                return "fails"
            return "holds" if self.examples[name] else "not tried"

        return [(name, verdict(name), count) for name, count in self.examples.items()]

    def __str__(self) -> str:
        table = [f"  {verdict:<9} {name:<22} {self.count(name):>12}" for name, verdict, _ in self.verdicts()]
        # Later reproductions differ only in their numbers, which are shown.
        details = [f"\n{failure.text(reproduction=not i)}" for i, failure in enumerate(self.failures)]
        return "\n".join([self.headline, self.tally, *table, *details])

    __repr__ = __str__

    def to_dict(self) -> dict[str, Any]:
        heading = {
            name: getattr(self, name)
            for name in ("ok", "grade", "solver", "problem", "seed", "inputs", "outcomes")
        }
        return {
            **heading,
            "claims": _plain(asdict(self.claims)),
            "properties": [
                {"name": n, "verdict": v, "examples": count, "failed": self.failed[n]}
                for n, v, count in self.verdicts()
            ],
            "failures": [failure.to_dict() for failure in self.failures],
        }
