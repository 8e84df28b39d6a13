"""The meaning of derivatives, in either layout, and of the Gaussian density."""

from dataclasses import replace
from fractions import Fraction

from derivations.errors import ShapeError
from derivations.reading.latex.context import PARAMETERS
from derivations.reading.latex.drafts import ONE, Draft, Drafting
from derivations.reading.latex.names import Names, Scope
from derivations.reading.latex.syntax import Node, Unreadable
from derivations.terms import nodes as e

_DATA = frozenset(["Phi", "t", "y", "Y", "X", "x", "A", "a", "b", "c", "C", "sigma", "n", "N", "m", "lambda"])


def likely_variables(trees: list[Node]) -> list[Node]:
    """The names that look like parameters, the likeliest first."""
    found = dict.fromkeys(
        node.name._replace(marks=tuple(mark for mark in node.name.marks if mark.isdecimal()))
        for tree in trees
        for node in tree.mentions
        if node.kind == "name"
    )
    for letters in (PARAMETERS[:8], ("mu", "x", "z")):
        if names := [name for letter in letters for name in found if name.letter == letter]:
            return [Node("name", name=name) for name in names]
    return []


def _implied_variable(names: Names, body: Node) -> Node:
    call = body.core
    options = list(call.children[:1]) if call.kind == "call" and call.children[0].kind == "name" else []
    if not options and call.kind in ("name", "call"):
        options = [head for old in names.versions(call, Scope())[:1] for head in old.head.children[:1]]
    options = options or likely_variables(names.knowledge.closure([body]))[:2]
    if not options:
        raise Unreadable("it is not clear what the derivative is taken by", body.at)
    return names.choose("the variable", options)


def _symbol_of(variable: Draft) -> Draft:
    return variable.parts[0] if variable.kind is e.Entry else variable


def _by(names: Names, body: Draft, written: Node, scope: Scope, is_second: bool, is_fixed: bool) -> Draft:
    drafting, written = names.drafting, written.core
    if written.kind == "transpose":
        if is_second and not body.is_scalar:  # the Hessian, however its transposes are placed
            return _by(names, body, written.children[0], scope, is_second, is_fixed)
        return drafting.transpose(_by(names, body, written.children[0], scope, is_second, is_fixed))
    if written.kind == "power" and written.children[1].text == "2":  # d/dσ² is d/dσ over 2σ
        root = written.children[0].core
        twice = drafting.times(drafting.number(2), _variable(names, body, root, scope))
        return drafting.divide(_by(names, body, root, scope, is_second, is_fixed), twice)
    variable = _variable(names, body, written, scope)
    if variable.kind is e.Transpose:
        return drafting.transpose(_shaped(names, body, variable.parts[0], is_second, is_fixed))
    return _shaped(names, body, variable, is_second, is_fixed)


def _variable(names: Names, body: Draft, written: Node, scope: Scope) -> Draft:
    if written.kind != "name":
        raise Unreadable("a derivative by something other than a symbol is not read", written.at)
    reference = names.resolved(written, scope)
    variable = reference if isinstance(reference, Draft) else names.symbols.indexed(reference)
    symbol = _symbol_of(variable.parts[0] if variable.kind is e.Transpose else variable)
    if symbol.kind is not e.Symbol:
        raise Unreadable(f"a derivative by {written.name} is not read", written.at)
    present = set(body.symbols())
    if symbol in present:
        return variable
    # ∂J(θ̂)/∂θ is the derivative at θ̂.
    known = [(name, draft) for (name, _), draft in names.symbols.known.items() if draft in present]
    numbered = [mark for mark in written.name.marks if mark.isdecimal()]
    kin = [(name, draft) for name, draft in known if name.letter == written.name.letter]
    for name, draft in kin:
        if [mark for mark in name.marks if mark.isdecimal()] == numbered and name.accent != "bar":
            if variable is symbol and (
                name.accent != written.name.accent or name.marks != written.name.marks
            ):
                return draft
            if variable.kind is e.Entry and not draft.is_scalar:
                return names.drafting.entry(draft, *variable.parts[1:])
    if kin or len(known) < len(present) or any(name.letter not in _DATA or name.accent for name, _ in known):
        raise Unreadable(f"it is not clear how this depends on {written.name}", written.at)
    names.doubts.append(f"nothing here depends on {written.name}")
    return variable


def _shaped(names: Names, body: Draft, variable: Draft, is_second: bool, is_fixed: bool) -> Draft:
    drafting = names.drafting
    if variable.is_scalar:
        return drafting.make(e.Derivative, body, variable, like=body)
    if not body.rows.root.wide and not body.columns.root.wide:
        drafting.scalar(body, "this")
    if body.is_scalar:
        gradient = drafting.make(e.Derivative, body, variable, like=variable)
        is_row = variable.is_vector and not is_fixed and names.choose("a gradient is a row", [False, True])
        return drafting.transpose(gradient) if is_row else gradient
    body = drafting.transpose(body) if body.rows.is_one else body
    if not (drafting.merge(body.columns, ONE) and drafting.merge(variable.columns, ONE)):
        names.doubts.append("a derivative of a matrix, or of a vector by a matrix, is not read")
        raise ShapeError(
            f"the derivative of {drafting.describe(body)} by {drafting.describe(variable)} is no matrix"
        )
    jacobian = Draft(e.Derivative, (body, variable), body.rows, variable.rows)
    is_open = not (is_second or names.context.declarations.jacobian_rows)
    is_turned = is_open and names.choose("a Jacobian has a column for each entry", [False, True])
    return drafting.transpose(jacobian) if is_turned else jacobian


def derivative(names: Names, node: Node, scope: Scope) -> Draft:
    body, *variables = node.children
    inner = replace(scope, in_derivative=True)
    call, point = body.core, None
    if call.kind == "call" and call.children[0].kind != "name" and len(call.children) == 1:
        # ∇J(θ + δ) and g′(θᵀx) differentiate first.
        heads = [old.head for old in names.versions(call, scope) if len(old.head.children) == 1]
        if heads and all(
            v == heads[0].children[0] and v.name not in call.children[0].names for v in variables
        ):
            body, point = heads[0], names.meaning(call.children[0], scope)
    variables = (variables or [_implied_variable(names, body)]) * int(node.text or 1)
    if (len(variables) > 1 and node.text == "1") or len(variables) > 2:
        raise Unreadable("a gradient by several variables at once is not read", node.at)
    value = names.meaning(body, inner)
    for variable in variables:
        # ∇ by a declared column is a column. Elsewhere authors differ.
        is_fixed = bool(node.text and names.symbols.usage.declared(variable.name))
        value = _by(names, value, variable, inner, len(variables) > 1, is_fixed or len(variables) > 1)
    if point:
        symbol = names.meaning(variables[0], replace(inner, arguments={}))
        if symbol.kind is not e.Symbol:
            raise Unreadable("it is not clear what the derivative is taken by", node.at)
        names.drafting.alike(symbol, point, "a function of {} is given {}")
        return names.drafting.make(e.At, value, symbol, point, like=value)
    return value


def normal_density(drafting: Drafting, value: Draft, mean: Draft, variance: Draft) -> Draft:
    """det(2πΣ)^(−1/2) · exp(−½ (x − μ)ᵀ Σ⁻¹ (x − μ))."""
    gap = drafting.add([value, drafting.make(e.Neg, mean, like=mean)])
    if variance.is_scalar and not gap.is_scalar:
        variance = drafting.times(variance, drafting.identity(gap.rows))
    half = drafting.make(e.Number, Fraction(-1, 2))
    exponent = drafting.times(half, drafting.transpose(gap), drafting.inverse(variance), gap)
    volume = drafting.times(drafting.number(2), Draft(e.Pi, ()), variance)
    volume = volume if volume.is_scalar else drafting.make(e.Det, volume)
    density = drafting.make(e.Apply, "exp", drafting.scalar(exponent, "an exponent"))
    return drafting.divide(density, drafting.make(e.Apply, "sqrt", volume))
