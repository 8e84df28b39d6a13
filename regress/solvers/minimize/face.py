"""With some kinks held at zero and the others on known sides, the problem is smooth."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from regress.linalg.summary import EPS
from regress.rows import Array
from regress.solvers.iterative.line_search import Point, length
from regress.solvers.minimize.evidence import Evidence, examine
from regress.solvers.minimize.program import Program, Restricted

WRONG_FACE = "no point was found that meets the optimality conditions of the constraints and 1-norms"


class Face:
    """`slopes` has each kink's slope, which for the `active` ones is an estimate of its multiplier."""

    def __init__(
        self, program: Program, scale: Array, x: Array, slopes: Array, active: NDArray[np.bool_]
    ) -> None:
        self.program, self.scale, self.slopes, self.active = program, scale, slopes, active
        kinks, x = program.kinks, x.copy()
        self.lengths = kinks.lengths(scale)
        self.held, self.tight = kinks.parted(active)
        x[kinks.coordinates[self.held]] = kinks.parted(kinks.b)[0][self.held]
        self.free = free = np.setdiff1d(np.arange(len(x)), kinks.coordinates[self.held])
        self.row_lengths = kinks.parted(self.lengths)[1][self.tight]
        rows = kinks.A[self.tight][:, free] / scale[free] / self.row_lengths[:, None]
        basis, self.inverse, self.condition = 1 / scale[free], np.zeros(rows.T.shape), 0.0
        z = x[free] * scale[free]
        if rows.size:
            U, singular, Vt = np.linalg.svd(rows, full_matrices=len(rows) < len(free))
            rank = int((singular > 1e-12 * singular[0]).sum())
            self.inverse = Vt[:rank].T / singular[:rank] @ U[:, :rank].T
            self.condition = float(singular[0] / singular[rank - 1]) if rank else 0.0
            for _ in range(2):
                missed = kinks.parted(kinks.residuals(x))[1][self.tight]
                x[free] -= self.inverse @ (missed / self.row_lengths) / scale[free]
            basis, z = Vt[rank:].T / scale[free, None], Vt[rank:] @ (x[free] * scale[free])
        x[free] -= basis @ z if rows.size else x[free]
        self.f = Restricted(program.f, x, free, basis, kinks.gradient(np.where(active, 0.0, slopes)))
        self.start: Array = z

    @classmethod
    def through(cls, program: Program, scale: Array, x: Array) -> Face:
        """The face on which x lies."""
        kinks = program.kinks
        r = kinks.residuals(x)
        slopes = np.where(r > 0, kinks.right, kinks.left)
        active = (np.abs(r) <= 1e-12 * kinks.lengths(scale) * length(x * scale)) | ~np.isfinite(slopes)
        return cls(program, scale, x, np.where(active, 0.0, slopes), active)

    def confirm(self, z: Array, evidence: Evidence) -> tuple[Array, Evidence]:
        """The point, and what the evidence for a minimum on this face shows about the whole problem."""
        kinks, x = self.program.kinks, self.f.whole(z)
        if evidence.doubt or not len(kinks):
            return x, evidence
        bound = evidence.error_bound + 8 * EPS * self.condition
        slack = 1e-13 + min(bound, 1e-9)
        r, side = kinks.residuals(x), np.where(self.slopes == kinks.right, 1, -1)
        crossed = np.where(self.active, np.abs(r), -side * r)
        if not (crossed <= slack * (self.lengths * length(x * self.scale) + np.abs(kinks.b))).all():
            return x, Evidence(WRONG_FACE)
        single = kinks.parted(crossed > 0)[0]
        x[kinks.coordinates[single]] = kinks.parted(kinks.b)[0][single]
        slopes, weak = self._multipliers(x, 10 * slack)
        if slopes is None:
            return x, Evidence(WRONG_FACE)
        if weak.any():  # Nothing pushes against these kinks, so the curvature off them counts too.
            wider = Face(self.program, self.scale, x, slopes, self.active & ~weak)
            second = examine(wider.f, Point(wider.f, wider.start))
            if second.doubt and not self.program.convex:
                lower = second.lower and Point(self.program.f, wider.f.whole(second.lower.x))
                return x, replace(second, lower=lower)
            if second.doubt or not second.unique:
                return x, Evidence(unique=False)
        return x, replace(evidence, error_bound=bound + EPS)

    def _multipliers(self, x: Array, slack: float) -> tuple[Array | None, NDArray[np.bool_]]:
        """Slopes within each kink's range that cancel the gradient, and which are at an end of it."""
        kinks, slopes, scale = self.program.kinks, self.slopes.copy(), self.scale
        gradient = self.program.f.gradient(x)
        single, general = kinks.parted(slopes)
        single[self.held] = 0.0
        general[self.tight] -= (
            ((gradient + kinks.gradient(slopes)) / scale)[self.free] @ self.inverse / self.row_lengths
        )
        slopes[:] = np.clip(slopes, kinks.left, kinks.right)
        needed = -(gradient + kinks.gradient(slopes))
        left, right = (kinks.parted(np.where(self.active, end, 0.0))[0] for end in (kinks.left, kinks.right))
        least, most = kinks.by_coordinate(left), kinks.by_coordinate(right)
        allowed = slack * (length(x * scale) + length(gradient / scale) + length(slopes * self.lengths))
        if not length((needed - np.clip(needed, least, most)) / scale) <= allowed:
            return None, self.active
        at_left, at_right = (
            self.active
            & np.concatenate(
                [(gap / scale <= allowed)[kinks.coordinates], kinks.parted(room * self.lengths <= allowed)[1]]
            )
            for gap, room in ((needed - least, slopes - kinks.left), (most - needed, kinks.right - slopes))
        )
        return np.where(at_left, kinks.left, np.where(at_right, kinks.right, slopes)), at_left | at_right
