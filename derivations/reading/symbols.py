"""What a letter stands for: a scalar, a vector or a matrix, and with an index, an entry or a row of one."""

import re
from dataclasses import dataclass, replace

from derivations.algebra import expressions as e
from derivations.reading.choices import Choices
from derivations.reading.context import PARAMETERS, Context
from derivations.reading.declarations import Sizes
from derivations.reading.drafts import ONE, Axis, Draft, Drafting, Slot
from derivations.reading.syntax import Name, Unreadable

_USUALLY_SCALAR = frozenset("lambda sigma alpha eta tau gamma rho kappa nu c k n m d p s t const".split())
_SCALAR_CAPITALS = frozenset("CDEJKLMNRST")
_USUALLY_POSITIVE = frozenset({"sigma", "tau", "lambda", "eta"})
_USUALLY_SYMMETRIC = frozenset("Sigma Omega Lambda W V K S P Q H C".split())
_SAMPLE_COUNTS = frozenset("nNm")
_COUNTS = _SAMPLE_COUNTS | frozenset("pdDM")
_DESIGNS = frozenset({"X", "Phi"})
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
        self.known: dict[tuple[Name, str], Draft] = {}
        self.counts: list[str] = []
        self.assumptions: list[str] = []
        self.conditions: list[str] = []  # assumptions that nothing in the document supports

    def identified(self, name: Name) -> Name:
        """Bold and plain, or θ̂ and θ, are one thing for some authors and two for others."""
        kin = [other for other in self.context.names if other.letter == name.letter]
        plain = undecorated(name)
        if plain != name and (name.letter in PARAMETERS or (name.letter.lower() != "y" and self.merge_hats)):
            forms = {(other.accent, undecorated(other).marks == other.marks) for other in kin}
            if len(forms) > 1 and self.choose("hats are dropped", [self.merge_hats, not self.merge_hats]):
                name = plain
        is_mixed = len({other.bold for other in kin if bool(other.marks) == bool(name.marks)}) > 1
        return name._replace(bold=name.bold and is_mixed and self.choose(("bold differs", name.letter), [False, True]))

    def declared(self, name: Name) -> Sizes | None:
        for key in (str(name), self.declarations.key(name)):
            if (sizes := self.declarations.shape(key, self.context.at)) is not None:
                return sizes
        is_label = name.marks and not any(mark.isdecimal() or mark in self.declarations.indices for mark in name.marks)
        return self.declared(name._replace(marks=())) if is_label and name.letter in PARAMETERS else None

    def is_forced(self, name: Name) -> bool:
        return str(name) in self.declarations.forced or self.declarations.key(name) in self.declarations.forced

    def kinds(self, name: Name) -> list[str]:
        """The likeliest first."""
        letter, context, sizes = name.letter, self.context, self.declared(name)
        stated = [] if sizes is None else [_kind_of(sizes)]
        if self.is_forced(name):
            return stated
        use = (letter, bool(name.marks))
        is_wide, was_wide = use in context.wide, use in self.declarations.wide
        is_array = name.bold or stated not in ([], ["scalar"])
        if len(letter) > 1 and letter.isupper() or " " in letter or letter.lower() in ("cost", "loss"):
            usual = ["scalar"]
        elif name.is_capital:
            usual = ["column", "matrix"] if letter == "Y" else ["matrix", "column"]
            if letter in _DESIGNS and (letter in self.declarations.transposed or stated == ["matrix"]):
                usual = usual[: 1 + ("I" not in context.letters and not stated and not self.has_inverse())]
            if not (is_wide or is_array) and (not was_wide or (letter in "XY" and not context.is_matrix_algebra)) and (letter in _SCALAR_CAPITALS or not context.is_matrix_algebra):
                is_likely = not was_wide and (letter in _SCALAR_CAPITALS or not context.is_matrix_algebra)
                usual.insert(0 if is_likely else 2, "scalar")
        elif letter in _USUALLY_SCALAR and not is_array:
            usual = ["column", "scalar"] if is_wide else ["scalar", "column"][: 1 + was_wide]
        elif is_wide or name.bold:
            usual = ["column", *["matrix"] * (letter == "x"), "row"] + ["scalar"] * (not is_wide)
        elif any(mark.isdecimal() for mark in name.marks):
            usual = ["scalar", "column"][: 1 + context.is_matrix_algebra]
        else:
            has_matrix = any((other, False) in self.declarations.wide and other.isupper() for other in context.bare)
            is_likely = context.is_matrix_algebra or has_matrix or (letter, True) in self.indexed_letters()
            usual = ["column", "scalar"] if is_likely else ["scalar", "column"]
        return list(dict.fromkeys(stated + usual))

    def indexed_letters(self) -> set[tuple[str, bool]]:
        return {(name.letter, bool(self.declarations.indices & set(name.marks))) for name in self.context.names}

    def has_inverse(self) -> bool:
        powers = (node for tree in self.context.trees for node in tree.nodes if node.kind == "power")
        return any(node.children[1].kind == "add" for node in powers)

    def bare(self, written: Name) -> Draft:
        if written.letter == "pi" and not written.marks and self.declared(written) is None:
            return Draft(e.Pi, ())
        if written.letter == "I" and not written.accent and not self.is_forced(written):
            return self.drafting.identity(self.sized(written.marks))
        if self.is_count(written):
            self.counts.append(written.letter)
            return Draft(e.Size, (self.drafting.axis(written.letter),))
        name = self.identified(written)
        return self.symbol(name, self.choose(("kind", name), self.kinds(written)))

    def sized(self, marks: tuple[str, ...]) -> Axis:
        """The axis of Iₙ or 1ₙ. Its subscript may be a slip that harms nothing."""
        if len(marks) == 1 and marks[0] and self.choose("subscripts give sizes", [True, False]):
            return self.drafting.axis(marks[0])
        return Axis(wide=True)

    def is_count(self, name: Name) -> bool:
        letter = name.letter
        if name[1:] != ("", (), False) or (letter, False) in self.context.wide or self.declared(name) is not None:
            return False
        if any(span.partition(":")[2] == letter for span in self.context.ranges):
            return True
        if any(letter in (self.declared(other) or ()) for other in self.context.names):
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
        sizes, drafting = self.declared(name), self.drafting
        is_stated = sizes is not None and _kind_of(sizes) == kind and kind != "scalar"
        if sizes and is_stated and (self.is_forced(name) or self.choose("declared sizes hold", [True, False])):
            rows, columns = map(drafting.axis, (*sizes, "1")[:2])
            is_oblong = kind == "matrix" and rows is not columns
        else:
            is_oblong = kind == "matrix" and name.letter in (*_DESIGNS, "x") and (sizes is None or len(set(sizes)) > 1)
            rows = ONE if kind in ("scalar", "row") else Axis(wide=True)
            columns = ONE if kind in ("scalar", "column") else Axis(wide=is_oblong or kind == "row")
        if is_oblong:
            drafting.apart.append((rows, columns))
        if name.letter in (*_DESIGNS, "y", "Y") and not rows.is_one:
            rows.root.usual = "n"
        return rows, columns

    def fresh(self, name: Name, kind: str) -> Draft:
        context, letter = self.context, name.letter
        traits = self.declarations.traits_of(self.declarations.key(name), context.at)
        if letter in _USUALLY_POSITIVE and kind == "scalar" and not self.is_forced(name):
            traits.add("positive")
        if kind != "matrix":
            traits &= {"positive"}
        elif self.is_diagonal(name, traits):
            self.assumptions.append(f"{name} is diagonal")
            return self.drafting.diagonal(self.symbol(name._replace(letter=letter.lower()), "column"))
        rows, columns = self.axes(name, kind)
        if kind == "matrix" and not traits & {"symmetric", "spd"} and self.may_be_symmetric(name):
            if self.choose(("symmetric", name), [False, True]):
                is_supported = letter in _USUALLY_SYMMETRIC or re.search("ymmetr|对称", context.nearby)
                (self.assumptions if is_supported else self.conditions).append(f"{name} is symmetric")
                traits.add("spd" if letter in ("Sigma", "V", "Omega") else "symmetric")
        if traits & {"symmetric", "spd"} and (letter in _DESIGNS or not self.drafting.merge(rows, columns)):
            traits -= {"symmetric", "spd"}
        if "orthonormal" in traits and not self.choose(("orthonormal", name), [letter not in _DESIGNS, letter in _DESIGNS]):
            traits.remove("orthonormal")
        shown = str(name) + "'" * sum(str(other) == str(name) for other, _ in self.known)
        return Draft(e.Symbol, (shown, (rows, columns), frozenset(traits & _KERNEL_TRAITS)), rows, columns)

    def is_diagonal(self, name: Name, traits: set[str]) -> bool:
        weights = [other for other in self.context.names if other.letter.lower() == name.letter.lower()]
        has_weights = name.letter in ("W", "D", "Lambda", "V", "Omega", "R", "S") and any(
            len(set(other.marks)) == 1 and other.marks[0] in self.declarations.indices for other in weights
        )
        if name.letter in _DESIGNS or not ("diagonal" in traits or has_weights):
            return False
        return self.choose(("diagonal", name), [True, False])

    def may_be_symmetric(self, name: Name) -> bool:
        """An author who declares a matrix and also transposes it does not take it for symmetric."""
        if name.letter in (*_DESIGNS, "Y", "x"):
            return False
        if re.search("ymmetr|对称", self.context.nearby) and self.declared(name) is None:
            return True
        transposed = [n.children[0] for t in self.context.trees for n in t.nodes if n.kind == "transpose"]
        if self.declared(name) is not None:
            return name.letter not in self.declarations.transposed
        return not any(node.kind == "name" and node.name.letter == name.letter for node in transposed)

    def roles(self, name: Name, slot: Slot) -> list[str]:
        """What one index picks, the likeliest first."""
        letter, context = name.letter, self.context
        own, whole = self.declared(name._replace(marks=("i", *name.marks))), self.declared(name)
        is_data = letter.lower() in ("x", "phi")
        lines = ["column", "row", "flat row"] if slot.letter == "j" and is_data else ["row", "flat row", "column"]
        if name.is_capital and letter != "Y" and slot.letter != "j":
            lines = ["row", "flat row", "column"] if (letter, True) in context.wide else ["flat row", "row", "column"]
        iterate = ["own"] * (slot.is_free and not is_data and letter.lower() != "y")
        if name.bold or (letter, True) in context.wide:
            lines = (iterate + lines) if slot.letter in "kt" else (lines + iterate)
            return lines + ["entry"] * ((letter, True) not in context.wide or (whole is not None and len(whole) == 1))
        is_written_whole = any(other.letter == letter and not other.marks for other in context.written)
        is_line = own or (is_data and context.is_matrix_algebra and not (is_written_whole and letter == "x"))
        if is_line or (name.is_capital and whole is not None and len(whole) == 2):
            return [lines[0], "entry", *lines[1:]]
        if slot.letter in "kt" and letter in PARAMETERS and context.is_matrix_algebra:
            return [*iterate, "entry"]
        return ["entry", *lines[: 3 * (is_data or name.is_capital) or int(context.is_matrix_algebra)], *iterate]

    def indexed(self, reference: Reference) -> Draft:
        written, slots, drafting = reference.name, reference.slots, self.drafting
        if not slots:
            return self.bare(written)
        name = self.identified(written)._replace(bold=False)
        parent = name._replace(letter=_capital(name.letter))
        if len(slots) > 2 or not any(slots):
            raise Unreadable(f"{name} has more indices than a matrix")
        if len(slots) == 2:
            first, second = slots
            is_swapped = bool(first and second and second.letter == "i" != first.letter and name.letter == "x")
            if first and second and self.choose(("index order", name), [is_swapped, not is_swapped]):
                first, second = second, first
            picked = drafting.entry(self.symbol(parent, "matrix"), first, second)
            if second is None and self.choose(("a row is a column", name), [False, True]):
                return drafting.transpose(picked)
            return picked
        (slot,) = slots
        assert slot
        role = self.choose(("role", written, slot.letter), self.roles(written, slot))
        if role == "own":
            own = name._replace(marks=(slot.letter, *name.marks))
            return self.symbol(own, "matrix" if name.is_capital else "column")
        if role == "entry":
            return drafting.entry(self.symbol(name, "column"), slot)
        matrix = self.symbol(parent, "matrix")
        if role == "column":
            return drafting.entry(matrix, None, slot)
        return drafting.entry(matrix, slot) if role == "flat row" else drafting.transpose(drafting.entry(matrix, slot))

    def mean(self, reference: Reference, slot: Slot) -> Draft:
        sample = replace(reference, name=reference.name._replace(accent=""), slots=(slot, *reference.slots))
        body = self.indexed(sample)
        slot.axis.root.usual = "n"
        total = self.drafting.make(e.Sum, slot, body, like=body)
        return self.drafting.divide(total, Draft(e.Size, (slot.axis,)))

    def attach_counts(self) -> None:
        """A lone n counts the samples, though no sum or declaration in this step ties it to them."""
        axes = list(dict.fromkeys(a.root for d in self.known.values() for a in (d.rows, d.columns) if not a.is_one))
        for letter in dict.fromkeys(self.counts):
            count = self.drafting.axis(letter).root
            if count not in axes and axes:
                axes.sort(key=lambda axis: (axis.usual == "n") != (letter in _SAMPLE_COUNTS))
                if axis := self.choose(("what is counted", letter), [*axes[:2], None]):
                    self.drafting.merge(axis, count)


def _kind_of(sizes: Sizes) -> str:
    is_wide = tuple(size != "1" for size in (*sizes, "1", "1")[:2])
    return {(True, True): "matrix", (True, False): "column", (False, True): "row"}.get(is_wide, "scalar")  # type: ignore[arg-type]


def undecorated(name: Name) -> Name:
    """θ for θ̂, θ* and θ_ridge; β₁ for β̂₁."""
    marks = tuple(mark for mark in name.marks if len(mark) == 1 or not mark.isalpha())
    return name._replace(accent=re.sub(r"hat|\*", "", name.accent), marks=marks)
