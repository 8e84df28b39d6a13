"""The iterative loops, and least squares by them. No direct solver is called here.

`problem` reduces the data to a small quadratic, and `descent`, `stochastic`, `newton` and `lbfgs` yield
iterates on it. `run` follows them, and stops and certifies by the exact gradients of `anchor`. `loops`,
`line_search` and `curvature` take any smooth function, and so serve `minimize` too.
"""

from regress.solvers.iterative.descent import gradient_descent
from regress.solvers.iterative.lbfgs import lbfgs
from regress.solvers.iterative.newton import newton

__all__ = ["gradient_descent", "lbfgs", "newton"]
