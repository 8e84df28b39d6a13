"""Minimises any derived objective, on the loops of `solvers.iterative`.

`derived` reads a derivation and its data as a `program.Program`. The other files know only that.
"""

from regress.solvers.minimize.fit import Minimum, minimize

__all__ = ["Minimum", "minimize"]
