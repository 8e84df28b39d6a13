"""The iterative loops, and least squares by them. No direct solver is called here."""

from regress.solvers.iterative.descent import gradient_descent
from regress.solvers.iterative.lbfgs import lbfgs
from regress.solvers.iterative.newton import newton

__all__ = ["gradient_descent", "lbfgs", "newton"]
