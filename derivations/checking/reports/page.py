"""A report as HTML that needs no network and no script: each step in MathML, beside its verdict."""

import re
from collections.abc import Iterable
from html import escape
from itertools import groupby

from derivations.algebra.deciding import Verdict
from derivations.checking.reports.results import Results, Step, plural, printable, remedies
from derivations.checking.reports.typesetting import mathml_of
from derivations.reading.documents.sources import Place

# Every rule is under .regress, and colours are mixed with the text's own, to sit in any notebook's theme.
_STYLE = """
.regress { font: 15px/1.5 system-ui, sans-serif; text-align: left; overflow-wrap: anywhere;
  --soft: color-mix(in srgb, currentColor 68%, transparent); }
.regress h2, .regress summary { font-size: 1.15em; font-weight: 600; margin: 1.4em 0 .4em; }
.regress summary { cursor: pointer; }
.regress h3 { font-size: 1em; font-weight: 600; margin: 1.1em 0 .3em; }
.regress p { margin: .2em 0; }
.regress .row { display: grid; grid-template-columns: 5.5em minmax(0, 1fr) fit-content(28%); gap: 0 1em;
  align-items: baseline; padding: .5em 0; border-top: 1px solid #8884; }
.regress .verdict { font-weight: 600; color: color-mix(in srgb, var(--hue, gray) 75%, currentColor); }
.regress .wrong { --hue: #e5232e; } .regress .unread, .regress .skipped { --hue: #c27a00; }
.regress .proved { --hue: #17993f; } .regress .tested { --hue: #1a7ae0; }
.regress .formula { overflow: auto hidden; padding: .3em 0; }
.regress math { display: inline math; font-size: 1.2em; white-space: nowrap;
  font-family: "Latin Modern Math", "STIX Two Math", "Cambria Math", math; }
.regress .place, .regress .aside { color: var(--soft); font-size: .9em; }
.regress code { font-size: .9em; white-space: pre-wrap; }
.regress mark { background: #e5232e40; color: inherit; outline: 1px solid #e5232e; }
@media (max-width: 40em) { .regress .row { grid-template-columns: minmax(0, 1fr); } }
"""


def _text(text: str) -> str:
    """In a span of its own, since a notebook's MathJax would typeset the dollars of a message."""
    return escape(printable(text)).replace("$", "<span>$</span>")


def _typeset(formula: str) -> str:
    return f'<div class="formula">{mathml_of(formula) or f"<code>{_text(formula)}</code>"}</div>'


def _row(kind: str, label: str, body: str, place: Place) -> str:
    return (
        f'<div class="row"><div class="verdict {kind}">{label}</div><div>{body}</div>'
        f'<div class="place">{_text(str(place))}</div></div>'
    )


def _paragraph(text: str, kind: str = "") -> str:
    return text and f'<p class="{kind}">{_text(text)}</p>'


def _step(step: Step, heading: str = "") -> str:
    body = _typeset(step.formula)
    if step.summary != heading:
        body += _paragraph(step.summary, "" if step.verdict in (Verdict.WRONG, Verdict.UNREAD) else "aside")
    if step.repair:
        source, at = step.excerpt
        spot = re.match(r"\\[A-Za-z]+|.?", source[at:])
        end = at + (spot.end() if spot else 0)
        marked = f"{_text(source[:at])}<mark>{_text(source[at:end])}</mark>{_text(source[end:])}"
        body += f"<p><code>{marked}</code></p>{_paragraph(step.repair)}"
    body += _paragraph(step.counterexample, "aside")
    if step.uses:
        body += _paragraph(f"uses {', '.join(dict.fromkeys(map(str, step.uses)))}", "aside")
    return _row(step.verdict, step.label, body, step.place)


def _section(heading: str, parts: Iterable[str], is_open: bool = True) -> str:
    body = "\n".join(parts)
    tag = "<details open>" if is_open else "<details>"
    return f"{tag}<summary>{heading}</summary>\n{body}\n</details>" if body else ""


def _unread(results: Results) -> Iterable[str]:
    for cause, steps in results.unread.items():
        yield f"<h3>{_text(cause)} ({len(steps)})</h3>"
        yield from (_paragraph(f"Remedy: {remedy}") for remedy in remedies(steps))
        yield from (_step(step, heading=cause) for step in steps)


def _others(results: Results) -> Iterable[str]:
    for file, steps in groupby(results.others, lambda step: step.file):
        if len(results.files) > 1:
            yield f"<h3>{_text(file)}</h3>"
        yield from map(_step, steps)


def fragment_of(results: Results) -> str:
    notes = (_row(kind, kind, _paragraph(message), place) for place, kind, message in results.notes)
    passed = (_row("", "passed over", _typeset(formula), place) for place, formula in results.passed_over)
    facts = (_paragraph(f"{file}: {'; '.join(facts)}") for file, facts in results.inferred.items() if facts)
    sections = [
        f'<p class="tally">{_text(results.summary)}</p>',
        _section("Wrong", map(_step, results.wrong)),
        _section("Unread", _unread(results)),
        _section("Skipped", notes),
        _section("Other steps" if results.wrong or results.unread else "Steps", _others(results)),
        _section("Passed over", passed, is_open=False),
        _section("Read with", facts),
    ]
    body = "\n".join(filter(None, sections))
    return f'<style>{_STYLE}</style>\n<div class="regress tex2jax_ignore mathjax_ignore">\n{body}\n</div>'


def page_of(results: Results) -> str:
    names = list(results.inferred)
    title = escape(printable(names[0])) if len(names) == 1 else plural(len(results.files), "file")
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>regress check: {title}</title>
<style>:root {{ color-scheme: light dark; }} body {{ max-width: 68em; margin: 2em auto; padding: 0 1em; }}
h1 {{ font: 600 1.5em system-ui, sans-serif; overflow-wrap: anywhere; }}</style>
</head>
<body>
<h1>{title}</h1>
{fragment_of(results)}
</body>
</html>
"""
