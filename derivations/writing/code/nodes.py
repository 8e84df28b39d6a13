"""Expressions that only code has."""

from derivations.terms import nodes as e
from derivations.writing.code.values import Array


@e.node
class Sized(e.Expr):
    size: e.Shape

    def _checked_shape(self) -> e.Shape:
        return self.size


@e.node
class Spread(Sized):
    """A scalar, row or column, repeated to fill a shape."""

    arg: e.Expr


@e.node
class Peak(Sized):
    """The largest of the arguments, entry by entry, and then along each axis on which the shape is 1."""

    args: tuple[e.Expr, ...]


@e.node
class LogAddExp(Sized):
    first: e.Expr
    second: e.Expr


@e.node
class Unvec(Sized):
    column: e.Expr


@e.node
class Call(Sized):
    """Code such as "f({0}, {1})", of whole arrays."""

    form: str
    args: tuple[e.Expr, ...]
    hint: str = "term"


@e.node
class Ready(Sized):
    """What has been turned into code already."""

    array: Array
