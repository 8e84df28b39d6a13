"""Unit vectors, and sums and stacks over an index."""

from typing import Any

import sympy

from derivations.algebra.operators.base import Operator, numpy_call
from derivations.algebra.operators.constants import plain_size


class Unit(Operator):
    """Of (n, i): column i of the n×n identity, counted from zero."""

    spelling = "e"

    @property
    def shape(self) -> Any:
        return plain_size(self.args[0]), sympy.S.One

    def worked_out(self, *args: Any) -> Any:
        size, at = args
        return sympy.ImmutableMatrix([sympy.KroneckerDelta(k, at) for k in range(size)])

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        at = self.args[1]
        return f"e_{{{printer._print(at + 1 if at.is_Integer else at)}}}"

    def _numpycode(self, printer: Any) -> str:
        return numpy_call(printer, "numpy.eye", self.args[0], "1", -self.args[1])


class _OverIndex(Operator):
    """Of (f, n), where f is a Lambda from a position, counted from zero, to a matrix."""

    def doit(self, **hints: Any) -> Any:
        function, count = self.args
        if not count.is_Integer or function.expr.atoms(sympy.MatrixSymbol) or not hints.get("deep", True):
            return self
        return self.worked_out(*(function(at).doit(**hints) for at in range(count)))

    def _parts(self, printer: Any) -> tuple[str, str]:
        function, count = self.args
        limits = f"_{{{printer._print(function.variables[0])}=1}}^{{{printer._print(count)}}}"
        return printer._print(function.expr), limits

    def _numpycode(self, printer: Any) -> str:
        function, count = self.args
        each = f"{printer._print(function.expr)} for {printer._print(function.variables[0])}"
        return numpy_call(printer, self.numpy, f"[{each} in range({printer._print(count)})]", "axis=0")


class Summed(_OverIndex):
    spelling, numpy = "summed", "numpy.sum"

    @property
    def shape(self) -> Any:
        return self.args[0].expr.shape

    def worked_out(self, *args: Any) -> Any:
        return sum(args[1:], args[0])

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        body, limits = self._parts(printer)
        return rf"\left(\sum{limits} {body}\right)"


class Stacked(_OverIndex):
    spelling, numpy = "stacked", "numpy.concatenate"

    @property
    def shape(self) -> Any:
        return plain_size(self.args[1]), self.args[0].expr.cols

    def worked_out(self, *args: Any) -> Any:
        return sympy.ImmutableMatrix.vstack(*map(sympy.ImmutableMatrix, args))

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        body, limits = self._parts(printer)
        return rf"{{\left[{body}\right]{limits}}}"
