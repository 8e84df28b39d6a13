"""Inverses of XᵀX and its relatives, by QR: forming the product would square the condition number."""

from derivations.algebra.words import ONE, Term, Word, transposed
from derivations.terms import nodes as e
from derivations.terms.traversal import rebuild, walk
from derivations.writing.code.nodes import Call
from derivations.writing.code.solving import unbracketed
from derivations.writing.code.squares import gram_factor, minimiser


def without_normal_equations(expr: e.Expr) -> e.Expr:
    if not any(_is_gram_inverse(part) for part in walk(expr)):
        return expr
    if isinstance(expr, e.Named) and not expr.arguments:
        return without_normal_equations(expr.body)
    if isinstance(expr, e.Inverse | e.Mul) and (changed := _of_product(_flat(expr))):
        return changed
    return rebuild(expr, without_normal_equations)


def _is_gram_inverse(expr: e.Expr) -> bool:
    return (
        isinstance(expr, e.Inverse)
        and not expr.is_scalar
        and any(len(term.word) > 1 for term in unbracketed(expr.arg))
    )


def _flat(expr: e.Expr) -> Word:
    """The factors of a product, with names written out. A 1×1 product among them stays whole."""
    if isinstance(expr, e.Named) and not expr.arguments:
        return _flat(expr.body)
    if not isinstance(expr, e.Mul):
        return (expr,)
    word: Word = ()
    for factor in expr.factors:
        word += (factor,) if factor.is_scalar else _flat(factor)
    return word


def _of_product(factors: Word) -> e.Expr | None:
    """The product with each (AᵀA)⁻¹ replaced by QR or least squares, from right to left."""
    at = next((at for at in reversed(range(len(factors))) if _is_gram_inverse(factors[at])), None)
    if at is None:
        return None
    before, inverse, after = factors[:at], factors[at], factors[at + 1 :]
    assert isinstance(inverse, e.Inverse)
    if (A := gram_factor(inverse.arg)) and before[-1:] == (A,) and after[:1] == transposed((A,)):
        Q = Call(A.shape, "_orthonormal({0})", (A,), "basis")  # the projection A(AᵀA)⁻¹Aᵀ is QQᵀ
        return without_normal_equations(e.Mul((*before[:-1], Q, Q.T, *after[1:])))
    # As a target for least squares, Aᵀ alone would be Aᵀ times an identity with a row for each sample.
    takes_rest = bool(after) and e.Mul(after).shape[0] == inverse.shape[0] and _is_narrow(after)
    right = unbracketed(e.Mul(after)) if takes_rest else [Term(ONE)]
    shape = e.Mul(after).shape if takes_rest else inverse.shape
    if not (solved := minimiser(unbracketed(inverse.arg), right, shape)):
        return None
    return without_normal_equations(e.Mul((*before, solved, *(() if takes_rest else after))))


def _is_narrow(word: Word) -> bool:
    return e.Mul(word).shape[1] == 1 or not isinstance(word[-1], e.Transpose)
