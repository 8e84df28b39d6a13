"""Compiles every kernel. To use the error-free sums and products in one, import them here."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload, register_jitable

from regress.arithmetic import loops, steps
from regress.arithmetic.cache import cache_for
from regress.arithmetic.loops import fma, prefetch, two_product, two_sum

__all__ = ["compiled", "fma", "njit", "prefetch", "two_product", "two_sum"]

F = TypeVar("F", bound=Callable[..., Any])


def njit(signature: Any = None, **options: Any) -> Callable[[F], F]:
    """`numba.njit`, always cached. Use it and not Numba's own, whose cache can fail a fit or go stale."""

    def decorate(function: Callable[..., Any]) -> Any:
        kernel: Any = numba.njit(**options)(function)
        if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            kernel._cache = cache_for(function)
            if signature is not None:
                kernel.compile(signature)
                kernel.disable_compile()
        return kernel

    return decorate


def _fused(context: Any, a: Any, b: Any, c: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return types.float64(types.float64, types.float64, types.float64), emit


_instruction: Any = intrinsic(_fused)


def _emit_prefetch(typing: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, integer = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, integer, integer, integer])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), integer(0), integer(3), integer(1)])
        return context.get_dummy_value()

    return types.void(types.int64), emit


_load_early: Any = intrinsic(_emit_prefetch)


def _compile_as(function: Callable[..., Any], body: Callable[..., Any]) -> None:
    overload(function, strict=False)(lambda *arguments: body)


_compile_as(fma, lambda a, b, c: _instruction(a, b, c))
_compile_as(two_product, lambda a, b: (a * b, _instruction(a, b, -(a * b))))
_compile_as(
    prefetch, lambda X, i, j: _load_early(np.int64(X.ctypes.data) + i * X.strides[0] + j * X.strides[1])
)
_compile_as(loops.ldexp, lambda value, power: math.ldexp(value, power))
for _helper in (two_sum, loops.transpose, loops.add_triples, loops.coarse_exponent, steps.relative_bound):
    register_jitable(error_model="numpy")(_helper)
for _reduction in (loops.dot, loops.mean_and_size):
    register_jitable(fastmath={"reassoc"})(_reduction)


def _read(*arrays: Any) -> tuple[Any, ...]:
    """Arrays that came over the network may be read-only."""
    return tuple(types.Array(array.dtype, array.ndim, "C", readonly=True, aligned=False) for array in arrays)


# One signature a loop, which takes every layout and read-only arrays, keeps compilation short.
_table, _column = (types.Array(types.float64, ndim, "A", readonly=True, aligned=False) for ndim in (2, 1))
_vector, _matrix, _stack = (types.Array(types.float64, ndim, "C") for ndim in (1, 2, 3))
_indices, _int, _float, _flag = types.Array(types.int64, 1, "C"), types.int64, types.float64, types.boolean
_piece = (_table, _table, _table, _column)
_SIGNATURES = {
    "gather": (*_piece, _vector, _indices, _flag, _matrix),
    "residuals": (
        *_piece,
        *_read(_indices, _vector, _indices),
        _int,
        *_read(_stack, _indices),
        _int,
        _stack,
        _stack,
    ),
    "combine": (*_read(_vector, _indices, _matrix) * 2, _vector, _indices, _matrix),
    "add_sums": (*_read(_stack, _stack), _stack),
    "powers": (_table, _int, _matrix, _matrix),
    "measure": (_matrix, _matrix, _matrix),
    "correct": (
        *_read(_matrix),
        *[_matrix] * 3,
        _vector,
        _indices,
        _int,
        _float,
        _flag,
        *[_float] * 3,
        _matrix,
        _matrix,
    ),
}
_OVER_ROWS = ("gather", "residuals", "powers")


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    name = function.__name__
    # Giving up the GIL for a microsecond's work would cost a wait to get it back.
    compiler = njit(_SIGNATURES[name], nogil=name in _OVER_ROWS, error_model="numpy")
    kernel: Callable[..., Any] = compiler(function)
    return kernel
