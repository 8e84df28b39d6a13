"""Claims and givens in the plain syntax."""

import json
from itertools import permutations

import pytest
from hypothesis import given as drawn
from hypothesis import settings
from hypothesis import strategies as st

from derivations.errors import DerivationError, ShapeError, TooLarge
from derivations.reading.keywords import read_keywords
from derivations.reading.problems import read_problem
from derivations.terms import nodes as e
from derivations.terms.propositions import Gaussian, Independent, Statement
from derivations.terms.traversal import symbols

TRAITS = "positive", "symmetric", "spd", "diagonal", "random"


def read(subject, *given, is_claim=True, **keywords):
    return read_problem(subject, given, *read_keywords(**keywords), is_claim=is_claim)


def symbols_of(problem):
    sides = [side for each in (*problem.claims, *problem.givens) for side in each.expressions]
    return {x.name: x for x in symbols(*sides, *filter(None, [problem.expression]))}


def test_the_shared_cases_read_alike_without_their_shapes(shared):
    for file in "claims.json", "simplify.json":
        for case in json.loads((shared / "cases" / file).read_text(encoding="utf-8")):
            keywords = {trait: case.get(trait, ()) for trait in TRAITS} | {"is_claim": "claim" in case}
            for key in {"claim", "slip", "expression"} & set(case):
                declared = symbols_of(read(case[key], *case["given"], shapes=case["shapes"], **keywords))
                inferred = symbols_of(read(case[key], *case["given"], **keywords))
                assert inferred.keys() == declared.keys()
                for name, symbol in declared.items() if key != "slip" else ():
                    assert inferred[name].traits == symbol.traits
                    assert [dim == 1 for dim in inferred[name].shape] == [dim == 1 for dim in symbol.shape]


@pytest.mark.parametrize(
    ("formulas", "shapes", "expected"),
    [
        (["tr(I - H) = n - d", "H = X*inv(X'*X)*X'"], {}, "H=n×n X=n×d"),
        (["tr(H) = k", "H = X*inv(X'*X)*X'"], {}, "H=n×n X=n×k"),
        (["det(c*A) = c^n*det(A)"], {}, "c=1×1 A=n×n"),
        (["tr(H) = p + q", "H = Z*pinv(Z)", "Z = [A, B]"], {}, "H=n×n Z=n×p+q A=n×p B=n×q"),
        (["tr(U*U') = k", "U'*U = I"], {}, "U=n×k"),
        (["spd(X'*X + k*I)"], {}, "X=n×d k=1×1"),
        (["k >= 0", "x'*x <= k"], {}, "k=1×1 x=n×1"),
        (["psd(k*A)"], {}, "k=1×1 A=n×n"),
        (["psd(Z'*Z)", "Z = [X1, X2]"], {"X1": ("n", "p"), "X2": ("n", "q")}, "Z=n×p+q X1=n×p X2=n×q"),
        (["X = [A, B]"], {"X": ("n", "q + p"), "B": ("n", "p")}, "X=n×p+q A=n×q B=n×p"),
        (["vec(A*X*B) = kron(B', A)*vec(X)"], {}, "A=k×n X=n×d B=d×m"),
        (["kron(I, X)*vec(B) = vec(X*B)"], {}, "X=n×d B=d×k"),
        (["[A, B]*[C; D] = A*C + B*D"], {}, "A=n×k B=n×m C=k×p D=m×p"),
        (["A*[1; 0] = b"], {}, "A=n×2 b=n×1"),
        (["inv([a, 0; 0, b]) = [1/a, 0; 0, 1/b]"], {}, "a=1×1 b=1×1"),
        (["g*g' >= 0", "g = x'*A"], {}, "g=1×k x=n×1 A=n×k"),
        (["sum(y - m) = 0", "m = sum(y)/n"], {}, "y=n×1 m=1×1"),
        (["huber(r, c) >= 0"], {}, "r=n×1 c=1×1"),
        (["c*x = x*c"], {}, "c=1×1 x=n×1"),
        (["logsumexp(Z) = u"], {}, "Z=n×k u=n×1"),
        (["sum(ones(p + q)) = p + q"], {}, ""),
    ],
)
def test_shapes_are_the_most_general_that_fit(formulas, shapes, expected):
    found = symbols_of(read(*formulas, shapes=shapes)).values()
    assert " ".join(f"{x.name}={x.shape[0]}×{x.shape[1]}" for x in found) == expected


def test_relations():
    shapes = {"A": ("n", "n"), "x": ("n",), "c": ()}
    a, x, c = e.Symbol("A", ("n", "n")), e.Symbol("x", ("n", 1)), e.Symbol("c")
    assert read("psd(A)", shapes=shapes).claims == (Statement(a, "⪰", e.Zero(a.shape)),)
    assert read("0 ≺ A", shapes=shapes).claims == (Statement(a, "≻", e.Zero(a.shape)),)
    assert read("0 != x ≤ c", shapes=shapes).claims == (
        Statement(e.Zero(x.shape), "≠", x),
        Statement(x, "≤", c * e.Ones(x.shape)),
    )
    assert read("[c, 0]", shapes=shapes, is_claim=False).expression == e.Matrix(2, (c, e.number(0)))
    assert read("[A, x; 0, c]", shapes=shapes, is_claim=False).expression == e.Block(
        2, (a, x, e.Zero((1, "n")), c)
    )


def test_a_given_that_states_a_trait_puts_it_on_the_symbol():
    problem = read("c*A = S*D", "0 < c", "spd(S)", "A = A'", diagonal=["D"], positive=["D"])
    traits = {name: set(x.traits) for name, x in symbols_of(problem).items()}
    assert traits == {"c": {"positive"}, "A": {"symmetric"}, "S": {"spd"}, "D": {"diagonal", "spd"}}
    assert len(problem.givens) == 3


def test_separate_gaussians_are_independent():
    first, second, last = read("Cov(u, v) = 0", "u ~ N(0, S)", "v ~ N(0, 1)").givens
    assert first == Gaussian(first.value, e.Zero(("n", 1)), e.Symbol("S", ("n", "n")))
    assert last == Independent((first.value, second.value))


@pytest.mark.parametrize(
    ("claim", "given", "random"),
    [
        ("E(b) = beta", ["y = X*beta + e", "b = inv(X'*X)*X'*y", "m = E(y)"], "b e y"),
        ("E(b) = beta", ["X*beta + e = y", "inv(X'*X)*X'*y = b"], "b e y"),
        ("E(b) = beta", ["y - X*beta = e", "X'*X*b = X'*y"], "b e y"),
        ("E(b) = beta", ["e = y - X*beta", "X'*(y - X*b) = 0"], "b e y"),
        ("E(b - beta) = 0", ["y = X*beta + e", "X'*X*b = X'*y", "R*b = r", "X'*e = 0"], "b e y"),
        ("E(y) = mu", ["y - mu = e"], "e y"),
        ("E(r) = 0", ["M*e = r"], "e r"),
        ("E(b) = 0", ["[I, X; X', 0]*[r; b] = [e; 0]"], "b e r"),
        ("E(b) = 0", ["X'*(e - X*b - Z*g) = 0", "Z'*(e - X*b - Z*g) = 0"], "b e g"),
    ],
)
def test_what_is_defined_from_a_random_symbol_is_random(claim, given, random):
    for order in permutations(given):
        found = symbols_of(read(claim, *order, random=["e"])).values()
        assert sorted(x.name for x in found if "random" in x.traits) == random.split()


@pytest.mark.parametrize(
    ("formulas", "keywords", "says"),
    [
        (["E(b) = 0"], {}, "random="),
        (["E(e) = 0", "A*e ~ N(0, S)"], {}, "must be a symbol"),
        (["E(y) = 0", "y ~ N(x, S)", "x ~ N(0, I)"], {}, "x is random"),
        (["E(y) = 0", "y ~ N(0)"], {}, r"N\(mu, S\)"),
        (["X'*X"], {}, "states nothing"),
        (["a = b"], {"is_claim": False}, "alone"),
        (["lambda = 1"], {"positive": ["lamda"]}, "lamda is not a symbol"),
        (["X = X"], {"shapes": {"x": ("n", "d")}}, "x is not a symbol"),
        (["[A, B; C] = 0"], {}, "same length"),
        (["[A B] = 0"], {}, "comma"),
        (["kron(A) = 0"], {}, "two arguments"),
        (["X = X"], {"shapes": {"X": ("n", "p+")}}, "not a name"),
    ],
)
def test_a_refusal_names_its_remedy(formulas, keywords, says):
    with pytest.raises(DerivationError, match=says):
        read(*formulas, **keywords)


@pytest.mark.parametrize("claim", ["X*beta = y'", "x'*x = x*x'", "X'*y = 1", "psd(x'*x*x)"])
def test_a_clash_is_not_explained_away(claim):
    with pytest.raises(ShapeError, match=r"(?s)shapes=.*--shape.*\^"):
        read(claim)


@pytest.mark.parametrize(
    "formulas",
    [
        ["((9^64)^64)^64 = 1"],
        ["2^(9^64) = 1"],
        ["x = " + "max(a, " * 30 + "b" + ")" * 30],
        ["x = " + "(" * 900 + "a" + ")" * 900],
        ["a = a"] * 50,
        ["A30 = A30", *(f"A{k + 1} = kron(A{k}, [A{k}, B{k}])" for k in range(30))],
    ],
)
def test_what_is_too_large_is_refused(formulas):
    with pytest.raises(TooLarge):
        read(*formulas)


ATOMS = st.sampled_from(["A", "X", "x", "y", "c", "n", "I", "0", "1", "ones(n)"])
FORMS = "({}+{}) ({}*{}) ({}.*{}) ({}/{}) [{},{}] [{};{}] kron({},{}) Cov({},{}) max({},{}) huber({},{})"
FORMS += " {}' {}^2 inv({}) vec({}) diag({}) tr({}) E({}) softmax({}) logsumexp({}) pinv({}) sqrtm({})"
FORMULAS = st.recursive(
    ATOMS, lambda inner: st.builds(str.format, st.sampled_from(FORMS.split()), inner, inner), max_leaves=5
)
STATEMENTS = st.builds(
    str.format, st.sampled_from(["{}={}", "{}<={}", "psd({})", "x~N({},{})"]), FORMULAS, FORMULAS
)


@settings(max_examples=300)
@drawn(st.lists(STATEMENTS, min_size=1, max_size=2))
def test_whatever_is_read_has_sides_that_fit(formulas):
    try:
        problem = read(*formulas)
    except DerivationError:
        return
    for each in *problem.claims, *problem.givens:
        assert not isinstance(each, Statement) or each.left.shape == each.right.shape
        assert not any(mark in str(side.shape) for side in each.expressions for mark in "?~")
