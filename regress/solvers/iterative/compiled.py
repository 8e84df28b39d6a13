"""`momentum_steps` compiled for a quadratic (H, g), whose gradient is Hx + g."""

from typing import Any

from numba.extending import overload

from regress.arithmetic.jit import njit
from regress.solvers.iterative import loops


@overload(loops.gradient_at, strict=False)
def _affine(f: Any, x: Any) -> Any:
    return lambda f, x: f[0] @ x + f[1]


momentum_steps = njit(nogil=True)(loops.momentum_steps)
