"""What the nodes share: printing as a call, and `Operator`, the base of those that SymPy lacks."""

from typing import Any

import sympy
from sympy.matrices.expressions.matexpr import MatrixElement


def numpy_call(printer: Any, function: str, *args: Any) -> str:
    """Code for a call. An argument that is text is code already."""
    written = (arg if isinstance(arg, str) else printer._print(arg) for arg in args)
    return f"{printer._module_format(function)}({', '.join(written)})"


def latex_call(printer: Any, name: str, args: tuple[Any, ...], exp: str | None = None) -> str:
    written = rf"\operatorname{{{name}}}\left({', '.join(map(printer._print, args))}\right)"
    return f"{written}^{{{exp}}}" if exp else written


def is_explicit(expr: Any) -> bool:
    """Whether its entries can be written out: it has no matrix symbol, and its sizes are numbers."""
    return not expr.atoms(sympy.MatrixSymbol) and not sympy.Tuple(*expr.shape).free_symbols


class Printed:
    args: tuple[Any, ...]
    spelling: str

    def _sympystr(self, printer: Any) -> str:
        return f"{self.spelling}({', '.join(map(printer._print, self.args))})"

    def _pretty(self, printer: Any) -> Any:
        return printer._helper_print_function(None, self.args, func_name=self.spelling)

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return latex_call(printer, self.spelling, self.args, exp)


class Operator(Printed, sympy.MatrixExpr):  # type: ignore[misc]
    """A subclass gives `spelling`, `numpy` and `worked_out`. Its default shape is its first matrix's."""

    numpy: str  # the function that takes the same arguments

    @property
    def shape(self) -> Any:
        return next(arg.shape for arg in self.args if arg.is_Matrix)

    def _entry(self, row: Any, column: Any, **_: Any) -> Any:
        return MatrixElement(self, row, column)

    def worked_out(self, *args: Any) -> Any:
        """Its value, where each matrix among the arguments is explicit."""
        return self

    def doit(self, **hints: Any) -> Any:
        if not hints.get("deep", True):
            return self
        args = [arg.doit(**hints) for arg in self.args]
        again = type(self)(*args)
        if not is_explicit(again) or not all(is_explicit(arg) for arg in args if arg.is_Matrix):
            return again
        explicit = (sympy.ImmutableMatrix(arg) if arg.is_Matrix else arg for arg in args)
        return again.worked_out(*explicit)

    def _numpycode(self, printer: Any) -> str:
        return numpy_call(printer, self.numpy, *self.args)
