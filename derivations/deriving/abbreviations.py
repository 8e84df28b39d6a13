"""A finished derivation as a textbook sets it: repeated parts named once, and repeated factors as powers.

The stages work on formulas that are written out. Each line that is shortened here is proved again from the
line that it replaces.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from derivations.algebra.deciding import Verdict
from derivations.algebra.proving.parts import restated
from derivations.algebra.words import tidy
from derivations.deriving.script import Script
from derivations.kernel import rules
from derivations.kernel.theorem import Rejected, Theorem
from derivations.steps import Prose, Setting, Step
from derivations.terms import nodes as e
from derivations.terms.affine import is_affine, varies
from derivations.terms.functions import DEFINED
from derivations.terms.propositions import Statement
from derivations.terms.traversal import children, contains, free_indices, rebuild, symbols, unfold

Item = Prose | Step
Change = Callable[[e.Expr], e.Expr]

_MOST_NAMES = 5
_SHORTEST_NAMED = 6  # in characters
_FUNCTION_VALUE, _WEIGHTS, _INVERTED, _RESIDUAL = range(4)  # what gets a name, in order of preference
_LETTERS = {"sigmoid": "p q", "softmax": "p q", "exp": "mu nu", "": "psi phi", "sqrt": "q u"}
_NAMED_FUNCTIONS = {*_LETTERS, "max", "min", "tanh"}


def abbreviate(script: Script, variables: Sequence[e.Symbol], is_solved: bool) -> None:
    """The objective's own section keeps the form in which it was typed."""
    undo = script.checkpoint()
    try:
        _name_rows(script)
        _spell_totals(script)
        _name_repeated_parts(script, variables, is_solved)
        _change_lines(script, _with_powers, first=1)
    except Rejected:
        undo()


# What is on the page


def _operands(expr: e.Expr) -> Sequence[e.Expr]:
    """The parts that are printed. Of a name, those are at most its arguments."""
    if isinstance(expr, e.Named):
        return expr.arguments if expr.name in DEFINED or _is_clip(expr) else ()
    return (expr.body,) if isinstance(expr, e.Derivative) else list(children(expr))


def _is_clip(expr: e.Named) -> bool:
    return not expr.name and isinstance(expr.arguments[0], e.Named) and expr.arguments[0].name == "max"


def _printed(*exprs: e.Expr) -> Iterator[e.Expr]:
    """Each part as often as it is printed, the outer ones first."""
    for expr in exprs:
        yield expr
        yield from _printed(*_operands(expr))


def _inside(expr: e.Expr, change: Change) -> e.Expr:
    if isinstance(expr, e.Named):
        return replace(expr, arguments=tuple(map(change, expr.arguments))) if _operands(expr) else expr
    return rebuild(expr, change)


def _sides(item: Item) -> Sequence[e.Expr]:
    if not isinstance(item, Step) or not isinstance(item.claim, Statement):
        return ()
    return (item.claim.right,) if item.continues else item.claim.expressions


def _formulas(item: Item) -> list[e.Expr]:
    """Those of a line, or of a sentence."""
    if isinstance(item, Step):
        return list(_sides(item))
    stated = [side for x in item.parts if isinstance(x, Statement) for side in x.expressions]
    return [*stated, *(x for x in item.parts if isinstance(x, e.Expr))]


def _change_lines(script: Script, change: Change, first: int) -> None:
    for _, items in script.sections[first:]:
        items[:] = [_changed(script, item, change) for item in items]


def _changed(script: Script, item: Item, change: Change) -> Item:
    if isinstance(item, Prose):
        parts = list(item.parts)
        for at, part in enumerate(parts):
            if isinstance(part, e.Expr):
                parts[at] = change(part)
            elif isinstance(part, Statement):
                parts[at] = part.changed(change)
        return replace(item, parts=tuple(parts))
    if not isinstance(item.claim, Statement) or (claim := item.claim.changed(change)) == item.claim:
        return item
    theorem = item.theorem and _restated(claim, item.theorem)
    return replace(item, claim=claim, text=script.typesetter.text(claim), theorem=theorem)


def _restated(claim: Statement, known: Theorem) -> Theorem:
    if claim.changed(unfold) == known.statement.changed(unfold):
        return rules.with_names(claim, known)
    return restated(claim, known)


def _replacing(names: dict[e.Expr, e.Expr]) -> Change:
    def change(expr: e.Expr) -> e.Expr:
        return names.get(expr) or _inside(_with_run_named(expr, names), change)

    return change


def _with_run_named(expr: e.Expr, names: dict[e.Expr, e.Expr]) -> e.Expr:
    """WKKᵀ as WA, where A names KKᵀ."""
    for run, named in names.items():
        if isinstance(expr, e.Mul) and isinstance(run, e.Mul):
            factors, length = expr.factors, len(run.factors)
            for at in range(len(factors)):
                if factors[at : at + length] == run.factors:
                    return _with_run_named(e.product([*factors[:at], named, *factors[at + length :]]), names)
    return expr


# Rows


def _name_rows(script: Script) -> None:
    """Row i of Y is yᵢ, as its author wrote it, and a sentence says so."""
    setting = script.sections[0][1]
    names: dict[e.Expr, e.Expr] = {}
    sentences: list[Item] = []
    for part in dict.fromkeys(_printed(*(side for item in setting for side in _sides(item)))):
        match part:
            case e.Entry(e.Symbol(name) as matrix, e.Index() as index, None) if 1 not in matrix.shape:
                if name.lower() != name and name.lower() not in script.taken:
                    row = e.Named(name.lower(), part.T, index=index)
                    if name != "X":  # the typesetter knows xᵢ
                        names |= {part.T: row, part: row.T}
                    sentence = "{0} is row {1} of {2}, written as a column."
                    sentences.append(Setting(script.prose(sentence, row, e.Symbol(index.name), matrix).parts))
    setting[1:1] = sentences
    if names:
        _change_lines(script, _replacing(names), first=0)


# Totals


def _spell_totals(script: Script) -> None:
    """The total of a column u is 1ᵀu, unless its author wrote sum(u), or would have."""
    typed = set(_printed(*(x for item in script.sections[0][1] if _is_typed(item) for x in _formulas(item))))
    writes_sums = any(isinstance(x, e.Total) for x in typed)

    def change(expr: e.Expr) -> e.Expr:
        changed = _inside(expr, change)
        if not isinstance(changed, e.Total) or expr in typed or changed.arg.shape[1] != 1:
            return changed
        column = changed.arg
        if writes_sums and not isinstance(column, e.Mul | e.Add):
            return changed
        is_word = isinstance(column, e.Mul) and not any(x.is_scalar for x in column.factors)
        return e.Mul((e.Ones(column.shape).T, *(children(column) if is_word else [column])))

    _change_lines(script, change, first=0)


def _is_typed(item: Item) -> bool:
    return isinstance(item, Prose) or item.verdict == Verdict.ASSUMED


# Repeated parts


def _function(expr: e.Expr) -> str | None:
    if isinstance(expr, e.Named):
        return expr.name if _operands(expr) else None
    return expr.function if isinstance(expr, e.Apply) else None


def _next_to_name(
    script: Script, variables: Sequence[e.Symbol], is_solved: bool
) -> tuple[e.Expr, str] | None:
    """A part and the letters for it: a function's value, weights, a matrix that is inverted, a residual."""
    lines = [
        Counter(_printed(*_sides(item))) for _, items in script.sections[1:] for item in items if _sides(item)
    ]
    found: list[tuple[int, e.Expr, str]] = []
    declared = {x for item in script.sections[0][1] if isinstance(item, Setting) for x in item.declared}
    for part in dict.fromkeys(x for line in lines for x in line if not x.is_scalar and not free_indices(x)):
        in_lines, at_once = sum(part in line for line in lines), max(line[part] for line in lines)
        if in_lines == at_once == 1 or (is_solved and at_once == 1) or not declared >= set(symbols(part)):
            continue
        function = _function(part)
        if function in _NAMED_FUNCTIONS and (at_once > 1 or (in_lines > 2 and varies(part, variables))):
            found.append((_FUNCTION_VALUE, part, _LETTERS.get(function, "h g")))
        elif isinstance(part, e.Diag) and 1 in part.arg.shape and _operands(part.arg) and not is_solved:
            is_degrees = isinstance(part.arg, e.Mul) and isinstance(part.arg.factors[-1], e.Ones)
            found.append((_WEIGHTS, part, "D W" if is_degrees else "W D"))
        elif isinstance(part, e.Inverse):
            is_repeated = (at_once > 1 or in_lines > 2) if isinstance(part.arg, e.Add) else at_once > 2
            if is_repeated and bool(_operands(part.arg)):
                found.append((_INVERTED, part.arg, "A M G"))
        elif isinstance(part, e.Add) and varies(part, variables) and is_affine(part, *variables):
            is_repeated = any(_outside_derivatives(line, part) > 1 for line in lines) or in_lines > 5
            letters = "r u z" if any(isinstance(term, e.Neg) for term in part.terms) else "z u r"
            if is_repeated and not is_solved and _holds_data(part):
                found.append((_RESIDUAL, part, letters))
    for rank, part, letters in sorted(found, key=lambda each: each[0]):
        is_long = rank == _INVERTED or len(script.typesetter.text(part)) >= _SHORTEST_NAMED
        if is_long and not _is_defined(script, part):
            return part, letters if 1 in part.shape else letters.title()
    return None


def _holds_data(residual: e.Add) -> bool:
    return any(isinstance(x, e.Mul | e.Hadamard) for x in _printed(residual))


def _outside_derivatives(line: Counter[e.Expr], part: e.Expr) -> int:
    return line[part] - sum(n for x, n in line.items() if isinstance(x, e.Derivative) and contains(x, part))


def _is_defined(script: Script, part: e.Expr) -> bool:
    return any(named.body == part for named in script.introduced)


def _name_repeated_parts(script: Script, variables: Sequence[e.Symbol], is_solved: bool) -> None:
    for count in range(_MOST_NAMES):
        if not (found := _next_to_name(script, variables, is_solved)):
            return
        part, letters = found
        named = e.Named(script.name(f"part {count}", *letters.split(), fresh=True), part)
        script.introduced.add(named)
        names: dict[e.Expr, e.Expr] = {part: named}
        if isinstance(part, e.Apply) and part.function == "sigmoid":
            names[e.Apply("sigmoid", tidy(-part.arg))] = e.Ones(part.shape) - named
        _change_lines(script, _replacing(names), first=1)
        _define_before_use(script, named)


def _is_one_display(first: Item, second: Item) -> bool:
    """Whether a definition between the two would interrupt a run of equations."""
    if isinstance(first, Prose) or isinstance(second, Prose):
        return False
    starts_derivative = any(isinstance(side, e.Derivative) for side in _sides(second)[:1])
    return second.continues or not (starts_derivative or first.role == "definition")


def _define_before_use(script: Script, named: e.Named) -> None:
    for _, items in script.sections[1:]:
        for at, item in enumerate(items):
            if named in _printed(*_formulas(item)):
                while at and _is_one_display(items[at - 1], items[at]):
                    at -= 1
                claim = Statement(named, "=", named.body)
                text, reason = script.typesetter.text(claim), script.words("definition")
                items.insert(at, Step(claim, text, reason, Verdict.ASSUMED, role="definition"))
                return


# Powers


def _with_powers(expr: e.Expr) -> e.Expr:
    """KK as K², and A⁻¹A⁻¹ as A⁻²."""
    expr = _inside(expr, _with_powers)
    if not isinstance(expr, e.Mul):
        return expr
    factors = []
    for factor, run in groupby(expr.factors):
        if (times := len(list(run))) == 1 or factor.is_scalar:
            factors += [factor] * times
        else:
            factors.append(factor.arg**-times if isinstance(factor, e.Inverse) else factor**times)
    return expr if len(factors) == len(expr.factors) else e.product(factors)
