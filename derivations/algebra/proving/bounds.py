"""What is known not to be negative: the makings of a proof of an inequality."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import combinations, combinations_with_replacement, permutations
from typing import NamedTuple

from derivations.algebra.proving.completion import Completion
from derivations.algebra.proving.facts import Fact, joined
from derivations.algebra.proving.polynomials import Polynomial, added, frozen, scaled, variables_in
from derivations.algebra.proving.ratios import ONE, Ratio
from derivations.kernel import laws, rules
from derivations.kernel.domain import conditions
from derivations.kernel.signs import NOT_NEGATIVE, entry_signs, form_signs, is_symmetric
from derivations.kernel.theorem import Theorem
from derivations.terms import nodes as e
from derivations.terms.functions import FUNCTIONS
from derivations.terms.propositions import Relation, Statement, against_zero
from derivations.terms.traversal import free_indices, random_symbols, symbols, walk

_TANGENTS = {
    "convex": "a convex function lies above its tangent",
    "concave": "a concave function lies below its tangent",
}
_MOST_VECTORS, _MOST_VECTORS_IF_WIDE = 14, 36
_MOST_JOINED, _MOST_RANDOM = 3, 4  # random columns that are stacked in pairs, and whose covariances are tried


class Form(NamedTuple):
    """An expression whose sign can be read off it, once the facts give the signs of some parts."""

    expr: e.Expr
    facts: tuple[Fact, ...] = ()


class Candidate(NamedTuple):
    parts: Sequence[tuple[int, Polynomial]]  # its value is their sum, each with its sign
    form: Callable[[], Form]
    cost: int = 0  # of reading it


class Vector(NamedTuple):
    polynomial: Polynomial
    shape: e.Shape


def _cost(vector: Vector) -> int:
    return sum(len(word) + 1 for word in vector.polynomial)


def bound(fact: Fact) -> Fact:
    """An inequality as its difference against zero."""
    own = fact.statement.bound
    return Fact(lambda: own, lambda: rules.by_signs(own, [fact.theorem]), [fact])


def is_form(fact: Fact) -> bool:
    """Whether it bounds a quadratic form, as A ⪰ 0 does."""
    return fact.statement.relation in "≻⪰" or fact.statement.left.is_scalar


def is_entrywise(fact: Fact) -> bool:
    return fact.statement.relation in ">≥" or fact.statement.left.is_scalar


def whole(expr: e.Expr) -> e.Expr:
    """Kept in one piece, so that a product with its transpose shows as one."""
    return e.Add((expr,)) if isinstance(expr, e.Mul | e.Neg) else expr


def square(vector: e.Expr, weight: e.Expr) -> e.Expr:
    """vᵀPv."""
    if vector.is_scalar:
        if e.constant(vector) in (1, -1):
            return weight
        return vector**2 if isinstance(weight, e.Identity) else e.Mul((whole(weight), vector**2))
    if isinstance(vector, e.Identity):
        return e.Mul((whole(weight), vector)) if weight.is_scalar else weight
    turned = whole(vector) if vector.shape[0] == vector.shape[1] and is_symmetric(vector) else whole(vector).T
    if isinstance(weight, e.Identity) or weight.is_scalar:
        plain = e.Norm(2, vector) ** 2 if vector.shape[1] == 1 else e.Mul((turned, whole(vector)))
        return plain if isinstance(weight, e.Identity) else e.Mul((whole(weight), plain))
    return e.Mul((turned, whole(weight), whole(vector)))


class Bounds:
    """The candidates for the terms of one polynomial that is to be shown not negative."""

    def __init__(
        self,
        system: Completion,
        target: Polynomial,
        shape: e.Shape,
        given: Sequence[Fact],
        natural: Sequence[e.Expr],
        show: Callable[[e.Expr, Relation], Fact | None],
        is_wide: bool,
    ) -> None:
        self.system, self.algebra, self.target, self.shape = system, system.algebra, target, shape
        self.given, self.natural, self.show, self.is_wide = given, natural, show, is_wide
        self.variables = [self.algebra.variables[number] for number in sorted(variables_in(target))]
        self._weights: dict[e.Dim, list[Form]] = {}
        self._products: dict[object, Polynomial] = {}

    def candidate(self, form: Form) -> Candidate:
        return Candidate([(1, self.system.reduced(form.expr))], lambda: form)

    @cached_property
    def atoms(self) -> list[e.Expr]:
        """The target's letters and variables."""
        words = "".join([*self.target, *(variable.word for variable in self.variables)])
        letters = (self.algebra.letters[min(letter, self.algebra.flipped(letter))].expr for letter in words)
        return list(dict.fromkeys([*letters, *(x.expr for x in self.variables if not x.word)]))

    # Facts

    @cached_property
    def facts(self) -> list[Fact]:
        sizes = [laws.at_least_one(x.dim) for x in self.atoms if isinstance(x, e.Size)]
        found = [*self.given, *(bound(Fact.of(theorem, "a size is at least one")) for theorem in sizes)]
        return found + [bound(self._tidied(fact).as_lemma()) for fact in self._tangents()]

    def _tidied(self, fact: Fact) -> Fact:
        """With its right side multiplied out."""
        left, relation, right = fact.statement.left, fact.statement.relation, fact.statement.right
        plain = self.system.speller.shortest(self.system.of(right), right.shape)
        return Fact(
            lambda: Statement(left, relation, plain),
            lambda: joined(fact.theorem, self.system.combine(right, plain)),
            [fact],
        )

    def _tangents(self) -> Iterator[Fact]:
        parts = list(walk(*self.atoms))
        applied = [
            x
            for x in parts
            if isinstance(x, e.Apply) and FUNCTIONS[x.function].curvature and not free_indices(x)
        ]
        for part in applied:
            one, curvature = e.Ones(part.shape), FUNCTIONS[part.function].curvature
            points = [one, *([] if FUNCTIONS[part.function].domain else [-one, e.Zero(part.shape)])]
            points += [
                x.arg for x in applied if x.function == part.function and x.shape == part.shape and x != part
            ]
            for point in points:
                theorem = laws.tangent(part.function, part.arg, point)
                if set(theorem.conditions) <= set(conditions(*applied)):
                    yield Fact.of(theorem, _TANGENTS[curvature or ""])
        matrices = [x.arg.arg for x in applied if x.function == "log" and isinstance(x.arg, e.Det)]
        definite = [fact for matrix in matrices if (fact := self.show(matrix, "≻"))]
        identities = [
            Fact.of(rules.by_signs(against_zero(e.Identity(dim), "≻")))
            for dim in dict.fromkeys(x.shape[0] for x in matrices)
        ]
        for first, second in permutations([*definite, *identities], 2):
            if first.statement.left.shape == second.statement.left.shape:
                tangent: Theorem = laws.log_det_tangent(first.theorem, second.theorem)
                yield Fact.of(tangent, "log det is concave", first, second)

    def linear(self, relation: Relation) -> Iterator[Form]:
        """The facts themselves, their sums, means and products, and any term that is plainly not negative."""
        forms = [(Form(fact.statement.left, (fact,)), fact) for fact in self.facts]
        forms += [
            (Form(e.Expectation(form.expr), form.facts), fact)
            for form, fact in forms
            if random_symbols(form.expr)
        ]
        fits = is_form if relation in "≻⪰" else is_entrywise
        yield from (form for form, fact in forms if form.expr.shape == self.shape and fits(fact))
        signs = form_signs if relation in "≻⪰" else entry_signs
        for word, ratio in self.target.items():
            for monomial in ratio.above:
                term = self.system.speller.plain({word: Ratio({monomial: ONE.constant})}, self.shape)
                if signs(term) <= NOT_NEGATIVE:
                    yield Form(term)
        if self.shape != e.SCALAR:
            return
        entrywise = [form for form, fact in forms if is_entrywise(fact)]
        entrywise += [Form(x) for x in self.atoms if entry_signs(x) <= NOT_NEGATIVE and not x.is_scalar]
        yield from (Form(e.Total(form.expr), form.facts) for form in entrywise if not form.expr.is_scalar)
        for a, b in combinations_with_replacement(entrywise[:_MOST_VECTORS], 2):
            if a.expr.shape == b.expr.shape and a.expr.shape[1] == 1:
                left = whole(a.expr) if a.expr.is_scalar else whole(a.expr).T
                yield Form(e.Mul((left, whole(b.expr))), a.facts + b.facts)

    # Squares

    @cached_property
    def joint(self) -> list[e.Expr]:
        """Two random symbols as one column."""
        if not self.is_wide:
            return []
        columns = [x for x in symbols(*self.atoms) if random_symbols(x) and x.shape[1] == 1]
        return [e.Block(1, pair) for pair in combinations(columns[:_MOST_JOINED], 2)]

    def weights(self, dim: e.Dim) -> list[Form]:
        """Semidefinite matrices of that size, and scalars that are given as not negative."""
        if dim not in self._weights:
            found = [Form(e.Identity(dim))]
            found += [
                Form(x.statement.left, (x,))
                for x in self.given
                if is_form(x) and x.statement.left.shape[0] in (dim, 1)
            ]
            for letter in list(self.algebra.letters.values()):
                expr = letter.expr
                if expr.shape != (dim, dim) or isinstance(expr, e.Transpose | e.Block):
                    continue
                if form_signs(expr) <= NOT_NEGATIVE:
                    found.append(Form(expr))
                elif isinstance(expr, e.Inverse | e.Pinv) and (fact := self.show(expr.arg, "⪰")):
                    found.append(Form(expr, (fact,)))
            random = [x for x in self.natural if random_symbols(x) and x.shape == (dim, 1)]
            random = random[:_MOST_RANDOM] if self.is_wide else []
            random += [x for a, b in combinations(random, 2) for x in (a - b, a + b)]
            random += [x for x in self.joint if x.shape[0] == dim]
            found += [Form(e.Covariance(x, x)) for x in random]
            distinct = {frozen(self.system.reduced(form.expr)): form for form in reversed(found)}
            self._weights[dim] = list(reversed(distinct.values()))
        return self._weights[dim]

    def vectors(self, is_wide: bool) -> list[Vector]:
        """What might stand in a square: the parts of the claim, and the ends of the target's words."""
        algebra, width = self.algebra, self.shape[1]
        bounded = (self.system.reduced(x.statement.left) for x in self.facts if x.statement.left.is_scalar)
        variables = [
            *self.variables,
            *(algebra.variables[x] for each in bounded for x in sorted(variables_in(each))),
        ]
        traced = {algebra.rows(w) for x in variables if x.is_trace for w in algebra.spellings(x.word, True)}
        written = [
            word for x in self.natural if width != 1 and isinstance(x, e.Mul) for word in self.system.of(x)
        ]
        words = [each for word in (*self.target, *written) for each in (word, algebra.flipped(word))]
        words += [
            w for x in variables if x.word and width == 1 for w in algebra.spellings(x.word, x.is_trace)
        ]
        ends = sorted({word[cut:] for word in words for cut in range(len(word))}, key=algebra.order)
        widths = [width, *sorted(traced, key=str)] if width == 1 else [width]
        found = [Vector({"": ONE}, (dim, dim)) for dim in widths]
        parts = [
            Vector(self.system.reduced(x), x.shape)
            for x in self.natural
            if x.shape[1] in widths and not x.is_scalar
        ]
        fitting = (
            end
            for end in ends
            if algebra.columns(end) in widths and not any(x in end for x in self.system.rules)
        )
        short = [Vector({end: ONE}, (algebra.rows(end), algebra.columns(end))) for end in fitting]
        found += [*(x for x in short if len(next(iter(x.polynomial))) == 1), *parts, *short]
        if width != 1:
            found.append(Vector(self.target, self.shape))
        if is_wide:
            for column in self.joint:
                self.system.of(column)
            letters = [x for x, letter in algebra.letters.items() if 1 not in letter.expr.shape or width != 1]
            found += [
                Vector(self.system.reduce(algebra.times({x: ONE}, v.polynomial), shape).result, shape)
                for v in found[:_MOST_VECTORS]
                for x in letters
                if algebra.columns(x) == v.shape[0] != 1 and (shape := (algebra.rows(x), v.shape[1]))
            ]
        most = _MOST_VECTORS_IF_WIDE if is_wide else _MOST_VECTORS
        return self._distinct([x for x in found if x.polynomial and x.shape[1] in widths])[:most]

    def _distinct(self, vectors: Sequence[Vector]) -> list[Vector]:
        """The first of each set of vectors that differ only by a number."""
        distinct: dict[object, Vector] = {}
        for vector in vectors:
            polynomial, shape = vector
            if shape != e.SCALAR or "" in polynomial:
                lead = polynomial[max(polynomial, key=self.algebra.order)]
                number = Ratio.number(next(iter(lead.above.values())))
                distinct.setdefault((frozen(scaled(polynomial, number.inverse())), shape), vector)
        return list(distinct.values())

    def _halves(self) -> list[Vector]:
        """Scalars whose squares or products the target has."""
        if self.shape != e.SCALAR:
            return []
        halves = set()
        for monomial in self.target.get("", ONE).above:
            halves.add(tuple((x, power // 2) for x, power in monomial if power > 1))
            if sum(power for _, power in monomial) > 1:
                halves.update(((x, 1),) for x, _ in monomial)
        return [Vector({"": Ratio({half: ONE.constant})}, e.SCALAR) for half in sorted(halves) if half]

    def _inner(self, a: Vector, weight: Form, b: Vector, outer: Form | None) -> Polynomial:
        """aᵀPb + bᵀPa. Against a scalar target it is tr(·Q), with `outer` for Q."""
        key = frozen(a.polynomial), frozen(b.polynomial), a.shape, weight.expr, outer and outer.expr
        if key not in self._products:
            algebra = self.algebra
            product = algebra.times(
                algebra.transposed(a.polynomial), self.system.reduced(weight.expr), b.polynomial
            )
            product = added(product, algebra.transposed(product))
            if outer:
                product = algebra.trace(algebra.times(product, self.system.reduced(outer.expr)), a.shape[1])
            self._products[key] = self.system.reduce(
                scaled(product, Ratio.number(2).inverse()), self.shape
            ).result
        return self._products[key]

    def _balance(self, own: Polynomial, cross: Polynomial) -> Ratio | None:
        """The s with which (a + sb)ᵀ(a + sb) has the target's proportion of aᵀa to aᵀb."""
        shares = [[self.target[w] / x for w, x in part.items() if w in self.target] for part in (own, cross)]
        if self.shape == e.SCALAR or not all(shares):
            return None
        ratio = shares[1][0] / (shares[0][0] + shares[0][0])
        return ratio if ratio.constant not in (1, -1) and self.system.is_unit(shares[0][0]) else None

    def _square(self, parts: Sequence[tuple[Ratio, Vector]], weight: Form, outer: Form | None) -> Form:
        vector = added(*(scaled(part.polynomial, by) for by, part in parts))
        inner = square(self.system.speller.expression(vector, parts[0][1].shape), weight.expr)
        if outer is None:
            return Form(inner, weight.facts)
        both = inner if isinstance(outer.expr, e.Identity) else e.Mul((whole(inner), whole(outer.expr)))
        return Form(e.Trace(both), weight.facts + outer.facts)

    def squares(self, with_pairs: bool) -> Iterator[Candidate]:
        """vᵀPv, and (v ± w)ᵀP(v ± w)."""
        vectors = [*self.vectors(self.is_wide and with_pairs), *self._halves()]
        for shape in dict.fromkeys(vector.shape for vector in vectors):
            alike = [vector for vector in vectors if vector.shape == shape]
            outers: Sequence[Form | None] = [None] if shape[1] == self.shape[1] else self.weights(shape[1])
            for weight, outer in ((P, Q) for P in self.weights(shape[0]) for Q in outers):
                for a in alike:
                    yield Candidate(
                        [(1, self._inner(a, weight, a, outer))],
                        partial(self._square, [(ONE, a)], weight, outer),
                        _cost(a),
                    )
                if with_pairs:
                    for a, b in combinations(alike, 2):
                        yield from self._squares_of_sums(a, b, weight, outer)

    def _squares_of_sums(self, a: Vector, b: Vector, weight: Form, outer: Form | None) -> Iterator[Candidate]:
        """(a + sb)ᵀP(a + sb), for s = ±1 and for the s that the target suggests."""
        own, other, cross = (self._inner(x, weight, y, outer) for x, y in ((a, a), (b, b), (a, b)))
        cost = _cost(a) + _cost(b)
        for sign in -1, 1:
            form = partial(self._square, [(ONE, a), (Ratio.number(sign), b)], weight, outer)
            yield Candidate([(1, own), (1, other), (2 * sign, cross)], form, cost)
        if s := self._balance(own, cross):
            value = added(own, scaled(other, s * s), scaled(cross, s + s))
            yield Candidate([(1, value)], partial(self._square, [(ONE, a), (s, b)], weight, outer), cost)

    def cauchy_schwarz(self) -> Iterator[Form]:
        """(aᵀPa)(bᵀPb) − (aᵀPb)² is half the squared length of abᵀ − baᵀ."""
        speller = self.system.speller
        vectors = [speller.expression(*vector) for vector in self.vectors(False) if vector.shape[0] != 1]
        vectors += [
            x.T for x in vectors if x.shape[1] != 1 and isinstance(x, e.Symbol) and not x.is_symmetric
        ]
        vectors += [x for x in self.natural if isinstance(x, e.Inverse) and x not in vectors]
        pairs = [(a, b) for a, b in combinations(vectors, 2) if a.shape == b.shape]
        for a, b in pairs[:_MOST_VECTORS]:
            for weight in self.weights(a.shape[0]):
                P = weight.expr if a.shape[1] == 1 else e.Kron(e.Identity(a.shape[1]), weight.expr)
                x, z = (each if a.shape[1] == 1 else e.Vec(each) for each in (a, b))
                skew = e.Mul((x, z.T)) - e.Mul((z, x.T))
                if isinstance(weight.expr, e.Identity):
                    yield Form(e.Norm(2, skew) ** 2)
                elif not weight.expr.is_scalar:
                    yield Form(e.Trace(e.Mul((whole(square(skew, P)), whole(P)))), weight.facts)
        turn = e.Matrix(2, tuple(map(e.number, (0, 1, -1, 0))))
        for pair in combinations([x for x in self.natural if x.is_scalar and random_symbols(x)][:4], 2):
            joint = e.Covariance(e.Matrix(1, pair), e.Matrix(1, pair))
            yield Form(e.Trace(e.Mul((turn.T, joint, turn, joint))))
