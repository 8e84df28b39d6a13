"""Showing that a polynomial is not negative, by writing it as a sum of terms that plainly are not."""

from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from random import Random

from derivations.algebra.proving import linear, moments
from derivations.algebra.proving.bounds import Bounds, Candidate, Form, square, whole
from derivations.algebra.proving.completion import Completion
from derivations.algebra.proving.facts import Fact, Line, NotFound, cited
from derivations.algebra.proving.polynomials import (
    Polynomial,
    Word,
    added,
    as_scalar,
    frozen,
    negated,
    of_scalar,
    scaled,
    subtracted,
    variables_in,
)
from derivations.algebra.proving.ratios import HALF, ONE, Ratio, variables_of
from derivations.algebra.proving.spelling import common_factor, total
from derivations.kernel import laws, rules
from derivations.kernel.signs import NOT_NEGATIVE, POSITIVE, entry_signs
from derivations.kernel.theorem import Rejected
from derivations.terms import nodes as e
from derivations.terms.propositions import Relation, Statement, against_zero
from derivations.terms.traversal import contains

_DEEPEST = 5
WEAK: dict[Relation, Relation] = {">": "≥", "≻": "⪰", "≥": "≥", "⪰": "⪰"}


def _shows(form: Form, relation: Relation) -> bool:
    try:
        rules.by_signs(
            against_zero(form.expr, relation), [rules.assume(fact.statement) for fact in form.facts]
        )
    except Rejected:
        return False
    return True


def _sum(forms: Sequence[Form], shape: e.Shape) -> Form:
    terms: list[e.Expr] = []
    for expr, facts in forms:
        terms += expr.terms if isinstance(expr, e.Add) and not facts else [expr]
    return Form(
        total((x for x in terms if not isinstance(x, e.Zero)), shape),
        tuple(x for form in forms for x in form.facts),
    )


class Inequalities:
    def __init__(self, system: Completion) -> None:
        self.system, self.speller = system, system.speller
        self.given: list[Fact] = []  # each against zero
        self.natural: list[e.Expr] = []  # the parts of the claim
        self.effort = 0  # 0 tries single squares; 1 also pairs; 2 a wider choice of them
        self._open: list[Hashable] = []
        self._found: dict[Hashable, Form | None] = {}

    def show(self, expr: e.Expr, relation: Relation) -> Fact | None:
        """`expr relation 0`, as a lemma unless its form shows it."""
        statement = against_zero(expr, relation)
        written = self._as_written(expr)
        if _shows(written, relation):
            return Fact.by_signs(statement, *written.facts)
        polynomial = self.system.of(expr)
        self.system.settle()
        form = self._form(self.system.reduce(polynomial, expr.shape).result, expr.shape, relation)
        return None if form is None else self._conclude(statement, form)

    def _conclude(self, statement: Statement, form: Form) -> Fact | None:
        self.system.of(form.expr)
        self.system.settle()
        try:
            equation = self.system.equate(statement.left, form.expr)
        except NotFound:
            return None
        end = against_zero(form.expr, statement.relation)
        sign = Fact(lambda: end, lambda: rules.by_signs(end, [x.theorem for x in form.facts]))
        why = [
            "positive, by the signs of its parts" if end.is_strict else "no term is negative",
            *cited(form.facts),
        ]

        def lines() -> list[Line]:
            first = (
                [Line(equation.theorem, ["regroup", *equation.cited])] if statement.left != form.expr else []
            )
            return [*first, Line(sign.theorem, why, bool(first))]

        return Fact(
            lambda: statement, lambda: rules.restate(statement, sign.theorem, equation.theorem), (), lines
        )

    def _as_written(self, expr: e.Expr) -> Form:
        return Form(expr, tuple(fact for fact in self.given if contains(expr, fact.statement.left)))

    def _form(self, target: Polynomial, shape: e.Shape, relation: Relation) -> Form | None:
        """The first of `_forms` that shows the sign. A goal that is already open is not tried again."""
        if shape == e.SCALAR:
            relation = ">" if relation in ">≻" else "≥"
        key = frozen(target), shape, relation
        if key in self._open or len(self._open) > _DEEPEST:
            return None
        state = key, self.effort, self.system.version
        if state not in self._found:
            self._open.append(key)
            try:
                forms = self._forms(target, shape, relation)
                self._found[state] = next((form for form in forms if form and _shows(form, relation)), None)
            finally:
                self._open.pop()
        return self._found[state]

    def _forms(self, target: Polynomial, shape: e.Shape, relation: Relation) -> Iterator[Form | None]:
        """Ways to write the target, the cheapest to find first."""
        yield self._as_written(self.speller.expression(target, shape))
        if not target or (shape == e.SCALAR and as_scalar(target).constant is not None):
            return
        if relation in "≻⪰":
            skew = subtracted(target, self.system.algebra.transposed(target))
            if self.system.reduce(skew, shape).result:
                return
        common = self.speller.scalar(common_factor(list(target.values())))
        if entry_signs(common) != POSITIVE or shape == e.SCALAR:
            yield self._by_factors(target, shape, relation)
        bounds = Bounds(self.system, target, shape, self.given, self.natural, self.show, self.effort > 1)
        candidates = list(map(bounds.candidate, bounds.linear(relation)))
        yield from self._combinations(target, shape, relation, candidates)
        if relation in ">≥" and shape != e.SCALAR:
            yield self._by_diagonal(target, shape, relation)
            return
        yield from self._combinations(
            target, shape, relation, [*candidates, *bounds.squares(with_pairs=False)]
        )
        if not self.effort:
            return
        if shape == e.SCALAR:
            yield self._by_squaring(as_scalar(target), relation)
        if shape == e.SCALAR and self._is_nonlinear(as_scalar(target)):
            candidates += map(bounds.candidate, bounds.cauchy_schwarz())
        yield from self._combinations(
            target, shape, relation, [*candidates, *bounds.squares(with_pairs=True)]
        )
        if shape == e.SCALAR:
            yield from self._by_completing(as_scalar(target), relation)

    def _is_nonlinear(self, target: Ratio) -> bool:
        """Whether it multiplies or divides by inner products, traces or moments."""
        variables = self.system.algebra.variables
        degrees = [
            sum(abs(power) for x, power in monomial if variables[x].weight > 1) for monomial in target.above
        ]
        return bool(target.below) or max(degrees) > 1

    def _by_diagonal(self, target: Polynomial, shape: e.Shape, relation: Relation) -> Form | None:
        """The diagonal of a semidefinite matrix is not negative."""
        matrix: Polynomial = {}
        for word, ratio in target.items():
            match self.system.algebra.product(word):
                case e.Ones():
                    matrix = added(matrix, {"": ratio})
                case e.Diag(arg) if shape[1] == 1:
                    matrix = added(matrix, scaled(self.system.of((arg + arg.T) / 2), ratio))
                case _:
                    return None
        square_shape = shape[0], shape[0]
        form = self._form(
            self.system.reduce(matrix, square_shape).result, square_shape, "≻" if relation == ">" else "⪰"
        )
        return form and Form(e.Diag(form.expr), form.facts)

    def _signed(self, value: Ratio, relation: Relation) -> Form | None:
        """A scalar as one factor of a product."""
        return self._form(self.system.reduce(of_scalar(value), e.SCALAR).result, e.SCALAR, relation)

    def _by_factors(self, target: Polynomial, shape: e.Shape, relation: Relation) -> Form | None:
        """Each scalar factor has a sign of its own."""
        common = common_factor(list(target.values()))
        powers = common.factors()[1]
        rest = scaled(target, common.inverse())
        if not powers or (shape == e.SCALAR and list(powers.values()) == [1]):
            return None
        above: list[e.Expr] = []
        below: list[e.Expr] = []
        facts: list[Fact] = []
        for factor, power in powers.items():
            expr, value = self.speller.divisor(factor)
            is_strict = relation in ">≻" and power > 0
            if power % 2 == 0:
                if is_strict and (nonzero := self.system.unit(factor)):
                    facts.append(nonzero)
            else:
                options = ((sign, self._signed(sign, ">" if is_strict else "≥")) for sign in (value, -value))
                found = next(((sign, form) for sign, form in options if form), None)
                if found is None:
                    return None
                rest = rest if found[0] == Ratio(dict(factor)) else negated(rest)
                expr, facts = whole(found[1].expr), [*facts, *found[1].facts]
            (below if power < 0 else above).append(expr if abs(power) == 1 else expr ** abs(power))
        if (last := self._form(rest, shape, relation)) is None:
            return None
        scale = e.Div(e.product(above), e.product(below)) if below else e.product(above)
        return Form(
            scale if e.constant(last.expr) == 1 else e.Mul((scale, whole(last.expr))), (*facts, *last.facts)
        )

    def _combinations(
        self, target: Polynomial, shape: e.Shape, relation: Relation, candidates: Sequence[Candidate]
    ) -> Iterator[Form]:
        """Which candidates to use is found in floats, at random values of the plain scalars."""
        variables = self.system.algebra.variables
        parts = {id(part): part for candidate in candidates for _, part in candidate.parts}
        present = set().union(*map(variables_in, [target, *parts.values()]))
        divisors = variables_of(m for ratio in target.values() for factor in ratio.below for m, _ in factor)
        plain = {x for x in present if isinstance(variables[x].expr, e.Symbol | e.Size)}
        signed = {x for x in plain if entry_signs(variables[x].expr) <= NOT_NEGATIVE}
        random = Random(0)
        for parameters in dict.fromkeys(frozenset(each | divisors) for each in (signed, plain, set[int]())):
            columns = {key: linear.column(part, parameters) for key, part in parts.items()}
            wanted = linear.column(target, parameters) or {}
            usable = [x for x in candidates if all(columns[id(part)] is not None for _, part in x.parts)]
            scales = (1, 30) if parameters else (1,)  # small values and large ones may need other terms
            for largest in scales:
                values = {x: random.uniform(0.2, 0.8) * largest for x in sorted(parameters)}
                floats = {key: linear.at_values(each or {}, values) for key, each in columns.items()}
                sums: list[dict[Hashable, float]] = [{} for _ in usable]
                for row_sum, candidate in zip(sums, usable, strict=True):
                    for sign, part in candidate.parts:
                        for row, entry in floats[id(part)].items():
                            row_sum[row] = row_sum.get(row, 0.0) + sign * entry
                support = linear.nonnegative_support(
                    sums, linear.at_values(wanted, values), [x.cost for x in usable]
                )
                if support is None:
                    break
                if form := self._weighted(
                    [usable[at] for at in support], wanted, parameters, shape, relation
                ):
                    yield form

    def _weighted(
        self,
        chosen: Sequence[Candidate],
        wanted: linear.Column,
        parameters: frozenset[int],
        shape: e.Shape,
        relation: Relation,
    ) -> Form | None:
        values = (added(*(scaled(part, Ratio.number(sign)) for sign, part in each.parts)) for each in chosen)
        coefficients = linear.solve([linear.column(value, parameters) or {} for value in values], wanted)
        if coefficients is None or not all(self._is_defined(ratio) for ratio in coefficients):
            return None
        terms = []
        for ratio, candidate in zip(coefficients, chosen, strict=True):
            if ratio:
                scale = (relation in ">≻" and self._signed(ratio, ">")) or self._signed(ratio, "≥")
                if not scale:
                    return None
                own = candidate.form()
                factors = [x for x in (whole(scale.expr), own.expr) if e.constant(x) != 1]
                terms.append(Form(e.product(factors), scale.facts + own.facts))
        return _sum(terms, shape)

    def _is_defined(self, ratio: Ratio) -> bool:
        return not ratio or all(
            power > 0 or self.system.unit(factor) for factor, power in ratio.factors()[1].items()
        )

    def _by_squaring(self, target: Ratio, relation: Relation) -> Form | None:
        """a − b ≥ 0 from a ≥ 0 and a² ≥ b², where squaring removes a root."""
        system, speller = self.system, self.speller
        if target.below or not any(((x, 2),) in system.monomials for x in target.variables):
            return None
        terms = [Ratio({monomial: number}) for monomial, number in target.above.items()]
        kept = sum((x for x in terms if entry_signs(speller.scalar(x)) <= NOT_NEGATIVE), Ratio({}))
        a, b = speller.scalar(kept), speller.scalar(kept - target)
        squares = Statement(a**2, relation, b**2)
        if not kept or not (fact := self.show(squares.difference, relation)):
            return None
        larger = rules.by_signs(against_zero(a, "≥"))
        theorem = laws.by_squares(larger, rules.by_signs(squares, [fact.theorem]), b)
        lemma = Fact.of(theorem, fact, "take square roots").as_lemma()
        return Form(theorem.statement.difference, (lemma,))

    def _by_completing(self, target: Ratio, relation: Relation) -> Iterator[Form]:
        """xᵀMx + 2xᵀb + c = (x + u)ᵀM(x + u) + c − uᵀMu, where Mu = b."""
        system, algebra = self.system, self.system.algebra
        words = [
            algebra.variables[x].word for x in sorted(target.variables) if not algebra.variables[x].is_trace
        ]
        ends = [x for word in words if word for x in (word[-1], algebra.flipped(word[0]))]
        scalars = [
            x
            for x in sorted(target.variables)
            if max(target.by_powers(x)) == 2 and not algebra.variables[x].word
        ]
        sources: list[moments.Source] = [*dict.fromkeys(ends), *scalars]
        for source in sources:
            x = algebra.letters[source].expr if isinstance(source, str) else algebra.variables[source].expr
            if (parts := moments.quadratic(algebra, target, source, partial(contains, part=x))) is None:
                continue
            shape = (x.shape[0],) * 2
            matrix = system.reduce(scaled(added(parts[0], algebra.transposed(parts[0])), HALF), shape).result
            shift = self._solved(matrix, system.reduce(scaled(parts[1], HALF), x.shape).result, x.shape)
            if shift is None or not matrix:
                continue
            vector = added(system.of(x), shift)
            rest = subtracted(of_scalar(target), algebra.times(algebra.transposed(vector), matrix, vector))
            weight = (relation == ">" and self._form(matrix, shape, "≻")) or self._form(matrix, shape, "⪰")
            if not weight:
                continue
            first = Form(square(self.speller.expression(vector, x.shape), weight.expr), weight.facts)
            for own in dict.fromkeys([WEAK[relation], relation]):
                if last := self._form(system.reduce(rest, e.SCALAR).result, e.SCALAR, own):
                    yield _sum([first, last], e.SCALAR)
            return  # the order of the variables does not matter

    def _solved(self, matrix: Polynomial, right: Polynomial, shape: e.Shape) -> Polynomial | None:
        """u with Mu = right, from the ends of the words on the right, or those words after an inverse."""
        system, algebra = self.system, self.system.algebra
        ends = {word[cut:] for word in right for cut in range(len(word) or 1)}
        inverses = [x for x, letter in algebra.letters.items() if isinstance(letter.expr, e.Inverse | e.Pinv)]
        ends |= {x + word for x in inverses for word in right if word and algebra.columns(x) == shape[0]}
        words: list[Word] = sorted(
            (x for x in ends if not x or algebra.rows(x) == shape[0]), key=algebra.order
        )
        columns = [system.reduce(algebra.times(matrix, {word: ONE}), shape).result for word in words]
        coefficients = linear.solve(columns, right)
        if coefficients is None or not all(map(self._is_defined, coefficients)):
            return None
        return {word: ratio for word, ratio in zip(words, coefficients, strict=True) if ratio}
