"""What eliminating an intercept, or a block of regressors, leaves: means, and data with that part removed."""

from collections.abc import Collection

from derivations.algebra.deciding import judge
from derivations.algebra.equations import LinearSystem
from derivations.algebra.words import expand, is_symmetric, terms_of, tidy, transposed
from derivations.deriving.script import Script
from derivations.names import parse_name
from derivations.steps import Solved
from derivations.terms import nodes as e
from derivations.terms.affine import varies
from derivations.terms.propositions import Statement
from derivations.terms.traversal import children, contains, substitute, walk

Data = e.Symbol | e.Named


def total_of(weights: e.Expr) -> e.Expr:
    return tidy(e.Ones(weights.shape).T * weights)


def weights_of(system: LinearSystem) -> e.Expr | None:
    """w, if the system is sum(w)·b = …, as that of an intercept is. For n·b, a column of ones."""
    (A, C), *others = system.pairs
    if others or not isinstance(C, e.Identity):
        return None
    for part in walk(A):
        if isinstance(part, e.Size | e.Total) and tidy(A / part) == tidy(e.Identity(A.shape[0])):
            weights = e.Ones((part.dim, 1)) if isinstance(part, e.Size) else part.arg
            return weights if weights.shape[1] == 1 else None
    return None


def _data(expr: e.Expr, weights: e.Expr) -> list[Data]:
    """The symbols with a row for each sample, and the names of data that were centred before."""
    if isinstance(expr, e.Symbol) or (isinstance(expr, e.Named) and not expr.arguments):
        has_rows = expr.shape[0] == weights.shape[0] and not is_symmetric(expr)
        return [expr] if has_rows and not contains(weights, expr) else []
    return list(dict.fromkeys(x for part in children(expr) for x in _data(part, weights)))


def _mean(script: Script, data: Data, weights: e.Expr) -> e.Named:
    """Name the weighted mean: ȳ of a column, or x̄, a column, of the rows of a matrix."""
    total = tidy(weights.T * data if data.shape[1] == 1 else data.T * weights)
    letter = parse_name(data.name).base
    name = (letter.lower() if len(letter) == 1 else letter) + data.name[len(letter) :]
    return e.Named(script.name(f"{data.name}'s mean", f"{name}_bar", fresh=True), total / total_of(weights))


def _in_every_row(mean: e.Named, rows: e.Dim) -> e.Expr:
    return mean * e.Ones((rows, 1)) if mean.is_scalar else e.Ones((rows, 1)) * mean.T


def _introduce(script: Script, sentence: str, names: Collection[e.Named]) -> None:
    if new := [named for named in names if named not in script.introduced]:
        script.introduced.update(new)
        script.say(sentence, script.listed([Statement(named, "=", named.body) for named in new]))


def with_means(script: Script, total: e.Expr, weights: e.Expr) -> e.Expr | None:
    """A weighted total over the rows, divided by the total weight, if it depends only on the data's means."""
    undo, whole = script.checkpoint(), total / total_of(weights)
    means = {data: _mean(script, data, weights) for data in _data(total, weights)}
    rows = {data: _in_every_row(mean, weights.shape[0]) for data, mean in means.items()}
    value = expand(substitute(whole, rows))
    is_shorter = len(means) > 1 or (means and isinstance(weights, e.Ones))
    if not is_shorter or not judge(value, whole).theorem:
        undo()
        return None
    sentence = "Write {0} for the means." if len(means) > 1 else "Write {0} for the mean."
    _introduce(script, sentence, means.values())
    return value


def _regressors(equation: e.Expr, unknown: e.Symbol) -> e.Expr | None:
    """B, if the unknown stands in a residual as Bu, as u·1 or as 1uᵀ."""
    for bracket in walk(equation):
        if isinstance(bracket, e.Add) and bracket != equation and not bracket.is_scalar:
            for coefficient, word in terms_of(bracket):
                in_front = any(contains(x.expr, unknown) for x in coefficient.free_symbols)
                if word and (in_front or word[-1] in (unknown, *transposed((unknown,)))):
                    letters = list(word if in_front else word[:-1])
                    return e.product(letters) if letters and letters[0].shape[0] != 1 else None
    return None


def _residual_name(script: Script, data: Data) -> str:
    return script.name(f"{data.name}'s residual", data.name.removesuffix("_tilde") + "_tilde", fresh=True)


def is_intercept(equation: e.Expr, unknown: e.Symbol) -> bool:
    return isinstance(_regressors(equation, unknown), e.Ones)


def partialled_out(
    script: Script, equation: e.Expr, solved: Solved, others: Collection[e.Symbol]
) -> e.Expr | None:
    """The equation with the solution put in, if that is the equation without it on residuals of the data."""
    unknown, _, value, system = solved
    B = _regressors(equation, unknown)
    if B is None or value is None or not varies(value, list(others)):
        return None
    without = tidy(substitute(equation, {unknown: e.Zero(unknown.shape)}))
    undo = script.checkpoint()
    weights = (weights_of(system) if system else None) or e.Ones((B.shape[0], 1))
    data = [x for x in _data(without, weights) if x not in others]
    if isinstance(B, e.Ones):
        means = {x: _mean(script, x, weights) for x in data}
        _introduce(script, "Write {0} for the means.", means.values())
        fitted = {x: _in_every_row(mean, B.shape[0]) for x, mean in means.items()}
        sentence = "Centre the data: {0}."
    else:
        fitted = {x: tidy(B * e.Inverse(B.T * B) * B.T * x) for x in data}
        sentence = "Take what those regressors leave of the data: {0}."
    names = {x: e.Named(_residual_name(script, x), x - fitted[x]) for x in data}
    reduced = substitute(without, names)
    if not names or not judge(reduced, substitute(equation, {unknown: value})).theorem:
        undo()
        return None
    _introduce(script, sentence, names.values())
    return reduced
