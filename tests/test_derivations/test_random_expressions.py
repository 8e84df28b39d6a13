"""The normal form, the signs and the rules, each held against evaluation, which shares nothing with them."""

from hypothesis import given, reject, settings
from hypothesis import strategies as st

from derivations.algebra.calculus import gradient
from derivations.algebra.deciding import Verdict, judge, search
from derivations.algebra.jacobians import hessian
from derivations.algebra.sums import matrix_form
from derivations.algebra.words import expand, tidy
from derivations.effort import at_most
from derivations.errors import DerivationError
from derivations.kernel.normal_form.forms import is_zero
from derivations.kernel.signs import entry_signs
from derivations.terms import nodes as e
from derivations.terms.propositions import Statement
from derivations.terms.traversal import symbols
from tests.test_derivations.random_expressions import DIMS, expression, slip
from tests.test_derivations.verdicts import judge_sign, refute

randoms = st.randoms(use_true_random=True)


def any_expression(random, depth=4):
    return expression(random, (random.choice(DIMS), random.choice(DIMS)), depth)


def attempt(rewrite, *arguments):
    try:
        return rewrite(*arguments)
    except DerivationError:  # it divides by zero, or is too large
        reject()


@settings(max_examples=200)
@given(randoms)
def test_a_slip_is_never_proved(random):
    original = any_expression(random)
    slipped = slip(random, attempt(expand, original))
    try:
        with at_most(20_000):
            proved = is_zero(original - slipped)
    except DerivationError:
        reject()
    proved = proved or search(Statement(original, "=", slipped), [])
    assert not (proved and refute(original, slipped))


@settings(max_examples=150)
@given(randoms, st.sampled_from([tidy, expand, matrix_form]))
def test_rewriting_keeps_the_value(random, rewrite):
    original = any_expression(random)
    assert judge(original, attempt(rewrite, original)).verdict != Verdict.WRONG


@settings(max_examples=150)
@given(randoms)
def test_the_derivative_rules_agree_with_dual_numbers(random):
    objective = expression(random, e.SCALAR, 4)
    variable = random.choice(symbols(objective) or [e.Symbol("x")])
    first = attempt(gradient, objective, variable)
    assert judge(e.Derivative(objective, variable), first).verdict != Verdict.WRONG
    if variable.shape[1] == 1:
        assert not refute(e.Derivative(first, variable), attempt(hessian, first, variable))


@settings(max_examples=150)
@given(randoms)
def test_a_sign_that_is_claimed_holds(random):
    expr = any_expression(random, depth=3)
    for claimed, sign in (expr, -1), (-expr, 1):
        if sign not in entry_signs(expr):
            assert judge_sign(claimed, strict=0 not in entry_signs(expr)).verdict != Verdict.WRONG
