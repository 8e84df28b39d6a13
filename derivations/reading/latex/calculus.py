"""The meaning of derivatives, and of Gaussian densities."""

from dataclasses import replace
from fractions import Fraction

from derivations.errors import ShapeError
from derivations.reading.latex import usage as u
from derivations.reading.latex.definitions import stem
from derivations.reading.latex.drafts import ONE, Draft, Drafting
from derivations.reading.latex.names import Names
from derivations.reading.latex.scopes import Scope
from derivations.reading.latex.symbols import Reference
from derivations.reading.latex.syntax import Node, Unreadable
from derivations.terms import nodes as e


def likely_variables(trees: list[Node]) -> list[Node]:
    """The names that look like parameters, the likeliest first."""
    found = dict.fromkeys(
        node.name._replace(marks=tuple(mark for mark in node.name.marks if mark.isdecimal()), bold=False)
        for tree in trees
        for node in tree.mentions
        if node.kind == "name"
    )
    for letters in (u.LINEAR_PARAMETERS, ("mu", "x", "z")):
        if names := [name for letter in letters for name in found if name.letter == letter]:
            return [Node("name", name=name) for name in names]
    return []


def _implied_variable(names: Names, body: Node) -> Node:
    call = body.core
    definition = names.context.meaning_of(call) if call.kind in ("name", "call") else None
    options = list(definition.head.children[:1]) if definition else []
    options = options or [one for one in call.children[:1] if call.kind == "call" and one.kind == "name"]
    options = options or likely_variables(names.context.closure([body]))
    if not options:
        raise Unreadable("it is not clear what the derivative is taken by", body.at)
    return options[0]


def _by(names: Names, body: Draft, written: Node, scope: Scope, is_second: bool) -> Draft:
    drafting, written = names.drafting, written.core
    if written.kind == "transpose":
        inner = _by(names, body, written.children[0], scope, is_second)
        return inner if is_second and not body.is_scalar else drafting.transpose(inner)  # a Hessian
    if written.kind == "power" and written.children[1].text == "2":  # d/dσ² is d/dσ over 2σ
        root = written.children[0].core
        if _dependent(names, body, written):
            raise Unreadable("it is not clear how this depends on the square", written.at)
        twice = drafting.times(drafting.number(2), _variable(names, body, root, scope))
        return drafting.divide(_by(names, body, root, scope, is_second), twice)
    variable = _variable(names, body, written, scope)
    if variable.kind is e.Transpose:
        return drafting.transpose(_shaped(names, body, variable.parts[0], is_second))
    slope = _shaped(names, body, variable, is_second)
    dependent = _dependent(names, body, written)
    if dependent and (is_second or variable.kind is not e.Symbol or not variable.is_scalar):
        raise Unreadable(f"it is not clear how {dependent[0].parts[0]} depends on {written.name}", written.at)
    return drafting.add([slope, *(_through(names, body, one, variable) for one in dependent)])


def _dependent(names: Names, body: Draft, written: Node) -> list[Draft]:
    """The symbols that the scope differentiates on their own, as y in dy/dx."""
    return [
        draft
        for (name, _), draft in names.symbols.known.items()
        if draft in body.symbols
        and (name, written) in names.context.scope.dependent
        and name.letter != written.name.letter
    ]


def _through(names: Names, body: Draft, symbol: Draft, variable: Draft) -> Draft:
    """The chain rule's term for a symbol that is an arbitrary function of the variable."""
    drafting, (name, shape, traits) = names.drafting, symbol.parts
    names.notes.doubts.append(f"it is not clear how {name} depends on {variable.parts[0]}")
    kept = frozenset(["symmetric"] if traits & {"symmetric", "spd"} else [])
    slope = Draft(e.Symbol, (f"∂{name}/∂{variable.parts[0]}", shape, kept), *shape)
    step = Draft(e.Symbol, ("∂", (ONE, ONE)))
    moved = drafting.make(e.At, body, symbol, drafting.add([symbol, drafting.times(step, slope)]), like=body)
    along = drafting.make(e.Derivative, moved, step, like=body)
    return drafting.make(e.At, along, step, drafting.number(0), like=body)


def _variable(names: Names, body: Draft, written: Node, scope: Scope) -> Draft:
    reference = names.resolved(written, scope) if written.kind == "name" else None
    if not isinstance(reference, Reference):
        raise Unreadable("a derivative by something other than a symbol is not read", written.at)
    variable = names.symbols.indexed(reference)
    inner = variable.parts[0] if variable.kind is e.Transpose else variable
    symbol = inner.parts[0] if inner.kind is e.Entry else inner
    if symbol.kind is not e.Symbol:
        raise Unreadable(f"a derivative by {written.name} is not read", written.at)
    present = [(name, draft) for (name, _), draft in names.symbols.known.items() if draft in body.symbols]
    if symbol in body.symbols or _dependent(names, body, written):
        return variable
    kin = [(name, draft) for name, draft in present if name.letter == written.name.letter]
    for name, draft in kin:  # ∂J(θ̂)/∂θ is the derivative at θ̂
        if stem(Node("name", name=name)) == stem(written) and name.accent != "bar":
            if variable is symbol and name != reference.name._replace(bold=False):
                return draft
            if variable.kind is e.Entry and not draft.is_scalar:
                return names.drafting.entry(draft, *variable.parts[1:])
    constants = u.DATA | u.SCALARS | set("AabcC")
    if kin or any(
        name.accent or not (name.letter in constants or names.context.shape(name)) for name, _ in present
    ):
        raise Unreadable(f"it is not clear how this depends on {written.name}", written.at)
    names.notes.doubts.append(f"nothing here depends on {written.name}")
    return variable


def _shaped(names: Names, body: Draft, variable: Draft, is_second: bool) -> Draft:
    """Authors lay gradients and Jacobians out in both ways, and the shapes round about tell which."""
    drafting = names.drafting
    if variable.is_scalar:
        return drafting.make(e.Derivative, body, variable, like=body)
    if body.is_scalar:
        gradient = drafting.make(e.Derivative, body, variable, like=variable)
        may_be_row = variable.is_vector and not is_second and not names.context.prose.keeps_gradients_unturned
        is_row = may_be_row and names.choose("a gradient is a row", [False, True])
        return drafting.transpose(gradient) if is_row else gradient
    body = drafting.transpose(body) if body.rows.is_one else body
    if not (drafting.merge(body.columns, ONE) and drafting.merge(variable.columns, ONE)):
        names.notes.doubts.append("a derivative of a matrix, or of a vector by a matrix, is not read")
        raise ShapeError(
            f"the derivative of {drafting.describe(body)} by {drafting.describe(variable)} is no matrix"
        )
    jacobian = Draft(e.Derivative, (body, variable), body.rows, variable.rows)
    has_rows = is_second or names.context.prose.mentions(r"Jacobian[^.]{0,60}\brows?\b", names.context.at)
    if has_rows:
        return jacobian
    names.notes.doubts.append("nothing says which way round a Jacobian is")
    return drafting.transpose(jacobian) if names.choose("a Jacobian is turned", [False, True]) else jacobian


def derivative(names: Names, node: Node, scope: Scope) -> Draft:
    body, *variables = node.children
    inner = replace(scope, in_derivative=True)
    variables = variables or [_implied_variable(names, body)]
    call, point = body.core, None
    definition = names.context.meaning_of(call) if call.kind == "call" else None
    if definition and len(call.children) == len(definition.head.children) == 1:
        # ∇J(θ + δ), f′(0) and g′(θᵀx) differentiate first.
        (parameter,), (argument,) = definition.head.children, call.children
        is_own = all(one == parameter for one in variables) and parameter.kind == "name"
        is_moved = argument != parameter and (not node.children[1:] or parameter.name not in argument.names)
        if is_own and is_moved and not (node.children[1:] and argument.kind == "name"):
            body, point = call.over(parameter), names.meaning(argument, scope)
    variables *= int(node.text or 1)
    if (len(variables) > 1 and node.text == "1") or len(variables) > 2:
        raise Unreadable("a gradient by several variables at once is not read", node.at)
    names.moving |= {stem(one) for variable in variables for one in variable.mentions}
    value = names.meaning(body, inner)
    for variable in variables:
        value = _by(names, value, variable, inner, len(variables) > 1)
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


def divergence(drafting: Drafting, mean: Draft, variance: Draft, other_mean: Draft, other: Draft) -> Draft:
    """Kullback and Leibler's, of one Gaussian from another."""
    gap, precision = (
        drafting.add([mean, drafting.make(e.Neg, other_mean, like=other_mean)]),
        drafting.inverse(other),
    )
    ratio = drafting.times(precision, variance)
    count = drafting.number(1) if gap.is_scalar else Draft(e.Size, (gap.rows,))
    logs = [drafting.make(e.Apply, "log", drafting.make(e.Det, each)) for each in (other, variance)]
    form = drafting.scalar(drafting.times(drafting.transpose(gap), precision, gap), "a quadratic form")
    gained = [form, drafting.make(e.Trace, drafting.square(ratio, "a trace")), logs[0]]
    total = drafting.add([*gained, *(drafting.make(e.Neg, lost) for lost in (logs[1], count))])
    return drafting.divide(total, drafting.number(2))


def matrix_normal_density(
    drafting: Drafting, value: Draft, mean: Draft, rows: Draft, columns: Draft
) -> Draft:
    """With a covariance between the rows, and one between the columns."""
    gap = drafting.add([value, drafting.make(e.Neg, mean, like=mean)])
    form = drafting.times(drafting.inverse(columns), drafting.transpose(gap), drafting.inverse(rows), gap)
    exponent = drafting.times(drafting.make(e.Number, Fraction(-1, 2)), drafting.make(e.Trace, form))
    n, p = Draft(e.Size, (gap.rows,)), Draft(e.Size, (gap.columns,))
    powers = (
        (drafting.times(drafting.number(2), Draft(e.Pi, ())), drafting.times(n, p)),
        (drafting.make(e.Det, columns), n),
        (drafting.make(e.Det, rows), p),
    )
    volume = drafting.times(*(drafting.make(e.Pow, *pair) for pair in powers))
    return drafting.divide(drafting.make(e.Apply, "exp", exponent), drafting.make(e.Apply, "sqrt", volume))
