"""From a graph of operations to the lines of a function: what is used twice, or is long, gets a name."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

from derivations.terms.nodes import Index
from derivations.writing.code.values import Binding, Value

Line = tuple[str, Value]  # the name that it is assigned to, if any
_LONGEST_EXPRESSION = 80
_PLAIN_OPERAND = re.compile(r"-?[\w.]+")
# For each kind of loop: its result's name, how that starts, and how it grows.
_LOOPS = {
    "sum": ("total", "0.0", "{0} = {0} + ({1})"),
    "product": ("product", "1.0", "{0} = {0} * ({1})"),
    "rows": ("rows", "[]", "{0}.append({1})"),
}


@dataclass
class _Block:
    index: Index | None = None
    position: str = ""
    lines: list[str] = field(default_factory=list)
    names: dict[Value, str] = field(default_factory=dict)


class _Writer:
    def __init__(self, results: Sequence[Value], taken: set[str]) -> None:
        self.taken, self.blocks = set(taken), [_Block()]
        self.uses: Counter[Value] = Counter()
        for result in results:
            self._count(result)

    def _count(self, value: Value) -> None:
        self.uses[value] += 1
        # A view is written out each time, so each use of it is a use of what it views.
        if self.uses[value] == 1 or value.view:
            for operand in value.operands:
                self._count(operand)

    def fresh(self, hint: str) -> str:
        name = next(x for at in count(1) if (x := hint if at == 1 else f"{hint}_{at}") not in self.taken)
        self.taken.add(name)
        return name

    def _home(self, value: Value) -> _Block:
        """The outermost block in which the value can be computed."""
        return next((x for x in reversed(self.blocks) if x.index in value.indices), self.blocks[0])

    def _named(self, value: Value, text: str) -> str:
        home = self._home(value)
        if value not in home.names:
            home.names[value] = self.fresh(value.hint)
            home.lines.append(f"{home.names[value]} = {text}")
        return home.names[value]

    def text(self, value: Value) -> str:
        home = self._home(value)
        if isinstance(value.source, Index):
            return home.position
        if not value.operands:
            return value.form
        if value in home.names:
            return home.names[value]
        if value.loop:
            return self._loop(value, value.loop, home)
        text = self._inline(value)
        trivial = value.view or not any(part.source for part in value.graph) or value.hint == "shape"
        repeated = self.uses[value] > 1 or home is not self.blocks[-1]
        return self._named(value, text) if repeated and not trivial else text

    def _inline(self, value: Value) -> str:
        parts = [self.text(operand) for operand in value.operands]
        while len(text := self._filled(value, parts)) > _LONGEST_EXPRESSION:
            spelt = [at for at, part in enumerate(parts) if not _PLAIN_OPERAND.fullmatch(part)]
            if not spelt:
                break
            at = max(spelt, key=lambda at: len(parts[at]))
            parts[at] = self._named(value.operands[at], parts[at])
        return text

    @staticmethod
    def _filled(value: Value, parts: list[str]) -> str:
        held = list(parts)
        for at, need in enumerate(value.needs):
            if value.operands[at].binding < need and not parts[at].isidentifier():
                held[at] = f"({parts[at]})"
        if value.binding == Binding.POWER and all(map(_PLAIN_OPERAND.fullmatch, held)):
            return "**".join(held)
        return value.form.format(*held)

    def _loop(self, value: Value, index: Index, home: _Block) -> str:
        hint, start, step = _LOOPS[value.form]
        size, body = value.operands
        # Blocks inside the home are set aside, so that nothing that this loop needs is placed in them.
        depth = next(at for at, block in enumerate(self.blocks) if block is home) + 1
        name, inner, outer = self.fresh(hint), _Block(index, self.fresh("i")), self.blocks
        self.blocks = [*outer[:depth], inner]
        each = self.text(body)
        self.blocks = outer
        if body.binding > Binding.PRODUCT or each.isidentifier():
            step = step.replace(" ({1})", " {1}")
        home.lines += [
            f"{name} = {start}",
            f"for {inner.position if index in body.indices else '_'} in range({size.form}):",
        ]
        home.lines += [f"    {line}" for line in (*inner.lines, step.format(name, each))]
        if value.form == "rows":
            return self._named(value, f"_numbers({name})")
        home.names[value] = name
        return name


def statements(result: Value, taken: set[str], is_scalar: bool, before: Sequence[Line] = ()) -> list[str]:
    """Lines that compute and return the result, under names that are not taken."""
    writer = _Writer([*(value for _, value in before), result], taken)
    lines = writer.blocks[0].lines
    for target, value in before:
        text = writer.text(value)
        lines.append(f"{target} = {text}" if target else text)
    text = writer.text(result)
    if result.hint == "tuple":
        return [*lines, f"return {text}"]
    if lines and lines[-1].startswith(f"{text} = "):
        text = lines.pop().removeprefix(f"{text} = ")
    if is_scalar:
        return [*lines, f"return _scalar({text})"]
    name = writer.fresh("result")  # annotated, as NumPy's own types lose track in a long expression
    return [*lines, f"{name}: Array = {text}", f"return {name}"]
