"""What `derive` and `standard` return."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from derivations.algebra.export import system_solution, to_sympy
from derivations.deriving.printable import Printable
from derivations.deriving.script import Script
from derivations.steps import Extremum, Formulas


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
        return to_sympy(self.formulas.gradient)

    @cached_property
    def hessian(self) -> Any:
        """None for a matrix variable."""
        return self.formulas.hessian and to_sympy(self.formulas.hessian)

    @cached_property
    def solution(self) -> Any:
        """None where there is no closed form."""
        if self.formulas.solution:
            return to_sympy(self.formulas.solution)
        return self.formulas.system and system_solution(self.formulas.system)

    def to_python(self) -> str:
        """A module with `objective`, `gradient`, and where they exist `hessian` and `solve`."""
        from derivations.writing.code import module

        return module(self.formulas, self.title, self.assumptions)
