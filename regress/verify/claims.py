"""What a solver says about itself, and the rounding that follows from it."""

import math
from dataclasses import dataclass

import numpy as np

from regress.errors import InputError

GRADES = ("exact", "scale-safe", "stable", "normal-equations", "wrong")  # best first
ITERATIVE_CONDITION = 100.0


@dataclass(frozen=True)
class Claims:
    """Only what is claimed is tested. `docs/verifying.md` gives the meaning of each field."""

    intercept: bool = False
    weights: bool = False
    dtype: str = "float64"
    min_norm: bool = False
    tolerance: float | None = None
    max_condition: float | None = None
    require: str = "stable"

    def __post_init__(self) -> None:
        if self.dtype not in ("float64", "float32"):
            raise InputError(f"dtype must be float64 or float32, not {self.dtype}")
        if self.require not in GRADES[:-1]:
            raise InputError(f"require must be one of {', '.join(GRADES[:-1])}, not {self.require!r}")
        if self.tolerance is not None and not 0 < self.tolerance < 1:
            raise InputError(f"tolerance must lie between 0 and 1, not {self.tolerance}")
        if self.max_condition is not None and not self.max_condition >= 1:
            raise InputError(f"max_condition must be at least 1, not {self.max_condition}")

    @property
    def eps(self) -> float:
        return float(np.finfo(self.dtype).eps)

    @property
    def condition_limit(self) -> float:
        return self.max_condition or (ITERATIVE_CONDITION if self.tolerance else math.inf)

    def rounding(self, n: int, d: int) -> float:
        """The relative perturbation that rounding explains. LAPACK's SVD alone needs about 50 eps."""
        return (100 + 10 * math.sqrt(n * d)) * self.eps

    def allowance(self, n: int, d: int) -> float:
        """The relative perturbation that the solver may cause."""
        return self.rounding(n, d) + (self.tolerance or 0.0)

    def cutoff(self, n: int, d: int) -> float:
        """Singular values below this share of the largest make a matrix numerically singular."""
        return 100 * max(n, d) * self.eps

    def accepts(self, grade: str) -> bool:
        return GRADES.index(grade) <= GRADES.index(self.require)
