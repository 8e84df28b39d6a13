"""Solving `gradient = 0`: a linear matrix equation here, and a scalar one by SymPy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sympy

from derivations.algebra.jacobians import NoMatrixForm, jacobian
from derivations.algebra.scalars import LARGEST_SCALAR, NoExpression, Scalar, from_sympy, holds, leaf, opened
from derivations.algebra.words import (
    Rewriter,
    Term,
    Word,
    build,
    expand,
    scaled,
    split,
    terms_of,
    tidy,
    transposed,
)
from derivations.errors import DerivationError, TooLarge
from derivations.kernel.signs import as_product, entry_signs, form_signs
from derivations.terms import nodes as e
from derivations.terms.traversal import contains, substitute

_LARGEST_POWER = 64


@dataclass(frozen=True)
class LinearSystem:
    """Σ A·variable·C = right, over the pairs (A, C)."""

    variable: e.Symbol
    pairs: tuple[tuple[e.Expr, e.Expr], ...]
    right: e.Expr

    @property
    def left(self) -> e.Expr:
        return tidy(e.Add(tuple(A * self.variable * C for A, C in self.pairs)))


@dataclass(frozen=True)
class Linearised:
    """`before`·gradient·`after` is `expanded`, which is the system's left side minus its right."""

    divisor: e.Expr
    before: e.Expr
    after: e.Expr
    expanded: e.Expr
    system: LinearSystem

    @property
    def only_scaled(self) -> bool:
        return isinstance(self.before, e.Identity) and isinstance(self.after, e.Identity)


@e.node
class Eigenvectors(e.Expr):
    """The columns V with AV = BVΛ and VᵀBV = I, for the `count` largest or smallest eigenvalues."""

    A: e.Expr
    B: e.Expr
    count: e.Dim
    largest: bool

    def _checked_shape(self) -> e.Shape:
        return self.A.shape[0], self.count


def as_system(left: e.Expr, variable: e.Symbol) -> LinearSystem | None:
    """`left = 0`, if it is linear as it stands."""
    return (_vector_system if variable.shape[1] == 1 else _matrix_system)(left, variable)


def _is_nonzero(factor: Scalar) -> bool:
    base, exponent = factor.as_base_exp()
    return bool(base.is_Number or exponent.is_negative or 0 not in entry_signs(base.expr))


def linearise(gradient: e.Expr, variable: e.Symbol) -> Linearised | None:
    """The stationarity condition as a linear system, if scaling it or multiplying by an invertible matrix
    makes it one.
    """
    varying = [t for t in terms_of(gradient) if contains(build([t], gradient.shape), variable)]
    if not varying:
        return None
    divisor = _divisor(varying[0].coefficient, terms_of(gradient), variable)
    rewriter = Rewriter(True, around=variable)
    terms = rewriter.terms(build(scaled(terms_of(gradient), 1 / divisor), gradient.shape))
    reduced = build(terms, gradient.shape)
    for before, after in _multipliers(terms, variable):
        cleared = Rewriter(True, around=variable).terms(before * reduced * after)
        # The first term with the unknown in it gets the coefficient 1, or as near as is safe.
        leading = (t.coefficient for t in cleared if contains(build([t], gradient.shape), variable))
        number = next(leading, sympy.S.One).as_coeff_Mul()[0]
        for scale in number, -number:
            expanded = build(scaled(cleared, 1 / scale), gradient.shape)
            if (system := as_system(expanded, variable)) is None:
                break
            if scale != number or not isinstance(system.pairs[0][0], e.Neg):
                whole = from_sympy(divisor * scale)
                return Linearised(whole, before, after, positives_first(expanded), system)
    return None


def _divisor(leading: Scalar, terms: Sequence[Term], variable: e.Symbol) -> Scalar:
    """As much of the leading coefficient as is not zero, and does not turn other terms into fractions."""

    def divides(factor: Scalar) -> bool:
        base, exponent = factor.as_base_exp()
        is_common = base.is_Number or all(term.coefficient.has(base) for term in terms)
        return is_common or exponent.is_negative or holds(base, lambda part: contains(part, variable))

    return sympy.Mul(*(x for x in sympy.Mul.make_args(leading) if _is_nonzero(x) and divides(x)))


def _multipliers(terms: list[Term], variable: e.Symbol) -> Iterator[tuple[e.Expr, e.Expr]]:
    rows, columns = map(e.Identity, variable.shape)
    starts = {term.word[:1] for term in terms}
    if (
        len(starts) == 1
        and (start := starts.pop())
        and start[0].shape == rows.shape
        and 0 not in form_signs(start[0])
    ):
        yield e.Inverse(start[0]), columns
    yield rows, columns
    if rows == columns and any(contains(x, e.Inverse(variable)) for term in terms for x in term.word):
        yield rows, variable
        yield variable, variable


def _vector_system(expanded: e.Expr, variable: e.Symbol) -> LinearSystem | None:
    try:
        matrix = jacobian(expanded, variable)
        if contains(matrix, variable) or isinstance(matrix, e.Zero):
            return None
        right = tidy(-substitute(expanded, {variable: e.Zero(variable.shape)}))
    except TooLarge:
        raise
    except (NoMatrixForm, DerivationError):
        return None
    return LinearSystem(variable, ((matrix, e.Identity(1)),), positives_first(right))


def positives_first(expr: e.Expr) -> e.Expr:
    return (
        e.Add(tuple(sorted(expr.terms, key=lambda t: isinstance(t, e.Neg))))
        if isinstance(expr, e.Add)
        else expr
    )


def _spliced(term: Term, variable: e.Symbol) -> Term:
    """(aᵀBb)·uvᵀ as u·aᵀBb·vᵀ, which shows it to be a product with B in it."""
    outside, inside = split(term.coefficient, lambda part: contains(part, variable))
    joint = next((at + 1 for at, letter in enumerate(term.word) if letter.shape[1] == 1), None)
    if joint is None or not inside.is_Symbol or not isinstance(inside.expr, e.Mul | e.Total):
        return term
    word = (as_product(inside.expr) if isinstance(inside.expr, e.Total) else inside.expr).factors
    word = word if variable in word else transposed(word)
    return Term(outside, term.word[:joint] + word + term.word[joint:])


def _matrix_system(expanded: e.Expr, variable: e.Symbol) -> LinearSystem | None:
    rows, columns = ((dim, dim) for dim in variable.shape)
    constants: list[Term] = []
    lefts: dict[Word, list[Term]] = {}
    for term in Rewriter(True, around=variable).terms(expanded):
        coefficient, word = _spliced(term, variable)
        varying = [at for at, letter in enumerate(word) if contains(letter, variable)]
        if holds(coefficient, lambda part: contains(part, variable)) or [word[at] for at in varying] not in (
            [],
            [variable],
        ):
            return None
        if varying:
            lefts.setdefault(word[varying[0] + 1 :], []).append(Term(coefficient, word[: varying[0]]))
        else:
            constants.append(Term(-coefficient, word))
    rights: dict[e.Expr, list[Term]] = {}
    for word, terms in lefts.items():
        # Left factors that differ only by a scalar are the same factor.
        common = sympy.Mul(*filter(_is_nonzero, sympy.Mul.make_args(terms[0].coefficient)))
        common = terms[0].coefficient if len(terms) == 1 else common
        rights.setdefault(build(scaled(terms, 1 / common), rows), []).append(Term(common, word))
    pairs = tuple((left, build(terms, columns)) for left, terms in rights.items())
    return LinearSystem(variable, pairs, positives_first(build(constants, variable.shape))) if pairs else None


def scalar_roots(derivative: e.Expr, variable: e.Symbol) -> list[e.Expr] | None:
    """The candidate real roots of a scalar equation, or None if it is beyond a closed form here."""
    unknown = leaf(variable)
    for form in derivative, expand(derivative, around=variable):
        equation = opened(form, variable)
        if not holds(equation, lambda part: part != variable and contains(part, variable)):
            break
    else:
        return None
    # SymPy takes x^(p/q) and exp(px/q) for powers of degree p, and expands them.
    powers = [x.exp.as_coeff_Mul()[0] for x in equation.atoms(sympy.Pow, sympy.exp) if x.has(unknown)]
    if sympy.count_ops(equation) > LARGEST_SCALAR or any(max(abs(x.p), x.q) > _LARGEST_POWER for x in powers):
        return None
    above, below = sympy.fraction(sympy.together(equation))
    # A factor such as exp(−x) or xᵃ is never zero, and would only hide the polynomial beside it.
    factors = sympy.Mul.make_args(sympy.factor_terms(sympy.expand(above, log=False)))
    above = sympy.Mul(*(factor for factor in factors if not factor.is_nonzero))
    if not above.has(unknown):
        return []
    polynomial = above.as_poly()
    generators = [g for g in polynomial.gens if g.has(unknown)] if polynomial is not None else []
    if len(generators) > 2 or not generators:
        return None
    roots = []
    for factor, _ in sympy.factor_list(polynomial)[1]:
        found = _roots(factor, generators, unknown)
        if found is None:
            return None
        roots += found
    allowed = [
        r
        for r in roots
        if not r.has(sympy.I) and r.is_extended_real is not False and r.is_finite is not False
    ]
    allowed = [
        r for r in allowed if not (unknown.is_positive and r.is_nonpositive) and below.subs(unknown, r) != 0
    ]
    try:
        return [from_sympy(sympy.factor_terms(root)) for root in dict.fromkeys(allowed)]
    except NoExpression:
        return None


def _roots(factor: sympy.Poly, generators: list[Scalar], unknown: Scalar) -> list[Scalar] | None:
    """Roots of a quadratic in a power of one simple function of the unknown."""
    used = [generator for generator in generators if factor.degree(generator)]
    if not used:
        return []
    if len(used) > 1 or not all(
        x.is_polynomial(unknown) and sympy.degree(x, unknown) <= 2 for x in used[0].args
    ):
        return None
    inner = sympy.Dummy()
    polynomial = sympy.Poly(factor.as_expr().subs(used[0], inner), inner)
    (step,), reduced = polynomial.deflate()
    if reduced.degree() > 2:
        return None
    if (
        reduced.degree() == 2
        and (used[0].is_positive or step % 2 == 0)
        and (reduced.LC() * reduced.TC()).is_negative
    ):
        # The roots have opposite signs, so the larger is the only positive one.
        a, b, c = (reduced * sympy.sign(reduced.LC())).all_coeffs()
        powers = [(sympy.sqrt(b**2 - 4 * a * c) - b) / (2 * a)]
    else:
        powers = list(sympy.roots(reduced))
    values = [value for power in powers for value in _real_roots(power, step, bool(used[0].is_positive))]
    try:
        solutions = sympy.solve(used[0] - inner, unknown, check=False, simplify=False)
    except NotImplementedError:
        return None
    values = [value for value in values if not (used[0].is_positive and value.is_nonpositive)]
    return [solution.subs(inner, value) for value in values for solution in solutions]


def _real_roots(power: Scalar, degree: int, positive: bool) -> list[Scalar]:
    root = power ** sympy.Rational(1, degree)
    if positive or degree == 1:
        return [root]
    if degree % 2 == 0:
        return [root, -root]
    return [root if power.is_positive else sympy.sign(power) * abs(power) ** sympy.Rational(1, degree)]
