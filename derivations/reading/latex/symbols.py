"""What a letter stands for: a scalar, a vector or a matrix, and with an index, an entry or a row of one."""

import re
from dataclasses import dataclass, replace

from derivations.reading.latex.choices import Choices
from derivations.reading.latex.context import Context
from derivations.reading.latex.drafts import ONE, Axis, Draft, Drafting, Slot
from derivations.reading.latex.syntax import Name, Unreadable
from derivations.reading.latex.usage import DESIGNS, USUALLY_SYMMETRIC, kind_of, usage_in
from derivations.terms import nodes as e

_USUALLY_POSITIVE = frozenset({"sigma", "tau", "lambda", "eta"})
_SAMPLE_COUNTS = frozenset("nNm")
_COUNTS = _SAMPLE_COUNTS | frozenset("pdDM")
_KERNEL_TRAITS = frozenset({"positive", "symmetric", "spd", "orthonormal"})


@dataclass(frozen=True)
class Reference:
    """A name whose indices have been told from its labels. A colon is None."""

    name: Name
    slots: tuple[Slot | None, ...] = ()


def _capital(letter: str) -> str:
    return letter[0].upper() + letter[1:]


class Symbols:
    def __init__(self, context: Context, choices: Choices, drafting: Drafting, merge_hats: bool) -> None:
        self.context, self.choose, self.drafting = context, choices.choose, drafting
        self.declarations, self.merge_hats = context.declarations, merge_hats
        self.usage = usage_in(context)
        self.known: dict[tuple[Name, str], Draft] = {}
        self.counts: list[str] = []
        self.assumptions: list[str] = []
        self.conditions: list[str] = []  # assumptions that nothing in the document supports

    def identified(self, name: Name) -> Name:
        """Bold and plain, or θ̂ and θ, are one thing for some authors and two for others."""
        plain, is_mixed = self.usage.forms(name, self.merge_hats)
        if plain != name and self.choose("hats are dropped", [self.merge_hats, not self.merge_hats]):
            name = plain
        if name.bold and not (is_mixed and self.choose(("bold differs", name.letter), [False, True])):
            return name._replace(bold=False)
        return name

    def bare(self, written: Name) -> Draft:
        if (
            written.letter == "pi"
            and not written.marks
            and self.usage.declared(written) is None
            and "pi" not in self.declarations.variables
        ):
            return Draft(e.Pi, ())
        if written.letter == "I" and not written.accent and not self.usage.is_forced(written):
            return self.drafting.identity(self.sized(written.marks))
        if written.letter == "iota" or (
            written.letter == "J" and written.bold and set(written.marks) & _SAMPLE_COUNTS
        ):
            return self.drafting.filled(e.Ones, self.sized(written.marks), ONE)
        if self.is_count(written):
            self.counts.append(written.letter)
            return Draft(e.Size, (self.drafting.axis(written.letter),))
        name = self.identified(written)
        return self.symbol(name, self.choose(("kind", name), self.usage.kinds(written)))

    def sized(self, marks: tuple[str, ...]) -> Axis:
        """The axis of Iₙ or 1ₙ. Its subscript may be a slip that harms nothing."""
        if len(marks) == 1 and marks[0] and self.choose("subscripts give sizes", [True, False]):
            return self.drafting.axis(marks[0])
        return Axis(wide=True)

    def is_count(self, name: Name) -> bool:
        letter = name.letter
        if (
            name[1:] != ("", (), False)
            or (letter, False) in self.context.wide
            or self.usage.declared(name) is not None
        ):
            return False
        if letter in self.usage.sizes:
            return True
        if letter in _SAMPLE_COUNTS or letter not in _COUNTS:
            return letter in _SAMPLE_COUNTS
        return self.choose(("counts", letter), [False, True])

    def symbol(self, name: Name, kind: str) -> Draft:
        context = self.context
        if kind == "column" and {name.letter.lower(), _capital(name.letter)} <= context.letters:
            is_likely = not {name.letter.lower(), _capital(name.letter)} <= context.bare
            if self.choose(("case differs", name.letter.lower()), [is_likely, not is_likely]):
                shown = _capital(name.letter)
                name = name._replace(letter=shown if shown in context.bare else name.letter.lower())
        if (name, kind) not in self.known:
            self.known[name, kind] = self.fresh(name, kind)
        return self.known[name, kind]

    def axes(self, name: Name, kind: str) -> tuple[Axis, Axis]:
        sizes, drafting = self.usage.declared(name), self.drafting
        is_stated = sizes is not None and kind_of(sizes) == kind and kind != "scalar"
        if (
            sizes
            and is_stated
            and (self.usage.is_forced(name) or self.choose("declared sizes hold", [True, False]))
        ):
            rows, columns = map(drafting.axis, (*sizes, "1")[:2])
            is_oblong = kind == "matrix" and rows is not columns
        else:
            is_oblong = (
                kind == "matrix" and name.letter in (*DESIGNS, "x") and (sizes is None or len(set(sizes)) > 1)
            )
            rows = ONE if kind in ("scalar", "row") else Axis(wide=True)
            columns = ONE if kind in ("scalar", "column") else Axis(wide=is_oblong or kind == "row")
        if is_oblong:
            drafting.apart.append((rows, columns))
        if name.letter in (*DESIGNS, "y", "Y") and not rows.is_one:
            rows.root.usual = "n"
        if name.letter in DESIGNS and not columns.is_one:
            columns.root.usual = "d"
        return rows, columns

    def fresh(self, name: Name, kind: str) -> Draft:
        context, letter = self.context, name.letter
        traits = self.declarations.traits_of(self.declarations.key(name), context.at)
        if letter in _USUALLY_POSITIVE and kind == "scalar" and not self.usage.is_forced(name):
            traits.add("positive")
        if kind != "matrix":
            traits &= {"positive"}
        elif self.is_diagonal(name, traits):
            self.assumptions.append(f"{name} is diagonal")
            return self.drafting.diagonal(self.symbol(name._replace(letter=letter.lower()), "column"))
        rows, columns = self.axes(name, kind)
        if (
            kind == "matrix"
            and not traits & {"symmetric", "spd"}
            and self.usage.may_be_symmetric(name)
            and self.choose(("symmetric", name), [False, True])
        ):
            is_supported = letter in USUALLY_SYMMETRIC or re.search("ymmetr|对称", context.nearby)
            (self.assumptions if is_supported else self.conditions).append(f"{name} is symmetric")
            traits.add("spd" if letter in ("Sigma", "V", "Omega") else "symmetric")
        if traits & {"symmetric", "spd"} and (letter in DESIGNS or not self.drafting.merge(rows, columns)):
            traits -= {"symmetric", "spd"}
        if "orthonormal" in traits and not self.choose(
            ("orthonormal", name), [letter not in DESIGNS, letter in DESIGNS]
        ):
            traits.remove("orthonormal")
        shown = str(name) + "'" * sum(str(other) == str(name) for other, _ in self.known)
        return Draft(e.Symbol, (shown, (rows, columns), frozenset(traits & _KERNEL_TRAITS)), rows, columns)

    def is_diagonal(self, name: Name, traits: set[str]) -> bool:
        weights = [other for other in self.context.names if other.letter.lower() == name.letter.lower()]
        has_weights = name.letter in ("W", "D", "Lambda", "V", "Omega", "R", "S") and any(
            len(set(other.marks)) == 1 and other.marks[0] in self.declarations.indices for other in weights
        )
        if name.letter in DESIGNS or not ("diagonal" in traits or has_weights):
            return False
        return self.choose(("diagonal", name), [True, False])

    def indexed(self, reference: Reference) -> Draft:
        written, slots, drafting = reference.name, reference.slots, self.drafting
        if not slots:
            return self.bare(written)
        name = self.identified(written)._replace(bold=False)
        parent = name._replace(letter=_capital(name.letter))
        if not any(other[:2] == parent[:2] for other in self.context.names):
            parent = parent._replace(accent="") if parent.letter in self.context.bare else parent
        if len(slots) > 2 or not any(slots):
            raise Unreadable(f"{name} has more indices than a matrix")
        if len(slots) == 2:
            first, second = slots
            is_swapped = bool(
                first and second and second.letter == "i" != first.letter and name.letter == "x"
            )
            if first and second and self.choose(("index order", name), [is_swapped, not is_swapped]):
                first, second = second, first
            picked = drafting.entry(self.symbol(parent, "matrix"), first, second)
            if second is None and self.choose(("a row is a column", name), [False, True]):
                return drafting.transpose(picked)
            return picked
        (slot,) = slots
        assert slot
        roles = self.usage.roles(written, slot.letter, slot.is_free)
        role = self.choose(("role", written, roles[0]), roles)
        if role == "own":
            own = name._replace(marks=(slot.letter, *name.marks))
            return self.symbol(own, "matrix" if name.is_capital else "column")
        if role == "unit":
            return drafting.entry(drafting.identity(slot.axis), None, slot)
        if role == "entry":
            return drafting.entry(self.symbol(name, "column"), slot)
        matrix = self.symbol(parent, "matrix")
        if role == "column":
            return drafting.entry(matrix, None, slot)
        return (
            drafting.entry(matrix, slot)
            if role == "flat row"
            else drafting.transpose(drafting.entry(matrix, slot))
        )

    def mean(self, reference: Reference, slot: Slot) -> Draft:
        sample = replace(reference, name=reference.name._replace(accent=""), slots=(slot, *reference.slots))
        body = self.indexed(sample)
        slot.axis.root.usual = "n"
        total = self.drafting.make(e.Sum, slot, body, like=body)
        return self.drafting.divide(total, Draft(e.Size, (slot.axis,)))

    def name_axes(self) -> None:
        """n and d go to the data before any other axis can take them."""
        for draft in self.known.values():
            for axis in (draft.rows, draft.columns):
                if axis.root.usual:
                    self.drafting.dim(axis)

    def attach_counts(self) -> None:
        """A lone n counts the samples, though no sum or declaration in this step ties it to them."""
        axes = list(
            dict.fromkeys(a.root for d in self.known.values() for a in (d.rows, d.columns) if not a.is_one)
        )
        for letter in dict.fromkeys(self.counts):
            count = self.drafting.axis(letter).root
            if count not in axes and axes:
                axes.sort(key=lambda axis: (axis.usual == "n") != (letter in _SAMPLE_COUNTS))
                options: list[Axis | None] = [*axes[:2]]
                is_likely = letter not in _SAMPLE_COUNTS or axes[0].usual == "n"
                options.insert(len(options) if is_likely else 0, None)
                if axis := self.choose(("what is counted", letter), options):
                    self.drafting.merge(axis, count)
