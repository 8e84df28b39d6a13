"""What derivations, proofs and simplifications have in common: steps, assumptions and printers."""

from dataclasses import dataclass, field

from derivations.steps import Document, Step
from derivations.writing.text import html, latex, markdown, pdf, terminal


@dataclass(frozen=True, repr=False)
class Printable:
    document: Document
    assumptions: list[str]
    name: str = field(default="", kw_only=True)  # of a standard derivation

    @property
    def title(self) -> str:
        return self.document.title

    @property
    def steps(self) -> list[Step]:
        return self.document.steps

    def to_latex(self, standalone: bool = False) -> str:
        """A fragment that needs amsmath and amssymb, or a whole document."""
        return latex.standalone(self.document) if standalone else latex.fragment(self.document)

    def to_markdown(self) -> str:
        return markdown.write(self.document)

    def to_html(self) -> str:
        return html.page(self.document)

    def to_text(self, width: int = 100) -> str:
        return terminal.write(self.document, width)

    def to_pdf(self) -> bytes:
        return pdf.compile_latex(self.to_latex(standalone=True))

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_markdown_(self) -> str:
        return markdown.write(self.document, fenced=False)
