"""What each letter of a step could be, from declarations, from use and from convention."""

import re
from functools import cache, lru_cache

from derivations.reading.latex.context import PARAMETERS, Context
from derivations.reading.latex.declarations import Sizes
from derivations.reading.latex.syntax import Name

DESIGNS = frozenset({"X", "Phi"})
USUALLY_SYMMETRIC = frozenset(["Sigma", "Omega", "Lambda", "W", "V", "K", "S", "P", "Q", "H", "C"])
_USUALLY_SCALAR = frozenset(
    [
        "lambda",
        "sigma",
        "alpha",
        "eta",
        "tau",
        "gamma",
        "rho",
        "kappa",
        "nu",
        "c",
        "k",
        "n",
        "m",
        "d",
        "p",
        "s",
        "t",
        "pi",
        "const",
    ]
)
_SCALAR_KINDS = frozenset({"name", "number", "power", "product", "function", "brackets", "dot"})
_SCALAR_CAPITALS = frozenset("CDEJKLMNRST")


def kind_of(sizes: Sizes) -> str:
    is_wide = tuple(size != "1" for size in (*sizes, "1", "1")[:2])
    return {(True, True): "matrix", (True, False): "column", (False, True): "row"}.get(is_wide, "scalar")  # type: ignore[arg-type]


def undecorated(name: Name) -> Name:
    """θ for θ̂, θ* and θ_ridge; β₁ for β̂₁."""
    marks = tuple(mark for mark in name.marks if len(mark) == 1 or not mark.isalpha())
    return name._replace(accent=re.sub(r"hat|\*", "", name.accent), marks=marks)


class Usage:
    """The answers hold for every reading of the step, so each is worked out once."""

    def __init__(self, context: Context) -> None:
        self.context, self.declarations = context, context.declarations
        self.declared, self.kinds, self.roles = cache(self._declared), cache(self._kinds), cache(self._roles)
        self.forms, self.may_be_symmetric = cache(self._forms), cache(self._may_be_symmetric)
        self.indexed = {name.letter for name in context.names if self.declarations.indices & set(name.marks)}
        divisors = (
            node.children[-1] for tree in context.trees for node in tree.nodes if node.kind == "fraction"
        )
        self.narrow = {name for part in divisors if part.kinds <= _SCALAR_KINDS for name in part.names}
        norms = (node for tree in context.trees for node in tree.nodes if node.kind == "norm")
        self.framed = {name for norm in norms if norm.text == "F" for name in norm.names}  # in ‖·‖_F
        self.sizes = {span.partition(":")[2] for span in context.ranges}
        self.sizes.update(size for name in context.names for size in self.declared(name) or ())

    def _forms(self, name: Name, is_equation: bool) -> tuple[Name, bool]:
        """The name without a hat, if that may be the same; and whether it is both bold and plain here."""
        kin = [other for other in self.context.names if other.letter == name.letter]
        is_mixed = len({other.bold for other in kin if bool(other.marks) == bool(name.marks)}) > 1
        plain = undecorated(name)
        is_estimate = name.letter in PARAMETERS or (is_equation and name.letter.lower() != "y")
        forms = {(other.accent, undecorated(other).marks == other.marks) for other in kin}
        if plain == name or not is_estimate or len(forms) < 2 or self.context.has_both(name, plain):
            return name, is_mixed
        return plain, is_mixed

    def _declared(self, name: Name) -> Sizes | None:
        for key in (str(name), self.declarations.key(name)):
            if (sizes := self.declarations.shape(key, self.context.at)) is not None:
                return sizes
        is_label = name.marks and not any(
            mark.isdecimal() or mark in self.declarations.indices for mark in name.marks
        )
        return self.declared(name._replace(marks=())) if is_label and name.letter in PARAMETERS else None

    def is_forced(self, name: Name) -> bool:
        return (
            str(name) in self.declarations.forced or self.declarations.key(name) in self.declarations.forced
        )

    def _kinds(self, name: Name) -> list[str]:
        """The likeliest first."""
        letter, context, sizes = name.letter, self.context, self.declared(name)
        stated = [] if sizes is None else [kind_of(sizes)]
        if self.is_forced(name):
            return stated
        use = (letter, bool(name.marks))
        is_wide, was_wide = use in context.wide, use in self.declarations.wide
        is_array = name.bold or stated not in ([], ["scalar"])
        if (len(letter) > 1 and letter.isupper()) or " " in letter or letter.lower() in ("cost", "loss"):
            usual = ["scalar"]
        elif name.is_capital:
            usual = (
                ["column", "matrix"] if letter == "Y" and name not in self.framed else ["matrix", "column"]
            )
            if letter in DESIGNS and (letter in self.declarations.transposed or stated == ["matrix"]):
                usual = usual[: 1 + (not stated and not self.declarations.has_inverse)]
            if (
                not (is_wide or is_array)
                and (not was_wide or (letter in "XY" and not context.is_matrix_algebra))
                and (letter in _SCALAR_CAPITALS or not context.is_matrix_algebra)
            ):
                is_likely = not was_wide and (letter in _SCALAR_CAPITALS or not context.is_matrix_algebra)
                usual.insert(0 if is_likely else 2, "scalar")
        elif stated == ["matrix"]:
            usual = ["column"]
        elif letter in _USUALLY_SCALAR and not is_array:
            usual = ["column", "scalar"] if is_wide else ["scalar", "column"][: 1 + was_wide]
        elif name in self.narrow and not (is_wide or is_array):
            usual = ["scalar", "column"]
        elif is_wide or name.bold:
            usual = ["column", *["matrix"] * (letter == "x"), "row"] + ["scalar"] * (not is_wide)
        elif any(mark.isdecimal() for mark in name.marks):
            usual = ["scalar", "column"][: 1 + context.is_matrix_algebra]
        else:
            has_matrix = any(
                (other, False) in self.declarations.wide and other.isupper() for other in context.bare
            )
            is_likely = context.is_matrix_algebra or has_matrix or letter in self.indexed
            usual = ["column", "scalar"] if is_likely else ["scalar", "column"]
        return list(dict.fromkeys(stated + usual))

    def _may_be_symmetric(self, name: Name) -> bool:
        """An author who declares a matrix and also transposes it does not take it for symmetric."""
        if name.letter in (*DESIGNS, "Y", "x"):
            return False
        if re.search("ymmetr|对称", self.context.nearby) and self.declared(name) is None:
            return True
        transposed = [n.children[0] for t in self.context.trees for n in t.nodes if n.kind == "transpose"]
        if name.letter not in USUALLY_SYMMETRIC:
            transposed = [node for tree in transposed for node in tree.mentions]
        if self.declared(name) is not None:
            return name.letter in USUALLY_SYMMETRIC - self.declarations.transposed
        return not any(node.kind == "name" and node.name.letter == name.letter for node in transposed)

    def _roles(self, name: Name, index: str, is_free: bool) -> list[str]:
        """What one index picks, the likeliest first."""
        letter, context = name.letter, self.context
        own, whole = self.declared(name._replace(marks=("i", *name.marks))), self.declared(name)
        is_data = letter.lower() in ("x", "phi")
        lines = ["column", "row", "flat row"] if index == "j" and is_data else ["row", "flat row", "column"]
        if name.is_capital and letter != "Y" and index != "j":
            lines = (
                ["row", "flat row", "column"]
                if (letter, True) in context.wide
                else ["flat row", "row", "column"]
            )
        iterate = ["own"] * (is_free and not is_data and letter.lower() != "y")
        if letter == "e" and is_free and context.is_matrix_algebra:
            return ["unit", "entry"] if index != "i" else ["entry", "unit"]
        if name.bold or (letter, True) in context.wide:
            lines = (iterate + lines) if index in "kt" else (lines + iterate)
            return lines + ["entry"] * (
                (letter, True) not in context.wide or (whole is not None and len(whole) == 1)
            )
        is_written_whole = any(other.letter == letter and not other.marks for other in context.written)
        has_partner = bool(context.bare & {"X", "Phi", *PARAMETERS[:5]}) and context.is_matrix_algebra
        is_line = own or (is_data and has_partner and not (is_written_whole and letter == "x"))
        if is_line or (name.is_capital and whole is not None and len(whole) == 2):
            return [lines[0], "entry", *lines[1:]]
        if index in "kt" and letter in PARAMETERS and context.is_matrix_algebra:
            return [*iterate, "entry"]
        return [
            "entry",
            *lines[: 3 * (is_data or name.is_capital) or int(context.is_matrix_algebra)],
            *iterate,
        ]


@lru_cache(maxsize=8)
def usage_in(context: Context) -> Usage:
    return Usage(context)
