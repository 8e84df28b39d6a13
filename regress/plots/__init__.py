"""Pictures of fits, on matplotlib.

Each function returns its figure, which shows in a notebook and has `savefig`. Those that draw one panel
also take `ax`, to draw on axes of your own. None of them touches pyplot's global state.
"""

from regress.plots.data import fitted, local_fits, residuals
from regress.plots.influence import leverage, qq
from regress.plots.iterations import descent, loss
from regress.plots.panels import overview
from regress.plots.penalties import cross_validation, path

__all__ = [
    "cross_validation",
    "descent",
    "fitted",
    "leverage",
    "local_fits",
    "loss",
    "overview",
    "path",
    "qq",
    "residuals",
]
