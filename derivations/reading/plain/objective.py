"""From the plain syntax to an expression, with each mistake shown at its spot."""

from collections.abc import Mapping
from fractions import Fraction

from derivations.errors import DerivationError, ShapeError, TooLarge
from derivations.reading.plain.shapes import ENTRYWISE, OF_A_SQUARE, TO_A_SCALAR, dimension, infer_shapes
from derivations.reading.plain.syntax import Syntax, parse, pointing
from derivations.terms import nodes as e

LARGEST_EXPONENT = 64
_LONGEST_NUMBER = 40
_FUNCTIONS = (*OF_A_SQUARE, *TO_A_SCALAR, "diag", "ones", *ENTRYWISE)
_INSTEAD = {
    "norm": "write norm2, norm1 or normF",
    "trace": "write tr",
    "ln": "write log",
    "eye": "write I, whose size is inferred",
    "mean": "write sum(...)/n",
    "transpose": "write ' after the matrix",
    "cosh": "write (exp(x) + exp(-x))/2",
    "max": "write max(0, x) as (x + abs(x))/2",
}


def read_plain(
    text: str, wrt: str, shapes: Mapping[str, e.Shape], traits: Mapping[str, frozenset[e.Trait]]
) -> e.Expr:
    root = parse(text)
    for node in root.walk():
        if node.kind == "call" and (name := node.marks[0]) not in _FUNCTIONS:
            hint = _INSTEAD.get(name, f"a product needs a *, and the functions are {', '.join(_FUNCTIONS)}")
            raise DerivationError(pointing(text, node.start, node.end, f"unknown function {name}; {hint}"))
    square = {name for name, own in traits.items() if own & {"symmetric", "spd"}}
    inferred = infer_shapes(root, shapes, square, wrt)
    objective = _Builder(text, inferred, traits, spread=True).build(root)
    if not objective.is_scalar:
        _Builder(text, inferred, traits, spread=False).build(
            root
        )  # blames a scalar that was added to a vector
        raise ShapeError(
            pointing(
                text,
                root.start,
                root.end,
                f"the objective must be a scalar, not {e.describe(objective.shape)}",
            )
        )
    return objective


class _Builder:
    def __init__(
        self,
        text: str,
        shapes: Mapping[str | Syntax, e.Shape],
        traits: Mapping[str, frozenset[e.Trait]],
        spread: bool,
    ) -> None:
        self.text, self.shapes, self.traits, self.spread = text, shapes, traits, spread

    def build(self, node: Syntax) -> e.Expr:
        is_ones = node.kind == "call" and node.marks[0] == "ones"
        operands = [] if is_ones else [self.build(operand) for operand in node.operands]
        start, end = node.start, node.end
        try:
            if node.kind not in ("sum", "product", "power"):
                return self._single(node, operands)
            result = operands[0]
            for at, sign in enumerate(node.marks):
                start, end = node.operands[at].end, node.operands[at + 1].end
                start = end - len(self.text[start:end].lstrip())
                result = self._combined(result, sign, operands[at + 1], bracketed=at == 0)
            return result
        except DerivationError as error:
            prefix = "shape clash: " if isinstance(error, ShapeError) else ""
            raise type(error)(pointing(self.text, start, end, prefix + str(error))) from None

    def _single(self, node: Syntax, operands: list[e.Expr]) -> e.Expr:
        name = node.marks[0]
        match node.kind:
            case "number":
                if len(name) > _LONGEST_NUMBER or len(name.lower().partition("e")[2].lstrip("+-")) > 2:
                    raise TooLarge(f"a number may have {_LONGEST_NUMBER} digits, and a power of ten up to 99")
                return e.Number(Fraction(name))
            case "sign":
                return operands[0] if name == "+" else -operands[0]
            case "transpose":
                return operands[0] if operands[0].is_scalar else operands[0].T
            case "call":
                return self._call(node, operands)
        if name in _FUNCTIONS:
            raise DerivationError(f"{name} is a function: write {name}(...)")
        if name in self.shapes:
            return e.Symbol(name, self.shapes[name], self.traits.get(name, frozenset()))
        return e.Identity(self.shapes[node][0]) if name == "I" else e.Pi() if name == "pi" else e.Size(name)

    def _call(self, node: Syntax, operands: list[e.Expr]) -> e.Expr:
        name = node.marks[0]
        if name == "ones":
            rows, columns, *more = *map(dimension, node.operands), 1
            if rows is None or columns is None or len(more) > 1:
                raise DerivationError("ones takes one or two sizes, as in ones(n) or ones(n, k)")
            return e.Ones((rows, columns))
        if len(operands) != 1:
            raise DerivationError(f"{name} takes one argument")
        arg = operands[0]
        if name == "norm2" and 1 not in arg.shape:
            raise ShapeError(f"norm2 takes a vector, not {e.describe(arg.shape)}; for a matrix write normF")
        if name.startswith("norm"):
            return e.Norm(1 if name == "norm1" else 2, arg)
        if name == "logdet":
            return e.Apply("log", e.Det(arg))
        nodes = {"inv": e.Inverse, "tr": e.Trace, "det": e.Det, "sum": e.Total, "diag": e.Diag}
        return nodes[name](arg) if name in nodes else e.Apply(name, arg)

    def _combined(self, left: e.Expr, sign: str, right: e.Expr, bracketed: bool) -> e.Expr:
        if sign in ("^", ".^"):
            if abs(e.constant(right) or Fraction(0)) > LARGEST_EXPONENT:
                raise TooLarge(f"an exponent may be at most {LARGEST_EXPONENT}")
            if sign == "^" and 1 in left.shape and not left.is_scalar:
                raise ShapeError(
                    f"{e.describe(left.shape)} has no power; write .^ for each entry's, or ' for a transpose"
                )
            return e.Pow(left, right) if sign == "^" or left.is_scalar else e.ElementPow(left, right)
        if isinstance(left, e.Neg) and sign in ("*", "/"):
            return -self._combined(left.arg, sign, right, bracketed)
        if sign == "/" or (sign == "./" and right.is_scalar):
            if not right.is_scalar:
                raise ShapeError(f"cannot divide by {e.describe(right.shape)}; write inv(...) or ./")
            return left / right
        if sign == "*" or (sign == ".*" and e.SCALAR in (left.shape, right.shape)):
            return e.Mul((left, right)) if bracketed and left.is_scalar else left * right
        if sign == ".*":
            return e.Hadamard((*(left.factors if isinstance(left, e.Hadamard) else (left,)), right))
        left, right = self._spread(left, right.shape, sign), self._spread(right, left.shape, sign)
        return e.ElementDiv(left, right) if sign == "./" else left + right if sign == "+" else left - right

    def _spread(self, expr: e.Expr, shape: e.Shape, sign: str) -> e.Expr:
        """A scalar meets every entry of a vector.

        Of a matrix only a number does: XᵀX + λ is a slip for XᵀX + λI.
        """
        allowed = sign == "./" or (self.spread and (1 in shape or e.constant(expr) is not None))
        if not expr.is_scalar or shape == e.SCALAR or not allowed:
            return expr
        return e.Ones(shape) if expr == e.number(1) else expr * e.Ones(shape)
