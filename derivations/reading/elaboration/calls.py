"""The functions that can be called, and the node that each makes."""

from collections.abc import Callable

from derivations.errors import DerivationError, ShapeError
from derivations.reading.elaboration.tree import Syntax
from derivations.terms import nodes as e
from derivations.terms import sizes
from derivations.terms.functions import DEFINED, FUNCTIONS


def _euclidean(arg: e.Expr) -> e.Expr:
    if 1 not in arg.shape:
        raise ShapeError(
            f"norm2 takes a vector, not {e.describe(arg.shape)}; for a matrix write normF, or _F"
        )
    return e.Norm(2, arg)


def _bars(arg: e.Expr) -> e.Expr:
    return e.Apply("abs", arg) if 1 in arg.shape else e.Det(arg)


def _root(arg: e.Expr) -> e.Expr:
    return e.Apply("sqrt", arg) if arg.is_scalar else e.Sqrtm(arg)


def _radical(arg: e.Expr) -> e.Expr:
    if 1 not in arg.shape:
        raise DerivationError(r"write the root of a matrix as ^{1/2}, or that of each entry as ^{\circ 1/2}")
    return e.Apply("sqrt", arg)


def _exponential(arg: e.Expr) -> e.Expr:
    if 1 != arg.shape[0] == arg.shape[1]:
        raise DerivationError(r"the matrix exponential is not read; for that of each entry, write \exp(A)")
    return e.Apply("exp", arg)


def _taxicab(arg: e.Expr) -> e.Expr:
    if 1 not in arg.shape:
        raise DerivationError(r"this may be an operator norm: write \|\operatorname{vec}(A)\|_1 for the sum")
    return e.Norm(1, arg)


def _inner(a: e.Expr, b: e.Expr) -> e.Expr:
    return e.Mul((a.T, b)) if a.shape[1] == b.shape[1] == 1 else e.Trace(e.Mul((a.T, b)))


_OF_MATRICES: dict[str, tuple[tuple[int, ...], Callable[..., e.Expr]]] = {
    "inv": ((1,), e.Inverse),
    "tr": ((1,), e.Trace),
    "det": ((1,), e.Det),
    "logdet": ((1,), lambda arg: e.Apply("log", e.Det(arg))),
    "norm1": ((1,), lambda arg: e.Norm(1, arg)),
    "norm2": ((1,), _euclidean),
    "normF": ((1,), lambda arg: e.Norm(2, arg)),
    "sum": ((1,), e.Total),
    "diag": ((1,), e.Diag),
    "kron": ((2,), e.Kron),
    "vec": ((1,), e.Vec),
    "pinv": ((1,), e.Pinv),
    "sqrtm": ((1,), e.Sqrtm),
    "E": ((1,), e.Expectation),
    "Cov": ((1, 2), lambda *sides: e.Covariance(sides[0], sides[-1])),
    "Var": ((1,), lambda arg: e.Covariance(arg, arg)),
    # LaTeX's signs, whose meaning depends on the shape.
    r"\bars": ((1,), _bars),
    r"\root": ((1,), _root),
    r"\sqrt": ((1,), _radical),
    r"\exp": ((1,), _exponential),
    r"\norm1": ((1,), _taxicab),
    r"\inner": ((2,), _inner),
}
MOMENTS = "E", "Cov", "Var"
DEFINITENESS = {"psd": "⪰", "spd": "≻"}
_INSTEAD = {
    "norm": "write norm2, norm1 or normF",
    "trace": "write tr",
    "eye": "write I, whose size is inferred",
    "zeros": "write 0, whose shape is inferred",
    "mean": "write sum(...)/n",
    "transpose": "write ' after the matrix",
    "cosh": "write (exp(x) + exp(-x))/2",
    "cov": "write Cov",
    "var": "write Var",
    "N": "write a Gaussian as e ~ N(mu, S)",
    **{name: f"{name}(...) is a whole statement, and no part of a formula" for name in DEFINITENESS},
}


def entrywise(name: str) -> str | None:
    """The table's name for a function of one number."""
    return next((own for own, entry in FUNCTIONS.items() if name in (own, *entry.also_spelt)), None)


def function_names() -> list[str]:
    return [*filter(str.isalnum, _OF_MATRICES), "ones", *FUNCTIONS, *DEFINED]


def dimension(syntax: Syntax) -> e.Dim | None:
    """An argument of ones(...) as a size."""
    if syntax.kind == "number" and syntax.marks[0].isdecimal() and len(syntax.marks[0]) < 19:
        return None if syntax.is_zero else sizes.from_number(int(syntax.marks[0]))
    if syntax.kind in ("sum", "product") and set(syntax.marks) <= {"+", "*"} and len(syntax.operands) < 9:
        total, *others = map(dimension, syntax.operands)
        for other in others:
            if total is None or other is None:
                return None
            total = sizes.plus(total, other) if syntax.kind == "sum" else sizes.times(total, other)
            if len(sizes.names_in(total)) > 32:
                return None
        return total
    return syntax.name


def as_size(text: str) -> e.Dim:
    if "+" in text:
        return sizes.plus(*map(as_size, text.split("+")))
    return sizes.from_number(int(text)) if text.isdecimal() else text


def shape_of_ones(call: Syntax) -> e.Shape:
    rows, columns, *more = *map(dimension, call.operands), 1
    if rows is None or columns is None or len(more) > 1:
        raise DerivationError(call.pointing("ones takes one or two sizes, as in ones(n) or ones(n, k)"))
    return rows, columns


def check_call(call: Syntax) -> None:
    name = call.marks[0]
    if name == "ones":
        shape_of_ones(call)
        return
    if name not in _OF_MATRICES and name not in DEFINED and not entrywise(name):
        hint = _INSTEAD.get(name, f"a product needs a *, and the functions are {', '.join(function_names())}")
        raise DerivationError(call.pointing(f"unknown function {name}; {hint}"))
    counts = _OF_MATRICES[name][0] if name in _OF_MATRICES else (DEFINED[name][0] if name in DEFINED else 1,)
    if len(call.operands) not in counts:
        spelt = " or ".join(("one", "two", "three")[count - 1] for count in counts)
        noun = "argument" if counts == (1,) else "arguments"
        raise DerivationError(call.pointing(f"{name} takes {spelt} {noun}"))


def applied(name: str, operands: list[e.Expr]) -> e.Expr:
    if own := entrywise(name):
        return e.Apply(own, *operands)
    return (DEFINED[name] if name in DEFINED else _OF_MATRICES[name])[1](*operands)
