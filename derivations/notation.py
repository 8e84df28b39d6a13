"""How a derivation is worded and set, to match the reader's own notes."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field

from derivations.errors import DerivationError

TRANSPOSE_MARKS = {"top": r"^{\top}", "T": "^{T}", "sf": r"^{\mathsf{T}}", "prime": "'"}
CHOICES = {
    "transpose": tuple(TRANSPOSE_MARKS),
    "scale": ("1", "1/2", "1/n", "1/2n"),
    "detail": ("full", "brief"),
    "language": ("en", "zh"),
}
LONGEST_NAME = 40
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*")


def spelt_out(name: str) -> str:
    """θ as theta and Σ as Sigma."""

    def spell(letter: re.Match[str]) -> str:
        words = unicodedata.name(letter[0], "").replace("LAMDA", "LAMBDA").split()
        if len(words) != 4:
            return letter[0]
        return words[3].capitalize() if words[1] == "CAPITAL" else words[3].lower()

    return re.sub("[Α-Ωα-ω]", spell, unicodedata.normalize("NFKC", name))


def checked_name(name: object) -> str:
    """A symbol's name. So little is allowed in one that it is safe in LaTeX, HTML and Python alike."""
    plain = spelt_out(str(name)).removeprefix("\\")
    if not _NAME.fullmatch(plain) or len(plain) > LONGEST_NAME:
        raise DerivationError(
            f"{str(name)[:60]!r} is not a name: start with a letter, and use at most {LONGEST_NAME} letters,"
            " digits and inner underscores"
        )
    return plain


@dataclass(frozen=True)
class Notation:
    names: Mapping[str, str] = field(default_factory=dict)
    bold: bool = False
    transpose: str = "top"
    scale: str | None = None
    detail: str = "full"
    language: str = "en"

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", {checked_name(a): checked_name(b) for a, b in self.names.items()})
        for keyword, allowed in CHOICES.items():
            value = getattr(self, keyword)
            if value not in allowed and not (keyword == "scale" and value is None):
                raise DerivationError(
                    f"{keyword} must be one of {', '.join(map(repr, allowed))}, not {value!r}"
                )
        if reserved := {"pi", "I", "softmax", "max", "expectation"} & set(self.names.values()):
            raise DerivationError(f"names cannot use {reserved.pop()}, which has a meaning of its own")
        if len(set(self.names.values())) < len(self.names):
            raise DerivationError("names gives two symbols the same name")
