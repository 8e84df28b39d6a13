"""The walk over a syntax tree that makes its draft, and the state that all kinds of node share."""

from collections.abc import Callable, Mapping

from derivations.reading.latex import usage as u
from derivations.reading.latex.choices import Choices
from derivations.reading.latex.definitions import Context
from derivations.reading.latex.drafts import Draft
from derivations.reading.latex.names import Names
from derivations.reading.latex.scopes import Depth, Scope
from derivations.reading.latex.symbols import Symbols
from derivations.reading.latex.syntax import ZERO, Kind, Node, Unreadable
from derivations.reading.latex.unknowns import Unknowns

Rule = Callable[["Reader", Node, Scope], Draft]
_SELF_CONTAINED = "integral", "optimum", "sum", "prod"  # one that is not read can stand as a symbol


class Reader:
    """Reads one step, under one set of answers to the questions of shape."""

    def __init__(
        self, rules: Mapping[Kind, Rule], context: Context, step: u.Usage, choices: Choices, depth: Depth
    ) -> None:
        self.rules, self.context, self.choices, self.choose = rules, context, choices, choices.choose
        # If set, each part is read once. The node is kept so that no other can take its id.
        self.parts_read: dict[tuple[int, Scope], tuple[Node, Draft]] | None = None
        self.symbols = Symbols(context, step, choices)
        self.drafting, self.notes = self.symbols.drafting, self.symbols.notes
        self.names = Names(self.symbols, self.read, depth)
        self.unknowns = Unknowns(self.names)

    def read(self, node: Node, scope: Scope) -> Draft:
        self.drafting.count()
        if self.parts_read is None or node is ZERO:  # one node stands for zeros of any shape
            return self._by_rule(node, scope)
        if (key := (id(node), scope)) not in self.parts_read:
            self.parts_read[key] = node, self._by_rule(node, scope)
        return self.parts_read[key][1]

    def _by_rule(self, node: Node, scope: Scope) -> Draft:
        rule = self.rules.get(node.kind)
        try:
            if rule is None:
                descriptions = {"dots": "the dots", "optimum": f"{node.text} inside a formula"}
                raise Unreadable(f"cannot read {descriptions.get(node.kind, node.kind)}", node.at)
            return rule(self, node, scope)
        except Unreadable as why:
            if node.kind not in _SELF_CONTAINED:
                raise
            return self.unknowns.opaque(node, scope, why)

    def parts(self, node: Node, scope: Scope) -> list[Draft]:
        return [self.read(child, scope) for child in node.children]

    def factor(self, node: Node, scope: Scope) -> Draft:
        """As `read`, but a plain 0 is the scalar, and not a zero of any shape."""
        return self.drafting.number(0) if node.is_zero and not node.name.marks else self.read(node, scope)

    def unbound_indices(self, node: Node, scope: Scope) -> frozenset[str]:
        return node.free_marks & (self.context.indices - scope.slots.keys())
