"""Judges a solver of any derived objective by that objective's stationarity condition."""

import math
from functools import cached_property, partial
from typing import Any

import numpy as np
from flint import fmpq_mat

from derivations.terms import nodes as e
from derivations.terms.traversal import substitute, walk
from regress.errors import InputError
from regress.verify.claims import Claims
from regress.verify.problems import oracle
from regress.verify.problems.generate import Recipe, Seeded
from regress.verify.problems.kinds import Kind
from regress.verify.problems.measures import norm, ratio, spectrum
from regress.verify.problems.problem import Array, Problem
from regress.verify.problems.symbolic import NUDGE, Inputs, Site

NEWTON_STEPS = 14
FARTHEST = 100.0  # the data are of order one, so a stationary point beyond this is on its way to infinity


class Condition:
    """The gradient, with a symbol in [−1, 1] standing for each sign that `norm1` left in it."""

    def __init__(self, formulas: Any) -> None:
        self.inputs, self.variable = Inputs(formulas), formulas.variable
        kinks = self.inputs.kinks
        self.signs = {e.Symbol(f"sign {i}", kink.shape): kink.arg for i, kink in enumerate(kinks)}
        self.gradient = substitute(formulas.gradient, dict(zip(kinks, self.signs, strict=True)))
        self.objective = formulas.objective
        # What the reference solves. Rounding off corners keeps the growth at infinity, and so tells
        # whether a minimiser exists.
        self.equation = substitute(formulas.gradient, {kink: e.Apply("tanh", kink.arg) for kink in kinks})
        if system := formulas.system:
            self.equation = e.Add((*(e.Mul((A, self.variable, C)) for A, C in system.pairs), -system.right))


class Stationarity:
    """An answer passes when rounding the inputs could move the gradient as far as it is from zero."""

    singular = False
    scale_free = False  # the objective ignores the variable's length, as a Rayleigh quotient does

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
        entries = self._at(unknowns)(self.rule.equation).entries()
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
            if abs(w @ gradient) < 1e-14 * norm(w) * norm(gradient) and self.halvings:
                across = np.eye(len(w)) - np.outer(w, w) / (w @ w)
                H, self.scale_free = across @ H @ across, True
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
        return ratio(1.0, float(min(values[:-1] if self.scale_free else values, default=0.0)))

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
        if self._reference is None or self.rule.signs or self.scale_free:
            return None
        return np.asarray(self._reference[0][self.layout].reshape(self.shape))

    def excuses(self, grade: str) -> bool:
        return False

    def slack(self) -> float:
        return math.inf

    def measure(self, grade: str, answer: Array) -> tuple[str, float]:
        what = "residual of the stationarity condition"
        if grade in ("exact", "scale-safe"):  # there are no columns to scale, so these two are one
            if self.expected is None or not self.rule.inputs.linear:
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
        variable, rule = self.rule.variable, self.rule
        site = self.site.moved({variable: oracle.matrix(np.atleast_1d(answer))})
        if rule.inputs.linear and self.expected is not None:
            # Measured at the exact answer: a huge one must not earn itself a huge allowance.
            exact = site.moved({variable: oracle.matrix(np.atleast_1d(self.expected))})
            least = {variable: self._natural_size}
            residual = _relative(rule.equation, site, exact, least)
            return (
                residual if residual <= unit else min(residual, _relative(rule.gradient, site, exact, least))
            )
        least = {variable: 1.0}
        if rule.signs:
            site = self._best_subgradient(site, unit, least)
        return _relative(rule.gradient, site, site, least)

    @cached_property
    def _natural_size(self) -> float:
        """‖b‖/‖A‖ for an objective ‖Aw − b‖²: least squares rounds at this size, however small w is."""
        ones = np.ones(len(self.first))
        try:
            low, middle, high = (
                self._at(oracle.matrix(t * ones))(self.rule.objective)[0, 0] for t in (-1, 0, 1)
            )
            return math.sqrt(abs(oracle.nearest(2 * middle / (low - 2 * middle + high))))
        except ArithmeticError:
            return 0.0

    def _best_subgradient(self, site: Site, unit: float, least: dict[e.Symbol, float]) -> Site:
        """Where a sign's argument is zero to within rounding, choose in [−1, 1] for the least residual."""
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


def _relative(condition: e.Expr, site: Site, scale: Site, least: dict[e.Symbol, float]) -> float:
    try:
        return ratio(norm(oracle.floats(site(condition))), scale.sensitivity(condition, least))
    except ArithmeticError:
        return math.inf


def derived_kind(derivation: Any) -> Kind:
    if not hasattr(derivation, "formulas"):
        raise InputError(f"problem must be a name or a derivation, not {type(derivation).__name__}")
    if derivation.formulas is None:
        raise InputError("this derivation has no objective, so there is nothing to solve")
    rule = Condition(derivation.formulas)
    inputs = rule.inputs
    inputs.require_solvable()
    inverts = any(isinstance(x, e.Inverse | e.Det) for x in walk(rule.objective))  # costly in rationals
    script = f"from derivations import derive, standard\nobjective = {derivation.call}"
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
                    large=() if inverts else ((35, 3), (67, 2)),
                    axes=inputs.axes,
                    attempts=12,
                    source=script,
                )
    raise InputError(
        "no inputs were found on which this objective has a stationary point, so a solver cannot be judged; "
        "declare what it assumes with positive=, symmetric= or spd="
    )
