"""Grades the usual libraries, and prints the table of docs/verifying.md: python -m tests.benchmarks.grades"""

from importlib.metadata import version

import numpy as np
import scipy.linalg
import statsmodels.api as sm
from sklearn.linear_model import Lasso, LassoLars, LinearRegression, Ridge

from regress.selfcheck import Entry
from regress.verify import verify
from tests.test_regress.test_verify.libraries import gelsy, regularized
from tests.test_regress.test_verify.sound import lstsq

PLAIN, ITERATIVE = {"fit_intercept": False}, {"tolerance": 1e-6}
SOLVERS = [
    ("numpy", "linalg.lstsq", lstsq, "ols", {}),
    ("numpy", "linalg.pinv(X) @ y", lambda X, y: np.linalg.pinv(X) @ y, "ols", {}),
    ("scipy", "linalg.lstsq", lambda X, y: scipy.linalg.lstsq(X, y)[0], "ols", {}),
    ("scipy", 'linalg.lstsq(lapack_driver="gelsy")', gelsy, "ols", {}),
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
    ("statsmodels", "OLS.fit", lambda X, y: sm.OLS(y, X).fit().params, "ols", {}),
    ("statsmodels", 'OLS.fit(method="qr")', lambda X, y: sm.OLS(y, X).fit(method="qr").params, "ols", {}),
    ("statsmodels", "OLS.fit_regularized", regularized, "lasso", ITERATIVE),
    *(
        ("regress-derivations", name, Entry(name, name, {}), name, {})
        for name in ("ols", "ridge", "lasso", "lwlr")
    ),
]


def main():
    print("| Library | Solver | Grade | Problems | Silently wrong | Warned | Refused |")
    print("|---|---|---|--:|--:|--:|--:|")
    for library, name, solver, problem, claims in SOLVERS:
        report = verify(solver, problem, **claims)
        label = f"`{name}`" + "".join(f", {key} {value:g}" for key, value in claims.items())
        counts = [report.outcomes[outcome] for outcome in ("silently wrong", "warned", "refused")]
        cells = [f"{library} {version(library)}", label, report.grade, len(report.samples), *counts]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
