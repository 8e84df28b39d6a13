"""Shapes for the symbols that came without one.

Convention proposes kinds for each name, at a cost. A search takes the cheapest choice under which every
operation fits, and unification finds the most general sizes.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from derivations.effort import at_most, spend
from derivations.errors import TooLarge
from derivations.reading.elaboration.calls import as_size, shape_of_ones
from derivations.reading.elaboration.conventions import STRAINED, Scope
from derivations.reading.elaboration.tree import CHAINS, Syntax
from derivations.reading.elaboration.unification import Equations, Extent, Extents, extent, joined
from derivations.terms.nodes import SCALAR

_MOST_TRIES = 7_000
_OF_A_SQUARE = "inv", "sqrtm", "tr", "det", "logdet", r"\root"
_TO_A_SCALAR = "tr", "det", "logdet", "norm1", "norm2", "normF", "sum", r"\norm1"


class Fit(NamedTuple):
    """One way to carry out an operation."""

    shape: Extents
    equal: tuple[Extents, ...] = ()  # pairs of sizes that must be equal; a shape among them is square
    cost: int = 0
    shapes: Mapping[str | Syntax, Extents] = {}


class State(NamedTuple):
    done: int
    cost: int
    operands: tuple[Extents, ...]
    shapes: Mapping[str | Syntax, Extents]  # each `I`, and each `0` that is a block, has its own
    equations: Equations


def elastic(node: Syntax) -> Extents:
    """The shape of a 0, an I or a 1, or the positions of a sum, as far as the thing itself says."""
    rows = extent(as_size(node.size)) if node.size else f"{'?' if node.kind == 'ones' else '~'}{id(node)}"
    if node.is_zero:
        return rows, f"{rows}'"
    return rows, rows if node.name == "I" else 1


def _operands(node: Syntax) -> Sequence[Syntax]:
    """Those that have shapes. The arguments of ones(n, d) are sizes."""
    return () if node.function == "ones" else node.operands


def _steps(node: Syntax) -> Iterator[tuple[Syntax, int]]:
    """The operations in the order of evaluation. A chain has one for each operand after its first."""
    is_chain = node.kind in (*CHAINS, "relation")
    for at, operand in enumerate(_operands(node)):
        yield from _steps(operand)
        if is_chain and at:
            yield node, at
    if not is_chain:
        yield node, 0


def _same(first: Extents, second: Extents) -> tuple[Extents, ...]:
    return (first[0], second[0]), (first[1], second[1])


class Search:
    def __init__(self, scope: Scope) -> None:
        self.scope, self.kinds = scope, cache(scope.kinds)
        self.steps = [step for root in (*scope.givens, scope.subject) for step in _steps(root)]
        declared: dict[str | Syntax, Extents] = {
            name: (extent(rows), extent(columns)) for name, (rows, columns) in scope.shapes.items()
        }
        self.start = self.furthest = State(0, 0, (), declared, Equations())
        self.best: State | None = None

    def run(self) -> State:
        """The cheapest state that fits or, for the error to be shown, the one that got furthest."""
        for dearest in STRAINED - 1, 3 * STRAINED:
            if self.best is None:
                with suppress(TooLarge), at_most(_MOST_TRIES + len(self.steps)):
                    self._explore(dearest)
        return self.best or self.furthest

    def _explore(self, dearest: int) -> None:
        pending = [self.start]
        while pending:
            state = pending.pop()
            if self.best and state.cost >= self.best.cost:
                continue
            spend(1)
            if (state.done, -state.cost) > (self.furthest.done, -self.furthest.cost):
                self.furthest = state
            if state.done < len(self.steps):
                pending += reversed(list(self._after(state, dearest)))
            elif not self.scope.is_objective or state.operands[-1] == SCALAR:
                for equations in state.equations.solutions():
                    self.best = state._replace(equations=equations)
                    break

    def _after(self, state: State, dearest: int) -> Iterator[State]:
        node, at = self.steps[state.done]
        split = len(state.operands) - (2 if at else len(_operands(node)))
        find = state.equations.find
        operands = [(find(rows), find(columns)) for rows, columns in state.operands[split:]]
        fits = self._binary(node, at, *operands) if at else self._fits(node, operands, state)
        for fit in fits:
            if fit.cost <= dearest and (equations := state.equations.unified(*fit.equal)):
                shapes = {**state.shapes, **fit.shapes} if fit.shapes else state.shapes
                if not (fit.equal and self._is_square_design(shapes, equations)):
                    stack = (*state.operands[:split], fit.shape)
                    yield State(state.done + 1, state.cost + fit.cost, stack, shapes, equations)

    def _is_square_design(self, shapes: Mapping[str | Syntax, Extents], equations: Equations) -> bool:
        """In an objective, a design matrix that came out square is a slip, not a finding."""
        scope = self.scope
        if not (scope.is_objective and scope.is_regression) or "X" in scope.shapes or scope.is_square("X"):
            return False
        return "X" in shapes and len(set(map(equations.find, shapes["X"]))) == 1

    def _fits(self, node: Syntax, operands: list[Extents], state: State) -> Iterator[Fit]:
        name = node.name
        if name and name in state.shapes:
            yield Fit(state.shapes[name])
        elif name and self.scope.is_symbol(name):
            yield from (Fit(shape, (), cost, {name: shape}) for shape, cost in self.kinds(name))
        elif name == "I":
            yield Fit(elastic(node), shapes={node: elastic(node)})
        elif node.kind in ("ones", "over"):
            is_product = node.kind == "over" and node.marks[0] == "prod"
            shape = operands[0] if operands else elastic(node)
            yield Fit(shape, _same(shape, SCALAR) if is_product else (), shapes={node: elastic(node)})
        elif node.kind == "entry":
            yield _entry(node, operands[0])
        elif node.kind == "derivative":
            body, variable = operands
            if node.marks[0] == "2":
                yield Fit((variable[0], variable[0]), (*_same(body, SCALAR), (variable[1], 1)))
            elif SCALAR in operands:
                yield Fit(variable if body == SCALAR else body)
        elif node.function == "ones":
            rows, columns = shape_of_ones(node)
            yield Fit((extent(rows), extent(columns)))
        elif node.function:
            yield from self._call(node, *operands)
        elif node.kind == "matrix":
            yield _blocks(node, operands)
        elif node.kind == "transpose":
            yield Fit(operands[0][::-1])
        else:
            yield Fit(operands[0] if operands else SCALAR)

    def _call(self, node: Syntax, first: Extents, *others: Extents) -> Iterator[Fit]:
        (rows, columns), last, name = first, (first, *others)[-1], node.function
        if name in _OF_A_SQUARE:
            yield Fit(SCALAR if name in _TO_A_SCALAR else first, (first,))
        elif name in _TO_A_SCALAR:
            if name != "norm2" or 1 in first:
                yield Fit(SCALAR)
        elif name == "diag":
            length = columns if rows == 1 else rows
            yield Fit((length, length)) if 1 in first else Fit((rows, 1), (first,))
        elif name == r"\bars":
            yield Fit(first) if 1 in first else Fit(SCALAR, (first,))
        elif name == r"\inner":
            yield Fit(SCALAR, _same(first, last))
        elif name == "pinv":
            yield Fit((columns, rows))
        elif name == "vec":
            yield Fit((joined("*", columns, rows), 1))
        elif name == "kron":
            zeros: dict[str | Syntax, Extents] = {x: elastic(x) for x in node.operands if x.is_zero}
            a, b = zeros.get(node.operands[0], first), zeros.get(node.operands[1], last)
            yield Fit((joined("*", a[0], b[0]), joined("*", a[1], b[1])), shapes=zeros)
        elif name in ("Cov", "Var"):
            yield Fit((rows, last[0]), ((columns, 1), (last[1], 1)))
        elif name == "logsumexp":
            yield Fit(SCALAR if 1 in first else (rows, 1))
        elif name == "N":
            mean, covariance = node.operands
            length = last[0] if not covariance.is_zero else elastic(mean)[0] if mean.is_zero else rows
            equal = () if mean.is_zero else _same(first, (length, 1))
            yield Fit((length, 1), (*equal, last))
        elif name == "huber" and last == SCALAR:
            yield Fit(first)
        elif first != last and SCALAR in (first, last):
            scalar, array = (node.operands[1], first) if last == SCALAR else (node.operands[0], last)
            yield Fit(array, cost=self._spreading(scalar, free=True))
        else:
            yield Fit(first, _same(first, last), cost=4 if name == "huber" else 0)

    def _spreading(self, scalar: Syntax, free: bool) -> int:
        """The cost of a scalar that meets every entry. A bare name is more likely an array itself."""
        if scalar.name and self.scope.is_symbol(scalar.name) and scalar.name not in self.scope.shapes:
            return STRAINED
        return 0 if free or self.scope.is_objective or scalar.is_number else STRAINED

    def _binary(self, node: Syntax, at: int, left: Extents, right: Extents) -> Iterator[Fit]:
        sign, is_relation = node.marks[at - 1], node.kind == "relation"
        before, after = node.operands[at - 1 if is_relation else 0], node.operands[at]
        if sign == "·" and left[1] == right[1] == 1 and SCALAR not in (left, right):
            yield Fit(SCALAR, _same(left, right))
            return
        sign = sign.replace("·", "*")
        scalar, array = (after, left) if right == SCALAR else (before, right)
        if sign in ("≻", "⪰", "≺", "⪯"):
            shape = right if before.is_zero else left
            yield Fit(shape, (shape, *(() if after.is_zero else _same(shape, right))))
        elif sign in ("/", "^", ".^"):
            if right == SCALAR:
                yield Fit(left, (left,) if sign == "^" else ())
        elif left == right or SCALAR not in (left, right):
            yield (
                Fit((left[0], right[1]), ((left[1], right[0]),))
                if sign == "*"
                else Fit(left, _same(left, right))
            )
        elif sign == "*":
            # A coefficient is written before its vector.
            yield Fit(array, cost=int(scalar is after and bool(after.name) and not self.scope.is_objective))
        elif sign in ("=", "≠", "~"):
            yield Fit(array) if scalar.is_zero else Fit(left, _same(left, right))
        elif is_relation:
            yield Fit(right, cost=self._spreading(scalar, free=False))
        elif sign in (".*", "./") or 1 in array or scalar.is_number:
            yield Fit(array, cost=self._spreading(scalar, free=sign[0] == "."))
        elif not self.scope.is_objective:
            yield Fit(SCALAR, _same(left, right))  # an I among numbers


def _entry(node: Syntax, shape: Extents) -> Fit:
    """One index picks from a column. An axis that has no index stays whole."""
    picked = [extent(as_size(size)) if size else None for size in node.marks[1::2]]
    row, column = picked[0], picked[1] if len(picked) > 1 else 1
    equal = tuple((dim, own) for dim, own in zip(shape, (row, column), strict=True) if own is not None)
    return Fit((shape[0] if row is None else 1, shape[1] if column is None else 1), equal)


def _blocks(node: Syntax, entries: list[Extents]) -> Fit:
    columns = int(node.marks[0])
    zeros: dict[str | Syntax, Extents] = {x: elastic(x) for x in node.operands if x.is_zero}
    shapes = [zeros.get(x, shape) for x, shape in zip(node.operands, entries, strict=True)]
    heights: list[Extent] = [shape[0] for shape in shapes[::columns]]
    widths: list[Extent] = [shape[1] for shape in shapes[:columns]]
    spend(len(shapes) * (1 + len(zeros) // 50))
    equal = tuple(
        pair
        for at, shape in enumerate(shapes)
        for pair in _same(shape, (heights[at // columns], widths[at % columns]))
    )
    return Fit((joined("+", *heights), joined("+", *widths)), equal, shapes=zeros)
