"""Shapes for the symbols that came without one.

Convention proposes a kind for each name (scalar, vector, matrix) in order of likelihood. A search takes the
first choice of kinds under which every operation fits, and unification finds the sizes.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count

from derivations.names import parse_name
from derivations.reading.plain.syntax import Syntax
from derivations.terms.nodes import SCALAR, Dim, Shape

ENTRYWISE = ("exp", "log", "sqrt", "tanh", "abs", "sigmoid")
OF_A_SQUARE = ("inv", "tr", "det", "logdet")
TO_A_SCALAR = ("norm1", "norm2", "normF", "sum")
_ROW_COUNTS = ("n", "N", "m")
_SCALARS = {
    "lambda",
    "lam",
    "sigma",
    "eta",
    "rho",
    "tau",
    "gamma",
    "epsilon",
    "eps",
    "alpha",
    "mu",
    "nu",
    "kappa",
    "delta",
}
_COEFFICIENTS = ("theta", "beta")
_MOST_TRIES = 20_000


@dataclass(frozen=True)
class _State:
    """An unknown size is a name that starts with `?`; `links` says what each has been found to equal."""

    shapes: Mapping[str | Syntax, Shape]  # each `I` has its own
    links: Mapping[Dim, Dim]

    def find(self, dim: Dim) -> Dim:
        while dim in self.links:
            dim = self.links[dim]
        return dim


def _is_unknown(dim: Dim) -> bool:
    return str(dim).startswith("?")


Fit = Iterator[tuple[Shape, _State]]


def dimension(syntax: Syntax) -> Dim | None:
    """An argument of ones(...) as a size."""
    if syntax.kind == "name" or (
        syntax.kind == "number" and syntax.marks[0].isdecimal() and int(syntax.marks[0][:9])
    ):
        return as_dim(syntax.marks[0])
    return None


def as_dim(size: str) -> Dim:
    """A large number stands as a name: what is proved of it holds for every size, and is tested at small
    ones.
    """
    return int(size) if size.isdecimal() and len(size) < 3 and int(size) <= 12 else size


class _Search:
    def __init__(self, root: Syntax, given: Mapping[str, Shape], square: set[str], variable: str) -> None:
        self.given, self.square, self.variable = given, square, variable
        calls = [node for node in root.walk() if node.kind == "call" and node.marks[0] == "ones"]
        self.sizes = {dim for shape in given.values() for dim in shape}
        self.sizes |= {dim for call in calls for operand in call.operands if (dim := dimension(operand))}
        self.names = list(dict.fromkeys(node.marks[0] for node in root.walk() if node.kind == "name"))
        self.is_regression = "X" in self.names and any(name in self.names for name in ("y", *_COEFFICIENTS))
        self.tries = 0
        self.spreads_names = False
        self.start = _State(dict(given.items()), {})
        self.furthest = (-1, self.start)

    def is_symbol(self, name: str) -> bool:
        return name in self.given or name == self.variable or name not in (*self.sizes, "pi", "I")

    def kinds(self, name: str) -> list[Shape]:
        vector, matrix = (f"?{name}", 1), (f"?{name}", f"?{name}" if name in self.square else f"?{name}'")
        base = parse_name(name).base
        if name in self.square or (name == "X" and self.is_regression):
            return [matrix]
        if self.is_regression and name in ("y", *_COEFFICIENTS):
            return [vector] if name == "y" else [vector, matrix]
        if base in ("lambda", "lam") and name != self.variable:
            return [SCALAR]
        if base[0].isupper() and name != "N":
            return [matrix, vector, SCALAR]
        return [SCALAR, vector] if base in _SCALARS or name in _ROW_COUNTS else [vector, SCALAR]

    def unify(self, state: _State, *pairs: tuple[Dim, Dim]) -> Iterator[_State]:
        for pair in pairs:
            unknown, other = sorted(map(state.find, pair), key=lambda dim: not _is_unknown(dim))
            if unknown != other:
                if not _is_unknown(unknown) or other == 1:
                    return
                state = replace(state, links={**state.links, unknown: other})
        # A design matrix that came out square is a slip, not a finding.
        design = (
            state.shapes.get("X") if self.is_regression and "X" not in (*self.given, *self.square) else None
        )
        if not design or state.find(design[0]) != state.find(design[1]):
            yield state

    def first_fit(self, root: Syntax) -> _State | None:
        return next((state for shape, state in self.fits(root, self.start) if shape == SCALAR), None)

    def fits(self, node: Syntax, state: _State) -> Fit:
        for shape, after in self._fits(node, state):
            self.tries += 1
            if self.tries > _MOST_TRIES:
                return
            if node.end > self.furthest[0] or (
                node.end == self.furthest[0] and node.operands and after.shapes == self.furthest[1].shapes
            ):
                self.furthest = node.end, after
            yield shape, after

    def _fits(self, node: Syntax, state: _State) -> Fit:
        name = node.marks[0]
        if node.kind == "name" and name in state.shapes:
            yield state.shapes[name], state
        elif node.kind == "name" and self.is_symbol(name):
            for shape in self.kinds(name):
                yield shape, replace(state, shapes={**state.shapes, name: shape})
        elif node.kind == "name" and name == "I":
            shape = (f"?{node.start}",) * 2
            yield shape, replace(state, shapes={**state.shapes, node: shape})
        elif not node.operands:
            yield SCALAR, state
        elif node.kind == "call" and name == "ones":
            dims = [dimension(operand) or 1 for operand in node.operands]
            yield (dims[0], dims[1] if len(dims) > 1 else 1), state
        elif node.kind in ("sum", "product", "power"):
            yield from self._chain(node, len(node.operands), state)
        else:
            for shape, after in self.fits(node.operands[0], state):
                yield from self._unary(node, shape, after)

    def _unary(self, node: Syntax, shape: Shape, state: _State) -> Fit:
        name = node.marks[0]
        if node.kind == "transpose":
            yield (shape[1], shape[0]), state
        elif name in OF_A_SQUARE:
            yield from ((shape if name == "inv" else SCALAR, after) for after in self.unify(state, shape))
        elif name == "diag" and 1 in shape:
            yield (shape[shape[0] == 1],) * 2, state
        elif name == "diag":
            yield from (((shape[0], 1), after) for after in self.unify(state, shape))
        elif name != "norm2" or 1 in shape:
            yield SCALAR if name in TO_A_SCALAR else shape, state

    def _chain(self, node: Syntax, length: int, state: _State) -> Fit:
        # A stack of its own, as a long sum would be too deep for recursion.
        pending = [(1, self.fits(node.operands[0], state))]
        while pending:
            at, options = pending[-1]
            found = next(options, None)
            if found is None:
                pending.pop()
            elif at == length:
                yield found
            else:
                pending.append((at + 1, self._extended(node, at, *found)))

    def _extended(self, node: Syntax, at: int, left: Shape, state: _State) -> Fit:
        sign = node.marks[at - 1]
        for right, after in self.fits(node.operands[at], state):
            if sign in ("/", "^", ".^"):
                if right == SCALAR:
                    yield from ((left, s) for s in (self.unify(after, left) if sign == "^" else [after]))
            elif SCALAR in (left, right) and left != right:
                # A bare name of unknown shape is more likely a vector than a scalar added to every entry.
                scalar = node.operands[at if right == SCALAR else 0]
                guessed = (
                    not self.spreads_names
                    and scalar.kind == "name"
                    and self.is_symbol(scalar.marks[0])
                    and scalar.marks[0] not in self.given
                )
                is_matrix = 1 not in (right if left == SCALAR else left)
                symbolic = any(n.kind == "name" for n in scalar.walk())
                if (
                    sign == "*"
                    or (sign in ".*./" and not guessed)
                    or not (guessed or (is_matrix and symbolic))
                ):
                    yield right if left == SCALAR else left, after
            elif sign == "*":
                yield from (((left[0], right[1]), s) for s in self.unify(after, (left[1], right[0])))
            else:
                yield from ((left, s) for s in self.unify(after, *zip(left, right, strict=True)))


def infer_shapes(
    root: Syntax, given: Mapping[str, Shape], square: set[str], variable: str
) -> dict[str | Syntax, Shape]:
    """A shape for each symbol and each `I`.

    If no choice fits, the one that got furthest, for the error to be shown.
    """
    search = _Search(root, given, square, variable)
    state = search.first_fit(root)
    furthest, search.spreads_names = search.furthest[1], True
    state = state or search.first_fit(root) or furthest
    shapes = dict(state.shapes)
    for name in filter(search.is_symbol, search.names):
        shapes.setdefault(name, search.kinds(name)[0])
    identities = [
        node for node in root.walk() if node.kind == "name" and node.marks[0] == "I" and "I" not in shapes
    ]
    shapes |= {node: (f"?{node.start}",) * 2 for node in identities if node not in shapes}

    names: dict[Dim, Dim] = {}

    def name_it(symbol: str | Syntax, axis: int, *wanted: str) -> None:
        dim = state.find(shapes[symbol][axis]) if symbol in shapes else 1
        if _is_unknown(dim) and dim not in names:
            spare = (f"k{k}" for k in count(1))
            taken = {*shapes, *search.sizes, *names.values()}
            names[dim] = next(
                name for options in (wanted, "kmpqr", spare) for name in options if name not in taken
            )

    # In 1/n·‖Xθ − y‖², n is the number of rows, and not a number of its own.
    counts = [name for name in _ROW_COUNTS if name not in (*given, variable) and shapes.get(name) == SCALAR]
    arrays = [name for name in search.names if shapes.get(name, SCALAR) != SCALAR]
    squares = [name for name in arrays if len(set(map(state.find, shapes[name]))) == 1]
    data = ["y", "Y", "X", *(name for name in arrays if name != variable)]
    rows = next((name for name in data if name in arrays and name not in squares), None)
    if counts and squares and not rows:
        # In n·log det Σ + tr(Σ⁻¹S), n counts samples that no array holds: it is not the order of Σ.
        del shapes[counts[0]]
        search.sizes.add(counts[0])
    elif rows and counts and _is_unknown(state.find(shapes[rows][0])):
        del shapes[counts[0]]
        name_it(rows, 0, counts[0])
    if rows in ("y", "Y", "X"):
        name_it(rows, 0, "n")
    # Likewise d is the number of features, or else the order of a square matrix.
    for size, array in ("d", "X"), ("p", "X"), ("k", "Y"), *(("d", name) for name in squares):
        is_number = size not in (*given, variable) and shapes.get(size) == SCALAR
        if (
            is_number
            and array in shapes
            and _is_unknown(dim := state.find(shapes[array][1]))
            and dim not in names
        ):
            del shapes[size]
            name_it(array, 1, size)
    for symbol, axis in ("X", 1), (variable, 0):
        name_it(symbol, axis, "d", "p")
    for each in shapes:
        name_it(each, 0, "n")
        name_it(each, 1)
    resolved = {symbol: [state.find(dim) for dim in shape] for symbol, shape in shapes.items()}
    return {
        symbol: (names.get(rows_, rows_), names.get(columns, columns))
        for symbol, (rows_, columns) in resolved.items()
    }
