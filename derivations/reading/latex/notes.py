"""What a reading rests on. The checker's policy reads these notes to tell wrong from unread."""

from dataclasses import dataclass, field

from derivations.reading.latex.declarations.table import Declaration
from derivations.reading.latex.definitions import Definition
from derivations.reading.latex.drafts import Draft
from derivations.reading.latex.syntax import Node


@dataclass
class Notes:
    doubts: list[str] = field(default_factory=list)  # why a failure need not be the author's
    conventions: list[str] = field(default_factory=list)
    definitions: list[Definition] = field(default_factory=list)  # those that were put in
    declarations: list[Declaration] = field(default_factory=list)
    properties: list[tuple[Draft, str]] = field(default_factory=list)  # those that are no trait
    undeclared: set[str] = field(default_factory=set)
    described: set[str] = field(default_factory=set)  # in words that were not understood
    opaque: list[Node] = field(default_factory=list)  # parts that were not read, and stand for any value
    are_independent: bool = False  # the symbols that are given as Gaussian
    general: set[str] = field(default_factory=set)  # said to have no special property
