"""The lasso: ‖y − Xw‖²/(2n) + alpha·‖w‖₁."""

from regress.solvers.lasso.cross_validation import lasso_cv
from regress.solvers.lasso.fit import lasso
from regress.solvers.lasso.path import lasso_path

__all__ = ["lasso", "lasso_cv", "lasso_path"]
