"""Which instances of the laws of determinants to try. Completion then relates what they mention."""

from collections.abc import Iterator

from derivations.algebra.proving.completion import Completion
from derivations.algebra.proving.facts import Fact, Use
from derivations.algebra.proving.polynomials import IDENTITY, Polynomial, frozen, scaled, subtracted
from derivations.algebra.proving.ratios import ONE
from derivations.algebra.proving.relations import Relations, splits
from derivations.algebra.proving.spelling import common_factor
from derivations.kernel import laws
from derivations.kernel.signs import form_signs
from derivations.kernel.theorem import Theorem
from derivations.terms import nodes as e
from derivations.terms.traversal import walk

_PRODUCT, _SWAP, _TRIANGLE = (
    "determinant of a product",
    "Sylvester's identity",
    "determinant of a block triangle",
)
Law = tuple[Theorem, str]


def _without_trivial(expr: e.Expr) -> e.Expr:
    """Without det(I), and without det round a scalar."""
    if isinstance(expr, e.Mul):
        return e.product([part for part in map(_without_trivial, expr.factors) if e.constant(part) != 1])
    if isinstance(expr, e.Det) and isinstance(expr.arg, e.Identity):
        return e.number(1)
    return expr.arg if isinstance(expr, e.Det) and expr.arg.is_scalar else expr


class Determinants:
    def __init__(self, system: Completion, relations: Relations) -> None:
        self.system, self.relations = system, relations
        self._done: set[object] = set()

    def widen(self) -> bool:
        """Take one step from each determinant that has been met. Whether there was one to take."""
        system = self.system
        matrices = [x.expr.arg for x in system.algebra.variables if isinstance(x.expr, e.Det)]
        if matrices and not self._done:
            for inverse in self.relations.inverses:
                system.learn_nonzero(e.Det(inverse.arg), Fact.of(laws.regular(inverse.arg)))
        before = len(self._done)
        for matrix in matrices:
            polynomial = self.system.reduced(matrix)
            if polynomial and (key := (frozen(polynomial), matrix.shape)) not in self._done:
                self._done |= {key, (frozen(system.algebra.transposed(polynomial)), matrix.shape)}
                self._add(self._laws(polynomial, matrix.shape))
                self._add(law for other in matrices for law in self._products(matrix, other))
        return len(self._done) > before

    def _add(self, found: Iterator[Law]) -> None:
        for theorem, name in found:
            left, right = map(_without_trivial, theorem.statement.expressions)
            self.system.add(self.system.equation(left, right, [Use(Fact.of(theorem, name))]).as_lemma())

    def _spelt(self, expr: e.Expr) -> e.Expr:
        return self.system.speller.expression(self.system.reduced(expr), expr.shape)

    def _products(self, A: e.Expr, B: e.Expr) -> Iterator[Law]:
        """A product that is a multiple of the identity, as QᵀQ may be."""
        if A.shape != B.shape:
            return
        for left, right in (A, B), (A.T, B), (A, B.T):
            if self.system.reduced(e.Mul((left, right))).keys() == {""}:
                yield laws.det_of_product(left, right), _PRODUCT

    def _laws(self, matrix: Polynomial, shape: e.Shape) -> Iterator[Law]:
        system, speller = self.system, self.system.speller
        whole = speller.expression(matrix, shape)
        if isinstance(whole, e.Block) and len(whole.entries) == 4 and whole.heights == whole.widths:
            yield from self._of_blocks(*whole.entries)
            return
        common = next(iter(matrix.values())) if len(matrix) == 1 else common_factor(list(matrix.values()))
        common = matrix[""] if "" in matrix and system.is_unit(matrix[""]) else common
        if common != ONE:
            rest = speller.expression(scaled(matrix, common.inverse()), shape)
            yield laws.det_of_product(speller.scalar(common), rest), _PRODUCT
            return
        if isinstance(whole, e.Kron) and whole.left.shape[0] == whole.left.shape[1]:
            yield laws.det_of_kron(whole.left, whole.right), "determinant of a Kronecker product"
        if isinstance(whole, e.Diag) and not any(isinstance(part, e.Entry) for part in walk(whole)):
            yield laws.det_of_diagonal(whole.arg, e.Index("i", shape[0])), "determinant of a diagonal matrix"
        squares = [(A, B) for A, B in self._factors(matrix, shape) if A.shape == B.shape]
        for A, B in squares[: 1 if len(matrix) == 1 else 2]:
            yield laws.det_of_product(A, B), _PRODUCT
        if matrix.get("") == ONE:
            for A, B in self._factors(subtracted(matrix, IDENTITY), shape):
                yield laws.det_of_swap(A, B), _SWAP
        yield from self._by_pivots(whole, matrix)

    def _factors(self, matrix: Polynomial, shape: e.Shape) -> Iterator[tuple[e.Expr, e.Expr]]:
        algebra, plain = self.system.algebra, self.system.speller.plain
        for first, second in splits(self.system, matrix):
            inner = algebra.columns(max(first, key=len))
            yield plain(first, (shape[0], inner)), plain(second, (inner, shape[1]))

    def _by_pivots(self, whole: e.Expr, matrix: Polynomial) -> Iterator[Law]:
        """A + B = A(I + A⁻¹B), where A is known to be invertible."""
        self.relations.invert_definite(*(part for part in walk(whole) if part != whole))
        self.system.settle()
        for pivot, inverse in self.relations.pivots:
            own = self.system.reduced(pivot) if pivot.shape == whole.shape else {}
            if own and own.keys() <= matrix.keys():
                yield laws.det_of_product(pivot, self._spelt(e.Mul((inverse, whole)))), _PRODUCT

    def _inverse(self, block: e.Expr) -> e.Expr | None:
        own = self.system.reduced(block)
        if own.keys() == {""}:
            return (
                self.system.speller.plain({"": own[""].inverse()}, block.shape)
                if self.system.is_unit(own[""])
                else None
            )
        known = (
            inverse
            for pivot, inverse in self.relations.pivots
            if pivot.shape == block.shape and self.system.reduced(pivot) == own
        )
        return next(known, e.Inverse(block) if 0 not in form_signs(block) else None)

    def _of_blocks(self, A: e.Expr, B: e.Expr, C: e.Expr, D: e.Expr) -> Iterator[Law]:
        """Block elimination leaves the Schur complement of whichever diagonal block is invertible."""
        first, second, zero = e.Identity(A.shape[0]), e.Identity(D.shape[0]), e.Zero(C.shape)
        if isinstance(C, e.Zero) or isinstance(B, e.Zero):
            yield laws.det_of_triangle(*((A, B, D) if isinstance(C, e.Zero) else (A.T, C.T, D.T))), _TRIANGLE
            return
        for is_first, pivot in (True, A), (False, D):
            if (inverse := self._inverse(pivot)) is None:
                continue
            multiplier = self._spelt(e.Mul((C, inverse) if is_first else (inverse, C)))
            rest = self._spelt(D - e.Mul((multiplier, B)) if is_first else A - e.Mul((B, multiplier)))
            top, bottom = (A, rest) if is_first else (rest, D)
            lower, upper = (
                e.Block(2, (first, e.Zero(B.shape), multiplier, second)),
                e.Block(2, (top, B, zero, bottom)),
            )
            yield laws.det_of_triangle(first, multiplier.T, second), _TRIANGLE
            yield laws.det_of_triangle(top, B, bottom), _TRIANGLE
            yield laws.det_of_product(*((lower, upper) if is_first else (upper, lower))), _PRODUCT
