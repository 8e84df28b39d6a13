"""Formulas as chains of relations: rows are joined or parted, and asides set apart."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from derivations.reading.documents.formulas import Document, Formula
from derivations.reading.latex.numerals import has_decimal_comma, with_bare_commas
from derivations.reading.latex.parser import CLOSING, Habits, parse
from derivations.reading.latex.spelling import spelled
from derivations.reading.latex.syntax import Node, Unreadable
from derivations.reading.latex.tokens import Token, flattened

EQUALS = frozenset({"=", ":=", "=:", r"\leftarrow"})
_ORDERS = frozenset({"<", ">", r"\le", r"\ge", r"\succ", r"\succeq", r"\prec", r"\preceq"})
RELATIONS = EQUALS | _ORDERS | {r"\ne", r"\approx", r"\propto", r"\sim", r"\in"}
_ARROWS = frozenset({r"\Rightarrow", r"\to"})
_OPERATORS = frozenset({"+", "-", "*", r"\cdot", r"\times", r"\odot", r"\oslash", "/"})
_GAPS = frozenset({"&", r"\quad"})
_RARELY = 20  # once in so many


def _ends_in_label(tokens: Sequence[Token]) -> bool:
    """Whether an equation's number, such as (3), stands at the end after a space."""
    if len(tokens) < 4:
        return False
    before, opening, number, closing = tokens[-4:]
    return (opening.text, number.kind, closing.text) == ("(", "number", ")") and opening.at > before.end + 1


@dataclass(eq=False)
class Side:
    """What stands after a relation. The head of a chain has none."""

    relation: Token | None
    habits: Habits
    tokens: list[Token] = field(default_factory=list)
    remark: str = ""  # the words beside it

    @property
    def sign(self) -> str:
        return self.relation.text if self.relation else ""

    @property
    def has_note(self) -> bool:
        """Whether something, such as the number of an equation, is written over its sign."""
        return bool(self.relation and self.relation.accent)

    @cached_property
    def parsed(self) -> Node | Unreadable:
        tokens = list(self.tokens)
        while tokens and tokens[-1].text in (".", "?", "!", "\\"):
            tokens.pop()
        if _ends_in_label(tokens):
            del tokens[-3:]
        try:
            return parse(tokens, self.habits) if tokens else Unreadable("one side is empty")
        except Unreadable as error:
            return Unreadable(str(error), error.at)  # without its traceback, which holds the whole document
        except RecursionError:
            return Unreadable("the formula is nested too deeply")

    @property
    def tree(self) -> Node | None:
        return self.parsed if isinstance(self.parsed, Node) else None


@dataclass(eq=False)
class Chain:
    sides: list[Side]
    formula: Formula
    implied: bool = False  # an arrow leads to it
    aside: bool = False  # it is a remark beside a row
    lead: str = ""  # the words before it in its row
    remarks: str = ""  # the words beside its rows

    @property
    def continues(self) -> bool:
        """Whether it starts with its relation, and so goes on from an earlier formula."""
        return not self.sides[0].tokens

    def after(self, position: int) -> Node | None:
        """The next side, if an `=` leads to it."""
        following = self.sides[position + 1 : position + 2]
        return following[0].tree if following and following[0].sign == "=" else None


def _rows(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """Rows, with those that only continue an expression joined to the one before."""
    rows: list[list[Token]] = [[]]
    for token in tokens:
        if token.text == "\\\\":
            rows.append([])
        else:
            rows[-1].append(token)
    current: list[Token] = []
    for row in rows:
        body = [token for token in row if token.text not in _GAPS]
        if not body:
            continue
        last = next((token.text for token in reversed(current) if token.text not in _GAPS), "")
        remark = next((k for k, token in enumerate(body) if token.kind == "text"), len(body))
        has_relation = any(token.text in RELATIONS for token in body[:remark])
        is_indented = row[0].text == "&" and (not has_relation or last not in ("", ",", "."))
        goes_on = body[0].text in _OPERATORS and (
            not has_relation or (is_indented and body[remark - 1].text != "0")
        )
        if goes_on:  # a remark beside the first part moves behind the last
            cut = next((k for k, token in enumerate(current) if token.kind == "text" and k > 1), len(current))
            end = cut - 1 if body[0].text == last else cut  # the operator may stand on both rows
            current = current[:end] + row + current[cut:]
        elif (last in RELATIONS or last in _OPERATORS) and body[0].kind != "text":
            is_repeated = body[0].text == last
            current.extend(body[1:] if is_repeated else row)
        else:
            yield current
            current = row
    yield current


def _enclosed(row: Sequence[Token]) -> set[int]:
    """The positions between matching brackets."""
    inside: set[int] = set()
    opened: list[int] = []
    for position, token in enumerate(row):
        if token.text in CLOSING:
            opened.append(position)
        elif token.text in CLOSING.values() and opened:
            inside.update(range(opened.pop() + 1, position))
    return inside


def _without_remarks_in_brackets(row: list[Token]) -> list[Token]:
    """`(\\text{since } A = B)` loses its brackets, so that it is an aside like any other."""
    for position, token in enumerate(row[:-1]):
        if token.text in ("(", "[") and row[position + 1].kind == "text" and row[-1].text in (")", "]"):
            return row[:position] + row[position + 1 : -1]
    return row


class _Chains:
    """Parts the rows of one formula into chains, token by token."""

    def __init__(self, formula: Formula, habits: Habits) -> None:
        self.formula, self.habits = formula, habits
        self.found: list[Chain] = []
        self.main: Chain | None = None  # the latest that is no aside, which the next row may continue
        self.implied = False  # an arrow leads to the next chain
        for written in map(_without_remarks_in_brackets, _rows(formula.tokens)):
            self.take_row(written)

    def take_row(self, written: list[Token]) -> None:
        enclosed = _enclosed(written)
        row = with_bare_commas(written, enclosed)
        if len(row) < len(written):
            enclosed = _enclosed(row)
        self.current: Chain | None = None
        self.aside, self.lead, gaps = False, "", 0
        for position, token in enumerate(row):
            if token.text in _GAPS:
                gaps += 2 if token.text == "&" and row[position - 1].text == "&" else 1
                continue
            if position in enclosed and self.current:
                self.current.sides[-1].tokens.append(token)
            elif token.kind == "text" or token.text in (",", ";", ":") or token.text in _ARROWS:
                self.take_break(token)
            elif token.text in RELATIONS:
                self.take_relation(token, row[position - 1] if position else None)
            else:
                if gaps and self.may_end() and _starts_anew(row, position, gaps):
                    self.current, self.aside = None, True
                if self.current is None:
                    self.current = self.start([], self.implied, self.lead)
                    self.implied = False
                self.current.sides[-1].tokens.append(token)
            gaps = 0

    def start(self, head: list[Token], implied: bool = False, lead: str = "") -> Chain:
        chain = Chain([Side(None, self.habits, head)], self.formula, implied, self.aside, lead)
        self.found.append(chain)
        if not self.aside:
            self.main = chain
        return chain

    def may_end(self) -> bool:
        """Whether the current chain has a relation, and after it something that lacks no operand."""
        if not self.current or len(self.current.sides) < 2:
            return False
        tokens = self.current.sides[-1].tokens
        return bool(tokens) and tokens[-1].text not in _OPERATORS

    def take_break(self, token: Token) -> None:
        """Words, a comma or an arrow end a chain. After any but an arrow, the rest of the row is an aside."""
        words = token.text if token.kind == "text" else ""
        if token.kind == "text" and self.main:
            self.main.remarks += " " + words
            self.main.sides[-1].remark += " " + words
        self.lead += " " + words
        if token.text in _ARROWS:
            self.aside, self.implied = False, True
        elif self.current and len(self.current.sides) > 1:
            self.aside = True
        self.current = None

    def take_relation(self, token: Token, before: Token | None) -> None:
        if self.current is None:
            if self.aside:
                self.current = self.start([])
            elif before and before.kind == "text":  # \text{total loss} = …
                self.current = self.start([before])
            else:
                self.current = self.main or self.start([])
        self.current.sides.append(Side(token, self.habits))


def _starts_anew(row: Sequence[Token], position: int, gaps: int) -> bool:
    """Whether what follows a wide space is a label, a remark or another equation."""
    if row[position].text in _OPERATORS:
        return False
    is_label = row[position].text == "(" and len(row) - position <= 5
    is_word = row[position].kind == "letter" and len(row) - position == 1
    return gaps > 1 or is_label or is_word or any(token.text in RELATIONS for token in row[position:])


def _is_matrix_product(before: Token, after: Token) -> bool:
    """Whether a mark between the two is likely a transpose, as in X′y."""
    return before.text in (")", "X", "A", "H", "Z") and (after.kind == "letter" or after.text == "(")


def habits_of(formulas: Sequence[Formula]) -> Habits:
    marks = {"'": 0, "t": 0, "T": 0}
    for formula in formulas:
        for before, token, after in zip(
            formula.tokens, formula.tokens[1:], [*formula.tokens[2:], None], strict=False
        ):
            mark = spelled(token.arguments[0]) if token.text == "^" else "'" if token.text == "'" else ""
            if mark in ("T", r"\top"):
                marks["T"] += 1
            elif mark in ("'", "t") and after and _is_matrix_product(before, after):
                marks[mark] += 1
    numbers = (token for formula in formulas for token in flattened(formula.tokens) if token.kind == "number")
    # Among many ᵀ, a stray prime makes a new name, as in z′.
    return Habits(_RARELY * marks["'"] >= marks["T"], marks["t"] > 0, any(map(has_decimal_comma, numbers)))


def chains_of(document: Document) -> list[Chain]:
    habits = habits_of(document.formulas)
    return [chain for formula in document.formulas for chain in _Chains(formula, habits).found]
