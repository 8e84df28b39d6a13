"""Declarations in formulas, such as X ∈ ℝⁿˣᵈ, λ > 0 or QᵀQ = I."""

import re
from collections.abc import Iterator, Sequence

from derivations.reading.latex.declarations.properties import SIGN_TRAITS
from derivations.reading.latex.declarations.table import Declaration, Sizes
from derivations.reading.latex.parser import split
from derivations.reading.latex.prose import Offer, Prose
from derivations.reading.latex.spelling import spelled
from derivations.reading.latex.statements import Chain, Side
from derivations.reading.latex.syntax import FOREVER, Name, Node
from derivations.reading.latex.tokens import Token
from derivations.reading.latex.usage import factors, is_gaussian

# The properties of the factors in "X = UDVᵀ is the SVD".
_FACTORS = {
    r"\bSVD\b|singular.value decomposition|奇异值分解": ("orthogonal", "diagonal", "orthogonal"),
    r"eigen(?:value)?.?decomposition|spectral (?:decomposition|theorem)|(?:特征值?|谱)分解": (
        "orthogonal",
        "diagonal",
        "orthogonal",
    ),
    r"\bQR\b": ("orthogonal", ""),
}
_SETS = {r"\{0,1\}": "binary"} | {rf"\{{{x}\}}": "signs" for x in ("-1,1", "-1,+1", "1,-1", "+1,-1", r"\pm1")}


def sizes_of(tokens: Sequence[Token]) -> Sizes:
    """Those of `n \\times d`."""
    return tuple(spelled(part).strip("()") for part in split(tokens, r"\times", "*", ",", "x"))[:2]


def _space(tokens: Sequence[Token]) -> Sizes | None:
    """The sizes of ℝ, ℝⁿ or ℝⁿˣᵈ."""
    if not tokens or tokens[0].text.split(" ")[-1] not in ("R", r"\Re"):
        return None
    power = next((token.arguments[0] for token in tokens[1:3] if token.text == "^"), None)
    return () if power is None or spelled(power) == "+" else sizes_of(power)


def bare_name(tree: Node | None) -> Name | None:
    return tree.name if tree and tree.kind == "name" else None


def _subjects(chains: Sequence[Chain], position: int) -> Iterator[Name]:
    """The names that a chain starts with, as in `u, v \\in ...`."""
    formula = chains[position].formula
    while name := bare_name(chains[position].sides[0].tree):
        yield name
        position -= 1
        if position < 0 or chains[position].formula is not formula or len(chains[position].sides) > 1:
            return


def _has(word: str, prose: Prose, at: int) -> Declaration:
    return Declaration(at, prose.reach(at), properties=frozenset([word]))


def _covariances(tree: Node) -> Iterator[Name]:
    """The V of N(μ, σ²V), or of N(μ, V⁻¹)."""
    for call in tree.mentions:
        if call.name.letter not in ("script N", "script MN", "N") or not call.text:
            continue
        count = 2 if call.name.letter == "script MN" else 1
        for spread in call.children[-count:]:
            capitals = [name for name in spread.names if name.is_capital and name.letter not in ("I", "X")]
            is_simple = spread.kind != "add" and not spread.kinds & {"transpose", "call", "fraction"}
            if len(capitals) == 1 and is_simple:
                yield capitals[0]


def _factors(prose: Prose, tree: Node, at: int) -> Iterator[tuple[Name, Declaration]]:
    """Those of UDVᵀ or QR, where the sentence names the decomposition."""
    parts = list(factors(tree))
    names = [bare_name(part.children[0] if part.kind == "transpose" else part) for part in parts]
    has_usual_form = (len(parts) == 3) == (parts[-1].kind == "transpose")
    if not (has_usual_form and all(name and name.is_capital for name in names)):
        return
    is_thin = prose.says(r"\b(?:thin|reduced|economy|compact|truncated)", at)
    for words, properties in _FACTORS.items():
        if len(properties) == len(names) and prose.says(words, at):
            own = ("orthonormal" if is_thin else properties[0], *properties[1:])
            for name, word in zip(names, own, strict=True):
                if name and word:
                    yield name, _has(word, prose, at)


def _ranges(prose: Prose, chains: Sequence[Chain], position: int) -> Iterator[tuple[Name, Declaration]]:
    """x ∈ ℝᵈ, y ∈ {0, 1}, or a bound by zero."""
    at, sides = chains[position].formula.start, chains[position].sides
    first, second, is_pair = sides[0], sides[1], len(sides) == 2
    sign, right = second.sign, _text(second)
    if sign == r"\in" and (sizes := _space(second.tokens)) is not None:
        positive = frozenset(["positive"] if "+" in right and not sizes else [])
        for subject in _subjects(chains, position):
            yield subject, Declaration(at, (prose.reach(at)[0], FOREVER), sizes, positive)
    elif is_pair and right == "0" and sign in SIGN_TRAITS:
        for subject in _subjects(chains, position):
            yield subject, _has(SIGN_TRAITS[sign], prose, at)
    elif sign == "<" and _text(first) == "0" and (name := bare_name(second.tree)):
        yield name, _has("positive", prose, at)
    elif is_pair and (name := bare_name(first.tree)):
        if sign == r"\in" and right in _SETS:
            yield name, _has(_SETS[right], prose, at)
        elif sign == r"\in":
            yield name, Declaration(at, prose.reach(at), is_described=True)
        elif sign in ("<", r"\le") and right == "0":
            yield name, _has("general", prose, at)


def _equation(prose: Prose, chain: Chain) -> Iterator[tuple[Name, Declaration]]:
    """A supposed QᵀQ = I or Aᵀ = A."""
    if prose.offer(chain.formula, chain.lead) in (Offer.SUPPOSED, Offer.STATED):
        text = "=".join(map(_text, chain.sides)).replace(r"\top", "T").replace("'", "^T")
        if match := re.fullmatch(r"(\w+)\^T\1=(?:I(?:_\w)?|1)", text):
            yield Name(match[1]), _has("orthonormal", prose, chain.formula.start)
        elif match := re.fullmatch(r"(\w+)\^T=\1|(\w+)=\2\^T", text):
            yield Name(match[1] or match[2]), _has("symmetric", prose, chain.formula.start)


def _text(side: Side) -> str:
    return spelled(side.tokens).rstrip(".")


def declared_in_formulas(prose: Prose, chains: Sequence[Chain]) -> Iterator[tuple[Name, Declaration]]:
    for position, chain in enumerate(chains):
        at, sides = chain.formula.start, chain.sides
        sign, right = (sides[1].sign, sides[1].tree) if len(sides) == 2 else ("", None)
        if len(sides) > 1:
            yield from _ranges(prose, chains, position)
        for name in (name for side in sides if side.tree for name in _covariances(side.tree)):
            yield name, Declaration(at, (prose.section(at)[0], FOREVER), properties=frozenset(["spd"]))
        if sign == r"\sim" and right and is_gaussian(right):
            for name in _subjects(chains, position):
                yield name, _has("signed", prose, at)
        if sign == "=" and right and bare_name(sides[0].tree):
            yield from _factors(prose, right, at)
        head = sides[0].tokens
        if len(head) == 2 and head[1].text == "_" and r"\times" in spelled(head[1].arguments[0]):  # X_{n×d}
            yield Name(head[0].text), Declaration(at, (at, FOREVER), sizes_of(head[1].arguments[0]))
        if sign == "=":
            yield from _equation(prose, chain)
