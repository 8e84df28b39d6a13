"""Judges a solver of any derived objective by that objective's conditions for a minimum."""

import math
from contextlib import suppress
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from flint import fmpq_mat

from derivations.terms import nodes as e
from derivations.terms.traversal import substitute
from regress.verify.claims import Claims
from regress.verify.problems import oracle
from regress.verify.problems.measures import Judge, norm, ratio, spectrum
from regress.verify.problems.problem import Array, Problem
from regress.verify.problems.symbolic import NUDGE, Site, Symbols

NEWTON_STEPS = 14
SADDLE = "gain from a small step away from this stationary point"
FARTHEST = 100.0  # the data are of order one, so a stationary point beyond this is on its way to infinity


class Condition:
    """The gradient, with a symbol in [−1, 1] standing for each sign that `norm1` left in it."""

    def __init__(self, formulas: Any) -> None:
        self.given, self.variable = Symbols(formulas), formulas.variable
        kinks = self.given.kinks
        self.signs = {e.Symbol(f"sign {i}", kink.shape): kink.arg for i, kink in enumerate(kinks)}
        self.gradient = substitute(formulas.gradient, dict(zip(kinks, self.signs, strict=True)))
        self.objective = formulas.objective
        # What the reference solves. Rounding off corners keeps the growth at infinity, and so tells
        # whether a minimiser exists.
        self.equation = substitute(formulas.gradient, {kink: e.Apply("tanh", kink.arg) for kink in kinks})
        if system := formulas.system:
            self.equation = e.Add((*(e.Mul((A, self.variable, C)) for A, C in system.pairs), -system.right))


class Stationarity(Judge):
    """An answer passes when rounding the inputs could move the gradient as far as it is from zero.

    `sense` is 1 if it must also be a local minimum, −1 for a maximum, and 0 if any stationary point will do.
    """

    scale_free = False  # the objective ignores the variable's length, as a Rayleigh quotient does

    def __init__(self, rule: Condition, sense: int, halvings: int, problem: Problem, claims: Claims) -> None:
        self.rule, self.sense, self.halvings = rule, sense, halvings
        self.problem, self.claims = problem, claims
        self.site = rule.given.site(problem)
        self.shape = self.site.shape(rule.variable)
        rows, columns = (*self.shape, 1, 1)[:2]
        self.layout = np.arange(rows * columns).reshape(rows, columns)  # the unknown that each entry holds
        if rule.variable.is_symmetric:
            upper = np.minimum(self.layout, self.layout.T)
            self.layout = np.unique(upper, return_inverse=True)[1].reshape(rows, rows)
        self.first = np.unique(self.layout, return_index=True)[1]  # the first entry that holds each unknown

    def _at(self, unknowns: oracle.Matrix) -> Site:
        entries = unknowns.entries()
        value = fmpq_mat([[entries[k] for k in row] for row in self.layout])
        return self.site.moved({self.rule.variable: value})

    def _gradient(self, unknowns: oracle.Matrix) -> oracle.Matrix:
        entries = self._at(unknowns)(self.rule.equation).entries()
        return oracle.column([entries[k] for k in self.first])

    def _jacobian(self, unknowns: oracle.Matrix, gradient: oracle.Matrix) -> oracle.Matrix:
        """From differences of exact gradients, and so itself exact where the condition is linear."""
        moves = (oracle.matrix(unit) * NUDGE for unit in np.eye(len(self.first)))
        return fmpq_mat(
            [((self._gradient(unknowns + move) - gradient) / NUDGE).entries() for move in moves]
        ).transpose()

    def _derivatives(self, w: Array) -> tuple[Array, Array]:
        """The gradient and the Hessian. One unknown may stand for two entries of a symmetric matrix."""
        exact, counts = self._gradient(oracle.matrix(w)), np.bincount(self.layout.ravel())
        H = oracle.floats(self._jacobian(oracle.matrix(w), exact)).reshape(len(w), -1)
        return counts * oracle.floats(exact), counts[:, None] * H

    def _value(self, w: Array) -> oracle.Rational:
        """The objective at w, negated if it is to be maximised."""
        return self.sense * self._at(oracle.matrix(w))(self.rule.objective)[0, 0]

    def _in_range(self, w: Array) -> bool:
        variable = self.rule.variable
        if variable.is_positive and not (w > 0).all():
            return False
        return "spd" not in variable.traits or bool(np.linalg.eigvalsh(w[self.layout])[0] > 0)

    def _search(self, confined: bool) -> tuple[Array, Array] | None:
        """A stationary point and its Hessian; with `confined`, within the variable's declared range."""
        try:
            with np.errstate(all="ignore"):
                found = self._solve_exactly() if self.rule.given.linear else self._newton(confined)
        except (ArithmeticError, np.linalg.LinAlgError):
            return None
        return found if found and (not confined or self._in_range(found[0])) else None

    @cached_property
    def _reference(self) -> tuple[Array, Array] | None:
        """A solution and the Hessian there, where one was found."""
        return self._search(confined=True)

    @property
    def escapes(self) -> bool:
        """The variable's declared range is a constraint that binds: the only solution lies outside it."""
        if not (self.rule.variable.is_positive or "spd" in self.rule.variable.traits) or self._reference:
            return False
        found = self._search(confined=False)
        return found is not None and not self._in_range(found[0])

    def _solve_exactly(self) -> tuple[Array, Array] | None:
        zero = oracle.matrix(np.zeros(len(self.first)))
        gradient = self._gradient(zero)
        jacobian = self._jacobian(zero, gradient)
        H = oracle.floats(jacobian).reshape(len(self.first), -1)
        saddle = np.ptp(np.sign(np.linalg.eigvals(H).real)) > 0
        return None if saddle else (oracle.floats(jacobian.solve(-gradient)), H)

    def _size_of_gradient(self, w: Array, confined: bool) -> float:
        if not norm(w) < FARTHEST or (confined and not self._in_range(w)):
            return math.inf
        try:
            return norm(oracle.floats(self._gradient(oracle.matrix(w))))
        except ArithmeticError:
            return math.inf

    def _newton(self, confined: bool) -> tuple[Array, Array] | None:
        for start in (np.zeros(self.layout.shape), np.eye(*self.layout.shape), np.ones(self.layout.shape)):
            if self._size_of_gradient(w := start.ravel()[self.first], confined) < math.inf:
                found = self._descend(w, confined)
                if not found or not self._bends_down(found[1]):  # a start can be a saddle already
                    return found
        return None

    def _bends_down(self, H: Array) -> bool:
        return bool(np.linalg.eigvalsh(self.sense * H)[0] < -1e-9 * norm(H))

    def _descend(self, w: Array, confined: bool) -> tuple[Array, Array] | None:
        """Newton's method, with every curvature taken as positive so that it runs from saddles."""
        for _ in range(NEWTON_STEPS):
            (gradient, H), size = self._derivatives(w), self._size_of_gradient(w, confined)
            if abs(w @ gradient) < 1e-14 * norm(w) * norm(gradient) and self.halvings:
                across = np.eye(len(w)) - np.outer(w, w) / (w @ w)
                H, self.scale_free = across @ H @ across, True
            curvatures, V = np.linalg.eigh(H)
            model = V * (self.sense * abs(curvatures) if self.sense else curvatures) @ V.T
            step = np.linalg.lstsq(model, -gradient, rcond=1e-9)[0]
            if norm(gradient) <= 1e-12 * norm(H) * (norm(w) or 1.0):
                return w + step, H
            for halving in range(self.halvings + 1):
                smaller = self._size_of_gradient(moved := w + step / 2**halving, confined)
                if smaller < size:
                    break
                # On the way down from a saddle the gradient grows, so the value decides.
                if smaller < math.inf and self._bends_down(H) and self._value(moved) < self._value(w):
                    break
            else:
                return None
            w = moved
        return None

    def _falls_nearby(self, w: Array, unit: float) -> bool:
        """Whether the objective falls on leaving w along a direction in which it does not curve upward."""
        gradient, H = self._derivatives(w)
        curvatures, V = np.linalg.eigh(self.sense * H)
        here, size = self._value(w), max(norm(w), 1.0)
        for direction, step in product(V.T[curvatures <= 1e-9 * norm(H)], (2**-4, -(2**-4), 2**-8, -(2**-8))):
            explained = 4 * abs(step) * size * (norm(gradient) + unit * norm(H) * size)
            with suppress(ArithmeticError):
                if oracle.nearest(here - self._value(w + step * size * direction)) > explained + 1e-30:
                    return True
        return False

    @cached_property
    def condition(self) -> float:  # type: ignore[override]
        if self._reference is None:
            return math.inf
        values = spectrum(self._reference[1])
        return ratio(1.0, float(min(values[:-1] if self.scale_free else values, default=0.0)))

    @property
    def fair(self) -> bool:
        limit = self.claims.condition_limit
        if not self.rule.given.admits(self.problem, min(limit, 1e3) if self.rule.signs else limit):
            return False
        return bool(
            self.condition <= min(limit, self.claims.eps ** (-0.45 if self.rule.given.linear else -0.2))
        )

    @cached_property
    def expected(self) -> Array | None:
        if self._reference is None or self.rule.signs or self.scale_free:
            return None
        return np.asarray(self._reference[0][self.layout].reshape(self.shape))

    def measure(self, grade: str, answer: Array) -> tuple[str, float]:
        what = "residual of the stationarity condition"
        if grade in ("exact", "scale-safe"):  # there are no columns to scale, so these two are one
            if self.expected is None or not self.rule.given.linear:
                return what, math.inf
            return "forward error", ratio(
                norm(answer - self.expected), 4 * self.claims.eps * norm(self.expected)
            )
        unit = self.claims.allowance(max(self.site.sizes.values(), default=1), len(self.first))
        if grade == "normal-equations":  # rounding grows with κ there, and a tolerance does not
            unit += (unit - (self.claims.tolerance or 0.0)) * (self.condition - 1)
        w = answer.ravel()[self.first]
        if not self._in_range(w):
            return "distance from the variable's declared range", math.inf
        try:
            severity = self._residual(answer, unit) / unit
            if severity <= 1 and self._may_be_a_saddle(answer) and self._falls_nearby(w, unit):
                return SADDLE, math.inf
        except ArithmeticError:
            return what, math.inf  # the answer is outside the objective's domain
        return what, severity

    def _may_be_a_saddle(self, answer: Array) -> bool:
        if not self.sense or self.rule.given.linear:
            return False
        return self.expected is None or norm(answer - self.expected) > 1e-3 * norm(self.expected)

    def _residual(self, answer: Array, unit: float) -> float:
        variable, rule = self.rule.variable, self.rule
        site = self.site.moved({variable: oracle.matrix(np.atleast_1d(answer))})
        if rule.given.linear and self.expected is not None:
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
