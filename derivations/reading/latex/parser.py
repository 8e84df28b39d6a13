"""A precedence parser from normalised tokens to a syntax tree.

Where people leave the grouping open (how far does `\\log` reach, is `f(x + 1)` a call), the tree keeps
each possibility.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from derivations.reading.latex.ellipses import matrix_of, sum_of
from derivations.reading.latex.numerals import digits
from derivations.reading.latex.operators import Prefix, absorb_terms, grouped
from derivations.reading.latex.spelling import FUNCTIONS, OPTIMA, spelled
from derivations.reading.latex.syntax import Kind, Name, Node, Unreadable, product
from derivations.reading.latex.tokens import GREEK, NESTING, Token

SIDE_TOKENS = 1500
_HEIGHT = 100
CLOSING = {"(": ")", "[": "]", r"\{": r"\}", r"\langle": r"\rangle"}
_TIMES = frozenset({r"\cdot", r"\times", "*", "."})
_SEPARATORS = ",", ";", "=", "<", ">", r"\le", r"\ge"  # of a function's arguments, as in P(X ≤ x)
_ENDS = frozenset({"", "+", "-", *_SEPARATORS, r"\odot", r"\oslash", r"\otimes", *CLOSING.values()})
_MOMENTS = "E", "blackboard E", "blackboard V", "var", "cov"
_CONSTRAINTS = "=", "<", ">", r"\le", r"\ge", r"\ne", r"\in", r"\succ", r"\succeq"
_INTEGRALS = {r"\int": 1, r"\iint": 2, r"\iiint": 3}
_PRIMED_FUNCTIONS = "f", "g", "h", "l", "ell", "L", "J", "sigma", "phi", "psi", "rho"  # f′(x) is a derivative
_MOST_DIGITS, _MOST_CASES = 30, 4
_MINUS_ONE = Token("sign", "-", 0, 0), Token("number", "1", 0, 0)
_END = Token("sign", "", 0, 0)


@dataclass(frozen=True)
class Habits:
    """What a document means by marks that differ between authors."""

    prime_transposes: bool = True
    t_transposes: bool = False
    is_comma_decimal: bool = False  # so that 1{,}414 is no thousand
    is_literal: bool = False  # nothing is guessed: a prime transposes, and a superscript is a power


def parse(tokens: Sequence[Token], habits: Habits) -> Node:
    if len(tokens) > SIDE_TOKENS:
        raise Unreadable(f"one side has more than {SIDE_TOKENS} tokens", tokens[0].at)
    tree = _Parser(tokens, habits, 0).whole()
    if tree.height > _HEIGHT:
        raise Unreadable("the formula is nested too deeply", tokens[0].at)
    return tree


def nesting(token: Token) -> int:
    """How it changes the depth of brackets."""
    if token.text in CLOSING:
        return 1
    return -1 if token.text in CLOSING.values() else 0


def split(tokens: Sequence[Token], *separators: str) -> list[list[Token]]:
    """The parts between separators that stand outside brackets."""
    parts: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        depth += nesting(token)
        if token.text in separators and depth <= 0:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def _marks(tokens: Sequence[Token]) -> tuple[str, ...]:
    """`ij` and `i,j` are two marks; `t+1` and `OLS` are one. An accent stays, as V_β̂ is not V_β."""
    tokens = [x._replace(text=x.text + x.accent.replace("*", "star")) if x.accent else x for x in tokens]
    if len(tokens) > 2 and tokens[0].text == "(" and tokens[-1].text == ")":
        tokens = tokens[1:-1]
    marks: list[str] = []
    for part in split(tokens, ","):
        texts = [":" if token.text in (r"\cdot", "*", ".") else token.text for token in part]
        simple = len(part) <= 2 and all(text == ":" or text.isalnum() for text in texts)
        if simple and not (len(part) == 2 and "".join(texts) in ("ML", "LS", "ls", "ml")):
            marks += texts
        else:
            marks.append(spelled(part))
    return tuple(marks)


def _without_rules(cell: Sequence[Token]) -> Sequence[Token]:
    """Dashes and bars that only draw a row or a column."""
    is_rule = [set(token.text) <= set("-| ") for token in cell]
    if all(is_rule):
        return ()
    is_ruled = is_rule[0] and is_rule[-1] and cell[0].text != "|"
    return cell[is_rule.index(False) : len(cell) - is_rule[::-1].index(False)] if is_ruled else cell


def _is_row_of_blocks(node: Node) -> bool:
    """As the X₁ X₂ of [X₁ X₂] is."""
    if node.kind != "product" or len({part.name.letter for part in node.children}) != 1:
        return False
    return all(part.kind == "name" and "".join(part.name.marks).isdecimal() for part in node.children)


def _is_d(token: Token) -> bool:
    return token.text == r"\partial" or (token.text == "d" and not token.bold)


def _with_derivatives_as_fractions(tokens: Sequence[Token]) -> Sequence[Token]:
    """∂f/∂x as a \\frac. The variable is one letter with its scripts."""
    texts = [token.text for token in tokens]
    for slash in range(len(texts) - 2):
        if texts[slash : slash + 2] == ["/", r"\partial"] and r"\partial" in texts[:slash]:
            start, end = slash - 1 - texts[:slash][::-1].index(r"\partial"), slash + 1
            while texts[end : end + 1] == [r"\partial"]:
                end += 2
                while end < len(texts) and texts[end] in ("_", "^", "'"):
                    end += 1
            halves = tuple(tokens[start:slash]), tuple(tokens[slash + 1 : end])
            fraction = tokens[start]._replace(text=r"\frac", arguments=halves)
            return [*tokens[:start], fraction, *_with_derivatives_as_fractions(tokens[end:])]
    return tokens


class _Parser:
    def __init__(self, tokens: Sequence[Token], habits: Habits, depth: int) -> None:
        self.tokens, self.habits, self.depth = _with_derivatives_as_fractions(tokens), habits, depth
        self.position = 0
        self.open: list[str] = []

    def peek(self, ahead: int = 0) -> Token:
        position = self.position + ahead
        return self.tokens[position] if position < len(self.tokens) else _END

    def take(self) -> Token:
        self.position += 1
        return self.peek(-1)

    def refuse(self, token: Token) -> Unreadable:
        if token is _END:
            return Unreadable("the formula ends too early", self.tokens[-1].at if self.tokens else None)
        if token.text == "cases":
            return Unreadable("the cases environment is not read", token.at)
        if token.kind == "error":
            return Unreadable(token.text, token.at)
        if token.text in CLOSING.values():
            return Unreadable(f"a {token.text} closes nothing", token.at)
        return Unreadable(f"cannot read {token.text[:40]} here", token.at)

    def inner(self, tokens: Sequence[Token]) -> Node:
        return _Parser(tokens, self.habits, self.depth + len(self.open) + 1).whole()

    def whole(self) -> Node:
        node = self.expression()
        if self.peek() is not _END:
            raise self.refuse(self.peek())
        return node

    def expression(self) -> Node:
        if self.depth + len(self.open) > NESTING:
            raise Unreadable(f"brackets nest more than {NESTING} deep", self.peek().at)
        terms: list[Node] = []
        while not terms or self.peek().text in ("+", "-"):
            at, negative = self.peek().at, False
            while self.peek().text in ("+", "-"):
                negative ^= self.take().text == "-"
            terms.append(Node("term", (self.entrywise(),), "-" if negative else "+", at=at))
        return absorb_terms(terms, sum_of)

    def entrywise(self) -> Node:
        node = self.product()
        while self.peek().text in (r"\odot", r"\oslash", r"\otimes"):
            node = Node("entrywise", text=self.take().text, children=(node, self.product()), at=node.at)
        return node

    def ends_product(self) -> bool:
        text = self.peek().text
        if text in ("|", r"\|"):
            return self.open[-1:] == [text] or not self.is_closed(text)
        return text in _ENDS

    def is_closed(self, bar: str) -> bool:
        depth = 0
        for token in self.tokens[self.position + 1 :]:
            depth += nesting(token)
            if depth < 0 or (token.text == bar and not depth):
                return depth == 0
        return False

    def product(self) -> Node:
        items: list[Node | Prefix] = []
        while True:
            token = self.peek()
            if items and self.is_evaluation_bar():
                self.take()
                items = [self.lowered(grouped(items, False), self.take())]
                continue
            wants_operand = not items or isinstance(items[-1], Prefix) or items[-1].kind == "dot"
            if wants_operand and items and token.text == "-":
                items.append(
                    Node("add", (Node("term", (self.product_after(),), "-", at=token.at),), at=token.at)
                )
            elif not wants_operand and self.ends_product():
                return grouped(items, self.habits.is_literal)
            elif token.text in _TIMES and not wants_operand:
                items.append(Node("dot", text=self.take().text, at=token.at))
            elif token.text == "/" and not wants_operand:
                items.append(Prefix(Node("fraction", text="/", at=self.take().at)))
            else:
                items.append(self.prefix() or self.factor())

    def is_evaluation_bar(self) -> bool:
        """As in df/dt |_{t=0}."""
        is_bar = (self.peek().text, self.peek(1).text) == ("|", "_") and self.open[-1:] != ["|"]
        return is_bar and len(split(self.peek(1).arguments[0], "=")) == 2 and not self.habits.is_literal

    def product_after(self) -> Node:
        self.take()
        return self.product()

    def scripts(self) -> tuple[Sequence[Token], Sequence[Token]]:
        found: dict[str, Sequence[Token]] = {}
        while self.peek().text in ("_", "^") and self.peek().text not in found:
            script = self.take()
            found[script.text] = script.arguments[0]
        return found.get("_", ()), found.get("^", ())

    def is_extreme(self, token: Token, after: Token) -> bool:
        """Whether it is max(a, b) or min(a, b), and no optimum over a variable."""
        if token.text not in ("max", "min") or after.text not in CLOSING:
            return False
        inside = self.tokens[self.tokens.index(after) + 1 :]
        return self.habits.is_literal or len(split(inside, ",")) > 1

    def prefix(self) -> Prefix | None:
        """An operator that acts on what follows it."""
        token = self.peek()
        is_sigma = token.text in ("Sigma", "Pi") and any(
            item.text == "="
            for script in (self.peek(1), self.peek(2))
            for part in script.arguments
            for item in part
        )
        if token.text in (r"\sum", r"\prod") or is_sigma:
            self.take()
            return self.indexed(token, *self.scripts())
        if token.kind == "word" and token.text in FUNCTIONS:
            return self.function(self.take())
        if token.kind == "word" and token.text in OPTIMA and not self.is_extreme(token, self.peek(1)):
            self.take()
            return Prefix(Node("optimum", self.domain(self.scripts()[0]), token.text, at=token.at))
        if token.text == r"\nabla" or (token.text == r"\partial" and self.peek(1).text == "_"):
            self.take()
            below, above = self.scripts()
            if spelled(above) not in ("", "2"):
                raise self.refuse(above[0])
            return Prefix(Node("derivative", self.variables(below), spelled(above) or "1", at=token.at))
        if token.text == r"\frac" and (derivative := self.derivative(token)) and not derivative[1]:
            self.take()
            return Prefix(derivative[0])
        return None

    def function(self, token: Token) -> Prefix:
        below, above = self.scripts()
        function = Node("function", text=token.text, at=token.at)
        if spelled(above).isdecimal() and not below:  # sin²x
            return Prefix(Node("power", (self.inner(above),), at=token.at), function)
        has_base = token.text == "log" and spelled(below).isdecimal() and not above
        if has_base and not self.habits.is_literal:
            return Prefix(replace(function, name=Name("", marks=(spelled(below),))))
        if above or spelled(below) not in ("", "e"):
            raise Unreadable(f"{token.text} with a base or a power is not read", token.at)
        return Prefix(function)

    def variables(self, tokens: Sequence[Token]) -> tuple[Node, ...]:
        if len(tokens) > 2 and tokens[0].text in CLOSING and tokens[-1].text in CLOSING.values():
            tokens = tokens[1:-1]
        return tuple(self.inner(part) for part in split(tokens, ",") if part)

    def domain(self, tokens: Sequence[Token]) -> tuple[Node, ...]:
        """What stands under min or max: the variables, and a constraint."""
        named, *rest = split(tokens, ":")
        constraint = rest[0] if rest else named
        signs = [token.text for token in constraint if token.text in _CONSTRAINTS]
        parts = split(constraint, *_CONSTRAINTS)
        variables = self.variables(named if rest else parts[0])
        is_free = signs == [r"\in"] and spelled(parts[1][:1]).endswith("R") and "+" not in spelled(parts[1])
        if not signs or is_free:  # θ ∈ ℝᵈ is no constraint
            return variables
        if len(signs) > 1 or signs == [r"\in"]:
            return *(one for one in variables if one.kind == "name"), Node("relation")
        relation = Node("relation", tuple(map(self.inner, parts)), signs[0])
        return *(one for one in variables if one.kind == "name"), relation

    def indexed(self, token: Token, below: Sequence[Token], above: Sequence[Token]) -> Prefix:
        if len(below) == 3 and below[1].text == r"\in" and below[0].text in tuple("ijk") and not above:
            below, above = below[:1], below[2:]  # a set of positions is an axis of its own
        limits = re.fullmatch(
            r"([a-z](?:,?[a-z])?|ell)?(?:(?:=|^)(\d))?(?:(?:,?\1|\\\\\1)?\\ne([ijkl]))?", spelled(below)
        )
        if not limits or (limits[3] and token.text != r"\sum"):
            raise Unreadable(f"the range {spelled(below)} is not read", token.at)
        letters = ["ell"] if limits[1] == "ell" else list((limits[1] or "").replace(",", "")) or [""]
        span = f"{limits[2] or 1}:{spelled(above)}"
        kind: Kind = "sum" if token.text in (r"\sum", "Sigma") else "prod"
        outer, *inner = (
            Node(kind, (), span, Name(letter, "", tuple(limits[3] or "")), token.at) for letter in letters
        )
        return Prefix(outer, *inner)

    def derivative(self, token: Token) -> tuple[Node, Sequence[Token]] | None:
        """A fraction such as ∂²f/∂x∂y: the operator, and the tokens of f."""
        above, below = token.arguments
        if not (above and below and _is_d(above[0])):
            return None
        if above[0].text == "d" and not (len(below) > 1 and below[0].text == "d" and below[1].kind != "sign"):
            return None
        order = spelled(above[1].arguments[0]) if len(above) > 1 and above[1].text == "^" else ""
        variables = [self.inner(part) for part in split(below, above[0].text) if part]
        if order == "2" and len(variables) == 1:
            squared = variables[0]
            variables = [squared.children[0].core if squared.kind == "power" else squared] * 2
        if len(variables) != {"": 1, "2": 2}.get(order):
            raise Unreadable("this derivative's order and variables do not match", token.at)
        return Node("derivative", tuple(variables), "", at=token.at), above[2 if order else 1 :]

    def factor(self) -> Node:
        token = self.take()
        if token.kind == "letter" or (token.kind == "word" and token.text in ("const", "var", "cov")):
            return self.named(token)
        if self.is_extreme(token, self.peek()):
            return self.postfix(Node("call", *self.listed(self.take()), Name(token.text), token.at))
        return self.postfix(self.atom(token))

    def atom(self, token: Token) -> Node:
        at = token.at
        if token.kind == "number":
            return self.number(token)
        if token.text in CLOSING:
            return self.bracketed(token)
        if token.text in ("|", r"\|"):
            self.open.append(token.text)
            body = self.expression()
            if self.take().text != self.open.pop():
                raise Unreadable(f"a {token.text} is never closed", at)
            return Node("bars" if token.text == "|" else "norm", (body,), at=at)
        if token.text == r"\frac":
            if derivative := self.derivative(token):
                return derivative[0].over(self.inner(derivative[1]), *derivative[0].children)
            return Node("fraction", tuple(map(self.inner, token.arguments)), at=at)
        if token.text == r"\binom":
            return Node("call", tuple(map(self.inner, token.arguments)), ",", Name("binom"), at)
        if token.text == r"\sqrt":
            return Node("function", (self.inner(token.arguments[0]),), "sqrt", at=at)
        if token.text == "matrix" and token.arguments:
            return self.matrix(token)
        if token.text == "cases" and token.arguments and not self.habits.is_literal:
            return self.cases([row for row in split(token.arguments[0], "\\\\") if row], at)
        if token.text == r"\dots":
            return Node("dots", at=at)
        if token.text in _INTEGRALS and not self.habits.is_literal:
            return self.integral(token)
        raise self.refuse(token)

    def subscript(self) -> tuple[str, ...]:
        """The subscript that follows, if there is one, as a mark."""
        return (spelled(self.take().arguments[0]),) if self.peek().text == "_" else ()

    def number(self, token: Token) -> Node:
        text = digits(token, self.habits.is_comma_decimal)
        if text in ("0", "1") and (token.bold or self.peek().text == "_"):  # an array of them
            size = Name("", marks=self.subscript() or ("",))
            return Node("ones" if text == "1" else "number", text=text, name=size, at=token.at)
        if len(text) > _MOST_DIGITS:
            raise Unreadable(f"a number has more than {_MOST_DIGITS} digits", token.at)
        return Node("number", text=text, at=token.at)

    def bracketed(self, opening: Token) -> Node:
        """Plain brackets, a list of entries, an inner product ⟨a, b⟩ or a mean ⟨a⟩."""
        at, (items, separators) = opening.at, self.listed(opening)
        if opening.text == r"\langle" and separators in (",", "|"):
            return Node("inner", items, at=at)
        if opening.text == r"\langle" and not separators:
            return Node("call", items, name=Name("blackboard E", marks=self.subscript()), at=at)
        if not separators:
            if opening.text == "[" and _is_row_of_blocks(items[0]):
                return matrix_of([items[0].children], at)
            return Node("brackets", items, at=at)
        if set(separators) in ({","}, {";"}):
            return matrix_of([items] if "," in separators else [[item] for item in items], at)
        raise Unreadable("a list with mixed separators is not read", at)

    def matrix(self, token: Token) -> Node:
        rows = [split(row, "&", ",") for row in split(token.arguments[0], "\\\\")]
        rows = rows[:-1] if rows[-1] == [[]] else rows
        if self.habits.is_literal and not all(cell for row in rows for cell in row):
            raise Unreadable("a block is empty: write its 0", token.at)
        cells = [[self.inner(cell) for cell in map(_without_rules, row) if cell] for row in rows]
        return matrix_of([row for row in cells if row], token.at)

    def integral(self, sign: Token) -> Node:
        """It ends with the last of its differentials, one for each ∫."""
        limits = ":".join(map(spelled, self.scripts()))
        start, wanted, variables = self.position, _INTEGRALS[sign.text], list[Node]()
        body: Sequence[Token] = ()
        while len(variables) < _INTEGRALS[sign.text]:
            token = self.take()
            wanted += _INTEGRALS.get(token.text, 0)
            if token is _END:
                raise Unreadable("an integral has no differential", sign.at)
            if token.text == "d" and self.peek().kind == "letter":
                wanted -= 1
                if wanted < _INTEGRALS[sign.text]:
                    body = body if variables else self.tokens[start : self.position - 1]
                    variables.append(self.named(self.take()))
        integrand = self.inner(body) if body else Node("number", text="1", at=sign.at)
        return Node("integral", (integrand, *variables), limits, at=sign.at)

    def cases(self, rows: Sequence[Sequence[Token]], at: int) -> Node:
        """The last row is taken wherever no earlier one is."""
        if not 0 < len(rows) <= _MOST_CASES:
            raise Unreadable("these cases are not read", at)
        value, *conditions = split(rows[0], "&")
        first = self.inner([token for token in value if token.text != ","])
        if len(rows) == 1:
            return first
        words = (token for part in conditions for token in part if token.kind != "text")
        condition = [token for token in words if token.text not in (",", ".", ";", r"\quad")]
        signs = [token.text for token in condition if token.text in _CONSTRAINTS]
        if len(signs) != 1 or signs[0] not in ("<", ">", r"\le", r"\ge"):
            raise Unreadable("a case is read only where one inequality gives it", at)
        relation = Node("relation", tuple(map(self.inner, split(condition, *signs))), signs[0], at=at)
        return Node("cases", (first, relation, self.cases(rows[1:], at)), at=at)

    def listed(self, opening: Token) -> tuple[tuple[Node, ...], str]:
        self.open.append(opening.text)
        items, separators = [self.expression()], ""
        while self.peek().text in (*_SEPARATORS, "|", r"\|"):
            separators += self.take().text
            items.append(self.expression())
        self.open.pop()
        if (closing := self.take()).text != CLOSING[opening.text]:
            if closing is _END or closing.text in CLOSING.values():
                raise Unreadable(f"a {opening.text} is never closed", opening.at)
            raise self.refuse(closing)
        return tuple(items), separators

    def is_transpose(self, text: str) -> bool:
        optional = {"'": self.habits.prime_transposes, "t": self.habits.t_transposes}
        return optional.get(text, text in ("T", r"\top"))

    def raised_marks(self, name: Name, raised: Sequence[Token]) -> tuple[str, ...]:
        """The marks in a superscript that is no power: (i), [2], t+1, ridge."""
        text = spelled(raised)
        if name.letter == "e" or not text or self.is_transpose(text):
            return ()
        if text == r"\perp":
            return ("perp",)
        if self.habits.is_literal:
            is_word = text.isalpha() and len(text) > 2 and (len(raised) == 1 or text.isupper())
            if re.fullmatch(r"\([a-z]\)", text):
                return _marks(raised)
            return (text,) if is_word and text not in GREEK else ()
        if re.fullmatch(r"[(\[]\w+(?:[-+]\d)?[)\]]", text) or (text in "ij" and name.letter in "xyXYwz"):
            return _marks(raised)
        if re.fullmatch(r"[tk](?:[-+]1)?", text) and (
            name.bold or name.letter in ("theta", "w", "beta", "W")
        ):
            return _marks(raised)
        is_iterate = text in ("0", "1") and name.letter in ("theta", "w", "beta", "b")
        if is_iterate or (text == "0" and name.is_capital and name.marks):  # nobody raises these to 0 or 1
            return (f"({text})",)
        is_label = (
            len(text) > 1 and text.isalpha() and (len(raised) > 2 or text.isupper() or len(raised) == 1)
        )
        return (text,) if is_label and not (len(raised) == 1 and text in ("alpha", "beta", "lambda")) else ()

    def scripted(self, token: Token) -> tuple[Name, list[Token]]:
        """A letter with the scripts that are part of its name, and the others, such as powers."""
        name = Name(token.text, token.accent, (), token.bold)
        later: list[Token] = []  # x^T_i is (x_i)^T
        while self.peek().text in ("_", "^", "'"):
            script = self.take()
            inside = script.arguments[0] if script.arguments else (script,)
            if script.text == "_" and spelled(inside) != "*":
                name = name._replace(marks=name.marks + _marks(inside))
                continue
            if len(inside) > 1 and inside[-1].text == "^" and inside[0].text in ("(", "[", "*"):
                later.append(inside[-1])  # x^{(i)^T}
                inside = inside[:-1]
            elif len(inside) > 1 and inside[0].text in ("(", "[", "*") and self.is_transpose(inside[-1].text):
                later.append(script._replace(arguments=(inside[-1:],)))
                inside = inside[:-1]
            if spelled(inside) == "*":
                name = name._replace(accent=name.accent + "*")
            elif marks := self.raised_marks(name, inside):
                name = name._replace(marks=marks + name.marks)
            else:
                later.append(script._replace(text="^", arguments=(inside,)))
        return name, later

    def named(self, token: Token) -> Node:
        """A name, a call, or an "apply" node where f(x) may be a call or a product."""
        name, later = self.scripted(token)
        primes = sum(set(spelled(script.arguments[0])) == {"'"} for script in later)
        is_called = self.peek().text == "(" and name.letter in _PRIMED_FUNCTIONS
        if primes and is_called and not self.habits.is_literal:
            items, separators = self.listed(self.take())
            call = Node("call", items, separators, name, token.at)
            return self.postfix(Node("derivative", (call,), str(primes), at=token.at))
        if primes and not self.habits.prime_transposes:
            name, later = name._replace(accent=name.accent + "prime"), later[primes:]
        node = Node("name", name=name, at=token.at)
        is_bracket_call = self.peek().text in CLOSING and name.letter in _MOMENTS
        is_bracket_call |= self.peek().text in ("[", r"\{") and name.letter in ("KL", "Pr", "blackboard P")
        if later or not (self.peek().text == "(" or is_bracket_call):
            for script in later:
                node = self.raised(node, script)
            return self.postfix(node)
        opening = self.take()
        if name.letter == "E" and ((is_bracket_call and opening.text != "(") or self.peek().accent == "hat"):
            name = name._replace(letter="blackboard E")
        items, separators = self.listed(opening)
        call, start = Node("call", items, separators, name, token.at), self.position
        if separators:
            return self.postfix(call)
        as_call, self.position = self.postfix(call), start
        as_product = product(node, self.postfix(Node("brackets", items, at=opening.at)))
        return Node("apply", (as_call, as_product), name=name, at=token.at)

    def postfix(self, node: Node) -> Node:
        while self.peek().text in ("^", "_", "'", "!"):
            script = self.take()
            if script.text == "!":
                node = Node("call", (node,), name=Name("factorial"), at=node.at)
            elif script.text == "'":
                node = self.primed(node, script)
            elif script.text == "^":
                node = self.raised(node, script)
            elif r"\times" not in spelled(script.arguments[0]):  # a size under a matrix says nothing new
                node = self.lowered(node, script)
        return node

    def primed(self, node: Node, prime: Token) -> Node:
        """(1/x)′ is a derivative, and (Xβ)′ a transpose."""
        if "transpose" in node.kinds:
            return Node("transpose", (node,), at=prime.at)
        has_array = any(name.is_capital or name.bold for name in node.names)
        if node.kinds & {"fraction", "function", "power"} and not (has_array or self.habits.is_literal):
            return Node("derivative", (node,), "1", at=prime.at)
        return Node("transpose", (node,), "prime", at=prime.at)

    def lowered(self, node: Node, script: Token) -> Node:
        if node.kind == "power" and node.children[0].kind in ("norm", "bars"):
            return node.over(self.lowered(node.children[0], script), node.children[1])
        if len(sides := split(script.arguments[0], "=")) == 2 and not self.habits.is_literal:
            return Node("at", (node, *map(self.inner, sides)), at=node.at)
        if node.kind in ("norm", "bars"):
            return replace(node, kind="norm", text=spelled(script.arguments[0]))
        return Node("entry", (node,), name=Name("", marks=_marks(script.arguments[0])), at=node.at)

    def raised(self, node: Node, script: Token) -> Node:
        inside = script.arguments[0]
        text = spelled(inside)
        if text == "'" or self.is_transpose(text):
            return Node("transpose", (node,), at=script.at)
        if text in ("-T", r"-\top"):
            return Node(
                "transpose", (self.raised(node, script._replace(arguments=(_MINUS_ONE,))),), at=script.at
            )
        if text in ("+", r"\dagger"):
            return Node("pseudoinverse", (node,), at=node.at)
        if text.startswith(r"\odot"):
            return Node("entrywise", (node, self.inner(inside[1:])), "^", at=node.at)
        return Node("power", (node, self.inner(inside)), at=node.at)
