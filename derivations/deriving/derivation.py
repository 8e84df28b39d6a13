"""What `derive` and `standard` return."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from derivations.algebra.export import system_solution, to_sympy
from derivations.deriving.script import Script
from derivations.steps import Document, Extremum, Formulas, Step
from derivations.writing.text import html, latex, markdown, pdf, terminal


@dataclass(frozen=True, repr=False)
class Derivation:
    document: Document
    formulas: Formulas
    assumptions: list[str]
    call: str  # Python that derives it again

    @classmethod
    def of(
        cls, script: Script, formulas: Formulas, function: str, subject: str, **keywords: Any
    ) -> Derivation:
        needs = [script.plain(need) for need in dict.fromkeys([*script.needs, *script.unwritten_needs])]
        given = "".join(f", {name}={value!r}" for name, value in keywords.items() if value)
        return cls(script.document(), formulas, needs, f"{function}({subject!r}{given})")

    @property
    def title(self) -> str:
        return self.document.title

    @property
    def steps(self) -> list[Step]:
        return [
            item for section in self.document.sections for item in section.items if isinstance(item, Step)
        ]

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

    def to_latex(self, standalone: bool = False) -> str:
        """A fragment that needs amsmath and amssymb, or a whole document."""
        return latex.standalone([self.document]) if standalone else latex.fragment(self.document)

    def to_markdown(self) -> str:
        return markdown.write(self.document)

    def to_html(self) -> str:
        return html.page([self.document])

    def to_text(self, width: int = 100) -> str:
        return terminal.write(self.document, width)

    def to_pdf(self) -> bytes:
        return pdf.compile_latex(self.to_latex(standalone=True))

    def to_python(self) -> str:
        """A module with `objective`, `gradient`, and where they exist `hessian` and `solve`."""
        from derivations.writing.code import module

        return module(self.formulas, self.title, self.assumptions)

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_markdown_(self) -> str:
        return markdown.write(self.document, fenced=False)
