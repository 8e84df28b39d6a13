"""Grades the usual libraries, and prints the table of docs/verifying.md: python -m tests.benchmarks.grades

The first failure of each goes to standard error.
"""

import re
import shlex
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np
import scipy.linalg
import scipy.optimize
import scipy.sparse.linalg
import statsmodels.api as sm
from sklearn.linear_model import (
    ElasticNet,
    Lasso,
    LassoLars,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    Ridge,
)

from regress.selfcheck import SOLVERS as OWN
from regress.selfcheck import Entry
from regress.verify import Command, verify
from tests.test_regress.test_verify.libraries import gelsy, regularized
from tests.test_regress.test_verify.sound import lstsq

PLAIN, ITERATIVE = {"fit_intercept": False}, {"tolerance": 1e-6}
SOLVERS = [
    ("numpy", "linalg.lstsq", lstsq, "ols", {}),
    ("numpy", "linalg.pinv(X) @ y", lambda X, y: np.linalg.pinv(X) @ y, "ols", {}),
    ("scipy", "linalg.lstsq", lambda X, y: scipy.linalg.lstsq(X, y)[0], "ols", {}),
    ("scipy", 'linalg.lstsq(lapack_driver="gelsy")', gelsy, "ols", {}),
    ("scipy", "optimize.nnls", lambda X, y: scipy.optimize.nnls(X, y)[0], "nnls", {}),
    (
        "scipy",
        "sparse.linalg.lsqr(atol=1e-12, btol=1e-12, iter_lim=1000)",
        lambda X, y: scipy.sparse.linalg.lsqr(X, y, atol=1e-12, btol=1e-12, iter_lim=1000)[0],
        "ols",
        ITERATIVE,
    ),
    ("scikit-learn", "LinearRegression", LinearRegression(**PLAIN), "ols", {}),
    ("scikit-learn", "Ridge", Ridge(**PLAIN), "ridge", {}),
    (
        "scikit-learn",
        "Lasso(tol=1e-12, max_iter=10**6)",
        Lasso(tol=1e-12, max_iter=10**6, **PLAIN),
        "lasso",
        ITERATIVE,
    ),
    ("scikit-learn", "LassoLars", LassoLars(**PLAIN), "lasso", {}),
    *(
        ("scikit-learn", name, estimator.set_params(**PLAIN), problem, ITERATIVE)
        for name, estimator, problem in [
            (
                'Ridge(solver="sag", tol=1e-12, max_iter=10**6)',
                Ridge(solver="sag", tol=1e-12, max_iter=10**6),
                "ridge",
            ),
            ("ElasticNet(tol=1e-12, max_iter=10**6)", ElasticNet(tol=1e-12, max_iter=10**6), "elastic-net"),
            ("LogisticRegression(tol=1e-12)", LogisticRegression(tol=1e-12), "logistic"),
            ("PoissonRegressor(tol=1e-12)", PoissonRegressor(tol=1e-12), "poisson"),
        ]
    ),
    ("statsmodels", "OLS.fit", lambda X, y: sm.OLS(y, X).fit().params, "ols", {}),
    ("statsmodels", 'OLS.fit(method="qr")', lambda X, y: sm.OLS(y, X).fit(method="qr").params, "ols", {}),
    ("statsmodels", "OLS.fit_regularized", regularized, "lasso", ITERATIVE),
    *(
        ("regress-derivations", name, Entry(name, name, {}), name, {})
        for name in ("ols", "ridge", "lasso", "lwlr")
    ),
    ("regress-derivations", "elastic_net", OWN["elastic_net"], "elastic-net", {}),
    *(
        ("regress-derivations", f"minimize`, `{name}", OWN[f"{name} by minimize"], name, {})
        for name in ("logistic", "poisson")
    ),
]


def r_solver(folder):
    """The manual's program for R's `lm`."""
    manual = Path(__file__).parents[2].joinpath("docs/verifying.md").read_text(encoding="utf-8")
    (script := Path(folder, "solve.R")).write_text(re.search(r"```r\n(.*?)```", manual, re.S)[1])
    return "R", "lm", Command(shlex.join(["Rscript", str(script)])), "ols", {}


def release(library):
    if library == "R":
        return subprocess.check_output(["Rscript", "-e", "cat(format(getRversion()))"], text=True)
    return version(library)


def main(folder):
    print("| Library | Solver | Grade | Problems | Silently wrong | Warned | Refused |")
    print("|---|---|---|--:|--:|--:|--:|")
    for library, name, solver, problem, claims in [r_solver(folder), *SOLVERS]:
        report = verify(solver, problem, **claims)
        label = f"`{name}`" + "".join(f", {key} {value:g}" for key, value in claims.items())
        counts = [report.outcomes[outcome] for outcome in ("silently wrong", "warned", "refused")]
        cells = [f"{library} {release(library)}", label, report.grade, len(report.samples), *counts]
        print("|", " | ".join(map(str, cells)), "|", flush=True)
        if not report.ok:
            print(report.failures[0].text(reproduction=False), file=sys.stderr)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
