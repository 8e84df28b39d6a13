"""Integrals as weighted sums over any number of points.

What holds of all such sums holds of integrals: linearity, the order of integration, and that ranges add up.
"""

from collections.abc import Iterator
from dataclasses import replace

from derivations.reading.latex import usage as u
from derivations.reading.latex.drafts import Draft, Slot
from derivations.reading.latex.names import Names
from derivations.reading.latex.scopes import RUNNING, Scope
from derivations.reading.latex.symbols import Reference
from derivations.reading.latex.syntax import Node, Unreadable, product
from derivations.terms import nodes as e

_NOT_WORKED_OUT = "this integral is not worked out"


def _limits(node: Node) -> tuple[str, str]:
    """An infinite one is empty."""
    lower, _, upper = node.text.partition(":")
    return lower.removesuffix(r"-\infty"), "" if upper in (r"\infty", r"+\infty") else upper


def _factors(node: Node) -> Iterator[Node]:
    if node.core.kind == "product":
        yield from (factor for child in node.core.children for factor in _factors(child))
    elif node.kind != "dot":
        yield node


def _moves_with(names: Names, part: Node, variable: Node) -> bool:
    return any(variable.name in tree.names for tree in names.context.closure([part]))


def integral(names: Names, node: Node, scope: Scope) -> Draft:
    body, variable, *others = node.children
    if others:
        return _summed(names, node, node.over(body, *others), variable, scope)
    definition = names.context.meaning_of(body.core) if body.core.kind == "call" else None
    definition = definition if definition and definition.head == body.core else None
    for form in body, *(definition.forms if definition else ()):
        moving = [factor for factor in _factors(form) if _moves_with(names, factor, variable)]
        if len(moving) == 1 and u.is_density_of(moving[0].core, variable):
            # Inside another integral, the other side may still have the density among other factors.
            is_inner = bool(scope.arguments)
            if is_inner and names.choose(("grouping", "an inner density"), [True, False]):
                break
            if definition and form is not body:
                names.notes.definitions.append(definition)
            rest = [factor for factor in _factors(form) if factor is not moving[0]]
            constant = names.meaning(product(*rest), scope) if rest else names.drafting.number(1)
            if not any(_limits(node)):
                return constant
            part, whole = (
                _summed(names, each, moving[0], variable, scope) for each in (node, replace(node, text=":"))
            )
            return names.drafting.times(constant, names.drafting.divide(part, whole))
    return _summed(names, node, body, variable, scope)


def _summed(names: Names, node: Node, body: Node, variable: Node, scope: Scope) -> Draft:
    hidden = (x for x in body.mentions if variable.name not in x.names and _moves_with(names, x, variable))
    is_inside = bool(scope.arguments or scope.slots or len(node.children) > 2)
    if variable.kind != "name" or scope.in_derivative or any(hidden) or (is_inside and any(_limits(node))):
        raise Unreadable(_NOT_WORKED_OUT, node.at)
    name, drafting = variable.name, names.drafting
    names.notes.doubts.append(_NOT_WORKED_OUT)
    slot, inner = scope.binding(RUNNING + str(name), drafting.axis(f"points of {name}"))
    running = Reference(name._replace(marks=(*name.marks, RUNNING)), (slot,))
    value = names.meaning(body, replace(inner, arguments={**scope.arguments, name.spelling: running}))
    lower, _, upper = node.text.partition(":")
    is_symmetric = lower == "-" + upper.removeprefix("+") and not body.kinds & {"call", "apply"}
    if is_symmetric and names.choose(("grouping", "the odd part is left out"), [False, True]):
        mirrored = drafting.make(e.Neg, names.running(running))
        other = names.meaning(body, replace(inner, arguments={**scope.arguments, name.spelling: mirrored}))
        value = drafting.divide(drafting.add([value, other]), drafting.number(2))
    weighted = drafting.times(_weight(names, slot, str(name), *_limits(node)), value)
    return drafting.make(e.Sum, slot, weighted, like=value)


def _weight(names: Names, slot: Slot, variable: str, lower: str, upper: str) -> Draft:
    drafting = names.drafting

    def at_each_point(name: str, traits: frozenset[str] = frozenset()) -> Draft:
        shape = slot.axis, drafting.axis("1")
        return drafting.entry(Draft(e.Symbol, (name + RUNNING, shape, traits), *shape), slot)

    inside = [at_each_point(f"[{variable} < {upper}]") if upper else drafting.number(1)]
    if lower:
        inside.append(drafting.make(e.Neg, at_each_point(f"[{variable} < {lower}]")))
    return drafting.times(at_each_point(f"d{variable}", frozenset(["positive"])), drafting.add(inside))
