"""The direction of imports inside `regress`, those inside functions included."""

import ast
import subprocess
import sys
from pathlib import Path

import regress

ROOT = Path(regress.__file__).parent

# A module imports only from its own package and from the lines above its own.
LAYERS = [
    ["errors", "_generated"],
    ["rows", "output", "verify"],
    ["arithmetic", "convert", "inference"],
    ["distributed", "report"],
    ["inputs"],
    ["results", "tables"],
    ["linalg"],
    ["solvers"],
    ["comparison"],
    ["__init__"],
    ["estimators", "plots", "selfcheck"],
    ["cli"],
    ["__main__"],
]
EXCEPTIONS = {
    ("report", "results"): "only for the annotation Fit; nothing is imported at run time",
}
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}


def imported(path):
    """The dotted names that a file imports."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def home(path):
    return path.relative_to(ROOT).parts[0].removesuffix(".py")


def test_every_module_has_a_layer():
    assert {home(path) for path in ROOT.rglob("*.py")} == set(HEIGHT)


def test_imports_run_one_way():
    upward = set()
    for path in ROOT.rglob("*.py"):
        for package, *rest in imported(path):
            other = rest[0] if rest and rest[0] in HEIGHT else "__init__"
            if package == "regress" and other != home(path) and HEIGHT[other] >= HEIGHT[home(path)]:
                upward.add((home(path), other))
    assert upward == set(EXCEPTIONS)


def test_the_verifier_shares_no_code_with_the_solvers():
    names = (name for path in (ROOT / "verify").rglob("*.py") for name in imported(path))
    assert {".".join(name[:2]) for name in names if name[0] == "regress"} <= {
        "regress.errors",
        "regress.verify",
    }


def test_importing_loads_nothing_heavy():
    code = "import sys, regress; regress.ols, regress.ridge; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"sympy", "hypothesis", "sklearn", "numba"} & set(loaded.split())
