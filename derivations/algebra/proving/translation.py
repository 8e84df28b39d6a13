"""From expressions to polynomials. What the algebra has no meaning for becomes a letter."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache
from itertools import product
from math import prod

from derivations.algebra.proving import moments
from derivations.algebra.proving.moments import NotPaired, Source
from derivations.algebra.proving.polynomials import (
    FUNCTION,
    HEAVY,
    IDENTITY,
    Algebra,
    Polynomial,
    Word,
    added,
    as_scalar,
    frozen,
    negated,
    of_scalar,
    scaled,
    subtracted,
)
from derivations.algebra.proving.ratios import HALF, ONE, ZERO, Monomial, Ratio
from derivations.algebra.proving.spelling import Speller
from derivations.effort import spend
from derivations.errors import DerivationError
from derivations.kernel.signs import POSITIVE, entry_signs
from derivations.terms import nodes as e
from derivations.terms.functions import FUNCTIONS
from derivations.terms.propositions import Gaussian
from derivations.terms.traversal import free_indices, random_symbols, walk


class Translator:
    def __init__(self, algebra: Algebra, speller: Speller) -> None:
        self.algebra, self.speller = algebra, speller
        self.gaussians: dict[e.Expr, Gaussian] = {}  # independent of each other
        self.stated: set[e.Expr] = set()  # the symbols whose moments the givens speak of
        self.divisors: list[e.Expr] = []  # the scalars that were divided by
        self.of = cache(self._of)

    def scalar(self, expr: e.Expr) -> Ratio:
        return as_scalar(self.of(expr))

    def _of(self, expr: e.Expr) -> Polynomial:
        algebra, of = self.algebra, self.of
        match expr:
            case e.Number(number):
                return of_scalar(Ratio.number(number))
            case e.Size(dim):
                return of_scalar(algebra.size(dim))
            case e.Symbol():
                return algebra.atom(expr, is_symmetric=expr.is_symmetric)
            case e.Zero():
                return {}
            case e.Identity():
                return IDENTITY
            case e.Ones((rows, columns)):
                return algebra.times(self._ones(rows), algebra.transposed(self._ones(columns)))
            case e.Named(_, body):
                return of(body)
            case e.Add(terms):
                return added(*map(of, terms))
            case e.Neg(arg):
                return negated(of(arg))
            case e.Mul(factors):
                return algebra.times(*map(of, factors))
            case e.Transpose(arg):
                return algebra.transposed(of(arg))
            case e.Div(above, below) | e.ElementDiv(above, below) if self._filled(below) is not None:
                return scaled(of(above), self._reciprocal(below))
            case e.Inverse(arg) if arg.is_scalar:
                return of_scalar(self._reciprocal(arg))
            case e.Pow(base, exponent) | e.ElementPow(base, exponent) if (
                (power := e.constant(exponent)) is not None
                and power.denominator == 1
                and (base.is_scalar or isinstance(expr, e.Pow))
            ):
                return self._power(base, int(power))
            case e.Pow(base, exponent) if base.is_scalar and e.is_whole(exponent):
                return of_scalar(self._whole_power(base, exponent))
            case e.Inverse(arg) | e.Pinv(arg) | e.Sqrtm(arg) | e.Det(arg) if not arg.is_scalar:
                return self._function_of_matrix(expr, arg)
            case e.Det(arg) | e.Diag(arg) if arg.is_scalar:
                return of(arg)
            case e.Norm(1, arg):
                return of(e.Total(e.Apply("abs", arg)))
            case e.Trace(arg):
                return algebra.trace(of(arg), arg.shape[0])
            case e.Total(arg):
                return algebra.times(
                    algebra.transposed(self._ones(arg.shape[0])), of(arg), self._ones(arg.shape[1])
                )
            case e.Diag(arg) if 1 in arg.shape:
                column = of(arg) if arg.shape[1] == 1 else algebra.transposed(of(arg))
                return added(
                    *(scaled(self._diagonal(word), coefficient) for word, coefficient in column.items())
                )
            case e.Diag(arg):
                return added(
                    *(scaled(self._diagonal_of(word, arg.shape[0]), ratio) for word, ratio in of(arg).items())
                )
            case e.Hadamard(factors):
                return self._hadamard(factors)
            case e.Apply(function, arg) if (value := self._filled(arg)) is not None and not arg.is_scalar:
                return scaled(
                    of(e.Ones(arg.shape)), self.scalar(e.Apply(function, self.speller.scalar(value)))
                )
            case e.Apply(function, arg) if (
                arg.is_scalar and (value := self._applied(function, self.scalar(arg))) is not None
            ):
                return of_scalar(value)
            case e.Entry(arg, row, column):
                return algebra.times(
                    algebra.transposed(self._unit(arg.shape[0], row)),
                    of(arg),
                    self._unit(arg.shape[1], column),
                )
            case e.Matrix(columns, entries) | e.Block(columns, entries):
                return self._blocks(e.Block(columns, entries))
            case e.Kron(left, right):
                return algebra.kron(of(left), left.shape, of(right), right.shape)
            case e.Vec(arg):
                return algebra.vec(of(arg), arg.shape)
            case e.Covariance(left, right):
                outer = algebra.times(of(e.Expectation(left)), algebra.transposed(of(e.Expectation(right))))
                return subtracted(of(e.Expectation(e.Mul((left, right.T)))), outer)
            case e.Expectation(arg):
                return self._termwise(expr, of(arg), lambda part: bool(random_symbols(part)), self._mean)
            case e.Sum(index, body):
                return self._termwise(expr, of(body), lambda part: index in free_indices(part), self._sum)
        return algebra.atom(expr, weight=FUNCTION if expr.is_scalar and expr != e.Pi() else 2)

    def _ones(self, dim: e.Dim) -> Polynomial:
        return IDENTITY if dim == 1 else self.algebra.atom(e.Ones((dim, 1)))

    def _unit(self, dim: e.Dim, position: e.Position) -> Polynomial:
        if position is None or dim == 1:
            return IDENTITY
        if isinstance(dim, int) and isinstance(position, int):
            return self.place((1,) * dim, position)
        return self.algebra.atom(e.Entry(e.Identity(dim), None, position))

    def place(self, layout: Sequence[e.Dim], at: int) -> Polynomial:
        """The block column [0; I; 0], with I at that place."""
        if len(layout) == 1:
            return IDENTITY
        for place, width in enumerate(layout):
            cells = (
                e.Identity(dim) if row == place else e.Zero((dim, width)) for row, dim in enumerate(layout)
            )
            is_unit = set(layout) == {1}
            column = e.Entry(e.Identity(len(layout)), None, place) if is_unit else e.Block(1, tuple(cells))
            letter = self.algebra.letter(column, (tuple(layout), place))
            self.algebra.places[letter] = tuple(layout), place
        return {self.algebra.known((tuple(layout), at)) or "": ONE}

    def _blocks(self, block: e.Block) -> Polynomial:
        """Σ Pᵢ·Aᵢⱼ·Pⱼᵀ, where the P are the block columns of `place`."""
        cells = []
        for at, entry in enumerate(block.entries):
            row, column = divmod(at, block.columns)
            down, across = self.place(block.heights, row), self.place(block.widths, column)
            cells.append(self.algebra.times(down, self.of(entry), self.algebra.transposed(across)))
        return added(*cells)

    def _filled(self, expr: e.Expr) -> Ratio | None:
        """The scalar that every entry equals."""
        polynomial = self.of(expr)
        (ones,) = self.of(e.Ones(expr.shape)) if polynomial else ("",)
        return polynomial.get(ones, ZERO) if polynomial.keys() <= {ones} else None

    def _reciprocal(self, expr: e.Expr) -> Ratio:
        if not (value := self._filled(expr)):
            raise DerivationError("the expression divides by zero")
        if expr.is_scalar:
            self.divisors.append(expr)
        return value.inverse()

    def _power(self, base: e.Expr, power: int) -> Polynomial:
        if isinstance(base, e.Norm) and base.order == 2 and power % 2 == 0:
            return self._power(e.Trace(e.Mul((base.arg.T, base.arg))), power // 2)
        if power < 0:
            return self._power(e.Inverse(base), -power)
        return self.algebra.times(IDENTITY, *[self.of(base)] * power)

    def _whole_power(self, base: e.Expr, exponent: e.Expr) -> Ratio:
        """x^(2n − 1) as (xⁿ)²/x."""
        total = ONE
        for monomial, times in self.scalar(exponent).above.items():
            own = e.Pow(base, self.speller.scalar(Ratio({monomial: ONE.constant})))
            single = as_scalar(self.algebra.atom(own, weight=FUNCTION)) if monomial else None
            total *= single ** int(times) if single else as_scalar(self._power(base, int(times)))
        return total

    def _function_of_matrix(self, expr: e.Expr, arg: e.Expr) -> Polynomial:
        """One letter for f(A) however A is written, and for f(Aᵀ) its transpose."""
        algebra, matrix = self.algebra, self.of(arg)
        if matrix == IDENTITY and isinstance(expr, e.Det | e.Inverse):
            return IDENTITY
        turned = algebra.transposed(matrix)
        # The kernel tells such letters apart by normal forms, in which a fraction has several spellings.
        quotients = (x for x in walk(arg) if isinstance(x, e.Div | e.Pow | e.Inverse))
        if free_indices(arg) or any(ratio.below for x in quotients for ratio in self.of(x).values()):
            return algebra.atom(expr, weight=FUNCTION + 1 if expr.is_scalar else 1)
        own, other = (
            (type(expr).__name__, frozen(each), shape)
            for each, shape in ((matrix, arg.shape), (turned, arg.shape[::-1]))
        )
        if isinstance(expr, e.Det):
            return algebra.atom(expr, frozenset({own, other}), weight=FUNCTION + 1)
        if own != other and (known := algebra.known(other)):
            return {algebra.flipped(known): ONE}
        is_kron = len(matrix) == 1 and any(len(word) == 1 and algebra.letters[word].inside for word in matrix)
        if isinstance(expr, e.Sqrtm):  # its square is rewritten into its argument
            return algebra.atom(
                expr, own, own == other, 1 + max(algebra.order(x)[0] for x in [*matrix, ""]) // 2
            )
        return algebra.atom(expr, own, own == other, HEAVY if is_kron else 1)

    def _diagonal(self, column: Word) -> Polynomial:
        expr = self.algebra.product(column)
        return IDENTITY if isinstance(expr, e.Ones) else self.algebra.atom(e.Diag(expr), is_symmetric=True)

    def _diagonal_of(self, word: Word, dim: e.Dim) -> Polynomial:
        matrix = self.algebra.product(min(word, self.algebra.flipped(word)), dim)
        if isinstance(matrix, e.Diag):
            return self.of(matrix.arg)
        return self.algebra.atom(e.Diag(matrix), weight=2) if word else self._ones(dim)

    def _hadamard(self, factors: Sequence[e.Expr]) -> Polynomial:
        """Multiplied out, with ones left out of each product."""
        shape, terms = factors[0].shape, []
        (ones,) = self.of(e.Ones(shape))
        for choice in product(*(self.of(factor).items() for factor in factors)):
            spend(4)
            words = sorted(word for word, _ in choice if word != ones)
            parts = tuple(self.algebra.product(word, shape[0]) for word in words)
            letter = (
                self.algebra.atom(e.Hadamard(parts), weight=2) if words[1:] else {(words or [ones])[0]: ONE}
            )
            terms.append(scaled(letter, prod((ratio for _, ratio in choice), start=ONE)))
        return added(*terms)

    def _applied(self, function: str, argument: Ratio) -> Ratio | None:
        """Values that are plain numbers, and the logarithm of a product of positive factors."""
        if not argument and (at_zero := FUNCTIONS[function].at_zero) is not None:
            return Ratio.number(at_zero)
        if function in ("abs", "sign") and (value := argument.constant):
            return Ratio.number(abs(value) / (value if function == "sign" else 1))
        if function != "log" or len(argument.above) != 1 or argument.below:
            return None
        ((monomial, number),) = argument.above.items()
        parts = [(self.algebra.variables[variable].expr, power) for variable, power in monomial]
        if number != 1:
            parts.append((self.speller.scalar(Ratio.number(number)), 1))
        if any(entry_signs(part) != POSITIVE for part, _ in parts):
            return None
        return sum((Ratio.number(power) * self._logarithm(part) for part, power in parts), ZERO)

    def _logarithm(self, positive: e.Expr) -> Ratio:
        match positive:
            case e.Apply("exp", arg):
                return self.scalar(arg)
            case e.Pow(base, exponent) if entry_signs(base) == POSITIVE:
                return self.scalar(exponent) * self.scalar(e.Apply("log", base))
        return as_scalar(self.algebra.atom(e.Apply("log", positive), weight=FUNCTION))

    # Means and sums

    def _termwise(
        self,
        whole: e.Expr,
        polynomial: Polynomial,
        varies: Callable[[e.Expr], bool],
        operation: Callable[[e.Expr, Word, Monomial], Polynomial],
    ) -> Polynomial:
        divisors = Ratio({(): 1}, {factor: 1 for each in polynomial.values() for factor in each.below})
        if any(varies(self.algebra.variables[number].expr) for number in divisors.variables):
            return self.algebra.atom(whole, weight=HEAVY)
        return added(
            *(
                scaled(operation(whole, word, monomial), Ratio({(): number}, coefficient.below))
                for word, coefficient in polynomial.items()
                for monomial, number in coefficient.above.items()
            )
        )

    def _source(self, source: Source) -> e.Expr:
        return (
            self.algebra.letters[source].expr
            if isinstance(source, str)
            else self.algebra.variables[source].expr
        )

    def _mean(self, whole: e.Expr, word: Word, monomial: Monomial) -> Polynomial:
        try:
            fixed, pieces = moments.strands(
                self.algebra, word, monomial, lambda part: bool(random_symbols(part))
            )
        except NotPaired:
            return self._unknown_mean(word, monomial, whole.shape)
        sources = list(map(self._source, moments.sources(pieces)))
        if len(sources) > 2 and not all(source in self.gaussians for source in sources):
            return self._unknown_mean(word, monomial, whole.shape)
        return scaled(moments.paired(self.algebra, pieces, self._first_moment, self._second_moment), fixed)

    def _weight(self, x: e.Expr) -> int:
        """Moments are rewritten into those of the symbols that the givens speak of."""
        return HEAVY if x in self.stated else 4 * HEAVY

    def _first_moment(self, source: Source) -> Polynomial:
        x = self._source(source)
        return (
            self.of(self.gaussians[x].mean)
            if x in self.gaussians
            else self.algebra.atom(e.Expectation(x), weight=self._weight(x))
        )

    def _second_moment(self, first: Source, second: Source) -> Polynomial:
        x, z = self._source(first), self._source(second)
        if x in self.gaussians and z in self.gaussians:
            covariance = self.of(self.gaussians[x].covariance) if x == z else {}
            return scaled(added(covariance, self.algebra.transposed(covariance)), HALF)
        if repr(x) > repr(z):
            return self.algebra.transposed(self._second_moment(second, first))
        return self.algebra.atom(
            e.Covariance(x, z), is_symmetric=x == z, weight=HEAVY + self._weight(x) + self._weight(z)
        )

    def _unknown_mean(self, word: Word, monomial: Monomial, shape: e.Shape) -> Polynomial:
        """A mean that pairing cannot work out becomes a letter. Fixed factors at either end come out."""
        algebra = self.algebra
        random = tuple(pair for pair in monomial if random_symbols(algebra.variables[pair[0]].expr))
        fixed = Ratio({tuple(pair for pair in monomial if pair not in random): ONE.constant})
        places = [at for at, letter in enumerate(word) if random_symbols(algebra.letters[letter].expr)]
        start, end = (places[0], places[-1] + 1) if places else (0, 0)
        only = algebra.variables[random[0][0]] if len(random) == 1 and random[0][1] == 1 else None
        if not places and only and only.word and (only.is_trace or len(only.word) > 2):
            turned = min(algebra.spellings(only.word, only.is_trace), key=self._span)
            dim = algebra.rows(turned)
            if self._span(turned) < len(turned) or only.is_trace:
                inner = algebra.trace(self._unknown_mean(turned, (), (dim, dim)), dim)
                return scaled({word: fixed}, as_scalar(inner))
        core = word[start:end]
        if algebra.flipped(core) < core:
            return algebra.transposed(self._unknown_mean(algebra.flipped(word), monomial, shape[::-1]))
        scalars = [self.speller.scalar(Ratio({random: ONE.constant}))] if random else []
        body = e.product(scalars if scalars and not core else [*scalars, algebra.product(core)])
        key: Hashable = e.Expectation, core, random
        mean = algebra.atom(e.Expectation(body), key, core == algebra.flipped(core), 10 * HEAVY)
        return scaled(algebra.times({word[:start]: ONE}, mean, {word[end:]: ONE}), fixed)

    def _span(self, word: Word) -> int:
        places = [at for at, letter in enumerate(word) if random_symbols(self.algebra.letters[letter].expr)]
        return places[-1] + 1 - places[0]

    def _sum(self, whole: e.Expr, word: Word, monomial: Monomial) -> Polynomial:
        """Σ eᵢ = 1 and Σ eᵢeᵢᵀ = I."""
        assert isinstance(whole, e.Sum)
        algebra, index = self.algebra, whole.index
        try:
            fixed, pieces = moments.strands(algebra, word, monomial, lambda part: index in free_indices(part))
        except NotPaired:
            pass
        else:
            sources = moments.sources(pieces)
            if len(sources) <= 2 and all(source in self._unit(index.dim, index) for source in sources):
                ones = self._ones(index.dim) if len(sources) == 1 else {}
                total = moments.paired(algebra, pieces, lambda _: ones, lambda *_: IDENTITY)
                return scaled(total, fixed if sources else fixed * algebra.size(index.dim))
        term = self.speller.plain({word: Ratio({monomial: ONE.constant})}, whole.shape)
        return algebra.atom(e.Sum(index, term), weight=2)
