"""Expressions as people write them, in LaTeX and in plain text at once."""

import re
from enum import IntEnum
from functools import cache

from derivations.algebra.equations import Eigenvectors
from derivations.names import latex_name, parse_name, text_name
from derivations.notation import TRANSPOSE_MARKS, Notation
from derivations.steps import Declaration, Prose
from derivations.terms import nodes as e
from derivations.terms import sizes
from derivations.terms.functions import DEFINED, FUNCTIONS
from derivations.terms.propositions import Gaussian, Independent, Proposition, Statement
from derivations.writing.text import boxes as b
from derivations.writing.text.boxes import Box, Piece, bracketed, operator, subscript, superscript, word

_RELATIONS = {"←": r"\leftarrow", "≥": r"\ge", "≤": r"\le", "≠": r"\ne", "≻": r"\succ", "⪰": r"\succeq"}
_SQUARED = "_squared"  # ends the name of a variable such as σ²
_TEX_OPERATORS = {"det", "max", "min"}
_OPERATORS = {e.Trace: "tr", e.Det: "det", e.Total: "sum", e.Diag: "diag", e.Vec: "vec"}
_WIDEST_MATRIX = 24  # ems: in a wider one, each block takes several lines
_WIDEST_UNBREAKABLE = 19  # ems: a wider fraction or root is written as a power, which can break


class Binding(IntEnum):
    """How tightly a written form holds together."""

    SUM = 0
    ENTRYWISE = 1
    OPEN = 2  # Σ or ∇, which takes in whatever follows it
    PRODUCT = 3
    MARKED = 4  # ends in a superscript, or is a function's value
    ATOM = 5


Written = tuple[Box, Binding]


def relation(sign: str) -> Box:
    return operator(_RELATIONS.get(sign, sign), sign)


def _joined(parts: list[Box], between: Box) -> Box:
    return sum((between + part for part in parts[1:]), parts[0])


def _letter(name: str, bold: bool = False) -> Box:
    return word(
        latex_name(name, bold) + " ", text_name(name), b.width(word(text_name(name))) * (1.15 if bold else 1)
    )


def _size(dim: e.Dim) -> Written:
    if not isinstance(dim, sizes.Compound):
        return _letter(str(dim)), Binding.ATOM
    terms = [
        sum(map(_letter, names), word(str(count)) if count != 1 or not names else ())
        for names, count in dim.terms.items()
    ]
    return _joined(terms, operator("+", "+")), Binding.SUM if len(terms) > 1 else Binding.PRODUCT


def _tight(box: Box) -> Box:
    """Drop the space that ends a letter, so that a subscript or superscript can follow."""
    return (*box[:-1], box[-1]._replace(latex=box[-1].latex.rstrip()))


def _between(before: Piece, after: Piece) -> Piece:
    """What separates two factors: a dot where digits would run together; in text, a space beside a word."""
    digit_before = before.latex[-1:].isdecimal() and before.latex[0] != "_"
    if after.latex[0].isdecimal() or (digit_before and after.latex.startswith((r"\frac", r"\mathbf{1}"))):
        return b.DOT._replace(cost=1)
    spaced = (
        any(re.match("[A-Za-z0-9]{2}|[ΣΠ]. |[∇∂_]", piece.text) for piece in (before, after))
        or after.text == "1"
        or after.latex == r"\mathbb{E}"
    )
    return Piece(" ", " " if spaced else "", 0, cost=1, joins=True)


def _is_ones(expr: e.Expr) -> bool:
    match expr:
        case e.Ones() | e.Mul((e.Ones((_, 1)), e.Transpose(e.Ones((_, 1))))):
            return True
    return False


def _folded(cell: Box, room: float) -> Box:
    """A block on several lines, broken only between its terms."""
    lines = b.broken(tuple(piece._replace(cost=None) if piece.cost else piece for piece in cell), room)
    if len(lines) == 1:
        return cell
    stacked = r" \\ {}".join(map(b.latex, lines))
    return word(rf"\begin{{matrix}} {stacked} \end{{matrix}}", b.text(cell), max(map(b.width, lines)))


class Typesetter:
    def __init__(self, notation: Notation) -> None:
        self.notation = notation
        self._written = cache(self._write)

    def sides(self, claim: Proposition) -> tuple[Box, Box]:
        """What stands before the relation, and the rest."""
        if isinstance(claim, Statement):
            return self.box(claim.left), relation(claim.relation) + self.box(claim.right)
        first, *others = map(self.box, claim.expressions)
        if isinstance(claim, Independent):
            return first, sum((operator(r"\perp", "⊥") + other for other in others), ())
        law = word(r"\mathcal{N}", "N") + bracketed(_joined(others, word(", ")))
        return first, operator(r"\sim", "~") + law

    def box(self, item: e.Expr | Proposition | Declaration) -> Box:
        if isinstance(item, Statement | Gaussian | Independent):
            return sum(self.sides(item), ())
        if isinstance(item, e.Expr):
            return self._written(item)[0]
        rows, columns = item.symbol.shape
        axes = map(_size, (rows,) if columns == 1 else (rows, columns))
        dims = [bracketed(box) if own == Binding.SUM and columns != 1 else box for box, own in axes]
        size = () if item.symbol.is_scalar else superscript(_joined(dims, word(r" \times ", "×")))
        return self.box(item.symbol) + operator(r"\in", "∈") + word(r"\mathbb{R}", "ℝ") + size

    def text(self, item: Prose | e.Expr | Proposition) -> str:
        parts = item.parts if isinstance(item, Prose) else (item,)
        return "".join(part if isinstance(part, str) else b.text(self.box(part)) for part in parts)

    def _held(self, expr: e.Expr, at_least: Binding) -> Box:
        """In brackets, unless it binds at least so tightly."""
        box, binding = self._written(expr)
        return _tight(box) if binding >= at_least else bracketed(box)

    def _call(self, name: str, *arguments: e.Expr) -> Box:
        is_command = FUNCTIONS[name].has_tex_command if name in FUNCTIONS else name in _TEX_OPERATORS
        spelling = f"\\{name}" if is_command else rf"\operatorname{{{name}}}"
        inside = _joined(list(map(self.box, arguments)), word(", "))
        return word(spelling, name, 0.55 * len(name) + 0.35) + bracketed(inside)

    def _mean(self, arg: e.Expr) -> Written:
        return word(r"\mathbb{E}", "E") + bracketed(self.box(arg), "[", "]"), Binding.ATOM

    def _bold(self, expr: e.Expr) -> bool:
        return self.notation.bold and not expr.is_scalar

    def _transposed(self, box: Box) -> Written:
        mark = self.notation.transpose
        return _tight(box) + word(TRANSPOSE_MARKS[mark], "'" if mark == "prime" else "ᵀ", 0.7), Binding.MARKED

    def _write(self, expr: e.Expr) -> Written:
        match expr:
            case e.Number(value):
                return self._number(expr) if value >= 0 else self._written(e.Neg(e.Number(-value)))
            case e.Pi():
                return _letter("pi"), Binding.ATOM
            case e.Size(dim):
                return _size(dim)
            case e.Symbol(name) | e.Named(name) if _SQUARED in name:
                return _tight(_letter(name.replace(_SQUARED, ""))) + superscript(word("2")), Binding.MARKED
            case Eigenvectors(A, B, _, largest):
                return self._call("top" if largest else "bottom", A, B), Binding.MARKED
            case e.Symbol(name):
                return _letter(name, self._bold(expr)), Binding.ATOM
            case e.Identity() | e.Ones() if expr.is_scalar:
                return word("1"), Binding.ATOM
            case e.Identity():
                return _letter("I", self._bold(expr)), Binding.ATOM
            case e.Zero():
                return word(r"\mathbf{0}" if self._bold(expr) else "0", "0"), Binding.ATOM
            case e.Ones((rows, 1)):
                return word(r"\mathbf{1}", "1", 0.6) + subscript(_size(rows)[0]), Binding.ATOM
            case e.Ones((rows, columns)):
                row = e.Ones((columns, 1)).T
                return self._written(row if rows == 1 else e.Ones((rows, 1)) * row)
            case e.Named():
                return self._named(expr)
            case e.Add(terms):
                return self._sum(terms)
            case e.Neg(arg):
                return word("-", "−", 0.8) + self._term(arg), Binding.SUM
            case e.Mul(factors):
                return self._product(factors)
            case e.Div(above, below):
                return self._fraction(above, below)
            case e.Hadamard(factors):
                parts = [self._held(factor, Binding.MARKED) for factor in factors]
                return _joined(parts, operator(r"\odot", "⊙", 1)), Binding.ENTRYWISE
            case e.ElementDiv(above, below):
                parts = [self._held(part, Binding.MARKED) for part in (above, below)]
                return _joined(parts, operator(r"\oslash", "⊘", 1)), Binding.ENTRYWISE
            case e.Pow(base, exponent) | e.ElementPow(base, exponent):
                return self._power(base, exponent, isinstance(expr, e.ElementPow) and not base.is_scalar)
            case e.Kron(left, right):
                parts = [self._held(part, Binding.MARKED) for part in (left, right)]
                return _joined(parts, operator(r"\otimes", "⊗", 1)), Binding.ENTRYWISE
            case e.Pinv(arg):
                return self._held(arg, Binding.ATOM) + word("^{+}", "⁺", 0.7), Binding.MARKED
            case e.Sqrtm(arg) | e.Inverse(e.Sqrtm(arg)):
                return self._power(arg, e.number(1 if isinstance(expr, e.Sqrtm) else -1) / 2)
            case e.Expectation(arg):
                return self._mean(arg)
            case e.Covariance(left, right):
                name = "Var" if left == right and left.is_scalar else "Cov"
                return self._call(name, *dict.fromkeys((left, right))), Binding.MARKED
            case e.Inverse(arg):
                return self._power(arg, e.number(-1))
            case e.Transpose(e.Entry(e.Symbol("X"), e.Index(name), None)):
                return _tight(_letter("x", self.notation.bold)) + subscript(_letter(name)), Binding.ATOM
            case e.Transpose(arg):
                return self._transposed(self._held(arg, Binding.ATOM))
            case e.Apply("sqrt", arg):
                return self._root(arg)
            case e.Apply("abs", arg):
                return bracketed(self.box(arg), r"\lvert ", r" \rvert", ("|", "|")), Binding.ATOM
            case e.Apply("log", e.Det(arg)):
                return word(r"\log", "log ", 1.6) + self._call("det", arg), Binding.MARKED
            case e.Apply("log", e.Named(name, _, (_, *_)) as value) if name:
                return word(r"\log ", "log ", 1.6) + self.box(value), Binding.OPEN
            case e.Apply(function, arg):
                return self._call(function, arg), Binding.MARKED
            case e.Trace(arg) | e.Det(arg) | e.Total(arg) | e.Diag(arg) | e.Vec(arg):
                return self._call(_OPERATORS[type(expr)], arg), Binding.MARKED
            case e.Norm(order, arg):
                return self._norm(order, arg), Binding.ATOM
            case e.Entry():
                return self._entry(expr)
            case e.Sum(index, body):
                return self._large_operator(r"\sum", "Σ", index, body)
            case e.Product(index, body):
                return self._large_operator(r"\prod", "Π", index, body)
            case e.Stack(index, body):
                limits = word(self._limits(index), b.text(subscript(_letter(index.name))), 1.8)
                return bracketed(self.box(body), "[", "]") + limits, Binding.MARKED
            case e.Matrix(width, entries) | e.Block(width, entries):
                grid = [entries[at : at + width] for at in range(0, len(entries), width)]
                return self._matrix(grid), Binding.ATOM
            case e.Derivative():
                return self._derivative(expr)
            case e.At(body, symbol, value):
                where = subscript(self.box(Statement(symbol, "=", value)))
                return bracketed(self.box(body), "[", "]") + where, Binding.MARKED
        raise TypeError(f"cannot write {type(expr).__name__}")

    def _root(self, arg: e.Expr) -> Written:
        inside = self.box(arg)
        looks_like_sqrtm = arg.shape[0] == arg.shape[1] and not arg.is_scalar
        if b.width(inside) > _WIDEST_UNBREAKABLE or looks_like_sqrtm:
            return self._power(arg, e.number(1) / 2, not arg.is_scalar)
        spelling, shown = rf"\sqrt{{{b.latex(inside)}}}", "√" + b.text(self._held(arg, Binding.ATOM))
        return word(spelling, shown, b.width(inside) + 1.1, b.height(inside)), Binding.MARKED

    def _norm(self, order: int, arg: e.Expr) -> Box:
        kind = word(str(order) if order == 1 or 1 in arg.shape else "F")
        lowered = word(f"_{b.latex(kind)}", "" if b.text(kind) == "2" else b.text(subscript(kind)), 0.6)
        return bracketed(self.box(arg), r"\lVert ", r" \rVert", ("‖", "‖")) + lowered

    def _large_operator(self, command: str, sign: str, index: e.Index, body: e.Expr) -> Written:
        shown = sign + b.text(subscript(_letter(index.name)))
        large = word(f"{command}{self._limits(index)} ", f"{shown} ", width=2, height=3)
        return large + self._held(body, Binding.OPEN), Binding.OPEN

    @staticmethod
    def _limits(index: e.Index) -> str:
        """From 1 to n, but from 0 to n over n + 1 positions."""
        terms = sizes.terms_of(index.dim)
        first = int(len(terms) == 1 or terms.get(()) != 1)
        last = index.dim if first else sizes.from_terms({names: k for names, k in terms.items() if names})
        return f"_{{{latex_name(index.name)}={first}}}^{{{b.latex(_size(last)[0])}}}"

    def _number(self, number: e.Number) -> Written:
        """As a decimal if it was typed as one, and has an exact one."""
        above, below = number.value.as_integer_ratio()
        places = next((k for k in range(13) if 10**k % below == 0), None)
        if places is None:
            return self._fraction(e.number(above), e.number(below))
        whole, part = divmod(above * 10**places // below, 10**places)
        return word(f"{whole}.{part:0{places}}" if places else str(whole)), Binding.ATOM

    def _named(self, expr: e.Named) -> Written:
        arguments = [self.box(argument) for argument in expr.arguments]
        match expr.name:
            case "":
                return self._written(expr.arguments[0])
            case name if arguments and name in DEFINED:
                return self._call(name, *expr.arguments), Binding.MARKED
            case "expectation":
                return self._mean(expr.arguments[0])
        box = _letter(expr.name, self._bold(expr))
        box = _tight(box) + subscript(_letter(expr.index.name)) if expr.index else box
        if len(arguments) == 3 and isinstance(expr.arguments[0], e.Entry):  # a conditional density
            arguments = [
                arguments[0] + operator(r"\mid", "|", None) + arguments[1] + word("; ") + arguments[2]
            ]
        return _tight(box) + bracketed(_joined(arguments, word(", "))) if arguments else box, Binding.ATOM

    def _term(self, expr: e.Expr) -> Box:
        return self._held(expr, Binding.ENTRYWISE)

    def _sum(self, terms: tuple[e.Expr, ...]) -> Written:
        if any(isinstance(x.arg if isinstance(x, e.Neg) else x, e.Apply) for x in terms):
            terms = tuple(e.number(1) if _is_ones(x) else x for x in terms)  # as in 1 + exp(u)
        box = self.box(terms[0])
        for term in terms[1:]:
            negated = isinstance(term, e.Neg)
            sign = operator("-", "−") if negated else operator("+", "+")
            box += sign + self._term(term.arg if isinstance(term, e.Neg) else term)
        return box, Binding.SUM if len(terms) > 1 else self._written(terms[0])[1]

    def _product(self, factors: tuple[e.Expr, ...]) -> Written:
        box: Box = ()
        binding = Binding.PRODUCT
        for at, factor in enumerate(factors):
            part, own = self._written(factor)
            # A 1×1 product among other matrices needs its brackets, or the shapes would not chain.
            crowded = any(
                not other.is_scalar or isinstance(other, e.Mul) for other in factors[:at] + factors[at + 1 :]
            )
            inner = isinstance(factor, e.Mul) and any(not part.is_scalar for part in factor.factors)
            if own == Binding.OPEN and at == len(factors) - 1:
                binding = Binding.OPEN
            elif own < Binding.PRODUCT or (inner and crowded and factor.is_scalar):
                part = bracketed(part)
            elif len(part) == 1 and part[0].latex.startswith(r"\frac"):
                part = (part[0]._replace(text=f"({part[0].text})"),)
            box += (_between(box[-1], part[0]),) if box else ()
            box += part
        return (box, binding) if len(factors) > 1 else self._written(factors[0])

    def _fraction(self, above: e.Expr, below: e.Expr) -> Written:
        top, bottom = self.box(above), self.box(below)
        if b.width(bottom) > _WIDEST_UNBREAKABLE:
            return self._product((e.Inverse(below),) if above == e.number(1) else (e.Inverse(below), above))
        if b.width(top) > _WIDEST_UNBREAKABLE or not above.is_scalar:
            numbered = isinstance(above, e.Mul) and isinstance(above.factors[0], e.Number)
            first, *rest = above.factors if isinstance(above, e.Mul) and numbered else (e.number(1), above)
            return self._product((first / below, *rest))
        shown = f"{b.text(self._held(above, Binding.PRODUCT))}/{b.text(self._held(below, Binding.MARKED))}"
        spelling = rf"\frac{{{b.latex(top)}}}{{{b.latex(bottom)}}}"
        return word(spelling, shown, max(b.width(top), b.width(bottom)) + 0.5, 2), Binding.PRODUCT

    def _power(self, base: e.Expr, exponent: e.Expr, entrywise: bool = False) -> Written:
        value = e.constant(exponent)
        if isinstance(base, e.Symbol | e.Named) and _SQUARED in base.name and value:  # (σ²)² is σ⁴
            return self._power(e.Symbol(base.name.replace(_SQUARED, "")), e.number(2 * value))
        high = self.box(exponent) if value is None else word(str(value), str(value).replace("-", "−"))
        mark = superscript(high)
        if entrywise:
            mark = word(
                rf"^{{\circ {b.latex(high if value is not None else self._held(exponent, Binding.ATOM))}}}",
                "°" + b.text(mark),
                b.width(mark) + 0.5,
            )
        return self._held(base, Binding.ATOM) + mark, Binding.MARKED

    def _entry(self, expr: e.Entry) -> Written:
        arg, bold = expr.arg, self._bold(expr)
        axes = [
            position for position, dim in zip((expr.row, expr.column), arg.shape, strict=True) if dim != 1
        ]
        names = [
            word(":") if p is None else _letter(p.name if isinstance(p, e.Index) else str(p + 1))
            for p in axes
        ]
        if not names:
            return self._written(arg)
        if isinstance(arg, e.Identity) and None in axes:
            unit = _tight(_letter("e", bold)) + subscript(names[1] if axes[0] is None else names[0])
            return (unit, Binding.ATOM) if axes[0] is None else self._transposed(unit)
        is_data = isinstance(arg, e.Symbol) and arg.name == "X"
        if is_data and isinstance(expr.row, e.Index) and expr.column is None:  # row i of X is xᵢᵀ
            return self._transposed(self.box(expr.T))
        if (
            isinstance(arg, e.Symbol | e.Named)
            and arg.name
            and len(self.box(arg)) == 1
            and not parse_name(arg.name).subscripts
        ):
            base = _tight(_letter("x" if arg.name == "X" and expr.is_scalar else arg.name, bold))
        else:
            base = _tight(_letter("delta")) if isinstance(arg, e.Identity) else bracketed(self.box(arg))
        return base + subscript(sum(map(_tight, names), ())), Binding.ATOM

    def _matrix(self, rows: list[tuple[e.Expr, ...]]) -> Box:
        cells = [[self.box(entry) for entry in row] for row in rows]
        shown = "; ".join(", ".join(map(b.text, row)) for row in cells)
        widths = [max(map(b.width, column)) for column in zip(*cells, strict=True)]
        between = r" \\ "
        if (share := _WIDEST_MATRIX / sum(widths)) < 1:
            cells = [[_folded(x, share * room) for x, room in zip(row, widths, strict=True)] for row in cells]
            between = r" \\[1ex] "
        spelling = between.join(" & ".join(map(b.latex, row)) for row in cells)
        width = sum(max(map(b.width, column)) + 1 for column in zip(*cells, strict=True)) + 1
        return word(rf"\begin{{bmatrix}} {spelling} \end{{bmatrix}}", f"[{shown}]", width, 3)

    def _derivative(self, expr: e.Derivative) -> Written:
        body, variable = expr.body, self.box(expr.variable)
        twice = isinstance(body, e.Derivative) and body.variable == expr.variable and body.body.is_scalar
        body = body.body if isinstance(body, e.Derivative) and twice else body
        square = superscript(word("2")) if twice else ()
        is_call = isinstance(body, e.Total | e.Trace)
        is_power_of_norm = isinstance(body, e.Pow) and isinstance(body.base, e.Norm)
        operand = self.box(body) if is_call or is_power_of_norm else self._held(body, Binding.ATOM)
        if body.is_scalar and not expr.variable.is_scalar:
            is_partial = isinstance(body, e.Named) and len(body.arguments) > 1
            shown = f"_{b.text(variable)} " if is_partial else ""
            below = word(f"_{{{b.latex(variable)}}}", shown, 0.8 * b.width(variable))
            gap = word(" ", " " if is_call and not is_partial else "", 0)
            return word(r"\nabla", "∇", 0.85) + below + square + gap + operand, Binding.OPEN
        by = (
            word(r"\partial ", "∂")
            + (self._held(expr.variable, Binding.ATOM) if twice else _tight(variable))
            + square
        )
        sign = word(r"\partial", "∂") + square
        if isinstance(body, e.Symbol) or (isinstance(body, e.Named) and not body.arguments):
            top = sign + word(" ", "", 0) + operand
            spelling = rf"\frac{{{b.latex(top)}}}{{{b.latex(by)}}}"
            width = max(b.width(top), b.width(by)) + 0.5
            return word(spelling, f"{b.text(top)}/{b.text(by)}", width, 2), Binding.PRODUCT
        spelling = rf"\frac{{{b.latex(sign)}}}{{{b.latex(by)}}} "
        return word(spelling, f"{b.text(sign)}/{b.text(by)} ", b.width(by) + 0.5, 2) + operand, Binding.OPEN
