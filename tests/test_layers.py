"""The direction of imports inside each package, those inside functions included."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]

# A module imports only from its own package and from the lines above its own.
LAYERS = {
    "derivations": [
        ["errors", "names", "language", "decoding", "locks", "processes"],
        ["effort", "notation", "blas"],
        ["terms"],
        ["kernel"],
        ["algebra"],
        ["reading"],
        ["steps", "checking"],
        ["writing"],
        ["deriving"],
        ["__init__"],
    ],
    "regress": [
        ["errors", "threads", "_generated"],
        ["convert"],
        ["rows", "output", "verify"],
        ["arithmetic", "inference"],
        ["distributed", "sparse"],
        ["inputs"],
        ["results", "tables"],
        ["linalg", "influence"],
        ["solvers"],
        ["comparison"],
        ["__init__"],
        ["estimators", "plots", "selfcheck"],
        ["cli"],
        ["__main__"],
    ],
}


def imported(path):
    """The dotted names that a file imports."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def imported_by(folder):
    return {".".join(name[:2]) for path in (ROOT / folder).rglob("*.py") for name in imported(path)}


@pytest.mark.parametrize("package", LAYERS)
def test_imports_run_one_way(package):
    height = {name: at for at, names in enumerate(LAYERS[package]) for name in names}
    upward = set()
    for path in (ROOT / package).rglob("*.py"):
        home = path.relative_to(ROOT / package).parts[0].removesuffix(".py")
        assert home in height, f"{home} has no layer"
        for top, *rest in imported(path):
            other = rest[0] if rest and rest[0] in height else "__init__"
            if top == package and other != home and height[other] >= height[home]:
                upward.add((home, other))
    assert not upward


@pytest.mark.parametrize(
    "package",
    LAYERS,
)
def test_no_files_import_each_other(package):
    paths = {
        tuple(part for part in path.relative_to(ROOT).with_suffix("").parts if part != "__init__"): path
        for path in (ROOT / package).rglob("*.py")
    }

    def file_of(dotted):
        return next((name for name in (tuple(dotted), tuple(dotted[:-1])) if name in paths), None)

    graph = {home: set(map(file_of, imported(path))) for home, path in paths.items()}
    assert len(list(TopologicalSorter(graph).static_order())) > len(paths)  # a cycle raises, and is named


def test_derivations_never_imports_regress():
    assert not [name for name in imported_by("derivations") if name.startswith("regress")]


def test_the_verifier_shares_no_code_with_the_solvers():
    own = {name for name in imported_by("regress/verify") if name.startswith("regress")}
    assert own <= {"regress.errors", "regress.verify"}


def test_importing_loads_nothing_heavy():
    code = "import sys, regress; regress.ols, regress.ridge; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"sympy", "hypothesis", "sklearn", "numba"} & set(loaded.split())


def test_kernels_are_compiled_through_our_own_cache():
    users = [path for path in (ROOT / "regress").rglob("*.py") if ["numba", "njit"] in imported(path)]
    assert not users, "take njit from regress.arithmetic.jit"


def test_only_the_kernel_names_what_makes_a_theorem():
    outside = [
        path
        for package in LAYERS
        for path in (ROOT / package).rglob("*.py")
        if "kernel" not in path.parts[-3:-1]
    ]
    names = {".".join(name) for path in outside for name in imported(path)}
    assert not names & {
        "derivations.kernel.theorem",
        *(f"derivations.kernel.theorem.{x}" for x in ("certify", "conclude")),
    }
