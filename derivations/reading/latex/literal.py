"""One formula between `$` signs, as the syntax that the plain reader gives.

It has one reading, so what could mean two things is refused.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from derivations.errors import DerivationError, TooLarge
from derivations.names import parse_name
from derivations.notation import checked_name
from derivations.reading.elaboration.calls import function_names
from derivations.reading.elaboration.tree import DEEPEST_NESTING, Syntax, check_length, pointing
from derivations.reading.latex.parser import Habits, nesting, parse
from derivations.reading.latex.spelling import normalise
from derivations.reading.latex.statements import RELATIONS
from derivations.reading.latex.syntax import Name, Node, Unreadable
from derivations.reading.latex.tokens import Token, lex

_SIGNS = {r"\le": "≤", r"\ge": "≥", r"\ne": "≠", r"\sim": "~", ":=": "=", "=:": "="}
_SIGNS |= {r"\succ": "≻", r"\succeq": "⪰", r"\prec": "≺", r"\preceq": "⪯", "=": "=", "<": "<", ">": ">"}
_CALLED = {"blackboard E": "E", "var": "Var", "blackboard V": "Var", "cov": "Cov", "script N": "N"}
_NORMS = {"": "norm2", "2": "norm2", "1": r"\norm1", "F": "normF", "Fro": "normF"}
_FUNCTION_LETTERS = {*"fghJL", "ell", "sigma", "phi", "Phi", "psi"}
_UNREAD = {
    "either": "it is not clear how far this operator reaches: put brackets round its operand",
    "dots": "dots are not read: write a sum over an index, or a whole vector",
    "stack": "dots are not read: write a sum over an index, or a whole vector",
    "optimum": "a minimum or maximum over a variable is not read: give the condition that it satisfies",
}
Indices = Mapping[str, str]  # the size that each runs over


def is_latex(text: str) -> bool:
    return text.lstrip().startswith("$")


class Formula:
    def __init__(self, text: str) -> None:
        check_length(text)
        self.text = text
        found = re.fullmatch(r"\s*(\$\$?)([^$%]+)\1\s*", text)
        if not found:
            raise DerivationError(pointing(text, 0, len(text), "put one formula between one pair of $ signs"))
        try:
            self.signs, self.sides = _sides(normalise(lex(found[2], found.start(2))))
        except Unreadable as error:
            at = error.at or 0
            raise DerivationError(pointing(text, at, at + 1, str(error))) from None
        except RecursionError:
            raise TooLarge("the formula is nested too deeply") from None

    @property
    def names(self) -> set[str]:
        """Those that stand whole, with no index and no bracket after them."""
        nodes = [node for side in self.sides for node in side.nodes]
        called = {node.at for node in nodes if node.kind == "call"}
        return {str(node.name) for node in nodes if node.kind == "name" and node.at not in called}

    @property
    def columns(self) -> set[str]:
        """The letters that stand for columns, as the x of xᵢᵀθ and of θᵀxᵢ and of ‖Wxᵢ‖ does."""
        nodes = [node for side in self.sides for node in side.nodes]
        found = [node.children[0] for node in nodes if node.kind == "transpose"]
        for factors in (_factors(node) for node in nodes if node.kind == "product"):
            found += [after for before, after in pairwise(factors) if before.kind == "transpose"]
        for inside in (node.children[0].core for node in nodes if node.kind == "norm"):
            terms = [term.children[0] for term in inside.children] if inside.kind == "add" else [inside]
            found += [_factors(term)[-1] for term in terms]
        return {node.core.name.letter for node in found if node.core.name.marks}

    def syntax(self, names: "Names") -> Syntax:
        translation = _Translation(self.text, names)
        sides = [translation.of(side, {}) for side in self.sides]
        return translation.made("relation", self.signs, sides, self.sides[0]) if self.signs else sides[0]


class Names:
    """What the formulas of one problem share. X_1 is the X1 of a keyword, or of the plain syntax."""

    def __init__(self, declared: Iterable[str], written: Iterable[str], formulas: Sequence[Formula]) -> None:
        written = [*(name for formula in formulas for name in sorted(formula.names)), *written]
        self.columns = {letter for formula in formulas for letter in formula.columns}
        self.declared = {parse_name(name): name for name in declared}
        self.known = {parse_name(name): name for name in written if name[:1].isalpha()} | self.declared
        self.fonts: dict[str, Name] = {}


def _sides(tokens: list[Token]) -> tuple[list[str], list[Node]]:
    while tokens and tokens[-1].text in (".", ","):
        tokens.pop()
    tokens = _with_angles([token for token in tokens if token.text != "&"])
    signs: list[str] = []
    parts: list[list[Token]] = [[]]
    depth = 0
    for token, after in zip(tokens, [*tokens[1:], None], strict=False):
        depth += nesting(token)
        if token.text in RELATIONS and not depth:
            if token.text not in _SIGNS:
                raise Unreadable(f"{token.text} is not a relation that can be proved or given", token.at)
            signs.append(_SIGNS[token.text])
            parts.append([])
        elif token.text in ("\\\\", r"\quad", ",") and not depth:
            if token.text == "," or not after or after.text not in (*RELATIONS, "+", "-"):
                raise Unreadable("give one statement at a time", token.at)
        else:
            parts[-1].append(token)
    if not all(parts):
        raise Unreadable("one side is empty", tokens[-1].at if tokens else 0)
    return signs, [parse(part, Habits(is_literal=True)) for part in parts]


def _with_angles(tokens: list[Token]) -> list[Token]:
    """A < with nothing on its left to compare opens an inner product, which the next > closes."""
    depth, found = 0, list[Token]()
    for token in tokens:
        if token.text == "<" and (not found or found[-1].text in ("+", "-", "=", "(")):
            token, depth = token._replace(text=r"\langle"), depth + 1
        elif token.text == ">" and depth:
            token, depth = token._replace(text=r"\rangle"), depth - 1
        found.append(token)
    return found


class _Translation:
    def __init__(self, text: str, names: Names) -> None:
        self.text, self.names, self.depth = text, names, 0

    def refusal(self, node: Node, message: str) -> DerivationError:
        return DerivationError(pointing(self.text, node.at, node.at + 1, message))

    def made(self, kind: str, marks: Sequence[str], operands: Sequence[Syntax], node: Node) -> Syntax:
        start = min([node.at, *(operand.start for operand in operands)])
        end = max([node.at + 1, *(operand.end for operand in operands)])
        return Syntax(kind, tuple(marks), tuple(operands), self.text, start, end)

    def chain(self, kind: str, marks: Sequence[str], operands: Sequence[Syntax], node: Node) -> Syntax:
        return self.made(kind, marks, operands, node) if marks else operands[0]

    def of(self, node: Node, indices: Indices) -> Syntax:
        self.depth += 1
        if self.depth > 2 * DEEPEST_NESTING:
            raise TooLarge("the formula is nested too deeply")
        syntax = self._of(node, indices)
        self.depth -= 1
        return syntax

    def _of(self, node: Node, indices: Indices) -> Syntax:
        def parts() -> list[Syntax]:
            return [self.of(child, indices) for child in node.children]

        def call(name: str) -> Syntax:
            return self.made("call", [name], parts(), node)

        match node.kind:
            case "number":
                return self.made("number", [node.text], [], node)
            case "ones":
                size = self._size(node, node.name.marks[0])
                return self.made("ones", [size] if size else [], [], node)
            case "name":
                return self._name(node, indices)
            case "brackets":
                return parts()[0]
            case "add":
                first, *others = (self.of(term.children[0], indices) for term in node.children)
                first = self.made("sign", "-", [first], node) if node.children[0].text == "-" else first
                return self.chain("sum", [term.text for term in node.children[1:]], [first, *others], node)
            case "product":
                return self._product(node, indices)
            case "fraction":
                return self.made("product", "/", parts(), node)
            case "entrywise":
                return self._entrywise(node, parts())
            case "power":
                return self._power(node, indices)
            case "transpose":
                return self.made("transpose", "'", parts(), node)
            case "pseudoinverse":
                return call("pinv")
            case "function":
                return call(r"\sqrt" if node.text == "sqrt" else node.text)
            case "bars" | "inner":
                return call("\\" + node.kind)
            case "norm" if node.text in _NORMS:
                return call(_NORMS[node.text])
            case "norm" if re.fullmatch(r"\\?[A-Z][a-z]*(\^\{?-1\}?)?", node.text):
                return self._weighted_norm(node, parts()[0])
            case "norm":
                raise self.refusal(node, f"the norm with subscript {node.text} is not read")
            case "call":
                if set(node.text) - {","} or node.name.marks or node.name.accent:
                    raise self.refusal(node, "a condition, subscript or accent of a function is not read")
                return call(_CALLED.get(node.name.letter, node.name.letter))
            case "apply":
                return self.of(self._call_or_product(node), indices)
            case "matrix":
                return self.made("matrix", [node.text], parts(), node)
            case "entry":
                return self._entry(node, parts()[0], node.name.marks, indices)
            case "sum" | "prod":
                return self._over(node, indices)
            case "derivative":
                return self._derivative(node, parts())
        raise self.refusal(node, _UNREAD[node.kind])

    def _weighted_norm(self, node: Node, inside: Syntax) -> Syntax:
        return self.made("call", [r"\root"], [self._weighted_square(node, inside)], node)

    def _weighted_square(self, node: Node, inside: Syntax) -> Syntax:
        """‖u‖²_W is uᵀWu."""
        name, power, _ = node.text.lstrip("\\").partition("^")
        weight = self.made("name", [self._spelt(node, name)], [], node)
        weight = self.made("call", ["inv"], [weight], node) if power else weight
        turned = self.made("transpose", "'", [inside], node)
        return self.made("product", "**", [turned, weight, inside], node)

    def _is_known(self, name: Name) -> bool:
        return name.letter.isalpha() and parse_name(str(name)) in self.names.known

    def _spelt(self, node: Node, text: str) -> str:
        try:
            return self.names.known.get(parse_name(checked_name(text)), text)
        except DerivationError as error:
            raise self.refusal(node, str(error)) from None

    def _size(self, node: Node, text: str) -> str:
        if text and not re.fullmatch(r"[A-Za-z]+|[1-9][0-9]{0,8}", text):
            raise self.refusal(node, f"the size {text} is not read: a size here is a name or a number")
        return text

    def _name(self, node: Node, indices: Indices) -> Syntax:
        name = node.name
        if name.letter in _CALLED and name.letter != "script N":
            raise self.refusal(node, "put brackets round the argument of a moment")
        if name.letter in indices and not name.marks:
            raise self.refusal(node, f"the index {name.letter} can only pick an entry")
        positions = [mark for mark in name.marks if mark in indices or mark == ":"]
        if name.accented == ("I", "") and len(name.marks) == 1 and not positions:
            return self.made("name", ["I", self._size(node, name.marks[0])], [], node)
        whole = name._replace(marks=tuple(mark for mark in name.marks if mark not in positions))
        if (loose := set(whole.marks) & set("ij")) and parse_name(str(name)) not in self.names.declared:
            remedy = f"sum over it, or declare the shape of {name} as a symbol of its own"
            raise self.refusal(node, f"no sum runs over the index {min(loose)}: {remedy}")
        # As is usual, xᵢ is a row of X, written as a column, and aᵢⱼ is an entry of A.
        capital = whole._replace(letter=whole.letter.capitalize())
        is_column = name.letter in self.names.columns or (
            self._is_known(capital) and not self._is_known(whole)
        )
        is_row = len(positions) == 1 and not name.is_capital and (name.bold or is_column)
        if is_row or len(positions) == 2:
            whole = capital
        text, font = self._spelt(node, str(whole)), name._replace(marks=())
        if not positions and self.names.fonts.setdefault(text, font) != font:
            raise self.refusal(node, f"{text} is written in two fonts: use one, or two names")
        symbol = self.made("name", [text], [], node)
        if is_row:
            return self.made("transpose", "'", [self._entry(node, symbol, [*positions, ":"], indices)], node)
        return self._entry(node, symbol, positions, indices) if positions else symbol

    def _entry(self, node: Node, array: Syntax, positions: Sequence[str], indices: Indices) -> Syntax:
        if len(positions) > 2 or any(mark not in indices and mark != ":" for mark in positions):
            raise self.refusal(node, "an entry is picked by one or two indices that a sum runs over")
        marks = [part for mark in positions for part in (mark, indices.get(mark, ""))]
        return self.made("entry", marks, [array], node)

    def _over(self, node: Node, indices: Indices) -> Syntax:
        first, _, last = node.text.partition(":")
        index = node.name.letter
        is_full_range = first == "1" or (first == "0" and last)
        if not is_full_range or node.name.marks or index in indices or not index.isalpha():
            raise self.refusal(
                node, "a sum or product must run from 0 or 1 over all positions, by a new index"
            )
        size = self._size(node, last) or f"?{id(node)}"
        if first == "0":
            size += "+1"
        body = self.of(node.children[0], {**indices, index: size})
        if not last and index not in node.children[0].free_marks:
            raise self.refusal(node, f"nothing says how far {index} runs: give its limits")
        return self.made("over", [node.kind, index, size], [body], node)

    def _product(self, node: Node, indices: Indices) -> Syntax:
        """A written dot binds less tightly than standing side by side."""
        runs: list[list[Syntax]] = [[]]
        for child in _factors(node):
            if child.kind == "dot":
                runs.append([])
            elif child.text == "/" and runs[-1]:
                operands = [self.chain("product", "*" * (len(runs[-1]) - 1), runs[-1], node)]
                runs[-1] = [self.made("product", "/", [*operands, self.of(child.children[1], indices)], node)]
            else:
                runs[-1].append(self.of(child, indices))
        joined = [self.chain("product", "*" * (len(run) - 1), run, node) for run in runs if run]
        return self.chain("product", "·" * (len(joined) - 1), joined, node)

    def _entrywise(self, node: Node, parts: list[Syntax]) -> Syntax:
        left = node.children[0]
        if node.text == "^":
            return self.made("power", [".^"], parts, node)
        is_associative = left.text == node.text and node.text != r"\oslash"
        if left.kind == "entrywise" and left.text != "^" and not is_associative:
            raise self.refusal(node, f"put brackets to say whether {left.text} or {node.text} comes first")
        if node.text == r"\otimes":
            return self.made("call", ["kron"], parts, node)
        return self.made("product", [".*" if node.text == r"\odot" else "./"], parts, node)

    def _power(self, node: Node, indices: Indices) -> Syntax:
        base, raised = node.children
        exponent = self.of(raised, indices)
        if base.kind == "name" and base.name == Name("e") and not exponent.is_number:
            return self.made("call", [r"\exp"], [exponent], node)
        value = self.of(base, indices)
        if base.kind == "norm" and value.function == r"\root" and exponent.marks == ("2",):
            return value.operands[0]
        is_negative = exponent.marks == ("-",) and exponent.kind == "sign"
        amount = " ".join(mark for part in exponent.walk() for mark in part.marks).removeprefix("- ")
        if exponent.is_number and amount in ("/ 1 2", "0.5"):
            value = self.made("call", [r"\root"], [value], node)
        elif not (is_negative and amount == "1"):
            return self.made("power", "^", [value, exponent], node)
        return self.made("call", ["inv"], [value], node) if is_negative else value

    def _call_or_product(self, node: Node) -> Node:
        as_call, as_product = node.children
        name = node.name
        is_symbol = self._is_known(name)
        if name.letter in _CALLED or (name.letter in function_names() and not is_symbol):
            return as_call
        bracket = next(part for part in as_product.children[1].nodes if part.kind == "brackets")
        is_called = name.letter in _FUNCTION_LETTERS or bracket.children[0].kind == "name"
        if is_called and not is_symbol:
            remedy = rf"write the function out, or a product as {name} \cdot (...)"
            raise self.refusal(node, f"{name}(...) may be a function or a product: {remedy}")
        return as_product

    def _derivative(self, node: Node, parts: list[Syntax]) -> Syntax:
        body, *variables = parts
        if len({x.name for x in variables}) != 1 or not variables[0].name:
            raise self.refusal(node, r"a derivative must be taken by one symbol, as in \nabla_\theta")
        if all(part.name != variables[0].name for part in body.walk()):
            raise self.refusal(node, f"write out what is differentiated: it has no {variables[0].name}")
        order = "2" if len(variables) == 2 or node.text == "2" else "1"
        return self.made("derivative", order, [body, variables[0]], node)


def _factors(node: Node) -> list[Node]:
    return [part for child in node.children for part in _factors(child)] if node.kind == "product" else [node]
