"""The reference objectives and the standard derivations, each against an independent evaluation."""

import ast
import json
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import sympy

from derivations import STANDARD, derive, standard
from derivations.terms.traversal import dimensions
from tests.test_derivations.test_code.running import assert_close, call, check, exact, loaded, sample

HERE = Path(__file__).parent
CASES = {case["name"]: case for case in json.loads((HERE.parent / "objectives.json").read_text("utf-8"))}
SIZES = {"n": 9, "d": 4, "k": 3, "m": 6}


def declared(name):
    return {key: CASES[name][key] for key in ("shapes", "positive", "symmetric", "spd")}


@cache
def derivation(name):
    return (
        derive(CASES[name]["objective"], CASES[name]["wrt"], **declared(name))
        if name in CASES
        else standard(name[9:])
    )


@cache
def source(name):
    return derivation(name).to_python()


STANDARDS = [f"standard_{name}" for name in STANDARD]


@pytest.mark.parametrize("name", CASES)
def test_a_reference_objective(name):
    case = CASES[name]

    def objective(point):
        return eval(case["numpy"], {"np": np, "lam": point.get("lambda"), **point})

    point = sample(np.random.default_rng(1), SIZES, **declared(name))
    solved = check(loaded(source(name)), objective, point, case["wrt"], case["wrt"] in case["symmetric"])
    assert solved or not case["closed_form"] or name == "mf_masked"


@pytest.mark.parametrize("name", STANDARDS)
def test_a_standard_derivation(name):
    formulas, code = derivation(name).formulas, loaded(source(name))
    sizes = dict.fromkeys(dimensions(formulas.objective), 5) | SIZES | {"q": 2}
    shapes = {x.name: [dim for dim in x.shape if dim != 1] for x in formulas.symbols}
    traits = {
        trait: [x.name for x in formulas.symbols if trait in x.traits]
        for trait in ("positive", "symmetric", "spd")
    }
    point = sizes | sample(np.random.default_rng(1), sizes, shapes, **traits)
    wanted = {
        "objective": formulas.objective,
        "gradient": formulas.gradient,
        "hessian": formulas.hessian,
        "solve": formulas.solution,
    }
    for function, formula in wanted.items():
        if formula is not None:
            assert_close(call(getattr(code, function), point), exact(formula, point, sizes))


@pytest.mark.parametrize(
    "name", ["ridge", "wls_diag", "logistic_01_ridge", "line_search", "gp_evidence_noise", "multi_sylvester"]
)
def test_the_sympy_results_agree_with_the_code(name):
    sizes = {"n": 4, "d": 2, "k": 3}
    point, d = sample(np.random.default_rng(2), sizes, **declared(name)), derivation(name)
    for function, result in ("gradient", d.gradient), ("hessian", d.hessian), ("solve", d.solution):
        if result is not None:
            sized = result.xreplace(
                {
                    x: sympy.Integer(sizes[x.name])
                    for x in result.atoms(sympy.Symbol)
                    if x.name in sizes and not x.is_Dummy
                }
            )
            values = {x: sympy.ImmutableMatrix(point[x.name]) for x in sized.atoms(sympy.MatrixSymbol)}
            values |= {
                x: sympy.Float(point[x.name]) for x in sized.free_symbols if x.is_Symbol and x not in values
            }
            values |= {x: x.as_explicit() for x in sized.atoms(sympy.Identity)}
            value = sized.xreplace(values).doit()
            value = value.as_explicit() if isinstance(value, sympy.MatrixExpr) else value
            assert_close(
                np.array(value.evalf(), float).squeeze(), call(getattr(loaded(source(name)), function), point)
            )


@pytest.mark.parametrize(
    "config", [["--isolated"], ["--config", str(HERE.parents[2] / "pyproject.toml")]], ids=["default", "ours"]
)
def test_every_module_passes_ruff(config, tmp_path):
    for at, name in enumerate([*CASES, *STANDARDS]):
        (tmp_path / f"module_{at}.py").write_text(source(name), encoding="utf-8")
    ran = subprocess.run(
        [sys.executable, "-m", "ruff", "check", "--no-cache", *config, tmp_path],
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_modules_are_typed_and_documented_and_need_only_numpy_and_scipy():
    for name in CASES:
        imported = set(re.findall(r"^(?:import|from) (\w+)", source(name), re.MULTILINE))
        assert imported <= {"numpy", "scipy", "typing"}
        for node in ast.parse(source(name)).body:
            if isinstance(node, ast.FunctionDef):
                assert node.returns and all(arg.annotation for arg in node.args.args)
    assert "2Xᵀ(Xθ − y) + 2λθ" in loaded(source("ridge")).gradient.__doc__


def test_an_inverse_is_formed_only_where_all_its_entries_are_wanted():
    formed = {
        (name, node.name)
        for name in [*CASES, *STANDARDS]
        for node in ast.parse(source(name)).body
        if isinstance(node, ast.FunctionDef) and re.search(r"inv(erse)?\(", ast.unparse(node.body[1:]))
    }
    # A covariance is an inverse, and the posterior's precision adds up the entries of one.
    formed = {(name, f) for name, f in formed if f != "covariance" and name != "standard_bayes"}
    # The last is tr(A⁻²), the sum of the squares of the inverse's entries.
    assert formed == {
        ("precision_mle", "gradient"),
        ("precision_mle", "solve"),
        ("det_plain", "_cofactors"),
        ("gp_evidence_noise", "hessian"),
    }
