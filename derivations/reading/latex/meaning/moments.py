"""Means, covariances, and the parameters of a Gaussian."""

from dataclasses import replace

from derivations.errors import ShapeError
from derivations.reading.latex import usage as u
from derivations.reading.latex.drafts import ONE, Axis, Draft
from derivations.reading.latex.meaning.reader import Reader
from derivations.reading.latex.scopes import Scope
from derivations.reading.latex.syntax import Node, Unreadable
from derivations.terms import nodes as e


def _has_randomness(value: Draft) -> bool:
    return any("random" in traits for _, _, traits in (symbol.parts for symbol in value.symbols))


def moment(reader: Reader, node: Node, scope: Scope) -> Draft:
    """E[x], var(x) or cov(x, y), which may be conditional on what is not random."""
    drafting, arguments = reader.drafting, node.before_bar
    most = 2 if node.name.letter == "cov" else 1
    if set(node.text) - set(",|") or len(arguments) > most:
        raise Unreadable("this kind of moment is not read", node.at)
    if node.name.marks:
        if len(reader.symbols.step.averaged) > 1:
            why = Unreadable("moments under different distributions are not read", node.at)
            return reader.unknowns.opaque(node, scope, why)
        reader.notes.doubts.append("nothing is known of the distribution in the subscript")
    given = [reader.read(child, scope) for child in node.children[len(arguments) :]]
    if any(map(_has_randomness, given)):
        raise Unreadable("a moment that is conditional on something random is not read", node.at)
    loose = reader.unbound_indices(arguments[0], scope)
    if len(loose) == 1 and "derivative" in arguments[0].kinds:  # E[∇fᵢ]
        reader.notes.conventions.append("a sampled gradient's index is drawn uniformly")
        slot, inner = scope.binding(min(loose), Axis(wide=True))
        return drafting.mean(slot, reader.read(arguments[0], inner))
    first, *others = (reader.read(argument, scope) for argument in arguments)
    _refuse_unclear_randomness(reader, node, first, scope)
    if u.MOMENTS[node.name.letter] == "mean":
        return drafting.make(e.Expectation, first, like=first)
    second = others[0] if others else first
    if not (drafting.merge(first.columns, ONE) and drafting.merge(second.columns, ONE)):
        raise ShapeError(f"a covariance is of columns or scalars, not of {drafting.describe(first)}")
    return Draft(e.Covariance, (first, second), first.rows, second.rows)


def _refuse_unclear_randomness(reader: Reader, node: Node, value: Draft, scope: Scope) -> None:
    argument = node.children[0]
    letters = {name.letter for name in argument.names}
    if scope.in_derivative and letters <= reader.names.moving:
        raise Unreadable("a moment as a function of its own argument is not read", node.at)
    if _has_randomness(value):
        return
    letters -= u.SCALARS
    if value.symbols and letters and letters.isdisjoint(u.PARAMETERS):
        raise Unreadable("it is not clear what is random here", node.at)
    if argument.kind == "name":
        raise Unreadable(f"{argument.name} has a definition in which nothing is random", node.at)


def law(reader: Reader, node: Node, scope: Scope) -> Draft:
    """The mean beside the covariance. Of a matrix normal, the parameters are a name's arguments."""
    drafting, (mean, *others, variance) = reader.drafting, reader.parts(node, scope)
    if others:
        *alike, rows = others
        for value in alike:
            drafting.alike(mean, value, "{} cannot have a mean of {}")
        drafting.alike(drafting.identity(mean.rows), rows, "{} is needed where {} stands")
        drafting.alike(drafting.identity(mean.columns), variance, "{} is needed where {} stands")
        return drafting.make(e.Named, "law", mean, (*others, variance), like=mean)
    if variance.is_scalar and mean.is_vector:
        reader.notes.doubts.append("a scalar variance is taken for each entry")
        variance = drafting.times(variance, drafting.identity(mean.rows))
    if not (drafting.merge(mean.columns, ONE) and drafting.merge(variance.columns, mean.rows)):
        raise ShapeError(f"a covariance of {drafting.describe(variance)} does not fit its mean")
    return replace(drafting.blocks(2, [mean, variance]), kind=e.Block)
