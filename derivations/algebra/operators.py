"""Operators that SymPy lacks for matrices of symbolic size."""

from typing import Any

import sympy
from sympy.matrices.expressions.matexpr import MatrixElement

_LONGEST_EXPLICIT = 1000


class _Printed:
    args: tuple[Any, ...]
    spelling: str

    def _sympystr(self, printer: Any) -> str:
        return f"{self.spelling}({', '.join(map(printer._print, self.args))})"

    def _pretty(self, printer: Any) -> Any:
        return printer._helper_print_function(None, self.args, func_name=self.spelling)

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        inside = ", ".join(map(printer._print, self.args))
        written = rf"\operatorname{{{self.spelling}}}\left({inside}\right)"
        return f"{written}^{{{exp}}}" if exp else written


class _Operator(_Printed, sympy.MatrixExpr):  # type: ignore[misc]
    """`doit` works it out for an explicit matrix, if that can be done."""

    def _entry(self, row: Any, column: Any, **_: Any) -> Any:
        return MatrixElement(self, row, column)

    def worked_out(self, matrix: Any) -> Any:
        return self

    def doit(self, **hints: Any) -> Any:
        again = type(self)(*(arg.doit(**hints) for arg in self.args))
        is_explicit = not again.atoms(sympy.MatrixSymbol) and not sympy.Tuple(*again.shape).free_symbols
        return again.worked_out(again.args[0]) if is_explicit else again


class Ones(sympy.OneMatrix):  # type: ignore[misc]
    """SymPy's own stays a symbol beside explicit matrices, even once its sizes are numbers."""

    def doit(self, **hints: Any) -> Any:
        return (
            self.as_explicit()
            if all(size.is_Integer and size <= _LONGEST_EXPLICIT for size in self.shape)
            and hints.get("deep", True)
            else self
        )


class Vec(_Operator):
    spelling = "vec"

    @property
    def shape(self) -> Any:
        return self.args[0].rows * self.args[0].cols, sympy.S.One

    def worked_out(self, matrix: Any) -> Any:
        return sympy.ImmutableMatrix(matrix).vec()


class Pinv(_Operator):
    spelling = "pinv"

    @property
    def shape(self) -> Any:
        return self.args[0].shape[::-1]

    def worked_out(self, matrix: Any) -> Any:
        return sympy.ImmutableMatrix(matrix).pinv()


class Eigenvectors(_Operator):
    """Of (A, B, k): the V with AV = BVΛ and VᵀBV = I for the k largest eigenvalues, or −k smallest."""

    spelling = "eigenvectors"

    @property
    def shape(self) -> Any:
        return self.args[0].rows, abs(self.args[2])

    def worked_out(self, matrix: Any) -> Any:
        import numpy as np

        from derivations.algebra.arrays import eigenvectors

        A, B = (np.array(sympy.Matrix(x), dtype=float) for x in self.args[:2])
        return sympy.ImmutableMatrix(eigenvectors(A, B, int(self.args[2])))


class Mean(_Operator):
    spelling = "E"

    @property
    def shape(self) -> Any:
        return self.args[0].shape


class ScalarMean(_Printed, sympy.Function):  # type: ignore[misc]
    spelling = "E"
    is_real = True


class Covariance(_Operator):
    spelling = "Cov"

    @property
    def shape(self) -> Any:
        return tuple(getattr(side, "rows", sympy.S.One) for side in (self.args[0], self.args[-1]))
