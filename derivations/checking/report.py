"""What checking returns, and the forms in which it can be shown."""

from typing import Any

from derivations.checking.reports.github import annotations_of
from derivations.checking.reports.page import fragment_of, page_of
from derivations.checking.reports.results import Results, Step
from derivations.checking.reports.text import text_of
from derivations.reading.documents.sources import Place

__all__ = ["Report", "Step"]


def _where(place: Place) -> dict[str, Any]:
    return {"file": place.file, "line": place.line} | ({} if place.cell is None else {"cell": place.cell})


def _described(step: Step) -> dict[str, Any]:
    optional = {"cause": step.cause, "remedy": step.remedy, "deliberate": step.deliberate}
    return (
        _where(step.place)
        | {"column": step.column, "verdict": str(step.verdict), "message": step.message}
        | {"uses": [_where(place) for place in step.uses]}
        | {name: value for name, value in optional.items() if value}
    )


class Report(Results):
    def to_dict(self) -> dict[str, Any]:
        return {
            "steps": [_described(step) for step in self.steps],
            "inferred": self.inferred,
            "files": list(self.files),
            "skipped": [_where(each.place) | {"message": each.reason} for each in self.skipped],
            "passed_over": [_where(place) | {"formula": formula} for place, formula in self.passed_over],
            "unmet": [_where(place) for place in self.unmet],
        }

    def to_text(self, every_step: bool = False) -> str:
        return text_of(self, every_step)

    def to_github(self) -> str:
        """Annotations for GitHub Actions."""
        return annotations_of(self)

    def to_html(self) -> str:
        """One page that needs no network, with each step typeset beside its verdict."""
        return page_of(self)

    def _repr_html_(self) -> str:
        return fragment_of(self)

    def __str__(self) -> str:
        return self.to_text()
