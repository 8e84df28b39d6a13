"""Regression solvers that are exact to the last digits, and say how exact."""

from importlib import import_module
from typing import TYPE_CHECKING

from regress.errors import CollinearityWarning, ConvergenceWarning, InputError, SingularError

if TYPE_CHECKING:
    from regress.results import Certificate, Fit, Path
    from regress.solvers.descent import gradient_descent
    from regress.solvers.lasso import lasso
    from regress.solvers.lasso_cv import lasso_cv
    from regress.solvers.lasso_path import lasso_path
    from regress.solvers.lbfgs import lbfgs
    from regress.solvers.lwlr import lwlr
    from regress.solvers.newton import newton
    from regress.solvers.ols import ols
    from regress.solvers.ridge import ridge
    from regress.solvers.ridge_cv import ridge_cv
    from regress.solvers.ridge_path import ridge_path
    from regress.solvers.stagewise import stagewise

__all__ = [
    "Certificate",
    "CollinearityWarning",
    "ConvergenceWarning",
    "Fit",
    "InputError",
    "Path",
    "SingularError",
    "gradient_descent",
    "lasso",
    "lasso_cv",
    "lasso_path",
    "lbfgs",
    "lwlr",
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
    "Path": "results",
    "gradient_descent": "solvers.descent",
}

if not TYPE_CHECKING:  # so that type checkers still catch a misspelt name

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'regress' has no attribute {name!r}")
        module = import_module(f"regress.{_HOMES.get(name, f'solvers.{name}')}")
        globals()[name] = getattr(module, name)
        return globals()[name]


def __dir__() -> list[str]:
    return __all__
