"""How far an operator reaches when no brackets say so: Σ, ∇, log, tr, argmin and the slash."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile

from derivations.reading.latex.syntax import Name, Node, Unreadable, product

OPERATORS = 24
_OF_A_MATRIX = "tr", "logdet", "diag", "sum"
USUAL_INDICES = ("i", "j", "k", "l", "n", "t")


class Prefix:
    """Operators that still lack their operand, the outermost first."""

    def __init__(self, *nodes: Node) -> None:
        self.nodes = nodes
        self.kind = nodes[-1].kind

    def on(self, body: Node) -> Node:
        for node in reversed(self.nodes):
            if node.kind in ("sum", "prod") and not node.name.letter:
                index = next((letter for letter in USUAL_INDICES if letter in body.free_marks), "i")
                node = replace(node, name=Name(index))
            body = node.over(body, *node.children)
        return body


def either(*options: Node) -> Node:
    return options[0] if len(options) == 1 else Node("either", options, at=options[0].at)


def _reaches(prefix: Prefix, rest: Sequence[Node | Prefix]) -> list[int]:
    """How many of the following items the operator may take, the likeliest first."""
    whole = len(rest)
    cut = next((k for k, item in enumerate(rest) if k and item.kind in ("dot", "prod")), whole)
    if prefix.kind == "prod" and cut < whole:  # ∏aᵢ · ∏bᵢ, or ∏aᵢ · c
        after = takewhile(lambda item: isinstance(item, Node) or item.kind != "prod", rest[cut:])
        if not any(
            isinstance(item, Node) and prefix.nodes[0].name.letter in item.free_marks for item in after
        ):
            return [cut, whole]
    if prefix.kind in ("sum", "prod", "optimum") or isinstance(rest[0], Prefix):
        is_log_of_exp = prefix.kind == "function" and rest[0].kind == "function" and whole > 2
        return [whole, 2] if is_log_of_exp and not isinstance(rest[1], Prefix) else [whole]
    stop = next((k for k, item in enumerate(rest) if isinstance(item, Prefix) or item.kind == "dot"), whole)
    if prefix.kind == "fraction":
        simple = next((k for k, item in enumerate(rest[:stop]) if k and not _is_simple(item)), stop)
        return [1, simple, stop]
    if prefix.kind == "derivative":
        if _is_call(rest[0]):
            return [1, whole]
        return [whole, stop] if rest[0].kind == "transpose" else [whole, stop, 1]
    if rest[0].kind == "brackets" or any(item.kind == "integral" for item in rest[1:2]):
        return [1, whole]
    follower = rest[stop] if stop < whole else None
    is_repeated = isinstance(follower, Prefix) and follower.nodes[0].text == prefix.nodes[0].text
    shortest = [] if stop > 1 and _is_simple(rest[1]) else [1]  # log xy is never y log x
    return [stop, whole, *shortest] if is_repeated else [whole, stop, *shortest]


def _one_reach(prefix: Prefix, rest: Sequence[Node | Prefix]) -> int:
    """The reach that nobody would dispute."""
    first, at = rest[0], prefix.nodes[0].at
    if prefix.kind not in ("function", "fraction") or isinstance(first, Prefix):
        if prefix.kind == "derivative" and isinstance(first, Node) and _is_bracketed(first) and len(rest) > 1:
            if first.kind != "transpose":
                raise Unreadable("put brackets round all that is differentiated, and it last", at)
        elif prefix.kind in ("function", "fraction") and len(rest) > 2:
            raise Unreadable("put brackets round the operand, to say how far it reaches", at)
        return len(rest)
    stop = next((k for k, x in enumerate(rest) if isinstance(x, Prefix) or x.kind == "dot"), len(rest))
    if prefix.kind == "function" and first.kind == "number":
        return stop  # log 2π
    if prefix.kind == "function" and _is_bracketed(first):
        exponent = first.children[-1]
        if first.kind == "power" and exponent.kind == "add" and prefix.nodes[0].text in _OF_A_MATRIX:
            raise Unreadable("put brackets to say whether the function or the inverse comes first", at)
        return 1
    if stop > 1 or first.kind == "apply":
        raise Unreadable("put brackets round the operand, to say how far it reaches", at)
    return 1


def _is_bracketed(item: Node) -> bool:
    inner = item.children[0] if item.kind in ("power", "transpose") else item
    return inner.kind in ("brackets", "matrix", "bars")


def _is_call(item: Node | Prefix) -> bool:
    return isinstance(item, Node) and item.kind in ("call", "apply")


def _is_simple(item: Node | Prefix) -> bool:
    return isinstance(item, Node) and (item.children[0] if item.kind == "power" else item).kind == "name"


def _on_bracket_only(prefix: Prefix, operand: Node) -> Node | None:
    """`\\det(A)^{-1}` may be a power of the determinant."""
    if (
        prefix.kind == "function"
        and operand.kind in ("power", "transpose")
        and operand.children[0].kind == "brackets"
    ):
        return operand.over(prefix.on(operand.children[0]), *operand.children[1:])
    return None


def grouped(items: Sequence[Node | Prefix], is_literal: bool) -> Node:
    """A run of factors and operators as one tree."""
    if sum(isinstance(item, Prefix) for item in items) > OPERATORS:
        raise Unreadable(f"one product has more than {OPERATORS} operators")
    return product(*_Run(items, is_literal).factors(0, len(items)))


class _Run:
    """A class, since closures that call each other would wait for the garbage collector."""

    def __init__(self, items: Sequence[Node | Prefix], is_literal: bool) -> None:
        self.items, self.is_literal = items, is_literal
        self.done: dict[tuple[int, int], Node] = {}

    def factors(self, start: int, end: int) -> list[Node]:
        found: list[Node] = []
        for position in range(start, end):
            item = self.items[position]
            if isinstance(item, Prefix):
                if (position, end) not in self.done:
                    self.done[position, end] = self.operated(item, position + 1, end)
                return [*found, self.done[position, end]]
            found.append(item)
        return found

    def operated(self, prefix: Prefix, start: int, end: int) -> Node:
        options, rest = [], self.items[start:end]
        reaches = [_one_reach(prefix, rest)] if self.is_literal else _reaches(prefix, rest)
        for reach in dict.fromkeys(reaches):
            operand, after = product(*self.factors(start, start + reach)), self.factors(start + reach, end)
            if prefix.kind == "fraction":
                options.append(product(prefix.nodes[0].over(Node("number", text="1"), operand), *after))
                continue
            if outside := _on_bracket_only(prefix, operand):
                options.append(product(outside, *after))
            options.append(product(prefix.on(operand), *after))
        return options[0] if self.is_literal else either(*options)


def _last_operator(node: Node) -> Node | None:
    """The outermost sum, optimum or derivative that the term ends in."""
    while node.kind in ("term", "product", "either"):
        node = node.children[0 if node.kind == "either" else -1]
    if node.kind == "derivative" and (inner := _last_operator(node.children[0])) and inner.kind == "sum":
        return inner
    return node if node.kind in ("sum", "optimum", "derivative") else None


def absorb_terms(terms: list[Node], total: Callable[[list[Node]], Node]) -> Node:
    """A sum reaches over the later terms that use its index, and argmin over all of them."""
    for position in range(len(terms) - 2, -1, -1):
        term, later = terms[position], terms[position + 1 :]
        operator = _last_operator(term)
        if operator is None:
            continue
        count = len(later)
        if operator.kind == "sum":
            count = max(
                (k + 1 for k, t in enumerate(later) if operator.name.letter in t.free_marks), default=0
            )
        elif operator.kind == "derivative":
            is_open = operator.children[0].at > operator.at and operator.children[0].kind != "brackets"
            if position or not is_open or any("derivative" in other.kinds for other in later):
                continue
        if count:
            body = total([*operator.children[0].terms(), *later[:count]])
            wide = term.exchanged(operator, operator.over(body, *operator.children[1:]))
            if operator.kind == "derivative":
                return either(total(list(terms)), total([wide]))
            terms[position : position + 1 + count] = [wide]
    return total(terms)
