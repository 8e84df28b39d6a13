"""Deriving an objective that a user gives."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from derivations.algebra.deciding import require_satisfiable
from derivations.algebra.definitions import definitions
from derivations.algebra.words import tidy
from derivations.deriving.abbreviations import abbreviate
from derivations.deriving.derivation import Derivation
from derivations.deriving.renaming import checked_renaming
from derivations.deriving.script import Script
from derivations.deriving.stages.goal import Goal
from derivations.deriving.stages.optimise import pursue
from derivations.deriving.stages.stationary import kinks
from derivations.deriving.stages.unknowns import through_functions
from derivations.effort import at_most, fewer_collections
from derivations.errors import DerivationError
from derivations.notation import Notation, checked_name
from derivations.reading.keywords import read_keywords
from derivations.reading.latex.posed import posed
from derivations.reading.plain.from_sympy import declared, plain_syntax
from derivations.reading.problems import Problem, Traits, read_objective, stated_traits
from derivations.reading.unknowns import without_arguments
from derivations.steps import Formulas
from derivations.terms import nodes as e
from derivations.terms.affine import varies
from derivations.terms.propositions import Proposition, Statement
from derivations.terms.traversal import contains, dimensions, rebuild, renamed, substitute, symbols
from derivations.writing.text.formulas import Typesetter

MOST_OPERATIONS = 600_000
_USUAL_VARIABLES = ("theta", "beta", "w")


def derive(
    objective: Any,
    wrt: Any = None,
    *,
    subject_to: Sequence[Any] = (),
    given: Sequence[Any] = (),
    maximize: bool = False,
    shapes: Mapping[Any, Sequence[Any]] | None = None,
    positive: Iterable[Any] = (),
    symmetric: Iterable[Any] = (),
    spd: Iterable[Any] = (),
    diagonal: Iterable[Any] = (),
    names: Mapping[str, str] | None = None,
    bold: bool = False,
    transpose: str = "top",
    detail: str = "full",
    language: str = "en",
) -> Derivation:
    """Derive the gradient, the Hessian and any closed form of an objective, step by checked step.

    `objective` is text in the plain syntax, LaTeX between `$` signs, or a SymPy expression. `wrt` names the
    variable, or a list of them; left out, it is `theta`, `beta` or `w`. `subject_to` lists equations and
    inequalities that constrain the variables, and `given` those that the data satisfy.
    `shapes` maps names to `()`, `("n",)` or `("n", "d")`,
    and those left out are inferred. The last five keywords set the notation.
    """
    notation = Notation(names or {}, bold, transpose, None, detail, language)
    sized, traits = read_keywords(shapes, positive=positive, symmetric=symmetric, spd=spd, diagonal=diagonal)
    if not isinstance(objective, str):
        if not hasattr(objective, "free_symbols"):
            raise DerivationError(
                f"the objective must be text or a SymPy expression, not {type(objective).__name__}"
            )
        own_shapes, own_positive = declared(objective)
        objective, sized = plain_syntax(objective), read_keywords(own_shapes)[0] | sized
        traits |= {name: traits.get(name, frozenset()) | {"positive"} for name in own_positive}
    subject_to, given, written = _texts("subject_to", subject_to), _texts("given", given), posed(objective)
    if maximize and written.sense == "min":
        raise DerivationError("the objective is written as a minimum, but maximize was asked for")
    wanted = _wanted(wrt) or list(written.variables)
    text, functions = without_arguments(written.objective, wanted or _USUAL_VARIABLES)
    known = read_keywords(dict(written.shapes))[0] | sized
    with fewer_collections(), at_most(MOST_OPERATIONS):
        names_read = [name.removesuffix("^2") for name in wanted]
        constraints = [*written.constraints, *subject_to]
        if not functions:
            problem = read_objective(text, names_read, known, traits, given, constraints)
            script, formulas = _derivation(
                problem, wanted, maximize or written.sense == "max", notation, written.name
            )
        elif len({*wanted, *functions.values()}) > 1 or constraints or given:
            raise DerivationError(
                f"{next(iter(functions))}(...) is a function that is not given: that takes one"
                " variable, and no constraint or given"
            )
        else:
            script, formulas = _composition(text, functions, known, traits, notation, written.name)
    lists = "positive", "symmetric", "spd", "diagonal"
    stated = {trait: [name for name, own in traits.items() if trait in own] for trait in lists}
    return Derivation.of(
        script,
        formulas,
        "derive",
        objective,
        wrt=wanted[0] if len(wanted) == 1 else wanted,
        subject_to=subject_to,
        given=given,
        maximize=maximize,
        shapes=sized,
        **stated,
        names=notation.names,
    )


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _texts(keyword: str, value: Any) -> list[str]:
    texts = [plain_syntax(each) if hasattr(each, "rel_op") else each for each in _as_list(value)]
    if not all(isinstance(text, str) for text in texts):
        raise DerivationError(f"{keyword} must be a list of equations or inequalities, not {value!r}")
    return texts


def _wanted(wrt: Any) -> list[str]:
    """The variables' names, of which one that ends in ^2 stands for a square."""
    if wrt is None:
        return []
    if isinstance(wrt, str):
        wrt = wrt.split(",")
    names = []
    for each in _as_list(wrt):
        if square := re.fullmatch(r"\s*(\w+)(?:\^2|\*\*2|²)\s*", str(each)):
            names.append(checked_name(square[1]) + "^2")
        else:
            names.append(checked_name(each.strip() if isinstance(each, str) else each))
    bases = [name.removesuffix("^2") for name in names]
    if twice := [name for name in bases if bases.count(name) > 1]:
        raise DerivationError(f"wrt names {twice[0]} twice")
    return names


def _variables(body: e.Expr, wanted: list[str], stated: Sequence[e.Expr]) -> list[e.Symbol]:
    known = {symbol.name: symbol for symbol in symbols(body, *stated)}
    listing = ", ".join(known) or "none"
    for name in wanted:
        if name not in known:
            raise DerivationError(f"{name} is not a symbol of the objective; its symbols are: {listing}")
    usual = [name for name in _USUAL_VARIABLES if name in known]
    if not wanted and len(usual) != 1 and len(known) != 1:
        raise DerivationError(f"say which symbol to differentiate by, with wrt; the symbols are: {listing}")
    return [known[name] for name in wanted or usual or known]


def _changed(problem: Problem, change: Callable[[e.Expr], e.Expr]) -> Problem:
    assert problem.expression is not None
    givens, constraints = (
        tuple(x.changed(change) for x in each) for each in (problem.givens, problem.constraints)
    )
    return replace(problem, expression=change(problem.expression), givens=givens, constraints=constraints)


def _sides(propositions: Iterable[Proposition]) -> list[e.Expr]:
    return [side for each in propositions for side in each.expressions]


def _by_square(problem: Problem, root: e.Symbol) -> tuple[Problem, e.Symbol]:
    """The problem with σ² as a symbol of its own."""
    if not root.is_scalar:
        raise DerivationError(f"{root.name} is not a scalar, so its square cannot be the variable")
    square = e.Symbol(f"{root.name}_squared", traits=frozenset(["positive"]))

    def change(expr: e.Expr) -> e.Expr:
        if isinstance(expr, e.Pow) and expr.base == root and (e.constant(expr.exponent) or 1) % 2 == 0:
            return tidy(e.Pow(square, expr.exponent / 2))
        return e.Apply("sqrt", square) if expr == root else rebuild(expr, change)

    return _changed(problem, change), square


def _with_definitions(problem: Problem, variables: Sequence[e.Symbol]) -> Problem:
    """A name that a given defines from the variables is written out. Any other given is about the data."""
    for name, *_ in definitions(problem.givens, lambda each: each.name not in variables):
        at = next(
            at for at, each in enumerate(problem.givens) if name in each.expressions and _is_equation(each)
        )
        left, right = problem.givens[at].expressions
        body = right if left == name else left
        if varies(body, variables):
            problem = replace(problem, givens=problem.givens[:at] + problem.givens[at + 1 :])
            problem = _changed(problem, partial(substitute, replacements={name: body}))
    for given in problem.givens:
        if not _is_trait(given) and any(varies(side, variables) for side in given.expressions):
            text = Typesetter(Notation()).text(given)
            raise DerivationError(f"the given {text} holds a variable, so it is a constraint: use subject_to")
    return problem


def _is_equation(proposition: Proposition) -> bool:
    return isinstance(proposition, Statement) and proposition.relation == "="


def _is_trait(proposition: Proposition) -> bool:
    """Whether it only states a trait, as w > 0 does, which its symbol carries already."""
    return any(stated_traits(proposition))


def _constraints(problem: Problem, variables: Sequence[e.Symbol]) -> Iterator[Statement]:
    for each in problem.constraints:
        text = Typesetter(Notation()).text(each)
        if not any(varies(side, variables) for side in each.expressions):
            raise DerivationError(
                f"the constraint {text} holds no variable: name one in wrt, or make it a given"
            )
        if not _is_trait(each):
            if not isinstance(each, Statement) or each.relation not in "=≤≥⪰":
                raise DerivationError(f"an optimum under {text} need not exist: use =, <=, >= or psd")
            yield each


def _derivation(
    problem: Problem, wanted: list[str], maximize: bool, notation: Notation, called: str
) -> tuple[Script, Formulas]:
    assert problem.expression is not None
    stated = _sides((*problem.constraints, *problem.givens))
    variables = _variables(problem.expression, [name.removesuffix("^2") for name in wanted], stated)
    after = checked_renaming([problem.expression, *stated], notation.names, "the objective")
    rename: Callable[[Any], Any] = partial(renamed, names=notation.names)
    problem, variables = _changed(problem, rename), list(map(rename, variables))
    for at, name in enumerate(wanted):
        if name.endswith("^2"):
            problem, variables[at] = _by_square(problem, variables[at])
    problem = _with_definitions(problem, variables)
    body, constraints = problem.expression, tuple(_constraints(problem, variables))
    assert body is not None
    givens = [given for given in problem.givens if not _is_trait(given)]
    for variable in variables:
        if not any(contains(x, variable) for x in (body, *_sides(constraints))):
            raise DerivationError(f"{variable.name} is in neither the objective nor a constraint")
        if kinks(body, variable):
            raise DerivationError(
                f"sign(...) jumps as {variable.name} moves, so a gradient would say nothing of the optimum:"
                " write the objective with abs, max or min"
            )

    inferred = list(map(rename, problem.inferred))
    script = _opening(notation, after, symbols(body, *_sides((*constraints, *givens))), inferred)
    if givens:
        require_satisfiable(givens)
        script.suppose("Assume {0}.", script.listed(givens))
    objective = script.define(e.Named(_objective_name(script, called), body, tuple(variables)))
    formulas = pursue(script, Goal(objective, tuple(variables), constraints, maximize))
    abbreviate(script, variables, bool(formulas.solved))
    return script, formulas


def _opening(
    notation: Notation, taken: Iterable[str], used: Sequence[e.Symbol], inferred: Sequence[e.Symbol]
) -> Script:
    """A script that has declared the symbols, and said whose shapes were inferred."""
    script = Script(replace(notation, names={}), "Derivation")
    script.taken.update(taken)
    script.section("Objective")
    script.declare(*used)
    if guessed := [symbol for symbol in inferred if symbol in used]:
        script.remark("Shapes were inferred for {0}.", script.listed(guessed))
    return script


def _objective_name(script: Script, called: str) -> str:
    return script.name(called, "J", "L", "f") if called else script.name("J", "L", "f")


def _composition(
    text: str,
    functions: Mapping[str, str],
    shapes: Mapping[str, e.Shape],
    traits: Traits,
    notation: Notation,
    called: str,
) -> tuple[Script, Formulas]:
    """Derive an objective that holds unknown functions of the variable, such as K(θ)."""
    (name,) = set(functions.values())
    others = {symbol: own for symbol, own in traits.items() if symbol != name}
    problem = read_objective(text, list(functions), shapes, others)
    assert problem.expression is not None
    read = {x.name: x for x in symbols(problem.expression)}
    # Left open, the variable is a vector, unless a function's derivative would then be no matrix.
    is_scalar = any(read[function].shape[1] != 1 for function in functions)
    size = next(size for size in ("d", "p", "q", "size") if size not in dimensions(problem.expression))
    shape = read[name].shape if name in read else shapes.get(name, e.SCALAR if is_scalar else (size, 1))
    variable = e.Symbol(name, shape, traits.get(name, frozenset()))
    typed = substitute(problem.expression, {read.get(name, variable): variable})
    after = checked_renaming([typed, variable], notation.names, "the objective")
    rename: Callable[[Any], Any] = partial(renamed, names=notation.names)
    body, variable, unknowns = rename(typed), rename(variable), [rename(read[x]) for x in functions]
    inferred = list(map(rename, problem.inferred))
    if name not in shapes and name not in read:
        inferred.append(variable)
    script = _opening(notation, after, symbols(body, variable), inferred)
    script.say("The variable {0} enters through {1}.", variable, script.listed(unknowns))
    arguments = (variable, *unknowns) if contains(body, variable) else tuple(unknowns)
    objective = script.define(e.Named(_objective_name(script, called), body, arguments))
    return script, through_functions(script, objective, variable, unknowns)
