"""What a name suggests: whether it is a scalar, a vector or a matrix, and which size a number counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from derivations.names import parse_name
from derivations.reading.elaboration.calls import shape_of_ones
from derivations.reading.elaboration.tree import Syntax
from derivations.terms import sizes
from derivations.terms.nodes import SCALAR, Shape, Trait

ROW_COUNTS = "n", "N", "m"
COUNTS = *ROW_COUNTS, "d", "p", "q", "k"
_SCALARS = "lambda lam sigma eta rho tau gamma epsilon eps alpha mu nu kappa delta".split()  # noqa: SIM905
_COEFFICIENTS = "theta", "beta"
_OF_ARRAYS = "norm1", "norm2", "normF", "sum", "diag", "vec", "softmax", "logsumexp", r"\norm1", r"\inner"
# The cost of a reading that is taken only where no other fits.
STRAINED = 10


@dataclass(frozen=True)
class Scope:
    """Formulas that share their symbols, and what was declared of those."""

    givens: Sequence[Syntax]
    subject: Syntax
    shapes: Mapping[str, Shape]
    traits: Mapping[str, frozenset[Trait]]
    variables: Sequence[str] | None = None  # of an objective

    @property
    def is_objective(self) -> bool:
        return self.variables is not None

    @cached_property
    def nodes(self) -> list[Syntax]:
        return [node for root in (self.subject, *self.givens) for node in root.walk()]

    @cached_property
    def sizes(self) -> set[str]:
        shapes = [*self.shapes.values(), *(shape_of_ones(n) for n in self.nodes if n.function == "ones")]
        written = {name for node in self.nodes for name in (node.size or "").split("+") if name.isalpha()}
        return written | {name for shape in shapes for dim in shape for name in sizes.names_in(dim)}

    @cached_property
    def names(self) -> list[str]:
        """The symbols' names, in reading order."""
        return list(dict.fromkeys(n.name for n in self.nodes if n.name and self.is_symbol(n.name)))

    def is_declared(self, name: str) -> bool:
        return name in self.shapes or name in (self.variables or ())

    def is_symbol(self, name: str) -> bool:
        return self.is_declared(name) or not (name in self.sizes or name in ("pi", "I"))

    def is_square(self, name: str) -> bool:
        return bool(self.traits.get(name, frozenset()) & {"symmetric", "spd", "diagonal"})

    def alone(self, side: int) -> set[str]:
        """The names that are the whole of that side of a given equation."""
        equations = (given for given in self.givens if given.kind == "relation" and given.marks[0] == "=")
        return {name for equation in equations if (name := equation.operands[side].name)}

    @cached_property
    def is_regression(self) -> bool:
        return "X" in self.names and any(name in self.names for name in ("y", *_COEFFICIENTS))

    @cached_property
    def _uses(self) -> set[tuple[str | None, str]]:
        return {(n.operands[0].name, n.function or n.kind) for n in self.nodes if n.operands}

    def kinds(self, name: str) -> list[tuple[Shape, int]]:
        """The shapes that a name may have, likeliest first, each with its cost."""
        vector, row, matrix = (f"?{name}", 1), (1, f"?{name}"), (f"?{name}", f"?{name}'")
        base = parse_name(name).base
        if self.is_square(name):
            return [((f"?{name}", f"?{name}"), 0)]
        usual: list[tuple[Shape, int]]
        if name == "X" and self.is_regression:
            usual = [(matrix, 0)]
        elif self.is_regression and name in ("y", *_COEFFICIENTS):
            usual = [(vector, 0)] if name == "y" else [(vector, 0), (matrix, 5)]
        elif base in ("lambda", "lam") and name not in (self.variables or ()):
            usual = [(SCALAR, 0)] if self.is_objective else [(SCALAR, 0), (vector, 8)]
        elif base[0].isupper() and name != "N":
            usual = [(matrix, 0), (vector, 4), (SCALAR, 5)]
        elif base in _SCALARS or name in (ROW_COUNTS if self.is_objective else COUNTS):
            usual = [(SCALAR, 0), (vector, 1)]
            if name == "N" and not self.is_objective:
                usual.append((matrix, 4))
        else:
            usual = [(vector, 0), (SCALAR, 2 if base in "abchst" else 3)]
        if self.is_objective:
            usual = [(shape, 0) for shape, _ in usual]
        if name in self.alone(0) | self.alone(1):
            costs: dict[Shape, int] = {vector: 6, SCALAR: 6, matrix: 6, row: 6, **dict(usual)}
            order = sorted(costs, key=costs.__getitem__)
            usual = [(shape, min(costs[shape], 1 if name in self.alone(0) else 6)) for shape in order]
        if self.is_objective:
            return sorted(usual, key=lambda kind: kind[0] == SCALAR and (name, "transpose") in self._uses)
        # Nobody transposes a number, and few take its norm.
        if (name, "transpose") in self._uses:
            return [(shape, cost) for shape, cost in usual if shape != SCALAR]
        if any((name, function) in self._uses for function in _OF_ARRAYS):
            usual = [(shape, 3 * STRAINED if shape == SCALAR else cost) for shape, cost in usual]
        return sorted(usual, key=lambda kind: kind[1])
