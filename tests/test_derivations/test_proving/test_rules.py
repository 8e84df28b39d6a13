"""The kernel refuses what does not follow, and each fact in its tables and laws is true."""

import copy

import pytest

from derivations.algebra.sampling.trial import Trial
from derivations.kernel import laws, rules
from derivations.kernel.theorem import Rejected, Theorem
from derivations.terms import nodes as e
from derivations.terms.functions import FUNCTIONS
from derivations.terms.propositions import Gaussian, Statement, against_zero, invertible

A, B = e.Symbol("A", ("n", "n")), e.Symbol("B", ("n", "n"))
X, Y, D = e.Symbol("X", ("n", "d")), e.Symbol("Y", ("d", "n")), e.Symbol("D", ("d", "d"))
S, T = (e.Symbol(name, ("n", "n"), frozenset({"spd"})) for name in "ST")
x, z, hole = e.Symbol("x"), e.Symbol("z"), e.Symbol("hole")
w, v = e.Symbol("w", ("d", 1)), e.Symbol("v", ("d", 1))
r, s = (e.Symbol(name, traits=frozenset({"random"})) for name in "rs")
ZERO, ONE, I = e.number(0), e.number(1), e.Identity("n")


def given(left, relation, right):
    return rules.assume(Statement(left, relation, right))


def definite(matrix):
    return rules.by_signs(against_zero(matrix, "≻"))


def test_only_the_kernel_makes_a_theorem():
    theorem = given(x, "=", ONE)
    for forge in (
        lambda: Theorem(Statement(x, "=", ONE), (), ()),
        lambda: type("Mine", (Theorem,), {}),
        lambda: setattr(theorem, "givens", ()),
    ):
        with pytest.raises(TypeError):
            forge()
    assert copy.copy(theorem).givens == theorem.givens


def normal(symbol):
    return rules.assume(Gaussian(symbol, ZERO, ONE))


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: rules.combine(Statement(A * B, "=", B * A)),
        lambda: rules.combine(Statement(2 * x, "=", ZERO), [given(x, ">", ZERO)]),
        lambda: rules.combine(Statement(x, "=", z), [given(x**2, "=", z**2)]),
        lambda: rules.congruence(given(x, ">", ZERO), 2 * hole, hole),
        lambda: rules.congruence(given(x, "=", ONE), e.Derivative(hole**2, x), hole),
        lambda: rules.rewrite(given(x, ">", ZERO), given(z, "=", ONE), against_zero(hole, ">"), hole),
        lambda: rules.by_signs(against_zero(X.T * X, "≻")),
        lambda: rules.by_signs(against_zero(S * T, "⪰")),
        lambda: rules.by_signs(against_zero(A, "⪰"), [rules.assume(against_zero(A, "≥"))]),
        lambda: rules.restate(
            Statement(x, ">", ZERO), given(x, "≥", ZERO), rules.combine(Statement(x, "=", x))
        ),
        lambda: rules.combine(Statement(e.Expectation(r * s), "=", ZERO), [normal(r), normal(s)]),
        lambda: rules.combine(Statement(e.Expectation(r * s), "=", ZERO), [normal(r)]),
        lambda: rules.gaussian(r * r, [normal(r)]),
        lambda: laws.invertible_factors(X, Y, given(I, "=", e.Mul((X, Y))), rules.by_signs(invertible(I))),
        lambda: laws.symmetric(rules.assume(against_zero(A, "≥"))),
        lambda: laws.increasing(
            "abs", Statement(e.Apply("abs", x), "≥", e.Apply("abs", z)), given(x, "≥", z)
        ),
        lambda: laws.above_tangent(x**3, {x: z}, given(laws.curvature(x**3, {x: z}), "≥", ZERO)),
    ],
)
def test_a_rule_refuses_what_does_not_follow(misuse):
    with pytest.raises(Rejected):
        misuse()


def test_a_divisor_that_a_proof_brings_in_stays_a_condition():
    premise = given(x * z, "=", ZERO)
    divided = rules.combine(Statement(z, "=", ZERO), [rules.congruence(premise, hole / x, hole)])
    assert not divided.establishes(divided.conclusion, [premise.conclusion])
    nonzero = given(x, "≠", ZERO)
    assert rules.discharge(divided, nonzero).establishes(
        divided.conclusion, [premise.conclusion, nonzero.conclusion]
    )


def _taylor():
    f = e.Total(e.Apply("exp", X * w))
    curvature = laws.curvature(f, {w: v})
    plain = rules.by_signs(
        against_zero(e.Total(e.Hadamard((e.Apply("exp", X * w), e.ElementPow(X * v, 2 * ONE)))), "≥")
    )
    equal = rules.combine(Statement(curvature, "=", plain.statement.left))
    return laws.above_tangent(f, {w: v}, rules.restate(against_zero(curvature, "≥"), plain, equal))


@pytest.mark.parametrize(
    "law",
    [
        *laws.inverse(A),
        *laws.penrose(X),
        laws.root(S),
        laws.root_commutes(S, A, given(e.Mul((S, A)), "=", e.Mul((A, S)))),
        laws.det_of_product(A, B),
        laws.det_of_product(x, B),
        laws.det_of_swap(X, Y),
        laws.det_of_triangle(A, X, D),
        laws.det_of_kron(A, D),
        laws.det_of_diagonal(w, e.Index("i", "d")),
        laws.log_det_tangent(definite(S), definite(T)),
        *(laws.tangent(name, w, v) for name, function in FUNCTIONS.items() if function.curvature),
        _taylor(),
    ],
    ids=lambda law: type(law.conclusion.left).__name__,
)
def test_no_point_refutes_a_law(law):
    trial = Trial(law.conclusion, law.givens)
    assert trial.first().holds and trial.failure() is None


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_the_table_agrees_with_the_evaluator(function):
    def f(arg):
        return e.Apply(function.name, arg)

    facts = [(Statement(e.Derivative(f(x), x), "=", function.derivative(x)), [])]
    for relation, signs in zip("<=>", function.signs, strict=True):
        allowed = {(1,): ">", (0,): "=", (-1,): "<"}.get(signs)
        if allowed and (
            relation == ">" or not function.domain or (relation, function.domain) == ("=", "not negative")
        ):
            facts.append((against_zero(f(x), allowed), [Statement(x, relation, ZERO)]))
    if function.at_zero is not None:
        facts.append((Statement(f(ZERO), "=", e.number(function.at_zero)), []))
    if function.parity:
        facts.append((Statement(f(-x), "=", f(x) if function.parity == "even" else -f(x)), []))
    if function.is_increasing:
        facts.append((Statement(f(x), "≥", f(z)), [Statement(x, ">", z)]))
    if function.definition:
        facts.append((Statement(f(x), "=", function.definition(x)), []))
    for claim, givens in facts:
        trial = Trial(claim, givens)
        assert trial.first().holds and trial.failure() is None, claim
