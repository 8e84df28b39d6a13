"""Numbers, sums, products, quotients and powers."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache

from derivations.errors import ShapeError
from derivations.reading.latex import usage as u
from derivations.reading.latex.drafts import Axis, Draft, Drafting
from derivations.reading.latex.meaning.moments import moment
from derivations.reading.latex.meaning.reader import Reader
from derivations.reading.latex.scopes import Scope
from derivations.reading.latex.syntax import Name, Node, Unreadable, product
from derivations.terms import nodes as e

LARGEST_POWER = 64
_EXACT_DECIMALS = "0.5", ".5", "0.25"


@lru_cache(maxsize=256)
def _decimal(digits: str) -> e.Expr:
    return e.Number(Fraction(digits))


def number(reader: Reader, node: Node, scope: Scope) -> Draft:
    if node.is_zero:
        return reader.drafting.filled(e.Zero, Axis(), Axis())
    if "." in node.text.rstrip("0").rstrip(".") and node.text not in _EXACT_DECIMALS:
        reader.notes.doubts.append("its decimals may be rounded")
    return Draft(_decimal, (node.text,))


def term(reader: Reader, node: Node, scope: Scope) -> Draft:
    value = reader.read(node.children[0], scope)
    return reader.drafting.make(e.Neg, value, like=value) if node.text == "-" else value


def add(reader: Reader, node: Node, scope: Scope) -> Draft:
    """A scalar beside a vector, as β₀ in Xβ + β₀, may be added to each entry."""
    drafting, terms = reader.drafting, reader.parts(node, scope)
    array = next((x for x in terms if x.is_vector or (x.kind is e.Apply and not x.is_scalar)), None)
    if array:
        for position, written in enumerate(node.children):
            if terms[position].is_scalar and _is_broadcast(reader, written.children[0].core):
                ones = drafting.filled(e.Ones, array.rows, array.columns)
                terms[position] = drafting.times(terms[position], ones)
    return drafting.add(terms)


def _is_broadcast(reader: Reader, scalar: Node) -> bool:
    if scalar.kind not in ("name", "number"):
        return False
    is_intercept = scalar.name.marks == ("0",) or scalar.name.accent == "bar" or scalar.kind == "number"
    question = "a scalar is added to each entry", is_intercept
    is_broadcast = reader.choose(question, [is_intercept, not is_intercept])
    if is_broadcast and not is_intercept:
        reader.notes.doubts.append(f"{scalar.name} is added to each entry of a vector")
    return is_broadcast


def multiply(reader: Reader, node: Node, scope: Scope) -> Draft:
    """A written dot binds less tightly than standing side by side: y · Xθ is yᵀ(Xθ)."""
    drafting = reader.drafting
    runs: list[list[Draft]] = [[]]  # the factors between one dot and the next
    factors = [factor for child in node.children for factor in _side_by_side(reader, child)]
    for position, factor in enumerate(factors):
        if factor.kind == "dot":
            runs.append([])
            continue
        if rest := factors[position + 1 :]:
            _refuse_false_product(reader, factor, rest[0])
            if u.is_mean_of(factor, rest[0]):
                runs[-1].append(
                    moment(reader, replace(factor, kind="call", children=(product(*rest),)), scope)
                )
                break
        runs[-1].append(reader.factor(factor, scope))
    left, *others = (drafting.times(*run) for run in runs if run)
    for right in others:
        is_inner = all(part.is_vector and part.columns.is_one for part in (left, right))
        left = drafting.times(drafting.transpose(left) if is_inner else left, right)
    return left


def _side_by_side(reader: Reader, node: Node) -> Sequence[Node]:
    """Where a(b) is no call, its factors join those round it: in xᵀa(b), xᵀa comes first."""
    is_product = node.kind == "apply" and reader.names.call_or_product(node) is node.children[1]
    return node.children[1].children if is_product else (node,)


def _refuse_false_product(reader: Reader, first: Node, second: Node) -> None:
    """f⁻¹(x) and dx only look like products."""
    if first.kind == "power" and second.kind == "brackets":
        base = first.children[0].name
        if u.is_function_name(base) and not base.is_capital:
            raise Unreadable("a power or the inverse of a function is not read", first.at)
    if second.kind == "name" and first.name == Name("d") and not reader.symbols.is_count(first.name):
        raise Unreadable("a differential is not read", first.at)


def entrywise(reader: Reader, node: Node, scope: Scope) -> Draft:
    left, right = reader.parts(node, scope)
    drafting = reader.drafting
    if node.text == "^":
        return drafting.make(e.ElementPow, left, drafting.scalar(right, "an exponent"), like=left)
    if node.text == r"\otimes":
        rows = drafting.joined("*", [left.rows, right.rows])
        return Draft(e.Kron, (left, right), rows, drafting.joined("*", [left.columns, right.columns]))
    if left.is_scalar and not right.is_scalar:
        left = drafting.times(left, drafting.filled(e.Ones, right.rows, right.columns))
    drafting.alike(left, right, "cannot combine {} and {} entry by entry")
    if node.text == r"\odot":
        return drafting.make(e.Hadamard, (left, right), like=left)
    return drafting.make(e.ElementDiv, left, right, like=left)


def fraction(reader: Reader, node: Node, scope: Scope) -> Draft:
    above, below = reader.parts(node, scope)
    if below.is_vector and _is_logistic(node):
        return entrywise(reader, replace(node, text=r"\oslash"), scope)
    return reader.drafting.divide(above, below)


def _is_logistic(quotient: Node) -> bool:
    """Whether it looks like 1/(1 + exp(−Xθ)), which is meant entry by entry."""
    below = quotient.children[1]
    has_exp = any(part.text == "exp" for part in below.nodes) or any(x.letter == "e" for x in quotient.names)
    return has_exp and "add" in below.kinds and bool(below.kinds & {"function", "power"})


def power(reader: Reader, node: Node, scope: Scope) -> Draft:
    drafting, (written, raised) = reader.drafting, node.children
    if written.kind == "name" and written.name.plain == Name("e") and raised.kind != "number":
        exponent = reader.read(raised, scope)
        if not exponent.is_vector:
            drafting.scalar(exponent, "an exponent")
        return drafting.make(e.Apply, "exp", exponent, like=exponent)
    base = reader.read(written, scope)
    exponent = drafting.scalar(reader.factor(raised, scope), "an exponent")
    if any(part.kind == "number" and float(part.text) > LARGEST_POWER for part in raised.nodes):
        raise Unreadable(f"a power above {LARGEST_POWER} is not read", raised.at)
    if base.is_scalar:
        is_root = base.kind is e.Apply and base.parts[0] == "sqrt"
        if is_root and written.kind == "name" and raised.text in ("2", "4"):
            square: Draft = base.parts[1]  # σ², where that is what was defined
            return square if raised.text == "2" else drafting.make(e.Pow, square, drafting.number(2))
        return drafting.make(e.Pow, base, exponent)
    amount = None if raised.names else e.constant(drafting.build(exponent))
    is_residual = written.kind == "brackets" and any(name.is_capital for name in written.names)
    if base.is_vector and amount == 2 and is_residual:  # (y − Xθ)² is ‖y − Xθ‖²
        reader.notes.doubts.append("it takes the square of a vector")
        return drafting.make(e.Pow, drafting.make(e.Norm, 2, base), exponent)
    return _matrix_power(drafting, drafting.square(base, "a power"), amount)


def _matrix_power(drafting: Drafting, base: Draft, amount: Fraction | None) -> Draft:
    if amount is None or amount.denominator > 2:
        raise ShapeError("a matrix can only be raised to a whole number or a half")
    if amount.denominator == 2:
        base, amount = drafting.make(e.Sqrtm, base, like=base), amount * 2
    if abs(amount) == 1:
        return base if amount == 1 else drafting.inverse(base)
    return drafting.make(e.Pow, base, drafting.number(int(amount)), like=base)
