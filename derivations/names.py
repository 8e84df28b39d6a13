"""How a symbol's name is written: `theta_hat` is θ̂, and `x_new` is x with a subscript."""

import keyword
import re
import unicodedata
from typing import NamedTuple

_SMALL_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon"
    " phi chi psi omega"
)
_CAPITAL_GREEK = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
LETTERS = {
    name: unicodedata.lookup(
        f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}"
    )
    for name in f"{_SMALL_GREEK} {_CAPITAL_GREEK}".split()
} | {"ell": "ℓ"}
_ACCENTS = {"hat": "\u0302", "bar": "\u0304", "tilde": "\u0303"}
_LOW = dict(zip("0123456789aehijklmnoprstuvx", "₀₁₂₃₄₅₆₇₈₉ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ", strict=True))
_HIGH = dict(zip("0123456789−nk", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻ⁿᵏ", strict=True))
# What a generated module imports or calls, and so cannot also be a parameter.
_TAKEN_IN_PYTHON = {"np", "scipy", "float", "int", "len", "range", "max", "min", "abs"}


class Name(NamedTuple):
    base: str
    accents: tuple[str, ...]
    subscripts: tuple[str, ...]


def parse_name(name: str) -> Name:
    first, *rest = name.split("_")
    base, digits = re.findall(r"(.+?)(\d*)$", first)[0]
    subscripts = [part for part in (digits, *rest) if part and part not in _ACCENTS]
    return Name(base, tuple(part for part in rest if part in _ACCENTS), tuple(subscripts))


def _latex_word(word: str, bold: bool = False) -> str:
    if word in LETTERS:
        return rf"\boldsymbol{{\{word}}}" if bold else f"\\{word}"
    if word.startswith("("):  # as in the estimate without sample (i)
        return f"({latex_name(word[1:-1])})"
    if bold:
        return rf"\mathbf{{{word}}}"
    return word if len(word) == 1 or word.isdecimal() else rf"\mathrm{{{word}}}"


def latex_name(name: str, bold: bool = False) -> str:
    if name.isdecimal():
        return name
    base, accents, subscripts = parse_name(name)
    written = _latex_word(base, bold)
    for accent in accents:
        written = f"\\{accent}{{{written}}}"
    return written + (f"_{{{','.join(map(_latex_word, subscripts))}}}" if subscripts else "")


def lowered(text: str) -> str:
    return "".join(map(_LOW.__getitem__, text)) if set(text) <= set(_LOW) else f"_{text}"


def raised(text: str) -> str:
    if set(text) <= set(_HIGH):
        return "".join(map(_HIGH.__getitem__, text))
    return f"^{text}" if len(text) == 1 else f"^({text})"


def text_name(name: str) -> str:
    if name.isdecimal():
        return name
    base, accents, subscripts = parse_name(name)
    written = LETTERS.get(base, base) + "".join(_ACCENTS[accent] for accent in accents)
    return written + lowered(",".join(LETTERS.get(word, word) for word in subscripts))


def python_name(name: str) -> str:
    return name + "_" if keyword.iskeyword(name) or name in _TAKEN_IN_PYTHON else name
