"""Functions of matrices that SymPy lacks, and moments, which have no value."""

from typing import Any

import sympy

from derivations.algebra.operators.base import Operator, Printed, numpy_call


class Diag(Operator):
    """The diagonal matrix of a vector."""

    spelling, numpy = "diag", "numpy.diagflat"

    @property
    def shape(self) -> Any:
        return (self.args[0].rows * self.args[0].cols,) * 2

    def worked_out(self, *args: Any) -> Any:
        return sympy.ImmutableMatrix(sympy.diag(*args[0]))


class Diagonal(Operator):
    """The diagonal of a matrix, as a column."""

    spelling = "diag"

    @property
    def shape(self) -> Any:
        return self.args[0].rows, sympy.S.One

    def worked_out(self, *args: Any) -> Any:
        return args[0].diagonal().T

    def _numpycode(self, printer: Any) -> str:
        return numpy_call(printer, "numpy.diag", *self.args) + "[:, None]"


class Vec(Operator):
    spelling = "vec"

    @property
    def shape(self) -> Any:
        return self.args[0].rows * self.args[0].cols, sympy.S.One

    def worked_out(self, *args: Any) -> Any:
        return args[0].vec()

    def _numpycode(self, printer: Any) -> str:
        return numpy_call(printer, "numpy.reshape", *self.args, "(-1, 1)", "order='F'")


class Pinv(Operator):
    spelling, numpy = "pinv", "numpy.linalg.pinv"

    @property
    def shape(self) -> Any:
        return self.args[0].shape[::-1]

    def worked_out(self, *args: Any) -> Any:
        return args[0].pinv()


class Sqrtm(Operator):
    spelling, numpy = "sqrtm", "derivations.algebra.arrays.matrix_root"

    def worked_out(self, *args: Any) -> Any:
        return _in_floats("matrix_root", *args) if args[0].has(sympy.Float) else args[0] ** sympy.S.Half


class _OfTwo(Operator):
    """Entry by entry, where either argument may be a scalar."""

    @staticmethod
    def of_numbers(a: Any, b: Any) -> Any:
        raise NotImplementedError

    def worked_out(self, *args: Any) -> Any:
        def entry(row: int, column: int) -> Any:
            return self.of_numbers(*(arg[row, column] if arg.is_Matrix else arg for arg in args))

        return sympy.ImmutableMatrix(*self.shape, entry)


class Maximum(_OfTwo):
    spelling, numpy, of_numbers = "max", "numpy.maximum", staticmethod(sympy.Max)


class Minimum(_OfTwo):
    spelling, numpy, of_numbers = "min", "numpy.minimum", staticmethod(sympy.Min)


class Huber(_OfTwo):
    spelling, numpy = "huber", "derivations.algebra.arrays.huber_loss"

    @staticmethod
    def of_numbers(a: Any, b: Any) -> Any:
        return (a**2 - sympy.Max(abs(a) - b, 0) ** 2) / 2


class LogSumExp(Operator):
    """Of a vector, as a 1×1 matrix, or of each row of a matrix."""

    spelling = "logsumexp"

    @property
    def shape(self) -> Any:
        return self.args[0].rows if self.args[0].cols != 1 else sympy.S.One, sympy.S.One

    def worked_out(self, *args: Any) -> Any:
        rows = (args[0].T if args[0].cols == 1 else args[0]).tolist()
        return sympy.ImmutableMatrix([sympy.log(sum(map(sympy.exp, row))) for row in rows])

    def _numpycode(self, printer: Any) -> str:
        return numpy_call(
            printer, "scipy.special.logsumexp", *self.args, _axis(self.args[0]), "keepdims=True"
        )


class Softmax(Operator):
    """Of a vector, or of each row of a matrix."""

    spelling = "softmax"

    def worked_out(self, *args: Any) -> Any:
        grown = args[0].applyfunc(sympy.exp)
        if grown.cols == 1:
            return grown / sum(grown)
        return sympy.ImmutableMatrix([[x / sum(row) for x in row] for row in grown.tolist()])

    def _numpycode(self, printer: Any) -> str:
        return numpy_call(printer, "scipy.special.softmax", *self.args, _axis(self.args[0]))


def _axis(logits: Any) -> str:
    return "axis=0" if logits.cols == 1 else "axis=1"


def _in_floats(function: str, *args: Any) -> Any:
    import numpy as np

    from derivations.algebra import arrays

    values = (np.array(arg, dtype=float) if arg.is_Matrix else int(arg) for arg in args)
    return sympy.ImmutableMatrix(getattr(arrays, function)(*values))


class Eigenvectors(Operator):
    """Of (A, B, k): the V with AV = BVΛ and VᵀBV = I for the k largest eigenvalues, or −k smallest."""

    spelling, numpy = "eigenvectors", "derivations.algebra.arrays.eigenvectors"

    @property
    def shape(self) -> Any:
        return self.args[0].rows, abs(self.args[2])

    def worked_out(self, *args: Any) -> Any:
        return _in_floats("eigenvectors", *args)


class LinearSolution(Operator):
    """The B that solves Σ A·B·C = D, from the arguments D, A₁, C₁, A₂, C₂, …."""

    spelling, numpy = "LinearSolution", "derivations.algebra.arrays.linear_solution"

    def worked_out(self, *args: Any) -> Any:
        right, *factors = args
        blocks = [sympy.kronecker_product(A, C.T) for A, C in zip(factors[::2], factors[1::2], strict=True)]
        return sum(blocks[1:], blocks[0]).solve(right.reshape(blocks[0].rows, 1)).reshape(*right.shape)

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        right, *factors = self.args
        unknown = sympy.MatrixSymbol(r"\square", *right.shape)
        products = (
            sympy.MatMul(*(x for x in (A, unknown, C) if not x.is_Identity))
            for A, C in zip(factors[::2], factors[1::2], strict=True)
        )
        equation = f"{' + '.join(map(printer._print, products))} = {printer._print(right)}"
        return rf"\operatorname{{solve}}\left({equation}\right)"


class Mean(Operator):
    spelling = "E"


class ScalarMean(Printed, sympy.Function):  # type: ignore[misc]
    spelling = "E"
    is_real = True


class Covariance(Operator):
    spelling = "Cov"

    @property
    def shape(self) -> Any:
        return tuple(getattr(side, "rows", sympy.S.One) for side in (self.args[0], self.args[-1]))
