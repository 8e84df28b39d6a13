"""A formula as a run of pieces, each in LaTeX and in plain text, with the places where a line may break."""

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from derivations.names import lowered, raised


class Piece(NamedTuple):
    latex: str
    text: str
    width: float  # in ems, as TeX sets it; a little generous
    height: int = 0  # 1 holds brackets, 2 a fraction, 3 a large operator
    cost: int | None = None  # of breaking the line before this piece: deeper in brackets is dearer
    joins: bool = False  # a break before it needs a multiplication dot


Box = tuple[Piece, ...]
DOT = Piece(r" \cdot ", "·", 0.75)
_BRACKET_SIZES = ("", r"\big", r"\Big", r"\bigg")
_SCRIPT = 0.8  # the scale of a subscript or superscript
_BRACKET_COST, _SHORT_LINE_COST = 2, 6  # added to that of a break inside brackets, or early in the line


def _letter_width(character: str) -> float:
    if character.isupper():
        return 0.92
    return 0.6 if character.isalpha() else 0.52


def word(latex: str, text: str | None = None, width: float | None = None, height: int = 0) -> Box:
    text = latex if text is None else text
    if width is None:
        width = sum(_letter_width(c) for c in text if not unicodedata.combining(c))
    return (Piece(latex, text, width, height),)


def latex(box: Box) -> str:
    return re.sub(r" +(?=[ ),;\]])", "", "".join(piece.latex for piece in box)).strip()


def text(box: Box) -> str:
    return "".join(piece.text for piece in box).strip()


def width(box: Box) -> float:
    return sum(piece.width for piece in box)


def columns(box: Box | str) -> int:
    """The width in a terminal."""
    written = box if isinstance(box, str) else "".join(piece.text for piece in box)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in written if not unicodedata.combining(c))


def height(box: Box) -> int:
    return max(piece.height for piece in box)


def operator(latex_: str, text_: str, cost: int | None = 0) -> Box:
    return (Piece(f" {latex_} ", f" {text_} ", 1.35, cost=cost),)


def bracketed(box: Box, opening: str = "(", closing: str = ")", shown: tuple[str, str] | None = None) -> Box:
    size = _BRACKET_SIZES[height(box)]
    left, right = (f"{size}l{opening}", f"{size}r{closing}") if size else (opening, closing)
    shown = shown or (opening, closing)
    each = 0.52 + 0.1 * height(box)
    inside = tuple(
        piece if piece.cost is None else piece._replace(cost=piece.cost + _BRACKET_COST) for piece in box
    )
    return (Piece(left, shown[0], each, max(1, height(box))), *inside, Piece(right, shown[1], each))


def superscript(box: Box) -> Box:
    return word(f"^{{{latex(box)}}}", raised(text(box)), _SCRIPT * width(box))


def subscript(box: Box) -> Box:
    shown = f"({text(box)})" if " " in text(box) else text(box)
    return word(f"_{{{latex(box)}}}", lowered(shown), _SCRIPT * width(box))


def broken(box: Box, room: float, measure: Callable[[Box], float] = width) -> list[Box]:
    """Lines no wider than `room`, each broken at the cheapest place that leaves it fairly full."""
    lines = []
    while measure(box) > room:
        places = [(at, piece.cost) for at, piece in enumerate(box) if at > 1 and piece.cost is not None]
        fitting = [
            (cost + _SHORT_LINE_COST if measure(box[:at]) < room / 4 else cost, -at)
            for at, cost in places
            if measure(box[:at]) <= room
        ]
        if not places:
            break
        at = -min(fitting)[1] if fitting else places[0][0]
        lines.append(box[:at])
        box = (DOT, *box[at:]) if box[at].joins else box[at:]
    return [*lines, box]
