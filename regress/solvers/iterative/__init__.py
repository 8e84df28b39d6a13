"""Least squares by iteration on the generated objective, gradient and Hessian."""

from regress.solvers.iterative.descent import gradient_descent
from regress.solvers.iterative.lbfgs import lbfgs
from regress.solvers.iterative.newton import newton

__all__ = ["gradient_descent", "lbfgs", "newton"]
