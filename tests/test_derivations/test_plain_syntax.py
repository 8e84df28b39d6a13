import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from derivations import DerivationError, derive
from derivations.algebra.deciding import Verdict, judge
from derivations.reading.problems import read_objective

SHAPES = {"X": ("n", "d"), "y": ("n", 1), "theta": ("d", 1), "A": ("d", "d"), "a": (1, 1), "b": (1, 1)}


def read(text):
    return read_objective(text, ["theta"], SHAPES, {}).expression


@pytest.mark.parametrize(
    ("text", "bracketed"),
    [
        ("-a^2", "-(a^2)"),
        ("a^2^3", "(a^2)^3"),
        ("a^-1*b", "b/a"),
        ("1/2*a", "a/2"),
        ("a/b/2", "a/(2*b)"),
        ("a - b - 1", "(a - b) - 1"),
        ("sum(2.*y)", "2*sum(y)"),
        ("sum(1./y)", "sum(y.^-1)"),
        ("sum(y.*X*ones(d))", None),
        ("sum(X*theta.*y)", "y'*X*theta"),
        ("sum(X*theta.^2)", "sum(X*(theta.^2))"),
        ("tr(A^2')", "tr(A*A)"),
        ("theta'*theta*a", "a*norm2(theta)^2"),
        ("sum(1 + y)", "n + sum(y)"),
        ("1.5e-1*a", "3*a/20"),
        ("θ’*θ − a", "theta'*theta - a"),
    ],
)
def test_precedence_is_matlabs(text, bracketed):
    if bracketed is None:
        with pytest.raises(DerivationError, match="shape clash"):
            read(text)
    else:
        assert judge(read(text), read(bracketed)).verdict == Verdict.PROVED


@pytest.mark.parametrize(
    ("text", "spot", "says"),
    [
        ("norm2(X*y - theta)^2", "*y", "cannot multiply n×d by n×1"),
        ("norm2(X*theta - theta)^2", "- theta", "cannot add n×1 and d×1"),
        ("logdet(X'*X + a)", "+ a", "cannot add d×d and a scalar"),
        ("y'*y + theta", "+ theta", "cannot add a scalar and d×1"),
        ("tr(X) + a", "tr(X)", "square"),
        ("norm2(X)", "norm2(X)", "normF"),
        ("X*theta", "X*theta", "must be a scalar"),
        ("sum(y^2)", "^2", ".^"),
        ("norm2(X*theta - * y)", "*", "syntax error"),
        ("norm2(X theta)", "theta", "needs a *"),
        ("a**2", "*", "with ^"),
        ("norm2(X@theta)", "@", "with *"),
        ("norm(y)", "norm(y)", "unknown function"),
        ("__import__('os')", "_", "syntax error"),
    ],
)
def test_a_mistake_is_shown_at_its_spot(text, spot, says):
    with pytest.raises(DerivationError) as raised:
        read(text)
    message, line, carets = str(raised.value).splitlines()
    assert says in message
    assert line[carets.index("^") : len(carets)] == spot


@pytest.mark.parametrize(
    "text", ["norm2(theta*X - y)^2", "norm2(X*theta - y + theta)^2", "norm2(X*theta - X)^2"]
)
def test_inference_does_not_explain_a_slip_away(text):
    with pytest.raises(DerivationError, match="shape clash"):
        derive(text, "theta")


@pytest.mark.parametrize(
    ("text", "wrt", "shapes"),
    [
        ("1/m*norm2(X*w - y)^2", "w", {"w": ("d", 1), "X": ("m", "d"), "y": ("m", 1)}),
        ("norm2(X*theta - Y)^2", "theta", {"theta": ("d", 1), "X": ("n", "d"), "Y": ("n", 1)}),
        ("a*x^2 + b*x", "x", {"x": (1, 1), "a": (1, 1), "b": (1, 1)}),
        ("norm2(A*x - b)^2", "x", {"x": ("d", 1), "A": ("n", "d"), "b": ("n", 1)}),
    ],
)
def test_shapes_are_inferred_and_stated(text, wrt, shapes):
    d = derive(text, wrt)
    assert {x.name: x.shape for x in d.formulas.symbols} == shapes
    assert "inferred" in d.to_text()


@pytest.mark.parametrize(
    "name", ["a}\\input{x", "<script>", "a=__import__('os')", "a\nb", "a$", "_a", "", "a" * 99]
)
def test_a_name_cannot_carry_anything(name):
    for keywords in {"names": {"theta": name}}, {"shapes": {"theta": (name,)}}, {"shapes": {name: ()}}:
        with pytest.raises(DerivationError, match="not a name"):
            derive("theta'*theta", "theta", **keywords)


def test_two_symbols_never_look_the_same():
    with pytest.raises(DerivationError, match="both be written"):
        derive("x1^2 + x_1", "x1")


TOKENS = "X y theta a n I 2 0 .5 + - * / ^ .* ./ .^ ' ( ) ( ) , inv( tr( sum( diag( ones( norm2( log( $ \\ é"


@settings(max_examples=300)
@given(st.lists(st.sampled_from(TOKENS.split()), max_size=9).map("".join))
def test_garbled_text_is_derived_or_refused(text):
    try:
        assert derive(text, "theta").steps
    except DerivationError as error:
        assert str(error)
