"""What a document says of single symbols, in formulas or in words: their shapes and their properties."""

from collections.abc import Sequence

from derivations.reading.documents.formulas import Document
from derivations.reading.latex.declarations.formulas import declared_in_formulas
from derivations.reading.latex.declarations.table import Declarations, key_of
from derivations.reading.latex.declarations.words import declared_in_words
from derivations.reading.latex.prose import Prose
from derivations.reading.latex.statements import Chain


def declarations_of(document: Document, prose: Prose, chains: Sequence[Chain]) -> Declarations:
    found = Declarations()
    every = [*declared_in_formulas(prose, chains), *declared_in_words(prose, document.formulas, chains)]
    for name, declaration in sorted(every, key=lambda pair: pair[1].at):
        if declaration.sizes is not None or declaration.properties or declaration.is_described:
            found.by_key[key_of(name)].append(declaration)
    for directive in document.directives:
        found.obey(directive)
    return found
