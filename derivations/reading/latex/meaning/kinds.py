"""The rule that gives each kind of node its meaning. A kind with no rule is not read."""

from derivations.reading.latex import calculus, integrals
from derivations.reading.latex.drafts import Draft
from derivations.reading.latex.meaning import arithmetic, functions, matrices, moments, ranges
from derivations.reading.latex.meaning.reader import Reader, Rule
from derivations.reading.latex.scopes import Scope
from derivations.reading.latex.syntax import Kind, Node


def _inside(reader: Reader, node: Node, scope: Scope) -> Draft:
    return reader.read(node.children[0], scope)


def _chosen_grouping(reader: Reader, node: Node, scope: Scope) -> Draft:
    return reader.read(reader.choose(("grouping", len(node.children), node.at), node.children), scope)


RULES: dict[Kind, Rule] = {
    "name": lambda reader, node, scope: reader.names.name(node, scope),
    "brackets": _inside,
    "relation": _inside,  # the x of x ~ N(μ, Σ)
    "either": _chosen_grouping,
    "apply": lambda reader, node, scope: reader.read(reader.names.call_or_product(node), scope),
    "number": arithmetic.number,
    "term": arithmetic.term,
    "add": arithmetic.add,
    "product": arithmetic.multiply,
    "entrywise": arithmetic.entrywise,
    "fraction": arithmetic.fraction,
    "power": arithmetic.power,
    "ones": matrices.ones,
    "matrix": matrices.matrix,
    "entry": matrices.entry,
    "transpose": matrices.transpose,
    "pseudoinverse": matrices.pseudoinverse,
    "norm": matrices.norm,
    "bars": matrices.bars,
    "inner": matrices.inner_product,
    "function": functions.built_in,
    "call": functions.call,
    "cases": functions.cases,
    "at": functions.evaluated_at,
    "law": moments.law,
    "sum": ranges.indexed_sum,
    "prod": ranges.indexed_product,
    "stack": ranges.stack,
    "derivative": lambda reader, node, scope: calculus.derivative(reader.names, node, scope),
    "integral": lambda reader, node, scope: integrals.integral(reader.names, node, scope),
}
