"""Holds a fit of the lasso or the elastic net against the rational oracle."""

import math
from dataclasses import replace

import numpy as np

from regress.verify.problems import oracle


class Exact:
    def __init__(self, X, y, weights=None, intercept=True, l1_ratio=1.0):
        rational = None if weights is None else [oracle.rational(w) for w in weights]
        self.f = oracle.squares(X, y, rational, intercept)
        self.total = len(X) if weights is None else sum(rational)
        self.d, self.intercept = X.shape[1], intercept
        self.l1_ratio = oracle.rational(l1_ratio)
        self.zero = self.completed(np.zeros(self.d))
        self.top = oracle.nearest(max(map(abs, self.f.descent(self.zero).entries())) / self.total)

    def completed(self, coef):
        """With the best intercept appended."""
        w, f, d = oracle.matrix(coef).entries(), self.f, self.d
        if self.intercept:
            w.append((f.c[d, 0] - sum(f.G[d, j] * w[j] for j in range(d))) / f.G[d, d])
        return oracle.column(w)

    def objective(self, alpha):
        """The quadratic with its ridge term, and the weight of ‖w‖₁."""
        total = oracle.rational(alpha) * self.total
        ridge = [total * (1 - self.l1_ratio) * penalised for penalised in self.f.penalised]
        return replace(self.f, G=oracle.plus_diagonal(self.f.G, ridge)), total * self.l1_ratio

    def minimiser(self, alpha, start=None):
        return oracle.lasso_minimiser(*self.objective(alpha), start)

    def norm(self, w):
        return sum(map(abs, w.entries()[: self.d]))

    def errors(self, coef, alpha):
        """The relative error, and how far the objective is above its least, relative to that at zero."""
        (f, penalty), ours = self.objective(alpha), self.completed(coef)
        best = self.minimiser(alpha, oracle.floats(ours) if self.l1_ratio < 1 else None)
        excess = f.value(ours) - f.value(best) + 2 * penalty * (self.norm(ours) - self.norm(best))
        distance = math.hypot(*oracle.floats(ours - best)[: self.d])
        length = math.hypot(*oracle.floats(best)[: self.d])
        return distance / (length or 1), oracle.nearest(excess / (self.f.value(self.zero) or 1))

    def check(self, fit):
        error, excess = self.errors(fit.coef, fit.alpha)
        certificate = fit.certificate
        assert certificate.converged
        assert excess < 1e-10 or error < 1e-14
        assert certificate.duality_gap < 1e-10 or certificate.error_bound < 1e-13
        assert excess <= certificate.duality_gap + 1e-15
        assert error <= certificate.error_bound
        return error
