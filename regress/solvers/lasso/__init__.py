"""The lasso, ‖y − Xw‖²/(2n) + alpha·‖w‖₁, and the elastic net, which adds a ridge term."""

from regress.solvers.lasso.cross_validation import elastic_net_cv, lasso_cv
from regress.solvers.lasso.fit import elastic_net, lasso
from regress.solvers.lasso.path import elastic_net_path, lasso_path

__all__ = ["elastic_net", "elastic_net_cv", "elastic_net_path", "lasso", "lasso_cv", "lasso_path"]
