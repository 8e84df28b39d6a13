"""Deriving an objective that a user gives."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from derivations.deriving.derivation import Derivation
from derivations.deriving.renaming import checked_renaming
from derivations.deriving.script import Script
from derivations.deriving.stages.optimise import optimise
from derivations.effort import at_most
from derivations.errors import DerivationError
from derivations.notation import Notation, checked_name
from derivations.reading.keywords import read_keywords
from derivations.reading.plain.from_sympy import declared, plain_syntax
from derivations.reading.problems import read_objective
from derivations.steps import Formulas
from derivations.terms import nodes as e
from derivations.terms.traversal import contains, dimensions, renamed, symbols, walk

MOST_OPERATIONS = 300_000
_USUAL_VARIABLES = ("theta", "beta", "w")


def derive(
    objective: Any,
    wrt: Any = None,
    *,
    shapes: Mapping[Any, Sequence[Any]] | None = None,
    positive: Iterable[Any] = (),
    symmetric: Iterable[Any] = (),
    spd: Iterable[Any] = (),
    names: Mapping[str, str] | None = None,
    bold: bool = False,
    transpose: str = "top",
    detail: str = "full",
    language: str = "en",
) -> Derivation:
    """Derive the gradient, the Hessian and any closed form of an objective, step by checked step.

    `objective` is text in the plain syntax, LaTeX between `$` signs, or a SymPy expression. `wrt` names the
    variable; left out, it is `theta`, `beta` or `w`. `shapes` maps names to `()`, `("n",)` or `("n", "d")`,
    and those left out are inferred. The last five keywords set the notation.
    """
    notation = Notation(names or {}, bold, transpose, None, detail, language)
    given, traits = read_keywords(shapes, positive=positive, symmetric=symmetric, spd=spd)
    if not isinstance(objective, str):
        if not hasattr(objective, "free_symbols"):
            raise DerivationError(
                f"the objective must be text or a SymPy expression, not {type(objective).__name__}"
            )
        own_shapes, own_positive = declared(objective)
        objective, given = plain_syntax(objective), read_keywords(own_shapes)[0] | given
        traits |= {name: traits.get(name, frozenset()) | {"positive"} for name in own_positive}
    wanted = None if wrt is None else checked_name(wrt)
    with at_most(MOST_OPERATIONS):
        body = _read(objective, wanted, given, traits)
        script, formulas = _derivation(body, _variable(body, wanted, [*traits]), set(given), notation)
    lists = "positive", "symmetric", "spd"
    stated = {trait: [name for name, own in traits.items() if trait in own] for trait in lists}
    return Derivation.of(
        script, formulas, "derive", objective, wrt=wanted, shapes=given, **stated, names=notation.names
    )


def _read(
    text: str, wrt: str | None, shapes: Mapping[str, e.Shape], traits: Mapping[str, frozenset[e.Trait]]
) -> e.Expr:
    if text.lstrip().startswith("$"):
        from derivations.reading.latex.objective import read_objective as read_latex

        return read_latex(text.strip().strip("$"), wrt or "", shapes, traits)
    body = read_objective(text, [wrt] if wrt else [], shapes, traits).expression
    assert body is not None
    return body


def _variable(body: e.Expr, wanted: str | None, assumed: list[str]) -> e.Symbol:
    known = {symbol.name: symbol for symbol in symbols(body)}
    listing = ", ".join(known) or "none"
    for name in [*assumed, *[wanted] * (wanted is not None)]:
        if name not in known and (name == wanted or name not in dimensions(body)):
            raise DerivationError(f"{name} is not a symbol of the objective; its symbols are: {listing}")
    usual = [name for name in _USUAL_VARIABLES if name in known]
    if wanted is None and len(usual) != 1 and len(known) != 1:
        raise DerivationError(f"say which symbol to differentiate by, with wrt; the symbols are: {listing}")
    return known[wanted or (usual or [*known])[0]]


def _derivation(
    body: e.Expr, variable: e.Symbol, given: set[str], notation: Notation
) -> tuple[Script, Formulas]:
    after = checked_renaming([body], notation.names, "the objective")
    inferred = [renamed(symbol, notation.names) for symbol in symbols(body) if symbol.name not in given]
    body = renamed(body, notation.names)
    variable = next(x for x in symbols(body) if x == renamed(variable, notation.names))

    if any(isinstance(x, e.Apply) and x.function == "sign" and contains(x, variable) for x in walk(body)):
        raise DerivationError(
            f"sign(...) jumps as {variable.name} moves, so a gradient would say nothing of the optimum:"
            " write the objective with abs, max or min"
        )

    script = Script(replace(notation, names={}), "Derivation")
    script.taken.update(after)
    script.section("Objective")
    script.declare(*symbols(body))
    if inferred:
        script.say("Shapes were inferred for {0}.", script.listed(inferred))
    objective = script.define(e.Named(script.name("J", "L", "f"), body, (variable,)))
    return script, optimise(script, objective, variable)
