"""What `derive` and `standard` return."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from derivations.algebra.export import solved_in_turn, to_sympy
from derivations.deriving.printable import Printable
from derivations.deriving.script import Script
from derivations.steps import Extremum, Formulas


def _one_or_all(results: list[Any]) -> Any:
    return tuple(results) if len(results) > 1 else results[0]


@dataclass(frozen=True, repr=False)
class Derivation(Printable):
    formulas: Formulas
    call: str  # Python that derives it again

    @classmethod
    def of(
        cls, script: Script, formulas: Formulas, function: str, subject: str, **keywords: Any
    ) -> Derivation:
        given = "".join(f", {name}={value!r}" for name, value in keywords.items() if value)
        return cls(script.document(), script.assumptions, formulas, f"{function}({subject!r}{given})")

    @property
    def extremum(self) -> Extremum:
        """What a stationary point was shown to be."""
        return self.formulas.extremum

    @cached_property
    def objective(self) -> Any:
        return to_sympy(self.formulas.objective)

    @cached_property
    def gradient(self) -> Any:
        """A tuple for several variables, in the order of `wrt`."""
        return _one_or_all(list(map(to_sympy, self.formulas.gradients.values())))

    @cached_property
    def hessian(self) -> Any:
        """None for a matrix variable, and for several variables."""
        return self.formulas.hessian and to_sympy(self.formulas.hessian)

    @cached_property
    def solution(self) -> Any:
        """None where there is no closed form, and a tuple for several variables."""
        values = solved_in_turn([(x.unknown, x.value or x.system) for x in self.formulas.solved])
        return _one_or_all([values[x] for x in self.formulas.variables]) if values else None

    def to_python(self) -> str:
        """A module with `objective`, `gradient`, and where they exist `hessian` and `solve`."""
        from derivations.writing.code import module

        return module(self.formulas, self.title, self.assumptions)
