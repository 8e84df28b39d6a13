"""The equations that letters come with: A⁻¹A = I, Penrose's four, 1ᵀ1 = n and their like."""

from collections.abc import Iterator
from typing import NamedTuple

from derivations.algebra.proving.completion import AT_ONCE, Completion
from derivations.algebra.proving.facts import Fact, NotFound, Use
from derivations.algebra.proving.polynomials import Polynomial, Word, as_scalar
from derivations.algebra.proving.ratios import ONE
from derivations.algebra.proving.rewriting import Rule
from derivations.kernel import laws, rules
from derivations.kernel.domain import conditions
from derivations.kernel.signs import form_signs
from derivations.terms import nodes as e
from derivations.terms.propositions import Statement, against_zero, invertible
from derivations.terms.traversal import walk

_LATER = 4


class Pivot(NamedTuple):
    matrix: e.Expr
    inverse: e.Expr


def _is_diagonal(expr: e.Expr) -> bool:
    return (isinstance(expr, e.Symbol) and "diagonal" in expr.traits) or (
        isinstance(expr, e.Diag) and 1 in expr.arg.shape
    )


def _is_unit_vector(expr: e.Expr) -> bool:
    return isinstance(expr, e.Entry) and isinstance(expr.arg, e.Identity)


class Relations:
    def __init__(self, system: Completion) -> None:
        self.system = system
        self.inverses: list[e.Inverse] = []
        self.regular: dict[e.Expr, Fact] = {}  # that a matrix is invertible, where no condition says so
        self._letters = self._variables = 0
        self._seen: list[e.Expr] = []
        self._tried: set[tuple[Word, str]] = set()
        system.watchers.append(self._watch)

    @property
    def pivots(self) -> list[Pivot]:
        return [each for x in self.inverses for each in (Pivot(x.arg, x), Pivot(x, x.arg))]

    def _watch(self) -> None:
        algebra = self.system.algebra
        while self._letters < len(algebra.letters) or self._variables < len(algebra.variables):
            if self._letters < len(algebra.letters):
                letter = chr(0x100 + self._letters)
                self._letters += 1
                self._add_letter(letter, algebra.letters[letter].expr)
            else:
                self._variables += 1
                self._add_variable(self._variables - 1, algebra.variables[self._variables - 1].expr)

    def _identity(self, left: e.Expr, right: e.Expr, *reasons: str) -> Fact:
        statement = Statement(left, "=", right)
        return Fact(lambda: statement, lambda: rules.combine(statement), reasons)

    def _add_letter(self, letter: Word, expr: e.Expr) -> None:
        system, add = self.system, self.system.add
        match expr:
            case e.Inverse(arg):
                self.inverses.append(expr)
                named = [system.named[part] for part in walk(arg) if part in system.named]
                left, right = (
                    Fact.of(theorem, "cancel the inverse", *named) for theorem in laws.inverse(arg)
                )
                if guess := _inverse_by_factors(arg):
                    system.add_use(
                        Use(left, lambda hole: e.Mul((hole, guess))), "multiply {0} on the right", AT_ONCE
                    )
                add(left)
                add(right)
            case e.Pinv(arg):
                for theorem in laws.penrose(arg):
                    add(Fact.of(theorem, "Penrose's equations"))
            case e.Sqrtm(arg):
                add(Fact.of(laws.symmetric(rules.by_signs(against_zero(expr, "≻"))), "a root is symmetric"))
                add(Fact.of(laws.root(arg), "square the root"))
            case _ if letter in system.algebra.places:
                self._add_place(letter, expr)
            case e.Entry() if _is_unit_vector(expr):
                add(self._identity(expr.T * expr, e.number(1)))
        for other in self._seen:
            for first, second in (expr, other), (other, expr):
                self._add_pair(first, second)
        if _is_diagonal(expr) or _is_unit_vector(expr) or isinstance(expr, e.Ones):
            self._seen.append(expr)

    def _add_place(self, letter: Word, expr: e.Expr) -> None:
        """The blocks of the identity add up to it."""
        system, algebra, shape = self.system, self.system.algebra, (expr.shape[0],) * 2
        layout, at = algebra.places[letter]
        if at == len(layout) - 1:
            others = [word for k in range(at) for word in system.translator.place(layout, k)]
            value = {"": ONE} | {word + algebra.flipped(word): -ONE for word in others}
            fact = self._identity(e.Mul((expr, expr.T)), system.speller.plain(value, shape))
            system.add_rule(Rule(letter + algebra.flipped(letter), value, shape, fact))

    def _add_pair(self, first: e.Expr, second: e.Expr) -> None:
        if first.shape[0] != second.shape[0]:
            return
        if isinstance(first, e.Ones) and _is_unit_vector(second):
            self.system.add(self._identity(first.T * second, e.number(1)))
        if not _is_diagonal(first):
            return
        if _is_diagonal(second):
            self.system.add(self._identity(first * second, second * first, "diagonal matrices commute"))
        elif isinstance(second, e.Ones) and isinstance(first, e.Diag):
            self.system.add(self._identity(first * second, first.arg, "a diagonal matrix scales each entry"))
        elif _is_unit_vector(second) and isinstance(first, e.Diag):
            scaled = e.Mul((e.Mul((second.T, first.arg)), second))
            self.system.add(self._identity(first * second, scaled, "a diagonal matrix scales each entry"))

    def _add_variable(self, number: int, expr: e.Expr) -> None:
        square: e.Expr
        match expr:
            case e.Norm(2, arg):
                square = e.Trace(e.Mul((arg.T, arg)))
            case e.Apply("sqrt", arg) | e.Sqrtm(arg):
                square = arg
            case e.Apply("abs", arg):
                square = arg**2
            case e.Pinv(arg):
                for theorem in laws.penrose(arg)[:2]:
                    self.system.add(Fact.of(theorem, "Penrose's equations"))
                return
            case _:
                return
        fact = self._identity(expr**2, square, "square the root")
        self.system.monomials[((number, 2),)] = as_scalar(self.system.of(square)), fact
        self.system.version += 1

    # What is brought in only when the rest has not been enough

    def invert(self, matrix: e.Expr, fact: Fact) -> None:
        """Give a matrix that is known to be invertible an inverse to work with."""
        self.regular.setdefault(matrix, fact)
        self.system.of(e.Inverse(matrix))

    def invert_definite(self, *exprs: e.Expr) -> None:
        for part in walk(*exprs):
            is_square = part.shape[0] == part.shape[1] != 1
            if is_square and isinstance(part, e.Symbol | e.Add | e.Sqrtm) and 0 not in form_signs(part):
                self.system.of(e.Inverse(part))

    def factor_inverses(self) -> None:
        """Square factors of an invertible product are invertible. That includes a product that equals I."""
        system = self.system
        for inverse in list(self.inverses):
            self._invert_factors(inverse.arg, system.of(inverse.arg), Fact.of(laws.regular(inverse.arg)))
        for rule in list(system.rules.values()):
            number = rule.value.get("")
            if (
                number
                and rule.lead is ONE
                and rule.fact.cited[:1] != ["cancel the inverse"]
                and system.is_unit(number)
            ):
                identity = e.Identity(rule.shape[0])
                product = {word: ratio / number for word, ratio in rule.polynomial.items() if word}
                self._invert_factors(identity, product, Fact.by_signs(invertible(identity)))

    def _invert_factors(self, whole: e.Expr, product: Polynomial, regular: Fact) -> None:
        system = self.system
        for first, second in splits(system, product):
            key = "".join(sorted(first)), "".join(sorted(second))
            inner = system.algebra.columns(max(first, key=len))
            if inner != whole.shape[0] or key in self._tried or "" in (*key,):
                continue
            self._tried.add(key)
            A, B = (system.speller.plain(part, whole.shape) for part in (first, second))
            try:
                equation = system.equate(whole, e.Mul((A, B)))
            except NotFound:
                continue
            for matrix, theorem in zip(
                (A, B), laws.invertible_factors(A, B, equation.theorem, regular.theorem), strict=True
            ):
                if not isinstance(matrix, e.Inverse) and conditions(e.Inverse(matrix)) != conditions(matrix):
                    self.invert(matrix, Fact.of(theorem, equation))

    def commute_roots(self) -> None:
        system = self.system
        exprs = [letter.expr for letter in system.algebra.letters.values()]
        for root in [expr for expr in exprs if isinstance(expr, e.Sqrtm)]:
            for other in exprs:
                key = repr(root), repr(other)
                if other.shape != root.shape or other == root or key in self._tried:
                    continue
                try:
                    fact = system.equate(e.Mul((root.arg, other)), e.Mul((other, root.arg)))
                except NotFound:
                    continue
                self._tried.add(key)
                theorem = laws.root_commutes(root.arg, other, fact.theorem)
                system.add(
                    Fact.of(theorem, fact, "a root commutes with what its square does").as_lemma(), _LATER
                )

    def cancel_transposes(self) -> None:
        """From AᵀAB = 0, AB = 0."""
        system, algebra = self.system, self.system.algebra
        for rule in list(system.rules.values()):
            for first, rest in splits(system, rule.polynomial):
                key = rule.word, "".join(first) + "*"
                if len(first) == 1 and key not in self._tried and any(rest):
                    self._tried.add(key)
                    shape = algebra.columns(next(iter(first))), rule.shape[1]
                    if fact := self.vanishing(system.speller.plain(rest, shape)):
                        system.add(fact)

    def vanishing(self, expr: e.Expr) -> Fact | None:
        """That it is zero, if its squared length is, in some definite weight."""
        system = self.system
        if not system.reduce(system.of(expr), expr.shape).result:
            return None
        letters = [letter.expr for letter in system.algebra.letters.values()]
        definite = [
            x
            for x in letters
            if x.shape == (expr.shape[0],) * 2 and form_signs(x) == {1} and not isinstance(x, e.Transpose)
        ]
        for weight in e.Identity(expr.shape[0]), *definite:
            length = laws.squared_length(expr, weight)
            try:
                fact = system.equate(length, e.Zero(e.SCALAR)).as_lemma()
            except NotFound:
                continue
            theorem = laws.vanishing(expr, rules.by_signs(against_zero(weight, "≻")), fact.theorem)
            return Fact.of(theorem, fact, "only zero has length zero").as_lemma()
        return None


def splits(system: Completion, polynomial: Polynomial) -> Iterator[tuple[Polynomial, Polynomial]]:
    """The ways to write it as a word times a polynomial, or as a polynomial times a word."""
    shortest = min(polynomial, key=len, default="")
    for cut in range(1, len(shortest) + (len(polynomial) > 1)):
        start, end = shortest[:cut], shortest[-cut:]
        if all(word.startswith(start) for word in polynomial):
            yield {start: ONE}, {word[cut:]: ratio for word, ratio in polynomial.items()}
        if len(polynomial) > 1 and all(word.endswith(end) for word in polynomial):
            yield {word[:-cut]: ratio for word, ratio in polynomial.items()}, {end: ONE}


def _inverse_by_factors(matrix: e.Expr) -> e.Expr | None:
    """(A ⊗ B)⁻¹ = A⁻¹ ⊗ B⁻¹, which overlaps cannot find, as such products merge into one letter."""
    match matrix:
        case e.Kron(left, right) if left.shape[0] == left.shape[1]:
            return e.Kron(e.Inverse(left), e.Inverse(right))
        case e.Mul((scalar, rest)) if scalar.is_scalar and (inverse := _inverse_by_factors(rest)):
            return inverse / scalar
    return None
