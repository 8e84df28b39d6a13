"""Derivations set for a paper or a course: under one title, numbered, with the notation stated once."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, zip_longest

from derivations.deriving.printable import Printable
from derivations.deriving.script import Script
from derivations.errors import DerivationError
from derivations.language import translate
from derivations.steps import Document, Prose, Remark, Section, Setting, Step
from derivations.terms import nodes as e
from derivations.terms.propositions import Statement


def handout(
    derivations: Printable | Sequence[Printable],
    *,
    title: str | None = None,
    numbered: bool = False,
    verdicts: bool = True,
) -> Printable:
    """One derivation or several, as one document with the same printers.

    `numbered` gives each result an equation number and a label such as `eq:ridge-2`. `verdicts=False` leaves
    out the marks beside the steps, and the tallies.
    """
    subjects = [derivations] if isinstance(derivations, Printable) else list(derivations)
    if not subjects or not all(isinstance(each, Printable) and not each.document.parts for each in subjects):
        raise DerivationError("a handout takes what derive and standard return, alone or in a list")
    title = " ".join((title or "").split())
    meanings: dict[object, object] = {}
    parts = []
    for subject in subjects:
        document = subject.document if verdicts else _without_remarks(subject.document)
        document = _without_known(document, meanings, is_alone=len(subjects) == 1)
        parts.append(replace(document, shows_verdicts=verdicts))
    if len(parts) == 1 and title:
        parts = [replace(parts[0], title=title)]
    if numbered:
        numbers = count(1)
        parts = [_numbered(*each, numbers) for each in zip(parts, _stems(subjects, parts), strict=True)]
    notation = parts[0].notation
    whole = Document(title or translate("Derivations", notation.language), (), notation, parts=tuple(parts))
    assumptions = list(dict.fromkeys(need for each in subjects for need in each.assumptions))
    return Printable(whole if len(parts) > 1 else parts[0], assumptions)


def _without_remarks(document: Document) -> Document:
    sections = (
        replace(section, items=tuple(x for x in section.items if not isinstance(x, Remark)))
        for section in document.sections
    )
    return replace(document, sections=tuple(sections))


def _with_successors(section: Section) -> Iterator[tuple[Prose | Step, bool]]:
    """Each item, and whether its chain goes on."""
    for item, following in zip_longest(section.items, section.items[1:]):
        yield item, isinstance(following, Step) and following.continues


def _without_known(document: Document, meanings: dict[object, object], is_alone: bool) -> Document:
    """Drop the notation that earlier parts have fixed, and refer back to a section that they hold."""
    script, sections = Script(document.notation, ""), []

    def is_new(key: object, meaning: object) -> bool:
        is_known = key in meanings and meanings[key] == meaning
        meanings[key] = meaning
        return not is_known

    for at, section in enumerate(document.sections):
        items: list[Prose | Step] = []
        for item, goes_on in _with_successors(section):
            is_needed = True
            match item:
                case Setting(parts, ()):  # it stands while its letters keep their meanings
                    letters = [x.name for x in parts if isinstance(x, e.Symbol | e.Named)]
                    is_needed = is_new(item, [meanings.get(letter) for letter in letters])
                case Setting(_, declared):
                    new = [symbol for symbol in declared if is_new(symbol.name, symbol)]
                    item, is_needed = script.declaration(new) if new and not at else item, bool(new)
                case Step(Statement(e.Named(name) as left, "=", right), continues=False) if (
                    item.role == "definition" or isinstance(left.body, e.Symbol)
                ):
                    is_needed = is_new(name, script.typesetter.text(right)) or goes_on
            if is_needed or at > 0:
                items.append(item)
        if at and len(items) > 2 and not is_new(section, None):
            items = [script.prose("As before, under the same heading.")]
        if items:
            sections.append(Section(section.heading if at or is_alone else "", tuple(items)))
    return replace(document, sections=tuple(sections))


def _stems(subjects: Sequence[Printable], parts: Sequence[Document]) -> list[str]:
    """What the labels of each part begin with: its name or its title, and no two alike."""
    stems: list[str] = []
    for subject, part in zip(subjects, parts, strict=True):
        stem = "-".join(re.findall("[a-z0-9]+", subject.name or part.title.lower())) or "derivation"
        if stem in stems:
            stem = next(x for k in count(2) if (x := f"{stem}:{k}") not in stems)
        stems.append(stem)
    return stems


def _numbered(document: Document, stem: str, numbers: Iterator[int]) -> Document:
    """The last line of each chain gets a number."""
    own = count(1)

    def marked(item: Prose | Step, goes_on: bool) -> Prose | Step:
        if isinstance(item, Prose) or isinstance(item.claim, Prose) or goes_on:
            return item
        return replace(item, number=next(numbers), label=f"eq:{stem}-{next(own)}")

    sections = (
        replace(section, items=tuple(marked(*each) for each in _with_successors(section)))
        for section in document.sections
    )
    return replace(document, sections=tuple(sections))
