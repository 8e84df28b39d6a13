"""Regression solvers that are exact to the last digits, and say how exact."""

from importlib import import_module
from typing import TYPE_CHECKING

from regress.errors import CollinearityWarning, ConvergenceWarning, InputError, SingularError

if TYPE_CHECKING:
    from regress.comparison import Comparison, compare
    from regress.influence.diagnostics import Diagnostics, diagnostics
    from regress.results import Certificate, Fit, Path
    from regress.solvers.iterative.descent import gradient_descent
    from regress.solvers.iterative.lbfgs import lbfgs
    from regress.solvers.iterative.newton import newton
    from regress.solvers.lasso import (
        elastic_net,
        elastic_net_cv,
        elastic_net_path,
        lasso,
        lasso_cv,
        lasso_path,
    )
    from regress.solvers.local import LocalFit, local_fit, lwlr
    from regress.solvers.minimize import Minimum, minimize
    from regress.solvers.ols import ols
    from regress.solvers.ridge import ridge
    from regress.solvers.ridge_cv import ridge_cv
    from regress.solvers.ridge_path import ridge_path
    from regress.solvers.stagewise import stagewise

__all__ = [
    "Certificate",
    "CollinearityWarning",
    "Comparison",
    "ConvergenceWarning",
    "Diagnostics",
    "Fit",
    "InputError",
    "LocalFit",
    "Minimum",
    "Path",
    "SingularError",
    "compare",
    "diagnostics",
    "elastic_net",
    "elastic_net_cv",
    "elastic_net_path",
    "gradient_descent",
    "lasso",
    "lasso_cv",
    "lasso_path",
    "lbfgs",
    "local_fit",
    "lwlr",
    "minimize",
    "newton",
    "ols",
    "ridge",
    "ridge_cv",
    "ridge_path",
    "stagewise",
]

# Any other name lives in the module of that name under regress.solvers.
_HOMES = {
    "Certificate": "results",
    "Fit": "results",
    "Minimum": "solvers.minimize",
    "Path": "results",
    **dict.fromkeys(["Comparison", "compare"], "comparison"),
    **dict.fromkeys(["Diagnostics", "diagnostics"], "influence.diagnostics"),
    **dict.fromkeys(["gradient_descent", "lbfgs", "newton"], "solvers.iterative"),
    **dict.fromkeys(["elastic_net", "elastic_net_cv", "elastic_net_path"], "solvers.lasso"),
    **dict.fromkeys(["lasso_cv", "lasso_path"], "solvers.lasso"),
    **dict.fromkeys(["LocalFit", "local_fit", "lwlr"], "solvers.local"),
}

if not TYPE_CHECKING:  # so that type checkers still catch a misspelt name

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'regress' has no attribute {name!r}")
        from regress.arithmetic import loading

        with loading:
            module = import_module(f"regress.{_HOMES.get(name, f'solvers.{name}')}")
        globals()[name] = getattr(module, name)
        return globals()[name]


def __dir__() -> list[str]:
    return __all__
