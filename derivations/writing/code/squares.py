"""Recognises normal equations, Σ AᵀWA·θ = Σ AᵀWb, and writes the least-squares call that solves them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import sympy

from derivations.algebra.scalars import Scalar, from_sympy, holds
from derivations.algebra.words import (
    Term,
    Word,
    build,
    expand,
    is_symmetric,
    terms_of,
    tidy,
    transposed,
)
from derivations.kernel.signs import NOT_NEGATIVE, entry_signs
from derivations.terms import nodes as e
from derivations.terms.traversal import walk
from derivations.writing.code.nodes import Call
from derivations.writing.code.values import slots
from derivations.writing.code.words import Monomial, diagonal_entries, is_diagonal, monomial


@dataclass
class _Squares:
    """coefficient·(Aθ − b)ᵀW(Aθ − b), where Aᵀ is `outer` and W is `middle`; either may be empty."""

    coefficient: Scalar
    outer: Word
    middle: Word
    targets: list[Term] = field(default_factory=list)


def _merged(term: Term) -> Term:
    """Merge neighbouring diagonal matrices: diag(a)diag(b) is diag(a ⊙ b)."""
    if not term.word:
        return term
    merged = monomial(e.Mul(term.word))
    return Term(term.coefficient, merged.word) if merged == Monomial(word=merged.word) else term


def _symmetrised(terms: list[Term]) -> list[Term]:
    """XᵀWX + XᵀWᵀX as Xᵀ(W + Wᵀ)X, which is what a W not declared symmetric leaves."""
    for first, (coefficient, word) in enumerate(terms):
        for at, W in enumerate(word):
            twin = Term(coefficient, (*word[:at], W.T, *word[at + 1 :]))
            if isinstance(W, e.Symbol | e.Inverse) and twin in terms:
                rest = [x for other, x in enumerate(terms) if other not in (first, terms.index(twin))]
                return _symmetrised([Term(coefficient, (*word[:at], W + W.T, *word[at + 1 :])), *rest])
    return terms


def as_squares(term: Term) -> _Squares | None:
    """The sum of squares whose matrix is the term, if that is c·AᵀWA with a symmetric W."""
    coefficient, word = _merged(term)
    half = len(word) // 2
    outer, middle = word[:half], word[half : len(word) - half]
    mirrored = all(tidy(a.T) == tidy(b) for a, b in zip(outer, reversed(word), strict=False))
    if not mirrored or not all(map(is_symmetric, middle)):
        return None
    return _Squares(coefficient, outer, middle)


def _target(squares: _Squares, term: Term) -> Term | None:
    """b, if the term is coefficient·AᵀWb and finding b divides by nothing that might be zero."""
    coefficient, word = _merged(term)
    if any(isinstance(W, e.Inverse) and gram_factor(W.arg) for W in squares.middle):
        return None  # the term holds a least-squares solution, which is more accurate computed whole
    ratio, start = coefficient / squares.coefficient, squares.outer + squares.middle
    if holds(sympy.denom(sympy.denom(coefficient) / sympy.denom(ratio)), lambda x: not isinstance(x, e.Size)):
        return None
    if word[: len(start)] == start:
        return Term(ratio, word[len(start) :])
    rest = word[len(squares.outer) :]
    weighted = squares.middle and is_diagonal(squares.middle[0]) and rest and rest[-1].shape[1] == 1
    if not weighted or word[: len(squares.outer)] != squares.outer:
        return None
    column = (
        e.Hadamard((rest[0].parts[0], e.product(list(rest[1:])))) if is_diagonal(rest[0]) else e.Mul(rest)
    )
    quotient = tidy(e.ElementDiv(column, squares.middle[0].parts[0]))
    divisors = [
        {x.denominator for x in walk(y) if isinstance(x, e.ElementDiv)} for y in (quotient, tidy(column))
    ]
    return Term(ratio, (quotient,)) if divisors[0] <= divisors[1] else None


def minimiser(
    matrix: list[Term], right: list[Term], shape: e.Shape, within: Sequence[e.Expr] = ()
) -> e.Expr | None:
    """The solution of matrix·θ = right, if those are the normal equations of a sum of squares.

    `within` is R and r, to minimise that sum where Rθ = r.
    """
    matrix, right = _symmetrised(matrix), _symmetrised(right)
    sums = [squares for term in matrix if (squares := as_squares(term))]
    if len(sums) < len(matrix):
        return None
    linear = []
    for term in right:
        for squares in sorted(sums, key=lambda x: -len(x.outer + x.middle)):
            if target := _target(squares, term):
                squares.targets.append(target)
                break
        else:
            linear.append(term)
    blocks = [block for squares in sums if (block := _block(squares, shape))]
    if len(blocks) < len(sums):
        return None
    return _call(sums, blocks, linear, shape, within)


def _call(
    sums: list[_Squares], blocks: list[e.Expr], linear: list[Term], shape: e.Shape, within: Sequence[e.Expr]
) -> e.Expr:
    """Chooses the helper of `runtime`. `blocks` are the sums as code, and `linear` the other terms."""
    name = "_least_squares" if all(map(_is_never_negative, sums)) else "_signed_squares"
    arguments, operands = f"[{slots(len(blocks))}]", tuple(blocks)
    if linear:
        arguments += f", linear={{{len(blocks)}}}"
        operands += (build(linear, shape),)
    penalties = [at for at, squares in enumerate(sums) if not squares.outer + squares.middle]
    if within:
        form = f"_within({slots(2, first=len(operands))}, {name}, {arguments})"
        operands = (*operands, *within)
    elif len(sums) == 2 and len(penalties) == 1 and not linear and sums[1 - penalties[0]].outer:
        penalty = sums[penalties[0]]
        form = f"_ridge({name}, {slots(3)})"
        operands = blocks[1 - penalties[0]], build(penalty.targets, shape), from_sympy(penalty.coefficient)
    else:
        form = f"{name}({arguments})"
    return Call(shape, f"{form}.ravel()" if 1 in shape else form, operands, "solution")


def _is_never_negative(squares: _Squares) -> bool:
    """Whether the weights are known not to be negative. Of a full W that shows only when it is factored."""
    weights = [diagonal_entries(W) for W in squares.middle]
    return all(x and entry_signs(x) <= NOT_NEGATIVE for x in (from_sympy(squares.coefficient), *weights))


def gram_factor(matrix: e.Expr) -> e.Expr | None:
    """X, if the matrix is XᵀX."""
    match terms_of(matrix):
        case [Term(coefficient, (left, X))] if coefficient == 1 and transposed((X,)) == (left,):
            return X
    return None


def _block(squares: _Squares, shape: e.Shape) -> e.Expr | None:
    """(A, b, weights) as code, unless W is of a kind that should not be built."""
    A = e.product(list(transposed(squares.outer))) if squares.outer else e.Identity(shape[0])
    b, weight = build(squares.targets, (A.shape[0], shape[1])), from_sympy(squares.coefficient)
    W = squares.middle[0] if squares.middle else None
    plain, projected = "({0}, {1}, {2})", "(_projected({0}, {1}), {2}, {3})"

    def code(form: str, *args: e.Expr) -> e.Expr:
        return Call(e.SCALAR, form, args, "squares")

    if W is None and isinstance(A, e.Add) and isinstance(A.terms[0], e.Symbol):  # as centred data are
        return code(projected, A, A.terms[0], b, weight)
    if W is None:
        return code(plain, A, b, weight)
    if isinstance(W, e.Inverse) and (X := gram_factor(W.arg)):  # uᵀ(XᵀX)⁻¹u is ‖X(XᵀX)⁻¹u‖²
        return code(plain, tidy(X * W * A), e.Zero((X.shape[0], shape[1])), weight)
    if entries := diagonal_entries(W):
        return code(plain, A, b, weight * entries)
    if isinstance(W, e.Inverse):
        return code("_whitened({0}, {1}, {2}, {3}, inverse=True)", A, b, weight, W.arg)
    if any(isinstance(x, e.Symbol) and x.shape == W.shape for x in walk(W)):
        return code("_whitened({0}, {1}, {2}, {3})", A, b, weight, W)
    if isinstance(expand(W * W - W), e.Zero):  # a projection, such as centring, is its own square root
        return code(projected, e.Mul((W, A)), A, e.Mul((W, b)), weight)
    return None
