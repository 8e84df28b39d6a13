"""Which symbols the givens define from random ones."""

from collections.abc import Iterator, Sequence

from derivations.terms import nodes as e
from derivations.terms.propositions import Gaussian, Proposition, Statement
from derivations.terms.traversal import children, symbols, walk

Names = frozenset[str]


def _names(*roots: e.Expr) -> Names:
    return frozenset(symbol.name for symbol in symbols(*roots))


def _outside_moments(root: e.Expr) -> Names:
    seen, pending = set(), [root]
    while pending:
        expr = pending.pop()
        if expr not in seen and not isinstance(expr, e.Expectation | e.Covariance):
            seen.add(expr)
            pending += children(expr)
    return frozenset(expr.name for expr in seen if isinstance(expr, e.Symbol))


def _unknowns(expr: e.Expr, is_bare: bool = True) -> Iterator[tuple[str, bool]]:
    """The symbols that a linear equation could be solved for, and whether each is a term by itself."""
    match expr:
        case e.Symbol(name) if is_bare or expr.shape[1] == 1 or expr.shape[0] != expr.shape[1]:
            yield name, is_bare
        case e.Add(parts) | e.Block(_, parts) | e.Matrix(_, parts):
            for part in parts:
                yield from _unknowns(part, is_bare and isinstance(expr, e.Add))
        case e.Neg(arg) | e.Div(arg, _) | e.Vec(arg) | e.Transpose(arg):
            yield from _unknowns(arg, is_bare)
        case e.Mul(factors):
            arrays = [factor for factor in factors if not factor.is_scalar]
            yield from _unknowns((arrays or factors)[-1], is_bare=False)


class _Equation:
    def __init__(self, statement: Statement) -> None:
        self.sides = statement.expressions
        self.names = [_outside_moments(side) for side in self.sides]
        self.all_names = self.names[0] | self.names[1]
        self.alone = [side.name if isinstance(side, e.Symbol) else None for side in self.sides]
        self.unknowns = [list(_unknowns(side)) for side in self.sides]


def random_names(declared: Names, givens: Sequence[Proposition], subject: Sequence[e.Expr]) -> Names:
    """The declared ones, and all that the givens define from them, in whatever order they come."""
    equations = [_Equation(g) for g in givens if isinstance(g, Statement) and g.relation == "="]
    everything = [*subject, *(expr for given in givens for expr in given.expressions)]
    averaged = _names(*(x for x in walk(*everything) if isinstance(x, e.Expectation | e.Covariance)))
    # What describes a distribution is fixed.
    parameters = _names(*(x for g in givens if isinstance(g, Gaussian) for x in (g.mean, g.covariance)))
    for equation in equations:
        if any(isinstance(side, e.Expectation | e.Covariance) for side in equation.sides):
            parameters |= equation.all_names
    sources: dict[str, Names] = dict.fromkeys(declared, frozenset())

    def ancestors(names: Names) -> Names:
        return names.union(*(sources.get(name, ()) for name in names))

    def explicit(equation: _Equation, random: Names) -> list[str]:
        """The y of y = Xβ + ε."""
        name = equation.alone[0]
        return [name] if name and equation.names[1] & random else []

    def implicit(equation: _Equation, random: Names) -> list[str]:
        """The unknowns that it must be solved for, as b in XᵀXb = Xᵀy."""
        present = equation.all_names & random
        free_sides = [side for side in (0, 1) if not equation.names[side] & random]
        if not present or not free_sides:
            return []
        fixed = ancestors(present) | parameters
        if name := equation.alone[free_sides[0]]:
            # Rb = r constrains b, unless something else speaks of r.
            product = equation.sides[0]
            is_plain = isinstance(product, e.Mul) and [*map(type, product.factors)] == [e.Symbol] * 2
            is_used = name in averaged or sum(name in other.all_names for other in equations) > 1
            return [name] if name not in fixed and (is_used or not is_plain) else []
        sides = [free_sides[0], 1 - free_sides[0]] if len(present) == 1 else free_sides[:1]
        for side in sides:
            found = [(name, is_bare) for name, is_bare in equation.unknowns[side] if name not in fixed]
            if bare := [name for name, is_bare in found if is_bare]:
                return [name for name in bare if name in averaged][:1] or bare[:1]
            if found and not (equation.alone[1] and not any(name in averaged for name, _ in found)):
                return [name for name, _ in found]
        return []

    while True:
        random = frozenset(sources)
        for rule in explicit, implicit:
            new: dict[str, Names] = {}
            for equation in equations:
                for name in set(rule(equation, random)) - random:
                    new[name] = new.get(name, frozenset()) | ancestors(equation.all_names)
            if new:
                sources |= new
                break
        else:
            return random
