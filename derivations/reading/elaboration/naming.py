"""Names for the sizes that inference left unknown. A number such as n or d names the size that it counts."""

from itertools import chain, count

from derivations.effort import at_most
from derivations.reading.elaboration.conventions import COUNTS, ROW_COUNTS, Scope
from derivations.reading.elaboration.search import Search, elastic
from derivations.reading.elaboration.tree import Syntax
from derivations.reading.elaboration.unification import is_unknown
from derivations.terms import sizes
from derivations.terms.nodes import SCALAR, Dim, Shape

Shapes = dict[str | Syntax, Shape]


def infer_shapes(scope: Scope) -> Shapes:
    """A shape for each symbol, each `I` and each `0` that is a block. A name that has none is a size.

    If no choice fits, the one that got furthest, for the error to be shown.
    """
    state = Search(scope).run()
    found = dict(state.shapes)
    for name in scope.names:
        found.setdefault(name, scope.kinds(name)[0][0])
    for node in scope.nodes:
        if node.kind in ("ones", "over") or (node.name == "I" and "I" not in found):
            found.setdefault(node, elastic(node))
    dim = state.equations.dim
    with at_most(10_000):
        naming = _Naming(scope, {key: (dim(rows), dim(columns)) for key, (rows, columns) in found.items()})
    naming.count()
    return naming.finished()


class _Naming:
    def __init__(self, scope: Scope, shapes: Shapes) -> None:
        self.scope, self.shapes = scope, shapes
        self.names: dict[str, Dim] = {}
        self.taken = {*scope.names, *scope.shapes, *scope.sizes}
        self.arrays = [name for name in scope.names if shapes[name] != SCALAR]
        self.squares = [name for name in self.arrays if len(set(shapes[name])) == 1]
        data = ["y", "Y", "X", *(name for name in self.arrays if name not in (scope.variables or ()))]
        self.data = next((name for name in data if name in self.arrays and name not in self.squares), None)
        # The k of XᵀX + kI counts nothing.
        products = ({x.name for x in node.operands} for node in scope.nodes if node.kind == "product")
        self.coefficients = {name for names in products if names & {"I", *self.arrays} for name in names}

    def _is_open(self, dim: Dim) -> bool:
        return is_unknown(dim) and dim not in self.names

    def _is_number(self, name: str) -> bool:
        scope = self.scope
        is_own = scope.is_declared(name) or name in scope.alone(0) or "random" in scope.traits.get(name, ())
        if name in ("k", "p", "q") and not scope.is_objective:
            is_own = is_own or name in self.coefficients or name in scope.traits
        return not is_own and self.shapes.get(name) == SCALAR

    def _counts(self, number: str, dim: Dim) -> None:
        if self._is_number(number) and self._is_open(dim):
            del self.shapes[number]
            self.names[str(dim)] = number

    def _axis(self, array: str | Syntax | None, axis: int) -> Dim:
        return self.shapes[array][axis] if array in self.shapes else 1

    def _name(self, array: str | Syntax | None, axis: int, *wanted: str) -> None:
        for unknown in sizes.names_in(self._axis(array, axis)):
            if self._is_open(unknown):
                options = chain(wanted, "kmpqr", (f"k{k}" for k in count(1)))
                self.names[unknown] = name = next(name for name in options if name not in self.taken)
                self.taken.add(name)

    def count(self) -> None:
        scope = self.scope
        # In 1/n·‖Xθ − y‖², n is the number of rows, and not a number of its own.
        rows = next(filter(self._is_number, ROW_COUNTS), "")
        if rows and scope.is_objective and self.squares and not self.data:
            # In n·log det Σ + tr(Σ⁻¹S), n counts samples that no array holds: it is not the order of Σ.
            del self.shapes[rows]
        if scope.is_objective or self.data in ("y", "Y", "X") or rows != "m":
            self._counts(rows, self._axis(self.data, 0))
        # Likewise d is the number of features, or else the order of a square matrix.
        for number, array in ("d", "X"), ("p", "X"), ("k", "Y"):
            self._counts(number, self._axis(array, 1))
        if scope.is_objective:
            for square in self.squares:
                self._counts("d", self._axis(square, 1))
        else:
            self._count_the_rest()

    def _count_the_rest(self) -> None:
        """The other numbers, in the order of the alphabet, count the other sizes in the order of reading."""
        oblong = [name for name in self.arrays if name not in self.squares and 1 not in self.shapes[name]]
        widths = [self._axis(name, 1) for name in sorted(oblong, key=lambda name: name != "X")]
        for width in widths:
            for number in sorted(set(COUNTS) - {"n", "N"}):
                self._counts(number, width)
        samples = {self._axis(name, 0) for name in oblong[:1]}
        others: list[str | Syntax] = [*self.squares, *self.arrays]
        others += [key for key in self.shapes if isinstance(key, Syntax) and key.name]
        # A number that a given sets or bounds, as in tr(P) = p or xᵀx ≤ k, is not the length of that array.
        bounded = {side.name for given in self.scope.givens for side in given.operands} - {"n"}
        for length in (self._axis(array, 0) for array in others):
            if length not in samples:
                for number in sorted(set(COUNTS) - bounded):
                    self._counts(number, length)

    def finished(self) -> Shapes:
        # Among numbers, a 0 that nothing else fixes is a number.
        for matrix in (node for node in self.scope.nodes if node.kind == "matrix"):
            blocks = [self.shapes.get(entry, SCALAR) for entry in matrix.operands if entry.is_zero]
            if all(self.shapes.get(x.name or x, SCALAR) == SCALAR for x in _leaves(matrix) if not x.is_zero):
                loose = (dim for block in blocks for dim in block if self._is_open(dim))
                self.names |= {str(dim): 1 for dim in loose if str(dim)[0] == "~"}
        if self.data in ("y", "Y", "X"):
            self._name(self.data, 0, "n")
        self._name("X", 1, "d", "p")
        for variable in self.scope.variables or ():
            self._name(variable, 0, "d", "p")
        for each in self.shapes:
            self._name(each, 0, "n")
            self._name(each, 1)

        def named(dim: Dim) -> Dim:
            return sizes.replaced(dim, lambda name: self.names.get(name, name))

        return {key: (named(rows), named(columns)) for key, (rows, columns) in self.shapes.items()}


def _leaves(node: Syntax) -> list[Syntax]:
    return [part for part in node.walk() if not part.operands]
