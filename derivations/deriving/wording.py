"""Sentences with formulas in them, in the reader's language: lists, declarations and conditions."""

import re
from collections.abc import Collection, Iterable, Sequence

from derivations.kernel.domain import Condition
from derivations.language import translate
from derivations.notation import Notation
from derivations.steps import Declaration, Prose, Setting
from derivations.terms import nodes as e
from derivations.terms.propositions import Proposition, Relation, Statement
from derivations.writing.text.formulas import Typesetter

Item = str | e.Expr | Proposition | Declaration | Prose
ZERO = e.number(0)
_PLURALS = {
    "{0} is symmetric": "{0} are symmetric",
    "{0} is symmetric positive definite": "{0} are symmetric positive definite",
    "{0} is diagonal": "{0} are diagonal",
    "{0} is invertible": "{0} are invertible",
    "every entry of {0} is positive": "every entry of {0} is positive",
}


class Wording:
    """Makes sentences, and writes nothing down. `Script` puts them on the page."""

    def __init__(self, notation: Notation) -> None:
        self.notation, self.typesetter = notation, Typesetter(notation)

    def words(self, english: str) -> str:
        return translate(english, self.notation.language)

    def prose(self, english: str, *items: Item) -> Prose:
        """The sentence, translated, with the items in place of {0}, {1} and so on."""
        parts: list[str | e.Expr | Proposition | Declaration] = []
        for at, part in enumerate(re.split(r"\{(\d)\}", self.words(english))):
            item = items[int(part)] if at % 2 else part
            parts += item.parts if isinstance(item, Prose) else [item]
        return Prose(tuple(part for part in parts if part != ""))

    def listed(self, items: Sequence[Item]) -> Prose:
        if len(items) == 1:
            return self.prose("{0}", items[0])
        return self.prose("{0} and {1}" if len(items) == 2 else "{0}, {1}", items[0], self.listed(items[1:]))

    def gathered(self, clauses: Iterable[Prose]) -> Prose:
        """List the clauses, with "R is symmetric" and "S is symmetric" as "R and S are symmetric"."""
        groups: dict[str | Prose, list[e.Expr]] = {}
        for clause in clauses:
            subjects = [part for part in clause.parts if isinstance(part, e.Expr)]
            wording = next((x for x in _PLURALS if subjects and self.prose(x, subjects[0]) == clause), None)
            groups.setdefault(wording or clause, []).extend(subjects)
        return self.listed(
            [
                self.prose(_PLURALS[key] if len(subjects) > 1 else key, self.listed(subjects))
                if isinstance(key, str)
                else key
                for key, subjects in groups.items()
            ]
        )

    def declaration(self, declared: Sequence[e.Symbol]) -> Setting:
        return Setting(self.ranging("Let {0}.", declared).parts, tuple(declared))

    def ranging(self, english: str, declared: Collection[e.Symbol], *items: Item) -> Prose:
        """A sentence whose {0} gives the shapes of some symbols, and then one that gives their traits."""
        shapes = [
            Statement(x, ">", ZERO) if x.is_scalar and x.is_positive else Declaration(x) for x in declared
        ]
        sentence = self.prose(english, self.listed(shapes), *items)
        if traits := [trait for x in declared if not x.is_scalar for trait in self._traits(x)]:
            return self.prose("{0} Here {1}.", sentence, self.gathered(traits))
        return sentence

    def _traits(self, symbol: e.Symbol) -> list[Prose]:
        found = []
        if symbol.is_positive:
            found.append(self.condition(Condition("positive", symbol)))
        if "orthonormal" in symbol.traits:
            found.append(Prose((Statement(symbol.T * symbol, "=", e.Identity(symbol.shape[1])),)))
        if "diagonal" in symbol.traits and not symbol.is_scalar:
            sentence = (
                "{0} is diagonal with a positive diagonal" if "spd" in symbol.traits else "{0} is diagonal"
            )
            found.append(self.prose(sentence, symbol))
        elif symbol.is_symmetric and not symbol.is_scalar:
            found.append(
                self.prose(
                    "{0} is symmetric positive definite" if "spd" in symbol.traits else "{0} is symmetric",
                    symbol,
                )
            )
        return found

    def condition(self, condition: Condition) -> Prose:
        kind, expr = condition
        if kind == "invertible":
            return self.prose("{0} is invertible", expr)
        if kind == "definite":
            return self.prose("{0} is symmetric positive definite", expr)
        if kind == "off the kinks":
            return self.prose("{0} (for the derivatives only)", self.condition(Condition("not zero", expr)))
        if expr.is_scalar:
            relations: dict[str, Relation] = {"positive": ">", "not negative": "≥"}
            return Prose((Statement(expr, relations.get(kind, "≠"), ZERO),))
        sentences = {
            "positive": "every entry of {0} is positive",
            "not negative": "no entry of {0} is negative",
        }
        return self.prose(sentences.get(kind, "no entry of {0} is zero"), expr)

    def plain(self, prose: Prose) -> str:
        return self.typesetter.text(prose).replace("ᵀ", "'")
