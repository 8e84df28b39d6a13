"""SymPy's own operations, with the printing, NumPy code or evaluation that they lack."""

from typing import Any

import sympy
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction

from derivations.algebra.operators.base import is_explicit, latex_call, numpy_call
from derivations.algebra.operators.constants import Ones
from derivations.terms.functions import FUNCTIONS


class Trace(sympy.Trace):  # type: ignore[misc]
    """Also a 1×1 product, a squared norm tr(AᵀA) and a total 1ᵀA1, which SymPy can then differentiate."""

    def doit(self, **hints: Any) -> Any:
        if not hints.get("deep", True):
            return self
        worked = super().doit(**hints)
        return worked.replace(lambda x: type(x) is sympy.Trace, lambda x: Trace(x.arg))

    def _squared(self) -> Any:
        """A, if this is tr(AᵀA)."""
        match self.arg.args if self.arg.is_MatMul else ():
            case sympy.Transpose() as first, second if first.arg == second:
                return second
        return None

    def _summed(self) -> Any:
        """A, if this is 1ᵀA1."""
        match self.arg.args if self.arg.is_MatMul else ():
            case (Ones(), inner, Ones()) | (Ones(), inner) | (inner, Ones()) if self.arg.shape == (1, 1):
                return inner if inner.is_Matrix else None
        return None

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        if (inner := self._squared()) is not None:
            kind = "2" if 1 in inner.shape else "F"
            written = rf"\left\lVert {printer._print(inner)} \right\rVert_{kind}^{{2}}"
        elif (inner := self._summed()) is not None:
            return latex_call(printer, "sum", (inner,), exp)
        elif self.arg.shape != (1, 1):
            return latex_call(printer, "tr", self.args, exp)
        else:
            written = printer._print(self.arg)
            return rf"\left({written}\right)" + (f"^{{{exp}}}" if exp else "")
        return rf"\left({written}\right)^{{{exp}}}" if exp else written

    def _numpycode(self, printer: Any) -> str:
        if (inner := self._squared()) is not None:
            return numpy_call(printer, "numpy.sum", numpy_call(printer, "numpy.square", inner))
        return numpy_call(printer, "numpy.trace", self.arg)


class Determinant(sympy.Determinant):  # type: ignore[misc]
    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return latex_call(printer, "det", self.args, exp)

    def _numpycode(self, printer: Any) -> str:
        return numpy_call(printer, "numpy.linalg.det", self.arg)


class Blocks(sympy.BlockMatrix):  # type: ignore[misc]
    def doit(self, **hints: Any) -> Any:
        if not hints.get("deep", True):
            return self
        rows = [[block.doit(**hints) for block in row] for row in self.blocks.tolist()]
        again = Blocks(rows)
        return again.as_explicit() if is_explicit(again) else again


class Entrywise(ElementwiseApplyFunction):  # type: ignore[misc]
    def doit(self, **hints: Any) -> Any:
        inner = self.expr.doit(**hints) if hints.get("deep", True) else self.expr
        if isinstance(inner, sympy.MatrixBase):
            return inner.applyfunc(self.function)
        return Entrywise(self.function, inner)

    def _eval_transpose(self) -> Any:
        return Entrywise(self.function, self.expr.T)

    @property
    def spelling(self) -> str:
        (x,), body = self.function.variables, self.function.expr
        return next(name for name, entry in FUNCTIONS.items() if entry.sympy(sympy, x) == body)

    def _sympystr(self, printer: Any) -> str:
        return f"{self.spelling}({printer._print(self.expr)})"

    def _latex(self, printer: Any) -> str:
        if self.spelling == "abs":
            return rf"\left|{printer._print(self.expr)}\right|"
        return latex_call(printer, self.spelling, (self.expr,))

    def _numpycode(self, printer: Any) -> str:
        if self.spelling == "sigmoid":
            return numpy_call(printer, "scipy.special.expit", self.expr)
        (x,), body = self.function.variables, self.function.expr
        entries = sympy.Symbol("entries")
        return f"(lambda entries: {printer._print(body.xreplace({x: entries}))})({printer._print(self.expr)})"


class HadamardPower(sympy.HadamardPower):  # type: ignore[misc]
    def doit(self, **hints: Any) -> Any:
        base, exponent = (arg.doit(**hints) for arg in self.args)
        if isinstance(base, sympy.MatrixBase):
            return base.applyfunc(lambda x: x**exponent)
        return HadamardPower(base, exponent)

    def _eval_transpose(self) -> Any:
        return HadamardPower(self.base.T, self.exp)

    def _numpycode(self, printer: Any) -> str:
        return numpy_call(printer, "numpy.float_power", *self.args)
