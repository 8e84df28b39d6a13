"""Column symbols, sizes, and the constant matrices I, 1 and 0."""

from typing import Any

import sympy

from derivations.algebra.operators.base import numpy_call

_LONGEST_EXPLICIT = 1000


class Column(sympy.MatrixSymbol):  # type: ignore[misc]
    """Equal to the MatrixSymbol of its name. Its code reshapes a 1-D array, which would broadcast wrongly."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, sympy.MatrixSymbol) and self.args == other.args

    def __hash__(self) -> int:
        return hash(sympy.MatrixSymbol(*self.args))

    def _eval_subs(self, old: Any, new: Any) -> Any:
        return new if self == old else None

    def _numpycode(self, printer: Any) -> str:
        return numpy_call(printer, "numpy.reshape", printer._print(sympy.Symbol(self.name)), "(-1, 1)")


class Length(sympy.Expr):  # type: ignore[misc]
    """The size of a matrix along an axis. With it, I and 1 need no value for their sizes."""

    is_integer = is_positive = is_commutative = True

    def __new__(cls, matrix: Any, axis: Any) -> Any:
        length = super().__new__(cls, matrix, sympy.S(axis))
        return length.size if length.size.is_Integer else length

    @property
    def size(self) -> Any:
        matrix, axis = self.args
        return sympy.S(matrix.shape[axis]) if matrix.is_Matrix else self  # lambdify may put in a Dummy

    def _sympystr(self, printer: Any) -> Any:
        return printer._print(self.size)

    _latex = _pretty = _sympystr

    def _numpycode(self, printer: Any) -> str:
        return f"{numpy_call(printer, 'numpy.shape', self.args[0])}[{self.args[1]}]"


def plain_size(length: Any) -> Any:
    """With each `Length` replaced by the size that it stands for."""
    return length.xreplace({each: each.size for each in length.atoms(Length)})


class _Constant:
    """Becomes an explicit matrix in `doit` once its sizes are numbers, which SymPy's constants do not."""

    args: tuple[Any, ...]

    @property
    def shape(self) -> Any:
        return plain_size(self.args[0]), plain_size(self.args[-1])

    @property
    def rows(self) -> Any:
        return self.shape[0]

    @property
    def cols(self) -> Any:
        return self.shape[1]

    def doit(self: Any, **hints: Any) -> Any:
        is_small = all(size.is_Integer and size <= _LONGEST_EXPLICIT for size in self.shape)
        return self.as_explicit() if is_small and hints.get("deep", True) else self


class Identity(_Constant, sympy.Identity):  # type: ignore[misc]
    def _numpycode(self, printer: Any) -> str:
        return numpy_call(printer, "numpy.eye", *self.args)


class Ones(_Constant, sympy.OneMatrix):  # type: ignore[misc]
    def _eval_transpose(self) -> Any:
        return Ones(*self.args[::-1])

    def _sympystr(self, printer: Any) -> str:
        return f"ones({', '.join(map(printer._print, self.shape))})"

    def _latex(self, printer: Any) -> str:
        rows, columns = self.shape
        column, row = (rf"\mathbf{{1}}_{{{printer._print(size)}}}" for size in self.shape)
        if columns == 1:
            return column
        return f"{row}^{{T}}" if rows == 1 else f"{column} {row}^{{T}}"

    def _numpycode(self, printer: Any) -> str:
        return numpy_call(printer, "numpy.ones", sympy.Tuple(*self.args))


class Zeros(_Constant, sympy.ZeroMatrix):  # type: ignore[misc]
    def _numpycode(self, printer: Any) -> str:
        return numpy_call(printer, "numpy.zeros", sympy.Tuple(*self.args))
