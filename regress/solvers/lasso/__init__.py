"""The lasso, ‖y − Xw‖²/(2n) + alpha·‖w‖₁, and the elastic net, which adds a ridge term.

Entry points: `fit`, `path` (with `knots`) and `cross_validation`. Each reduces the data to columns and a
target of length 1, solves that problem in working precision, and then refines and certifies the result.

    data                      driver         algorithms                               last digits
    dense lasso               `walk`         `active_set`; `pivoting` for tall paths  `polish`
    elastic net, or sparse X  `working_set`  `active_set`, `sweeps`, `gram_path`      `finish`

`certify` has the error bounds, and `refine` improves all the points of a path in one pass.
"""

from regress.solvers.lasso.cross_validation import elastic_net_cv, lasso_cv
from regress.solvers.lasso.fit import elastic_net, lasso
from regress.solvers.lasso.path import elastic_net_path, lasso_path

__all__ = ["elastic_net", "elastic_net_cv", "elastic_net_path", "lasso", "lasso_cv", "lasso_path"]
