"""Between sums over an index and matrix products, and the logarithm of a product."""

from contextlib import suppress

import sympy

from derivations.algebra.scalars import Scalar, from_sympy
from derivations.algebra.words import Rewriter, Term, Word, build, split, terms_of, tidy, transposed
from derivations.errors import TooLarge
from derivations.terms import nodes as e
from derivations.terms.functions import DEFINED
from derivations.terms.traversal import free_indices, rebuild, substitute, walk


def stacked(body: e.Expr, index: e.Index) -> e.Expr:
    """The matrix whose row `index` is `body`, a scalar or a row."""
    if index not in free_indices(tidy(body)):
        return tidy(e.Ones((index.dim, 1)) * body)
    match body:
        case e.Entry(arg, row, column) if index not in free_indices(arg) and row != column:
            if row == index:
                return arg if column is None else e.Entry(arg, None, column)
            return arg.T if row is None else e.Entry(arg, row).T
        case e.Transpose(e.Entry(arg, None, column)) if column == index and index not in free_indices(arg):
            return arg.T
        case e.Named("max" | "min" | "huber" as name, _, (a, b)):
            return DEFINED[name][1](
                *(tidy(stacked(x, index)) if index in free_indices(x) else x for x in (a, b))
            )
        case e.Named(_, inner):
            return stacked(inner, index)
        case e.Add(terms):
            return e.Add(tuple(stacked(term, index) for term in terms))
        case e.Neg(arg):
            return -stacked(arg, index)
        case e.Apply(function, arg):
            return e.Apply(function, stacked(arg, index))
        case e.Pow(e.Norm(2, arg), exponent) if 1 in arg.shape and e.constant(exponent) == 2:
            rows = stacked(tidy(arg if arg.shape[0] == 1 else arg.T), index)
            return e.ElementPow(rows, exponent) * e.Ones((rows.shape[1], 1))
        case e.Pow(base, exponent) | e.ElementPow(base, exponent) if index not in free_indices(exponent):
            return e.ElementPow(stacked(base, index), exponent)
        case e.Div(above, below) if above.is_scalar and index in free_indices(below):
            return e.ElementDiv(stacked(above, index), stacked(below, index))
        case e.Div(above, below) if index not in free_indices(below):
            return stacked(above, index) / below
        case e.Transpose(e.Add(terms)):
            return stacked(e.Add(tuple(tidy(term.T) for term in terms)), index)
        case e.Transpose(e.Apply(function, arg)):
            return e.Apply(function, stacked(tidy(arg.T), index))
        case e.Total(arg) if 1 in arg.shape and not arg.is_scalar:
            rows = stacked(tidy(arg if arg.shape[0] == 1 else arg.T), index)
            return rows * e.Ones((rows.shape[1], 1))
        case e.Mul():
            return _stacked_product(body, index)
    return e.Stack(index, body)


def _varying(coefficient: Scalar, index: e.Index) -> tuple[e.Expr, list[e.Expr]]:
    """The constant part of a coefficient, and each factor that varies with the index as a column."""
    outside, inside = split(coefficient, lambda part: index in free_indices(part))
    if inside == 1:
        return from_sympy(outside), []
    columns = []
    for factor in sympy.Mul.make_args(inside):
        base, power = factor.as_base_exp()
        is_squared_norm = isinstance(base.expr, e.Norm) and power == 2
        if power in (1, 2) and not is_squared_norm:
            whole, times = from_sympy(base), int(power)
        else:
            whole, times = from_sympy(factor), 1
        column = _stacked_word(whole.factors, index) if isinstance(whole, e.Mul) else stacked(whole, index)
        columns += [tidy(column)] * times
    return from_sympy(outside), columns


def _entrywise(columns: list[e.Expr]) -> e.Expr:
    return e.Hadamard(tuple(columns)) if len(columns) > 1 else columns[0]


def _stacked_product(body: e.Expr, index: e.Index) -> e.Expr:
    coefficient, word = Rewriter().single(body)
    outside, columns = _varying(coefficient, index)
    if not word:
        return outside * _entrywise(columns or [e.Ones((index.dim, 1))])
    rows = _stacked_word(word, index)
    return outside * (e.Diag(_entrywise(columns)) * rows if columns else rows)


def _stacked_word(word: Word, index: e.Index) -> e.Expr:
    varying = [at for at, letter in enumerate(word) if index in free_indices(letter)]
    last = len(word) - 1
    if varying in ([], [0]):
        return e.product([stacked(word[0], index), *word[1:]])
    if word[-1].shape[1] == 1 and varying == [last]:
        return _stacked_word(transposed(word), index)
    if word[-1].shape[1] == 1 and varying == [0, last]:
        rows = e.Hadamard((_stacked_word(word[:-1], index), stacked(transposed(word[-1:])[0], index)))
        return rows * e.Ones((rows.shape[1], 1))
    match word:
        case e.Transpose(a), e.Diag(weights), b if varying == [1] and a.shape == b.shape == weights.shape:
            return stacked(tidy(weights.T), index) * tidy(e.Hadamard((a, b)))
    return e.Stack(index, e.product(word))


def _unsigned(term: e.Expr) -> e.Expr:
    return term.arg if isinstance(term, e.Neg) else term


def _total(columns: list[e.Expr]) -> e.Expr:
    """Σᵢ of the product of the columns' entries, as a norm, a trace or an inner product where it is one."""
    match columns:
        case [e.Apply("abs", arg)]:
            return e.Norm(1, arg)
        case [e.Mul((e.ElementPow(rows, exponent), e.Ones()))] if e.constant(exponent) == 2:
            return e.Norm(2, rows) ** 2
        case [e.Mul((M, e.ElementPow(f, exponent)))] if e.constant(exponent) == 2 and not M.is_scalar:
            return f.T * e.Diag(tidy(M.T * e.Ones((M.shape[0], 1)))) * f
        case [e.Mul((e.Hadamard((e.Mul() as a, b)), e.Ones()))]:  # Σᵢ aᵢᵀbᵢ
            return e.Trace(a * b.T)
        case [e.Neg(arg)]:
            return -_total([arg])
        case [e.Add(terms)] if any(isinstance(_total([term]), e.Trace) for term in map(_unsigned, terms)):
            return e.Add(tuple(_total([term]) for term in terms))
        case [e.Apply() as b, e.Symbol() as a] | [a, b]:
            return a.T * b
        case [a, b, c] if len({a, b, c}) == 2:
            twice = a if a in (b, c) else b
            return twice.T * e.Diag(next(x for x in columns if x != twice)) * twice
    return e.Total(_entrywise(columns))


def matrix_form(expr: e.Expr) -> e.Expr:
    """Each sum over an index as a matrix product, where there is one."""
    if isinstance(expr, e.Named) and expr.name in DEFINED and expr.arguments:
        return DEFINED[expr.name][1](*map(matrix_form, expr.arguments))
    if isinstance(expr, e.Named):
        return expr if not free_indices(expr) else matrix_form(expr.body)
    found = _as_product(rebuild(expr, matrix_form))
    match expr, found:
        case e.Mul((_, e.Sum())), e.Mul((scale, e.Add(terms))) if e.constant(scale):
            return tidy(e.Add(tuple(scale * term for term in terms)))
    if isinstance(expr, e.Sum) and _has_index(found) and not free_indices(expr):
        # A double sum such as Σᵢⱼ Aᵢⱼ(fᵢ − fⱼ)² may be one product for each of its terms.
        with suppress(TooLarge):
            by_terms = tidy(_termwise(Rewriter(distribute=True).expression(expr)))
            return found if _has_index(by_terms) else by_terms
    return found


def _has_index(expr: e.Expr) -> bool:
    return any(isinstance(part, e.Sum | e.Stack) for part in walk(expr))


def _termwise(expr: e.Expr) -> e.Expr:
    return expr if isinstance(expr, e.Named) else _as_product(rebuild(expr, _termwise))


def _as_product(expr: e.Expr) -> e.Expr:
    """Turn one sum over an index into a product. Its parts must be in matrix form already."""
    if isinstance(expr, e.Stack):
        return tidy(stacked(expr.body, expr.index))
    if not isinstance(expr, e.Sum):
        return expr
    if isinstance(tidy(expr.body), e.Zero):
        return e.Zero(expr.shape)
    index = expr.index
    coefficient, word = Rewriter().single(expr.body)
    outside, columns = _varying(coefficient, index)
    weights = _entrywise(columns or [e.Ones((index.dim, 1))])
    varying = [letter for letter in word if index in free_indices(letter)]
    if not varying:
        return tidy(outside * _total(columns or [weights]) * build([Term(sympy.S.One, word)], expr.shape))
    if expr.shape[0] == 1:
        return tidy(outside * weights.T * _stacked_word(word, index))
    cut = next((at + 1 for at, letter in enumerate(word) if letter.shape[1] == 1), 0)
    if not cut:
        return expr
    left = _stacked_word(transposed(word[:cut]), index).T
    return tidy(
        outside * left * (e.Diag(weights) * _stacked_word(word[cut:], index) if word[cut:] else weights)
    )


def by_components(expr: e.Expr, index: e.Index) -> e.Expr:
    """An inner product, or a squared norm, as a sum over its components."""
    match expr:
        case e.Pow(e.Norm(2, arg), exponent):
            return e.Sum(index, e.Pow(tidy(e.Entry(arg, index)), exponent))
        case e.Mul((first, *rest)) if first.shape == (1, index.dim):
            return e.Sum(index, tidy(e.Entry(first.T, index)) * e.Entry(e.product(rest), index))
    return rebuild(expr, lambda part: by_components(part, index))


def norms_as_products(expr: e.Expr) -> e.Expr:
    """‖u‖² as uᵀu."""
    match expr:
        case e.Pow(e.Norm(2, arg), exponent) if e.constant(exponent) == 2 and arg.shape[1] == 1:
            return arg.T * arg
    return expr if isinstance(expr, e.Named) else rebuild(expr, norms_as_products)


def products_as_norms(expr: e.Expr) -> e.Expr:
    """uᵀu as ‖u‖², and tr(UᵀU) likewise."""
    found = {}
    for part in walk(expr):
        product_ = part.arg if isinstance(part, e.Trace) else part
        if part.is_scalar and isinstance(product_, e.Mul) and not any(f.is_scalar for f in product_.factors):
            word, half = product_.factors, len(product_.factors) // 2
            for turn in range(len(word) if isinstance(part, e.Trace) else 1):
                turned = word[turn:] + word[:turn]
                if transposed(turned[:half]) == turned[half:]:
                    found[part] = e.Norm(2, e.product(turned[half:])) ** 2
                    break
    return substitute(expr, found)


def split_logs(expr: e.Expr) -> e.Expr:
    """One round of: the logarithm of a product is a sum of logarithms, and log undoes exp."""
    match expr:
        case e.Apply("log", e.Named(_, body)):
            return split_logs(e.Apply("log", body))
        case e.Apply("log", e.Product(index, body)):
            return e.Sum(index, e.Apply("log", body))
        case e.Apply("log", e.Mul(factors)) if any(
            isinstance(f, e.Apply | e.Product | e.Named) for f in factors
        ):
            logs = [
                f.arg if isinstance(f, e.Apply) and f.function == "exp" else e.Apply("log", f)
                for f in factors
            ]
            return e.Add(tuple(logs))
        case e.Apply("log", e.Div(e.Number(value), e.Apply("sqrt", arg))) if value == 1:
            return -(1 / e.number(2) * e.Apply("log", arg))
    return rebuild(expr, split_logs)


def distribute_sums(expr: e.Expr) -> e.Expr:
    """A sum over an index, term by term, with constant factors in front."""
    if isinstance(expr, e.Sum):
        return tidy(e.Add(tuple(e.Sum(expr.index, build([t], expr.shape)) for t in terms_of(expr.body))))
    return expr if isinstance(expr, e.Named) else rebuild(expr, distribute_sums)
