"""A report as GitHub Actions' workflow commands, which appear beside the lines of a pull request."""

import os

from derivations.checking.reports.results import Results, printable
from derivations.reading.documents.sources import Place

_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A", ":": "%3A", ",": "%2C"})


def _annotation(level: str, place: Place, title: str, *lines: str) -> str:
    properties = {"file": place.file.replace(os.sep, "/"), "line": place.line, "col": place.column}
    if place.cell is not None:  # a line of a cell is no line of the file
        properties = {"file": properties["file"]}
        title += f" in cell {place.cell}, line {place.line}"
    properties["title"] = title
    head = ",".join(f"{name}={str(value).translate(_IN_PROPERTY)}" for name, value in properties.items())
    message = "\n".join(printable(line) for line in lines if line)
    return f"::{level} {head}::{message.translate(_IN_MESSAGE)}"


def annotations_of(results: Results) -> str:
    doubt = "error" if results.strict else "warning"
    lines = [_annotation("error", step.place, "Wrong step", step.message) for step in results.wrong]
    for steps in results.unread.values():
        for step in steps:
            advice = step.remedy and f"Remedy: {step.remedy}"
            lines.append(_annotation(doubt, step.place, "Unread step", step.message, advice))
    lines += [
        _annotation("warning", place, kind.capitalize(), message) for place, kind, message in results.notes
    ]
    return "\n".join([*lines, f"regress check: {results.summary}"])
