"""The Hessian, and what its sign shows about a stationary point.

No more is claimed than the kernel proves.
"""

from derivations.algebra.curvature import curvature_along
from derivations.algebra.deciding import judge
from derivations.algebra.jacobians import directional, hessian
from derivations.algebra.proving.tangents import RELATIONS
from derivations.algebra.scalars import factored, from_sympy
from derivations.algebra.sums import products_as_norms
from derivations.algebra.words import Term, build, inner, terms_of, tidy
from derivations.deriving.script import Script
from derivations.deriving.stages.goal import Goal
from derivations.deriving.stages.optimality import (
    EXTREMA,
    SHAPES,
    by_convexity,
    by_curvature,
    by_logarithm,
    by_monotony,
    by_search,
    step_names,
    undecided,
)
from derivations.deriving.stages.stationary import Stationary, estimate, kinks
from derivations.errors import DerivationError
from derivations.kernel.domain import conditions
from derivations.kernel.signs import NOT_NEGATIVE, POSITIVE, Signs, entry_signs, form_signs
from derivations.steps import Extremum
from derivations.terms import nodes as e
from derivations.terms.affine import is_affine
from derivations.terms.propositions import against_zero
from derivations.terms.traversal import contains, substitute


def _why(signs: Signs) -> str:
    if 0 in signs:
        return "no term is negative" if 1 in signs else "no term is positive"
    return "positive, by the signs of its parts" if 1 in signs else "negative, by the signs of its parts"


def second_derivative(
    script: Script, objective: e.Named, variable: e.Symbol, gradient: e.Expr
) -> e.Expr | None:
    """Write the Hessian, if the variable is a scalar or a column."""
    if variable.shape[1] != 1:
        return None
    matrix = hessian(gradient, variable)
    left: e.Expr = e.Derivative(e.Derivative(objective, variable), variable)
    if isinstance(matrix, e.Stack):
        script.equal(
            e.Entry(left, None, matrix.index), tidy(matrix.body.T), "differentiate again, column by column"
        )
    else:
        has_kinks = kinks(gradient + matrix * variable, variable)
        reason = "differentiate again, away from the kinks" if has_kinks else "differentiate again"
        script.equal(left, matrix, reason)
    return matrix


def _terms(expr: e.Expr) -> list[e.Expr]:
    """The terms of a sum, and of any sum that is only scaled, so that the sign of each can be seen."""
    found = []
    for coefficient, word in terms_of(expr):
        if len(word) == 1 and isinstance(word[0], e.Add):
            found += [from_sympy(coefficient) * term for term in _terms(word[0])]
        else:
            found.append(build([Term(coefficient, word)], expr.shape))
    return found or [expr]


def _direction(script: Script, variable: e.Symbol) -> e.Symbol | None:
    traits: list[e.Trait] = ["nonzero", "symmetric"] if variable.is_symmetric else ["nonzero"]
    if variable.is_scalar:
        return None
    return script.symbol(step_names(variable), *variable.shape, traits=traits)


def _along(
    script: Script,
    objective: e.Named,
    variable: e.Symbol,
    gradient: e.Expr,
    matrix: e.Expr | None,
    direction: e.Symbol | None,
    has_sign: bool,
) -> tuple[e.Expr, e.Expr | None]:
    """The curvature along the direction: as it is first written, and worked out if that is needed."""
    if direction is None:
        assert matrix is not None
        return matrix, matrix
    first = e.Derivative(objective, variable)
    # A nameless definition is written as the derivative, and means the formula just proved equal to it.
    if matrix is None:
        meant = inner(direction, e.Derivative(inner(direction, gradient), variable))
        time = script.symbol("t s h")
        moved = e.Named(objective.name, e.number(0), (variable + time * direction,))
        written: e.Expr = e.Named(
            "", meant, (e.At(e.Derivative(e.Derivative(moved, time), time), time, e.number(0)),)
        )
    else:
        written = direction.T * e.Named("", matrix, (e.Derivative(first, variable),)) * direction
    if matrix is None and has_sign:
        return written, None
    if matrix is None or isinstance(matrix, e.Stack):
        changes = _terms(directional(gradient, variable, direction))
    else:
        changes = [term * direction for term in _terms(matrix)]
    return written, tidy(e.Add(tuple(inner(direction, change) for change in changes)))


def any_direction(script: Script, direction: e.Symbol) -> None:
    script.say("{0}", script.ranging("Take any {0} with {1}.", [direction], against_zero(direction, "≠")))


def classify(
    script: Script,
    objective: e.Named,
    variable: e.Symbol,
    gradient: e.Expr,
    matrix: e.Expr | None,
    found: Stationary,
) -> Extremum:
    """Write whether a stationary point is a minimum or a maximum. `matrix` is the Hessian, if it has one."""
    if kinks(gradient, variable):
        return _by_composition(script, objective, variable) or undecided(script)
    direction = _direction(script, variable)
    by_terms = curvature_along(objective.body, {variable: direction or e.number(1)})
    has_sign = entry_signs(by_terms) in RELATIONS
    written, worked = _along(script, objective, variable, gradient, matrix, direction, has_sign)
    reason = "differentiate along the direction" if matrix is None else "substitute the Hessian"
    if has_sign and (worked is None or entry_signs(products_as_norms(worked)) not in RELATIONS):
        worked, reason = by_terms, "differentiate each term along the direction"
    assert worked is not None
    squares = products_as_norms(worked)
    signs = entry_signs(squares)
    if signs not in RELATIONS:
        return _classify_unsigned(script, objective, variable, found, worked, written, direction)
    if direction is not None:
        any_direction(script, direction)
        script.chain(written)
        script.then(worked, reason, minor=worked != squares)
        script.then(squares, "an inner product is a squared norm")
    elif entry_signs(written) != signs:
        script.then(squares, "an inner product is a squared norm")
    script.bound(RELATIONS[signs], _why(signs))
    return _conclude_from_sign(script, objective, variable, gradient, found, squares, direction)


def _conclude_from_sign(
    script: Script,
    objective: e.Named,
    variable: e.Symbol,
    gradient: e.Expr,
    found: Stationary,
    squares: e.Expr,
    direction: e.Symbol | None,
) -> Extremum:
    """The curvature `squares` has one sign: prove the optimum global, or else argue that it is local."""
    signs = entry_signs(squares)
    sense = 1 if 1 in signs else -1
    shape, name = script.prose(SHAPES[sense]), script.words(EXTREMA[sense])
    if len(objective.arguments) > 1:
        shape = script.prose("{0} in {1}", shape, variable)
    is_bounded = any(contains(need.expr, variable) for need in conditions(objective, gradient))
    undo = script.checkpoint()
    if not found.solution:
        script.say("Let {0} be a stationary point.", estimate(script, variable, variable))
    if direction is None and not variable.traits:
        direction = script.symbol("t h v", traits=["nonzero"])
        any_direction(script, direction)
        squares = squares * direction**2
    is_free = direction and not is_bounded and variable.traits <= {"symmetric"}
    if direction and is_free and by_curvature(script, objective, variable, direction, squares):
        if found.solution and (0 not in signs or found.system):
            sentence = "So {0} is {1}, and its only stationary point {2} is the global {3}."
            script.say(sentence, objective, shape, found.solution, name)
        else:
            script.say("So {0} is {1}, and any stationary point is a global {2}.", objective, shape, name)
        return EXTREMA[sense]
    undo()
    if not by_convexity(script, Goal(objective, (variable,)), (), sense, is_shown=True):
        # Past a pole the domain is in pieces, each with a lowest point of its own.
        sentence = "So {0} is {1} near each point of its domain, and a stationary point is a local {2}."
        script.argue(sentence, objective, shape, name)
    return EXTREMA[sense]


def _classify_unsigned(
    script: Script,
    objective: e.Named,
    variable: e.Symbol,
    found: Stationary,
    worked: e.Expr,
    written: e.Expr,
    direction: e.Symbol | None,
) -> Extremum:
    """The curvature shows no sign: try other kinds of convexity, and then look at the solution alone."""
    for method in _by_composition, by_logarithm, by_monotony:
        if shown := method(script, objective, variable):
            return shown
    if not found.solution or not contains(worked, variable):
        return undecided(script)
    undo = script.checkpoint()
    local = _classify_by_factor(script, objective, variable, found)
    local = local or _classify_at(script, variable, worked, found.solution, written, direction)
    if local != "undecided":  # a proof that it is global takes the place of that argument
        redo = script.checkpoint()
        undo()
        if not by_search(script, objective, variable, found.solution, 1 if local == "minimum" else -1):
            redo()
    return local


def _classify_by_factor(
    script: Script, objective: e.Named, variable: e.Symbol, found: Stationary
) -> Extremum | None:
    """Argue in words for a monotone function of a sum of squares, such as its root or logarithm."""
    if not (found.factor and found.system and found.solution and contains(found.factor, variable)):
        return None
    signs = entry_signs(found.factor)
    if len(signs) > 1 or not all(form_signs(x) <= NOT_NEGATIVE for x in found.system.pairs[0]):
        return None
    script.argue(
        "The gradient is {0} times that of a convex quadratic whose lowest point is {1}. That factor is"
        " positive, so {2} rises in every direction from {1}, which is a local minimum."
        if signs == POSITIVE
        else "The gradient is {0} times that of a convex quadratic whose lowest point is {1}. That factor is"
        " negative, so {2} falls in every direction from {1}, which is a local maximum.",
        found.factor,
        found.solution,
        objective,
    )
    return "minimum" if signs == POSITIVE else "maximum"


def _classify_at(
    script: Script,
    variable: e.Symbol,
    worked: e.Expr,
    solution: e.Named,
    written: e.Expr,
    direction: e.Symbol | None,
) -> Extremum:
    """The second-derivative test: the sign of the curvature at the solution."""
    try:
        substituted = substitute(worked, {variable: solution.body})
        there = products_as_norms(tidy(substituted))
    except DerivationError:
        return undecided(script)
    if variable.is_scalar and len(entry_signs(there)) > 1:
        there = factored(substituted)
    signs = entry_signs(there)
    if signs not in RELATIONS or 0 in signs or not judge(substituted, there).holds:
        return undecided(script)
    if direction:
        any_direction(script, direction)
        script.equal(written, worked, "differentiate along the direction")
    script.say("At {0}:", solution)
    script.equal(substitute(worked, {variable: solution}), there, "substitute the solution")
    script.bound(RELATIONS[signs], _why(signs))
    extremum: Extremum = "minimum" if 1 in signs else "maximum"
    script.argue("So {0} is a local {1}.", solution, script.words(extremum))
    return extremum


def _by_composition(script: Script, objective: e.Named, variable: e.Symbol) -> Extremum | None:
    for sense, extremum in EXTREMA.items():
        goal = Goal(objective, (variable,))
        if not is_affine(objective.body, variable) and by_convexity(script, goal, (), sense):
            return extremum
    return None
