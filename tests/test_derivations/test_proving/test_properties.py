"""Drawn givens and claims, with every verdict held against NumPy."""

from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from derivations import prove, simplify
from tests.test_derivations.test_proving import formulas as f
from tests.test_derivations.test_proving.formulas import GIVENS, SHAPES, agree, context, matrix

randoms = st.randoms(use_true_random=True)


def points(givens, count=3):
    rng = np.random.default_rng(0)
    for size in range(4, 4 + count):
        at = f.point(rng, size)
        for each in (each for each in GIVENS if each in givens):
            at |= each.enforce(at)
        assert all(agree(each.left, each.right, at) for each in givens)
        yield at


def as_matrices(values):
    return {name: np.reshape(x, (len(np.atleast_1d(x)), -1)) for name, x in values.items()}


def verdict(left, right, givens):
    """Also checks any counterexample."""
    proof = prove(f"{left.text} = {right.text}", [each.text for each in givens], shapes=SHAPES)
    if case := proof.counterexample:
        size = case.sizes["n"]
        at = f.point(np.random.default_rng(0), size) | as_matrices(case.values)
        assert all(agree(each.left, each.right, at) for each in givens)
        assert np.allclose(left.value(at).ravel(), np.ravel(case.left))
        assert not np.allclose(left.value(at), right.value(at), rtol=1e-13, atol=1e-13)
    return proof.verdict


def consequence(random):
    """Some givens, and two sides that differ by a use of the first."""
    givens, around = random.sample(GIVENS, random.randint(1, 2)), context(random, random.randint(0, 1))
    return givens, around(givens[0].left), around(givens[0].right)


@settings(max_examples=30)
@given(randoms)
def test_a_consequence_of_the_givens_is_proved(random):
    givens, left, right = consequence(random)
    assert all(agree(left, right, at) for at in points(givens))
    assert verdict(left, right, givens) == "proved"


@settings(max_examples=30)
@given(randoms)
def test_a_perturbed_theorem_is_wrong(random):
    givens, left, right = consequence(random)
    right = random.choice([right.T, f.number("1.000001") * right, right + matrix(random, 1), f.A @ right])
    assume(not all(agree(left, right, at) for at in points(givens)))
    assert verdict(left, right, givens) == "wrong"


@settings(max_examples=25)
@given(randoms)
def test_a_theorem_whose_needed_given_is_withheld_is_wrong(random):
    (_, *others), left, right = consequence(random)
    assume(not all(agree(left, right, at) for at in points(others)))
    assert verdict(left, right, others) == "wrong"


@settings(max_examples=20)
@given(randoms)
def test_the_converse_of_an_implication_is_wrong(random):
    """A = M gives f(A) = f(M), for an f that loses something."""
    other = matrix(random, 1)
    assume("A" not in other.text.replace("0*A", ""))
    lossy = random.choice(
        [
            lambda x: x @ x,
            lambda x: x.T @ x,
            lambda x: x.trace,
            lambda x: x @ f.u,
            lambda x: f.a * x,
            lambda x: x + x.T,
        ]
    )
    forward = f.Given(f.A, other, None)
    backward = f.Given(lossy(f.A), lossy(other), None)
    assert verdict(backward.left, backward.right, [forward]) == "proved"
    assert verdict(f.A, other, [backward]) == "wrong"


@settings(max_examples=8)
@given(randoms)
def test_contradictory_givens_are_refused(random):
    (first, *_), left, right = consequence(random)
    with pytest.raises(ValueError, match="contradict"):
        prove("A = B", [first.text, f"{left.text} = {right.text} + I"], shapes=SHAPES)


@settings(max_examples=30)
@given(randoms)
def test_an_inequality_is_passed_only_if_it_holds(random):
    vectors = [matrix(random, random.randint(0, 1)) @ random.choice([f.u, f.v]) for _ in range(2)]
    weights = [random.randint(1, 3), random.randint(1, 3), random.randint(-5, 5)]
    x, z = vectors
    squares = f.number(weights[0]) * (x.T @ x) + f.number(weights[1]) * (z.T @ z)
    cross = f.number(weights[2]) * (x.T @ z)
    proof = prove(f"{squares.text} >= {cross.text}", shapes=SHAPES)
    if weights[2] ** 2 <= 4 * weights[0] * weights[1]:
        assert proof.verdict in ("proved", "tested")
    elif case := proof.counterexample:
        at = as_matrices(case.values)
        at.setdefault("A", np.eye(case.sizes["n"]))
        assert squares.value(at) < cross.value(at)
    else:
        rng = np.random.default_rng(0)
        tried = (f.point(rng, size) for size in (1, 2) for _ in range(300))
        assert all(squares.value(at) >= cross.value(at) - 1e-9 for at in tried)


def _mean(formula, at, outcomes):
    return sum(weight * formula.value(at | {"u": value}) for weight, value in outcomes)


def _value_of(simplification, at):
    namespace = {}
    exec(simplification.to_python(), namespace)
    names = namespace["value"].__code__.co_varnames[: namespace["value"].__code__.co_argcount]
    shaped = {k: x.item() if k in f.SCALARS else x.ravel() if x.shape[1] == 1 else x for k, x in at.items()}
    return namespace["value"](**{name: shaped[name] for name in names})


@settings(max_examples=20)
@given(randoms, st.booleans())
def test_moments_agree_with_a_distribution(random, is_gaussian):
    def affine():
        return f.name(random.choice("ABC")) @ f.u + random.choice([f.v, f.P @ f.v])

    formula = random.choice([affine() @ affine().T, affine().T @ affine()])
    rng = np.random.default_rng(0)
    at = f.point(rng, 2)
    if is_gaussian:
        formula = (affine().T @ affine()) * formula
        nodes, weights = np.polynomial.hermite_e.hermegauss(3)
        pairs = product(zip(weights / weights.sum(), nodes, strict=True), repeat=2)
        outcomes = [(p * q, at["u"] + at["N"] @ [[x], [z]]) for (p, x), (q, z) in pairs]
    else:
        outcomes = [(weight, rng.exponential(size=(2, 1))) for weight in (0.1, 0.2, 0.3, 0.4)]
    mu = _mean(f.u, at, outcomes)
    moments = {"mu": mu, "S": _mean(f.u @ f.u.T, at, outcomes) - mu @ mu.T}
    givens = ["u ~ N(mu, S)"] if is_gaussian else ["E(u) = mu", "Cov(u) = S"]
    result = simplify(
        f"E({formula.text})", givens, shapes=SHAPES | {"mu": ("n",), "S": ("n", "n")}, random=["u"]
    )
    assert np.allclose(np.ravel(_value_of(result, at | moments)), _mean(formula, at, outcomes).ravel())
