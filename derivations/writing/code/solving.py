"""How `solve` works: by least squares where it can, since forming XᵀX squares the condition number."""

from contextlib import suppress

import sympy

from derivations.algebra.equations import LinearSystem, as_system
from derivations.algebra.jacobians import NoMatrixForm, jacobian
from derivations.algebra.scalars import Scalar, from_sympy, holds
from derivations.algebra.words import (
    ONE,
    Term,
    Word,
    build,
    is_symmetric,
    scaled,
    split,
    terms_of,
    tidy,
    transposed,
)
from derivations.errors import DerivationError
from derivations.kernel.signs import entry_signs
from derivations.steps import Formulas, Solved
from derivations.terms import nodes as e
from derivations.terms.traversal import contains, substitute, unfold
from derivations.writing.code.nodes import Call
from derivations.writing.code.squares import as_squares, minimiser
from derivations.writing.code.values import slots


def solution(solved: Solved) -> e.Expr:
    _, equation, value, system = solved
    if system is None:
        assert value is not None
        return value
    if len(system.pairs) > 1:
        return _sylvester(system)
    if not system.variable.is_scalar and any(map(_holds_product, system.pairs[0])):
        with suppress(NoMatrixForm, DerivationError):
            value = _least_squares(unfold(equation), system.variable) or value
    ((A, C),) = system.pairs
    return value or e.Mul((e.Inverse(A), system.right, e.Inverse(C)))


def within_constraints(formulas: Formulas) -> e.Expr | None:
    """Least squares on the null space of linear equations, which they then meet to the last digit."""
    variable = formulas.variable
    is_one_vector = not formulas.others and variable.shape[1] == 1 and not variable.is_scalar
    if not is_one_vector or not formulas.constraints:
        return None
    if any(each.relation != "=" or each.left.shape[1] != 1 for each in formulas.constraints):
        return None
    systems = [as_system(tidy(each.difference), variable) for each in formulas.constraints]
    if None in systems or (whole := as_system(unfold(formulas.gradient), variable)) is None:
        return None
    rows = e.Block(1, tuple(system.pairs[0][0] for system in systems if system))
    values = e.Block(1, tuple(system.right for system in systems if system))
    matrix, right = unbracketed(whole.pairs[0][0]), unbracketed(whole.right)
    sign = -1 if matrix[0].coefficient.could_extract_minus_sign() else 1
    return minimiser(scaled(matrix, sign), scaled(right, sign), variable.shape, (rows, values))


def _holds_product(matrix: e.Expr) -> bool:
    return any(len(term.word) > 1 for term in unbracketed(matrix))


def _sylvester(system: LinearSystem) -> e.Expr:
    """Solves Σ A·B·C = D for B: as Sylvester's equation for two symmetric terms, and otherwise by vec."""
    lefts, rights = zip(*system.pairs, strict=True)
    shape = system.variable.shape
    if len(lefts) == 2 and all(is_symmetric(x) for x in (*lefts, *rights)) and 1 not in shape:
        return Call(
            shape,
            "_sylvester({0}, {1}, {2}, {3}, {4})",
            (lefts[0], rights[0], lefts[1], rights[1], system.right),
        )
    pairs = [Call(e.SCALAR, "({0}, {1})", pair, "pair") for pair in system.pairs]
    return Call(shape, f"_kronecker([{slots(len(pairs))}], {{{len(pairs)}}})", (*pairs, system.right))


def _bracketed(letter: e.Expr) -> Word:
    if isinstance(letter, e.Transpose):
        return tuple(term.T for term in _bracketed(letter.arg))
    return letter.terms if isinstance(letter, e.Add) else ()


def unbracketed(expr: e.Expr, variable: e.Symbol | None = None) -> list[Term]:
    """The terms, with no bracket left that stands alone or that holds the variable."""
    found = []
    for coefficient, word in terms_of(expr):
        for at, letter in enumerate(word):
            parts = _bracketed(letter)
            if parts and (len(word) == 1 or (variable and contains(letter, variable))):
                for part in parts:
                    found += scaled(
                        unbracketed(e.Mul((*word[:at], part, *word[at + 1 :])), variable), coefficient
                    )
                break
        else:
            found.append(Term(coefficient, word))
    return found


def _linear_parts(gradient: e.Expr, variable: e.Symbol) -> list[tuple[Scalar, Word, Word]] | None:
    """Each term c·P·variable·Q of a gradient that is affine in the variable, as (c, P, Q)."""
    if variable.shape[1] == 1:
        matrix = jacobian(gradient, variable)
        return None if contains(matrix, variable) else [(c, word, ()) for c, word in unbracketed(matrix)]
    parts = []
    for coefficient, word in unbracketed(gradient, variable):
        varying = [letter for letter in word if contains(letter, variable)]
        if varying not in ([], [variable]) or holds(coefficient, lambda x: contains(x, variable)):
            return None
        if varying:
            at = word.index(variable)
            parts.append((coefficient, word[:at], word[at + 1 :]))
    return parts


def _least_squares(gradient: e.Expr, variable: e.Symbol) -> e.Expr | None:
    """The zero of the gradient as a call of least squares, if it is the gradient of a sum of squares."""
    parts = _linear_parts(gradient, variable)
    if parts is None:
        # A function of a sum of squares, such as its logarithm, only scales the gradient.
        terms = terms_of(gradient)
        factor = split(terms[0].coefficient, lambda part: contains(part, variable))[1]
        gradient = build(scaled(terms, 1 / factor), gradient.shape)
        parts = _linear_parts(gradient, variable)
    if not parts:
        return None
    # Dividing by the first factor that cannot be zero turns a maximum into a minimum.
    divisor = sympy.Mul(*(x for x in sympy.Mul.make_args(parts[0][0]) if 0 not in entry_signs(from_sympy(x))))
    right = scaled(unbracketed(substitute(gradient, {variable: e.Zero(variable.shape)})), -1 / divisor)
    lefts = [Term(c / divisor, P) for c, P, _ in parts]
    rights = [Term(c / divisor, transposed(Q)) for c, _, Q in parts]
    rows, columns = variable.shape
    if not any(term.word for term in rights):
        return minimiser(lefts, right, variable.shape)
    if not any(term.word for term in lefts):
        found = minimiser(rights, [Term(c, transposed(word)) for c, word in right], (columns, rows))
        return found and found.T
    if len(parts) > 1 or not (second := as_squares(Term(ONE, rights[0].word))):
        return None
    # ‖ABC − D‖²: first for BC, and then for B.
    end = transposed(second.outer + second.middle)
    # An outer product would have to be built as D.
    if not all(word[1:][-len(end) :] == end and all(1 not in x.shape for x in word) for _, word in right):
        return None
    first = minimiser(lefts, [Term(c, word[: -len(end)]) for c, word in right], (rows, end[0].shape[0]))
    found = first and minimiser(
        [Term(ONE, rights[0].word)], [Term(ONE, (*transposed(end), first.T))], (columns, rows)
    )
    return found and found.T
