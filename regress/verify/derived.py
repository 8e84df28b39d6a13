"""Judges a solver of any derived objective by that objective's stationarity condition."""

import math
from functools import cached_property, partial
from typing import Any

import numpy as np
from flint import fmpq_mat

from derivations.algebra import expressions as e
from derivations.algebra.traversal import substitute, walk
from regress.errors import InputError
from regress.verify import oracle
from regress.verify.claims import Claims
from regress.verify.generate import Recipe, Seeded
from regress.verify.kinds import Kind
from regress.verify.measures import norm, ratio, spectrum
from regress.verify.problem import Array, Problem
from regress.verify.symbolic import NUDGE, Inputs, Site

NEWTON_STEPS = 14
FARTHEST = 100.0  # the data are of order one, so a stationary point beyond this is on its way to infinity


class Condition:
    """The gradient, with a symbol in [−1, 1] standing for each sign that `norm1` left in it."""

    def __init__(self, formulas: Any) -> None:
        self.inputs, self.variable = Inputs(formulas), formulas.variable
        kinks = [x for x in walk(formulas.gradient) if isinstance(x, e.Apply) and x.function == "sign"]
        self.signs = {e.Symbol(f"sign {i}", kink.shape): kink.arg for i, kink in enumerate(kinks)}
        self.gradient = substitute(formulas.gradient, dict(zip(kinks, self.signs, strict=True)))
        # Rounding off the corners keeps the growth at infinity, and so tells whether a minimiser exists.
        self.smoothed = substitute(formulas.gradient, {kink: e.Apply("tanh", kink.arg) for kink in kinks})


class Stationarity:
    """An answer passes when rounding the inputs could move the gradient as far as it is from zero."""

    singular = False

    def __init__(self, rule: Condition, halvings: int, problem: Problem, claims: Claims) -> None:
        self.rule, self.halvings, self.problem, self.claims = rule, halvings, problem, claims
        self.site = rule.inputs.site(problem)
        self.shape = self.site.shape(rule.variable)
        rows, columns = (*self.shape, 1, 1)[:2]
        self.layout = np.arange(rows * columns).reshape(rows, columns)  # the unknown that each entry holds
        if rule.variable.is_symmetric:
            self.layout = np.unique(np.minimum(self.layout, self.layout.T), return_inverse=True)[1].reshape(
                rows, rows
            )
        self.first = np.unique(self.layout, return_index=True)[1]

    def _at(self, unknowns: oracle.Matrix) -> Site:
        entries = unknowns.entries()
        value = fmpq_mat([[entries[k] for k in row] for row in self.layout])
        return self.site.moved({self.rule.variable: value})

    def _gradient(self, unknowns: oracle.Matrix) -> oracle.Matrix:
        entries = self._at(unknowns)(self.rule.smoothed).entries()
        return oracle.column([entries[k] for k in self.first])

    def _jacobian(self, unknowns: oracle.Matrix, gradient: oracle.Matrix) -> oracle.Matrix:
        """Exact, where the condition is linear."""
        moves = (oracle.matrix(unit) * NUDGE for unit in np.eye(len(self.first)))
        return fmpq_mat(
            [((self._gradient(unknowns + move) - gradient) / NUDGE).entries() for move in moves]
        ).transpose()

    @cached_property
    def _reference(self) -> tuple[Array, Array] | None:
        """A stationary point and the Hessian there, where one was found."""
        try:
            with np.errstate(all="ignore"):
                return self._solve_exactly() if self.rule.inputs.linear else self._newton()
        except (ArithmeticError, np.linalg.LinAlgError):
            return None

    def _solve_exactly(self) -> tuple[Array, Array] | None:
        zero = oracle.matrix(np.zeros(len(self.first)))
        gradient = self._gradient(zero)
        jacobian = self._jacobian(zero, gradient)
        H = oracle.floats(jacobian).reshape(len(self.first), -1)
        saddle = np.ptp(np.sign(np.linalg.eigvals(H).real)) > 0
        return None if saddle else (oracle.floats(jacobian.solve(-gradient)), H)

    def _size_of_gradient(self, w: Array) -> float:
        variable = self.rule.variable
        if not norm(w) < FARTHEST or (variable.is_positive and not (w > 0).all()):
            return math.inf
        if "spd" in variable.traits and np.linalg.eigvalsh(w[self.layout])[0] <= 0:
            return math.inf
        try:
            return norm(oracle.floats(self._gradient(oracle.matrix(w))))
        except ArithmeticError:
            return math.inf

    def _newton(self) -> tuple[Array, Array] | None:
        starts = (np.zeros(self.layout.shape), np.eye(*self.layout.shape), np.ones(self.layout.shape))
        w = next((w for s in starts if self._size_of_gradient(w := s.ravel()[self.first]) < math.inf), None)
        if w is None:
            return None
        for _ in range(NEWTON_STEPS):
            exact = self._gradient(oracle.matrix(w))
            gradient = oracle.floats(exact)
            H = oracle.floats(self._jacobian(oracle.matrix(w), exact)).reshape(len(w), -1)
            step = np.linalg.lstsq(H, -gradient, rcond=1e-9)[0]
            if norm(gradient) <= 1e-12 * norm(H) * (norm(w) or 1.0):
                return w + step, H
            trials = (w + step / 2**k for k in range(self.halvings + 1))
            if (w := next((v for v in trials if self._size_of_gradient(v) < norm(gradient)), None)) is None:
                return None
        return None

    @cached_property
    def condition(self) -> float:
        if self._reference is None:
            return math.inf
        values = spectrum(self._reference[1])
        if self.halvings:  # an objective that is flat in some direction, such as a Rayleigh quotient
            values = values[values > 1e-9]
        return ratio(1.0, float(min(values, default=0.0)))

    @property
    def fair(self) -> bool:
        limit = self.claims.condition_limit
        if not self.rule.inputs.admits(self.problem, min(limit, 1e3) if self.rule.signs else limit):
            return False
        return bool(
            self.condition <= min(limit, self.claims.eps ** (-0.45 if self.rule.inputs.linear else -0.2))
        )

    @cached_property
    def expected(self) -> Array | None:
        if self._reference is None or self.rule.signs or spectrum(self._reference[1])[-1] <= 1e-9:
            return None
        return np.asarray(self._reference[0][self.layout].reshape(self.shape))

    def excuses(self, grade: str) -> bool:
        return False

    def slack(self) -> float:
        return math.inf

    def measure(self, grade: str, answer: Array) -> tuple[str, float]:
        what = "residual of the stationarity condition"
        if grade in ("exact", "scale-safe"):  # there are no columns to scale, so these two are one
            if self.expected is None:
                return what, math.inf
            return "forward error", ratio(
                norm(answer - self.expected), 4 * self.claims.eps * norm(self.expected)
            )
        unit = self.claims.allowance(max(self.site.sizes.values(), default=1), len(self.first))
        try:
            residual = self._residual(answer, unit)
        except ArithmeticError:
            return what, math.inf  # the answer is outside the objective's domain
        return what, residual / unit / (self.condition if grade == "normal-equations" else 1.0)

    def _residual(self, answer: Array, unit: float) -> float:
        variable, linear = self.rule.variable, self.rule.inputs.linear
        site = self.site.moved({variable: oracle.matrix(np.atleast_1d(answer))})
        least = {variable: 0.0 if linear else 1.0}
        if self.rule.signs:
            site = self._best_subgradient(site, unit, least)
        scale = site
        if linear and self.expected is not None:  # a huge answer must not earn itself a huge allowance
            scale = site.moved({variable: oracle.matrix(np.atleast_1d(self.expected))})
        return ratio(
            norm(oracle.floats(site(self.rule.gradient))), scale.sensitivity(self.rule.gradient, least)
        )

    def _best_subgradient(self, site: Site, unit: float, least: dict[e.Symbol, float]) -> Site:
        """Where the argument of a sign is zero to within rounding, choose in [−1, 1] for the least residual."""
        from scipy.optimize import lsq_linear

        signs, free = {}, []
        for symbol, argument in self.rule.signs.items():
            exact = site(argument)
            values = oracle.floats(exact).reshape(exact.nrows(), -1)
            at_kink = abs(values) <= unit * site.sensitivity(argument, least)
            signs[symbol] = np.where(at_kink, 0.0, np.sign(values))
            free += [(symbol, tuple(index)) for index in np.argwhere(at_kink)]

        def choosing(choices: Array) -> Site:
            for (symbol, index), choice in zip(free, choices, strict=True):
                signs[symbol][index] = choice
            return site.moved({symbol: oracle.matrix(value) for symbol, value in signs.items()})

        if not free:
            return choosing(np.zeros(0))
        base = choosing(np.zeros(len(free)))(self.rule.gradient)
        effects = np.column_stack(
            [oracle.floats(choosing(one)(self.rule.gradient) - base) for one in np.eye(len(free))]
        )
        size = norm(effects) or 1.0
        best = lsq_linear(
            effects / size, -oracle.floats(base) / size, (-1, 1), "bvls", tol=1e-16, max_iter=200
        )
        return choosing(best.x.clip(-1, 1))


def derived_kind(derivation: Any) -> Kind:
    if not hasattr(derivation, "formulas"):
        raise InputError(f"problem must be a name or a derivation, not {type(derivation).__name__}")
    if derivation.formulas is None:
        raise InputError("this derivation has no objective, so there is nothing to solve")
    rule = Condition(derivation.formulas)
    inputs = rule.inputs
    inputs.require_solvable()
    # Problems on which even Newton's method without a line search converges are fair to any solver.
    for halvings in (0, 12):
        judge, source, fair = partial(Stationarity, rule, halvings), Seeded(), 0
        for _ in range(60):
            if (fair := fair + judge(inputs.draw(source, Recipe()), Claims()).fair) == (3 if halvings else 8):
                return Kind(
                    name="its objective",
                    parameters=tuple(inputs.symbols),
                    draw=inputs.draw,
                    judge=judge,
                    examples=300 if inputs.linear else 100,
                    large=((35, 3), (67, 2)),
                    axes=inputs.axes,
                    attempts=12,
                    source=_source(derivation),
                )
    raise InputError(
        "no inputs were found on which this objective has a stationary point, so a solver cannot be judged; "
        "declare what it assumes with positive=, symmetric= or spd="
    )


def _source(derivation: Any) -> str:
    return "# Define `objective` here: it was the result of derive(...)."
