"""The givens that only give a name its meaning, as H = X(XᵀX)⁻¹Xᵀ does."""

from collections.abc import Callable, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from derivations.terms import nodes as e
from derivations.terms.propositions import Gaussian, Proposition, Statement
from derivations.terms.traversal import free_indices, random_symbols, symbols


class Definition(NamedTuple):
    name: e.Symbol
    body: e.Expr
    given: Statement


def definitions(
    givens: Sequence[Proposition], is_wanted: Callable[[Definition], bool] = lambda _: True
) -> list[Definition]:
    """At most one for each name and each given, in an order in which none uses a later one."""
    gaussians = {given.value: given for given in givens if isinstance(given, Gaussian)}
    uses = {value: symbols(given.mean, given.covariance) for value, given in gaussians.items()}
    equations = [given for given in givens if isinstance(given, Statement) and given.relation == "="]
    found: dict[e.Expr, Definition] = {}
    for side in 0, 1:
        for given in equations:
            name, body = given.expressions[side], given.expressions[1 - side]
            if not isinstance(name, e.Symbol) or name in uses or free_indices(body):
                continue
            definition = Definition(name, body, given)
            is_taken = any(other.given == given for other in found.values())
            if is_taken or (random_symbols(body) and not random_symbols(name)) or not is_wanted(definition):
                continue
            try:
                TopologicalSorter[e.Expr]({**uses, name: symbols(body)}).prepare()
            except CycleError:
                continue
            uses[name], found[name] = symbols(body), definition
    order = TopologicalSorter[e.Expr]({name: uses[name] for name in found}).static_order()
    return [found[name] for name in order if name in found]
