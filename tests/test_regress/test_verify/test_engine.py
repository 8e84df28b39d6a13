import json
import warnings

import numpy as np
import pytest
from sklearn.linear_model import Lasso, LinearRegression, Ridge

from regress.errors import InputError
from regress.verify import properties, replay, verify
from regress.verify.engine import explain
from regress.verify.engine import run as engine
from tests.test_regress.test_verify import sound
from tests.test_regress.test_verify.faulty import FAULTY
from tests.test_regress.test_verify.libraries import KNOWN_FAULTS
from tests.test_regress.test_verify.sharing import shared_sweep, sweep_shows_a_fault
from tests.test_regress.test_verify.sound import SOUND, lstsq

QUICK = ("elastic-net", "nnls", "logistic", "poisson")  # their planted faults show on most problems


@pytest.fixture
def drawn_once(monkeypatch):
    monkeypatch.setattr(engine, "sweep", shared_sweep)


@pytest.mark.parametrize(("name", "seed"), [("lstsq", 0), ("svd", 1), ("augmented ridge", 0)])
def test_no_false_alarm_at_default_settings(name, seed, drawn_once):
    solver, problem, claims = SOUND[name]
    report = verify(solver, problem, seed=seed, **claims)
    assert report.ok, report
    assert report.grade == "stable"
    assert all(report.examples.values())


@pytest.mark.parametrize("name", SOUND)
def test_sound_solvers_pass(name):
    solver, problem, claims = SOUND[name]
    report = verify(solver, problem, examples=15 if {"inputs", "part"} & set(claims) else 60, **claims)
    assert report.ok, report


@pytest.mark.parametrize("name", [name for name, fault in FAULTY.items() if not fault[3]])
def test_a_default_run_holds_a_problem_that_shows_the_fault(name):
    solver, problem, given, _ = FAULTY[name]
    assert sweep_shows_a_fault(solver, problem, given)  # many seeds are in tests/benchmarks/verifier.py


@pytest.mark.parametrize("name", [name for name, fault in FAULTY.items() if fault[3]])
def test_faults_are_caught_and_diagnosed(name, drawn_once, monkeypatch):
    monkeypatch.setattr(explain, "SHRINK_CALLS", 40)
    solver, problem, claims, diagnosis = FAULTY[name]
    report = verify(
        solver,
        problem,
        examples=20 if {"inputs", "part"} & set(claims) or problem in QUICK else 120,
        **claims,
    )
    if report.ok:
        report = verify(solver, problem, **claims)
    assert any(diagnosis in (failure.diagnosis or "") for failure in report.failures), report


@pytest.mark.parametrize("name", KNOWN_FAULTS)
def test_library_faults_are_found_for_as_long_as_they_exist(name, drawn_once):
    solver, problem, broken, inputs = KNOWN_FAULTS[name]
    try:
        replay(solver, broken, inputs, problem)
    except AssertionError:
        failures = verify(solver, problem).failures
        failure = next(f for f in failures if (f.property, f.outcome) == (broken, "silently wrong"))
        assert failure.X.shape[0] <= 4
        assert failure.X.shape[1] <= 3
        assert np.linalg.norm(failure.got - failure.expected) > 0.05 * np.linalg.norm(failure.expected)


@pytest.mark.parametrize(
    ("solver", "grade"),
    [
        (sound.equilibrated, "scale-safe"),
        (lstsq, "stable"),
        (sound.cholesky, "normal-equations"),
        (FAULTY["cutoff 1e-6"][0], "wrong"),
    ],
)
def test_grades(solver, grade, drawn_once):
    assert verify(solver, examples=400).grade == grade


def test_a_higher_grade_can_be_required():
    report = verify(sound.equilibrated, require="exact", examples=200)
    assert report.failures[0].message.startswith("the forward error")


def test_outcomes_are_kept_apart():
    def solver(X, y):
        if len(y) == 3:
            raise ValueError("no")
        if len(y) == 4:
            warnings.warn("beware", stacklevel=1)
        return lstsq(X, y) + (len(y) in (2, 4))

    report = verify(solver, examples=100)
    assert all(report.outcomes.values())
    accuracy = {
        failure.outcome: len(failure.y) for failure in report.failures if failure.property == "accuracy"
    }
    assert accuracy == {"silently wrong": 2, "refused": 3, "warned": 4}


def test_a_warning_passes_on_singular_input():
    def solver(X, y):
        if np.linalg.matrix_rank(X) < X.shape[1]:
            warnings.warn("singular", stacklevel=1)
            return np.ones(X.shape[1])
        return lstsq(X, y)

    report = verify(solver, examples=200)
    assert report.ok
    assert report.outcomes["warned"] > 10


@pytest.mark.parametrize(
    ("fault", "broken"),
    [
        ("drops repeated rows", "permutation"),
        ("penalty squared", "scaling"),
        ("penalised intercept", "shift"),
        ("weights squared", "weights as repetition"),
        ("zero penalty as default", "ridge at zero"),
        ("not the shortest", "minimum norm"),
        ("overwrites in Fortran order", "input untouched"),
        ("shuffles", "same answer twice"),
    ],
)
def test_each_property_can_fail(fault, broken, drawn_once, monkeypatch):
    monkeypatch.setattr(explain, "SHRINK_CALLS", 40)
    solver, problem, claims, _ = FAULTY[fault]
    holds = {str(each): each for each in properties(solver, problem, examples=300, **claims)}
    with pytest.raises(AssertionError, match=f"(?s){broken}: .*To reproduce"):
        holds[broken]()


@pytest.mark.parametrize("holds", properties(lstsq, problem="ols", examples=100), ids=str)
def test_properties_run_under_pytest(holds):
    holds()


def test_a_seed_reproduces_a_run():
    first, again, other = (verify(sound.cholesky, seed=seed, examples=100) for seed in (5, 5, 6))
    assert json.dumps(first.to_dict()) == json.dumps(again.to_dict())
    assert first.samples != other.samples


@pytest.mark.parametrize(
    ("solver", "problem", "claims"),
    [
        (sound.householder, "ols", {}),
        (FAULTY["assumes C order"][0], "ols", {"dtype": "float32"}),
        (Ridge(positive=True), "ridge", {"weights": True}),
    ],
)
def test_the_reproduction_fails_until_the_solver_is_fixed(solver, problem, claims):
    script = verify(solver, problem, examples=30, **claims).failures[0].reproduction
    with pytest.raises(AssertionError, match="expected"):
        exec(script, {"solver": solver})
    fixed = sound.centred(sound.weighted(sound.ridge)) if problem == "ridge" else lstsq
    exec(script.replace("replay(solver", "replay(fixed"), {"fixed": fixed})


@pytest.mark.parametrize(
    ("estimator", "problem", "claims"),
    [
        (Ridge(alpha=7.0, solver="svd"), "ridge", {"max_condition": 1e4, "weights": True}),
        (LinearRegression(fit_intercept=False), "ols", {"max_condition": 1e4}),
        (Lasso(tol=1e-12, max_iter=10**6), "lasso", {"tolerance": 1e-6}),
    ],
)
def test_estimators_are_cloned_and_their_intercept_respected(estimator, problem, claims):
    before = estimator.get_params()
    report = verify(estimator, problem, examples=50, **claims)
    assert report.ok, report
    assert report.claims.intercept == estimator.fit_intercept
    assert estimator.get_params() == before
    assert not hasattr(estimator, "coef_")


def test_inputs_respect_the_claims():
    seen = []

    def solver(X, y):
        seen.append((np.linalg.cond(X), X.dtype, X.flags.writeable, X.flags.c_contiguous))
        return lstsq(X, y)

    verify(solver, max_condition=50, dtype=np.float32, examples=200)
    conditions, dtypes, writable, c_order = map(set, zip(*seen, strict=True))
    assert 25 < max(conditions) <= 50.001
    assert (dtypes, writable, c_order) == ({np.dtype("float32")}, {True}, {True, False})


@pytest.mark.parametrize("result", [None, "text", [1j], [[1.0], [1.0, 2.0]], {"coef": 1}])
def test_an_answer_that_is_not_numbers_is_a_usage_error_unless_it_is_rare(result):
    with pytest.raises(InputError, match="cannot be judged"):
        verify(lambda X, y: result)
    report = verify(lambda X, y: result if len(y) == 3 else lstsq(X, y), examples=10)
    assert report.failures[0].outcome == "malformed"


@pytest.mark.parametrize(
    ("solver", "options", "message"),
    [
        (lstsq, {"problem": "logit"}, "one of ols"),
        (lstsq, {"problem": "ridge"}, r"solver\(X, y, alpha\)"),
        (lstsq, {"weights": True}, "weights="),
        (lstsq, {"tolerence": 1e-6}, "tolerence is not a claim"),
        (lstsq, {"tolerance": -1}, "between 0 and 1"),
        (lstsq, {"require": "good"}, "require must be"),
        (lstsq, {"dtype": int}, "float64 or float32"),
        (lstsq, {"examples": 0}, "at least 1"),
        (LinearRegression(), {"problem": "ridge"}, "no parameter alpha"),
        (3, {}, "function or an estimator"),
    ],
)
def test_bad_usage_is_named(solver, options, message):
    with pytest.raises(InputError, match=message):
        verify(solver, **options)
