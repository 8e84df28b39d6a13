"""Exact least squares on any source of rows: summarise in one pass, factor, then refine.

`summary`, `factor` and `refine` are those three steps, and `primal` joins them. The rest are special cases:
`shortest` for collinear columns, `dual` for more terms than rows, `stiff` for weights far apart, and
`conjugate` where nothing can be factored. A pair (high, low) is a double-double number, high + low.
"""

from regress.arithmetic.kernels import warm_up
from regress.linalg.primal import Solution, solve, solve_each
from regress.linalg.slopes import Gradient, gradient
from regress.linalg.summary import Summary, merge, summarise

__all__ = [
    "Gradient",
    "Solution",
    "Summary",
    "gradient",
    "merge",
    "solve",
    "solve_each",
    "summarise",
    "warm_up",
]
